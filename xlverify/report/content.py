"""Gather an examination's results into the `Verification`, with what the model has to say of them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xlverify.algebra.matrices import Values
from xlverify.checks.examination import Examination
from xlverify.checks.exhibits import Exhibit
from xlverify.checks.listings import comparison, excerpt
from xlverify.checks.reading import Reading
from xlverify.checks.verification import Step, Verification, headline, numbers, sha256, worst_first
from xlverify.models.shared.model import Model
from xlverify.models.shared.presentation import residuals_exhibit, summary_exhibit
from xlverify.quantities.reference import Reference
from xlverify.text import language
from xlverify.text.findings import Finding
from xlverify.workbook.blocks import Block
from xlverify.workbook.formulas import shown_formulas
from xlverify.workbook.record import written

# With these findings, every number in the workbook is still the right one for its θ.
_STOPPED_SHORT = ("not-converged", "diverged")


def conclude(
    model: Model, examination: Examination, path: Path, remarks: Sequence[Finding], source: str
) -> Verification:
    reading, reference = examination.reading, examination.references.get("")
    order = {name: position for position, name in enumerate(model.derivation.blocks)}
    findings = sorted(
        [*remarks, *examination.findings], key=lambda finding: order.get(finding.step or "", -1)
    )
    details = _figures(model, reading) if reading else {}
    if reading and reference:
        with np.errstate(all="ignore"):
            values = reading.values | model.by_sklearn(reference)
            others = dict(reference.other_routes)
            if "theta_sklearn" in values:
                others["scikit-learn"] = values["theta_sklearn"].ravel()
            details["comparison"] = comparison(model.frame.terms, examination.runs, reference.goal, others)
            details["exhibits"] = _exhibits(model, values, reference, findings)
        if all(finding.verdict == "verified" for finding in findings):
            findings += model.remarks(values, reference)
    return Verification(
        title=f"{model.title}: {source}",
        headline=headline(findings, examination.runs),
        workbook=path,
        sha256=sha256(path),
        language=language(),
        findings=tuple(worst_first(findings)),
        runs=tuple(examination.runs),
        rows=model.recipe.rows,
        terms=tuple(model.design.names),
        **details,
    )


def _figures(model: Model, reading: Reading) -> dict[str, Any]:
    values, equation = reading.values, reading.messages["equation"]
    details: dict[str, Any] = {
        name: numbers(values[name]) for name in ("theta", "std_errors", "p_values") if name in values
    }
    details["predictions"] = numbers(values["predictions"][: model.recipe.predictions])
    if "forecast" in values:
        details["forecast"] = details["predictions"]
    if "r_squared" in values:
        (details["r_squared"],) = numbers(values["r_squared"])
    with np.errstate(all="ignore"):
        plot = model.main_plot(values)
    steps = [_step(model, reading, block) for block in reading.blocks.values() if block.holds_results]
    order = {name: position for position, name in enumerate(model.derivation.blocks)}
    steps.sort(key=lambda step: order.get(step.name, len(order)))
    return details | {"equation": equation if " = " in equation else "", "plot": plot, "steps": steps}


def _exhibits(
    model: Model, values: Values, reference: Reference, findings: Sequence[Finding]
) -> list[Exhibit]:
    """Nothing is said of results that are wrong."""
    problems = [finding for finding in findings if finding.verdict in ("mismatch", "unreliable")]
    if "exercise" in model.recipe.plan:
        return []
    exhibits = []
    if not any(problem.verdict == "mismatch" for problem in problems):
        exhibits = model.explanations(values, reference)
    if all(problem.code in _STOPPED_SHORT and reference.caveat() for problem in problems):
        exhibits = [summary_exhibit(model.frame, values), *exhibits, *model.exhibits(values, reference)]
        if "residuals" in values and all(problem.code != "diverged" for problem in problems):
            exhibits.append(residuals_exhibit(values))
    if equivalent := model.equivalent(reference):
        exhibits.append(equivalent.exhibit(model.key))
    return exhibits


def _step(model: Model, reading: Reading, recorded: Block) -> Step:
    """Explained in full if today's model has the same step among those that it teaches."""
    name, derivation = recorded.name, model.derivation
    block, place = derivation.blocks.get(name, recorded), str(reading.areas[name])
    taught = (sheet for sheet in derivation.sheets if sheet.style == "steps" and sheet.is_reported)
    if not (any(block in sheet.blocks for sheet in taught) and _formulas_of(block) == _formulas_of(recorded)):
        return Step(name, block.title, place, recorded.shape)
    return Step(
        name,
        block.title,
        place,
        block.shape,
        block.explanation,
        list(block.equations("latex")),
        shown_formulas(block, reading.areas, block in derivation.previews),
        list(block.equations("numpy")),
        excerpt(reading.values[name], block.labels),
    )


def _formulas_of(block: Block) -> set[str]:
    """A formula that was parsed is written again with other brackets."""
    return {re.sub(r"[()\s]", "", written(part)) for part in block.parts}
