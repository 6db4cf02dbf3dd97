"""Who is in the class."""

import re
from typing import Any, NamedTuple

from xlverify.tables.reading import read_table
from xlverify.tables.table import Column, Table, fold
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.names import cell_text, file_stem
from xlverify.text.options import whole_number

MOST_STUDENTS = 2000

_ID = re.compile(r"(student_?)?(id|number|no\.?)|학번|아이디|번호")
_NAME = re.compile(r"(student_?|full_?)?name|students?|이름|성명|학생명?")


class Student(NamedTuple):
    id: str
    name: str = ""


def students_of(count: Any, roster: Any) -> list[Student]:
    if (count is None) == (roster is None):
        raise InputError(say("classroom.count_or_roster"))
    if roster is None:
        return [
            Student(f"s{number:03}")
            for number in range(1, whole_number("count", count, 1, MOST_STUDENTS) + 1)
        ]
    is_list = isinstance(roster, list | tuple)
    students = [Student(cell_text(str(each))) for each in roster] if is_list else _read(roster)
    if not 1 <= len(students) <= MOST_STUDENTS:
        raise InputError(say("classroom.roster_size", count=len(students), limit=MOST_STUDENTS))
    # Two IDs must not name one file, even where file names ignore case.
    seen = set()
    for student in students:
        if (name := fold(file_stem(student.id))) in seen:
            raise InputError(say("classroom.repeated_id", id=student.id))
        seen.add(name)
    return students


def _read(roster: Any) -> list[Student]:
    table = read_table(roster)
    ids, names = _column(table, _ID), _column(table, _NAME)
    if not (ids or names):
        # With no header that we know, the first row is a student, unless it alone has no digits.
        table = read_table(roster, header=False)
        has_digits = [bool(re.search(r"\d", label or "")) for label in table.columns[0].labels()]
        if len(has_digits) > 1 and not has_digits[0] and all(has_digits[1:]):
            table = read_table(roster, header=True)
        ids, names = (
            table.columns[0],
            next((each for each in table.columns[1:2] if not each.is_numeric), None),
        )
    key = ids or names
    assert key
    students = []
    for row, label, name in zip(table.row_numbers, key.labels(), (names or key).labels(), strict=True):
        if label is None and name is not None:
            raise InputError(say("classroom.no_id", source=table.source, row=row, column=key.name))
        if label is not None:
            # A program that took the IDs for numbers writes 2025001.0.
            label = re.sub(r"^(\d+)\.0$", r"\1", label)
            students.append(
                Student(cell_text(label), cell_text(name or "") if names and names is not key else "")
            )
    return students


def _column(table: Table, pattern: re.Pattern[str]) -> Column | None:
    """A column such as 번호 or No. may only count the rows, so it comes last."""
    matching = [column for column in table.columns if pattern.fullmatch(fold(column.name))]
    return min(
        matching, key=lambda column: fold(column.name) in ("번호", "no", "no.", "number"), default=None
    )
