"""One split of a frame, and the verbs that read it."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

import resamplr
from resamplr.core.arrays import Ints
from resamplr.core.checks import check_flag, shown, verb
from resamplr.core.columns import Column
from resamplr.core.errors import ArgumentError
from resamplr.core.objects import Chainable, Summary, chained
from resamplr.core.tables import Table, as_table
from resamplr.splits.plans import Plan

FrameT = TypeVar("FrameT")


def check_split(split: Any, name: str) -> None:
    """Refuse anything but a split, in the verb `name`."""
    if not isinstance(split, Split):
        hint = " Take one from it, as in folds[0]." if hasattr(split, "splits") else ""
        raise ArgumentError(f"{name}() needs one split, not {shown(split)}.{hint}")


@verb
def analysis(split: "Split[FrameT]", /) -> FrameT:
    """The rows that a split fits on, as a frame of the original type.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.analysis(rs.vfold_cv(rs.datasets.penguins(), v=4, seed=1)[0]))
    258
    """
    check_split(split, "analysis")
    return split.table.rows(split.in_id)


@verb
def assessment(split: "Split[FrameT]", /) -> FrameT:
    """The rows that a split scores on, as a frame of the original type.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.assessment(rs.vfold_cv(rs.datasets.penguins(), v=4, seed=1)[0]))
    86
    """
    check_split(split, "assessment")
    return split.table.rows(split.out_id)


@verb
def training(split: "Split[FrameT]", /) -> FrameT:
    """The training rows of an initial split.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.training(rs.initial_split(rs.datasets.penguins(), prop=0.8, seed=1)))
    275
    """
    check_split(split, "training")
    return analysis(split)


@verb
def testing(split: "Split[FrameT]", /) -> FrameT:
    """The testing rows of an initial split.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.testing(rs.initial_split(rs.datasets.penguins(), prop=0.8, seed=1)))
    69
    """
    check_split(split, "testing")
    return assessment(split)


@dataclass(frozen=True, eq=False, repr=False)
class Split(Chainable, Generic[FrameT]):
    """Two sets of row positions in one frame: one to fit on and one to score on.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins(), v=4, seed=1)[0]
    <Analysis/Assess/Total>
    <258/86/344>
    """

    table: Table
    plan: Plan
    index: int = 0
    ids: dict[str, str] = field(default_factory=dict)
    sides: tuple[str, str] = ("Analysis", "Assess")

    analysis = analysis
    assessment = assessment
    training = training
    testing = testing
    last_fit = chained(lambda: resamplr.last_fit)

    @property
    def data(self) -> FrameT:
        """The whole frame."""
        return as_table(self.table.native).native

    @property
    def in_id(self) -> Ints:
        """The positions of the analysis rows, counted from 0."""
        return self.plan.analysis(self.index)

    @property
    def out_id(self) -> Ints:
        """The positions of the assessment rows, counted from 0."""
        return self.plan.assessment(self.index)

    @verb
    def tidy(self, unique_ind: bool = True) -> FrameT:
        """Each row's position and side; with `unique_ind`, a row drawn twice is listed once."""
        rows, sides = self.listing(unique_ind)
        return self.table.frame({"Row": rows, "Data": side_column(sides)})

    def listing(self, unique_ind: bool) -> tuple[Ints, Ints]:
        """The ascending rows of both sides, and 0 or 1 for the side of each."""
        fitted = (np.unique if check_flag(unique_ind, arg="unique_ind") else np.sort)(self.in_id)
        scored = np.sort(self.out_id)
        return np.concatenate([fitted, scored]), np.repeat([0, 1], [len(fitted), len(scored)])

    def _summary(self) -> Summary:
        sizes = f"<{len(self.in_id)}/{len(self.out_id)}/{self.table.n}>"
        return Summary(f"<{self.sides[0]}/{self.sides[1]}/Total>\n{sizes}")


def side_column(sides: Ints) -> Column:
    """The `Data` column of a tidy split."""
    return Column(sides, "text", ("Analysis", "Assessment"))
