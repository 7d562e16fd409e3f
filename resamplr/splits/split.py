"""One split of a frame, and the verbs that read it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Protocol

import numpy as np

import resamplr
from resamplr.core.arrays import Ints
from resamplr.core.checks import P, check_flag, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import FrameT
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.splits.plans import Listed, Plan, other_rows
from resamplr.splits.ties import Ties

__all__ = [
    "Split",
    "ValidationSplit",
    "analysis",
    "assessment",
    "complement",
    "testing",
    "training",
    "validation",
]


INITIAL = ("Training", "Testing")


def check_split(split: object, name: str) -> "Split":
    """Refuse anything but a split, in the verb `name`."""
    if not isinstance(split, Split):
        hint = " Take one from it, as in folds[0]." if hasattr(split, "splits") else ""
        if isinstance(split, ValidationSplit):
            hint = " For its three parts, use training(), validation() and testing()."
        raise ArgumentError(f"{name}() needs one split, not {shown(split)}.{hint}")
    return split


def check_three_way(split: object, name: str) -> None:
    """Refuse anything but a three-way split, in the verb `name`."""
    if not isinstance(split, ValidationSplit):
        raise ArgumentError(
            f"{name}() needs a three-way split, as from initial_validation_split(), "
            f"not {shown(split)}."
        )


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
    return split.analysis_table().native if split.permuted else split.table.rows(split.in_id)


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
    if split.permuted:
        raise ArgumentError("A permutation has no assessment rows. Use analysis() for its frame.")
    return split.table.rows(split.out_id)


@verb
def complement(split: "Split", /) -> Ints:
    """The positions of a split's assessment rows, counted from 0.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.complement(rs.initial_time_split(rs.datasets.penguins(), prop=0.99)).tolist()
    [340, 341, 342, 343]
    """
    check_split(split, "complement")
    return split.out_id


@verb
def training(split: "Positions[FrameT]", /) -> FrameT:
    """The training rows of an initial split.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.training(rs.initial_split(rs.datasets.penguins(), prop=0.8, seed=1)))
    275
    """
    if isinstance(split, ValidationSplit):
        return split.table.rows(np.sort(split.train_id))
    return analysis(check_split(split, "training"))


@verb
def testing(split: "Positions[FrameT]", /) -> FrameT:
    """The testing rows of an initial split.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.testing(rs.initial_split(rs.datasets.penguins(), prop=0.8, seed=1)))
    69
    """
    if isinstance(split, ValidationSplit):
        return split.table.rows(split.test_id)
    return assessment(check_split(split, "testing"))


@verb
def validation(split: "ValidationSplit[FrameT]", /) -> FrameT:
    """The validation rows of a three-way split.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.validation(rs.initial_validation_split(rs.datasets.penguins(), seed=1)))
    69
    """
    check_three_way(split, "validation")
    return split.table.rows(np.sort(split.val_id))


@dataclass(frozen=True, eq=False, repr=False)
class Positions(Chainable, Generic[FrameT]):
    """What splits and rsets share: a frame, and a plan of row positions in it.

    `remark` ends the printout, where it says why the rows are not R's although the seed is.
    `ties` says what the scheme kept together or in order, for whatever splits its rows again.
    `seed` is the number that the scheme was given, for `report`.
    """

    table: Table[FrameT]
    plan: Plan
    remark: str = field(default="", kw_only=True)
    ties: Ties = field(default=Ties(), kw_only=True)
    seed: int | None = field(default=None, kw_only=True)

    autoplot = chained(lambda: resamplr.plots.plot_rset)
    audit = chained(lambda: resamplr.audit)

    @property
    def data(self) -> FrameT:
        """The whole frame."""
        return as_table(self.table.native).native


if TYPE_CHECKING:

    class _Evaluating(Protocol[P]):
        def __get__(
            self, splits: Positions[FrameT], owner: type | None = None
        ) -> Callable[P, resamplr.Results[FrameT]]: ...

    def evaluating(
        find: Callable[[], Callable[Concatenate[Any, P], resamplr.Results]],
    ) -> _Evaluating[P]:
        """`chained`, for a verb that takes its splits in any place: the frame type is theirs."""
else:
    evaluating = chained


@dataclass(frozen=True, eq=False, repr=False)
class Split(Positions[FrameT]):
    """Two sets of row positions in one frame: one to fit on and one to score on.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins(), v=4, seed=1)[0]
    <Analysis/Assess/Total>
    <258/86/344>
    """

    index: int = 0
    ids: dict[str, str] = field(default_factory=dict)
    sides: tuple[str, str] = ("Analysis", "Assess")
    permuted: tuple[str, ...] = ()
    lag: int = 0

    analysis = analysis
    assessment = assessment
    complement = complement
    reverse_splits = chained(lambda: resamplr.reverse_splits)
    training = training
    testing = testing
    last_fit = evaluating(lambda: resamplr.last_fit)

    @property
    def in_id(self) -> Ints:
        """The positions of the analysis rows, counted from 0."""
        return self.plan.analysis(self.index)

    @property
    def out_id(self) -> Ints:
        """The positions of the assessment rows, counted from 0. Those of a `lag` come first."""
        scored = self.plan.assessment(self.index)
        return np.concatenate([self.in_id[-self.lag :], scored]) if self.lag else scored

    def analysis_table(self) -> Table[FrameT]:
        """The analysis rows as a table; for a permutation, all rows with some columns shuffled."""
        table, rows = self.table, self.in_id
        if not self.permuted:
            return table.take(rows)
        columns = [table.series(name) for name in self.permuted]
        if table.backend == "polars":
            return Table(table.native.with_columns(column[rows] for column in columns), "polars")
        shuffled = table.native.copy(deep=False)
        for column in columns:
            shuffled[column.name] = column.take(rows).set_axis(shuffled.index)
        return Table(shuffled, "pandas")

    @verb
    def for_last_fit(self, add_validation_set: bool = False) -> "Split[FrameT]":
        """The rows that `last_fit` fits and scores on: these, without the overlap of a `lag`."""
        if check_flag(add_validation_set, arg="add_validation_set"):
            check_three_way(self, "With add_validation_set=True, last_fit")
        return replace(self, lag=0)

    def __getstate__(self) -> dict[str, Any]:
        alone = Listed([(self.in_id, self.plan.assessment(self.index))], self.table.n)
        return {**self.__dict__, "plan": alone, "index": 0}  # the other splits stay behind

    @verb
    def tidy(self, unique_ind: bool = True) -> FrameT:
        """Each row's position and side; with `unique_ind`, a row drawn twice is listed once."""
        rows, sides = self.listing(unique_ind)
        return self.table.frame({"Row": rows, "Data": side_column(sides)})

    def listing(self, unique_ind: bool) -> tuple[Ints, Ints]:
        """The ascending rows of both sides, and 0 or 1 for the side of each."""
        fitted, scored = np.sort(self.in_id), np.sort(self.out_id)
        if check_flag(unique_ind, arg="unique_ind"):
            fitted = fitted[np.diff(fitted, prepend=-1) > 0]
        return np.concatenate([fitted, scored]), np.repeat([0, 1], [len(fitted), len(scored)])

    def _summary(self) -> Summary:
        sizes = f"<{len(self.in_id)}/{len(self.out_id)}/{self.table.n}>"
        return Summary(f"<{self.sides[0]}/{self.sides[1]}/Total>\n{sizes}", footer=self.remark)


@dataclass(frozen=True, eq=False, repr=False)
class ValidationSplit(Positions[FrameT]):
    """Training, validation and testing rows of one frame, at `train_id`, `val_id` and `test_id`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.initial_validation_split(rs.datasets.penguins(), seed=1)
    <Training/Validation/Testing/Total>
    <206/69/69/344>
    """

    training = training
    validation = validation
    testing = testing
    validation_set = chained(lambda: resamplr.validation_set)
    last_fit = evaluating(lambda: resamplr.last_fit)

    @property
    def train_id(self) -> Ints:
        """The positions of the training rows, counted from 0."""
        return self.plan.analysis(0)

    @property
    def val_id(self) -> Ints:
        """The positions of the validation rows."""
        return self.plan.assessment(0)

    @property
    def test_id(self) -> Ints:
        """The positions of the testing rows."""
        return other_rows(np.concatenate([self.train_id, self.val_id]), self.table.n)

    @verb
    def for_last_fit(self, add_validation_set: bool = False) -> Split[FrameT]:
        """The training rows, with the validation rows if asked, against the testing rows."""
        rows = self.train_id
        if check_flag(add_validation_set, arg="add_validation_set"):
            rows = np.concatenate([rows, self.val_id])
        plan = Listed([(rows, self.test_id)], self.table.n)
        return Split(self.table, plan, sides=INITIAL, ties=self.ties, seed=self.seed)

    @verb
    def tidy(self) -> FrameT:
        """Each row's position and part."""
        parts = [np.sort(rows) for rows in (self.train_id, self.val_id, self.test_id)]
        sides = np.repeat(np.arange(3), [len(rows) for rows in parts])
        names = Column(sides, "text", ("Training", "Validation", "Testing"))
        return self.table.frame({"Row": np.concatenate(parts), "Data": names})

    def _summary(self) -> Summary:
        sizes = "/".join(str(len(rows)) for rows in (self.train_id, self.val_id, self.test_id))
        return Summary(
            f"<Training/Validation/Testing/Total>\n<{sizes}/{self.table.n}>", footer=self.remark
        )


def side_column(sides: Ints) -> Column:
    """The `Data` column of a tidy split."""
    return Column(sides, "text", ("Analysis", "Assessment"))
