"""No mark is lost to the way a file was saved or to a gap in an engine, and none is won by old work."""

import csv
import re
import shutil

import numpy as np
import pytest
from books import OZONE, codes, edited, saved_by_libreoffice, stored, with_parts_changed
from conftest import require_engine
from test_classroom import CHAIN, filled, marked

import xlverify
from xlverify.workbook.package import Package

pytestmark = pytest.mark.xdist_group("fair marks")
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
BEYOND_IRONCALC = CHAIN | {"theta": "INDEX(LINEST(y_data,X_data),{3;2;1})"}


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    options = {**OZONE, "x": ["Temp", "Wind"], "rows": 12, "roster": ["kim", "2027001"]}
    return xlverify.assign(**options, out=tmp_path_factory.mktemp("class"))


@pytest.fixture
def work(assignment, tmp_path):
    return lambda formulas: filled(assignment.variants[0], tmp_path / "kim.xlsx", formulas)


def lost(result):
    return [step for step, earned in result.marks.items() if not earned]


@pytest.mark.parametrize("slip", ["X_t", "XtX", "XtX_inv", "theta"])
def test_references_to_spills(assignment, work, slip):
    names = Package(assignment.variants[0].handout).names

    def with_spills(formula):
        earlier = r"\b(X_t|XtX|XtX_inv|X_pinv|theta|fitted)\b"
        return re.sub(
            earlier, lambda name: f"_xlfn.ANCHORARRAY({names[name[0].lower()].part(0, 0).cells()})", formula
        )

    formulas = {step: with_spills(formula) for step, formula in CHAIN.items()}
    result = marked(assignment, work(formulas | {slip: f"2*{formulas[slip]}"}))
    message = result.findings[0].message
    assert (
        lost(result) == [slip] and "_xlfn" not in message and (slip == "X_t" or re.search(r"D\d+#", message))
    )


def test_a_spill_of_the_wrong_size_costs_one_mark(assignment, work, tmp_path):
    names = Package(assignment.variants[0].handout).names
    anchors = {step: names[step.lower()].part(0, 0).cells() for step in CHAIN}
    formulas = {
        step: re.sub(
            r"\b(X_t|XtX|XtX_inv|X_pinv|theta)\b", lambda name: f"_xlfn.ANCHORARRAY({anchors[name[0]]})", text
        )
        for step, text in (CHAIN | {"XtX_inv": "MINVERSE(X_t)"}).items()
    }

    def as_excel_saves_errors(_, xml):
        """An error does not spill, so these formulas fill only their own cell."""
        for step in ("XtX_inv", "X_pinv", "theta"):
            cell = anchors[step]
            xml = re.sub(f'(<c r="{cell}"[^>]*)(><f [^>]*ref="{cell}):\\w+', r'\1 cm="1"\2', xml)
        return xml

    path = with_parts_changed(work(formulas), tmp_path / "spills.xlsx", as_excel_saves_errors)
    assert Package(path).has_formula(names["theta"]).sum() == 1
    assert lost(marked(assignment, path)) == ["XtX_inv"]


def strict(_, xml):
    xml = xml.replace(MAIN, "http://purl.oclc.org/ooxml/spreadsheetml/main")
    relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return xml.replace(relationships, "http://purl.oclc.org/ooxml/officeDocument/relationships")


def prefixed(_, xml):
    if f'xmlns="{MAIN}"' not in xml:
        return xml
    return re.sub(r"<(/?)(\w+)(?=[\s/>])", r"<\1ss:\2", xml).replace(f'xmlns="{MAIN}"', f'xmlns:ss="{MAIN}"')


@pytest.mark.parametrize("dialect", [strict, prefixed])
def test_other_spellings_of_the_file(assignment, work, tmp_path, engine, dialect):
    path = with_parts_changed(work(CHAIN | {"XtX_inv": "1/XtX"}), tmp_path / "other.xlsx", dialect)
    assert lost(marked(assignment, path, engine)) == ["XtX_inv"]


def test_an_edit_that_finds_no_cell_is_an_error(assignment, work, tmp_path):
    def without_row_numbers(name, xml):
        return re.sub(r'<row r="\d+"', "<row", xml) if name.endswith("sheet2.xml") else xml

    path = with_parts_changed(work(CHAIN), tmp_path / "bare.xlsx", without_row_numbers)
    assert "could not be found" in marked(assignment, path, require_engine("libreoffice")).reason


def test_cleared_cells_cost_only_their_step(assignment, work, tmp_path):
    def clear(book):
        area = Package(assignment.variants[0].handout).names["xtx"]
        for cell in area.each_cell():
            del book[area.sheet][cell.cells()]

    path = edited(work(CHAIN), tmp_path / "cleared.xlsx", clear)
    assert lost(marked(assignment, path, require_engine("libreoffice"))) == ["XtX"]


@pytest.mark.parametrize(("places", "code"), [(12, "checked-from-stored"), (1, "rounded-value")])
def test_stored_numbers_are_a_second_opinion(assignment, work, tmp_path, places, code):
    formulas = CHAIN | {"XtX": "2*MMULT(X_t,X_b)", "residuals": f"ROUND(y_data-fitted,{places})"}
    result = marked(assignment, saved_by_libreoffice(work(formulas), tmp_path))
    assert (codes(result), result.marks["residuals"]) == (["wrong-value", code], places == 12)


def test_libreoffice_is_a_second_opinion(assignment, work, tmp_path):
    require_engine("libreoffice")
    path = work(BEYOND_IRONCALC | {"fitted": "ROUND(MMULT(X_b,theta),1)"})
    (grade,) = xlverify.grade(assignment.folder, path, out=tmp_path).graded
    assert (lost(grade), codes(grade), grade.referred) == (["fitted"], ["rounded-value"], [])


def test_without_a_second_opinion_the_teacher_decides(assignment, work, tmp_path, monkeypatch):
    monkeypatch.setenv("XLVERIFY_LIBREOFFICE", "absent")
    book = xlverify.grade(assignment.folder, work(BEYOND_IRONCALC), out=tmp_path)
    row = next(csv.DictReader(book.csv.read_text("utf-8-sig").splitlines()))
    assert (lost(book.graded[0]), book.graded[0].referred) == ([], ["theta"])
    assert (row["status"], row["score"], row["theta"], row["fitted"]) == ("check by hand", "", "", "1")


def test_a_late_student_joins_the_class(tmp_path):
    for roster in (["ann", "bo"], ["late"]):
        xlverify.assign("three-points", roster=roster, out=tmp_path / "class")
    grades = xlverify.grade(tmp_path / "class", tmp_path / "class/key/bo.xlsx", out=tmp_path).grades
    assert [(grade.id, grade.status) for grade in grades] == [
        ("ann", "missing"),
        ("bo", "graded"),
        ("late", "missing"),
    ]


def test_a_pdf_is_something(assignment, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("2027001 homework.pdf", "kim.pdf", "syllabus.pdf"):
        (tmp_path / "in" / name).write_bytes(b"%PDF")
    shutil.copy(assignment.variants[0].key, tmp_path / "in")
    grades = xlverify.grade(assignment.folder, tmp_path / "in", out=tmp_path).grades
    assert [(grade.id, grade.status, codes(grade)) for grade in grades] == [
        ("kim", "graded", []),
        ("2027001", "could-not-check", ["could-not-check"]),
    ]


@pytest.mark.parametrize("resit", [{"seed": 1}, {"title": "Resit"}])
def test_the_first_sitting_earns_nothing_in_the_resit(tmp_path, resit):
    first = xlverify.assign("study-hours", count=1, out=tmp_path / "first").variants[0].key
    xlverify.assign("study-hours", count=1, out=tmp_path / "resit", **resit)
    files = [first]
    if "seed" in resit:
        files.append(
            edited(first, tmp_path / "s001.xlsx", lambda book: book.defined_names.pop("assignment_id"))
        )
    for grade in xlverify.grade(tmp_path / "resit", files, out=tmp_path).grades:
        assert (grade.id, grade.status, codes(grade)[0]) == ("s001", "could-not-check", "other-assignment")


def test_made_up_data_keeps_the_relations_between_columns(tmp_path):
    years = np.array([1, 3, 4, 6, 9, 12, 15, 20, 22, 30])
    table = {"exper": years, "expersq": years**2, "y": 5 + 0.4 * years - 0.01 * years**2 + np.sin(years)}
    variants = xlverify.assign(table, count=3, out=tmp_path).variants
    for variant in variants:
        X = stored(variant.handout, "X_data")
        assert (X[:, 0] ** 2 == X[:, 1]).all()
    assert len({variant.theta for variant in variants}) == 3
