"""Edits that leave each formula right can still make a workbook say something false."""

import numpy as np
import openpyxl
import pytest
from books import cells, codes, edited, plant, recalculated, stored

import xlverify
from xlverify.report.pages import render

TABLE = {"price": [3, 5, 4, 8, 7, 9, 2], "stars": [1, 4, 2, 2, 5, 3, 4], "y": [9, 14, 10, 13, 19, 17, 12]}


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    return xlverify.build(TABLE, out=tmp_path_factory.mktemp("edited")).workbook


@pytest.fixture
def after(quick, tmp_path):
    return lambda path, change: quick.verify(edited(path, tmp_path / "edited.xlsx", change))


def test_a_series_sorted_backwards(quick, after, tmp_path):
    def sort(book):
        rows = list(book["Data"].iter_rows(min_row=5))
        for row, values in zip(rows, [[cell.value for cell in row] for row in rows][::-1], strict=True):
            for cell, value in zip(row, values, strict=True):
                cell.value = value

    result = after(quick.build({"y": TABLE["y"]}, model="time-series").workbook, sort)
    assert (result.verdict, codes(result)[0]) == ("mismatch", "out-of-order")
    assert recalculated(tmp_path / "edited.xlsx", "order_status")[0].startswith("✗")


@pytest.mark.parametrize("columns", ["BC", "CD"])
@pytest.mark.parametrize(
    ("top", "verdict", "code"), [(4, "mismatch", "header-changed"), (5, "unreliable", "columns-swapped")]
)
def test_swapped_columns(book, after, columns, top, verdict, code):
    def swap(book):
        for row in range(top, 12):
            one, other = (book["Data"][f"{column}{row}"] for column in columns)
            one.value, other.value = other.value, one.value
        book["Data"][f"{columns[0]}11"].value *= 1.05

    result = after(book, swap)
    assert (result.verdict, codes(result)[0]) == (verdict, code)


def test_a_renamed_column_is_a_remark(book, after):
    result = after(book, lambda book: book["Data"].__setitem__("B4", "가격"))
    assert (result.verdict, codes(result)) == ("verified", ["header-changed"])


@pytest.mark.parametrize(
    ("row", "verdict", "mark"),
    [
        ([None, "=B11+1", "=C11", "=20+1"], "mismatch", "✗"),
        (["new", 4, 4, 15], "mismatch", "✗"),
        ([None, 4, 4], "mismatch", "✓"),
        (["updated", 2026], "verified", "✓"),
        ([None, "sample of", 7], "verified", "✓"),
        (["mean", "=AVERAGE(B5:B11)", "=AVERAGE(C5:C11)", "=AVERAGE(y_data)"], "verified", "✗"),
    ],
)
def test_rows_under_the_data(book, after, tmp_path, row, verdict, mark):
    result = after(book, lambda book: [book["Data"].cell(13, at, value) for at, value in enumerate(row, 1)])
    assert (result.verdict, recalculated(tmp_path / "edited.xlsx", "data_status")[0][0]) == (verdict, mark)
    assert ("live-check" in codes(result)) == (mark == "✗")


def test_a_cross_on_the_summary_is_reported(book, after):
    result = after(book, lambda book: setattr(cells(book, "tolerance")[0][0], "value", -1))
    assert result.verdict == "unreliable" and "✗ The inverse" in " ".join(
        each.message for each in result.problems
    )


def test_a_failing_report_claims_nothing_of_the_fit(quick, tmp_path):
    exact = quick.build([1, 2, 3, 4], [3, 5, 7, 9]).workbook
    faulty = plant(exact, tmp_path / "a.xlsx", "theta", "wrong")
    result = quick.verify(faulty)
    page = render("report.md.j2", result=result, workbook_link=None, folder="", pictures={}).decode()
    assert result.verdict == "mismatch" and not [
        words for words in ("fit is exact", "No other θ") if words in page
    ]


def test_a_long_table_is_charted_from_end_to_end(quick):
    x = np.arange(6000.0)
    path = quick.build(x, x + np.sin(x)).workbook
    points = openpyxl.load_workbook(path)["Summary"]._charts[0].series[0]
    across, up = (
        np.array([point.v for point in each.numRef.numCache.pt]) for each in (points.xVal, points.yVal)
    )
    assert (across[0], across[-1], np.diff(across).max()) == (0, 5999, 7)
    assert up == pytest.approx(across + np.sin(across))


def test_category_cells_are_text(quick):
    table = {"age": ["1-2", "3", "1-2", "3", "3"], "gear": [3, 4, 4, 3, 4], "y": [1, 3, 2, 5, 4]}
    path = quick.build(table, x=["age", "gear"], categorical=["age", "gear"]).workbook
    book = openpyxl.load_workbook(path)
    assert [(cell.value, cell.number_format) for cell in cells(book, "X_data")[1]] == [
        ("3", "@"),
        (4, "General"),
    ]
    assert cells(book, "X_new")[0][0].number_format == "@" and stored(path, "data_status").startswith("✓")
