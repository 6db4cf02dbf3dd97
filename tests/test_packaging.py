"""The installed product works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_wheel_is_complete_and_builds_a_workbook(tmp_path):
    source = tmp_path / "source"
    for folder in ("xlverify", "templates"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    shutil.unpack_archive(next(source.glob("dist/*.whl")), tmp_path / "site", "zip")

    # Without `site`, the editable install of the checkout cannot stand in for a file that the wheel lacks.
    libraries = [path for path in sys.path if path.endswith("-packages")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *libraries])}
    command = [
        sys.executable,
        "-S",
        "-m",
        "xlverify",
        "build",
        tmp_path / "site/xlverify/lessons/airquality.csv",
    ]
    run = subprocess.run(
        [*command, "--y", "Ozone", "--json"], cwd=tmp_path, env=environment, capture_output=True
    )
    assert run.stderr == b""
    assert json.loads(run.stdout)["verdict"] == "verified"
    packaged = {path.relative_to(tmp_path / "site") for path in (tmp_path / "site").rglob("*")}
    assert {path.relative_to(source) for path in source.glob("xlverify/**/*.*")} <= packaged
