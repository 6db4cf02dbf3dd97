"""Rows that sum up other rows are set aside, observations are not, and a doubt is a question."""

import numpy as np
import openpyxl
import pytest
from books import saved_by_libreoffice

import xlverify
from xlverify.tables.reading import read_table

ROWS = "name,x,y\na,12,31\nb,17,44\nc,25,58\nd,9,30\ne,31,77\n"
PAIRS = "x,y\n12,31\n17,44\n25,58\n9,30\n31,77\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tmp_path / "t.csv"

    return save


def outcome(table):
    return [row for row, _ in table.skipped], [row for row, _ in table.doubts]


@pytest.mark.parametrize(
    ("text", "aside"),
    [
        (f"{ROWS}Total,94,240\n", [7]),
        (f"{ROWS}\n합 계,94,240\n평균,18.8,48\n", [8, 9]),
        (f"{ROWS}Mean,18.8,48\nStd. Dev.,9.12,19.8\nn,5,5\n", [7, 8, 9]),
        (f"{ROWS}Min,9,30\nMax,31,77\nMedian,17,44\n", [7, 8, 9]),
        (f"{ROWS}count,5,5\nmean,18.8,48\nstd,9.1214,19.8116\n25%,12,31\n75%,25,58\n", [7, 8, 9, 10, 11]),
        (f"{ROWS}STDEV.S,9.12,19.81\n", [7]),
        (f"{ROWS}Écart type,9.121,19.812\n", [7]),
        (f"{ROWS}Highest score,31,77\nLowest score,9,30\nClass median,17,44\n", [7, 8, 9]),
        (f"{ROWS}Moyenne,18.8,48\n", [7]),
        (f"{ROWS}Total_sales,94,240\n", [7]),
        (f"{ROWS},94,240\n", [7]),
        (f"{PAIRS}Total,240\n", [7]),
        (f"{PAIRS}94,240\n", [7]),
        (f"{PAIRS}94,240\n18.8,48\n", [7, 8]),
        (f"{PAIRS}\n18.8,48\n", [8]),
        ("n,x,y\na,1,2\nb,2,4\n,3,6\n", [4]),
        ("n,x,y\na,1,2\nb,2,4\n소계,3,6\nc,5,1\n소계,5,1\n총계,8,7\n", [4, 6, 7]),
        ("n,x,y\n전체,8,7\na,1,2\nb,2,4\nc,5,1\n", [2]),
        (
            "시도,인구,실업률\n전국,17603,3.1\n서울,9411,3.6\n부산,3317,2.9\n대구,2363,2.4\n경북,2512,2.2\n",
            [2],
        ),
        (
            "sex,x,y\n계,30,9\n남,10,4\n여,20,5\n계,70,8\n남,45,7\n여,25,1\n계,9,9\n남,4,3\n여,5,6\n",
            [2, 5, 8],
        ),
        ("g,x,y\na,10,21\nb,21,40\nMean,15.5,30.5\nc,40,75\nd,55,90\nMean,47.5,82.5\n", [4, 7]),
        (
            "n,x,y\n동부,4711,903\n가,1200,411\n나,2304,107\n다,1207,385\n라,977,55\n마,1410,372\n바,87,9\n",
            [2],
        ),
    ],
)
def test_summaries_are_set_aside(saved, text, aside):
    assert outcome(read_table(saved(text))) == (aside, [])


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n2,4\n3,6\n",
        "x,y\n1,2\n2,3\n3,5\n",
        "x,y\n-2,-4\n-1,-2\n1,2\n2,4\n0,0\n",
        "x,y\n" + "".join(f"{2**k},{3 * 2**k}\n" for k in range(14)),
        f"{ROWS}TotalEnergies,40,90\n",
        f"{ROWS}Max,40,90\nKim Min,3,12\nSD,8,25\n",
        "n,x,y\nGood,1,2\nAverage,2,4\nPoor,5,1\nAverage,3,3\n",
        "n,x,y\n합계,1,2\n합계,2,4\n합계,5,1\n",
        "q,x,y\nQ1,1,2\nQ2,2,4\nQ3,5,1\nQ4,3,3\nQ1,7,9\n",
        "x,y\n12,31\n17,44\n\n25,58\n9,30\n\n31,77\n4,11\n",
        "a,b,c,y\n"
        + "".join(f"{k & 1},{k >> 1 & 1},{k >> 2},{k * k}\n" for k in range(8))
        + "0.5,0.5,0.5,9\n",
    ],
)
def test_observations_stay(saved, text):
    assert outcome(read_table(saved(text))) == ([], [])


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("load,length\n50,11\n100,19\n150,31\n300,61\n", 5),
        ("conc,light\n0,0.002\n5,0.101\n10,0.198\n15,0.304\n20,0.399\n50,1.004\n", 7),
        ("n,x,y\n00 전 국,3.1,5.5\na,1.2,4\nb,4.4,9\nc,2.9,3\n", 2),
        (f"{ROWS}Std. deviation,7,25\n", 7),
        (f"{ROWS}Average,7,20\n", 7),
        (f"{ROWS}\nslope,2.1,8.2\n", 8),
        (f"{ROWS}Total,94,240\nslope,2.1,8.2\n", 8),
        ("n,x,y\n전국,3.1,5.5\na,1.2,4\nb,4.4,9\nc,2.9,3\n", 2),
        ("n,x,y\na,1,2\nNorth Total,20,41\nb,2,4\nc,5,1\n", 3),
    ],
)
def test_mixed_evidence_is_a_question(saved, quick, text, row):
    path = saved(text)
    with pytest.raises(xlverify.InputError, match=f"row {row} .*--keep-rows {row} or --drop-rows {row}"):
        quick.build(path)
    kept, dropped = quick.build(path, keep_rows=row), quick.build(path, drop_rows="doubtful")
    assert kept.rows == dropped.rows + 1 and row in dict(dropped.left_out)


def test_a_doubt_about_an_unused_row_is_no_question(saved, quick):
    assert quick.build(saved(f"{ROWS}\nslope,,2.1\n")).rows == 5


def test_a_formula_is_evidence(tmp_path):

    book = openpyxl.Workbook()
    for row in [("x", "y"), (12, 31), (17, 44), (25, 58), (9, 30), (31, 77)]:
        book.active.append(row)
    book.active.append(["=STDEV(A2:A6)", "=STDEV(B2:B6)"])
    book.active.append(["=SLOPE(B2:B6,A2:A6)", "=INTERCEPT(B2:B6,A2:A6)"])
    book.save(tmp_path / "t.xlsx")
    table = read_table(saved_by_libreoffice(tmp_path / "t.xlsx", tmp_path))
    assert outcome(table) == ([7], [8]) and "formula" in table.skipped[0][1]


@pytest.mark.parametrize("seed", range(4))
def test_chance_sets_no_observation_aside(seed):
    random, questions = np.random.default_rng(seed), 0
    for _ in range(150):
        rows, places = random.integers(4, 60), random.integers(0, 3)
        x = np.sort(random.lognormal(random.uniform(0, 5), 0.7, rows)).round(places)
        table = {"x": x, "y": (3 + 2 * x + random.normal(0, 0.2 * x.std(), rows)).round(places)}
        table["smoker"] = random.choice(["Y", "N"], rows)
        table["rating"] = random.choice(["Good", "Poor", "Fair"], rows)
        aside, doubtful = outcome(read_table(table))
        assert aside == []
        questions += bool(doubtful)
        table = {name: [*table[name], table[name].sum().round(places)] for name in ("x", "y")}
        aside, doubtful = outcome(read_table(table))
        assert rows + 1 in aside + doubtful
        questions += rows >= 8 and bool(doubtful)
    assert questions <= 2


def test_the_console_gives_each_reason(cli, saved):
    out = cli("build", saved(f"{ROWS}f,,3\nMean,18.8,40.5\nSD,9.12,25.5\n")).out
    assert all(words in out for words in ('no value in "x". Rows: 7.', '"Mean"', '"SD"', "means", "spread"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"drop_rows": "x"}, "not a list"),
        ({"drop_rows": 1}, "not a row"),
        ({"keep_rows": 3, "drop_rows": "2-4"}, "both"),
    ],
)
def test_bad_lists_of_rows(saved, options, words):
    with pytest.raises(xlverify.InputError, match=words):
        read_table(saved(ROWS), **options)


def test_a_sure_summary_can_be_kept_and_any_row_dropped(saved):
    table = read_table(saved(f"{ROWS}Total,94,240\n"), keep_rows=[7], drop_rows=["2,4-5"])
    assert table.row_numbers.tolist() == [3, 6, 7]


def test_a_dash_among_labels_is_a_level(saved, quick):
    result = quick.build(saved("g,x,y\n-,1,2\n++,2,5\n-,3,5\n++,4,9\n-,-,3\n++,6,12\n"), x=["x", "g"])
    assert (result.rows, result.terms) == (5, ("intercept", "x", "g[-]"))


def test_a_category_need_not_be_named_twice(quick):
    table = {"x": [1, 2, 3, 4, 5, 7], "g": [1, 2, 3, 1, 2, 3], "y": [2, 5, 4, 6, 9, 9]}
    for model in ("linear", "time-series"):
        assert quick.build(table, x="x", categorical="g", model=model).terms[-2:] == ("g[2]", "g[3]")


def test_a_repeated_option_is_refused(cli, saved):
    run = cli("build", saved(ROWS), "--y", "x", "--y", "y")
    assert run.code == 2 and "--y takes one value" in run.err


def test_the_names_asked_for_find_the_header(saved, quick):
    with pytest.raises(xlverify.InputError, match='row 3, column "age"'):
        quick.build(saved("who,age,mark\n\nAnn,unknown,ill\nBo,2,5\nCy,3,8\nDi,5,9\n"), y="mark")


@pytest.mark.parametrize("header", ["dose,10,20", "250,500,750"])
def test_numbers_as_names_are_a_question(saved, header):
    first = "s" if header[0] == "d" else "0."
    with pytest.raises(xlverify.InputError, match="--header"):
        read_table(saved(header + "\n" + "".join(f"{first}{k},{k}.5,1{k}.25\n" for k in range(1, 6))))
