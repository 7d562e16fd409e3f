"""A set of splits of one frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, overload

import numpy as np

import resamplr
from resamplr.core.arrays import Bools, Ints
from resamplr.core.checks import shown, verb
from resamplr.core.columns import Column
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.objects import SHOWN_ROWS, Chainable, Summary, chained
from resamplr.core.tables import Table, as_table
from resamplr.splits.ids import APPARENT, Labels
from resamplr.splits.plans import Chosen, Plan
from resamplr.splits.split import FrameT, Split, side_column


@dataclass(frozen=True, eq=False, repr=False)
class Rset(Chainable, Generic[FrameT]):
    """Splits of one frame, with ids. It is a sequence of splits, and a scikit-learn splitter.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins(), v=3, seed=1)
    3-fold cross-validation
    splits     id
    <229/115>  Fold1
    <229/115>  Fold2
    <230/114>  Fold3
    """

    table: Table
    plan: Plan
    labels: dict[str, Labels]
    title: str

    fit_resamples = chained(lambda: resamplr.fit_resamples)
    map = chained(lambda: resamplr.map_splits)
    autoplot = chained(lambda: resamplr.plots.plot_rset)

    def __len__(self) -> int:
        return len(self.plan)

    def __iter__(self) -> Iterator[Split[FrameT]]:
        return (self[i] for i in range(len(self)))

    @overload
    def __getitem__(self, key: int) -> Split[FrameT]: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | Ints) -> "Rset[FrameT]": ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"There is no split {key}: the {len(self)} splits count from 0.")
            i = int(key) % len(self)
            ids = {name: labels.text(int(labels.codes[i])) for name, labels in self.labels.items()}
            return Split(self.table, self.plan, i, ids)
        if isinstance(key, str):
            raise ArgumentError(
                f"An rset is indexed by position, not by {shown(key)}. See .splits and .ids."
            )
        chosen = np.arange(len(self))[key]
        labels = {name: replace(old, codes=old.codes[chosen]) for name, old in self.labels.items()}
        return replace(self, plan=Chosen(self.plan, chosen), labels=labels)

    @property
    def splits(self) -> "Rset[FrameT]":
        """The splits, as a sequence: the rset itself."""
        return self

    @property
    def data(self) -> FrameT:
        """The whole frame."""
        return as_table(self.table.native).native

    @property
    def ids(self) -> FrameT:
        """A frame of each split's `id`, and its `id2` if there are repeats."""
        return self.table.frame(self.id_columns(np.arange(len(self))))

    def id_columns(self, splits: Ints) -> dict[str, Column]:
        """The ids of the given splits, as the first columns of a result."""
        return {name: labels.column(splits) for name, labels in self.labels.items()}

    def is_apparent(self) -> Bools:
        """Which splits score on the very rows that they fit on."""
        labels = self.labels["id"]
        codes = [labels.count + i for i, name in enumerate(labels.named) if name == APPARENT]
        return np.isin(labels.codes, codes)

    @verb
    def tidy(self, unique_ind: bool = True) -> FrameT:
        """Each row's position and side in each split."""
        check_limit(
            "cells",
            3 * len(self) * len(self[0].listing(unique_ind)[0]),
            what="The tidy frame of this rset",
            fix="Take fewer splits, as in folds[:10]",
        )
        listings = [split.listing(unique_ind) for split in self]
        rows, sides = (np.concatenate(part) for part in zip(*listings, strict=True))
        order = np.lexsort((rows, sides))
        splits = np.repeat(np.arange(len(self)), [len(part) for part, _ in listings])[order]
        folded = self.labels["id"].prefix == "Fold"
        names = ["Repeat", "Fold"] if "id2" in self.labels else ["Fold" if folded else "Resample"]
        ids = dict(zip(names, self.id_columns(splits).values(), strict=True))
        return self.table.frame({"Row": rows[order], "Data": side_column(sides[order]), **ids})

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Each split's two arrays of positions, for scikit-learn's ``cv=``."""
        rows = self.table.n if X is None else X.shape[0] if hasattr(X, "shape") else len(X)
        if rows != self.table.n:
            raise DataError(
                f"These splits are of {self.table.n:,} rows, but `X` has {rows:,}.\n"
                "Make the splits from the very rows that `X` holds."
            )
        scored = np.flatnonzero(~self.is_apparent()).tolist() or range(len(self))
        return ((self.plan.analysis(i), self.plan.assessment(i)) for i in scored)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """How many splits `split` gives; it leaves out the apparent one, as summaries do."""
        return int((~self.is_apparent()).sum()) or len(self)

    def _summary(self) -> Summary:
        head = list(self[:SHOWN_ROWS])
        sizes = [f"<{len(split.in_id)}/{len(split.out_id)}>" for split in head]
        ids = {name: [split.ids[name] for split in head] for name in self.labels}
        return Summary(self.title, {"splits": sizes, **ids}, len(self))


def check_resamples(count: int) -> None:
    """Refuse an rset of absurdly many splits before any is drawn."""
    check_limit("resamples", count, what="This rset", fix="Ask for fewer")
