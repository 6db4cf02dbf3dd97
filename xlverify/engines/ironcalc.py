"""IronCalc, in this process."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product, repeat
from pathlib import Path

import ironcalc
import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.engines.protocol import Calculation, Edits
from xlverify.text import say
from xlverify.text.errors import EngineError
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.editing import copy_with_edits
from xlverify.workbook.package import Package
from xlverify.workbook.scanning import empty_number_cells
from xlverify.workbook.temporary import temporary_folder

PROGRAM = f"IronCalc {ironcalc.__version__}"
# Longer blocks are data, which is not worth searching for formulas to the end.
_ROWS_WITH_FORMULAS = 200
# IronCalc keeps cells by row, so it is quickest to take a few rows at a time.
_ROWS_AT_ONCE = 512


def calculate(path: Path, edits: Sequence[Edits]) -> Iterator[Calculation]:
    book = _Spreadsheet(path)
    for edit in edits:
        book.edit(edit)
        yield Calculation(PROGRAM, book.read)


class _Spreadsheet:
    def __init__(self, path: Path) -> None:
        self._package = package = Package(path)
        if package.application == "xlverify":
            self._model = _load(path)
        else:
            with temporary_folder() as folder:
                copy_with_edits(package, {}, folder / "book.xlsx")
                self._model = _load(folder / "book.xlsx")
        sheets = self._model.get_worksheets_properties()
        self._sheets = {sheet["name"]: index for index, sheet in enumerate(sheets)}
        self._cleared: set[Area] = set()
        if package.is_from_openpyxl:
            self._clear_empty_cells()
        if package.application != "xlverify":
            # It follows a reference into an array only if that cell exists, as all do after one pass.
            self.edit({})

    def _clear_empty_cells(self) -> None:
        """IronCalc would take openpyxl's for zeros. It needs them only inside array formulas."""
        package = self._package
        for title, sheet in self._sheets.items():
            cells = list(empty_number_cells(package.part(package.sheet_parts[title]), title))
            arrays = [each.area for each in package.formulas(title) if each.is_array] if cells else []
            for cell in cells:
                if not any(map(cell.overlap, arrays)):
                    self._model.clear_cell_contents(sheet, cell.row, cell.column)

    def edit(self, edits: Edits) -> None:
        """Type these contents into the cells, and recalculate everything."""
        model = self._model
        with _contained():
            for area, contents in edits.items():
                self._clear_formulas(area, contents)
                sheet = self._sheets[area.sheet]
                for top in range(0, area.height, _ROWS_AT_ONCE):
                    self._type_numbers(
                        sheet, area.row + top, area.column, contents.numbers[top : top + _ROWS_AT_ONCE]
                    )
                for (down, across), text in contents.texts.items():
                    model.update_cell_with_text(sheet, area.row + down, area.column + across, text)
            model.evaluate()

    def _type_numbers(self, sheet: int, row: int, column: int, numbers: Array) -> None:
        downs, acrosses = np.nonzero(~np.isnan(numbers))
        cells = (downs + row).tolist(), (acrosses + column).tolist(), numbers[downs, acrosses].tolist()
        deque(map(self._model.update_cell_with_number, repeat(sheet), *cells), maxlen=0)

    def _clear_formulas(self, area: Area, contents: Grid) -> None:
        """An array formula would write over what is typed in its cells. Edits with gaps spare formulas."""
        is_formula = self._model.get_cell_formula
        sheet, top = self._sheets[area.sheet], area._replace(height=min(area.height, _ROWS_WITH_FORMULAS))
        cells = product(range(top.row, top.last_row + 1), range(top.column, top.last_column + 1))
        if not any(is_formula(sheet, row, column) for row, column in cells):
            return
        formulas = [] if np.isnan(contents.numbers).any() else self._package.formulas(area.sheet)
        for own, _, is_array, _ in formulas:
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


def _load(path: Path) -> ironcalc.Model:
    with _contained():
        return ironcalc.load_from_xlsx(str(path), "en", "UTC")


@contextmanager
def _contained() -> Iterator[None]:
    """A panic in IronCalc is no Exception."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise EngineError(say("engines.failed", engine=PROGRAM, reason=error)) from None
