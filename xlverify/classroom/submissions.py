"""Find the files that were handed in."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from xlverify.text import say
from xlverify.text.errors import InputError

# Each of these gets a row, whoever's it is. Any other file needs a student's name or ID.
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".cell", ".numbers")


class Submission(NamedTuple):
    path: Path
    # Its path from the folder that was named.
    shown: str
    folders: list[str]
    # Also true of any file that was named on its own.
    is_spreadsheet: bool


def submissions_in(places: Sequence[Any]) -> list[Submission]:
    found: dict[Path, tuple[Path, Path]] = {}
    for place in map(Path, places):
        if not place.exists():
            raise InputError(say("classroom.no_such_submission", path=place))
        for file in filter(_is_work, sorted(place.rglob("*"))) if place.is_dir() else [place]:
            found.setdefault(
                file.resolve(), (file, Path(file.name) if file is place else file.relative_to(place))
            )
    namesakes = Counter(shown for _, shown in found.values())
    paths = [(file, shown if namesakes[shown] == 1 else file) for file, shown in found.values()]
    # A folder that every file is in says nothing of any one of them.
    common = set.intersection(*({*file.parent.parts} for file, _ in paths)) if len(paths) > 1 else set()
    named = set(map(Path, places))
    return [
        Submission(
            file,
            shown.as_posix(),
            [name for name in file.parent.parts[-2:] if name not in common],
            file in named or file.suffix.lower() in _SPREADSHEETS,
        )
        for file, shown in paths
    ]


def _is_work(file: Path) -> bool:
    is_ours = file.parent.name.startswith("gradebook") and file.parent.name.endswith("-feedback")
    return file.is_file() and not (is_ours or file.name.startswith(("~$", ".")))
