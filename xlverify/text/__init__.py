"""Every sentence that a user reads: one catalogue per language, one TOML file per subject.

The key "data.not_a_number" is the entry `not_a_number` of `<language>/data.toml`.
"""

import errno
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from xlverify.text.errors import InputError

LANGUAGES = ("en", "ko")

_language: ContextVar[str] = ContextVar("language", default="en")


def language() -> str:
    return _language.get()


@contextmanager
def speaking(lang: str) -> Iterator[None]:
    """Make `say` use this language inside the block."""
    if lang not in LANGUAGES:
        raise InputError(say("options.choice", option="--lang", value=lang, choices=", ".join(LANGUAGES)))
    token = _language.set(lang)
    try:
        yield
    finally:
        _language.reset(token)


def say(key: str, /, **values: object) -> str:
    """The catalogue's text for a key, with its {placeholders} filled in."""
    return entries(language(), key.partition(".")[0])[key].format(**values)


def reason_for(error: OSError) -> str:
    """The system's own words are used only for the rare errors that the catalogue lacks."""
    key = f"files.system.{errno.errorcode.get(error.errno or 0)}"
    return say(key) if knows(key) else error.strerror or str(error)


def knows(key: str) -> bool:
    return key in entries(language(), key.partition(".")[0])


@cache
def entries(lang: str, subject: str) -> dict[str, str]:
    path = Path(__file__).parent / lang / f"{subject}.toml"
    return dict(_flatten(subject, tomllib.loads(path.read_text(encoding="utf-8"))))


def _flatten(prefix: str, table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(f"{prefix}.{name}", value)
        else:
            yield f"{prefix}.{name}", value
