"""Learning from the outcome, so that no training row's values rest on its own outcome."""

from collections.abc import Callable

import numpy as np

from resamplr.core.arrays import Bools, Floats
from resamplr.core.checks import preview
from resamplr.core.errors import ArgumentError, DataError
from resamplr.recipes.data import OUTCOME, Data
from resamplr.recipes.selectors import Selection, as_selectors, select

FOLDS = 5


def outcomes_of(data: Data, outcome: Selection, *, several: bool = False) -> list[str]:
    """The columns that an `outcome` argument chooses; by default the recipe's."""
    names = data.having(OUTCOME) if outcome is None else select(as_selectors([outcome]), data)
    if not names or (len(names) > 1 and not several):
        raise ArgumentError(
            f'It needs one outcome, not {preview(names) or "none"}.\nName it, as in outcome="y".'
        )
    for name in names:
        if not data[name].is_nominal:
            data.present(name)
        elif data[name].missing().all():
            raise DataError(f"The outcome {name!r} is missing in every training row.")
    return names


def labelled(data: Data, outcomes: list[str]) -> Bools:
    """Which rows have all the outcomes."""
    return ~np.any([data[name].missing() for name in outcomes], axis=0)


def cross_fitted(data: Data, known: Bools, encode: Callable[[Bools, Bools], Floats]) -> Floats:
    """Each fold's rows as `encode(learned_from, fold)` makes them from the `known` rows outside it.

    The copies of a row that a bootstrap or a sampling step made share a fold. Folds depend on
    nothing but the rows' positions.
    """
    distinct, copies = np.unique(data.rows, return_inverse=True)
    folds = (np.random.default_rng(0).permutation(len(distinct)) % FOLDS)[copies]
    if len(np.unique(folds[known])) < 2:
        raise DataError(
            "Too few training rows have an outcome to encode each one from the others.\n"
            "Give it more rows."
        )
    held = [folds == fold for fold in range(min(FOLDS, len(distinct)))]
    made = np.concatenate([encode(known & ~rows, rows) for rows in held])
    result = np.empty_like(made)
    result[np.concatenate([np.flatnonzero(rows) for rows in held])] = made
    return result


def turned(scores: Floats, like: Floats, learned_from: Bools) -> Floats:
    """Components, whose signs and order are arbitrary, turned to face the way of those `like` them.

    The turn is found on the rows `learned_from`, and keeps the spread that each of `like` has.
    """
    share, width = learned_from / learned_from.sum(), scores.shape[1]
    both = np.vstack([scores.T, like.T])
    both -= (centre := both @ share)[:, None]
    products = (both * share) @ both.T
    spread = np.sqrt(products.diagonal())
    inverse = 1 / np.where(spread > 0, spread, np.inf)
    correlations = (products * np.outer(inverse, inverse))[:width, width:]
    left, _, right = np.linalg.svd(correlations, full_matrices=False)
    turn = inverse[:width, None] * (left @ right) * spread[width:]
    return (turn.T @ both[:width] + centre[width:, None]).T
