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
    folders: list[str]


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
    namesakes = Counter(shown for _, shown in found.values())
    paths = [(file, shown if namesakes[shown] == 1 else file) for file, shown in found.values()]
    # A folder that every file is in says nothing of any one of them.
    common = set.intersection(*({*file.parent.parts} for file, _ in paths)) if len(paths) > 1 else set()
    return [
        Submission(file, shown.as_posix(), [name for name in file.parent.parts[-2:] if name not in common])
        for file, shown in paths
    ]


def _is_work(file: Path) -> bool:
    return file.suffix.lower() in _SPREADSHEETS and file.is_file() and not file.name.startswith(("~$", "."))
