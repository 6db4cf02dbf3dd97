"""The statistics of a least-squares fit: the Analysis ToolPak's tables, intervals and diagnostics."""

from statistics import NormalDist

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.algebra.distributions import (
    SMALLEST_P,
    f_test,
    kth_smallest,
    normal_quantile,
    t_quantile,
    t_test,
)
from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import (
    NO_VALUE,
    absolute,
    count,
    dot,
    mean,
    row_count,
    sqrt,
    sum_of_squares,
    where,
)
from xlverify.algebra.matrices import Region, beside
from xlverify.models.shared.fit import Fit
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.solution import Solution, Uncertainty
from xlverify.text import say
from xlverify.workbook.blocks import Block, Entry
from xlverify.workbook.derivation import Chart, Section, Series

# The square of the most rounding, about 3e-15, that a fitted value can have beside its terms.
_ROUNDING, _ROUNDING_IF_SPLIT = 1e-29, 1e-42
# Each point of the Q-Q chart sorts all the residuals.
_QUANTILES, _QUANTILES_OF_MANY, _MANY = 30, 11, 5000
# IronCalc's TINV keeps 11 digits at 1,000 degrees of freedom, and only 5 at 100,000.
_MOST_ROWS_FOR_TINV = 1000


def shown_probability(p: Region) -> Expr:
    return where(count(p), where(p > 1.5 * SMALLEST_P, p, f"< {SMALLEST_P:.0E}"), NO_VALUE)


def durbin_watson(residuals: Block) -> Expr:
    return sum_of_squares(residuals[1:] - residuals[:-1]) / sum_of_squares(residuals)


class Statistics:
    """Fills the Statistics sheet, and the sheets of working behind it."""

    def __init__(self, frame: Frame, solution: Solution, spread: Uncertainty, fit: Fit, y: Block) -> None:
        self.frame, self.solution, self.spread, self.fit = frame, solution, spread, fit
        self.gram = spread.gram
        self.sheet = frame.derivation.sheet("statistics", "panel", 50)
        self.working = frame.derivation.sheet("working", "steps", 60).section(long="diagnostics")
        self.working.sheet.is_reported = False
        headline, self.overview = self.sheet.section(), self.sheet.section("regression")
        self._variance_table(y)
        headline.message(
            "exact_status",
            (self.is_exact, say("sheets.status.exact")),
            otherwise=say("sheets.status.assumptions"),
        )
        self._coefficient_table()
        self._diagnostics()

    def _variance_table(self, y: Block) -> None:
        step, intercept, n = self.working.step, int(self.frame.design.intercept), row_count(y)
        fitted, residuals = self.fit
        is_split = self.solution.residuals is not None
        deviations = y - mean(y) if intercept else y
        explained = deviations - residuals if is_split else fitted - mean(y) if intercept else fitted
        SSR = step("SS_model", sum_of_squares(explained))
        SSE = step("SS_error", sum_of_squares(residuals))
        SST = step("SS_total", sum_of_squares(deviations))
        model_df = step("df_model", self.spread.rank - intercept)
        self.df = df = step("df_error", n - self.spread.rank)
        basis, weights = self.solution.basis, self.solution.weights
        pull = step("residual_pull", residuals.T @ basis, columns=self.frame.terms)
        if self.gram:
            sizes = dot(self.frame.derivation.blocks["term_lengths"], absolute(weights)) ** 2
        else:
            sizes = sum_of_squares(absolute(basis) @ absolute(weights))
        noise = step(
            "SS_rounding",
            (_ROUNDING_IF_SPLIT if is_split else _ROUNDING) * sizes + 2 * self.spread.leverage(pull),
        )
        self.is_exact = is_exact = step("is_exact", where(noise < SSE, 0, 1))
        self.variance = variance = step("error_variance", where(is_exact, 0, SSE / df))
        F = step("F_statistic", where(is_exact, NO_VALUE, SSR / model_df / variance))
        significance = step(
            "F_p_value", where(is_exact, NO_VALUE, f_test(F, model_df, df)), number_format="probability"
        )

        self.overview.step("multiple_R", sqrt(SSR / SST))
        self.overview.step("R_square", SSR / SST, key=None if intercept else "r_squared_uncentred")
        self.overview.step("adjusted_R_square", 1 - SSE / df / (SST / (n - intercept)))
        self.overview.step("standard_error", sqrt(variance))
        self.overview.step("observations", n)
        self.overview.step("durbin_watson", where(is_exact, NO_VALUE, durbin_watson(residuals)))
        anova = self.sheet.section(
            "anova", [say(f"sheets.anova.{row}") for row in ("model", "error", "total")]
        )
        anova.column("anova_df", [model_df, df, model_df + df])
        anova.column("anova_SS", [SSR, SSE, SST])
        anova.column("anova_MS", [SSR / model_df, variance, None])
        anova.column("anova_F", [F, None, None])
        anova.column("anova_p", [shown_probability(significance), None, None], number_format="probability")

    def _coefficient_table(self) -> None:
        theta, terms, design = self.solution.theta, self.frame.terms, self.frame.design
        level = self.overview.setting(
            "confidence_level", 0.95, Entry(limits=(0.01, 0.999999)), number_format="general"
        )
        self.reach = self._critical_t(level)
        factors = self.working.step("variance_factors", self.spread.variances, rows=terms)
        table = self.sheet.section("estimates", terms)
        table.step("estimates", theta, role="answer")
        errors = table.step("std_errors", sqrt(self.variance * factors))
        t = table.step("t_statistics", where(errors > 0, theta / errors, NO_VALUE))
        tests = [where(count(t[row]), t_test(t[row], self.df), NO_VALUE) for row in range(len(terms))]
        p = self.working.column("p_values", tests, rows=terms, number_format="probability")
        table.column(
            "p_values_shown",
            [shown_probability(p[row]) for row in range(len(terms))],
            number_format="probability",
        )
        table.step("lower_limits", theta - self.reach * errors)
        table.step("upper_limits", theta + self.reach * errors)

        X_b, is_full = self.frame.derivation.blocks["X_b"], self.spread.rank > row_count(theta) - 0.5
        columns = [X_b[:, term] for term in range(int(design.intercept), len(terms))]
        sizes = list(map(self._variation, columns))
        inflation = [
            where(is_full, factors[x.column] * size, NO_VALUE) for x, size in zip(columns, sizes, strict=True)
        ]
        if len(columns) > 1:
            table.column("inflation", [None, *inflation] if design.intercept else inflation)

    def _variation(self, x: Region) -> Expr:
        gram, at, has_intercept = self.gram, x.column, self.frame.design.intercept
        if gram:
            return gram[at, at] - gram[0, at] ** 2 / gram[0, 0] if has_intercept else gram[at, at]
        return sum_of_squares(x - mean(x) if has_intercept else x)

    def _critical_t(self, level: Block) -> Block:
        df = self.df
        if self.frame.recipe.rows <= _MOST_ROWS_FOR_TINV:
            return self.working.step("t_critical", t_quantile(1 - level, df))
        # Abramowitz and Stegun 26.7.5, which is good to ten digits from here on.
        z = self.working.step("z_critical", -normal_quantile((1 - level) / 2))
        terms = (z**3 + z) / (4 * df) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
        last = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * df**3)
        return self.working.step("t_critical", z + terms + last)

    def _diagnostics(self) -> None:
        step, e, n = self.working.step, self.fit.residuals, self.fit.residuals.shape[0]
        typical = sqrt(sum_of_squares(e) / (row_count(e) - 1))
        standard = step("standard_residuals", where(self.is_exact, 0 * e, e / typical))
        h = step("leverage", self.spread.leverage(self.solution.basis))
        influence = e**2 * h / (self.spread.rank * self.variance * (1 - h) ** 2)
        step("cooks_distance", where(h + self.is_exact < 1 - 1e-8, influence, NO_VALUE))

        section = self.frame.chart_data
        ranks = section.constant("qq_rank", _spread_ranks(n)[:, None])
        rows = [ranks[row] for row in range(ranks.shape[0])]
        normal = section.column("qq_normal", [normal_quantile((rank - 0.5) / row_count(e)) for rank in rows])
        sample = section.column("qq_sample", [kth_smallest(standard, rank) for rank in rows])
        series = [
            Series(say("plots.residual"), normal, sample, "points"),
            Series(say("plots.normal"), normal, normal, "line"),
        ]
        self.sheet.charts.append(Chart(say("plots.qq_title"), say("plots.qq_x"), say("plots.qq_y"), series))

    def add_intervals(self, new_rows: Block, curve_rows: Block | None) -> None:
        """Intervals for the predictions and, with one feature, bands around the curve."""
        blocks = self.frame.derivation.blocks
        table = self.sheet.section("intervals", self.frame.predictions.rows)
        centre = table.step(
            "interval_centres",
            blocks["predictions"],
            role="answer",
            columns=blocks["predictions"].labels.columns,
        )
        self._intervals(
            table,
            "interval",
            centre,
            self.working.step("leverage_new", self.spread.leverage(new_rows), rows=table.rows),
        )
        if curve_rows:
            section = self.frame.chart_data
            leverage = section.step("leverage_curve", self.spread.leverage(curve_rows), key="leverage")
            bands = self._intervals(section, "band", blocks["curve_y"], leverage)
            plain = self.frame.summary.charts[0]
            series = [Series(band.title, blocks["curve_x"], band, "band") for band in bands]
            self.sheet.charts.insert(
                0, plain._replace(series=[s for s in plain.series if s.style != "dashed"] + series)
            )

    def _intervals(self, section: Section, name: str, centre: Block, leverage: Block) -> list[Block]:
        intervals = []
        for kind, share in (("confidence", leverage), ("prediction", 1 + leverage)):
            half = self.reach * sqrt(self.variance * share)
            columns = [say(f"sheets.{kind}_{side}") for side in ("lower", "upper")]
            intervals.append(
                section.step(f"{kind}_{name}", beside(centre - half, centre + half), columns=columns)
            )
        return intervals


def _spread_ranks(n: int) -> Array:
    """Every rank of a small sample. Of a large one, ranks evenly spaced on the normal scale."""
    if n <= _QUANTILES:
        return np.arange(1.0, n + 1)
    normal, points = NormalDist(), _QUANTILES if n <= _MANY else _QUANTILES_OF_MANY
    edge = normal.inv_cdf(0.5 / n)
    return np.unique([int(n * normal.cdf(z)) + 1.0 for z in np.linspace(edge, -edge, points).tolist()])
