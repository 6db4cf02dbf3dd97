"""The design: which columns are used, and how they become the terms of the model."""

from dataclasses import dataclass
from functools import cached_property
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


class Term(NamedTuple):
    """A column of the design matrix: a power of a feature, one level's dummy, or (power 0) the ones."""

    name: str
    feature: int = 0
    power: int = 1
    level: int | None = None


@dataclass(frozen=True)
class Design:
    target: Variable
    features: tuple[Variable, ...]
    intercept: bool = True
    degree: int = 1

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        terms = [Term("intercept", power=0)] if self.intercept else []
        has_baseline = self.intercept
        for index, (name, levels) in enumerate(self.features):
            if levels:
                # As in R: without an intercept, the first category keeps all its levels.
                first = int(has_baseline)
                terms += [Term(f"{name}[{levels[at]}]", index, level=at) for at in range(first, len(levels))]
                has_baseline = True
            else:
                powers = range(1, self.degree + 1)
                terms += [Term(name if power == 1 else f"{name}^{power}", index, power) for power in powers]
        return tuple(terms)

    @property
    def names(self) -> list[str]:
        """The terms as programs see them, in any language."""
        return [term.name for term in self.terms]

    @property
    def labels(self) -> list[str]:
        return [term.name if term.power else say("common.intercept") for term in self.terms]

    @property
    def powers(self) -> list[int]:
        """Each term's power. A term of power k is the k-th power of the column k − 1 before it."""
        return [term.power for term in self.terms]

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
        columns = [
            features[:, term.feature] if term.level is None else features[:, term.feature] == term.level
            for term in self.terms
        ]
        return np.array(columns, dtype=float).T

    def matrix(self, features: Array) -> Array:
        return raised(self.bases(features), self.powers)


def raised(bases: Array, powers: list[int]) -> Array:
    return np.array([base**power for base, power in zip(bases.T, powers, strict=True)]).T
