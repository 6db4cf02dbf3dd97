"""Gradient descent in formulas: one epoch in full, a row per epoch, and a jump to any epoch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import (
    NO_VALUE,
    absolute,
    count,
    dot,
    floor,
    largest,
    row_count,
    sum_of_squares,
    total,
    where,
)
from xlverify.algebra.matrices import Region
from xlverify.design.settings import MOST_EPOCHS
from xlverify.models.shared.frame import GAP, Frame
from xlverify.text import say
from xlverify.workbook.blocks import Block, Entry
from xlverify.workbook.derivation import Section

TRACED_EPOCHS, CHECKPOINTS = 100, 10
BITS = MOST_EPOCHS.bit_length()
# A sum of squares past this has run away. Stopping here keeps every later product finite.
_RUNAWAY = 1e60


class Bowl(NamedTuple):
    """The loss in a form that needs no pass over the data: its gradient is Hθ − g."""

    H: Block
    g: Block
    best: Block
    least_loss: Block

    def loss(self, row: Region) -> Expr:
        away = row - self.best.T
        return while_finite(row, self.least_loss + dot(away @ self.H, away) / 2)


def while_finite(watched: Region, expr: Expr) -> Expr:
    return where(count(watched) * (sum_of_squares(watched) < _RUNAWAY), expr, NO_VALUE)


def rate_and_start(frame: Frame, start: Sequence[float]) -> tuple[Block, Block]:
    plan = frame.recipe.plan
    details: dict[str, Any] = {"entry": Entry(is_essential=True), "number_format": "general"}
    rate = frame.settings.setting("learning_rate", plan["learning_rate"], symbol=r"\eta", **details)
    section = frame.summary.section(
        "start_scaled" if plan.get("standardize") else "start", frame.terms, before=frame.fit
    )
    column = [[value] for value in frame.per_term("start", start)]
    return rate, section.setting("theta_start", column, symbol=r"\theta_0", **details)


def one_epoch(frame: Frame, X: Block, start: Block, rate: Block, name: str = "theta_next") -> Block:
    step, n = frame.steps.step, row_count(frame.y)
    guesses = step("epoch_predictions", X @ start, symbol=r"\hat{y}_0")
    errors = step("epoch_errors", guesses - frame.y, symbol="r")
    step("epoch_MSE", sum_of_squares(errors) / n, symbol="L")
    gradient = step("gradient", 2 / n * (X.T @ errors), symbol=r"\nabla L", rows=frame.terms)
    return step(name, start - rate * gradient, key="theta_next", symbol=r"\theta_1", rows=frame.terms)


def check_gradient(frame: Frame, X: Block) -> None:
    """The gradient again, as the slope between two losses a small step apart."""
    blocks, terms, n = frame.derivation.blocks, frame.terms, row_count(frame.y)
    h = frame.settings.setting("difference_step", 1e-4, symbol="h", number_format="general")
    columns = [say("sheets.step_up"), say("sheets.step_down")]
    losses = frame.steps.table(
        "nearby_MSE", (len(terms), 2), symbol="N", rows=terms, columns=columns, examples=(0, 1)
    )
    for term in range(len(terms)):
        losses[term, 0] = sum_of_squares(blocks["epoch_errors"] + h * X[:, term]) / n
        losses[term, 1] = sum_of_squares(blocks["epoch_errors"] - h * X[:, term]) / n
    up, down = losses[:, 0], losses[:, 1]
    numeric = frame.steps.step("gradient_numeric", (up - down) / (2 * h), symbol=r"\nabla_h L", rows=terms)
    # The loss is quadratic, so the central difference has no error but rounding.
    room = frame.steps.step(
        "gradient_room", (n + 32) * 2.0**-52 * (up + down) / absolute(2 * h), rows=terms, role="check"
    )
    excess = frame.checks.step("gradient_gap", largest(absolute(blocks["gradient"] - numeric) - room), **GAP)
    frame.require("gradient", excess < 0)


def trace(
    frame: Frame, section: Section, bowl: Bowl, start: Block, rate: Block
) -> tuple[Block, Block, Block]:
    rows, terms = TRACED_EPOCHS + 1, frame.terms
    epoch = section.constant("trace_epoch", np.arange(rows)[:, None])
    theta = section.table("trace_theta", (rows, len(terms)), symbol=r"\Theta", columns=terms, examples=(1,))
    loss = section.table("trace_loss", (rows, 1), symbol=r"\ell")
    gradient = section.table("trace_gradient", theta.shape, symbol="G", columns=terms)
    theta[0] = start.T
    for row in range(rows):
        loss[row] = bowl.loss(theta[row])
        gradient[row] = while_finite(theta[row], theta[row] @ bowl.H - bowl.g)
        if row < TRACED_EPOCHS:
            theta[row + 1] = where(count(gradient[row]), theta[row] - rate * gradient[row], NO_VALUE)
    return epoch, theta, loss


def jump(frame: Frame, section: Section, bowl: Bowl, start: Block, rate: Block, stops: Block) -> Region:
    """θ at each of the epochs in `stops`, a row each.

    2ᵏ epochs add θ·D[:p] + D[p] to a row θ. Squaring that map as its change D, and not as I + D,
    keeps the digits of a very small rate.
    """
    terms, p, count_of_stops = frame.terms, len(frame.terms), stops.shape[0]
    leaps = section.table("leaps", (BITS * (p + 1), p), symbol="D", columns=terms, examples=(0, 1, 2))
    leaps.labels.row_titles = [f"2^{bit}: {term}" for bit in range(BITS) for term in (*terms, "+")]
    D = [leaps[bit * (p + 1) : (bit + 1) * (p + 1)] for bit in range(BITS)]
    leaps[:p], leaps[p] = -(rate * bowl.H), rate * bowl.g
    for bit in range(1, BITS):
        before = D[bit - 1]
        leaps[D[bit].window] = while_finite(before, 2 * before + before @ before[:p])

    sizes = section.constant("leap_sizes", 2.0 ** np.arange(BITS), symbol="w", number_format="general")
    bits = section.step(
        "epoch_bits", floor(stops / sizes) - 2 * floor(stops / sizes / 2), symbol="B", rows=stops.labels.rows
    )
    landings = section.table("landings", (BITS * count_of_stops, p), symbol="S", columns=terms, examples=(1,))
    landings.labels.row_titles = [
        f"2^{bit}: {stop}" for bit in range(BITS) for stop in stops.labels.rows or ()
    ]
    here: Region = landings[:count_of_stops]
    landings[here.window] = start.T + bits[:, 0] * (start.T @ D[0][:p] + D[0][p])
    for bit in range(1, BITS):
        moved = where(
            count(D[bit]), while_finite(here, here + bits[:, bit] * (here @ D[bit][:p] + D[bit][p])), NO_VALUE
        )
        there = landings[bit * count_of_stops : (bit + 1) * count_of_stops]
        landings[there.window] = where(total(bits[:, bit]), moved, here)
        here = there
    return here
