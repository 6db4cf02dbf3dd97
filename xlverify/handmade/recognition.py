"""Recognise least-squares fits, also those with a slip in them.

A chain counts only if it multiplies, transposes and inverts nothing but one X, one y and copies of
the steps between them. Ridge, weighted fits, descent and neural networks all fail that test.
"""

from collections.abc import Iterator

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import ShapeError
from xlverify.algebra.syntax import Call, Node, Unknown, calls
from xlverify.algebra.translation import Unsupported, index_window, linest_inputs, shape_of
from xlverify.design.terms import MOST_TERMS
from xlverify.handmade.book import Book
from xlverify.handmade.by_value import answer_among_cells, from_sums
from xlverify.handmade.copies import failed_inverse, identify, is_same_data
from xlverify.handmade.formula_slips import is_cut_short
from xlverify.handmade.regression import Data, Regression
from xlverify.handmade.sources import Range, Source, ranges
from xlverify.handmade.tracing import Leaf, Trace, Tracer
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
    found = [fit for fit in found if not _is_in_other_units(book, source, fit)]
    # What is calculated from θ, such as θ rounded, is not a second fit.
    firsts = [fit.trace.formulas[0] for fit in found if fit.trace]
    found = [fit for fit in found if fit.trace and not set(fit.trace.formulas[1:]) & set(firsts)]
    found = found or [fit for trace in chains for fit in from_sums(book, source, trace)]
    return [*(found or _by_value(book, source, chains, pool)), *_from_linest(book, source)]


def _is_in_other_units(book: Book, source: Source, fit: Regression) -> bool:
    """θ times a number, as for a percentage, is not meant to be θ. Unless that is what makes it θ."""
    last = book.term(fit.trace.formulas[0]) if fit.trace else None
    if not (isinstance(last, Call) and last.name in ("*", "/") and (1, 1) in map(shape_of, last.arguments)):
        return False
    reference = fit.refit()
    return reference is not None and reference.fewest_digits(fit.theta(source)) < 2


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
        y for y in vectors if max(columns, rows / 2) < len(y.values) < 2 * rows and not is_same_data(y, X)
    ]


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
                if leaf.values.size == y.values.size and is_same_data(Data.of(leaf), y)
            ]
            copies = [
                identify(book, leaf, X, y)
                or (None if trace.uses("MINVERSE") else failed_inverse(book, source, leaf, X))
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


def _by_value(book: Book, source: Source, chains: list[Trace], pool: list[Leaf]) -> Iterator[Regression]:
    """Where the formulas reach XᵀX or its inverse but no θ, look for θ's numbers."""
    products = [trace for trace in chains if trace.uses("MMULT") and trace.uses("MINVERSE", "TRANSPOSE")]
    # Weights or a penalty would explain another θ.
    is_plain = any(trace.uses("MINVERSE") for trace in products) and not any(
        calls(book.term(formula), "*", "+") for formula in book.matrix_formulas
    )
    for X in _designs([leaf for trace in products for leaf in trace.leaves])[:1]:
        for y in _targets(source, X, pool, True)[:_MOST_TRIED] if X.values.shape[1] > 1 else ():
            if fit := answer_among_cells(book, source, X, y, is_plain):
                yield fit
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
            across = (shape_of(call.arguments[0]) or (1, 1))[1] > 1
            found_y, found_X = (
                Data(
                    expr.evaluate(source).value,
                    term.area if isinstance(term, Range) else None,
                    across,
                    tuple(ranges(term)),
                )
                for expr, term in zip((y, X), (*call.arguments, Unknown("")), strict=False)
            )
            yield Regression(
                found_X, found_y, [cells[position] for position in wanted], intercept, is_linest=True
            )


def _linest_cells(term: Node) -> tuple[Call, Array]:
    """The LINEST inside TRANSPOSE and INDEX, and which of its coefficients lands in each cell."""
    if not (isinstance(term, Call) and term.arguments and term.name in ("LINEST", "TRANSPOSE", "INDEX")):
        raise Unsupported
    if term.name == "LINEST":
        return term, np.arange(linest_inputs(term)[1].shape[1] + 1.0)[None]
    call, shown = _linest_cells(term.arguments[0])
    return call, shown.T if term.name == "TRANSPOSE" else shown[
        index_window((shown.shape[0], shown.shape[1]), term.arguments[1:])
    ]
