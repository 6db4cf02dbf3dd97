"""A derivation: blocks in the order of calculation, grouped into sections of sheets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xlverify.algebra.expr import Expr, Operand, Shape, as_expr
from xlverify.algebra.functions import sentence
from xlverify.algebra.matrices import Part, Region
from xlverify.design.recipe import Recipe
from xlverify.workbook.blocks import Block, Entry, Labels

# steps: one under another, each explained. rows: long blocks side by side. panel: small tables.
Style = Literal["steps", "rows", "panel"]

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
    # The same charts over the cells that the workbook draws them from.
    drawn: list[Chart] = field(default_factory=list)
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
        labels = Labels(**{key: details.pop(key) for key in details.keys() & Labels.__dataclass_fields__})
        block = derivation.add(Block(name, shape, labels=labels, **details))
        self.blocks.append(block)
        if self.long and self.sheet.style == "steps" and labels.rows is None and shape[0] > LONGEST_INLINE:
            home = derivation.sheet(self.long, "rows", self.sheet.position + 1)
            (home.sections[0] if home.sections else home.section()).blocks.append(block)
            top = block[:PREVIEW_ROWS]
            preview = Block(f"{name}_top", top.shape, role="preview", labels=Labels(labels.key or name))
            preview[:] = top
            derivation.previews[block] = derivation.add(preview)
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

    def setting(self, name: str, initial: ArrayLike, entry: Entry | None = None, **details: Any) -> Block:
        """An editable input, with the value that it starts from."""
        return self.constant(name, initial, role="input", entry=entry or Entry(), **details)

    def message(self, name: str, *cases: tuple[Expr, Operand], otherwise: Operand) -> Block:
        """Unlike a step, it shows its words even where what it speaks of has no value."""
        block = self.table(name, (1, 1), role="message")
        block.definition = sentence(*cases, otherwise=otherwise)
        block.parts.append(Part(block, block.definition))
        return block


class Derivation:
    def __init__(self, recipe: Recipe) -> None:
        # The fits in the workbook, by scope.
        self.recipes, self._scope = {"": recipe}, ""
        self.blocks: dict[str, Block] = {}
        # What stands in for a long block, and for a task's formula; and the input inside spare cells.
        self.previews: dict[Block, Block] = {}
        self.feedback: dict[Block, Block] = {}
        self.watched: dict[Block, Block] = {}
        self._sheets: dict[str, Sheet] = {}

    @contextmanager
    def scoped(self, scope: str, recipe: Recipe) -> Iterator[None]:
        """A further fit. Its steps may have the usual names, which get the scope in front."""
        self.recipes[scope], outer, self._scope = recipe, self._scope, scope
        yield
        self._scope = outer

    def add(self, block: Block) -> Block:
        if self._scope:
            block.scope, block.name = self._scope, f"{self._scope}_{block.name}"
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
