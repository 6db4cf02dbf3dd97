"""How far rounding can carry a result. That tells lost digits from a wrong formula."""

from collections.abc import Sequence

import numpy as np

from xlverify.algebra.bounds import ROUNDOFF, Array, Bounded
from xlverify.algebra.evaluation import calculate
from xlverify.algebra.expr import Opaque
from xlverify.algebra.matrices import Part, Values, regions_in
from xlverify.checks.reading import Reading
from xlverify.workbook.blocks import Block

_TRIALS, _MARGIN = 2, 10


def reach_of_rounding(reading: Reading, blocks: Sequence[Block], right: Values) -> dict[str, float]:
    """Calculate the blocks again, with every cell on the way off by as much as its own rounding could be.

    The way starts at the inputs, and at the blocks whose `right` values the workbook comes near.
    """
    given = {
        name: value
        for name, value in reading.values.items()
        if name in right
        or reading.blocks[name].is_given
        or any(isinstance(expr, Opaque) for _, expr in reading.blocks[name].parts)
    }
    random, unbounded = np.random.default_rng(0), set[str]()

    def disturbed(part: Part, result: Bounded) -> Array:
        name = part.cells.matrix.name
        was_refused = result.fragile and np.isnan(reading.values[name][part.cells.window]).all()
        sources = {source.matrix.name for source in regions_in(part.expr)}
        if was_refused or np.isinf(result.error).any() or sources & unbounded:
            unbounded.add(name)
        return np.asarray(
            result.value + np.nan_to_num(result.spread) * random.choice([-1, 1], result.value.shape)
        )

    def start() -> Values:
        """A right value is rounded too. So is the data beside Gnumeric's, which has more bits."""
        rounded = {**given, **right} if reading.precision else right
        return given | {
            name: value * (1 + 2 * ROUNDOFF * (value != value.round()) * random.choice([-1, 1], value.shape))
            for name, value in rounded.items()
        }

    try:
        plain = calculate(blocks, given)
        trials = [calculate(blocks, start(), disturbed) for _ in range(_TRIALS)]
    except ValueError:  # the formulas go round in a circle
        return {block.name: 0.0 for block in blocks}
    reach = {}
    for name in (block.name for block in blocks):
        moves = np.array([trial[name] - plain[name] for trial in trials])
        may_vanish = (np.isnan(moves) & ~np.isnan(plain[name])).any()
        largest = np.nanmax(np.abs(moves), initial=0) + reading.precision * np.nanmax(
            np.abs(plain[name]), initial=0
        )
        reach[name] = np.inf if name in unbounded or may_vanish else _MARGIN * float(largest)
    return reach
