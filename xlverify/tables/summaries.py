"""Find the rows that sum up other rows, such as Total, Mean or 전국.

One rule decides. A row is set aside if its numbers are a statistic of other rows, and a label, a
formula, a gap or sheer improbability says so too. A row with only one of the two is doubtful.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import Array
from xlverify.tables.cells import Cell, quoted, text_of
from xlverify.tables.coincidences import STATISTICS, Coincidence, best_coincidence
from xlverify.tables.numeric import has_only_digits
from xlverify.tables.table import Column
from xlverify.text import say

IMPROBABLE, SUSPICIOUS = 1e-4, 0.03
# The words for each statistic. A word is only ever evidence: Total is a company, and Max a name.
_TOTAL = r"(?:.*[\W_]|sub|grand)?totals?(?:[\W_].*)?|.*[합소총] ?계(?:[\W_].*)?"
_WHOLE = r"(?:sub|grand)?totals?|sum|summe|gesamt|overall|\w*[합소총] ?계|총합|총점|전 ?체|전 ?국"
# These count anywhere in a label, as in "Class A mean".
_WORDS = {
    "sum": _WHOLE,
    "mean": rf"{_WHOLE}|mean|average|avg|\w*평 ?균값?",
    "median": r"median|중[앙위]값|중위수",
    "spread": r"s\.?d|sem|std?\.? ?(?:dev|err)\w*|std|standard (?:deviation|error)|var(?:iance)?"
    r"|표준 ?[편오]차|분산",
    "least": r"min(?:imum)?|lowest|smallest|최[소솟저][값점]?",
    "greatest": r"max(?:imum)?|highest|largest|최[대댓고][값점]?",
    "quartile": r"quartile|사분위수?",
    "count": r"count|개수|인원수?|표본 ?수",
}
# These mean too many things to count unless they are the whole label.
_ALONE = {
    **dict.fromkeys(["sum", "mean"], r"[σ∑계합]|all|world|nation(?:al|wide)"),
    "median": r"50%",
    "spread": r"s\.?e|range|범위",
    "least": r"low",
    "greatest": r"high",
    "quartile": r"q[13]|[27]5%",
    "count": r"n|obs(?:ervations)?",
}
_LABELS = {
    name: re.compile(rf"(?:.*[\W_])?(?:{words})(?:[\W_].*)?|\W*(?:{_ALONE[name]})\W*(?:\(.*\))?", re.I)
    for name, words in _WORDS.items()
}
# Max is a name and SD a state, but these are nothing else.
_TELLING = re.compile(r"median|variance|dev|편차|분산|중[앙위]", re.I)
_ANY_LABEL = re.compile("|".join(label.pattern for label in _LABELS.values()), re.I)
# How many rows at the foot, and how many columns, are looked at.
_FOOT, _MOST_COLUMNS = 6, 30
# A year's total may span twelve runs of rows, each with a total of its own.
_MOST_RUNS, _MOST_FAILURES = 12, 20


class Judgement(NamedTuple):
    reason: str
    is_certain: bool


class _Sign(NamedTuple):
    """What, apart from its numbers, suggests that a row is no observation."""

    words: str
    statistics: Collection[str] = tuple(STATISTICS)
    is_label: bool = False
    # Whether it raises a doubt on its own.
    is_telling: bool = True


def judge_rows(columns: Sequence[Column], formula_rows: Collection[int]) -> dict[int, Judgement]:
    """By position, each row that is certainly or possibly a summary."""
    measured = [column for column in columns if column.is_numeric and not column.is_index][:_MOST_COLUMNS]
    if not measured:
        return {}
    numbers = np.array([column.rough_numbers() for column in measured]).T
    with np.errstate(all="ignore"):
        signs = _gaps(columns) | _formulas(columns[0], formula_rows) | _labels(columns, numbers)
        judged = _by_numbers_alone(numbers, signs)
        judged |= _by_signs(numbers, signs, judged)
        certain = {at for at, each in judged.items() if each.is_certain}
        first = min(certain - {0}, default=len(numbers))
        # After a subtotal comes another group, but after a summary at the foot comes no observation.
        if len(numbers) - first <= min(_FOOT, len(numbers) / 2):
            below = [at for at in range(first, len(numbers)) if at not in certain]
            under = dict.fromkeys(below, _Sign(say("data.sign.under_summary")))
            judged |= _by_signs(numbers, under, [*signs, *judged])
    return judged


def _by_signs(numbers: Array, signs: Mapping[int, _Sign], unusual: Collection[int]) -> dict[int, Judgement]:
    is_ordinary = np.ones(len(numbers), dtype=bool)
    is_ordinary[[*signs, *unusual]] = False
    judged, failures = {}, Counter[str]()
    for position, sign in signs.items():
        if np.isnan(numbers[position]).all():
            continue
        # A label that has failed so often is not worth the time in every further row.
        groups = _groups(numbers, is_ordinary, position) if failures[sign.words] < _MOST_FAILURES else ()
        found = (best_coincidence(numbers[position], others, sign.statistics) for others in groups)
        if agreed := next((each for each in found if each and _bears_out(each, sign)), None):
            reason = say("data.summary.agreed", sign=sign.words, numbers=_numbers_are(agreed))
            judged[position] = Judgement(reason, is_certain=True)
            continue
        failures[sign.words] += 1
        if sign.is_telling:
            judged[position] = Judgement(say("data.summary.only_sign", sign=sign.words), is_certain=False)
    return judged


def _bears_out(found: Coincidence, sign: _Sign) -> bool:
    if found.is_in_every_column:
        return sign.is_label or found.statistic == "sum" or found.chance < SUSPICIOUS
    return sign.is_telling and found.chance < SUSPICIOUS


def _numbers_are(found: Coincidence) -> str:
    return say(f"data.statistic.{found.statistic}")


def _groups(numbers: Array, is_ordinary: NDArray[np.bool_], position: int) -> Iterator[Array]:
    """What a row may sum up: the next run of ordinary rows either way, several such runs, or all rows."""
    for side in (slice(position, None, -1), slice(position, None)):
        rows, usable = numbers[side], is_ordinary[side]
        ends = (
            at for at in range(1, len(rows) + 1) if usable[at - 1] and (at == len(rows) or not usable[at])
        )
        for end in islice(ends, _MOST_RUNS):
            yield rows[:end][usable[:end]]
    yield numbers[is_ordinary]


def _by_numbers_alone(numbers: Array, signs: Collection[int]) -> dict[int, Judgement]:
    positions = np.delete(np.arange(len(numbers)), list(signs))
    rows, judged = np.asfortranarray(numbers[positions]), dict[int, Judgement]()
    is_ordinary = np.ones(len(rows), dtype=bool)
    for at, group, places_tried in _candidates(rows):
        others = rows[group][is_ordinary[group]] if judged else rows[group]
        if len(others) < 3 or not is_ordinary[at]:
            continue
        found = best_coincidence(rows[at], others, ["sum"])
        if not (found and found.is_in_every_column):
            # The centre point of an experiment is the mean of its settings, but not of its results.
            mixed = best_coincidence(rows[at], others, ["sum", "mean", "spread"])
            found = mixed if mixed and mixed.is_in_every_column else found
        if found is None:
            continue
        chance = found.chance * places_tried
        # Typical observations lie near the means, and one that is on them does not move θ.
        if chance < (SUSPICIOUS if found.statistic == "sum" else 10 * IMPROBABLE):
            is_certain = chance < IMPROBABLE
            is_ordinary[at] = False
            key = "improbable" if is_certain else "only_numbers"
            judged[int(positions[at])] = Judgement(
                say(f"data.summary.{key}", numbers=_numbers_are(found)), is_certain
            )
    return judged


def _candidates(rows: Array) -> Iterator[tuple[int, slice, int]]:
    """Each row worth a look, the rows that it may sum up, and how many such rows had the same chance."""
    count = len(rows)
    yield from ((at, group, count) for at, group in _subtotals(rows) if group.stop - group.start < count - 1)
    if count:
        yield 0, slice(1, count), 1
    for at in range(max(count - _FOOT, 1), count):
        yield at, slice(at), 1 if at == count - 1 else _FOOT


def _subtotals(rows: Array) -> Iterator[tuple[int, slice]]:
    """Rows that equal the sum of a run next to them, in every column that is positive throughout."""
    positive = rows[:, (rows > 0).all(axis=0)]
    if positive.shape[1] < 2:
        return
    running, at = np.cumsum(np.pad(positive, ((1, 0), (0, 0))), axis=0), np.arange(len(rows))
    for near, direction in ((at, -1), (at + 1, 1)):
        wanted = running[near, 0] + direction * positive[:, 0]
        far = np.searchsorted(running[:, 0], wanted * (1 - 1e-12)).clip(max=len(rows))
        found = at[np.abs(far - near) > 2]
        for sums, values in zip(running.T, positive.T, strict=True):
            run = np.abs(sums[far[found]] - sums[near[found]])
            found = found[np.abs(run - values[found]) <= 1e-9 * run]
        for row in found.tolist():
            yield row, slice(*sorted((near[row], far[row])))


def _labels(columns: Sequence[Column], numbers: Array) -> dict[int, _Sign]:
    signs: dict[int, _Sign] = {}
    for column in (column for column in reversed(columns) if not has_only_digits(column.cells)):
        labels = {cell: text_of(cell) for cell in set(column.cells)}
        places: dict[Cell, list[int]] = {
            cell: [] for cell, text in labels.items() if _ANY_LABEL.fullmatch(text)
        }
        labelled = [position for position, cell in enumerate(column.cells) if cell in places]
        # In an extract from official statistics, every row may be the total of something.
        if len(labelled) == len(numbers):
            continue
        for position in labelled:
            places[column.cells[position]].append(position)
        edges, is_ordinary = _edges(labelled, len(numbers)), ~np.isin(np.arange(len(numbers)), labelled)
        for cell, positions in places.items():
            statistics = [name for name, label in _LABELS.items() if label.fullmatch(labels[cell])]
            if (
                edges.issuperset(positions)
                or re.fullmatch(_TOTAL, labels[cell], re.I)
                or _is_borne_out(numbers, is_ordinary, positions[:_FOOT], statistics)
            ):
                is_telling = "mean" in statistics or bool(_TELLING.search(labels[cell]))
                words = say("data.sign.label", label=quoted(cell))
                signs |= dict.fromkeys(positions, _Sign(words, statistics, True, is_telling))
    return signs


def _is_borne_out(
    numbers: Array, is_ordinary: NDArray[np.bool_], positions: Sequence[int], statistics: Sequence[str]
) -> bool:
    """Among the observations, Average is a rating and N an answer, unless its rows agree with it."""
    chance = 1.0
    for position in positions:
        groups = _groups(numbers, is_ordinary, position)
        found = (best_coincidence(numbers[position], others, statistics) for others in groups)
        agreeing = (
            each.chance * tries for tries, each in enumerate(found, 1) if each and each.is_in_every_column
        )
        chance *= next(agreeing, math.inf)
    return chance < (SUSPICIOUS if len(positions) < 3 else math.inf)


def _edges(positions: Sequence[int], count: int) -> set[int]:
    """The positions that are in an unbroken run from the first row or to the last."""
    return {
        position
        for order, position in enumerate(positions)
        if position in (order, count - len(positions) + order)
    }


def _formulas(column: Column, formula_rows: Collection[int]) -> dict[int, _Sign]:
    """A running total or a z-score has such a formula in most rows."""
    positions = np.flatnonzero(np.isin(column.place.row_numbers, list(formula_rows))).tolist()
    is_usual = 2 * len(positions) > len(column.cells)
    return {} if is_usual else dict.fromkeys(positions, _Sign(say("data.sign.formula")))


def _gaps(columns: Sequence[Column]) -> dict[int, _Sign]:
    """A few rows that stand apart at the foot, or a last row without the name that all others have."""
    first, count = columns[0], len(columns[0].cells)
    after_gap = (np.flatnonzero(np.diff(first.place.row_numbers) > 1) + 1).tolist()
    if after_gap and count - after_gap[0] <= min(_FOOT, count / 3):
        return dict.fromkeys(range(after_gap[0], count), _Sign(say("data.sign.gap")))
    if first.cells[-1] == "" and "" not in first.cells[:-1]:
        return {count - 1: _Sign(say("data.sign.no_name"), is_telling=False)}
    return {}
