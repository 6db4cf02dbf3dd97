import csv
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from books import (
    OZONE,
    cells,
    codes,
    edited,
    recalculated,
    saved_by_libreoffice,
    stored,
    typed,
    with_parts_changed,
)
from openpyxl.worksheet.formula import ArrayFormula

import xlverify
from xlverify.classroom import marking
from xlverify.classroom.manifest import Manifest
from xlverify.classroom.roster import students_of
from xlverify.workbook import rules

pytestmark = pytest.mark.xdist_group("classroom")

CHAIN = {
    "X_b": "X_data",
    "X_t": "TRANSPOSE(X_b)",
    "XtX": "MMULT(X_t,X_b)",
    "XtX_inv": "MINVERSE(XtX)",
    "X_pinv": "MMULT(XtX_inv,X_t)",
}
CHAIN |= {"theta": "MMULT(X_pinv,y_data)", "fitted": "MMULT(X_b,theta)", "residuals": "y_data-fitted"}
RIGHT = {
    "normal": CHAIN,
    "ridge": CHAIN | {"XtX_ridge": "XtX+alpha*penalty", "XtX_inv": "MINVERSE(XtX_ridge)"},
    "descent": {
        "X_b": "X_data",
        "epoch_predictions": "MMULT(X_b,theta_start)",
        "epoch_errors": "epoch_predictions-y_data",
        "epoch_MSE": "SUMSQ(epoch_errors)/12",
        "gradient": "2*MMULT(TRANSPOSE(X_b),epoch_errors)/12",
        "theta": "theta_start-learning_rate*gradient",
    },
}
OPTIONS = {"normal": {}, "ridge": {"model": "ridge", "alpha": 30}, "descent": {"method": "gd"}}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Each kind of assignment, with 12 rows and two features."""
    options = {**OZONE, "x": ["Temp", "Wind"], "rows": 12, "roster": ["kim", "이영희", "=cmd", "<b>lee"]}
    return {
        kind: xlverify.assign(**options, **more, out=tmp_path_factory.mktemp(kind))
        for kind, more in OPTIONS.items()
    }


def address(block):
    return f"{block[0][0].coordinate}:{block[-1][-1].coordinate}"


def filled(variant, path, formulas):
    """The handout with each step as an array formula, or filled by a function of (book, block, values)."""

    def fill(book):
        for name, how in formulas.items():
            block = cells(book, name)
            if name == "X_b" and not callable(how):
                for row in block:
                    row[0].value = 1
                block = [row[1:] for row in block]
            if callable(how):
                how(book, block, stored(variant.key, name))
            elif how:
                block[0][0].value = ArrayFormula(address(block), f"={how}")

    return edited(variant.handout, path, fill)


def marked(assignment, path, engine="ironcalc"):
    record = Manifest.read(assignment.folder)
    first = record.students["kim"]
    return marking.mark(
        path,
        json.dumps(record.recipe),
        {"X_data": np.array(first["X"]), "y_data": np.array(first["y"])[:, None]},
        engine,
    )


def each_cell(content):
    def fill(book, block, values):
        for (row, column), value in np.ndenumerate(values):
            block[row][column].value = content(book, row, column, value)

    return fill


def ref(book, name, rows=slice(None), columns=slice(None)):
    block = [row[columns] for row in cells(book, name)[rows]]
    return f"'{block[0][0].parent.title}'!{address(block)}"


def array(text, rows=slice(None)):
    def fill(book, block, _):
        block[0][0].value = ArrayFormula(address(block[rows]), "=" + text(book))

    return fill


def one_cell(text):
    return lambda book, block, _: setattr(block[0][0], "value", f"={text}")


def data_cell(book, row, column, name="X_data"):
    return "=Data!" + cells(book, name)[row][column].coordinate


PASTED, ROUNDED = (
    each_cell(lambda _, row, column, value: value),
    each_cell(lambda _, row, column, value: round(value, 3)),
)
MISTAKES = [
    *(("normal", step, PASTED, "pasted-value") for step in CHAIN),
    *(("normal", step, ROUNDED, "rounded-value") for step in ("XtX_inv", "theta", "fitted")),
    *(("normal", step, None, "not-attempted") for step in ("X_t", "XtX_inv")),
    *(
        ("normal", step, one_cell(CHAIN[step]), "not-array-entered")
        for step in ("X_t", "XtX", "XtX_inv", "theta")
    ),
    (
        "normal",
        "theta",
        each_cell(lambda _, row, *__: f"=ROUND(INDEX({CHAIN['theta']},{row + 1}),2)"),
        "rounded-value",
    ),
    ("normal", "XtX", "MMULT(X_b,X_t)", "wrong-order"),
    ("normal", "X_pinv", "MMULT(X_t,XtX_inv)", "wrong-order"),
    ("normal", "theta", "MMULT(y_data,X_pinv)", "wrong-order"),
    ("normal", "XtX", "X_t*X_b", "elementwise-product"),
    ("normal", "theta", "X_pinv*y_data", "elementwise-product"),
    ("normal", "XtX_inv", "1/XtX", "missing-inverse"),
    ("normal", "XtX_inv", "XtX", "missing-inverse"),
    ("normal", "X_pinv", "MMULT(XtX,X_t)", "missing-inverse"),
    (
        "normal",
        "XtX",
        array(lambda b: f"MMULT({ref(b, 'X_t', columns=slice(11))},{ref(b, 'X_b', slice(11))})"),
        "short-range",
    ),
    ("normal", "X_t", array(lambda b: f"TRANSPOSE({ref(b, 'X_b', slice(11))})"), "short-range"),
    ("normal", "fitted", array(lambda _: CHAIN["fitted"], slice(11)), "short-range"),
    ("normal", "theta", "TRANSPOSE(LINEST(y_data,X_data))", "reversed-coefficients"),
    (
        "normal",
        "X_b",
        each_cell(lambda b, row, column, _: data_cell(b, row, column - 1) if column else 0),
        "no-intercept",
    ),
    (
        "normal",
        "X_b",
        each_cell(lambda b, row, column, _: data_cell(b, row, column) if column < 2 else 1),
        "ones-last",
    ),
    ("normal", "theta", array(lambda b: f"MMULT(X_pinv,{ref(b, 'X_b', columns=slice(2, 3))})"), "swapped-xy"),
    (
        "normal",
        "X_b",
        each_cell(lambda b, row, column, _: "one" if not column else data_cell(b, row, column - 1)),
        "text-or-blank",
    ),
    ("normal", "residuals", "fitted-y_data", "wrong-sign"),
    ("normal", "theta", "{1;2;3}", "pasted-value"),
    ("normal", "fitted", "MMULT(X_b,theta)*1.00001", "wrong-value"),
    ("ridge", "XtX_ridge", "XtX+alpha", "penalty-everywhere"),
    ("ridge", "XtX_ridge", "XtX+alpha*_xlfn.MUNIT(3)", "penalized-intercept"),
    ("ridge", "XtX_ridge", "XtX+penalty", "no-penalty"),
    ("ridge", "XtX_inv", "MINVERSE(XtX)", "no-penalty"),
    ("descent", "theta", "theta_start-gradient", "no-learning-rate"),
    (
        "normal",
        "X_b",
        each_cell(lambda b, row, column, _: data_cell(b, row, column - 1) if column else None),
        "no-intercept",
    ),
    ("ridge", "XtX_ridge", "XtX+30*penalty", "pasted-value"),
    ("descent", "gradient", "MMULT(TRANSPOSE(X_b),epoch_errors)", "missing-factor"),
    ("descent", "theta", "theta_start+learning_rate*gradient", "wrong-sign"),
    ("descent", "epoch_errors", "y_data-epoch_predictions", "wrong-sign"),
]


@pytest.mark.parametrize(
    ("kind", "step", "how", "code"), MISTAKES, ids=lambda value: value if isinstance(value, str) else ""
)
def test_a_slip_is_named_and_costs_once(classes, tmp_path, kind, step, how, code):
    variant = classes[kind].variants[len(step) % 4]
    result = marked(classes[kind], filled(variant, tmp_path / "work.xlsx", RIGHT[kind] | {step: how}))
    assert [(finding.step, finding.code) for finding in result.findings] == [(step, code)]
    assert [name for name, earned in result.marks.items() if not earned] == [step]


OTHER_ROUTES = {
    "X_b": each_cell(lambda b, row, column, _: data_cell(b, row, column - 1) if column else 1),
    "X_t": each_cell(lambda _, row, column, value: f"=INDEX(X_b,{column + 1},{row + 1})"),
    "XtX": each_cell(
        lambda b, i, j, _: (
            f"=SUMPRODUCT({ref(b, 'X_b', columns=slice(i, i + 1))},{ref(b, 'X_b', columns=slice(j, j + 1))})"
        )
    ),
    "XtX_inv": "MINVERSE(MMULT(TRANSPOSE(X_b),X_b))",
    "X_pinv": "TRANSPOSE(MMULT(X_b,XtX_inv))",
    "theta": each_cell(lambda _, row, column, value: f"=INDEX(LINEST(y_data,X_data),1,{3 - row})"),
    "fitted": "y_data-residuals",
    "residuals": "y_data-MMULT(X_b,theta)",
}


def test_any_route_earns_the_marks(classes, tmp_path, engine):
    assignment = classes["normal"]
    assert all(
        marked(
            assignment, filled(assignment.variants[0], tmp_path / "a.xlsx", OTHER_ROUTES), engine
        ).marks.values()
    )
    slipped = filled(assignment.variants[0], tmp_path / "b.xlsx", CHAIN | {"XtX": "MMULT(X_b,X_t)"})
    assert codes(marked(assignment, slipped, engine)) == ["wrong-order"]


@pytest.mark.parametrize("kind", OPTIONS)
def test_keys_handouts_and_feedback(classes, tmp_path, quick, kind):
    assignment, variant = classes[kind], classes[kind].variants[1]
    assert assignment.verdict == "verified" and quick.verify(variant.key).verdict == "verified"
    assert set(marked(assignment, variant.key).marks.values()) == {True}
    assert set(marked(assignment, variant.handout).marks.values()) == {False}
    assert not list(rules.violations(variant.handout.read_bytes()))

    feedback = [f"{step}_feedback" for step in RIGHT[kind]]
    assert {text[0] for text in stored(variant.handout, *feedback)} == {"•"}
    assert {
        text[0] for text in recalculated(filled(variant, tmp_path / "right.xlsx", RIGHT[kind]), *feedback)
    } == {"✓"}
    for step, formula in RIGHT[kind].items():
        wrong = filled(variant, tmp_path / "wrong.xlsx", RIGHT[kind] | {step: f"1.01*({formula})"})
        assert recalculated(wrong, f"{step}_feedback")[0][0] == "✗", step


@pytest.mark.parametrize("kind", OPTIONS)
def test_a_handout_holds_no_answer(classes, kind):
    variant = classes[kind].variants[0]
    book = openpyxl.load_workbook(variant.handout, data_only=True)
    numbers = {
        value for sheet in book for row in sheet.values for value in row if isinstance(value, int | float)
    }
    given = np.concatenate([each.ravel() for each in stored(variant.handout, "X_data", "y_data")])
    settings = Manifest.read(classes[kind].folder).recipe["plan"].get("learning_rate", 30)
    assert numbers <= {*given.tolist(), *range(13), 0.5, settings}
    assert not [name for name in zipfile.ZipFile(variant.handout).namelist() if "chart" in name]
    assert {sheet.sheet_state for sheet in book} == {"visible"}


def test_a_seed_fixes_each_student_s_data(tmp_path):
    def data(folder, **options):
        made = xlverify.assign("three-points", out=tmp_path / folder, **options)
        return {each.id: stored(each.handout, "y_data").tolist() for each in made.variants}

    two = data("a", roster=["a", "b"], seed=5)
    three = data("a", roster=["c", "b", "a"], seed=5)
    assert two["a"] != two["b"] and two == {key: three[key] for key in two}
    assert data("b", roster=["b"], seed=5)["b"] == two["b"] != data("c", roster=["b"], seed=6)["b"]
    with pytest.raises(xlverify.InputError, match="already holds an assignment"):
        data("a", roster=["a"], seed=6)
    (tmp_path / "a/key/a.xlsx").write_text("my notes")
    with pytest.raises(xlverify.InputError, match="was edited"):
        data("a", roster=["a"], seed=5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ozone"], "--count"),
        (["ozon", "--count", "2"], 'mean "ozone"'),
        (["ozone", "--count", "2", "--model", "lasso"], "Assignments cover"),
        (["ozone", "--count", "2", "--rows", "2"], "--rows"),
        (["ill-conditioned", "--count", "2"], "well-conditioned"),
    ],
)
def test_assign_refuses(cli, arguments, words):
    run = cli("assign", *arguments)
    assert run.code == 2 and words in run.err and not Path("output").exists()


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        (
            "2027년 1학기 수강생 명단\n\n번호,학번,이름\n1,007,김철수\n2,020,이영희\n",
            "cp949",
            [("007", "김철수"), ("020", "이영희")],
        ),
        ("김철수\n이영희\n", "utf-8", [("김철수", ""), ("이영희", "")]),
        ("김철수\n\n이영희\n박민수\n", "utf-8", [("김철수", ""), ("이영희", ""), ("박민수", "")]),
        ("Ann;x\n\nBo;z\n", "utf-8", [("Ann", "x"), ("Bo", "z")]),
        ("id,name\n12.0,Ann\n13.0,Bo\n", "utf-8", [("12", "Ann"), ("13", "Bo")]),
        ("login\nab12\ncd34\n", "utf-16", [("ab12", ""), ("cd34", "")]),
        ("Name;ID\nAnn Lee;a1\n\nBo Kim;b2\n", "utf-8-sig", [("a1", "Ann Lee"), ("b2", "Bo Kim")]),
    ],
)
def test_rosters(tmp_path, text, encoding, expected):
    (tmp_path / "roster.csv").write_text(text, encoding=encoding)
    assert students_of(None, tmp_path / "roster.csv") == expected


def test_a_whole_class(classes, cli, tmp_path, monkeypatch):
    assignment, inbox = classes["normal"], tmp_path / "inbox"
    kim, younghee, formula_id, _ = assignment.variants
    inbox.mkdir()

    def rearrange(book):
        book["Summary"].title = "표지"
        for name in book.defined_names.values():
            name.attr_text = name.attr_text.replace("Summary!", "'표지'!")

    work = filled(younghee, tmp_path / "숙제 2.xlsx", CHAIN | {"XtX_inv": "1/XtX"})
    shutil.copy(saved_by_libreoffice(edited(work, work, rearrange), tmp_path), inbox)
    filled(kim, inbox / "kim.xlsx", CHAIN)
    filled(kim, inbox / "=cmd.xlsx", CHAIN)
    shutil.copy(kim.handout, inbox / "kim (1).xlsx")
    (inbox / "broken.xlsx").write_bytes(b"\xd0\xcf\x11\xe0 locked")
    with_parts_changed(
        formula_id.handout, inbox / "huge.xlsx", lambda name, xml: xml + " " * 21_000_000 * ("styles" in name)
    )
    before = {path: path.read_bytes() for path in inbox.iterdir()}

    run = cli("grade", assignment.folder, inbox, "--json")
    rows = {Path(row["file"] or "-").stem: row for row in map(json.loads, run.out.splitlines())}
    found = {
        name: (row["id"], row["score"], [each["code"] for each in row["findings"]][-1])
        for name, row in rows.items()
    }
    assert run.code == 0 and before == {path: path.read_bytes() for path in inbox.iterdir()}
    assert found == {
        "kim": ("kim", 1, "duplicate"),
        "kim (1)": ("kim", 0, "duplicate"),
        "숙제 2": ("이영희", 7 / 8, "missing-inverse"),
        "=cmd": ("=cmd", 1, "other-data"),
        "-": ("<b>lee", 0, "missing"),
        "broken": (None, 0, "could-not-check"),
        "huge": (None, 0, "could-not-check"),
    }
    assert Path("output/gradebook.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    table = {
        row["file"]: row
        for row in csv.DictReader(Path("output/gradebook.csv").read_text("utf-8-sig").splitlines())
    }
    assert (table["숙제 2.xlsx"]["id"], table["'=cmd.xlsx"]["id"], table["broken.xlsx"]["score"]) == (
        "이영희",
        "'=cmd",
        "",
    )
    assert "&lt;b&gt;lee" in Path("output/gradebook.html").read_text(encoding="utf-8")
    feedback = Path(rows["숙제 2"]["feedback"]).read_text(encoding="utf-8")
    assert all(words in feedback for words in ("7 of 8", "Steps!D", "=1/XtX", "Use MINVERSE"))

    Path("output/gradebook.csv").write_text("my own marks")
    monkeypatch.setattr(marking, "SECONDS", 0.01)
    assert "still being calculated" in cli("grade", assignment.folder, inbox).out
    assert Path("output/gradebook.csv").read_text() == "my own marks"


def test_a_pasted_copy_of_y_costs_once(classes, tmp_path):
    variant = classes["normal"].variants[0]

    def paste(book):
        for row, value in enumerate(stored(variant.handout, "y_data").ravel(), 1):
            book["Steps"][f"AZ{row}"] = value

    work = filled(
        variant,
        tmp_path / "a.xlsx",
        CHAIN | {"theta": "MMULT(X_pinv,AZ1:AZ12)", "residuals": "AZ1:AZ12-fitted"},
    )
    result = marked(classes["normal"], edited(work, work, paste))
    assert [(finding.step, finding.code) for finding in result.findings] == [("theta", "pasted-value")]


def test_whose_file_it_is(tmp_path):
    roster = {"id": ["101", "2027", "303", "404"], "name": ["Ann Lee", "Bo Kim", "김철수", "Di Wu"]}
    ann, bo, _, di = xlverify.assign("three-points", roster=roster, out=tmp_path / "class").variants
    inbox = tmp_path / "inbox"
    for source, name in [
        (ann, "spring 2027 101.xlsx"),
        (bo, "Bo Kim_55_file/hw.xlsx"),
        (ann, "김철수_56_file/101.xlsx"),
    ]:
        (inbox / name).parent.mkdir(exist_ok=True)
        shutil.copy(source.key, inbox / name)
    edited(di.key, inbox / "damaged.xlsx", lambda book: book.defined_names.pop("XtX"))
    book = xlverify.grade(tmp_path / "class", inbox, out=tmp_path)
    assert [(grade.id, grade.file_name, codes(grade)) for grade in book.grades] == [
        ("101", "spring 2027 101.xlsx", []),
        ("2027", "Bo Kim_55_file/hw.xlsx", []),
        ("303", "김철수_56_file/101.xlsx", ["other-data"]),
        ("404", "damaged.xlsx", ["could-not-check"]),
    ]


def test_inserted_rows(classes, tmp_path):
    variant = classes["normal"].variants[0]

    def insert(book):
        book["Steps"].insert_rows(1, 3)
        book["Steps"].merged_cells.ranges.clear()
        for (cell,) in book["Steps"].iter_rows(min_col=2, max_col=2):
            if isinstance(cell.value, ArrayFormula):
                cell.value = None
        for name in book.defined_names.values():
            if name.attr_text.startswith("Steps!"):
                moved = openpyxl.worksheet.cell_range.CellRange(name.attr_text.replace("$", ""))
                moved.shift(row_shift=3)
                name.attr_text = f"Steps!{openpyxl.utils.absolute_coordinate(moved.coord)}"

    lower = variant.__class__(
        **vars(variant) | {"handout": edited(variant.handout, tmp_path / "lower.xlsx", insert)}
    )
    assert all(marked(classes["normal"], filled(lower, tmp_path / "work.xlsx", CHAIN)).marks.values())


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    roster = {
        "id": ["101", "102", "103", "104", "105"],
        "name": ["Ann Lee", "Bob Jones", "Mark", "May", "Ann Lee Park"],
    }
    return xlverify.assign("three-points", roster=roster, out=tmp_path_factory.mktemp("namesakes"))


@pytest.mark.parametrize(
    "files",
    [
        {"STAT 101/102.xlsx": ("102", "102"), "late/103.xlsx": ("103", "103")},
        {"to mark/102.xlsx": ("102", "102"), "101.xlsx": ("101", "101")},
        {"STAT 101 homework 3.xlsx": ("104", "104"), "hw 3 May.xlsx": ("105", "105")},
        {
            "101.xlsx": ("101", "101"),
            "HW3_102_attempt_101.xlsx": ("101", "102"),
            "Ann Lee Park.xlsx": ("101", "105"),
        },
        {
            "Bob Jones_2_file/101.xlsx": ("101", "102"),
            "Bob Jones_2_file/b.xlsx": ("102", "102"),
            "May.xlsx": ("103", "104"),
        },
    ],
)
def test_names_that_could_mislead(namesakes, tmp_path, files):
    """Each file with whose data it holds, and who handed it in."""
    for name, (owner, _) in files.items():
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True, parents=True)
        shutil.copy(namesakes.folder / f"key/{owner}.xlsx", tmp_path / "in" / name)
    grades = xlverify.grade(namesakes.folder, tmp_path / "in", out=tmp_path).graded
    assert {grade.file_name: (grade.id, "other-data" in codes(grade)) for grade in grades} == {
        name: (sender, owner != sender) for name, (owner, sender) in files.items()
    }


def test_a_small_penalty_beside_large_numbers_still_counts(tmp_path):
    X = np.random.default_rng(0).uniform([3e4, 0, 0], [12e4, 1, 9], (60, 3))
    assignment = xlverify.assign(X, roster=["kim"], model="ridge", out=tmp_path)
    for formula, expected in (("XtX+alpha*penalty", []), ("XtX", ["no-penalty"])):
        work = filled(assignment.variants[0], tmp_path / "a.xlsx", RIGHT["ridge"] | {"XtX_ridge": formula})
        assert codes(marked(assignment, work)) == expected


def test_made_up_data_stays_possible(tmp_path):
    for variant in xlverify.assign("study-hours", count=8, out=tmp_path).variants:
        scores = stored(variant.handout, "y_data")
        assert scores.min() >= 5 and scores.max() <= 98 and (scores == scores.round()).all()


def test_an_error_in_a_block_is_not_left_to_do(classes, tmp_path):
    work = filled(classes["normal"].variants[0], tmp_path / "a.xlsx", CHAIN | {"XtX": "MMULT(X_t,X_t)"})
    assert "error" in recalculated(work, "XtX_feedback")[0]


def test_a_student_can_verify_a_handout(classes, quick, tmp_path):
    variant = classes["normal"].variants[0]
    result = quick.verify(filled(variant, tmp_path / "a.xlsx", CHAIN))
    assert result.verdict == "verified" and result.theta == pytest.approx(variant.theta)


def test_feedback_is_in_the_assignment_s_language(cli):
    cli("assign", "study-hours", "--count", 1, "--lang", "ko", "--out", "class")
    assert "채점 완료" in cli("grade", "class", "class/handout").out
    assert "블록이 비어 있습니다" in Path("output/gradebook-feedback/s001.html").read_text(encoding="utf-8")


def test_notes_on_doubtful_files(namesakes, tmp_path):
    key = namesakes.folder / "key/101.xlsx"

    def disguise(book):
        cells(book, "student_id")[0][0].value = "nobody"
        for (cell,) in cells(book, "y_data"):
            cell.value += 1

    files = [
        shutil.copy(key, tmp_path / "101 - Bob Jones.xlsx"),
        typed(namesakes.folder / "key/103.xlsx", tmp_path / "103.xlsx", y_data=99),
        edited(key, tmp_path / "work.xlsx", disguise),
    ]
    grades = xlverify.grade(namesakes.folder, files, out=tmp_path).graded
    assert [(grade.id, codes(grade)) for grade in grades] == [
        ("101", ["other-name"]),
        ("103", ["data-changed"]),
        (None, ["unknown-student"]),
    ]
