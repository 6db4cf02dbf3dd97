"""Files that a release wrote must open whole in every later one. Never write tests/formats again."""

import shutil
from pathlib import Path

import pytest
from books import OZONE, blamed, cells, codes, edited, plant, saved_by_libreoffice, typed
from openpyxl.workbook.defined_name import DefinedName

import xlverify
from xlverify.api import calculating
from xlverify.lessons.catalogue import LESSONS
from xlverify.models.linear.model import LeastSquares
from xlverify.version import FORMAT_VERSION
from xlverify.workbook.derivation import Section

KEPT = Path(__file__).parent / "formats"
# As the release that wrote each file verified it.
THETAS = {
    "1/categories.xlsx": (1.7985347985348041, 2.331501831501834, -1.2912087912087964, 1.4670329670329667),
    "1/descent-assignment/key/s001.xlsx": (1.8591333333333333, 2.1414777999999997),
    "1/descent.xlsx": (0.9999999999999973, 2.0000000000000004),
    "1/elastic-net.xlsx": (4.621556297982585, 0.8545932629288303, 1.082050842205572, 1.001354935077883),
    "1/logistic.xlsx": (-3.680296497175782, 0.6304777519727626),
    "1/long.xlsx": (1.0000781311039937, 1.9999531213376045),
    "1/normal-assignment/key/s001.xlsx": (1.7791759224339785, 5.115022931594524),
    "1/normal-then-qr.xlsx": (
        -163080975.32953843,
        242968.9149327162,
        -120.66363957298738,
        0.019974719322545405,
    ),
    "1/normal.xlsx": (5.686243553744518, 1.8624365447569673),
    "1/refined.xlsx": (1.9953871280351476, 0.9999758211378277, -1.9999528366000083),
    "1/ridge-assignment/key/s001.xlsx": (7.575680991226783, 0.2657437329391128),
    "1/ridge.xlsx": (4.626546990813799, 0.8249369290945409, 1.1544620238566923, 1.0334718514676628),
    "1/svd.xlsx": (38.14383855732072, 0.40503792757979656, 1.9554887648490096, 2.3605266924287944),
    "1/time-series.xlsx": (
        68.33296518258214,
        1.3918383540537445,
        29.52474394353912,
        18.84859856173299,
        60.12447132844349,
        0.5311736654150234,
    ),
}


def name(path):
    return path.relative_to(KEPT).as_posix()


def test_every_earlier_format_has_its_files():
    assert all(any(KEPT.glob(f"{version}/*.xlsx")) for version in range(1, FORMAT_VERSION))
    assert {name(path) for path in KEPT.rglob("*.xlsx") if path.parent.name != "handout"} == THETAS.keys()


@pytest.mark.parametrize("kept", THETAS)
def test_a_kept_workbook_verifies(quick, kept):
    result = quick.verify(KEPT / kept)
    assert result.verdict == "verified" and result.runs[0].followed, result.findings
    assert result.theta == pytest.approx(THETAS[kept], rel=1e-13)
    assert any(step.mathematics for step in result.steps)


@pytest.mark.parametrize("kept", ["categories", "descent", "svd"])
def test_a_kept_workbook_after_an_edit_and_a_save(quick, tmp_path, kept):
    def edit(book):
        cells(book, "y_data")[0][0].value += 1
        book.defined_names["my_rate"] = DefinedName("my_rate", attr_text=f"'{book.sheetnames[0]}'!$Z$1")
        book.worksheets[0]["Z1"] = 0.5

    result = quick.verify(
        saved_by_libreoffice(edited(KEPT / f"1/{kept}.xlsx", tmp_path / "a.xlsx", edit), tmp_path)
    )
    assert result.verdict == "verified" and "data-changed" in codes(result), result.findings


@pytest.mark.parametrize("fault", ["wrong", "pasted", "tiny"])
@pytest.mark.parametrize(
    ("kept", "step"),
    [
        *(
            ("normal", step)
            for step in ("X_t", "XtX", "XtX_inv", "X_pinv", "theta", "residuals", "std_errors")
        ),
        ("categories", "predictions"),
        ("descent", "gradient"),
        ("elastic-net", "slopes"),
        ("logistic", "odds_ratios"),
        ("logistic", "first_hessian"),
        ("refined", "fitted"),
        ("ridge", "XtX_ridge"),
        ("svd", "sigma"),
        ("time-series", "forecast"),
    ],
)
def test_a_fault_in_a_kept_workbook_is_a_mismatch(quick, tmp_path, kept, step, fault):
    result = quick.verify(plant(KEPT / f"1/{kept}.xlsx", tmp_path / "a.xlsx", step, fault))
    assert result.verdict == "mismatch", result.findings
    assert fault != "pasted" or blamed(result)[0] == step


def test_a_frozen_or_lost_step_in_a_kept_workbook(quick, tmp_path):
    path = KEPT / "1/normal.xlsx"
    constant = "{" + ";".join(map(repr, THETAS["1/normal.xlsx"])) + "}"
    frozen = quick.verify(plant(path, tmp_path / "a.xlsx", "theta", lambda _: constant))
    assert (frozen.verdict, codes(frozen)[0], blamed(frozen)[0]) == ("mismatch", "not-live", "theta")
    lost = quick.verify(edited(path, tmp_path / "b.xlsx", lambda book: book.defined_names.pop("XtX")))
    assert (lost.verdict, codes(lost)[0], blamed(lost)) == ("mismatch", "missing-step", ["XtX"])


@pytest.mark.parametrize("path", sorted(KEPT.glob("*/*/assignment.json")), ids=name)
def test_a_kept_assignment_is_graded(tmp_path, path):
    grades = xlverify.grade(path.parent, path.parent, out=tmp_path).grades
    assert {grade.file.parent.name: (grade.status, grade.score) for grade in grades} == {
        "key": ("graded", 1),
        "handout": ("graded", 0),
    }


def test_a_late_student_joins_a_kept_assignment(tmp_path):
    folder = shutil.copytree(KEPT / "1/ridge-assignment", tmp_path / "class")
    xlverify.assign("three-points", roster=["late"], model="ridge", out=folder)
    grades = xlverify.grade(folder, folder / "key", out=tmp_path).grades
    assert [(grade.id, grade.score) for grade in grades] == [("s001", 1), ("late", 1)]


def add_a_step(monkeypatch):
    original = LeastSquares.derive

    def derive(self, frame):
        original(self, frame)
        frame.fit.step("doubled", 2 * frame.derivation.blocks["MSE"])

    monkeypatch.setattr(LeastSquares, "derive", derive)


def remove_a_step(monkeypatch):
    monkeypatch.setattr("xlverify.models.linear.model.work_out_one_entry", lambda *_: None)
    monkeypatch.setattr("xlverify.models.shared.normal.WIDEST_TRANSPOSE", 0)


def reorder_the_steps(monkeypatch):
    original = Section.table

    def table(self, *arguments, **details):
        block = original(self, *arguments, **details)
        if self.sheet.style == "steps":
            self.blocks.insert(0, self.blocks.pop())
        return block

    monkeypatch.setattr(Section, "table", table)


@pytest.mark.parametrize("change", [add_a_step, remove_a_step, reorder_the_steps])
def test_a_change_to_a_model_spoils_no_kept_workbook(tmp_path, monkeypatch, request, change):
    recent = xlverify.build(LESSONS["multiple"].data, "Ozone", ["Temp", "Wind"], out=tmp_path).workbook
    change(monkeypatch)
    calculating._kept_blueprint.cache_clear()
    request.addfinalizer(calculating._kept_blueprint.cache_clear)
    for path in (recent, KEPT / "1/normal.xlsx", KEPT / "1/time-series.xlsx", KEPT / "1/ridge.xlsx"):
        assert xlverify.verify(path, out=tmp_path).verdict == "verified", path


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("format", "3", "newer format"),
        ("fit", "{}", "has been changed"),
        ("block XtX", '{"role":"step","shape":[900000,900000]}', "has been changed"),
        ("block XtX", '{"role":"step","shape":[2,2],"formulas":[["nothing","1"]]}', "has been changed"),
        ("block theta", "__import__('os')", "has been changed"),
    ],
)
def test_a_record_is_only_parsed(quick, tmp_path, key, text, words):
    def change(book):
        next(row for row in cells(book, "xlverify_record") if row[0].value == key)[1].value = text

    with pytest.raises(xlverify.InputError, match=words):
        quick.verify(edited(quick.build(**OZONE).workbook, tmp_path / "a.xlsx", change))


def test_a_record_that_was_changed_along_with_its_formula(quick, tmp_path):
    def change(book):
        cell = next(row for row in cells(book, "xlverify_record") if row[0].value == "block fitted")[1]
        cell.value = cell.value.replace("MMULT(X_b, theta)", "2*(MMULT(X_b, theta))+1")

    path = plant(quick.build(**OZONE).workbook, tmp_path / "a.xlsx", "fitted", "wrong")
    assert blamed(quick.verify(edited(path, path, change))) == ["fitted"]


def test_a_setting_out_of_range_in_a_kept_workbook(quick, tmp_path):
    result = quick.verify(typed(KEPT / "1/normal.xlsx", tmp_path / "a.xlsx", confidence_level=95))
    assert "out-of-range" in codes(result)
