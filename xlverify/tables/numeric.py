"""A column as numbers. The decimal mark is settled for the whole column, or the column is refused."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xlverify.tables.cells import MISSING, Cell, Place, label_of, quoted, text_of
from xlverify.tables.numerals import Numeral, parse_numeral
from xlverify.text import say
from xlverify.text.errors import InputError

_COULD_BE_THOUSANDS = re.compile(r" *[-+]?[1-9][0-9]{0,2}\.[0-9]{3} *")
_POINT_CURRENCIES = frozenset("₩$£¥")


@dataclass(frozen=True)
class Convention:
    """What is known of the decimal mark, beyond a column's own cells."""

    chosen: str | None = None
    separator: str | None = None
    proven: frozenset[str] = frozenset()  # the marks that the file's columns prove

    def settle(self, text: str, unit: str = "") -> str | None:
        """The decimal mark of a column whose cells, like 1.234 or 1,234, could be read either way."""
        if "." in text:
            if self.separator == ";":
                return next(iter(self.proven)) if len(self.proven) == 1 else None
            return None if "comma" in self.proven else "point"
        signs = set(self.proven)
        if unit in _POINT_CURRENCIES or self.separator == ",":
            signs.add("point")
        if self.separator == ";":
            signs.add("comma")
        return signs.pop() if len(signs) == 1 else None


def proven_marks(columns: Iterable[Sequence[Cell]]) -> frozenset[str]:
    """The decimal marks that these columns prove. A column of text, or at odds with itself, proves none."""
    proven: set[str] = set()
    for cells in columns:
        if has_only_digits(cells):
            if _proves_point(cells) and is_mostly_numbers(cells):
                proven.add("point")
        elif is_mostly_numbers(cells):
            marks = {n.mark for n in map(parse_numeral, cells) if n and n.mark}
            proven |= marks if len(marks) == 1 else set()
    return frozenset(proven)


def has_only_digits(cells: Sequence[Cell]) -> bool:
    """Whether the column has no words and no commas. It looks at no single cell, so it is fast."""
    try:
        text = "".join(cells)  # type: ignore[arg-type]
    except TypeError:
        return set(map(type, cells)) <= {int, float}
    return text.isascii() and not text.encode().translate(None, b"0123456789.eE+- ")


def is_mostly_numbers(cells: Sequence[Cell]) -> bool:
    """Half is enough: to call the column text would hide its bad cells."""
    if (values := plain_numbers(cells)) is not None:
        return not np.isnan(values).all()
    present = [cell for cell in cells if label_of(cell) is not None]
    numeric = {cell for cell in set(present) if parse_numeral(cell)}
    return bool(numeric) and 2 * sum(cell in numeric for cell in present) >= len(present)


def plain_numbers(cells: Sequence[Cell]) -> NDArray[np.float64] | None:
    """The fast path: the values, if float() reads every cell that is not missing."""
    if (values := _floats(cells)) is not None:
        return values
    present = [cell not in MISSING for cell in cells]
    if (known := _floats([cell for cell in cells if cell not in MISSING])) is None:
        return None
    values = np.full(len(cells), np.nan)
    values[present] = known
    return values


def needs_no_decision(cells: Sequence[Cell], convention: Convention) -> bool:
    """Whether `plain_numbers` reads these cells with the right decimal mark."""
    if convention.chosen:
        return convention.chosen == "point"
    return convention.settle(".") == "point" or _proves_point(cells)


def spelled_numbers(cells: Sequence[Cell], convention: Convention, place: Place) -> NDArray[np.float64]:
    """The careful path: any spelling of a number, and a message for anything else."""
    first_seen: dict[Cell, int] = {}
    for position, cell in enumerate(cells):
        first_seen.setdefault(cell, position)
    numerals: dict[int, Numeral] = {}
    for cell, position in first_seen.items():
        if label_of(cell) is None:
            continue
        if (numeral := parse_numeral(cell)) is None:
            raise InputError(say("data.not_a_number", place=place.at(position), value=quoted(cell)))
        numerals[position] = numeral

    _check_units(cells, numerals, place)
    mark = convention.chosen or _decimal_mark(cells, numerals, convention, place)
    values: dict[Cell, float] = {}
    for position, numeral in numerals.items():
        cell, value = cells[position], numeral.under(mark)
        if value is None:
            raise InputError(say("data.other_mark", place=place.at(position), value=quoted(cell), mark=mark))
        if math.isinf(value):
            raise InputError(say("data.infinite", place=place.at(position), value=quoted(cell)))
        values[cell] = value
    return np.array([values.get(cell, np.nan) for cell in cells], dtype=np.float64)


def _floats(cells: Sequence[Cell]) -> NDArray[np.float64] | None:
    # float() alone would also take 1_000 and "infinity".
    if not has_only_digits(cells):
        return None
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))  # type: ignore[arg-type]
    except (ValueError, OverflowError):
        return None


def _proves_point(cells: Sequence[Cell]) -> bool:
    texts = (cell for cell in cells if isinstance(cell, str) and "." in cell and cell not in MISSING)
    return not all(map(_COULD_BE_THOUSANDS.fullmatch, texts))


def _check_units(cells: Sequence[Cell], numerals: dict[int, Numeral], place: Place) -> None:
    """Refuse two currencies, or 15 beside 12%, which could be 15% or 1500%."""
    units: dict[str, int] = {}
    for position, numeral in numerals.items():
        if numeral.point != 0:
            units.setdefault(numeral.unit, position)
    if "%" not in units:
        units.pop("", None)
    if len(units) > 1:
        raise InputError(say("data.mixed_units", **_clash(cells, units, place)))


def _decimal_mark(
    cells: Sequence[Cell], numerals: dict[int, Numeral], convention: Convention, place: Place
) -> str:
    marks: dict[str, int] = {}
    for position, numeral in numerals.items():
        if mark := numeral.mark:
            marks.setdefault(mark, position)
    if len(marks) > 1:
        raise InputError(say("data.mixed_marks", **_clash(cells, marks, place)))
    if marks:
        return next(iter(marks))

    settled = None
    for position, (point, comma, unit) in numerals.items():
        if point != comma:
            mark = convention.settle(text_of(cells[position]), unit)
            if mark is None or settled not in (None, mark):
                where, value = place.at(position), quoted(cells[position])
                raise InputError(
                    say("data.ambiguous_number", place=where, value=value, point=point, comma=comma)
                )
            settled = mark
    return settled or "point"


def _clash(cells: Sequence[Cell], positions: dict[str, int], place: Place) -> dict[str, object]:
    first, second, *_ = positions.values()
    return {
        "place": place.at(second),
        "value": quoted(cells[second]),
        "other": quoted(cells[first]),
        "other_row": place.row_numbers[first],
    }
