"""Gnumeric, through its converter."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from xlverify.engines import headless
from xlverify.engines.protocol import Calculation, Edits
from xlverify.workbook.temporary import temporary_folder

USUAL_PLACES = (
    "${ProgramFiles}/Gnumeric/*/bin/ssconvert.exe",
    "${ProgramFiles(x86)}/Gnumeric/*/bin/ssconvert.exe",
    "/opt/homebrew/bin/ssconvert",
    "/opt/local/bin/ssconvert",
    "/usr/local/bin/ssconvert",
)


def calculate(path: Path, edits: Sequence[Edits]) -> Iterator[Calculation]:
    program = headless.find("gnumeric", ["ssconvert"], USUAL_PLACES)
    with temporary_folder() as folder:
        for book in headless.copies(path, edits, folder):
            converted = book.with_stem(f"{book.stem}-out")
            headless.run("Gnumeric", [program, "--recalc", book, converted], [book])
            yield from headless.results("Gnumeric", [converted])
