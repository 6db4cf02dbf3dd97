"""Workbooks as people build them by hand."""

import numpy as np
import openpyxl
import pytest
import statsmodels.api as sm
from books import codes, edited, saved_by_libreoffice, stored, with_parts_changed
from conftest import SHARED
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

import xlverify
from xlverify.engines import ironcalc
from xlverify.handmade.inspection import inspect

RANDOM = np.random.default_rng(3)
x = RANDOM.uniform(1, 9, 11).round(2)
y = (2 + 3 * x + RANDOM.normal(size=11)).round(2)
X = np.c_[np.ones(11), x]
THETA = sm.OLS(y, X).fit().params
# Ones in A, x in B and y in C, rows 2 to 12.
CHAIN = {
    "E2:O3": "=TRANSPOSE(A2:B12)",
    "E5:F6": "=MMULT(E2:O3,A2:B12)",
    "E8:F9": "=MINVERSE(E5:F6)",
    "E11:O12": "=MMULT(E8:F9,E2:O3)",
    "E14:E15": "=MMULT(E11:O12,C2:C12)",
}
SUMS = {"E5": "=COUNT(B2:B12)", "F5": "=SUM(B2:B12)", "E6": "=F5", "F6": "=SUMSQ(B2:B12)"}
SUMS |= {"H5": "=SUM(C2:C12)", "H6": "=SUMPRODUCT(B2:B12,C2:C12)", "E8:E9": "=MMULT(MINVERSE(E5:F6),H5:H6)"}
ADJUGATE = {
    "E8:F9": None,
    "H8": "=E5*F6-F5*E6",
    "E8": "=F6/H8",
    "F8": "=-F5/H8",
    "E9": "=-E6/H8",
    "F9": "=E5/H8",
}


def nested(X, y):
    return f"=MMULT(MINVERSE(MMULT(TRANSPOSE({X}),{X})),MMULT(TRANSPOSE({X}),{y}))"


@pytest.fixture
def by_hand(tmp_path):
    def write(*layers, names=None):
        book = openpyxl.Workbook()
        sheet = book.active
        book.create_sheet("내 계산")
        for row in [("one", "x", "y"), *np.c_[X, y].tolist()]:
            sheet.append(row)
        contents = {place: content for layer in layers for place, content in layer.items()}
        for place, content in contents.items():
            title, _, place = place.rpartition("!")
            corner = book[title or "Sheet"][place.split(":")[0]]
            if isinstance(content, np.ndarray):
                for (row, column), value in np.ndenumerate(content):
                    corner.offset(row, column).value = value
            elif content is not None or ":" not in place:
                corner.value = ArrayFormula(place, content) if ":" in place else content
        for name, meaning in (names or {}).items():
            book.defined_names[name] = DefinedName(name, attr_text=meaning)
        book.save(tmp_path / "by-hand.xlsx")
        return tmp_path / "by-hand.xlsx"

    return write


def checked(path, *ranges, engine="ironcalc"):
    return inspect(path, [engine], ranges or [None] * 3)


SOUND = {
    "chain": ([CHAIN], []),
    "nested": ([{"E2:E3": nested("A2:B12", "C2:C12")}], []),
    "another sheet": ([{"내 계산!A1:A2": nested("Sheet!$A$2:$B$12", "Sheet!C2:C12")}], []),
    "names": ([{"E2:E3": "=MMULT(MINVERSE(gram),MMULT(TRANSPOSE(design),C2:C12))"}], []),
    "ones last": ([{"Q2:Q12": "=B2:B12", "R2": np.ones((11, 1)), "E2:E3": nested("Q2:R12", "C2:C12")}], []),
    "powers": ([{"E2:E3": nested("B2:B12^{0,1}", "C2:C12")}], []),
    "a row": ([CHAIN, {"E14:E15": None, "E14:F14": "=MMULT(MMULT(TRANSPOSE(C2:C12),A2:B12),E8:F9)"}], []),
    "sums": (
        [
            {
                "E5": "=COUNT(B2:B12)",
                "F5": "=SUM(B2:B12)",
                "E6": "=F5",
                "F6": "=SUMSQ(B2:B12)",
                "E8:E9": "=MMULT(MINVERSE(E5:F6),MMULT(TRANSPOSE(A2:B12),C2:C12))",
            }
        ],
        [],
    ),
    "totals below": ([CHAIN, {"A13": "=SUM(A2:A12)", "B13": "=SUM(B2:B12)", "C13": "=SUM(C2:C12)"}], []),
    "fitted too": ([CHAIN, {"Q2:Q12": "=MMULT(A2:B12,E14:E15)", "S2:S3": "=MMULT(E2:O3,C2:C12-Q2:Q12)"}], []),
    "linest": ([{"E1": "slope", "F1": "intercept", "E2:F6": "=LINEST(C2:C12,B2:B12,TRUE,TRUE)"}], []),
    "linest by index": (
        [{"E2": "=INDEX(LINEST(C2:C12,B2:B12),1)", "E3": "=INDEX(LINEST(C2:C12,B2:B12),1,2)"}],
        [],
    ),
    "sums alone": ([SUMS], []),
    "inverse by hand": ([CHAIN, ADJUGATE], []),
    "answer by index": (
        [CHAIN, {"E14:E15": None}, {f"E{13 + at}": f"=INDEX(MMULT(E11:O12,C2:C12),{at},1)" for at in (1, 2)}],
        [],
    ),
    "answer by sumproduct": (
        [
            CHAIN,
            {"E14:E15": None, "E17:O17": "=TRANSPOSE(C2:C12)"},
            {f"E{14 + at}": f"=SUMPRODUCT(E{11 + at}:O{11 + at},E17:O17)" for at in (0, 1)},
        ],
        [],
    ),
    "iferror": ([CHAIN, {"E8:F9": '=IFERROR(MINVERSE(E5:F6),"")'}], []),
    "let": ([{"E2:E3": f"=_xlfn.LET(_xlpm.X,A2:B12,_xlpm.y,C2:C12,{nested('_xlpm.X', '_xlpm.y')[1:]})"}], []),
    "a prediction below": ([CHAIN, {"A13": 1, "B13": 10, "C13": "=E14+E15*B13"}], []),
    "numbers as headers": ([CHAIN, {"A1": 0, "B1": 1, "C1": 2}], []),
    "years as headers": ([{"E2:F2": "=LINEST(C2:C12,B2:B12)", "B1": 2020, "C1": 2021}], []),
    "both directions": ([{"E2:F2": "=LINEST(C2:C12,B2:B12)", "E4:F4": "=LINEST(B2:B12,C2:C12)"}], []),
    "the next block's label": ([{"E2:F2": "=LINEST(C2:C12,B2:B12)", "E3": "intercept"}], []),
    "in other units too": ([CHAIN, {"H14:H15": "=MMULT(E11:O12,C2:C12)*12"}], []),
    "another table beside": ([CHAIN, {"F14": "slope", "F15": "intercept", "G14": 2.9, "G15": 2.4}], []),
    "pasted transpose": ([CHAIN, {"E2:O3": X.T}], ["pasted-value"]),
    "pasted inverse": ([CHAIN, {"E8:F9": np.linalg.inv(X.T @ X)}], ["pasted-value"]),
    "pasted pseudo-inverse": ([CHAIN, {"E11:O12": np.linalg.pinv(X)}], ["pasted-value"]),
    "pasted answer": ([CHAIN, {"E14:E15": THETA[:, None]}], ["pasted-value"]),
    "rounded answer": ([CHAIN, {"E14:E15": THETA[:, None].round(3)}], ["rounded-value"]),
}


@pytest.mark.parametrize("case", SOUND)
def test_sound_workbooks(by_hand, case):
    names = {"design": "Sheet!$A$2:$B$12", "gram": "MMULT(TRANSPOSE(design),design)"}
    result = checked(
        by_hand(*SOUND[case][0], names=names), engine="libreoffice" if case == "names" else "ironcalc"
    )
    assert (result.verdict, sorted(set(codes(result)))) == ("verified", SOUND[case][1]), result.findings
    assert result.theta == pytest.approx(THETA, abs=1e-3 if "rounded" in case else 1e-9)
    assert result.rows == 11 and result.plot


SLIPS = [
    ("short-range", {"E2:E3": nested("A2:B11", "C2:C11")}),
    ("short-range", {"E2:E3": nested("A3:B12", "C3:C12")}),
    ("short-range", {"E2:E3": nested("A2:B11", "C2:C12")}),
    ("short-range", {"E2:F2": "=LINEST(C2:C11,B2:B11)"}),
    ("short-range", CHAIN | {"E5:F6": "=MMULT(E2:N3,A2:B11)"}),
    ("short-range", CHAIN | {"E14:E15": "=MMULT(E11:O12,C2:C11)"}),
    ("swapped-xy", {"E2:F2": "=LINEST(B2:B12,C2:C12)"}),
    ("swapped-xy", {"E2:E3": nested("A2:B12", "C2:C12"), "B1": "y", "C1": "x"}),
    ("wrong-order", CHAIN | {"E5:F6": "=MMULT(A2:B12,E2:O3)"}),
    ("wrong-order", CHAIN | {"E11:O12": "=MMULT(E2:O3,E8:F9)"}),
    ("wrong-order", CHAIN | {"E14:E15": "=MMULT(C2:C12,E11:O12)"}),
    ("elementwise-product", CHAIN | {"E5:F6": "=E2:O3*A2:B12"}),
    ("elementwise-product", CHAIN | {"Q2:Q3": "=MMULT(E2:O3,C2:C12)", "E14:E15": "=E8:F9*Q2:Q3"}),
    ("missing-inverse", CHAIN | {"E8:F9": "=1/E5:F6"}),
    ("missing-inverse", CHAIN | {"E8:F9": "=E5:F6^-1"}),
    ("missing-inverse", CHAIN | {"E11:O12": "=MMULT(E5:F6,E2:O3)"}),
    ("missing-inverse", CHAIN | {"E8:F9": None, "E8": "=1/E5", "F8": "=1/F5", "E9": "=1/E6", "F9": "=1/F6"}),
    ("missing-inverse", CHAIN | ADJUGATE | {"F8": "=F5/H8", "E9": "=E6/H8"}),
    ("missing-inverse", CHAIN | {"Q2:Q3": "=MMULT(E2:O3,C2:C12)", "E14:E15": "=Q2:Q3/E5:F6"}),
    ("short-range", {"E2:G2": "=LINEST(C2:C11,B2:B11^{1,2})"}),
    ("short-range", {"E2:E4": nested("B2:B11^{0,1,2}", "C2:C11")}),
    ("short-range", {"E2:F2": "=LINEST(LOG10(C2:C11),B2:B11)"}),
    (
        "short-range",
        {f"B{row}": f"=B{row - 1}+1" for row in range(3, 13)} | {"E2:F2": "=LINEST(C3:C12,B3:B12)"},
    ),
    (
        "short-range",
        {f"D{row}": f"=LN(B{row})" for row in range(2, 12)} | {"F2:G2": "=LINEST(C2:C11,D2:D11)"},
    ),
    (
        "short-range",
        {f"D{row}": sex for row, sex in enumerate("FMMFMFFMMFM", 2)} | {"F2:G2": "=LINEST(C2:C11,B2:B11)"},
    ),
    ("short-range", {"E1": "Training hours", "E2:F2": "=LINEST(C2:C9,B2:B9)"}),
    ("short-range", {"E2:E3": nested("A2:B11", "C2:C11"), "G2:H2": "=LINEST(C2:C12,B2:B12)"}),
    ("wrong-value", {"E2:G2": "=LINEST(C2:C12,B2:C12)"}),
    ("reversed-coefficients", {"E1": "절편 b0", "F1": "기울기 b1", "E2:F2": "=LINEST(C2:C12,B2:B12)"}),
    ("reversed-coefficients", CHAIN | {"Q2:Q12": "=E15+E14*B2:B12"}),
    ("no-intercept", CHAIN | {"A7": 11}),
    ("short-range", {place: formula.replace("12", "11") for place, formula in SUMS.items()}),
    ("stale-value", CHAIN | {"E8:F9": np.linalg.inv(X.T @ X), "B5": 60}),
    ("stale-value", CHAIN | {"E14:E15": THETA[:, None], "C5": y[3] + 2}),
    ("reversed-coefficients", {"E1": "const", "F1": "x", "E2:F2": "=LINEST(C2:C12,B2:B12)"}),
    ("reversed-coefficients", {"E2:F2": "=LINEST(C2:C12,B2:B12)", "H2:H12": "=E2+F2*B2:B12"}),
    ("not-array-entered", CHAIN | {"E14:E15": None, "E14": "=MMULT(E11:O12,C2:C12)"}),
    ("not-array-entered", CHAIN | {"E8:F9": None, "E8": "=MINVERSE(E5:F6)"}),
    ("reversed-coefficients", {"E1": "Intercept", "F1": "Slope", "E2:F2": "=LINEST(C2:C12,B2:B12)"}),
    ("reversed-coefficients", CHAIN | {"D14": "기울기", "D15": "절편"}),
    ("text-or-blank", CHAIN | {"B5": "n/a"}),
    ("text-or-blank", CHAIN | {"C5": None}),
    ("text-or-blank", {"E2:E3": nested("A1:B12", "C1:C12")}),
    ("stale-value", CHAIN | {"E2:O3": X.T, "B5": 9.9}),
    ("stale-value", CHAIN | {"E5:F6": X.T @ X, "B5": x[3] + 1}),
]


@pytest.mark.parametrize(("code", "cells"), SLIPS)
def test_slips(by_hand, code, cells):
    result = checked(by_hand(cells))
    assert (result.verdict, codes(result)[0]) == ("mismatch", code), result.findings


@pytest.mark.parametrize(
    "cue",
    [
        {"E4:F4": "=LINEST(C9:C12,B9:B12)"},
        {"E4:F4": "=LINEST(C2:C12,B2:B12)"},
        {"E1": "Training data"},
        {"D9": "excluded"},
        {f"D{row}": "boy" if row < 9 else "girl" for row in range(2, 13)},
    ],
    ids=["the rest fitted", "the whole fitted", "a split", "a note", "groups"],
)
def test_a_subset_may_be_meant(by_hand, cue):
    subset = {"E2:F2": "=LINEST(C2:C8,B2:B8)"}
    assert checked(by_hand(subset)).verdict == "mismatch"
    result = checked(by_hand(subset, cue))
    assert (result.verdict, set(codes(result))) == ("verified", {"short-range"})


def test_rolling_windows_are_meant(by_hand):
    windows = {f"E{row}:F{row}": f"=LINEST(C{row - 7}:C{row},B{row - 7}:B{row})" for row in range(9, 13)}
    assert checked(by_hand(windows)).verdict == "verified"


def test_a_theta_that_the_engine_cannot_calculate(by_hand):
    result = checked(by_hand({"E2:E3": f"=ROUND({nested('A2:B12', 'C2:C12')[1:]},2)"}))
    assert (result.verdict, codes(result)[0]) == ("unchecked", "not-checked")


def test_references_to_a_table(by_hand):
    path = by_hand({"E2:E3": nested("Points[[one]:[x]]", "Points[y]")})
    result = checked(
        edited(path, path, lambda book: book.active.add_table(Table(displayName="Points", ref="A1:C12")))
    )
    assert result.verdict == "verified" and result.theta == pytest.approx(THETA)


def test_a_short_range_is_put_into_words(by_hand, tmp_path, engine):
    result = xlverify.verify(by_hand(SLIPS[0][1]), engine=engine, out=tmp_path)
    assert "stops at row 11, but the data goes on to row 12" in result.html.read_text(encoding="utf-8")


def test_no_intercept_may_be_meant(by_hand):
    result = checked(by_hand({"E2:E2": nested("B2:B12", "C2:C12")}))
    assert (result.verdict, codes(result), result.terms) == ("verified", ["no-intercept"], ("x",))


def test_a_rounded_step_spoils_theta(by_hand):
    result = checked(by_hand(CHAIN, {"E8:F9": np.linalg.inv(X.T @ X).round(3)}))
    assert (result.verdict, codes(result)[0]) == ("unreliable", "rounded-value")


@pytest.mark.parametrize(
    "cells",
    [
        CHAIN | {"E8:F9": "=MINVERSE(E5:F6+{0,0;0,2})"},
        CHAIN | {"E5:F6": X.T @ X + np.diag([0, 2])},
        {
            "E2:E3": "=MMULT(MINVERSE(MMULT(TRANSPOSE(A2:B12*B2:B12),A2:B12)),"
            "MMULT(TRANSPOSE(A2:B12*B2:B12),C2:C12))"
        },
        {"H2": np.ones((2, 1)), "E2:E3": "=MMULT(TRANSPOSE(A2:B12),MMULT(A2:B12,H2:H3)-C2:C12)"},
        {
            "E2:E3": "=MMULT(TRANSPOSE(A2:B12),C2:C12)",
            "H1:J1": "=TRANSPOSE(H3:H5)",
            "H3": "a",
            "H4": "b",
            "H5": "c",
        },
    ],
    ids=["ridge", "pasted ridge", "weighted", "gradient", "Xty and labels"],
)
def test_other_calculations_are_not_blamed(by_hand, cells):
    result = checked(by_hand(cells))
    assert (result.verdict, result.theta) == ("unchecked", None), result.findings
    assert "only matrix formulas were checked" in result.headline


@pytest.mark.parametrize(
    "formula", ["=MMULT(OFFSET(A2,0,0,2,2),B2:B3)", "=MMULT([1]Sheet1!A1:B2,B2:B3)", None]
)
def test_our_own_limits_are_unchecked(by_hand, formula):
    result = checked(by_hand({"E2:E3": formula}))
    assert (result.verdict, result.theta) == ("unchecked", None) and result.findings


def test_a_stored_result_that_its_inputs_contradict(by_hand, tmp_path):
    saved = saved_by_libreoffice(by_hand(CHAIN, names={"answer": "Sheet!$E$14:$E$15"}), tmp_path)
    assert checked(saved).verdict == "verified"
    digits = repr(stored(saved, "answer")[1, 0].item())[:9]
    altered = with_parts_changed(
        saved, tmp_path / "altered.xlsx", lambda _, xml: xml.replace(f"<v>{digits}", f"<v>1{digits}")
    )
    result = checked(altered)
    assert (result.verdict, codes(result)[0], result.findings[0].range) == ("mismatch", "stale-value", "E15")


@pytest.mark.parametrize(
    ("theta", "x_range", "verdict", "code"),
    [
        (THETA, "B2:B12", "verified", "pasted-value"),
        (THETA[::-1], "B2:B12", "verified", "reversed-coefficients"),
        (THETA[::-1], "A2:B12", "mismatch", "reversed-coefficients"),
        (THETA * (1 + 1e-4), "A2:B12", "unreliable", "not-converged"),
        (np.polyfit(y, x, 1)[::-1], "B2:B12", "mismatch", "swapped-xy"),
        (np.polyfit(x[:-1], y[:-1], 1)[::-1], "B2:B12", "mismatch", "short-range"),
        (np.array([5.0, 5.0]), "B2:B12", "mismatch", "wrong-value"),
    ],
)
def test_named_ranges(by_hand, theta, x_range, verdict, code):
    result = checked(by_hand({"E2": theta[:, None]}), f"Sheet!{x_range}", "C2:C12", "E2:E3")
    assert (result.verdict, codes(result)[0]) == (verdict, code), result.findings


@pytest.mark.parametrize(
    ("ranges", "words"),
    [
        (["A2:B12"], "go together"),
        (["No!A1", "C2", "E2"], "sheets are"),
        (["A2:B12", "C2:C9", "E2:E3"], "do not fit"),
    ],
)
def test_bad_ranges(cli, by_hand, ranges, words):
    options = [
        word
        for pair in zip(("--x-range", "--y-range", "--theta-range"), ranges, strict=False)
        for word in pair
    ]
    run = cli("verify", by_hand(CHAIN), *options)
    assert run.code == 2 and words in run.err


def test_a_workbook_that_takes_too_long(by_hand, tmp_path, monkeypatch):
    monkeypatch.setattr("xlverify.api.verifying.HANDMADE_SECONDS", 0.01)
    result = xlverify.verify(by_hand(CHAIN), out=tmp_path)
    assert result.verdict == "unchecked" and "still being calculated" in result.findings[0].message


@pytest.mark.parametrize(
    "path", sorted((SHARED / "data/workbooks").glob("*.xlsx")) or [None], ids=lambda path: path and path.stem
)
def test_workbooks_saved_by_excel(shared, path):
    """Any workbook that is added to that folder becomes a test."""
    for engine in ("ironcalc", "saved"):
        result = checked(path, engine=engine)
        assert result.verdict in ("verified", "unchecked") and any(run.agreeing for run in result.runs), (
            result.findings
        )
        assert result.verdict == "unchecked" or result.theta


def test_random_data_is_checked_from_excel_s_stored_values(shared):
    result = checked(shared / "workbooks/pyrcz_linear_regression.xlsx")
    sheet = openpyxl.load_workbook(shared / "workbooks/pyrcz_linear_regression.xlsx", data_only=True)[
        "Por-Perm-Logs"
    ]
    assert result.theta == pytest.approx([sheet["AA123"].value, sheet["Z123"].value])
    assert "RAND()" in result.findings[0].message


def test_a_second_engine_with_another_theta(by_hand, monkeypatch):
    path = by_hand(CHAIN)
    other = edited(path, path.with_name("other.xlsx"), lambda book: book.active.__setitem__("C2", 99))
    monkeypatch.setattr(
        "xlverify.engines.gnumeric.calculate", lambda _, edits: ironcalc.calculate(other, edits)
    )
    result = inspect(path, ["ironcalc", "gnumeric"], [None] * 3)
    assert (result.verdict, codes(result)) == ("unreliable", ["engines-differ"])
