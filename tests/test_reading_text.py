"""Text files: separators, encodings, and the rows around the table."""

import io
import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xlverify.tables import limits
from xlverify.tables.reading import read_table
from xlverify.text.errors import InputError

BODY = "1,2.5\n2,4.5\n4,7\n"
X, Y = [1, 2, 4], [2.5, 4.5, 7]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "성적.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def names(table):
    return [column.name for column in table.columns]


def values(table, name):
    return table.find(name).numbers().tolist()


@pytest.mark.parametrize("name", ["airquality.csv", "Advertising.csv", "Auto.csv", "GLB.Ts+dSST.csv"])
def test_real_tables_give_the_coefficients_of_r(shared, name):
    expected = json.loads((shared / "tables" / "expected.json").read_text())[name]
    table = read_table(shared / "tables" / name)
    data = np.column_stack([values(table, column) for column in [*expected["x"], expected["y"]]])
    data = data[~np.isnan(data).any(axis=1)]
    theta = np.linalg.lstsq(np.column_stack([np.ones(len(data)), data[:, :-1]]), data[:, -1])[0]
    assert (len(data), table.skipped) == (expected["n"], ())
    np.testing.assert_allclose(theta, expected["coef"], rtol=1e-9)


def test_the_nist_tables_are_read_bit_for_bit(shared):
    for path in (shared / "nist").glob("*.csv"):
        read = np.column_stack([column.numbers() for column in read_table(path).columns])
        np.testing.assert_array_equal(read, np.loadtxt(path, delimiter=",", skiprows=1))


@pytest.mark.parametrize(
    "text",
    [
        "x,y\r1,2.5\r2,4.5\r4,7",
        "x,y\r\r\n1,2.5\r\r\n2,4.5\r\r\n4,7\r\r\n",
        "x;y\n1;2,5\n2;4,5\n4;7\n",
        "1;2,5\n2;4,5\n4;7,0\n",
        "x\ty\n1\t2,5\n2\t4,5\n4\t7\n",
        'x, y\n1, "2,5"\n2, "4,5"\n4, 7\n',
        "sep=;\nx;y\n1;2.5\n2;4.5\n4;7\n",
        "  x     y\n  1   2.5\n  2   4.5\n  4     7\n",
        "# x y\n1 2.5\n2 4.5\n4 7\n",
        "x y\n1 2,5\n2 4,5\n4 7,0\n",
        "full name   x    y\nKim Min Su  1  2.5\nLee Ha      2  4.5\nPark        4    7\n",
        '"x" "y"\n"1" 1 2.5\n"2" 2 4.5\n"3" 4 7\n',
        "   x    y\n0  1  2.5\n1  2  4.5\n2  4  7.0\n",
        "| x | y |\n|---|---|\n| 1 | 2.5 |\n| 2 | 4.5 |\n| 4 | 7 |\n",
        f"```csv\nx,y\n{BODY}```\n",
        f"Marks\n\nx,y\n{BODY}",
        f"Marks, spring term\n\nx,y\n{BODY}",
        f"# Exported: 2025-04-01\n# Source: school, Seoul\nx,y\n{BODY}",
        f"Teacher:,Kim\nDate:,2025-04-01\nx,y\n{BODY}",
        f"Marks,\n,2025. 4. 1.\nx,y\n{BODY}",
        f"x,y\n(h),cm\n{BODY}",
        f"x,y\n{BODY}Source: school, 2025\n\nSee the appendix, page two\n",
        f"Marks\n{BODY}",
        ",,,\n,x,,y\n,1,,2.5\n,,,\n,2,,4.5\n \n,4,,7\n,,,\n",
        "name,marks,,\n,x,y,z\nKim,1,2.5,0\nLee,2,4.5,0\nPark,4,7,1\n",
        'x,y,note\n1,2.5,"two\nlines"\n2,4.5,a;b\n4,7\n',
    ],
)
def test_the_same_table_in_other_forms(read, text):
    table = read(text)
    assert values(table, "x1" if "x1" in names(table) else "x") == X
    assert values(table, "y") == Y


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_korean_encodings(read, encoding):
    assert names(read(f"공부 시간,점수\n{BODY}".encode(encoding))) == ["공부 시간", "점수"]


def test_western_encoding_and_the_option(read):
    data = f"Größe,Preis €\n{BODY}".encode("cp1252")
    assert names(read(data)) == names(read(data, encoding="cp1252")) == ["Größe", "Preis €"]
    with pytest.raises(InputError, match="is not utf-8 text"):
        read(data, encoding="utf-8")
    with pytest.raises(InputError, match="not an encoding"):
        read(data, encoding="klingon")


def test_rows_are_numbered_as_in_the_file(read):
    table = read("Marks\n\nx;y\n1;2,5\n\n2;absent\n4;7\n합계;9,5\n※ 4월 기준\n")
    assert table.row_numbers.tolist() == [4, 6, 7]
    assert [row for row, _ in table.skipped] == [8, 9]
    assert table.how_read == (
        "Read as UTF-8 text separated by semicolons, with the header in row 3 and a decimal comma."
    )
    assert values(table, "x") == X
    with pytest.raises(InputError, match=r'^성적.csv, row 6, column "y": "absent" is not a number'):
        values(table, "y")


@pytest.mark.parametrize(
    ("text", "row"),
    [("name,y\nKim,absent\nLee,1\nPark,2\n", 2), ("name,y\nLee,1\nPark,2\nKim,absent\n", 4)],
)
def test_a_bad_row_at_either_end_is_no_header_and_no_note(read, text, row):
    with pytest.raises(InputError, match=f'row {row}, column "y"'):
        values(read(text), "y")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x,y\n1,"1,234"\n2,"2,500"\n', 1234),
        ("x;y\n1;1,234\n2;2,500\n", 1.234),
        ("x;y\n1,5;1.234\n2;2.500\n", 1234),
        ("x;y\n1.5;1.234\n2;2.500\n", 1.234),
        ("x\ty\n1\t1.234\n2\t2.500\n", 1.234),
        ("x\ty\n1.5\t1,234\n2\t2,500\n", 1234),
        ("y\n1,5\n2,5\n", 1.5),
        ("x\ty\n1\t1,234\n2\t2,500\n", None),
        ("x;y\n1;1.234\n2;2.500\n", None),
        ('x,y\n"1,5",1.234\n2,2.500\n', None),
    ],
)
def test_the_file_settles_the_decimal_mark_or_is_refused(read, text, expected):
    if expected is None:
        with pytest.raises(InputError, match="--decimal"):
            values(read(text), "y")
    else:
        assert values(read(text), "y")[0] == expected


def test_headings(read):
    table = read(",a,a,a_2,,A b\n0,1,2,3,4,5\n1,2,3,4,5,7\n")
    assert names(table) == ["index", "a", "a_3", "a_2", "column5", "A b"]
    assert [column.is_index for column in table.columns] == [True] + [False] * 5
    assert read("x,y,\n5,2,1\n7,3,2\n").columns[-1].is_index
    assert names(read(f"x,y,,\n0,1,,0.93\n{BODY}")) == ["x", "y"]
    assert names(read("country,2019,2020\nKorea,1.5,2\nJapan,3,4\n")) == ["country", "2019", "2020"]
    assert names(read("2019,2020\n1.5,2\n3,4\n")) == ["2019", "2020"]
    assert names(read("2019,2020\n2020,2021\n2021,2023\n")) == ["x1", "y"]
    assert names(read(f"1,2\n{BODY}", header=True)) == ["1", "2"]
    assert read(f"a,b\n{BODY}", header=False).find("y").labels()[0] == "b"
    for doubtful in (f"1,absent\n{BODY}", "0,1\n0.5,1.5\n2.5,3.5\n"):
        with pytest.raises(InputError, match="--header or --no-header"):
            read(doubtful)


def test_find(read):
    table = read("Study Hours,점수,t,T\n1,2,3,4\n")
    assert table.find("studyhours").name == "Study Hours"
    assert table.find("\u110c\u1165\u11b7\u1109\u116e").name == "점수"
    assert table.find("T").name == "T"
    with pytest.raises(InputError, match='any of the columns "t", "T"'):
        table.find("t ")
    with pytest.raises(
        InputError, match=r'Did you mean "Study Hours"\? Its columns are "Study Hours", "점수"'
    ):
        table.find("study huors")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("007\n012\n019\n", ["007", "012", "019"]),
        ("학번\n007\n012\n", ["007", "012"]),
        ("1\n2\n3\n", ["1", "2", "3"]),
        ("김철수\n이영희\n", ["김철수", "이영희"]),
        ("1학년 3반\n이름\n김철수\n\n이영희\n", ["김철수", "이영희"]),
        ("Student name\nMin\nAnn Lee\nSum\nNa\n", ["Min", "Ann Lee", "Sum", "Na"]),
        ("Student 1\nStudent 2\n", ["Student 1", "Student 2"]),
        ('"Lee, Ann"\n"Kim, Bo"\n', ["Lee, Ann", "Kim, Bo"]),
        ("Ann\n", ["Ann"]),
    ],
)
def test_rosters(read, text, expected):
    (column,) = read(text).columns
    assert column.labels() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff \n,,\n", "is empty"),
        ("x,y\n", "no rows under it"),
        (bytes(range(256)) * 4, "not a table"),
        ("<html><table></table></html>", "not a table"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        ('x,y,n\n1,2,"a\n2,3,b\n3,5,c\n', "row 2: a quotation mark"),
        ("x,y\n1,900\n2,1,200\n3,950\n", "row 3: 3 cells"),
        ("x,y\n1,2,5\n2,3,5\n3,4,5\n", "row 2: 3 cells"),
        ("x  z  y\n1  2  3\n2     5\n3  1  4\n", "row 3: 2 cells"),
        ("x,y\n" + "1,2\n" * (limits.MAX_FILE_ROWS + 5), "limit of 200,000 rows"),
        ("1," * limits.MAX_COLUMNS + "1\n", "2,001 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_get_a_message(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_bad_paths_and_sizes(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        read(BODY)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"점수,y\n{BODY}".encode("cp949"))))
    table = read_table("-")
    assert (table.source, values(table, "점수")) == ("standard input", X)


PIECES = [*',,,;\t "\n\n\n|#', "1", "2.5", "0", "x", "NA", "Total", "Max", "2025-04-01", "(", "1e999", "합계"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from([None, True, False]))
def test_any_text_gives_a_table_or_a_message(read, text, header):
    with suppress(InputError):
        table = read(text, header=header)
        assert len(set(names(table))) == len(table.columns) > 0
        for column in table.columns:
            assert len(column.labels()) == len(table.row_numbers) > 0
            with suppress(InputError):
                assert not np.isinf(column.numbers()).any()
            with suppress(InputError):
                column.dates()


def test_text_is_read_without_pandas_or_calamine(tmp_path):
    (tmp_path / "t.csv").write_text(BODY)
    code = (
        "import sys; from xlverify.tables.reading import read_table;"
        "read_table(sys.argv[1]).find('y').numbers();"
        "assert not {'pandas', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "t.csv"], check=True)
