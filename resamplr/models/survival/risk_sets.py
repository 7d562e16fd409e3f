"""Cox's partial likelihood, from running sums over rows in order of time."""

import numpy as np

from resamplr.core.arrays import Floats, Ints, row_blocks
from resamplr.models.sample import Rows, Sample
from resamplr.models.survival.newton import Point
from resamplr.scoring.survival.pairs import changes, time_ranks


def strata_of(rows: Rows) -> Ints:
    """Each row's stratum."""
    groups = rows.design.groups
    return groups[0].codes.astype(np.intp) if groups else np.zeros(len(rows.design.rows), np.intp)


class RiskSets:
    """A sample's rows by stratum, from the last time to the first, the censored first in a tie.

    A risk set is thus a stratum's rows up to some place. `x` has a row for each column of the
    design, less its `centres` and over its `scales`. `deaths` are the places of the events, and
    each belongs to one of the `ties`, which start at `firsts` among them and stop at `ends` among
    the rows. Sums go by `runs` of rows: each tie is one, at `tied`, and so is what lies between.
    """

    def __init__(self, sample: Sample) -> None:
        strata, n, design = strata_of(sample), len(sample.y), sample.design
        keys = 2 * (strata * n - time_ranks(sample.y[:, 0])) + sample.y[:, 1].astype(np.intp)
        self.order = order = np.argsort(keys)
        self.times, self.events = sample.y[:, 0][order], sample.y[:, 1][order]
        self.weights, self.strata = sample.weights_or_ones()[order], strata[order]
        self.observed = self.weights * self.events
        self.offset = 0.0 if design.offset is None else design.offset[order]
        self.starts, self.deaths = np.flatnonzero(changes(self.strata)), np.flatnonzero(self.events)
        self.runs = np.flatnonzero(changes(keys[order] * self.events) | changes(self.strata))
        self.lengths = np.diff(self.runs, append=n)
        self.tied = np.flatnonzero(self.events[self.runs])
        counts = self.lengths[self.tied]
        self.firsts, self.ends = counts.cumsum() - counts, self.runs[self.tied] + counts - 1
        self.ties = np.arange(len(counts)).repeat(counts)
        self.shares = (np.arange(len(self.deaths)) - self.firsts[self.ties]) / counts[self.ties]
        self.mean_weights = (self._by_tie(self.weights[self.deaths]) / counts)[self.ties]
        self.x: Floats = np.empty((sample.width, n))
        first, fractions = design.predictors[0], self.weights / self.weights.sum()
        for rows in row_blocks(n, sample.width + 1):  # less a row, so that a constant is exactly 0
            block = design.x.take(order[rows], axis=0).T[design.intercept :]
            np.subtract(block, first[:, None], out=self.x[:, rows])
        self.centres, self.scales = first.copy(), np.empty(sample.width)
        for j, column in enumerate(self.x):
            column -= (mean := column @ fractions)
            self.centres[j], scale = first[j] + mean, np.sqrt(column**2 @ fractions)
            self.scales[j] = scale if scale > 1e-14 * abs(self.centres[j]) else np.inf
            column *= 1 / self.scales[j]

    def _by_tie(self, values: Floats) -> Floats:
        """Sums of the events' values."""
        single = len(self.firsts) == len(self.deaths)
        return values if single else np.add.reduceat(values, self.firsts, axis=-1)

    def _running(self, values: Floats, *, backwards: bool = False) -> Floats:
        """Running sums of runs within each stratum. One sum over all would drown small strata."""
        starts = np.searchsorted(self.runs, self.starts)
        sizes = np.diff(starts, append=len(self.runs))
        sums, way = np.empty_like(values), -1 if backwards else 1
        if len(starts) <= sizes.max():
            for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
                own = slice(start, start + size)
                np.cumsum(values[..., own][..., ::way], axis=-1, out=sums[..., own][..., ::way])
            return sums
        sums[:], origins = values, starts + backwards * (sizes - 1)
        for k in range(1, sizes.max()):
            places = origins[sizes > k] + way * k
            sums[..., places] += sums[..., places - way]
        return sums

    def _sums(self, x: Floats, risks: Floats) -> tuple[Floats, Floats]:
        """For each tie, the sums of ``x * risks`` over its risk set, and over its own events."""
        runs = np.empty((len(x), len(self.runs)))
        for column, own in zip(x, runs, strict=True):
            np.add.reduceat(column * risks, self.runs, out=own)
        return self._running(runs).take(self.tied, axis=-1), runs.take(self.tied, axis=-1)

    def at_risk(self, x: Floats, risks: Floats, efron: bool) -> Floats:
        """For each event, those over its risk set, which Efron thins by the tied events."""
        whole, own = (part.take(self.ties, axis=-1) for part in self._sums(x, risks))
        return whole - self.shares * own if efron else whole

    def accrued(self, steps: Floats, efron: bool) -> Floats:
        """For each row, the sum of the events' `steps` while it was at risk."""
        placed = np.zeros((*steps.shape[:-1], len(self.runs)))
        placed[..., self.tied] = self._by_tie(steps)
        sums = self._running(placed, backwards=True)
        if efron:
            sums[..., self.tied] -= self._by_tie(steps * self.shares)
        return sums.repeat(self.lengths, axis=-1)

    def peaks(self, linear: Floats) -> Floats:
        """For each row, the largest linear predictor of its stratum."""
        sizes = np.diff(self.starts, append=len(linear))
        return np.maximum.reduceat(linear, self.starts).repeat(sizes)

    def risks(self, linear: Floats, efron: bool) -> tuple[float, Floats, Floats]:
        """The log likelihood, each row's weighted risk, and each event's total of those."""
        linear = linear + self.offset
        linear -= self.peaks(linear)
        risks = np.exp(linear)
        totals = self.at_risk(self.weights[None], risks, efron)[0]
        value = self.observed @ linear - self.mean_weights @ np.log(totals)
        return float(value), risks * self.weights, totals

    def residuals(self, linear: Floats, efron: bool) -> Floats:
        """Each row's weighted martingale residual, which is the gradient by `linear`."""
        _, risks, totals = self.risks(linear, efron)
        return self.observed - risks * self.accrued(self.mean_weights / totals, efron)

    def point(self, x: Floats, beta: Floats, efron: bool) -> Point:
        """The likelihood at some coefficients of some rows of `x`."""
        value, risks, totals = self.risks(beta @ x, efron)
        steps = self.mean_weights / totals
        expected = risks * self.accrued(steps, efron)
        (whole, own), squares = self._sums(x, risks), steps / totals
        information = -(whole * self._by_tie(squares)) @ whole.T
        if efron and len(self.firsts) < len(self.deaths):
            cross = (whole * self._by_tie(squares * self.shares)) @ own.T
            information += cross + cross.T - (own * self._by_tie(squares * self.shares**2)) @ own.T
        for rows in row_blocks(len(risks), len(x) + 1):
            information += (x[:, rows] * expected[rows]) @ x[:, rows].T
        return Point(value, x @ (self.observed - expected), information)

    def scores(self, x: Floats, beta: Floats, efron: bool) -> Floats:
        """Each row's part of the gradient, in the sample's order."""
        _, risks, totals = self.risks(beta @ x, efron)
        steps, means = self.mean_weights / totals, self.at_risk(x, risks, efron) / totals
        parts = risks * (self.accrued(means * steps, efron) - x * self.accrued(steps, efron))
        usual = self._by_tie(means) / self.lengths[self.tied]
        parts[:, self.deaths] += self.weights[self.deaths] * (
            x[:, self.deaths] - usual[:, self.ties]
        )
        return parts.T[np.argsort(self.order)]
