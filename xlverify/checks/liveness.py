"""The third check: change every input in a copy, recalculate, and check again."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xlverify import engines
from xlverify.algebra.bounds import Array
from xlverify.algebra.matrices import Values
from xlverify.checks.causes import unusable_settings, wrong_steps
from xlverify.checks.reading import Reading, is_same
from xlverify.checks.results import Results, references_for, wrong_equation
from xlverify.checks.verification import Outcome
from xlverify.engines.protocol import Calculation, Edits
from xlverify.text import say
from xlverify.text.errors import EngineError, InputError
from xlverify.text.findings import Finding
from xlverify.workbook.area import Grid
from xlverify.workbook.blocks import Block
from xlverify.workbook.formulas import Areas
from xlverify.workbook.record import Record


class Liveness(NamedTuple):
    outcomes: Mapping[str, Outcome]
    findings: list[Finding]


def nudged(block: Block, values: Array, random: np.random.Generator) -> Array:
    """Every cell moves, and the problem stays of the same kind."""
    values = np.nan_to_num(values)
    if block.entry.limits or block.shape == (1, 1):
        moved = np.where(values == 0, 0.01, 0.83 * values)
    else:
        spread = values.std(axis=0) + 1e-3 * np.abs(values).max(axis=0)
        moved = values + np.where(spread > 0, spread, 1.0) * random.uniform(0.05, 0.3, values.shape)
    for column in block.entry.counts:
        moved[:, column] = values[:, column] + values[0, column] // 3 + 5
    for column, names in block.levels.items():
        moved[:, column] = (values[:, column] + 1) % len(names)
    return np.asarray(moved)


def nudged_inputs(record: Record, areas: Areas, inputs: Values) -> Edits:
    random = np.random.default_rng(0)
    return {
        areas[name]: Grid.from_codes(nudged(block, inputs[name], random), block.levels)
        for name, block in record.blocks.items()
        if block.role == "input"
    }


def after_edits(record: Record, areas: Areas, edits: Edits, calculation: Calculation) -> Liveness:
    reading = Reading(record, areas, calculation)
    for name, block in record.blocks.items():
        if block.role == "input" and not is_same(reading.grids[name].numbers, edits[areas[name]].numbers):
            raise EngineError(say("engines.ignored_edit", engine=calculation.program, place=areas[name]))
    findings = wrong_steps(reading, is_live=True) or wrong_equation(reading)
    # A frozen formula agrees with a record that was made from it, but not with the catalogue.
    if record.is_migrated and not any(unusable_settings(reading)):
        with suppress(InputError):
            found = Results(reading, references_for(record, reading.values)).findings()
            findings += [each for each in found if each.verdict == "mismatch"]
    messages = [each if each.code == "not-live" else _after_edit(each) for each in findings]
    return Liveness(reading.outcomes, messages)


def _after_edit(finding: Finding) -> Finding:
    return replace(finding, code="not-live", message=say("checks.with_other_inputs", message=finding.message))


def on_its_own(record: Record, areas: Areas, inputs: Values, engine: str, path: Path) -> Liveness:
    """The whole check, for another process to run while this one checks the file as it is."""
    edits = nudged_inputs(record, areas, inputs)
    calculations = engines.load(engine)(path, [edits])
    return after_edits(record, areas, edits, next(calculations))
