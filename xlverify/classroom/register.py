"""Say whose each submission is: by the names of its file and folders, the ID in it, and its data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from xlverify.algebra.bounds import Array
from xlverify.classroom.grades import Grade
from xlverify.classroom.manifest import Manifest
from xlverify.classroom.marking import Marked, Unmarked
from xlverify.classroom.submissions import Submission
from xlverify.tables.table import fold
from xlverify.text import say
from xlverify.text.findings import Finding
from xlverify.text.names import file_stem

# A full name, a long number, or letters with digits. 101 or May could be a course or a date.
_UNMISTAKABLE = re.compile(r"\w \w|\d{5}|[^\W\d]\d|\d[^\W\d]|[가-힣]{3}")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", normalize("NFKC", text).casefold()))


def _is_same(found: Array, given: Array) -> NDArray[np.bool_]:
    return np.asarray(np.abs(found - given) <= 1e-12 * np.abs(given))


class _Mention(NamedTuple):
    student: str
    is_sure: bool
    is_in_folder: bool


class _Clues(NamedTuple):
    mentions: list[_Mention]
    # Whose data it holds, and whether that is unchanged.
    owner: str | None
    is_unchanged: bool
    # Whose handout it was: the data's owner, or else the ID in it.
    origin: str | None

    @property
    def others(self) -> list[_Mention]:
        """The other students whom its names mention, the surest first."""
        others = [mention for mention in self.mentions if mention.student != self.origin]
        return sorted(others, key=lambda mention: (not mention.is_sure, not mention.is_in_folder))

    def student(self, accounted_for: set[str | None]) -> str | None:
        """`accounted_for` are those who have a file that is plainly theirs."""
        is_named = len(self.others) < len(self.mentions)
        for other in self.others:
            # A course site gives each student a folder, whose name the student cannot choose.
            overrules = other.is_sure and (other.is_in_folder or not is_named)
            fills_a_gap = self.origin in accounted_for and other.student not in accounted_for
            if (
                overrules
                or self.origin is None
                or (fills_a_gap and (other.is_sure or not other.is_in_folder))
            ):
                return other.student
        return self.origin


class Register:
    def __init__(self, record: Manifest) -> None:
        self._record = record
        self._data = {key: np.c_[entry["X"], entry["y"]] for key, entry in record.students.items()}
        self._aliases = [
            (alias, student)
            for student, entry in record.students.items()
            for alias in (_words(file_stem(student)), _words(entry["name"]))
            if alias
        ]
        first = next(iter(self._data.values()))
        self.sample = {"X_data": first[:, :-1], "y_data": first[:, -1:]}

    def _mentions(self, label: str, is_folder: bool) -> list[_Mention]:
        words = _words(label)
        whole = words if is_folder else _words(re.sub(r"\(\d+\)$", "", label))
        # "homework 2" is not the student whose ID is 2.
        found = [
            (alias, student)
            for alias, student in self._aliases
            if alias == whole or (len(alias.encode()) >= 3 and f" {alias} " in f" {words} ")
        ]
        return [
            _Mention(
                student, bool(_UNMISTAKABLE.search(alias)) or (alias == whole and not is_folder), is_folder
            )
            for alias, student in found
            if not any(alias != longer and f" {alias} " in f" {longer} " for longer, _ in found)
        ]

    def _all_mentions(self, submission: Submission) -> list[_Mention]:
        in_folders = [each for name in submission.folders for each in self._mentions(name, is_folder=True)]
        return self._mentions(submission.path.stem, is_folder=False) + in_folders

    def worth_a_row(self, files: Sequence[Submission]) -> list[Submission]:
        """The spreadsheets, and then whatever else bears a student's name, such as a PDF."""
        others = [file for file in files if not file.is_spreadsheet and self._all_mentions(file)]
        return [file for file in files if file.is_spreadsheet] + others

    def _clues(self, submission: Submission, result: Marked | Unmarked) -> _Clues:
        inside = next((each for each in self._data if fold(each) == fold(result.named)), None)
        owner, is_unchanged = self._owner(result, inside) if isinstance(result, Marked) else (None, False)
        return _Clues(self._all_mentions(submission), owner, is_unchanged, owner or inside)

    def _owner(self, marked: Marked, claimed: str | None) -> tuple[str | None, bool]:
        data = np.c_[marked.data["X_data"], marked.data["y_data"]]
        if marked.assignment not in ("", self._record.identity):
            return None, False
        # A student may have sorted their rows.
        if claimed and _is_same(np.sort(data, axis=0), np.sort(self._data[claimed], axis=0)).all():
            return claimed, bool(_is_same(data, self._data[claimed]).all())
        shares = {key: float(_is_same(data, own).all(axis=1).mean()) for key, own in self._data.items()}
        owner = max(shares, key=lambda student: (shares[student], student == claimed))
        return (owner, shares[owner] == 1) if shares[owner] >= 0.6 else (None, False)

    def grades(self, submissions: Sequence[Submission], results: Sequence[Marked | Unmarked]) -> list[Grade]:
        clues = list(map(self._clues, submissions, results))
        accounted_for = {each.origin for each in clues if not each.others}
        grades = [
            self._grade(submission, result, each, each.student(accounted_for))
            for submission, result, each in zip(submissions, results, clues, strict=True)
        ]
        # A PDF beside a workbook is no second submission.
        kinds = list(zip(grades, (each.is_spreadsheet for each in submissions), strict=True))
        with_workbook = {grade.id for grade, is_spreadsheet in kinds if is_spreadsheet}
        return self._completed(
            [grade for grade, is_spreadsheet in kinds if is_spreadsheet or grade.id not in with_workbook]
        )

    def _grade(
        self, submission: Submission, result: Marked | Unmarked, clues: _Clues, student: str | None
    ) -> Grade:
        if isinstance(result, Unmarked):
            finding = Finding("could-not-check", result.reason, "unchecked")
            return self._row(student, submission, "could-not-check", findings=[finding])
        if clues.owner is None and result.assignment != self._record.identity:
            reason = say("classroom.other_handout" if result.assignment else "classroom.nobody_s_data")
            finding = Finding("other-assignment", reason, "unchecked")
            return self._row(student, submission, "could-not-check", findings=[finding])
        notes = []
        if student is None:
            notes.append(Finding("unknown-student", say("classroom.unknown_student")))
        elif clues.owner not in (student, None):
            notes.append(Finding("other-data", say("classroom.other_data", id=clues.owner)))
        elif not clues.is_unchanged:
            notes.append(Finding("data-changed", say("classroom.data_changed")))
        if student == clues.origin and clues.others and clues.others[0].is_sure:
            notes.append(Finding("other-name", say("classroom.other_name", id=clues.others[0].student)))
        return self._row(
            student, submission, "graded", marks=result.marks, findings=[*result.findings, *notes]
        )

    def _row(self, student: str | None, submission: Submission | None, status: Any, **details: Any) -> Grade:
        name = self._record.students[student]["name"] if student else ""
        path, shown = (submission.path, submission.shown) if submission else (None, "")
        return Grade(student, name, path, shown, status, **details)

    def _completed(self, grades: Sequence[Grade]) -> list[Grade]:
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
