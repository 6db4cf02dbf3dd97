"""The three checks of one of our workbooks: each step, each result, and liveness."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xlverify import engines
from xlverify.algebra.matrices import Values
from xlverify.checks import liveness
from xlverify.checks.causes import broken_messages, unusable_inputs, unusable_settings, wrong_steps
from xlverify.checks.reading import Reading, is_same
from xlverify.checks.results import Results, references_for
from xlverify.checks.sense import failed_live_checks, periods_out_of_order, swapped_numbers
from xlverify.checks.verification import EngineRun, Outcome, numbers
from xlverify.engines.protocol import Calculation
from xlverify.quantities.reference import Reference
from xlverify.text.errors import EngineError, InputError
from xlverify.text.findings import Finding
from xlverify.workbook.formulas import Areas
from xlverify.workbook.record import Record

# Starts a function with its arguments in another process, and gives back a function that waits for it.
Delegate = Callable[..., Callable[[], Any]]
# Below this, a second process takes longer to start than the liveness check does.
_CELLS_FOR_TWO_CORES = 150_000


class Examination:
    """Collects what the engines make of one file."""

    def __init__(
        self, record: Record, areas: Areas, inputs: Values, references: Mapping[str, Reference]
    ) -> None:
        """`references` are those for `inputs`, if they are known already."""
        self.record, self.areas, self.inputs, self.references = record, areas, inputs, references
        self.runs: list[EngineRun] = []
        self.findings: list[Finding] = []
        # From the first engine that ran.
        self.reading: Reading | None = None

    def run(self, path: Path, engine_names: Sequence[str], delegate: Delegate | None = None) -> None:
        is_large = sum(area.height * area.width for area in self.areas.values()) > _CELLS_FOR_TWO_CORES
        # Stored values cannot follow an edit, so on their own they are joined by the default engine.
        names = [*engine_names, "ironcalc"] if set(engine_names) == {"saved"} else engine_names
        for name in dict.fromkeys(names):
            self.runs.append(EngineRun(name))
            try:
                self._run(name, path, delegate if is_large and name != "saved" else None)
            except EngineError as error:
                self.findings.append(Finding("engine-unavailable", str(error), "unchecked"))
        if self.reading:
            self.findings += failed_live_checks(self.reading, self.findings)

    def _run(self, engine: str, path: Path, delegate: Delegate | None) -> None:
        if delegate:
            wait = delegate(liveness.on_its_own, self.record, self.areas, self.inputs, engine, path)
            calculations = engines.load(engine)(path, [{}])
            self._as_delivered(next(calculations))
            self._after_edits(wait())
            return
        edits = liveness.nudged_inputs(self.record, self.areas, self.inputs)
        calculations = engines.load(engine)(path, [{}, edits])
        self._as_delivered(next(calculations))
        for calculation in calculations:
            self._after_edits(liveness.after_edits(self.record, self.areas, edits, calculation))

    def _as_delivered(self, calculation: Calculation) -> None:
        reading = Reading(self.record, self.areas, calculation)
        self.reading, theta = self.reading or reading, reading.values["theta"]
        self._report(program=calculation.program, theta=numbers(theta), outcomes=reading.outcomes)
        settings = list(unusable_settings(reading))
        self.findings += [*settings, *periods_out_of_order(reading), *swapped_numbers(reading)]
        if unusable := list(unusable_inputs(reading)):
            self.findings, self.references = [*self.findings, *unusable], {}
            return
        faults = wrong_steps(reading, is_live=False)
        if self._find_references(reading):
            self._report(digits=self.references[""].goal.fewest_digits(theta))
            if np.isfinite(theta).all():
                faults += broken_messages(reading)
            if not faults and all(each.verdict == "verified" for each in settings):
                faults = self._check_results(reading)
        self.findings += faults

    def _check_results(self, reading: Reading) -> list[Finding]:
        results = Results(reading, self.references)
        findings, outcomes = results.findings(), dict(reading.outcomes)
        # A step that agrees with its own wrong formula is still wrong.
        for finding in findings:
            if finding.verdict == "mismatch" and finding.step in outcomes:
                outcomes[finding.step] = Outcome("differs")
        self._report(outcomes=outcomes, results=results.digits, other_digits=results.accuracy.others)
        return findings

    def _report(self, **details: Any) -> None:
        self.runs[-1] = replace(self.runs[-1], **details)

    def _find_references(self, reading: Reading) -> bool:
        """From the file's own digits of the inputs, unless formulas in them gave the engine others."""
        if not all(is_same(reading.values[name], given) for name, given in self.inputs.items()):
            self.inputs, self.references = {name: reading.values[name] for name in self.inputs}, {}
        try:
            self.references = self.references or references_for(self.record, self.inputs)
        except InputError as error:
            self.findings.append(Finding("no-answer", str(error), "unreliable", step="theta"))
        return bool(self.references)

    def _after_edits(self, live: liveness.Liveness) -> None:
        known = {finding.step for finding in self.findings if finding.verdict == "mismatch"}
        if known:
            known.add("equation")  # it follows from a wrong step
        self.findings += [each for each in live.findings if each.step not in known]
        self._report(live_outcomes=live.outcomes)
