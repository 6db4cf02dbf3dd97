import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from books import blamed, cells, codes, edited, plant, stored
from conftest import SWEEP
from test_algebra import solved_exactly

import xlverify
from xlverify.lessons.catalogue import LESSONS

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{n}" for n in range(1, 6))]


def digits(found, certified):
    found, certified = np.array(found, dtype=float), np.array(certified, dtype=float)
    error = np.abs(found - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(max(error.max(), 1e-15))


def nist(shared, name):
    certified = json.loads((shared / "nist/certified.json").read_text())[name]
    options = {
        "data": shared / f"nist/{name}.csv",
        "degree": certified["degree"],
        "intercept": certified["intercept"],
    }
    return options, certified


@pytest.mark.parametrize("name", NIST)
def test_nist_with_default_options(quick, shared, all_engines, name):
    options, certified = nist(shared, name)
    result = quick.build(**options, engine=all_engines)
    assert result.verdict == "verified", result.findings
    assert digits(result.theta, certified["beta"]) >= (10 if name == "Pontius" else 12)
    assert all(digits(run.theta, certified["beta"]) >= 8 for run in result.runs)
    assert digits(result.std_errors, certified["beta_sd"]) >= 7
    assert digits(result.r_squared, certified["r_squared"]) >= 7


@pytest.mark.parametrize("name", NIST)
def test_nist_by_qr(quick, shared, name):
    options, certified = nist(shared, name)
    assert digits(quick.build(**options, method="qr").theta, certified["beta"]) >= 13


def ill_conditioned(seed):
    random = np.random.default_rng(seed)
    rows, kind = int(random.integers(12, 40)), seed % 3
    if kind == 0:
        degree = int(random.integers(2, 7))
        X = (10 ** random.uniform(0, 3.5) + random.uniform(0, 10, (rows, 1))).round(2)
    else:
        degree, features = 1, int(random.integers(2, 5))
        X = random.normal(size=(rows, 1)) + 10 ** -random.uniform(2, 11) * random.normal(
            size=(rows, features)
        )
        X = X * 10 ** random.uniform(-12, 12, features) if kind == 1 else X
    y = np.cos(X[:, 0] / X[:, 0].std()) + 10 ** -random.uniform(0, 6) * random.normal(size=rows)
    design = np.array(
        [[1, *(Fraction(x) ** k for x in row for k in range(1, degree + 1))] for row in X.tolist()]
    )
    truth = solved_exactly(design.T @ design + Fraction(0), design.T @ [Fraction(v) for v in y.tolist()])
    return X, y, degree, design.astype(float), truth.astype(float).ravel()


@pytest.mark.parametrize("first", SWEEP)
def test_ill_conditioned_problems_never_claim_too_much(quick, first):
    verdicts = []
    for seed in range(first, first + 40):
        X, y, degree, design, truth = ill_conditioned(seed)
        result = quick.build(X, y, degree=degree, method="normal" if seed % 4 == 0 else "auto")
        assert result.verdict in ("verified", "unreliable"), (seed, result.findings)
        verdicts.append(result.verdict)
        if result.verdict == "verified":
            counts = np.abs(truth) * np.linalg.norm(design, axis=0) >= 1e-8 * np.linalg.norm(y)
            assert digits(np.array(result.theta)[counts], truth[counts]) >= max(
                6, result.runs[0].digits - 0.01
            ), seed
    assert verdicts.count("verified") >= 20 and "unreliable" in verdicts


@pytest.mark.parametrize(
    "x",
    [
        1.7e9 + 60 * np.arange(20),
        1.7e12 + np.arange(20),
        1e-14 * np.arange(20),
        1e18 * np.arange(20),
        2000 + np.arange(20),
    ],
    ids=["seconds", "milliseconds", "tiny", "huge", "years"],
)
def test_awkward_units_just_work(quick, all_engines, x):
    position = np.arange(20.0)
    y = 3 + position + np.sin(position)
    result = quick.build(x, y, predict=x[:1], engine=all_engines)
    slope, start = np.polyfit(position, y, 1)
    assert result.verdict == "verified", result.findings
    assert result.theta[1] == pytest.approx(slope / (x[1] - x[0]), rel=1e-9)
    assert result.predictions[0] == pytest.approx(start, rel=1e-9)


def test_auto_keeps_the_failed_normal_equation_as_a_lesson(tmp_path):
    lesson = LESSONS["ill-conditioned"]
    result = xlverify.build(lesson.data, **lesson.runs[0].options, out=tmp_path)
    assert result.verdict == "verified" and "used-qr" in codes(result)
    assert {"XtX_inv", "theta_normal", "Q_factor"} <= {step.name for step in result.steps}
    assert "fewer than 10 digits" in stored(result.workbook, "normal_status")
    assert "condition number of" in result.html.read_text(encoding="utf-8")
    assert xlverify.build(lesson.data, degree=3, method="normal", out=tmp_path).verdict == "unreliable"


def collinear(rows, terms, rank, seed=0):
    random = np.random.default_rng(seed)
    X = random.integers(-9, 9, (rows, rank)) @ random.integers(-3, 4, (rank, terms)) / 10
    return X if rank < terms else random.normal(size=(rows, terms)), random.normal(size=rows)


@pytest.mark.parametrize("shape", [(9, 1, 1), (12, 2, 1), (30, 5, 3), (4, 8, 8), (25, 9, 9)], ids=str)
def test_the_pseudo_inverse_equals_numpy_s(quick, all_engines, shape):
    X, y = collinear(*shape)
    result = quick.build(X, y, method="svd", intercept=False, engine=all_engines)
    assert result.verdict == "verified", result.findings
    for run in result.runs:
        assert run.theta == pytest.approx(np.linalg.pinv(X, rcond=1e-12) @ y, abs=1e-11)
    sizes = np.linalg.svd(X, compute_uv=False)
    assert stored(result.workbook, "singular_values").ravel()[: len(sizes)] == pytest.approx(sizes, abs=1e-11)


@pytest.mark.parametrize("shape", [(20_000, 8, 7), (60, 23, 23), (40, 15, 9)], ids=str)
def test_the_pseudo_inverse_at_its_limits(quick, shape):
    X, y = collinear(*shape)
    result = quick.build(X, y, method="svd")
    assert result.verdict == "verified", result.findings
    assert result.theta == pytest.approx(
        np.linalg.pinv(np.c_[np.ones(len(y)), X], rcond=1e-12) @ y, abs=1e-11
    )


def test_equal_singular_values(quick, all_engines):
    X = np.array([[a, b, c] for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)])
    result = quick.build(X, [3, 5, 2, 8, 7, 1, 4, 9], method="svd", engine=all_engines)
    assert result.verdict == "verified" and result.theta[0] == pytest.approx(39 / 8)


def test_the_default_s_refusal_points_to_svd(quick):
    with pytest.raises(xlverify.InputError, match=r'"total" .* "reading", "exercises".* --method svd'):
        quick.build(LESSONS["collinear"].data, "score")
    result = quick.build(LESSONS["collinear"].data, "score", method="svd")
    assert "MINVERSE cannot" in stored(result.workbook, "rank_status")


@pytest.mark.parametrize(
    ("lesson", "steps"),
    [
        (
            "ill-conditioned",
            ["Z_scaled", "to_units", "overlaps", "Q_factor", "R_factor", "beta_rough", "correction", "theta"],
        ),
        ("collinear", ["pair_products", "angles", "rotated", "sigma", "theta"]),
        ("multiple", ["std_errors", "p_values", "leverage", "inflation", "prediction_interval", "qq_sample"]),
    ],
)
def test_planted_faults(quick, tmp_path, lesson, steps):
    book = quick.build(LESSONS[lesson].data, **LESSONS[lesson].runs[0].options).workbook
    for step in steps:
        faulty = plant(book, tmp_path / f"{step}.xlsx", step, lambda text: f"1.000001*({text})", part=0)
        assert step in blamed(quick.verify(faulty))[:1], step


@pytest.mark.parametrize("foreseen", [True, False])
def test_long_sums_get_one_correction(quick, all_engines, monkeypatch, foreseen):
    if not foreseen:
        monkeypatch.setattr("xlverify.models.linear.model.foreseen_digits", lambda _: 15)
    random = np.random.default_rng(1)
    X = random.normal(200, 1, (900, 3))
    y = 2 + X @ [1.0, -2.0, 3.0] + random.normal(0, 1e-3, 900)
    result, fit = quick.build(X, y, engine=all_engines), sm.OLS(y, sm.add_constant(X)).fit()
    assert result.verdict == "verified" and "refined" in codes(result) and result.runs[0].digits >= 10
    assert result.theta == pytest.approx(fit.params, rel=1e-8)
    assert result.std_errors == pytest.approx(fit.bse, rel=1e-7)


def test_the_printed_equation_gives_the_prediction(quick):
    lesson = LESSONS["ill-conditioned"]
    result = quick.build(lesson.data, **lesson.runs[0].options)
    terms = result.equation.replace("− ", "−").replace("+ ", "").replace("−", "-").split(" = ")[1]
    theta = [float(word) for word in terms.split() if word.lstrip("-")[0].isdigit()]
    assert np.polyval(theta[::-1], 2025) == pytest.approx(result.predictions[0], abs=0.01)


REFINED = Path(__file__).parent / "formats/1/refined.xlsx"


def test_a_fault_in_the_correction_is_named(quick, tmp_path):
    random = np.random.default_rng(1)
    X = random.normal(200, 1, (900, 3))
    book = quick.build(X, 2 + X @ [1.0, -2.0, 3.0] + random.normal(0, 1e-3, 900)).workbook
    for step in ("theta_normal", "Xte_first", "theta", "unusable_cells"):
        assert blamed(quick.verify(plant(book, tmp_path / "a.xlsx", step, "wrong")))[0] == step


def test_a_correction_does_not_excuse_spoilt_statistics(quick, tmp_path):
    def shift(book):
        for row in cells(book, "X_data"):
            row[0].value += 1e5

    result = quick.verify(edited(REFINED, tmp_path / "a.xlsx", shift))
    assert result.verdict == "unreliable" and "θ is right, but" in result.findings[0].message
