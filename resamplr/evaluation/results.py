"""The results of a run, and the verbs that turn them into frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

import resamplr
from resamplr.core.arrays import Floats, Ints, group_rows
from resamplr.core.checks import check_choice, check_flag, plural, shown, verb
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import Frame, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, Summary, chained
from resamplr.core.notes import gathering, one_warning
from resamplr.evaluation.excerpts import some_candidates
from resamplr.evaluation.flatten import flatten
from resamplr.evaluation.ledger import NO_SPLIT, Candidate, Ledger
from resamplr.evaluation.ranking import Standings
from resamplr.scoring.metric import Metric
from resamplr.scoring.prediction import Prediction
from resamplr.splits.rset import Rset

__all__ = ["LastFit", "Results", "collect_extracts", "collect_metrics", "collect_notes"]


@verb
def collect_metrics(
    results: "Results",
    /,
    *,
    summarize: bool = True,
    pooled: bool | None = None,
    type: str = "long",
    all_configs: bool = False,
) -> Frame:
    """The metrics of a run. Summaries leave out an apparent split.

    Parameters
    ----------
    summarize : bool, default True
        Give each metric's `mean`, `n` (the splits that have a value) and `std_err`, rather than its
        `.estimate` on each split.
    pooled : bool, optional
        Score the predictions of all splits together. This is the default for leave-one-out.
    type : {"long", "wide"}
        "wide" gives each metric a column.
    all_configs : bool, default False
        After a race, include the candidates that were dropped.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area")
    >>> list(results.collect_metrics())
    ['.metric', '.estimator', 'mean', 'n', 'std_err', '.config']
    """
    results = check_results(results).listed(all_configs)
    table = results.rset.table
    with one_warning():
        columns = results.metric_columns(
            summarize=check_flag(summarize, arg="summarize"), pooled=pooled
        )
    if check_choice(type, ("long", "wide"), arg="type") == "long":
        return table.frame(columns)
    values: Any = columns["mean" if "mean" in columns else ".estimate"]
    count = len(results.metrics)
    keys = [
        name
        for name in columns
        if name not in (".metric", ".estimator", ".estimate", "mean", "n", "std_err")
    ]
    wide = {name: repeat_values(columns[name], np.arange(0, len(values), count)) for name in keys}
    order = results.metric_order() if "mean" in columns else range(count)
    return table.frame(
        wide | {results.metrics[m].name: values[k::count] for k, m in enumerate(order)}
    )


@verb
def collect_notes(results: "Results", /) -> Frame:
    """Dropped rows, unseen levels, failed fits, undefined metrics and library warnings, by split.

    A note about the whole call has no id.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> list(folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area").collect_notes())
    ['id', 'location', 'type', 'note']
    """
    entries = sorted(check_results(results).ledger.notes, key=lambda entry: entry[:2])
    which, splits = (np.array([entry[k] for entry in entries], dtype=np.intp) for k in (0, 1))
    columns = results.label_columns(which) | results.split_columns(splits)
    for k, name in enumerate(("location", "type", "note")):
        columns[name] = text_column([entry[2][k] for entry in entries])
    return results.rset.table.frame(
        columns | (results.config_column(which) if len(results.candidates) > 1 else {})
    )


@verb
def collect_extracts(results: "Results", /) -> Frame:
    """What the run's `extract` function returned for each fit, stacked into one frame.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area", extract=rs.tidy)
    >>> list(results.collect_extracts())[:3]
    ['id', 'term', 'estimate']
    """
    if not check_results(results).ledger.extracts:
        raise ArgumentError(
            "Nothing was extracted.\nRun again with a function of the fit, such as extract=rs.tidy."
        )
    columns, source = flatten(
        results.extracts, name=".extracts", advice="Other objects are in results.extracts."
    )
    which, splits = np.array(sorted(results.ledger.extracts))[source].T
    return results.rset.table.frame(
        results.label_columns(which)
        | results.split_columns(splits)
        | columns
        | results.config_column(which)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Results(Chainable):
    """What resampling found, kept in arrays. The `collect_*` verbs turn it into frames.

    `eliminated` holds the positions of any candidates that a race dropped.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> isinstance(folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area"), rs.Results)
    True
    """

    rset: Rset[Any]
    candidates: tuple[Candidate, ...]
    metrics: tuple[Metric, ...]
    ledger: Ledger
    split_labels: dict[str, Any]
    eliminated: frozenset[int] = field(default=frozenset(), kw_only=True)
    default_metrics: bool = field(default=False, kw_only=True)

    collect_metrics = collect_metrics
    collect_notes = collect_notes
    collect_extracts = collect_extracts
    collect_predictions = chained(lambda: resamplr.collect_predictions)
    conf_mat_resampled = chained(lambda: resamplr.conf_mat_resampled)
    show_best = chained(lambda: resamplr.show_best)
    select_best = chained(lambda: resamplr.select_best)
    select_by_one_std_err = chained(lambda: resamplr.select_by_one_std_err)
    select_by_pct_loss = chained(lambda: resamplr.select_by_pct_loss)
    fit_best = chained(lambda: resamplr.fit_best)
    extract_workflow = chained(lambda: resamplr.extract_workflow)
    extract_workflow_set_result = chained(lambda: resamplr.extract_workflow_set_result)
    extract_spec_parsnip = chained(lambda: resamplr.extract_spec_parsnip)
    extract_preprocessor = chained(lambda: resamplr.extract_preprocessor)
    compare_models = chained(lambda: resamplr.compare_models)
    metric_intervals = chained(lambda: resamplr.metric_intervals)
    autoplot = chained(lambda: resamplr.plots.plot_results)

    @property
    def extracts(self) -> list[Any]:
        """What `extract` returned for each fit, as it was returned."""
        return [self.ledger.extracts[key] for key in sorted(self.ledger.extracts)]

    @verb
    def augment(self, *, parameters: Any = None) -> Frame:
        """The data, with each row's average held-out prediction; after `last_fit`, the test rows.

        After tuning, `parameters` names the candidate, as from `select_best`.
        """
        _, prediction = predictions_of(self.single(parameters), 0, summarize=True)[0]
        columns = prediction.augmented()
        size, table = len(prediction.rows), self.rset.table
        if isinstance(self, LastFit):
            return table.take(prediction.rows).beside(columns)
        source = np.full(table.n, size)
        source[prediction.rows] = np.arange(size)
        return table.beside(
            {k: repeat_values(v, source) for k, v in stack([columns, {}], [size, 1]).items()}
        )

    def only(self, positions: Sequence[int]) -> Self:
        """The results of some of the candidates."""
        return replace(
            self,
            candidates=tuple(self.candidates[c] for c in positions),
            ledger=some_candidates(self.ledger, positions),
            eliminated=frozenset(k for k, c in enumerate(positions) if c in self.eliminated),
        )

    def listed(self, all_configs: bool) -> Self:
        """The results, less any candidates that a race dropped."""
        if check_flag(all_configs, arg="all_configs") or not self.eliminated:
            return self
        return self.only([c for c in range(len(self.candidates)) if c not in self.eliminated])

    def matching(self, parameters: Any) -> Self:
        """The results of the candidates with these values."""
        raise ArgumentError(
            "These results hold no grid of candidates, so leave out `parameters`.\n"
            "For one workflow of a set, use extract_workflow_set_result()."
        )

    def single(self, parameters: Any) -> Self:
        """The results of the only candidate, or of the only one that has these values."""
        results = self if parameters is None else self.matching(parameters)
        if len(results.candidates) > 1:
            raise ArgumentError(
                "These results hold several candidates.\nChoose one, with "
                "parameters=results.select_best() or with extract_workflow_set_result()."
            )
        return results

    def metric_position(self, name: str | None, *, arg: str = "metric") -> int:
        """Which metric has this name. By default the first, or roc_auc of the defaults, as in R."""
        names = [metric.name for metric in self.metrics]
        if name is None:
            name = "roc_auc" if self.default_metrics and "roc_auc" in names else names[0]
        return names.index(
            check_choice(name.name if isinstance(name, Metric) else name, names, arg=arg)
        )

    def standings(self, metric: int) -> Standings:
        """The candidates' summaries of the metric at this position."""
        if len(self.split_groups()) > 1:
            raise ArgumentError(
                f"These results have a summary for each {next(iter(self.split_labels))}, so no one "
                "candidate is best.\nCompare them in collect_metrics()."
            )
        mean, n, std_err = (part[:, 0, metric] for part in self.summaries())
        return Standings(mean, n, std_err, self.metrics[metric].direction, self.eliminated)

    def best_first(self, metric: int) -> Ints:
        """The candidates' positions from best to worst; see `Standings.best_first`."""
        return self.standings(metric).best_first()

    def split_groups(self) -> list[Ints]:
        """The splits that each summary is over: those with equal labels, less the apparent one."""
        counted = np.flatnonzero(~self.rset.is_apparent())
        counted = counted if len(counted) else np.arange(len(self.rset))
        if not self.split_labels:
            return [counted]
        keys = np.column_stack(
            [np.unique(v, return_inverse=True)[1] for v in self.split_labels.values()]
        )[counted]
        distinct, codes = np.unique(keys, axis=0, return_inverse=True)
        return [counted[rows] for rows in group_rows(codes.reshape(-1), len(distinct))]

    def metric_order(self) -> list[int]:
        """Summaries list the metrics by name, as tidymodels does."""
        return sorted(range(len(self.metrics)), key=lambda m: self.metrics[m].name)

    def summaries(self, *, pooled: bool | None = None) -> tuple[Floats, Ints, Floats]:
        """The mean, count and standard error, each by candidate, group of splits and metric."""
        groups = self.split_groups()
        if self._pools(pooled):
            means = np.array([pooled_scores(self, c) for c in range(len(self.candidates))])
            fitted = np.column_stack([self.ledger.fitted[:, group].sum(axis=1) for group in groups])
            return means, fitted[:, :, None] * ~np.isnan(means), np.full(means.shape, np.nan)
        parts = []
        for group in groups:
            scores = self.ledger.scores[:, group]
            n = (~np.isnan(scores)).sum(axis=1)
            with np.errstate(all="ignore"):
                mean = np.nansum(scores, axis=1) / n
                variance = np.nansum((scores - mean[:, None]) ** 2, axis=1) / (n - 1)
                parts.append((mean, n, np.where(n > 1, np.sqrt(variance / n), np.nan)))
        means, counts, errors = (np.stack(part, axis=1) for part in zip(*parts, strict=True))
        return means, counts, errors

    def metric_columns(
        self, *, summarize: bool = True, pooled: bool | None = None
    ) -> dict[str, Values]:
        """The columns of `collect_metrics`."""
        if summarize or self._pools(pooled):
            order = np.array(self.metric_order() if summarize else range(len(self.metrics)))
            means, counts, errors = (part[:, :, order] for part in self.summaries(pooled=pooled))
            which, group, metric = np.indices(means.shape).reshape(3, -1)
            first = np.array([splits[0] for splits in self.split_groups()])[group]
            keys: dict[str, Values] = {
                name: values[first] for name, values in self.split_labels.items()
            }
            metric, values = (
                order[metric],
                {"mean": means.ravel(), "n": counts.ravel(), "std_err": errors.ravel()},
            )
            if not summarize:
                keys["id"], values = ["Pooled"] * len(which), {".estimate": means.ravel()}
        else:
            listed, dropped = np.ones(self.ledger.scores.shape, dtype=bool), list(self.eliminated)
            listed[dropped] = self.ledger.fitted[dropped, :, None]
            which, splits, metric = np.nonzero(listed)
            keys, values = self.split_columns(splits), {".estimate": self.ledger.scores[listed]}
        estimators = text_column([name for names in self.estimators() for name in names])
        names = {
            ".metric": repeat_values([m.name for m in self.metrics], metric),
            ".estimator": estimators.take(which * len(self.metrics) + metric),
        }
        labels = self.label_columns(which)
        lead = {name: labels.pop(name) for name in ["wflow_id"] if name in labels}
        keys = keys | labels if "id" in keys else labels | keys
        return {**lead, **keys, **names, **values, **self.config_column(which)}

    def estimators(self) -> list[list[str | None]]:
        """The `.estimator` by candidate and metric; None if no fit at all was finished."""
        own = [blocks[0].prediction if blocks else None for blocks in self.ledger.blocks]
        spare = next(filter(None, own), None)
        return [
            [m.estimator_for(p.outcome, p.weights is not None) if p else None for m in self.metrics]
            for p in (prediction or spare for prediction in own)
        ]

    def label_columns(self, which: Ints) -> dict[str, Values]:
        """The labels of the given candidates."""
        names = dict.fromkeys(name for candidate in self.candidates for name in candidate.labels)
        return {
            name: repeat_values([c.labels.get(name) for c in self.candidates], which)
            for name in names
        }

    def config_column(self, which: Ints) -> dict[str, Values]:
        """The `.config` of the given candidates."""
        return {
            ".config": repeat_values([candidate.config for candidate in self.candidates], which)
        }

    def split_columns(self, splits: Ints) -> dict[str, Values]:
        """The labels and ids of the given splits; the ids are missing for `NO_SPLIT`."""
        ids, absent = self.rset.id_columns(splits), splits == NO_SPLIT
        if absent.any():
            ids = {
                name: Column(np.where(absent, -1, c.values), "text", c.levels)
                for name, c in ids.items()
            }
        labels = {
            name: np.where(absent, np.nan, v[splits]) if absent.any() else v[splits]
            for name, v in self.split_labels.items()
        }
        return {**labels, **ids}

    def heading(self, lead: str) -> str:
        """The first line in print: `lead`, the rset's title, and a pointer to any notes."""
        title, count = self.rset.title, len(self.ledger.notes)
        notes = f" ({plural(count, 'note')}: see collect_notes())" if count else ""
        return f"{lead} {title[:1].lower()}{title[1:]}{notes}"

    def _pools(self, pooled: bool | None) -> bool:
        single_rows = self.rset.plan.pooled()
        if pooled is False and single_rows:
            raise ArgumentError(
                "Leave-one-out metrics are always pooled. "
                "For each row's error, use collect_predictions()."
            )
        return single_rows if pooled is None else check_flag(pooled, arg="pooled")

    def _summary(self) -> Summary:
        with gathering():
            columns = self.metric_columns()
        shown_columns = {
            k: v.labels() if isinstance(v, Column) else v
            for k, v in columns.items()
            if k not in (".config", ".estimator")
        }
        return Summary(self.heading("Results of"), shown_columns)


@dataclass(frozen=True, eq=False, repr=False)
class LastFit(Results):
    """The one fit to the training rows, with its results on the testing rows; see `last_fit`.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_split(rs.datasets.ames(), seed=1)
    >>> split.last_fit(rs.linear_reg(), "Sale_Price ~ Lot_Area").extract_workflow().n
    2197
    """

    fitted: Any = field(kw_only=True)

    extract_fit_parsnip = chained(lambda: resamplr.extract_fit_parsnip)
    extract_recipe = chained(lambda: resamplr.extract_recipe)

    def extract_fit_engine(self) -> Any:
        """The underlying library's fitted object."""
        return self.extract_workflow().extract_fit_engine()

    def metric_columns(
        self, *, summarize: bool = True, pooled: bool | None = None
    ) -> dict[str, Values]:
        columns = super().metric_columns(summarize=False)
        return {name: values for name, values in columns.items() if name != "id" or not summarize}


def check_results(results: Any) -> Results:
    """Refuse anything but results."""
    if not isinstance(results, Results):
        raise ArgumentError(
            f"This verb needs the results of fit_resamples() or its kin, not {shown(results)}."
        )
    return results


def joined(results: Results, candidate: int, splits: Ints) -> Prediction | None:
    """A candidate's predictions for some splits, as one."""
    wanted = np.zeros(len(results.rset), dtype=bool)
    wanted[splits] = True
    parts = [
        block.prediction
        if kept.all()
        else block.prediction.part(np.repeat(kept, np.diff(block.bounds)))
        for block in results.ledger.blocks[candidate]
        if (kept := wanted[block.splits]).any()
    ]
    return type(parts[0]).join(parts) if parts else None


def pooled_scores(results: Results, candidate: int) -> Floats:
    """A candidate's scores on the joined predictions of each group of splits."""
    parts = (joined(results, candidate, group) for group in results.split_groups())
    with np.errstate(all="ignore"):
        return np.array(
            [
                [np.nan if part is None else metric.score(part) for metric in results.metrics]
                for part in parts
            ]
        )


def predictions_of(
    results: Results, candidate: int, summarize: bool
) -> Sequence[tuple[Ints, Prediction]]:
    """A candidate's predictions in parts, each with the split of every row."""
    if not summarize:
        return [
            (np.repeat(b.splits, np.diff(b.bounds)), b.prediction)
            for b in results.ledger.blocks[candidate]
        ]
    whole = joined(results, candidate, np.concatenate(results.split_groups()))
    if whole is None:
        return []
    averaged = whole.averaged()
    return [(np.zeros(len(averaged.rows), dtype=np.intp), averaged)]
