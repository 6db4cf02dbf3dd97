"""Grade: mark every submission in a process of its own, say whose it is, and write the results."""

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from xlverify.api.destination import claim
from xlverify.api.workers import WorkerLost, in_parallel
from xlverify.classroom import marking
from xlverify.classroom.grades import Gradebook
from xlverify.classroom.manifest import NAME, Manifest
from xlverify.classroom.marking import Marked, Unmarked
from xlverify.classroom.register import Register
from xlverify.classroom.results import with_files
from xlverify.classroom.submissions import submissions_in
from xlverify.engines import engine_names
from xlverify.text import say, speaking
from xlverify.text.errors import InputError
from xlverify.text.options import as_list

_SECONDS_FOR_A_PROGRAM = 120


def grade(
    assignment: str | os.PathLike[str],
    submissions: Any,
    *,
    out: str | os.PathLike[str] = "output",
    lang: str | None = None,
    engine: str | Sequence[str] = "ironcalc",
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Gradebook:
    """Mark submissions (files or folders, which are only read) against a folder that `assign` wrote.

    The results are in the assignment's language, unless `lang` names another.
    """
    folder = Path(assignment)
    with speaking(lang or "en"):
        record = Manifest.read(folder)
    with speaking(lang := lang or record.language):
        engines = engine_names(engine)
        if len(engines) > 1 or engines == ["saved"]:
            raise InputError(say("classroom.one_engine"))
        files = submissions_in(as_list(submissions))
        try:
            entries, register = json.dumps(record.recipe), Register(record)
            exercise = marking.exercise_of(entries, lang)
        except (LookupError, TypeError, ValueError, StopIteration):
            raise InputError(say("classroom.not_an_assignment", folder=folder, file=NAME)) from None

        files = register.worth_a_row(files)
        if not files:
            raise InputError(say("classroom.no_submissions"))
        jobs = [(file.path, entries, register.sample) for file in files if file.is_spreadsheet]
        outcomes = _marked(jobs, engines[0], progress)
        referred = [at for at, each in enumerate(outcomes) if isinstance(each, Marked) and each.referred]
        if referred and engines[0] != "libreoffice":
            for at, second in zip(
                referred, _marked([jobs[at] for at in referred], "libreoffice", progress), strict=True
            ):
                if isinstance(first := outcomes[at], Marked) and isinstance(second, Marked):
                    outcomes[at] = first.with_second_opinion(second)
        outcomes += [
            Unmarked("", say("classroom.not_a_workbook", file=file.path.name)) for file in files[len(jobs) :]
        ]
        identity = repr(
            (folder.resolve(), [Path(each).resolve() for each in as_list(submissions)], lang, engines)
        )
        with claim(Path(out), "gradebook", identity, (".csv", "-feedback")) as destination:
            steps = {task.name: task.title for task in exercise.tasks}
            book = Gradebook(
                exercise.title,
                steps,
                register.grades(files, outcomes),
                destination.path(".csv"),
                destination.html,
                lang,
            )
            book, contents = with_files(book, destination.path("-feedback"))
            for path, content in contents.items():
                destination.write(path, content)
            return book


def _marked(
    jobs: Sequence[tuple[Any, ...]], engine: str, progress: Callable[[int, int], None]
) -> list[Marked | Unmarked]:
    seconds, outcomes = marking.SECONDS if engine == "ironcalc" else _SECONDS_FOR_A_PROGRAM, []
    with contextlib.closing(
        in_parallel(marking.mark, [(*job, engine) for job in jobs], seconds, untrusted=True)
    ) as results:
        for result in results:
            outcomes.append(_outcome(result, seconds))
            progress(len(outcomes), len(jobs))
    return outcomes


def _outcome(result: Marked | Unmarked | InputError | WorkerLost, seconds: float) -> Marked | Unmarked:
    if isinstance(result, WorkerLost):
        return Unmarked(
            "", say("classroom.timed_out", seconds=seconds) if result.timed_out else say("cli.lost")
        )
    return Unmarked("", str(result)) if isinstance(result, InputError) else result
