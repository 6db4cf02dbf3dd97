import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from books import OZONE, codes, recalculated, stored, typed
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from statsmodels.stats.stattools import durbin_watson

import xlverify
from xlverify.algebra.distributions import incomplete_beta, student_quantile
from xlverify.api import timing


def test_ozone_matches_r(quick, tmp_path):
    result = quick.build(**OZONE, predict=75)
    assert result.std_errors == pytest.approx([18.287173597450078, 0.233131849401662], rel=1e-11)
    assert result.r_squared == pytest.approx(0.487707167489167, rel=1e-11)
    assert result.p_values[1] == pytest.approx(2.93189659247796e-18, rel=1e-9, abs=0)
    F, interval = stored(result.workbook, "F_statistic", "prediction_interval")
    assert F.item() == pytest.approx(108.528977111131567, rel=1e-11)
    assert interval.ravel() == pytest.approx([-12.0412459708599, 82.3557597549682], rel=1e-9)
    assert [layer.style for layer in result.plot.layers].count("band") == 2
    at_99 = typed(result.workbook, tmp_path / "level.xlsx", confidence_level=0.99)
    assert recalculated(at_99, "t_critical")[0] == pytest.approx(stats.t.ppf(0.995, 114))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("method", ["normal", "qr", "svd"])
def test_everything_matches_statsmodels(quick, all_engines, method, intercept):
    random = np.random.default_rng(5)
    X = random.normal(size=(25, 3)) + random.normal(size=(25, 1)) + 2
    y = X @ [1, 0, -2] + random.normal(size=25)
    result = quick.build(X, y, method=method, intercept=intercept, predict=X[:2] + 1, engine=all_engines)
    assert result.verdict == "verified", result.findings
    design = sm.add_constant(X) if intercept else X
    fit = sm.OLS(y, design).fit()
    new = fit.get_prediction(np.c_[np.ones((2, int(intercept))), X[:2] + 1])
    expected = {
        "R_square": fit.rsquared,
        "multiple_R": fit.rsquared**0.5,
        "adjusted_R_square": fit.rsquared_adj,
        "standard_error": fit.scale**0.5,
        "anova_df": [fit.df_model, fit.df_resid, 25 - intercept],
        "anova_SS": [fit.ess, fit.ssr, fit.ess + fit.ssr],
        "F_statistic": fit.fvalue,
        "F_p_value": fit.f_pvalue,
        "std_errors": fit.bse,
        "t_statistics": fit.tvalues,
        "p_values_shown": fit.pvalues,
        "lower_limits": fit.conf_int()[:, 0],
        "upper_limits": fit.conf_int()[:, 1],
        "confidence_interval": new.conf_int(),
        "prediction_interval": new.conf_int(obs=True),
        "leverage": fit.get_influence().hat_matrix_diag,
        "cooks_distance": fit.get_influence().cooks_distance[0],
        "durbin_watson": durbin_watson(fit.resid),
        "qq_normal": stats.norm.ppf((np.arange(25) + 0.5) / 25),
        "qq_sample": np.sort(fit.resid) / (fit.ssr / 24) ** 0.5,
    }
    *found, inflation = stored(result.workbook, *expected, "inflation")
    for (name, wanted), value in zip(expected.items(), found, strict=True):
        assert value.ravel() == pytest.approx(
            np.ravel(wanted), rel=1e-8, abs=1e-15 * (name == "qq_normal")
        ), name
    last_on_the_rest = sm.OLS(design[:, -1], design[:, :-1]).fit()
    assert inflation[-1][0] == pytest.approx(1 / (1 - last_on_the_rest.rsquared))


def error_cells(path):
    book = openpyxl.load_workbook(path, data_only=True)
    return [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.data_type == "e"]


@pytest.mark.parametrize("method", ["auto", "qr", "svd"])
def test_an_exact_fit_is_explained(quick, all_engines, method):
    result = quick.build([0.1, 0.2, 0.3, 0.7], [1.2, 1.4, 1.6, 2.4], method=method, engine=all_engines)
    assert (result.verdict, result.std_errors, result.p_values) == ("verified", (0, 0), (None, None))
    assert "The fit is exact" in stored(result.workbook, "exact_status")
    assert not error_cells(result.workbook)


def test_no_statistics_without_degrees_of_freedom(quick):
    result = quick.build([1, 2], [3, 7])
    assert (result.verdict, result.std_errors) == ("verified", None) and not error_cells(result.workbook)


def test_a_tiny_p_is_never_zero(tmp_path, all_engines):
    x = np.arange(2000.0)
    result = xlverify.build(x, x + np.sin(x), out=tmp_path, engine=all_engines)
    assert result.verdict == "verified" and result.p_values[1] > 0
    assert stored(result.workbook, "t_critical").item() == pytest.approx(stats.t.ppf(0.975, 1998), rel=1e-10)
    assert stored(result.workbook, "p_values_shown")[1] == ["< 1E-300"]
    assert "&lt; 1e−300" in result.html.read_text(encoding="utf-8")


@given(st.floats(0.001, 0.999), st.integers(1, 200_000), st.integers(1, 52))
def test_distributions_match_scipy(share, df, terms):
    x = df / (df + 50 * share)
    assert incomplete_beta(x, df / 2, terms / 2) == pytest.approx(
        special.betainc(df / 2, terms / 2, x), rel=2e-9, abs=0
    )
    assert student_quantile(share, df) == pytest.approx(stats.t.isf(share / 2, df), rel=1e-8, abs=1e-7)


@pytest.fixture
def shops():
    random = np.random.default_rng(2)
    frame = pd.DataFrame(
        {"area": random.uniform(1, 9, 30), "town": random.choice(["서울", "Busan", "=daegu"], 30)}
    )
    return frame.assign(floor=random.choice([2, 10, 1], 30), sales=random.normal(size=30) + frame.area)


@pytest.mark.parametrize("intercept", [True, False])
def test_categories_match_statsmodels(quick, all_engines, shops, intercept):
    options = {"categorical": "floor", "predict": ["busan,10,4"], "intercept": intercept, "degree": 2}
    result = quick.build(shops, "sales", ["town", "floor", "area"], **options, engine=all_engines)
    fit = smf.ols(f"sales ~ {int(intercept)} + town + C(floor) + area + I(area**2)", shops).fit()
    assert result.verdict == "verified", result.findings
    assert result.terms[1:] == ("town[Busan]", "town[서울]", "floor[2]", "floor[10]", "area", "area^2")
    assert result.theta == pytest.approx(fit.params.values)
    assert result.predictions[0] == pytest.approx(
        fit.predict(pd.DataFrame({"town": ["Busan"], "floor": [10], "area": [4]}))[0]
    )
    assert 'baseline of "floor" is "1"' in result.exhibits[0].paragraphs[-1]


def test_editing_a_category(quick, shops, tmp_path):
    book = quick.build(shops, "sales", ["area", "town"]).workbook
    assert stored(book, "data_status").startswith("✓")
    assert quick.verify(typed(book, tmp_path / "a.xlsx", X_data=(0, 1, "BUSAN"))).verdict == "verified"
    unknown = typed(book, tmp_path / "b.xlsx", X_data=(0, 1, "Jeju"))
    assert recalculated(unknown, "data_status")[0].startswith("✗")
    assert codes(quick.verify(unknown))[0] == "text-or-blank"


def test_category_refusals(quick, shops, shared):
    with pytest.raises(xlverify.InputError, match="at most 30"):
        quick.build(shared / "tables/Auto.csv", "mpg", "name")
    with pytest.raises(xlverify.InputError, match=r'"Jeju" is not a level of "town"'):
        quick.build(shops, "sales", "town", predict="Jeju")


def test_complexity_reports_the_exponent_of_what_it_timed(cli, monkeypatch):
    monkeypatch.setattr(
        timing, "SHAPES", {"features": [(64, 4), (64, 8), (64, 16)], "rows": [(32, 4), (64, 4)]}
    )
    measured = json.loads(cli("complexity", "--json").out)
    assert len(measured["growths"]) == 8
    for growth in measured["growths"]:
        assert growth["exponent"] == pytest.approx(
            stats.linregress(np.log(growth["sizes"]), np.log(growth["seconds"])).slope
        )
    assert "measured exponent" in cli("complexity").out


def test_small_noise_on_a_steep_line_is_not_an_exact_fit(quick):
    x, noise = np.arange(30.0), np.random.default_rng(0).normal(0, 0.3, 30)
    assert quick.build(x, 1e9 * x + noise).std_errors == pytest.approx(
        sm.OLS(noise, sm.add_constant(x)).fit().bse, rel=1e-4
    )


def test_cells_without_a_figure_stay_empty(quick):
    mean_squares, F, inflation = stored(
        quick.build(**OZONE | {"x": ["Temp", "Wind"]}).workbook, "anova_MS", "anova_F", "inflation"
    )
    assert mean_squares[2] == F[1] == F[2] == inflation[0] == [None]
