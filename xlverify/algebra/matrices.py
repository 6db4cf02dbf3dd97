"""Named matrices, each made of formulas and plain numbers, and regions of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.expr import Cells, Expr, Namer, Notation, Number, Reader, Shape, ShapeError, Written
from xlverify.algebra.functions import NO_VALUE, where

Index = int | slice | tuple[int | slice, int | slice]
# By name.
Values = Mapping[str, Array]


class Region(Cells):
    """Some or all of a matrix's cells."""

    matrix: Matrix

    def __init__(self, matrix: Matrix, row: int, column: int, shape: Shape) -> None:
        self.matrix, self.row, self.column, self.shape = matrix, row, column, shape

    @property
    def is_whole(self) -> bool:
        return self.shape == self.matrix.shape

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.shape[0]), slice(self.column, self.column + self.shape[1])

    @property
    def first_row(self) -> int:
        return self.row + 1

    def overlaps(self, other: Region) -> bool:
        spans = zip(self.window, other.window, strict=True)
        return all(one.start < two.stop and two.start < one.stop for one, two in spans)

    def __getitem__(self, index: Index) -> Region:
        """Like numpy's indexing, except that the result is always a matrix."""
        down, across = index if isinstance(index, tuple) else (index, slice(None))
        (row, height), (column, width) = _span(down, self.shape[0]), _span(across, self.shape[1])
        return Region(self.matrix, self.row + row, self.column + column, (height, width))


def _span(index: int | slice, size: int) -> tuple[int, int]:
    if isinstance(index, int):
        return range(size)[index], 1
    chosen = range(size)[index]
    return chosen.start, len(chosen)


class Part(NamedTuple):
    """One formula, and the cells that it fills."""

    cells: Region
    expr: Expr


class Stack(Expr):
    """Matrices side by side. No old Excel function does this, so each gets its own cells."""

    def __init__(self, *operands: Expr) -> None:
        self.operands = operands
        self.shape = operands[0].shape[0], sum(operand.shape[1] for operand in operands)

    def write(self, notation: Notation, name: Namer) -> Written:
        texts = [operand.write(notation, name).text for operand in self.operands]
        if notation == "latex":
            return Written(r"\left[ " + r" \quad ".join(texts) + r" \right]")
        return Written(f"np.c_[{', '.join(texts)}]")

    def evaluate(self, read: Reader) -> Bounded:
        raise NotImplementedError("a stack is evaluated part by part, once it is put into a matrix")


def beside(*matrices: Expr) -> Expr:
    return Stack(*matrices) if len(matrices) > 1 else matrices[0]


@dataclass(eq=False)
class Matrix(Region):
    name: str
    shape: Shape
    # LaTeX. With "", the matrix is written as its expression, and with None by its name.
    symbol: str | None = None
    # Cells that hold a plain number; NaN elsewhere.
    constants: Array | None = None
    # A matrix whose cells are also this one's last columns, so that they need no copy.
    encloses: Matrix | None = None
    # For a matrix that shows a dash when it has no value: the condition that it has one.
    # Every matrix that uses it takes the condition over, so a dash never turns into #VALUE!.
    guard: Expr | None = None
    definition: Expr | None = None
    parts: list[Part] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.matrix, self.row, self.column = self, 0, 0

    def __setitem__(self, index: Index, expr: Expr | float) -> None:
        cells = self[index]
        if not isinstance(expr, Expr):
            expr = Number(expr, cells.shape)
        if expr.shape != cells.shape:
            raise ShapeError(f"{self.name}: {expr.shape} does not fit {cells.shape}")
        if self.definition is None or isinstance(self.definition, Number):
            self.definition = expr if cells.is_whole else None
        if isinstance(expr, Stack):
            column = cells.column
            for operand in expr.operands:
                self[cells.window[0], column : column + operand.shape[1]] = operand
                column += operand.shape[1]
        elif isinstance(expr, Number):
            if self.constants is None:
                self.constants = np.full(self.shape, np.nan)
            self.constants[cells.window] = expr.value
        else:
            if self.constants is not None:
                self.constants[cells.window] = np.nan
            self.parts.append(Part(cells, self._guarded(expr)))

    def _guarded(self, expr: Expr) -> Expr:
        for source in regions_in(expr):
            if source.matrix.guard:
                self.guard = source.matrix.guard
                return where(self.guard, expr, NO_VALUE)
        return expr


def regions_in(expr: Expr) -> Iterator[Region]:
    return (node for node in expr.nodes() if isinstance(node, Region))


def region(cells: Cells) -> Region:
    assert isinstance(cells, Region)
    return cells


def latex_name(cells: Cells) -> Written:
    part = region(cells)
    matrix = part.matrix
    if matrix.symbol == "" and matrix.definition:
        whole = matrix.definition.write("latex", latex_name)
    else:
        whole = Written(matrix.symbol or r"\mathrm{" + matrix.name.replace("_", r"\_") + "}")
    if part.is_whole:
        return whole
    spans = [
        r"\bullet" if size == full else str(start + 1) if size == 1 else f"{start + 1}:{start + size}"
        for start, size, full in zip((part.row, part.column), part.shape, matrix.shape, strict=True)
        if full > 1
    ]
    return Written(f"{{{whole:5}}}_{{{','.join(spans)}}}")


def numpy_name(cells: Cells) -> Written:
    part = region(cells)
    if part.is_whole:
        return Written(part.matrix.name)
    spans = [
        ":" if size == full else f"{start}:{start + size}"
        for start, size, full in zip((part.row, part.column), part.shape, part.matrix.shape, strict=True)
    ]
    return Written(f"{part.matrix.name}[{', '.join(spans).removesuffix(', :')}]")
