"""Text files: from bytes to rows of cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from charset_normalizer import from_bytes

from xlverify.tables.cells import RawRows, Row
from xlverify.tables.kinds import is_value
from xlverify.tables.limits import MAX_FILE_ROWS, check_shape
from xlverify.text import say
from xlverify.text.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp949", "cp1252"]
_SEPARATORS = "\t;,|"  # of two that do equally well the earlier wins, as the comma may be a decimal mark
_SAMPLE_CHARACTERS = 64_000
_SAMPLE_CELLS = 300

_CONTROL = re.compile("[\x01-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_FORMAT = re.compile(
    r"\s*(?:%PDF|<\?xml|<!doctype|<html|<table|<meta|\{\s*\"|\[\s*[{\[]|\{\\rtf)", re.I
)
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?(?=[\r\n])', re.I)
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_WIDE_GAP = re.compile(r"\s{2,}")


def read_text(data: bytes, source: str, encoding: str | None) -> RawRows:
    text, encoding = _decode(data, source, encoding)
    if len(_CONTROL.findall(text[:4000])) > 2 or _OTHER_FORMAT.match(text):
        raise InputError(say("data.not_a_table", source=source))
    # Python's csv module doubles the carriage return when Windows programs forget newline="".
    text = text.removeprefix("\ufeff").replace("\r\r\n", "\n")
    if declared := _DECLARED_SEPARATOR.match(text):
        text = text[declared.end() :]
    separator = declared[1] if declared else _choose_separator(text)
    rows = _split_aligned(text) if separator == " " else _split(text, separator, source)
    layouts = {
        ",": say("data.layout.commas"),
        ";": say("data.layout.semicolons"),
        "\t": say("data.layout.tabs"),
        " ": say("data.layout.spaces"),
        None: say("data.layout.one_column"),
    }
    layout = layouts.get(separator) or say("data.layout.other", separator=separator)
    name = encoding.upper().replace("_", "-")
    hint = "" if text.isascii() else say("data.hint.encoding", encoding=name)
    return RawRows(rows, separator, say("data.read.text", encoding=name, layout=layout), hint)


def _decode(data: bytes, source: str, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        # Columns of symbols look like noise to the library, so no reading is rejected for that.
        readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False)
        # They come best first, but bytes are not valid UTF-8 by accident.
        best = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
        if best is None:
            raise InputError(say("data.not_a_table", source=source))
        return str(best), best.encoding
    try:
        return data.decode(encoding), encoding
    except LookupError:
        raise InputError(say("data.unknown_encoding", encoding=encoding)) from None
    except UnicodeError:
        raise InputError(say("data.wrong_encoding", source=source, encoding=encoding)) from None


def _split(text: str, separator: str | None, source: str, strict: bool = False) -> list[Row]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator or "\x1f", skipinitialspace=True, strict=strict)
    rows: list[Row] = []
    try:
        # Tuples of text drop out of garbage collection, which would otherwise take as long as the reading.
        rows.extend(map(tuple, islice(reader, MAX_FILE_ROWS + 1)))
        if len(rows) > MAX_FILE_ROWS:
            # Excel saves rows that were only formatted, sometimes a million of them.
            check_shape(source, len(rows) * any(map(any, reader)), 0, MAX_FILE_ROWS)
    except csv.Error:
        raise InputError(say("data.open_quote", source=source, row=len(rows) + 1)) from None
    if reader.line_num > len(rows) and not strict:
        # A cell spans lines. Make sure that it is not a stray quote that has swallowed rows.
        return _split(text, separator, source, strict=True)
    return rows


def _choose_separator(text: str) -> str | None:
    """The separator that leaves the most characters in cells that are numbers or dates."""
    lines = [line for line in text[:_SAMPLE_CHARACTERS].splitlines()[:200] if line.strip()]
    candidates = {
        separator: [
            row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(row) > 1
        ]
        for separator in _SEPARATORS
    }
    candidates[" "] = [_words(line) for line in lines if _is_aligned(line)]
    # Titles and notes may be most of a short file's lines, but hardly three in four.
    candidates = {separator: rows for separator, rows in candidates.items() if 4 * len(rows) > len(lines)}
    if not candidates:
        return None
    scores = {separator: (_value_characters(rows), len(rows)) for separator, rows in candidates.items()}
    best = max(scores, key=scores.__getitem__)
    characters, split_lines = scores[best]
    if not characters and 2 * split_lines <= len(lines):
        return None
    # Under a single heading, 1,5 is one number.
    if best == "," and "," not in lines[0] and all(map(is_value, lines[1:])):
        return None
    return best


def _value_characters(rows: list[list[str]]) -> float:
    """An estimate from the last rows, which are below any titles."""
    last = rows[-max(5, _SAMPLE_CELLS // len(rows[len(rows) // 2])) :]
    characters = sum(len(cell.strip()) for row in last for cell in row[:_SAMPLE_CELLS] if is_value(cell))
    return characters * len(rows) / len(last)


def _is_aligned(line: str) -> bool:
    """A single space also stands within a name, so it separates only where there are two values."""
    if " " not in line or "\t" in line:
        return False
    values = len(list(islice(filter(is_value, _words(line)), 2)))
    return values == 2 or (values == 1 and bool(_WIDE_GAP.search(line.strip())))


def _words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [bare or inside.replace('""', '"') for inside, bare in _WORD.findall(line)]


def _split_aligned(text: str) -> list[Row]:
    """Split at every space, or only at wide gaps where names and headings have spaces of their own."""
    lines = [line.strip().removeprefix("# ") for line in text.splitlines()]
    sample = [line for line in lines[:200] if _is_aligned(line)] or lines[:1]
    by_gaps = [_WIDE_GAP.split(line) for line in sample]
    pieces = (cell.split() for row in by_gaps for cell in row if " " in cell and not is_value(cell))
    gaps_suffice = min(map(len, by_gaps)) > 1 and not any(all(map(is_value, words)) for words in pieces)
    width = Counter(map(len, by_gaps if gaps_suffice else map(_words, sample))).most_common(1)[0][0]

    def split(line: str) -> list[str]:
        words = _words(line)
        if len(words) <= width and not gaps_suffice:
            return words
        cells = [cell.strip('"') for cell in _WIDE_GAP.split(line)]
        return cells if len(cells) == width or (gaps_suffice and len(words) != width) else words

    return [split(line) for line in lines]
