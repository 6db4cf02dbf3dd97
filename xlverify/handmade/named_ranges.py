"""A fit whose three ranges the user names, as for coefficients from Solver or from a descent."""

from collections.abc import Sequence
from dataclasses import replace

from xlverify.algebra.translation import LARGEST_RANGE
from xlverify.checks.structure import finding_at
from xlverify.design.terms import MOST_TERMS
from xlverify.handmade.book import Book
from xlverify.handmade.regression import Copy, Data, Regression
from xlverify.handmade.slips import Diagnosis
from xlverify.handmade.sources import Source
from xlverify.handmade.tracing import Leaf
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.workbook.area import Area

OPTIONS = ("--x-range", "--y-range", "--theta-range")


def resolve(book: Book, texts: Sequence[str | None]) -> list[Area]:
    """A range without a sheet is on the sheet of the one before, or else on the first."""
    if not all(texts):
        raise InputError(say("handmade.three_ranges"))
    areas, sheet = [], next(iter(book.package.sheet_parts), "")
    for option, text in zip(OPTIONS, texts, strict=True):
        area = book.area(text or "", sheet)
        if area is None or area.height * area.width > LARGEST_RANGE:
            raise InputError(
                say(
                    "handmade.bad_range",
                    option=option,
                    value=text,
                    sheets=", ".join(book.package.sheet_parts),
                )
            )
        areas.append(area)
        sheet = area.sheet
    X, y, theta = areas
    rows, columns = X.shape if y.width == 1 else X.shape[::-1]
    if (
        min(y.shape) > 1
        or min(theta.shape) > 1
        or rows != max(y.shape)
        or max(theta.shape) - columns not in (0, 1)
        or columns >= MOST_TERMS
    ):
        raise InputError(say("handmade.range_shapes", x=X.shape, y=y.shape, theta=theta.shape))
    return areas


def diagnose(book: Book, source: Source, areas: Sequence[Area]) -> tuple[Diagnosis, list[Finding]]:
    X, y = (
        Data.of(Leaf(source.grid(area).numbers, area), lies_across=areas[1].width > 1) for area in areas[:2]
    )
    theta = areas[2]
    cells = theta.each_cell()
    fit = Regression(X, y, cells, adds_intercept=len(cells) > X.values.shape[1])
    diagnosis, remarks = Diagnosis(book, source, fit, is_named=True), []
    # Nothing in X says where its intercept goes, so last is as good as first.
    for order in (
        (cells[::-1], [cells[-1], *cells[:-1]]) if fit.adds_intercept and diagnosis.digits < 2 else ()
    ):
        other = Diagnosis(book, source, replace(fit, cells=order), is_named=True)
        if other.digits >= 2 > diagnosis.digits:
            diagnosis = other
            remarks.append(
                finding_at(
                    theta,
                    "reversed-coefficients",
                    say("handmade.intercept_last", place=theta),
                    None,
                    "verified",
                )
            )
    if diagnosis.digits >= 2 and not book.formulas_in(theta):
        diagnosis.fit.copies.append(Copy(Leaf(diagnosis.theta, theta), "theta", "same"))
    return diagnosis, remarks
