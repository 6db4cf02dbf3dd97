"""Verify: check a workbook that already exists, and report on it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xlverify.checks.conclusion import conclude
from xlverify.checks.examination import Examination
from xlverify.checks.structure import finding_at, locate, missing_formulas, stray_rows
from xlverify.checks.verification import Verification
from xlverify.destination import claim, file_stem
from xlverify.errors import InputError
from xlverify.findings import Finding
from xlverify.models import model_for
from xlverify.models.recipe import Recipe
from xlverify.report.pages import write_reports
from xlverify.settings import engine_names
from xlverify.text import say, speaking
from xlverify.workbook import record
from xlverify.workbook.package import Package


def verify(
    workbook: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] = "output",
    lang: str = "en",
    engine: str | Sequence[str] = "ironcalc",
) -> Verification:
    """Have a workbook calculated as it is now, check it, and write the reports. The file is only read."""
    with speaking(lang):
        path, engines = Path(workbook), engine_names(engine)
        package = Package(path)
        entries = record.read(package)
        if entries is None:
            raise InputError(say("files.not_ours", file=path.name))
        verification = check_our_workbook(package, entries, engines)
        identity = repr((path.resolve(), lang, engines))
        with claim(Path(out), file_stem(f"{path.stem}-verify"), identity, has_workbook=False) as destination:
            return write_reports(verification, destination, None)


def check_our_workbook(package: Package, entries: Mapping[str, Any], engines: Sequence[str]) -> Verification:
    try:
        recipe = Recipe.from_json(entries)
        model = model_for(recipe.settings)(recipe)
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
    return conclude(examination, package.path, findings)
