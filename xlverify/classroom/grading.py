"""Grade: mark every submission in a process of its own, say whose it is, and write the results."""

import contextlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from xlverify.classroom import marking
from xlverify.classroom.grades import Grade, Gradebook
from xlverify.classroom.manifest import NAME, Manifest
from xlverify.classroom.marking import Marked
from xlverify.classroom.results import write_results
from xlverify.data.table import fold
from xlverify.destination import claim, file_stem
from xlverify.errors import InputError
from xlverify.findings import Finding
from xlverify.settings import engine_names, listed
from xlverify.text import say, speaking
from xlverify.workers import WorkerLost, in_parallel

# In a folder, files of the other formats get a row too, so that nobody's work goes unnoticed.
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".cell", ".numbers")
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
        record, files = Manifest.read(folder), _files(listed(submissions))
        try:
            entries, register = json.dumps(record.recipe), Register(record)
            exercise = marking.exercise_of(entries, lang)
        except (LookupError, TypeError, ValueError, StopIteration):
            raise InputError(say("classroom.not_an_assignment", folder=folder, file=NAME)) from None

        jobs = [(path, entries, register.sample, engines[0]) for path in files]
        seconds, grades = marking.SECONDS if engines == ["ironcalc"] else _SECONDS_FOR_A_PROGRAM, []
        with contextlib.closing(in_parallel(marking.mark, jobs, seconds, untrusted=True)) as results:
            for done, (path, result) in enumerate(zip(files, results, strict=True), 1):
                grades.append(register.grade(path, result, seconds))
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


def _files(submissions: Sequence[Any]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in map(Path, submissions):
        if not path.exists():
            raise InputError(say("classroom.no_such_submission", path=path))
        inside = (
            each
            for each in sorted(path.rglob("*"))
            if each.suffix.lower() in _SPREADSHEETS and each.is_file()
        )
        for file in inside if path.is_dir() else [path]:
            if file is path or not file.name.startswith(("~$", ".")):
                found.setdefault(file.resolve(), file)
    if not found:
        raise InputError(say("classroom.no_submissions"))
    return list(found.values())


class Register:
    """Matches files to students: by the file's name, else by the ID in it, else by its data."""

    def __init__(self, record: Manifest) -> None:
        self._record = record
        self._data = {key: np.c_[entry["X"], entry["y"]] for key, entry in record.students.items()}
        first = next(iter(self._data.values()))
        self.sample = {"X_data": first[:, :-1], "y_data": first[:, -1:]}

    def _by_file_name(self, path: Path) -> str | None:
        stem = normalize("NFKC", path.stem).casefold()
        names = {student: normalize("NFKC", file_stem(student)).casefold() for student in self._data}
        # "homework 2" is not the student whose ID is 2.
        inside = [
            student
            for student, name in names.items()
            if name == stem
            or (
                len(name) >= 3
                and name in stem
                and re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", stem)
            )
        ]
        return max(inside, key=len, default=None)

    def _owner(self, marked: Marked, claimed: str | None) -> tuple[str | None, bool]:
        """Whose data the workbook holds, and whether it is unchanged."""
        data = np.c_[marked.data["X_data"], marked.data["y_data"]]
        shares = {
            key: float((np.abs(data - own) <= 1e-12 * np.abs(own)).all(axis=1).mean())
            for key, own in self._data.items()
        }
        owner = max(shares, key=lambda student: (shares[student], student == claimed))
        return (owner, shares[owner] == 1) if shares[owner] >= 0.6 else (None, False)

    def grade(self, path: Path, result: Marked | InputError | WorkerLost, seconds: float) -> Grade:
        student = self._by_file_name(path)
        if not isinstance(result, Marked):
            lost = (
                say("classroom.timed_out", seconds=seconds)
                if getattr(result, "timed_out", False)
                else say("cli.lost")
            )
            reason = lost if isinstance(result, WorkerLost) else str(result)
            return self._row(
                student, path, "could-not-check", findings=[Finding("could-not-check", reason, "unchecked")]
            )
        student = student or next((each for each in self._data if fold(each) == fold(result.named)), None)
        owner, is_unchanged = self._owner(result, student)
        student, notes = student or owner, []
        if student is None:
            notes.append(Finding("unknown-student", say("classroom.unknown_student")))
        elif owner not in (student, None):
            notes.append(Finding("other-data", say("classroom.other_data", id=owner)))
        elif not is_unchanged:
            notes.append(Finding("data-changed", say("classroom.data_changed")))
        return self._row(student, path, "graded", marks=result.marks, findings=[*result.findings, *notes])

    def _row(self, student: str | None, path: Path | None, status: Any, **details: Any) -> Grade:
        return Grade(
            student, self._record.students[student]["name"] if student else "", path, status, **details
        )

    def complete(self, grades: Sequence[Grade]) -> list[Grade]:
        """In the roster's order, with duplicates noted and a row for each student who is missing."""
        counts, rows = Counter(grade.id for grade in grades), []
        for each in grades:
            note = Finding("duplicate", say("classroom.duplicate", count=counts[each.id]))
            rows.append(
                replace(each, findings=[*each.findings, note]) if each.id and counts[each.id] > 1 else each
            )
        absent = [Finding("missing", say("classroom.missing"))]
        rows += [
            self._row(student, None, "missing", findings=absent)
            for student in self._record.roster
            if student not in counts
        ]
        order = {student: at for at, student in enumerate(self._record.roster)}
        return sorted(rows, key=lambda row: order.get(row.id or "", len(order)))
