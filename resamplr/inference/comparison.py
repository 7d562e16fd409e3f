"""Intervals and tests for resampled metrics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats, Ints, group_rows
from resamplr.core.checks import check_choice, check_prop, preview, shown, verb
from resamplr.core.data.frames import Frame, FrameT, repeat_values
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import gathering, note, one_warning
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.shared_rows import on_shared_rows
from resamplr.inference.influence import HeldOut, scores_of
from resamplr.inference.margins import DRAWS, Margins
from resamplr.scoring.metric import Metric, metric_keys

__all__ = ["compare_models", "metric_intervals"]

_ADJUSTMENTS = {"holm": "holm", "bonferroni": "bonferroni", "BH": "fdr_bh", "none": None}
_EQUAL_WITHIN = 1e-12


class _Model(NamedTuple):
    name: str
    results: Results
    position: int

    def metrics(self, names: Sequence[str]) -> list[Metric]:
        return [self.results.metrics[self.results.metric_position(name)] for name in names]

    def scores(self, names: Sequence[str], held: HeldOut) -> Floats:
        """By split and metric; pooled splits count as one."""
        if not held.pooled:
            columns = [self.results.metric_position(name) for name in names]
            return self.results.ledger.scores[self.position][held.splits][:, columns]
        whole = self.results.joined(self.position, held.splits)
        assert whole is not None
        with gathering(), np.errstate(all="ignore"):
            return scores_of(whole, self.metrics(names))[None]


@verb
def metric_intervals(results: Results[FrameT], /, alpha: float = 0.05) -> FrameT:
    """Each resampled metric's mean, with an interval for the model's performance on new data.

    The `std_err` of `collect_metrics` treats the splits as independent, though they share most of
    their rows. This interval spans two that do not. In Nadeau and Bengio's, the variance of the
    splits' scores is multiplied by ``1 / n + assessment size / analysis size`` in place of
    ``1 / n``. The other is a studentised bootstrap of the held-out rows, or of whole groups or
    blocks where the scheme has them, which allows for stratified folds and for skewed errors.

    The limits stay within the metric's range, and `std_err` is the larger of the two methods'. The
    same results always give the same interval.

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
    metrics = [results.metrics[m] for m in order.tolist()]
    models = [_Model("", results, k) for k in range(len(results.candidates))]
    parts = []
    for splits in groups:
        margins = _margins(
            models, np.arange(len(models))[:, None], [m.name for m in metrics], splits
        )
        parts.append(
            [_interval(found, alpha, m.range) for found, m in zip(margins, metrics, strict=True)]
        )
    which, group, metric = np.indices((len(models), len(groups), len(metrics))).reshape(3, -1)
    columns = {
        **results.label_columns(which),
        **results.group_columns(group),
        **metric_keys(results.metrics, order[metric]),
        **{
            name: np.array([[part[name] for part in row] for row in parts])[group, metric, which]
            for name in parts[0][0]
        },
        ".alpha": np.full(len(which), alpha),
    }
    return results.rset.table.frame(columns | results.config_column(which))


@verb
def compare_models(
    results: Results[FrameT] | Mapping[str, Results[FrameT]] | Sequence[Results[FrameT]],
    /,
    *others: Results[FrameT],
    metric: str | Metric | None = None,
    reference: str | None = None,
    alpha: float = 0.05,
    adjust: str = "holm",
) -> FrameT:
    """Paired differences between models that were scored on the same splits.

    The intervals are made as in `metric_intervals`, from the rows that all the models scored. A
    `p.value` is the level at which the pair's own interval reaches 0.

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
    with one_warning():
        return _compare(_models(results, others), metric, reference, alpha, adjust)


def _compare(
    models: list[_Model],
    metric: str | Metric | None,
    reference: str | None,
    alpha: float,
    adjust: str,
) -> Frame:
    leader, names = models[0].results, [model.name for model in models]
    groups, metrics = _groups(leader), _shared_metrics(models, metric)
    count = len(models) - 1 if reference is not None else len(models) * (len(models) - 1) // 2
    check_limit(
        "cells",
        count * (4 * len(leader.rset) + DRAWS),
        what="These comparisons",
        fix="Compare each model with one, by `reference`",
    )
    if reference is None:
        first, second = np.triu_indices(len(models), 1)
    else:
        second = np.full(count, names.index(check_choice(reference, names, arg="reference")))
        first = np.delete(np.arange(len(models)), second[0])
    parts = []
    for splits in groups:
        margins = _margins(models, np.column_stack([first, second]), metrics, splits)
        for found, item in zip(margins, models[0].metrics(metrics), strict=True):
            parts.append(_test(found, item, alpha, adjust))
    group, chosen, pair = np.indices((len(groups), len(metrics), count)).reshape(3, -1)
    return leader.rset.table.frame(
        {
            **leader.group_columns(group),
            **metric_keys(models[0].metrics(metrics), chosen),
            "model": repeat_values(names, first[pair]),
            "versus": repeat_values(names, second[pair]),
            **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
        }
    )


def _groups(results: Results) -> list[Ints]:
    groups = results.split_groups()
    if results.rset.permuted or max(map(len, groups)) < 2:
        raise ArgumentError(
            "An interval needs held-out scores from several splits, but these results are "
            f"of {shown(results.rset.title)}.\nResample with vfold_cv(), best with repeats."
        )
    return groups


def _margins(
    models: Sequence[_Model], terms: Ints, metrics: Sequence[str], splits: Ints
) -> list[Margins]:
    """For each metric, the margins of one model's score, or of a difference, by row of `terms`."""
    fitted = np.array([model.results.ledger.fitted[model.position, splits] for model in models])
    kinds, codes = np.unique(
        np.packbits(fitted[terms].all(axis=1), axis=1), axis=0, return_inverse=True
    )
    sets, parts = group_rows(codes.ravel(), len(kinds)), []
    for rows in sets:  # those that share the same splits, which as a rule is all of them
        shared = splits[fitted[terms[rows[0]]].all(axis=0)]
        used, own = np.unique(terms[rows], return_inverse=True)
        chosen = [models[k] for k in used.tolist()]
        parts.append(_on_splits(chosen, own.reshape(len(rows), -1), metrics, shared))
    back = np.argsort(np.concatenate(sets))
    return [
        Margins(
            *(np.concatenate([getattr(p, f.name) for p in part])[back] for f in fields(Margins))
        )
        for part in zip(*parts, strict=True)
    ]


def _on_splits(
    models: Sequence[_Model], terms: Ints, metrics: Sequence[str], splits: Ints
) -> list[Margins]:
    if not len(splits) or not (held := HeldOut(models[0].results, splits)).distinct:
        return [Margins.missing(len(terms))] * len(metrics)
    scores = np.array([model.scores(metrics, held) for model in models])
    pulls = np.array([held.influence(m.results, m.position, m.metrics(metrics)) for m in models])
    found = []
    for m in range(len(metrics)):
        values, influence = scores[terms[:, 0], :, m], pulls[terms[:, 0], m]
        if terms.shape[1] == 2:
            gaps = values - scores[terms[:, 1], :, m]
            values = np.where(np.abs(gaps) <= _EQUAL_WITHIN * np.abs(values), 0, gaps)
            influence = influence - pulls[terms[:, 1], m]
        grains, still = np.zeros(len(models)), ~(np.abs(influence) > _EQUAL_WITHIN).any(axis=1)
        for k in np.unique(terms[still, 0]).tolist():
            grains[k] = held.grain(
                models[k].results, models[k].position, models[k].metrics(metrics)[m]
            )
        found.append(Margins.of(values.T, influence, grains[terms[:, 0]] * still, held))
    return found


def _interval(margins: Margins, alpha: float, within: tuple[float, float]) -> dict[str, Floats]:
    lower, upper = np.clip(margins.limits(alpha), *within)
    return {
        ".lower": lower,
        ".estimate": margins.estimate,
        ".upper": upper,
        "std_err": margins.std_err,
        "n": margins.n,
    }


def _test(margins: Margins, metric: Metric, alpha: float, adjust: str) -> dict[str, Floats]:
    from statsmodels.stats.multitest import multipletests

    p_values, span = margins.p_values(), metric.range[1] - metric.range[0]
    adjusted, tested = p_values.copy(), ~np.isnan(p_values)
    if not tested.all():
        note(f"Some models share too few values of {metric.name} to be compared.")
    if (method := _ADJUSTMENTS[adjust]) and tested.sum() > 1:
        alpha /= tested.sum()
        adjusted[tested] = multipletests(p_values[tested], method=method)[1]
    return _interval(margins, alpha, (-span, span)) | {"p.value": p_values, "adj.p.value": adjusted}


def _models(results: object, others: Sequence[object]) -> list[_Model]:
    """Every candidate of the given results, under a name of its own."""
    if isinstance(results, Mapping) and not others:
        named = {str(name): item for name, item in results.items()}
    else:
        listed = [*(results if isinstance(results, list | tuple) else [results]), *others]
        named = {f"model{k + 1}" if len(listed) > 1 else "": x for k, x in enumerate(listed)}
    models = []
    shared = on_shared_rows([check_results(item) for item in named.values()], list(named))
    for name, item in zip(named, shared, strict=True):
        flows = [c.labels.get("wflow_id") for c in item.candidates]
        sizes = Counter(flows)
        for k, (flow, candidate) in enumerate(zip(flows, item.candidates, strict=True)):
            words = [name, flow, candidate.config if sizes[flow] > 1 else None]
            models.append(_Model(" ".join(str(word) for word in words if word), item, k))
    if len(models) < 2:
        raise ArgumentError(
            f"compare_models() needs at least two models, but was given {len(models)}.\n"
            "Give several results, or a workflow set's. For one model, use metric_intervals()."
        )
    return models


def _shared_metrics(models: list[_Model], metric: str | Metric | None) -> list[str]:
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
    stems = {m.name: m.stem or m.name for m in models[0].results.metrics if m.name in shared}
    wanted = check_choice(getattr(metric, "name", metric), sorted({*stems.values()}), arg="metric")
    return [name for name, stem in stems.items() if stem == wanted]
