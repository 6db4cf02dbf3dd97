"""The third check: change every input in a copy, recalculate, and check each step again."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xlverify import engines
from xlverify.checks.reading import Reading, is_same
from xlverify.checks.verification import Outcome
from xlverify.engines.protocol import Calculation, Edits, EngineError
from xlverify.models.shared.model import Model
from xlverify.text import say
from xlverify.text.findings import Finding
from xlverify.workbook.area import Grid
from xlverify.workbook.derivation import Values
from xlverify.workbook.formulas import Areas


class Liveness(NamedTuple):
    outcomes: Mapping[str, Outcome]
    findings: list[Finding]
    # The summary's equation and the first number in it, to see that the one follows the other.
    equation: tuple[str | None, float]


def nudged_inputs(model: Model, areas: Areas, inputs: Values) -> Edits:
    random = np.random.default_rng(0)
    return {
        areas[name]: Grid.from_codes(block.nudge(np.nan_to_num(inputs[name]), random), block.levels)
        for name, block in model.derivation.blocks.items()
        if block.nudge
    }


def after_edits(model: Model, areas: Areas, edits: Edits, calculation: Calculation) -> Liveness:
    reading = Reading(model.derivation, areas, calculation)
    for name, area in areas.items():
        if (
            area in edits
            and name in reading.grids
            and not is_same(reading.grids[name].numbers, edits[area].numbers)
        ):
            raise EngineError(say("engines.ignored_edit", engine=calculation.program, place=area))
    return Liveness(reading.outcomes, reading.wrong_steps(is_live=True), reading.equation)


def on_its_own(model: Model, areas: Areas, inputs: Values, engine: str, path: Path) -> Liveness:
    """The whole check, for another process to run while this one checks the file as it is."""
    edits = nudged_inputs(model, areas, inputs)
    calculations = engines.load(engine)(path, [edits])
    return after_edits(model, areas, edits, next(calculations))
