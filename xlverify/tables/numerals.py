"""What one cell could mean as a number, under a decimal point and under a decimal comma."""

import re
from typing import NamedTuple

from xlverify.tables.cells import Cell, text_of

# Not NFKC, which would turn 10² into 102.
_TO_ASCII = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans("−–‐‑﹣’￦￥\u2009\u202f\u3000", "-----'₩¥   "),
}
# CP949 has the won sign where ASCII has the backslash.
_CURRENCY = r"US\$|R\$|[$€£¥₩₹\\원]|USD|EUR|GBP|JPY|KRW|CHF"
_SAME_UNIT = {"\\": "₩", "원": "₩", "KRW": "₩", "US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
_NUMERAL = re.compile(
    rf"""(?P<before>[-+(\ ]*) (?P<currency>{_CURRENCY})? (?P<between>(?(currency)[-+(\ ]*))
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]*[0-9])?\.?) (?:[eE](?P<exponent>[-+]?[0-9]{{1,4}}))?
    \ ?(?P<inner>\))? \ ?(?P<unit>%|{_CURRENCY})? (?P<outer>\))?""",
    re.VERBOSE,
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_INFINITY = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)
_WITH_POINT = re.compile(
    r"""(?: [0-9]* | [1-9][0-9]{0,2} ([,'\ ]) [0-9]{3} (?:\1[0-9]{3})*
      | [1-9][0-9]? (?:,[0-9]{2})+ ,[0-9]{3} )  # lakhs and crores
    (?:\.[0-9]*)?""",
    re.VERBOSE,
)
_SWAP_MARKS = str.maketrans(".,", ",.")
_DROP_GROUPING = str.maketrans("", "", ",' ")


class Numeral(NamedTuple):
    """A value under each decimal mark, or None where that mark makes no number of it."""

    point: float | None
    comma: float | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this spelling proves."""
        return "comma" if self.point is None else "point" if self.comma is None else None

    def under(self, mark: str) -> float | None:
        return self.point if mark == "point" else self.comma


def parse_numeral(cell: Cell) -> Numeral | None:
    # Through text, because float() overflows on a huge int where it should give infinity.
    if isinstance(cell, int | float):
        return Numeral(float(str(cell)), float(str(cell)))
    text = text_of(cell)
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    match = _NUMERAL.fullmatch(text)
    if not match:
        return Numeral(float("inf"), float("inf")) if _INFINITY.fullmatch(text) else None
    before, currency, between, digits, exponent, inner, unit, outer = match.groups("")
    sign = _SIGNS.get((before + between + inner + outer).replace(" ", ""))
    if sign is None or (currency and unit):
        return None
    # A percentage moves the exponent, so that the value is rounded only once.
    power = int(exponent or 0) - 2 * (unit == "%")
    point, comma = _value(sign, digits, power), _value(sign, digits.translate(_SWAP_MARKS), power)
    if point is None and comma is None:
        return None
    unit = currency or unit
    return Numeral(point, comma, _SAME_UNIT.get(unit, unit))


def _value(sign: str, digits: str, power: int) -> float | None:
    if not _WITH_POINT.fullmatch(digits):
        return None
    return float(f"{sign}{digits.translate(_DROP_GROUPING)}e{power}")
