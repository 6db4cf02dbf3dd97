"""Blocks: the matrices of a workbook, each with its role, its labels and what may be typed into it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from xlverify.algebra.expr import Words
from xlverify.algebra.matrices import Matrix, Part, latex_name, numpy_name
from xlverify.text import knows, say
from xlverify.workbook.area import Levels

# input: editable. snapshot: written once by numpy. spare: the cells around an input.
# preview: the first rows of a long block. message: a sentence chosen by a formula.
# task: left empty for a student.
Role = Literal["input", "snapshot", "spare", "step", "answer", "check", "preview", "message", "task"]


@dataclass
class Labels:
    # The entry under "steps" in the text catalogue, where it is not the block's name.
    key: str | None = None
    rows: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    # For a long block, which has no `rows` and stands on a sheet of its own.
    row_titles: Sequence[str] | None = None
    number_format: Literal["auto", "general", "scientific", "precise", "probability"] = "auto"
    # Which parts stand for the rest in the block's description.
    examples: Sequence[int] = (0,)
    # Spelt out cell by cell for a reader with a calculator, so it needs no mathematics or numpy line.
    is_by_hand: bool = False


@dataclass
class Entry:
    """What may be typed into an input."""

    # Whether θ depends on it.
    is_essential: bool = False
    limits: Sequence[float] = ()
    # Columns that count something, such as periods or epochs.
    counts: Sequence[int] = ()
    # For columns of text, the name of the block that lists what may be typed there.
    choices: Mapping[int, str] = field(default_factory=dict)


@dataclass(eq=False)
class Block(Matrix):
    role: Role = "step"
    # In a workbook with several fits, the one that the block belongs to. Its name begins with this.
    scope: str = ""
    # For columns of text, whose value in the algebra is the level's position.
    levels: Levels = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)
    entry: Entry = field(default_factory=Entry)

    @property
    def own_name(self) -> str:
        return self.name.removeprefix(f"{self.scope}_") if self.scope else self.name

    @property
    def is_given(self) -> bool:
        return self.role in ("input", "snapshot", "spare")

    @property
    def holds_results(self) -> bool:
        return not self.is_given and self.role != "message"

    @property
    def title(self) -> str:
        return self._described("title") or self.name

    @property
    def explanation(self) -> str:
        return self._described("does")

    def _described(self, aspect: str) -> str:
        key = f"steps.{self.labels.key or self.own_name}.{aspect}"
        return say(key) if knows(key) else ""

    def texts(self) -> list[str]:
        """The quoted texts in the block's formulas, or in those of the block that it repeats."""
        if isinstance(self.definition, Block):
            return self.definition.texts()
        return [node.text for _, expr in self.parts for node in expr.nodes() if isinstance(node, Words)]

    def shown_parts(self) -> list[Part]:
        chosen = sorted({min(index, len(self.parts) - 1) for index in self.labels.examples})
        return [self.parts[index] for index in chosen] if self.parts else []

    def equations(self, notation: Literal["latex", "numpy"]) -> Iterator[str]:
        """The block's definition or, for one of many formulas, its examples."""
        if self.labels.is_by_hand:
            return
        name = latex_name if notation == "latex" else numpy_name
        for cells, expr in [Part(self, self.definition)] if self.definition else self.shown_parts():
            left, right = name(cells).text, expr.write(notation, name).text
            right = right.replace(r"\text{otherwise}", rf"\text{{{say('common.otherwise')}}}")
            yield right if left == right else f"{left} = {right}"
