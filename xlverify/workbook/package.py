"""Read the parts of an .xlsx file without loading it: names, formulas' places and stored values."""

import io
import posixpath
import re
import zipfile
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from xlverify.text import reason_for, say
from xlverify.text.errors import InputError
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.dialects import transitional, with_spills_as, without_modules
from xlverify.workbook.scanning import Formula, extent, formulas_in

# A workbook of ours with 200,000 rows and 52 terms unpacks to about 2 GB.
LARGEST_UNPACKED = 4_000_000_000

_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    KeyError,
    ElementTree.ParseError,
    RuntimeError,
    EOFError,
    OSError,
)
# calamine reads a sheet as one rectangle, however few of its cells are in use.
_LARGEST_EXTENT = 60_000_000


class Package:
    def __init__(self, path: Path, largest_unpacked: int = LARGEST_UNPACKED) -> None:
        self.path = path
        self._stored: dict[str, list[list[Any]]] = {}
        self._formulas: dict[str, list[Formula]] = {}
        try:
            with zipfile.ZipFile(path) as archive:
                self.part_names = archive.namelist()
                self.unpacked_size = sum(member.file_size for member in archive.infolist())
        except OSError as error:
            raise InputError(say("files.cannot_read", file=path, reason=reason_for(error))) from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise InputError(say("files.not_xlsx", file=path.name)) from None
        if self.unpacked_size > largest_unpacked:
            raise InputError(say("files.too_large", file=path.name, limit=largest_unpacked // 10**6))
        self._workbook = self.tree("xl/workbook.xml")

    def part(self, name: str) -> bytes:
        try:
            with zipfile.ZipFile(self.path) as archive:
                content = archive.read(name)
        except _UNREADABLE:
            raise InputError(say("files.not_xlsx", file=self.path.name)) from None
        if name == "xl/workbook.xml":
            return without_modules(transitional(content))
        return transitional(content) if name.endswith((".xml", ".rels")) else content

    def tree(self, name: str) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(self.part(name))
        except _UNREADABLE:
            raise InputError(say("files.not_xlsx", file=self.path.name)) from None

    @cached_property
    def sheet_parts(self) -> dict[str, str]:
        relations = self.tree("xl/_rels/workbook.xml.rels")
        targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
        parts = {}
        for sheet in self._workbook.iterfind("{*}sheets/{*}sheet"):
            relation = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            parts[sheet.get("name", "")] = posixpath.join("/xl", targets.get(relation, "")).lstrip("/")
        return parts

    @cached_property
    def definitions(self) -> dict[tuple[str | None, str], str]:
        """What each name stands for, by its sheet (None for the workbook) and its name in lower case."""
        titles = {str(index): title for index, title in enumerate(self.sheet_parts)}
        return {
            (titles.get(name.get("localSheetId", "")), name.get("name", "").lower()): name.text or ""
            for name in self._workbook.iterfind("{*}definedNames/{*}definedName")
        }

    @cached_property
    def names(self) -> dict[str, Area]:
        """The workbook's names that stand for one area."""
        areas = {name: Area.parse(text) for (sheet, name), text in self.definitions.items() if sheet is None}
        return {name: area for name, area in areas.items() if area and area.sheet in self.sheet_parts}

    @cached_property
    def spellings(self) -> list[str]:
        """The same names as the file spells them."""
        spelt = (name.get("name", "") for name in self._workbook.iterfind("{*}definedNames/{*}definedName"))
        return [name for name in dict.fromkeys(spelt) if name.lower() in self.names]

    @cached_property
    def application(self) -> str:
        """The program that saved the file, by its own account."""
        if "docProps/app.xml" not in self.part_names:
            return ""
        return self.tree("docProps/app.xml").findtext("{*}Application") or ""

    @property
    def is_from_openpyxl(self) -> bool:
        return "openpyxl" in self.application.lower()

    @property
    def application_version(self) -> str:
        """LibreOffice puts its version in its name. Gnumeric writes 1.12.55 as 1.1255."""
        if named := re.search(r"/([\d.]+)", self.application):
            return named[1]
        stated = self.tree("docProps/app.xml").findtext("{*}AppVersion") if self.application else ""
        return re.sub(r"^(1\.\d\d)(\d\d)$", r"\1.\2", stated or "")

    @property
    def calculates_by_hand(self) -> bool:
        return any(setting.get("calcMode") == "manual" for setting in self._workbook.iterfind("{*}calcPr"))

    def related(self, part: str, kind: str) -> list[str]:
        """The parts of one kind, such as "table", that a part points to."""
        folder, file = posixpath.split(part)
        relations = f"{folder}/_rels/{file}.rels"
        if relations not in self.part_names:
            return []
        targets = [
            posixpath.normpath(posixpath.join("/", folder, relation.get("Target", ""))).lstrip("/")
            for relation in self.tree(relations)
            if relation.get("Type", "").endswith(f"/{kind}")
        ]
        return [target for target in targets if target in self.part_names]

    def formulas(self, sheet: str) -> list[Formula]:
        if sheet not in self._formulas:
            self._formulas[sheet] = list(formulas_in(self.part(self.sheet_parts[sheet]), sheet))
        return self._formulas[sheet]

    def has_formula(self, whole: Area) -> NDArray[np.bool_]:
        covered = np.zeros(whole.shape, dtype=bool)
        for area, *_ in self.formulas(whole.sheet):
            if area.row <= whole.last_row and (shared := whole.overlap(area)):
                covered[whole.window(shared)] = True
        return covered

    def without_spills(self, formula: str, sheet: str) -> str:
        """With the range that a spill fills in place of each reference to it."""

        def filled_range(anchor: str) -> str:
            cell = Area.parse(anchor, sheet) or self.names.get(anchor.lower())
            if cell is None or cell.sheet not in self.sheet_parts:
                return f"_xlfn.ANCHORARRAY({anchor})"
            areas = (each.area for each in self.formulas(cell.sheet))
            return next((area for area in areas if area[:3] == cell[:3]), cell).reference()

        return with_spills_as(formula, filled_range)

    def require_at_most(self, cells: int) -> None:
        if sum(self.part(name).count(b"c r=") for name in self.sheet_parts.values()) > cells:
            raise InputError(say("files.too_many_cells", file=self.path.name, limit=cells))

    def used_area(self, sheet: str) -> Area:
        rows = self._rows(sheet)
        return Area(sheet, 1, 1, max(len(rows), 1), max([1, *map(len, rows[:1])]))

    def stored(self, area: Area) -> Grid:
        """The values in the file, as the last program to save it left them."""
        wanted = self._rows(area.sheet)[area.row - 1 : area.last_row]
        missing: list[object] = [None] * (area.height - len(wanted))
        columns = [
            [row[across] if across < len(row) else None for row in wanted] + missing
            for across in range(area.column - 1, area.last_column)
        ]
        return Grid.from_columns(columns)

    def _rows(self, sheet: str) -> list[list[Any]]:
        if sheet not in self._stored:
            self._stored[sheet] = self._stored_rows(sheet)
        return self._stored[sheet]

    def _stored_rows(self, sheet: str) -> list[list[Any]]:
        from python_calamine import CalamineError, CalamineWorkbook

        if not self.sheet_parts[sheet].startswith("xl/worksheets/"):
            return []
        if self.application != "xlverify" and extent(self.part(self.sheet_parts[sheet])) > _LARGEST_EXTENT:
            raise InputError(say("files.too_many_cells", file=self.path.name, limit=_LARGEST_EXTENT))
        # Without the styles, a number that is formatted as a date keeps all its digits.
        wanted = re.compile(r"\[Content|_rels/|xl/(_rels/)?workbook|xl/sharedStrings")
        bare = io.BytesIO()
        with zipfile.ZipFile(bare, "w") as archive:
            for name in {*filter(wanted.match, self.part_names), self.sheet_parts[sheet]}:
                archive.writestr(name, self.part(name))
        bare.seek(0)
        try:
            found = CalamineWorkbook.from_filelike(bare).get_sheet_by_name(sheet, load_merged_cells=False)
            return found.to_python(skip_empty_area=False, preserve_errors=True)
        except CalamineError:
            raise InputError(say("files.not_xlsx", file=self.path.name)) from None
