"""Format 1 recorded no steps. Its record is made from the file's own names and formulas."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from xlverify.algebra.bounds import first_true
from xlverify.algebra.expr import Opaque
from xlverify.algebra.matrices import Part, Region, regions_in
from xlverify.algebra.syntax import Node, Unknown
from xlverify.design.recipe import Recipe
from xlverify.workbook.area import Area, as_entered
from xlverify.workbook.blocks import Block, Entry, Role
from xlverify.workbook.package import Package
from xlverify.workbook.record import NAME, Record, part_from

_ESSENTIAL = Entry(is_essential=True)
_INPUTS = {
    **dict.fromkeys(["X_data", "y_data", "alpha", "l1_ratio", "learning_rate", "theta_start"], _ESSENTIAL),
    **dict.fromkeys(["X_new", "tolerance", "difference_step", "cutoff", "guesses"], Entry()),
    "epochs": Entry(is_essential=True, counts=[0]),
    "threshold": Entry(limits=(0, 1)),
    "confidence_level": Entry(limits=(0.01, 0.999999)),
}
_ROLES: dict[Role, str] = {
    "input": "|".join(_INPUTS),
    "snapshot": r"source_row|period|student_id|fingerprint_then|theta_(numpy|scale|true)|\w+_sklearn",
    "spare": r"[Xy]_data_area",
    "message": r"equation|data_warning|\w+_status",
    "step": ".*",
}
# The blocks that were written as plain numbers, and those with some ones and zeros among their formulas.
_NUMBERS = (
    r"levels_\d+|classes|\w+_share|qq_rank|trace_epoch|leap_sizes|penalty|newton_start|seasons"
    r"|partners|next_seats|tie_angles"
)
_ONES_AND_ZEROS = r"(X_b|Z_scaled)(_new|_curve|_future)?|to_units|overlaps(_again)?|penalty_weights"
_ALWAYS = (
    "X_data",
    "y_data",
    "X_new",
    "X_b",
    "theta",
    "theta_shown",
    "predictions",
    "equation",
    "inputs_changed",
    "y_data_area",
)


def migrated(package: Package, entries: Mapping[str, Any], results: Mapping[str, object]) -> Record:
    """`results` has the names of the catalogue. Any other name that no formula uses may be the user's own."""
    recipe = Recipe.from_json(entries)
    areas = {name: package.names[name.lower()] for name in package.spellings if name != NAME}
    blocks = {name: _block(name, area, recipe) for name, area in areas.items()}
    for name in _ALWAYS:
        blocks.setdefault(name, Block(name, (1, 1)))
    for name, width in (("X_data", len(recipe.design.features)), ("y_data", 1)):
        blocks[name].shape = recipe.rows, width
    if {"X_b", "X_data"} <= areas.keys() and areas["X_b"].overlap(areas["X_data"]):
        blocks["X_b"].encloses = blocks["X_data"]
    for name, area in areas.items():
        if not blocks[name].is_given:
            missing = _add_formulas(blocks[name], area, package, areas, blocks)
            blocks |= {each: Block(each, (1, 1)) for each in missing}
    for name, block in blocks.items():
        # The top of a long block is shown again among the steps.
        whole = blocks.get(name.removesuffix("_top"), block)
        if whole is not block and (top := whole[: block.shape[0]]).shape == block.shape:
            block.parts = [Part(block, top)]
    used = {
        source.matrix.name
        for block in blocks.values()
        for _, expr in block.parts
        for source in regions_in(expr)
    }
    for name, area in areas.items():
        if name in used or name in results or name.endswith("_top") or blocks[name].role != "step":
            _add_numbers(blocks[name], area, package)
        elif not blocks[name].parts:
            del blocks[name]
    return Record({"": recipe}, blocks, is_migrated=True)


def _block(name: str, area: Area, recipe: Recipe) -> Block:
    role = next(role for role, names in _ROLES.items() if re.fullmatch(names, name))
    block, design = Block(name, area.shape, role=role, entry=_INPUTS.get(name, Entry())), recipe.design
    levels = {
        **dict.fromkeys(["X_data", "X_new"], design.levels),
        **dict.fromkeys(["y_data", "classes"], dict.fromkeys(range(area.width), design.target.levels)),
        **{
            f"levels_{at + 1}": dict.fromkeys(range(area.width), names) for at, names in design.levels.items()
        },
    }.get(name, {})
    # Each level was a number if it could be, even beside text.
    block.levels = {at: [as_entered([each])[0] for each in names] for at, names in levels.items() if names}
    if recipe.settings.model == "time-series" and name in ("X_data", "X_new"):
        block.entry = Entry(block.entry.is_essential, counts=[0])
    return block


def _add_formulas(
    block: Block, area: Area, package: Package, areas: Mapping[str, Area], blocks: Mapping[str, Block]
) -> list[str]:
    """Returns the names that the formulas use and the file lacks."""
    missing: list[str] = []

    def within(name: str, inner: Area) -> Region:
        return blocks[name][areas[name].window(inner)]

    def find(reference: str) -> Node:
        named = next((block for name, block in blocks.items() if name.lower() == reference.lower()), None)
        inner = Area.parse(reference, area.sheet)
        holders = [name for name, whole in areas.items() if inner and whole.overlap(inner) == inner]
        holders = [name for name in holders if blocks[name].role != "spare"]
        if not (named or inner) and reference.isidentifier():
            missing.append(reference)
        return named or (within(holders[0], inner) if inner and holders else Unknown(reference))

    for formula in package.formulas(area.sheet):
        if own := area.overlap(formula.area):
            block.parts.append(part_from(block, within(block.name, own), formula.text, find))
    return [name for name in missing if (None, name.lower()) not in package.definitions]


def _add_numbers(block: Block, area: Area, package: Package) -> None:
    """Where a cell has no formula, it is a number that was written so, or else its formula is gone."""
    if block.is_given:
        return
    is_bare = np.ones(block.shape, dtype=bool)
    for part in block.parts:
        is_bare[part.cells.window] = False
    if block.encloses:
        is_bare[:, -block.encloses.shape[1] :] = False
    if not is_bare.any():
        return
    stored = package.stored(area).codes(block.levels)
    is_constant = np.isin(stored, (0, 1)) & bool(re.fullmatch(_ONES_AND_ZEROS, block.name))
    is_constant |= bool(re.fullmatch(_NUMBERS, block.name))
    block.constants = np.where(is_bare & is_constant, stored, np.nan)
    may_be_empty = np.isnan(stored) & bool(re.fullmatch(r"anova_\w+|inflation", block.name))
    if cell := first_true(is_bare & ~is_constant & ~may_be_empty):
        block.parts.append(Part(block[cell], Opaque("", (1, 1))))
