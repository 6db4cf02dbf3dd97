"""Every result has a reference of its own, so a fault in a model's code cannot pass."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from books import codes, stored
from test_algebra import fractions, solved_exactly

from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import if_error
from xlverify.algebra.matrices import Matrix, Stack
from xlverify.api import calculating
from xlverify.api.building import load
from xlverify.design.recipe import Recipe
from xlverify.design.settings import Settings
from xlverify.design.terms import Design, Factor, Variable
from xlverify.models import model_for
from xlverify.models.linear.model import LeastSquares
from xlverify.models.shared.normal import normal_equation
from xlverify.quantities.catalogue import CATALOGUE, reference_for, truth_of

RANDOM = np.random.default_rng(5)
a, b = RANDOM.uniform(1, 9, (2, 12)).round(1)
y = (3 + a - 0.5 * b + RANDOM.normal(size=12)).round(1)
ONE, TWO = {"a": a, "y": y}, {"a": a, "b": b, "y": y}
MODELS = {
    "linear": (ONE, {"predict": 4, "guess": [(1, 1)]}),
    "multiple": (TWO, {}),
    "qr": (ONE, {"method": "qr"}),
    "svd": (ONE, {"method": "svd"}),
    "gd": (ONE, {"method": "gd"}),
    "ridge": (ONE, {"model": "ridge"}),
    "lasso": (ONE, {"model": "lasso", "alpha": 0.1}),
    "elastic-net": (ONE, {"model": "elastic-net"}),
    "logistic": ({"a": a, "y": y > 4.5}, {"model": "logistic"}),
    "time-series": ({"y": y}, {"model": "time-series", "horizon": 2}),
}
# The statistics are one piece of code, so the other routes repeat only what they hand to it.
BY_ROUTE = {
    "theta",
    "fitted",
    "predictions",
    "forecast",
    "std_errors",
    "leverage",
    "inflation",
    "singular_values",
}


@pytest.fixture(autouse=True)
def fresh_blueprints():
    calculating._kept_blueprint.cache_clear()
    yield
    calculating._kept_blueprint.cache_clear()


def model_of(name):
    data, settings = load(*MODELS[name])
    kind = model_for(settings)
    return kind(kind.recipe_for(data, settings))


@pytest.mark.parametrize("name", MODELS)
def test_every_result_on_show_is_in_the_catalogue(name):
    panels = [sheet for sheet in model_of(name).derivation.sheets if sheet.style == "panel"]
    shown = {block.name for sheet in panels for block in sheet.blocks if block.holds_results}
    drawn = {series.y.matrix.name for sheet in panels for chart in sheet.charts for series in chart.series}
    assert (shown | drawn) - CATALOGUE.keys() <= {"y_data", "diagonal", "stop_loss"}


@pytest.mark.parametrize("name", MODELS)
def test_a_result_spoilt_in_the_model_is_never_verified(quick, monkeypatch, name):
    table, options = MODELS[name]
    results = [each.name for each in model_of(name).derivation.blocks.values() if each.name in CATALOGUE]
    if name in ("multiple", "qr", "svd", "time-series"):
        results = [result for result in results if result in BY_ROUTE]
    assert "theta" in results and quick.build(table, **options).verdict == "verified"
    fill = Matrix.__setitem__
    for result in results:

        def spoil(matrix, index, expr, result=result):
            is_spoilt = matrix.name == result and isinstance(expr, Expr) and not isinstance(expr, Stack)
            fill(matrix, index, if_error(1.001 * expr + 0.001, 1) if is_spoilt else expr)

        monkeypatch.setattr(Matrix, "__setitem__", spoil)
        calculating._kept_blueprint.cache_clear()
        spoilt = quick.build(table, **options)
        assert spoilt.verdict == "mismatch", result


def exact_standard_errors(X, y):
    X, y = fractions(np.c_[np.ones(len(y)), X]), fractions(y)
    solved = solved_exactly(X.T @ X, np.c_[X.T @ y, fractions(np.eye(X.shape[1]))])
    residuals = y - X @ solved[:, 0]
    variance = residuals @ residuals / Fraction(X.shape[0] - X.shape[1])
    return np.sqrt((variance * solved[:, 1:].diagonal()).astype(float))


@pytest.mark.parametrize(
    ("start", "offset", "noise"),
    [
        (0, 0, 1e-9),
        (0, 0, 1e-12),
        (0, 0, 1e-14),
        (0, 1.7e12, 1e-3),
        (0, 1.7e9, 1e-3),
        (1.7e9, 0, 1e-7),
        (2000, 5, 1e-10),
    ],
)
def test_statistics_keep_their_digits_on_little_noise(quick, all_engines, start, offset, noise):
    random = np.random.default_rng(2)
    X = random.uniform(0, 10, (25, 2)).round(3) + np.array([start, 0])
    target = offset + (X - [start, 0]) @ [2.1, -0.7] + random.normal(0, noise, 25)
    result = quick.build(X, target, engine=all_engines[:2])
    assert result.verdict == "verified" and not stored(result.workbook, "is_exact").item(), result.findings
    assert result.std_errors == pytest.approx(exact_standard_errors(X, target), rel=1e-7, abs=0)


@pytest.mark.parametrize("noise", [1e-12, 1e-14])
def test_statistics_without_their_digits_are_unreliable(quick, noise):
    result = quick.build(a, 1 + 2 * a + noise * y, method="normal")
    assert (result.verdict, codes(result)[0]) == ("unreliable", "lost-digits")
    assert "θ is right, but" in result.findings[0].message
    assert "Statistics" not in [exhibit.title for exhibit in result.exhibits]


def test_weights_and_products_match_statsmodels():
    weights = np.r_[0, RANDOM.uniform(0.5, 3, 11)]
    design = Design(
        Variable("y"), (Variable("a"), Variable("b")), products=((Factor(0), Factor(1)), (Factor(1, 2),))
    )
    inputs = {"X_data": np.c_[a, b], "y_data": y, "row_weights": weights}
    truth = truth_of(reference_for(Recipe(design, Settings(), 12, 0, {}), inputs))
    fit = sm.WLS(y[1:], sm.add_constant(np.c_[a, b, a * b, b**2])[1:], weights[1:]).fit()
    assert design.names == ["intercept", "a", "b", "a:b", "b^2"]
    expected = {
        "theta": fit.params,
        "std_errors": fit.bse,
        "p_values": fit.pvalues,
        "F_statistic": fit.fvalue,
    }
    for name, value in (expected | {"r_squared": fit.rsquared, "SS_model": fit.ess}).items():
        assert truth[name].ravel() == pytest.approx(value, rel=1e-9), name


@pytest.mark.parametrize(("factor", "verdict"), [(1, "verified"), (1.01, "mismatch")])
def test_a_further_fit_with_weights_and_a_product(quick, monkeypatch, factor, verdict):
    weights, original = np.arange(1.0, 13), LeastSquares.derive

    def derive(self, frame):
        original(self, frame)
        recipe = replace(self.recipe, design=replace(self.design, products=((Factor(0), Factor(1)),)))
        with frame.further_fit("second", recipe):
            w = frame.data.setting("row_weights", weights[:, None])
            normal_equation(frame, frame.steps, frame.design_step(), factor * frame.y, row_weights=w)

    monkeypatch.setattr(LeastSquares, "derive", derive)
    result = quick.build(TWO)
    assert result.verdict == verdict and result.theta == pytest.approx(
        sm.OLS(y, sm.add_constant(np.c_[a, b])).fit().params
    )
    second = sm.WLS(factor * y, sm.add_constant(np.c_[a, b, a * b]), weights).fit().params
    assert stored(result.workbook, "second_theta").ravel() == pytest.approx(second)
