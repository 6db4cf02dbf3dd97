"""Check a stranger's workbook from end to end, and gather the `Verification`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from xlverify import engines
from xlverify.algebra.expr import ShapeError
from xlverify.algebra.translation import Unsupported, translate
from xlverify.checks.exhibits import Layer, Plot
from xlverify.checks.listings import comparison, excerpt
from xlverify.checks.verification import (
    EngineRun,
    Outcome,
    Step,
    Verification,
    numbers,
    sha256,
    verdict_of,
    worst_first,
)
from xlverify.engines.protocol import FIFTEEN_DIGITS
from xlverify.handmade import named_ranges
from xlverify.handmade.book import Book
from xlverify.handmade.formula_checks import FormulaChecks
from xlverify.handmade.recognition import recognize
from xlverify.handmade.slips import WANTED_DIGITS, Diagnosis
from xlverify.handmade.sources import Source, written
from xlverify.text import language, say
from xlverify.text.errors import EngineError
from xlverify.text.findings import Finding
from xlverify.workbook.blocks import Labels
from xlverify.workbook.dialects import as_typed
from xlverify.workbook.package import Package

LARGEST_UNPACKED, MOST_CELLS = 200_000_000, 3_000_000
_SHOWN_IN_FULL = 24


def inspect(path: Path, engine_names: Sequence[str], range_texts: Sequence[str | None]) -> Verification:
    package = Package(path, LARGEST_UNPACKED)
    package.require_at_most(MOST_CELLS)
    book = Book(package)
    areas = named_ranges.resolve(book, range_texts) if any(range_texts) else []
    stored = Source.of(
        say("engines.saved.program", program=package.application), package.stored, FIFTEEN_DIGITS
    )
    checks, running = FormulaChecks(book, stored), []
    findings: list[Finding] = []
    sources: dict[str, Source | None] = {}
    for name in dict.fromkeys(engine_names) if book.matrix_formulas or areas else ():
        try:
            running.append(engines.load(name)(path, [{}]))  # its files last as long as it does
            sources[name] = Source.of(*next(running[-1]))
        except EngineError as error:
            has_stand_in = name == "ironcalc" and checks.trusts_stored
            findings.append(
                Finding("engine-unavailable", str(error), "verified" if has_stand_in else "unchecked")
            )
            sources[name] = None
    outcomes = {name: checks.run(source) for name, source in sources.items()}
    if checks.from_stored:
        sources["saved"], outcomes["saved"] = stored, outcomes.get("saved", {}) | checks.from_stored

    source = stored if checks.from_stored else next(filter(None, sources.values()), None)
    diagnoses: list[Diagnosis] = []
    with np.errstate(all="ignore"):
        if source and areas:
            diagnosis, remarks = named_ranges.diagnose(book, source, areas)
            diagnoses, findings = [diagnosis], findings + remarks
        elif source:
            fits = recognize(book, source)
            diagnoses = [
                Diagnosis(book, source, fit, [each for each in fits if each is not fit]) for fit in fits
            ]
        judged = [(diagnosis, diagnosis.findings()) for diagnosis in diagnoses]
    slips = [finding for _, own in judged for finding in own]
    # Once a slip is named, the errors that follow from it are no news.
    has_slip = any(finding.verdict == "mismatch" for finding in slips)
    findings += slips + [
        finding for finding in checks.findings if not (has_slip and finding.verdict == "unchecked")
    ]
    if not book.matrix_formulas and not areas:
        findings.append(Finding("nothing-to-check", say("handmade.nothing"), "unchecked"))

    elif not judged:
        findings.append(Finding("no-regression", say("handmade.no_regression"), "unchecked"))
    faulty = [diagnosis for diagnosis, own in judged if any(each.verdict != "verified" for each in own)]
    lead = next(iter(faulty + diagnoses), None)
    runs = [
        _run(name, each, outcomes[name], lead, each is source or not checks.from_stored)
        for name, each in sources.items()
    ]
    findings += [
        Finding("engines-differ", say("handmade.engines_differ", program=run.program), "unreliable")
        for run in runs
        if lead and run.digits is not None and run.digits < WANTED_DIGITS <= lead.digits
    ]
    answer = [Step("θ", "θ", str(lead.fit.place), lead.fit.place.shape)] if lead else []
    return Verification(
        title=say("handmade.title", file=path.name),
        headline=_headline(findings, runs, lead, len(diagnoses)),
        workbook=path,
        sha256=sha256(path),
        language=language(),
        findings=tuple(worst_first(findings)),
        runs=tuple(runs),
        steps=[*(_steps(book, source) if source else ()), *answer],
        **(_details(lead, runs) if lead else {}),
    )


def _run(
    name: str, source: Source | None, outcomes: dict[str, Outcome], lead: Diagnosis | None, has_fit: bool
) -> EngineRun:
    if source is None or lead is None or not has_fit:
        return EngineRun(name, source.program if source else None, outcomes=outcomes if source else {})
    theta = lead.fit.theta(source)
    digits = lead.reference.fewest_digits(theta) if lead.reference else None
    is_right = lead.is_only_rounded or (digits or 0) >= WANTED_DIGITS
    answer = {"θ": Outcome("agrees" if is_right else "differs")}
    return EngineRun(name, source.program, numbers(theta), digits, outcomes | answer)


def _headline(
    findings: Sequence[Finding], runs: Sequence[EngineRun], lead: Diagnosis | None, fits: int
) -> str:
    verdict = verdict_of(findings, runs)
    programs = ", ".join(run.program for run in runs if run.program and run.agreeing)
    agreeing = len(
        {place for run in runs for place, outcome in run.outcomes.items() if outcome.status == "agrees"}
        - {"θ"}
    )
    if lead is None:
        key = "only_formulas" if agreeing else "no_formulas"
        return say(f"handmade.headline.{key}", count=agreeing, programs=programs)
    text = say(
        f"handmade.headline.{verdict}", place=lead.fit.place, programs=programs, digits=int(lead.digits)
    )
    return f"{text} {say('handmade.headline.several', count=fits)}" if fits > 1 else text


def _details(lead: Diagnosis, runs: Sequence[EngineRun]) -> dict[str, Any]:
    details = {"rows": len(lead.fit.y.values), "terms": tuple(lead.names), "theta": numbers(lead.theta)}
    if lead.reference is None:
        return details
    problem, labels = lead.reference.problem, [say("common.intercept")] if lead.fit.has_intercept else []
    X, best = problem.X, lead.reference.theta
    thetas = {"line": (lead.theta, say("plots.workbook")), "dashed": (best, say("plots.least_squares"))}
    if len(lead.fit.features) == 1:
        ends = X[[X[:, -1].argmin(), X[:, -1].argmax()]]
        layers = [Layer("points", X[:, -1], problem.y, say("plots.data"))]
        layers += [
            Layer("line" if style == "line" else "dashed", ends[:, -1], ends @ theta, label)
            for style, (theta, label) in thetas.items()
        ]
        plot = Plot(
            "fit",
            say("plots.fit_title", y=lead.target, x=lead.names[-1]),
            lead.names[-1],
            lead.target,
            layers,
        )
    else:
        fitted = X @ (lead.theta if np.isfinite(lead.theta).all() else best)
        ends = np.array([fitted.min(), fitted.max()])
        layers = [
            Layer("points", fitted, problem.y, say("plots.data")),
            Layer("line", ends, ends, say("plots.perfect")),
        ]
        titles = [say(f"plots.{key}", y=lead.target) for key in ("observed_title", "fitted_y", "observed_y")]
        plot = Plot("fit", titles[0], titles[1], titles[2], layers)
    return details | {
        "plot": plot,
        "comparison": comparison(
            labels + lead.names[len(labels) :], runs, lead.reference, lead.reference.other_routes
        ),
    }


def _steps(book: Book, source: Source) -> list[Step]:
    steps = []
    for number, formula in enumerate(book.matrix_formulas):
        place, details = str(formula.area), dict[str, Any]()
        if number < _SHOWN_IN_FULL:
            details = {
                "formulas": [as_typed(formula.text)[:1000]],
                "excerpt": excerpt(source.grid(formula.area).numbers, Labels()),
            }
            with suppress(Unsupported, ShapeError):
                expr = translate(book.term(formula))
                details["numpy"] = [written(expr, "numpy")[:1000]]
                if len(formula.text) < 400:
                    details["mathematics"] = [written(expr, "latex")]
        steps.append(Step(place, place, place, formula.area.shape, **details))
    return steps
