"""How cells look: one colour per role, and a number format to suit each value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side

from xlverify.algebra.bounds import Array
from xlverify.workbook.blocks import Block

INK, MUTED, ACCENT, GOOD, BAD = "1F2933", "5A6672", "1F4E79", "1B6B3A", "B3261E"
ROLE_FILLS = {
    "input": "FFF6D6",
    "step": "E6F0FA",
    "answer": "D5EFDC",
    "check": "F0EAF8",
    "snapshot": "F0F1F3",
}

# General never shows #### and never hides a small number, so it serves wherever the size is in doubt.
_FORMATS = (
    "General",
    "0.0000",
    "0.000000",
    "0.000E+00",
    "0.00000000",
    "0.0000000E+00",
    "[<0.0001]0.000E+00;0.0000",
    "#,##0",
    "@",
)
_GENERAL, _FOUR, _SIX, _SCIENTIFIC, _EIGHT, _LONG_SCIENTIFIC, _PROBABILITY, _GROUPED, _TEXT = range(9)
_FEW = 12

_HAIR, _RULE = Side("thin", color="C9D1D9"), Side("thin", color="8A97A5")
_LINE = Side("thin", color=ACCENT)


def _font(color: str = INK, size: float = 11, name: str = "Calibri", **more: Any) -> Font:
    return Font(name=name, size=size, color=color, **more)


def _place(horizontal: Any = "left", vertical: Any = "center", wrap: bool = True) -> Alignment:
    return Alignment(horizontal=horizontal, vertical=vertical, wrap_text=wrap)


def _number(role: str, font: Font) -> dict[str, Any]:
    box = Border(_HAIR, _HAIR, _HAIR, _HAIR)
    fill = PatternFill("solid", fgColor=ROLE_FILLS[role])
    return {"font": font, "fill": fill, "border": box, "alignment": _place("right", wrap=False)}


_LOOKS: dict[str, dict[str, Any]] = {
    "title": {"font": _font(ACCENT, 15, bold=True), "alignment": _place(wrap=False)},
    "equation": {"font": _font(INK, 13, bold=True), "alignment": _place()},
    "heading": {"font": _font(ACCENT, bold=True), "alignment": _place(), "border": Border(top=_RULE)},
    "band": {
        "font": _font("FFFFFF", bold=True),
        "fill": PatternFill("solid", fgColor=ACCENT),
        "border": Border(left=Side("medium", color="FFFFFF")),
        "alignment": _place(),
    },
    "header": {
        "font": _font(MUTED, 10, bold=True),
        "alignment": _place("right"),
        "border": Border(top=_RULE),
    },
    "label": {"font": _font(), "alignment": _place()},
    "index": {"font": _font(MUTED, 10), "alignment": Alignment("right", "center", shrink_to_fit=True)},
    "note": {"font": _font(MUTED, 10), "alignment": _place(vertical="top")},
    "aside": {"font": _font(MUTED, 10), "alignment": Alignment("left", "center", wrap_text=True, indent=1)},
    "formula": {
        "font": _font(INK, 10, "Consolas", bold=True),
        "alignment": _place(),
        "border": Border(top=_RULE),
    },
    "numpy": {"font": _font(MUTED, 9, "Consolas"), "alignment": _place(vertical="top")},
    "link": {"font": _font(ACCENT, 10, underline="single"), "alignment": _place(wrap=False)},
    "message": {"font": _font(), "alignment": _place()},
    "feedback": {"font": _font(), "alignment": _place(), "border": Border(top=_RULE)},
    "input": _number("input", _font("0B3FA8")),
    "step": _number("step", _font()),
    "answer": _number("answer", _font(bold=True)),
    "check": _number("check", _font()),
    "task": {
        "font": _font(),
        "border": Border(_LINE, _LINE, _LINE, _LINE),
        "alignment": _place("right", wrap=False),
    },
    "snapshot": _number("snapshot", _font(MUTED, italic=True)),
}


class Palette:
    """A workbook's named styles, and the style number of each look in each number format."""

    def __init__(self, book: Workbook) -> None:
        for look, parts in _LOOKS.items():
            book.add_named_style(NamedStyle(self.name(look), **parts))
        self._numbers: dict[str, NDArray[Any]] = {}
        self._book = book

    @staticmethod
    def name(look: str) -> str:
        return f"xlverify {look}"

    def register(self, look: str) -> None:
        if look not in self._numbers:
            numbers = []
            for number_format in _FORMATS if look in ROLE_FILLS else _FORMATS[:1]:
                scratch = Cell(self._book.worksheets[0], row=1, column=1)
                scratch.style, scratch.number_format = self.name(look), number_format
                numbers.append(scratch.style_id)
            self._numbers[look] = np.array(numbers)

    def plain(self, look: str) -> NDArray[Any]:
        return self._numbers[look][:1, None]

    def for_values(self, block: Block, values: Array) -> NDArray[Any]:
        numbers = self._numbers[look_of(block)]
        fixed = {"general": _GENERAL, "scientific": _SCIENTIFIC, "probability": _PROBABILITY}.get(
            block.labels.number_format
        )
        if block.labels.number_format == "precise":
            size = np.abs(values)
            ranges = [
                size == 0,
                (size >= 1e-3) & (size < 1e4),
                (size >= 1e4) & (size < 1e7),
                (size >= 1e7) & (size < 1e10),
            ]
            return np.asarray(
                numbers[np.select(ranges, [_GENERAL, _EIGHT, _FOUR, _GROUPED], _LONG_SCIENTIFIC)]
            )
        if block.role == "input" and block.levels:
            # Excel would turn a level such as 1-2 into a date as soon as it was chosen.
            is_text = [isinstance(block.levels.get(at, [0])[0], str) for at in range(block.shape[1])]
            return numbers[None, np.where(is_text, _TEXT, _GENERAL)]
        if fixed is not None:
            return numbers[fixed, None, None]
        return (
            self.plain(look_of(block))
            if block.role in ("input", "message", "task")
            else numbers[_formats(values)]
        )


def look_of(block: Block) -> str:
    if block.role == "message":
        return block.labels.key or "message"
    return "step" if block.role == "preview" else block.role


def _formats(values: Array) -> NDArray[Any]:
    """A format for each cell of a small block, and for each column or row of a long one."""
    size = np.abs(np.nan_to_num(values))
    is_whole, top = size == np.round(size), size
    long_axis = 0 if len(size) >= size.shape[1] else 1
    if size.shape[long_axis] > _FEW:
        is_whole, top = is_whole.all(long_axis, keepdims=True), size.max(long_axis, keepdims=True)
    elif not is_whole.all():
        is_whole = is_whole.all(0, keepdims=True) & (len(size) > 2)
    ranges = [(top >= 1e10) | ((top < 1e-4) & (top > 0)), top >= 1e5, is_whole, (top < 0.1) & (top > 0)]
    return np.select(ranges, [_SCIENTIFIC, _GROUPED, _GENERAL, _SIX], _FOUR)
