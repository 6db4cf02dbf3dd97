"""The one result. The HTML, the Markdown, the JSON and the exit code are all read off it."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Literal, NamedTuple

from xlverify.algebra.bounds import Array
from xlverify.checks.exhibits import Exhibit, Listing, Plot
from xlverify.text import say
from xlverify.text.findings import EXIT_CODES, Finding, Verdict, worst

# refused: the engine declined a nearly singular inverse. unbounded: rounding could explain any
# value. skipped: the step's inputs are not numbers. Only the first status is a pass.
Status = Literal["agrees", "differs", "refused", "unbounded", "skipped"]
Numbers = tuple[float | None, ...]


def numbers(values: Array) -> Numbers:
    return tuple(value if math.isfinite(value) else None for value in values.ravel().tolist())


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Outcome(NamedTuple):
    """A step on one engine, at the cell that came closest to its bound, or first went past it."""

    status: Status
    error: float = 0.0
    allowed: float = 0.0
    cell: tuple[int, int] = (0, 0)
    expected: float = 0.0


@dataclass(frozen=True)
class EngineRun:
    engine: str
    # The program and its version, or None if it did not run.
    program: str | None = None
    theta: Numbers | None = None
    digits: float | None = None
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    # The same checks after the inputs were changed, or None if they could not be.
    live_outcomes: Mapping[str, Outcome] | None = None
    # The correct digits of each block that is in the catalogue, and the fewest of any result but θ.
    results: Mapping[str, float] = field(default_factory=dict)
    other_digits: float | None = None

    @property
    def agreeing(self) -> int:
        return sum(outcome.status == "agrees" for outcome in self.outcomes.values())

    @property
    def followed(self) -> int:
        return sum(outcome.status == "agrees" for outcome in (self.live_outcomes or {}).values())


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    place: str
    shape: tuple[int, int]
    # Steps of the derivation are explained in full; summary figures and live checks are only listed.
    explanation: str = ""
    mathematics: Sequence[str] = ()
    formulas: Sequence[str] = ()
    numpy: Sequence[str] = ()
    excerpt: Listing | None = None


@dataclass(frozen=True, repr=False)
class Verification:
    title: str
    headline: str
    workbook: Path
    sha256: str
    language: str
    findings: Sequence[Finding]
    runs: Sequence[EngineRun] = ()
    introduction: str = ""
    equation: str = ""
    rows: int | None = None
    terms: Sequence[str] = ()
    theta: Numbers | None = None
    predictions: Numbers = ()
    std_errors: Numbers | None = None
    p_values: Numbers | None = None
    r_squared: float | None = None
    forecast: Numbers | None = None
    comparison: Listing | None = None
    plot: Plot | None = None
    exhibits: Sequence[Exhibit] = ()
    steps: Sequence[Step] = ()
    left_out: Sequence[tuple[int, str]] = ()
    html: Path | None = None
    markdown: Path | None = None

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings, self.runs)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict != "verified"]

    @property
    def remarks(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "verified"]

    @property
    def plots(self) -> list[Plot]:
        return ([self.plot] if self.plot else []) + [plot for each in self.exhibits for plot in each.plots]

    def as_json(self) -> dict[str, Any]:
        plain = ("verdict", "headline", "rows", "r_squared", "sha256")
        lists = ("terms", "theta", "predictions", "std_errors", "p_values", "forecast")
        paths = ("workbook", "html", "markdown")
        return {
            **{key: getattr(self, key) for key in plain},
            **{key: None if getattr(self, key) is None else list(getattr(self, key)) for key in lists},
            **{key: getattr(self, key) and str(getattr(self, key)) for key in paths},
            "engines": [
                {
                    "engine": run.engine,
                    "program": run.program,
                    "theta": run.theta and list(run.theta),
                    "digits": run.digits,
                }
                for run in self.runs
            ],
            "findings": [finding.as_json() for finding in self.findings],
        }

    def __repr__(self) -> str:
        return f"<Verification {self.verdict}: {self.workbook.name}, theta={self.theta}>"

    def _repr_html_(self) -> str:
        """The whole report in a frame, so that its style stays out of the notebook's."""
        page = (
            self.html.read_text(encoding="utf-8")
            if self.html and self.html.exists()
            else escape(self.headline)
        )
        return f'<iframe srcdoc="{escape(page)}" style="width:100%;height:640px;border:0" sandbox></iframe>'


def verdict_of(findings: Sequence[Finding], runs: Sequence[EngineRun]) -> Verdict:
    verdict = worst(finding.verdict for finding in findings)
    # Whatever else happened, nothing is verified unless an engine's numbers were checked.
    if verdict == "verified" and not any(run.agreeing for run in runs):
        return "unchecked"
    return verdict


def headline(findings: Sequence[Finding], runs: Sequence[EngineRun]) -> str:
    verdict = verdict_of(findings, runs)
    programs = ", ".join(run.program for run in runs if run.program)
    digits = min((run.digits for run in runs if run.digits is not None), default=0)
    others = min((run.other_digits for run in runs if run.other_digits is not None), default=0)
    return say(f"checks.headline.{verdict}", programs=programs, digits=int(digits), others=int(others))


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    order = {"mismatch": 0, "unreliable": 1, "unchecked": 2, "verified": 3}
    return sorted(dict.fromkeys(findings), key=lambda finding: order[finding.verdict])
