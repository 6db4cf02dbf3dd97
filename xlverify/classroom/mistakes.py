"""Say why a step lost its mark: from its formulas, and by making each known mistake in numpy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlverify.algebra.blocks import Block, Region
from xlverify.algebra.bounds import Array
from xlverify.algebra.syntax import Call, Term, calls, ranges
from xlverify.algebra.translation import shape_of
from xlverify.checks.causes import cell_content
from xlverify.checks.structure import finding_at
from xlverify.handmade.book import Book
from xlverify.handmade.regression import is_rounded
from xlverify.handmade.slips import multiplies_cell_by_cell
from xlverify.handmade.tracing import is_cut_short
from xlverify.text import say
from xlverify.text.findings import Finding
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.derivation import Values
from xlverify.workbook.dialects import as_typed
from xlverify.workbook.formulas import Areas
from xlverify.workbook.scanning import Formula

# A right formula by another route stays within this on an assignment's well-conditioned data.
_SAME = 1e-8


def is_close(found: Array, truth: Array) -> bool:
    """Each cell is measured against its own size, and against the smaller of its row's and column's."""
    if found.shape != truth.shape:
        return False
    size = np.abs(truth)
    floor = np.minimum(size.max(axis=0, keepdims=True), size.max(axis=1, keepdims=True))
    return bool((np.abs(found - truth) <= _SAME * floor + 1e-4 * _SAME * size.max()).all())


@dataclass
class Attempt:
    book: Book
    task: Block
    areas: Areas
    # The right value of every block on the unseen data, and what this step made of right inputs.
    truth: Values
    tested: Grid
    # The step as it was handed in, and its right value on the student's own data.
    submitted: Grid
    own_truth: Array

    @property
    def area(self) -> Area:
        return self.areas[self.task.name]

    @cached_property
    def formulas(self) -> list[Formula]:
        return self.book.formulas_in(self.area)

    @cached_property
    def terms(self) -> list[Term]:
        return [self.book.term(formula) for formula in self.formulas[:60]]

    def typed_spare_ranges(self) -> list[Area]:
        """Ranges that the step uses, outside every block and without a formula."""
        return [
            area
            for term in self.terms
            for area in ranges(term)
            if area.height <= len(self.truth["y_data"]) >= area.width
            and not (any(map(area.overlap, self.areas.values())) or self.book.formulas_in(area))
        ]

    def finding(self) -> Finding:
        code = next(self._causes())
        truth, found = self.truth[self.task.name], self.tested.numbers
        differing = np.argwhere(~(np.abs(found - truth) <= _SAME * np.abs(truth)))
        row, column = differing[0].tolist() if len(differing) else (0, 0)
        cell = self.area.part(row, column)
        formula = self.book.formula_at(cell)
        content = as_typed(formula.text)[:200] if formula else cell_content(self.submitted, (row, column))
        cause = say(f"classroom.cause.{code}")
        key = "empty" if code == "not-attempted" else "lost"
        message = say(f"classroom.{key}", place=cell, content=content, cause=cause)
        return finding_at(cell, code, message, self.task.name)

    def typed_cells(self) -> Array:
        """The cells that need a formula and have none, as rows of (row, column)."""
        needed = np.zeros(self.task.shape, dtype=bool)
        for part in self.task.parts:
            needed[part.cells.window] = True
        for formula in self.formulas:
            needed[self.area.window(formula.area.overlap(self.area) or self.area)] = False
        return np.argwhere(needed).astype(float)

    def _causes(self) -> Iterator[str]:
        """Likely causes, the surest first. The last is always there."""
        typed, numbers = self.typed_cells().astype(int), self.submitted.numbers
        holds_numbers = np.isfinite(numbers[typed[:, 0], typed[:, 1]])
        if not self.formulas:
            if not holds_numbers.any():
                yield "text-or-blank" if self.submitted.texts else "not-attempted"
            yield (
                "rounded-value"
                if not is_close(numbers, self.own_truth) and is_rounded(numbers, self.own_truth)
                else "pasted-value"
            )
        yield from self._in_formulas()
        yield from self._by_refitting()
        if any(formula.is_array and is_cut_short(self.book, formula) for formula in self.formulas) and len(
            typed
        ):
            yield "short-range"
        if holds_numbers.any() or not any(map(ranges, self.terms)):
            yield "pasted-value"
        if len(typed) or any(not text.startswith("#") for text in self.tested.texts.values()):
            yield "text-or-blank"
        if is_close(numbers, self.own_truth):
            yield "pasted-value"
        yield "wrong-value"

    def _in_formulas(self) -> Iterator[str]:
        name, wanted = self.task.name, self.task.definition
        needs_product = name not in (
            "X_b",
            "X_t",
            "XtX_ridge",
            "XtX_inv",
            "residuals",
            "epoch_errors",
            "epoch_MSE",
        )
        needs_product &= self.task.key != "theta_next" and wanted is not None
        for formula, term in zip(self.formulas, self.terms, strict=False):
            has_product = calls(term, "MMULT", "SUMPRODUCT", "SUM")
            if needs_product and not has_product and any(map(multiplies_cell_by_cell, calls(term, "*"))):
                yield "elementwise-product"
            if (
                name == "XtX_inv"
                and len(self.formulas) == 1
                and not calls(term, "MINVERSE", "MDETERM")
                and ranges(term)
            ):
                yield "missing-inverse"
            if any(self._is_backwards(call, formula) for call in calls(term, "MMULT")):
                yield "wrong-order"
            if not formula.is_array and is_cut_short(self.book, formula):
                yield "not-array-entered"
            if any(map(self._is_short, ranges(term))) and (formula.is_array or len(self.formulas) == 1):
                yield "short-range"
            if calls(term, "ROUND", "ROUNDUP", "ROUNDDOWN", "TRUNC"):
                yield "rounded-value"

    def _is_backwards(self, call: Call, formula: Formula) -> bool:
        swapped = shape_of(Call("MMULT", call.arguments[::-1]))
        return swapped == self.task.shape != shape_of(call) and (
            shape_of(call) is None or call is self.book.term(formula)
        )

    def _is_short(self, used: Area) -> bool:
        """Whether a range takes all of a block's width but not its length, or the other way about."""
        for block in self.areas.values():
            if used.overlap(block) == used != block:
                long_side = 0 if block.height >= block.width else 1
                if (
                    used.shape[1 - long_side] == block.shape[1 - long_side]
                    and 2 * used.shape[long_side] > block.shape[long_side]
                ):
                    return True
        return False

    def _by_refitting(self) -> Iterator[str]:
        found, truth, name = self.tested.numbers, self.truth[self.task.name], self.task.name
        X, y, rows = self.truth["X_b"], self.truth["y_data"], len(self.truth["X_b"])
        operands = [
            node.block.name
            for _, expr in self.task.parts
            for node in expr.nodes()
            if isinstance(node, Region)
        ]
        wrong_ways: list[tuple[str, Array]] = [("wrong-sign", -truth)]
        if name == "X_b":
            wrong_ways += [("ones-last", np.roll(truth, -1, axis=1)), ("swapped-xy", np.c_[truth[:, :-1], y])]
            if (
                self.task.constants is not None
                and (found[:, 0] != 1).all()
                and not self.tested.texts
                and not is_close(found, np.roll(truth, -1, axis=1))
            ):
                yield "no-intercept"
        if name == "XtX_inv":
            wrong_ways += [
                ("no-penalty", np.linalg.inv(self.truth["XtX"])),
                ("missing-inverse", self.truth[operands[0]]),
                ("missing-inverse", 1 / self.truth[operands[0]]),
            ]
        if name == "XtX_ridge":
            alpha = self.truth["alpha"]
            wrong_ways += [
                ("penalized-intercept", self.truth["XtX"] + alpha * np.eye(len(truth))),
                ("penalty-everywhere", self.truth["XtX"] + alpha),
                ("no-penalty", self.truth["XtX"]),
                ("no-penalty", self.truth["XtX"] + self.truth["penalty"]),
            ]
        if name == "X_pinv":
            wrong_ways += [("missing-inverse", self.truth.get("XtX_ridge", self.truth["XtX"]) @ X.T)]
        if name == "theta" and "X_pinv" in self.truth:
            wrong_ways += [
                ("reversed-coefficients", truth[::-1]),
                ("missing-inverse", X.T @ y),
                ("missing-inverse", X.T @ X @ X.T @ y),
            ]
            wrong_ways += [
                ("swapped-xy", self.truth["X_pinv"] @ X[:, -1:]),
                ("swapped-xy", np.linalg.lstsq(np.c_[X[:, :-1], y], X[:, -1:])[0]),
            ]
            wrong_ways += [("no-intercept", np.r_[[[0]], np.linalg.lstsq(X[:, 1:], y)[0]])]
        if self.task.key == "theta_next":
            start = self.truth["theta_start"]
            wrong_ways += [
                ("wrong-sign", 2 * start - truth),
                ("no-learning-rate", start - self.truth["gradient"]),
            ]
        if name in ("gradient", "epoch_MSE"):
            wrong_ways += [("missing-factor", truth * factor) for factor in (rows / 2, rows, 0.5)]
        yield from (code for code, value in wrong_ways if is_close(found, value))
        if is_rounded(found, truth):
            yield "rounded-value"
