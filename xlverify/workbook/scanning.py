"""Find formulas and cells in a sheet's XML without parsing all of it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from typing import NamedTuple

from xlverify.workbook.area import Area, column_number

_CELL_START = re.compile(rb'<c\s[^>]*?\br="([A-Z]{1,3})(\d{1,7})"')
_FORMULA = re.compile(rb"<f(\s[^>]*?)?(?:/>|>([^<]*))")
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


class Formula(NamedTuple):
    # The cells that it fills.
    area: Area
    stored: str
    is_array: bool
    # Excel stores a formula that was filled down or across only once, as it reads in this cell.
    filled_from: Area | None = None

    @property
    def text(self) -> str:
        return _filled(self.stored, self.filled_from, self.area) if self.filled_from else self.stored


def formulas_in(xml: bytes, sheet: str) -> Iterator[Formula]:
    shared: dict[str, tuple[str, Area]] = {}
    for match in _FORMULA.finditer(xml):
        cell = _enclosing_cell(xml, match.start(), sheet)
        if cell is None:
            continue
        details = dict(_ATTRIBUTE.findall(match[1].decode(errors="replace"))) if match[1] else {}
        text = "=" + unescape((match[2] or b"").decode(errors="replace")).removeprefix("=")
        if details.get("t") == "shared":
            text, origin = shared.setdefault(details.get("si", ""), (text, cell))
            yield Formula(cell, text, False, origin)
        elif details.get("t") in ("array", "dataTable"):
            area = Area.parse(details.get("ref", ""), sheet)
            yield Formula(area or cell, text, area is not None)
        else:
            yield Formula(cell, text, False)


@lru_cache(maxsize=50_000)
def _filled(text: str, origin: Area, cell: Area) -> str:
    from openpyxl.formula.tokenizer import TokenizerError
    from openpyxl.formula.translate import Translator, TranslatorError

    if cell == origin:
        return text
    try:
        return str(Translator(text, origin.cells()).translate_formula(cell.cells()))
    except (TokenizerError, TranslatorError, IndexError):
        return text


def empty_number_cells(xml: bytes, sheet: str) -> Iterator[Area]:
    """openpyxl writes an empty cell with a style as a number without a value."""
    for mark in re.finditer(rb' t="n"\s*(?:/>|></c>)', xml):
        if cell := _enclosing_cell(xml, mark.start(), sheet):
            yield cell


def extent(xml: bytes) -> int:
    """The cells in the rectangle from A1 to the furthest row and column that hold a value."""
    places = re.findall(rb' r="([A-Z]+)(\d+)"[^>]*(?<!/)>', xml)
    columns, rows = {letters for letters, _ in places}, {number for _, number in places}
    return max((column_number(each.decode()) for each in columns), default=0) * max(map(int, rows), default=0)


def _enclosing_cell(xml: bytes, position: int, sheet: str) -> Area | None:
    near = max(position - 400, 0)
    start = xml.rfind(b"<c ", near, position + 1)
    found = _CELL_START.match(xml, start) if start >= 0 else None
    return Area(sheet, int(found[2]), column_number(found[1].decode())) if found else None
