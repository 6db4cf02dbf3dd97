"""Find a record's blocks in a file, and see that each still has its shape and its formulas."""

from collections.abc import Iterator

from xlverify.algebra.bounds import first_true
from xlverify.algebra.matrices import Part
from xlverify.text import say
from xlverify.text.findings import Finding, Verdict
from xlverify.workbook.area import Area
from xlverify.workbook.formulas import Areas, area_of, formula_text
from xlverify.workbook.package import Package
from xlverify.workbook.record import Record


def finding_at(
    area: Area, code: str, message: str, step: str | None, verdict: Verdict = "mismatch"
) -> Finding:
    return Finding(code, message, verdict, area.sheet, area.cells(), step)


def right_formula(record: Record, part: Part, areas: Areas) -> str:
    """A further sentence, unless the record knows only the formulas that the file has now."""
    return (
        "" if record.is_migrated else " " + say("checks.should_be", formula=formula_text(part, areas)[:200])
    )


def locate(record: Record, package: Package) -> tuple[dict[str, Area], list[Finding]]:
    """Blocks are found by their defined names, which follow inserted rows and renamed sheets."""
    areas = {name: package.names[name.lower()] for name in record.blocks if name.lower() in package.names}
    findings = []
    for name, block in record.blocks.items():
        area, inner = areas.get(name), block.encloses and areas.get(block.encloses.name)
        if area is None:
            findings.append(
                Finding("missing-step", say("checks.missing_step", step=name), "mismatch", step=name)
            )
        elif area.shape != block.shape and block.role != "spare":
            code = (
                "rows-outside" if block.entry.is_essential and area.height > block.shape[0] else "short-range"
            )
            message = say("checks.wrong_shape", step=name, place=area, found=area.shape, shape=block.shape)
            findings.append(finding_at(area, code, message, name))
        elif inner and area.part(0, area.width - inner.width, *inner.shape) != inner:
            message = say("checks.not_over_data", step=name, place=area, data=inner)
            findings.append(finding_at(area, "short-range", message, name))
    return areas, findings


def missing_formulas(record: Record, package: Package, areas: Areas) -> Iterator[Finding]:
    """A number pasted over a formula that no edit would move is still caught here."""
    for name, block in record.blocks.items():
        if not block.parts:
            continue
        covered = package.has_formula(areas[name])
        for part in block.parts:
            bare = first_true(~covered[part.cells.window])
            if bare is None:
                continue
            cell, is_short = area_of(part.cells, areas).part(*bare), covered[part.cells.window].any()
            message = say("checks.array_too_short" if is_short else "checks.pasted", step=name, place=cell)
            message += right_formula(record, part, areas)
            yield finding_at(cell, "short-range" if is_short else "pasted-value", message, name)
            break
