"""Workbooks, and data that is already in Python."""

import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from xlverify.tables import sheets
from xlverify.tables.reading import read_table
from xlverify.text.errors import InputError


@pytest.fixture
def book(tmp_path):
    workbook = openpyxl.Workbook()
    marks = workbook.create_sheet("성적")
    rows = [
        ["1학기 성적"],
        [],
        ["반", "날짜", "x", "y", "z"],
        [3, date(2025, 4, 1), 1, "2.5", "#DIV/0!"],
        [3, datetime(2025, 4, 2, 9, 30), "2", "#N/A", 1],
        [4, None, 4, 7, 2],
        ["합계", None, 7, 9.5, 3],
    ]
    for row_number, row in enumerate(rows, 2):
        for column_number, value in enumerate(row, 3):
            marks.cell(row_number, column_number, value)
    other = workbook.create_sheet("Other")
    for row in (["a", "b"], [1, 2]):
        other.append(row)
    workbook.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_a_table_anywhere_on_the_first_sheet_that_has_one(book):
    table = read_table(book)
    assert table.row_numbers.tolist() == [5, 6, 7]
    assert [row for row, _ in table.skipped] == [8]
    assert 'sheet "성적" of an xlsx workbook, with the header in row 4' in table.how_read
    assert table.find("반").labels() == ["3", "3", "4"]
    assert table.find("날짜").dates() == [datetime(2025, 4, 1), datetime(2025, 4, 2, 9, 30), None]
    np.testing.assert_array_equal(table.find("x").numbers(), [1, 2, 4])
    np.testing.assert_array_equal(table.find("y").numbers(), [2.5, np.nan, 7])
    with pytest.raises(InputError, match='row 5, column "z": "#DIV/0!"'):
        table.find("z").numbers()
    with pytest.raises(InputError, match=r'--sheet.*"Other"'):
        table.find("b")


def test_choosing_a_sheet(book):
    for sheet in ("Other", " other", "3"):
        assert read_table(book, sheet=sheet).find("b").numbers() == [2]
    with pytest.raises(InputError, match=r'no sheet "x".*"성적"'):
        read_table(book, sheet="x")
    with pytest.raises(InputError, match="is empty"):
        read_table(book, sheet="Sheet")


def test_a_workbook_that_unpacks_past_the_limit(book, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more"):
        read_table(book)


def test_a_stray_cell_in_the_far_corner(book):
    workbook = openpyxl.load_workbook(book)
    workbook["성적"]["XFD1048576"] = "a"
    workbook.save(book)
    with pytest.raises(InputError, match="too many cells"):
        read_table(book)


def test_a_zip_that_is_no_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("a.txt", "a")
    with pytest.raises(InputError, match="not a workbook"):
        read_table(tmp_path / "a.xlsx")


def test_a_dataframe_with_its_index():
    frame = pd.DataFrame(
        {
            "x": pd.array([1, None], dtype="Int64"),
            "g": ["a", None],
            "t": pd.to_datetime(["2025-04-01", None]),
        },
        index=pd.period_range("2025Q1", periods=2, freq="Q"),
    )
    index, x, group, time = read_table(frame).columns
    assert index.is_index and index.is_dates and not x.is_index
    assert index.dates() == [datetime(2025, 1, 1), datetime(2025, 4, 1)]
    np.testing.assert_array_equal(x.numbers(), [1, np.nan])
    assert group.labels() == ["a", None]
    assert time.dates() == [datetime(2025, 4, 1), None]
    assert len(read_table(frame.reset_index(drop=True)).columns) == 3
    assert read_table(frame.set_index("g")).find("g").is_index


@pytest.mark.parametrize("container", [list, np.array])
def test_rows_are_named_by_position(container):
    table = read_table(container([[1, 5, 0.1], [2, 3, 0.2]]))
    assert [column.name for column in table.columns] == ["x1", "x2", "y"]
    assert table.find("y").numbers().tolist() == [0.1, 0.2]
    assert table.row_numbers.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "y": [1]}, '"y" has 1 values'),
        ({"x": 1}, "not a list of values"),
        ([[1, 2], [1]], "Row 2"),
        ([1, 2], "not a table"),
        (None, "not a table"),
        ({}, "no observations"),
        (np.empty((0, 2)), "no observations"),
        (np.empty((200_001, 2)), "200,000 rows"),
    ],
)
def test_bad_data_gets_a_message(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)
