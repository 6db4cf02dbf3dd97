"""Judge a recognised fit, and name the slip if its θ is wrong."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from xlverify.checks.causes import cell_content
from xlverify.checks.structure import finding_at
from xlverify.findings import Finding, Verdict
from xlverify.foreign.book import Book
from xlverify.foreign.left_out import LeftOut, data_lines
from xlverify.foreign.regression import Regression, is_rounded
from xlverify.foreign.surroundings import Surroundings
from xlverify.foreign.terms import Call
from xlverify.foreign.tracing import Trace, is_cut_short
from xlverify.foreign.translation import Source, misfits, shape_of
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.workbook.area import Area, column_letters

WANTED_DIGITS = 6
# Coefficients that are this near the answer were heading for it, as Solver's or a descent's are.
_NEARLY = 2
_MOST_ROWS_MISSED = 5
# A condition number past which right formulas may lose θ's digits.
_HARD = 1e4


def _position(line: Area, observation: int) -> str:
    """An observation's row or column on the sheet, in words."""
    if line.width == 1:
        return say("foreign.row", name=line.row + observation)
    return say("foreign.column", name=column_letters(line.column + observation))


def multiplies_cell_by_cell(call: Call) -> bool:
    shapes = [shape_of(argument) for argument in call.arguments]
    return call.name == "*" and all(shape != (1, 1) for shape in shapes)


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
        self.reference = fit.refit(self.names) if fit.is_complete else None
        self.digits = self.reference.fewest_digits(self.theta) if self.reference else 0.0
        self.is_only_rounded = (
            self.digits < WANTED_DIGITS
            and self.reference is not None
            and is_rounded(self.theta, self.reference.theta)
        )

    def _finding(
        self, code: str, key: str, area: Area | None = None, verdict: Verdict = "mismatch", **values: object
    ) -> Finding:
        area = area or self.fit.place
        return finding_at(area, code, say(f"foreign.{key}", place=area, **values), None, verdict)

    def findings(self) -> list[Finding]:
        is_right = self.digits >= WANTED_DIGITS or self.is_only_rounded
        causes = [] if is_right else [next(self._causes())]
        return [*causes, *self._slips_around(), *self._choices()]

    def _choices(self) -> Iterator[Finding]:
        """What the author may have meant."""
        if not self.fit.has_intercept and not self._broken_ones():
            yield self._finding("no-intercept", "no_intercept", verdict="verified")
        for leaf, step, likeness in self.fit.copies:
            is_the_data = leaf.area and self.fit.X.area and leaf.area.overlap(self.fit.X.area)
            if (
                leaf.area
                and likeness in ("same", "rounded")
                and not is_the_data
                and not self.book.formulas_in(leaf.area)
            ):
                code, key = ("pasted-value", "pasted") if likeness == "same" else ("rounded-value", "rounded")
                yield self._finding(code, key, leaf.area, "verified", step=say(f"foreign.steps.{step}"))
        if self.is_only_rounded:
            yield self._finding("rounded-value", "rounded", verdict="verified", step="θ")

    def _slips_around(self) -> Iterator[Finding]:
        """Slips that make θ the right answer to the wrong question."""
        fit = self.fit
        yield from self._rows_left_out()
        if fit.is_complete and (fit.X.values[:, fit.features] == fit.y.values).all(axis=0).any():
            yield self._finding("wrong-value", "y_in_x")
        if cell := self._broken_ones():
            yield self._finding(
                "no-intercept", "not_a_one", cell, found=cell_content(self.source.grid(cell), (0, 0))
            )
        is_fitted_both_ways = any(
            other.y.area and fit.X.area and other.y.area.overlap(fit.X.area) for other in self.others
        )
        if self.around.has_swapped_headers() and not is_fitted_both_ways:
            yield self._finding("swapped-xy", "swapped")
        if wrong := self.around.mislabelled():
            yield self._finding("reversed-coefficients", "mislabelled", wrong[0], label=wrong[1])
        if fit.is_complete and not np.allclose(self.theta, self.theta[::-1]):
            backwards = fit.problem(self.names).X @ self.theta[::-1]
            if column := self.around.column_holding(backwards):
                yield self._finding("reversed-coefficients", "used_backwards", column)

    def _rows_left_out(self) -> Iterator[Finding]:
        lines = data_lines(self.book, self.fit) if self.fit.is_complete and len(self.fit.y.values) > 1 else []
        for direction, key in {1: "stops_short", -1: "starts_late"}.items() if lines else ():
            rows = LeftOut(self.around, lines, direction)
            if rows.count:
                verdict: Verdict = "verified" if self.is_named or rows.is_meant(self.others) else "mismatch"
                used, end = (_position(lines[-1], rows.end + step) for step in (0, direction * rows.count))
                yield self._finding(
                    "short-range", key, self.fit.X.area or lines[0], verdict, used=used, end=end
                )

    def _broken_ones(self) -> Area | None:
        """One of the odd cells in what is otherwise a column of ones."""
        X = self.fit.X.values
        if self.fit.has_intercept or len(X) < 8 or not self.fit.is_complete:
            return None
        # Dummy columns for every level add up to ones, and need no intercept.
        if np.allclose(X @ np.linalg.lstsq(X, np.ones(len(X)))[0], 1):
            return None
        odd = (X != 1) & ((X != 1).sum(axis=0) <= 2)
        return self.fit.X.cell(*np.argwhere(odd)[0].tolist()) if odd.any() else None

    def _causes(self) -> Iterator[Finding]:
        """Why θ is wrong, the surest cause first. The last is always there."""
        fit = self.fit
        yield from self._bad_data()
        if fit.trace:
            yield from self._chain_slips(fit.trace)
        for leaf, step, likeness in fit.copies:
            if likeness == "wrong":
                yield self._finding("missing-inverse", "not_the_inverse", leaf.area)
            if likeness == "stale":
                yield self._finding("stale-value", "stale_copy", leaf.area, step=say(f"foreign.steps.{step}"))
        if len(fit.X.values) != len(fit.y.values):
            yield self._finding("short-range", "unequal", x=len(fit.X.values), y=len(fit.y.values))
        if self.reference is None:
            yield self._finding("no-answer", "collinear", verdict="unreliable")
        assert self.reference
        yield from self._refits()
        values: dict[str, Any] = {
            "digits": self.digits,
            "expected": ", ".join(figure(each, 8) for each in self.reference.theta),
        }
        is_calculated = fit.trace is not None or fit.is_linest
        if is_calculated and np.isnan(self.theta).all() and self.reference.condition <= _HARD:
            yield self._finding("not-checked", "no_theta", verdict="unchecked", program=self.source.program)
        if any(copy.likeness == "rounded" for copy in fit.copies) or (fit.trace and fit.trace.uses("ROUND")):
            yield self._finding("rounded-value", "rounding_spoils", verdict="unreliable", **values)
        if is_calculated and self.reference.condition > _HARD:
            yield self._finding("lost-digits", "lost_digits", verdict="unreliable", **values)
        if not is_calculated and self.digits >= _NEARLY:
            yield self._finding("not-converged", "nearly", verdict="unreliable", **values)
        yield self._finding("wrong-value", "wrong_theta", **values)

    def _bad_data(self) -> Iterator[Finding]:
        for data in (self.fit.X, self.fit.y):
            for row, column in np.argwhere(np.isnan(data.values))[:1].tolist():
                cell = data.cell(row, column)
                found = cell_content(self.source.grid(cell), (0, 0)) if cell else "#"
                if found.lstrip('"').startswith("#"):
                    yield self._finding("not-checked", "data_in_error", verdict="unchecked")
                yield self._finding("text-or-blank", "text_or_blank", cell, found=found)

    def _chain_slips(self, trace: Trace) -> Iterator[Finding]:
        for call, formula in trace.uses("*"):
            if multiplies_cell_by_cell(call):
                yield self._finding("elementwise-product", "elementwise", formula.area)
        rows, terms = self.fit.X.values.shape
        for call, formula in () if trace.uses("MINVERSE") else trace.uses("/"):
            if terms > 1 and shape_of(call.arguments[1]) == (terms, terms):
                yield self._finding("missing-inverse", "reciprocal", formula.area)
        wrong_way = [
            formula
            for call, formula in trace.uses("MMULT")
            if terms < rows and shape_of(call) == (rows, rows)
        ]
        for formula in wrong_way:
            yield self._finding("wrong-order", "wrong_order", formula.area)
        for formula in reversed(trace.formulas):
            if is_cut_short(self.book, formula):
                shape = shape_of(self.book.term(formula))
                code, key = (
                    ("short-range", "small_array") if formula.is_array else ("not-array-entered", "not_array")
                )
                yield self._finding(code, key, formula.area, shape=shape)
        for area, formula in trace.partial:
            yield self._finding("short-range", "part_of_block", area, whole=formula.area)
        lengths = {max(leaf.values.shape) for leaf, step, _ in self.fit.copies if step == "X"} | {
            rows,
            len(self.fit.y.values),
        }
        if len(lengths) > 1:
            yield self._finding(
                "short-range", "unequal", x=min(lengths - {len(self.fit.y.values)}), y=len(self.fit.y.values)
            )
        for formula in reversed(trace.formulas):
            if misfits(self.book.term(formula)):
                yield self._finding("wrong-order", "wrong_order", formula.area)
        if not (
            trace.uses("MINVERSE")
            or terms == 1
            or any(copy.step in ("inverse", "pinv") for copy in self.fit.copies)
        ):
            reciprocals = trace.uses("/", "^")
            yield self._finding(
                "missing-inverse",
                "reciprocal" if reciprocals else "no_inverse",
                reciprocals[0][1].area if reciprocals else None,
            )

    def _refits(self) -> Iterator[Finding]:
        """Make each known mistake, and see whether it gives the workbook's θ."""

        def gives_theta(rows: slice = slice(None), swapped: bool = False) -> bool:
            refit = self.fit.refit(self.names, rows, swapped)
            return refit is not None and (
                refit.fewest_digits(self.theta) >= 4 or is_rounded(self.theta, refit.theta)
            )

        assert self.reference
        in_sheet = np.array([self.source.grid(cell).numbers.item() for cell in self.fit.cells])
        order = [self.fit.cells.index(cell) for cell in self.fit.ordered_cells]
        if self.reference.fewest_digits(in_sheet[::-1][order]) >= 4:
            yield self._finding("reversed-coefficients", "reversed")
        if len(self.fit.features) == 1 and gives_theta(swapped=True):
            yield self._finding("swapped-xy", "swapped")
        line, rows = self.fit.y.area, len(self.fit.y.values)
        for missed in range(1, min(_MOST_ROWS_MISSED, rows - len(self.theta)) + 1):
            for key, kept, used, end in (
                ("stops_short", slice(rows - missed), rows - missed - 1, rows - 1),
                ("starts_late", slice(missed, None), missed, 0),
            ):
                if line and self.digits < 4 and gives_theta(kept):
                    yield self._finding(
                        "short-range", key, used=_position(line, used), end=_position(line, end)
                    )
