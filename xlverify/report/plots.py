"""Draw plots as SVG. Text stays text, so the reader's browser supplies the fonts, Hangul included."""

import io
import re
import warnings
from collections.abc import Sequence
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from xlverify.exhibits import COLOURS, DATA_COLOUR, MARK_COLOUR, Layer, Plot
from xlverify.text.figures import figure

# More points than this are drawn as pixels, so that a report's size does not grow with the data.
_MOST_VECTOR_POINTS = 400
_FONTS = "system-ui, 'Segoe UI', 'Malgun Gothic', 'Apple SD Gothic Neo', 'Noto Sans CJK KR', sans-serif"
_LONGEST_LABEL = 60
_NO_METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "xlverify",
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8A97A5",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#E4E8EC",
    "xtick.bottom": False,
    "ytick.left": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


def draw_all(plots: Sequence[Plot]) -> list[bytes]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(), np.errstate(all="ignore"):  # type: ignore[arg-type]
        # A missing glyph affects only the estimate of a label's width.
        warnings.simplefilter("ignore")
        return [_draw(plot) for plot in plots]


def _draw(plot: Plot) -> bytes:
    canvas = FigureCanvasSVG(Figure((6.0, 4.0), dpi=130))
    labelled = sum(bool(layer.label) for layer in plot.layers)
    legend_height = 0.055 * -(-labelled // 3) if labelled > 1 else 0
    axes = canvas.figure.add_axes((0.135, 0.13 + legend_height, 0.835, 0.77 - legend_height))
    colours = cycle(COLOURS)
    handles = []
    for layer in plot.layers:
        colour = {
            "points": DATA_COLOUR,
            "marks": MARK_COLOUR,
            "rule": "#5A6672",
            "guide": "#AEB8C2",
            "upright": "#5A6672",
            "stems": DATA_COLOUR,
        }.get(layer.style) or next(colours)
        handles.append(_add(axes, layer, colour))
    for axis, is_log, set_scale in (
        (axes.xaxis, plot.log_x, axes.set_xscale),
        (axes.yaxis, plot.log_y, axes.set_yscale),
    ):
        if is_log:
            set_scale("log")
            axis.set_minor_locator(NullLocator())
            axis.set_major_formatter(
                FuncFormatter(
                    lambda value, _: (
                        figure(value, 3) if value < 1e6 else f"{value:.0e}".replace("+0", "").replace("+", "")
                    )
                )
            )
        else:
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    canvas.figure.text(0.55, 0.94, plot.title[:_LONGEST_LABEL], ha="center", weight="bold", size=11)
    canvas.figure.text(0.55, 0.025 + legend_height, plot.x_title[:_LONGEST_LABEL], ha="center")
    canvas.figure.text(
        0.03, 0.52 + legend_height / 2, plot.y_title[:_LONGEST_LABEL], ha="center", va="center", rotation=90
    )
    if legend_height:
        shown = [
            (handle, layer.label[:30])
            for handle, layer in zip(handles, plot.layers, strict=True)
            if layer.label
        ]
        canvas.figure.legend(*zip(*shown, strict=True), loc="lower center", ncols=3, borderaxespad=0)
    picture = io.BytesIO()
    canvas.print_svg(picture, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
    without_doctype = re.sub(rb"<!DOCTYPE[^>]*>\s*", b"", picture.getvalue(), count=1)
    return without_doctype.replace(b"'DejaVu Sans'", _FONTS.encode())


def _add(axes: Axes, layer: Layer, colour: str) -> object:
    x, y = layer.x, layer.y
    if layer.style == "rule":
        return axes.axhline(y[0], color=colour, linewidth=1)
    if layer.style == "band":
        return axes.fill_between(x, y[:, 0], y[:, 1], color=colour, alpha=0.16, linewidth=0)
    if layer.style == "marks":
        return axes.plot(x, y, "D", color=colour, markersize=6, markeredgecolor="white", zorder=4)[0]
    if layer.style == "upright":
        return axes.axvline(x[0], color=colour, linewidth=1, linestyle=":")
    if layer.style == "stems":
        return axes.vlines(x, 0, y, color=colour, linewidth=4)
    if layer.style == "zero":
        axes.contour(x[..., 0], x[..., 1], y, [0], colors=[colour], linewidths=2)
        return axes.plot([], [], color=colour, linewidth=2)[0]
    if layer.style == "guide":
        return axes.plot(x, y, color=colour, linewidth=0.9)[0]
    if layer.style == "path":
        return axes.plot(x, y, ".-", color=colour, linewidth=1.2, markersize=5)[0]
    many = len(x) > _MOST_VECTOR_POINTS
    if layer.style in ("points", "crosses"):
        size, alpha = (5, 0.8) if not many else (2.5, 0.5) if len(x) < 5000 else (1.5, 0.3)
        return axes.plot(
            x,
            y,
            "o" if layer.style == "points" else "P",
            color=colour,
            ms=size,
            mew=0,
            alpha=alpha,
            rasterized=many,
        )[0]
    pattern, width = ("-", 2.0) if layer.style == "line" else ("--", 1.3)
    return axes.plot(x, y, pattern, color=colour, linewidth=width / (1 + many), rasterized=many, zorder=3)[0]
