"""Correct digits on NIST's certified sets: python tests/benchmarks/accuracy.py FOLDER

FOLDER holds certified.json and a CSV file for each set. The LINEST column needs LibreOffice.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import xlverify
from xlverify.engines import libreoffice
from xlverify.workbook.package import Package


def digits(found, certified):
    found, certified = np.array(found, dtype=float).ravel(), np.array(certified, dtype=float).ravel()
    error = np.nan_to_num(np.abs(found - certified) / np.where(certified == 0, 1, np.abs(certified)), nan=1)
    return f"{np.floor(-10 * np.log10(np.clip(error.max(), 1e-15, 1))) / 10 + 0:.1f}"


def row(path, certified, out):
    options = {"degree": certified["degree"], "intercept": certified["intercept"], "out": out}
    auto, qr, normal = (xlverify.build(path, method=method, **options) for method in ("auto", "qr", "normal"))
    calculations = libreoffice.calculate(auto.workbook, [{}])
    linest = next(calculations).read(Package(auto.workbook).names["theta_linest"]).numbers
    table = pd.read_csv(path, dtype=str).map(float)
    y, X = table.pop("y"), table.to_numpy(dtype=float)
    powers = [X**power for power in range(1, (certified["degree"] or 1) + 1)]
    lstsq = np.linalg.lstsq(np.hstack([np.ones((len(X), int(certified["intercept"]))), *powers]), y)[0]
    thetas = [
        digits(theta, certified["beta"]) for theta in (auto.theta, qr.theta, normal.theta, linest, lstsq)
    ]
    return [
        *thetas,
        digits(auto.std_errors, certified["beta_sd"]),
        digits(auto.r_squared, certified["r_squared"]),
    ]


def main():
    folder = Path(sys.argv[1])
    print("| set | default | `qr` | `normal` | LINEST | `lstsq` | standard errors | R² |")
    print("|---" + "|--:" * 7 + "|")
    with tempfile.TemporaryDirectory() as out:
        for name, certified in json.loads((folder / "certified.json").read_text()).items():
            if (folder / f"{name}.csv").exists():
                print("|", " | ".join([name, *row(folder / f"{name}.csv", certified, out)]), "|", flush=True)


if __name__ == "__main__":
    main()
