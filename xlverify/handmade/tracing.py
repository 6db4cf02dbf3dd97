"""Follow a matrix formula back to the cells that it starts from."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import ShapeError
from xlverify.algebra.syntax import Call, Node, calls, walk
from xlverify.algebra.translation import Unsupported, misfits
from xlverify.handmade.book import MATRIX_FUNCTIONS, Book
from xlverify.handmade.formula_slips import is_cut_short
from xlverify.handmade.sources import Range, Source, ranges
from xlverify.workbook.area import Area
from xlverify.workbook.scanning import Formula

# A regression takes under ten blocks. A longer chain is something else, such as a descent.
_LONGEST_CHAIN = 40


class Leaf(NamedTuple):
    """A matrix that no matrix function made."""

    values: Array
    # None where it is calculated inside a formula.
    area: Area | None
    ranges: tuple[Area, ...] = ()


@dataclass
class Trace:
    formulas: list[Formula] = field(default_factory=list)
    calls: list[tuple[Call, Formula]] = field(default_factory=list)
    leaves: list[Leaf] = field(default_factory=list)
    is_complete: bool = True

    def uses(self, *names: str) -> list[tuple[Call, Formula]]:
        return [(call, formula) for call, formula in self.calls if call.name in names]


class Tracer:
    def __init__(self, book: Book, source: Source) -> None:
        self.book, self.source = book, source
        self._is_matrix_work: dict[Area, bool] = {}

    def candidates(self) -> list[Formula]:
        """Matrix formulas, and array formulas over their results."""
        direct = set(self.book.matrix_formulas)
        return [
            each for each in self.book.formulas if each in direct or (each.is_array and self._is_work(each))
        ]

    def trace(self, formula: Formula) -> Trace:
        trace = Trace([formula])
        self._follow(self.book.term(formula), formula, trace)
        return trace

    def _is_work(self, formula: Formula, depth: int = 0) -> bool:
        if formula.area not in self._is_matrix_work:
            self._is_matrix_work[formula.area] = False  # a circular reference stops here
            self._is_matrix_work[formula.area] = depth < _LONGEST_CHAIN and self._has_work(
                self.book.term(formula), depth + 1
            )
        return self._is_matrix_work[formula.area]

    def _has_work(self, term: Node, depth: int = 0) -> bool:
        return bool(
            calls(term, *MATRIX_FUNCTIONS)
            or misfits(term)
            or any(self._maker(area, depth) for area in ranges(term))
        )

    def _maker(self, area: Area, depth: int = 0) -> Formula | None:
        """The one matrix formula that fills a range, or was meant to."""
        formula = self.book.formula_at(area)
        if formula is None or not (formula.is_array or calls(self.book.term(formula), *MATRIX_FUNCTIONS)):
            return None
        is_unfinished = is_cut_short(self.book, formula) or (
            not formula.is_array and misfits(self.book.term(formula))
        )
        covers = formula.area.overlap(area) == area or is_unfinished
        return formula if covers and self._is_work(formula, depth) else None

    def _follow(self, term: Node, formula: Formula, trace: Trace) -> None:
        if not self._has_work(term):
            with suppress(Unsupported, ShapeError):
                trace.leaves.append(
                    Leaf(
                        self.source.value(term),
                        term.area if isinstance(term, Range) else None,
                        tuple(ranges(term)),
                    )
                )
                return
            # A count or a sum in a function that we lack is still only a number.
            trace.is_complete &= (
                isinstance(term, Call) and term.name in ("COUNTA", "COLUMNS") and len(list(walk(term))) == 2
            )
        elif isinstance(term, Call):
            trace.calls.append((term, formula))
            for argument in term.arguments:
                self._follow(argument, formula, trace)
        elif isinstance(term, Range) and (maker := self._maker(term.area)):
            if len(trace.formulas) > _LONGEST_CHAIN:
                trace.is_complete = False
                return
            trace.formulas.append(maker)
            self._follow(self.book.term(maker), maker, trace)
