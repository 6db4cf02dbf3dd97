"""Find the rows that sum up other rows, and are no observations themselves."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from xlverify.data.cells import Cell, fold, label_of, quoted, text_of
from xlverify.data.numerals import parse_numeral
from xlverify.data.numeric import has_only_digits
from xlverify.data.shapes import Shape, is_value, shape_of
from xlverify.data.table import Column
from xlverify.errors import InputError
from xlverify.text import say

# Total is also a company, Average a rating and Min a name, so some words need more than their spelling.
_LABEL = re.compile(
    r"""[\[(<*]*(?:
      (?P<certain> (?:grand|sub-?)totals? | totals | .*(?:합계|소계) | 총계 | 총합 )
    | (?P<likely> (?:class|overall|column)?(?:total|sum|mean|average|avg|median) | overall | count
        | std?\.?(?:dev)? | standarddeviation | variance | summe | gesamt | σ | ∑
        | [계합] | 전체 | 총점 | .*평균값? | 표준편차 | 분산 | 중앙값 | 최[대소댓솟고저][값점] )
    | (?P<least> min(?:imum)? | 최[소저] ) | (?P<greatest> max(?:imum)? | 최[대고] )
    | (?P<possible> (?:total|average|합계|평균).+ | .+(?:total|average) )
    )(?:\(.*\))?[\])>*:.]*""",
    re.VERBOSE,
)
_ROUNDING = 0.02  # a labelled mean may be shown to two digits


def labelled_totals(columns: Sequence[Column]) -> dict[int, str]:
    """The position of each row whose label calls it a summary, with the reason."""
    count = len(columns[0].cells)
    labelled: dict[int, tuple[Column, str]] = {}
    for column in columns:
        for position, kind in _labels(column.cells).items():
            if len(columns) > 1 or (column.is_numeric and position == count - 1):
                labelled.setdefault(position, (column, kind))

    end = count
    while end - 1 in labelled:
        end -= 1
    found = {}
    for position, (column, kind) in labelled.items():
        if _is_summary(columns, position, column, kind, end):
            found[position] = say("data.skipped.summary", label=quoted(column.cells[position]))
    return found


def _labels(cells: Sequence[Cell]) -> dict[int, str]:
    if has_only_digits(cells):
        return {}
    words = (cell for cell in set(cells) if isinstance(cell, str) and not cell[-1:].isdigit())
    kinds = {word: match.lastgroup or "" for word in words if (match := _LABEL.fullmatch(fold(word)))}
    found = {i: kinds[cell] for i, cell in enumerate(cells) if isinstance(cell, str) and cell in kinds}
    # In an extract from official statistics, every row may be the total of something.
    return found if len(found) < len(cells) - 1 else {}


def _is_summary(columns: Sequence[Column], position: int, labeller: Column, kind: str, end: int) -> bool:
    """`end` is where the run of labelled rows at the foot of the table begins."""
    filled = [column for column in columns if label_of(column.cells[position]) is not None]
    leads, at_foot = filled[0] is labeller, position >= end
    if len(columns) > 1 and not any(is_value(column.cells[position]) for column in filled):
        return False
    if labeller.is_numeric or labeller.is_dates:
        words = sum(shape_of(column.cells[position]) is Shape.WORDS for column in filled)
        return leads or (at_foot and words == 1)
    if kind == "certain":
        return leads or (at_foot and labeller.cells[:end].count("") < end / 2)
    if not (leads and (at_foot or position == 0)):
        return False
    if labeller.cells[1:end].count(labeller.cells[position]):
        return False
    if kind == "likely" and at_foot:
        return True
    # The numbers have to bear the label out.
    statistic = {"least": min, "greatest": max}.get(kind)
    verdicts = []
    for column in filled:
        own = _loosely(column.cells[position : position + 1])
        others = _loosely(column.cells[position == 0 : end]) if own else []
        if others and statistic:
            verdicts.append(own[0] == statistic(others))
        elif others:
            expected = (sum(others), sum(others) / len(others))
            verdicts.append(any(math.isclose(own[0], value, rel_tol=_ROUNDING) for value in expected))
    return bool(verdicts) and (any(verdicts) if kind == "likely" else all(verdicts))


def _loosely(cells: Sequence[Cell]) -> list[float]:
    """The numbers among the cells, well enough to compare them with one another."""
    numerals = (parse_numeral(cell) for cell in cells if label_of(cell) is not None)
    return [numeral.point or numeral.comma or 0.0 for numeral in numerals if numeral]


def unlabelled_total(columns: Sequence[Column]) -> str | None:
    """The reason why the last row is a total, if its numbers leave no room for chance."""
    numbered = [
        column for column in columns if label_of(column.cells[-1]) and parse_numeral(column.cells[-1])
    ]
    has_no_name = text_of(columns[0].cells[-1]) == "" and "" not in columns[0].cells[:-1]
    verdicts: Counter[str] = Counter()
    sums: list[NDArray[np.float64]] = []
    for column in numbered:
        try:
            values = np.array(column.numbers())
        except InputError:
            continue
        verdict = _compare(values[-1], values[:-1][~np.isnan(values[:-1])])
        verdicts[verdict] += 1
        if verdict == "sum":
            sums.append(np.nan_to_num(values[:-1] / values[-1]))
        if 2 * verdicts["other"] > len(numbered):
            return None

    if has_no_name and verdicts["mean"] > 1 and not verdicts["other"] and len(columns[0].cells) > 3:
        return say("data.skipped.means")
    if not sums:
        return None
    terms = max(np.count_nonzero(shares) for shares in sums)
    # Proportional columns are one coincidence, not two.
    is_repeated = any(not np.allclose(shares, sums[0]) for shares in sums[1:])
    if verdicts["other"] or verdicts["mean"]:
        is_total = terms >= 5 and (has_no_name or is_repeated)
    else:
        is_total = terms >= (2 if has_no_name else 3 if is_repeated else 5)
    return say("data.skipped.sums") if is_total else None


def _compare(last: float, above: NDArray[np.float64]) -> str:
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(above.sum())
    if not above.size or total == last == 0:
        return "nothing"
    # A total of rounded figures is a little off. That is safe to allow where it dwarfs each of them.
    tolerance = 2e-3 if abs(total) > 3 * float(np.abs(above).max()) else 1e-9
    if last and math.isclose(last, total, rel_tol=tolerance):
        return "sum"
    return "mean" if math.isclose(last, total / above.size, rel_tol=2e-3) else "other"
