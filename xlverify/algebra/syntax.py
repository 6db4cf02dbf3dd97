"""A formula as a tree, from openpyxl's tokens. Operators are calls, and a name gives way to its meaning."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

from xlverify.algebra.bounds import Array
from xlverify.algebra.expr import Cells

_BINDING = {"=": 1, "<>": 1, "<": 1, ">": 1, "<=": 1, ">=": 1, "&": 2, "+": 3, "-": 3, "*": 4, "/": 4, "^": 5}


@dataclass(frozen=True, eq=False)
class Constant:
    # NaN for text, or for an argument that was left out.
    values: Array
    text: str = ""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Unknown:
    """Something whose meaning is not in this file or not in our grammar, such as an external link."""

    text: str


Node = Cells | Constant | Call | Unknown


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from walk(argument)


def calls(node: Node, *names: str) -> list[Call]:
    return [node for node in walk(node) if isinstance(node, Call) and node.name in names]


def rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    """With `change` applied to each node, the innermost first."""
    if isinstance(node, Call):
        node = Call(node.name, tuple(rewritten(argument, change) for argument in node.arguments))
    return change(node)


def applied(function: Call, arguments: Sequence[Node]) -> Node:
    """The body of a LAMBDA, with the arguments in place of its parameters."""
    *parameters, body = function.arguments
    given = {
        parameter.text.lower(): argument
        for parameter, argument in zip(parameters, arguments, strict=False)
        if isinstance(parameter, Unknown)
    }
    return rewritten(
        body, lambda node: given.get(node.text.lower(), node) if isinstance(node, Unknown) else node
    )


def parse(formula: str, resolve: Callable[[str], Node]) -> Node:
    """`resolve` gives the meaning of a reference or a name."""
    try:
        parser = _Parser([token for token in Tokenizer(formula).items if token.type != Token.WSPACE], resolve)
        node = parser.expression()
        return Unknown(formula) if parser.tokens else node
    except (TokenizerError, IndexError, ValueError, RecursionError):
        return Unknown(formula)


class _Parser:
    def __init__(self, tokens: list[Token], resolve: Callable[[str], Node]) -> None:
        self.tokens, self._resolve = tokens[::-1], resolve
        self._variables: dict[str, Node] = {}

    def _next_is(self, kind: str) -> bool:
        return bool(self.tokens) and self.tokens[-1].type == kind

    def _opens(self) -> bool:
        return bool(self.tokens[-1].subtype == Token.OPEN)

    def expression(self, loosest: int = 1) -> Node:
        left = self._operand()
        while self._next_is(Token.OP_IN) and _BINDING.get(self.tokens[-1].value, 0) >= loosest:
            operator = self.tokens.pop().value
            left = Call(operator, (left, self.expression(_BINDING[operator] + 1)))
        return left

    def _operand(self) -> Node:
        if self._next_is(Token.SEP) or self.tokens[-1].subtype == Token.CLOSE:
            return constant(np.nan)
        token = self.tokens.pop()
        if token.type == Token.OP_PRE:
            # In a spreadsheet, a sign binds tighter than ^.
            operand = self._operand()
            if isinstance(operand, Constant):
                return Constant(operand.values * float(f"{token.value}1"))
            return Call("NEGATE", (operand,)) if token.value == "-" else operand
        node = self._group(token) if token.subtype == Token.OPEN else self._atom(token)
        if isinstance(node, Call) and node.name == "LAMBDA" and self._next_is(Token.PAREN) and self._opens():
            given = self._group(Token(self.tokens.pop().value, Token.FUNC, Token.OPEN))
            node = applied(node, given.arguments if isinstance(given, Call) else ())
        while self._next_is(Token.OP_POST):
            self.tokens.pop()
            node = Call("/", (node, constant(100)))
        return node

    def _atom(self, token: Token) -> Node:
        if token.subtype == Token.RANGE:
            return self._variables.get(token.value.lower()) or self._resolve(token.value)
        if token.subtype == Token.LOGICAL:
            return constant(token.value.upper() == "TRUE")
        if token.subtype == Token.NUMBER:
            return constant(float(token.value))
        return Constant(np.full((1, 1), np.nan), token.value[1:-1].replace('""', '"'))

    def _group(self, opening: Token) -> Node:
        name = opening.value[:-1].upper().removeprefix("_XLFN.").removeprefix("_XLWS.")
        rows: list[list[Node]] = [[]]
        starts: list[str] = []
        while self.tokens[-1].subtype != Token.CLOSE or rows[0]:
            first = self.tokens[-1]
            rows[-1].append(self.expression())
            starts.append(first.value.lower())
            if name == "LET" and len(starts) % 2 == 0:
                self._variables[starts[-2]] = rows[-1][-1]
            # Between plain brackets, as after a LAMBDA, openpyxl takes a comma for an operator.
            is_comma = opening.type == Token.FUNC and self.tokens[-1].value == ","
            if not (is_comma or self._next_is(Token.SEP)):
                break
            if self.tokens.pop().subtype == Token.ROW:
                rows.append([])
        if self.tokens.pop().subtype != Token.CLOSE:
            raise ValueError("an operator that has no meaning here")
        if opening.type == Token.PAREN:
            return rows[0][0]
        if opening.type == Token.ARRAY:
            return Constant(
                np.array([[getattr(each, "values", np.array(np.nan)).item() for each in row] for row in rows])
            )
        if name == "LET":
            return rows[0][-1]
        return constant(name == "TRUE") if name in ("TRUE", "FALSE") else Call(name, tuple(rows[0]))


def constant(value: float) -> Constant:
    return Constant(np.full((1, 1), float(value)))
