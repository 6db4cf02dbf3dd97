"""Mark one submission by how its steps behave.

The engine is given data that the student has never seen. A step earns its mark if it is then right,
either as the workbook stands or once every earlier step has been overwritten with right numbers.
So any route is accepted, a slip costs once, and a typed number earns nothing.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xlverify import engines
from xlverify.algebra.blocks import Block
from xlverify.algebra.bounds import Array
from xlverify.algebra.derivation import Values
from xlverify.classroom.mistakes import Attempt, is_close
from xlverify.engines.protocol import Calculation, EngineError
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


class Unmarked(NamedTuple):
    named: str
    reason: str


@cache
def exercise_of(entries: str, lang: str) -> Exercise:
    return Exercise(Recipe.from_json(json.loads(entries)))


def mark(path: Path, entries: str, sample: Mapping[str, Array], engine: str) -> Marked | Unmarked:
    """`sample` is any student's data, from which the unseen data is made."""
    package = Package(path, LARGEST_UNPACKED)
    package.require_at_most(MOST_CELLS)
    named = _named(package)
    try:
        return _Marking(package, exercise_of(entries, language()), sample, engine).result(named)
    except (InputError, EngineError) as error:
        return Unmarked(named, str(error))


class _Marking:
    def __init__(
        self, package: Package, exercise: Exercise, sample: Mapping[str, Array], engine: str
    ) -> None:
        self.book, self.engine = Book(package), engines.load(engine)
        self.derivation, self.tasks = exercise.derivation, exercise.tasks
        blocks = self.derivation.blocks.values()
        self.given = [block for block in blocks if block.is_essential]
        constants = [block for block in blocks if block.name == "penalty"]
        self.areas = {block.name: _locate(package, block) for block in (*self.given, *constants, *self.tasks)}
        random = np.random.default_rng(0)
        unseen = {
            block.name: block.nudge(np.asarray(sample.get(block.name, block.constants)), random)
            for block in self.given
            if block.nudge
        }
        if "alpha" in unseen:
            # Beside large sums of squares, a small penalty would pass unnoticed.
            squares = np.square(exercise.design.matrix(unseen["X_data"])).sum(axis=0)
            unseen["alpha"] = np.full((1, 1), 0.37 * np.sqrt(squares.min() * squares.max()))
        self.truth = self.derivation.preview_values(
            [block.name for block in (*constants, *self.tasks)], unseen
        )
        self.new_data = {
            self.areas[block.name]: Grid.from_codes(self.truth[block.name], block.levels)
            for block in (*self.given, *constants)
        }

    def result(self, named: str) -> Marked:
        calculations = self._calculations({}, self.new_data)
        read = next(calculations).read
        data = {block.name: read(self.areas[block.name]).codes(block.levels) for block in self.given}
        submitted = {task.name: read(self.areas[task.name]) for task in self.tasks}
        wrong = self._wrong_steps(calculations)
        own_truth = self.derivation.preview_values(list(submitted), data) if wrong else {}
        attempts = [
            Attempt(
                self.book,
                task,
                self.areas,
                self.truth,
                wrong[task.name],
                submitted[task.name],
                own_truth[task.name],
            )
            for task in self.tasks
            if task.name in wrong
        ]
        findings = [attempt.finding() for attempt in self._copies_cost_once(attempts, own_truth)]
        lost = {finding.step for finding in findings if finding.verdict != "verified"}
        return Marked(named, data, {name: name not in lost for name in submitted}, findings)

    def _calculations(self, *first: Mapping[Area, Grid]) -> Iterator[Calculation]:
        """After the first edits, one more step is overwritten with right numbers each time."""
        right_steps = [{self.areas[task.name]: Grid(self.truth[task.name])} for task in self.tasks[:-1]]
        return self.engine(self.book.package.path, [*first, *right_steps])

    def _wrong_steps(self, calculations: Iterator[Calculation]) -> dict[str, Grid]:
        """Each step that is not right, with what it made of right inputs."""
        names, read = [task.name for task in self.tasks], next(calculations).read
        wrong = {
            name: grid
            for name in names
            if not is_close((grid := read(self.areas[name])).numbers, self.truth[name])
        }
        for at, name in enumerate(names[1:], 1):
            if not set(wrong) & set(names[at:]):
                break
            grid = next(calculations).read(self.areas[name])
            if wrong.pop(name, None) and not is_close(grid.numbers, self.truth[name]):
                wrong[name] = grid
        return wrong

    def _copies_cost_once(self, attempts: list[Attempt], own_truth: Values) -> list[Attempt]:
        """Data that was pasted into spare cells is one slip, however many steps use it."""
        spare = {area for attempt in attempts for area in attempt.typed_spare_ranges()}
        copies = {
            area: Grid(self.truth[name])
            for area in spare
            for name in ("X_data", "y_data", "X_b")
            if is_close(self.book.package.stored(area).numbers, own_truth[name])
        }
        if not copies:
            return attempts
        still_wrong = self._wrong_steps(self._calculations(self.new_data | copies))
        spared = [attempt for attempt in attempts if attempt.task.name not in still_wrong][1:]
        return [attempt for attempt in attempts if not any(attempt is each for each in spared)]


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
