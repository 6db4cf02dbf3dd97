"""Recognise a fit by its numbers, where no chain of matrix formulas leads from X to θ."""

from collections.abc import Iterator

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.handmade.book import Book
from xlverify.handmade.copies import likeness
from xlverify.handmade.regression import Copy, Data, Regression
from xlverify.handmade.sources import Source, ranges
from xlverify.handmade.tracing import Leaf, Trace
from xlverify.workbook.area import Area

_MOST_FORMULAS, _MOST_PLACES = 5000, 50


def answer_among_cells(book: Book, source: Source, X: Data, y: Data, may_be_stale: bool) -> Regression | None:
    """θ as typed numbers, or as formulas of any kind."""
    if len(y.values) != len(X.values) or not np.isfinite(np.c_[X.values, y.values]).all():
        return None
    theta, stale = np.linalg.lstsq(X.values, y.values)[0], None
    for corner in _cells_near(book, source, theta[0].item()):
        for area in (corner.part(0, 0, len(theta)), corner.part(0, 0, 1, len(theta))):
            values = source.grid(area).numbers.reshape(theta.shape)
            found, is_typed = likeness(values, theta), not book.formulas_in(area)
            copies = [Copy(Leaf(values, area), "theta", found or "stale")] if is_typed else []
            if found:
                return Regression(X, y, area.each_cell(), copies=copies)
            if may_be_stale and is_typed and not stale and _was_an_answer(values, theta, X, y):
                stale = Regression(X, y, area.each_cell(), copies=copies)
    return stale


def _cells_near(book: Book, source: Source, value: float) -> list[Area]:
    """The nearest first."""
    corners = [formula.area.part(0, 0) for formula in book.formulas[:_MOST_FORMULAS]]
    gaps = {cell: abs(source.grid(cell).numbers.item() - value) for cell in corners}
    for sheet in book.package.sheet_parts:
        whole = book.package.used_area(sheet)
        distances = np.abs(book.package.stored(whole).numbers - value)
        for at in np.argsort(distances, axis=None)[:_MOST_PLACES].tolist():
            gaps.setdefault(whole.part(*divmod(at, whole.width)), distances.flat[at])
    return sorted((cell for cell in gaps if np.isfinite(gaps[cell])), key=gaps.__getitem__)[:_MOST_PLACES]


def _was_an_answer(values: Array, theta: Array, X: Data, y: Data) -> bool:
    """Nobody types numbers with all their digits that fit almost as well as θ. They were pasted."""
    has_all_digits = all(float(f"{value:.10g}") != value for value in values.ravel())
    theirs, best = (np.square(y.values - X.values @ each).sum() for each in (values, theta))
    return bool(has_all_digits and theirs <= 2 * best)


def from_sums(book: Book, source: Source, trace: Trace) -> Iterator[Regression]:
    """MMULT(MINVERSE(A), b), where A holds n, Σx and Σx², and b holds Σy and Σxy."""
    if sorted(call.name for call, _ in trace.calls) != ["MINVERSE", "MMULT"] or len(trace.leaves) != 2:
        return
    gram, moments = (leaf.values for leaf in trace.leaves)
    terms, place = len(gram), trace.formulas[0].area
    if terms < 2 or not (gram.shape == (terms, terms) and moments.shape == place.shape == (terms, 1)):
        return
    used = {area for formula in book.formulas[:_MOST_FORMULAS] for area in ranges(book.term(formula))}
    columns = [
        Data.of(Leaf(source.grid(area).numbers, area))
        for area in sorted(used)
        if sorted(area.shape) == [1, gram[0, 0]]
    ]
    features = [
        next((x for x in columns if _has_sums(x.values, x.values, gram[[0, at], at])), None)
        for at in range(1, terms)
    ]
    X = _side_by_side([x for x in features if x]) if all(features) else None
    for y in columns:
        if X and _has_sums(y.values, X.values, moments.ravel()):
            yield Regression(X, y, place.each_cell(), adds_intercept=True, trace=trace)
            return


def _has_sums(column: Array, others: Array, sums: Array) -> bool:
    return np.allclose(np.r_[column.sum(), (others * column).sum(axis=0)], sums, rtol=1e-9)


def _side_by_side(columns: list[Data]) -> Data:
    first, values = columns[0], np.hstack([column.values for column in columns])
    if first.area and all(each.cell(0, 0) == first.cell(0, at) for at, each in enumerate(columns)):
        shape = values.T.shape if first.lies_across else values.shape
        return Data(values, first.area.part(0, 0, *shape), first.lies_across)
    return Data(values, None, ranges=tuple(column.area for column in columns if column.area))
