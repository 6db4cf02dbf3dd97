"""Mark one submission by how its steps behave.

The engine is given data that the student has never seen. A step earns its mark if it is then right,
either as the workbook stands or once every earlier step has been overwritten with right numbers.
So any route is accepted, a slip costs once, and a typed number earns nothing.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from xlverify import engines
from xlverify.algebra.bounds import Array
from xlverify.algebra.evaluation import calculate
from xlverify.algebra.matrices import Values
from xlverify.checks.liveness import nudged
from xlverify.checks.reading import is_same
from xlverify.checks.structure import finding_at
from xlverify.classroom.exercise import Exercise
from xlverify.classroom.grades import REFERRED
from xlverify.classroom.mistakes import Attempt
from xlverify.classroom.precedents import Precedents
from xlverify.design.recipe import Recipe
from xlverify.engines.protocol import Calculation
from xlverify.handmade.book import Book
from xlverify.quantities.catalogue import reference_for, truth_of
from xlverify.quantities.quantity import Truth
from xlverify.text import language, say
from xlverify.text.errors import EngineError, InputError
from xlverify.text.findings import Finding
from xlverify.workbook.area import Area, Grid
from xlverify.workbook.blocks import Block
from xlverify.workbook.editing import with_spills_over
from xlverify.workbook.package import Package
from xlverify.workbook.temporary import temporary_folder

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
        with temporary_folder() as folder:
            return _Marking(package, exercise_of(entries, language()), sample, engine, folder).result(named)
    except (InputError, EngineError) as error:
        return Unmarked(named, str(error))


class _Marking:
    def __init__(
        self, package: Package, exercise: Exercise, sample: Values, engine: str, folder: Path
    ) -> None:
        self.book, self.engine, self.recipe = Book(package), engines.load(engine), exercise.recipe
        # LibreOffice falls short only where it does not know a function.
        self._is_complete_engine = engine == "libreoffice"
        blocks, self.tasks = exercise.derivation.blocks, exercise.tasks
        self.given = [block for block in blocks.values() if block.entry.is_essential]
        constants = [blocks["penalty"]] if "penalty" in blocks else []
        self.areas = {block.name: _locate(package, block) for block in (*self.given, *constants, *self.tasks)}
        self._path = with_spills_over(package, self.areas.values(), folder / "book.xlsx").path
        self.truth = _unseen(exercise, sample)
        contents = calculate(constants, self.truth.cells)
        self.new_data = {
            self.areas[block.name]: Grid.from_codes(contents[block.name], block.levels)
            for block in (*self.given, *constants)
        }

    def result(self, named: str) -> Marked:
        calculations = self._calculations({}, self.new_data)
        read = next(calculations).read
        data = {block.name: read(self.areas[block.name]).codes(block.levels) for block in self.given}
        submitted = {task.name: read(self.areas[task.name]) for task in self.tasks}
        wrong = self._wrong_steps(calculations)
        own_truth = self._truth_for(data) if wrong else None
        attempts = [
            Attempt(
                self.book, task, self.areas, self.truth, wrong[task.name], submitted[task.name], own_truth
            )
            for task in self.tasks
            if task.name in wrong
        ]
        attempts = self._copies_cost_once(attempts, own_truth)
        findings = [self._excuse(attempt, data) or attempt.finding() for attempt in attempts]
        lost = {finding.step for finding in findings if finding.verdict == "mismatch"}
        marks = {name: name not in lost for name in submitted}
        return Marked(named, data, marks, findings, _text_at(self.book.package, "assignment_id"))

    def _truth_for(self, data: Values) -> Truth | None:
        with suppress(InputError):
            if all(np.isfinite(values).all() for values in data.values()):
                return truth_of(reference_for(self.recipe, data))
        return None

    def _excuse(self, attempt: Attempt, data: Values) -> Finding | None:
        """A gap in the engine costs no mark. What the student's own program stored may show one."""
        task, area, own = attempt.task, attempt.area, attempt.own_truth
        sources = Precedents(self.book, area, self.areas)
        if attempt.lacks_a_formula().any() or not sources.uses_a_block or sources.have_typed_results:
            return None
        stored, earlier = self._stored[task.name], {**data, **self._stored}
        del earlier[task.name]
        expected, is_near = (
            calculate([task], earlier)[task.name],
            partial(self.truth.is_near, task.name, stored),
        )
        is_right = is_near(expected) or (own is not None and is_near(own[task.name]))
        if is_right and is_near(self._recalculated_from_stored[task.name]):
            return None
        if is_right and not sources.are_safe:
            message = say("classroom.from_stored", step=task.title, place=area)
            return finding_at(area, "checked-from-stored", message, task.name, "verified")
        is_known = self._is_complete_engine and "#NAME?" not in attempt.tested.texts.values()
        was_calculated = bool(self.book.package.stored(area).texts) or np.nan_to_num(stored).any()
        if not is_right and (
            sources.are_safe or is_known or (was_calculated and np.isfinite(expected).all())
        ):
            return None
        message = say("classroom.referred", step=task.title, place=area)
        return finding_at(area, REFERRED, message, task.name, "unchecked")

    @cached_property
    def _stored(self) -> dict[str, Array]:
        return {task.name: self.book.package.stored(self.areas[task.name]).numbers for task in self.tasks}

    @cached_property
    def _recalculated_from_stored(self) -> dict[str, Array]:
        """What the engine makes of each step, once the earlier ones hold their stored numbers."""
        edits = [{self.areas[name]: Grid(np.nan_to_num(values))} for name, values in self._stored.items()]
        calculations = self.engine(self._path, [{}, *edits[:-1]])
        return {name: next(calculations).read(self.areas[name]).numbers for name in self._stored}

    def _calculations(self, *first: Mapping[Area, Grid]) -> Iterator[Calculation]:
        """After the first edits, one more step is overwritten with right numbers each time."""
        right_steps = [{self.areas[task.name]: Grid(self.truth[task.name])} for task in self.tasks[:-1]]
        return self.engine(self._path, [*first, *right_steps])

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
            if not self.truth.is_near(name, (grid := read(self.areas[name])).numbers)
        }
        for at, name in enumerate(names[1:], 1):
            if not set(wrong) & set(names[at:]):
                break
            grid = next(calculations).read(self.areas[name])
            if wrong.pop(name, None) and not self.truth.is_near(name, grid.numbers):
                wrong[name] = grid
        return wrong

    def _copies_cost_once(self, attempts: list[Attempt], own_truth: Truth | None) -> list[Attempt]:
        """Data that was pasted into spare cells is one slip, however many steps use it."""
        if own_truth is None:
            return attempts
        spare = {area for attempt in attempts for area in attempt.typed_spare_ranges()}
        copies = {
            area: Grid(unseen)
            for area in spare
            for own, unseen in zip(_data_of(own_truth), _data_of(self.truth), strict=True)
            if area.shape == own.shape and is_same(self.book.package.stored(area).numbers, own)
        }
        if not copies:
            return attempts
        still_wrong = self._wrong_steps(self._calculations(self.new_data | copies))
        spared = [attempt for attempt in attempts if attempt.task.name not in still_wrong][1:]
        return [attempt for attempt in attempts if not any(attempt is each for each in spared)]


def _data_of(truth: Truth) -> list[Array]:
    return [truth.cells["X_data"], truth.y, truth.X]


def _unseen(exercise: Exercise, sample: Values) -> Truth:
    random, blocks = np.random.default_rng(0), exercise.derivation.blocks.values()
    inputs = {
        block.name: nudged(block, np.asarray(sample.get(block.name, block.constants)), random)
        for block in blocks
        if block.entry.is_essential
    }
    if "alpha" in inputs:
        # Beside large sums of squares, a small penalty would pass unnoticed.
        squares = np.square(exercise.design.matrix(inputs["X_data"])).sum(axis=0)
        inputs["alpha"] = np.full((1, 1), 0.37 * np.sqrt(squares.min() * squares.max()))
    return truth_of(reference_for(exercise.recipe, inputs))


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
