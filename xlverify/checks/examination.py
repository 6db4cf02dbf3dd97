"""The three checks of one of our workbooks: each step, the answer, and liveness."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from xlverify import engines
from xlverify.algebra.bounds import Array
from xlverify.algebra.derivation import Values
from xlverify.algebra.functions import NO_VALUE
from xlverify.checks.causes import (
    broken_messages,
    frozen_message,
    unusable_inputs,
    unusable_settings,
    wrong_step,
)
from xlverify.checks.compare import check_steps
from xlverify.checks.verification import EngineRun, Numbers, Outcome
from xlverify.engines.protocol import Calculation, Edits, EngineError
from xlverify.errors import InputError
from xlverify.findings import Finding
from xlverify.models.model import Model
from xlverify.models.reference import Reference
from xlverify.text import say
from xlverify.workbook.area import Grid
from xlverify.workbook.formulas import Areas

# Differences that a save with 15 digits leaves in the inputs.
_SAME_INPUT = 1e-14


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
        self._blocks = model.derivation.blocks

    def run(self, path: Path, engine_names: Sequence[str]) -> None:
        edits = self._nudged_inputs()
        for name in with_liveness(engine_names):
            self.runs.append(EngineRun(name))
            try:
                calculations = engines.load(name)(path, [edits])
                self._as_delivered(next(calculations))
                for calculation in calculations:
                    self._after_edits(calculation, edits)
            except EngineError as error:
                self.findings.append(Finding("engine-unavailable", str(error), "unchecked"))

    def _nudged_inputs(self) -> Edits:
        random = np.random.default_rng(0)
        return {
            self.areas[name]: Grid.from_codes(
                block.nudge(np.nan_to_num(self.inputs[name]), random), block.levels
            )
            for name, block in self._blocks.items()
            if block.nudge
        }

    def _read(self, calculation: Calculation) -> tuple[dict[str, Grid], dict[str, Array], dict[str, Outcome]]:
        grids = {
            name: calculation.read(area)
            for name, area in self.areas.items()
            if not self._blocks[name].watches
        }
        values = {name: grid.codes(self._blocks[name].levels) for name, grid in grids.items()}
        return grids, values, check_steps(self.model.derivation, values, calculation.precision)

    def _as_delivered(self, calculation: Calculation) -> None:
        grids, values, outcomes = self._read(calculation)
        self.values = self.values or values
        faults = list(unusable_inputs(self.model.derivation, grids, values, self.areas))
        reference = (
            None if any(fault.code == "text-or-blank" for fault in faults) else self._reference(values)
        )
        self._equation, self._theta = grids["equation"].texts.get((0, 0)), values["theta"]
        if reference and np.isfinite(values["theta"]).all():
            faults += broken_messages(self.model.derivation, grids, self.areas)
        if reference or not faults:
            faults += self._wrong_steps(outcomes, grids, calculation.program, is_live=False)
        self.findings += [
            *(faults or self._judged(values, reference)),
            *unusable_settings(self.model.derivation, grids, values, self.areas),
        ]
        digits = reference.fewest_digits(values["theta"]) if reference else None
        self.runs[-1] = EngineRun(
            self.runs[-1].engine, calculation.program, numbers(values["theta"]), digits, outcomes
        )

    def _judged(self, values: Values, reference: Reference | None) -> list[Finding]:
        findings = self.model.judge(values, reference) if reference else []
        is_sound = reference and all(finding.verdict == "verified" for finding in findings)
        return findings + self.model.judge_predictions(values) if is_sound else findings

    def _after_edits(self, calculation: Calculation, edits: Edits) -> None:
        grids, values, outcomes = self._read(calculation)
        for name, area in self.areas.items():
            if area in edits and not _same(grids[name].numbers, edits[area].numbers):
                raise EngineError(say("engines.ignored_edit", engine=calculation.program, place=area))
        known = {finding.step for finding in self.findings if finding.verdict == "mismatch"}
        fresh = {name: outcome for name, outcome in outcomes.items() if name not in known}
        self.findings += self._wrong_steps(fresh, grids, calculation.program, is_live=True)
        is_unmoved = grids["equation"].texts.get((0, 0)) == self._equation != NO_VALUE
        if (
            is_unmoved
            and not self.findings
            and not np.allclose(values["theta"][0], self._theta[0], rtol=1e-4, atol=0)
        ):
            self.findings.append(frozen_message("equation", self.areas))
        self.runs[-1] = replace(self.runs[-1], live_outcomes=outcomes)

    def _wrong_steps(
        self, outcomes: Mapping[str, Outcome], grids: Mapping[str, Grid], program: str, is_live: bool
    ) -> list[Finding]:
        return [
            wrong_step(self._blocks[name], outcome, grids[name], self.areas, program, is_live)
            for name, outcome in outcomes.items()
            if outcome.status == "differs"
        ]

    def _reference(self, values: Values) -> Reference | None:
        """From the file's own digits of the inputs, unless formulas in them gave the engine others."""
        essential = [name for name, block in self._blocks.items() if block.is_essential]
        if not all(_same(values[name], self.inputs[name]) for name in essential):
            self.inputs, self.reference = {name: values[name] for name in self.inputs}, None
        try:
            self.reference = self.reference or self.model.full_reference(self.inputs)
        except InputError as error:
            self.findings.append(Finding("no-answer", str(error), "unreliable", step="theta"))
        return self.reference


def _same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second) or np.allclose(
        first, second, rtol=_SAME_INPUT, atol=0, equal_nan=True
    )
