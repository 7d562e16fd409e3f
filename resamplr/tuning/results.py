"""The results of a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import resamplr
from resamplr.core.checks import plural, preview
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import SHOWN_ROWS, Summary, chained
from resamplr.core.notes import gathering
from resamplr.evaluation.ledger import Candidate
from resamplr.evaluation.results import Results
from resamplr.evaluation.sets import SetResults
from resamplr.tuning.candidates import RESULT_COLUMNS, check_ids, chosen_rows
from resamplr.tuning.values import identity

__all__ = ["TuneResults"]


@dataclass(frozen=True, eq=False, repr=False)
class TuneResults(Results):
    """What `tune_grid` or `tune_race_anova` found. It prints its best candidates.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> spec = rs.linear_reg(penalty=rs.tune())
    >>> folds.tune_grid(spec, "log10(Sale_Price) ~ Year_Built", grid={"penalty": [0.01, 0.1]})
    2 candidates on 5-fold cross-validation
    penalty  .metric  mean  n  std_err
    0.01     rmse     ...
    """

    collect_inner_metrics = chained(lambda: resamplr.collect_inner_metrics)
    autoplot = chained(lambda: resamplr.plots.plot_tuning)

    def matching(self, parameters: Any) -> Self:
        ids = dict.fromkeys(id for candidate in self.candidates for id in candidate.labels)
        found: set[int] = set()
        for row in chosen_rows(parameters):
            given = [id for id in row if id in ids or not (id in RESULT_COLUMNS or id[:1] == ".")]
            check_ids(given, ids, arg="parameters")
            same = [
                position
                for position, candidate in enumerate(self.candidates)
                if all(_holds(candidate, id, row[id]) for id in given)
            ]
            if not same:
                raise ArgumentError(
                    f"No candidate has {preview([row[id] for id in given])} for {preview(given)}.\n"
                    "Give `parameters` a row of select_best() or show_best() on these results."
                )
            found.update(same)
        return self.only(sorted(found))

    def _summary(self) -> Summary:
        metric = self.metric_position(None)
        with gathering():
            standings = self.standings(metric)
        order = standings.best_first()
        head = order[:SHOWN_ROWS]
        columns: dict[str, Values] = self.label_columns(head) | {
            ".metric": [self.metrics[metric].name] * len(head),
            "mean": standings.mean[head],
            "n": standings.n[head],
            "std_err": standings.std_err[head],
        }
        lead = plural(len(self.candidates), "candidate")
        if self.eliminated:
            lead = f"{len(order):,} of {lead} left after a race"
        table = {k: v.labels() if isinstance(v, Column) else v for k, v in columns.items()}
        return Summary(self.heading(f"{lead} on"), table, len(order))


class _SetTuneResults(SetResults, TuneResults):
    """The results of a search over a workflow set, which plot as those of any set."""


def _holds(candidate: Candidate, id: str, value: Any) -> bool:
    """Whether `value` is the candidate's own, or the label that results show for it."""
    own = getattr(candidate, "values", {}).get(id)
    label = candidate.labels.get(id)
    return identity(own) == identity(value) or (
        isinstance(value, str | int | float) and value == label
    )


def as_searched(results: Results) -> TuneResults:
    """The runner's results as those of a search, over a workflow or a set of them."""
    in_set = "wflow_id" in results.candidates[0].labels
    return (_SetTuneResults if in_set else TuneResults)(**vars(results))


def by_workflow(candidates: Sequence[Candidate]) -> dict[str | None, list[int]]:
    """The positions of each workflow's candidates, by `wflow_id`."""
    groups: dict[str | None, list[int]] = {}
    for position, candidate in enumerate(candidates):
        groups.setdefault(candidate.labels.get("wflow_id"), []).append(position)
    return groups
