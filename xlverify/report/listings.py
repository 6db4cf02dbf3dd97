"""The tables and sentences about the checks themselves, for either kind of report."""

from itertools import groupby

from xlverify.checks.exhibits import Listing
from xlverify.checks.verification import EngineRun, Step, Verification
from xlverify.text import say
from xlverify.text.figures import figure, some_of

MOST_LISTED = 200
_MOST_CHECKS = 1000


def checks(result: Verification) -> Listing:
    """A row for each block on each engine. Columns that would be empty are left out."""
    keys = ("step", "cells", "engine", "as_delivered", "after_edit", "error", "allowed", "digits")
    rows = [
        _checks_of(step, run)
        for step in result.steps[:_MOST_CHECKS]
        for run in result.runs
        if step.name in run.outcomes
    ]
    kept = [at for at in range(len(keys)) if any(row[at] for row in rows)]
    header = [say(f"report.{keys[at]}") for at in kept]
    return Listing(
        header, [[row[at] for at in kept] for row in rows], text_columns=sum(at < 5 for at in kept)
    )


def _checks_of(step: Step, run: EngineRun) -> list[str]:
    outcome, live = run.outcomes[step.name], (run.live_outcomes or {}).get(step.name)
    return [
        step.name if step.name != step.place else "",
        step.place,
        run.program or "",
        *(say(f"checks.status.{each.status}") if each else "" for each in (outcome, live)),
        *(figure(size, 2) if outcome.allowed else "" for size in (outcome.error, outcome.allowed)),
        f"{run.results[step.name]:.1f}" if step.name in run.results else "",
    ]


def _was_edited(result: Verification) -> bool:
    return any(run.live_outcomes is not None for run in result.runs)


def left_out(result: Verification) -> Listing:
    by_reason = groupby(sorted(result.left_out, key=lambda entry: entry[1]), lambda entry: entry[1])
    rows = [[reason, some_of([row for row, _ in entries], MOST_LISTED)] for reason, entries in by_reason]
    return Listing([say("report.reason"), say("report.rows_in_file")], rows[:MOST_LISTED], text_columns=2)


def provenance(result: Verification) -> list[str]:
    sentences = []
    for run in result.runs:
        if not run.program:
            sentences.append(say("report.did_not_run", engine=run.engine))
            continue
        key = "report.read_stored" if run.engine == "saved" else "report.calculated"
        sentence = say(key, program=run.program, agreeing=run.agreeing, count=len(run.outcomes))
        if run.results:
            sentence += " " + say("report.compared", count=len(run.results))
        if run.live_outcomes is not None:
            sentence += " " + say("report.followed", agreeing=run.followed, count=len(run.live_outcomes))
        sentences.append(sentence)
    has_excel_values = any(run.engine == "saved" and run.program for run in result.runs)
    return [
        *sentences,
        say("report.not_checked" if _was_edited(result) else "report.not_edited"),
        say("report.excel_values" if has_excel_values else "report.no_excel"),
    ]
