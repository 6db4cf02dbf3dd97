"""Say why a step lost its mark: from its formulas, and from the catalogue's slips."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.syntax import Node
from xlverify.checks.causes import cell_content
from xlverify.checks.structure import finding_at
from xlverify.handmade.book import Book
from xlverify.handmade.formula_slips import formula_slips
from xlverify.handmade.regression import is_rounded
from xlverify.handmade.sources import ranges
from xlverify.quantities.quantity import Truth
from xlverify.text import say
from xlverify.text.findings import Finding
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.blocks import Block
from xlverify.workbook.dialects import as_typed
from xlverify.workbook.formulas import Areas
from xlverify.workbook.record import written
from xlverify.workbook.scanning import Formula

_MOST_READ = 60


@dataclass
class Attempt:
    book: Book
    task: Block
    areas: Areas
    # The catalogue on the unseen data, and what this step made of right inputs there.
    truth: Truth
    tested: Grid
    # The step as it was handed in, and the catalogue on the student's own data, if that has a fit.
    submitted: Grid
    own_truth: Truth | None

    @property
    def area(self) -> Area:
        return self.areas[self.task.name]

    @cached_property
    def formulas(self) -> list[Formula]:
        return self.book.formulas_in(self.area)

    @cached_property
    def terms(self) -> list[Node]:
        return [self.book.term(formula) for formula in self.formulas[:_MOST_READ]]

    def typed_spare_ranges(self) -> list[Area]:
        """Ranges that the step uses, outside every block and without a formula."""
        return [
            area
            for term in self.terms
            for area in ranges(term)
            if area.height <= self.truth.n >= area.width
            and not (any(map(area.overlap, self.areas.values())) or self.book.formulas_in(area))
        ]

    def finding(self) -> Finding:
        code = next(self._causes())
        is_wrong = self.truth.error(self.task.name, self.tested.numbers) > 1e-8
        row, column = divmod(int(is_wrong.argmax()), self.area.width)
        cell = self.area.part(row, column)
        formula = self.book.formula_at(cell)
        content = as_typed(formula.text)[:200] if formula else cell_content(self.submitted, (row, column))
        cause = say(f"classroom.cause.{code}")
        key = "empty" if code == "not-attempted" else "lost"
        message = say(f"classroom.{key}", place=cell, content=content, cause=cause)
        return finding_at(cell, code, message, self.task.name)

    def lacks_a_formula(self) -> NDArray[np.bool_]:
        """True for each cell that needs a formula and has none."""
        needed = np.zeros(self.task.shape, dtype=bool)
        for part in self.task.parts:
            needed[part.cells.window] = True
        return needed & ~self.book.package.has_formula(self.area)

    def _causes(self) -> Iterator[str]:
        """Likely causes, the surest first. The last is always there."""
        name, numbers, own = self.task.name, self.submitted.numbers, self.own_truth
        is_bare, was_right = self.lacks_a_formula(), own is not None and own.is_near(name, numbers)
        has_typed_numbers = np.isfinite(numbers[is_bare]).any()
        if not self.formulas:
            if not has_typed_numbers:
                yield "text-or-blank" if self.submitted.texts else "not-attempted"
            yield (
                "rounded-value"
                if own and not was_right and is_rounded(numbers, own[name])
                else "pasted-value"
            )
        functions = re.findall("MMULT|MINVERSE", " ".join(map(written, self.task.parts)))
        slips = formula_slips(
            self.book, self.formulas[:_MOST_READ], self.areas.values(), self.truth.n, functions
        )
        yield from (slip.code for slip in slips)
        found = self.tested.numbers
        yield from (code for code, value in self.truth.slips(name) if self.truth.is_near(name, found, value))
        if self.task.constants is not None and not (found[:, 0] == 1).any() and not self.tested.texts:
            yield "no-intercept"
        if is_rounded(found, self.truth[name]):
            yield "rounded-value"
        if has_typed_numbers or not any(map(ranges, self.terms)):
            yield "pasted-value"
        if is_bare.any() or any(not text.startswith("#") for text in self.tested.texts.values()):
            yield "text-or-blank"
        yield "pasted-value" if was_right else "wrong-value"
