import base64
import os
import re
import string
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from books import OZONE

import xlverify
from xlverify import text

SOURCE = Path(xlverify.__file__).parent
HANGUL = re.compile("[가-힣]")
# Three English words in a row, of which one is a word that formulas and code do not have.
ENGLISH = re.compile(r"\b[A-Za-z]+ (the|of|is|to|with) [a-z]+\b")


def catalogue(lang):
    subjects = [path.stem for path in (SOURCE / "text" / lang).glob("*.toml")]
    return {key: words for subject in subjects for key, words in text.entries(lang, subject).items()}


def placeholders(words):
    return {name for _, name, _, _ in string.Formatter().parse(words) if name}


def test_both_catalogues_have_every_text_with_the_same_placeholders():
    english, korean = catalogue("en"), catalogue("ko")
    assert english.keys() ^ korean.keys() == set()
    assert [key for key in english if placeholders(english[key]) != placeholders(korean[key])] == []
    assert [key for key, words in korean.items() if ENGLISH.search(words)] == []


def test_every_key_that_the_code_names_is_in_the_catalogue():
    files = [*SOURCE.rglob("*.py"), *(SOURCE.parent / "templates").glob("*.j2")]
    named = {
        key
        for path in files
        for key in re.findall(r"""say\(\s*["']([\w.-]+\w)["']""", path.read_text("utf-8"))
    }
    assert len(named) > 200 and named - catalogue("en").keys() == set()


def test_no_particle_has_to_agree_with_a_placeholder():
    """Whether 이 or 가 is right depends on the last sound of a value that is not known yet.

    After brackets, the particle agrees with the word before them.
    """
    particle = re.compile(r"\}[\"']?(이|가|은|는|을|를|와|과|으?로)(?![가-힣])")
    assert [key for key, words in catalogue("ko").items() if particle.search(words)] == []


def test_a_korean_workbook_in_hangul_paths(tmp_path):
    table = tmp_path / "자료 모음" / "성적.csv"
    table.parent.mkdir()
    table.write_text("공부 시간,점수 변화\n1,-8\n2,-3\n3,-1\n4,6\n5,7\n", encoding="cp949")
    result = xlverify.build(table, y="점수 변화", lang="ko", out=tmp_path / "결과")
    assert result.verdict == "verified" and result.theta == pytest.approx([-11.5, 3.9])

    book = openpyxl.load_workbook(result.workbook, data_only=True)
    words = " ".join(
        value for sheet in book for row in sheet.values for value in row if isinstance(value, str)
    )
    assert all(HANGUL.search(title) for title in book.sheetnames)
    assert all(term in words for term in ("전치", "역행렬", "잔차")) and not ENGLISH.search(words)
    assert not ENGLISH.search(result.markdown.read_text(encoding="utf-8"))
    assert xlverify.verify(result.workbook, lang="en", out=tmp_path).verdict == "verified"


def test_an_english_workbook_is_verified_in_korean(quick):
    result = quick.verify(quick.build(**OZONE).workbook, lang="ko")
    assert result.verdict == "verified" and HANGUL.search(result.headline)


def test_plots_keep_hangul_and_minus_signs_as_text(tmp_path):
    """The reader's browser finds the font, so Python needs none."""
    result = xlverify.build({"기온": [-20, -10, 0, 10], "매출": [1, 3, 2, 5]}, out=tmp_path)
    first = re.search(r"svg\+xml;base64,([^\"]+)", result.html.read_text(encoding="utf-8"))
    labels = re.findall(r"<text[^>]*Malgun Gothic[^>]*>([^<]*)", base64.b64decode(first[1]).decode())
    assert {"기온", "매출", "−10"} <= set(labels)


@pytest.mark.parametrize(
    "arguments",
    [
        ["bulid"],
        ["build"],
        ["build", "a.csv", "--y"],
        ["demo", "--json=1"],
        ["demo", "--fast"],
        ["build", "a.csv"],
    ],
)
def test_errors_are_in_korean(cli, arguments):
    run = cli(arguments[0], "--lang", "ko", *arguments[1:])
    assert run.code == 2 and HANGUL.search(run.err)
    assert not re.search("argument|invalid|No such", run.err)


@pytest.mark.parametrize(
    ("encoding", "lang", "word"), [("cp949", "ko", "검증됨"), ("cp1252", "en", "verified")]
)
def test_a_console_with_a_narrow_code_page(tmp_path, encoding, lang, word):
    (tmp_path / "표.csv").write_text("기온,café\n1,-2\n2,-4.5\n3,-5\n", encoding="utf-8")
    for arguments, expected in ((["build", "표.csv"], word), (["build", "--help"], "--degree")):
        command = [sys.executable, "-m", "xlverify", *arguments, "--lang", lang]
        run = subprocess.run(
            command, cwd=tmp_path, capture_output=True, env=os.environ | {"PYTHONIOENCODING": encoding}
        )
        assert (run.returncode, run.stderr) == (0, b"") and expected in run.stdout.decode(encoding)
