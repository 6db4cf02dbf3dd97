"""Turn a parsed formula into the algebra, which knows its shape, its value and its rounding bound."""

import operator
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from xlverify.algebra import bounds, distributions
from xlverify.algebra import functions as f
from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.expr import (
    COMPARISONS,
    TRANSPOSE,
    Cells,
    Expr,
    Number,
    Operation,
    Shape,
    ShapeError,
    Words,
    as_read,
)
from xlverify.algebra.syntax import Call, Constant, Node, Unknown
from xlverify.text import say

# A range or a result larger than this, such as several whole columns, is not calculated.
LARGEST_RANGE = 6_000_000


class Unsupported(Exception):
    """Names the part of a formula that the algebra has no operation for."""


def _reshaping(name: str, numpy: str, shape: Shape, change: Callable[..., Array]) -> Operation:
    def compute(*operands: Bounded) -> Bounded:
        return Bounded(
            change(*(each.value for each in operands)), change(*(each.spread for each in operands))
        )

    return Operation("", rf"\mathrm{{{{{name}}}}}({{all}})", numpy, compute, lambda *_: shape)


def _literal(values: Array) -> Expr:
    if values.size == 1:
        return Number(values.item())
    rows = ";".join(",".join(f"{value:.15G}" for value in row) for row in values.tolist())
    shape = values.shape[0], values.shape[1]
    return Operation(
        "{{" + rows + "}}", "C", f"np.array({values.tolist()})", lambda: as_read(values), lambda: shape
    )()


def _row(cells: Node) -> Expr:
    if not isinstance(cells, Cells):
        raise Unsupported("ROW")
    numbers = Bounded(cells.first_row + np.arange(float(cells.shape[0]))[:, None])
    return replace(f.row_numbers, formula="ROW({0})", compute=lambda _: numbers)(cells)


def number(node: Node, default: float) -> float:
    """An argument that has to be typed into the formula itself."""
    if not isinstance(node, Constant) or node.values.size != 1:
        raise Unsupported(say("handmade.calculated_argument"))
    return default if np.isnan(node.values.item()) else node.values.item()


def index_window(shape: Shape, places: tuple[Node, ...]) -> tuple[slice, slice]:
    row, column = ([int(number(place, 0)) for place in places] + [0, 0])[:2]
    if len(places) == 1 and shape[0] == 1:
        row, column = 0, row
    if not (0 <= row <= shape[0] and 0 <= column <= shape[1]):
        raise Unsupported("INDEX")
    return slice(row - 1, row) if row else slice(None), slice(column - 1, column) if column else slice(None)


def _index(matrix: Node, *places: Node) -> Expr:
    expr = translate(matrix)
    if len(places) == 1 and isinstance(places[0], Cells) and expr.shape[1] == 1:
        return f.at_rows(expr, places[0])
    window = index_window(expr.shape, places)
    height, width = (len(range(size)[part]) for size, part in zip(expr.shape, window, strict=True))
    spans = ", ".join(":" if part.stop is None else f"{part.start}:{part.stop}" for part in window)
    return _reshaping("INDEX", f"{{0:5}}[{spans}]", (height, width), lambda values: values[window])(expr)


def _hstack(*terms: Node) -> Expr:
    parts = list(map(translate, terms))
    if len({part.shape[0] for part in parts}) != 1:
        raise Unsupported("HSTACK")
    shape = parts[0].shape[0], sum(part.shape[1] for part in parts)
    return _reshaping("HSTACK", "np.c_[{all}]", shape, lambda *values: np.hstack(values))(*parts)


def _choose(places: Node, *options: Node) -> Expr:
    """CHOOSE({1,2}, a, b) puts two columns side by side."""
    wanted = places.values if isinstance(places, Constant) else np.zeros((2, 1))
    if len(wanted) > 1 or not np.isin(wanted, range(1, len(options) + 1)).all():
        raise Unsupported("CHOOSE")
    return _hstack(*(options[int(at) - 1] for at in wanted[0]))


def _round(value: Node, places: Node) -> Expr:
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


def _linest(*arguments: Node) -> Expr:
    y, X, intercept = linest_inputs(Call("LINEST", arguments))
    if y.shape[0] != X.shape[0]:
        raise ShapeError("LINEST")
    return f.linest(y, X, intercept)


def _log(value: Expr, base: Expr | float = 10) -> Expr:
    return f.log(value) / f.log(base)


def _munit(size: Node) -> Expr:
    if not 1 <= number(size, 0) <= 1000:
        raise Unsupported("MUNIT")
    return f.identity(int(number(size, 0)))


# These look at their arguments as written.
_SPECIAL: dict[str, tuple[range, Callable[..., Expr]]] = {
    "INDEX": (range(2, 4), _index),
    "HSTACK": (range(1, 255), _hstack),
    "CHOOSE": (range(2, 255), _choose),
    "LOG": (range(1, 3), lambda *arguments: _log(*map(translate, arguments))),
    "ROUND": (range(2, 3), _round),
    "LINEST": (range(1, 5), _linest),
    "MUNIT": (range(1, 2), _munit),
    "ROW": (range(1, 2), _row),
}
# Each with its number of arguments, if that is fixed.
_PLAIN: dict[str, tuple[int | None, Callable[..., Expr]]] = {
    "+": (2, operator.add),
    "-": (2, operator.sub),
    "*": (2, operator.mul),
    "/": (2, operator.truediv),
    "^": (2, operator.pow),
    **{sign: (2, operation) for sign, operation in COMPARISONS.items()},
    "NEGATE": (1, operator.neg),
    "MMULT": (2, operator.matmul),
    "TRANSPOSE": (1, TRANSPOSE),
    "MINVERSE": (1, f.inv),
    "ABS": (1, f.absolute),
    "SQRT": (1, f.sqrt),
    "EXP": (1, f.exp),
    "LN": (1, f.log),
    "LOG10": (1, _log),
    "POWER": (2, operator.pow),
    "SIN": (1, f.sin),
    "COS": (1, f.cos),
    "ATAN": (1, f.arctan),
    "SIGN": (1, f.sign),
    "INT": (1, f.floor),
    "IF": (3, f.where),
    "IFERROR": (2, f.if_error),
    "NA": (0, f.not_available),
    "SMALL": (2, distributions.kth_smallest),
    "TINV": (2, distributions.t_quantile),
    "NORMSINV": (1, distributions.normal_quantile),
    "NORMSDIST": (1, distributions.normal_share),
    "BETADIST": (3, distributions.beta_share),
    "SUM": (1, f.total),
    "SUMSQ": (1, f.sum_of_squares),
    "SUMPRODUCT": (2, f.dot),
    "AVERAGE": (1, f.mean),
    "COUNT": (1, f.count),
    "ROWS": (1, f.row_count),
    "MAX": (None, f.largest),
    "MIN": (None, f.smallest),
}


def translate(node: Node) -> Expr:
    """Raises Unsupported for our own limits, and ShapeError where no spreadsheet could calculate it."""
    if isinstance(node, Constant):
        return (
            Words(node.text)
            if node.values.size == 1 and np.isnan(node.values.item())
            else _literal(node.values)
        )
    if isinstance(node, Unknown):
        raise Unsupported(node.text[:60])
    expr = node if isinstance(node, Cells) else _called(node)
    if expr.shape[0] * expr.shape[1] > LARGEST_RANGE:
        raise Unsupported(f"{expr.shape[0]} × {expr.shape[1]}")
    return expr


def _called(call: Call) -> Expr:
    if call.name in _SPECIAL:
        counts, build = _SPECIAL[call.name]
        if len(call.arguments) in counts:
            return build(*call.arguments)
    elif call.name in _PLAIN:
        count, build = _PLAIN[call.name]
        if len(call.arguments) == count or (count is None and call.arguments):
            return build(*map(translate, call.arguments))
    raise Unsupported(call.name)


def shape_of(node: Node) -> Shape | None:
    try:
        return translate(node).shape
    except (ShapeError, Unsupported):
        return None


def misfits(node: Node) -> list[Call]:
    """The innermost calls whose arguments have shapes that do not fit."""
    if not isinstance(node, Call):
        return []
    try:
        translate(node)
    except ShapeError:
        return [call for argument in node.arguments for call in misfits(argument)] or [node]
    except Unsupported:
        return [call for argument in node.arguments for call in misfits(argument)]
    return []
