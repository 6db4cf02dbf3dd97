"""Centre and scale each feature before its powers are formed, which keeps the terms far from collinear.

Scales are powers of two and centres are short binary numbers, so that this adds no rounding of its own.
"""

from math import comb

from xlverify.algebra.expr import Expr, Number
from xlverify.algebra.functions import absolute, floor, largest, log, mean, smallest, where
from xlverify.algebra.matrices import beside
from xlverify.models.shared.frame import Frame
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Section

# Numbers cut to this many bits multiply and add without rounding, if the data's are short too.
_SHORT_BITS = 24
# Two such numbers, and a sum of 52 of their products.
HALF_BITS = 22


def power_of_two_near(size: Expr) -> Expr:
    return 2 ** floor(log(size + 1e-200) / log(2) + 0.5)


def rounded_to(grid: Expr, values: Expr) -> Expr:
    return floor(values / grid + 0.5) * grid


def shortened(
    section: Section, name: str, values: Block, bits: int = _SHORT_BITS, **details: object
) -> Block:
    size = power_of_two_near(largest(absolute(values))) / 2**bits
    return section.step(
        name, rounded_to(section.step(f"{name}_grid", size, key="grid", symbol="q"), values), **details
    )


class Rescaling:
    def __init__(self, frame: Frame, section: Section, X_b: Block, exactly: bool = False) -> None:
        """With `exactly`, a column is centred only if the subtraction needs no rounding."""
        self._terms, self._powers, self._intercept = frame.terms, frame.powers, frame.design.intercept
        # Terms that need rescaling are large and cancel, so six digits would print another curve.
        frame.equation_digits = 12
        bases = [term for term, power in enumerate(self._powers) if power == 1]
        # For each term after the intercept: its power, and its base's place among the terms and the bases.
        self._origins = [
            (k, term - k + 1, bases.index(term - k + 1)) for term, k in enumerate(self._powers) if k
        ]
        columns, labels = [X_b[:, term] for term in bases], [frame.terms[term] for term in bases]
        reaches = [
            (largest(x) - smallest(x)) / 2 if self._intercept else largest(absolute(x)) for x in columns
        ]
        self._scales = section.step(
            "scales", beside(*map(power_of_two_near, reaches)), symbol="s", columns=labels
        )
        if self._intercept:
            centres = [rounded_to(self._scales[0, at] / 8, mean(x)) for at, x in enumerate(columns)]
            if exactly and max(self._powers) == 1:
                centres = [where(absolute(m) > 8 * self._scales[0, at], m, 0) for at, m in enumerate(centres)]
            self._centres = section.step("centres", beside(*centres), symbol="m", columns=labels)
            self._centres.definition = None
        self._scales.definition = None
        self.Z = self.apply(section, X_b)
        self.to_units = self._conversion(section)

    def apply(self, section: Section, X_b: Block) -> Block:
        def scaled(columns: slice, bases: slice) -> Expr:
            x = X_b[:, columns]
            return (x - self._centres[:, bases] if self._intercept else x) / self._scales[:, bases]

        pieces: list[Expr] = [Number(1, (X_b.shape[0], 1))] if self._intercept else []
        if max(self._powers) == 1:
            pieces.append(scaled(slice(self._intercept, None), slice(None)))
        else:
            for power, column, base in self._origins:
                z = scaled(slice(column, column + 1), slice(base, base + 1))
                pieces.append(z if power == 1 else z**power)
        name = X_b.own_name.replace("X_b", "Z_scaled")
        details = {
            "key": "Z_rescaled",
            "symbol": "Z",
            "rows": X_b.labels.rows,
            "columns": self._terms,
            "examples": (0, 1),
        }
        block = section.step(name, beside(*pieces), **details)
        block.definition = block.definition if len(pieces) <= 3 else None
        return block

    def _conversion(self, section: Section) -> Block:
        """Column j lists the powers of x in ((x − m)/s)ʲ, by the binomial theorem."""
        size, first = len(self._terms), int(self._intercept)
        T = section.table(
            "to_units", (size, size), symbol="T", rows=self._terms, columns=self._terms, examples=(0, 1)
        )
        T[:] = 0
        T[0, 0] = 1
        for term, (power, column, base) in enumerate(self._origins, first):
            s = self._scales[0, base]
            T[term, term] = 1 / _raised(s, power)
            for lower in range(power * first):
                shift = _raised(-self._centres[0, base] / s, power - lower)
                if lower:
                    T[column + lower - 1, term] = comb(power, lower) * shift / _raised(s, lower)
                else:
                    T[0, term] = shift
        return T


def _raised(base: Expr, power: int) -> Expr:
    return base if power == 1 else base**power
