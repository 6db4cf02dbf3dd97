"""What every model provides. The writer, the checks and the report know only this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from xlverify.algebra.bounds import ROUNDOFF, Array
from xlverify.checks.exhibits import Exhibit, Plot
from xlverify.design.observations import Observations, Selection, check_magnitudes, observe
from xlverify.design.recipe import Recipe
from xlverify.design.settings import Settings, flag
from xlverify.models.shared import equivalents
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.presentation import plot_of, residual_plots, summary_exhibit
from xlverify.quantities.reference import Problem, Reference
from xlverify.tables.table import Table
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.workbook.derivation import Values

# A route that keeps fewer digits than this gives way to a more careful one, where there is one.
GOOD_DIGITS = 10
# Rows times terms: enough for 100,000 rows at the most terms.
MOST_CELLS = 5_200_000


class Model(ABC):
    # Names the model's texts, under "models" in the catalogue.
    key: ClassVar[str]
    # The settings that mean something to this model.
    accepts: ClassVar[frozenset[str]] = frozenset(
        {"model", "intercept", "degree", "digits", "sklearn", "true_theta"}
    )
    most_rows: ClassVar[int] = 200_000

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.design, self.settings = recipe, recipe.design, recipe.settings
        self.frame = Frame(recipe)
        self.derive(self.frame)
        self.derivation = self.frame.derivation

    @classmethod
    def observe(cls, table: Table, selection: Selection, settings: Settings) -> Observations:
        return observe(table, selection, settings)

    @classmethod
    def check_settings(cls, settings: Settings) -> None:
        for name in settings.changed():
            if name not in cls.accepts:
                raise InputError(
                    say("options.does_not_apply", option=flag(name), model=say(f"models.{cls.key}.name"))
                )

        if settings.sklearn and not equivalents.has_sklearn():
            raise InputError(say("options.no_sklearn"))

    @classmethod
    def for_data(cls, data: Observations, settings: Settings) -> Self:
        if len(data.y) > cls.most_rows:
            name = say(f"models.{cls.key}.name")
            raise InputError(say("problem.too_many_rows", rows=len(data.y), limit=cls.most_rows, model=name))
        if len(data.y) * len(data.design.terms) > MOST_CELLS:
            raise InputError(
                say(
                    "problem.too_many_cells", rows=len(data.y), terms=len(data.design.terms), limit=MOST_CELLS
                )
            )
        if not data.y.any() or (data.design.intercept and len(data.y) > 1 and np.ptp(data.y) == 0):
            raise InputError(say("problem.constant_target", column=data.design.target.name))
        return cls(Recipe(data.design, settings, len(data.y), len(data.X_new), cls.plan(data, settings)))

    @classmethod
    def plan(cls, data: Observations, settings: Settings) -> Mapping[str, Any]:
        """Choices that depend on the data."""
        return {}

    def replanned(self, **changes: Any) -> Self:
        return type(self)(replace(self.recipe, plan={**self.recipe.plan, **changes}))

    @abstractmethod
    def derive(self, frame: Frame) -> None:
        """Write the steps."""

    @abstractmethod
    def reference(self, inputs: Values) -> Reference:
        """θ from the input cells by other means. An InputError says why there is none."""

    @abstractmethod
    def equivalent(self, inputs: Values) -> equivalents.Equivalent:
        """The objective, and the same fit in other libraries."""

    def inputs(self, data: Observations) -> dict[str, Array]:
        """The first contents of every input cell."""
        return self.frame.inputs(data)

    @property
    def penalized_terms_code(self) -> str:
        """For statsmodels, which penalises the intercept unless it is given a weight of 0."""
        first = int(self.design.intercept)
        return f"(np.arange(X_b.shape[1]) >= {first})"

    def sklearn_predictions(self, inputs: Values, theta: Array, direct: Array) -> Array:
        return direct

    def problem(self, inputs: Values) -> Problem:
        """The input cells as numpy sees them."""
        return Problem.of(self.design, inputs["X_data"], inputs["y_data"], inputs["X_new"])

    def full_reference(self, inputs: Values) -> Reference:
        check_magnitudes(self.design, inputs["X_data"], inputs["y_data"])
        with np.errstate(all="ignore"):
            reference = self.reference(inputs)
        if not (self.settings.sklearn and equivalents.has_sklearn()):
            return reference
        theta, predictions = self.equivalent(inputs).run(self.problem(inputs))
        predictions = self.sklearn_predictions(inputs, theta, predictions)
        return replace(
            reference, others={**reference.others, "scikit-learn": theta}, sklearn=(theta, predictions)
        )

    def more_careful(self, theta: Array | None, reference: Reference) -> Self | None:
        """A longer derivation, if this one's θ is not good enough. None for θ asks in advance."""
        return None

    @property
    def wanted_digits(self) -> float:
        return max(GOOD_DIGITS, self.settings.digits + 1)

    @property
    def title(self) -> str:
        return say(f"models.{self.key}.title")

    @property
    def record(self) -> dict[str, Any] | None:
        """What the workbook says of how it was built."""
        return self.recipe.as_json()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.recipe,)

    def judge(self, values: Values, reference: Reference) -> list[Finding]:
        """Whether θ is right, given that every formula is."""
        if not np.isfinite(values["theta"]).all():
            return [
                Finding("inverse-refused", say("checks.refused") + self.advice, "unreliable", step="theta")
            ]
        digits = reference.fewest_digits(values["theta"])
        if digits < self.settings.digits:
            message = say("checks.lost_digits", digits=digits, wanted=self.settings.digits) + self.advice
            return [Finding("lost-digits", message, "unreliable", step="theta")]
        return []

    def judge_predictions(self, values: Values) -> list[Finding]:
        """Even a right θ gives wrong predictions if the terms are far larger than their sum."""
        y, largest_sum = (
            values.get("y_coded", values["y_data"]),
            (np.abs(values["X_b"]) @ np.abs(values["theta"])).max(),
        )
        if (
            self.frame.predicts_from_theta
            and ROUNDOFF * largest_sum > 10.0 ** -min(self.settings.digits, GOOD_DIGITS) * np.abs(y).max()
        ):
            return [
                Finding("lost-digits", say("checks.cancellation") + self.advice, "unreliable", step="theta")
            ]
        return []

    @property
    def advice(self) -> str:
        """What to try when θ has lost its digits."""
        return " " + say("checks.nearly_collinear")

    def figures(self, values: Values) -> dict[str, Array]:
        """Further results, under their names in the JSON."""
        found = {
            name: values[name]
            for name in ("std_errors", "p_values", "r_squared", "forecast")
            if name in values
        }
        return {"predictions": values["predictions"][: self.recipe.predictions]} | found

    def main_plot(self, values: Values, reference: Reference | None) -> Plot:
        return plot_of("fit", self.frame.summary.charts[0], values)

    def exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        """The report's sections on the fit."""
        note = [say("report.residuals_note")]
        return [
            summary_exhibit(self.frame, values, reference),
            *self.own_exhibits(values, reference),
            *(
                [Exhibit(say("report.residuals"), note, plots=residual_plots(values))]
                if "residuals" in values
                else []
            ),
            self.equivalent(values).exhibit(self.key),
        ]

    def own_exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        return []
