import json
import re

import pytest
from books import stale_cells, stored
from openxml_audit import OpenXmlValidator

import xlverify
from xlverify.lessons.catalogue import LESSONS
from xlverify.workbook import rules

pytestmark = pytest.mark.xdist_group("demo")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return xlverify.demo(out=tmp_path_factory.mktemp("demo"))


def test_every_lesson_gets_its_verdict_and_its_links(demo):
    assert demo.exit_code == 0 and [lesson.name for lesson in demo.lessons] == list(LESSONS)
    links = re.findall(r'<a href="([^"]*)"', demo.index.read_text(encoding="utf-8"))
    assert len(links) >= 2 * len(LESSONS) and all((demo.index.parent / link).exists() for link in links)


def test_every_lesson_follows_excel_s_rules_and_the_schema(demo):
    validator = OpenXmlValidator()
    for lesson in demo.lessons:
        path = lesson.results[0].workbook
        assert not list(rules.violations(path.read_bytes()))
        # Like every openpyxl file, it has inline strings (a warning) and <font> children in another order.
        errors = [
            error
            for error in validator.validate(path).errors
            if error.severity.value == "error" and "font" not in error.path
        ]
        assert not errors, (lesson.name, [str(error) for error in errors[:3]])


def test_the_noisy_line_runs_through_its_predictions(demo):
    result = demo.lessons[1].results[0]
    truth, x, y = stored(result.workbook, "theta_true", "curve_x", "curve_y")
    assert truth.ravel().tolist() == [4, 3] and result.theta == pytest.approx([4, 3], abs=0.5)
    assert x[[0, -1], 0].tolist() == [0, 2] and y[[0, -1], 0] == pytest.approx(result.predictions)


def test_one_lesson_from_the_command_line(cli):
    run = cli("demo", "ozone", "--json")
    assert (run.code, json.loads(run.out)["rows"]) == (0, 116)
    assert '"ozone"' in cli("demo", "ozon").err


def test_a_lesson_without_its_verdict_fails_the_demo(cli, monkeypatch):
    monkeypatch.setenv("XLVERIFY_GNUMERIC", "no-such-program")
    assert cli("demo", "ozone", "--engine", "gnumeric").code == 3


def test_every_stored_value_is_the_engine_s(demo):
    for lesson in demo.lessons:
        assert stale_cells(lesson.results[0].workbook) == [], lesson.name
