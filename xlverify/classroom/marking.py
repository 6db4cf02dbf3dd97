"""Mark one submission by how its steps behave.

The engine is given data that the student has never seen. A step earns its mark if it is then right,
either as the workbook stands or once every earlier step has been overwritten with right numbers.
So any route is accepted, a slip costs once, and a typed number earns nothing.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from xlverify import engines
from xlverify.algebra.blocks import Block
from xlverify.algebra.bounds import Array
from xlverify.algebra.derivation import Values
from xlverify.checks.structure import finding_at
from xlverify.classroom.mistakes import Attempt, is_close
from xlverify.engines.protocol import EngineError
from xlverify.errors import InputError
from xlverify.findings import Finding
from xlverify.foreign.book import Book
from xlverify.models.exercise import Exercise
from xlverify.models.recipe import Recipe
from xlverify.text import language, say
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.package import Package

LARGEST_UNPACKED, MOST_CELLS, SECONDS = 20_000_000, 200_000, 20


@dataclass(frozen=True)
class Marked:
    # The ID that the workbook itself gives, and the data in it.
    named: str
    data: Values
    marks: Mapping[str, bool]
    findings: list[Finding]


@cache
def exercise_of(entries: str, lang: str) -> Exercise:
    return Exercise(Recipe.from_json(json.loads(entries)))


def mark(path: Path, entries: str, sample: Mapping[str, Array], engine: str) -> Marked:
    """`sample` is any student's data, from which the unseen data is made."""
    exercise = exercise_of(entries, language())
    blocks, tasks = exercise.derivation.blocks, exercise.tasks
    package = Package(path, LARGEST_UNPACKED)
    package.require_at_most(MOST_CELLS)
    given = [block for block in blocks.values() if block.is_essential]
    constants = [block for block in blocks.values() if block.name == "penalty"]
    areas = {block.name: _locate(package, block) for block in (*given, *constants, *tasks)}

    random = np.random.default_rng(0)
    first = {block.name: sample.get(block.name, block.constants) for block in given}
    unseen = {
        block.name: block.nudge(np.asarray(first[block.name]), random) for block in given if block.nudge
    }
    truth = exercise.derivation.preview_values([block.name for block in (*constants, *tasks)], unseen)
    edits = [
        {
            areas[block.name]: Grid.from_codes(truth[block.name], block.levels)
            for block in (*given, *constants)
        }
    ]
    edits += [{areas[task.name]: Grid(truth[task.name])} for task in tasks[:-1]]
    try:
        calculations = engines.load(engine)(path, [{}, *edits])
        read = next(calculations).read
        data = {block.name: read(areas[block.name]).codes(block.levels) for block in given}
        submitted = {task.name: read(areas[task.name]) for task in tasks}
        read = next(calculations).read
        wrong = {
            task.name: grid
            for task in tasks
            if not is_close((grid := read(areas[task.name])).numbers, truth[task.name])
        }
        for task in tasks[1:]:
            if not set(wrong) & {later.name for later in tasks[tasks.index(task) :]}:
                break
            grid = next(calculations).read(areas[task.name])
            if wrong.pop(task.name, None) and not is_close(grid.numbers, truth[task.name]):
                wrong[task.name] = grid
    except EngineError as error:
        raise InputError(str(error)) from None

    book, marks, findings = Book(package), {task.name: True for task in tasks}, []
    own_truth = exercise.derivation.preview_values(list(marks), data) if wrong else {}
    for task in (task for task in tasks if task.name in wrong):
        attempt = Attempt(
            book, task, areas, truth, wrong[task.name], submitted[task.name], own_truth[task.name]
        )
        if attempt.is_beyond_the_engine():
            message = say("classroom.from_stored", step=task.title, place=areas[task.name])
            findings.append(
                finding_at(areas[task.name], "checked-from-stored", message, task.name, "verified")
            )
        else:
            marks[task.name] = False
            findings.append(attempt.finding())
    return Marked(_named(package), data, marks, findings)


def _locate(package: Package, block: Block) -> Area:
    area = package.names.get(block.name.lower())
    if area is None:
        raise InputError(say("classroom.no_block", step=block.name))
    if area.shape != block.shape and (
        block.is_given or area.height < block.shape[0] or area.width < block.shape[1]
    ):
        raise InputError(say("classroom.resized", step=block.name, place=area, shape=block.shape))
    return area.part(0, 0, *block.shape)


def _named(package: Package) -> str:
    if "student_id" not in package.names:
        return ""
    grid = package.stored(package.names["student_id"].part(0, 0))
    return grid.texts.get((0, 0)) or f"{grid.numbers.item():.15g}"
