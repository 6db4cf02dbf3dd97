"""Copy a workbook with other contents in some cells, for engines that cannot be typed into."""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

from xlverify.workbook.area import Area, Grid, column_letters
from xlverify.workbook.package import Package
from xlverify.workbook.store import CELL, decimal_texts, text_xml


def copy_with_edits(source: Path, edits: Mapping[Area, Grid], destination: Path) -> None:
    """Copy a workbook saved by any program, with new contents in cells that already exist."""
    package = Package(source)
    changes: dict[str, dict[tuple[str, str], str]] = {}
    for area, contents in edits.items():
        sheet = changes.setdefault(package.sheet_parts[area.sheet], {})
        for index, number in enumerate(decimal_texts(contents.numbers)):
            down, across = divmod(index, area.width)
            text = contents.texts.get((down, across))
            place = column_letters(area.column + across), str(area.row + down)
            sheet[place] = f"><v>{number}</v>" if text is None else text_xml(text)

    with zipfile.ZipFile(destination, "w") as target:
        for name in package.part_names:
            content = package.part(name)
            target.writestr(name, _edited(content.decode(), changes[name]) if name in changes else content)


def _edited(xml: str, changes: Mapping[tuple[str, str], str]) -> str:
    def replace(cell: re.Match[str]) -> str:
        change = changes.get((cell[1], cell[2]))
        return f'<c r="{cell[1]}{cell[2]}"{change}</c>' if change else cell[0]

    return CELL.sub(replace, xml)
