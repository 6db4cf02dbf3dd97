"""Read and tamper with workbooks through openpyxl, as a user's own script would."""

import re
import subprocess
import zipfile

import numpy as np
import openpyxl
from conftest import require_engine
from openpyxl.utils import range_boundaries
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.formula import ArrayFormula
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

from xlverify.lessons.catalogue import AIR_QUALITY

OZONE = {"data": AIR_QUALITY, "y": "Ozone", "x": "Temp"}


def cells(book, name):
    ((sheet, reference),) = book.defined_names[name].destinations
    left, top, right, bottom = range_boundaries(reference.replace("$", ""))
    return list(book[sheet].iter_rows(top, bottom, left, right))


def stored(path, *names):
    """The stored values of named blocks: numbers as arrays, and one text as itself."""
    book = openpyxl.load_workbook(path, data_only=True)
    found = []
    for name in names:
        rows = [[cell.value for cell in row] for row in cells(book, name)]
        is_numeric = all(isinstance(value, int | float) for row in rows for value in row)
        found.append(np.array(rows, dtype=float) if is_numeric else rows[0][0] if len(rows) == 1 else rows)
    return found[0] if len(found) == 1 else found


def edited(path, destination, change):
    book = openpyxl.load_workbook(path)
    change(book)
    book.save(destination)
    return destination


def typed(path, destination, **changes):
    """A copy with values typed into named blocks, each given as value or (row, column, value)."""

    def change(book):
        for name, entry in changes.items():
            row, column, value = entry if isinstance(entry, tuple) else (0, 0, entry)
            cells(book, name)[row][column].value = value

    return edited(path, destination, change)


def formula_cells(book, name):
    flat = [cell for row in cells(book, name) for cell in row]
    return [cell for cell in flat if cell.data_type == "f"]


def rewrite(cell, change):
    if isinstance(cell.value, ArrayFormula):
        cell.value = ArrayFormula(cell.value.ref, "=" + change(cell.value.text[1:]))
    else:
        cell.value = "=" + change(cell.value[1:])


def plant(path, destination, name, fault, part=0):
    """Plant a fault in one of a step's formulas."""
    values = openpyxl.load_workbook(path, data_only=True)

    def short_range(book, text):
        used = next(word for word in re.findall(r"\w+", text) if word in book.defined_names)
        ((sheet, reference),) = book.defined_names[used].destinations
        shorter = CellRange(reference.replace("$", ""))
        shorter.shrink(bottom=1)
        return re.sub(rf"\b{used}\b", f"'{sheet}'!{shorter.coord}", text, count=1)

    def change(book):
        cell = formula_cells(book, name)[part]
        right_value = values[cell.parent.title][cell.coordinate].value
        if fault == "pasted":
            cell.value = right_value
        elif fault == "short-array":
            shorter = CellRange(cell.value.ref)
            shorter.shrink(bottom=1)
            cell.value = ArrayFormula(shorter.coord, cell.value.text)
        elif fault == "short-range":
            rewrite(cell, lambda text: short_range(book, text))
        else:
            named = {"wrong": lambda text: f"2*({text})+1", "tiny": lambda text: f"({text})*1.000000001"}
            rewrite(cell, named.get(fault, fault))

    return edited(path, destination, change)


def with_parts_changed(path, destination, change):
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(destination, "w") as target:
        for name in source.namelist():
            target.writestr(name, change(name, source.read(name).decode()))
    return destination


def claiming_excel(path, destination):
    """A stand-in for a file saved by Excel: only the name of the program is changed."""
    pattern, excel = "<Application>[^<]*", "<Application>Microsoft Excel"
    return with_parts_changed(path, destination, lambda _, xml: re.sub(pattern, excel, xml))


def with_wrong_stored_values(path, destination):
    return with_parts_changed(
        path, destination, lambda _, xml: re.sub(r"</f><v>-?\d[^<]*", "</f><v>999", xml)
    )


def saved_by_libreoffice(path, folder):
    require_engine("libreoffice")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "saved", path]
    subprocess.run(command, check=True, capture_output=True)
    return folder / "saved" / path.name


def recalculated(path, *names):
    """What named cells show once IronCalc has calculated the file."""
    import ironcalc

    model = ironcalc.load_from_xlsx(str(path))
    model.evaluate()
    book = openpyxl.load_workbook(path)
    firsts = [cells(book, name)[0][0] for name in names]
    return [model.get_cell_value(book.index(cell.parent), cell.row, cell.column) for cell in firsts]


def codes(result):
    return [finding.code for finding in result.findings]


def blamed(result):
    """The steps that a mismatch names, first to last."""
    return list(dict.fromkeys(each.step for each in result.findings if each.verdict == "mismatch"))


def stale_cells(path):
    """The cells whose stored value is not what IronCalc calculates from the file."""
    import ironcalc

    model = ironcalc.load_from_xlsx(str(path))
    model.evaluate()
    book = CalamineWorkbook.from_path(path)
    return [
        (title, row, column, value)
        for index, title in enumerate(book.sheet_names)
        for row, values in enumerate(
            book.get_sheet_by_name(title, load_merged_cells=False).to_python(False), 1
        )
        for column, value in enumerate(values, 1)
        if value != "" and value != model.get_cell_value(index, row, column)
    ]


def printed_words(path, folder):
    """The words on the first page, as LibreOffice prints it."""
    require_engine("libreoffice")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True)
    return PdfReader(folder / f"{path.stem}.pdf").pages[0].extract_text().split()
