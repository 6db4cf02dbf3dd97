"""What a step is calculated from, and whether an engine might fall short on it."""

import re
from collections.abc import Iterator, Mapping

from xlverify.algebra.syntax import Call, Unknown, walk
from xlverify.handmade.book import Book
from xlverify.workbook.area import Area
from xlverify.workbook.scanning import Formula

# What every engine calculates as Excel does, over arrays too.
_SAFE = {
    *("+", "-", "*", "/", "^", "NEGATE", "MMULT", "TRANSPOSE", "MINVERSE", "MDETERM", "MUNIT", "LINEST"),
    *("SUM", "SUMSQ", "SUMPRODUCT", "AVERAGE", "COUNT", "ROWS", "COLUMNS", "SQRT", "ABS"),
}
_SAFE_ON_ONE_VALUE = {"INDEX", "ROUND", "POWER", "SLOPE", "INTERCEPT"}
_MOST_FORMULAS = 2000


class Precedents:
    """A step's formulas, and those in spare cells between it and the blocks that it uses."""

    def __init__(self, book: Book, step: Area, blocks: Mapping[str, Area]) -> None:
        self._book, self.uses_a_block = book, False
        self._formulas = dict.fromkeys(book.formulas_in(step))
        waiting = list(self._formulas)
        while waiting and len(self._formulas) < _MOST_FORMULAS:
            for used in book.ranges_named_in(waiting.pop()):
                if any(used.overlap(block) for block in blocks.values() if block != step):
                    self.uses_a_block = True
                    continue
                further = [each for each in book.formulas_in(used) if each not in self._formulas]
                self._formulas |= dict.fromkeys(further)
                waiting += further

    @property
    def are_safe(self) -> bool:
        """Whether no engine is known to fall short on any of them."""
        return not any(name for formula in self._formulas for name in self._risky_parts(formula))

    @property
    def have_typed_results(self) -> bool:
        """No step needs a number with four decimals in its formula."""
        return any(re.search(r"\.\d{4}", formula.text) for formula in self._formulas)

    def _risky_parts(self, formula: Formula) -> Iterator[str]:
        if "LET(" in formula.text or "DUMMYFUNCTION" in formula.text:
            yield formula.text
        for node in walk(self._book.term(formula)):
            if isinstance(node, Unknown) and "(" in node.text:
                yield node.text
            is_one_value = not formula.is_array or formula.area.shape == (1, 1)
            if isinstance(node, Call) and node.name not in (
                _SAFE | _SAFE_ON_ONE_VALUE if is_one_value else _SAFE
            ):
                yield node.name
