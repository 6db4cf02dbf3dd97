"""Every quantity that a regression yields, and the reference for each model.

A quantity's name is also its block's. Built workbooks, hand-made ones and exercises all go by these.
"""

from xlverify.algebra.matrices import Values
from xlverify.design.recipe import Recipe
from xlverify.quantities import of_classes, of_fits, of_inference, of_steps
from xlverify.quantities.descent import DescentReference, OneEpochReference
from xlverify.quantities.least_squares import LeastSquaresReference, RidgeReference
from xlverify.quantities.logistic import LogisticReference
from xlverify.quantities.quantity import Truth
from xlverify.quantities.reference import Reference
from xlverify.quantities.sparse import SparseReference

# In the order of calculation, so that the first wrong one is the cause of the rest.
CATALOGUE = of_steps.QUANTITIES | of_fits.QUANTITIES | of_classes.QUANTITIES | of_inference.QUANTITIES


def reference_for(recipe: Recipe, inputs: Values) -> Reference:
    if recipe.settings.is_descent:
        return (OneEpochReference if "exercise" in recipe.plan else DescentReference)(recipe, inputs)
    return REFERENCES[recipe.settings.model](recipe, inputs)


def truth_of(reference: Reference, cells: Values | None = None) -> Truth:
    return Truth(CATALOGUE, reference, {**(cells or {}), **reference.inputs})


REFERENCES: dict[str, type[Reference]] = {
    "linear": LeastSquaresReference,
    "time-series": LeastSquaresReference,
    "ridge": RidgeReference,
    "lasso": SparseReference,
    "elastic-net": SparseReference,
    "logistic": LogisticReference,
}
