"""The second check: hold each result against the catalogue, whatever formulas led to it."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.matrices import Values
from xlverify.checks.causes import cell_content
from xlverify.checks.reading import Reading
from xlverify.checks.rounding import reach_of_rounding
from xlverify.checks.structure import finding_at
from xlverify.quantities import of_steps
from xlverify.quantities.catalogue import CATALOGUE, reference_for, truth_of
from xlverify.quantities.quantity import Truth
from xlverify.quantities.reference import Reference, correct_digits
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.text.findings import Finding
from xlverify.workbook.blocks import Block
from xlverify.workbook.record import Record

# No engine promises more of its distribution functions. The references are good to about ten digits.
MOST_DIGITS_ASKED, _REFERENCE_DIGITS = 8, 9.5
TERMS_IN_EQUATION = 12
_THETAS = ("theta", "theta_shown", "estimates")
_SIGNED_NUMBER = re.compile(r"(= −?| [−+] )([\d.,]+(?:[Ee][-−+]?\d+)?)")


class Accuracy(NamedTuple):
    """The fewest correct digits of θ, and of any other result."""

    theta: float
    others: float


class Results:
    def __init__(self, reading: Reading, references: Mapping[str, Reference]) -> None:
        self._reading, self._references, record = reading, references, reading.record
        # The reference's own inputs come first, since an engine may report only 15 digits of them.
        self._truths = {
            scope: truth_of(reference, record.seen_from(scope, reading.values))
            for scope, reference in references.items()
        }
        order = list(CATALOGUE)
        named = [
            block for block in reading.blocks.values() if block.holds_results and block.own_name in CATALOGUE
        ]
        self._blocks = sorted(named, key=lambda block: (block.scope, order.index(block.own_name)))

    def _truth(self, block: Block) -> Truth:
        return self._truths[block.scope]

    def _error(self, block: Block) -> Array:
        return self._truth(block).error(block.own_name, self._reading.values[block.name])

    @cached_property
    def digits(self) -> dict[str, float]:
        """Of each result's worst cell."""
        return {block.name: float(correct_digits(self._error(block).max())) for block in self._blocks}

    @property
    def accuracy(self) -> Accuracy:
        results = [block for block in self._blocks if not CATALOGUE[block.own_name].is_step]
        of_theta = [self.digits[block.name] for block in results if block.own_name in _THETAS]
        others = [self.digits[block.name] for block in results if block.own_name not in _THETAS]
        return Accuracy(min(of_theta, default=0.0), min([*others, _REFERENCE_DIGITS]))

    def findings(self) -> list[Finding]:
        caveats = [caveat for reference in self._references.values() if (caveat := reference.caveat())]
        if any(caveat.code == "diverged" for caveat in caveats):
            return caveats
        fault = self._first_fault()
        return ([fault] if fault else wrong_equation(self._reading)) + caveats

    def _wanted(self, block: Block) -> float:
        asked = self._references[block.scope].settings.digits
        return asked if block.own_name in _THETAS else min(asked, MOST_DIGITS_ASKED)

    def _first_fault(self) -> Finding | None:
        # A migrated record proves nothing, so there even a slight error has to be explained.
        least = _REFERENCE_DIGITS if self._reading.record.is_migrated else 0
        suspects = [
            block for block in self._blocks if self.digits[block.name] < max(self._wanted(block), least)
        ]
        if not suspects:
            return None
        sound = [block for block in self._blocks if block not in suspects]
        reach = reach_of_rounding(
            self._reading, suspects, {block.name: self._right_value(block) for block in sound}
        )
        for block in suspects:
            has_stopped = self._has_stopped_early(block)
            if not (has_stopped or self._is_rounding(block, reach[block.name])):
                return self._wrong(block)
            if self.digits[block.name] < self._wanted(block) and not CATALOGUE[block.own_name].is_step:
                outrun = Finding("not-converged", say("checks.outrun"), "unreliable", step=block.name)
                return outrun if has_stopped else self._lost_digits(block)
        return None

    def _right_value(self, block: Block) -> Array:
        right, found = self._truth(block)[block.own_name], self._reading.values[block.name]
        return np.where(np.isnan(right + found), found, right)

    def _has_stopped_early(self, block: Block) -> bool:
        """Every workbook has iterations enough for the data that it was built from."""
        reading = self._reading
        if block.own_name in of_steps.QUANTITIES:
            return False
        may_have = not reading.record.is_migrated or reading.values["inputs_changed"].item() != 0
        return may_have and self._references[block.scope].needs_more_iterations(self._truth(block).cells)

    def _is_rounding(self, block: Block, reach: float) -> bool:
        truth, name = self._truth(block), block.own_name
        if name == "is_exact":
            return bool(
                truth["SS_error"] < 1e-12 * truth.n * truth.y_size**2 or self.digits.get("SS_error", 0) < 1
            )
        found, error = self._reading.values[block.name], self._error(block)
        if found.shape != truth[name].shape:
            return False
        if error.max() <= truth.reference.sensitivity:
            return True
        worst = error.argmax()
        return bool(reach == np.inf or abs(found.flat[worst] - truth[name].flat[worst]) <= reach)

    def _wrong(self, block: Block) -> Finding:
        reading, truth, error = self._reading, self._truth(block), self._error(block)
        cell = divmod(int(error.argmax()), block.shape[1])
        place, right = reading.areas[block.name].part(*cell), truth[block.own_name]
        expected = (
            figure(right[cell], 15) if right.shape == error.shape else f"{right.shape[0]} × {right.shape[1]}"
        )
        found = cell_content(reading.grids[block.name], cell)
        message = say("checks.wrong_result", step=block.name, place=place, found=found, expected=expected)
        return finding_at(place, "wrong-value", message, block.name)

    def _lost_digits(self, block: Block) -> Finding:
        digits, wanted, code = self.digits[block.name], self._wanted(block), "lost-digits"
        if block.own_name == "is_exact":
            message = say("checks.not_exact")
        elif block.own_name not in _THETAS:
            message = say(
                "checks.result_lost_digits", title=block.title, step=block.name, digits=digits, wanted=wanted
            )
        elif np.isfinite(self._reading.values[block.name]).all():
            message = say("checks.lost_digits", digits=digits, wanted=wanted)
        else:
            code, message = "inverse-refused", say("checks.refused")
        message += " " + self._references[block.scope].advice
        return finding_at(self._reading.areas[block.name], code, message, block.name, "unreliable")


def references_for(
    record: Record, values: Values, known: Mapping[str, Reference] | None = None
) -> dict[str, Reference]:
    """One for each fit, from the values of the input blocks."""
    inputs = {name: values[name] for name, block in record.blocks.items() if block.role == "input"}
    return {
        scope: (known or {}).get(scope) or reference_for(recipe, record.seen_from(scope, inputs))
        for scope, recipe in record.recipes.items()
    }


def wrong_equation(reading: Reading) -> list[Finding]:
    """The coefficients that are not zero must stand in the sentence, in their order."""
    theta, place = reading.values["theta"].ravel()[:TERMS_IN_EQUATION], reading.areas["equation"]
    if not np.isfinite(theta).all():
        return []
    written = (_signed(*match) for match in _SIGNED_NUMBER.findall(reading.messages["equation"]))
    for coefficient in theta[np.abs(theta) > 1e-90]:
        if not any(abs(number / coefficient - 1) < 1e-5 for number in written):
            return [finding_at(place, "wrong-value", say("checks.wrong_equation", place=place), "equation")]
    return []


def _signed(before: str, digits: str) -> float:
    try:
        return float(digits.replace(",", ".").replace("−", "-")) * (-1 if "−" in before else 1)
    except ValueError:
        return np.nan
