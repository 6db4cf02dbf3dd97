"""Every block of a calculated workbook, with each step checked."""

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.checks.causes import wrong_step
from xlverify.checks.compare import check_steps
from xlverify.engines.protocol import Calculation
from xlverify.text.findings import Finding
from xlverify.workbook.area import Grid
from xlverify.workbook.derivation import Derivation
from xlverify.workbook.formulas import Areas

# Differences that a save with 15 digits leaves in the inputs.
_SAME_INPUT = 1e-14


def is_same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second) or np.allclose(
        first, second, rtol=_SAME_INPUT, atol=0, equal_nan=True
    )


class Reading:
    def __init__(self, derivation: Derivation, areas: Areas, calculation: Calculation) -> None:
        self._blocks, self._areas, self._program = derivation.blocks, areas, calculation.program
        self.grids: dict[str, Grid] = {}
        for name, block in derivation.blocks.items():
            if block.encloses:
                inner = self.grids[block.encloses.name].numbers
                ones = [calculation.read(areas[name]._replace(width=1)).numbers] * (
                    block.shape[1] - inner.shape[1]
                )
                self.grids[name] = Grid(np.hstack([*ones, inner]))
            elif not block.watches:
                self.grids[name] = calculation.read(areas[name])
        self.values = {name: grid.codes(self._blocks[name].levels) for name, grid in self.grids.items()}
        self.outcomes = check_steps(derivation, self.values, calculation.precision)

    @property
    def equation(self) -> tuple[str | None, float]:
        return self.grids["equation"].texts.get((0, 0)), float(self.values["theta"][0, 0])

    def wrong_steps(self, *, is_live: bool) -> list[Finding]:
        return [
            wrong_step(self._blocks[name], outcome, self.grids[name], self._areas, self._program, is_live)
            for name, outcome in self.outcomes.items()
            if outcome.status == "differs"
        ]
