"""Find a derivation's blocks in a file, and see that each still has its shape and its formulas."""

from collections.abc import Iterator

import numpy as np

from xlverify.algebra.derivation import Derivation
from xlverify.findings import Finding, Verdict
from xlverify.text import say
from xlverify.workbook.area import Area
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
            if block.role != "spare":
                findings.append(
                    Finding("missing-step", say("checks.missing_step", step=name), "mismatch", step=name)
                )
                continue
            area = areas["y_data"].part(areas["y_data"].height, 0) if "y_data" in areas else Area("", 1, 1)
        elif area.shape != block.shape and block.role != "spare":
            code = "rows-outside" if block.is_essential and area.height > block.shape[0] else "short-range"
            message = say("checks.wrong_shape", step=name, place=area, found=area.shape, shape=block.shape)
            findings.append(finding_at(area, code, message, name))
        areas[name] = area
    return areas, findings


def missing_formulas(derivation: Derivation, package: Package, areas: Areas) -> Iterator[Finding]:
    """A number pasted over a formula that no edit would move is still caught here."""
    by_sheet = {
        sheet: list(package.formula_areas(sheet)) for sheet in {area.sheet for area in areas.values()}
    }
    for name, block in derivation.blocks.items():
        whole = areas[name]
        if not block.parts:
            continue
        covered = np.zeros(block.shape, dtype=bool)
        for area in by_sheet[whole.sheet]:
            if area.row <= whole.last_row and (shared := whole.overlap(area)):
                covered[whole.window(shared)] = True
        for part in block.parts:
            if not covered[part.cells.window].all():
                down, across = np.argwhere(~covered[part.cells.window])[0].tolist()
                cell = area_of(part.cells, areas).part(down, across)
                is_short = covered[part.cells.window].any()
                key = "checks.array_too_short" if is_short else "checks.pasted"
                message = say(key, step=name, place=cell, formula=formula(part, areas)[:200])
                yield finding_at(cell, "short-range" if is_short else "pasted-value", message, name)
                break
