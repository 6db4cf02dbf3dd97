"""What follows from a logistic fit."""

import numpy as np

from xlverify.algebra.bounds import Bounded
from xlverify.quantities.logistic import probability
from xlverify.quantities.of_fits import share
from xlverify.quantities.quantity import Quantity, Truth


def _confusion(truth: Truth) -> Bounded:
    """A row whose probability is the threshold itself may be counted on either side."""
    above = truth["probabilities"] - truth.cells["threshold"]
    actual, predicted = np.c_[1 - truth.y, truth.y], np.c_[above <= 0, above > 0]
    return Bounded(actual.T @ predicted, np.array(np.sum(np.abs(above) < 1e-9)))


def _accuracy(truth: Truth) -> Bounded:
    counts, ties, _ = truth.bounded("confusion")
    return Bounded(np.trace(counts) / truth.n, ties / truth.n)


QUANTITIES = {
    "scores": Quantity(lambda truth: truth.reference.scores, lambda truth: 1.0),
    "probabilities": Quantity(lambda truth: probability(truth["scores"]), share),
    "odds_ratios": Quantity(
        lambda truth: np.where(np.abs(truth["theta"]) < 700, np.exp(truth["theta"]), np.nan)
    ),
    "log_loss": Quantity(lambda truth: np.mean(np.logaddexp(0, (1 - 2 * truth.y) * truth["scores"])), share),
    "confusion": Quantity(_confusion),
    "accuracy": Quantity(_accuracy),
}
