"""A sheet of long blocks side by side, under frozen headers."""

from xlverify.text import say
from xlverify.workbook.canvas import NUMBER_WIDTH, Canvas, width_for
from xlverify.workbook.derivation import Sheet

TITLES, HEADER, FIRST = 3, 4, 5
_MOST_NUMBERED = 10_000
_PORTRAIT_WIDTH = 110


def lay_out(canvas: Canvas, sheet: Sheet) -> None:
    blocks = [block for block in sheet.blocks if block.role not in ("message", "spare")]
    # A block that encloses the next has only its first column, the ones, to itself.
    own_widths = {
        block: block.shape[1] - (block.encloses.shape[1] if block.encloses else 0) for block in blocks
    }
    # Rows are numbered unless they start with labels, or with given numbers such as an epoch.
    is_numbered = (
        bool(blocks[0].parts) and not blocks[0].labels.row_titles and blocks[0].shape[0] <= _MOST_NUMBERED
    )
    widths = [7.0] if is_numbered else []
    for block in blocks:
        widths += [width_for(block.labels.row_titles, 8, 30)] if block.labels.row_titles else []
        levels = [block.levels.get(at, ())[:50] for at in range(block.shape[1])]
        headers = block.labels.columns or [block.name] * block.shape[1]
        widths += [
            width_for([header, *map(str, names)], NUMBER_WIDTH, 30)
            for header, names in zip(headers, levels, strict=True)
        ][: own_widths[block]]
    # Room for the sentences at the top, even over two columns of data.
    across = max(min(len(widths), 9), 6)
    canvas.set_widths([*widths, NUMBER_WIDTH], across)
    canvas.title(say(f"sheets.{sheet.key}.title"))
    messages = [block for block in sheet.blocks if block.role == "message"]
    if messages:
        canvas.place_message(messages[0], 2, across)
    else:
        canvas.write(2, 1, say(f"sheets.{sheet.key}.intro"), "note", across)

    height = max(block.shape[0] for block in blocks)
    column = 1 + is_numbered
    if is_numbered:
        canvas.count_along(canvas.area(FIRST, 1, height), "index")
    for block in blocks:
        width = own_widths[block]
        if block.labels.row_titles:
            for row, title in enumerate(block.labels.row_titles, FIRST):
                canvas.write(row, column, title, "index")
            column += 1
        if width:
            canvas.write(TITLES, column, block.title, "band", width)
        headers = block.labels.columns or (
            [block.name] if width == 1 else [str(at + 1) for at in range(width)]
        )
        for across_block, header in enumerate(headers[:width], column):
            canvas.write(HEADER, across_block, header, "header")
        canvas.place(block, FIRST, column)
        column += width
    for spare, inside in sheet.derivation.watched.items():
        if inside in blocks:
            canvas.place(spare, HEADER, canvas.areas[inside.name].column)
    canvas.worksheet.freeze_panes = f"A{FIRST}"
    wide = sum(widths) > _PORTRAIT_WIDTH
    canvas.print_on_page_width(
        HEADER + height, max(column - 1, across), wide=wide, repeat=f"{TITLES}:{HEADER}"
    )
