"""Read a file or in-memory data into a `Table`."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from xlverify.data.table import Column, Table


def read_table(
    source: Any,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: bool | None = None,
) -> Table:
    name, first = "the data", 1
    if isinstance(source, str | Path):
        name, first = Path(source).name, 2
        names, *rows = csv.reader(Path(source).read_text(encoding or "utf-8-sig").splitlines())
        cells = list(zip(*rows, strict=True))
    elif isinstance(source, Mapping) or hasattr(source, "columns"):
        names, cells = list(source), [source[key] for key in source]
    else:
        cells = list(zip(*source, strict=True))
        names = [*(f"x{j}" for j in range(1, len(cells))), "y"]
    columns = tuple(Column(n, not n, tuple(map(str, c))) for n, c in zip(names, cells, strict=True))
    return Table(name, columns, np.arange(len(cells[0])) + first, "")
