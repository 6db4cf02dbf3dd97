"""Recognise least-squares fits, also those with a slip in them.

A chain counts only if it multiplies, transposes and inverts nothing but one X, one y and copies of
the steps between them. Ridge, weighted fits, descent and neural networks all fail that test.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import ShapeError
from xlverify.data.design import MOST_TERMS
from xlverify.foreign.book import Book
from xlverify.foreign.regression import Copy, Data, Regression, is_rounded
from xlverify.foreign.terms import Call, Ref, Term
from xlverify.foreign.tracing import Leaf, Trace, Tracer, is_cut_short
from xlverify.foreign.translation import Source, Unsupported, index_window, linest_inputs, shape_of
from xlverify.workbook.area import Area
from xlverify.workbook.scanning import Formula

_CHAIN = {"MMULT", "TRANSPOSE", "MINVERSE", "*", "/", "^", "ROUND"}
# How many times each kind of block has X in it.
_USES_OF_X = {"X": 1, "Xty": 1, "XtX": 2, "inverse": 2, "pinv": 3}
_MOST_TRIED = 6


def recognize(book: Book, source: Source) -> list[Regression]:
    tracer = Tracer(book, source)
    traces = [tracer.trace(formula) for formula in tracer.candidates()]
    pool = list(
        {
            leaf.area: leaf for trace in traces for leaf in trace.leaves if leaf.area and leaf.values.size > 2
        }.values()
    )
    chains = [
        trace for trace in traces if trace.is_complete and {call.name for call, _ in trace.calls} <= _CHAIN
    ]
    found = [fit for trace in chains if (fit := _from_chain(book, source, trace, pool))]
    # What is calculated from θ, such as θ rounded, is not a second fit.
    firsts = [fit.trace.formulas[0] for fit in found if fit.trace]
    found = [fit for fit in found if fit.trace and not set(fit.trace.formulas[1:]) & set(firsts)]
    return [*(found or _pasted_answers(book, source, chains, pool)), *_from_linest(book, source)]


def _designs(leaves: list[Leaf]) -> list[Data]:
    """Candidates for X, the likeliest first: several columns, upright, with the most rows."""
    designs = [Data.of(leaf) for leaf in leaves if leaf.values.shape[0] != leaf.values.shape[1]]
    usable = [X for X in designs if X.values.shape[1] <= MOST_TERMS]
    return sorted(usable, key=lambda X: (-X.values.shape[1], X.lies_across, -len(X.values)))[:_MOST_TRIED]


def _targets(source: Source, X: Data, leaves: list[Leaf], look_around: bool) -> list[Data]:
    rows, columns = X.values.shape
    vectors = [Data.of(leaf) for leaf in leaves if min(leaf.values.shape) == 1]
    for offset in (columns, columns + 1, -1, -2) if look_around and not X.lies_across else ():
        if top := X.cell(0, offset):
            area = top._replace(height=rows)
            vectors.append(Data(source.grid(area).numbers, area))
    return [
        y for y in vectors if max(columns, rows / 2) < len(y.values) < 2 * rows and not _is_same_data(y, X)
    ]


def _is_same_data(one: Data, other: Data) -> bool:
    if one.values.shape[1] != other.values.shape[1]:
        return False
    rows = min(len(one.values), len(other.values))
    overlaps = (
        one.area and other.area and one.lies_across == other.lies_across and one.area.overlap(other.area)
    )
    return bool(overlaps) or np.allclose(
        one.values[:rows], other.values[:rows], rtol=1e-12, atol=0, equal_nan=True
    )


def _from_chain(book: Book, source: Source, trace: Trace, pool: list[Leaf]) -> Regression | None:
    matrices = [leaf for leaf in trace.leaves if leaf.values.size > 1]
    for X in [*_designs(matrices), *_designs(pool)]:
        cells = _answer_cells(book, trace.formulas[0], X.values.shape[1])
        for y in (
            [*_targets(source, X, matrices, False), *_targets(source, X, pool, True)][:_MOST_TRIED]
            if cells
            else ()
        ):
            uses_of_y = [
                leaf
                for leaf in matrices
                if leaf.values.size == y.values.size and _is_same_data(Data.of(leaf), y)
            ]
            copies = [
                _identify(book, leaf, X, y)
                for leaf in matrices
                if not any(leaf is each for each in uses_of_y)
            ]
            known = [copy for copy in copies if copy]
            has_one_y = len(uses_of_y) + sum(copy.step == "Xty" for copy in known) == 1
            if len(known) == len(copies) and has_one_y and sum(_USES_OF_X[copy.step] for copy in known) >= 2:
                return Regression(X, y, cells, trace=trace, copies=known)
    return None


def _answer_cells(book: Book, formula: Formula, terms: int) -> list[Area]:
    """Where θ would be, or nothing if the formula's result is something else."""
    area, shape = formula.area, shape_of(book.term(formula))
    if shape in ((terms, 1), (1, terms)):
        return [area.part(*((at, 0) if shape[1] == 1 else (0, at))) for at in range(terms)]
    if (
        area.shape in ((terms, 1), (1, terms))
        or (shape is None and area.shape == (1, 1))
        or shape == (terms, terms)
    ):
        return [area.part(*((0, at) if area.width > area.height else (at, 0))) for at in range(terms)]
    return []


def _identify(book: Book, leaf: Leaf, X: Data, y: Data) -> Copy | None:
    if leaf.values.shape[0] != leaf.values.shape[1] and _is_same_data(Data.of(leaf), X):
        return Copy(leaf, "X", "same")
    is_typed = leaf.area is not None and not book.formulas_in(leaf.area)
    verdicts = [
        Copy(leaf, step, likeness)
        for step, truth in _true_steps(X.values, y.values)
        for values in (leaf.values, leaf.values.T)
        if values.shape == truth.shape and (likeness := _likeness(values, truth, step == "X"))
    ]
    usable = [copy for copy in verdicts if is_typed or copy.likeness != "stale"]
    return min(usable, key=lambda copy: ("same", "rounded", "stale").index(copy.likeness), default=None)


def _true_steps(X: Array, y: Array) -> Iterator[tuple[Literal["X", "XtX", "inverse", "pinv", "Xty"], Array]]:
    yield "X", X
    if np.isfinite(X).all() and np.abs(X).max() < 1e100:
        inverse = np.linalg.pinv(X.T @ X, rcond=1e-15)
        yield from (("XtX", X.T @ X), ("inverse", inverse), ("pinv", inverse @ X.T))
        if len(X) == len(y):
            yield "Xty", X.T @ y


def _likeness(values: Array, truth: Array, is_data: bool) -> Literal["same", "rounded", "stale"] | None:
    agrees = np.abs(values - truth) <= 1e-9 * np.abs(truth) + 1e-13 * np.abs(truth).max(axis=0)
    if agrees.all():
        return "same"
    if is_rounded(values, truth):
        return "rounded"
    if is_data:
        return "stale" if (agrees.mean(axis=0) >= 0.6).all() else None
    # A difference only on the diagonal is a ridge penalty, and is meant.
    if len(truth) == truth.shape[1] and _differs_on_diagonal(values, truth):
        return None
    return "stale" if (np.abs(values - truth) <= 0.3 * np.abs(truth)).all() else None


def _differs_on_diagonal(values: Array, truth: Array) -> bool:
    beside = ~np.eye(len(truth), dtype=bool)
    pairs = [(values, truth), (np.linalg.pinv(np.nan_to_num(values)), np.linalg.pinv(truth))]
    return any(np.allclose(one[beside], other[beside], rtol=1e-4) for one, other in pairs)


def _pasted_answers(
    book: Book, source: Source, chains: list[Trace], pool: list[Leaf]
) -> Iterator[Regression]:
    """Where the formulas reach an inverse but no θ, look for θ's numbers among the typed cells."""
    inverted = [
        leaf for trace in chains if trace.uses("MINVERSE") and trace.uses("MMULT") for leaf in trace.leaves
    ]
    for X in _designs(inverted)[:1]:
        for y in _targets(source, X, pool, True)[:_MOST_TRIED]:
            if (
                len(y.values) != len(X.values)
                or X.values.shape[1] < 2
                or not np.isfinite(np.c_[X.values, y.values]).all()
            ):
                continue
            theta = np.linalg.lstsq(X.values, y.values)[0]
            for sheet in book.package.sheet_parts:
                whole = book.package.used_area(sheet)
                numbers = book.package.stored(whole).numbers
                for row, column in np.argwhere(np.abs(numbers - theta[0]) <= 0.01 * abs(theta[0]))[
                    :50
                ].tolist():
                    for area in (whole.part(row, column, len(theta)), whole.part(row, column, 1, len(theta))):
                        typed = source.grid(area).numbers.reshape(theta.shape)
                        if not book.formulas_in(area) and (likeness := _likeness(typed, theta, True)) in (
                            "same",
                            "rounded",
                        ):
                            cells = [area.part(*divmod(at, area.width)) for at in range(len(theta))]
                            yield Regression(
                                X, y, cells, copies=[Copy(Leaf(typed, area), "theta", likeness or "same")]
                            )
                            return


def _from_linest(book: Book, source: Source) -> Iterator[Regression]:
    """A fit for each LINEST whose coefficients are all on show, in one formula or in several."""
    groups: dict[str, tuple[Call, dict[int, Area]]] = {}
    for formula in book.matrix_formulas:
        try:
            call, shown = _linest_cells(book.term(formula))
        except (Unsupported, ShapeError):
            continue
        key = repr(
            (
                formula.area.sheet,
                call.arguments[:3],
                formula.area if shown.size > 1 and not is_cut_short(book, formula) else None,
            )
        )
        cells = groups.setdefault(key, (call, {}))[1]
        for (row, column), position in np.ndenumerate(shown[: formula.area.height, : formula.area.width]):
            cells.setdefault(int(position), formula.area.part(row, column))
    for call, cells in groups.values():
        y, X, intercept = linest_inputs(call)
        wanted = list(reversed(range(X.shape[1] + intercept)))
        if X.shape[1] < MOST_TERMS and set(wanted) <= set(cells):
            areas = [term.area if isinstance(term, Ref) else None for term in (*call.arguments, None)[:2]]
            across = (shape_of(call.arguments[0]) or (1, 1))[1] > 1
            found_y, found_X = (
                Data(expr.evaluate(source).value, area, across)
                for expr, area in zip((y, X), areas, strict=True)
            )
            yield Regression(
                found_X, found_y, [cells[position] for position in wanted], intercept, is_linest=True
            )


def _linest_cells(term: Term) -> tuple[Call, Array]:
    """The LINEST inside TRANSPOSE and INDEX, and which of its coefficients lands in each cell."""
    if not (isinstance(term, Call) and term.arguments and term.name in ("LINEST", "TRANSPOSE", "INDEX")):
        raise Unsupported
    if term.name == "LINEST":
        return term, np.arange(linest_inputs(term)[1].shape[1] + 1.0)[None]
    call, shown = _linest_cells(term.arguments[0])
    return call, shown.T if term.name == "TRANSPOSE" else shown[
        index_window((shown.shape[0], shown.shape[1]), term.arguments[1:])
    ]
