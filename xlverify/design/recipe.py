"""All that is needed to lay a workbook out again. It travels in the workbook's own cells."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from xlverify.design.settings import Settings
from xlverify.design.terms import Design, Variable


@dataclass(frozen=True)
class Recipe:
    design: Design
    settings: Settings
    rows: int
    # How many predictions were asked for. With none, the workbook still offers one row.
    predictions: int
    # What the model chose for this data, such as a learning rate or a number of steps.
    plan: Mapping[str, Any]

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "target": self.design.target,
            **{f"feature {number}": feature for number, feature in enumerate(self.design.features, 1)},
            "predictions": self.predictions,
            "options": asdict(self.settings),
            "plan": dict(self.plan),
        }

    @classmethod
    def from_json(cls, entries: Mapping[str, Any]) -> "Recipe":
        settings = Settings.of(entries["options"])
        listed = [entries["target"], *(value for key, value in entries.items() if key.startswith("feature "))]
        target, *features = (Variable(str(name), tuple(map(str, levels))) for name, levels in listed)
        design = Design(target, tuple(features), settings.intercept, settings.degree)
        rows, predictions = int(entries["rows"]), int(entries["predictions"])
        return cls(design, settings, rows, predictions, dict(entries["plan"]))
