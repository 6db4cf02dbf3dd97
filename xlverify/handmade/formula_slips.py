"""The slips that show in a formula itself. Those that show in its value are in the catalogue."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from xlverify.algebra.syntax import Call, Node, calls
from xlverify.algebra.translation import misfits, shape_of
from xlverify.handmade.book import Book
from xlverify.handmade.sources import ranges
from xlverify.workbook.area import Area
from xlverify.workbook.scanning import Formula


class Slip(NamedTuple):
    code: str
    formula: Formula
    # For a range that stops short: that range, and the block that it should cover.
    cells: tuple[Area, Area] | None = None


def is_cut_short(book: Book, formula: Formula) -> bool:
    """Whether the formula's cells show only part of its result."""
    shape = shape_of(book.term(formula))
    return shape is not None and (shape[0] > formula.area.height or shape[1] > formula.area.width)


def formula_slips(
    book: Book, formulas: Sequence[Formula], blocks: Collection[Area], rows: int, expected: Collection[str]
) -> Iterator[Slip]:
    """The surest first. `expected` has the functions that the work needs, on `rows` observations."""
    nodes = [(formula, book.term(formula)) for formula in formulas]
    for formula, node in nodes:
        if "MMULT" in expected and _multiplies_cell_by_cell(node):
            yield Slip("elementwise-product", formula)
    for formula, node in nodes:
        if "MINVERSE" in expected and any(map(_is_reciprocal, calls(node, "/", "^"))):
            yield Slip("missing-inverse", formula)
        if any(_is_backwards(call, rows) for call in calls(node, "MMULT")):
            yield Slip("wrong-order", formula)
    for formula, node in nodes:
        if is_cut_short(book, formula):
            yield Slip("short-range" if formula.is_array else "not-array-entered", formula)
        for used in ranges(node) if formula.is_array or len(formulas) == 1 else ():
            yield from (
                Slip("short-range", formula, (used, block)) for block in blocks if _stops_short(used, block)
            )
        if calls(node, "ROUND", "ROUNDUP", "ROUNDDOWN", "TRUNC"):
            yield Slip("rounded-value", formula)


def _multiplies_cell_by_cell(node: Node) -> bool:
    if not isinstance(node, Call) or node.name in ("SUM", "SUMPRODUCT"):
        return False
    is_of_matrices = node.name == "*" and (1, 1) not in map(shape_of, node.arguments)
    return is_of_matrices or any(map(_multiplies_cell_by_cell, node.arguments))


def _is_reciprocal(call: Call) -> bool:
    shape = shape_of(call.arguments[1 if call.name == "/" else 0])
    return shape is not None and shape[0] == shape[1] > 1


def _is_backwards(call: Call, rows: int) -> bool:
    shape, swapped = shape_of(call), shape_of(Call("MMULT", call.arguments[::-1]))
    if shape is None:
        return swapped is not None and misfits(call) == [call] and max(swapped) <= rows
    return shape == (rows, rows) != swapped


def _stops_short(used: Area, block: Area) -> bool:
    """Whether a range takes all of a block's width but not its length, or the other way about."""
    along, across = (0, 1) if block.height >= block.width else (1, 0)
    is_most_of_it = used.shape[across] == block.shape[across] and 2 * used.shape[along] > block.shape[along]
    return is_most_of_it and used.overlap(block) == used != block
