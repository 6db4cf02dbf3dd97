"""Copy a workbook for an engine: in the plainest spelling, and with other contents in some cells."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial
from html import escape, unescape
from pathlib import Path

from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.workbook.area import Area, Grid, column_letters, column_number, decimal_texts
from xlverify.workbook.package import Package
from xlverify.workbook.store import CELL, text_xml

_ROW = re.compile(r'<row\s([^>]*?\br="(\d+)"[^>]*?)(?:/>|>(.*?)</row>)', re.S)
_FORMULA_WITH_SPILL = re.compile(r"(?<=>)[^<]*ANCHORARRAY[^<]*(?=</(?:f|definedName)>)")
_SPILL_RANGE = re.compile(rb'( cm="\d+"[^>]*><f\s[^>]*?\bref=")([^"]+)')
# For each row, the XML of its new cells by column.
_Changes = dict[int, dict[int, str]]


def copy_with_edits(package: Package, edits: Mapping[Area, Grid], destination: Path) -> None:
    changes: dict[str, _Changes] = defaultdict(lambda: defaultdict(dict))
    for area, contents in edits.items():
        for index, number in enumerate(decimal_texts(contents.numbers)):
            down, across = divmod(index, area.width)
            row, column, text = area.row + down, area.column + across, contents.texts.get((down, across))
            inside = f"><v>{number}</v>" if text is None else text_xml(text)
            changes[area.sheet][row][column] = f'<c r="{column_letters(column)}{row}"{inside}</c>'
    titles = {part: title for title, part in package.sheet_parts.items()}
    with zipfile.ZipFile(destination, "w") as target:
        for name in package.part_names:
            content, sheet = package.part(name), titles.get(name, "")
            if sheet in changes:
                content = _edited(content.decode(), sheet, changes[sheet]).encode()
            if b"ANCHORARRAY" in content:
                content = _without_spills(content.decode(), sheet, package).encode()
            target.writestr(name, content)


def with_spills_over(package: Package, blocks: Collection[Area], destination: Path) -> Package:
    """A copy in which a spill from a block's first cell fills that block, as it does with right inputs.

    Only formulas from Excel 365 spill, and it marks their cells with cm.
    """
    corners = {block.part(0, 0): block for block in blocks}
    titles = {part: title for title, part in package.sheet_parts.items()}

    def refilled(sheet: str, spill: re.Match[bytes]) -> bytes:
        block = corners.get(Area.parse(spill[2].decode().partition(":")[0], sheet) or Area("", 0, 0))
        return spill[1] + block.cells().encode() if block else spill[0]

    changed = {}
    for part, sheet in titles.items():
        xml = package.part(part)
        if (new := _SPILL_RANGE.sub(partial(refilled, sheet), xml)) != xml:
            changed[part] = new
    if not changed:
        return package
    with zipfile.ZipFile(destination, "w") as target:
        for name in package.part_names:
            target.writestr(name, changed.get(name) or package.part(name))
    return Package(destination)


def _edited(xml: str, sheet: str, changes: _Changes) -> str:
    """A cell that was cleared is not in the file, so it is added to its row."""

    def edit(row: re.Match[str]) -> str:
        old = row[3] or ""
        cells = {column_number(cell[1]): cell[0] for cell in CELL.finditer(old)}
        if int(row[2]) not in changes or len(cells) != len(re.findall(r"<c\b", old)):
            return row[0]
        cells |= changes.pop(int(row[2]))
        return f"<row {row[1]}>{''.join(cells[column] for column in sorted(cells))}</row>"

    xml = _ROW.sub(edit, xml)
    if changes:
        row = min(changes)
        raise InputError(say("engines.no_cell", place=Area(sheet, row, min(changes[row]))))
    return xml


def _without_spills(xml: str, sheet: str, package: Package) -> str:
    """A reference to a spill fails once the spill is overwritten with numbers. Its range does not."""

    def rewrite(formula: re.Match[str]) -> str:
        return escape(package.without_spills(unescape(formula[0]), sheet), quote=False)

    return _FORMULA_WITH_SPILL.sub(rewrite, xml)
