"""The gradebook, the class page and each student's feedback page."""

from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import pandas as pd

from xlverify.classroom.grades import REFERRED, Grade, Gradebook
from xlverify.report.pages import render
from xlverify.text import say
from xlverify.text.names import file_stem


def with_files(book: Gradebook, folder: Path) -> tuple[Gradebook, dict[Path, bytes]]:
    """The gradebook with each feedback page's place in `folder`, and the contents of every file."""
    files, taken, grades = {}, set[str](), []
    for grade in book.grades:
        if grade.file:
            name = file_stem(grade.id or grade.file.stem)
            stems = chain([name], (f"{name}-{number}" for number in count(2)))
            stem = next(each for each in stems if each.casefold() not in taken)
            taken.add(stem.casefold())
            files[folder / f"{stem}.html"] = render("feedback.html.j2", book=book, grade=grade)
            grade = replace(grade, feedback=folder / f"{stem}.html")
        grades.append(grade)
    book = replace(book, grades=grades)
    table = pd.DataFrame([_row(book, grade) for grade in grades], dtype=object)
    # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
    files[book.csv] = table.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig", "replace")
    files[book.html] = render("class.html.j2", book=book, folder=folder.name)
    return book, files


def _row(book: Gradebook, grade: Grade) -> dict[str, object]:
    """Work that could not be checked has no score, so that it is never taken for a zero."""
    texts = {"id": grade.id or "", "name": grade.name, "file": grade.file_name}
    settled = grade.marks.keys() - grade.referred
    notes = [finding.message for finding in grade.notes]
    mistakes = [
        f"{each.step}: {say(f'classroom.mistake.{each.code}')}"
        for each in grade.findings
        if each not in grade.notes
    ]
    return {
        **{key: _as_text(text) for key, text in texts.items()},
        "status": say(f"classroom.status.{REFERRED if grade.referred else grade.status}"),
        "score": None if grade.status == "could-not-check" or grade.referred else round(grade.score, 4),
        **{step: int(grade.marks[step]) if step in settled else None for step in book.steps},
        "notes": _as_text("; ".join([*notes, *mistakes])),
    }


def _as_text(text: str) -> str:
    """A spreadsheet would calculate a field that starts like a formula."""
    text = " ".join(text.split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
