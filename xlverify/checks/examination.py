"""The three checks of one of our workbooks: each step, the answer, and liveness."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from xlverify import engines
from xlverify.algebra.bounds import Array
from xlverify.api import workers
from xlverify.checks import liveness
from xlverify.checks.causes import (
    broken_messages,
    frozen_message,
    unusable_inputs,
    unusable_settings,
)
from xlverify.checks.reading import Reading, is_same
from xlverify.checks.verification import EngineRun, Numbers
from xlverify.engines.protocol import Calculation, EngineError
from xlverify.models.shared.model import Model
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.workbook.derivation import Values
from xlverify.workbook.formulas import Areas

# Below this, a second process takes longer to start than the liveness check does.
_CELLS_FOR_TWO_CORES = 150_000


def numbers(values: Array) -> Numbers:
    return tuple(value if np.isfinite(value) else None for value in values.ravel().tolist())


def with_liveness(names: Sequence[str]) -> list[str]:
    """Stored values cannot follow an edit, so on their own they are joined by the default engine."""
    return list(dict.fromkeys([*names, "ironcalc"] if set(names) <= {"saved"} else names))


class Examination:
    """Collects what the engines make of one file."""

    def __init__(
        self, model: Model, areas: Areas, inputs: Values, reference: Reference | None = None
    ) -> None:
        self.model, self.areas, self.inputs, self.reference = model, areas, inputs, reference
        self.runs: list[EngineRun] = []
        self.findings: list[Finding] = []
        # Every block's numbers, from the first engine that ran.
        self.values: Values | None = None
        self.equation: str | None = None
        self._blocks = model.derivation.blocks

    def run(self, path: Path, engine_names: Sequence[str]) -> None:
        is_large = sum(area.height * area.width for area in self.areas.values()) > _CELLS_FOR_TWO_CORES
        for name in with_liveness(engine_names):
            self.runs.append(EngineRun(name))
            try:
                if is_large and name != "saved" and workers.has_spare_core():
                    self._run_on_two_cores(name, path)
                else:
                    self._run_in_turn(name, path)
            except EngineError as error:
                self.findings.append(Finding("engine-unavailable", str(error), "unchecked"))
            except workers.WorkerLost:
                self.findings.append(Finding("engine-unavailable", say("cli.lost"), "unchecked"))

    def _run_in_turn(self, engine: str, path: Path) -> None:
        edits = liveness.nudged_inputs(self.model, self.areas, self.inputs)
        calculations = engines.load(engine)(path, [{}, edits])
        equation = self._as_delivered(next(calculations))
        for calculation in calculations:
            self._after_edits(liveness.after_edits(self.model, self.areas, edits, calculation), equation)

    def _run_on_two_cores(self, engine: str, path: Path) -> None:
        with workers.assistant() as assistant:
            assistant.start(liveness.on_its_own, self.model, self.areas, self.inputs, engine, path)
            calculations = engines.load(engine)(path, [{}])
            equation = self._as_delivered(next(calculations))
            self._after_edits(assistant.result(), equation)

    def _as_delivered(self, calculation: Calculation) -> tuple[str | None, float]:
        derivation, reading = self.model.derivation, Reading(self.model.derivation, self.areas, calculation)
        grids, values = reading.grids, reading.values
        self.values, self.equation = self.values or values, self.equation or reading.equation[0]
        faults = list(unusable_inputs(derivation, grids, values, self.areas))
        reference = None if faults else self._reference(values)
        if reference and np.isfinite(values["theta"]).all():
            faults += broken_messages(derivation, grids, self.areas)
        if reference or not faults:
            faults += reading.wrong_steps(is_live=False)
        self.findings += faults or self._judged(values, reference)
        self.findings += unusable_settings(derivation, grids, values, self.areas)
        digits = reference.fewest_digits(values["theta"]) if reference else None
        theta = numbers(values["theta"])
        self.runs[-1] = EngineRun(self.runs[-1].engine, calculation.program, theta, digits, reading.outcomes)
        return reading.equation

    def _judged(self, values: Values, reference: Reference | None) -> list[Finding]:
        findings = self.model.judge(values, reference) if reference else []
        # One engine's remark on the route is enough.
        remarked = {each.code for each in self.findings if each.verdict == "verified"}
        findings = [each for each in findings if each.code not in remarked]
        is_sound = reference and all(finding.verdict == "verified" for finding in findings)
        return findings + self.model.judge_predictions(values) if is_sound else findings

    def _after_edits(self, live: liveness.Liveness, equation: tuple[str | None, float]) -> None:
        known = {finding.step for finding in self.findings if finding.verdict == "mismatch"}
        self.findings += [finding for finding in live.findings if finding.step not in known]
        has_moved = abs(live.equation[1] - equation[1]) > 1e-4 * abs(equation[1])
        if has_moved and live.equation[0] == equation[0] and not known:
            self.findings.append(frozen_message("equation", self.areas))
        self.runs[-1] = replace(self.runs[-1], live_outcomes=live.outcomes)

    def _reference(self, values: Values) -> Reference | None:
        """From the file's own digits of the inputs, unless formulas in them gave the engine others."""
        essential = [name for name, block in self._blocks.items() if block.is_essential]
        if not all(is_same(values[name], self.inputs[name]) for name in essential):
            self.inputs, self.reference = {name: values[name] for name in self.inputs}, None
        try:
            self.reference = self.reference or self.model.full_reference(self.inputs)
        except InputError as error:
            self.findings.append(Finding("no-answer", str(error), "unreliable", step="theta"))
        return self.reference
