"""Draw plots as SVG. Text stays text, so the reader's browser supplies the fonts, Hangul included."""

import io
import re
import threading
import warnings
from collections.abc import Sequence
from functools import cache
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from xlverify.algebra.bounds import Array
from xlverify.checks.exhibits import Layer, Plot
from xlverify.report.scales import Scale
from xlverify.text.figures import display_width
from xlverify.workbook.colours import COLOURS, DATA_COLOUR, MARK_COLOUR

# More points than this are drawn as pixels, so that a report's size does not grow with the data.
_MOST_VECTOR_POINTS = 400
# Of more points than this, only a few are drawn in each pixel.
_MOST_POINTS, _PIXELS = 8000, 250
_FONTS = "system-ui, 'Segoe UI', 'Malgun Gothic', 'Apple SD Gothic Neo', 'Noto Sans CJK KR', sans-serif"
_LONGEST_TITLE, _LONGEST_LABEL = 60, 30
_LEFT, _WIDTH, _LEGEND_ROW = 0.135, 0.835, 0.052
_RULE, _FAINT = "#5A6672", "#AEB8C2"
_FIXED_COLOURS = {
    "points": DATA_COLOUR,
    "stems": DATA_COLOUR,
    "marks": MARK_COLOUR,
    "rule": _RULE,
    "upright": _RULE,
    "guide": _FAINT,
}
_PENS: dict[str, dict[str, Any]] = {
    "points": {"linestyle": "", "marker": "o", "markersize": 5, "markeredgewidth": 0, "alpha": 0.8},
    "crosses": {"linestyle": "", "marker": "P", "markersize": 6, "markeredgewidth": 0, "alpha": 0.8},
    "marks": {"linestyle": "", "marker": "D", "markersize": 6, "markeredgecolor": "white", "zorder": 4},
    "line": {"linewidth": 2, "zorder": 3},
    "zero": {"linewidth": 2},
    "dashed": {"linewidth": 1.3, "linestyle": "--", "zorder": 3},
    "path": {"linewidth": 1.2, "marker": ".", "markersize": 5},
    "band": {"linewidth": 8, "alpha": 0.2, "solid_capstyle": "butt"},
    "stems": {"linewidth": 4, "solid_capstyle": "butt"},
    "guide": {"linewidth": 0.9},
    "rule": {"linewidth": 1},
    "upright": {"linewidth": 1, "linestyle": ":"},
}
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "xlverify",
    "font.family": "DejaVu Sans",
    "font.size": 10,
}
_STYLE |= {"text.parse_math": False, "text.usetex": False, "svg.image_inline": True}
_NO_METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])
_ONE_AT_A_TIME = threading.Lock()


def draw_all(plots: Sequence[Plot]) -> list[bytes]:
    with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE), warnings.catch_warnings(), np.errstate(all="ignore"):
        # A missing glyph affects only the estimate of a label's width.
        warnings.simplefilter("ignore")
        return [_draw(plot) for plot in plots]


@cache
def _paper() -> tuple[FigureCanvasSVG, Axes]:
    """One figure serves every plot. matplotlib's own ticks and legend would take four fifths of the time."""
    canvas = FigureCanvasSVG(Figure((6.0, 4.0), dpi=130, facecolor="white"))
    axes = canvas.figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()
    return canvas, axes


class _Drawing:
    """Everything is placed in fractions of the figure."""

    def __init__(self, plot: Plot, axes: Axes) -> None:
        self.axes, self.artists = axes, list[Artist]()
        labels = [layer.label[:_LONGEST_LABEL] for layer in plot.layers if layer.label]
        self.labels = labels if len(labels) > 1 else []
        self.per_row = max(min(66 // (max(map(display_width, labels), default=0) + 7), len(labels)), 1)
        self.legend_top = _LEGEND_ROW * -(-len(self.labels) // self.per_row)
        self.bottom = 0.13 + self.legend_top
        xs = [
            layer.x[..., 0] if layer.style == "zero" else layer.x
            for layer in plot.layers
            if layer.style != "rule"
        ]
        ys = [
            layer.x[..., 1] if layer.style == "zero" else layer.y
            for layer in plot.layers
            if layer.style != "upright"
        ]
        self.x = Scale(xs, plot.log_x, _LEFT, _LEFT + _WIDTH)
        self.y = Scale(
            ys + [np.zeros(1)] * any(layer.style == "stems" for layer in plot.layers),
            plot.log_y,
            self.bottom,
            0.9,
        )

    def line(self, x: Any, y: Any, colour: str, **pen: Any) -> None:
        self.artists.append(self.axes.add_artist(Line2D(x, y, color=colour, clip_on=False, **pen)))

    def text(self, x: float, y: float, text: str, across: str = "center", **font: Any) -> None:
        self.artists.append(self.axes.text(x, y, text, ha=across, color="#1F2933", **font))

    def frame(self, plot: Plot) -> None:
        across, up = self.x.ticks(), self.y.ticks()
        lines = [((x, x), (self.y.start, self.y.end)) for x in across] + [
            ((self.x.start, self.x.end), (y, y)) for y in up
        ]
        grid = np.pad(np.array(lines).reshape(-1, 2, 2), ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
        self.line(grid[:, 0].ravel(), grid[:, 1].ravel(), "#E4E8EC", linewidth=0.8, zorder=0)
        self.line(
            [_LEFT, _LEFT, self.x.end], [self.y.end, self.bottom, self.bottom], "#8A97A5", linewidth=0.8
        )
        for x, label in across.items():
            self.text(x, self.bottom - 0.05, label)
        for y, label in up.items():
            self.text(_LEFT - 0.012, y - 0.012, label, "right")
        self.text(0.55, 0.94, plot.title[:_LONGEST_TITLE], weight="bold", size=11)
        self.text(0.55, self.bottom - 0.108, plot.x_title[:_LONGEST_TITLE] + self.x.offset_note)
        middle = (self.y.start + self.y.end) / 2
        self.text(
            0.032,
            middle,
            plot.y_title[:_LONGEST_TITLE] + self.y.offset_note,
            rotation=90,
            rotation_mode="anchor",
        )

    def layer(self, layer: Layer, colour: str) -> None:
        pen = _PENS[layer.style]
        if layer.style == "zero":
            self.artists.append(
                self.axes.contour(
                    self.x(layer.x[..., 0]),
                    self.y(layer.x[..., 1]),
                    layer.y,
                    [0],
                    colors=[colour],
                    linewidths=2,
                )
            )
            return
        x, y = self.x(layer.x), self.y(layer.y)
        if layer.style == "band":
            outline = np.c_[np.r_[x, x[::-1]], np.r_[y[:, 0], y[::-1, 1]]]
            self.artists.append(
                self.axes.add_artist(Polygon(outline, facecolor=colour, alpha=pen["alpha"], linewidth=0))
            )
        elif layer.style == "rule":
            self.line([self.x.start, self.x.end], [y[0]] * 2, colour, **pen)
        elif layer.style == "upright":
            self.line([x[0]] * 2, [self.y.start, self.y.end], colour, **pen)
        elif layer.style == "stems":
            self.line(np.repeat(x, 3), np.c_[self.y(0 * y), y, np.nan * y].ravel(), colour, **pen)
        elif len(x) <= _MOST_VECTOR_POINTS:
            self.line(x, y, colour, **pen)
        elif pen.get("linestyle") == "":
            size, alpha = (2.5, 0.5) if len(x) < 5000 else (1.8, 0.35)
            self.line(*_thinned(x, y), colour, **pen | {"markersize": size, "alpha": alpha}, rasterized=True)
        else:
            self.line(x, y, colour, **pen | {"linewidth": pen["linewidth"] / 2}, rasterized=True)

    def legend_entry(self, number: int, style: str, colour: str) -> None:
        row, column = divmod(number, self.per_row)
        x, y = 0.1 + 0.88 * column / self.per_row, self.legend_top - _LEGEND_ROW * (row + 0.5)
        ends = [x + 0.02] if _PENS[style].get("linestyle") == "" else [x, x + 0.04]
        self.line(ends, [y] * len(ends), colour, **_PENS[style])
        self.text(x + 0.05, y - 0.011, self.labels[number], "left", size=9)


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """One point from each small square, so that every outlier stays, and a sample that shows the density."""
    if len(x) <= _MOST_POINTS:
        return x, y
    squares = np.nan_to_num(x * _PIXELS).astype(int) * _PIXELS + np.nan_to_num(y * _PIXELS).astype(int)
    kept = np.r_[np.unique(squares, return_index=True)[1], np.arange(0, len(x), len(x) // _MOST_POINTS)]
    return x[kept], y[kept]


def _draw(plot: Plot) -> bytes:
    canvas, axes = _paper()
    drawing, colours, entries, picture = _Drawing(plot, axes), cycle(COLOURS), 0, io.BytesIO()
    try:
        drawing.frame(plot)
        for layer in plot.layers:
            colour = _FIXED_COLOURS.get(layer.style) or next(colours)
            drawing.layer(layer, colour)
            if layer.label and drawing.labels:
                drawing.legend_entry(entries, layer.style, colour)
                entries += 1
        canvas.print_svg(picture, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    finally:
        for artist in drawing.artists:
            artist.remove()
    without_doctype = re.sub(rb"<!DOCTYPE[^>]*>\s*", b"", picture.getvalue(), count=1)
    return without_doctype.replace(b"'DejaVu Sans'", _FONTS.encode())
