"""What the command line prints."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TextIO

from xlverify.text import say
from xlverify.text.figures import display_width, figure

if TYPE_CHECKING:
    from xlverify.checks.verification import Verification
    from xlverify.classroom.grades import Gradebook
    from xlverify.text.findings import Finding

_COLOURS = {"verified": "32", "mismatch": "31", "unreliable": "33", "unchecked": "36", "error": "31"}
_MOST_FINDINGS = 8
# Text from a user's file must not be able to steer the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PLAIN = {
    "θ": "theta",
    "−": "-",
    "–": "-",
    "×": "x",
    "…": "...",
    "ᵀ": "'",
    "⁻¹": "^-1",
    "²": "^2",
    "α": "alpha",
}


def show(text: str, stream: TextIO | None = None, word: str = "") -> None:
    """Print a line on any console, with the word that starts it in its colour."""
    stream = stream or sys.stdout
    text, encoding = _CONTROL.sub("?", text), stream.encoding or "utf-8"
    for symbol, plain in _PLAIN.items():
        if not symbol.encode(encoding, "ignore"):
            text = text.replace(symbol, plain)
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    has_colour = os.name != "nt" or "WT_SESSION" in os.environ
    if word and has_colour and stream.isatty() and not os.environ.get("NO_COLOR"):
        head, colon, rest = text.partition(":")
        text = f"\033[1;{_COLOURS[word]}m{head}\033[0m{colon}{rest}"
    print(text, file=stream, flush=True)


def show_error(message: object) -> None:
    with suppress(OSError):  # the exit code still tells
        show(f"xlverify: {message}", sys.stderr, "error")


def show_json(record: dict[str, Any]) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        line = say("cli.progress", done=done, total=total)
        print(line if done < total else " " * display_width(line), end="\r", file=sys.stderr, flush=True)
    elif total >= 20 and done * 10 // total > (done - 1) * 10 // total:
        show(say("cli.progress", done=done, total=total), sys.stderr)


def show_verdict(result: "Verification", subject: object = "") -> None:
    show(f"{say(f'checks.verdict.{result.verdict}')}: {subject or result.headline}", word=result.verdict)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = (text + " " * (width - display_width(text)) for text, width in zip(row, widths, strict=True))
        show("  " + "  ".join(padded).rstrip().replace("−", "-"))


def show_summary(result: "Verification") -> None:
    show_verdict(result)
    rows = [(say("cli.rows"), str(result.rows))] if result.rows else []
    rows += [
        (f"θ {say('common.intercept') if term == 'intercept' else term}", figure(value, 12))
        for term, value in zip(result.terms, result.theta or (), strict=False)
    ]
    for label, values in (("predictions", result.predictions), ("forecast", result.forecast)):
        if values:
            rows.append((say(f"cli.{label}"), ", ".join(figure(value, 10) for value in values)))
    rows += [(say("cli.workbook"), str(result.workbook)), (say("cli.report"), str(result.html))]
    show_table(rows)
    _show_findings([finding.message for finding in result.findings if finding.code != "rows-dropped"])
    show_left_out(result.findings)


def show_left_out(findings: Sequence["Finding"]) -> None:
    for finding in findings:
        if finding.code == "rows-dropped":
            show(f"  - {finding.message}")


def show_gradebook(book: "Gradebook") -> None:
    show(book.summary)
    show_table([(say("cli.gradebook"), str(book.csv)), (say("cli.report"), str(book.html))])
    notes = [
        f"{grade.id or grade.file_name}: {note.message}" for grade in book.grades for note in grade.notes
    ]
    _show_findings(list(dict.fromkeys(notes)))


def _show_findings(messages: Sequence[str]) -> None:
    for message in messages[:_MOST_FINDINGS]:
        show(f"  - {message}")
    if len(messages) > _MOST_FINDINGS:
        show("  " + say("cli.more_findings", count=len(messages) - _MOST_FINDINGS))
