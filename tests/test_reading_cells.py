"""Numbers, labels and dates in the spellings that people use."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xlverify.tables.reading import read_table
from xlverify.text.errors import InputError


def column(*cells, **options):
    return read_table({"v": cells, "other": ["a"] * len(cells)}, **options).find("v")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["-.18", "+2.", "1e3", " 7 "], [-0.18, 2, 1000, 7]),
        (["20518,375", "1,250"], [20518.375, 1.25]),
        (["3,250,118", "1,250"], [3250118, 1250]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\xa0234,5", "2\u202f000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["0,125", "1,125"], [0.125, 1.125]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["₩1,000", "2,500원", "\\300", "￦40"], [1000, 2500, 300, 40]),
        (["$1,200", "($5.50)", "$(6)", "-$7", "$-8"], [1200, -5.5, -6, -7, -8]),
        (["12,5 €", "−3 €"], [12.5, -3]),
        (["12%", "0.7 %", "(1.1%)", "0"], [0.12, 0.007, -0.011, 0]),
        (["７．４", "－２"], [7.4, -2]),
        (["1,5E+03", "2"], [1500, 2]),
        ([2.5, "3", 4], [2.5, 3, 4]),
        (["NA", "NaN", "?", "***", "-", "#N/A", "", " ", None, "1"], [np.nan] * 9 + [1]),
    ],
)
def test_spellings_of_numbers(cells, expected):
    assert column(*cells).is_numeric
    np.testing.assert_array_equal(column(*cells).numbers(), expected)


@pytest.mark.parametrize(
    "cell",
    [
        "absent",
        "1_000",
        "10²",
        "½",
        "1 2",
        "5-",
        "--5",
        "(5",
        "(-5)",
        "1.2.3",
        "<5",
        "3kg",
        "#DIV/0!",
        "0x1F",
    ],
)
def test_other_text_is_refused_with_its_place(cell):
    values = column("1", cell, "3")
    assert values.is_numeric
    with pytest.raises(InputError) as refusal:
        values.numbers()
    assert str(refusal.value).startswith(f'the data, row 2, column "v": "{cell}" is not a number.')


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "inf"], {}, "infinite"),
        (["1", "1e999"], {}, "infinite"),
        ([1.0, -np.inf], {}, "infinite"),
        ([1, 10**400], {}, "infinite"),
        (["1,234", "17"], {}, "1234 with a decimal point and 1.234 with a decimal comma.*--decimal"),
        (["1,234", "2.345"], {}, "--decimal"),
        (["1,5", "2.5"], {}, "another decimal mark"),
        (["12%", "15"], {}, "another unit"),
        (["$12", "€15"], {}, "another unit"),
        (["1.5", "2"], {"decimal": "comma"}, "--decimal comma"),
    ],
)
def test_doubtful_numbers_are_refused(cells, options, message):
    with pytest.raises(InputError, match=message):
        column(*cells, **options).numbers()


def test_the_option_settles_the_decimal_mark():
    assert column("1,234", decimal="point").numbers() == [1234]
    assert column("1,234", decimal="comma").numbers() == [1.234]
    assert column("1.234", decimal="comma").numbers() == [1234]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float_survives_either_mark(value):
    assert column(repr(value)).numbers() == [value]
    assert column(repr(value).replace(".", ","), decimal="comma").numbers() == [value]


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=4), st.integers(0, 4), st.booleans())
def test_grouped_numbers_are_right_or_refused(integers, places, is_european):
    values = [float(f"{integer}e-{places}") for integer in integers]
    cells = [f"{value:,.{places}f}" for value in values]
    if is_european:
        cells = [cell.translate(str.maketrans(".,", ",.")) for cell in cells]
    table = {"v": cells, "other": ["0,5" if is_european else "0.5"] * len(cells)}
    assert list(column(*cells, decimal="comma" if is_european else "point").numbers()) == values
    try:
        assert list(read_table(table).find("v").numbers()) == values
    except InputError as refusal:
        assert "--decimal" in str(refusal)


def test_labels():
    labels = column(" 007 ", 3.0, "\u1100\u1175\u11b7", "NA", "Na", "None", np.nan).labels()
    assert labels == ["007", "3", "김", None, "Na", "None", None]
    assert not column("a", "b", "3").is_numeric
    assert not column("", "NA").is_numeric


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-04-01", "2025/4/1", "2025. 4. 1.", "2025.04.01", "2025년 4월 1일", "25년4월1일 (화)"),
        *("2025년 4월 1일 화요일", "2025-04", "2025. 4.", "2025년 4월", "4/2025", "2025M04"),
        *("2025Q2", "2025-q2", "Q2 2025", "2Q25", "2025년 2분기", "2025.2/4", "2025년 2/4분기"),
        *("1 April 2025", "Tue, April 1st, 2025", "01-Apr-25", "Apr 2025", "Apr-25", "2025 Apr"),
        *("2025-04-01T00:00:00+09:00", "2025-03-31 24:00", datetime(2025, 4, 1)),
    ],
)
def test_spellings_of_dates(cell):
    assert column(cell, "").is_dates
    assert column(cell, "").dates() == [datetime(2025, 4, 1), None]


@pytest.mark.parametrize(
    "cell",
    ["2025-04-13T15:05Z", "4/13/2025 3:05 PM", "2025. 4. 13. 오후 3:05:00", "2025년 4월 13일 15시 5분"],
)
def test_times_of_day(cell):
    assert column(cell).dates() == [datetime(2025, 4, 13, 15, 5)]


def test_numbers_are_dates_only_when_asked():
    assert not column("20250401", "2025").is_dates
    assert column("20250401", "202505", 2026.0).dates() == [
        datetime(2025, 4, 1),
        datetime(2025, 5, 1),
        datetime(2026, 1, 1),
    ]
    assert [date.month for date in column(2025.09, 2025.1, 2025.11).dates()] == [9, 10, 11]
    with pytest.raises(InputError, match="not a date"):
        column(2025.0, 2025.5).dates()


def test_day_and_month_are_settled_by_the_column_or_the_option():
    assert column("01/02/2024", "13/02/2024").dates()[0] == datetime(2024, 2, 1)
    assert column("01/02/2024", "01/13/2024").dates()[0] == datetime(2024, 1, 2)
    assert column("24.01.02", date_order="ymd").dates() == [datetime(2024, 1, 2)]
    with pytest.raises(InputError, match=r"2024-02-01 \(dmy\), 2024-01-02 \(mdy\).*--date-order"):
        column("01/02/2024").dates()
    with pytest.raises(InputError, match="row 2"):
        column("13/02/2024", "02/13/2024").dates()
    with pytest.raises(InputError, match="not a date"):
        column("2025-02-30").dates()


def test_a_change_of_offset_keeps_the_hours_even():
    assert column("2025-03-30T01:00+01:00", "2025-03-30T03:00+02:00").dates() == [
        datetime(2025, 3, 30, 0),
        datetime(2025, 3, 30, 1),
    ]
