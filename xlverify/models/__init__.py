"""One file per derivation. To add a model, write its file and its texts, and list it here."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from xlverify.settings import Settings

if TYPE_CHECKING:
    from xlverify.models.model import Model

_CLASSES = {
    "linear": "linear.LeastSquares",
    "linear-gd": "descent.GradientDescent",
    "ridge": "ridge.Ridge",
    "lasso": "lasso.Lasso",
    "elastic-net": "lasso.ElasticNet",
    "logistic": "logistic.Logistic",
    "time-series": "time_series.TimeSeries",
}


def model_for(settings: Settings, *, is_exercise: bool = False) -> "type[Model]":
    place = _CLASSES.get("-".join(settings.file_tags)) or _CLASSES[settings.model]
    module, name = ("exercise.Exercise" if is_exercise else place).split(".")
    return cast("type[Model]", getattr(import_module(f"{__name__}.{module}"), name))
