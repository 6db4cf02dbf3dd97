"""Tables for the report, from what the checks found."""

from collections.abc import Mapping, Sequence

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.checks.exhibits import Listing
from xlverify.checks.verification import EngineRun
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.workbook.blocks import Labels

_SHOWN_ROWS, _SHOWN_COLUMNS = 6, 5


def comparison(
    terms: Sequence[str], runs: Sequence[EngineRun], reference: Reference, others: Mapping[str, Array]
) -> Listing:
    """θ by every route, with each one's difference from the reference and its correct digits."""
    routes = {run.program: np.array(run.theta, dtype=float) for run in runs if run.program and run.theta}
    routes |= others
    rows = []
    for index, term in enumerate(terms):
        exact = reference.theta[index]
        rows.append([term, say("report.reference"), figure(exact, 15), "", ""])
        for route, theta in routes.items():
            digits = f"{reference.digits(theta)[index]:.1f}"
            if reference.scale[index] != abs(exact):
                digits = say("report.by_effect", digits=digits)
            rows.append(["", route, figure(theta[index], 15), figure(theta[index] - exact, 2), digits])
    header = [say(f"report.{key}") for key in ("term", "route", "value", "difference", "digits")]
    return Listing(header, rows, text_columns=2)


def excerpt(matrix: Array, labels: Labels) -> Listing:
    """A matrix with its middle rows and columns left out, if it is large."""

    def shortened(size: int, most: int) -> list[int | None]:
        return [*range(size)] if size <= most else [*range(most - 2), None, size - 1]

    def label(names: Sequence[str] | None, index: int | None, gap: str) -> str:
        return gap if index is None else names[index] if names else str(index + 1)

    rows, columns = shortened(len(matrix), _SHOWN_ROWS), shortened(matrix.shape[1], _SHOWN_COLUMNS)
    body = [
        [
            label(labels.rows, row, "⋮"),
            *(
                "⋮" if row is None else "⋯" if column is None else figure(matrix[row, column])
                for column in columns
            ),
        ]
        for row in rows
    ]
    return Listing(["", *(label(labels.columns, column, "⋯") for column in columns)], body)
