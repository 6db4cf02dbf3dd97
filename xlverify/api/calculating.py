"""Write a model's workbook with IronCalc's results stored in it, and have it examined."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from xlverify.algebra.matrices import Values
from xlverify.api import workers
from xlverify.checks.examination import Examination
from xlverify.checks.reading import Reading
from xlverify.checks.results import Results, references_for
from xlverify.design.observations import Observations
from xlverify.design.recipe import Recipe
from xlverify.engines import ironcalc
from xlverify.engines.protocol import Calculation
from xlverify.models.shared.model import Model
from xlverify.quantities.catalogue import reference_for
from xlverify.text import language
from xlverify.workbook import record
from xlverify.workbook.writer import Skeleton


class Heading(NamedTuple):
    title: str = ""
    introduction: str = ""
    # The code of the assignment that the workbook belongs to.
    assignment: str = ""


class Blueprint:
    """All of a workbook that does not depend on its numbers."""

    def __init__(self, model: Model, heading: Heading) -> None:
        self.model, self._heading = model, heading
        if heading.introduction:
            model.frame.headline.notes.append(heading.introduction)

    @cached_property
    def _entries(self) -> dict[str, object]:
        return record.entries_of(self.model.derivation)

    @cached_property
    def record(self) -> record.Record:
        """As `verify` will read it."""
        return record.parsed(json.loads(json.dumps(self._entries)))

    @cached_property
    def skeleton(self) -> Skeleton:
        title, entries = (
            self._heading.title or self.model.title,
            self._entries if self.model.has_record else None,
        )
        return Skeleton(self.model.derivation, title, entries, self._heading.assignment)


def blueprint(kind: type[Model], recipe: Recipe, heading: Heading) -> Blueprint:
    return _kept_blueprint(kind, json.dumps(recipe.as_json()), heading, language())


@lru_cache(maxsize=4)
def _kept_blueprint(kind: type[Model], recipe: str, heading: Heading, lang: str) -> Blueprint:
    """Tables of one shape, as in a class, differ only in their values."""
    return Blueprint(kind(Recipe.from_json(json.loads(recipe))), heading)


class Draft:
    """A workbook that IronCalc has calculated, but that is not yet written."""

    def __init__(
        self, skeleton: Skeleton, inputs: Values, labels: Mapping[str, Sequence[str]], path: Path
    ) -> None:
        self._skeleton, self._path, self._given = skeleton, path, skeleton.given_cells(inputs, labels)
        path.write_bytes(skeleton.draft)
        program, read, _ = next(ironcalc.calculate(path, [self._given]))
        read = cache(read)
        self.calculation = Calculation(program, lambda area: self._given.get(area) or read(area))

    def finish(self) -> None:
        self._path.write_bytes(self._skeleton.finished(self._given, self.calculation.read))


def write_workbook(
    kind: type[Model],
    recipe: Recipe,
    data: Observations,
    path: Path,
    heading: Heading,
    engines: Sequence[str],
    labels: Mapping[str, Sequence[str]] | None = None,
) -> tuple[Model, Examination]:
    """With a more careful derivation for as long as the results fall short and the model has one."""
    made = blueprint(kind, recipe, heading)
    inputs = made.model.inputs(data)
    reference = reference_for(recipe, inputs)
    inputs |= made.model.snapshots(reference)
    plan = {**recipe.plan, **made.model.foresee(reference)}
    while True:
        made = blueprint(kind, replace(recipe, plan=plan), heading)
        reference.recipe = made.record.recipe
        inputs = made.model.inputs(data) | inputs
        references = references_for(made.record, inputs, known={"": reference})
        draft = Draft(made.skeleton, inputs, {**made.model.labels(data), **(labels or {})}, path)
        reading = Reading(made.record, made.skeleton.areas, draft.calculation)
        changes = made.model.take_more_care(reference, reading.values, Results(reading, references).accuracy)
        if {**plan, **changes} == plan:
            break
        plan.update(changes)
    draft.finish()
    del draft, reading  # a large workbook's engine takes hundreds of megabytes
    given = {name: inputs[name] for name, block in made.record.blocks.items() if block.role == "input"}
    examination = Examination(made.record, made.skeleton.areas, given, references)
    examine(examination, path, engines)
    return made.model, examination


def examine(examination: Examination, path: Path, engines: Sequence[str]) -> None:
    with workers.delegating() as delegate:
        examination.run(path, engines, delegate)
