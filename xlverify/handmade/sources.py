"""Ranges of a stranger's sheets as leaves of the algebra, and where their contents come from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.expr import Cells, Expr, Written
from xlverify.algebra.syntax import Node, walk
from xlverify.algebra.translation import translate
from xlverify.workbook.area import Area, Grid


@dataclass(unsafe_hash=True)
class Range(Cells):
    area: Area

    def __post_init__(self) -> None:
        self.shape = self.area.shape

    @property
    def first_row(self) -> int:
        return self.area.row


def ranges(term: Node) -> list[Area]:
    return [node.area for node in walk(term) if isinstance(node, Range)]


@dataclass(frozen=True)
class Source:
    """Where cells' contents come from: an engine, or the values stored in the file."""

    program: str
    grid: Callable[[Area], Grid]
    precision: float

    @classmethod
    def of(cls, program: str, read: Callable[[Area], Grid], precision: float) -> "Source":
        return cls(program, cache(read), precision)

    def __call__(self, cells: Cells) -> Bounded:
        assert isinstance(cells, Range)
        value = self.grid(cells.area).numbers
        return Bounded(value, self.precision * np.abs(value)) if self.precision else Bounded(value)

    def value(self, term: Node) -> Array:
        with np.errstate(all="ignore"):
            return translate(term).evaluate(self).value


def written(expr: Expr, notation: str) -> str:
    def name(cells: Cells) -> Written:
        assert isinstance(cells, Range)
        return Written(
            rf"[\text{{{cells.area.cells()}}}]"
            if notation == "latex"
            else cells.area.cells().replace(":", "_")
        )

    return expr.write("latex" if notation == "latex" else "numpy", name).text
