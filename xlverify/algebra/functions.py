"""The spreadsheet functions that a model may use. All of them work in all three engines."""

from dataclasses import replace

import numpy as np

from xlverify.algebra import bounds
from xlverify.algebra.bounds import ROUNDOFF, Bounded
from xlverify.algebra.expr import (
    POWER,
    PRODUCT,
    SUM,
    Expr,
    Operand,
    Operation,
    Shape,
    ShapeError,
    Written,
    as_expr,
    single,
)

# What a cell shows where a figure does not exist.
NO_VALUE = "–"


def _square(shape: Shape) -> Shape:
    if shape[0] != shape[1]:
        raise ShapeError(f"cannot invert {shape}")
    return shape


def _scalar(value: float) -> Bounded:
    return Bounded(np.full((1, 1), float(value)))


def _smallest(*parts: Bounded) -> Bounded:
    return bounds.negate(bounds.largest(*map(bounds.negate, parts)))


inv = Operation(
    "MINVERSE({0})",
    Written("{0:5}^{{-1}}", POWER),
    "np.linalg.inv({0})",
    bounds.inverse,
    _square,
    is_matrix_function=True,
)

absolute = Operation("ABS({0})", r"\left| {0} \right|", "abs({0})", lambda a: Bounded(abs(a.value), a.error))
sqrt = Operation("SQRT({0})", r"\sqrt{{{0}}}", "np.sqrt({0})", bounds.smooth(np.sqrt))
exp = Operation("EXP({0})", r"\exp({0})", "np.exp({0})", bounds.smooth(np.exp))
log = Operation("LN({0})", r"\ln({0})", "np.log({0})", bounds.smooth(np.log))
sin = Operation("SIN({0})", r"\sin({0})", "np.sin({0})", bounds.smooth(np.sin))
cos = Operation("COS({0})", r"\cos({0})", "np.cos({0})", bounds.smooth(np.cos))
arctan = Operation("ATAN({0})", r"\arctan({0})", "np.arctan({0})", bounds.smooth(np.arctan))
sign = Operation("SIGN({0})", r"\mathrm{{sign}}({0})", "np.sign({0})", bounds.stepwise(np.sign))
floor = Operation("INT({0})", r"\left\lfloor {0} \right\rfloor", "np.floor({0})", bounds.stepwise(np.floor))

where = Operation(
    "IF({all})",
    r"\begin{{cases}} {1} & {0} \\ {2} & \text{{otherwise}} \end{{cases}}",
    "np.where({all})",
    bounds.choose,
)
if_error = Operation("IFERROR({all})", "{0:5}", "np.where(np.isfinite({0}), {0}, {1})", bounds.if_error)

total = Operation("SUM({0})", Written(r"\sum {0:2}", SUM), "np.sum({0})", bounds.total, single)
sum_of_squares = Operation(
    "SUMSQ({0})",
    Written(r"{{\left\| {0} \right\|}}^2", POWER),
    "np.sum({0:5} ** 2)",
    lambda a: bounds.total(bounds.multiply(a, a)),
    single,
)
dot = Operation(
    "SUMPRODUCT({all})",
    r"\langle {0}, {1} \rangle",
    "np.sum({0:2} * {1:3})",
    lambda a, b: bounds.total(bounds.multiply(a, b)),
    single,
)
mean = Operation(
    "AVERAGE({0})",
    r"\mathrm{{mean}}({0})",
    "np.mean({0})",
    lambda a: bounds.divide(bounds.total(a), _scalar(a.value.size)),
    single,
)
largest = Operation("MAX({all})", r"\max({all})", "max(map(np.max, [{all}]))", bounds.largest, single)
smallest = Operation("MIN({all})", r"\min({all})", "min(map(np.min, [{all}]))", _smallest, single)
count = Operation(
    "COUNT({0})", r"\#{0}", "np.isfinite({0}).sum()", lambda a: _scalar(np.isfinite(a.value).sum()), single
)
# Texts and errors too, which numpy cannot see. So it is only for messages.
count_filled = replace(count, formula="COUNTA({0})")
row_count = Operation("ROWS({0})", "n", "len({0})", lambda a: _scalar(len(a.value)), single)

# These two take cells, not a calculated array.
row_numbers = Operation(
    Written("ROW({0})-MIN(ROW({0}))+1", SUM),
    "i",
    "np.arange(1, len({0}) + 1)[:, None]",
    lambda a: Bounded(np.arange(1.0, len(a.value) + 1)[:, None]),
    lambda shape: (shape[0], 1),
    is_matrix_function=True,
)
ones_beside = Operation(
    Written("ROW({0})^0", POWER),
    r"\mathbf{{1}}",
    "np.ones((len({0}), 1))",
    lambda a: Bounded(np.ones((len(a.value), 1))),
    lambda shape: (shape[0], 1),
    is_matrix_function=True,
)


not_available = Operation("NA()", r"\text{{–}}", "np.nan", lambda: _scalar(np.nan), single)


def _at_rows(column: Bounded, rows: Bounded) -> Bounded:
    positions = np.nan_to_num(rows.value).astype(int).clip(1, len(column.value)) - 1
    return Bounded(column.value[positions, 0], column.spread[positions, 0])


at_rows = Operation(
    "INDEX({all})",
    "{0:5}_{{{1}}}",
    "{0:5}[{1}.astype(int) - 1, 0]",
    _at_rows,
    lambda _, rows: rows,
    is_filled_down=True,
)


def identity(size: int) -> Expr:
    unit = Operation(
        "_xlfn.MUNIT({shape[0]})",
        "I",
        "np.eye({shape[0]})",
        lambda: Bounded(np.eye(size)),
        lambda: (size, size),
        is_matrix_function=True,
    )
    return unit()


def row_sums(matrix: Expr) -> Expr:
    width = matrix.shape[1]
    ones = "{{" + ";".join("1" * width) + "}}"
    add_up = Operation(
        f"MMULT({{0}}, {ones})",
        Written(r"{0:5} \, \mathbf{{1}}", PRODUCT),
        "{0:5}.sum(axis=1, keepdims=True)",
        lambda a: bounds.product(a, Bounded(np.ones((width, 1)))),
        lambda shape: (shape[0], 1),
        is_matrix_function=True,
    )
    return add_up(matrix) if width > 1 else matrix


def diagonal(matrix: Expr) -> Expr:
    return row_sums(matrix * identity(matrix.shape[0]))


def length(vector: Expr) -> Expr:
    return sqrt(sum_of_squares(vector))


def linest(y: Expr, X: Expr, intercept: bool) -> Expr:
    """LINEST's first row: the slopes from last to first, then the intercept (0 without one)."""

    def compute(y: Bounded, X: Bounded) -> Bounded:
        ones = np.ones((len(y.value), int(intercept)))
        design = Bounded(np.c_[ones, X.value], np.c_[0 * ones, X.spread] if X.error.any() else X.error)
        transposed = bounds.transpose(design)
        gram = bounds.product(transposed, design)
        inverse = bounds.inverse(gram)
        theta = bounds.product(inverse, bounds.product(transposed, y))
        # Each engine has its own algorithm. The normal equation's bound, widened from single
        # entries to whole columns, is the loosest of them.
        lengths = np.sqrt(np.diag(gram.value))[:, None]
        reach = np.linalg.norm(y.value) + (lengths * np.abs(theta.value)).sum()
        error = theta.error + (len(ones) + 50) * ROUNDOFF * reach * (np.abs(inverse.value) @ lengths)
        if np.isinf(inverse.error).any():
            error = np.full(error.shape, np.inf)
        order = [np.pad(part[::-1].T, ((0, 0), (0, 1 - intercept))) for part in (theta.value, error)]
        return Bounded(order[0], order[1], inverse.fragile or len(ones) == 1)

    design = "np.c_[np.ones(len({1})), {1}]" if intercept else "{1}"
    line = f"np.linalg.lstsq({design}, {{0}})[0][::-1].T"
    fit = Operation(
        f"LINEST({{all}}, {str(intercept).upper()})",
        r"\mathrm{{LINEST}}({all})",
        line if intercept else f"np.c_[{line}, 0]",
        compute,
        lambda _, features: (1, features[1] + 1),
        is_matrix_function=True,
    )
    return fit(y, X)


def _text(*_: Bounded) -> Bounded:
    return _scalar(np.nan)


def sentence(*cases: tuple[Expr, Operand], otherwise: Operand) -> Expr:
    """The text of the first condition that holds."""
    text = as_expr(otherwise)
    for condition, words in reversed(cases):
        text = where(condition, words, text)
    return text


def joined(*pieces: Operand) -> Expr:
    template = "&".join(f"{{{index}:5}}" for index in range(len(pieces)))
    return Operation(template, "", "np.nan", _text, single)(*pieces)


def as_text(size: Expr, digits: int) -> Expr:
    """A positive number. TEXT's format codes differ between languages of Excel; ROUND's do not."""
    exponent, places = "INT(LOG10({0}+1E-99))", digits - 1
    plain = f"ROUND({{0}}, {places}-{exponent})"
    scientific = f'ROUND({{0}}/10^{exponent}, {places})&"E"&{exponent}'
    # Plain from 0.00001 to under 10¹².
    template = f"IF(SIGN({{0}})*(ABS({exponent}-3)>8), {scientific}, {plain})"
    return Operation(template, "", "np.nan", _text, single)(size)
