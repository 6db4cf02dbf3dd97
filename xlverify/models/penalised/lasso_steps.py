"""The lasso and elastic net in formulas: coordinate sweeps, then exact solves on the active set.

Coefficients are rows here, and belong to the scaled terms without the intercept.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xlverify.algebra.expr import Expr
from xlverify.algebra.functions import absolute, dot, floor, identity, inv, largest, sign, smallest, where
from xlverify.algebra.matrices import Region
from xlverify.text import say
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Section

SWEEPS = 15


class Quadratic(NamedTuple):
    """Minimise ½βHβᵀ − cβᵀ + Σ tⱼ|βⱼ|."""

    H: Block
    c: Block
    t: Block
    names: Sequence[str]

    def pull(self, j: int, now: Region, before: Region | None) -> Expr:
        """What term j could still explain, given this sweep's earlier terms and the last one's later."""
        pull: Expr = self.c[0, j]
        if j:
            pull = pull - dot(self.H[j, :j], now[0, :j])
        if before and j + 1 < len(self.names):
            pull = pull - dot(self.H[j, j + 1 :], before[0, j + 1 :])
        return pull

    def shrunk(self, j: int, pull: Region) -> Expr:
        return sign(pull) * largest(absolute(pull) - self.t[0, j], 0)

    def system(self, active: Expr) -> Expr:
        """H on the active terms, and the identity on the rest, so that it keeps its size."""
        return active.T * active * self.H + identity(len(self.names)) * (1 - active)

    def solution(self, signs: Expr, inverse: Expr) -> Expr:
        return (absolute(signs) * self.c - self.t * signs) @ inverse * absolute(signs)


def sweeps(section: Section, problem: Quadratic) -> Region:
    """The first sweep in full and the rest a row each. Returns the last row."""
    q, row = len(problem.names), {"columns": problem.names, "examples": (1,)}
    pull = section.table("first_pulls", (1, q), symbol=r"\rho", **row)
    shrunk = section.table("first_shrunk", (1, q), symbol="u", **row)
    first = section.table("first_sweep", (1, q), symbol=r"\beta_1", **row)
    pulls = section.table("sweep_pulls", (SWEEPS - 1, q), symbol="R", **row)
    later = section.table("sweeps", pulls.shape, symbol="B", **row)
    pulls.labels.row_titles = [say("sheets.sweep", number=number) for number in range(2, SWEEPS + 1)]
    for j in range(q):
        pull[0, j] = problem.pull(j, first, None)
        shrunk[0, j] = problem.shrunk(j, pull[0, j])
        first[0, j] = shrunk[0, j] / problem.H[j, j]
    for k in range(SWEEPS - 1):
        for j in range(q):
            pulls[k, j] = problem.pull(j, later[k], later[k - 1] if k else first)
            later[k, j] = problem.shrunk(j, pulls[k, j]) / problem.H[j, j]
    return later[-1]


def repairs(section: Section, problem: Quadratic, start: Region, rounds: int) -> Region:
    """Sweeps crawl when terms are alike. Each round here lets one term in, or one out, exactly."""
    shape, row = (rounds, len(problem.names)), {"columns": problem.names, "examples": (1,)}
    excess = section.table("repair_excess", shape, symbol="E", **row)
    signs = section.table("repair_signs", shape, symbol="S", **row)
    targets = section.table("repair_targets", shape, symbol="A", **row)
    reach = section.table("repair_reach", shape, symbol="F", **row)
    repaired = section.table("repaired", shape, symbol="C", **row)
    beta = start
    for k in range(rounds):
        slope = problem.c - beta @ problem.H
        excess[k] = (1 - absolute(sign(beta))) * (absolute(slope) - problem.t)
        is_worst = excess[k] > 0.999 * largest(excess[k], 0)
        # A term may enter only once the last round has gone all the way.
        signs[k] = sign(beta) + sign(slope) * is_worst * floor(smallest(reach[k - 1], 1)) if k else sign(beta)
        targets[k] = problem.solution(signs[k], inv(problem.system(absolute(signs[k]))))
        reach[k] = where(signs[k] * targets[k] < 0, beta / (beta - targets[k]), 2)
        share = smallest(reach[k], 1)
        repaired[k] = where(reach[k] > share, beta + share * (targets[k] - beta), 0)
        beta = repaired[k]
    return beta


def exact_solve(section: Section, problem: Quadratic, beta: Region) -> Block:
    row, square = {"columns": problem.names}, {"columns": problem.names, "rows": problem.names}
    signs = section.step("active_signs", sign(beta), symbol=r"\sigma", **row)
    system = section.step("active_system", problem.system(absolute(signs)), symbol="M", **square)
    inverse = section.step("active_inverse", inv(system), symbol="", **square)
    return section.step("slopes", problem.solution(signs, inverse), symbol=r"\beta", **row)
