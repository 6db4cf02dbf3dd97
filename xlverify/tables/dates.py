"""A column as dates. The order of day and month is settled for the whole column, or it is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from unicodedata import normalize

from xlverify.tables.cells import Cell, Place, label_of, quoted, text_of
from xlverify.text import say
from xlverify.text.errors import InputError

ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAY = re.compile(
    r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?,?"
    r"|\([월화수목금토일]\)|[월화수목금토일]요일"
)
_TIME = re.compile(
    r"""(?:^|(?<=\d)t|,?\ (?:at\ )?) (?P<korean>오전|오후)?\ ?(?P<hour>\d\d?)
    (?: :(?P<minute>\d\d) (?::(?P<second>\d\d(?:\.\d+)?))?
      | 시 (?:\ ?(?P<bun>\d\d?)분)? (?:\ ?(?P<cho>\d\d?)초)? | (?=\ ?[ap]m) )
    \ ?(?P<english>[ap]m)? \ ?(?:(?P<utc>z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?)$""",
    re.VERBOSE,
)
_YEAR, _SHORT_YEAR = r"(?P<y>\d{4})", r"(?P<y>\d{4}|\d\d)"
_NAME, _DAY, _GAP = r"(?P<name>[a-z]{3,9})\.?", r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"[-/.,]? ?"
# Spellings that mean the same whatever the order.
_SPELLINGS = (
    rf"{_YEAR} ?(?P<gap>[-/. ]) ?(?P<m>\d\d?) ?(?P=gap) ?(?P<d>\d\d?)\.?",
    rf"{_SHORT_YEAR} ?년(?: ?(?P<m>\d\d?) ?월(?: ?(?P<d>\d\d?) ?일)?)?",
    rf"{_YEAR}(?:[-/m]|\. |\.(?=\d\d|\d\.))(?P<m>\d\d?)\.?",
    rf"{_YEAR}(?:(?P<m>\d\d)(?P<d>\d\d)?)?",
    rf"(?P<m>\d\d?)[-/]{_YEAR}",
    rf"{_YEAR}년?{_GAP}(?:q(?=\d$)|(?=\d\D))(?P<q>[1-4])(?:q|(?:/4)? ?분기|/4)?",
    rf"q(?P<q>[1-4]){_GAP}{_SHORT_YEAR}",
    rf"(?P<q>[1-4])q{_GAP}{_SHORT_YEAR}",
    rf"{_YEAR}{_GAP}{_NAME}(?:{_GAP}{_DAY})?",
    rf"{_DAY}{_GAP}{_NAME}{_GAP}{_SHORT_YEAR}",
    rf"{_NAME}{_GAP}{_DAY}[-/., ] ?{_SHORT_YEAR}",
    rf"{_NAME}{_GAP}{_YEAR}",
    rf"{_NAME}-(?P<y>\d\d)",  # Excel's mmm-yy
)
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_YEAR_DOT_MONTH = re.compile(r"\d{4}\.0\d")
_OCTOBER_AS_NUMBER = re.compile(r"\d{4}\.1")
_DAY_OF_BARE_TIMES = "1900-01-01"


def readings(cell: Cell) -> dict[str, datetime]:
    """The cell's date under each order that makes one of it."""
    if isinstance(cell, datetime):
        return dict.fromkeys(ORDERS, cell)
    text = text_of(cell)
    if not any(map(str.isdigit, text)):
        return {}
    text = " ".join(_WEEKDAY.sub(" ", normalize("NFKC", text).lower()).split())
    clock = _TIME.search(text)
    if clock:
        text = text[: clock.start()] or _DAY_OF_BARE_TIMES
    found = {}
    for order, parts in _parts(text).items():
        with suppress(ValueError, OverflowError):
            found[order] = _at_time(_day(parts), clock) if clock else _day(parts)
    return found


def is_mostly_dates(cells: Sequence[Cell]) -> bool:
    sample = [cell for cell in cells[:: len(cells) // 500 + 1] if label_of(cell) is not None]
    return 2 * sum(bool(readings(cell)) for cell in sample) > len(sample)


def read_dates(cells: Sequence[Cell], order: str | None, place: Place) -> list[datetime | None]:
    possible = [order] if order else list(ORDERS)
    found: dict[int, dict[str, datetime]] = {}
    for position, cell in enumerate(_with_octobers(cells)):
        if label_of(cell) is None:
            continue
        found[position] = readings(cell)
        if not found[position]:
            raise InputError(say("data.not_a_date", place=place.at(position), value=quoted(cell)))
        if not (remaining := [order for order in possible if order in found[position]]):
            orders = "/".join(possible)
            raise InputError(
                say("data.other_order", place=place.at(position), value=quoted(cell), order=orders)
            )
        possible = remaining

    for position, dates in found.items():
        if len({dates[order] for order in possible}) > 1:
            choices = ", ".join(f"{dates[order]:%Y-%m-%d} ({order})" for order in possible)
            value = quoted(cells[position])
            raise InputError(
                say("data.ambiguous_date", place=place.at(position), value=value, choices=choices)
            )

    chosen = {position: dates[possible[0]] for position, dates in found.items()}
    # One offset throughout is local time, and UTC would move the first of a month into the month before.
    if len({date.utcoffset() for date in chosen.values()}) > 1:
        chosen = {
            position: date.astimezone(UTC) if date.tzinfo else date for position, date in chosen.items()
        }
    return [chosen[i].replace(tzinfo=None) if i in chosen else None for i in range(len(cells))]


def _with_octobers(cells: Sequence[Cell]) -> Sequence[Cell]:
    """Among 2025.09 and 2025.11, 2025.1 is an October that was stored as a number."""
    if not any(_YEAR_DOT_MONTH.fullmatch(text_of(cell)) for cell in cells):
        return cells
    return [f"{text_of(cell)}0" if _OCTOBER_AS_NUMBER.fullmatch(text_of(cell)) else cell for cell in cells]


def _parts(text: str) -> dict[str, dict[str, str]]:
    if match := _THREE_NUMBERS.fullmatch(text):
        spelled = {order: dict(zip(order, match.group(1, 3, 4), strict=True)) for order in ORDERS}
        return {order: parts for order, parts in spelled.items() if len(parts["y"]) > 1}
    for spelling in _SPELLINGS:  # compiled on first use: most runs read no date
        if match := re.fullmatch(spelling, text):
            parts = {name: part for name, part in match.groupdict().items() if part}
            return dict.fromkeys(ORDERS, parts)
    return {}


def _day(parts: dict[str, str]) -> datetime:
    year, month = int(parts["y"]), int(parts.get("m", 1))
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900  # the POSIX rule
    if "q" in parts:
        month = 3 * int(parts["q"]) - 2
    if "name" in parts:
        month = [name.startswith(parts["name"]) for name in _MONTHS].index(True) + 1
    return datetime(year, month, int(parts.get("d", 1)))


def _at_time(day: datetime, clock: re.Match[str]) -> datetime:
    hour, minute = int(clock["hour"]), int(clock["minute"] or clock["bun"] or 0)
    second = float(clock["second"] or clock["cho"] or 0)
    if (half := clock["korean"] or clock["english"]) and hour <= 12:
        hour = hour % 12 + 12 * (half in ("오후", "pm"))
    if (hour, minute, second) == (24, 0, 0):  # how hourly weather records end a day
        day, hour = day + timedelta(days=1), 0
    zone = UTC if clock["utc"] else None
    if offset := (clock["offset"] or "").replace(":", ""):
        zone = timezone(timedelta(hours=int(offset[:3]), minutes=int(offset[0] + (offset[3:] or "0"))))
    return day.replace(hour=hour, minute=minute, second=int(second), tzinfo=zone) + timedelta(
        seconds=second % 1
    )
