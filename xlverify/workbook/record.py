"""The record in a workbook's own cells: what was fitted, and every block with its formulas as written.

It is all that the checks know of a workbook. It comes from a file, so it is parsed and never run.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, get_args

import numpy as np

from xlverify.algebra.expr import Cells, Opaque, ShapeError, Written
from xlverify.algebra.matrices import Part, Region, Values, region
from xlverify.algebra.syntax import Node, parse
from xlverify.algebra.translation import LARGEST_RANGE, Unsupported, translate
from xlverify.design.recipe import Recipe
from xlverify.text import say
from xlverify.text.errors import InputError
from xlverify.version import FORMAT_VERSION, VERSION
from xlverify.workbook.blocks import Block, Entry, Role
from xlverify.workbook.derivation import Derivation
from xlverify.workbook.package import Package

NAME = "xlverify_record"
# A cell holds 32,767 characters. A longer entry goes on in further rows with the same key.
_LONGEST_CELL = 8000
_MOST_CELLS = 100_000_000
_REGION = re.compile(r"(\w+)(?:\[(\d+):(\d+),(\d+):(\d+)\])?")


@dataclass(frozen=True)
class Record:
    # By scope.
    recipes: Mapping[str, Recipe]
    blocks: Mapping[str, Block]
    # Whether the formulas are the file's own. Then a wrong one agrees with itself.
    is_migrated: bool = False

    @property
    def recipe(self) -> Recipe:
        return self.recipes[""]

    def __reduce__(self) -> tuple[Any, ...]:
        """Formulas cannot be pickled, so another process parses them again."""
        return parsed, (entries_of(self), self.is_migrated)

    def seen_from(self, scope: str, values: Values) -> Values:
        """One fit's blocks under their own names, over those that all fits share."""
        own = [self.blocks[name] for name in values if self.blocks[name].scope == scope]
        return {**values, **{block.own_name: values[block.name] for block in own}}


def entries_of(derivation: Derivation | Record) -> dict[str, Any]:
    fits = {f"fit {scope}".strip(): recipe.as_json() for scope, recipe in derivation.recipes.items()}
    return fits | {f"block {name}": _described(block) for name, block in derivation.blocks.items()}


def _described(block: Block) -> dict[str, Any]:
    entry: dict[str, Any] = {"role": block.role, "shape": block.shape, "scope": block.scope}
    entry["formulas"] = [[_region_name(part.cells).text, written(part)] for part in block.parts]
    entry["encloses"] = block.encloses and block.encloses.name
    if block.role == "input":
        entry["entry"] = {key: value for key, value in asdict(block.entry).items() if key != "choices"}
    if block.role != "snapshot":
        entry["levels"] = list(block.levels.items())
    if block.constants is not None and not block.is_given:
        numbers = block.constants
        rows = numbers[:1] if np.array_equal(numbers[1:], numbers[:-1], equal_nan=True) else numbers
        entry["constants"] = [[None if np.isnan(value) else value for value in row] for row in rows.tolist()]
    return {key: value for key, value in entry.items() if value}


def written(part: Part) -> str:
    """A formula whose references do not depend on where the blocks stand."""
    return part.expr.write("formula", _region_name).text


def _region_name(cells: Cells) -> Written:
    source = region(cells)
    spans = ",".join(f"{span.start}:{span.stop}" for span in source.window)
    return Written(source.matrix.name if source.is_whole else f"{source.matrix.name}[{spans}]")


def parsed(entries: Mapping[str, Any], is_migrated: bool = False) -> Record:
    """Raises LookupError, TypeError or ValueError if the entries are not a record's."""
    recipes = {key[4:]: Recipe.from_json(value) for key, value in entries.items() if key.split()[0] == "fit"}
    described = {key[6:]: value for key, value in entries.items() if key.startswith("block ")}
    blocks = {name: _empty_block(name, entry) for name, entry in described.items()}

    def find(reference: str) -> Region:
        match = _REGION.fullmatch(reference)
        if not match or match[1] not in blocks:
            raise ValueError(reference)
        if not match[2]:
            return blocks[match[1]]
        top, bottom, left, right = map(int, match.groups()[1:])
        return blocks[match[1]][top:bottom, left:right]

    for name, block in blocks.items():
        block.encloses = blocks.get(described[name].get("encloses"))
        for cells, text in described[name].get("formulas", ()):
            block.parts.append(part_from(block, find(cells), f"={text}", find))
    is_whole = {"", *(block.scope for block in blocks.values())} <= recipes.keys()
    if not is_whole or sum(block.shape[0] * block.shape[1] for block in blocks.values()) > _MOST_CELLS:
        raise ValueError("not a record")
    return Record(recipes, blocks, is_migrated)


def _empty_block(name: str, entry: Mapping[str, Any]) -> Block:
    height, width = map(int, entry["shape"])
    if entry["role"] not in get_args(Role) or not 0 < height * width <= 2 * LARGEST_RANGE:
        raise ValueError(name)
    block = Block(name, (height, width), role=entry["role"], scope=str(entry.get("scope", "")))
    block.entry = Entry(**entry.get("entry", {}))
    block.levels = {range(width)[column]: list(levels) for column, levels in entry.get("levels", ())}
    if "constants" in entry:
        block.constants = np.broadcast_to(np.array(entry["constants"], dtype=float), block.shape)
    return block


def part_from(block: Block, cells: Region, formula: str, find: Callable[[str], Node]) -> Part:
    """A message's formula is only kept, as is one that the algebra cannot follow."""
    if block.role != "message":
        try:
            expr = translate(parse(formula, find))
            if expr.shape == cells.shape:
                return Part(cells, expr)
        except (Unsupported, ShapeError):
            pass
    return Part(cells, Opaque(formula[1:], cells.shape))


def rows(entries: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in {"format": FORMAT_VERSION, "xlverify": VERSION, **entries}.items():
        # Programs disagree on whether _x0041_ in a cell means A, and may trim a cell's spaces.
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("_x", r"\u005fx")
        pieces = re.findall(rf".{{1,{_LONGEST_CELL}}}(?<! )(?! )|.+", text, re.S)
        yield from ((key, piece) for piece in pieces)


def entries_in(package: Package) -> dict[str, Any] | None:
    """None for a workbook that xlverify did not write."""
    area = package.names.get(NAME)
    if area is None:
        return None
    cells, texts = package.stored(area).texts, dict[str, str]()
    try:
        for row in range(area.height):
            if key := cells.get((row, 0)):
                texts[key] = texts.get(key, "") + cells[row, 1]
        entries = {key: json.loads(text) for key, text in texts.items()}
        is_newer = entries["format"] > FORMAT_VERSION
    except (KeyError, TypeError, ValueError, RecursionError):
        raise damaged(package) from None
    if is_newer:
        raise InputError(say("files.newer_format", file=package.path.name, version=entries.get("xlverify")))
    return entries


def damaged(package: Package) -> InputError:
    return InputError(say("files.damaged_record", file=package.path.name, place=package.names[NAME]))
