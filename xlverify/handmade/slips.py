"""Judge a recognised fit, and name the slip if its θ is wrong."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.translation import misfits, shape_of
from xlverify.checks.causes import cell_content
from xlverify.handmade.book import Book
from xlverify.handmade.formula_slips import formula_slips
from xlverify.handmade.framing import broken_ones, slips_around
from xlverify.handmade.left_out import position
from xlverify.handmade.regression import Regression, is_rounded
from xlverify.handmade.sources import Source
from xlverify.handmade.surroundings import Surroundings
from xlverify.handmade.tracing import Trace
from xlverify.quantities.catalogue import truth_of
from xlverify.quantities.reference import Reference
from xlverify.text import knows, say
from xlverify.text.figures import figure
from xlverify.text.findings import Finding

WANTED_DIGITS = 6
# Coefficients that are this near the answer were heading for it, as Solver's or a descent's are.
_NEARLY = 2
_MOST_ROWS_MISSED = 5
# A condition number past which right formulas may lose θ's digits.
_HARD = 1e4


class Diagnosis:
    def __init__(
        self,
        book: Book,
        source: Source,
        fit: Regression,
        others: Sequence[Regression] = (),
        is_named: bool = False,
    ) -> None:
        """`others` are the workbook's other fits, and `is_named` says that the user chose the ranges."""
        self.others, self.is_named = others, is_named
        self.book, self.source, self.fit = book, source, fit
        self.around = Surroundings(book, source, fit)
        self.names, self.target = self.around.names()
        self.theta = fit.theta(source)
        self.reference = fit.refit()
        self.digits = self.reference.fewest_digits(self.theta) if self.reference else 0.0
        self.is_only_rounded = (
            self.digits < WANTED_DIGITS
            and self.reference is not None
            and is_rounded(self.theta, self.reference.theta)
        )

    def findings(self) -> list[Finding]:
        is_right = self.digits >= WANTED_DIGITS or self.is_only_rounded
        causes = [] if is_right else [next(self._causes())]
        return [*causes, *slips_around(self.around, self.others, self.is_named), *self._choices()]

    def _choices(self) -> Iterator[Finding]:
        """What the author may have meant."""
        if not self.fit.has_intercept and not broken_ones(self.fit):
            yield self.fit.finding("no-intercept", "no_intercept", verdict="verified")
        for leaf, step, likeness in self.fit.copies:
            is_the_data = leaf.area and self.fit.X.area and leaf.area.overlap(self.fit.X.area)
            if (
                leaf.area
                and likeness in ("same", "rounded")
                and not is_the_data
                and not self.book.formulas_in(leaf.area)
            ):
                code, key = ("pasted-value", "pasted") if likeness == "same" else ("rounded-value", "rounded")
                yield self.fit.finding(code, key, leaf.area, "verified", step=say(f"handmade.steps.{step}"))
        if self.is_only_rounded:
            yield self.fit.finding("rounded-value", "rounded", verdict="verified", step="θ")

    def _causes(self) -> Iterator[Finding]:
        """Why θ is wrong, the surest cause first. The last is always there."""
        fit = self.fit
        yield from self._bad_data()
        if fit.trace:
            yield from self._chain_slips(fit.trace)
        for leaf, step, likeness in fit.copies:
            if likeness == "wrong":
                yield self.fit.finding("missing-inverse", "not_the_inverse", leaf.area)
            if likeness == "stale":
                yield self.fit.finding(
                    "stale-value", "stale_copy", leaf.area, step=say(f"handmade.steps.{step}")
                )
        if len(fit.X.values) != len(fit.y.values):
            yield self.fit.finding("short-range", "unequal", x=len(fit.X.values), y=len(fit.y.values))
        if self.reference is None:
            yield self.fit.finding("no-answer", "collinear", verdict="unreliable")
        assert self.reference
        yield from self._refits(self.reference)
        values: dict[str, Any] = {
            "digits": self.digits,
            "expected": ", ".join(figure(each, 8) for each in self.reference.theta),
        }
        is_calculated = fit.trace is not None or fit.is_linest
        if is_calculated and np.isnan(self.theta).all() and self.reference.problem.condition <= _HARD:
            yield self.fit.finding(
                "not-checked", "no_theta", verdict="unchecked", program=self.source.program
            )
        if any(copy.likeness == "rounded" for copy in fit.copies) or (fit.trace and fit.trace.uses("ROUND")):
            yield self.fit.finding("rounded-value", "rounding_spoils", verdict="unreliable", **values)
        if is_calculated and self.reference.problem.condition > _HARD:
            yield self.fit.finding("lost-digits", "lost_digits", verdict="unreliable", **values)
        if not is_calculated and self.digits >= _NEARLY:
            yield self.fit.finding("not-converged", "nearly", verdict="unreliable", **values)
        yield self.fit.finding("wrong-value", "wrong_theta", **values)

    def _bad_data(self) -> Iterator[Finding]:
        for data in (self.fit.X, self.fit.y):
            for row, column in np.argwhere(np.isnan(data.values))[:1].tolist():
                cell = data.cell(row, column)
                found = cell_content(self.source.grid(cell), (0, 0)) if cell else "#"
                if found.lstrip('"').startswith("#"):
                    yield self.fit.finding("not-checked", "data_in_error", verdict="unchecked")
                yield self.fit.finding("text-or-blank", "text_or_blank", cell, found=found)

    def _chain_slips(self, trace: Trace) -> Iterator[Finding]:
        fit, (rows, terms) = self.fit, self.fit.X.values.shape
        has_inverse = (
            terms == 1
            or trace.uses("MINVERSE")
            or any(copy.step in ("inverse", "pinv") for copy in fit.copies)
        )
        expected = ["MMULT"] if has_inverse else ["MMULT", "MINVERSE"]
        blocks = [formula.area for formula in trace.formulas]
        for code, formula, cells in formula_slips(self.book, trace.formulas[::-1], blocks, rows, expected):
            if cells:
                yield fit.finding(code, "part_of_block", cells[0], whole=cells[1])
            elif code != "rounded-value":
                yield fit.finding(code, f"slip.{code}", formula.area, shape=shape_of(self.book.term(formula)))
        lengths = {rows, *(max(leaf.values.shape) for leaf, step, _ in fit.copies if step == "X")} - {
            len(fit.y.values)
        }
        if lengths:
            yield fit.finding("short-range", "unequal", x=min(lengths), y=len(fit.y.values))
        for formula in reversed(trace.formulas):
            if misfits(self.book.term(formula)):
                yield fit.finding("wrong-order", "slip.wrong-order", formula.area)
        if not has_inverse:
            yield fit.finding("missing-inverse", "no_inverse")

    def _refits(self, reference: Reference) -> Iterator[Finding]:
        """Make each known mistake, and see whether it gives the workbook's θ."""

        def gives_theta(theta: Array) -> bool:
            return np.allclose(self.theta, theta.ravel(), rtol=1e-4, atol=0) or is_rounded(
                self.theta, theta.ravel()
            )

        for code, theta in truth_of(reference).slips("theta"):
            if knows(f"handmade.slip.{code}") and code != "missing-inverse" and gives_theta(theta):
                yield self.fit.finding(code, f"slip.{code}")
        line, rows = self.fit.y.area, len(self.fit.y.values)
        for missed in (
            range(1, min(_MOST_ROWS_MISSED, rows - len(self.theta)) + 1) if line and self.digits < 4 else ()
        ):
            for key, kept, used, end in (
                ("stops_short", slice(rows - missed), rows - missed - 1, rows - 1),
                ("starts_late", slice(missed, None), missed, 0),
            ):
                if line and (refit := self.fit.refit(kept)) and gives_theta(refit.theta):
                    yield self.fit.finding(
                        "short-range", key, used=position(line, used), end=position(line, end)
                    )
