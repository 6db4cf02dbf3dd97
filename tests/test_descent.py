import numpy as np
import openpyxl
import pytest
from books import OZONE, blamed, codes, plant, recalculated, stored, typed
from sklearn.linear_model import LinearRegression

import xlverify
from xlverify.lessons.catalogue import LESSONS

SLOW = {**OZONE, "method": "gd", "learning_rate": 1e-4, "epochs": 300_000, "start": [0.5, 0.5], "predict": 75}
LEAST_SQUARES = [-146.99549097319814, 2.42870330487003]


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    return xlverify.build(**SLOW, out=tmp_path_factory.mktemp("descent"))


def facts(result):
    table = next(each for each in result.exhibits if each.title == "How descent gets there").tables[0]
    return [float(value.replace("−", "-")) for _, value in table.rows]


def test_ozone_has_not_converged_on_any_engine(quick, all_engines):
    result = quick.build(**SLOW, engine=all_engines)
    assert (result.verdict, [each.code for each in result.problems]) == ("unreliable", ["not-converged"])
    for run in result.runs:
        assert run.theta == pytest.approx([-85.18091516, 1.64639853], abs=1e-8)
        assert run.agreeing == run.followed == len(result.steps)
    assert result.predictions == pytest.approx([38.2989747], abs=1e-7)
    assert facts(result) == pytest.approx([12_308, 0.029, 1.625e-4, 4.8e6], rel=0.01)
    assert "0.0001625" in result.problems[0].message


def test_the_epochs_still_needed_are_enough_and_not_many_more(quick, slow):
    more = int(slow.problems[0].message.split("about ")[1].split()[0].replace(",", ""))
    assert quick.build(**SLOW | {"epochs": 300_000 + more}).verdict == "verified"
    assert quick.build(**SLOW | {"epochs": 300_000 + more * 9 // 10}).verdict == "unreliable"


@pytest.mark.parametrize("start", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_any_start_in_the_unit_square(quick, start):
    assert 38.288 <= round(quick.build(**SLOW | {"start": start}).predictions[0], 3) <= 38.310


def test_standardising_is_the_cure(quick, all_engines):
    lesson = LESSONS["descent-ozone"]
    result = quick.build(lesson.data, **lesson.runs[1].options, engine=all_engines)
    assert result.verdict == "verified" and facts(result)[-1] == 62
    assert result.theta == pytest.approx(LEAST_SQUARES, rel=1e-8)


def test_the_line_s_checkpoints(quick, all_engines):
    lesson = LESSONS["descent-line"]
    result = quick.build(lesson.data, **lesson.runs[0].options, engine=all_engines)
    epochs, thetas = stored(result.workbook, "checkpoint_epoch", "checkpoint_theta")
    assert epochs[[0, 1, 8], 0].tolist() == [30_000, 60_000, 270_000]
    expected = [[1.08481008, 1.97650897], [1.03075672, 1.99148088], [1.00002537, 1.99999297]]
    assert thetas[[0, 1, 8]] == pytest.approx(np.array(expected), abs=1e-8)
    assert round(result.predictions[0], 4) == 15 and codes(result)[0] == "not-converged"
    assert all(4.5 < run.digits < 5.5 and run.agreeing == len(result.steps) for run in result.runs)


@pytest.mark.parametrize("seed", range(12))
def test_the_defaults_converge(quick, seed):
    random = np.random.default_rng(seed)
    features, intercept = 1 + seed % 5, seed % 3 > 0
    X = (random.normal(size=(40, features)) + random.normal(size=(40, 1)) + 3) * 10 ** random.uniform(
        -4, 4, features
    )
    y = random.normal(size=40) + X[:, 0] / X[:, 0].std()
    result = quick.build(X, y, method="gd", intercept=intercept)
    expected = LinearRegression(fit_intercept=intercept).fit(X / X.std(axis=0), y).coef_ / X.std(axis=0)
    assert result.verdict == "verified", result.findings
    assert result.theta[intercept:] == pytest.approx(expected, rel=1e-8)
    statuses = stored(result.workbook, "descent_status", "gradient_status", "jump_status", "numpy_status")
    assert [status[0] for status in statuses] == ["✓"] * 4


@pytest.mark.parametrize("epochs", [0, 1, 77, 12_345])
def test_the_jump_equals_a_plain_loop(quick, epochs):
    random = np.random.default_rng(epochs)
    X, y, theta = np.c_[np.ones(9), random.normal(size=(9, 2))], random.normal(size=9), np.array([-1.0, 2, 3])
    result = quick.build(X[:, 1:], y, method="gd", learning_rate=2e-4, epochs=epochs, start=theta)
    for _ in range(epochs):
        theta = theta - 2e-4 * 2 / 9 * X.T @ (X @ theta - y)
    assert result.theta == pytest.approx(theta, rel=1e-11) and codes(result)[0] == "not-converged"


@pytest.mark.parametrize(("rate", "epochs"), [(1.63e-4, 1000), (0.01, 300_000), (1000, 5)])
def test_divergence_is_a_message_and_no_error_cells(quick, all_engines, rate, epochs):
    result = quick.build(**SLOW | {"learning_rate": rate, "epochs": epochs}, engine=all_engines)
    assert (result.verdict, [each.code for each in result.problems]) == ("unreliable", ["diverged"])
    assert "diverges" in stored(result.workbook, "descent_status")
    book = openpyxl.load_workbook(result.workbook, data_only=True)
    errors = {
        (sheet.title, cell.value)
        for sheet in book
        for row in sheet.iter_rows()
        for cell in row
        if cell.data_type == "e"
    }
    assert errors <= {("Chart data", "#N/A")}
    # Excel would plot a dash as 0.
    for series in (series for chart in book["Summary"]._charts for series in chart.series):
        sheet, reference = series.yVal.numRef.f.split("!")
        assert "–" not in {
            cell.value for cell in np.ravel(book[sheet.strip("'")][reference.replace("$", "")])
        }


def test_a_diverged_run_still_has_its_report(cli, shared):
    options = [
        "--y",
        "Ozone",
        "--x",
        "Temp",
        "--method",
        "gd",
        "--learning-rate",
        "1",
        "--start",
        "-5,3",
        "--json",
    ]
    run = cli("build", shared / "tables/airquality.csv", *options)
    assert (run.code, run.err) == (1, "") and '"theta": [null, null]' in run.out


def test_everything_follows_an_edit(quick, slow, tmp_path):
    longer = typed(slow.workbook, tmp_path / "longer.xlsx", epochs=10_000_000, learning_rate=1.5e-4)
    result = quick.verify(longer)
    assert result.verdict == "verified" and result.theta == pytest.approx(LEAST_SQUARES, rel=1e-9)
    assert recalculated(longer, "descent_status")[0].startswith("✓")
    assert (
        "whole number"
        in recalculated(typed(slow.workbook, tmp_path / "half.xlsx", epochs=2.5), "descent_status")[0]
    )


@pytest.mark.parametrize(
    ("step", "fault", "part", "status"),
    [
        ("gradient", lambda text: f"-({text})", 0, "gradient_status"),
        ("gradient", lambda text: text.replace("2/ROWS(y_data)*", ""), 0, "gradient_status"),
        ("trace_theta", "pasted", 57, None),
        ("trace_gradient", lambda text: text.replace("-pull", "+pull"), 3, "jump_status"),
        ("leaps", lambda text: text.replace("2*", "2.000000002*"), 9, None),
        ("landings", "pasted", 33, None),
    ],
)
def test_planted_faults(quick, slow, tmp_path, step, fault, part, status):
    faulty = plant(slow.workbook, tmp_path / "faulty.xlsx", step, fault, part)
    assert blamed(quick.verify(faulty)) == [step]
    assert status is None or recalculated(faulty, status)[0].startswith("✗")


def test_the_report_s_plots(slow):
    assert {"fit", "loss", "epochs", "contours"} <= {plot.name for plot in slow.plots}
    assert {"gradient descent", "least squares"} <= {layer.label for layer in slow.plot.layers}
    assert "LinearRegression()" in slow.html.read_text(encoding="utf-8")


def test_sklearn_adds_a_column(quick):
    result = quick.build(**OZONE, predict=75, sklearn=True)
    theta, predictions = stored(result.workbook, "theta_sklearn", "predictions_sklearn")
    assert theta.ravel() == pytest.approx(LEAST_SQUARES) and predictions.item() == pytest.approx(35.15725689)
    assert "scikit-learn" in [row[1] for row in result.comparison.rows]


def test_options_that_do_not_apply(quick, monkeypatch):
    with pytest.raises(xlverify.InputError, match="--epochs does not apply"):
        quick.build(**OZONE, epochs=5)
    with pytest.raises(xlverify.InputError, match="--start has 3 values"):
        quick.build(**OZONE, method="gd", start="1,2,3")
    monkeypatch.setattr("xlverify.models.shared.equivalents.has_sklearn", lambda: False)
    with pytest.raises(xlverify.InputError, match="pip install scikit-learn"):
        quick.build(**OZONE, sklearn=True)
