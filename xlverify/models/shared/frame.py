"""The sheets that every model's workbook has: the data, the summary and the live checks."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import Expr, Number, Operand
from xlverify.algebra.functions import (
    NO_VALUE,
    absolute,
    as_text,
    if_error,
    joined,
    largest,
    where,
)
from xlverify.algebra.matrices import Region, beside
from xlverify.checks.results import TERMS_IN_EQUATION
from xlverify.design.observations import Observations
from xlverify.design.recipe import Recipe
from xlverify.design.terms import Factor, Term, Variable
from xlverify.models.shared import watching
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.options import flag
from xlverify.workbook.area import as_entered
from xlverify.workbook.blocks import Block, Entry
from xlverify.workbook.derivation import Derivation, Section

# A sheet has 16,384 columns, and Xᵀ needs one for each row of data.
WIDEST_TRANSPOSE = 16_000
GAP: dict[str, Any] = {"role": "check", "number_format": "scientific"}


def _follows(before: Term, term: Term) -> bool:
    if len(before.factors) != 1 or before.factors[0].power != 1:
        return False
    feature, _, level = before.factors[0]
    return term.factors == (Factor(feature + 1) if level is None else Factor(feature, level=level + 1),)


class Frame:
    def __init__(self, recipe: Recipe) -> None:
        self._use(recipe)
        self.derivation = Derivation(recipe)
        self.equation_digits = 6
        self.summary = self.derivation.sheet("summary", "panel", 0)
        self.headline = self.summary.section()
        self.coefficients = self.summary.section("coefficients", self.terms)
        self.settings = self.summary.section("settings")
        self.fit = self.summary.section("fit")
        new_rows = [str(number + 1) for number in range(max(recipe.predictions, 1))]
        self.predictions = self.summary.section("predictions", new_rows)
        self.verdicts = self.summary.section("checks")
        self.steps = self.derivation.sheet("steps", "steps", 20).section()
        self.checks = self.derivation.sheet("checks", "steps", 80).section()
        self.chart_data = self.derivation.sheet("chart", "rows", 90).section()
        self.data = self.derivation.sheet("data", "rows", 10).section()
        self.checks.sheet.is_reported = False
        self._add_inputs(len(new_rows))
        self.coefficients.notes += [
            say("sheets.baseline", column=name, level=level) for name, level in self.design.baselines
        ]

    def _use(self, recipe: Recipe) -> None:
        self.recipe, self.design = recipe, recipe.design
        self.terms, self.powers = self.design.labels, self.design.powers

    @contextmanager
    def further_fit(self, scope: str, recipe: Recipe) -> Iterator[None]:
        """Inside, the usual steps fit other terms to the same data, under names that begin with the scope."""
        first = self.recipe
        self._use(recipe)
        with self.derivation.scoped(scope, recipe):
            yield
        self._use(first)

    def _add_inputs(self, new_rows: int) -> None:
        features, target, rows = self.design.features, self.design.target, self.recipe.rows
        self.levels = {at: self._list_levels(f"levels_{at + 1}", features[at]) for at in self.design.levels}
        self.classes = {0: self._list_levels("classes", target)} if target.levels else {}
        self.data.table("source_row", (rows, 1), role="snapshot", columns=[say("sheets.source_row")])
        self.X = self._input(self.data, "X_data", "X", rows, features, self.levels)
        self.y = self._input(self.data, "y_data", "y", rows, [target], self.classes)
        self.X_new = self._input(
            self.predictions, "X_new", r"X_{\mathrm{new}}", new_rows, features, self.levels
        )
        self.tolerance = self.checks.setting("tolerance", 1e-6, number_format="general")

    def _input(
        self,
        section: Section,
        name: str,
        symbol: str,
        rows: int,
        columns: Sequence[Variable],
        lists: Mapping[int, Block],
    ) -> Block:
        block = section.table(
            name, (rows, len(columns)), role="input", symbol=symbol, columns=[each.name for each in columns]
        )
        block.levels = {at: listed.levels[0] for at, listed in lists.items()}
        block.entry = Entry(section is self.data, choices={at: listed.name for at, listed in lists.items()})
        return block

    def _list_levels(self, name: str, variable: Variable) -> Block:
        positions = range(len(variable.levels))
        levels = dict.fromkeys(positions, as_entered(variable.levels))
        return self.checks.constant(name, positions, key="levels", rows=[variable.name], levels=levels)

    def design_matrix(self, features: Region) -> Expr:
        """The terms for some rows of features: the ones, then each feature's powers or dummies."""
        return beside(*self.term_pieces(features, self.design.terms))

    def term_pieces(self, features: Region, terms: Sequence[Term]) -> list[Expr]:
        """Neighbouring plain columns share one formula, as do one category's dummies."""
        runs: list[list[Term]] = []
        for term in terms:
            if runs and _follows(runs[-1][-1], term):
                runs[-1].append(term)
            else:
                runs.append([term])
        ones = Number(1, (features.shape[0], 1))
        return [
            reduce(
                operator.mul,
                [self._columns(features, factor, len(run)) for factor in run[0].factors] or [ones],
            )
            for run in runs
        ]

    def _columns(self, features: Region, first: Factor, count: int) -> Expr:
        if first.level is not None:
            levels = self.levels[first.feature][:, first.level : first.level + count]
            return where(features[:, first.feature].equals(levels), 1, 0)
        columns = features[:, first.feature : first.feature + count]
        if first.power > 1:
            return columns**first.power
        # An empty cell is an error to LibreOffice's MMULT, until it has been multiplied.
        return 1 * columns if features.matrix is self.X_new else columns

    def design_step(self) -> Block:
        design = self.design
        is_plain = design.degree == 1 and not design.levels and not design.products
        if self.recipe.rows > WIDEST_TRANSPOSE and is_plain and self.recipe is self.derivation.recipes[""]:
            return self._design_in_place()
        key = "X_b_terms" if not is_plain else "X_b" if design.intercept else "X_b_bare"
        matrix = self.design_matrix(self.X)
        return self.steps.step("X_b", matrix, symbol="X_b", key=key, columns=self.terms, examples=(0, 1))

    def _design_in_place(self) -> Block:
        """Ones on the Data sheet, and a name over them and the features. A copy would double the file."""
        section = self.steps.sheet.section(long="data", before=self.steps)
        shape = self.recipe.rows, len(self.terms)
        X_b = section.table(
            "X_b", shape, symbol="X_b", key="X_b_in_place", columns=self.terms, encloses=self.X
        )
        self.data.blocks.insert(self.data.blocks.index(self.X), self.data.blocks.pop())
        X_b[:, : int(self.design.intercept)] = 1
        X_b.definition = self.design_matrix(self.X)
        return X_b

    def per_term(self, name: str, values: Sequence[float]) -> Sequence[float]:
        if len(values) != len(self.terms):
            terms = ", ".join(self.terms)
            raise InputError(say("options.per_term", option=flag(name), given=len(values), terms=terms))
        return values

    def show_answer(self, theta: Block, X_b: Block, y: Block, left_side: str = "") -> None:
        """Put θ on the summary beside numpy's. `y` is the target as numbers."""
        self.headline.message("equation", otherwise=self._equation(theta, left_side)).labels.key = "equation"
        self.coefficients.step("theta_shown", theta, role="answer", number_format="precise")
        numpy_theta = self.coefficients.table(
            "theta_numpy", theta.shape, role="snapshot", number_format="precise"
        )
        if self.recipe.settings.sklearn:
            self.coefficients.table("theta_sklearn", theta.shape, role="snapshot", number_format="precise")
        if truth := self.recipe.settings.true_theta:
            self.coefficients.constant(
                "theta_true", np.c_[[self.per_term("true_theta", truth)]].T, role="snapshot"
            )
        changed = watching.watch_inputs(
            self, X_b if self.design.levels else self.X, y if self.y.levels else self.y
        )
        scale = self.checks.table("theta_scale", theta.shape, role="snapshot", rows=self.terms)
        gap = self.checks.step(
            "numpy_gap", if_error(largest(absolute(theta - numpy_theta) / scale), 1), **GAP
        )
        digits = self.recipe.settings.digits
        self.verdicts.message(
            "numpy_status",
            (changed, say("sheets.status.data_changed")),
            (gap > 10.0**-digits, say("sheets.status.numpy_differs", digits=digits)),
            otherwise=say("sheets.status.numpy_agrees", digits=digits),
        )
        watching.watch_data(self)

    def show_predictions(self, expr: Expr, label: str = "") -> Block:
        columns = [label or say("sheets.predicted", target=self.design.target.name)]
        predictions = self.predictions.step("predictions", expr, role="answer", columns=columns)
        if self.recipe.settings.sklearn:
            self.predictions.table("predictions_sklearn", expr.shape, role="snapshot", key="theta_sklearn")
        return predictions

    def _equation(self, theta: Block, left_side: str) -> Expr:
        pieces: list[Operand] = [f"{left_side or self.design.target.name} = "]
        for row, term in enumerate(self.design.terms[:TERMS_IN_EQUATION]):
            sign = where(theta[row] < 0, " − " if row else "−", " + " if row else "")
            shown = joined(sign, as_text(absolute(theta[row]), self.equation_digits))
            if term.factors:
                shown = joined(shown, f" × {self.terms[row]}")
            pieces.append(where(theta[row].equals(0), "", shown) if row else shown)
        if len(self.terms) > TERMS_IN_EQUATION:
            pieces.append(" + …")
        return if_error(joined(*pieces), NO_VALUE)

    def check(self, name: str, gap: Expr, failure: str = "failed", excuse: Expr | None = None) -> Expr:
        """A live check: a gap that should be zero, and a sentence on the summary."""
        holds = self.checks.step(f"{name}_gap", gap, **GAP) < self.tolerance
        self.require(name, holds, failure, excuse)
        return holds

    def require(self, name: str, holds: Expr, failure: str = "failed", excuse: Expr | None = None) -> None:
        cases = [(if_error(holds, 0), say(f"sheets.status.{name}.held"))]
        if excuse:
            cases.append((if_error(excuse, 0), say(f"sheets.status.{name}.excused")))
        self.verdicts.message(f"{name}_status", *cases, otherwise=say(f"sheets.status.{name}.{failure}"))

    def inputs(self, data: Observations) -> dict[str, Array]:
        """The first contents of every input cell."""
        settings = {
            name: block.constants
            for name, block in self.derivation.blocks.items()
            if block.is_given and block.constants is not None
        }
        typical = [
            0 if index in self.levels else float(f"{x:.4g}")
            for index, x in enumerate(np.median(data.X, axis=0))
        ]
        X_new = data.X_new if len(data.X_new) else np.array([typical], dtype=float)
        return settings | {
            "source_row": data.row_numbers[:, None].astype(float),
            "X_data": data.X,
            "y_data": data.y[:, None],
            "X_new": X_new,
        }
