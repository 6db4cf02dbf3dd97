"""Grade: mark every submission in a process of its own, say whose it is, and write the results."""

import contextlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from xlverify.classroom import marking
from xlverify.classroom.grades import Gradebook
from xlverify.classroom.manifest import NAME, Manifest
from xlverify.classroom.marking import Marked, Unmarked
from xlverify.classroom.register import Register
from xlverify.classroom.results import write_results
from xlverify.classroom.submissions import submissions_in
from xlverify.destination import claim
from xlverify.errors import InputError
from xlverify.settings import engine_names, listed
from xlverify.text import say, speaking
from xlverify.workers import WorkerLost, in_parallel

_SECONDS_FOR_A_PROGRAM = 120


def grade(
    assignment: str | os.PathLike[str],
    submissions: Any,
    *,
    out: str | os.PathLike[str] = "output",
    lang: str = "en",
    engine: str | Sequence[str] = "ironcalc",
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Gradebook:
    """Mark submissions (files or folders, which are only read) against a folder that `assign` wrote."""
    with speaking(lang):
        engines, folder = engine_names(engine), Path(assignment)
        if len(engines) > 1 or engines == ["saved"]:
            raise InputError(say("classroom.one_engine"))
        record, files = Manifest.read(folder), submissions_in(listed(submissions))
        try:
            entries, register = json.dumps(record.recipe), Register(record)
            exercise = marking.exercise_of(entries, lang)
        except (LookupError, TypeError, ValueError, StopIteration):
            raise InputError(say("classroom.not_an_assignment", folder=folder, file=NAME)) from None

        jobs = [(file.path, entries, register.sample, engines[0]) for file in files]
        seconds, grades = marking.SECONDS if engines == ["ironcalc"] else _SECONDS_FOR_A_PROGRAM, []
        with contextlib.closing(in_parallel(marking.mark, jobs, seconds, untrusted=True)) as results:
            for done, (file, result) in enumerate(zip(files, results, strict=True), 1):
                grades.append(register.grade(file, _outcome(result, seconds)))
                progress(done, len(files))

        identity = repr(
            (folder.resolve(), [Path(each).resolve() for each in listed(submissions)], lang, engines)
        )
        with claim(Path(out), "gradebook", identity, (".csv", "-feedback")) as destination:
            steps = {task.name: task.title for task in exercise.tasks}
            book = Gradebook(
                exercise.title, steps, register.complete(grades), destination.path(".csv"), destination.html
            )
            return write_results(book, destination)


def _outcome(result: Marked | Unmarked | InputError | WorkerLost, seconds: float) -> Marked | Unmarked:
    if isinstance(result, WorkerLost):
        return Unmarked(
            "", say("classroom.timed_out", seconds=seconds) if result.timed_out else say("cli.lost")
        )
    return Unmarked("", str(result)) if isinstance(result, InputError) else result
