"""A formula as a tree, from openpyxl's tokens. Operators are calls, and a name gives way to its meaning."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

from xlverify.algebra.bounds import Array
from xlverify.workbook.area import Area

MATRIX_FUNCTIONS = ("TRANSPOSE", "MMULT", "MINVERSE", "LINEST")

_BINDING = {"=": 1, "<>": 1, "<": 1, ">": 1, "<=": 1, ">=": 1, "&": 2, "+": 3, "-": 3, "*": 4, "/": 4, "^": 5}


@dataclass(frozen=True)
class Ref:
    area: Area


@dataclass(frozen=True, eq=False)
class Constant:
    # NaN for text, or for an argument that was left out.
    values: Array


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple[Term, ...] = ()


@dataclass(frozen=True)
class Unknown:
    """Something whose meaning is not in this file or not in our grammar, such as an external link."""

    text: str


Term = Ref | Constant | Call | Unknown


def walk(term: Term) -> Iterator[Term]:
    yield term
    for argument in term.arguments if isinstance(term, Call) else ():
        yield from walk(argument)


def calls(term: Term, *names: str) -> list[Call]:
    return [node for node in walk(term) if isinstance(node, Call) and node.name in names]


def ranges(term: Term) -> list[Area]:
    return [node.area for node in walk(term) if isinstance(node, Ref)]


def parse(formula: str, resolve: Callable[[str], Term]) -> Term:
    """`resolve` gives the meaning of a reference or a name."""
    try:
        parser = _Parser([token for token in Tokenizer(formula).items if token.type != Token.WSPACE], resolve)
        term = parser.expression()
        return Unknown(formula) if parser.tokens else term
    except (TokenizerError, IndexError, ValueError, RecursionError):
        return Unknown(formula)


class _Parser:
    def __init__(self, tokens: list[Token], resolve: Callable[[str], Term]) -> None:
        self.tokens, self._resolve = tokens[::-1], resolve
        self._variables: dict[str, Term] = {}

    def _next_is(self, kind: str) -> bool:
        return bool(self.tokens) and self.tokens[-1].type == kind

    def expression(self, loosest: int = 1) -> Term:
        left = self._operand()
        while self._next_is(Token.OP_IN) and _BINDING.get(self.tokens[-1].value, 0) >= loosest:
            operator = self.tokens.pop().value
            left = Call(operator, (left, self.expression(_BINDING[operator] + 1)))
        return left

    def _operand(self) -> Term:
        if self._next_is(Token.SEP) or self.tokens[-1].subtype == Token.CLOSE:
            return _constant(np.nan)
        token = self.tokens.pop()
        if token.type == Token.OP_PRE:
            # In a spreadsheet, a sign binds tighter than ^.
            operand = self._operand()
            if isinstance(operand, Constant):
                return Constant(operand.values * float(f"{token.value}1"))
            return Call("NEGATE", (operand,)) if token.value == "-" else operand
        term = self._group(token) if token.subtype == Token.OPEN else self._atom(token)
        while self._next_is(Token.OP_POST):
            self.tokens.pop()
            term = Call("/", (term, _constant(100)))
        return term

    def _atom(self, token: Token) -> Term:
        if token.subtype == Token.RANGE:
            return self._variables.get(token.value.lower()) or self._resolve(token.value)
        if token.subtype == Token.LOGICAL:
            return _constant(token.value.upper() == "TRUE")
        return _constant(float(token.value) if token.subtype == Token.NUMBER else np.nan)

    def _group(self, opening: Token) -> Term:
        name = opening.value[:-1].upper().removeprefix("_XLFN.").removeprefix("_XLWS.")
        rows: list[list[Term]] = [[]]
        starts: list[str] = []
        while self.tokens[-1].subtype != Token.CLOSE or rows[0]:
            first = self.tokens[-1]
            rows[-1].append(self.expression())
            starts.append(first.value.lower())
            if name == "LET" and len(starts) % 2 == 0:
                self._variables[starts[-2]] = rows[-1][-1]
            if not self._next_is(Token.SEP):
                break
            rows += [[]] * (self.tokens.pop().subtype == Token.ROW)
        if self.tokens.pop().subtype != Token.CLOSE:
            raise ValueError("an operator that has no meaning here")
        # An error that IFERROR hides shows up as a cell that cannot be checked.
        if opening.type == Token.PAREN or name == "IFERROR":
            return rows[0][0]
        if opening.type == Token.ARRAY:
            return Constant(
                np.array([[getattr(each, "values", np.array(np.nan)).item() for each in row] for row in rows])
            )
        if name == "LET":
            return rows[0][-1]
        if name == "ANCHORARRAY" and isinstance(rows[0][0], Ref):
            return self._resolve(rows[0][0].area.reference() + "#")
        return _constant(name == "TRUE") if name in ("TRUE", "FALSE") else Call(name, tuple(rows[0]))


def _constant(value: float) -> Constant:
    return Constant(np.full((1, 1), float(value)))
