"""Every block of a calculated workbook."""

from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.checks.compare import check_steps
from xlverify.checks.verification import Outcome
from xlverify.engines.protocol import Calculation
from xlverify.workbook.area import Grid
from xlverify.workbook.formulas import Areas
from xlverify.workbook.record import Record

# Differences that a save with 15 digits leaves in the inputs.
_SAME_INPUT = 1e-14


def is_same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second) or np.allclose(
        first, second, rtol=_SAME_INPUT, atol=0, equal_nan=True
    )


class Reading:
    def __init__(self, record: Record, areas: Areas, calculation: Calculation) -> None:
        self.record, self.blocks, self.areas = record, record.blocks, areas
        self.program, self.precision = calculation.program, calculation.precision
        self.grids = {
            name: calculation.read(areas[name])
            for name, block in self.blocks.items()
            if block.role != "spare" and not block.encloses
        }
        for name, block in self.blocks.items():
            if block.encloses:
                inner = self.grids[block.encloses.name].numbers
                own = calculation.read(areas[name]._replace(width=1)).numbers[
                    :, : block.shape[1] - inner.shape[1]
                ]
                self.grids[name] = Grid(np.hstack([own, inner]))
        self.values = {name: grid.codes(self.blocks[name].levels) for name, grid in self.grids.items()}

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        return check_steps(self.blocks, self.values, self.precision)

    @cached_property
    def messages(self) -> dict[str, str]:
        names = [name for name, block in self.blocks.items() if block.role == "message"]
        return {name: self.grids[name].texts.get((0, 0), "") for name in names}
