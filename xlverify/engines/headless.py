"""What the engines that are separate programs share: finding, running and reading back."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from xlverify.engines.protocol import FIFTEEN_DIGITS, Calculation, Edits
from xlverify.text import reason_for, say
from xlverify.text.errors import EngineError
from xlverify.workbook.editing import copy_with_edits
from xlverify.workbook.package import Package

SECONDS, SECONDS_PER_MEGABYTE = 120, 30


def find(engine: str, commands: Sequence[str], usual_places: Iterable[str]) -> str:
    """The program named by XLVERIFY_<ENGINE>, or else on the PATH, or else in a usual place."""
    named = os.environ.get(f"XLVERIFY_{engine.upper()}")
    installed = (str(path) for pattern in usual_places for path in _matches(pattern))
    for candidate in [named] if named else [*commands, *installed]:
        if program := shutil.which(candidate):
            return program
    raise EngineError(say(f"engines.missing.{engine}"))


def _matches(pattern: str) -> list[Path]:
    path = Path(os.path.expandvars(pattern)).expanduser()
    return sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor)))) if path.anchor else []


def copies(path: Path, edits: Sequence[Edits], folder: Path) -> list[Path]:
    """A copy for each set of edits, under names that no program trips on."""
    books = [folder / f"book{number}.xlsx" for number in range(len(edits))]
    for edit, before, after in zip(edits, [path, *books], books, strict=False):
        copy_with_edits(Package(before), edit, after)
    return books


def run(engine: str, command: Sequence[str | Path], books: Sequence[Path]) -> None:
    limit = SECONDS + SECONDS_PER_MEGABYTE * len(books) * books[0].stat().st_size // 10**6
    quiet = subprocess.DEVNULL
    try:
        process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    except OSError as error:
        raise EngineError(say("engines.failed", engine=engine, reason=reason_for(error))) from None
    try:
        process.wait(limit)
    except subprocess.TimeoutExpired:
        raise EngineError(say("engines.timed_out", engine=engine, seconds=limit)) from None
    finally:
        _end_with_children(process)


def _end_with_children(process: subprocess.Popen[bytes]) -> None:
    # soffice is only a launcher: the program itself is its child.
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def results(engine: str, converted: Sequence[Path]) -> Iterator[Calculation]:
    for path in converted:
        if not path.exists():
            raise EngineError(say("engines.no_result", engine=engine))
        package = Package(path)
        yield Calculation(f"{engine} {package.application_version}".strip(), package.stored, FIFTEEN_DIGITS)
