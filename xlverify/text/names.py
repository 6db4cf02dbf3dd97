"""Users' text, made fit for a file's name or a cell."""

import re

_NOT_IN_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]+')
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)
_NOT_FOR_CELLS = re.compile(r"[\x00-\x20\x7f\ud800-\udfff\ufffe\uffff]+")
LONGEST_NAME = 200


def file_stem(text: str) -> str:
    """A name that every file system accepts."""
    stem = _NOT_IN_NAMES.sub("_", text).encode()[:180].decode(errors="ignore").strip(" .") or "_"
    return f"_{stem}" if _RESERVED_ON_WINDOWS.fullmatch(stem) else stem


def cell_text(text: str, longest: int = LONGEST_NAME) -> str:
    """Text that every spreadsheet can store, on one line."""
    return _NOT_FOR_CELLS.sub(" ", text).strip()[:longest]
