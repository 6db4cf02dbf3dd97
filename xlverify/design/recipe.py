"""What is fitted: the terms, the options and the model's plan. It is part of a workbook's record."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from xlverify.design.series_terms import SeriesDesign
from xlverify.design.settings import Settings
from xlverify.design.terms import Design, Factor, Variable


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
            **({"products": self.design.products} if self.design.products else {}),
            "predictions": self.predictions,
            "options": asdict(self.settings),
            "plan": dict(self.plan),
        }

    @classmethod
    def from_json(cls, entries: Mapping[str, Any]) -> "Recipe":
        settings = Settings.of(entries["options"])
        listed = [entries["target"], *(value for key, value in entries.items() if key.startswith("feature "))]
        target, *features = (Variable(str(name), tuple(map(str, levels))) for name, levels in listed)
        products = tuple(tuple(Factor(*each) for each in product) for product in entries.get("products", ()))
        design = Design(target, tuple(features), settings.intercept, settings.degree, products)
        if settings.model == "time-series":
            design = SeriesDesign.of(target, tuple(features), settings)
        rows, predictions = int(entries["rows"]), int(entries["predictions"])
        return cls(design, settings, rows, predictions, dict(entries["plan"]))
