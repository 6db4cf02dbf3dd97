"""What every model provides. The writer, the checks and the report know only this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.matrices import Values
from xlverify.checks.exhibits import Exhibit, Plot
from xlverify.checks.results import MOST_DIGITS_ASKED, Accuracy
from xlverify.design.observations import Observations, Selection, observe
from xlverify.design.recipe import Recipe
from xlverify.design.settings import Settings
from xlverify.models.shared import equivalents
from xlverify.models.shared.drawing import draw_charts
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.presentation import plot_of
from xlverify.models.shared.watching import fingerprint_then
from xlverify.quantities.reference import Reference
from xlverify.tables.table import Table
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.text.options import flag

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
    has_record: ClassVar[bool] = True

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.design, self.settings = recipe, recipe.design, recipe.settings
        self.frame = Frame(recipe)
        self.derivation = self.frame.derivation
        self.derive(self.frame)
        draw_charts(self.frame)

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
    def recipe_for(cls, data: Observations, settings: Settings) -> Recipe:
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
        return Recipe(data.design, settings, len(data.y), len(data.X_new), cls.plan(data, settings))

    @classmethod
    def plan(cls, data: Observations, settings: Settings) -> Mapping[str, Any]:
        """Choices that depend on the data."""
        return {}

    @abstractmethod
    def derive(self, frame: Frame) -> None:
        """Write the steps."""

    def equivalent(self, reference: Reference) -> equivalents.Equivalent | None:
        """The objective, and the same fit in other libraries."""
        return None

    def foresee(self, reference: Reference) -> Mapping[str, Any]:
        """Changes to the plan that the reference shows to be needed."""
        return {}

    def take_more_care(self, reference: Reference, draft: Values, accuracy: Accuracy) -> Mapping[str, Any]:
        """Changes to the plan, after the engine has calculated a draft."""
        return {}

    def is_theta_short(self, accuracy: Accuracy) -> bool:
        return accuracy.theta < max(GOOD_DIGITS, self.settings.digits + 1)

    def are_others_short(self, accuracy: Accuracy) -> bool:
        """With a digit to spare, since another engine rounds otherwise."""
        return accuracy.others < min(self.settings.digits, MOST_DIGITS_ASKED) + 1

    def inputs(self, data: Observations) -> dict[str, Array]:
        """The first contents of every input cell."""
        return self.frame.inputs(data)

    def labels(self, data: Observations) -> dict[str, Sequence[str]]:
        """The texts of any column that names the rows."""
        return {}

    def snapshots(self, reference: Reference) -> dict[str, Array]:
        theta = np.where(np.abs(reference.theta) < 1e90, reference.theta, np.nan)[:, None]
        return self.by_sklearn(reference) | {
            "theta_numpy": theta,
            "theta_scale": np.fmax(reference.goal.scale[:, None], np.abs(theta)),
            "fingerprint_then": fingerprint_then(self.derivation, reference.inputs),
        }

    def by_sklearn(self, reference: Reference) -> dict[str, Array]:
        equivalent = self.equivalent(reference)
        if not (equivalent and self.settings.sklearn and equivalents.has_sklearn()):
            return {}
        theta, predictions = equivalent.run(reference)
        return {"theta_sklearn": theta[:, None], "predictions_sklearn": predictions[:, None]}

    @property
    def title(self) -> str:
        return say(f"models.{self.key}.title")

    def remarks(self, values: Values, reference: Reference) -> list[Finding]:
        """On the route to a θ that is right."""
        return []

    def main_plot(self, values: Values) -> Plot:
        return plot_of("fit", self.frame.summary.charts[0], values)

    def explanations(self, values: Values, reference: Reference) -> list[Exhibit]:
        """The report's sections on how θ came about. They hold even if it has lost its digits."""
        return []

    def exhibits(self, values: Values, reference: Reference) -> list[Exhibit]:
        """Its sections on the fit, which are shown only if the results are right."""
        return []
