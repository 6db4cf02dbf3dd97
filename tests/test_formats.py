"""Files that a release wrote must open whole in every later one. Never write tests/formats again."""

from pathlib import Path

import pytest

import xlverify
from xlverify.version import FORMAT_VERSION

KEPT = Path(__file__).parent / "formats"


def name(path):
    return path.relative_to(KEPT).as_posix()


def test_every_format_has_its_files():
    assert all(any(KEPT.glob(f"{version}/*.xlsx")) for version in range(1, FORMAT_VERSION + 1))


@pytest.mark.parametrize("path", sorted([*KEPT.glob("*/*.xlsx"), *KEPT.glob("*/*/key/*.xlsx")]), ids=name)
def test_a_kept_workbook_verifies(quick, path):
    result = quick.verify(path)
    assert result.verdict == "verified" and result.runs[0].followed, result.findings


@pytest.mark.parametrize("path", sorted(KEPT.glob("*/*/assignment.json")), ids=name)
def test_a_kept_assignment_is_graded(tmp_path, path):
    grades = xlverify.grade(path.parent, path.parent, out=tmp_path).grades
    assert {grade.file.parent.name: (grade.status, grade.score) for grade in grades} == {
        "key": ("graded", 1),
        "handout": ("graded", 0),
    }
