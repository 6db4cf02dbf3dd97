"""Assign: a handout and a verified key for each student."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from xlverify.api.building import load, remarks_on
from xlverify.api.calculating import Draft, Heading, blueprint, write_workbook
from xlverify.api.destination import digest, scratch_in
from xlverify.api.publishing import earlier_assignment, manifest_for, publish
from xlverify.api.workers import results_of
from xlverify.checks.verification import numbers, verdict_of
from xlverify.classroom.exercise import Exercise, Handout
from xlverify.classroom.roster import students_of
from xlverify.classroom.variants import Variants
from xlverify.design.observations import Observations
from xlverify.design.recipe import Recipe
from xlverify.design.settings import Settings
from xlverify.engines import engine_names
from xlverify.lessons.catalogue import LESSONS, unknown_lesson
from xlverify.models.descent.model import choose_rate
from xlverify.text import say, speaking
from xlverify.text.errors import InputError
from xlverify.text.findings import EXIT_CODES, Finding, Verdict, worst
from xlverify.text.names import cell_text, file_stem
from xlverify.text.options import flag, whole_number

MOST_ROWS, DEFAULT_ROWS = 200, 30

_KINDS = {
    ("linear", "auto"): "normal",
    ("linear", "normal"): "normal",
    ("ridge", "auto"): "ridge",
    ("linear", "gd"): "descent",
}
_NOT_IN_EXERCISES = ("standardize", "sklearn", "guess", "true_theta", "epochs")


@dataclass(frozen=True)
class Variant:
    """One student's files. The verdict is the key's."""

    id: str
    handout: Path
    key: Path
    verdict: Verdict
    rows: int
    terms: Sequence[str]
    theta: Sequence[float | None] | None
    findings: Sequence[Finding]

    def as_json(self) -> dict[str, Any]:
        paths = {
            "handout": str(self.handout),
            "key": str(self.key),
            "workbook": str(self.key),
            "html": None,
            "markdown": None,
        }
        return (
            vars(self) | paths | {"predictions": [], "findings": [each.as_json() for each in self.findings]}
        )


@dataclass(frozen=True)
class Assignment:
    folder: Path
    variants: Sequence[Variant]
    # How the table was read, and which of its rows were left out.
    remarks: Sequence[Finding]

    @property
    def verdict(self) -> Verdict:
        return worst(variant.verdict for variant in self.variants)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]


def assign(
    data: Any,
    y: Any = None,
    x: str | Sequence[str] | None = None,
    *,
    count: int | None = None,
    roster: Any = None,
    rows: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] = "output",
    title: str | None = None,
    introduction: str = "",
    lang: str = "en",
    engine: str | Sequence[str] = "ironcalc",
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> Assignment:
    """Write out/handout/ID.xlsx and out/key/ID.xlsx for each student, each with data of their own.

    `data` is a table, as for `build`, or a lesson's name. `roster` is a table or a list of IDs.
    """
    with speaking(lang):
        students, engines, folder = students_of(count, roster), engine_names(engine), Path(out)
        options |= {"y": y, "x": x}
        if isinstance(data, str) and data in LESSONS and not Path(data).exists():
            lesson = LESSONS[data] if x or y else LESSONS[data].translated()
            defaults = {
                name: value
                for name, value in lesson.runs[0].options.items()
                if name not in (*_NOT_IN_EXERCISES, "predict")
            }
            data, options = (
                lesson.data,
                defaults | {name: value for name, value in options.items() if value is not None},
            )
        elif isinstance(data, str) and not Path(data).exists() and get_close_matches(data, LESSONS, 1, 0.8):
            raise unknown_lesson(data)
        table, settings = load(data, options)
        recipe = _recipe(table, settings, rows)
        variants = Variants(table, recipe.rows, whole_number("seed", seed, -(2**53), 2**53))
        heading = Heading(
            cell_text(title or ""),
            cell_text(introduction or ("" if variants.is_sample else say("classroom.simulated")), 2000),
        )
        source = repr((json.dumps(recipe.as_json()), int(seed), lang))[:-1]
        # Spelt as in format 1, so that a late student can join an assignment of any age.
        source += f", Heading(title={heading.title!r}, introduction={heading.introduction!r}))"
        identity = digest(source.encode() + table.X.tobytes() + table.y.tobytes())
        names = [
            f"{kind}/{file_stem(student.id)}.xlsx" for student in students for kind in ("handout", "key")
        ]
        earlier = earlier_assignment(folder, identity, names)

        given = earlier.students if earlier else {}
        tables = [variants.of(student.id, given.get(student.id)) for student in students]
        with scratch_in(folder) as scratch:
            jobs = [
                (recipe, heading._replace(assignment=identity), student.id, own, scratch, engines)
                for student, own in zip(students, tables, strict=True)
            ]
            made = [
                replace(variant, handout=folder / names[2 * at], key=folder / names[2 * at + 1])
                for at, variant in enumerate(results_of(write_variant, jobs, progress))
            ]
            earlier_assignment(folder, identity, names)
            publish(folder, scratch, names, manifest_for(identity, recipe, students, tables, earlier))
        return Assignment(folder, made, remarks_on(table))


def _recipe(table: Observations, settings: Settings, rows: int | None) -> Recipe:
    kind = _KINDS.get((settings.model, settings.method))
    if kind is None:
        raise InputError(say("classroom.kinds"))
    for name in set(settings.changed()) & set(_NOT_IN_EXERCISES):
        raise InputError(say("options.does_not_apply", option=flag(name), model=say("models.exercise.name")))
    fewest = len(table.design.terms) + 1
    size = (
        max(min(len(table.y), DEFAULT_ROWS), fewest)
        if rows is None
        else whole_number("rows", rows, fewest, MOST_ROWS)
    )
    plan: dict[str, Any] = {"exercise": kind}
    if kind == "descent":
        rate = settings.learning_rate or choose_rate(table, is_standardized=False)[0]
        plan |= {"learning_rate": rate, "start": settings.start or [0.5] * len(table.design.terms)}
    recipe = Recipe(table.design, settings, size, len(table.X_new), plan)
    Exercise(recipe)  # its settings are checked against its terms
    return recipe


def write_variant(
    recipe: Recipe, heading: Heading, student: str, table: Observations, folder: Path, engines: list[str]
) -> Variant:
    handout, key = (folder / kind / f"{file_stem(student)}.xlsx" for kind in ("handout", "key"))
    for path in (handout, key):
        path.parent.mkdir(exist_ok=True)
    labels = {"student_id": [student]}
    model, examination = write_workbook(Exercise, recipe, table, key, heading, engines, labels)
    Draft(blueprint(Handout, recipe, heading).skeleton, model.inputs(table), labels, handout).finish()
    theta = numbers(examination.reading.values["theta"]) if examination.reading else None
    verdict = verdict_of(examination.findings, examination.runs)
    return Variant(
        student, handout, key, verdict, len(table.y), table.design.names, theta, examination.findings
    )
