"""Shuffling variables among one split's held-out rows, inside the runner."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import preview
from resamplr.core.data.tables import Subset
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import gathering, note
from resamplr.evaluation.results.ledger import Entry
from resamplr.evaluation.results.ranking import as_losses
from resamplr.evaluation.results.scores import score_splits
from resamplr.evaluation.running.jobs import Item, Job
from resamplr.explain.swaps import Encoded, Swaps
from resamplr.models.fits import ModelFit
from resamplr.scoring.metric import Metric
from resamplr.scoring.prediction import Block, Prediction
from resamplr.splits.rset import Rset


class Copies(NamedTuple):
    """Some rows' predictions as they were, and after each of several shuffles, end to end."""

    before: Prediction
    after: Prediction


def losses(metrics: Sequence[Metric], prediction: Prediction, copies: int) -> Floats:
    """Each metric's mean over the copies of some rows, turned so that less is better."""
    bounds = np.arange(copies + 1) * (len(prediction.rows) // copies)
    scores = score_splits(metrics, Block(np.arange(copies), bounds, prediction))[0]
    return np.array(
        [as_losses(own, m.direction).mean() for own, m in zip(scores.T, metrics, strict=True)]
    )


@dataclass(frozen=True, eq=False)
class Shuffler:
    """Shuffles each variable, or each of the `groups`, so many `times`.

    A variable that has one value in a split's rows takes its values from the `pool` of all splits'
    held-out rows. With `unscored`, the predictions are left for the caller to score.
    """

    rset: Rset
    pool: Ints
    times: int
    groups: Mapping[str, tuple[str, ...]]
    unscored: bool

    def __call__(
        self, fit: ModelFit, held_out: Prediction, metrics: Sequence[Metric], seed: int
    ) -> dict[str, Floats | Copies]:
        """By variable, how much worse each metric gets; or the predictions."""
        held_out = held_out.part(~held_out.missing)
        if not (n := len(held_out.rows)):
            return {}
        before = held_out.part(np.tile(np.arange(n), self.times))
        usual, found = losses(metrics, held_out, 1), dict[str, Floats | Copies]()
        asks_prob = any(metric.kind != "class" for metric in metrics)
        swaps = Swaps(fit, Subset(self.rset.table, held_out.rows), asks_prob=asks_prob)
        for label, shuffled in self._shuffles(swaps, seed):
            if shuffled is None:
                found[label] = np.full(len(metrics), np.nan)
                continue
            after = replace(
                shuffled,
                rows=before.rows,
                truth=before.truth,
                weights=before.weights,
                extra={**before.extra, **shuffled.extra},
            )
            own = before
            if after.missing.any():  # both sides are scored on the same rows
                own = replace(before, estimate=_blank(before, after))
            if self.unscored:
                found[label] = Copies(own, after)
            else:
                start = usual if own is before else losses(metrics, own, self.times)
                found[label] = losses(metrics, after, self.times) - start
        return found

    def _shuffles(self, swaps: Swaps, seed: int) -> Iterator[tuple[str, Prediction | None]]:
        random, n = np.random.default_rng([seed, 1]), swaps.table.n
        order = random.permuted(np.tile(np.arange(n), (self.times, 1)), axis=1)
        picks = np.empty_like(order)  # one cycle, so that no row keeps its own value
        np.put_along_axis(picks, order, np.roll(order, 1, axis=1), axis=1)
        others: tuple[Encoded, Ints] | None = None
        with gathering():  # the rows' own prediction has made these notes
            units = self._units(swaps.variables)
        if self.unscored:
            cells = len(units) * self.times * len(self.pool) * 4
            check_limit("cells", cells, what="The shuffled predictions", fix="Lower `times`")
        for label, names in units.items():
            try:
                with gathering():
                    source: tuple[Encoded, Ints] = swaps, picks
                    if all(_is_constant(swaps.table.column(name).values) for name in names):
                        source = others = others or self._from_pool(swaps.fit, random, picks.shape)
                    parts = list(swaps.predictions(names, *source))
            except DataError as error:  # as when a ratio of two variables becomes infinite
                note(f"Shuffling {label} makes rows that cannot be predicted: {error}")
                yield label, None
            else:
                yield label, parts[0] if len(parts) == 1 else type(parts[0]).join(parts)

    def _from_pool(
        self, fit: ModelFit, random: np.random.Generator, shape: tuple[int, ...]
    ) -> tuple[Encoded, Ints]:
        rows = random.choice(self.pool, shape).ravel()
        return Encoded(fit, Subset(self.rset.table, rows)), np.arange(len(rows)).reshape(shape)

    def _units(self, variables: list[str]) -> dict[str, tuple[str, ...]]:
        joined = {name for names in self.groups.values() for name in names}
        alone = {name: (name,) for name in variables if name not in joined}
        if taken := alone.keys() & self.groups.keys():
            raise ArgumentError(
                f"`groups` has the name {preview(sorted(taken))}, which is also that of a variable "
                "outside every group.\nGive the group another name."
            )
        return {**self.groups, **alone}


def _is_constant(values: Floats) -> bool:
    return bool(values[0] == values[-1] and (values == values[0]).all())


def _blank(prediction: Prediction, like: Prediction) -> Floats:
    """The estimates, missing in the rows that `like` cannot score."""
    estimate = np.array(prediction.estimate)
    estimate[like.missing] = np.nan
    return estimate


@dataclass(eq=False)
class ShuffleJob(Job):
    """A run whose `extract` keeps each fit, until the `shuffler`'s findings take its place."""

    shuffler: Shuffler = field(kw_only=True)

    def __call__(self, item: Item) -> list[Entry]:
        return [self._shuffled(entry, item[0]) for entry in super().__call__(item)]

    def _shuffled(self, entry: Entry, split: int) -> Entry:
        if not (entry.block and entry.extracts and isinstance(fit := entry.extracts[0], ModelFit)):
            return entry
        with gathering() as notes:
            found = self.shuffler(fit, entry.block.prediction, self.metrics, int(self.seeds[split]))
        return entry._replace(extracts=[found], notes=[*entry.notes, *((split, n) for n in notes)])
