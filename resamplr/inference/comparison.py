"""Intervals and tests for resampled metrics, corrected for the overlap of training sets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, check_prop, preview, shown, verb
from resamplr.core.data.frames import Frame, Values, repeat_values
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note, one_warning
from resamplr.evaluation.results import Results, check_results
from resamplr.models.supervised import Supervised
from resamplr.scoring.metric import Metric
from resamplr.scoring.prediction import Prediction
from resamplr.splits.rset import Rset

__all__ = ["compare_models", "metric_intervals"]

_ADJUSTMENTS = ("holm", "bonferroni", "BH", "none")
_SIZED_SPLITS = 200
_EQUAL_WITHIN = 1e-12


class _Model(NamedTuple):
    name: str
    results: Results
    position: int

    def scores(self, metric: str) -> Floats:
        names = [item.name for item in self.results.metrics]
        return self.results.ledger.scores[self.position, :, names.index(metric)]


@verb
def metric_intervals(results: Results, /, alpha: float = 0.05) -> Frame:
    """Each resampled metric's mean, with an interval that repeating the folds cannot shrink away.

    The `std_err` of `collect_metrics` treats the splits as independent, though they share most of
    their rows. This one is Nadeau and Bengio's: the variance of the splits' scores is multiplied
    by ``1 / n + assessment size / analysis size`` in place of ``1 / n``. The interval is for the
    model's performance when trained on new data of the analysis size. It errs on the wide side
    for a single round of folds.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), repeats=5, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "log10(Sale_Price) ~ Gr_Liv_Area")
    >>> list(rs.metric_intervals(results))
    ['.metric', '.lower', '.estimate', '.upper', 'std_err', 'n', '.alpha', '.config']
    """
    alpha, groups = check_prop(alpha, arg="alpha"), _groups(check_results(results))
    order = np.array(results.metric_order())
    scores = results.ledger.scores[:, :, order].transpose(0, 2, 1)
    parts = [_corrected(scores[:, :, splits], results.rset, splits) for splits in groups]
    mean, error, n = (np.stack(part, axis=1) for part in zip(*parts, strict=True))
    which, group, metric = np.indices(mean.shape).reshape(3, -1)
    columns = {
        **results.label_columns(which),
        **_group_columns(results, groups, group),
        ".metric": repeat_values([item.name for item in results.metrics], order[metric]),
        **_interval(mean.ravel(), error.ravel(), n.ravel(), alpha),
        ".alpha": np.full(mean.size, alpha),
    }
    return results.rset.table.frame(columns | results.config_column(which))


@verb
def compare_models(
    results: Results | Mapping[str, Results] | Sequence[Results],
    /,
    *others: Results,
    metric: str | Metric | None = None,
    reference: str | None = None,
    alpha: float = 0.05,
    adjust: str = "holm",
) -> Frame:
    """Paired differences between models that were scored on the same splits.

    The standard errors are corrected as in `metric_intervals`.

    Parameters
    ----------
    results, *others
        Several results, which are called "model1", "model2" and so on; a dict that names them; or
        the results of a workflow set or a tuning run, whose candidates go by their `wflow_id` and
        `.config`.
    metric : str or Metric, optional
        By default, every metric that all the results have.
    reference : str, optional
        Compare each model with this one, and not with every other.
    alpha : float, default 0.05
        Unless `adjust` is "none", all the intervals of one metric cover together with probability
        1 - `alpha`, by Bonferroni's rule.
    adjust : {"holm", "bonferroni", "BH", "none"}
        How `adj.p.value` allows for the number of comparisons of one metric.

    Returns
    -------
    DataFrame
        A row for each `.metric` and pair. `.estimate` is the mean of `model` less `versus`, over
        the `n` splits on which both have a score.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), repeats=5, seed=1)
    >>> size = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Gr_Liv_Area")
    >>> age = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Year_Built")
    >>> rs.compare_models({"size": size, "age": age}, metric="rmse").iloc[:, :6].round(-2)
      .metric model versus   .lower  .estimate  .upper
    0    rmse  size    age ...
    """
    alpha = check_prop(alpha, arg="alpha")
    check_choice(adjust, _ADJUSTMENTS, arg="adjust")
    models = _models(results, others)
    leader, names = models[0].results, [model.name for model in models]
    groups, metrics = _groups(leader), _shared_metrics(models, metric)
    count = len(models) - 1 if reference is not None else len(models) * (len(models) - 1) // 2
    check_limit(
        "cells",
        4 * count * len(leader.rset),
        what="These comparisons",
        fix="Compare each model with one, by `reference`",
    )
    if reference is None:
        first, second = np.triu_indices(len(models), 1)
    else:
        second = np.full(count, names.index(check_choice(reference, names, arg="reference")))
        first = np.delete(np.arange(len(models)), second[0])
    parts = []
    with one_warning():
        _check_same_rows(models)
        for splits in groups:
            for name in metrics:
                scores = np.array([model.scores(name)[splits] for model in models])
                gaps = scores[first] - scores[second]
                gaps[np.abs(gaps) <= _EQUAL_WITHIN * np.abs(scores[first])] = 0
                parts.append(_test(*_corrected(gaps, leader.rset, splits), alpha, adjust))
    group, chosen, pair = np.indices((len(groups), len(metrics), count)).reshape(3, -1)
    return leader.rset.table.frame(
        {
            **_group_columns(leader, groups, group),
            ".metric": repeat_values(metrics, chosen),
            "model": repeat_values(names, first[pair]),
            "versus": repeat_values(names, second[pair]),
            **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
        }
    )


def _groups(results: Results) -> list[Ints]:
    groups = results.split_groups()
    if results.rset.permuted or results.rset.plan.pooled() or max(map(len, groups)) < 2:
        raise ArgumentError(
            "An interval needs a held-out score on each of several splits, but these results are "
            f"of {shown(results.rset.title)}.\nResample with vfold_cv(), best with repeats."
        )
    return groups


def _group_columns(results: Results, groups: list[Ints], group: Ints) -> dict[str, Values]:
    first = np.array([splits[0] for splits in groups])[group]
    return {name: values[first] for name, values in results.split_labels.items()}


def _corrected(scores: Floats, rset: Rset[Any], splits: Ints) -> tuple[Floats, Floats, Ints]:
    """The mean, corrected standard error and count of scores whose last axis is the `splits`."""
    plan, sized = rset.plan, splits[:: -(-len(splits) // _SIZED_SPLITS)].tolist()
    fitted = np.mean([np.count_nonzero(plan.counts(i)) for i in sized])
    scored = np.mean([len(plan.assessment(i)) for i in sized])
    n = (~np.isnan(scores)).sum(axis=-1)
    with np.errstate(all="ignore"):
        share = 1 / n
        if fitted + scored < len(rset.population()) - 1e-6:  # overlapping windows count for less
            used = np.zeros(plan.n, dtype=bool)
            for i in splits.tolist():
                used[plan.assessment(i)] = True
            share = np.maximum(share, scored / used.sum())
        mean = np.nansum(scores, axis=-1) / n
        variance = np.nansum((scores - mean[..., None]) ** 2, axis=-1) / (n - 1)
        return mean, np.where(n > 1, np.sqrt(variance * (share + scored / fitted)), np.nan), n


def _interval(mean: Floats, error: Floats, n: Ints, alpha: float) -> dict[str, Floats]:
    margin = special.stdtrit(np.maximum(n - 1, 1), 1 - alpha / 2) * error
    return {
        ".lower": mean - margin,
        ".estimate": mean,
        ".upper": mean + margin,
        "std_err": error,
        "n": n,
    }


def _test(mean: Floats, error: Floats, n: Ints, alpha: float, adjust: str) -> dict[str, Floats]:
    with np.errstate(all="ignore"):
        statistic = np.where((mean == 0) & (error == 0), 0, mean / error)
    p_values = 2 * special.stdtr(np.maximum(n - 1, 1), -np.abs(statistic))
    tested = np.flatnonzero(~np.isnan(p_values))
    if len(tested) < len(mean):
        note("Some models share fewer than two scored splits, so they cannot be compared.")
    adjusted = p_values.copy()
    if adjust != "none" and len(tested):
        alpha /= len(tested)
        order = tested[np.argsort(p_values[tested])]
        adjusted[order] = np.minimum(_adjusted(p_values[order], adjust), 1)
    return {**_interval(mean, error, n, alpha), "p.value": p_values, "adj.p.value": adjusted}


def _adjusted(ascending: Floats, adjust: str) -> Floats:
    count, ranks = len(ascending), np.arange(len(ascending))
    if adjust == "holm":
        return np.maximum.accumulate(ascending * (count - ranks))
    if adjust == "BH":
        return np.minimum.accumulate((ascending * count / (ranks + 1))[::-1])[::-1]
    return ascending * count


def _models(results: Any, others: Sequence[Any]) -> list[_Model]:
    """Every candidate of the given results, under a name of its own."""
    if isinstance(results, Mapping) and not others:
        named = {str(name): item for name, item in results.items()}
    else:
        listed = [*(results if isinstance(results, list | tuple) else [results]), *others]
        named = {f"model{k + 1}" if len(listed) > 1 else "": x for k, x in enumerate(listed)}
    models = []
    for name, item in named.items():
        flows = [c.labels.get("wflow_id") for c in check_results(item).candidates]
        sizes = Counter(flows)
        for k, (flow, candidate) in enumerate(zip(flows, item.candidates, strict=True)):
            words = [name, flow, candidate.config if sizes[flow] > 1 else None]
            models.append(_Model(" ".join(str(word) for word in words if word), item, k))
    if len(models) < 2:
        raise ArgumentError(
            f"compare_models() needs at least two models, but was given {len(models)}.\n"
            "Give several results, or a workflow set's. For one model, use metric_intervals()."
        )
    rsets = {id(model.results.rset): model for model in models[::-1]}
    for model in rsets.values() if len(rsets) > 1 else ():
        if model.results.rset.fingerprint() != models[0].results.rset.fingerprint():
            raise ArgumentError(
                f"{models[0].name!r} and {model.name!r} were scored on different resamples, so "
                "their scores cannot be paired.\nGive one rset to every fit_resamples()."
            )
    return models


def _shared_metrics(models: list[_Model], metric: Any) -> list[str]:
    sets = [{item.name for item in model.results.metrics} for model in models]
    shared = sorted(set.intersection(*sets))
    if not shared:
        raise ArgumentError(
            "The results have no metric in common; between them they have "
            f"{preview(sorted(set.union(*sets)))}.\n"
            "Give every fit_resamples() the same `metrics`."
        )
    if metric is None:
        return shared
    return [check_choice(getattr(metric, "name", metric), shared, arg="metric")]


def _check_same_rows(models: list[_Model]) -> None:
    """Refuse models of different outcomes, and note those that left different rows unscored."""
    fitted = np.array([model.results.ledger.fitted[model.position] for model in models])
    split = int(fitted.sum(axis=0).argmax())
    unscored, truths = np.zeros(fitted.shape), []
    for k, model in enumerate(models):
        for block in model.results.ledger.blocks[model.position]:
            if block.prediction.missing.any():
                unscored[k, block.splits] = block.totals(block.prediction.missing)
            for j in np.flatnonzero(block.splits == split).tolist():
                if isinstance(model.results.candidates[model.position].workflow.model, Supervised):
                    truths.append((model.name, block.part(j)))
    for (leader, one), (name, other) in pairwise(truths):
        if not _same_truth(one, other):
            raise DataError(
                f"{leader!r} and {name!r} were scored against different values of the outcome "
                f"({one.outcome.name} and {other.outcome.name}).\n"
                "Fit both to the same data, with the outcome on the same scale."
            )
    uneven = ((unscored != unscored[0]) & fitted & fitted[0]).any(axis=1)
    if uneven.any():
        note(
            f"{models[0].name!r} and {models[uneven.argmax()].name!r} were scored on different "
            "rows, because of missing values. Impute them, or drop those rows first."
        )


def _same_truth(one: Prediction, other: Prediction) -> bool:
    assert one.truth is not None and other.truth is not None
    known = ~np.isnan(one.truth + other.truth)
    first, second = one.outcome.decode(one.truth[known]), other.outcome.decode(other.truth[known])
    if one.outcome.levels or other.outcome.levels:
        return np.array_equal(first.labels(), second.labels())
    return np.allclose(first.values, second.values, atol=0)
