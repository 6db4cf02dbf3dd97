"""Write a derivation as a workbook: first its structure, then the numbers in it."""

import io
import zipfile
from collections.abc import Callable, Mapping, Sequence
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

from xlverify.algebra.matrices import Values, regions_in
from xlverify.text import say
from xlverify.workbook import layout_panel, layout_rows, layout_steps, record, rules
from xlverify.workbook.area import Area, Grid, as_entered
from xlverify.workbook.blocks import Block
from xlverify.workbook.canvas import Canvas
from xlverify.workbook.derivation import Derivation
from xlverify.workbook.formulas import area_of, formulas
from xlverify.workbook.looks import BAD, GOOD, Palette
from xlverify.workbook.store import Filling, Template
from xlverify.workbook.temporary import writing_temporary_files

_SHORT_ARRAY = 400


class Skeleton:
    """A workbook with its labels, formulas, names and charts, and no numbers yet."""

    def __init__(
        self, derivation: Derivation, title: str, entries: Mapping[str, Any] | None, assignment: str
    ) -> None:
        """`entries` are the record's. `assignment` is the code of the one that the workbook belongs to."""
        self.areas: dict[str, Area] = {}
        self._blocks = derivation.blocks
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
        self._write_about(bool(entries), assignment)
        if entries:
            self._write_record(entries)

        saved = io.BytesIO()
        with writing_temporary_files(), zipfile.ZipFile(saved, "w") as archive:
            ExcelWriter(book, archive).save()
        rules.enforce(saved.getvalue())
        self._template = Template(saved.getvalue(), book.sheetnames)
        # The formulas alone, for an engine to be given the inputs.
        self.draft = self._draft()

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
        for area, text, is_array, _ in (each for part in block.parts for each in formulas(part, self.areas)):
            worksheet.cell(area.row, area.column).value = (
                ArrayFormula(area.cells(), text) if is_array else text
            )
        if block.role == "message" and block.name != "equation":
            for mark, colour in (("✓", GOOD), ("✗", BAD)):
                look = DifferentialStyle(font=Font(color=colour, bold=mark == "✗"))
                rule = Rule("expression", dxf=look, formula=[f'LEFT({whole.cells("$")},1)="{mark}"'])
                worksheet.conditional_formatting.add(whole.cells(), rule)
        allowed = {column: DataValidation("list", listed) for column, listed in block.entry.choices.items()}
        if block.entry.limits:
            hint = say("sheets.limits", least=block.entry.limits[0], most=block.entry.limits[1])
            least, most = (f"{limit:G}" for limit in block.entry.limits)
            allowed[0] = DataValidation("decimal", least, most, error=hint)
        for column, only in allowed.items():
            only.showErrorMessage = True
            only.add(whole.part(0, column, whole.height).cells())
            worksheet.add_data_validation(only)

    def _write_about(self, has_record: bool, assignment: str) -> None:
        canvas = self._new_canvas("about")
        canvas.set_widths([16, 100])
        canvas.title(say("sheets.about.title"))
        row = 2
        for topic in ("arrays", "editing", "verifying", "record") if has_record else ("arrays",):
            canvas.write(row + 1, 1, say(f"sheets.about.{topic}.title"), "band", 2)
            canvas.write(row + 2, 1, say(f"sheets.about.{topic}.text"), "label", 2)
            row += 3
        if assignment:
            canvas.write(row + 1, 1, assignment, "numpy")
            canvas.write(row + 1, 2, say("sheets.about.assignment.text"), "note")
            self._name("assignment_id", canvas.area(row + 1, 1))
            row += 2
        canvas.print_on_page_width(row, 2, wide=False)

    def _write_record(self, entries: Mapping[str, Any]) -> None:
        sheet, rows = self._book.create_sheet(say("sheets.record.tab")), list(record.rows(entries))
        sheet.sheet_state = "hidden"
        for number, (key, text) in enumerate(rows, 1):
            sheet.cell(number, 1, key)
            sheet.cell(number, 2, text).data_type = "s"
        self._name(record.NAME, Area(sheet.title, 1, 1, len(rows), 2))

    def _draft(self) -> bytes:
        """IronCalc follows a reference into an array only if the cell exists, so zeros stand in.

        A long array needs them only where a range enters it.
        """
        parts = [part for block in self._blocks.values() for part in block.parts]
        arrays = [area_of(part.cells, self.areas) for part in parts]
        filled_down = {area_of(cells, self.areas) for cells, expr in parts if expr.is_filled_down}
        long = [
            area for area in arrays if area.height * area.width > _SHORT_ARRAY and area not in filled_down
        ]
        used = {area_of(source, self.areas) for _, expr in parts for source in regions_in(expr)}
        entries = {
            inside.part(0, 0) for area in long for each in (area, *used) if (inside := area.overlap(each))
        }
        stand_ins = [*(set(arrays) - set(long)), *entries]
        plain = np.zeros((1, 1), dtype=int)
        return self._template.filled(
            [Filling(area, Grid(np.zeros(area.shape)), plain) for area in stand_ins], is_draft=True
        )

    def given_cells(self, inputs: Values, labels: Mapping[str, Sequence[str]]) -> dict[Area, Grid]:
        """What to type into the draft: the inputs, and everything else that is not a formula's."""
        given = {self.areas[name]: Grid.from_columns([as_entered(texts)]) for name, texts in labels.items()}
        for name, block in self._blocks.items():
            values = inputs.get(name, block.constants)
            if values is None:
                continue
            if not block.is_given:
                # The ones of a design matrix are all that it has to be given.
                values = values[:, : np.flatnonzero(~np.isnan(values).all(axis=0)).max(initial=-1) + 1]
            if values.size:
                given[self.areas[name]._replace(width=values.shape[1])] = Grid.from_codes(
                    values, block.levels
                )
        return given

    def finished(self, given: Mapping[Area, Grid], read: Callable[[Area], Grid]) -> bytes:
        """The workbook with an engine's result stored in every formula cell."""
        fillings = []
        for name, block in self._blocks.items():
            area = self.areas[name]
            area = area._replace(width=area.width - block.encloses.shape[1]) if block.encloses else area
            if area.width and block.role != "spare":
                contents = read(area) if block.parts else given.get(area) or Grid(np.full(area.shape, np.nan))
                fillings.append(Filling(area, contents, self._palette.for_values(block, contents.numbers)))
        for canvas in self._canvases:
            for area, look in canvas.counters:
                counter = np.arange(1.0, area.height * area.width + 1).reshape(area.shape)
                fillings.append(Filling(area, Grid(counter), self._palette.plain(look)))
        return self._template.filled(fillings, is_draft=False)
