"""Calculate matrices from their formulas, as a spreadsheet would. That is never evidence on its own."""

from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter

import numpy as np

from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.expr import Cells
from xlverify.algebra.matrices import Matrix, Part, Values, region, regions_in


def calculate(
    wanted: Iterable[Matrix],
    given: Values,
    outcome: Callable[[Part, Bounded], Array] = lambda _, result: result.value,
) -> dict[str, Array]:
    """The given values, the wanted ones and all between. `outcome` says what each formula's cells get."""
    values = dict(given)

    def cells_of(matrix: Matrix) -> Array:
        if matrix.name not in values:
            known = np.nan if matrix.constants is None else matrix.constants
            values[matrix.name] = np.full(matrix.shape, known)
            if matrix.encloses:
                values[matrix.name][:, -matrix.encloses.shape[1] :] = cells_of(matrix.encloses)
        return values[matrix.name]

    def read(cells: Cells) -> Bounded:
        return Bounded(cells_of(region(cells).matrix)[region(cells).window])

    wanted = [matrix for matrix in wanted if matrix.name not in given]
    with np.errstate(all="ignore"):
        for part in _in_order([part for matrix in wanted for part in matrix.parts], given):
            cells_of(part.cells.matrix)[part.cells.window] = outcome(part, part.expr.evaluate(read))
    return values | {matrix.name: cells_of(matrix) for matrix in wanted}


def _in_order(waiting: list[Part], given: Values) -> Iterable[Part]:
    """Each formula after those that it uses. Raises CycleError, a ValueError, if there is no such order."""
    needs: dict[Part, list[Part]] = {}
    while waiting:
        if (part := waiting.pop()) not in needs:
            sources = [source for source in regions_in(part.expr) if source.matrix.name not in given]
            needs[part] = [
                each for source in sources for each in source.matrix.parts if each.cells.overlaps(source)
            ]
            waiting += needs[part]
    return TopologicalSorter(needs).static_order()
