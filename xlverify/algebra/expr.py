"""Matrix expressions. Each knows its shape, formula, mathematics, numpy line and bounded value."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol

import numpy as np

from xlverify.algebra import bounds
from xlverify.algebra.bounds import Array, Bounded

Shape = tuple[int, int]
Notation = Literal["formula", "latex", "numpy"]

# How tightly a piece of text binds. "{0:2}" in a template brackets anything looser than a product.
COMPARISON, SUM, PRODUCT, POWER, ATOM = 0, 1, 2, 4, 5
# Excel's limit on one quoted text in a formula is 255 characters.
_LONGEST_QUOTE = 120


class Written(NamedTuple):
    text: str
    binding: int = ATOM

    def __format__(self, needed: str) -> str:
        return f"({self.text})" if needed and self.binding < int(needed) else self.text


class Reader(Protocol):
    def __call__(self, cells: Cells, /) -> Bounded: ...


class Namer(Protocol):
    def __call__(self, cells: Cells, /) -> Written: ...


class Expr(ABC):
    shape: Shape
    operands: tuple[Expr, ...] = ()
    # Whether Excel needs the formula entered as an array formula.
    is_array = False
    is_filled_down = False

    @abstractmethod
    def write(self, notation: Notation, name: Namer) -> Written: ...

    @abstractmethod
    def evaluate(self, read: Reader) -> Bounded: ...

    def nodes(self) -> Iterator[Expr]:
        yield self
        for operand in self.operands:
            yield from operand.nodes()

    @property
    def T(self) -> Expr:
        return TRANSPOSE(self)

    def __matmul__(self, other: Expr) -> Expr:
        return MMULT(self, other)

    def __neg__(self) -> Expr:
        return NEGATE(self)

    def __add__(self, other: Operand) -> Expr:
        return ADD(self, other)

    def __radd__(self, other: float) -> Expr:
        return ADD(other, self)

    def __sub__(self, other: Operand) -> Expr:
        return SUBTRACT(self, other)

    def __rsub__(self, other: float) -> Expr:
        return SUBTRACT(other, self)

    def __mul__(self, other: Operand) -> Expr:
        is_elementwise = isinstance(other, Expr) and (1, 1) not in (self.shape, other.shape)
        return (ELEMENTWISE if is_elementwise else MULTIPLY)(self, other)

    def __rmul__(self, other: float) -> Expr:
        return MULTIPLY(other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return DIVIDE(self, other)

    def __rtruediv__(self, other: float) -> Expr:
        return DIVIDE(other, self)

    def __pow__(self, other: Operand) -> Expr:
        return RAISE(self, other)

    def __rpow__(self, other: float) -> Expr:
        return RAISE(other, self)

    def __gt__(self, other: Operand) -> Expr:
        return _comparison(">", self, other)

    def __lt__(self, other: Operand) -> Expr:
        return _comparison("<", self, other)

    def equals(self, other: Operand) -> Expr:
        return _comparison("=", self, other)


Operand = Expr | float | str


class Cells(Expr):
    """A rectangle of cells. Whoever writes or evaluates the expression says where they are."""

    @property
    @abstractmethod
    def first_row(self) -> int: ...

    def write(self, notation: Notation, name: Namer) -> Written:
        return name(self)

    def evaluate(self, read: Reader) -> Bounded:
        return read(self)


class Number(Expr):
    """A number in a formula or, with a shape, cells that all hold it."""

    def __init__(self, value: float, shape: Shape = (1, 1)) -> None:
        self.value, self.shape = float(value), shape

    def write(self, notation: Notation, name: Namer) -> Written:
        text = repr(self.value).removesuffix(".0")
        if self.shape != (1, 1) and notation == "numpy":
            return Written(f"np.ones({self.shape})" if self.value == 1 else f"np.full({self.shape}, {text})")
        if notation == "latex" and "e" in text:
            digits, _, exponent = text.partition("e")
            return Written(rf"{digits} \cdot 10^{{{int(exponent)}}}", PRODUCT)
        return Written(text.upper() if notation == "formula" else text, SUM if self.value < 0 else ATOM)

    def evaluate(self, read: Reader) -> Bounded:
        value, error, _ = as_read(np.array(self.value))
        return Bounded(np.full(self.shape, value), error)


def as_read(typed: Array) -> Bounded:
    """Excel and IronCalc read only 15 digits of a number in a formula."""
    is_short = all(float(f"{value:.15g}") == value for value in typed.ravel().tolist())
    return Bounded(typed) if is_short else Bounded(typed, np.asarray(1e-14 * np.abs(typed)))


class Words(Expr):
    """Text in a formula. As a number, it is NaN."""

    shape = (1, 1)

    def __init__(self, text: str) -> None:
        self.text = text

    def write(self, notation: Notation, name: Namer) -> Written:
        if notation != "formula":
            return Written("np.nan" if notation == "numpy" else r"\text{–}")
        pieces = [self.text[at : at + _LONGEST_QUOTE] for at in range(0, len(self.text), _LONGEST_QUOTE)]
        return Written("&".join('"' + piece.replace('"', '""') + '"' for piece in pieces or [""]))

    def evaluate(self, read: Reader) -> Bounded:
        return Bounded(np.full((1, 1), np.nan))


class Opaque(Expr):
    """A formula that the algebra cannot follow. Nothing can be said of its value."""

    def __init__(self, text: str, shape: Shape) -> None:
        self.text, self.shape = text, shape

    def write(self, notation: Notation, name: Namer) -> Written:
        return Written(self.text)

    def evaluate(self, read: Reader) -> Bounded:
        return Bounded(np.full(self.shape, np.nan), np.array(np.inf))


def as_expr(operand: Operand) -> Expr:
    if isinstance(operand, Expr):
        return operand
    return Words(operand) if isinstance(operand, str) else Number(operand)


def broadcast(*shapes: Shape) -> Shape:
    rows, columns = max(shape[0] for shape in shapes), max(shape[1] for shape in shapes)
    if any(height not in (1, rows) or width not in (1, columns) for height, width in shapes):
        raise ShapeError(f"shapes {shapes} do not match")
    return rows, columns


def single(*_: Shape) -> Shape:
    return 1, 1


class ShapeError(ValueError):
    """The operands' shapes do not fit the operation."""


@dataclass(frozen=True)
class Operation:
    """One operation in its three notations, beside its arithmetic."""

    formula: str | Written
    latex: str | Written
    numpy: str | Written
    compute: Callable[..., Bounded]
    shape: Callable[..., Shape] = broadcast
    is_matrix_function: bool = False
    # No engine lifts it over an array, so its formula is filled down, a cell at a time.
    is_filled_down: bool = False

    def __call__(self, *operands: Operand) -> Expr:
        return Applied(self, tuple(map(as_expr, operands)))


class Applied(Expr):
    def __init__(self, operation: Operation, operands: tuple[Expr, ...]) -> None:
        self.operation, self.operands = operation, operands
        self.shape = operation.shape(*(operand.shape for operand in operands))
        self.is_filled_down = operation.is_filled_down
        self.is_array = (
            operation.is_matrix_function or self.shape != (1, 1) or any(each.is_array for each in operands)
        )

    def write(self, notation: Notation, name: Namer) -> Written:
        form = getattr(self.operation, notation)
        template, binding = (form, ATOM) if isinstance(form, str) else form
        operands = [operand.write(notation, name) for operand in self.operands]
        listed = ", ".join(operand.text for operand in operands)
        return Written(template.format(*operands, all=listed, shape=self.shape), binding)

    def evaluate(self, read: Reader) -> Bounded:
        operands = [operand.evaluate(read) for operand in self.operands]
        result = self.operation.compute(*operands)
        # An overflow or a division by zero is an error value in a spreadsheet.
        value: Array = result.value
        if np.isinf(value).any():
            value = np.where(np.isinf(value), np.nan, value)
        return Bounded(value, result.error, result.fragile or any(operand.fragile for operand in operands))


def _product_shape(left: Shape, right: Shape) -> Shape:
    if left[1] != right[0]:
        raise ShapeError(f"cannot multiply {left} by {right}")
    return left[0], right[1]


def _infix(
    formula: str, latex: str, numpy: str, binding: int, compute: Callable[[Bounded, Bounded], Bounded]
) -> Operation:
    left, right = f"{{0:{binding}}}", f"{{1:{binding + 1}}}"
    forms = (Written(left + sign + right, binding) for sign in (formula, f" {latex} ", f" {numpy} "))
    return Operation(next(forms), next(forms), next(forms), compute)


COMPARISONS = {
    sign: _infix(sign, latex, numpy, COMPARISON, bounds.compare(relation))
    for sign, latex, numpy, relation in [
        (">", ">", ">", np.greater),
        ("<", "<", "<", np.less),
        ("=", "=", "==", np.equal),
        (">=", r"\ge", ">=", np.greater_equal),
        ("<=", r"\le", "<=", np.less_equal),
        ("<>", r"\ne", "!=", np.not_equal),
    ]
}


def _comparison(sign: str, left: Expr, other: Operand) -> Expr:
    operation, right = COMPARISONS[sign], as_expr(other)
    # To IronCalc, any two numbers within 2e-16 of each other are equal. SIGN is exact at every size.
    if isinstance(right, Number) and right.value == 0:
        operation = replace(operation, formula=Written(f"SIGN({{0}}){sign}0", COMPARISON))
    elif sign != "=" and not (isinstance(right, Number) and abs(right.value) >= 1e-9):
        operation = replace(operation, formula=Written(f"SIGN({{0:1}}-{{1:2}}){sign}0", COMPARISON))
    return operation(left, right)


ADD = _infix("+", "+", "+", SUM, bounds.add)
SUBTRACT = _infix("-", "-", "-", SUM, lambda a, b: bounds.add(a, bounds.negate(b)))
MULTIPLY = _infix("*", r"\cdot", "*", PRODUCT, bounds.multiply)
# Beside a matrix product, this one needs its own sign and its brackets.
ELEMENTWISE = replace(MULTIPLY, latex=Written(r"{0:3} \odot {1:3}", SUM))
DIVIDE = Operation(
    Written("{0:2}/{1:3}", PRODUCT),
    Written(r"\frac{{{0}}}{{{1}}}", POWER),
    Written("{0:2} / {1:3}", PRODUCT),
    bounds.divide,
)
# Excel reads -A^2 as (-A)^2, so a minus sign brackets all but an atom.
NEGATE = Operation(Written("-{0:5}", SUM), Written("-{0:2}", SUM), Written("-{0:5}", SUM), bounds.negate)
RAISE = Operation(
    Written("{0:5}^{1:5}", POWER),
    Written("{0:5}^{{{1}}}", POWER),
    Written("{0:5} ** {1:5}", POWER),
    bounds.power,
)
TRANSPOSE = Operation(
    "TRANSPOSE({0})",
    Written(r"{0:5}^{{\top}}", POWER),
    "{0:5}.T",
    bounds.transpose,
    lambda shape: shape[::-1],
    is_matrix_function=True,
)
MMULT = Operation(
    "MMULT({0}, {1})",
    Written(r"{0:2} \, {1:2}", PRODUCT),
    Written("{0:2} @ {1:3}", PRODUCT),
    bounds.product,
    _product_shape,
    is_matrix_function=True,
)
