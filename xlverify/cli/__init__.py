"""The command line: arguments in, calls to the public API, exit code out."""

import contextlib
import glob
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import xlverify
from xlverify.api.process import take_over_streams, tune_for_many_cells
from xlverify.cli import console
from xlverify.cli.arguments import language_in, parse
from xlverify.text import reason_for, say, speaking
from xlverify.text.errors import InputError

if TYPE_CHECKING:
    from xlverify.checks.verification import Verification

BAD_INPUT, INTERRUPTED = 2, 130

Options = dict[str, Any]
# The exit code, and the page that --open shows.
Outcome = tuple[int, Path | None]


def run() -> NoReturn:
    tune_for_many_cells()
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.default_int_handler)
    take_over_streams()
    code = main(sys.argv[1:])
    # All is written and closed. Unloading numpy and openpyxl would add a tenth to a short run.
    os._exit(code)


def main(arguments: Sequence[str]) -> int:
    try:
        with speaking(language_in(arguments)):
            options = parse(arguments)
            command, as_json, to_open = (
                options.pop("command"),
                options.pop("json", False),
                options.pop("open", False),
            )
            code, page = _COMMANDS[command](options, as_json)
    except InputError as error:
        console.show_error(error)
        return BAD_INPUT
    except (KeyboardInterrupt, BrokenPipeError):
        return INTERRUPTED
    except OSError as error:
        console.show_error(reason_for(error))
        return BAD_INPUT
    if to_open and page:
        import webbrowser

        webbrowser.open(page.resolve().as_uri())
    return code


def call(command: str, file: str, options: Options) -> "Verification":
    result: Verification = getattr(xlverify, command)(file, **options)
    return result


def _results(command: str, files: list[str], options: Options) -> "Iterator[Verification | InputError]":
    from xlverify.api.workers import WorkerLost, in_parallel, standing_by

    if len(files) == 1:
        with standing_by("xlverify.report.plots"):
            yield call(command, files[0], options)
        return
    if "-" in files or "name" in options:
        raise InputError(say("cli.one_table_only"))
    jobs = [(command, file, options) for file in files]
    with contextlib.closing(in_parallel(call, jobs)) as results:
        for done, (file, result) in enumerate(zip(files, results, strict=True), 1):
            if isinstance(result, WorkerLost):
                result = InputError(say("cli.lost"))
            is_unnamed = isinstance(result, InputError) and Path(file).name not in str(result)
            yield InputError(f"{file}: {result}") if is_unnamed else result
            console.show_progress(done, len(files))


def _expanded(names: Sequence[str]) -> list[str]:
    """Windows' shells leave *.xlsx to the program. Excel's lock files, ~$*.xlsx, are not meant."""
    files = []
    for name in names:
        is_pattern = bool(set("*?") & set(name)) and not os.path.exists(name)  # noqa: PTH110
        matches = glob.glob(name.replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        files += sorted(match for match in matches if not Path(match).name.startswith("~$")) or [name]
    return list(dict.fromkeys(files))


def _on_each_file(command: str) -> Callable[[Options, bool], Outcome]:
    def handle(options: Options, as_json: bool) -> Outcome:
        from xlverify.text.findings import EXIT_CODES, worst

        files = _expanded(options.pop("files"))
        verdicts, pages, has_bad_input = [], [], False
        for result in _results(command, files, options):
            if isinstance(result, InputError):
                console.show_error(result)
                has_bad_input = True
                continue
            verdicts.append(result.verdict)
            pages.append(result.html)
            if as_json:
                console.show_json(result.as_json())
            elif len(files) == 1 or result.problems or result.theta is None:
                console.show_summary(result)
            else:
                console.show_verdict(result, result.html)
                console.show_left_out(result.findings)
        return BAD_INPUT if has_bad_input else EXIT_CODES[worst(verdicts)], next(iter(pages), None)

    return handle


def _demo(options: Options, as_json: bool) -> Outcome:
    demo = xlverify.demo(options.pop("lessons", ()), progress=console.show_progress, **options)
    for shown in demo.lessons:
        for result in shown.results:
            if as_json:
                console.show_json({"lesson": shown.name, **result.as_json()})
            else:
                remark = "" if result.verdict == "verified" or not shown.is_as_meant else say("cli.as_meant")
                console.show_verdict(result, f"{result.workbook} {remark}".strip())
    if not as_json:
        console.show(say("cli.start_here", page=demo.index))
    return demo.exit_code, demo.index


def _assign(options: Options, as_json: bool) -> Outcome:
    assignment = xlverify.assign(**options, progress=console.show_progress)
    for variant in assignment.variants:
        if as_json:
            console.show_json(variant.as_json())
        elif variant.verdict != "verified":
            console.show(f"{variant.id}: {variant.findings[0].message}")
    if not as_json:
        text = say("cli.assigned", count=len(assignment.variants), folder=assignment.folder)
        console.show(f"{say(f'checks.verdict.{assignment.verdict}')}: {text}", word=assignment.verdict)
        console.show_left_out(assignment.remarks)
    return assignment.exit_code, assignment.folder


def _grade(options: Options, as_json: bool) -> Outcome:
    options["submissions"] = _expanded(options["submissions"])
    book = xlverify.grade(**options, progress=console.show_progress)
    if as_json:
        for grade in book.grades:
            console.show_json(grade.as_json())
    else:
        with speaking(book.language):
            console.show_gradebook(book)
    return 0, book.html


def _complexity(options: Options, as_json: bool) -> Outcome:
    measured = xlverify.complexity(**options)
    if as_json:
        console.show_json(measured.as_json())
    else:
        console.show_table([measured.table.header, *measured.table.rows])
        console.show(say("cli.start_here", page=measured.html))
    return 0, measured.html


_COMMANDS = {
    "assign": _assign,
    "grade": _grade,
    "complexity": _complexity,
    "demo": _demo,
    "build": _on_each_file("build"),
    "verify": _on_each_file("verify"),
}
