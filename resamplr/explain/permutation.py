"""Permutation importance on held-out rows, with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_count, check_flag, check_prop, plural, shown, verb
from resamplr.core.data.frames import FrameT, repeat_values
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import digest, gathering, note, one_warning
from resamplr.core.streams import Seed
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.predictions import single
from resamplr.evaluation.running.run import Options, Run
from resamplr.explain.shuffling import Copies, ShuffleJob, Shuffler, losses
from resamplr.inference.held_out import metrics_like
from resamplr.inference.influence import HeldOut
from resamplr.models.fits import ModelFit
from resamplr.models.supervised import Supervised
from resamplr.scoring.metric import Metric, Metrics, metric_keys
from resamplr.scoring.prediction import Prediction
from resamplr.workflows.values import Parameters

__all__ = ["permutation_importance"]

_JACKKNIFE_PARTS = 20

Findings = dict[int, dict[str, Floats | Copies]]
"""What the shuffler found, by split."""


@verb
def permutation_importance(
    results: Results[FrameT],
    /,
    times: int = 5,
    *,
    groups: Mapping[str, Sequence[str]] | None = None,
    metrics: Metrics | None = None,
    parameters: Parameters | None = None,
    alpha: float = 0.05,
    summarize: bool = True,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> FrameT:
    """How much worse each metric gets when a variable is shuffled among the assessment rows.

    A variable is a column of your data, so a factor, a spline or a part of an interaction counts
    once. Each split is fitted again, but for `last_fit`, whose fit is used as it is.

    Parameters
    ----------
    times : int, default 5
        How many shuffles to average in each split.
    groups : dict of lists, optional
        Variables to shuffle together, under one name. Do this for those that say much the same:
        one at a time, each stands in for the other.
    metrics : Metric, MetricSet or list, optional
        By default those of the results.
    parameters : frame or dict, optional
        After tuning, the candidate to use, as from `select_best`.
    alpha : float, default 0.05
        The intervals aim to cover with probability 1 - `alpha`.
    summarize : bool, default True
        Give the `mean` with its interval, rather than each split's `.estimate`.
    n_jobs, seed
        As in `fit_resamples`. The seed also sets the shuffles.

    Returns
    -------
    DataFrame
        A row for each `.metric` and `variable`, the most important first. For every metric, more
        than 0 means that the model relies on the variable.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> formula = "log10(Sale_Price) ~ Street + Bldg_Type + ns(Gr_Liv_Area, 3)"
    >>> results = folds.fit_resamples(rs.linear_reg(), formula, metrics=rs.rmse)
    >>> results.permutation_importance(seed=1)["variable"].tolist()
    ['Gr_Liv_Area', 'Bldg_Type', 'Street']
    """
    results = _check_run(single(check_results(results), parameters))
    times, alpha = check_count(times, arg="times"), check_prop(alpha, arg="alpha")
    rset, splits = results.rset, results.split_groups()[0]
    pool = np.flatnonzero((held := HeldOut(results, splits)).weights)
    check_limit("cells", 8 * times * len(pool), what="The shuffles", fix="Lower `times`")
    chosen = results.metrics if metrics is None else tuple(metrics_like(results, metrics))
    by_rows = results.pooled or len(splits) == 1
    shuffler = Shuffler(rset, pool, times, _read_groups(groups, rset.table), by_rows)
    options = Options(chosen, _itself, n_jobs, seed, save_pred=False)
    with one_warning():
        found = _shuffle(results, shuffler, options, splits)
    if not (names := list({name: None for own in found.values() for name in own})):
        raise ArgumentError("This model reads no variable, so there is nothing to shuffle.")
    if by_rows:
        mean, error, df = np.stack(
            [_from_rows(found, name, chosen, times, held) for name in names], axis=1
        )
        drops = mean[None]
    else:
        lacking = np.full(len(chosen), np.nan)
        drops = np.array([[found.get(k, {}).get(name, lacking) for name in names] for k in splits])
        mean, error, df = _from_splits(drops, held)
    order = sorted(range(len(chosen)), key=lambda m: chosen[m].name)
    metric, variable = np.repeat(order, len(names)), np.argsort(-mean.T[order], stable=True).ravel()
    if not check_flag(summarize, arg="summarize"):
        place, cell = np.divmod(np.arange(drops.size), len(metric))
        ids = {"id": ["Pooled"] * len(cell)} if results.pooled else rset.id_columns(splits[place])
        metric, variable = metric[cell], variable[cell]
        values = {".estimate": drops[place, variable, metric]}
    else:
        margin = -special.stdtrit(df, alpha / 2) * error
        # Rows that one split holds out are fitted on in others, so their chance patterns work
        # against each other in every split alike. That is no evidence that shuffling helps.
        upper = np.maximum(mean + margin, 0) if len(splits) > 1 else mean + margin
        ids, limits = {}, {"mean": mean, ".lower": mean - margin, ".upper": upper}
        values = {name: own[variable, metric] for name, own in limits.items()}
    labels = {"variable": repeat_values(names, variable), **metric_keys(chosen, metric)}
    return rset.table.frame({**ids, **labels, **values})


def _itself(fit: object) -> object:
    return fit


def _check_run(results: Results[FrameT]) -> Results[FrameT]:
    if results.rset.permuted or results.split_labels:
        raise ArgumentError(
            "permutation_importance() needs one workflow's scores on held-out rows, not a "
            "learning curve or permutations().\nUse fit_resamples() on folds, or last_fit()."
        )
    if not isinstance(model := results.candidates[0].workflow.model, Supervised):
        raise ArgumentError(
            "permutation_importance() needs a model that predicts an outcome for each row, "
            f"not {shown(model)}."
        )
    return results


def _read_groups(groups: object, table: Table) -> dict[str, tuple[str, ...]]:
    if groups is None:
        return {}
    if not isinstance(groups, Mapping) or not all(
        isinstance(names, str | list | tuple) and len(names) for names in groups.values()
    ):
        raise ArgumentError(
            f'`groups` must be a dict such as {{"size": ["width", "height"]}}, not {shown(groups)}.'
        )
    return {
        str(label): tuple(
            table.check_name(name, arg="groups")
            for name in ([names] if isinstance(names, str) else names)
        )
        for label, names in groups.items()
    }


def _shuffle(results: Results, shuffler: Shuffler, options: Options, splits: Ints) -> Findings:
    """Shuffle in each split. After nested tuning, a split fits the candidate that it chose."""
    (candidate,) = results.candidates
    turns = {0: splits.tolist()}
    if candidate.searched:
        turns = {}
        for choice in results.ledger.choices.values():
            if choice.position is not None and choice.split in splits:
                turns.setdefault(choice.position, []).append(choice.split)
    fitted = [(candidate.searched or results.candidates)[k] for k in turns]
    job, last = partial(ShuffleJob, shuffler=shuffler), None
    with gathering(), Run(fitted, results.rset, options, job=job) as run:
        metrics = run.job.metrics
        learned = all(metric in results.metrics for metric in metrics if metric.learn)
        if isinstance(results.final, ModelFit) and results.ledger.saved and learned:
            turns, last = {}, results.final
        for position, own in enumerate(turns.values()):
            run.advance([position], own)
    if last:
        return {0: shuffler(last, results.blocks(0)[0].prediction, metrics, run.job.seeds.item(0))}
    known = {item for _, _, item in results.ledger.notes}
    if fresh := [item.text for _, _, item in run.ledger.notes if item not in known]:
        note(f"Fitting again and shuffling left {plural(len(fresh), 'note')}.\n{digest(fresh)}")
    return {k: own for (_, k), own in sorted(run.ledger.extracts.items()) if isinstance(own, dict)}


def _from_splits(drops: Floats, held: HeldOut) -> tuple[Floats, Floats, Floats]:
    """The mean over the splits, Nadeau and Bengio's standard error, and its degrees of freedom."""
    n = np.isfinite(drops).sum(axis=0)
    with np.errstate(all="ignore"):
        mean = np.nansum(drops, axis=0) / n
        variance = np.nansum((drops - mean) ** 2, axis=0) / (n - 1)
        return mean, np.where(n > 1, np.sqrt(variance * held.overlap(n)), np.nan), n - 1


def _from_rows(
    found: Findings, name: str, metrics: Sequence[Metric], times: int, held: HeldOut
) -> Floats:
    """The same for rows that are scored as one set, by a jackknife of rows, groups or blocks."""
    parts = [copies for own in found.values() if isinstance(copies := own.get(name), Copies)]
    if not parts:
        return np.full((3, len(metrics)), np.nan)
    copy = np.concatenate([np.arange(times).repeat(len(p.after.rows) // times) for p in parts])
    before, after = (
        replace(type(side[0]).join(side), pooled=held.pooled).part(np.argsort(copy, stable=True))
        for side in zip(*parts, strict=True)
    )
    lots = held.bins[after.rows] % _JACKKNIFE_PARTS

    def without(prediction: Prediction, lot: int) -> Floats:
        return losses(metrics, prediction.part(lots != lot), 1)

    with gathering(), np.errstate(all="ignore"):
        mean = losses(metrics, after, times) - losses(metrics, before, times)
        rest = np.array([without(after, lot) - without(before, lot) for lot in np.unique(lots)])
        n = np.isfinite(rest).sum(axis=0)
        variance = np.nansum((rest - np.nansum(rest, axis=0) / n) ** 2, axis=0) * (n - 1) / n
    refits = 2 if held.pooled else 1  # Nadeau and Bengio's factor, for sets of one row
    return np.array([mean, np.where(n > 1, np.sqrt(variance * refits), np.nan), n - 1])
