"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge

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


def test_the_recipe_for_a_new_model(tmp_path):
    shutil.copytree(ROOT / "xlverify", tmp_path / "xlverify")
    shutil.copytree(ROOT / "templates", tmp_path / "xlverify/templates")
    manual = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for name, piece in re.findall(r"^`(xlverify/\S+)`\n\n```\w+\n(.*?)```", manual, re.S | re.M):
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write("\n" + piece)
    (tmp_path / "data.csv").write_text("x,y\n1,2\n2,5\n4,6\n")
    command = [
        sys.executable,
        "-m",
        "xlverify",
        "build",
        "data.csv",
        "--model",
        "tikhonov",
        "--alpha",
        "2",
        "--json",
    ]
    result = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    expected = Ridge(alpha=2, fit_intercept=False).fit([[1, 1], [1, 2], [1, 4]], [2, 5, 6]).coef_
    assert result["verdict"] == "verified" and result["theta"] == pytest.approx(expected)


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
