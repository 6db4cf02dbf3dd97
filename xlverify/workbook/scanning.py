"""Find formulas and cells in a sheet's XML without parsing all of it."""

import re
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

from xlverify.workbook.area import Area, column_number

_CELL_START = re.compile(rb'<c\s[^>]*?\br="([A-Z]+\d+)"')
_FORMULA = re.compile(rb"<f(\s[^>]*?)?(?:/>|>([^<]*))")
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


class Formula(NamedTuple):
    # The cells that it fills.
    area: Area
    text: str
    is_array: bool


def formulas_in(xml: bytes, sheet: str) -> Iterator[Formula]:
    shared: dict[str, tuple[str, Area]] = {}
    for match in _FORMULA.finditer(xml):
        cell = _enclosing_cell(xml, match.start(), sheet)
        if cell is None:
            continue
        details = dict(_ATTRIBUTE.findall((match[1] or b"").decode(errors="replace")))
        text, kind = (
            "=" + unescape((match[2] or b"").decode(errors="replace")).removeprefix("="),
            details.get("t"),
        )
        if kind == "shared":
            text = _filled(*shared.setdefault(details.get("si", ""), (text, cell)), cell)
        area = Area.parse(details.get("ref", ""), sheet) if kind in ("array", "dataTable") else None
        yield Formula(area or cell, text, area is not None)


def _filled(text: str, origin: Area, cell: Area) -> str:
    """Excel stores a formula that was filled down or across only once."""
    from openpyxl.formula.tokenizer import TokenizerError
    from openpyxl.formula.translate import Translator, TranslatorError

    try:
        return (
            text if cell == origin else str(Translator(text, origin.cells()).translate_formula(cell.cells()))
        )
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
    return Area.parse(found[1].decode(), sheet) if found else None
