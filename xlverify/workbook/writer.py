"""Write a derivation as a workbook: first its structure, then the numbers in it."""

import io
import zipfile
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.formatting.rule import Rule
from openpyxl.styles import Font
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.writer.excel import ExcelWriter

from xlverify.algebra.blocks import Block
from xlverify.algebra.derivation import Derivation, Values
from xlverify.text import say
from xlverify.workbook import layout_panel, layout_rows, layout_steps, record, rules
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.canvas import Canvas
from xlverify.workbook.formulas import area_of, formula
from xlverify.workbook.looks import BAD, GOOD, Palette
from xlverify.workbook.store import Filling, fill


class Skeleton:
    """A workbook with its labels, formulas, names and charts, and no numbers yet."""

    def __init__(self, derivation: Derivation, title: str, entries: Mapping[str, Any] | None) -> None:
        self.derivation = derivation
        self.areas: dict[str, Area] = {}
        self._book = book = Workbook()
        book.remove(book.worksheets[0])
        book.properties.creator, book.properties.title = "xlverify", title
        self._palette = Palette(book)
        self._canvases: list[Canvas] = []

        unfinished = []
        for sheet in derivation.sheets:
            canvas = self._new_canvas(sheet.key)
            if sheet.style == "rows":
                layout_rows.lay_out(canvas, sheet)
            elif sheet.style == "steps":
                unfinished.append(layout_steps.lay_out(canvas, sheet))
            else:
                heading = say(f"sheets.{sheet.key}.title") if sheet.position else title
                unfinished.append(layout_panel.lay_out(canvas, sheet, heading))
        for finish in unfinished:
            finish()
        for block in derivation.blocks.values():
            self._write_block(block)
        self._write_about(entries)

        saved = io.BytesIO()
        ExcelWriter(book, zipfile.ZipFile(saved, "w")).save()
        self._saved = saved.getvalue()
        rules.enforce(self._saved)

    def _new_canvas(self, key: str) -> Canvas:
        self._canvases.append(
            Canvas(self._book.create_sheet(say(f"sheets.{key}.tab")), self._palette, self.areas)
        )
        return self._canvases[-1]

    def _name(self, name: str, area: Area) -> None:
        self._book.defined_names[name] = DefinedName(name, attr_text=area.reference())

    def _write_block(self, block: Block) -> None:
        whole = self.areas[block.name]
        worksheet = self._book[whole.sheet]
        self._name(block.name, whole)
        for part in block.parts:
            area, text = area_of(part.cells, self.areas), formula(part, self.areas)
            is_array = part.expr.is_array or area.shape != (1, 1)
            worksheet.cell(area.row, area.column).value = (
                ArrayFormula(area.cells(), text) if is_array else text
            )
        if block.role == "message" and block.name != "equation":
            for mark, colour in (("✓", GOOD), ("✗", BAD)):
                look = DifferentialStyle(font=Font(color=colour, bold=mark == "✗"))
                rule = Rule("expression", dxf=look, formula=[f'LEFT({whole.cells("$")},1)="{mark}"'])
                worksheet.conditional_formatting.add(whole.cells(), rule)
        allowed = {column: DataValidation("list", choices.name) for column, choices in block.choices.items()}
        if block.limits:
            hint = say("sheets.limits", least=block.limits[0], most=block.limits[1])
            least, most = (f"{limit:G}" for limit in block.limits)
            allowed[0] = DataValidation("decimal", least, most, error=hint)
        for column, only in allowed.items():
            only.showErrorMessage = True
            only.add(whole.part(0, column, whole.height).cells())
            worksheet.add_data_validation(only)

    def _write_about(self, entries: Mapping[str, Any] | None) -> None:
        canvas = self._new_canvas("about")
        canvas.set_widths([16, 100])
        canvas.title(say("sheets.about.title"))
        row = 2
        for topic in ("arrays", "editing", "verifying", "record") if entries else ("arrays",):
            canvas.write(row + 1, 1, say(f"sheets.about.{topic}.title"), "band", 2)
            canvas.write(row + 2, 1, say(f"sheets.about.{topic}.text"), "label", 2)
            row += 3
        rows = record.rows(entries) if entries else []
        for down, (key, value) in enumerate(rows, row):
            canvas.write(down, 1, key, "numpy")
            canvas.write(down, 2, value, "numpy")
        if rows:
            self._name(record.NAME, canvas.area(row, 1, len(rows), 2))
        canvas.print_on_page_width(row + len(rows), 2, wide=False)

    def draft(self, inputs: Values) -> bytes:
        """The workbook for an engine to calculate. Every formula cell holds a zero for now."""
        results = {}
        for name, block in self.derivation.blocks.items():
            if block.parts:
                numbers = np.full(block.shape, np.nan) if block.constants is None else block.constants.copy()
                for part in block.parts:
                    numbers[part.cells.window] = 0
                results[name] = Grid(numbers)
        return self._filled(inputs, results, is_final=False)

    def finished(self, inputs: Values, read: Callable[[Area], Grid]) -> bytes:
        """The workbook with an engine's result stored in every formula cell."""
        results = {
            name: read(self.areas[name]) for name, block in self.derivation.blocks.items() if block.parts
        }
        return self._filled(inputs, results, is_final=True)

    def _filled(self, inputs: Values, results: Mapping[str, Grid], is_final: bool) -> bytes:
        fillings = []
        for name, block in self.derivation.blocks.items():
            if block.role == "spare":
                continue
            if block.parts:
                contents = results[name]
            else:
                given = inputs.get(name, block.constants)
                contents = Grid.from_codes(
                    np.full(block.shape, np.nan) if given is None else given, block.levels
                )
            styles = self._palette.for_values(block, contents.numbers if is_final else np.zeros((1, 1)))
            fillings.append(Filling(self.areas[name], contents, styles))
        for canvas in self._canvases if is_final else ():
            for area, look in canvas.counters:
                counter = np.arange(1.0, area.height * area.width + 1).reshape(area.shape)
                fillings.append(Filling(area, Grid(counter), self._palette.plain(look)))
        return fill(self._saved, fillings, self._book.sheetnames, compress=is_final)
