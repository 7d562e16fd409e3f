"""Held-out predictions in arrays: what a model hands to the metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from resamplr.core.arrays import Array, Bools, Floats, Ints, run_sums
from resamplr.core.data.frames import Values
from resamplr.core.notes import Note
from resamplr.scoring.outcomes import Numbers, Outcome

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
    outcome: Outcome = Numbers("truth")  # noqa: RUF009  it is frozen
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
        outcome = parts[0].outcome.pool([part.outcome for part in parts])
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
        return replace(parts[0], **joined, outcome=outcome, extra=extra)

    def averaged(self) -> Self:
        """One prediction for each distinct row: the mean, or the likeliest or commonest class."""
        _, first, codes = np.unique(self.rows, return_index=True, return_inverse=True)
        once = self.part(first)
        if len(first) == len(codes):
            return once

        def mean(values: Floats) -> Floats:
            if values.ndim == 2:
                return np.column_stack([mean(column) for column in values.T])
            known = ~np.isnan(values)
            with np.errstate(invalid="ignore"):
                return np.bincount(codes, np.where(known, values, 0)) / np.bincount(codes, known)

        estimate, prob = self.outcome.average(self.estimate, self.prob, mean)
        extra = {name: mean(values) for name, values in self.extra.items()}
        return replace(once, estimate=estimate, prob=prob, extra=extra)

    def committed(self) -> "Prediction":
        """With an estimate also for the rows where a post-processor chose to give none."""
        return self

    def columns(self) -> dict[str, Values]:
        """The predicted columns of `collect_predictions`, with `outcome.lines` for each row."""
        columns: dict[str, Values] = {}
        for kind in self.outcome.predictions:
            if kind.field and (values := getattr(self, kind.field)) is not None:
                lines = 1 if kind.long else self.outcome.lines
                columns |= kind.columns(
                    self.outcome, values.repeat(lines, 0) if lines > 1 else values
                )
        shown = (name for name in self.outcome.shown_extras if name in self.extra)
        return columns | {name: self.extra[name].ravel() for name in shown}

    def truth_columns(self) -> dict[str, Values]:
        """The outcome's columns of `collect_predictions`."""
        if self.truth is None:
            return {}
        return {**self.outcome.truth_columns(self.truth.repeat(self.outcome.lines, axis=0))}

    def augmented(self) -> dict[str, Values]:
        """`columns`, and the residuals if the truth is known and has any."""
        if self.truth is None or self.estimate is None:
            return self.columns()
        return self.columns() | self.outcome.residuals(self.truth, self.estimate)

    @cached_property
    def missing(self) -> Bools:
        """Which rows lack a truth or a prediction, and so cannot be scored."""
        missing = np.zeros(len(self.rows), dtype=bool)
        for values in (self.truth, self.estimate, self.prob, self.weights):
            if values is not None and np.isnan(np.vdot(values, values)):  # one quick pass
                gaps = np.isnan(values)
                missing |= gaps if gaps.ndim == 1 else gaps.any(axis=1)
        return missing

    def cases(self) -> Self:
        """The rows that can be scored. One that stands for several cases, as trials do, becomes a
        row for each truth, weighted by its count.
        """
        kept = self.part(~self.missing) if self.missing.any() else self
        if kept.truth is None or (cases := self.outcome.cases(kept.truth)) is None:
            return kept
        rows, truth, counts = cases
        weights = counts if kept.weights is None else counts * kept.weights[rows]
        return replace(kept.part(rows), truth=truth, weights=weights)

    @property
    def scorable(self) -> tuple[Any, Any, Any, Floats]:
        """Truth, estimate, probabilities and weights (ones by default) of the `cases`."""
        truth, estimate, prob, weights, count = self._cases
        return truth, estimate, prob, np.ones(count) if weights is None else weights

    @cached_property
    def _cases(self) -> tuple[Any, Any, Any, Floats | None, int]:
        kept = self.cases()
        return kept.truth, kept.estimate, kept.prob, kept.weights, len(kept.rows)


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

    @property
    def owners(self) -> Ints:
        """The split of each row."""
        return np.repeat(self.splits, np.diff(self.bounds))

    def part(self, k: int) -> Prediction:
        """The prediction of the block's split `k`."""
        if len(self.splits) == 1:
            return self.prediction
        return self.prediction.part(slice(self.bounds[k], self.bounds[k + 1]))

    def totals(self, values: Array) -> Floats:
        """Each split's sum of some values, of which there is one for each row."""
        return run_sums(values, self.bounds)
