"""LibreOffice Calc, headless, with a private profile."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from xlverify.engines import headless
from xlverify.engines.protocol import Calculation, Edits
from xlverify.workbook.temporary import temporary_folder

USUAL_PLACES = (
    "${ProgramFiles}/LibreOffice*/program/soffice.exe",
    "${ProgramFiles(x86)}/LibreOffice*/program/soffice.exe",
    "/Applications/LibreOffice.app/Contents/MacOS/soffice",
    "~/Applications/LibreOffice.app/Contents/MacOS/soffice",
    "/opt/libreoffice*/program/soffice",
)

_SETTINGS = (
    # Left alone, LibreOffice keeps the stored results even of a file marked for recalculation.
    ("Calc/Formula/Load", "OOXMLRecalcMode", "0"),
    ("Calc/Content/Update", "Link", "1"),  # never
    ("Common/Security/Scripting", "DisableMacrosExecution", "true"),
)


def calculate(path: Path, edits: Sequence[Edits]) -> Iterator[Calculation]:
    program = headless.find("libreoffice", ["soffice", "libreoffice"], USUAL_PLACES)
    with temporary_folder() as folder:
        books = headless.copies(path, edits, folder)
        profile = f"-env:UserInstallation={_profile(folder).as_uri()}"
        convert = ["--headless", "--norestore", "--convert-to", "xlsx", "--outdir", str(folder / "out")]
        headless.run("LibreOffice", [program, profile, *convert, *books], books)
        yield from headless.results("LibreOffice", [folder / "out" / book.name for book in books])


def _profile(folder: Path) -> Path:
    items = "".join(
        f'<item oor:path="/org.openoffice.Office.{group}">'
        f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
        for group, name, value in _SETTINGS
    )
    settings = folder / "profile" / "user" / "registrymodifications.xcu"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        f'<?xml version="1.0"?><oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>',
        encoding="utf-8",
    )
    return folder / "profile"
