"""Find the header among the first rows of a file: below any titles, above the observations."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from xlverify.tables.cells import Cell, Row, fold, listed, text_of
from xlverify.tables.kinds import Kind, kind_of
from xlverify.tables.numerals import parse_numeral
from xlverify.text import say
from xlverify.text.errors import InputError

_ROSTER_HEADING = re.compile(
    r"(?:student|pupil|full|first|last|name|id|number|e-?mail|roster|학생|이름|성명|학번|번호|명단)"
    r"(?:student|name|id|number|no|s|이름|성명|학번|번호|명단|명|[_.()/-])*"
)
_PREAMBLE = re.compile(r"#.*:|.*:$|[^:]+: ")
_YEAR = re.compile(r"(?:19|20)\d\d(?![\d,]|\.\d{3})")


@dataclass(frozen=True)
class Header:
    """Positions count the rows that are not blank."""

    position: int | None
    names: list[Cell]
    first_observation: int


class Top:
    """The first rows that are not blank, and which of their columns hold the table."""

    def __init__(self, rows: Sequence[Row], numbers: Sequence[int]) -> None:
        width = max(map(len, rows))
        self.rows = [[*row, *[""] * (width - len(row))] for row in rows]
        self.numbers = numbers
        self.kinds = [[kind_of(cell) for cell in row] for row in self.rows]
        wide = [row for row in self.kinds if width - row.count(Kind.EMPTY) > 1]
        body = wide if 4 * len(wide) > len(rows) else self.kinds
        counts = [Counter(column) for column in zip(*body, strict=True)]
        fullest = max(len(body) - count[Kind.EMPTY] for count in counts)
        self.columns = [j for j, count in enumerate(counts) if 3 * (len(body) - count[Kind.EMPTY]) >= fullest]
        self.value_columns = [
            j for j in self.columns if 2 * counts[j][Kind.VALUE] >= max(counts[j][Kind.WORDS], 1)
        ]

    def count(self, position: int, kind: Kind) -> int:
        """How many cells of this kind the row has where numbers and dates belong."""
        return sum(self.kinds[position][j] is kind for j in self.value_columns)

    def names(self, position: int) -> dict[int, str]:
        return {j: text for j in self.columns if (text := text_of(self.rows[position][j]))}

    def is_observation(self, position: int) -> bool:
        values = self.count(position, Kind.VALUE)
        return (
            values > self.count(position, Kind.WORDS)
            and 2 * (values + self.count(position, Kind.MARK)) >= len(self.value_columns)
            and len(self.names(position)) >= min(2, len(self.columns))
            and not _PREAMBLE.match(text_of(self.rows[position][0]))
        )

    def could_be_header(self, position: int) -> bool:
        names = self.names(position)
        is_title = len(names) == 1 < len(self.columns) and (self.columns[0] in names or len(self.columns) > 2)
        has_words = not self.value_columns or self.count(position, Kind.WORDS) > 0
        return bool(names) and has_words and not is_title


def find_header(top: Top, wanted: bool | None, source: str, expected_names: Sequence[str]) -> Header:
    everything = range(len(top.rows))
    body = next(filter(top.is_observation, everything), None)
    if body is None and len(top.columns) == 1:
        return _roster_header(top, wanted)
    above = everything[:body]
    candidates = list(filter(top.could_be_header, above))
    if wanted is False:
        # A row of words is an observation then, and is refused as one if its column is used.
        return Header(
            None,
            [],
            _first_values(top, candidates[-1 if top.value_columns else 0] if candidates else body or 0),
        )

    best = max(candidates, key=lambda position: _merit(top, position, expected_names), default=None)
    if body is not None:
        is_outnamed = best is None or len(top.names(best)) < len(top.names(body)) - 1
        if is_outnamed and _names_periods(top, body):
            best = body
    if best is None:
        best = body or 0
        if wanted is None and not _is_doubtful(top, best):
            return Header(None, [], _first_values(top, best))
    elif wanted is None and not _is_doubtful(top, best):
        wanted = True
    if not wanted:
        cells = listed(top.names(best).values())
        raise InputError(say("data.doubtful_header", source=source, row=top.numbers[best], cells=cells))
    return _with_second_tier(top, best)


def _merit(top: Top, position: int, expected_names: Sequence[str]) -> tuple[bool, int, int, int, int]:
    """The most names; then the most that were asked for; then the first row of the last block of rows."""
    names = top.names(position)
    words = {name for j, name in names.items() if top.kinds[position][j] is Kind.WORDS or _YEAR.match(name)}
    is_preamble = bool(_PREAMBLE.match(next(iter(names.values())))) and len(words) <= 2
    # In a table of words, such as a roster, a row after a blank one is as likely to be data.
    blank_rows_above = top.numbers[position] - position if top.value_columns else 0
    expected = len({*map(fold, names.values())} & {*map(fold, expected_names)})
    order = position if len(top.columns) == 1 else -position
    return not is_preamble, len(words), expected, blank_rows_above, order


def _names_periods(top: Top, position: int) -> bool:
    """Whether the row's values are rising years or months over columns that hold something else."""
    columns = [j for j in top.value_columns if top.kinds[position][j] is Kind.VALUE]
    names = [text_of(top.rows[position][j]) for j in columns]
    below = [text_of(row[j]) for row in top.rows[position + 1 :] for j in columns]
    return (
        len(names) > 1 - top.count(position, Kind.WORDS)
        and all(map(_YEAR.match, names))
        and all(earlier < later for earlier, later in pairwise(names))
        and 4 * sum(bool(_YEAR.match(text)) for text in below) < len(below)
    )


def _is_doubtful(top: Top, position: int) -> bool:
    """Whether the row could as well be a header as an observation."""
    words, values = top.count(position, Kind.WORDS), top.count(position, Kind.VALUE)
    if words:
        return values >= words and not _names_periods(top, position)
    if _is_unlike_its_columns(top, position):
        return True
    # pandas numbers the columns of an array 0, 1, 2.
    names = top.names(position)
    is_numbering = len(names) > 1 and list(names.values()) == [str(j) for j in range(len(names))]
    below = [text_of(row[j]) for row in top.rows[position + 1 :] for j in list(names)[:2]]
    return is_numbering and 3 * sum(map(str.isdecimal, below)) < len(below)


def _is_unlike_its_columns(top: Top, position: int) -> bool:
    """Wavelengths or doses as names are whole numbers, far from the values under them or over fractions."""
    verdicts = []
    for j in top.value_columns:
        own, *below = (
            numeral and numeral.point for numeral in (parse_numeral(row[j]) for row in top.rows[position:])
        )
        values = [value for value in below if value is not None]
        if own is not None and len(values) > 2:
            distance, span = max(own - max(values), min(values) - own), max(values) - min(values)
            is_over_fractions = sum(map(float.is_integer, values)) < len(values) / 3 and j > top.columns[0]
            is_named_row = top.kinds[position][top.columns[0]] is Kind.WORDS
            verdicts.append(
                own.is_integer() and (distance > 3 * span or (is_over_fractions and is_named_row))
            )
    return len(verdicts) > 1 and all(verdicts)


def _first_values(top: Top, position: int) -> int:
    """Go back over observations that have too many gaps to be recognised."""
    while position and top.count(position - 1, Kind.VALUE) and not top.count(position - 1, Kind.WORDS):
        position -= 1
    return position


def _with_second_tier(top: Top, position: int) -> Header:
    """Merged cells leave a header on two rows, each with gaps that the other fills."""

    def completes(upper: int, lower: int) -> bool:
        if upper < 0 or lower >= len(top.rows) or top.numbers[lower] != top.numbers[upper] + 1:
            return False
        if top.count(lower, Kind.VALUE) or top.count(upper, Kind.VALUE) or len(top.names(upper)) < 2:
            return False
        gaps = [j for j in top.value_columns[1:] if j not in top.names(upper)]
        return any(top.kinds[lower][j] is Kind.WORDS for j in gaps)

    position += completes(position, position + 1)
    names = top.rows[position]
    if completes(position - 1, position):
        names = [
            lower if text_of(lower) else upper
            for upper, lower in zip(top.rows[position - 1], names, strict=True)
        ]
    return Header(position, names, position + 1)


def _roster_header(top: Top, wanted: bool | None) -> Header:
    """In a list of names only the word itself tells a heading from a person."""
    column = top.columns[0]
    known = [i for i, row in enumerate(top.rows[:5]) if _ROSTER_HEADING.fullmatch(fold(text_of(row[column])))]
    if wanted is False or not (wanted or known):
        return Header(None, [], 0)
    position = known[-1] if known else 0
    return Header(position, top.rows[position], position + 1)
