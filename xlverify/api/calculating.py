"""Write a model's workbook with IronCalc's results stored in it. Nothing is checked here."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from xlverify.algebra.bounds import Array
from xlverify.checks.examination import Examination
from xlverify.design.observations import Observations
from xlverify.engines import ironcalc
from xlverify.models.shared.model import Model
from xlverify.text import language
from xlverify.workbook.derivation import Values
from xlverify.workbook.writer import Skeleton


class Heading(NamedTuple):
    title: str = ""
    introduction: str = ""
    assignment: str = ""


def write_workbook(model: Model, observations: Observations, path: Path, heading: Heading) -> Examination:
    """With a more careful derivation if need be. Returns the examination that the file has still to pass."""
    reference = model.full_reference(model.inputs(observations))
    better: Model | None = model.more_careful(None, reference) or model
    while better:
        model, inputs = better, better.inputs(observations)
        inputs |= model.frame.snapshots(inputs, reference)
        skeleton, theta, finish = calculate(model, inputs, path, heading)
        better = model.more_careful(theta, reference)
    finish()
    return Examination(model, skeleton.areas, inputs, reference)


def calculate(
    model: Model, inputs: Values, path: Path, heading: Heading
) -> tuple[Skeleton, Array, Callable[[], object]]:
    """The layout, the engine's θ, and a function that writes the finished file."""
    kept = _kept_skeleton(type(model), json.dumps(model.recipe.as_json()), heading, language())
    if not kept:
        model.frame.headline.notes += [heading.introduction] * bool(heading.introduction)
        kept.append(
            Skeleton(model.derivation, heading.title or model.title, model.record, heading.assignment)
        )
    skeleton = kept[0]
    path.write_bytes(skeleton.draft)
    given = skeleton.given_cells(model.derivation, inputs)
    read = next(ironcalc.calculate(path, [given])).read
    return (
        skeleton,
        read(skeleton.areas["theta"]).numbers,
        lambda: path.write_bytes(skeleton.finished(model.derivation, given, read)),
    )


@lru_cache(maxsize=4)
def _kept_skeleton(kind: type, recipe: str, heading: Heading, lang: str) -> list[Skeleton]:
    """Tables of one shape, as in a class, differ only in their values. So a layout is kept for the next."""
    return []
