import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.api as sm
from books import OZONE, codes, stored

from xlverify.lessons.catalogue import LESSONS


def test_ozone_from_the_command_line(cli, shared):
    run = cli(
        "build", shared / "tables/airquality.csv", "--y", "Ozone", "--x", "Temp", "--predict", 75, "--json"
    )
    result = json.loads(run.out)
    assert (run.code, run.err, result["verdict"], result["rows"]) == (0, "", "verified", 116)
    assert result["terms"] == ["intercept", "Temp"]
    assert result["theta"] == pytest.approx([-146.99549097319814, 2.42870330487003], rel=1e-12)
    assert result["predictions"] == pytest.approx([35.1572568920542], rel=1e-12)
    assert "rows-dropped" in [finding["code"] for finding in result["findings"]]


def test_every_engine_verifies_the_same_file(quick, all_engines):
    result = quick.build(**OZONE, engine=all_engines)
    assert result.verdict == "verified"
    assert [run.program.split()[0] for run in result.runs] == ["IronCalc", "LibreOffice", "Gnumeric"]
    for run in result.runs:
        assert run.agreeing == run.followed == len(result.steps)


@pytest.mark.parametrize("table", ["Advertising.csv", "Auto.csv", "GLB.Ts+dSST.csv", "airquality.csv"])
def test_real_tables_match_r(quick, shared, table):
    expected = json.loads((shared / "tables/expected.json").read_text())[table]
    result = quick.build(shared / "tables" / table, expected["y"], expected["x"])
    assert (result.verdict, result.rows) == ("verified", expected["n"])
    assert result.theta == pytest.approx(expected["coef"], rel=1e-9)


def test_three_points_has_the_textbook_steps(quick):
    result = quick.build(LESSONS["three-points"].data)
    assert result.theta == pytest.approx([5.686243553744469, 1.8624365447569466], rel=1e-11)
    formulas = {step.name: step.formulas[0] for step in result.steps if step.formulas}
    assert list(formulas)[:8] == ["X_b", "X_t", "XtX", "XtX_inv", "X_pinv", "theta", "fitted", "residuals"]
    assert formulas["XtX"] == "=MMULT(X_t, X_b)"
    steps = openpyxl.load_workbook(result.workbook)["Steps"]
    assert sum(steps.row_dimensions[row].height or 15 for row in range(1, steps.max_row + 1)) < 600
    assert (steps.page_setup.fitToWidth, steps.page_setup.fitToHeight) == (1, 1)
    worked = stored(result.workbook, "worked_sum")
    assert worked[0, 0] == pytest.approx(worked[0, 1])


def test_study_hours_guesses(quick):
    lesson = LESSONS["study-hours"]
    result = quick.build(lesson.data, **lesson.runs[0].options)
    guessed, best = stored(result.workbook, "guess_MSE", "MSE")
    assert guessed.ravel() == pytest.approx([337.71, 421.59, 1053.06, 1822.59], abs=0.005)
    assert best.item() == pytest.approx(88.34, abs=0.005)
    assert result.theta == pytest.approx([16.865444792132326, 3.21063924899419], rel=1e-12)


@pytest.mark.parametrize(
    ("rows", "features", "intercept"), [(2, 1, True), (2, 1, False), (9, 3, False), (40, 4, True)]
)
def test_shapes_match_statsmodels_on_every_engine(quick, all_engines, rows, features, intercept):
    random = np.random.default_rng(rows)
    X, y = random.normal(size=(rows, features)), random.normal(size=rows)
    result = quick.build(X, y, intercept=intercept, predict=X[:1], engine=all_engines)
    expected = sm.OLS(y, np.c_[np.ones((rows, int(intercept))), X]).fit()
    assert result.verdict == "verified", result.findings
    assert result.theta == pytest.approx(expected.params, rel=1e-10)
    assert result.predictions == pytest.approx(expected.fittedvalues[:1], rel=1e-10)
    assert stored(result.workbook, "theta_linest").ravel() == pytest.approx(expected.params, rel=1e-9)


def test_too_many_rows_for_a_transpose(quick):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(17_000, 3)), columns=["a", "b", "y"])
    result = quick.build(frame)
    names = [step.name for step in result.steps]
    assert result.verdict == "verified"
    assert "Xty" in names and "X_t" not in names
    assert result.theta == pytest.approx(
        sm.OLS(frame.y, sm.add_constant(frame[["a", "b"]])).fit().params.values
    )
    steps = openpyxl.load_workbook(result.workbook, read_only=True)["Steps"]
    assert any("too wide" in str(row[0]) for row in steps.values)


def test_default_columns_are_announced(quick, shared):
    result = quick.build(shared / "tables/Advertising.csv", "sales")
    assert result.terms == ("intercept", "TV", "Radio", "Newspaper")
    assert "columns-chosen" in codes(result)
    assert result.predictions == ()


def test_the_numpy_lines_run_and_give_the_sheet_s_numbers(quick):
    result = quick.build(**OZONE)
    X_data, y_data = stored(result.workbook, "X_data", "y_data")
    variables = {"np": np, "X_data": X_data, "y_data": y_data}
    steps = [step for step in result.steps if step.numpy][:8]
    for step in steps:
        exec("\n".join(step.numpy), variables)
    for step, value in zip(steps, stored(result.workbook, *(step.name for step in steps)), strict=True):
        assert variables[step.name] == pytest.approx(value, rel=1e-8, abs=1e-10)
