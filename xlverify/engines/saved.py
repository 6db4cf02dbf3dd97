"""The values stored in the file, where Excel stored them. This is how a user verifies Excel itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from xlverify.engines.protocol import FIFTEEN_DIGITS, Calculation, Edits
from xlverify.text import say
from xlverify.text.errors import EngineError
from xlverify.workbook.package import Package

# Matched exactly: openpyxl's name for itself also begins with "Microsoft Excel".
EXCEL = ("Microsoft Excel", "Microsoft Macintosh Excel", "Microsoft Excel Online")


def calculate(path: Path, edits: Sequence[Edits]) -> Iterator[Calculation]:
    """Stored values cannot follow an edit, so there is only the first calculation, with none."""
    package = Package(path)
    if package.application not in EXCEL:
        # LibreOffice saves under its own name the results that it found in the file.
        is_python = package.application == "xlverify" or package.is_from_openpyxl
        program = package.application.partition("$")[0] or "?"
        raise EngineError(
            say("engines.saved.by_us" if is_python else "engines.saved.by_other", program=program)
        )
    yield Calculation(
        say("engines.saved.program", program=package.application), package.stored, FIFTEEN_DIGITS
    )
