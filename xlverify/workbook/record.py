"""The record in a workbook's own cells: its format version and its recipe, one JSON value per row."""

import json
from collections.abc import Mapping
from typing import Any

from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.version import FORMAT_VERSION, VERSION
from xlverify.workbook.package import Package

NAME = "xlverify_record"


def rows(entries: Mapping[str, Any]) -> list[tuple[str, str]]:
    stamped = {"format": FORMAT_VERSION, "xlverify": VERSION, **entries}
    # Programs disagree on whether _x0041_ in a cell means A.
    return [
        (key, json.dumps(value, ensure_ascii=False).replace("_x", r"\u005fx"))
        for key, value in stamped.items()
    ]


def read(package: Package) -> dict[str, Any] | None:
    """None for a workbook that xlverify did not write."""
    area = package.names.get(NAME)
    if area is None:
        return None
    texts = package.stored(area).texts
    try:
        entries = {
            texts[row, 0]: json.loads(texts[row, 1]) for row in range(area.height) if (row, 0) in texts
        }
        is_newer = entries["format"] > FORMAT_VERSION
    except (KeyError, TypeError, ValueError):
        raise damaged(package) from None
    if is_newer:
        raise InputError(say("files.newer_format", file=package.path.name, version=entries.get("xlverify")))
    return entries


def damaged(package: Package) -> InputError:
    return InputError(say("files.damaged_record", file=package.path.name, place=package.names[NAME]))
