"""The design: which columns are used, and how they become the terms of the model."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.text import say

# Older versions of Excel invert at most 52 × 52.
MOST_TERMS = 52


class Variable(NamedTuple):
    """A column in use. One with levels is a category, and its values are positions in that list."""

    name: str
    levels: tuple[str, ...] = ()


class Factor(NamedTuple):
    """A power of a feature or, with a level, that level's dummy."""

    feature: int
    power: int = 1
    level: int | None = None


class Term(NamedTuple):
    """A column of the design matrix: the product of its factors. With none, it is the ones."""

    name: str
    factors: tuple[Factor, ...] = ()


@dataclass(frozen=True)
class Design:
    target: Variable
    features: tuple[Variable, ...]
    intercept: bool = True
    degree: int = 1
    # Further terms, each the product of some of the others.
    products: tuple[tuple[Factor, ...], ...] = ()

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        factors: list[Factor] = []
        has_baseline = self.intercept
        for index, feature in enumerate(self.features):
            if feature.levels:
                # As in R: without an intercept, the first category keeps all its levels.
                factors += [Factor(index, level=at) for at in range(has_baseline, len(feature.levels))]
                has_baseline = True
            else:
                factors += [Factor(index, power) for power in range(1, self.degree + 1)]
        products = [*((factor,) for factor in factors), *self.products]
        terms = tuple(Term(":".join(map(self._name_of, product)), product) for product in products)
        return (Term("intercept"), *terms) if self.intercept else terms

    def _name_of(self, factor: Factor) -> str:
        name, levels = self.features[factor.feature]
        if factor.level is not None:
            return f"{name}[{levels[factor.level]}]"
        return name if factor.power == 1 else f"{name}^{factor.power}"

    @property
    def names(self) -> list[str]:
        """The terms as programs see them, in any language."""
        return [term.name for term in self.terms]

    @property
    def labels(self) -> list[str]:
        return [term.name if term.factors else say("common.intercept") for term in self.terms]

    @cached_property
    def powers(self) -> list[int]:
        """0 for the ones, k for a term that continues x, x², … as their k-th, and 1 for any other."""
        powers: list[int] = []
        for before, term in pairwise([Term(""), *self.terms]):
            power = powers[-1] if len(before.factors) == 1 else 0
            continues = power and [each._replace(power=each.power - 1) for each in term.factors] == [
                *before.factors
            ]
            powers.append(
                power + 1 if continues and before.factors[0].power == power else min(len(term.factors), 1)
            )
        return powers

    @property
    def levels(self) -> dict[int, tuple[str, ...]]:
        return {index: feature.levels for index, feature in enumerate(self.features) if feature.levels}

    @property
    def baselines(self) -> list[tuple[str, str]]:
        """Each category's name and the level that has no dummy."""
        categories = [(feature.name, feature.levels[0]) for feature in self.features if feature.levels]
        return categories if self.intercept else categories[1:]

    @property
    def is_one_curve(self) -> bool:
        return len(self.features) == 1 and not self.levels

    def bases(self, features: Array) -> Array:
        """For each term, the column of which it is a power."""

        def column(factor: Factor) -> Array:
            values = features[:, factor.feature]
            return values if factor.level is None else 1.0 * (values == factor.level)

        bases = np.ones((len(features), len(self.terms)), order="F")
        for at, (term, power) in enumerate(zip(self.terms, self.powers, strict=True)):
            for factor in term.factors:
                bases[:, at] *= column(factor) ** (factor.power // power)
        return bases

    def regression(self, features: Array, target: Array) -> tuple[Array, Array]:
        """The bases and the target of the rows that are fitted."""
        return self.bases(features), target

    def matrix(self, features: Array) -> Array:
        return raised(self.bases(features), self.powers)


def raised(bases: Array, powers: list[int]) -> Array:
    return np.array([base**power for base, power in zip(bases.T, powers, strict=True)]).T
