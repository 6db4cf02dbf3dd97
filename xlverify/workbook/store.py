"""Put values into the sheets of a saved workbook.

openpyxl stores no results for formulas and is slow on large blocks, so it writes only the
structure. Every number arrives here, at full precision, straight into the sheet's XML.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from xlverify.workbook.area import ERRORS, Area, Grid, column_letters, column_number
from xlverify.workbook.package import Package

# The stored values are ours, and must never pass for Excel's.
_SIGNATURE = (
    b'<Properties xmlns="http://schemas.openxmlformats.org/officeDocument/2006/extended-properties">'
    b"<Application>xlverify</Application></Properties>"
)
_CELLS_AT_ONCE = 100_000
_ROW = re.compile(r'<row r="(\d+)"([^>]*?)(?:/>|>(.*?)</row>)', re.S)
_CELL = re.compile(r'<c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*?(?:/>|>(.*?)</c>)', re.S)
_FORMULA = re.compile(r"<f[ >].*</f>", re.S)

Pieces = NDArray[np.object_]


class Filling(NamedTuple):
    area: Area
    contents: Grid
    # openpyxl's style numbers, in a shape that broadcasts to the area.
    styles: NDArray[Any]


def fill(skeleton: bytes, fillings: Sequence[Filling], sheets: Sequence[str], *, compress: bool) -> bytes:
    """The workbook that openpyxl saved, with these values in its cells."""
    parts = {f"xl/worksheets/sheet{number}.xml": title for number, title in enumerate(sheets, 1)}
    result = io.BytesIO()
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with (
        zipfile.ZipFile(io.BytesIO(skeleton)) as source,
        zipfile.ZipFile(result, "w", method, compresslevel=1) as target,
    ):
        for name in source.namelist():
            own = [filling for filling in fillings if filling.area.sheet == parts.get(name)]
            with target.open(name, "w") as member:
                if not own:
                    member.write(_SIGNATURE if name == "docProps/app.xml" else source.read(name))
                    continue
                for chunk in _filled_sheet(source.read(name).decode(), own):
                    member.write(chunk.encode())
    return result.getvalue()


def _filled_sheet(xml: str, fillings: Sequence[Filling]) -> Iterator[str]:
    start, end = xml.index("<sheetData>") + len("<sheetData>"), xml.index("</sheetData>")
    row_details, cells = {}, {}
    for row in _ROW.finditer(xml, start, end):
        row_details[int(row[1])] = row[2]
        for cell in _CELL.finditer(row[3] or ""):
            cells[int(row[1]), column_number(cell[1])] = cell[0]
    height = max(*row_details, *(filling.area.last_row for filling in fillings))
    width = max(*(column for _, column in cells), *(filling.area.last_column for filling in fillings))
    sheet = Area(fillings[0].area.sheet, 1, 1, height, width)
    for area, contents, _ in fillings:
        for (down, across), text in contents.texts.items():
            place = area.row + down, area.column + across
            cells[place] = _formula_in(cells.get(place, "")) + "\0" + text
    by_row: dict[int, list[tuple[int, str]]] = {}
    for (row_number, column), content in cells.items():
        by_row.setdefault(row_number, []).append((column, content))

    yield re.sub(r'<dimension ref="[^"]*"', f'<dimension ref="{sheet.cells()}"', xml[:start])
    step = max(_CELLS_AT_ONCE // width, 1)
    for top in range(0, height, step):
        band = sheet.part(top, 0, min(step, height - top), width)
        yield _band_xml(band, fillings, by_row, row_details)
    yield xml[end:]


def _band_xml(
    band: Area,
    fillings: Sequence[Filling],
    special: Mapping[int, list[tuple[int, str]]],
    row_details: Mapping[int, str],
) -> str:
    """Some whole rows. Five pieces of text make a cell, so that numpy does the looping."""
    rows = range(band.row, band.last_row + 1)
    numbers = np.array(list(map(str, rows)), dtype=object)
    lines: Pieces = np.full((band.height, band.width + 2, 5), "", dtype=object)
    lines[:, 0, 0], lines[:, 0, 1], lines[:, 0, 2], lines[:, -1, 0] = '<row r="', numbers, '">', "</row>"
    pieces = lines[:, 1:-1]
    for area, contents, styles in fillings:
        if not (shared := area.overlap(band)):
            continue
        window, own = area.window(shared), pieces[band.window(shared)]
        values = contents.numbers[window]
        openings = np.array([f'" s="{style}"><v>' for style in styles.ravel().tolist()], dtype=object)
        own[..., 0] = [f'<c r="{column_letters(n)}' for n in range(shared.column, shared.last_column + 1)]
        own[..., 1] = numbers[band.window(shared)[0], None]
        own[..., 2] = np.broadcast_to(openings.reshape(styles.shape), area.shape)[window]
        own[..., 3] = np.array(_decimal_texts(values), dtype=object).reshape(shared.shape)
        own[..., 4] = "</v></c>"
        for down, across in np.argwhere(np.isnan(values)).tolist():
            own[down, across, 2:] = own[down, across, 2].removesuffix("><v>"), "", "/>"
    for down, row in enumerate(rows):
        if row_details.get(row):
            lines[down, 0, 2] = f'"{row_details[row]}>'
        for column, content in special.get(row, ()):
            _merge(pieces[down, column - 1], content)
    return "".join(lines.ravel().tolist())


def _merge(cell: Pieces, content: str) -> None:
    """Join a cell's number with what openpyxl wrote there, or with its text."""
    if not cell[0]:
        cell[0] = content
        return
    written, is_text, text = content.partition("\0")
    formula, style = _formula_in(written), cell[2].removesuffix("><v>")
    if is_text:
        cell[2:] = style, _text_xml(text, formula), "</c>"
    elif cell[3]:
        cell[2] = f"{style}>{formula}<v>"
    elif formula:
        cell[2:] = style, f' t="str">{formula}<v></v>', "</c>"


def _formula_in(xml: str) -> str:
    found = _FORMULA.search(xml)
    return found[0] if found else ""


def _text_xml(text: str, formula: str = "") -> str:
    if text in ERRORS:
        return f' t="e">{formula}<v>{text}</v>'
    return f' t="str">{formula}<v>{escape(text, quote=False)}</v>'


def _decimal_texts(values: NDArray[Any]) -> list[str]:
    """The shortest decimals that read back as the same doubles."""
    flat = np.ascontiguousarray(values).ravel()
    listed = orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode()
    return (listed + ",").replace(".0,", ",").split(",")[:-1]


def copy_with_edits(source: Path, edits: Mapping[Area, Grid], destination: Path) -> None:
    """Copy a workbook saved by any program, with new contents in cells that already exist."""
    package = Package(source)
    changes: dict[str, dict[tuple[str, str], str]] = {}
    for area, contents in edits.items():
        sheet = changes.setdefault(package.sheet_parts[area.sheet], {})
        for index, number in enumerate(_decimal_texts(contents.numbers)):
            down, across = divmod(index, area.width)
            text = contents.texts.get((down, across))
            place = column_letters(area.column + across), str(area.row + down)
            sheet[place] = f"><v>{number}</v>" if text is None else _text_xml(text)

    with zipfile.ZipFile(destination, "w") as target:
        for name in package.part_names:
            content = package.part(name)
            target.writestr(name, _edited(content.decode(), changes[name]) if name in changes else content)


def _edited(xml: str, changes: Mapping[tuple[str, str], str]) -> str:
    def replace(cell: re.Match[str]) -> str:
        change = changes.get((cell[1], cell[2]))
        return f'<c r="{cell[1]}{cell[2]}"{change}</c>' if change else cell[0]

    return _CELL.sub(replace, xml)
