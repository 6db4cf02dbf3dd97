"""Verify: check a workbook that already exists, and report on it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xlverify.api.destination import claim, file_stem
from xlverify.api.workers import WorkerLost, in_parallel
from xlverify.checks.examination import Examination
from xlverify.checks.structure import finding_at, locate, missing_formulas, stray_rows
from xlverify.checks.verification import Verification, headline
from xlverify.classroom.exercise import Exercise
from xlverify.design.recipe import Recipe
from xlverify.design.settings import engine_names
from xlverify.models import model_for
from xlverify.report.content import conclude, sha256
from xlverify.report.pages import COMPANIONS, write_reports
from xlverify.text import language, say, speaking
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.workbook import record
from xlverify.workbook.package import Package

FOREIGN_SECONDS = 120


def verify(
    workbook: str | os.PathLike[str],
    *,
    x_range: str | None = None,
    y_range: str | None = None,
    theta_range: str | None = None,
    out: str | os.PathLike[str] = "output",
    lang: str = "en",
    engine: str | Sequence[str] = "ironcalc",
) -> Verification:
    """Have a workbook calculated as it is now, check it, and write the reports. The file is only read.

    In a workbook that xlverify did not write, the regression is traced from the matrix formulas,
    or named by the three ranges.
    """
    with speaking(lang):
        path, engines = Path(workbook), engine_names(engine)
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            raise InputError(say("files.is_a_table", file=path.name))
        package, ranges = Package(path), (x_range, y_range, theta_range)
        entries = None if any(ranges) else record.read(package)
        if entries is None:
            verification = _check_foreign_workbook(path, engines, ranges)
        else:
            verification = check_our_workbook(package, entries, engines)
        identity = repr((path.resolve(), lang, engines, ranges))
        with claim(Path(out), file_stem(f"{path.stem}-verify"), identity, COMPANIONS) as destination:
            return write_reports(verification, destination, None)


def _check_foreign_workbook(path: Path, engines: Sequence[str], ranges: Sequence[str | None]) -> Verification:
    """In another process, since a stranger's file may calculate without end or bring the engine down."""
    seconds = FOREIGN_SECONDS * len(engines)
    (result,) = in_parallel(
        "xlverify.handmade.inspection:inspect", [(path, engines, ranges)], seconds, untrusted=True
    )
    if isinstance(result, InputError):
        raise result
    if isinstance(result, WorkerLost):
        reason = say("handmade.timed_out", seconds=seconds) if result.timed_out else say("cli.lost")
        findings = [Finding("engine-unavailable", reason, "unchecked")]
        title = say("handmade.title", file=path.name)
        return Verification(title, headline(findings, []), path, sha256(path), language(), findings)
    assert isinstance(result, Verification)
    return result


def check_our_workbook(package: Package, entries: Mapping[str, Any], engines: Sequence[str]) -> Verification:
    try:
        recipe = Recipe.from_json(entries)
        model = (Exercise if "exercise" in recipe.plan else model_for(recipe.settings))(recipe)
    except (LookupError, TypeError, ValueError):
        raise record.damaged(package) from None
    areas, findings = locate(model.derivation, package)
    examination = Examination(model, areas, {})
    if not findings:
        findings += stray_rows(package, areas)
        findings += missing_formulas(model.derivation, package, areas)
        examination.inputs = {
            name: package.stored(areas[name]).codes(block.levels)
            for name, block in model.derivation.blocks.items()
            if block.role == "input"
        }
        examination.run(package.path, engines)
    if examination.values and examination.values["inputs_changed"].item() == 1:
        findings.append(Finding("data-changed", say("checks.data_changed")))
    if examination.values and examination.reference:
        kept = package.stored(areas["theta"]).numbers
        if (np.abs(kept - examination.values["theta"]).ravel() > 1e-3 * examination.reference.scale).any():
            findings.append(
                finding_at(areas["theta"], "stale-value", say("checks.stale"), "theta", "verified")
            )
    if package.calculates_by_hand:
        findings.append(Finding("manual-calculation", say("checks.manual")))
    return conclude(examination, package.path, findings, package.path.name)
