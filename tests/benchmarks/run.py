"""Time whole processes beside the baseline, in one run: python tests/benchmarks/run.py [WORD...]

Only the cases whose names contain a WORD are run. Each figure is the median of --repeat runs,
taken in turn with the baseline's after one warm-up of each. On Linux a peak is never below this
script's own memory, so run a small case alone to see its own.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import xlverify
from xlverify.lessons.catalogue import AIR_QUALITY

XLVERIFY = [sys.executable, "-m", "xlverify"]
BASELINE = [sys.executable, Path(__file__).with_name("by_hand.py"), "out"]
METHODS = ["qr", "svd", "gd"]
MODELS = [*METHODS, "ridge", "lasso", "elastic-net", "logistic", "time-series"]
SLOW_DESCENT = ["--method", "gd", "--learning-rate", "1e-4", "--epochs", "300000", "--start", "0.5,0.5"]
OZONE = [AIR_QUALITY, "--y", "Ozone", "--x", "Temp", "--predict", "75", "--out", "out"]


def table(rows, features, seed=0):
    random = np.random.default_rng([rows, features, seed])
    X = random.normal(size=(rows, features)) * random.uniform(1, 20, features) + random.uniform(
        0, 50, features
    )
    y = X @ random.normal(size=features) + 5 * random.normal(size=rows)
    path = Path(f"table-{rows}x{features}-{seed}.csv")
    pd.DataFrame(np.c_[X, y], columns=[*(f"x{n + 1}" for n in range(features)), "y"]).round(4).to_csv(
        path, index=False
    )
    return path


def builds(*tables):
    return [*XLVERIFY, "build", *tables, "--out", "out"], [*BASELINE, *tables]


def assigning(folder):
    return [*XLVERIFY, "assign", table(30, 2), "--count", "100", "--out", folder]


def grading():
    """The keys stand for the submissions. They are larger than filled-in handouts."""
    timed(assigning("class"))
    ours = [*XLVERIFY, "grade", "class", "class/key", "--out", "out"]
    return ours, [*BASELINE, "--check", *Path("class/key").iterdir()]


def verifying(rows, features):
    timed([*XLVERIFY, "build", table(rows, features), "--out", "built", "--name", f"book{rows}"])
    return [*XLVERIFY, "verify", f"built/book{rows}.xlsx", "--out", "out"], [
        *BASELINE,
        "--check",
        f"built/book{rows}.xlsx",
    ]


def from_xlsx(rows, features):
    path = table(rows, features)
    pd.read_csv(path).to_excel(path.with_suffix(".xlsx"), index=False)
    return builds(path.with_suffix(".xlsx"))[0], builds(path)[0]


def against_plain(model, rows, features):
    plain = path = table(rows, features)
    options = ["--method", model] if model in METHODS else ["--model", model]
    if model == "logistic":
        frame, path = pd.read_csv(plain), "classes.csv"
        noise = np.random.default_rng(0).normal(0, frame.y.std(), len(frame))
        frame.assign(y=(frame.y + noise > frame.y.median()) * 1).to_csv(path, index=False)
    options += ["--lags", str(features)] * (model == "time-series")
    return [*XLVERIFY, "build", path, *options, "--out", "out"], builds(plain)[0]


# Each case gives our command, and the command that it is measured against.
CASES = {
    "build 100 x 1": lambda: builds(table(100, 1)),
    "build 1,000 x 5": lambda: builds(table(1000, 5)),
    "build 16,000 x 10": lambda: builds(table(16_000, 10)),
    "build 20,640 x 8": lambda: builds(table(20_640, 8)),
    "build 100,000 x 10": lambda: builds(table(100_000, 10)),
    "build 100 tables of 30 x 2": lambda: builds(*(table(30, 2, seed) for seed in range(100))),
    "assign to 100": lambda: (assigning("out"), builds(*(table(30, 2, seed) for seed in range(100)))[1]),
    "grade 100": grading,
    "verify 100 x 1": partial(verifying, 100, 1),
    "verify 20,640 x 8": partial(verifying, 20_640, 8),
    "xlsx of 20,640 x 8, against CSV": partial(from_xlsx, 20_640, 8),
    "100,000 x 10, against 10,000 x 10": lambda: (
        builds(table(100_000, 10))[0],
        builds(table(10_000, 10))[0],
    ),
    "--help, against bare Python": lambda: ([*XLVERIFY, "--help"], [sys.executable, "-c", ""]),
    "demo, against one lesson": lambda: (
        [*XLVERIFY, "demo", "--out", "out"],
        [*XLVERIFY, "demo", "ozone", "--out", "out"],
    ),
    **{
        f"{model} {rows:,} x {features}, against least squares": partial(against_plain, model, rows, features)
        for rows, features in [(500, 10), (20_640, 8)]
        for model in MODELS
    },
    "descent to epoch 300,000, against least squares": lambda: (
        [
            *XLVERIFY,
            "build",
            *OZONE,
            *SLOW_DESCENT,
        ],
        [*XLVERIFY, "build", *OZONE],
    ),
}


def timed(command):
    """Seconds, and the peak memory in MB of the largest process."""
    shutil.rmtree("out", ignore_errors=True)
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    # The descent that is timed has not converged, which is exit 1.
    if os.waitstatus_to_exitcode(status) != ("--learning-rate" in command):
        raise SystemExit(f"failed: {' '.join(map(str, command))[:300]}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def warm_api(rows, features, repeat):
    """Seconds for a new table in a process that has already built one."""
    seconds = []
    for seed in range(repeat + 1):
        frame = pd.read_csv(table(rows, features, seed))
        start = time.perf_counter()
        xlverify.build(frame, out="out")
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    print("| work | xlverify, s | against, s | times as fast | peak MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        for command in builds(table(10, 1)):
            timed(command)
        for name, case in CASES.items():
            if any(word in name for word in options.words):
                ours, other = case()
                runs = [(*timed(ours), timed(other)[0]) for _ in range(options.repeat)]
                seconds, memory, against = (statistics.median(column) for column in zip(*runs, strict=True))
                print(
                    f"| {name} | {seconds:.2f} | {against:.2f} | {against / seconds:.1f} | {memory:.0f} |",
                    flush=True,
                )
        for rows, features in [(100, 1), (20_640, 8)] if any(word in "API" for word in options.words) else []:
            print(
                f"| warm API, {rows:,} x {features} | {warm_api(rows, features, options.repeat):.2f} | | | |"
            )


if __name__ == "__main__":
    main()
