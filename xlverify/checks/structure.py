"""Find a derivation's blocks in a file, and see that each still has its shape and its formulas."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from xlverify.text import say
from xlverify.text.findings import Finding, Verdict
from xlverify.workbook.area import Area
from xlverify.workbook.derivation import Derivation
from xlverify.workbook.formulas import Areas, area_of, formula
from xlverify.workbook.package import Package


def finding_at(
    area: Area, code: str, message: str, step: str | None, verdict: Verdict = "mismatch"
) -> Finding:
    return Finding(code, message, verdict, area.sheet, area.cells(), step)


def locate(derivation: Derivation, package: Package) -> tuple[dict[str, Area], list[Finding]]:
    """Blocks are found by their defined names, which follow inserted rows and renamed sheets."""
    areas: dict[str, Area] = {}
    findings = []
    for name, block in derivation.blocks.items():
        area = package.names.get(name.lower())
        if area is None:
            findings.append(
                Finding("missing-step", say("checks.missing_step", step=name), "mismatch", step=name)
            )
            continue
        if area.shape != block.shape and block.role != "spare":
            code = "rows-outside" if block.is_essential and area.height > block.shape[0] else "short-range"
            message = say("checks.wrong_shape", step=name, place=area, found=area.shape, shape=block.shape)
            findings.append(finding_at(area, code, message, name))
        elif (
            block.encloses
            and (inner := areas.get(block.encloses.name))
            and area.part(0, area.width - inner.width, *inner.shape) != inner
        ):
            findings.append(
                finding_at(
                    area, "short-range", say("checks.not_over_data", step=name, place=area, data=inner), name
                )
            )
        areas[name] = area
    return areas, findings


def _has_formula(package: Package, whole: Area) -> NDArray[np.bool_]:
    covered = np.zeros(whole.shape, dtype=bool)
    for area, _, _ in package.formulas(whole.sheet):
        if area.row <= whole.last_row and (shared := whole.overlap(area)):
            covered[whole.window(shared)] = True
    return covered


def stray_rows(package: Package, areas: Areas) -> Iterator[Finding]:
    """Numbers typed in the data's columns, above or below the rows that the formulas use."""
    for name in ("X_data", "y_data"):
        data, top = areas[name], areas[f"{name}_area"].row + 1
        below = data.part(data.height, 0, package.used_area(data.sheet).height - data.last_row, data.width)
        for outside in (data._replace(row=top, height=data.row - top), below):
            if outside.height <= 0:
                continue
            grid = package.stored(outside)
            is_number = np.isfinite(grid.numbers)
            for cell, text in grid.texts.items():
                is_number[cell] = bool(re.fullmatch(r"\s*[-+]?[\d.,]+\s*", text))
            for down, across in np.argwhere(is_number & ~_has_formula(package, outside))[:1].tolist():
                place = outside.part(down, across)
                message = say("checks.rows_outside", place=place, first=data.row, last=data.last_row)
                yield finding_at(place, "rows-outside", message, "X_data")
                return


def missing_formulas(derivation: Derivation, package: Package, areas: Areas) -> Iterator[Finding]:
    """A number pasted over a formula that no edit would move is still caught here."""
    for name, block in derivation.blocks.items():
        if not block.parts:
            continue
        covered = _has_formula(package, areas[name])
        for part in block.parts:
            if not covered[part.cells.window].all():
                down, across = np.argwhere(~covered[part.cells.window])[0].tolist()
                cell = area_of(part.cells, areas).part(down, across)
                is_short = covered[part.cells.window].any()
                key = "checks.array_too_short" if is_short else "checks.pasted"
                message = say(key, step=name, place=cell, formula=formula(part, areas)[:200])
                yield finding_at(cell, "short-range" if is_short else "pasted-value", message, name)
                break
