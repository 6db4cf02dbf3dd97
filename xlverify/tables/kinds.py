"""What cells look like, without reading them: enough to tell a table from the words around it."""

from enum import Enum, auto
from functools import lru_cache

from xlverify.tables.cells import MISSING, Cell, text_of
from xlverify.tables.dates import readings
from xlverify.tables.numerals import parse_numeral


class Kind(Enum):
    EMPTY = auto()
    MARK = auto()  # for a missing value
    VALUE = auto()  # a number or a date
    WORDS = auto()


@lru_cache(maxsize=4096)
def kind_of(cell: Cell) -> Kind:
    text = text_of(cell)
    if text in MISSING:
        return Kind.MARK if text else Kind.EMPTY
    if text.removeprefix("-").replace(".", "", 1).isdecimal() or parse_numeral(cell) or readings(cell):
        return Kind.VALUE
    return Kind.WORDS


def is_value(cell: Cell) -> bool:
    return kind_of(cell) is Kind.VALUE
