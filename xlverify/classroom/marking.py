"""Mark one submission by how its steps behave.

The engine is given data that the student has never seen. A step earns its mark if it is then right,
either as the workbook stands or once every earlier step has been overwritten with right numbers.
So any route is accepted, a slip costs once, and a typed number earns nothing.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xlverify import engines
from xlverify.algebra.blocks import Block
from xlverify.algebra.bounds import Array
from xlverify.checks.structure import finding_at
from xlverify.classroom.exercise import Exercise
from xlverify.classroom.grades import REFERRED
from xlverify.classroom.mistakes import Attempt, is_close
from xlverify.classroom.sources import Sources
from xlverify.design.recipe import Recipe
from xlverify.engines.protocol import Calculation, EngineError
from xlverify.handmade.book import Book
from xlverify.text import language, say
from xlverify.text.errors import InputError
from xlverify.text.findings import Finding
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.derivation import Values
from xlverify.workbook.package import Package

LARGEST_UNPACKED, MOST_CELLS, SECONDS = 20_000_000, 200_000, 20


@dataclass(frozen=True)
class Marked:
    # The ID that the workbook itself gives, and the data in it.
    named: str
    data: Values
    marks: Mapping[str, bool]
    findings: list[Finding]
    # The assignment that the handout was made for. Those of format 1 do not say.
    assignment: str

    @property
    def referred(self) -> set[str | None]:
        return {finding.step for finding in self.findings if finding.code == REFERRED}

    def with_second_opinion(self, other: "Marked") -> "Marked":
        """The steps that were referred, as another engine marked them."""
        findings = [each for each in self.findings if each.step not in self.referred]
        findings += [each for each in other.findings if each.step in self.referred]
        marks = {
            name: other.marks[name] if name in self.referred else mark for name, mark in self.marks.items()
        }
        return replace(self, marks=marks, findings=findings)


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
    named = _text_at(package, "student_id")
    try:
        return _Marking(package, exercise_of(entries, language()), sample, engine).result(named)
    except (InputError, EngineError) as error:
        return Unmarked(named, str(error))


class _Marking:
    def __init__(
        self, package: Package, exercise: Exercise, sample: Mapping[str, Array], engine: str
    ) -> None:
        self.book, self.engine = Book(package), engines.load(engine)
        # LibreOffice falls short only where it does not know a function.
        self._is_complete_engine = engine == "libreoffice"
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
        attempts = self._copies_cost_once(attempts, own_truth)
        findings = [self._excuse(attempt, own_truth) or attempt.finding() for attempt in attempts]
        lost = {finding.step for finding in findings if finding.verdict == "mismatch"}
        return Marked(
            named,
            data,
            {name: name not in lost for name in submitted},
            findings,
            _text_at(self.book.package, "assignment_id"),
        )

    def _excuse(self, attempt: Attempt, own_truth: Values) -> Finding | None:
        """A gap in the engine costs no mark. What the student's own program stored may show one."""
        task, area = attempt.task, attempt.area
        sources = Sources(self.book, area, self.areas)
        if attempt.typed_cells().size or not sources.uses_a_block:
            return None
        stored, earlier = self._stored[task.name], {**own_truth, **self._stored}
        del earlier[task.name]
        expected = self.derivation.preview_values([task.name], earlier)[task.name]
        is_right = is_close(stored, expected) or is_close(stored, own_truth[task.name])
        if is_right and is_close(self._recalculated_from_stored[task.name], stored):
            return None
        if is_right and not sources.are_safe:
            message = say("classroom.from_stored", step=task.title, place=area)
            return finding_at(area, "checked-from-stored", message, task.name, "verified")
        was_calculated = bool(self.book.package.stored(area).texts) or np.nan_to_num(stored).any()
        is_trusted = sources.are_safe or (
            self._is_complete_engine and "#NAME?" not in attempt.tested.texts.values()
        )
        if not is_right and (is_trusted or (was_calculated and np.isfinite(expected).all())):
            return None
        return finding_at(
            area, REFERRED, say("classroom.referred", step=task.title, place=area), task.name, "unchecked"
        )

    @cached_property
    def _stored(self) -> dict[str, Array]:
        return {task.name: self.book.package.stored(self.areas[task.name]).numbers for task in self.tasks}

    @cached_property
    def _recalculated_from_stored(self) -> dict[str, Array]:
        """What the engine makes of each step, once the earlier ones hold their stored numbers."""
        edits = [{self.areas[name]: Grid(np.nan_to_num(values))} for name, values in self._stored.items()]
        calculations = self.engine(self.book.package.path, [{}, *edits[:-1]])
        return {name: next(calculations).read(self.areas[name]).numbers for name in self._stored}

    def _calculations(self, *first: Mapping[Area, Grid]) -> Iterator[Calculation]:
        """After the first edits, one more step is overwritten with right numbers each time."""
        right_steps = [{self.areas[task.name]: Grid(self.truth[task.name])} for task in self.tasks[:-1]]
        return self.engine(self.book.package.path, [*first, *right_steps])

    def _wrong_steps(self, calculations: Iterator[Calculation]) -> dict[str, Grid]:
        """Each step that is not right, with what it made of right inputs."""
        names, calculation = [task.name for task in self.tasks], next(calculations)
        read = calculation.read
        for area, typed in self.new_data.items():
            if not np.allclose(read(area).numbers, typed.numbers, rtol=1e-13, atol=0, equal_nan=True):
                raise EngineError(say("engines.ignored_edit", engine=calculation.program, place=area))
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


def _text_at(package: Package, name: str) -> str:
    if name not in package.names:
        return ""
    grid = package.stored(package.names[name].part(0, 0))
    return grid.texts.get((0, 0)) or f"{grid.numbers.item():.15g}"
