"""Cut the table out of a file's rows: its headings, its columns, and the rows that are something else."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from xlverify.tables.cells import Cell, RawRows, Row, is_blank, quoted, text_of
from xlverify.tables.header import Header, Top, find_header
from xlverify.tables.headings import ColumnName, default_headings, headings_from
from xlverify.tables.kinds import Kind, is_value, kind_of
from xlverify.tables.limits import MAX_FILE_ROWS, check_shape
from xlverify.text import say
from xlverify.text.errors import InputError

_TOP_ROWS = 120
_NOTE = re.compile(r"※|# ?[^\W\d]|(?:sources?|notes?|출처|자료|주\d?|비고|참고|단위) ?[:：)]", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-=:—]+|[%‰℃℉$€₩]|°[CF]?|[kcmµμn]?(?:m|g|s|l|L|Pa|W|Wh|J|N|V|A|Hz)[²³23]?(?:/\w+)?"
    r"|h|hrs?|min|sec|mph|pp[mb]|kcal|lbs?|ft|in|(?:year|day|hour|point|unit)s?|USD|EUR|KRW"
    r"|[천만억]? ?[원명]|[점개년월일분초세회]|시간"
)


@dataclass(frozen=True)
class Layout:
    headings: list[ColumnName]
    columns: list[Sequence[Cell]]
    row_numbers: list[int]
    header_row: int | None
    skipped: list[tuple[int, str]]


def find_layout(
    grid: RawRows, wanted_header: bool | None, source: str, expected_names: Sequence[str]
) -> Layout:
    numbers = [n for n, row in enumerate(grid.rows, 1) if row and not _is_nothing(row)]
    rows = [grid.rows[number - 1] for number in numbers]
    if not rows:
        raise InputError(say("data.empty", source=source))
    check_shape(source, len(rows), max(map(len, rows)), MAX_FILE_ROWS)
    top = Top(rows[:_TOP_ROWS], numbers[:_TOP_ROWS])
    header = find_header(top, wanted_header, source, expected_names)

    start, end, skipped = header.first_observation, len(rows), []
    if top.value_columns:
        while header.position is not None and start < end and _is_units(rows[start]):
            skipped.append((numbers[start], say("data.skipped.units")))
            start += 1
        end = _end_of_observations(rows, numbers, start, top)
        skipped += [
            (numbers[i], say("data.skipped.note", text=quoted(_first(rows[i]))))
            for i in range(end, len(rows))
        ]
    header_row = None if header.position is None else numbers[header.position]
    names = [] if header.position is None else header.names[: len(rows[header.position])]
    rows, numbers = rows[start:end], numbers[start:end]
    if not rows:
        raise InputError(" ".join([say("data.no_rows", source=source, row=header_row), grid.hint]).strip())

    if grid.separator and names and _has_row_names(rows, len(names), grid.separator):
        names = ["", *names]
    if len(top.columns) == 1 and top.value_columns:
        # In a single series an empty row is a missing value, and to drop it would shift every lag.
        numbers = list(range(numbers[0], numbers[-1] + 1))
        rows = [grid.rows[number - 1] for number in numbers]
    rows = _evened(rows, numbers, names, grid.separator, source)
    cells, width = list(chain.from_iterable(rows)), len(rows[0])
    headings, columns = _name_columns(header, names, [cells[j::width] for j in range(width)])
    return Layout(headings, columns, numbers, header_row, skipped)


def _is_nothing(row: Row) -> bool:
    """An empty row, or the fence around a table that was copied from Markdown."""
    first = row[0]
    if not isinstance(first, str) or first[-1:].isdigit():
        return False
    return first.startswith("```") or is_blank(row)


def _first(row: Row) -> str:
    return next(filter(None, map(text_of, row)))


def _is_units(row: Row) -> bool:
    texts = [text for text in map(text_of, row) if text]
    return all(_UNIT.fullmatch(text) and not is_value(text) for text in texts)


def _end_of_observations(rows: list[Row], numbers: list[int], start: int, top: Top) -> int:
    """Where the notes begin: rows at the end that are marked as notes, or that hold only words."""
    end = len(rows)
    for position in range(len(rows) - 1, start, -1):
        kinds = [kind for kind in map(kind_of, rows[position]) if kind is not Kind.EMPTY]
        is_words = Kind.WORDS in kinds and Kind.VALUE not in kinds
        is_marked = bool(_NOTE.match(_first(rows[position]))) and not _NOTE.match(_first(rows[start]))
        if not (is_words or is_marked):
            break
        # "Kim, absent" is only words too, but it fills the columns and stands with the rest.
        is_apart = numbers[position] > numbers[position - 1] + 1
        is_alone = len(kinds) == 1 < len(top.columns) and end == position + 1
        if is_marked or is_apart or is_alone:
            end = position
    return end


def _has_row_names(rows: list[Row], named: int, separator: str) -> bool:
    """R and pandas print a header that is one cell short. With commas, that is rather a split number."""
    if separator == "," or any(len(row) != named + 1 or row[-1] == "" for row in rows):
        return False
    names = [text_of(row[0]) for row in rows]
    if all(map(str.isdecimal, names)):
        return all(int(earlier) < int(later) for earlier, later in pairwise(names))
    return len(set(names)) == len(names) and not any(map(is_value, names))


def _evened(rows: list[Row], numbers: list[int], names: Row, separator: str | None, source: str) -> list[Row]:
    """Rows of one length. A row whose cells may have slipped into other columns is refused."""
    lengths = Counter(map(len, rows))
    width = len(names) or max(length for length, _ in lengths.most_common(1 + (0 in lengths)))
    if set(lengths) == {width}:
        return rows
    named = max((j + 1 for j, name in enumerate(names) if text_of(name)), default=width)
    for number, row in zip(numbers, rows, strict=True):
        if len(row) > width and not is_blank(row[named:]):
            raise InputError(say("data.long_row", source=source, row=number, count=len(row), expected=width))
        if len(row) < width and separator == " " and not is_blank(row):
            raise InputError(say("data.short_row", source=source, row=number, count=len(row), expected=width))
    return [row if len(row) == width else [*row[:width], *[""] * (width - len(row))] for row in rows]


def _name_columns(
    header: Header, names: Row, columns: list[Sequence[Cell]]
) -> tuple[list[ColumnName], list[Sequence[Cell]]]:
    if header.position is None:
        columns = [cells for cells in columns if not is_blank(cells)]
        return default_headings(len(columns)), columns
    # A few cells without a heading are remarks beside the table.
    kept = [j for j, cells in enumerate(columns) if text_of(names[j]) or not _is_sparse(cells)]
    headings = [
        heading
        if text_of(names[j]) or not _counts_rows(columns[j])
        else ColumnName(heading.name, is_index=True)
        for j, heading in zip(kept, headings_from([names[j] for j in kept]), strict=True)
    ]
    return headings, [columns[j] for j in kept]


def _is_sparse(cells: Sequence[Cell]) -> bool:
    return 3 * cells.count("") > 2 * len(cells) or is_blank(cells)


def _counts_rows(cells: Sequence[Cell]) -> bool:
    return any(all(text_of(cell) == str(n) for n, cell in enumerate(cells, first)) for first in (0, 1))
