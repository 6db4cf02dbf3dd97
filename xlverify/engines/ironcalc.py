"""IronCalc, in this process."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path

import ironcalc

from xlverify.engines.protocol import Calculation, Edits, EngineError
from xlverify.text import say
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.package import Package
from xlverify.workbook.scanning import empty_number_cells

PROGRAM = f"IronCalc {ironcalc.__version__}"
# Larger edits are of data, which is not worth searching for formulas.
_LARGEST_WITH_FORMULAS = 12_000


def calculate(path: Path, edits: Sequence[Edits]) -> Iterator[Calculation]:
    book = Book(path)
    for edit in ({}, *edits):
        book.edit(edit)
        yield Calculation(PROGRAM, book.read)


class Book:
    def __init__(self, path: Path) -> None:
        with _contained():
            self._model = ironcalc.load_from_xlsx(str(path), "en", "UTC")
        sheets = self._model.get_worksheets_properties()
        self._sheets = {sheet["name"]: index for index, sheet in enumerate(sheets)}
        self._cleared: set[Area] = set()
        self._package = package = Package(path)
        for title in self._sheets if package.is_from_openpyxl else ():
            # IronCalc would take these for zeros. It needs them only inside array formulas.
            arrays = [area for area, _, _ in package.formulas(title) if area.shape != (1, 1)]
            for cell in empty_number_cells(package.part(package.sheet_parts[title]), title):
                if not any(map(cell.overlap, arrays)):
                    self._model.clear_cell_contents(self._sheets[title], cell.row, cell.column)
        if package.application != "xlverify":
            # It follows a reference into an array only if that cell exists, as all do after one pass.
            self.edit({})

    def edit(self, edits: Edits) -> None:
        """Type these contents into the cells, and recalculate everything."""
        model = self._model
        with _contained():
            for area, contents in edits.items():
                self._clear_formulas(area)
                sheet, rows = self._sheets[area.sheet], range(area.row, area.last_row + 1)
                for column, numbers in enumerate(contents.numbers.T.tolist(), area.column):
                    for row, number in zip(rows, numbers, strict=True):
                        if number == number:
                            model.update_cell_with_number(sheet, row, column, number)
                for (down, across), text in contents.texts.items():
                    model.update_cell_with_text(sheet, area.row + down, area.column + across, text)
            model.evaluate()

    def _clear_formulas(self, area: Area) -> None:
        """An array formula would write over what is typed into its cells."""
        formulas = (
            self._package.formulas(area.sheet) if area.height * area.width <= _LARGEST_WITH_FORMULAS else ()
        )
        for own, _, is_array in formulas:
            if is_array and own.overlap(area) and own not in self._cleared:
                self._cleared.add(own)
                self._model.range_clear_contents(
                    self._sheets[own.sheet], own.row, own.column, own.last_row, own.last_column
                )

    def read(self, area: Area) -> Grid:
        value, sheet = self._model.get_cell_value, repeat(self._sheets[area.sheet])
        rows, columns = range(area.row, area.last_row + 1), range(area.column, area.last_column + 1)
        if area.height >= area.width:
            return Grid.from_columns([list(map(value, sheet, rows, repeat(column))) for column in columns])
        across = Grid.from_columns([list(map(value, sheet, repeat(row), columns)) for row in rows])
        return Grid(across.numbers.T, {(row, column): text for (column, row), text in across.texts.items()})


@contextmanager
def _contained() -> Iterator[None]:
    """Keep IronCalc's remarks off the process's output, and turn its panics into errors."""
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream:
            stream.flush()
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    silence = os.open(os.devnull, os.O_WRONLY)
    try:
        for descriptor in originals:
            os.dup2(silence, descriptor)
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise EngineError(say("engines.failed", engine=PROGRAM, reason=error)) from None
    finally:
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)
        os.close(silence)
