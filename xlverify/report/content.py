"""Gather an examination's results into the `Verification`."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xlverify.algebra.blocks import Block
from xlverify.algebra.bounds import Array
from xlverify.checks.examination import Examination, numbers
from xlverify.checks.exhibits import Listing
from xlverify.checks.verification import EngineRun, Step, Verification, headline, worst_first
from xlverify.quantities.reference import Reference
from xlverify.text import language, say
from xlverify.text.figures import figure
from xlverify.text.findings import Finding
from xlverify.workbook.formulas import as_typed

_SHOWN_ROWS, _SHOWN_COLUMNS = 6, 5


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def conclude(examination: Examination, path: Path, earlier: Sequence[Finding], source: str) -> Verification:
    model, values, reference = examination.model, examination.values, examination.reference
    order = {name: position for position, name in enumerate(model.derivation.blocks)}
    found = [*earlier, *examination.findings]
    findings = worst_first(sorted(found, key=lambda finding: order.get(finding.step or "", -1)))
    details: dict[str, Any] = {}
    if values:
        details = {name: numbers(array) for name, array in model.figures(values).items()}
        details["r_squared"] = details.get("r_squared", [None])[0]
        details["theta"] = numbers(values["theta"])
        details["equation"] = examination.equation if " = " in (examination.equation or "") else ""
        details["steps"] = _steps(examination)
        with np.errstate(all="ignore"):
            details["plot"] = model.main_plot(values, reference)
            if reference:
                details["comparison"] = comparison(model.frame.terms, examination.runs, reference)
                details["exhibits"] = model.exhibits(values, reference)
    return Verification(
        title=f"{model.title}: {source}",
        headline=headline(findings, examination.runs),
        workbook=path,
        sha256=sha256(path),
        language=language(),
        findings=tuple(findings),
        runs=tuple(examination.runs),
        rows=model.recipe.rows,
        terms=tuple(model.design.names),
        **details,
    )


def comparison(terms: Sequence[str], runs: Sequence[EngineRun], reference: Reference) -> Listing:
    """θ by every route, with each one's difference from the reference and its correct digits."""
    routes = {run.program: np.array(run.theta, dtype=float) for run in runs if run.program and run.theta}
    routes |= reference.others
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


def _steps(examination: Examination) -> list[Step]:
    derivation, areas, values = examination.model.derivation, examination.areas, examination.values or {}
    explained = {
        block
        for sheet in derivation.sheets
        if sheet.style == "steps" and sheet.is_reported
        for block in sheet.blocks
    }
    steps = []
    for name, block in derivation.blocks.items():
        if block.is_given or block.role == "message":
            continue
        details: tuple[Any, ...] = ()
        if block in explained:
            mathematics, numpy = list(block.equations("latex")), list(block.equations("numpy"))
            details = (
                block.explanation,
                mathematics,
                as_typed(block, areas),
                numpy,
                excerpt(values[name], block),
            )
        steps.append(Step(name, block.title, str(areas[name]), block.shape, *details))
    return steps


def excerpt(matrix: Array, block: Block | None = None) -> Listing:
    """A matrix with its middle rows and columns left out, if it is large."""

    def shortened(size: int, most: int) -> list[int | None]:
        return [*range(size)] if size <= most else [*range(most - 2), None, size - 1]

    def label(labels: Sequence[str] | None, index: int | None, gap: str) -> str:
        return gap if index is None else labels[index] if labels else str(index + 1)

    rows, columns = shortened(len(matrix), _SHOWN_ROWS), shortened(matrix.shape[1], _SHOWN_COLUMNS)
    body = [
        [
            label(block.rows if block else None, row, "⋮"),
            *(
                "⋮" if row is None else "⋯" if column is None else figure(matrix[row, column])
                for column in columns
            ),
        ]
        for row in rows
    ]
    return Listing(["", *(label(block.columns if block else None, column, "⋯") for column in columns)], body)
