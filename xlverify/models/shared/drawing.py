"""The cells that a workbook's charts are drawn from, where those of the results will not do."""

from functools import cache

import numpy as np

from xlverify.algebra.expr import Words
from xlverify.algebra.functions import at_rows, if_error, not_available
from xlverify.algebra.matrices import Part, Region
from xlverify.models.shared.frame import Frame
from xlverify.text import say
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Series

# With more points, a spreadsheet takes seconds to redraw a chart after each edit.
MOST_POINTS, SAMPLED_POINTS = 5000, 1000


def draw_charts(frame: Frame) -> None:
    copies: dict[tuple[str, int, int, int], Block] = {}

    @cache
    def sampled_rows(count: int) -> Block:
        rows = np.linspace(1, count, SAMPLED_POINTS).round()[:, None]
        return frame.chart_data.constant(f"drawn_rows_{count}", rows, key="drawn_rows")

    def drawn(cells: Region) -> Region:
        key, name = (cells.matrix.name, cells.row, cells.column, cells.shape[0]), f"drawn_{len(copies) + 1}"
        if key not in copies and cells.shape[0] > MOST_POINTS:
            copies[key] = frame.chart_data.table(
                name, (SAMPLED_POINTS, 1), key="drawn", columns=[cells.matrix.name]
            )
            copies[key].parts.append(Part(copies[key], at_rows(cells, sampled_rows(cells.shape[0]))))
        elif key not in copies and _may_show_a_dash(cells):
            # Excel plots text as 0, and leaves a gap for #N/A.
            copies[key] = frame.chart_data.table(
                name, cells.shape, key="drawn", columns=[cells.matrix.name] * cells.shape[1]
            )
            copies[key].parts.append(Part(copies[key], if_error(1 * cells, not_available())))
        return copies.get(key, cells)

    def as_drawn(series: Series) -> Series:
        label, count = series.label, series.x.shape[0]
        if count > MOST_POINTS:
            label = say("plots.some_rows", label=label, shown=SAMPLED_POINTS, rows=count)
        return Series(label, drawn(series.x), drawn(series.y), series.style)

    for sheet in frame.derivation.sheets:
        sheet.drawn = [chart._replace(series=list(map(as_drawn, chart.series))) for chart in sheet.charts]


def _may_show_a_dash(cells: Region) -> bool:
    return any(isinstance(node, Words) for _, expr in cells.matrix.parts for node in expr.nodes())
