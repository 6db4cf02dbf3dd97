"""The command line's grammar and help."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from xlverify.cli import console
from xlverify.design.settings import METHODS
from xlverify.engines import ENGINES
from xlverify.models import MODELS
from xlverify.text import LANGUAGES, knows, say
from xlverify.text.errors import InputError
from xlverify.version import VERSION

MANY: dict[str, Any] = {"action": "append"}
SWITCH: dict[str, Any] = {"action": "store_true"}

# Each group of options, with what argparse needs to know. The help is in the catalogue.
GROUPS: dict[str, dict[str, dict[str, Any]]] = {
    "columns": {
        "--y": {"metavar": "COL"},
        "--x": {"metavar": "COL", **MANY},
        "--categorical": {"metavar": "COL", **MANY},
        "--no-intercept": {"dest": "intercept", "action": "store_false"},
        "--degree": {"metavar": "D"},
        "--predict": {"metavar": "V[,V...]", **MANY},
    },
    "model": {
        "--model": {"metavar": "|".join(MODELS)},
        "--method": {"metavar": "|".join(METHODS)},
        "--digits": {"metavar": "N"},
        "--sklearn": SWITCH,
        "--standardize": SWITCH,
        "--guess": {"metavar": "V,V,...", **MANY},
        "--true-theta": {"metavar": "V,V,..."},
    },
    "descent": {
        "--learning-rate": {"metavar": "R"},
        "--epochs": {"metavar": "N"},
        "--start": {"metavar": "V,V,..."},
    },
    "others": {
        "--alpha": {"metavar": "A"},
        "--l1-ratio": {"metavar": "R"},
        "--positive": {"metavar": "LABEL"},
        "--time": {"metavar": "COL"},
        "--lags": {"metavar": "K"},
        "--trend": SWITCH,
        "--season": {"metavar": "S"},
        "--horizon": {"metavar": "H"},
    },
    "reading": {
        "--sheet": {"metavar": "NAME"},
        "--encoding": {"metavar": "NAME"},
        "--decimal": {"metavar": "point|comma"},
        "--date-order": {"metavar": "dmy|mdy|ymd"},
        "--header": {"action": argparse.BooleanOptionalAction},
        "--keep-rows": {"metavar": "ROWS", **MANY},
        "--drop-rows": {"metavar": "ROWS", **MANY},
    },
    "ranges": {option: {"metavar": "RANGE"} for option in ("--x-range", "--y-range", "--theta-range")},
    "class": {
        "--count": {"metavar": "N"},
        "--roster": {"metavar": "FILE"},
        "--rows": {"metavar": "N"},
        "--seed": {"metavar": "S"},
    },
    "exercise": {
        "--model": {"metavar": "linear|ridge"},
        "--method": {"metavar": "normal|gd"},
        "--alpha": {"metavar": "A"},
        "--learning-rate": {"metavar": "R"},
        "--start": {"metavar": "V,V,..."},
        "--digits": {"metavar": "N"},
    },
    "naming": {"--name": {"metavar": "NAME"}},
    "heading": {"--title": {"metavar": "TEXT"}, "--introduction": {"metavar": "TEXT"}},
    "engines": {"--engine": {"metavar": "|".join(ENGINES), **MANY}},
    "output": {
        "--out": {"metavar": "DIR"},
        "--lang": {"metavar": "|".join(LANGUAGES)},
        "--json": SWITCH,
        "--open": SWITCH,
    },
}

# Each command's positional arguments, as (name, metavar, count), and its groups of options.
COMMANDS: dict[str, tuple[list[tuple[str, str, Any]], list[str]]] = {
    "demo": ([("lessons", "LESSON", "*")], ["engines", "output"]),
    "build": (
        [("files", "DATA", "+")],
        ["columns", "model", "descent", "others", "reading", "naming", "heading", "engines", "output"],
    ),
    "verify": ([("files", "BOOK.xlsx", "+")], ["ranges", "engines", "output"]),
    "assign": (
        [("data", "DATA", None)],
        ["class", "columns", "exercise", "reading", "heading", "engines", "output"],
    ),
    "grade": (
        [("assignment", "ASSIGNMENT_DIR", None), ("submissions", "SUBMISSION", "+")],
        ["engines", "output"],
    ),
    "complexity": ([], ["output"]),
}


# argparse words its errors in English only, so they are recognised and worded again.
_USAGE_ERRORS = {
    "unknown": r"unrecognized arguments: (?P<names>.*)",
    "missing": r"the following arguments are required: (?P<names>.*)",
    "no_value": r"argument (?P<name>\S+): expected one argument",
    "unwanted_value": r"argument (?P<name>\S+): ignored explicit argument (?P<value>.*)",
    "no_command": r"argument COMMAND: invalid choice: (?P<value>.*)\s\(choose from (?P<choices>.*)\)",
}


class _OneValue(argparse.Action):
    """argparse's own action would silently keep the last of several values."""

    def __call__(self, parser: Any, options: argparse.Namespace, value: Any, name: str | None = None) -> None:
        earlier = getattr(options, self.dest, value)
        if earlier != value:
            parser.error(say("cli.parser.repeated", name=name, first=earlier, second=value))
        setattr(options, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **details: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            formatter_class=formatter,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
            add_help=False,
            **details,
        )
        self.register("action", None, _OneValue)

    def add_help_option(self) -> "argparse._ArgumentGroup":
        section = self.add_argument_group(say("cli.parser.options"))
        section.add_argument("-h", "--help", action="help", help=say("cli.parser.help"))
        return section

    def format_help(self) -> str:
        return super().format_help().replace("usage:", say("cli.parser.usage"), 1)

    def print_help(self, file: Any = None) -> None:
        console.show(self.format_help().rstrip())

    def error(self, message: str) -> NoReturn:
        for key, pattern in _USAGE_ERRORS.items():
            if match := re.fullmatch(pattern, message, re.S):
                message = say(f"cli.parser.{key}", **match.groupdict())
                break
        raise InputError(say("cli.usage_error", message=message, command=self.prog))


def parse(arguments: Sequence[str]) -> dict[str, Any]:
    """Only the options that were given, under the names that the Python API uses."""
    parser = Parser(prog="xlverify", description=say("cli.about"), epilog=say("cli.examples"))
    commands = parser.add_subparsers(
        dest="command", metavar="COMMAND", title=say("cli.groups.commands"), required=True
    )
    general = parser.add_help_option()
    general.add_argument(
        "--version", action="version", version=f"xlverify {VERSION}", help=say("cli.parser.version")
    )
    general.add_argument("--lang", help=say("cli.options.lang"), **GROUPS["output"]["--lang"])
    for command, (positionals, groups) in COMMANDS.items():
        about = say(f"cli.{command}.about")
        usage = [
            "%(prog)s",
            *(_usage(metavar, count) for _, metavar, count in positionals),
            f"[{say('cli.parser.options')}]",
        ]
        own = commands.add_parser(
            command, help=about, description=about, usage=" ".join(usage), prog=f"xlverify {command}"
        )
        own.epilog = say(f"cli.{command}.examples")
        section = own.add_argument_group(say("cli.parser.positionals"))
        for name, metavar, count in positionals:
            section.add_argument(name, metavar=metavar, nargs=count, help=say(f"cli.{command}.{name}"))
        for group in groups:
            section = own.add_argument_group(say(f"cli.groups.{group}"))
            for option, details in GROUPS[group].items():
                keys = (f"cli.{command}.{option[2:]}", f"cli.options.{option[2:]}")
                section.add_argument(
                    option, help=say(next(filter(knows, keys))).replace("%", "%%"), **details
                )
        own.add_help_option()
    return vars(parser.parse_args(_joined_negatives(arguments) or ["--help"]))


def _usage(metavar: str, count: str | None) -> str:
    return {"*": f"[{metavar}...]", "+": f"{metavar}..."}.get(count or "", metavar)


def _joined_negatives(arguments: Sequence[str]) -> list[str]:
    """argparse would take the -5,3 of `--predict -5,3` for an option."""
    joined: list[str] = []
    for argument in arguments:
        if joined and re.match(r"-\.?\d", argument) and re.fullmatch(r"--[\w-]+", joined[-1]):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def language_in(arguments: Sequence[str]) -> str:
    """Needed before parsing, since help and usage errors are in that language too."""
    chosen = re.findall(r"\0--lang[=\0]([^\0]*)", "\0" + "\0".join(arguments))
    return str(chosen[-1]) if chosen else "en"
