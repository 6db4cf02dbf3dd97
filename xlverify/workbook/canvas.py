"""A worksheet being laid out: text goes in at once, and blocks are given their places."""

import math
import re
from collections.abc import Iterable, Sequence

from openpyxl.cell import Cell
from openpyxl.worksheet.hyperlink import Hyperlink
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from xlverify.text.figures import display_width
from xlverify.workbook.area import Area, column_letters
from xlverify.workbook.blocks import Block
from xlverify.workbook.looks import Palette, look_of

LINE_HEIGHT = 15.0
NUMBER_WIDTH = 13.5
_TALLEST_ROW = 409
# In column widths. More would be shrunk past reading.
_WIDEST_PAGE = 240
# How wide a character of each look is, in column widths, with room for the ragged edge of wrapped text.
_LETTER_WIDTH = {
    "formula": 1.3,
    "numpy": 1.1,
    "note": 0.85,
    "aside": 0.85,
    "header": 0.92,
    "message": 0.92,
    "equation": 1.25,
}


class Canvas:
    def __init__(self, worksheet: Worksheet, palette: Palette, areas: dict[str, Area]) -> None:
        self.worksheet, self.palette, self.areas = worksheet, palette, areas
        # Runs of 1, 2, 3, … that label long blocks, each with its look.
        self.counters: list[tuple[Area, str]] = []
        self._widths: list[float] = [NUMBER_WIDTH]
        worksheet.sheet_view.showGridLines = False

    def area(self, row: int, column: int, height: int = 1, width: int = 1) -> Area:
        return Area(self.worksheet.title, row, column, height, width)

    def set_widths(self, widths: Sequence[float], last_column: int = 0) -> None:
        """The last width goes on as far as `last_column`."""
        self._widths = list(widths)
        for column, width in enumerate(widths, 1):
            dimension = self.worksheet.column_dimensions[column_letters(column)]
            dimension.width, dimension.min = width, column
            dimension.max = max(column, last_column) if column == len(widths) else column

    def _room(self, column: int, across: int) -> float:
        return sum(self._widths[min(at, len(self._widths)) - 1] for at in range(column, column + across))

    def lines(self, text: str, look: str, column: int, across: int = 1) -> int:
        room = self._room(column, across) - 1
        letter = _LETTER_WIDTH.get(look, 1.0)
        return sum(max(math.ceil(display_width(line) * letter / room), 1) for line in text.split("\n"))

    def make_room(self, row: int, lines: float) -> None:
        if lines > 1:
            dimension = self.worksheet.row_dimensions[row]
            dimension.height = min(max(dimension.height or 0, LINE_HEIGHT * lines), _TALLEST_ROW)

    def write(self, row: int, column: int, text: str, look: str, across: int = 1, down: int = 1) -> Cell:
        """Text that stays text, in a row made tall enough for it."""
        cell = self.worksheet.cell(row, column)
        assert isinstance(cell, Cell)
        cell.style = self.palette.name(look)
        if text:
            # Excel would decode _x0041_ as A.
            cell.value = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)
            cell.data_type = "s"
            if text[0] in "=+-@":
                cell.quotePrefix = True
        self.merge(row, column, across, down)
        if down == 1 and look not in ("title", "link", "index"):
            # Hangul stands taller than the default row.
            least = 1.15 if display_width(text) > len(text) else 1
            self.make_room(row, max(self.lines(text, look, column, across), least))
        return cell

    def merge(self, row: int, column: int, across: int, down: int = 1) -> None:
        if across * down > 1:
            self.worksheet.merged_cells.add(self.area(row, column, down, across).cells())

    def link(self, row: int, column: int, text: str, target: Area) -> None:
        cell = self.write(row, column, text, "link")
        cell.hyperlink = Hyperlink(cell.coordinate, location=target.part(0, 0).reference(""))

    def title(self, text: str) -> None:
        self.write(1, 1, text, "title")
        self.make_room(1, 1.7)

    def place(self, block: Block, row: int, column: int) -> Area:
        if block.role != "spare":
            self.palette.register(look_of(block))
        self.areas[block.name] = self.area(row, column, *block.shape)
        return self.areas[block.name]

    def place_message(self, block: Block, row: int, across: int, column: int = 1) -> None:
        self.place(block, row, column)
        self.merge(row, column, across)
        look = look_of(block)
        if look == "equation":
            self.make_room(
                row, 1.4 * self.lines("".join(block.texts()) + "0" * 3 * len(block.texts()), look, 1, across)
            )
        else:
            self.make_room(row, max(self.lines(text, look, column, across) for text in block.texts()))

    def count_along(self, area: Area, look: str) -> None:
        self.palette.register(look)
        self.counters.append((area, look))

    def print_on_page_width(self, last_row: int, last_column: int, *, wide: bool, repeat: str = "") -> None:
        sheet = self.worksheet
        sheet.print_area = self.area(1, 1, last_row, last_column).cells()
        sheet.print_title_rows = repeat or None
        sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
        sheet.page_setup.orientation = "landscape" if wide else "portrait"
        sheet.page_setup.paperSize = 9  # A4
        # A little over one page is shrunk onto one.
        pages = math.ceil(self._room(1, last_column) / _WIDEST_PAGE)
        sheet.page_setup.fitToWidth, sheet.page_setup.fitToHeight = pages, int(last_row <= 48)
        margins = sheet.page_margins
        margins.left = margins.right = margins.top = 0.5
        margins.bottom, margins.footer = 0.7, 0.35
        assert sheet.oddFooter is not None
        sheet.oddFooter.center.text = "&A  ·  &P / &N"


def width_for(labels: Iterable[str], least: float, most: float) -> float:
    return min(max([least, *(display_width(label) + 2 for label in labels)]), most)
