"""Read a file, standard input or data in memory into a `Table`."""

import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np

from xlverify.tables import limits
from xlverify.tables.cells import Cell, Place, RawRows, quoted
from xlverify.tables.dates import ORDERS
from xlverify.tables.headings import ColumnName
from xlverify.tables.layout import find_layout
from xlverify.tables.memory import read_memory
from xlverify.tables.numeric import Convention, proven_marks
from xlverify.tables.row_choice import choose_rows
from xlverify.tables.table import Column, Table
from xlverify.text import reason_for, say
from xlverify.text.errors import InputError

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ROWS_FOR_CONVENTION = 500


def read_table(
    source: object,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: bool | None = None,
    keep_rows: object = None,
    drop_rows: object = None,
    expected_names: Sequence[str] = (),
) -> Table:
    """Read a path, "-" for standard input, a DataFrame, a mapping of columns, or rows.

    Each option overrules what would be worked out from the data. `expected_names` help to find the header.
    """
    _check_option("--decimal", decimal, ("point", "comma"))
    _check_option("--date-order", date_order, ORDERS)
    if isinstance(source, str | os.PathLike):
        name, grid = _load(os.fsdecode(source), sheet, encoding)
        layout = find_layout(grid, header, name, expected_names)
        headings, cells, numbers, skipped = (
            layout.headings,
            layout.columns,
            layout.row_numbers,
            layout.skipped,
        )
        separator, hints, description = grid.separator, [grid.hint], grid.description
        formula_rows = grid.formula_rows
        if layout.header_row is None:
            hints.append(say("data.hint.header"))
            heading = say("data.read.no_header")
        else:
            heading = say("data.read.header", row=layout.header_row)
    else:
        name = say("data.source.memory")
        headings, in_memory = read_memory(source, name, header)
        if not in_memory or not in_memory[0]:
            raise InputError(say("data.no_data"))
        cells, numbers, skipped = list(in_memory), list(range(1, len(in_memory[0]) + 1)), []
        separator, hints, description, heading = None, [], "", ""
        formula_rows = frozenset()

    proven = proven_marks(column[:_ROWS_FOR_CONVENTION] for column in cells)
    convention = Convention(decimal, separator, proven)
    columns = _columns(name, headings, cells, numbers, convention, date_order)
    choice = choose_rows(columns, formula_rows, keep_rows, drop_rows)
    columns = _without(columns, choice.set_aside)
    if not columns[0].cells:
        raise InputError(say("data.no_data"))
    limits.check_shape(name, len(columns[0].cells), len(columns))

    how_read = ""
    if description:
        how_read = say(
            "data.read.file", format=description, header=heading, decimal=_describe(convention, cells)
        )
    hint = " ".join(filter(None, hints))
    set_aside = tuple(sorted([*skipped, *choice.set_aside.items()]))
    doubts = tuple(choice.doubtful.items())
    return Table(name, columns, columns[0].place.row_numbers, how_read, set_aside, hint, doubts)


def _check_option(option: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(
            say("data.bad_option", option=option, value=quoted(value), choices=", ".join(choices))
        )


def _load(path: str, sheet: str | None, encoding: str | None) -> tuple[str, RawRows]:
    """The contents decide the format: many a .xls that a web site exports is text."""
    name = say("data.source.standard_input") if path == "-" else normalize("NFC", Path(path).name or path)
    data = _read_bytes(path, name)
    if not data:
        raise InputError(say("data.empty", source=name))
    # Each reader brings its own library, and a run needs only one of them.
    if data.startswith(_WORKBOOK_SIGNATURES):
        from xlverify.tables.sheets import read_sheet

        return name, read_sheet(data, name, sheet)
    if sheet is not None:
        raise InputError(say("data.no_sheets", source=name))
    from xlverify.tables.delimited import read_text

    return name, read_text(data, name, encoding)


def _read_bytes(path: str, name: str) -> bytes:
    limit = limits.MAX_FILE_BYTES
    too_large = InputError(say("data.too_large", source=name, limit=limit // limits.MEGABYTE))
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limit + 1) if sys.stdin and not sys.stdin.closed else b""
        elif (file := Path(path).expanduser()).is_dir():
            raise InputError(say("data.folder", path=path))
        elif file.stat().st_size > limit:
            raise too_large
        else:
            with file.open("rb") as stream:
                data = stream.read(limit + 1)  # a pipe has no size to ask for
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(say("data.no_file", path=path)) from None
    except PermissionError:
        raise InputError(say("data.locked", path=path)) from None
    except OSError as error:
        raise InputError(say("data.unreadable", path=path, reason=reason_for(error))) from None
    if len(data) > limit:
        raise too_large
    return data


def _columns(
    source: str,
    headings: Sequence[ColumnName],
    cells: Sequence[Sequence[Cell]],
    numbers: Sequence[int],
    convention: Convention,
    date_order: str | None,
) -> tuple[Column, ...]:
    row_numbers = np.array(numbers, dtype=np.int64)
    return tuple(
        Column(name, is_index, column, Place(source, name, row_numbers), convention, date_order)
        for (name, is_index), column in zip(headings, cells, strict=True)
    )


def _without(columns: tuple[Column, ...], rows: Collection[int]) -> tuple[Column, ...]:
    if not rows:
        return columns
    first = columns[0]
    kept = [position for position, row in enumerate(first.place.row_numbers.tolist()) if row not in rows]
    return _columns(
        first.place.source,
        [ColumnName(column.name, column.is_index) for column in columns],
        [[column.cells[position] for position in kept] for column in columns],
        first.place.row_numbers[kept].tolist(),
        first.convention,
        first.date_order,
    )


def _describe(convention: Convention, cells: Sequence[Sequence[Cell]]) -> str:
    marks = {convention.chosen} if convention.chosen else set(convention.proven)
    if not marks and convention.separator == ";":
        has_commas = any("," in str(cell) for column in cells for cell in column[:_ROWS_FOR_CONVENTION])
        marks = {"comma" if has_commas else "point"}
    if len(marks) > 1:
        return say("data.read.both_marks")
    return say("data.read.comma") if "comma" in marks else say("data.read.point")
