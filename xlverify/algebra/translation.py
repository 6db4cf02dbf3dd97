"""Turn a parsed formula into the algebra, which knows its shape, its value and its rounding bound."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from xlverify.algebra import bounds
from xlverify.algebra import functions as f
from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.expr import TRANSPOSE, Cells, Expr, Operation, Shape, ShapeError, Written
from xlverify.algebra.syntax import Call, Constant, Ref, Term
from xlverify.text import say
from xlverify.workbook.area import Area, Grid

# A range larger than this, such as most of a column, is not read.
LARGEST_RANGE = 2_000_000


class Unsupported(Exception):
    """Names the part of a formula that the algebra has no operation for."""


class Range(Cells):
    def __init__(self, area: Area) -> None:
        self.area, self.shape = area, area.shape


@dataclass(frozen=True)
class Source:
    """Where cells' contents come from: an engine, or the values stored in the file."""

    program: str
    grid: Callable[[Area], Grid]
    precision: float

    @classmethod
    def of(cls, program: str, read: Callable[[Area], Grid], precision: float) -> "Source":
        return cls(program, cache(read), precision)

    def __call__(self, cells: Cells) -> Bounded:
        assert isinstance(cells, Range)
        value = self.grid(cells.area).numbers
        return Bounded(value, self.precision * np.abs(value)) if self.precision else Bounded(value)

    def value(self, term: Term) -> Array:
        with np.errstate(all="ignore"):
            return translate(term).evaluate(self).value


def written(expr: Expr, notation: str) -> str:
    def name(cells: Cells) -> Written:
        assert isinstance(cells, Range)
        return Written(
            rf"[\text{{{cells.area.cells()}}}]"
            if notation == "latex"
            else cells.area.cells().replace(":", "_")
        )

    return expr.write("latex" if notation == "latex" else "numpy", name).text


def _reshaping(name: str, numpy: str, shape: Shape, change: Callable[..., Array]) -> Operation:
    def compute(*operands: Bounded) -> Bounded:
        return Bounded(
            change(*(each.value for each in operands)), change(*(each.spread for each in operands))
        )

    return Operation("", rf"\mathrm{{{{{name}}}}}({{all}})", numpy, compute, lambda *_: shape)


def _literal(values: Array) -> Expr:
    text = repr(values.item()).removesuffix(".0") if values.size == 1 else f"np.array({values.tolist()})"
    latex = text if values.size == 1 else "C"
    return Operation("", latex, text, lambda: Bounded(values), lambda: (values.shape[0], values.shape[1]))()


def number(term: Term, default: float) -> float:
    """An argument that has to be typed into the formula itself."""
    if not isinstance(term, Constant) or term.values.size != 1:
        raise Unsupported(say("handmade.calculated_argument"))
    return default if np.isnan(term.values.item()) else term.values.item()


def index_window(shape: Shape, places: tuple[Term, ...]) -> tuple[slice, slice]:
    row, column = ([int(number(place, 0)) for place in places] + [0, 0])[:2]
    if len(places) == 1 and shape[0] == 1:
        row, column = 0, row
    if not (0 <= row <= shape[0] and 0 <= column <= shape[1]):
        raise Unsupported("INDEX")
    return slice(row - 1, row) if row else slice(None), slice(column - 1, column) if column else slice(None)


def _index(matrix: Term, *places: Term) -> Expr:
    expr = translate(matrix)
    window = index_window(expr.shape, places)
    height, width = (len(range(size)[part]) for size, part in zip(expr.shape, window, strict=True))
    spans = ", ".join(":" if part.stop is None else f"{part.start}:{part.stop}" for part in window)
    return _reshaping("INDEX", f"{{0:5}}[{spans}]", (height, width), lambda values: values[window])(expr)


def _hstack(*terms: Term) -> Expr:
    parts = list(map(translate, terms))
    if len({part.shape[0] for part in parts}) != 1:
        raise Unsupported("HSTACK")
    shape = parts[0].shape[0], sum(part.shape[1] for part in parts)
    return _reshaping("HSTACK", "np.c_[{all}]", shape, lambda *values: np.hstack(values))(*parts)


def _round(value: Term, places: Term) -> Expr:
    unit = 10.0 ** -int(number(places, 0))
    half_away = bounds.stepwise(lambda scaled: np.sign(scaled) * np.floor(np.abs(scaled) + 0.5))

    def compute(a: Bounded) -> Bounded:
        scale = Bounded(np.array(unit))
        return bounds.multiply(half_away(bounds.divide(a, scale)), scale)

    digits = int(number(places, 0))
    return Operation("", r"\mathrm{{round}}({0})", f"np.round({{0}}, {digits})", compute)(translate(value))


def linest_inputs(call: Call) -> tuple[Expr, Expr, bool]:
    """y as a column, X with a row for each observation, and whether there is an intercept."""
    y, given = translate(call.arguments[0]), call.arguments[1:2]
    if min(y.shape) > 1:
        raise Unsupported("LINEST")
    if not given or (isinstance(given[0], Constant) and given[0].values.size == 1):
        X = _literal(np.arange(1.0, max(y.shape) + 1).reshape(y.shape))
    else:
        X = translate(given[0])
    intercept = len(call.arguments) < 3 or bool(number(call.arguments[2], 1))
    return (y, X, intercept) if y.shape[1] == 1 else (y.T, X.T, intercept)


def _linest(*arguments: Term) -> Expr:
    y, X, intercept = linest_inputs(Call("LINEST", arguments))
    if y.shape[0] != X.shape[0]:
        raise ShapeError("LINEST")
    return f.linest(y, X, intercept)


def _log10(value: Expr) -> Expr:
    return f.log(value) / f.log(10)


def _munit(size: Term) -> Expr:
    if not 1 <= number(size, 0) <= 1000:
        raise Unsupported("MUNIT")
    return f.identity(int(number(size, 0)))


# These look at their arguments as written.
_SPECIAL: dict[str, Callable[..., Expr]] = {
    "INDEX": _index,
    "HSTACK": _hstack,
    "ROUND": _round,
    "LINEST": _linest,
    "MUNIT": _munit,
}
# Each with its number of arguments.
_PLAIN: dict[str, tuple[int, Callable[..., Expr]]] = {
    "+": (2, operator.add),
    "-": (2, operator.sub),
    "*": (2, operator.mul),
    "/": (2, operator.truediv),
    "^": (2, operator.pow),
    "<": (2, operator.lt),
    ">": (2, operator.gt),
    "NEGATE": (1, operator.neg),
    "MMULT": (2, operator.matmul),
    "TRANSPOSE": (1, TRANSPOSE),
    "MINVERSE": (1, f.inv),
    "ABS": (1, f.absolute),
    "SQRT": (1, f.sqrt),
    "EXP": (1, f.exp),
    "LN": (1, f.log),
    "LOG": (1, _log10),
    "LOG10": (1, _log10),
    "POWER": (2, operator.pow),
    "IF": (3, f.where),
    "SUM": (1, f.total),
    "SUMSQ": (1, f.sum_of_squares),
    "SUMPRODUCT": (2, f.dot),
    "AVERAGE": (1, f.mean),
    "COUNT": (1, f.count),
    "ROWS": (1, f.row_count),
    "MAX": (0, f.largest),
    "MIN": (0, f.smallest),
}


def translate(term: Term) -> Expr:
    """Raises Unsupported for our own limits, and ShapeError where no spreadsheet could calculate it."""
    if isinstance(term, Constant):
        return _literal(term.values)
    if isinstance(term, Ref):
        if term.area.height * term.area.width > LARGEST_RANGE:
            raise Unsupported(term.area.cells())
        return Range(term.area)
    if not isinstance(term, Call):
        raise Unsupported(term.text[:60])
    if term.name in _SPECIAL and term.arguments and (term.name != "ROUND" or len(term.arguments) == 2):
        return _SPECIAL[term.name](*term.arguments[: 1 if term.name == "MUNIT" else None])
    count, build = _PLAIN.get(term.name, (-1, Range))
    if not term.arguments or count not in (0, len(term.arguments)):
        raise Unsupported(term.name)
    expr = build(*map(translate, term.arguments))
    if expr.shape[0] * expr.shape[1] > 5 * LARGEST_RANGE:
        raise Unsupported(term.name)
    return expr


def shape_of(term: Term) -> Shape | None:
    try:
        return translate(term).shape
    except (ShapeError, Unsupported):
        return None


def misfits(term: Term) -> list[Call]:
    """The innermost calls whose arguments have shapes that do not fit."""
    if not isinstance(term, Call):
        return []
    try:
        translate(term)
    except ShapeError:
        return [call for argument in term.arguments for call in misfits(argument)] or [term]
    except Unsupported:
        return [call for argument in term.arguments for call in misfits(argument)]
    return []
