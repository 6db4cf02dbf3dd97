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
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

from xlverify.algebra.bounds import Array
from xlverify.checks.exhibits import Layer, Plot
from xlverify.text.figures import display_width, figure
from xlverify.workbook.colours import COLOURS, DATA_COLOUR, MARK_COLOUR

# More points than this are drawn as pixels, so that a report's size does not grow with the data.
_MOST_VECTOR_POINTS = 400
# Of more points than this, only a few are drawn in each pixel.
_MOST_POINTS, _PIXELS = 8000, 250
_FONTS = "system-ui, 'Segoe UI', 'Malgun Gothic', 'Apple SD Gothic Neo', 'Noto Sans CJK KR', sans-serif"
_LONGEST_TITLE, _LONGEST_LABEL = 60, 30
_LEGEND_ROW, _LEGEND_LETTERS = 0.055, 66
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
    "band": {"linewidth": 0, "alpha": 0.2},
    "stems": {"linewidth": 4},
    "guide": {"linewidth": 0.9},
    "rule": {"linewidth": 1},
    "upright": {"linewidth": 1, "linestyle": ":"},
}
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "xlverify",
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.image_inline": True,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": "#8A97A5",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.offset_threshold": 5,
    "grid.color": "#E4E8EC",
    "xtick.bottom": False,
    "ytick.left": False,
}
_NO_METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])
_ONE_AT_A_TIME = threading.Lock()


def draw_all(plots: Sequence[Plot]) -> list[bytes]:
    with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE), warnings.catch_warnings(), np.errstate(all="ignore"):
        # A missing glyph affects only the estimate of a label's width.
        warnings.simplefilter("ignore")
        return [_draw(plot) for plot in plots]


@cache
def _axes() -> Axes:
    """One pair of axes serves every plot, since making its ticks takes as long as drawing them."""
    return FigureCanvasSVG(Figure((6.0, 4.0), dpi=130, facecolor="white")).figure.add_subplot()


def _draw(plot: Plot) -> bytes:
    axes, colours, picture = _axes(), cycle(COLOURS), io.BytesIO()
    paper = axes.figure
    assert isinstance(paper, Figure)
    for artist in (*axes.lines, *axes.collections, *paper.legends):
        artist.remove()
    axes.relim()
    axes.set(xscale="log" if plot.log_x else "linear", yscale="log" if plot.log_y else "linear")
    for layer in plot.layers:
        _add(axes, layer, _FIXED_COLOURS.get(layer.style) or next(colours))
    axes.autoscale()
    _label(paper, axes, plot)
    paper.subplots_adjust(0.14, 0.13 + _LEGEND_ROW * _add_legend(axes, plot), 0.97, 0.9)
    FigureCanvasSVG(paper).print_svg(picture, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    without_doctype = re.sub(rb"<!DOCTYPE[^>]*>\s*", b"", picture.getvalue(), count=1)
    return without_doctype.replace(b"'DejaVu Sans'", _FONTS.encode())


def _add(axes: Axes, layer: Layer, colour: str) -> None:
    (style, x, y, label), pen = layer, {"color": colour, **_PENS[layer.style]}
    pen["label"] = "shown" if label else "_hidden"
    if style == "zero":
        axes.contour(x[..., 0], x[..., 1], y, [0], colors=[colour], linewidths=2)
        axes.plot([], [], **pen)
    elif style == "band":
        axes.fill_between(x, y[:, 0], y[:, 1], **pen)
    elif style == "rule":
        axes.axhline(y[0], **pen)
    elif style == "upright":
        axes.axvline(x[0], **pen)
    elif style == "stems":
        axes.vlines(x, 0, y, **pen)
    elif len(x) <= _MOST_VECTOR_POINTS:
        axes.plot(x, y, **pen)
    elif pen.get("linestyle") == "":
        size, alpha = (2.5, 0.5) if len(x) < 5000 else (1.8, 0.35)
        pen.update(markersize=size, alpha=alpha)
        axes.plot(*_thinned(x, y), **pen, rasterized=True)
    else:
        pen["linewidth"] /= 2
        axes.plot(x, y, **pen, rasterized=True)


def _label(paper: Figure, axes: Axes, plot: Plot) -> None:
    """The titles have fixed places, so that matplotlib need not measure the ticks' labels."""
    axes.set_title(plot.title[:_LONGEST_TITLE], weight="bold", size=11, y=1.04)
    axes.set(xlabel=plot.x_title[:_LONGEST_TITLE], ylabel=plot.y_title[:_LONGEST_TITLE])
    axes.xaxis.set_label_coords(0.5, 0, offset_copy(axes.transAxes, paper, y=-20, units="points"))
    axes.yaxis.set_label_coords(-0.125, 0.5)
    for axis, is_log in ((axes.xaxis, plot.log_x), (axes.yaxis, plot.log_y)):
        if not is_log:
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            continue
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5), numticks=8))
        axis.set_major_formatter(FuncFormatter(lambda value, _: figure(value, 1)))
        axis.set_minor_locator(NullLocator())


def _add_legend(axes: Axes, plot: Plot) -> int:
    """Returns its rows. The labels are given apart, since matplotlib hides one that starts with _."""
    labels = [layer.label[:_LONGEST_LABEL] for layer in plot.layers if layer.label]
    if len(labels) < 2:
        return 0
    columns = min(max(_LEGEND_LETTERS // (max(map(display_width, labels)) + 7), 1), len(labels))
    handles, _ = axes.get_legend_handles_labels()
    axes.figure.legend(
        handles, labels, loc="lower center", ncols=columns, frameon=False, fontsize=9, borderaxespad=0
    )
    return -(-len(labels) // columns)


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """One point from each small square, so that every outlier stays, and a sample that shows the density."""
    if len(x) <= _MOST_POINTS:
        return x, y
    across, up = (
        np.nan_to_num((each - np.nanmin(each)) / np.ptp(np.nan_to_num(each)) * _PIXELS).astype(int)
        for each in (x, y)
    )
    kept = np.r_[
        np.unique(across * _PIXELS + up, return_index=True)[1], np.arange(0, len(x), len(x) // _MOST_POINTS)
    ]
    return x[kept], y[kept]
