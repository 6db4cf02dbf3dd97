import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from books import OZONE, cells, printed_words, stale_cells, stored
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula

from xlverify.workbook import rules
from xlverify.workbook.area import Area, column_letters, column_number


def test_formula_cells_hold_values_for_other_readers(quick):
    path = quick.build(**OZONE).workbook
    formulas, values = (openpyxl.load_workbook(path, data_only=flag) for flag in (False, True))
    calculated = [
        cell for sheet in formulas for row in sheet.iter_rows() for cell in row if cell.data_type == "f"
    ]
    assert len(calculated) > 30
    assert all(values[cell.parent.title][cell.coordinate].value is not None for cell in calculated)
    assert stored(path, "equation") == "Ozone = −146.995 + 2.4287 × Temp"
    numbers = pd.read_excel(path, "Rows", header=3, engine="openpyxl")
    assert numbers["fitted"].iloc[0] == pytest.approx(-146.99549097319814 + 67 * 2.42870330487003)


def test_inputs_keep_all_seventeen_digits(quick):
    x = np.array([0.1 + 0.2, 1 / 3, 2 / 7, 1e-7 / 3])
    assert np.array_equal(stored(quick.build(x, [1, 2, 4, 3]).workbook, "X_data").ravel(), x)


def test_the_chart_follows_the_cells_and_has_titled_axes(quick):
    path = quick.build(**OZONE).workbook
    book = openpyxl.load_workbook(path)
    with zipfile.ZipFile(path) as archive:
        chart = archive.read("xl/charts/chart1.xml").decode()
    for name in ("X_data", "y_data", "curve_y"):
        assert book.defined_names[name].attr_text in chart
    assert {"Ozone", "Temp"} <= set(re.findall(r"<a:t>([^<]*)", chart))
    assert book.sheetnames[0] == "Summary" and book["Data"].freeze_panes == "A5"


@pytest.mark.parametrize("header", ["=1+1", "<b>", "$x$", 'say "a" & {b}', "@SUM(A1)", "기온 (°C)", "#N/A x"])
def test_a_header_stays_text(quick, header):
    result = quick.build({header: [1, 2, 3, 5], "y": [2, 1, 4, 4]})
    book = openpyxl.load_workbook(result.workbook)
    above = cells(book, "X_data")[0][0].offset(-1, 0)
    assert (above.value, above.data_type) == (header, "s")
    assert stored(result.workbook, "equation").endswith(header)
    assert quick.verify(result.workbook).terms == ("intercept", header)


def test_columns_allow_for_wide_characters(quick):
    name = "하루 평균 공부한 시간"
    book = openpyxl.load_workbook(quick.build({name: [1, 2, 3], "y": [2, 1, 4]}).workbook)
    assert book["Data"].column_dimensions["B"].width >= 21


def saved_with(formula="=1", name="data", sheet="Sheet"):
    book = openpyxl.Workbook()
    book.active.title = sheet
    book.defined_names[name] = DefinedName(name, attr_text=f"'{sheet}'!$A$1:$BA$53")
    book.defined_names["other"] = DefinedName("other", attr_text=f"'{sheet}'!$A$1")
    book.active["A60"] = formula
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


@pytest.mark.filterwarnings("ignore:Title is more")
@pytest.mark.parametrize(
    ("details", "problem"),
    [
        ({"formula": "=MMULT(other, other)"}, "needs an array"),
        ({"formula": "=SUM(data*2)"}, "needs an array"),
        ({"formula": "=ABS(A1:A3)"}, "needs an array"),
        ({"formula": "=LET(a, 1, a)"}, "not on the list"),
        ({"formula": ArrayFormula("A60", "=MUNIT(1)")}, "not on the list"),
        ({"formula": ArrayFormula("A60", "=MINVERSE(data)")}, "too large"),
        ({"formula": "=" + "1+" * 4096 + "1"}, "too long"),
        ({"formula": '="' + "a" * 256 + '"'}, "too long"),
        *(({"name": name}, "not allowed") for name in ["X1", "R2", "SSE1", "r", "c", "R1C1", "세타"]),
        ({"name": "OTHER"}, "twice"),
        ({"sheet": "s" * 32}, "not allowed"),
    ],
)
def test_excel_s_rules_catch(details, problem):
    with pytest.raises(rules.RuleError, match=problem):
        rules.enforce(saved_with(**details))


def test_excel_s_rules_allow_plain_formulas():
    assert not list(rules.violations(saved_with('=IF(SUM(data, A1:A3)>other, "MMULT(", SUMSQ(data))')))


@given(st.text("ab '한!", min_size=1), st.integers(1, 10**6), st.integers(1, 16_000), st.integers(1, 99))
def test_addresses_read_back(sheet, row, column, size):
    area = Area(sheet, row, column, size, 100 - size)
    assert Area.parse(area.reference()) == area
    assert column_letters(column) == openpyxl.utils.get_column_letter(column)
    assert column_number(column_letters(column)) == column


@pytest.mark.parametrize(
    ("rows", "options"),
    [(16_500, {}), (300, {"method": "qr"}), (300, {"method": "svd"}), (300, {"method": "gd"})]
    + [(300, {"model": "time-series", "lags": lags, "season": 4}) for lags in (1, 45)],
)
def test_stored_values_of_long_blocks_are_the_engine_s(quick, rows, options):
    table = np.random.default_rng(rows).normal(size=(rows, 3))
    assert stale_cells(quick.build(table, **options).workbook) == []


def test_a_chart_stores_its_points(quick):
    x, y = [1.5, 2, 4, 7], [-3, 0.25, 8, 9]
    series = openpyxl.load_workbook(quick.build(x, y).workbook)["Summary"]._charts[0].series
    assert [[point.v for point in each.numRef.numCache.pt] for each in (series[0].xVal, series[0].yVal)] == [
        x,
        y,
    ]
    assert len(series[1].yVal.numRef.numCache.pt) == 41


@pytest.mark.parametrize(("unit", "label"), [(1, "-20"), (1e6, "-20,000,000")])
def test_axes_keep_their_minus_signs(quick, tmp_path, unit, label):
    path = quick.build([1, 2, 3, 4], np.array([-37, -11, 16, 33]) * unit).workbook
    assert label in printed_words(path, tmp_path)
