"""The spreadsheet's statistical functions. They take one value at a time, not arrays."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from xlverify.algebra import bounds
from xlverify.algebra.bounds import Bounded
from xlverify.algebra.expr import Expr, Operand, Operation, single
from xlverify.algebra.functions import largest

# No engine documents the accuracy of these functions. This is what the check asks of them.
ACCURACY = 1e-8
# Probabilities are reported down to this, since a smaller one would underflow to 0.
SMALLEST_P = 1e-300


def incomplete_beta(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22)."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - incomplete_beta(1 - x, b, a)
    fraction, numerator, denominator = 1.0, 1.0, 0.0
    for step in range(1, 100_000):
        m = step // 2
        term = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term *= x / ((a + step - 1) * (a + step))
        numerator, denominator = 1 + term / numerator, 1 / (1 + term * denominator)
        fraction *= numerator * denominator
        if abs(numerator * denominator - 1) < 1e-15:
            break
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)


def f_tail(F: float, model_df: float, error_df: float) -> float:
    """The chance of a larger F. Near 1 it comes from the other tail, whose argument keeps its digits."""
    explained = model_df * max(F, 0)
    if explained < 1:
        return 1 - incomplete_beta(explained / (explained + error_df), model_df / 2, error_df / 2)
    return incomplete_beta(error_df / (explained + error_df), error_df / 2, model_df / 2)


def normal_tails(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def student_quantile(tails: float, df: float) -> float:
    """The t beyond which, on both sides together, this much probability lies."""
    if not 0 < tails < 1:
        raise ValueError(tails)
    # The normal quantile is always too small, and from there Newton's method climbs steadily.
    t = -NormalDist().inv_cdf(tails / 2)
    log_peak = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(df * math.pi) / 2
    for _ in range(200):
        density = math.exp(log_peak - (df + 1) / 2 * math.log1p(t * t / df))
        step = (f_tail(t * t, 1, df) - tails) / (2 * density)
        t += step
        if step < 1e-12 * t:
            break
    return t


def _scalar_function(name: str, function: Callable[..., float]) -> Operation:
    def value(*arguments: bounds.Array) -> bounds.Array:
        numbers = [argument.item() for argument in arguments]
        try:
            return np.full((1, 1), function(*numbers) if all(map(math.isfinite, numbers)) else np.nan)
        except (ValueError, ArithmeticError):
            return np.full((1, 1), np.nan)

    formula = name + "({all})"
    return Operation(
        formula, r"\mathrm{{" + name + "}}({all})", formula, bounds.smooth(value, ACCURACY), single
    )


def _kth_smallest(values: Bounded, k: Bounded) -> Bounded:
    index = k.value.item() - 1
    if not 0 <= index < values.value.size:
        return Bounded(np.full((1, 1), np.nan))
    found = np.partition(values.value, int(index), axis=None)[int(index)]
    return Bounded(np.full((1, 1), found), np.full((1, 1), values.error.max()))


t_quantile = _scalar_function("TINV", student_quantile)
normal_quantile = _scalar_function("NORMSINV", NormalDist().inv_cdf)
normal_share = _scalar_function("NORMSDIST", lambda z: math.erfc(-z / math.sqrt(2)) / 2)
beta_share = _scalar_function("BETADIST", incomplete_beta)
kth_smallest = Operation(
    "SMALL({all})", "{0:5}_{{({1})}}", "np.sort({0}, axis=None)[{1} - 1]", _kth_smallest, single
)


# These two go through BETADIST, because IronCalc's TDIST and FDIST give 0 below about 1e-16.
def t_test(t: Expr, df: Expr) -> Expr:
    return largest(beta_share(df / (df + t**2), df / 2, 0.5), SMALLEST_P)


def f_test(F: Expr, model_df: Expr, error_df: Expr) -> Expr:
    return largest(beta_share(error_df / (error_df + model_df * F), error_df / 2, model_df / 2), SMALLEST_P)


def z_test(minus_size: Operand) -> Expr:
    """The two-sided p of a standard normal z, given −|z|."""
    return largest(2 * normal_share(minus_size), SMALLEST_P)
