"""Cox's partial likelihood, from running sums over rows in order of time."""

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.models.sample import Sample
from resamplr.models.survival.newton import Point
from resamplr.scoring.survival.pairs import changes, time_ranks


def strata_of(sample: Sample) -> Ints:
    """Each row's stratum."""
    groups = sample.design.groups
    return groups[0].codes.astype(np.intp) if groups else np.zeros(len(sample.y), np.intp)


class RiskSets:
    """A sample's rows by stratum, from the last time to the first, the censored first in a tie.

    A risk set is thus a stratum's rows up to some place. `x` has a row for each column of the
    design, less its `centres` and over its `scales`. `deaths` are the places of the events, and
    each belongs to one of the `ties`, which start at `firsts` among them.
    """

    def __init__(self, sample: Sample) -> None:
        strata, n, design = strata_of(sample), len(sample.y), sample.design
        places = strata * n - time_ranks(sample.y[:, 0])
        self.order = order = np.argsort(2 * places + sample.y[:, 1].astype(np.intp))
        self.times, self.events = sample.y[order].T
        self.weights, self.strata = sample.weights_or_ones()[order], strata[order]
        self.offset = np.zeros(n) if design.offset is None else design.offset[order]
        self.starts = np.flatnonzero(changes(self.strata))
        self.sizes = np.diff(self.starts, append=n)
        self.deaths = np.flatnonzero(self.events)
        new = changes(places[order][self.deaths])
        self.firsts, self.ties = np.flatnonzero(new), new.cumsum() - 1
        counts = np.diff(self.firsts, append=len(self.deaths))
        self.ends = self.deaths[self.firsts + counts - 1]
        self.shares = (np.arange(len(self.deaths)) - self.firsts[self.ties]) / counts[self.ties]
        self.mean_weights = (self.tied(self.weights) / counts)[self.ties]
        x = np.ascontiguousarray(design.x.take(order, axis=0).T[design.intercept :])
        first, fractions = x[:, 0].copy(), self.weights / self.weights.sum()
        x -= first[:, None]  # so that a constant is exactly 0
        x -= (means := x @ fractions)[:, None]
        self.centres, self.scales = first + means, np.sqrt(x**2 @ fractions)
        self.scales[self.scales <= 1e-14 * np.abs(self.centres)] = np.inf
        x /= self.scales[:, None]
        self.x: Floats = x

    def tied(self, values: Floats) -> Floats:
        """The sum over the events of each tie."""
        return np.add.reduceat(values.take(self.deaths, axis=-1), self.firsts, axis=-1)

    def running(self, values: Floats, *, backwards: bool = False) -> Floats:
        """Running sums within each stratum. One sum over all would drown the small strata."""
        sums, way = np.empty_like(values), -1 if backwards else 1
        if len(self.starts) <= self.sizes.max():
            for start, size in zip(self.starts.tolist(), self.sizes.tolist(), strict=True):
                own = slice(start, start + size)
                np.cumsum(values[..., own][..., ::way], axis=-1, out=sums[..., own][..., ::way])
            return sums
        sums[:], origins = values, self.starts + backwards * (self.sizes - 1)
        for k in range(1, self.sizes.max()):
            places = origins[self.sizes > k] + way * k
            sums[..., places] += sums[..., places - way]
        return sums

    def at_risk(self, values: Floats, efron: bool) -> Floats:
        """For each event, the sum over its risk set, which Efron thins by the tied events."""
        sums = self.running(values).take(self.ends[self.ties], axis=-1)
        if efron and len(self.firsts) < len(self.deaths):
            sums -= self.shares * self.tied(values).take(self.ties, axis=-1)
        return sums

    def accrued(self, steps: Floats, efron: bool) -> Floats:
        """For each row, the sum of the events' `steps` while it was at risk."""
        placed = np.zeros((*steps.shape[:-1], len(self.times)))
        placed[..., self.ends] = np.add.reduceat(steps, self.firsts, axis=-1)
        sums = self.running(placed, backwards=True)
        if efron and len(self.firsts) < len(self.deaths):
            spared = np.add.reduceat(steps * self.shares, self.firsts, axis=-1)
            sums[..., self.deaths] -= spared[..., self.ties]
        return sums

    def peaks(self, linear: Floats) -> Floats:
        """For each row, the largest linear predictor of its stratum."""
        return np.repeat(np.maximum.reduceat(linear, self.starts), self.sizes)

    def risks(self, linear: Floats, efron: bool) -> tuple[float, Floats, Floats]:
        """The log likelihood, each row's weighted risk, and each event's total of those."""
        linear = linear + self.offset
        linear -= self.peaks(linear)
        risks = self.weights * np.exp(linear)
        totals = self.at_risk(risks, efron)
        value = (self.weights * self.events) @ linear - self.mean_weights @ np.log(totals)
        return float(value), risks, totals

    def residuals(self, linear: Floats, efron: bool) -> Floats:
        """Each row's weighted martingale residual, which is the gradient by `linear`."""
        _, risks, totals = self.risks(linear, efron)
        return self.weights * self.events - risks * self.accrued(self.mean_weights / totals, efron)

    def point(self, x: Floats, beta: Floats, efron: bool) -> Point:
        """The likelihood at some coefficients of some rows of `x`."""
        value, risks, totals = self.risks(beta @ x, efron)
        expected = risks * self.accrued(self.mean_weights / totals, efron)
        means = self.at_risk(x * risks, efron)
        means *= np.sqrt(self.mean_weights) / totals
        spread = x * np.sqrt(np.maximum(expected, 0))
        gradient = x @ (self.weights * self.events - expected)
        return Point(value, gradient, spread @ spread.T - means @ means.T)

    def scores(self, x: Floats, beta: Floats, efron: bool) -> Floats:
        """Each row's part of the gradient, in the sample's order."""
        _, risks, totals = self.risks(beta @ x, efron)
        steps, means = self.mean_weights / totals, self.at_risk(x * risks, efron) / totals
        parts = risks * (self.accrued(means * steps, efron) - x * self.accrued(steps, efron))
        usual = np.add.reduceat(means, self.firsts, axis=-1) / np.bincount(self.ties)
        parts[:, self.deaths] += self.weights[self.deaths] * (
            x[:, self.deaths] - usual[:, self.ties]
        )
        return parts.T[np.argsort(self.order)]
