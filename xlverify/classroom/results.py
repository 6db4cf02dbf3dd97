"""Write the gradebook, the class page and each student's feedback page."""

from dataclasses import replace
from itertools import chain, count

import pandas as pd

from xlverify.api.destination import Destination, file_stem
from xlverify.classroom.grades import REFERRED, Grade, Gradebook
from xlverify.report.pages import render
from xlverify.text import say


def write_results(book: Gradebook, destination: Destination) -> Gradebook:
    folder, taken, grades = destination.path("-feedback"), set[str](), []
    destination.staged(folder).mkdir()
    for grade in book.grades:
        if grade.file:
            name = file_stem(grade.id or grade.file.stem)
            stems = chain([name], (f"{name}-{number}" for number in count(2)))
            stem = next(each for each in stems if each.casefold() not in taken)
            taken.add(stem.casefold())
            grade = replace(grade, feedback=folder / f"{stem}.html")
            (destination.staged(folder) / f"{stem}.html").write_bytes(
                render("feedback.html.j2", book=book, grade=grade)
            )
        grades.append(grade)
    book = replace(book, grades=grades)
    table = pd.DataFrame([_row(book, grade) for grade in grades], dtype=object)
    # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
    table.to_csv(
        destination.staged(book.csv),
        index=False,
        encoding="utf-8-sig",
        errors="replace",
        lineterminator="\r\n",
    )
    destination.staged(book.html).write_bytes(render("class.html.j2", book=book, folder=folder.name))
    return book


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
