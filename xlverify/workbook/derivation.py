"""A derivation: blocks in the order of calculation, grouped into sections of sheets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xlverify.algebra.blocks import Block, Nudge, Region, region
from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.expr import Cells, Expr, Operand, Shape, as_expr
from xlverify.algebra.functions import sentence

# steps: one under another, each explained. rows: long blocks side by side. panel: small tables.
Style = Literal["steps", "rows", "panel"]
Values = Mapping[str, Array]

LONGEST_INLINE = 12
PREVIEW_ROWS = 3


class Series(NamedTuple):
    label: str
    x: Region
    y: Region
    # A band has two columns of y.
    style: Literal["points", "line", "dashed", "marks", "band"]


class Chart(NamedTuple):
    title: str
    x_title: str
    y_title: str
    series: list[Series]
    y_limits: tuple[float, float] | None = None


@dataclass(eq=False)
class Sheet:
    derivation: Derivation
    key: str
    style: Style
    position: int
    sections: list[Section] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    # Catalogue keys of sentences for the top of the sheet.
    notes: list[str] = field(default_factory=list)
    # Whether the report explains this sheet's steps in full, or only lists their checks.
    is_reported: bool = True

    def section(
        self,
        key: str = "",
        rows: Sequence[str] | None = None,
        long: str = "rows",
        before: Section | None = None,
    ) -> Section:
        section = Section(self, key, rows, long)
        self.sections.insert(self.sections.index(before) if before else len(self.sections), section)
        return section

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]


@dataclass(eq=False)
class Section:
    """On a panel, a section with `rows` is a table of columns, and one without is a list."""

    sheet: Sheet
    key: str
    rows: Sequence[str] | None
    # The sheet that takes this section's blocks when they are long. With none, they stay.
    long: str
    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def table(self, name: str, shape: Shape, **details: Any) -> Block:
        """An empty block, to be filled with `block[rows, columns] = expression`."""
        derivation = self.sheet.derivation
        block = derivation.add(Block(name, shape, **details))
        self.blocks.append(block)
        if self.long and self.sheet.style == "steps" and block.rows is None and shape[0] > LONGEST_INLINE:
            home = derivation.sheet(self.long, "rows", self.sheet.position + 1)
            (home.sections[0] if home.sections else home.section()).blocks.append(block)
            top = block[:PREVIEW_ROWS]
            block.preview = Block(f"{name}_top", top.shape, "preview", key=block.key or name)
            block.preview.levels = block.levels
            block.preview[:] = top
            derivation.add(block.preview)
        return block

    def step(self, name: str, expr: Operand, **details: Any) -> Block:
        expr = as_expr(expr)
        block = self.table(name, expr.shape, **details)
        block[:] = expr
        return block

    def column(self, name: str, entries: Sequence[Expr | float | None], **details: Any) -> Block:
        """A formula per cell, for functions that take no arrays. None leaves the cell empty."""
        block = self.table(name, (len(entries), 1), **details)
        for row, entry in enumerate(entries):
            if entry is not None:
                block[row] = entry
        return block

    def constant(self, name: str, values: ArrayLike, **details: Any) -> Block:
        matrix = np.atleast_2d(np.array(values, dtype=float))
        return self.table(name, (matrix.shape[0], matrix.shape[1]), constants=matrix, **details)

    def setting(self, name: str, initial: ArrayLike, nudge: Nudge | None, **details: Any) -> Block:
        """An editable input, with the value that it starts from."""
        return self.constant(name, initial, role="input", nudge=nudge, **details)

    def message(self, name: str, *cases: tuple[Expr, Operand], otherwise: Operand) -> Block:
        return self.step(name, sentence(*cases, otherwise=otherwise), role="message")


class Derivation:
    def __init__(self) -> None:
        self.blocks: dict[str, Block] = {}
        self._sheets: dict[str, Sheet] = {}

    def add(self, block: Block) -> Block:
        if block.name in self.blocks:
            raise ValueError(f"two blocks are named {block.name}")
        self.blocks[block.name] = block
        return block

    def sheet(self, key: str, style: Style, position: int) -> Sheet:
        return self._sheets.setdefault(key, Sheet(self, key, style, position))

    @property
    def sheets(self) -> list[Sheet]:
        return sorted((sheet for sheet in self._sheets.values() if sheet.blocks), key=lambda s: s.position)

    def remove(self, block: Block) -> None:
        self.section_of(block).blocks.remove(self.blocks.pop(block.name))

    def section_of(self, block: Block) -> Section:
        return next(section for sheet in self.sheets for section in sheet.sections if block in section.blocks)

    def preview_values(self, names: Sequence[str], inputs: Values) -> dict[str, Array]:
        """The inputs, and numpy's values of blocks that do not refer to themselves. Never evidence."""
        values = dict(inputs)

        def read(cells: Cells) -> Bounded:
            source = region(cells)
            block = source.block
            if block.name not in values:
                value = np.full(block.shape, np.nan) if block.constants is None else block.constants.copy()
                for part, expr in block.parts:
                    value[part.window] = expr.evaluate(read).value
                values[block.name] = value
            return Bounded(values[block.name][source.window])

        with np.errstate(all="ignore"):
            for name in names:
                read(self.blocks[name])
        return values
