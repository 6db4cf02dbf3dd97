"""Workbooks: from bytes to the rows of one sheet."""

import io
import posixpath
import re
import zipfile
from datetime import date, datetime
from xml.etree.ElementTree import fromstring

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from xlverify.tables.cells import Cell, RawRows, fold, listed, quoted
from xlverify.tables.limits import MAX_FILE_ROWS, MAX_UNPACKED_BYTES, MEGABYTE, check_shape
from xlverify.text import say
from xlverify.text.errors import InputError

# Excel keeps an xlsx that has a password in a stream of this name.
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_FORMULA = re.compile(rb"<(?:x:)?f\b([^>]*)>([^<]*)")
_RANGE = re.compile(rb"[A-Z]\$?(\d+):\$?[A-Z]+\$?(\d+)")
_ROW_OF_CELL = re.compile(rb' r="[A-Z]+(\d+)"')


def read_sheet(data: bytes, source: str, name: str | None) -> RawRows:
    try:
        kind = _inspect(data, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _first_sheet(book, source) if name is None else _named_sheet(book, source, name)
        last_row, last_column = sheet.end or (0, 0)
        check_shape(source, last_row + 1, last_column + 1, MAX_FILE_ROWS)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        formula_rows = _formula_rows(data, sheet.name) if kind == "xlsx" else frozenset()
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in the Rust library is no Exception
        if isinstance(error, PasswordError) or _ENCRYPTED in data:
            raise InputError(say("data.encrypted", source=source)) from None
        if "Cell limit" in str(error):
            raise InputError(say("data.too_many_cells", source=source)) from None
        raise InputError(say("data.damaged", source=source)) from None

    others = [other for other in book.sheet_names if other != sheet.name]
    return RawRows(
        [[cell if isinstance(cell, float | str) else _plain(cell) for cell in row] for row in rows],
        None,
        say("data.read.sheet", kind=kind, sheet=quoted(sheet.name)),
        say("data.hint.sheet", sheet=quoted(sheet.name), others=listed(others)) if others else "",
        formula_rows,
    )


def _formula_rows(data: bytes, title: str) -> frozenset[int]:
    """The rows with a formula over several rows. calamine gives only values, so this reads the XML."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return frozenset()
        book, relations = (
            fromstring(archive.read(f"xl/{name}")) for name in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        entry = next(sheet for sheet in book.iterfind("{*}sheets/{*}sheet") if sheet.get("name") == title)
        target = next(each.attrib["Target"] for each in relations if each.get("Id") in entry.attrib.values())
        xml = archive.read(posixpath.join("/xl", target).lstrip("/"))
    rows, shared = set(), dict[bytes, bool]()
    for formula in _FORMULA.finditer(xml):
        spans_rows = any(top != bottom for top, bottom in _RANGE.findall(formula[2]))
        # A formula that was filled down is stored only in its first cell.
        if group := re.search(rb'si="(\d+)"', formula[1]):
            spans_rows = shared.setdefault(group[1], spans_rows)
        if spans_rows and (cell := _ROW_OF_CELL.match(xml, xml.rfind(b' r="', 0, formula.start()))):
            rows.add(int(cell[1]))
    return frozenset(rows)


def _inspect(data: bytes, source: str) -> str:
    """The kind of workbook, once it is known to unpack to a tolerable size."""
    if not data.startswith(b"PK"):
        return "xls"
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                say("data.unpacks_too_large", source=source, limit=MAX_UNPACKED_BYTES // MEGABYTE)
            )
        return "ods" if "content.xml" in archive.namelist() else "xlsx"


def _first_sheet(book: CalamineWorkbook, source: str) -> CalamineSheet:
    """The first worksheet that holds anything; a hidden one only if there is no other."""
    worksheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    for entry in sorted(worksheets, key=lambda entry: entry.visible != SheetVisibleEnum.Visible):
        sheet = book.get_sheet_by_name(entry.name, load_merged_cells=False)
        if sheet.end is not None:
            return sheet
    raise InputError(say("data.empty", source=source))


def _named_sheet(book: CalamineWorkbook, source: str, name: str) -> CalamineSheet:
    names = book.sheet_names
    matches = [name] if name in names else [other for other in names if fold(other) == fold(name)]
    if not matches and name.isdecimal() and 1 <= int(name) <= len(names):
        matches = [names[int(name) - 1]]
    if len(matches) != 1:
        raise InputError(say("data.unknown_sheet", source=source, sheet=quoted(name), sheets=listed(names)))
    sheet = book.get_sheet_by_name(matches[0], load_merged_cells=False)
    if sheet.end is None:
        raise InputError(say("data.empty_sheet", source=source, sheet=quoted(name), sheets=listed(names)))
    return sheet


def _plain(cell: object) -> Cell:
    """Whatever is no number or date becomes the text that a CSV file of the sheet would hold."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, int | datetime):
        return cell
    if isinstance(cell, date):
        return datetime(cell.year, cell.month, cell.day)
    return cell.value if isinstance(cell, CellError) else str(cell)
