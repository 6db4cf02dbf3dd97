"""Check each matrix formula against numpy on its own inputs.

If an engine and numpy read one formula differently, that is our limit and not the author's
fault. Only a stored result that its own stored inputs contradict is a mismatch.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from xlverify.algebra.expr import Expr, ShapeError
from xlverify.algebra.syntax import Call, calls
from xlverify.algebra.translation import Unsupported, translate
from xlverify.checks.causes import cell_content
from xlverify.checks.compare import check_formula
from xlverify.checks.structure import finding_at
from xlverify.checks.verification import Outcome
from xlverify.engines.saved import EXCEL
from xlverify.handmade.book import MATRIX_FUNCTIONS, Book
from xlverify.handmade.sources import Source, ranges
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.text.findings import Finding
from xlverify.workbook.area import ERRORS, Area
from xlverify.workbook.scanning import Formula

# Excel's own algorithms are not documented, so a stored value is called stale only well past rounding.
_STALE = 1e-10
_VOLATILE = re.compile(r"\b(RAND|RANDBETWEEN|RANDARRAY|NOW|TODAY)\(", re.I)


def outcome_of(expr: Expr, formula: Formula, source: Source, precision: float | None = None) -> Outcome:
    with np.errstate(all="ignore"):
        return check_formula(expr, source.grid(formula.area).numbers, source, precision or source.precision)


@dataclass
class FormulaChecks:
    book: Book
    stored: Source
    findings: list[Finding] = field(default_factory=list)
    # The formulas whose stored values stood in for an engine's.
    from_stored: dict[str, Outcome] = field(default_factory=dict)

    @cached_property
    def has_stored_values(self) -> bool:
        """Libraries that cannot calculate store nothing, or zeros."""
        firsts = [self.stored.grid(formula.area.part(0, 0)).numbers for formula in self.book.matrix_formulas]
        return bool(np.nan_to_num(firsts).any())

    @property
    def trusts_stored(self) -> bool:
        return self.book.package.application in EXCEL and self.has_stored_values

    @cached_property
    def _is_random(self) -> bool:
        return any(_VOLATILE.search(formula.text) for formula in self.book.formulas)

    def run(self, source: Source | None) -> dict[str, Outcome]:
        """Without a source, as when the engine cannot open the file, only the stored values can serve."""
        outcomes = {}
        for formula in self.book.matrix_formulas:
            outcome = self._check(formula, source)
            if outcome:
                outcomes[str(formula.area)] = outcome
        return outcomes

    def _note(self, area: Area, code: str, key: str, **values: object) -> Outcome:
        self.findings.append(
            finding_at(area, code, say(f"handmade.{key}", place=area, **values), None, "unchecked")
        )
        return Outcome("skipped")

    def _moves_labels(self, formula: Formula, source: Source) -> bool:
        term = self.book.term(formula)
        if not (
            isinstance(term, Call) and term.name == "TRANSPOSE" and calls(term, *MATRIX_FUNCTIONS) == [term]
        ):
            return False
        grid = source.grid(formula.area)
        return (
            bool(grid.texts)
            and not np.nan_to_num(grid.numbers).any()
            and not set(grid.texts.values()) & set(ERRORS)
        )

    def _check(self, formula: Formula, source: Source | None) -> Outcome | None:
        area, term = formula.area, self.book.term(formula)
        if self._moves_labels(formula, source or self.stored):
            return None
        try:
            expr = translate(term)
        except Unsupported as error:
            return self._note(
                area, "not-checked", "external_link" if "[" in str(error) else "unsupported", what=error
            )
        except ShapeError:
            return self._note(area, "not-checked", "misfit")
        stored = (
            outcome_of(expr, formula, self.stored, _STALE) if self.has_stored_values else Outcome("skipped")
        )
        if (
            stored.status == "differs"
            and np.isfinite(self.stored.grid(area).numbers[[0, stored.cell[0]], [0, stored.cell[1]]]).all()
        ):
            cell, found = area.part(*stored.cell), cell_content(self.stored.grid(area), stored.cell)
            message = say(
                "handmade.stale_result", place=cell, found=found, expected=figure(stored.expected, 15)
            )
            self.findings.append(finding_at(cell, "stale-value", message, None))

        outcome = outcome_of(expr, formula, source) if source else Outcome("skipped")
        has_moved = (
            source
            and self._is_random
            and not all(
                np.allclose(source.grid(each).numbers, self.stored.grid(each).numbers, equal_nan=True)
                for each in ranges(term)
            )
        )
        if self.trusts_stored and stored.status == "agrees" and (outcome.status != "agrees" or has_moved):
            self.from_stored[str(area)] = stored
            message = say("handmade.random" if has_moved else "handmade.engine_lacks", place=area)
            self.findings.append(finding_at(area, "checked-from-stored", message, None, "verified"))
            return None
        if outcome.status == "agrees" or source is None:
            return outcome
        if outcome.status == "skipped":
            return self._explain_skip(formula, source)
        self._note(
            area,
            "not-checked",
            "singular" if outcome.status != "differs" else "engine_differs",
            program=source.program,
        )
        return outcome if outcome.status != "differs" else Outcome("skipped")

    def _explain_skip(self, formula: Formula, source: Source) -> Outcome:
        for each in ranges(self.book.term(formula)):
            for row, column in np.argwhere(np.isnan(source.grid(each).numbers))[:1].tolist():
                found = cell_content(source.grid(each), (row, column))
                code = "not-checked" if found in ERRORS or found.startswith('"#') else "text-or-blank"
                return self._note(formula.area, code, "no_number", cell=each.part(row, column), found=found)
        return self._note(formula.area, "not-checked", "singular")
