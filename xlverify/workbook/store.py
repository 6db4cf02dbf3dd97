"""Put values into the sheets of a saved workbook.

openpyxl stores no results for formulas and is slow on large blocks, so it writes only the
structure. Every number arrives here, at full precision, straight into the sheet's XML.
"""

import io
import re
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from html import escape
from itertools import cycle, pairwise
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xlverify.workbook.area import ERRORS, Area, Grid, column_letters, column_number, decimal_texts
from xlverify.workbook.chart_values import with_values

# The stored values are ours, and must never pass for Excel's.
_SIGNATURE = (
    b'<Properties xmlns="http://schemas.openxmlformats.org/officeDocument/2006/extended-properties">'
    b"<Application>xlverify</Application></Properties>"
)
_CELLS_AT_ONCE, _FEW_ROWS = 100_000, 64
_ROW = re.compile(r'<row r="(\d+)"([^>]*?)(?:/>|>(.*?)</row>)', re.S)
CELL = re.compile(r'<c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*?(?:/>|>(.*?)</c>)', re.S)
_FORMULA = re.compile(r"<f[ >].*</f>", re.S)


class Filling(NamedTuple):
    area: Area
    contents: Grid
    # openpyxl's style numbers, in a shape that broadcasts to the area.
    styles: NDArray[Any]


class Template:
    """A workbook as openpyxl saved it, taken apart once so that it can be filled many times."""

    def __init__(self, saved: bytes, titles: Sequence[str]) -> None:
        with zipfile.ZipFile(io.BytesIO(saved)) as archive:
            self._parts = {name: archive.read(name) for name in archive.namelist()} | {
                "docProps/app.xml": _SIGNATURE
            }
        names = {f"xl/worksheets/sheet{number}.xml": title for number, title in enumerate(titles, 1)}
        self._sheets = {name: _Sheet(title, self._parts[name].decode()) for name, title in names.items()}

    def filled(self, fillings: Sequence[Filling], *, is_draft: bool) -> bytes:
        """A draft is only for an engine, so it has no labels and is not compressed."""
        result, method = io.BytesIO(), zipfile.ZIP_STORED if is_draft else zipfile.ZIP_DEFLATED
        with zipfile.ZipFile(result, "w", method, compresslevel=1) as archive:
            for name, content in self._parts.items():
                with archive.open(name, "w") as member:
                    if sheet := self._sheets.get(name):
                        own = [filling for filling in fillings if filling.area.sheet == sheet.title]
                        _write_while_making(member, sheet.chunks(own, with_labels=not is_draft))
                    elif name.startswith("xl/charts/chart") and not is_draft:
                        member.write(with_values(content.decode(), partial(_contents_at, fillings)).encode())
                    else:
                        member.write(content)
        return result.getvalue()


def _contents_at(fillings: Sequence[Filling], area: Area) -> Grid:
    whole = next(filling for filling in fillings if filling.area.overlap(area) == area)
    return Grid(whole.contents.numbers[whole.area.window(area)])


def _write_while_making(member: IO[bytes], chunks: Iterator[str]) -> None:
    """zlib lets other threads run, so a large chunk is compressed while the next is being made."""
    with ThreadPoolExecutor(1) as compressor:
        pending = None
        for chunk in map(str.encode, chunks):
            if pending:
                pending.result()
            pending = compressor.submit(member.write, chunk) if len(chunk) > _CELLS_AT_ONCE else None
            if not pending:
                member.write(chunk)
        if pending:
            pending.result()


class _Sheet:
    def __init__(self, title: str, xml: str) -> None:
        start, end = xml.index("<sheetData>") + len("<sheetData>"), xml.index("</sheetData>")
        self.title, self._head, self._tail = title, xml[:start], xml[end:]
        self._heights: dict[int, str] = {}
        self._labels: dict[int, dict[int, str]] = {}
        self._formulas: dict[int, dict[int, str]] = defaultdict(dict)
        for row in _ROW.finditer(xml, start, end):
            number = int(row[1])
            self._heights[number], self._labels[number] = row[2], {}
            for cell in CELL.finditer(row[3] or ""):
                if formula := _FORMULA.search(cell[0]):
                    self._formulas[number][column_number(cell[1])] = formula[0]
                else:
                    self._labels[number][column_number(cell[1])] = cell[0]

    def chunks(self, fillings: Sequence[Filling], with_labels: bool) -> Iterator[str]:
        """Rows with labels, formulas or text are made cell by cell, and the runs between them in bulk."""
        rows = {number: dict(cells) if with_labels else {} for number, cells in self._labels.items()}
        for area, contents, styles in fillings:
            is_mixed = area.height <= _FEW_ROWS or len(styles) > 1
            odd = (
                range(area.height)
                if is_mixed
                else np.flatnonzero(np.isnan(contents.numbers).any(axis=1)).tolist()
            )
            for down in odd:
                rows.setdefault(area.row + down, {})
        numbers = sorted(rows)
        for filling in fillings:
            area = filling.area
            self._fill_cells(
                filling,
                numbers[bisect_left(numbers, area.row) : bisect_left(numbers, area.last_row + 1)],
                rows,
            )

        height = max([*numbers, *(each.area.last_row for each in fillings)])
        width = max(
            [
                *(max(cells, default=1) for cells in rows.values()),
                *(each.area.last_column for each in fillings),
            ]
        )
        pieces = [
            re.sub(
                r'<dimension ref="[^"]*"',
                f'<dimension ref="{Area("", 1, 1, height, width).cells()}"',
                self._head,
            )
        ]
        long = sorted(
            (each for each in fillings if each.area.height > _FEW_ROWS), key=lambda each: each.area.column
        )
        ends = {edge for each in long for edge in (each.area.row, each.area.last_row + 1)}
        for top, stop in pairwise(sorted({*rows, *(number + 1 for number in rows), *ends})):
            if top in rows:
                cells = "".join(xml for _, xml in sorted(rows[top].items()))
                pieces.append(f'<row r="{top}"{self._heights.get(top, "")}>{cells}</row>')
            elif spanning := [each for each in long if each.area.row <= top <= each.area.last_row]:
                yield "".join(pieces)
                yield from _plain_rows(spanning, top, stop)
                pieces = []
        yield "".join(pieces) + self._tail

    def _fill_cells(
        self, filling: Filling, numbers: Sequence[int], rows: Mapping[int, dict[int, str]]
    ) -> None:
        area, contents, styles = filling
        downs = [number - area.row for number in numbers]
        texts, style_rows = decimal_texts(contents.numbers[downs]), styles.tolist()
        columns = range(area.column, area.last_column + 1)
        letters = list(map(column_letters, columns))
        with_text = defaultdict(set)
        for down, across in contents.texts:
            with_text[down].add(across)
        for at, (number, down) in enumerate(zip(numbers, downs, strict=True)):
            insides = [
                f"><v>{text}</v>" if text != "null" else ">"
                for text in texts[at * area.width : (at + 1) * area.width]
            ]
            formulas = self._formulas[number]
            for across in {column - area.column for column in formulas if column in columns} | with_text[
                down
            ]:
                formula, text = formulas.get(area.column + across, ""), contents.texts.get((down, across), "")
                is_number = insides[across] != ">"
                insides[across] = f">{formula}{insides[across][1:]}" if is_number else text_xml(text, formula)
            cells = zip(letters, cycle(style_rows[down % len(style_rows)]), insides)
            rows[number].update(
                zip(
                    columns,
                    [f'<c r="{letter}{number}" s="{style}"{inside}</c>' for letter, style, inside in cells],
                    strict=True,
                )
            )


def _plain_rows(fillings: Sequence[Filling], top: int, stop: int) -> Iterator[str]:
    """Rows of nothing but numbers, from one pattern with # for the row's number."""
    cells = [
        f'<c r="{column_letters(column)}#" s="{style}"><v>%s</v></c>'
        for area, _, styles in fillings
        for column, style in zip(range(area.column, area.last_column + 1), cycle(styles[0].tolist()))
    ]
    pattern, step = f'<row r="#">{"".join(cells)}</row>'.split("#"), _CELLS_AT_ONCE // len(cells) + 1
    for first in range(top, stop, step):
        last = min(first + step, stop)
        values = np.hstack([grid.numbers[first - area.row : last - area.row] for area, grid, _ in fillings])
        yield "".join([str(row).join(pattern) for row in range(first, last)]) % tuple(decimal_texts(values))


def text_xml(text: str, formula: str = "") -> str:
    if text in ERRORS:
        return f' t="e">{formula}<v>{text}</v>'
    return f' t="str">{formula}<v>{escape(text, quote=False)}</v>'
