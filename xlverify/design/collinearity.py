"""Find the columns of a design that the others already determine."""

from collections.abc import Sequence

import numpy as np

from xlverify.algebra.bounds import Array
from xlverify.design.terms import raised
from xlverify.text import say
from xlverify.text.figures import figure, some_of

# Smallest over largest singular value, with columns of unit length. numpy's matrix_rank would
# reject timestamps, and exact arithmetic would accept a decimal sum of two other columns.
THRESHOLD = 1e-13


def triangular_factor(bases: Array, powers: list[int]) -> Array:
    """R of the design's columns at unit length, with powers formed from centred and scaled x."""
    if max(powers) > 1:
        is_power = np.array(powers) > 1
        centred = bases - bases.mean(axis=0) * (0 in powers)
        bases = np.where(is_power, centred / _or_one(np.abs(centred).max(axis=0)), bases)
    columns = raised(bases, powers)
    factor = np.linalg.qr(columns, mode="r")
    return np.asarray(factor / _or_one(np.linalg.norm(factor, axis=0)))


def _or_one(sizes: Array) -> Array:
    return np.where(sizes > 0, sizes, 1.0)


def independent_terms(factor: Array) -> list[int]:
    """The terms that remain when each that depends on earlier ones is dropped."""
    everything = list(range(factor.shape[1]))
    if _has_full_rank(factor):
        return everything
    kept: list[int] = []
    for term in everything:
        if _has_full_rank(factor[:, [*kept, term]]):
            kept.append(term)
    return kept


def _has_full_rank(factor: Array) -> bool:
    sizes = np.linalg.svd(factor, compute_uv=False)
    return len(sizes) == factor.shape[1] and bool(sizes[-1] > THRESHOLD * sizes[0])


def describe_dependence(bases: Array, powers: list[int], names: Sequence[str]) -> str:
    """Why least squares has no single answer on these columns, naming them."""
    if len(bases) < len(powers):
        return say("problem.too_few_rows", rows=len(bases), terms=len(powers))
    factor = triangular_factor(bases, powers)
    kept = independent_terms(factor)
    culprit = next(term for term in range(len(powers)) if term not in kept)
    column = bases[:, culprit]
    if np.ptp(column) == 0 and (0 in powers or column[0] == 0):
        return say("problem.constant", column=names[culprit], value=figure(column[0]))
    weights = np.abs(np.linalg.lstsq(factor[:, :culprit], factor[:, culprit])[0])
    others = [
        f'"{name}"' for name, weight in zip(names, weights, strict=False) if weight > 1e-6 * weights.max()
    ]
    return say("problem.collinear", column=names[culprit], others=some_of(others))
