"""Which rows to set aside: the summaries, as far as the user has not said otherwise."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from xlverify.tables.limits import MAX_FILE_ROWS
from xlverify.tables.summaries import judge_rows
from xlverify.tables.table import Column
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.text.options import as_list


class RowChoice(NamedTuple):
    """Reasons, by row number."""

    set_aside: Mapping[int, str]
    doubtful: Mapping[int, str]


def choose_rows(
    columns: Sequence[Column], formula_rows: Collection[int], keep: object, drop: object
) -> RowChoice:
    place = columns[0].place
    numbers = place.row_numbers.tolist()
    judged = {numbers[at]: judgement for at, judgement in judge_rows(columns, formula_rows).items()}
    doubtful = {row for row, judgement in judged.items() if not judgement.is_certain}
    kept, dropped = (
        _rows_named(option, given, numbers, doubtful, place.source)
        for option, given in (("--keep-rows", keep), ("--drop-rows", drop))
    )
    if kept & dropped:
        raise InputError(say("data.summary.kept_and_dropped", row=min(kept & dropped)))
    set_aside = {row: judged[row].reason for row in judged.keys() - doubtful - kept}
    return RowChoice(
        set_aside | dict.fromkeys(dropped, say("data.skipped.dropped")),
        {row: judged[row].reason for row in sorted(doubtful - kept - dropped)},
    )


def _rows_named(option: str, given: object, numbers: list[int], doubtful: set[int], source: str) -> set[int]:
    named: set[int] = set()
    for piece in (each.strip() for entry in as_list(given) for each in str(entry).split(",")):
        if piece.lower() == "doubtful":
            named |= doubtful
            continue
        span = re.fullmatch(r"(\d{1,7})(?: ?[-~:] ?(\d{1,7}))?", piece)
        if not span:
            raise InputError(say("data.summary.bad_rows", option=option, value=piece))
        first, last = sorted([int(span[1]), int(span[2] or span[1])])
        rows = set(range(first, min(last, MAX_FILE_ROWS) + 1)).intersection(numbers)
        if not rows:
            raise InputError(say("data.summary.no_such_row", option=option, row=piece, source=source))
        named |= rows
    return named
