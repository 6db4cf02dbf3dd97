"""Whole processes: interrupted, and side by side."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

import xlverify


def start(folder, *arguments):
    command = [sys.executable, "-m", "xlverify", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell that runs the tests in the background would hand down its deafness to Ctrl-C.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, cwd=folder, start_new_session=True, preexec_fn=listen, **pipes)


def table(folder, rows):
    values = np.random.default_rng(0).normal(size=(rows, 4))
    np.savetxt(folder / "table.csv", values, "%.4f", ",", header="a,b,c,y", comments="")
    return "table.csv"


@pytest.mark.parametrize(
    ("rows", "command", "sign_of_work"),
    [(40_000, ["build"], "output/.*/*.xlsx"), (50, ["assign", "--count", 2000], "output/.*/key/*.xlsx")],
    ids=["build", "assign"],
)
def test_ctrl_c_leaves_nothing_behind(tmp_path, rows, command, sign_of_work):
    process = start(tmp_path, *command, table(tmp_path, rows))
    while not any(tmp_path.glob(sign_of_work)):
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, b"")
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_two_runs_at_once(tmp_path):
    name = table(tmp_path, 500)
    runs = [start(tmp_path, "build", name, "--json") for _ in range(2)]
    for record in [json.loads(run.communicate()[0]) for run in runs]:
        again = xlverify.verify(tmp_path / record["workbook"], out=tmp_path / "again")
        assert record["verdict"] == again.verdict == "verified"
        assert again.sha256 in (tmp_path / record["html"]).read_text(encoding="utf-8")
    assert not list(tmp_path.glob("output/.*"))
