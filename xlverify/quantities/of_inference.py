"""The statistics of least squares: sums of squares, standard errors, tests, intervals and diagnostics."""

from collections.abc import Callable
from decimal import localcontext
from statistics import NormalDist

import numpy as np

from xlverify.algebra.bounds import Array, Bounded
from xlverify.algebra.distributions import ACCURACY, SMALLEST_P, f_tail, normal_tails, student_quantile
from xlverify.quantities import exact
from xlverify.quantities.logistic import LogisticReference
from xlverify.quantities.of_fits import along_curve, for_new_rows, share, sum_of_squares_of_y, y_spread
from xlverify.quantities.quantity import Formula, Quantity, Truth, same_as


def _one(truth: Truth) -> float:
    return 1.0


def _unless_exact(formula: Formula) -> Formula:
    """With no noise to measure there is no test."""
    return lambda truth: np.nan if truth.is_exact else formula(truth)


def _is_logit(truth: Truth) -> bool:
    return isinstance(truth.reference, LogisticReference)


def _model_sum_of_squares(truth: Truth) -> float:
    """Exactly, since the difference of the two other sums has no digits where R² is small."""
    products = truth.problem.products
    with localcontext(exact.PRECISION):
        by_the_mean = products[0, -1] ** 2 / products[0, 0] if truth.design.intercept else 0
        return float(products[-1, :-1] @ truth.reference.coefficients[:, 0] - by_the_mean)


def _variance_factors(truth: Truth) -> Array:
    return np.asarray(np.square(truth.reference.inverse_root.astype(float)).sum(axis=1))


def _standard_errors(truth: Truth) -> Array:
    return np.asarray(
        np.sqrt(truth["variance_factors"] * (1 if _is_logit(truth) else truth["error_variance"]))
    )


def _p_values(truth: Truth) -> Array:
    if _is_logit(truth):
        return np.array([max(normal_tails(z), SMALLEST_P) for z in truth["z_statistics"].ravel().tolist()])
    return np.array([_upper_tail(t * t, 1, truth) for t in truth["t_statistics"].ravel().tolist()])


def _upper_tail(F: float, model_df: float, truth: Truth) -> float:
    return max(f_tail(F, model_df, truth["df_error"].item()), SMALLEST_P) if np.isfinite(F) else np.nan


def _shown(p: Array) -> Array:
    """The smallest p is shown as text."""
    return np.where(p > 1.5 * SMALLEST_P, p, np.nan)


def _critical_t(truth: Truth) -> Bounded:
    t = np.array(student_quantile(1 - truth.cells["confidence_level"].item(), truth["df_error"].item()))
    return Bounded(t, ACCURACY * t)


def _reach(truth: Truth, standard_error: Array) -> Array:
    return np.asarray(truth["t_critical"] * standard_error)


def _limits(side: int) -> Quantity:
    def reference(truth: Truth) -> Bounded:
        reach = _reach(truth, truth["std_errors"])
        return Bounded(truth["theta"] + side * reach, ACCURACY * reach)

    return Quantity(reference, lambda truth: truth.size("theta") + truth["std_errors"])


def _interval(is_band: bool, own_noise: int) -> Quantity:
    """Around the curve or the predictions. One new observation has its own noise besides the mean's."""

    def reference(truth: Truth) -> Bounded:
        def ends(bases: Array) -> Array:
            variance = truth["error_variance"] * (own_noise + truth.reference.leverage_at(bases))
            return np.asarray(truth.reference.scores_at(bases) + _reach(truth, np.sqrt(variance)) * [-1, 1])

        if is_band:
            found = along_curve(truth, ends)
        else:
            found = for_new_rows(truth, ends(truth.design.bases(truth.cells["X_new"])))
        return Bounded(found.value, found.error + ACCURACY * np.diff(found.value))

    return Quantity(reference, y_spread)


def _column(*entries: Callable[[Truth], Array] | None) -> Formula:
    return lambda truth: np.array([entry(truth).item() if entry else np.nan for entry in entries])


def _named(name: str) -> Callable[[Truth], Array]:
    return lambda truth: truth[name]


def _inflation(truth: Truth) -> Array:
    products = truth.problem.products
    with localcontext(exact.PRECISION):
        by_the_mean = products[0, :-1] ** 2 / products[0, 0] if truth.design.intercept else 0
        variation = (products.diagonal()[:-1] - by_the_mean).astype(float)
    exists = (np.array(truth.design.powers) > 0) & (truth["matrix_rank"].item() == len(variation))
    return np.where(exists, truth["variance_factors"].ravel() * variation, np.nan)


def _standard_residuals(truth: Truth) -> Array:
    e = truth["residuals"]
    return 0 * e if truth.is_exact else e / np.sqrt(truth["SS_error"] / (truth.n - 1))


def _cooks_distance(truth: Truth) -> Bounded:
    e, h = truth["residuals"], truth["leverage"]
    distance = truth.weights * e**2 * h / (truth["matrix_rank"] * truth["error_variance"] * (1 - h) ** 2)
    # A row that decides its own fitted value has a distance of 0/0.
    return Bounded(np.nan * e if truth.is_exact else distance, np.where(1 - h < 1e-4, np.inf, 0.0))


def _normal_quantiles(truth: Truth) -> Bounded:
    shares = (truth.cells["qq_rank"].ravel() - 0.5) / truth.n
    return Bounded(np.array(list(map(NormalDist().inv_cdf, shares))), np.array(ACCURACY))


def _small_sum(truth: Truth) -> Array:
    """Where the fit is exact, or explains nothing, a sum of squares is rounding alone."""
    if truth.is_exact:
        return np.asarray(truth.n * truth.y_size**2)
    return np.asarray(np.minimum(truth["SS_error"], 1e-3 * truth["SS_total"]))


def _small_mean_square(truth: Truth) -> Array:
    return _small_sum(truth) / truth["df_error"]


QUANTITIES = {
    "SS_model": Quantity(_model_sum_of_squares, _small_sum),
    "SS_error": Quantity(lambda truth: truth.total(truth["residuals"] ** 2), _small_sum),
    "SS_total": Quantity(sum_of_squares_of_y),
    "df_model": Quantity(lambda truth: truth["matrix_rank"] - truth.design.intercept),
    "df_error": Quantity(lambda truth: truth.n - truth["matrix_rank"]),
    "observations": Quantity(lambda truth: truth.n),
    "is_exact": Quantity(lambda truth: truth.is_exact),
    "error_variance": Quantity(
        lambda truth: 0 if truth.is_exact else truth["SS_error"] / truth["df_error"],
        slips=[("wrong-df", lambda truth: truth["SS_error"] / truth.n)],
    ),
    "standard_error": Quantity(lambda truth: np.sqrt(truth["error_variance"])),
    "multiple_R": Quantity(lambda truth: np.sqrt(abs(truth["SS_model"]) / truth["SS_total"]), share),
    "adjusted_R_square": Quantity(
        lambda truth: 1 - (1 - truth["r_squared"]) * (truth.n - truth.design.intercept) / truth["df_error"],
        share,
    ),
    "F_statistic": Quantity(
        _unless_exact(lambda truth: truth["SS_model"] / truth["df_model"] / truth["error_variance"]), _one
    ),
    "F_p_value": Quantity(
        lambda truth: _upper_tail(truth["F_statistic"].item(), truth["df_model"].item(), truth)
    ),
    "variance_factors": Quantity(_variance_factors),
    "std_errors": Quantity(
        _standard_errors,
        slips=[
            ("no-square-root", lambda truth: truth["std_errors"] ** 2),
            ("wrong-df", lambda truth: truth["std_errors"] * np.sqrt(truth["df_error"] / truth.n)),
        ],
    ),
    "t_statistics": Quantity(
        lambda truth: np.where(truth["std_errors"] > 0, truth["theta"] / truth["std_errors"], np.nan), _one
    ),
    "p_values": Quantity(_p_values),
    "p_values_shown": Quantity(lambda truth: _shown(truth["p_values"])),
    "t_critical": Quantity(_critical_t),
    "lower_limits": _limits(-1),
    "upper_limits": _limits(1),
    "inflation": Quantity(_inflation),
    "durbin_watson": Quantity(
        _unless_exact(lambda truth: np.square(np.diff(truth["residuals"], axis=0)).sum() / truth["SS_error"]),
        _one,
    ),
    "anova_df": Quantity(
        _column(_named("df_model"), _named("df_error"), lambda truth: truth["df_model"] + truth["df_error"])
    ),
    "anova_SS": Quantity(_column(_named("SS_model"), _named("SS_error"), _named("SS_total")), _small_sum),
    "anova_MS": Quantity(
        _column(lambda truth: truth["SS_model"] / truth["df_model"], _named("error_variance"), None),
        _small_mean_square,
    ),
    "anova_F": Quantity(_column(_named("F_statistic"), None, None), _one),
    "anova_p": Quantity(_column(lambda truth: _shown(truth["F_p_value"]), None, None)),
    "standard_residuals": Quantity(_standard_residuals, _one),
    "leverage": Quantity(lambda truth: truth.reference.leverage, lambda truth: 1 / truth.n),
    "cooks_distance": Quantity(_cooks_distance, lambda truth: 0.1),
    "confidence_interval": _interval(is_band=False, own_noise=0),
    "prediction_interval": _interval(is_band=False, own_noise=1),
    "confidence_band": _interval(is_band=True, own_noise=0),
    "prediction_band": _interval(is_band=True, own_noise=1),
    "qq_normal": Quantity(_normal_quantiles, _one),
    "qq_sample": Quantity(
        lambda truth: np.sort(truth["standard_residuals"], axis=0)[
            truth.cells["qq_rank"].astype(int).ravel() - 1
        ],
        _one,
    ),
}
QUANTITIES |= same_as(QUANTITIES, z_statistics="t_statistics")
