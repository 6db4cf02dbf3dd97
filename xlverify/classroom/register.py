"""Say whose each submission is: by the names of its file and folders, else the ID in it, else its data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np

from xlverify.classroom.grades import Grade
from xlverify.classroom.manifest import Manifest
from xlverify.classroom.marking import Marked, Unmarked
from xlverify.classroom.submissions import Submission
from xlverify.data.table import fold
from xlverify.destination import file_stem
from xlverify.findings import Finding
from xlverify.text import say


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", normalize("NFKC", text).casefold()))


def _mentions(label: str, name: str) -> bool:
    # "homework 2" is not the student whose ID is 2.
    is_distinctive = len(name) >= 3 or (len(name) == 2 and not name.isascii())
    return bool(name) and (name == label or (is_distinctive and f" {name} " in f" {label} "))


class Register:
    def __init__(self, record: Manifest) -> None:
        self._record = record
        self._data = {key: np.c_[entry["X"], entry["y"]] for key, entry in record.students.items()}
        self._ids = {student: _words(file_stem(student)) for student in self._data}
        self._names = {student: _words(entry["name"]) for student, entry in record.students.items()}
        first = next(iter(self._data.values()))
        self.sample = {"X_data": first[:, :-1], "y_data": first[:, -1:]}

    def _named_in(self, label: str, owner: str | None) -> str | None:
        """Where a label could mean several students, the one whose data it is comes first."""
        words = _words(label)
        by_id = [student for student, name in self._ids.items() if _mentions(words, name)]
        by_name = [student for student, name in self._names.items() if _mentions(words, name)]
        exact = [student for student in by_id if fold(file_stem(student)) == fold(label)]
        if owner in (exact or by_id + by_name):
            return owner
        return max(exact or by_id, key=len, default=by_name[0] if len(by_name) == 1 else None)

    def _owner(self, marked: Marked) -> tuple[str | None, bool]:
        """Whose data the workbook holds, and whether it is unchanged."""
        data = np.c_[marked.data["X_data"], marked.data["y_data"]]
        shares = {
            key: float((np.abs(data - own) <= 1e-12 * np.abs(own)).all(axis=1).mean())
            for key, own in self._data.items()
        }
        owner = max(shares, key=lambda student: (shares[student], fold(student) == fold(marked.named)))
        return (owner, shares[owner] == 1) if shares[owner] >= 0.6 else (None, False)

    def grade(self, submission: Submission, result: Marked | Unmarked) -> Grade:
        owner, is_unchanged = self._owner(result) if isinstance(result, Marked) else (None, False)
        inside = next((each for each in self._data if fold(each) == fold(result.named)), None)
        named = (self._named_in(label, owner or inside) for label in submission.labels)
        student = next(filter(None, named), None) or inside or owner
        if isinstance(result, Unmarked):
            finding = Finding("could-not-check", result.reason, "unchecked")
            return self._row(student, submission, "could-not-check", findings=[finding])
        notes = []
        if student is None:
            notes.append(Finding("unknown-student", say("classroom.unknown_student")))
        elif owner not in (student, None):
            notes.append(Finding("other-data", say("classroom.other_data", id=owner)))
        elif not is_unchanged:
            notes.append(Finding("data-changed", say("classroom.data_changed")))
        return self._row(
            student, submission, "graded", marks=result.marks, findings=[*result.findings, *notes]
        )

    def _row(self, student: str | None, submission: Submission | None, status: Any, **details: Any) -> Grade:
        name = self._record.students[student]["name"] if student else ""
        path, shown = (submission.path, submission.shown) if submission else (None, "")
        return Grade(student, name, path, shown, status, **details)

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
