"""A sheet of small tables one under another, with charts on the right."""

import math
from collections.abc import Callable

from xlverify.text import knows, say
from xlverify.workbook import charts
from xlverify.workbook.canvas import LINE_HEIGHT, Canvas, width_for
from xlverify.workbook.derivation import Section, Sheet
from xlverify.workbook.looks import ROLE_FILLS

_CHART_COLUMNS = 6
_CHART_ROWS = math.ceil(charts.HEIGHT_CM / 2.54 * 72 / LINE_HEIGHT) + 1
# A table wider than this goes under the charts, instead of pushing them off the screen.
_WIDEST_BESIDE = 8


def lay_out(canvas: Canvas, sheet: Sheet, title: str) -> Callable[[], None]:
    """Returns the rest of the work, which needs the places of blocks on other sheets."""
    sections = [section for section in sheet.sections if section.blocks]
    labels = [label for section in sections for label in _labels(section)]
    across = max(
        len(ROLE_FILLS), *(width for section in sections if (width := _width(section)) <= _WIDEST_BESIDE)
    )
    last_column = max(across + 1 + _CHART_COLUMNS * bool(sheet.charts), *map(_width, sections))
    canvas.set_widths([width_for(labels, 18, 36), 16], last_column)
    canvas.title(title)
    row = 2
    if not sections[0].key:
        row = _section(canvas, sections.pop(0), row, across + _CHART_COLUMNS * bool(sheet.charts))
    top, chart_bottom = row + 1, row + 1 + _CHART_ROWS * len(sheet.charts)
    for section in sorted(sections, key=lambda section: _width(section) > across):
        row = max(row + 1, chart_bottom) if _width(section) > across else row + 1
        row = _section(canvas, section, row, across)
    if sheet.charts and sheet.position == 0:
        row = _colour_key(canvas, row + 1, across)
    canvas.print_on_page_width(max(row, chart_bottom), last_column, wide=True)

    def finish() -> None:
        for number, chart in enumerate(sheet.drawn):
            charts.add(canvas, chart, top + number * _CHART_ROWS, across + 1)

    return finish


def _labels(section: Section) -> list[str]:
    if section.rows is None:
        return [block.title for block in section.blocks if block.role != "message"]
    return list(section.rows)


def _width(section: Section) -> int:
    widths = [block.shape[1] for block in section.blocks]
    return 1 + (max(widths) if section.rows is None else sum(widths))


def _section(canvas: Canvas, section: Section, row: int, across: int) -> int:
    if section.key:
        canvas.write(row, 1, say(f"sheets.sections.{section.key}"), "band", max(across, _width(section)))
        row += 1
    if section.rows is None:
        for block in section.blocks:
            if block.role == "message":
                canvas.place_message(block, row, across)
            else:
                canvas.write(row, 1, block.title, "label")
                area = canvas.place(block, row, 2)
                if block.explanation and area.last_column < across:
                    canvas.write(
                        row, area.last_column + 1, block.explanation, "aside", across - area.last_column
                    )
            row += 1
    else:
        column = 2
        for block in section.blocks:
            for at, header in enumerate(block.labels.columns or [block.title], column):
                canvas.write(row, at, header, "header")
            column += canvas.place(block, row + 1, column).width
        for down, label in enumerate(section.rows, row + 1):
            canvas.write(down, 1, label, "label")
        row += 1 + len(section.rows)
    notes = [say(key) for key in [f"sheets.section_notes.{section.key}"] if knows(key)] + section.notes
    for note in notes:
        canvas.write(row, 1, note, "note", across)
        row += 1
    return row


def _colour_key(canvas: Canvas, row: int, across: int) -> int:
    canvas.write(row, 1, say("sheets.sections.key"), "band", across)
    for column, role in enumerate(ROLE_FILLS, 1):
        canvas.write(row + 1, column, say(f"sheets.key.{role}"), role)
    return row + 2
