"""A block's formulas as text, once every block has its place."""

from collections.abc import Mapping

from xlverify.algebra.blocks import Block, Part, Region, region
from xlverify.algebra.expr import Cells, Written
from xlverify.workbook.area import Area

Areas = Mapping[str, Area]


def area_of(cells: Region, areas: Areas) -> Area:
    return areas[cells.block.name].part(cells.row, cells.column, *cells.shape)


def formula(part: Part, areas: Areas) -> str:
    """A whole block goes by its name, and a piece of one by its address."""
    sheet = areas[part.cells.block.name].sheet

    def name(cells: Cells) -> Written:
        source = region(cells)
        if source.is_whole:
            return Written(source.block.name)
        area = area_of(source, areas)
        return Written(area.cells() if area.sheet == sheet else area.reference(""))

    return "=" + part.expr.write("formula", name).text


def as_typed(block: Block, areas: Areas) -> list[str]:
    """The formulas that stand for a block, as a reader would type them."""
    lines = []
    for part in block.shown_parts():
        text = formula(part, areas).replace("_xlfn.", "")
        area = area_of(part.cells, areas)
        # A long block stands on another sheet than its description.
        lines.append(text if part.cells.is_whole else f"{area if block.preview else area.cells()}: {text}")
    return lines
