"""Verify: check a workbook that already exists, and report on it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xlverify.api.calculating import examine
from xlverify.api.destination import claim
from xlverify.api.reporting import COMPANIONS, write_reports
from xlverify.api.workers import WorkerLost, in_parallel
from xlverify.checks.examination import Examination
from xlverify.checks.sense import changed_headers, stray_rows
from xlverify.checks.structure import finding_at, locate, missing_formulas
from xlverify.checks.verification import Verification, headline, sha256
from xlverify.classroom.exercise import Exercise
from xlverify.engines import engine_names
from xlverify.models import model_for
from xlverify.quantities.catalogue import CATALOGUE
from xlverify.quantities.reference import NoReference
from xlverify.report.content import conclude
from xlverify.text import language, say, speaking
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.text.names import file_stem
from xlverify.workbook import record
from xlverify.workbook.migration import migrated
from xlverify.workbook.package import Package

HANDMADE_SECONDS = 120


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
        entries = None if any(ranges) else record.entries_in(package)
        if entries is None:
            verification = _check_handmade(path, engines, ranges)
        else:
            verification = check_our_workbook(package, entries, engines)
        identity = repr((path.resolve(), lang, engines, ranges))
        with claim(Path(out), file_stem(f"{path.stem}-verify"), identity, COMPANIONS) as destination:
            return write_reports(verification, destination, None)


def _check_handmade(path: Path, engines: Sequence[str], ranges: Sequence[str | None]) -> Verification:
    """In another process, since a stranger's file may calculate without end or bring the engine down."""
    seconds = HANDMADE_SECONDS * len(engines)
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
        kept = migrated(package, entries, CATALOGUE) if entries["format"] == 1 else record.parsed(entries)
        # Today's model only explains the steps in the report. The checks go by the record alone.
        model = (Exercise if "exercise" in kept.recipe.plan else model_for(kept.recipe.settings))(kept.recipe)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise record.damaged(package) from None
    areas, findings = locate(kept, package)
    examination = Examination(kept, areas, {}, {})
    examination.findings += findings
    if not findings:
        try:
            _examine_edited(examination, package, engines)
        except (LookupError, NoReference):
            raise record.damaged(package) from None
    remarks = [Finding("manual-calculation", say("checks.manual"))] if package.calculates_by_hand else []
    if kept.is_migrated:
        remarks.append(Finding("old-format", say("report.own_formulas")))
    return conclude(model, examination, package.path, remarks, package.path.name)


def _examine_edited(examination: Examination, package: Package, engines: Sequence[str]) -> None:
    kept, areas, findings = examination.record, examination.areas, examination.findings
    findings += stray_rows(package, areas)
    findings += changed_headers(kept, package, areas)
    findings += missing_formulas(kept, package, areas)
    examination.inputs = {
        name: package.stored(areas[name]).codes(block.levels)
        for name, block in kept.blocks.items()
        if block.role == "input"
    }
    examine(examination, package.path, engines)
    if examination.reading is None:
        return
    values = examination.reading.values
    if values["inputs_changed"].item() == 1:
        findings.append(Finding("data-changed", say("checks.data_changed")))
    gaps = np.abs(package.stored(areas["theta"]).numbers - values["theta"]).ravel()
    if examination.references and (gaps > 1e-3 * examination.references[""].scale).any():
        findings.append(finding_at(areas["theta"], "stale-value", say("checks.stale"), "theta", "verified"))
