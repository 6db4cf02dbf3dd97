"""Put into a saved chart what depends on the numbers: its points, and the format of its axes."""

import re
from collections.abc import Callable
from html import unescape

import numpy as np

from xlverify.workbook.area import Area, Grid, decimal_texts

_SOURCE = re.compile(r"<([xy])Val><numRef><f>([^<]*)</f>")
_GENERAL = 'formatCode="General" sourceLinked'


def with_values(chart: str, read: Callable[[Area], Grid]) -> str:
    """Previews draw a chart from the points that are stored in it."""
    plotted: dict[str, list[float]] = {"x": [], "y": []}

    def with_points(source: re.Match[str]) -> str:
        area = Area.parse(unescape(source[2]))
        assert area
        values = read(area).numbers.ravel()
        plotted[source[1]] += values[np.isfinite(values)].tolist()
        texts = enumerate(decimal_texts(values))
        points = "".join(f'<pt idx="{at}"><v>{text}</v></pt>' for at, text in texts if text != "null")
        return f'{source[0]}<numCache><ptCount val="{len(values)}"/>{points}</numCache>'

    chart = _SOURCE.sub(with_points, chart)
    before, between, after = chart.split(_GENERAL)
    return before + _axis_format(plotted["x"]) + between + _axis_format(plotted["y"]) + after


def _axis_format(values: list[float]) -> str:
    """General would show every timestamp as 1.7E+09. A format with conditions loses minus signs."""
    is_large = values and 1e5 <= max(map(abs, values)) < 1e12 and max(values) - min(values) >= 10
    return _GENERAL.replace("General", "#,##0") if is_large else _GENERAL
