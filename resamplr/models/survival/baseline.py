"""The baseline hazard of a Cox model, and the curves and mean times that follow from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from resamplr.core.arrays import Floats, Ints, group_rows, row_blocks
from resamplr.models.survival.risk_sets import RiskSets

_SPACING, _NODES = 1 / 16, 6


@dataclass(frozen=True, eq=False)
class Baseline:
    """The log of the cumulative hazard at the `times` of events, by stratum between `bounds`.

    `horizon` is the last time that was seen, up to which mean times are taken.
    """

    times: Floats
    log_hazards: Floats
    bounds: Ints
    horizon: float

    @classmethod
    def learn(cls, sets: RiskSets, linear: Floats, efron: bool) -> Self:
        """Breslow's estimate, or Efron's, as R's survfit() gives."""
        steps = sets.mean_weights / sets.risks(linear, efron)[2]
        order = np.lexsort((-sets.ends, sets.strata[sets.ends]))
        ends = sets.ends[order]
        logs = np.log(sets.accrued(steps, False)[ends]) - sets.peaks(linear + sets.offset)[ends]
        bounds = np.searchsorted(sets.strata[ends], np.arange(sets.strata[-1] + 2))
        return cls(sets.times[ends], logs, bounds, float(sets.times.max()))

    def predict(
        self, linear: Floats, strata: Ints, eval_time: Floats | None = None, type: str = "survival"
    ) -> Floats:
        """Survival or hazard by row and time, or without times the mean up to the `horizon`.

        It is missing in a stratum that was never seen.
        """
        found = np.full(len(linear) if eval_time is None else (len(linear), len(eval_time)), np.nan)
        for k, rows in enumerate(group_rows(strata + 1, len(self.bounds))[1:]):
            if len(rows):
                own = slice(self.bounds[k], self.bounds[k + 1])
                times, logs = self.times[own], self.log_hazards[own]
                if eval_time is None:
                    found[rows] = _areas(linear[rows], np.append(times, self.horizon), logs)
                elif type == "hazard":
                    top = logs.max(initial=-np.inf)
                    rates = hazard_rates(times, np.exp(logs - top)[None], self.horizon, eval_time)
                    with np.errstate(over="ignore"):
                        found[rows] = np.exp(linear[rows, None] + top) * rates
                else:
                    reached = np.append(-np.inf, logs)[np.searchsorted(times, eval_time, "right")]
                    found[rows] = _survival(linear[rows], reached)
        return found


def hazard_rates(times: Floats, cumulative: Floats, horizon: float, eval_time: Floats) -> Floats:
    """The slope of each row of `cumulative`, which steps at `times`, over the nearest steps.

    Their number grows as the power 4/5 of all, which balances noise against bias. Past the
    `horizon` nothing was seen, and the slope is missing.
    """
    reach = int(np.ceil(len(times) ** 0.8 / 4)) or 1
    points, passed = np.r_[0, times, horizon], np.searchsorted(times, eval_time)
    first, last = np.maximum(passed + 1 - reach, 0), np.minimum(passed + reach, len(times) + 1)
    cumulative = np.hstack([np.zeros((len(cumulative), 1)), cumulative])
    rise = cumulative[:, np.minimum(last, len(times))] - cumulative[:, first]
    run = points[last] - points[first]
    return rise / np.where((eval_time <= horizon) & (run > 0), run, np.nan)


def _survival(linear: Floats, log_hazards: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(-np.exp(linear[:, None] + log_hazards))


def _areas(linear: Floats, times: Floats, log_hazards: Floats) -> Floats:
    widths, (distinct, codes) = np.diff(times), np.unique(linear, return_inverse=True)
    if len(widths) and np.ptp(log_hazards) / _SPACING + _NODES < len(widths):
        log_hazards, widths = _on_grid(log_hazards, widths)
    areas = np.empty(len(distinct))
    for rows in row_blocks(len(distinct), len(widths) + 1):
        areas[rows] = times[0] + _survival(distinct[rows], log_hazards) @ widths
    return areas[codes]


def _on_grid(points: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """A few hundred points and masses that give any smooth function the same sum, to about 1e-9.

    Each mass is shared among its nearest nodes by Lagrange's weights. So a mean time costs the same
    however many events there were.
    """
    places, middle = (points - points[0]) / _SPACING, _NODES // 2 - 1
    cells = places.astype(np.intp)
    gaps = [places - cells + middle - k for k in range(_NODES)]
    shared = np.zeros(cells.max() + _NODES)
    for j in range(_NODES):
        share = masses.copy()
        for k in {*range(_NODES)} - {j}:
            share *= gaps[k] / (j - k)
        shared += np.bincount(cells + j, share, len(shared))
    return points[0] + (np.arange(len(shared)) - middle) * _SPACING, shared
