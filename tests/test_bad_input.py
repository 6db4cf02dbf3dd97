"""One clear message, exit 2, and nothing written or lost."""

import json
from pathlib import Path

import pytest
from books import typed

GOOD = "x,y\n1,2\n2,3\n3,7\n"


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ("Temp,Ozone\n1,2\n2,3\n3,7\n", ["--y", "Ozon"], ['"Ozon"', '"Ozone"']),
        ("x,y\n1,2\n2,absent\n3,7\n4,1\n", [], ["row 3", '"y"', '"absent"']),
        ("x,y\n1,2\ninf,3\n3,7\n4,1\n", [], ["row 3", '"x"']),
        ("a,b,y\n1,2,3\n2,1,5\n", [], ["too few rows"]),
        ("a,b,y\n1,5,3\n2,5,5\n3,5,4\n4,5,9\n", [], ['"b"', "constant"]),
        (
            "a,b,c,d,y\n.1,.2,7,.3,1\n.7,.1,3,.8,2\n.3,.3,1,.6,4\n.9,.4,8,1.3,3\n.2,.9,2,1.1,7\n",
            [],
            ['"d"', '"a", "b",'],
        ),
        ("x,y\n1,2\n2,2\n3,2\n", [], ['"y"', "constant"]),
        ("a,b,c\n1,2,3\n2,1,5\n3,3,3\n4,1,1\n", [], ["--y", '"a", "b", "c"']),
        ("x,y\n1e200,2\n2e200,3\n3e200,7\n", [], ['"x"', "too large"]),
        ("x,y\n1,no\n2,yes\n3,no\n", [], ["--model logistic"]),
        ("a,b,y\n1,2,3\n", ["--x", "a,b"], ["--x a --x b"]),
        (GOOD, ["--predict", "1,2"], ["2 values", "needs 1"]),
        (GOOD, ["--predict", "many"], ['"many"']),
        (GOOD, ["--x", "y"], ["twice"]),
        (GOOD, ["--digits", "40"], ["--digits", "15"]),
        (GOOD, ["--guess", "1"], ["--guess", "intercept, x"]),
        (GOOD, ["--engine", "excel"], ["saved"]),
        (GOOD, ["--lang", "xx"], ["--lang"]),
        (GOOD, ["--colour"], ["--colour", "--help"]),
        ("", [], ["table.csv"]),
    ],
)
def test_refusals(cli, table, options, words):
    Path("table.csv").write_text(table)
    run = cli("build", "table.csv", *options)
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert all(word in run.err for word in words), run.err
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


@pytest.mark.parametrize("content", [None, b"", b"not a workbook", b"PK\x05\x06" + bytes(18)])
def test_unreadable_workbooks(cli, content):
    if content is not None:
        Path("book.xlsx").write_bytes(content)
    run = cli("verify", "book.xlsx")
    assert run.code == 2 and "book.xlsx" in run.err
    assert not Path("output").exists()


def built(cli, *options):
    Path("table.csv").write_text(GOOD)
    return Path(json.loads(cli("build", "table.csv", "--json", *options).out)["workbook"])


def test_only_the_same_options_replace_files(cli):
    first = built(cli)
    assert built(cli) == first == Path("output/table-linear-auto.xlsx")
    before = first.read_bytes()
    assert built(cli, "--predict", "-5").name == "table-linear-auto-2.xlsx"
    assert first.read_bytes() == before
    assert not list(Path("output").glob(".*"))


def test_an_edited_workbook_is_kept(cli):
    first = built(cli)
    before = typed(first, first, y_data=9).read_bytes()
    assert built(cli) != first
    assert first.read_bytes() == before


def test_an_input_is_never_replaced(cli):
    import pandas as pd

    pd.DataFrame({"x": [1, 2, 3], "y": [2, 3, 7]}).to_excel("data.xlsx", index=False)
    before = Path("data.xlsx").read_bytes()
    assert cli("build", "data.xlsx", "--out", ".", "--name", "data").code == 0
    assert Path("data.xlsx").read_bytes() == before


def test_a_workbook_open_in_excel(cli):
    first = built(cli)
    first.with_name(f"~${first.name}").touch()
    run = cli("build", "table.csv")
    assert run.code == 2 and "open in Excel" in run.err


def test_a_folder_that_cannot_be_made(cli):
    Path("table.csv").write_text(GOOD)
    run = cli("build", "table.csv", "--out", "table.csv/out")
    assert run.code == 2 and "--out" in run.err


def test_one_bad_table_does_not_stop_the_rest(cli):
    for folder, text in [("a", GOOD), ("b", "x,y\n1,1\n"), ("c", "x,y\n1,1\n2,2\n3,3\n")]:
        Path(folder).mkdir()
        Path(folder, "t.csv").write_text(text)
    run = cli("build", "a/t.csv", "b/t.csv", "c/t.csv", "--json")
    results = [json.loads(line) for line in run.out.splitlines()]
    assert run.code == 2 and "b/t.csv" in run.err
    assert [result["theta"][1] for result in results] == pytest.approx([2.5, 1])
    assert len({result["workbook"] for result in results}) == 2


def test_verify_sends_a_table_to_build(cli):
    Path("table.csv").write_text(GOOD)
    run = cli("verify", "table.csv")
    assert run.code == 2 and "xlverify build" in run.err
