"""Slips that make θ the right answer to the wrong question, or that misread a right θ."""

from collections.abc import Iterator, Sequence

import numpy as np

from xlverify.checks.causes import cell_content
from xlverify.handmade.left_out import LeftOut, data_lines, position
from xlverify.handmade.regression import Regression
from xlverify.handmade.surroundings import Surroundings
from xlverify.text.findings import Finding, Verdict
from xlverify.workbook.area import Area


def slips_around(around: Surroundings, others: Sequence[Regression], is_named: bool) -> Iterator[Finding]:
    fit, source = around.fit, around.source
    yield from _rows_left_out(around, others, is_named)
    if fit.is_complete and (fit.X.values[:, fit.features] == fit.y.values).all(axis=0).any():
        yield fit.finding("wrong-value", "y_in_x")
    if cell := broken_ones(fit):
        yield fit.finding("no-intercept", "not_a_one", cell, found=cell_content(source.grid(cell), (0, 0)))
    is_fitted_both_ways = any(
        other.y.area and fit.X.area and other.y.area.overlap(fit.X.area) for other in others
    )
    if around.has_swapped_headers() and not is_fitted_both_ways:
        yield fit.finding("swapped-xy", "slip.swapped-xy")
    if wrong := around.mislabelled():
        yield fit.finding("reversed-coefficients", "mislabelled", wrong[0], label=wrong[1])
    theta, reference = fit.theta(source), fit.refit()
    if reference and not np.allclose(theta, theta[::-1]):
        backwards = reference.problem.X @ theta[::-1]
        if column := around.column_holding(backwards):
            yield fit.finding("reversed-coefficients", "used_backwards", column)


def _rows_left_out(around: Surroundings, others: Sequence[Regression], is_named: bool) -> Iterator[Finding]:
    fit = around.fit
    lines = data_lines(around.book, fit) if fit.is_complete and len(fit.y.values) > 1 else []
    for direction, key in {1: "stops_short", -1: "starts_late"}.items() if lines else ():
        rows = LeftOut(around, lines, direction)
        if rows.count:
            verdict: Verdict = "verified" if is_named or rows.is_meant(others) else "mismatch"
            used, end = (position(lines[-1], rows.end + step) for step in (0, direction * rows.count))
            yield fit.finding("short-range", key, fit.X.area or lines[0], verdict, used=used, end=end)


def broken_ones(fit: Regression) -> Area | None:
    """One of the odd cells in what is otherwise a column of ones."""
    X = fit.X.values
    if fit.has_intercept or len(X) < 8 or not fit.is_complete:
        return None
    # Dummy columns for every level add up to ones, and need no intercept.
    if np.allclose(X @ np.linalg.lstsq(X, np.ones(len(X)))[0], 1):
        return None
    odd = (X != 1) & ((X != 1).sum(axis=0) <= 2)
    return fit.X.cell(*np.argwhere(odd)[0].tolist()) if odd.any() else None
