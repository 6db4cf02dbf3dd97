"""Whole processes: interrupted, and side by side."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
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


def run_with(folder, prepare, *arguments, **more):
    command = [sys.executable, "-B", "-m", "xlverify", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, preexec_fn=prepare, capture_output=True, text=True, **more)


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]])
def test_closed_standard_streams(tmp_path, closed):
    run = run_with(tmp_path, lambda: [os.close(each) for each in closed], "build", table(tmp_path, 9))
    assert (run.returncode, run.stderr) == (0, "") and any(tmp_path.glob("output/*.html"))


@pytest.mark.parametrize("room", [4000, 30_000])
@pytest.mark.parametrize("command", [["build"], ["assign", "--count", 2]])
def test_no_room_on_the_disk(tmp_path, command, room):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    run = run_with(tmp_path, limit, *command, table(tmp_path, 30))
    assert run.returncode == 2 and run.stderr.count("\n") == 1 and "Nothing can be written" in run.stderr
    assert not (tmp_path / "output").exists()


def test_a_path_among_the_places_to_import_from(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    assert xlverify.assign("three-points", count=1, out=tmp_path).verdict == "verified"


def test_a_pattern_that_the_shell_left_alone(cli, tmp_path):
    for name in ("a[1].csv", "b.csv", "~$b.csv"):
        (tmp_path / name).write_text("x,y\n1,2\n2,5\n4,6\n")
    assert cli("build", "*.csv").out.count("verified") == 2
    assert cli("verify", "output/a[1]*.xlsx").code == 0
    assert "no such file" in cli("build", "*.tsv").err


def test_other_threads_keep_their_output(quick, capfd):
    done, lines = threading.Event(), []

    def chatter():
        while not done.wait(0.001):
            lines.append(os.write(1, b"."))

    thread = threading.Thread(target=chatter)
    thread.start()
    quick.build(np.random.default_rng(0).normal(size=(3000, 3)))
    done.set()
    thread.join()
    assert capfd.readouterr().out == "." * len(lines)
