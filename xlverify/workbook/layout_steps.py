"""A sheet of steps: what each does on the left, how to type it in the middle, the result on the right."""

from collections.abc import Callable

from xlverify.text import knows, say
from xlverify.workbook.blocks import Block
from xlverify.workbook.canvas import NUMBER_WIDTH, Canvas, width_for
from xlverify.workbook.derivation import Sheet
from xlverify.workbook.formulas import shown_formulas

WORDS, FORMULA, LABELS, RESULT = 1, 2, 3, 4
_PRINTED_COLUMNS = 4
_LONGEST_SHOWN = 330


def lay_out(canvas: Canvas, sheet: Sheet) -> Callable[[], None]:
    """Returns the rest of the work, which needs the places of blocks on other sheets."""
    blocks, previews, feedback = sheet.blocks, sheet.derivation.previews, sheet.derivation.feedback
    headers = [label for block in blocks for label in block.labels.columns or ()]
    labels = [label for block in blocks for label in block.labels.rows or (block.labels.row_titles or ())[:3]]
    widest = max(block.shape[1] for block in blocks)
    is_short = all(len(list(part.expr.nodes())) <= 4 for block in blocks for part in block.shown_parts())
    widths = [54, 44 if is_short else 66, width_for(labels, 6, 34), width_for(headers, NUMBER_WIDTH, 19)]
    canvas.set_widths(widths, RESULT + widest - 1)
    labelled = [len(block.labels.columns or ()) for block in blocks]
    last_column = RESULT - 1 + max(min(widest, _PRINTED_COLUMNS), 2, *labelled)
    across = min(last_column, RESULT + 2)

    canvas.title(say(f"sheets.{sheet.key}.title"))
    row = 2
    for key in (f"{sheet.key}.intro", *sheet.notes):
        if knows(f"sheets.{key}"):
            canvas.write(row, WORDS, say(f"sheets.{key}"), "note", across)
            row += 1
    middle = "feedback" if sheet.key == "tasks" else "formula" if sheet.is_reported else "bare"
    bands = {
        WORDS: say("sheets.band_step"),
        FORMULA: say(f"sheets.band_{middle}"),
        RESULT: say("sheets.band_result"),
    }
    for column in range(1, last_column + 1):
        canvas.write(row, column, bands.get(column, ""), "band")
    canvas.worksheet.freeze_panes = f"A{row + 1}"
    band, row = row, row + 1

    starts = {}
    for number, block in enumerate(blocks, 1):
        starts[block] = row
        row = _entry(canvas, block, previews.get(block, block), number, row, last_column, sheet.is_reported)
    canvas.print_on_page_width(row - 1, last_column, wide=True, repeat=f"{band}:{band}")

    def finish() -> None:
        for block, start in starts.items():
            if block in feedback:
                canvas.place_message(feedback[block], start, 1, FORMULA)
                continue
            canvas.write(
                start, FORMULA, _shortened(shown_formulas(block, canvas.areas, block in previews)), "formula"
            )
            if block in previews:
                home = canvas.areas[block.name]
                text = say("sheets.all_rows_at", rows=home.height, sheet=home.sheet, cells=home.cells())
                canvas.link(canvas.areas[previews[block].name].last_row + 1, RESULT, text, home)

    return finish


def _entry(
    canvas: Canvas, block: Block, shown: Block, number: int, row: int, last_column: int, with_numpy: bool
) -> int:
    height, width = shown.shape
    title = say("sheets.step_title", number=number, title=block.title, name=block.name, shape=block.shape)
    canvas.write(row, WORDS, title, "heading")
    for column in range(LABELS, last_column + 1):
        canvas.write(row, column, "", "header")
    if block.labels.columns:
        for column, label in enumerate(block.labels.columns, RESULT):
            canvas.write(row, column, label, "header")
    elif width > 1:
        canvas.count_along(canvas.area(row, RESULT, 1, width), "header")
    if labels := block.labels.rows or block.labels.row_titles:
        for down, label in enumerate(labels[:height], row + 1):
            canvas.write(down, LABELS, label, "index")
    elif height > 1:
        canvas.count_along(canvas.area(row + 1, LABELS, height), "index")
    canvas.place(shown, row + 1, RESULT)

    numpy = _shortened(list(block.equations("numpy"))) if with_numpy else ""
    needed = max(canvas.lines(block.explanation, "note", WORDS), canvas.lines(numpy, "numpy", FORMULA))
    # The text is in a smaller font than the rows are high.
    rows = max(height + (shown is not block), needed - needed // 8)
    canvas.write(row + 1, WORDS, block.explanation, "note", down=rows)
    canvas.write(row + 1, FORMULA, numpy, "numpy", down=rows)
    return row + 1 + rows


def _shortened(lines: list[str]) -> str:
    return "\n".join(line if len(line) <= _LONGEST_SHOWN else line[:_LONGEST_SHOWN] + " …" for line in lines)
