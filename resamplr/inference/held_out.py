"""A run's metrics on bootstrap samples of its held-out rows, with no fit made again."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints, bounds_of
from resamplr.core.checks import check_count
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import gathering, note
from resamplr.core.streams import Seed, fit_seed
from resamplr.evaluation.results.base import Results
from resamplr.inference.influence import scores_of
from resamplr.inference.tails import bca_probs, counts, limits, means
from resamplr.scoring.metric import (
    Metric,
    Metrics,
    event_level_of,
    metric_keys,
    metric_set,
    times_of,
    with_times,
)
from resamplr.scoring.prediction import Prediction
from resamplr.splits.dependence import dependent_units

_FEW_GROUPS, _JACKKNIFE_PARTS = 20, 50


def metric_percentiles(
    results: Results, metrics: Metrics | None, times: int, alpha: float, seed: Seed
) -> dict[str, Values]:
    """The columns of `int_pctl`. Every candidate is scored on the same draws."""
    times, chosen = check_count(times, arg="times"), _metrics(results, metrics)
    if not results.ledger.separable or results.split_labels:
        raise ArgumentError(
            "These results cannot be scored on a sample of their rows.\nUse metric_intervals()."
        )
    count, splits = len(results.candidates), np.concatenate(results.split_groups())
    check_limit("resamples", times, what="This interval", fix="Lower `times`")
    check_limit("cells", times * count * len(chosen), what="The scores", fix="Give `parameters`")
    wholes = [results.joined(c, splits) for c in range(count)]
    held = np.concatenate([whole.rows for whole in wholes if whole])
    held, units = np.unique(held), np.zeros(results.rset.table.n, dtype=np.intp)
    units[held] = np.unique(dependent_units(results.rset, splits, held), return_inverse=True)[1]
    _check_units(size := int(units.max()) + 1, len(held))
    values, state = np.full((times, count, len(chosen)), np.nan), fit_seed(seed)
    observed = np.full(values.shape[1:], np.nan)
    left_out = np.full((min(size, _JACKKNIFE_PARTS), *observed.shape), np.nan)
    with gathering(), np.errstate(all="ignore"):
        for c, whole in enumerate(wholes):
            if whole is not None:
                codes, observed[c] = units[whole.rows], scores_of(whole, chosen)
                for k, part in enumerate(_samples(whole, codes, size, times, state)):
                    values[k, c] = scores_of(part, chosen)
                for k in range(len(left_out)):
                    left_out[k, c] = scores_of(whole.part(codes % len(left_out) != k), chosen)
    flat: Floats = values.reshape(times, -1)
    which, metric = np.divmod(np.arange(flat.shape[1]), len(chosen))
    for m in np.unique(metric[counts(flat) < times]):
        lost = times - counts(flat)[metric == m].min()
        note(f"{chosen[m].name} is undefined on as many as {lost:,} of the {times:,} samples.")
    # Hesterberg's expansion: few units give a bootstrap too narrow, as the normal is beside a t.
    reach = -special.stdtrit(size - 1, alpha / 2) * np.sqrt(size / (size - 1))
    probs = bca_probs(flat, observed.ravel(), left_out.reshape(len(left_out), -1), reach)
    plain = special.ndtr([[-reach], [reach]])  # where the scores show no bias or skew to go by
    lower, upper = limits(flat, np.where((probs[0] < 0.5) & (probs[1] > 0.5), probs, plain))
    return {
        **metric_keys(chosen, metric, ["bootstrap"] * len(which)),
        ".lower": lower,
        ".estimate": means(flat),
        ".upper": upper,
        **results.config_column(which),
        **results.label_columns(which),
    }


def _metrics(results: Results, given: Metrics | None) -> list[Metric]:
    """The run's metrics, or others with the run's event."""
    if given is None:
        return list(results.metrics)
    chosen = metrics_like(results, given)
    for sample in filter(None, results.ledger.samples):
        for metric in chosen:
            lacking = metric.kind == "prob" and sample.prob is None
            if lacking or metric.kind not in sample.outcome.metric_kinds:
                raise ArgumentError(
                    f"{metric.name} is a {metric.kind} metric, which cannot score these "
                    f"predictions.\nUse metrics such as {results.metrics[0].name}."
                )
    return chosen


def metrics_like(results: Results, given: Metrics) -> list[Metric]:
    """Other metrics for some results, with their event and their times, ready for their rows."""
    level = event_level_of(results.metrics)
    timed = with_times(metric_set(given), times_of(results.metrics))
    return [
        (m if "event_level" in m.options else m.tweak(event_level=level)).on(results.rset.table)
        for m in timed
    ]


def _check_units(count: int, rows: int) -> None:
    what = "independent group" if count < rows else "row"
    if count < 2:
        raise DataError(f"One {what} is held out, which gives no interval. Hold out more.")
    if count < _FEW_GROUPS:
        note(f"Only {count} {what}s are held out, so the intervals are likely to be too narrow.")


def _samples(
    whole: Prediction, codes: Ints, count: int, times: int, seed: int
) -> Iterator[Prediction]:
    """Samples of `count` units with replacement, each with all the predictions of its `codes`."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes, minlength=count)
    draws, starts = np.random.default_rng(seed), bounds_of(sizes)
    for _ in range(times):
        drawn = draws.integers(count, size=count)
        ends = bounds_of(sizes[drawn])
        yield whole.part(
            order[np.repeat(starts[drawn] - ends[:-1], sizes[drawn]) + np.arange(ends[-1])]
        )
