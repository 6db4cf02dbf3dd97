"""assignment.json: all that grading needs, and the digests of the files that were written with it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.version import FORMAT_VERSION, VERSION

NAME = "assignment.json"


@dataclass(frozen=True)
class Manifest:
    # A digest of the table, the options and the seed.
    identity: str
    language: str
    recipe: Mapping[str, Any]
    roster: list[str]
    # By ID: the name, X and y of everyone who was ever given a handout here.
    students: Mapping[str, Mapping[str, Any]]
    files: Mapping[str, str]

    def as_bytes(self) -> bytes:
        return json.dumps(
            {"format": FORMAT_VERSION, "xlverify": VERSION, **vars(self)}, ensure_ascii=False
        ).encode()

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            entries = json.loads((folder / NAME).read_bytes())
            if entries["format"] <= FORMAT_VERSION:
                return cls(
                    *(
                        entries[key]
                        for key in ("identity", "language", "recipe", "roster", "students", "files")
                    )
                )
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(say("classroom.not_an_assignment", folder=folder, file=NAME)) from None
        raise InputError(say("files.newer_format", file=folder / NAME, version=entries.get("xlverify")))
