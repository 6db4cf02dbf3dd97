"""Build: from a table to a calculated, checked and reported workbook."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xlverify.api.calculating import Heading, write_workbook
from xlverify.api.destination import claim
from xlverify.api.reporting import COMPANIONS, write_reports
from xlverify.checks.verification import Verification
from xlverify.design.observations import Observations, Selection
from xlverify.design.settings import Settings
from xlverify.engines import engine_names
from xlverify.models import model_for
from xlverify.report.content import conclude
from xlverify.tables.reading import read_table
from xlverify.text import say, speaking
from xlverify.text.errors import InputError
from xlverify.text.figures import some_of
from xlverify.text.findings import Finding
from xlverify.text.names import cell_text, file_stem
from xlverify.text.options import as_list

READING_OPTIONS = ("sheet", "encoding", "decimal", "date_order", "header", "keep_rows", "drop_rows")


def build(
    data: Any,
    y: Any = None,
    x: str | Sequence[str] | None = None,
    *,
    predict: Any = None,
    categorical: str | Sequence[str] | None = None,
    out: str | os.PathLike[str] = "output",
    name: str | None = None,
    title: str | None = None,
    introduction: str = "",
    lang: str = "en",
    engine: str | Sequence[str] = "ironcalc",
    **options: Any,
) -> Verification:
    """Write a workbook that fits a model step by step, have it calculated, and report on it.

    `data` is a path, a DataFrame, a mapping of columns or an array. `y` names the target column,
    or holds its values, in which case `data` holds only features. `predict` lists new rows.
    `title` and `introduction` head the workbook and the report.
    `options` are those of the command line, such as `degree=2` or `intercept=False`.
    Raises `InputError`, with nothing written, on bad input.
    """
    with speaking(lang):
        engines = engine_names(engine)
        observations, settings = load(
            data, options | {"y": y, "x": x, "predict": predict, "categorical": categorical}
        )
        kind = model_for(settings)
        recipe = kind.recipe_for(observations, settings)
        is_file = isinstance(data, str | os.PathLike) and data != "-"
        stem = file_stem(name or "-".join([Path(data).stem if is_file else "data", *settings.file_tags]))
        source = Path(data).resolve() if is_file else _digest(observations)
        identity = repr((source, observations.design, observations.X_new.tolist(), settings, lang, engines))
        identity += repr((title, introduction))
        identity += repr([options.get(option) for option in READING_OPTIONS])

        with claim(Path(out), stem, identity, (".xlsx", *COMPANIONS)) as destination:
            path = destination.staged(destination.path(".xlsx"))
            heading = Heading(cell_text(title or ""), cell_text(introduction, 2000))
            model, examination = write_workbook(kind, recipe, observations, path, heading, engines)
            remarks = remarks_on(observations)
            if destination.stem != stem:
                remarks.append(Finding("renamed", say("files.renamed", taken=stem, used=destination.stem)))
            verification = conclude(model, examination, path, remarks, observations.source)
            verification = replace(
                verification, workbook=destination.path(".xlsx"), left_out=observations.left_out
            )
            verification = replace(verification, title=title or verification.title, introduction=introduction)
            return write_reports(verification, destination, destination.path(".xlsx").name)


def load(data: Any, options: Mapping[str, Any]) -> tuple[Observations, Settings]:
    options = dict(options)
    y, x, predict, categorical = (options.pop(name, None) for name in ("y", "x", "predict", "categorical"))
    settings = Settings.of({key: value for key, value in options.items() if key not in READING_OPTIONS})
    model = model_for(settings)
    model.check_settings(settings)
    if y is not None and not isinstance(y, str | int):
        data, y = _with_target(data, y)
    rows = predict.to_numpy() if hasattr(predict, "columns") else predict
    names = [[str(each) for each in as_list(given)] for given in (x, categorical)]
    selection = Selection(None if y is None else str(y), names[0], names[1], as_list(rows))
    reading = {key: options[key] for key in READING_OPTIONS if key in options}
    table = read_table(data, **reading, expected_names=[selection.y or "y", *selection.x])
    observations = model.observe(table, selection, settings)
    return replace(observations, source=cell_text(observations.source)), settings


def _with_target(features: Any, target: Any) -> tuple[Any, str]:
    """One table from X and y as scikit-learn takes them."""
    import pandas as pd

    try:
        frame, values = pd.DataFrame(features), np.asarray(target).reshape(-1)
    except (TypeError, ValueError):
        raise InputError(say("problem.not_arrays")) from None
    if len(frame) != len(values):
        raise InputError(say("problem.unequal_lengths", features=len(frame), target=len(values)))
    if isinstance(frame.columns, pd.RangeIndex):
        frame = frame.set_axis([f"x{number + 1}" for number in range(frame.shape[1])], axis=1)
    name = str(getattr(target, "name", None) or "y")
    if name in frame.columns:
        raise InputError(say("problem.used_twice", column=name))
    return frame.assign(**{name: values}), name


def _digest(observations: Observations) -> str:
    return hashlib.sha256(observations.X.tobytes() + observations.y.tobytes()).hexdigest()


def remarks_on(observations: Observations) -> list[Finding]:
    by_reason = defaultdict(list)
    for row, reason in observations.left_out:
        by_reason[reason].append(row)
    dropped = [
        Finding(
            "rows-dropped", say("problem.rows_dropped", count=len(rows), rows=some_of(rows), reason=reason)
        )
        for reason, rows in by_reason.items()
    ]
    return [*observations.remarks, *dropped]
