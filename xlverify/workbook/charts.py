"""Native scatter charts that follow the cells."""

from itertools import cycle
from typing import Any

from openpyxl.chart import ScatterChart
from openpyxl.chart.axis import ChartLines
from openpyxl.chart.data_source import AxDataSource, NumDataSource, NumRef
from openpyxl.chart.legend import LegendEntry
from openpyxl.chart.marker import Marker
from openpyxl.chart.series import SeriesLabel, XYSeries
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.chart.text import RichText, Text
from openpyxl.chart.title import Title
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, OneCellAnchor
from openpyxl.drawing.text import CharacterProperties, Paragraph, ParagraphProperties, RegularTextRun
from openpyxl.drawing.xdr import XDRPositiveSize2D

from xlverify.workbook.area import Area
from xlverify.workbook.canvas import Canvas
from xlverify.workbook.colours import COLOURS, DATA_COLOUR, MARK_COLOUR
from xlverify.workbook.derivation import Chart
from xlverify.workbook.formulas import area_of

WIDTH_CM, HEIGHT_CM = 16.5, 10.0
_POINT, _CM = 12_700, 360_000


def add(canvas: Canvas, spec: Chart, row: int, column: int) -> None:
    chart: Any = ScatterChart(scatterStyle="lineMarker", varyColors=False)
    chart.title = _title(spec.title, 1200, bold=True)
    chart.roundedCorners = False
    chart.legend.position, chart.legend.overlay = "b", False
    for axis, title in ((chart.x_axis, spec.x_title), (chart.y_axis, spec.y_title)):
        axis.title, axis.delete, axis.tickLblPos, axis.crosses = _title(title, 1000), False, "low", "min"
        axis.majorGridlines = ChartLines(GraphicalProperties(ln=LineProperties(solidFill="E4E8EC")))
        axis.number_format = "General"
        axis.numFmt.sourceLinked = False
    chart.x_axis.axPos = "b"
    chart.y_axis.scaling.min, chart.y_axis.scaling.max = spec.y_limits or (None, None)

    colours = cycle(COLOURS)
    for label, x_cells, y_cells, style in spec.series:
        colour = {"points": DATA_COLOUR, "marks": MARK_COLOUR}.get(style) or next(colours)
        x, y = area_of(x_cells, canvas.areas), area_of(y_cells, canvas.areas)
        for across in range(y.width):
            if across:
                chart.legend.legendEntry.append(LegendEntry(len(chart.series), delete=True))
            chart.series.append(_series(label, x, y.part(0, across, y.height), style, colour.lstrip("#")))

    corner = AnchorMarker(col=column - 1, row=row - 1, colOff=_CM // 3)
    chart.anchor = OneCellAnchor(corner, XDRPositiveSize2D(int(WIDTH_CM * _CM), int(HEIGHT_CM * _CM)))
    canvas.worksheet.add_chart(chart)


def _series(label: str, x: Area, y: Area, style: str, colour: str) -> XYSeries:
    x_cells, y_cells = NumRef(x.reference()), NumRef(y.reference())
    series: Any = XYSeries(tx=SeriesLabel(v=label), xVal=AxDataSource(x_cells), yVal=NumDataSource(y_cells))
    series.smooth = False
    if style in ("points", "marks"):
        size = 10 if style == "marks" else 6 if x.height <= 300 else 3
        fill = GraphicalProperties(solidFill=colour, ln=LineProperties(solidFill=colour))
        series.marker = Marker("diamond" if style == "marks" else "circle", size, fill)
        series.spPr = GraphicalProperties(solidFill=colour, ln=LineProperties(noFill=True))
    else:
        dash: Any = {"dashed": "dash", "band": "sysDot"}.get(style, "solid")
        width = int((2.25 if style == "line" else 1.25) * _POINT)
        series.marker = Marker("none")
        series.spPr = GraphicalProperties(ln=LineProperties(w=width, solidFill=colour, prstDash=dash))
    return series  # type: ignore[no-any-return]


def _title(text: str, size: int, bold: bool = False) -> Title:
    letters = CharacterProperties(sz=size, b=bold)
    paragraph = Paragraph(ParagraphProperties(defRPr=letters), r=[RegularTextRun(letters, text)])
    return Title(Text(rich=RichText(p=[paragraph])), overlay=False)
