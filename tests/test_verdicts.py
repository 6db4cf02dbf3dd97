"""The checks can fail, for the right reason, and do not fail otherwise."""

import re

import numpy as np
import pytest
from books import (
    OZONE,
    blamed,
    cells,
    claiming_excel,
    codes,
    edited,
    plant,
    recalculated,
    saved_by_libreoffice,
    stored,
    typed,
    with_parts_changed,
    with_wrong_stored_values,
)
from conftest import SWEEP

import xlverify

STEPS = ["X_b", "X_t", "XtX", "XtX_inv", "X_pinv", "theta", "fitted", "residuals"]
OZONE_THETA = [-146.99549097319814, 2.42870330487003]


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    return xlverify.build(**OZONE, predict=75, out=tmp_path_factory.mktemp("ozone")).workbook


@pytest.mark.parametrize("fault", ["wrong", "short-range", "short-array", "pasted", "tiny"])
@pytest.mark.parametrize("step", STEPS)
def test_a_planted_fault_is_named(quick, book, tmp_path, step, fault):
    result = quick.verify(plant(book, tmp_path / "faulty.xlsx", step, fault))
    assert (result.verdict, result.exit_code, blamed(result)[0]) == ("mismatch", 1, step)
    assert step in result.findings[0].message and result.findings[0].range


@pytest.mark.parametrize(
    "step", ["theta_shown", "MSE", "r_squared", "predictions", "curve_y", "theta_linest"]
)
@pytest.mark.parametrize("fault", ["wrong", "pasted"])
def test_the_summary_is_checked_too(quick, book, tmp_path, step, fault):
    assert blamed(quick.verify(plant(book, tmp_path / "faulty.xlsx", step, fault)))[0] == step


def test_a_formula_that_only_repeats_the_answer_is_not_live(quick, book, tmp_path, engine):
    constant = "{" + ";".join(map(repr, stored(book, "theta").ravel().tolist())) + "}"
    result = quick.verify(plant(book, tmp_path / "frozen.xlsx", "theta", lambda _: constant), engine=engine)
    assert (result.verdict, codes(result)[0], blamed(result)) == ("mismatch", "not-live", ["theta"])


def test_each_engine_finds_one_part_in_a_billion(quick, book, tmp_path, engine):
    result = quick.verify(plant(book, tmp_path / "faulty.xlsx", "XtX_inv", "tiny"), engine=engine)
    assert blamed(result) == ["XtX_inv"]


def test_each_engine_recalculates(quick, book, tmp_path, engine):
    planted = with_wrong_stored_values(book, tmp_path / "planted.xlsx")
    assert stored(planted, "theta")[0, 0] == 999
    result = quick.verify(planted, engine=engine)
    assert result.verdict == "verified" and "stale-value" in codes(result)
    assert result.theta == pytest.approx(OZONE_THETA, rel=1e-11)


def test_our_own_stored_values_are_not_excel_s(quick, book):
    result = quick.verify(book, engine="saved")
    assert (result.verdict, result.exit_code) == ("unchecked", 3)
    assert "not by Excel" in result.findings[0].message


def test_stored_values_are_checked_when_excel_is_named(quick, book, tmp_path):
    result = quick.verify(claiming_excel(book, tmp_path / "excel.xlsx"), engine="saved")
    assert result.verdict == "verified"
    assert "Microsoft Excel" in result.runs[0].program
    assert result.runs[0].live_outcomes is None and result.runs[1].followed
    wrong = claiming_excel(with_wrong_stored_values(book, tmp_path / "a.xlsx"), tmp_path / "b.xlsx")
    assert quick.verify(wrong, engine="saved").verdict == "mismatch"


def test_a_missing_engine_is_unchecked(quick, book, monkeypatch):
    monkeypatch.setenv("XLVERIFY_LIBREOFFICE", "no-such-program")
    result = quick.verify(book, engine=["ironcalc", "libreoffice"])
    assert result.verdict == "unchecked"
    assert "apt install libreoffice-calc" in result.findings[0].message


@pytest.mark.parametrize(("script", "cause"), [("exit 1", "no result"), ("sleep 60", "did not finish")])
def test_an_engine_that_fails_or_hangs_is_unchecked(quick, book, tmp_path, monkeypatch, script, cause):
    program = tmp_path / "ssconvert"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("XLVERIFY_GNUMERIC", str(program))
    monkeypatch.setattr("xlverify.engines.headless.SECONDS", 1)
    result = quick.verify(book, engine="gnumeric")
    assert (result.verdict, result.theta) == ("unchecked", None)
    assert cause in result.findings[0].message


def test_after_an_edit_and_a_save_by_libreoffice(quick, book, tmp_path):
    saved = saved_by_libreoffice(typed(book, tmp_path / "edited.xlsx", y_data=400), tmp_path)
    result = quick.verify(saved)
    X, y = stored(saved, "X_data", "y_data")
    assert y[0, 0] == 400
    assert result.verdict == "verified" and "data-changed" in codes(result)
    assert result.theta == pytest.approx(np.polyfit(X.ravel(), y.ravel(), 1)[::-1])
    numpy_status, *live = stored(
        saved, "numpy_status", "inverse_status", "orthogonal_status", "linest_status"
    )
    assert "input changed" in numpy_status
    assert all(status.startswith("✓") for status in live)
    only_stored = quick.verify(saved, engine="saved")
    assert only_stored.verdict == "unchecked" and "LibreOffice" in only_stored.findings[0].message


def test_a_save_alone_is_not_an_edit(quick, tmp_path):
    random = np.random.default_rng(1)
    book = quick.build(random.normal(size=(30, 2)), random.normal(size=30)).workbook
    result = quick.verify(saved_by_libreoffice(book, tmp_path))
    assert result.verdict == "verified" and "data-changed" not in codes(result)


def test_the_live_checks_can_fail(book, tmp_path):
    faulty = plant(book, tmp_path / "faulty.xlsx", "XtX_inv", lambda text: f"1.01*{text}")
    statuses = recalculated(faulty, "numpy_status", "inverse_status", "orthogonal_status", "linest_status")
    assert [status[0] for status in statuses] == ["✗"] * 4


def test_a_row_below_the_data(quick, book, tmp_path):
    def append_row(workbook):
        last = cells(workbook, "X_data")[-1][0]
        last.offset(1, 0).value, last.offset(1, 1).value = 80, 50

    longer = edited(book, tmp_path / "longer.xlsx", append_row)
    assert all(status.startswith("✗") for status in recalculated(longer, "data_status", "data_warning"))
    result = quick.verify(longer)
    assert (result.verdict, codes(result)[0]) == ("mismatch", "rows-outside")


@pytest.mark.parametrize("content", [None, "absent"])
def test_a_blank_or_text_in_the_data(quick, book, tmp_path, engine, content):
    result = quick.verify(typed(book, tmp_path / "blank.xlsx", X_data=(3, 0, content)), engine=engine)
    assert (result.verdict, codes(result)[0], result.findings[0].range) == ("mismatch", "text-or-blank", "B8")


def test_a_deleted_name(quick, book, tmp_path):
    result = quick.verify(
        edited(book, tmp_path / "less.xlsx", lambda workbook: workbook.defined_names.pop("XtX"))
    )
    assert (result.verdict, blamed(result)) == ("mismatch", ["XtX"])


def test_data_edited_until_collinear(quick, tmp_path):
    book = quick.build({"x": [1, 1, 2], "y": [1, 2, 4]}).workbook
    result = quick.verify(typed(book, tmp_path / "flat.xlsx", X_data=(2, 0, 1)))
    assert result.verdict == "unreliable" and "constant" in result.findings[0].message


@pytest.mark.parametrize("first", SWEEP)
def test_no_false_alarm_on_sound_problems(quick, first):
    for seed in range(first, first + 40):
        random = np.random.default_rng(seed)
        features = random.integers(1, 8)
        rows = features + 3 + int(10 ** random.uniform(0, 2.5))
        units = 10 ** random.uniform(-5, 5, features)
        X = (random.normal(size=(rows, features)) + random.uniform(-2, 2, features)) * units
        y = (X / units @ random.normal(size=features) + random.normal(size=rows)) * 10 ** random.uniform(
            -20, 20
        )
        result = quick.build(X, y, intercept=seed % 4 > 0, method="normal")
        assert result.verdict == "verified", (seed, result.findings)
        assert result.runs[0].agreeing == result.runs[0].followed == len(result.steps), seed


@pytest.mark.parametrize(("table", "degree"), [("Filip", 10), ("Wampler1", 5), ("Wampler5", 5)])
def test_the_normal_equation_is_unreliable_on_hard_data(quick, shared, all_engines, table, degree):
    result = quick.build(
        shared / f"nist/{table}.csv", degree=degree, method="normal", digits=7, engine=all_engines
    )
    assert (result.verdict, result.exit_code) == ("unreliable", 1), result.findings
    assert stored(result.workbook, "numpy_status").startswith("✗")


@pytest.mark.parametrize(("down", "content"), [(900, 80), (1, "80")])
def test_a_stray_number_far_below_or_typed_as_text(quick, book, tmp_path, down, content):
    def add(workbook):
        cells(workbook, "y_data")[-1][0].offset(down, 0).value = content

    assert codes(quick.verify(edited(book, tmp_path / "stray.xlsx", add)))[0] == "rows-outside"


@pytest.mark.parametrize(("step", "formula"), [("equation", '"Ozone = 5"'), ("inverse_status", "1/0")])
def test_sentences_are_checked(quick, book, tmp_path, step, formula):
    assert blamed(quick.verify(plant(book, tmp_path / "faulty.xlsx", step, lambda _: formula))) == [step]


def test_an_empty_prediction_cell_is_no_mismatch(quick, tmp_path, all_engines):
    book = quick.build({"a": [1, 2, 3, 5], "b": [1, 0, 2, 2], "y": [1, 3, 2, 7]}).workbook
    assert (
        quick.verify(typed(book, tmp_path / "blank.xlsx", X_new=None), engine=all_engines).verdict
        == "verified"
    )


def test_a_large_offset_in_y_excuses_no_wrong_slope(quick):
    x = 1000 + np.arange(20.0)
    y = 1.7e12 + 2 * x + np.sin(x)
    assert quick.build(x, y, method="normal").verdict == "unreliable"
    assert quick.build(x, y).theta[1] == pytest.approx(np.polyfit(x - 1000, y - 1.7e12, 1)[0], rel=1e-10)


def test_tiny_numbers_keep_their_sign(quick, all_engines):
    result = quick.build([1, 2, 3, 4], np.array([9, 7, 6, 2]) * 1e-20, engine=all_engines)
    assert result.verdict == "verified"
    assert stored(result.workbook, "equation") == "y = 1.15E-19 − 2.2E-20 × x1"


@pytest.mark.parametrize("cores", [1, 2])
def test_liveness_fails_on_one_core_or_two(quick, book, tmp_path, monkeypatch, cores):
    monkeypatch.setattr("xlverify.checks.examination._CELLS_FOR_TWO_CORES", 0)
    monkeypatch.setattr("xlverify.api.workers.core_count", lambda: cores)
    frozen = "{" + ";".join(map(repr, stored(book, "theta").ravel().tolist())) + "}"
    result = quick.verify(plant(book, tmp_path / "frozen.xlsx", "theta", lambda _: frozen))
    assert (result.verdict, codes(result)[0], blamed(result)[0]) == ("mismatch", "not-live", "theta")


def test_an_engine_that_ignores_edits_proves_nothing(quick, book, monkeypatch):
    monkeypatch.setattr("xlverify.engines.ironcalc._Spreadsheet._type_numbers", lambda *_: None)
    assert quick.verify(book).verdict == "unchecked"


def test_a_design_matrix_in_place_must_lie_over_the_data(quick, tmp_path):
    path = quick.build(np.random.default_rng(0).normal(size=(16_001, 2))).workbook

    def changed(name, pattern, new):
        return with_parts_changed(path, tmp_path / name, lambda _, xml: re.sub(pattern, new, xml, count=1))

    moved = quick.verify(changed("moved.xlsx", r'(name="X_b">Data!)\$B(\$5:)\$C', r"\1$C\2$D"))
    assert (moved.verdict, codes(moved)[0], blamed(moved)) == ("mismatch", "short-range", ["X_b"])
    spoilt = quick.verify(changed("spoilt.xlsx", r'(<c r="B9000"[^>]*><v>)1<', r"\g<1>2<"))
    assert blamed(spoilt)[0] == "X_b"
