"""Say which step of the normal equation a block of numbers holds, and how faithfully."""

from collections.abc import Iterator

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.handmade.book import Book
from xlverify.handmade.regression import Copy, Data, Likeness, StepName, is_rounded
from xlverify.handmade.sources import Source, ranges
from xlverify.handmade.tracing import Leaf
from xlverify.quantities.catalogue import truth_of
from xlverify.quantities.least_squares import least_squares_of
from xlverify.workbook.area import Area


def is_same_data(one: Data, other: Data) -> bool:
    if one.values.shape[1] != other.values.shape[1]:
        return False
    rows = min(len(one.values), len(other.values))
    overlaps = (
        one.area and other.area and one.lies_across == other.lies_across and one.area.overlap(other.area)
    )
    return bool(overlaps) or np.allclose(
        one.values[:rows], other.values[:rows], rtol=1e-12, atol=0, equal_nan=True
    )


def identify(book: Book, leaf: Leaf, X: Data, y: Data) -> Copy | None:
    if leaf.values.shape[0] != leaf.values.shape[1] and is_same_data(Data.of(leaf), X):
        return Copy(leaf, "X", "same")
    is_typed = leaf.area is not None and not book.formulas_in(leaf.area)
    verdicts = [
        Copy(leaf, step, found)
        for step, truth in _true_steps(X.values, y.values)
        for values in (leaf.values, leaf.values.T)
        if values.shape == truth.shape
        and (found := likeness(values, truth) or _staleness(step, values, truth, X.values))
    ]
    usable = [copy for copy in verdicts if is_typed or copy.likeness != "stale"]
    return min(usable, key=lambda copy: ("same", "rounded", "stale").index(copy.likeness), default=None)


def failed_inverse(book: Book, source: Source, leaf: Leaf, X: Data) -> Copy | None:
    """A block that is worked out cell by cell from XᵀX alone, and is not its inverse."""
    gram = X.values.T @ X.values
    if leaf.area is None or leaf.values.shape != gram.shape or _is_penalized(leaf.values, gram):
        return None
    used = _used_by(book, leaf.area)
    blocks = (area.part(0, 0, *gram.shape) for area in used)
    block = next((each for each in blocks if likeness(source.grid(each).numbers, gram) == "same"), None)
    if block is None:
        return None
    # A determinant may stand in a cell of its own.
    origins = [
        origin for area in used if not area.overlap(block) for origin in _used_by(book, area) or [area]
    ]
    return Copy(leaf, "inverse", "wrong") if all(each.overlap(block) for each in origins) else None


def _used_by(book: Book, area: Area) -> list[Area]:
    return [used for formula in book.formulas_in(area) for used in ranges(book.term(formula))]


def _true_steps(X: Array, y: Array) -> Iterator[tuple[StepName, Array]]:
    yield "X", X
    has_y = len(X) == len(y) and np.isfinite(y).all()
    if reference := least_squares_of(X, y if has_y else X[:, :1], intercept=False):
        truth = truth_of(reference)
        yield from (("XtX", truth["XtX"]), ("inverse", truth["XtX_inv"]), ("pinv", truth["X_pinv"]))
        if has_y:
            yield "Xty", truth["Xty"]


def _agreeing(values: Array, truth: Array) -> Array:
    agrees: Array = np.abs(values - truth) <= 1e-9 * np.abs(truth) + 1e-13 * np.abs(truth).max(axis=0)
    return agrees


def likeness(values: Array, truth: Array) -> Likeness | None:
    return "same" if _agreeing(values, truth).all() else "rounded" if is_rounded(values, truth) else None


def _staleness(step: StepName, values: Array, truth: Array, X: Array) -> Likeness | None:
    """Whether the numbers are this step's, but from before a change in the data."""
    if step == "X":
        return "stale" if (_agreeing(values, truth).mean(axis=0) >= 0.6).all() else None
    if step in ("XtX", "inverse"):
        if not np.isfinite(values).all() or _is_penalized(values, X.T @ X):
            return None
        # Whatever the data was, XᵀX is symmetric and has n where the ones meet.
        gram = values if step == "XtX" else np.linalg.pinv(values)
        counts = gram.diagonal()[(X == 1).all(axis=0)]
        if counts.size and np.allclose(counts, len(X), rtol=1e-6) and np.allclose(gram, gram.T):
            return "stale"
    return "stale" if (np.abs(values - truth) <= 0.3 * np.abs(truth)).all() else None


def _is_penalized(values: Array, gram: Array) -> bool:
    """More on the diagonal alone, in the matrix or in what it inverts, is a ridge penalty, and is meant."""
    beside = ~np.eye(len(gram), dtype=bool)
    return any(
        np.allclose(each[beside], gram[beside], rtol=1e-4)
        and (each.diagonal() >= gram.diagonal() * (1 - 1e-4)).all()
        for each in (values, np.linalg.pinv(np.nan_to_num(values)))
    )
