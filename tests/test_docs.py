"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from xlverify.lessons.catalogue import AIR_QUALITY

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(cli, capfd, page):
    Path("xlverify/lessons").mkdir(parents=True)
    shutil.copy(AIR_QUALITY, "xlverify/lessons")
    for language, code in examples(page):
        if language == "python":
            exec(code, {})
            assert capfd.readouterr().out.startswith("verified (")
            continue
        for line in code.splitlines():
            run = cli(*shlex.split(line)[1:])
            assert run.code == 0, (line, run.err)


def test_the_readme_s_figures(quick):
    result = quick.build(AIR_QUALITY, y="Ozone", x="Temp", predict=75)
    text = PAGES[0].read_text(encoding="utf-8").replace("−", "-")
    assert all(f"{number:.8f}" in text for number in (*result.theta, *result.predictions))


def test_ci_runs_the_readme_s_test_command():
    (command,) = re.findall(r"python3 .*pytest", PAGES[0].read_text(encoding="utf-8"))
    assert command in (ROOT / ".ci/run").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
