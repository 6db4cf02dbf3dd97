"""A folder for each family of models. This list is kept free of numpy, so that --help is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from xlverify.design.settings import Settings
from xlverify.text.options import one_of

if TYPE_CHECKING:
    from xlverify.models.shared.model import Model


def model_for(settings: Settings) -> "type[Model]":
    place = MODELS[one_of("model", settings.model, MODELS)]
    module, _, name = ("descent.model.GradientDescent" if settings.is_descent else place).rpartition(".")
    return cast("type[Model]", getattr(import_module(f"{__name__}.{module}"), name))


MODELS = {
    "linear": "linear.model.LeastSquares",
    "ridge": "penalised.ridge.Ridge",
    "lasso": "penalised.lasso.Lasso",
    "elastic-net": "penalised.lasso.ElasticNet",
    "logistic": "logistic.model.Logistic",
    "time-series": "series.model.TimeSeries",
}
