import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from books import codes, stored, typed
from statsmodels.tsa.ar_model import AutoReg

import xlverify

VALUES = [5, 8, 6, 9, 12, 10, 14, 13, 17, 15, 19, 22, 20, 25]


def series(quick, data, **options):
    return quick.build(data, model="time-series", **options)


@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ({"lags": 9}, {"lags": 9}),
        (
            {"lags": 2, "trend": True, "season": 11},
            {"lags": 2, "trend": "ct", "seasonal": True, "period": 11},
        ),
        ({"season": 4, "intercept": False}, {"lags": 0, "trend": "n", "seasonal": True, "period": 4}),
    ],
)
def test_sunspots_match_autoreg(quick, all_engines, options, reference):
    data = sm.datasets.sunspots.load_pandas().data
    fit = AutoReg(data.SUNACTIVITY.values, **reference).fit()
    shuffled = data.sample(frac=1, random_state=0)
    result = series(
        quick, shuffled, y="SUNACTIVITY", time="YEAR", horizon=15, sklearn=True, engine=all_engines, **options
    )
    assert result.verdict == "verified", result.findings
    for run in result.runs:
        assert np.abs(run.theta - fit.params).max() <= 1e-8 * np.abs(fit.params).max()
    assert result.forecast == pytest.approx(fit.forecast(15), rel=1e-8)
    assert stored(result.workbook, "predictions_sklearn").ravel() == pytest.approx(fit.forecast(15))
    stems = next(plot for plot in result.plots if plot.name == "autocorrelation").layers[-1]
    assert stems.y == pytest.approx(sm.tsa.acf(fit.resid, nlags=24)[1:])


def test_named_features_need_their_future(quick):
    price = np.cos(np.arange(14.0))
    data = {"y": VALUES, "price": price, "unused": np.arange(14) ** 2}
    result = series(quick, data, x="price", predict=[0.5, -1])
    fit = AutoReg(np.array(VALUES, float), 1, exog=price).fit()
    assert result.terms == ("intercept", "y[t-1]", "price")
    assert result.forecast == pytest.approx(fit.forecast(2, exog=[[0.5], [-1]]))
    assert series(quick, data, x="price").forecast == ()
    with pytest.raises(xlverify.InputError, match="--predict row for each"):
        series(quick, data, x="price", horizon=3)


def test_an_edit_to_the_first_value_is_followed(quick, tmp_path):
    result = quick.verify(typed(series(quick, {"y": VALUES}).workbook, tmp_path / "edited.xlsx", y_data=1))
    assert result.verdict == "verified" and "data-changed" in codes(result)
    assert result.theta == pytest.approx(AutoReg(np.array([1.0, *VALUES[1:]]), 1).fit().params)


@pytest.mark.parametrize(
    ("frequency", "spelling", "following"),
    [
        ("MS", "%Y-%m", "2025-06"),
        ("ME", "%d/%m/%Y", "2025-06"),
        ("MS", "%Y%m", "2025-06"),
        ("MS", "%Y. %-m. %-d.", "2025-06"),
        ("QS", "%Y년 %-m월 %-d일", "2027Q4"),
        ("W-MON", "%b %d, %Y", "2024-07-08"),
        ("B", "%Y-%m-%d", "2024-04-19"),
        ("h", "%Y-%m-%d %H:%M", "2024-04-01 14:00:00"),
    ],
)
def test_dates_newest_first(quick, frequency, spelling, following):
    dates = pd.date_range("2024-04-01", periods=14, freq=frequency).strftime(spelling)
    result = series(quick, {"date": list(dates)[::-1], "sales": VALUES[::-1]}, y="sales", horizon=1)
    assert result.theta == pytest.approx(AutoReg(np.array(VALUES, float), 1).fit().params)
    assert result.exhibits[0].tables[-1].rows[0][0] == following


@pytest.mark.parametrize(
    ("time", "y", "words"),
    [
        ([*range(2000, 2006), *range(2007, 2015)], VALUES, "period 2006 is missing"),
        ([*range(2000, 2006), *range(2005, 2013)], VALUES, "period 2005 is repeated, in rows 6 and 7"),
        ([f"2024-{month:02}" for month in (1, 2, 3, 5, 6, 7)], VALUES[:6], "period 2024-04 is missing"),
        ([0, 1, 2, 3.4, 4.4, 5.4], VALUES[:6], "unevenly"),
        (range(6), [1, 4, None, 3, 8, 7], 'row 3, column "y"'),
        ([1, 2, None, 4, 5, 6], VALUES[:6], "time is missing"),
        ([1, 2], [3, 5], "2 periods"),
    ],
)
def test_gaps_and_repeats_are_never_closed_up(quick, time, y, words):
    with pytest.raises(xlverify.InputError, match=words):
        series(quick, {"when": time, "y": y}, time="when")


def test_missing_values_at_the_ends_are_left_out(quick, shared):
    result = series(quick, shared / "tables/GLB.Ts+dSST.csv", y="D-N", trend=True, degree=2, lags=1)
    assert result.verdict == "verified" and "rows-dropped" in codes(result)
    assert result.terms == ("intercept", "trend", "trend^2", "D-N[t-1]")


def test_newest_first_with_a_typo_is_not_fitted_backwards(quick):
    with pytest.raises(xlverify.InputError, match="2007 is missing"):
        series(quick, {"year": [2010, 2009, 2008, 2008, 2006, 2005], "v": VALUES[:6]}, y="v")


def test_an_empty_row_may_be_a_missing_period(quick, tmp_path):
    (tmp_path / "gap.csv").write_text("a,v\n1,1\n1,3\n1,2\n,\n1,5\n1,4\n1,7\n")
    with pytest.raises(xlverify.InputError, match="row 5"):
        series(quick, tmp_path / "gap.csv", y="v")
