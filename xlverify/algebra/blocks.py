"""Blocks: the named rectangles of a workbook, each an input or made of formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.expr import (
    Cells,
    Expr,
    Namer,
    Notation,
    Number,
    Reader,
    Shape,
    ShapeError,
    Words,
    Written,
)
from xlverify.algebra.functions import NO_VALUE, where
from xlverify.text import knows, say

# input: editable. snapshot: written once by numpy. spare: the cells around an input.
# preview: the first rows of a long block. message: a sentence chosen by a formula.
# task: left empty for a student.
Role = Literal["input", "snapshot", "spare", "step", "answer", "check", "preview", "message", "task"]
Index = int | slice | tuple[int | slice, int | slice]
Nudge = Callable[[Array, np.random.Generator], Array]


class Region(Cells):
    """Some or all of a block's cells."""

    block: Block

    def __init__(self, block: Block, row: int, column: int, shape: Shape) -> None:
        self.block, self.row, self.column, self.shape = block, row, column, shape

    @property
    def is_whole(self) -> bool:
        return self.shape == self.block.shape

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.shape[0]), slice(self.column, self.column + self.shape[1])

    def __getitem__(self, index: Index) -> Region:
        """Like numpy's indexing, except that the result is always a matrix."""
        down, across = index if isinstance(index, tuple) else (index, slice(None))
        (row, height), (column, width) = _span(down, self.shape[0]), _span(across, self.shape[1])
        return Region(self.block, self.row + row, self.column + column, (height, width))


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
        raise NotImplementedError("a stack is evaluated part by part, once it is put into a block")


def beside(*matrices: Expr) -> Expr:
    return Stack(*matrices) if len(matrices) > 1 else matrices[0]


@dataclass(eq=False)
class Block(Region):
    name: str
    shape: Shape
    role: Role = "step"
    # LaTeX. Without one, the block is written as its expression, or else by its name.
    symbol: str | None = None
    # The catalogue entry under "steps", where it is not the block's name.
    key: str | None = None
    rows: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    # Labels for a long block, which has no `rows` and stands on a sheet of its own.
    row_titles: Sequence[str] | None = None
    # For columns of text, whose value in the algebra is the level's position.
    levels: Mapping[int, Sequence[str]] = field(default_factory=dict)
    # For an input's columns of text, the block that lists what may be typed there.
    choices: Mapping[int, Block] = field(default_factory=dict)
    number_format: Literal["auto", "general", "scientific", "precise", "probability"] = "auto"
    # How the liveness check changes an input.
    nudge: Nudge | None = None
    # The numbers that may be typed into a setting.
    limits: tuple[float, float] | None = None
    # An input that θ depends on.
    is_essential: bool = False
    # Cells that hold a plain number; NaN elsewhere.
    constants: Array | None = None
    # Which parts stand for the rest in the block's description.
    examples: Sequence[int] = (0,)
    # Spelt out cell by cell for a reader with a calculator, so it needs no mathematics or numpy line.
    is_by_hand: bool = False
    # For a block that shows a dash when it has no value: the condition that it has one.
    # Every block that uses it takes the condition over, so a dash never turns into #VALUE!.
    guard: Expr | None = None
    # An input whose cells are also this block's last columns, so that they need no copy.
    encloses: Block | None = None
    # For spare cells, the input that they surround.
    watches: Block | None = None
    definition: Expr | None = None
    parts: list[Part] = field(default_factory=list)
    preview: Block | None = None
    # For a task, the message that stands in place of its formula.
    feedback: Block | None = None

    def __post_init__(self) -> None:
        self.block, self.row, self.column = self, 0, 0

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
        for node in expr.nodes() if self.role != "message" else ():
            if isinstance(node, Region) and node.block.guard:
                self.guard = node.block.guard
                return where(self.guard, expr, NO_VALUE)
        return expr

    @property
    def is_given(self) -> bool:
        return self.role in ("input", "snapshot", "spare")

    @property
    def title(self) -> str:
        key = f"steps.{self.key or self.name}.title"
        return say(key) if knows(key) else self.name

    @property
    def explanation(self) -> str:
        key = f"steps.{self.key or self.name}.does"
        return say(key) if knows(key) else ""

    def texts(self) -> list[str]:
        """The quoted texts in the block's formulas, or in those of the message that it repeats."""
        if self.role == "message" and isinstance(self.definition, Block):
            return self.definition.texts()
        return [node.text for _, expr in self.parts for node in expr.nodes() if isinstance(node, Words)]

    def shown_parts(self) -> list[Part]:
        chosen = sorted({min(index, len(self.parts) - 1) for index in self.examples})
        return [self.parts[index] for index in chosen] if self.parts else []

    def equations(self, notation: Literal["latex", "numpy"]) -> Iterator[str]:
        """The block's definition or, for one of many formulas, its examples."""
        if self.is_by_hand:
            return
        name = _latex_name if notation == "latex" else _numpy_name
        for cells, expr in [Part(self, self.definition)] if self.definition else self.shown_parts():
            left, right = name(cells).text, expr.write(notation, name).text
            right = right.replace(r"\text{otherwise}", rf"\text{{{say('common.otherwise')}}}")
            yield right if left == right else f"{left} = {right}"


def region(cells: Cells) -> Region:
    assert isinstance(cells, Region)
    return cells


def _latex_name(cells: Cells) -> Written:
    part = region(cells)
    block = part.block
    if block.symbol == "" and block.definition:
        whole = block.definition.write("latex", _latex_name)
    else:
        whole = Written(block.symbol or r"\mathrm{" + block.name.replace("_", r"\_") + "}")
    if part.is_whole:
        return whole
    spans = [
        r"\bullet" if size == full else str(start + 1) if size == 1 else f"{start + 1}:{start + size}"
        for start, size, full in zip((part.row, part.column), part.shape, block.shape, strict=True)
        if full > 1
    ]
    return Written(f"{{{whole:5}}}_{{{','.join(spans)}}}")


def _numpy_name(cells: Cells) -> Written:
    part = region(cells)
    if part.is_whole:
        return Written(part.block.name)
    spans = [
        ":" if size == full else f"{start}:{start + size}"
        for start, size, full in zip((part.row, part.column), part.shape, part.block.shape, strict=True)
    ]
    return Written(f"{part.block.name}[{', '.join(spans).removesuffix(', :')}]")
