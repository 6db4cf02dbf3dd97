"""What a report shows, as plain data: plots, tables and the sections that hold them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from xlverify.algebra.bounds import Array

# A band has two columns of y. A rule is a level line across the plot, and a guide a faint curve.
# An upright is a vertical rule. "zero" is the curve on which y, over the grid of points x, is zero.
LayerStyle = Literal[
    "points",
    "line",
    "dashed",
    "marks",
    "band",
    "rule",
    "guide",
    "path",
    "crosses",
    "stems",
    "upright",
    "zero",
]


class Layer(NamedTuple):
    style: LayerStyle
    x: Array
    y: Array
    label: str = ""


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    x_title: str
    y_title: str
    layers: Sequence[Layer]
    log_x: bool = False
    log_y: bool = False


class Listing(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The columns after these hold numbers.
    text_columns: int = 1
    caption: str = ""


@dataclass(frozen=True)
class Exhibit:
    title: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[Listing] = ()
    plots: Sequence[Plot] = ()
    mathematics: str = ""
    code: str = ""
