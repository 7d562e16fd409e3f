"""New splits from those that are made already."""

import inspect
from dataclasses import replace
from typing import Any, TypeVar

from resamplr.core.arrays import Ints
from resamplr.core.checks import shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import note
from resamplr.core.streams import Seed
from resamplr.splits.plans import Derived
from resamplr.splits.rset import SCHEMES, Rset
from resamplr.splits.split import Split

__all__ = ["reshuffle_rset", "reverse_splits"]

SplitsT = TypeVar("SplitsT", bound=Split | Rset)


@verb
def reverse_splits(x: SplitsT, /) -> SplitsT:
    """Swap the analysis and assessment rows of a split, or of every split of an rset.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins(), v=4, seed=1).reverse_splits()[0]
    <Analysis/Assess/Total>
    <86/258/344>
    """
    if not isinstance(x, Split | Rset):
        raise ArgumentError(f"reverse_splits() needs a split or an rset, not {shown(x)}.")
    if x.permuted:
        raise ArgumentError("Permutations have no assessment rows, so they cannot be reversed.")
    changes: dict[str, Any] = {"plan": _Reversed(x.plan), "lag": 0}
    if isinstance(x, Rset):
        if x.inner_resamples:
            raise ArgumentError(
                "Reversed, the inner resamples would hold the outer assessment rows.\n"
                "Reverse the outer rset first, and give it to nested_cv() as `outside`."
            )
        uncut = x.uncut and reverse_splits(x.uncut)
        title = f"{x.title}, reversed"
        changes |= {"title": title, "scheme": "reverse_splits", "arguments": {}, "uncut": uncut}
    return replace(x, **changes)


@verb
def reshuffle_rset(rset: Rset[FrameT], /, *, seed: Seed = None) -> Rset[FrameT]:
    """Draw an rset afresh, by the same scheme with the same arguments.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.penguins(), v=4, seed=1)
    >>> folds.reshuffle_rset(seed=2).fingerprint() == folds.fingerprint()
    False
    """
    if not isinstance(rset, Rset):
        raise ArgumentError(f"reshuffle_rset() needs an rset, not {shown(rset)}.")
    if rset.plan.part is not None:
        raise ArgumentError(
            "Inner resamples cannot be reshuffled alone. Reshuffle the nested rset."
        )
    make = SCHEMES[rset.scheme].make if rset.scheme in SCHEMES else None
    if make is None and rset.scheme != "validation_set":
        raise ArgumentError(
            f"An rset from {rset.scheme}() has no scheme to draw from again.\n"
            "Reshuffle the rset that its splits came from."
        )
    if make is None or "seed" not in inspect.signature(make).parameters:
        note(f"{rset.scheme}() draws nothing at random, so the rset is the same as before.")
        return rset
    return make(rset.table, **rset.arguments, seed=seed)


class _Reversed(Derived):
    def analysis(self, i: int) -> Ints:
        return self.plan.assessment(i)

    def assessment(self, i: int) -> Ints:
        return self.plan.analysis(i)

    def sums(self, values: Ints) -> Ints:
        return self.plan.sums(values)[:, ::-1]
