"""A block's formulas as text, once every block has its place."""

from collections.abc import Iterator, Mapping

from xlverify.algebra.expr import Cells, Written
from xlverify.algebra.matrices import Part, Region, region
from xlverify.workbook.area import Area
from xlverify.workbook.blocks import Block
from xlverify.workbook.scanning import Formula

Areas = Mapping[str, Area]


def area_of(cells: Region, areas: Areas) -> Area:
    return areas[cells.matrix.name].part(cells.row, cells.column, *cells.shape)


def formulas(part: Part, areas: Areas) -> Iterator[Formula]:
    """What goes into a part's cells. A whole block goes by its name, and a piece of one by its address."""
    whole = area_of(part.cells, areas)

    def written(row: int | None) -> str:
        def name(cells: Cells) -> Written:
            source = region(cells)
            if row is not None and source.shape == whole.shape:
                source = source[row]
            if source.is_whole:
                return Written(source.matrix.name)
            area = area_of(source, areas)
            return Written(area.cells() if area.sheet == whole.sheet else area.reference(""))

        return "=" + part.expr.write("formula", name).text

    if part.expr.is_filled_down:
        yield from (Formula(whole.part(row, 0), written(row), is_array=False) for row in range(whole.height))
    else:
        yield Formula(whole, written(None), part.expr.is_array or whole.shape != (1, 1))


def formula_text(part: Part, areas: Areas) -> str:
    return next(formulas(part, areas)).text.replace("_xlfn.", "")


def shown_formulas(block: Block, areas: Areas, is_elsewhere: bool) -> list[str]:
    """The formulas that stand for a block. A long one is on another sheet than its description."""
    lines = []
    for part in block.shown_parts():
        text, area = formula_text(part, areas), area_of(part.cells, areas)
        lines.append(text if part.cells.is_whole else f"{area if is_elsewhere else area.cells()}: {text}")
    return lines
