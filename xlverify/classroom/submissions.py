"""Find the files that were handed in."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from xlverify.errors import InputError
from xlverify.text import say

# In a folder, files of the other formats get a row too, so that nobody's work goes unnoticed.
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".cell", ".numbers")


class Submission(NamedTuple):
    path: Path
    # Its path from the folder that was named.
    shown: str
    # The names that may say whose it is, the surest first.
    labels: list[str]


def submissions_in(places: Sequence[Any]) -> list[Submission]:
    found: dict[Path, tuple[Path, Path]] = {}
    for place in map(Path, places):
        if not place.exists():
            raise InputError(say("classroom.no_such_submission", path=place))
        for file in filter(_is_work, sorted(place.rglob("*"))) if place.is_dir() else [place]:
            found.setdefault(
                file.resolve(), (file, Path(file.name) if file is place else file.relative_to(place))
            )
    if not found:
        raise InputError(say("classroom.no_submissions"))
    neighbours, namesakes = (
        Counter(path.parent for path in found),
        Counter(shown for _, shown in found.values()),
    )
    submissions = []
    for whole, (file, shown) in found.items():
        labels = [file.stem, *reversed(shown.parent.parts)]
        # A course site gives each student a folder, whose name the student cannot choose.
        if neighbours[whole.parent] == 1 and len(neighbours) > 1:
            labels.insert(0, whole.parent.name)
        submissions.append(Submission(file, (shown if namesakes[shown] == 1 else file).as_posix(), labels))
    return submissions


def _is_work(file: Path) -> bool:
    return file.suffix.lower() in _SPREADSHEETS and file.is_file() and not file.name.startswith(("~$", "."))
