"""The one type of results: a ledger, with the keys of its candidates and splits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, Self

import numpy as np

import resamplr
from resamplr.core.arrays import Floats, Ints, group_rows
from resamplr.core.checks import check_choice, check_flag, check_times, plural, preview, shown
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import FrameT, Values, repeat_values
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.evaluation.results.ledger import NO_SPLIT, Ledger
from resamplr.evaluation.results.scores import score, score_splits
from resamplr.scoring.metric import Metric, metric_keys
from resamplr.scoring.prediction import Block, Prediction
from resamplr.splits.rset import CalibrationVerbs, Rset
from resamplr.workflows.candidates import Candidate

if TYPE_CHECKING:
    import resamplr.evaluation.results.collecting
    import resamplr.evaluation.results.predictions

__all__ = ["Results"]

UNSAVED = (
    "This needs the held-out predictions, but the run had save_pred=False.\n"
    "Run it again without that option."
)


@dataclass(frozen=True, eq=False, repr=False)
class Results(Chainable, CalibrationVerbs, Generic[FrameT]):
    """What any run found, kept in arrays. The `collect_*` verbs turn it into frames.

    Candidates are keyed by their labels (`wflow_id`, tuned values), and splits by their ids and
    `split_labels`. `eliminated` holds the positions of any candidates that a race dropped,
    `rounds` the splits of each of its rounds, and `final` the fit of `last_fit`. `seed` is the
    call's, if it was given a number.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> isinstance(folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Lot_Area"), rs.Results)
    True
    """

    rset: Rset[FrameT]
    candidates: tuple[Candidate, ...]
    metrics: tuple[Metric, ...]
    ledger: Ledger
    split_labels: dict[str, np.ndarray]
    default_metrics: bool = False
    eliminated: frozenset[int] = frozenset()
    final: object = None
    seed: int | None = None
    rounds: tuple[Ints, ...] = ()

    collect_metrics = chained(lambda: resamplr.collect_metrics)
    collect_notes = chained(lambda: resamplr.collect_notes)
    collect_extracts = chained(lambda: resamplr.collect_extracts)
    collect_predictions = chained(lambda: resamplr.collect_predictions)
    collect_inner_metrics = chained(lambda: resamplr.collect_inner_metrics)
    collect_choice_metrics = chained(lambda: resamplr.collect_choice_metrics)
    collect_choices = chained(lambda: resamplr.collect_choices)
    extract_choice_result = chained(lambda: resamplr.extract_choice_result)
    conf_mat_resampled = chained(lambda: resamplr.conf_mat_resampled)
    augment = chained(lambda: resamplr.evaluation.results.predictions.augment)
    rank_results = chained(lambda: resamplr.rank_results)
    show_best = chained(lambda: resamplr.show_best)
    select_best = chained(lambda: resamplr.select_best)
    select_by_one_std_err = chained(lambda: resamplr.select_by_one_std_err)
    select_by_pct_loss = chained(lambda: resamplr.select_by_pct_loss)
    fit_best = chained(lambda: resamplr.fit_best)
    extract_workflow = chained(lambda: resamplr.extract_workflow)
    extract_workflow_set_result = chained(lambda: resamplr.extract_workflow_set_result)
    extract_spec_parsnip = chained(lambda: resamplr.extract_spec_parsnip)
    extract_preprocessor = chained(lambda: resamplr.extract_preprocessor)
    extract_fit_parsnip = chained(lambda: resamplr.extract_fit_parsnip)
    extract_recipe = chained(lambda: resamplr.extract_recipe)
    compare_models = chained(lambda: resamplr.compare_models)
    int_pctl = chained(lambda: resamplr.int_pctl)
    int_conformal_cv = chained(lambda: resamplr.int_conformal_cv)
    int_conformal_split = chained(lambda: resamplr.int_conformal_split)
    int_conformal_quantile = chained(lambda: resamplr.int_conformal_quantile)
    cal_apply = chained(lambda: resamplr.cal_apply)
    extract_postprocessor = chained(lambda: resamplr.extract_postprocessor)
    metric_intervals = chained(lambda: resamplr.metric_intervals)
    permutation_importance = chained(lambda: resamplr.permutation_importance)
    vi = chained(lambda: resamplr.vi)
    vip = chained(lambda: resamplr.vip)
    save = chained(lambda: resamplr.save)
    to_sklearn = chained(lambda: resamplr.to_sklearn)
    report = chained(lambda: resamplr.report)
    plot_race = chained(lambda: resamplr.plot_race)
    select_rank = chained(lambda: resamplr.tensor.select_rank)
    collect_loadings = chained(lambda: resamplr.tensor.collect_loadings)
    collect_influence = chained(lambda: resamplr.tensor.collect_influence)
    collect_starts = chained(lambda: resamplr.tensor.collect_starts)
    autoplot = chained(lambda: resamplr.plots.plot_results)

    @property
    def extracts(self) -> list[object]:
        """What `extract` returned for each fit, as it was returned."""
        return [self.ledger.extracts[key] for key in sorted(self.ledger.extracts)]

    @property
    def pooled(self) -> bool:
        """Whether the assessment sets are so small that they are scored as one."""
        return self.ledger.pooled

    def extract_fit_engine(self) -> object:
        """After `last_fit`, the underlying library's fitted object."""
        return self.extract_fit_parsnip().extract_fit_engine()

    def only(self, positions: Iterable[int]) -> Self:
        """The results of some of the candidates."""
        kept = list(positions)
        return replace(
            self,
            candidates=tuple(self.candidates[c] for c in kept),
            ledger=self.ledger.only(kept),
            eliminated=frozenset(k for k, c in enumerate(kept) if c in self.eliminated),
        )

    def listed(self, all_configs: bool) -> Self:
        """The results, less any candidates that a race dropped."""
        if check_flag(all_configs, arg="all_configs") or not self.eliminated:
            return self
        return self.only(c for c in range(len(self.candidates)) if c not in self.eliminated)

    def metric_position(
        self, name: str | Metric | None, *, arg: str = "metric", eval_time: float | None = None
    ) -> int:
        """Which metric has this name. By default the first, or roc_auc of the defaults, as in R.

        Thresholds change only the classes, so a search of them takes the first metric of classes.
        One with a value at each time is taken at `eval_time`, by default the first.
        """
        names = [metric.name for metric in self.metrics]
        if name is None:
            name = "roc_auc" if self.default_metrics and "roc_auc" in names else names[0]
            if any(candidate.tunes_threshold for candidate in self.candidates):
                name = next((m.name for m in self.metrics if m.kind == "class"), name)
        stems = [m.name_columns()[".metric"] for m in self.metrics]
        name = getattr(name, "name", name)
        known = names if name in names else stems
        position = known.index(check_choice(name, dict.fromkeys(known), arg=arg))
        if eval_time is None or not (stem := self.metrics[position].stem):
            return position
        times = {m.eval_time: k for k, m in enumerate(self.metrics) if m.stem == stem}
        if (wanted := check_times(eval_time)) not in times:
            raise ArgumentError(
                f"`eval_time` is {shown(eval_time)}, but it must be one of the times at which "
                f"{stem} was computed: {preview([time for (time,) in times])}."
            )
        return times[wanted]

    def metric_order(self) -> list[int]:
        """Summaries list the metrics by name, as tidymodels does."""
        keys = [(m.stem or m.name, m.eval_time) for m in self.metrics]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def split_groups(self) -> list[Ints]:
        """The splits that each summary is over."""
        return group_splits(self.rset, self.split_labels)

    def blocks(self, candidate: int) -> list[Block]:
        """A candidate's predictions, which must have been saved."""
        if not (self.ledger.saved or self.pooled):
            raise ArgumentError(UNSAVED)
        return self.ledger.blocks[candidate]

    def joined(self, candidate: int, splits: Ints) -> Prediction | None:
        """A candidate's predictions for some splits, as one."""
        wanted = np.zeros(len(self.rset), dtype=bool)
        wanted[splits] = True
        parts = [
            block.prediction
            if kept.all()
            else block.prediction.part(np.repeat(kept, np.diff(block.bounds)))
            for block in self.blocks(candidate)
            if (kept := wanted[block.splits]).any()
        ]
        return replace(type(parts[0]).join(parts), pooled=True) if parts else None

    def pooled_scores(self, candidate: int) -> Floats:
        """A candidate's scores on the joined predictions of each group of splits."""
        parts = (self.joined(candidate, group) for group in self.split_groups())
        with np.errstate(all="ignore"):
            return np.array(
                [[score(m, part) if part else np.nan for m in self.metrics] for part in parts]
            )

    def split_scores(self) -> Floats:
        """The scores by candidate, split and metric, also where the run pooled its splits."""
        if not self.pooled:
            return self.ledger.scores
        scores = self.ledger.scores.copy()
        for c, blocks in enumerate(self.ledger.blocks):
            for block in blocks:
                scores[c, block.splits] = score_splits(self.metrics, block)[0]
        return scores

    def summaries(self, *, pooled: bool | None = None) -> tuple[Floats, Ints, Floats]:
        """The mean, count and standard error, each by candidate, group of splits and metric."""
        groups = self.split_groups()
        if self.pooled if pooled is None else pooled:
            means = np.array([self.pooled_scores(c) for c in range(len(self.candidates))])
            scored = self.ledger.marks()[..., 0] > 0
            counts = np.column_stack([scored[:, group].sum(axis=1) for group in groups])
            return means, counts[:, :, None] * ~np.isnan(means), np.full(means.shape, np.nan)
        parts, every = [], self.split_scores()
        for scores in (every[:, group] for group in groups):
            n = (~np.isnan(scores)).sum(axis=1)
            with np.errstate(all="ignore"):
                mean = np.nansum(scores, axis=1) / n
                variance = np.nansum((scores - mean[:, None]) ** 2, axis=1) / (n - 1)
                parts.append((mean, n, np.where(n > 1, np.sqrt(variance / n), np.nan)))
        means, counts, errors = (np.stack(part, axis=1) for part in zip(*parts, strict=True))
        return means, counts, errors

    def metric_columns(self, which: Ints, metric: Ints) -> dict[str, Values]:
        """The `.metric`, `.estimator` and any `.eval_time` of the given candidates and metrics."""
        spare = next(filter(None, self.ledger.samples), None)
        estimators = [
            m.estimator_for(p.outcome, p.weights is not None) if p else None
            for p in (sample or spare for sample in self.ledger.samples)
            for m in self.metrics
        ]
        own = repeat_values(estimators, which * len(self.metrics) + metric)
        return metric_keys(self.metrics, metric, own)

    def label_columns(self, which: Ints) -> dict[str, Values]:
        """The labels of the given candidates."""
        names = dict.fromkeys(name for candidate in self.candidates for name in candidate.labels)
        return {
            name: repeat_values([c.labels.get(name) for c in self.candidates], which)
            for name in names
        }

    def config_column(self, which: Ints) -> dict[str, Values]:
        """The `.config` of the given candidates; after a search in steps, their `.iter` too."""
        columns = {".config": repeat_values([c.config for c in self.candidates], which)}
        if any(c.iteration is not None for c in self.candidates):
            columns[".iter"] = repeat_values([c.iteration or 0 for c in self.candidates], which)
        return columns

    def group_columns(self, groups: Ints) -> dict[str, Values]:
        """The labels of the given groups of splits."""
        first = np.array([splits[0] for splits in self.split_groups()])[groups]
        return {name: values[first] for name, values in self.split_labels.items()}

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
        """The first line in print: `lead`, the rset's title, the event and any notes."""
        title, count = self.rset.title, len(self.ledger.notes)
        outcomes = {sample.outcome for sample in self.ledger.samples if sample}
        events = {metric.event_of(outcome) for outcome in outcomes for metric in self.metrics}
        named = " and ".join(sorted(repr(event) for event in events if event is not None))
        return (
            f"{lead} {title[:1].lower()}{title[1:]}"
            + (", pooled" if self.pooled and not self.rset.plan.pooled() else "")
            + (f", with the event {named}" if named else "")
            + (f" ({plural(count, 'note')}: see collect_notes())" if count else "")
        )

    _summary = chained(lambda: resamplr.evaluation.results.collecting.summary_of)


def group_splits(rset: Rset, labels: dict[str, np.ndarray]) -> list[Ints]:
    """The splits with equal `labels`, less the apparent one."""
    counted = np.flatnonzero(~rset.is_apparent())
    counted = counted if len(counted) else np.arange(len(rset))
    if not labels:
        return [counted]
    keys = np.column_stack([np.unique(v, return_inverse=True)[1] for v in labels.values()])
    distinct, codes = np.unique(keys[counted], axis=0, return_inverse=True)
    return [counted[rows] for rows in group_rows(codes.reshape(-1), len(distinct))]


def check_results(results: Results[FrameT]) -> Results[FrameT]:
    """Refuse anything but results."""
    if not isinstance(results, Results):
        raise ArgumentError(
            f"This verb needs the results of fit_resamples() or its kin, not {shown(results)}."
        )
    return results
