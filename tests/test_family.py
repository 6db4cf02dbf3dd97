"""Ridge, lasso, elastic net and logistic regression, against scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from books import blamed, codes, plant, recalculated, stored, typed
from sklearn import linear_model, metrics
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import StandardScaler

import xlverify
from xlverify.lessons.catalogue import LESSONS

TIGHT = {"tol": 1e-15, "max_iter": 1_000_000}
ESTIMATORS = {
    "ridge": lambda **options: linear_model.Ridge(solver="svd", **options),
    "lasso": lambda **options: linear_model.Lasso(**options, **TIGHT),
    "elastic-net": lambda **options: linear_model.ElasticNet(**options, **TIGHT),
    "logistic": lambda alpha, **more: linear_model.LogisticRegression(
        C=1 / alpha, solver="newton-cholesky", tol=1e-14, **more
    ),
}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def by_sklearn(model, X, y, standardize=False, intercept=True, **options):
    scaler = StandardScaler(with_mean=intercept).fit(X)
    fit = ESTIMATORS[model](fit_intercept=intercept, **options).fit(
        scaler.transform(X) if standardize else X, y
    )
    slopes = fit.coef_.ravel() / (scaler.scale_ if standardize else 1)
    return np.r_[fit.intercept_ - standardize * scaler.mean_ @ slopes, slopes] if intercept else slopes


def assert_matches(result, expected):
    assert result.verdict == "verified", result.findings
    for run in result.runs:
        assert np.abs(np.array(run.theta) - expected).max() <= 1e-8 * np.abs(expected).max()
        assert np.array_equal(np.array(run.theta) == 0, expected == 0)


def correlated(seed, rows=60, features=6):
    random = np.random.default_rng(seed)
    Z = random.normal(size=(rows, features)) + random.uniform(0, 4) * random.normal(size=(rows, 1))
    scores = Z @ (random.normal(size=features) * (random.random(features) < 0.6))
    return (Z + 2) * 10 ** random.uniform(-1, 1, features), scores + random.normal(size=rows), random


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("model", ["ridge", "lasso", "elastic-net"])
def test_diabetes_with_default_options(quick, all_engines, model, standardize):
    X, y = load_diabetes(return_X_y=True, scaled=not standardize)
    result = quick.build(X, y, model=model, standardize=standardize, engine=all_engines)
    assert_matches(result, by_sklearn(model, X, y, standardize))


@pytest.mark.parametrize("model", ESTIMATORS)
def test_correlated_features(quick, all_engines, model):
    for seed in range(12):
        X, y, random = correlated(seed)
        y = (y + 2 * y.std() * random.normal(size=len(y)) > 0) * 1 if model == "logistic" else y
        options = {
            "alpha": 10 ** random.uniform(-3, 0),
            "standardize": seed % 2 == 1,
            "intercept": seed % 3 > 0,
        }
        options |= {"l1_ratio": random.uniform(0.05, 0.95)} if model == "elastic-net" else {}
        result = quick.build(X, y, model=model, **options, engine=all_engines if seed == 4 else "ironcalc")
        assert_matches(result, by_sklearn(model, X, y, **options))


@pytest.mark.parametrize("model", ["ridge", "elastic-net"])
def test_collinear_and_more_terms_than_rows(quick, model):
    X, y, _ = correlated(1, rows=8, features=12)
    X[:, 3], X[:, 4] = X[:, 0] + X[:, 1], X[:, 2]
    assert_matches(quick.build(X, y, model=model, alpha=0.1), by_sklearn(model, X, y, alpha=0.1))


@pytest.mark.parametrize("model", ["ridge", "lasso", "elastic-net", "logistic"])
def test_polynomials_and_categories_on_raw_units(quick, shared, model):
    auto = pd.read_csv(shared / "tables/Auto.csv", na_values="?").assign(thrifty=lambda cars: cars.mpg > 25)
    y = "thrifty" if model == "logistic" else "mpg"
    result = quick.build(
        auto,
        y,
        ["horsepower", "weight", "origin"],
        categorical="origin",
        degree=3,
        model=model,
        predict="100,3000,2",
    )
    assert result.verdict == "verified" and result.runs[0].digits >= 8, result.findings


def test_ridge_on_timestamps_and_collinear_money(quick):
    X, y, _ = correlated(3, features=3)
    X = np.c_[1.7e9 + 1000 * X[:, 0], (1e4 * X[:, 1:]).round(), (1e4 * X[:, 1:]).round().sum(axis=1)]
    result = quick.build(X, y, model="ridge")
    assert result.verdict == "verified", result.findings
    # A ridge solution has no part along a direction that changes no fitted value.
    assert result.theta[2] + result.theta[3] == pytest.approx(result.theta[4], rel=1e-8)


def test_leave_one_out_matches_ridge_cv(quick):
    X, y, _ = correlated(2)
    curve = next(
        plot for plot in quick.build(X, y, model="ridge").plots if plot.name == "leave-one-out"
    ).layers[0]
    expected = linear_model.RidgeCV(curve.x, store_cv_results=True).fit(X, y).cv_results_.mean(axis=0)
    assert curve.y == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("model", ["ridge", "lasso", "elastic-net"])
def test_alpha_can_be_edited_widely(quick, tmp_path, model):
    X, y, _ = correlated(5)
    book = quick.build(X, y, model=model).workbook
    for alpha in (1e-4, 0.03, 500):
        assert_matches(
            quick.verify(typed(book, tmp_path / "edited.xlsx", alpha=alpha)),
            by_sklearn(model, X, y, alpha=alpha),
        )
    assert quick.verify(typed(book, tmp_path / "edited.xlsx", alpha=-1)).verdict == "unreliable"


def test_spector(quick, all_engines):
    data = sm.datasets.spector.load_pandas().data
    fit = sm.Logit(data.GRADE, sm.add_constant(data[["GPA", "TUCE", "PSI"]])).fit(disp=False, tol=1e-14)
    result = quick.build(data, "GRADE", model="logistic", predict=["3,20,1"], engine=all_engines)
    assert_matches(result, fit.params.values)
    assert result.std_errors == pytest.approx(fit.bse.values) and result.p_values == pytest.approx(
        fit.pvalues.values
    )
    assert result.predictions == pytest.approx(fit.predict([1, 3, 20, 1]))
    odds, loss, confusion = stored(result.workbook, "odds_ratios", "log_loss", "confusion")
    assert odds.ravel() == pytest.approx(np.exp(fit.params.values)) and loss.item() == pytest.approx(
        -fit.llf / 32
    )
    assert np.array_equal(confusion, fit.pred_table())
    assert f"{metrics.roc_auc_score(data.GRADE, fit.predict()):.4g}" in result.exhibits[1].paragraphs[0]


def test_any_two_labels(quick, tmp_path):
    data = LESSONS["logistic"].data
    passing, failing = (
        quick.build(data, "result", model="logistic", positive=label) for label in (None, "Fail")
    )
    assert passing.theta[1] > 0 and failing.theta == pytest.approx(-np.array(passing.theta))
    assert '"pass" counts as 1' in passing.exhibits[0].paragraphs[0]
    strict = typed(passing.workbook, tmp_path / "strict.xlsx", threshold=0.999)
    assert recalculated(strict, "confusion", "accuracy") == [8, 0.5]


def test_an_edit_that_separates_the_classes_is_announced(quick, tmp_path):
    book = quick.build({"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 1, 0, 1, 1]}, model="logistic").workbook
    separated = typed(book, tmp_path / "separated.xlsx", y_data=(3, 0, 1))
    assert (
        recalculated(book, "settled_status")[0][0] == "✓"
        and recalculated(separated, "settled_status")[0][0] == "✗"
    )
    result = quick.verify(separated)
    assert result.verdict == "unreliable" and "separated" in result.findings[0].message


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        ([0, 0, 0, 1, 1, 1], {"model": "logistic"}, "separated"),
        ([0, 0, 1, 0, 1, 1], {"model": "logistic", "x": "tied"}, "separated"),
        ([1, 1, 1, 1, 1, 1], {"model": "logistic"}, "has 1: 1"),
        (list("abcabc"), {"model": "logistic"}, "has 3: a, b, c"),
        ([1, 3, 2, 5, 4, 7], {"model": "ridge", "alpha": -1}, "--alpha is -1"),
        ([1, 3, 2, 5, 4, 7], {"model": "lasso", "l1_ratio": 0.5}, "--l1-ratio does not apply to the lasso"),
        ([1, 3, 2, 5, 4, 7], {"model": "ridge", "method": "gd"}, "--method does not apply"),
        ([1, 3, 2, 5, 4, 7], {"alpha": 1}, "--alpha does not apply"),
    ],
)
def test_refusals(quick, y, options, words):
    with pytest.raises(xlverify.InputError, match=words):
        quick.build({"a": range(6), "tied": [1, 2, 3, 3, 4, 5], "y": y}, **{"x": "a", **options})


def test_past_the_row_limit(quick):
    with pytest.raises(xlverify.InputError, match="limit for logistic regression is 50,000"):
        quick.build(np.arange(50_001), np.arange(50_001) % 2, model="logistic")


@pytest.mark.parametrize(
    ("lesson", "step", "part", "status"),
    [
        ("ridge", "XtX_ridge", 0, "balance_status"),
        ("lasso", "first_shrunk", 0, None),
        ("lasso", "sweeps", 20, None),
        ("elastic-net", "active_system", 0, "optimal_status"),
        ("logistic", "first_weights", 0, None),
        ("logistic", "newton_theta", 12, "settled_status"),
        ("time-series", "X_b", 2, None),
        ("time-series", "forecast", 3, None),
    ],
)
def test_planted_faults(quick, tmp_path, lesson, step, part, status):
    book = quick.build(LESSONS[lesson].data, **LESSONS[lesson].runs[0].options).workbook
    faulty = plant(book, tmp_path / "faulty.xlsx", step, lambda text: f"1.001*({text})", part)
    assert blamed(quick.verify(faulty)) == [step]
    assert status is None or recalculated(faulty, status)[0].startswith("✗")
    assert (
        codes(quick.verify(plant(book, tmp_path / "pasted.xlsx", step, "pasted", part)))[0] == "pasted-value"
    )


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("model", ESTIMATORS)
def test_the_printed_equivalents_give_the_same_theta(quick, model, standardize):
    X, y, random = correlated(7, features=3)
    y = (y + 4 * random.normal(size=len(y)) > 0) * 1.0 if model == "logistic" else y
    result = quick.build(X, y, model=model, alpha=0.02, standardize=standardize, sklearn=True, predict=X[:2])
    theta, predictions = stored(result.workbook, "theta_sklearn", "predictions_sklearn")
    assert theta.ravel() == pytest.approx(result.theta, rel=1e-6) and predictions.ravel() == pytest.approx(
        result.predictions
    )
    if not standardize:
        variables = {"X": X, "X_b": sm.add_constant(X), "y": y}
        exec(result.exhibits[-1].code, variables)
        assert variables["theta"] == pytest.approx(result.theta, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("model", ["ridge", "logistic"])
def test_predictions_survive_powers_of_timestamps(quick, model):
    position = np.arange(60.0)
    y = (np.sin(position / 9) + np.sin(position * 7) > 0) * 1.0
    near, far = (
        quick.build(x, y, model=model, alpha=0, degree=3, predict=x[30])
        for x in (position, 1.7e9 + 60 * position)
    )
    assert far.verdict == "verified" and far.predictions == pytest.approx(near.predictions, rel=1e-8)


def test_terms_that_cancel_are_unreliable(quick):
    t = np.arange(20.0)
    result = quick.build(1.7e12 + t, np.sin(t) + t, model="lasso", alpha=0.01)
    assert (result.verdict, result.problems[0].step) == ("unreliable", "fitted")


def test_a_setting_out_of_range(quick, tmp_path):
    book = quick.build(LESSONS["logistic"].data, "result", model="logistic", predict=6).workbook
    assert codes(quick.verify(typed(book, tmp_path / "a.xlsx", threshold=2)))[0] == "out-of-range"
    result = quick.verify(typed(book, tmp_path / "b.xlsx", X_new="six"))
    assert result.predictions == (None,) and "text-or-blank" in codes(result)
