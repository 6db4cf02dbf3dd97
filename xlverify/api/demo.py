"""Build the lessons through the public API, and an index page over them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from xlverify.api.destination import claim
from xlverify.api.workers import results_of
from xlverify.checks.verification import Verification
from xlverify.engines import engine_names
from xlverify.lessons.catalogue import LESSONS, unknown_lesson
from xlverify.text import say, speaking
from xlverify.text.findings import EXIT_CODES, worst
from xlverify.text.options import as_list


@dataclass(frozen=True)
class ShownLesson:
    name: str
    results: Sequence[Verification]

    @property
    def is_as_meant(self) -> bool:
        return [result.verdict for result in self.results] == [run.verdict for run in LESSONS[self.name].runs]


@dataclass(frozen=True)
class Demo:
    index: Path
    lessons: Sequence[ShownLesson]

    @property
    def exit_code(self) -> int:
        surprises = [
            result.verdict for each in self.lessons if not each.is_as_meant for result in each.results
        ]
        return (EXIT_CODES[worst(surprises)] or 1) if surprises else 0


def demo(
    lessons: str | Sequence[str] = (),
    *,
    out: str | os.PathLike[str] = "output",
    lang: str = "en",
    engine: str | Sequence[str] = "ironcalc",
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Demo:
    """Build the named lessons, or all of them, with an index.html."""
    with speaking(lang):
        names = list(dict.fromkeys(map(_known, as_list(lessons)))) or list(LESSONS)
        common = {"out": out, "lang": lang, "engine": engine_names(engine)}
        jobs = [(name, index, common) for name in names for index in range(len(LESSONS[name].runs))]
        results: dict[str, list[Verification]] = {name: [] for name in names}
        for (name, _, _), result in zip(jobs, results_of(build_run, jobs, progress), strict=True):
            results[name].append(result)
        shown = [ShownLesson(name, found) for name, found in results.items()]
        return Demo(_write_index(shown, Path(out), lang), shown)


def _known(name: str) -> str:
    if name.lower() not in LESSONS:
        raise unknown_lesson(name)
    return name.lower()


def build_run(name: str, index: int, common: dict[str, Any]) -> Verification:
    from xlverify.api.building import build

    lesson = LESSONS[name].translated()
    run, columns = lesson.runs[index], dict[str, Any]()
    # Named, so that the report does not say how to choose others.
    if isinstance(lesson.data, Mapping) and "time" not in run.options:
        *columns["x"], columns["y"] = lesson.data
    heading = {
        "title": say(f"lessons.{name}.title{run.suffix}"),
        "introduction": say(f"lessons.{name}.text{run.suffix}"),
    }
    return build(lesson.data, name=name + run.suffix, **heading, **{**columns, **run.options}, **common)


def _picture(lesson: ShownLesson) -> bytes:
    """The lesson's plot or, for several runs, one plot with the line that each found."""
    from xlverify.api.reporting import start_drawing

    first = lesson.results[0]
    assert first.plot and first.html
    if len(lesson.results) == 1:
        return (first.html.parent / f"{first.html.stem}-plots" / f"{first.plot.name}.svg").read_bytes()
    layers = [layer for layer in first.plot.layers if layer.style != "line"]
    for run, result in zip(LESSONS[lesson.name].runs, lesson.results, strict=True):
        label = say(f"lessons.{lesson.name}.run{run.suffix}")
        lines = [layer for layer in (result.plot.layers if result.plot else ()) if layer.style == "line"]
        layers[1:1] = [line._replace(label=label) for line in lines]
    return start_drawing([replace(first.plot, layers=layers)])()[first.plot.name]


def _write_index(lessons: Sequence[ShownLesson], out: Path, lang: str) -> Path:
    from xlverify.report.pages import render

    pictures = {lesson.name: _picture(lesson) for lesson in lessons if lesson.results[0].plot}
    with claim(out, "index", f"demo {lang}") as destination:
        destination.write(destination.html, render("index.html.j2", lessons=lessons, pictures=pictures))
    return destination.html
