"""A workbook's formulas, parsed when they are first needed."""

import re
from functools import cached_property

from xlverify.algebra.syntax import Call, Node, Unknown, calls, parse
from xlverify.handmade.sources import Range, ranges
from xlverify.handmade.tables import SheetTable, tables_in
from xlverify.workbook.area import Area
from xlverify.workbook.dialects import as_typed
from xlverify.workbook.package import Package
from xlverify.workbook.scanning import Formula

MATRIX_FUNCTIONS = ("TRANSPOSE", "MMULT", "MINVERSE", "LINEST")
_DEEPEST_NAME = 8


class Book:
    def __init__(self, package: Package) -> None:
        self.package = package
        self._terms: dict[Area, Node] = {}
        self._titles = {title.casefold(): title for title in package.sheet_parts}

    @cached_property
    def formulas(self) -> list[Formula]:
        return [formula for sheet in self.package.sheet_parts for formula in self.package.formulas(sheet)]

    @cached_property
    def _by_anchor(self) -> dict[Area, Formula]:
        return {formula.area.part(0, 0): formula for formula in self.formulas}

    @cached_property
    def _arrays(self) -> list[Formula]:
        return [formula for formula in self.formulas if formula.area.shape != (1, 1)]

    @cached_property
    def _tables(self) -> dict[str, SheetTable]:
        return dict(tables_in(self.package))

    def formula_at(self, area: Area) -> Formula | None:
        """The formula that fills an area's first cell."""
        cell = area.part(0, 0)
        return self._by_anchor.get(cell) or next(
            (each for each in self._arrays if each.area.overlap(cell)), None
        )

    def formulas_in(self, area: Area) -> list[Formula]:
        return [formula for formula in self.package.formulas(area.sheet) if formula.area.overlap(area)]

    @cached_property
    def matrix_formulas(self) -> list[Formula]:
        """Those that use a matrix function, directly or through a name."""
        names = [re.escape(name) for (_, name), text in self.package.definitions.items() if "(" in text]
        worth_parsing = re.compile("|".join([*MATRIX_FUNCTIONS, *names]), re.I)
        mentions = re.compile(rf"\b({'|'.join(MATRIX_FUNCTIONS)})\(", re.I)
        # A handout's feedback is xlverify's own, and is text.
        is_handout = "student_id" in self.package.names
        feedback = {
            area for name, area in self.package.names.items() if is_handout and name.endswith("_feedback")
        }
        return [
            formula
            for formula in self.formulas
            if worth_parsing.search(formula.text)
            and formula.area not in feedback
            and (
                calls(term := self.term(formula), *MATRIX_FUNCTIONS)
                or (isinstance(term, Unknown) and mentions.search(formula.text))
            )
        ]

    def term(self, formula: Formula) -> Node:
        if formula.area not in self._terms:
            self._terms[formula.area] = self._parse(formula.text, formula.area.sheet, 0)
        return self._terms[formula.area]

    def ranges_named_in(self, formula: Formula) -> list[Area]:
        """Also in a formula that is beyond our grammar, or that another program stored as text."""
        words = re.findall(r"(?:'(?:[^']|'')+'!)?[\w.$!:]+(?![\w.$!:(])", as_typed(formula.text))
        return [used for word in words for used in ranges(self._resolve(word, formula.area.sheet, 0))]

    def area(self, text: str, sheet: str) -> Area | None:
        """The cells that a reference or a name stands for."""
        term = self._resolve(text.strip().removeprefix("="), sheet, 0)
        return term.area if isinstance(term, Range) else None

    def _parse(self, text: str, sheet: str, depth: int) -> Node:
        text = self.package.without_spills(text, sheet)
        return _without_iferror(parse(text, lambda reference: self._resolve(reference, sheet, depth)))

    def _resolve(self, text: str, sheet: str, depth: int) -> Node:
        if area := Area.parse(text.removesuffix("#"), sheet):
            if area.sheet.casefold() not in self._titles:
                return Unknown(text)
            area = area._replace(sheet=self._titles[area.sheet.casefold()])
            spilled = self.formula_at(area) if text.endswith("#") else None
            return Range(spilled.area if spilled else area)
        table, bracket, rest = text.partition("[")
        if table.lower() in self._tables and (area := self._tables[table.lower()].columns(bracket + rest)):
            return Range(area)
        owner, _, name = text.rpartition("!")
        definitions = self.package.definitions
        meaning = definitions.get((owner.strip("'") or sheet, name.lower())) or definitions.get(
            (None, text.lower())
        )
        return (
            self._parse(f"={meaning}", sheet, depth + 1)
            if meaning and depth < _DEEPEST_NAME
            else Unknown(text)
        )


def _without_iferror(term: Node) -> Node:
    """An error that IFERROR hides shows up as a cell that cannot be checked."""
    if not isinstance(term, Call):
        return term
    arguments = tuple(map(_without_iferror, term.arguments))
    return arguments[0] if term.name == "IFERROR" and arguments else Call(term.name, arguments)
