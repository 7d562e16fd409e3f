"""Held-out predictions in arrays: what a model hands to the metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from resamplr.core.arrays import Array, Bools, Floats, Ints, run_sums
from resamplr.core.checks import preview
from resamplr.core.data.frames import Values
from resamplr.core.errors import DataError
from resamplr.core.notes import Note
from resamplr.core.outcomes import Outcome

__all__ = ["Prediction"]


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a fit says about some rows. `truth` and `estimate` are numbers or class codes.

    A model with more to say subclasses this. Every field that is an array has one entry per row;
    keep anything else inside another object. `extra` holds further such arrays by name, and
    `pooled` says that the rows were predicted by different fits.

    Examples
    --------
    >>> import numpy as np
    >>> import resamplr as rs
    >>> guess = rs.Prediction(np.arange(2), truth=np.array([1.0, 4.0]), estimate=np.full(2, 2.0))
    >>> rs.mae.score(guess)
    1.5
    """

    rows: Ints
    outcome: Outcome = Outcome("truth")  # noqa: RUF009  it is frozen
    truth: Floats | None = None
    estimate: Floats | None = None
    prob: Floats | None = None
    weights: Floats | None = None
    extra: Mapping[str, Floats] = field(default_factory=dict, kw_only=True)
    pooled: bool = field(default=False, kw_only=True)

    def part(self, rows: slice | Ints | Bools) -> Self:
        """Some of the rows."""
        cut = object.__new__(type(self))  # several times as fast as a frozen class's __init__
        whole, state = self.__dict__, cut.__dict__
        for name in self.__dataclass_fields__:
            value = whole[name]
            state[name] = value[rows] if isinstance(value, np.ndarray) else value
        if self.extra:
            state["extra"] = {name: values[rows] for name, values in self.extra.items()}
        return cut

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The predictions of several splits as one, for pooled metrics."""
        if len(outcomes := {part.outcome.levels for part in parts}) > 1:
            raise DataError(
                "The splits' outcomes have different classes, so they cannot be pooled: "
                f"{preview(outcomes, 2)}.\n"
                "Compute the outcome as a column before splitting."
            )
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in parts[0].__dataclass_fields__
            if isinstance(getattr(parts[0], name), np.ndarray)
        }
        extra = {
            name: np.concatenate([part.extra[name] for part in parts])
            for name in parts[0].extra
            if all(name in part.extra for part in parts)
        }
        return replace(parts[0], **joined, extra=extra)

    def averaged(self) -> Self:
        """One prediction for each distinct row: the mean, or the likeliest or commonest class."""
        _, first, codes = np.unique(self.rows, return_index=True, return_inverse=True)
        once = self.part(first)
        if self.estimate is None or len(first) == len(codes):
            return once

        def mean(values: Floats) -> Floats:
            known = ~np.isnan(values)
            with np.errstate(invalid="ignore"):
                return np.bincount(codes, np.where(known, values, 0)) / np.bincount(codes, known)

        if not (count := len(self.outcome.levels)):
            return replace(once, estimate=mean(self.estimate))
        votes = self.prob
        if votes is None:
            votes = np.where(
                np.isnan(self.estimate)[:, None], np.nan, self.estimate[:, None] == np.arange(count)
            )
        shares = np.column_stack([mean(column) for column in votes.T])
        estimate = np.where(np.isnan(shares[:, 0]), np.nan, shares.argmax(axis=1))
        return replace(once, estimate=estimate, prob=None if self.prob is None else shares)

    def columns(self) -> dict[str, Values]:
        """The predicted columns of `collect_predictions`."""
        levels = self.outcome.levels
        columns: dict[str, Values] = {}
        if self.estimate is not None:
            columns[".pred_class" if levels else ".pred"] = self.outcome.decode(self.estimate)
        if self.prob is not None:
            columns |= dict(zip(self.outcome.prob_names, self.prob.T, strict=True))
        return columns

    def truth_columns(self) -> dict[str, Values]:
        """The outcome's columns of `collect_predictions`."""
        return {} if self.truth is None else {self.outcome.name: self.outcome.decode(self.truth)}

    def augmented(self) -> dict[str, Values]:
        """`columns`, and the residuals if the truth is known and is a number."""
        columns = self.columns()
        if not self.outcome.levels and self.truth is not None and self.estimate is not None:
            columns[".resid"] = self.truth - self.estimate
        return columns

    @cached_property
    def missing(self) -> Bools:
        """Which rows lack a truth or a prediction, and so cannot be scored."""
        missing = np.zeros(len(self.rows), dtype=bool)
        for values in (self.truth, self.estimate, self.prob, self.weights):
            if values is not None and np.isnan(np.vdot(values, values)):  # one quick pass
                gaps = np.isnan(values)
                missing |= gaps if gaps.ndim == 1 else gaps.any(axis=1)
        return missing

    @cached_property
    def scorable(self) -> tuple[Any, Any, Any, Floats]:
        """Truth, estimate, probabilities and weights (ones by default) of the scorable rows."""
        kept = self.part(~self.missing) if self.missing.any() else self
        weights = np.ones(len(kept.rows)) if kept.weights is None else kept.weights
        return kept.truth, kept.estimate, kept.prob, weights


@dataclass(frozen=True, eq=False)
class Block:
    """One model's predictions for several splits, end to end: split `splits[i]` has the rows from
    `bounds[i]` to `bounds[i + 1]`. `notes` pairs a split with a note about it.
    """

    splits: Ints
    bounds: Ints
    prediction: Prediction
    notes: Sequence[tuple[int, Note]] = ()

    @classmethod
    def single(cls, split: int, prediction: Prediction) -> "Block":
        """The block of one split."""
        return cls(np.array([split]), np.array([0, len(prediction.rows)]), prediction)

    def part(self, k: int) -> Prediction:
        """The prediction of the block's split `k`."""
        if len(self.splits) == 1:
            return self.prediction
        return self.prediction.part(slice(self.bounds[k], self.bounds[k + 1]))

    def totals(self, values: Array) -> Floats:
        """Each split's sum of some values, of which there is one for each row."""
        return run_sums(values, self.bounds)
