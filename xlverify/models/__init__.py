"""One file per derivation. To add a model, write its file and its texts, and list it here."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from xlverify.design.settings import Settings

if TYPE_CHECKING:
    from xlverify.models.shared.model import Model

_CLASSES = {
    "linear": "linear.model.LeastSquares",
    "linear-gd": "descent.model.GradientDescent",
    "ridge": "penalised.ridge.Ridge",
    "lasso": "penalised.lasso.Lasso",
    "elastic-net": "penalised.lasso.ElasticNet",
    "logistic": "logistic.model.Logistic",
    "time-series": "series.model.TimeSeries",
}


def model_for(settings: Settings) -> "type[Model]":
    place = _CLASSES.get("-".join(settings.file_tags)) or _CLASSES[settings.model]
    module, _, name = place.rpartition(".")
    return cast("type[Model]", getattr(import_module(f"{__name__}.{module}"), name))
