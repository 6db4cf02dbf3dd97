"""The same fit in scikit-learn and statsmodels. The code that a report shows is the code that is run."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.checks.exhibits import Exhibit
from xlverify.design.series_terms import SeriesDesign
from xlverify.design.terms import raised
from xlverify.quantities.reference import Reference
from xlverify.text import say


def has_sklearn() -> bool:
    return find_spec("sklearn") is not None


@dataclass(frozen=True)
class Equivalent:
    # LaTeX.
    objective: str
    # A class of sklearn.linear_model, and its arguments as code.
    estimator: str
    arguments: Mapping[str, object]
    intercept: bool
    standardize: bool = False
    # Code that sets theta.
    statsmodels: str = ""

    @property
    def sklearn_code(self) -> str:
        arguments = {**self.arguments, **({} if self.intercept else {"fit_intercept": False})}
        model = f"{self.estimator}({', '.join(f'{name}={value}' for name, value in arguments.items())})"
        lines = ["import numpy as np", f"from sklearn.linear_model import {self.estimator}"]
        slopes, intercept = "model.coef_.ravel()", "model.intercept_"
        if self.standardize:
            lines += [
                "from sklearn.pipeline import make_pipeline",
                "from sklearn.preprocessing import StandardScaler",
            ]
            model = f"make_pipeline(StandardScaler({'' if self.intercept else 'with_mean=False'}), {model})"
            slopes, intercept = (
                "model[1].coef_.ravel() / model[0].scale_",
                "model[1].intercept_ - model[0].mean_ @ slopes",
            )
        theta = f"np.r_[{intercept}, slopes]" if self.intercept else "slopes"
        return "\n".join([*lines, "", f"model = {model}.fit(X, y)", f"slopes = {slopes}", f"theta = {theta}"])

    def run(self, reference: Reference) -> tuple[Array, Array]:
        """scikit-learn's θ and predictions."""
        first, problem, design = int(self.intercept), reference.problem, reference.design
        variables: dict[str, Any] = {"X": problem.X[:, first:], "y": problem.y}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(self.sklearn_code, variables)  # our own text, with only numbers put in
        model, theta, rows = variables["model"], variables["theta"], reference.inputs["X_new"]
        if not np.isfinite(rows).all():
            return theta, np.full(len(rows), np.nan)
        if isinstance(design, SeriesDesign):
            return theta, design.forecast(
                reference.inputs["y_data"], rows, lambda bases: raised(bases, design.powers) @ theta
            )
        new = design.matrix(rows)[:, first:]
        is_classifier = hasattr(model, "predict_proba")
        return theta, model.predict_proba(new)[:, 1] if is_classifier else model.predict(new)

    def exhibit(self, model: str) -> Exhibit:
        code = self.sklearn_code
        if self.statsmodels:
            code += f"\n\nimport statsmodels.api as sm\n\n{self.statsmodels}"
        paragraphs = [say(f"models.{model}.convention"), say("report.equivalent_note")]
        if self.standardize:
            paragraphs.append(say("report.standardized_note"))
        return Exhibit(say("report.equivalent"), paragraphs, mathematics=self.objective, code=code)


def least_squares(intercept: bool) -> Equivalent:
    objective = r"\min_\theta \; {\| y - X_b \theta \|}^2"
    return Equivalent(
        objective, "LinearRegression", {}, intercept, statsmodels="theta = sm.OLS(y, X_b).fit().params"
    )


def penalized_terms(intercept: bool) -> str:
    """For statsmodels, which penalises the intercept unless it is given a weight of 0."""
    return f"(np.arange(X_b.shape[1]) >= {int(intercept)})"
