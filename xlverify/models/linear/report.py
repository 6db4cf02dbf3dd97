"""The report's sections on least squares: accuracy, singular values and statistics."""

from statistics import NormalDist

import numpy as np

from xlverify.algebra.distributions import SMALLEST_P
from xlverify.algebra.matrices import Values
from xlverify.checks.exhibits import Exhibit, Layer, Listing, Plot
from xlverify.models.shared.frame import Frame
from xlverify.models.shared.presentation import section_listing
from xlverify.quantities.catalogue import truth_of
from xlverify.quantities.least_squares import LeastSquaresReference
from xlverify.quantities.reference import Reference
from xlverify.text import say
from xlverify.text.figures import figure

_MOST_INFLUENTIAL = 5


def accuracy(route: str, values: Values, reference: LeastSquaresReference) -> Exhibit:
    routes = {say(f"report.routes.{'qr' if route == 'both' else route}"): values["theta"]}
    for key, name in (("normal", "theta_normal"), ("linest", "theta_linest")):
        if name in values:
            routes[say(f"report.routes.{key}")] = values[name]
    rows = [
        [
            label,
            f"{reference.fewest_digits(theta):.1f}"
            if np.isfinite(theta).all()
            else say("report.routes.refused"),
        ]
        for label, theta in (routes | dict(reference.other_routes)).items()
    ]
    paragraphs = [
        say("report.condition", condition=figure(reference.problem.condition, 2)),
        say("report.reference_note"),
    ]
    return Exhibit(
        say("report.accuracy"),
        paragraphs,
        [Listing([say("report.route"), say("report.fewest_digits")], rows)],
    )


def singular_values(values: Values, reference: Reference) -> Exhibit:
    right = truth_of(reference)["singular_values"].ravel()
    pairs = zip(values["singular_values"].ravel(), right, strict=True)
    rows = [
        [str(number), figure(ours, 12), figure(numpy, 12)] for number, (ours, numpy) in enumerate(pairs, 1)
    ]
    rank, terms = values["matrix_rank"].item(), len(rows)
    text = say("report.deficient" if rank < terms else "report.full_rank", rank=figure(rank), terms=terms)
    return Exhibit(
        say("sheets.sections.singular_values"),
        [text],
        [Listing(["", say("plots.workbook"), "numpy svd"], rows)],
    )


def statistics(frame: Frame, values: Values, bands: Plot | None) -> Exhibit:
    sheet = frame.derivation.sheet("statistics", "panel", 50)
    anova_p = np.r_[values["F_p_value"], np.full((2, 1), np.nan)]
    shown = {**values, "p_values_shown": values["p_values"], "anova_p": anova_p}
    skipped = ("",) if frame.recipe.predictions else ("", "intervals")
    tables = [
        _with_floor(section_listing(section, shown))
        for section in sheet.sections
        if section.key not in skipped
    ]
    is_exact = values["is_exact"].item() == 1
    paragraphs = [say("sheets.status.exact" if is_exact else "sheets.status.assumptions").removeprefix("• ")]
    if not frame.design.intercept:
        paragraphs.append(say("report.uncentred"))
    plots = [bands] if bands else []
    if not is_exact:
        tables.append(_influential(values))
        plots.append(_quantile_plot(values))
    return Exhibit(say("sheets.statistics.title"), paragraphs, tables, plots)


def _with_floor(listing: Listing) -> Listing:
    floor = figure(SMALLEST_P)
    return listing._replace(
        rows=[[f"< {text}" if text == floor else text for text in row] for row in listing.rows]
    )


def _influential(values: Values) -> Listing:
    names = ("standard_residuals", "leverage", "cooks_distance")
    rows = np.argsort(-np.nan_to_num(values["cooks_distance"].ravel(), nan=np.inf))[:_MOST_INFLUENTIAL]
    skipped = len(values["source_row"]) - len(values["leverage"])
    body = [
        [figure(values["source_row"][skipped + row, 0]), *(figure(values[name][row, 0], 4) for name in names)]
        for row in rows
    ]
    return Listing([say("report.influential"), *(say(f"steps.{name}.title") for name in names)], body)


def _quantile_plot(values: Values) -> Plot:
    sample = np.sort(values["standard_residuals"].ravel())
    shares = (np.arange(len(sample)) + 0.5) / len(sample)
    normal = np.array(list(map(NormalDist().inv_cdf, shares.tolist())))
    layers = [Layer("points", normal, sample), Layer("line", normal[[0, -1]], normal[[0, -1]])]
    return Plot("qq", say("plots.qq_title"), say("plots.qq_x"), say("plots.qq_y"), layers)
