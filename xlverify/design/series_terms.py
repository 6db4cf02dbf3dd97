"""A time series as a design: its first feature counts the periods, and its terms may look back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.design.settings import Settings
from xlverify.design.terms import Design, Factor, Term, Variable
from xlverify.text import say

# The seasons and lags follow from the count of periods, and `bases_after` fills them in.
_BY_PERIOD = (Factor(0),)


@dataclass(frozen=True)
class SeriesDesign(Design):
    lags: int = 0
    trend: bool = False
    season: int = 0

    @classmethod
    def of(cls, target: Variable, features: tuple[Variable, ...], settings: Settings) -> "SeriesDesign":
        lags = settings.lags if settings.lags is not None else int(not (settings.trend or settings.season))
        return cls(
            target,
            features,
            settings.intercept,
            settings.degree,
            (),
            lags,
            settings.trend,
            settings.season or 0,
        )

    @cached_property
    def groups(self) -> tuple[list[Term], list[Term], list[Term], list[Term]]:
        """The intercept and trend, the seasons, the lags and the named features, in statsmodels' order."""
        plain = Design(self.target, self.features, self.intercept or bool(self.season), self.degree).terms
        ones = [term for term in plain if not term.factors and self.intercept]
        powers = [term for term in plain if term.factors and term.factors[0].feature == 0 and self.trend]
        return (
            ones + [term._replace(name="trend" + term.name.removeprefix("t")) for term in powers],
            [Term(f"season[{number}]", _BY_PERIOD) for number in range(1 + self.intercept, self.season + 1)],
            [Term(f"{self.target.name}[t-{lag}]", _BY_PERIOD) for lag in range(1, self.lags + 1)],
            [term for term in plain if term.factors and term.factors[0].feature],
        )

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for group in self.groups for term in group)

    @property
    def labels(self) -> list[str]:
        made = len(self.groups[0]) + len(self.groups[1])
        return [
            re.sub("^(trend|season)", lambda word: say(f"sheets.{word[0]}"), label) if at < made else label
            for at, label in enumerate(super().labels)
        ]

    @property
    def is_one_curve(self) -> bool:
        return False

    def bases_after(self, history: Array, features: Array) -> Array:
        """Rows for the periods in `features`. `history` runs from the first one's oldest lag."""
        bases, (counting, seasons, _, _) = self.bases(features), self.groups
        for at, number in enumerate(range(self.season - len(seasons), self.season), len(counting)):
            bases[:, at] = (features[:, 0] - 1) % self.season == number
        for lag in range(1, self.lags + 1):
            bases[:, len(counting) + len(seasons) + lag - 1] = history[self.lags - lag :][: len(bases)]
        return bases

    def regression(self, features: Array, target: Array) -> tuple[Array, Array]:
        return self.bases_after(target, features[self.lags :]), target[self.lags :]

    def forecast(self, series: Array, future: Array, predict: Callable[[Array], Array]) -> Array:
        """One period after another, each from the bases of its row. A lag may be an earlier forecast."""
        history = series.ravel()
        for features in future:
            bases = self.bases_after(history[len(history) - self.lags :], features[None])
            history = np.r_[history, predict(bases).ravel()]
        return history[len(series) :]
