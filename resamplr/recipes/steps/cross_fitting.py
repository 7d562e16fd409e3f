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
    result[np.argsort(folds, kind="stable")] = made
    return result


def turned(scores: Floats, like: Floats, learned_from: Bools) -> Floats:
    """Components, whose signs and order are arbitrary, turned to face the way of those `like` them.

    The turn is found on the rows `learned_from`, and keeps the spread that each of `like` has.
    """
    ours, theirs = scores[learned_from], like[learned_from]
    our_spread, their_spread = ours.std(axis=0), theirs.std(axis=0)
    scores = (scores - ours.mean(axis=0)) / np.where(our_spread > 0, our_spread, np.inf)
    left, _, right = np.linalg.svd(
        scores[learned_from].T @ (theirs / np.where(their_spread > 0, their_spread, np.inf)),
        full_matrices=False,
    )
    return scores @ (left @ right) * their_spread + theirs.mean(axis=0)
