"""Gathering the held-out predictions of a stack's candidates."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple

import numpy as np

import resamplr
from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import plural, preview, repeats, shown, verb
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.errors import ArgumentError, DataError, ModelError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import gathering, note, one_warning
from resamplr.evaluation.results.base import UNSAVED, Results, check_results
from resamplr.evaluation.results.names import LastFit, NestedResults
from resamplr.evaluation.results.shared_rows import on_shared_rows
from resamplr.models.supervised import Supervised
from resamplr.scoring.outcomes import Classes, Numbers, Outcome
from resamplr.scoring.prediction import Prediction
from resamplr.splits.rset import Rset
from resamplr.workflows.candidates import by_workflow
from resamplr.workflows.sets import kind_of

__all__ = ["DataStack", "add_candidates", "stacks"]


@dataclass(frozen=True, eq=False)
class Entrant:
    """A candidate's `name`, that of the results or workflow it came from, and its plain labels."""

    name: str
    source: str
    model: str
    labels: dict[str, object]

    def terms(self, outcome: Outcome) -> list[str]:
        """The names of its `blend_columns`."""
        if isinstance(outcome, Classes):
            return [f"{column}_{self.name}" for column in outcome.prob_names[1:]]
        return [self.name]


def blend_columns(prediction: Prediction, outcome: Outcome) -> Floats:
    """What a member brings to a blend: its numbers, or its probability of all classes but one."""
    if not outcome.levels:
        return np.asarray(prediction.estimate)[:, None]
    own = prediction.outcome
    # Classes that are typed in two ways, such as Booleans and 0 and 1, share only their event.
    order = [1 - own.event, own.event] if outcome.event else [own.event, 1 - own.event]
    if set(own.levels) == set(outcome.levels):
        order = [own.levels.index(level) for level in outcome.levels]
    return np.asarray(prediction.prob)[:, order[1:]]


class Evidence(NamedTuple):
    """The rows that all candidates predicted. `x` has the `blend_columns` of those `kept`."""

    held_out: Prediction
    x: Floats
    kept: list[int]


@verb
def add_candidates(
    stack: "DataStack", /, candidates: Results[FrameT], name: str | None = None
) -> "DataStack[FrameT]":
    """Offer a stack every candidate of some results. All results must be of the same splits.

    Parameters
    ----------
    candidates : Results
        From `fit_resamples`, a search or a workflow set. A race gives the candidates that finished.
    name : str, optional
        By default the kind of model, or each `wflow_id`. A tuned candidate adds its `.config`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> size = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Gr_Liv_Area")
    >>> rs.stacks().add_candidates(size, name="size")
    A stack of 1 candidate for Sale_Price
    name  model       candidates
    size  linear_reg  1
    """
    if not isinstance(stack, DataStack):
        raise ArgumentError(
            f"add_candidates() needs a stack that is not yet blended, not {shown(stack)}.\n"
            "Start from rs.stacks()."
        )
    if name is not None and not (isinstance(name, str) and name):
        raise ArgumentError(f"`name` must be text, not {shown(name)}.")
    results, entrants = _check_candidates(candidates).listed(False), list(stack.entrants)
    sources, runs = {entrant.source for entrant in entrants}, list(stack.runs)
    for id, positions in by_workflow(results.candidates).items():
        model = kind_of(results.candidates[positions[0]].workflow.model)
        source = "_".join(filter(None, [name, id])) or model
        if source in sources and not (name or id):
            source = f"{source}_{len(sources) + 1}"
        for position in positions:
            candidate = results.candidates[position]
            own = f"{source}_{candidate.config}" if candidate.values else source
            labels = {key: candidate.labels[key] for key in candidate.values}
            entrants.append(Entrant(own, source, model, labels))
            runs.append(results.only([position]))
    taken = repeats(entrant.name for entrant in entrants)
    if taken := taken or sorted(sources & {e.source for e in entrants[len(stack.entrants) :]}):
        raise ArgumentError(
            f"The stack has candidates called {preview(taken, 3)} already.\nGive another `name`."
        )
    with gathering():  # blending will note any rows that it loses
        on_shared_rows([*runs[:1], results], [entrants[0].source, entrants[-1].source])
    return DataStack(tuple(entrants), tuple(runs))


def _prefix(name: str, run: Results) -> str:
    """What a member's name adds to the one that messages give its candidate."""
    return name.removesuffix(run.candidates[0].name.replace(" ", "_")).rstrip("_")


def _check_candidates(results: Results[FrameT]) -> Results[FrameT]:
    if isinstance(check_results(results), LastFit):
        raise ArgumentError(
            "A stack cannot learn from last_fit(): that would spend the test rows.\n"
            "Resample the training rows, with fit_resamples() or tune_grid()."
        )
    if isinstance(results, NestedResults) or results.split_labels:
        raise ArgumentError(
            "A stack needs each candidate's predictions on every split, which a nested search or "
            "a learning curve does not have.\nUse fit_resamples() or tune_grid() on plain folds."
        )
    if not results.ledger.saved:
        raise ArgumentError(UNSAVED)
    _check_held_out(results.rset, results.split_groups()[0])
    for candidate, sample in zip(results.candidates, results.ledger.samples, strict=True):
        model, kind = candidate.workflow.given_model(), type(sample.outcome) if sample else Numbers
        if not isinstance(model, Supervised) or kind not in (Numbers, Classes):
            raise ModelError(
                f"A stack blends predicted numbers or classes, and {model.title()} gives neither "
                "for each row of this outcome."
            )
        if sample and kind is Classes and sample.prob is None:
            raise ModelError(
                f"A stack blends probabilities, but {model.title()} gives none.\n"
                "If it can, resample it with a metric such as roc_auc; otherwise leave it out."
            )
    return results


def _check_held_out(rset: Rset, splits: Ints) -> None:
    for split in splits.tolist() if not rset.plan.complementary or rset.permuted else ():
        if rset.permuted or rset.plan.counts(split)[rset.plan.assessment(split)].any():
            raise ArgumentError(
                f"Split {split} of these results was scored on rows that it was fitted on, so a "
                "stack would favour whatever overfits.\nUse splits such as vfold_cv()."
            )


@dataclass(frozen=True, eq=False, repr=False)
class DataStack(Chainable, Generic[FrameT]):
    """The candidates of a stack, each with the results of its own run; see `stacks`.

    Examples
    --------
    >>> import resamplr as rs
    >>> isinstance(rs.stacks(), rs.DataStack)
    True
    """

    entrants: tuple[Entrant, ...] = ()
    runs: tuple[Results[FrameT], ...] = ()

    add_candidates = add_candidates
    blend_predictions = chained(lambda: resamplr.blend_predictions)
    collect_parameters = chained(lambda: resamplr.collect_parameters)
    autoplot = chained(lambda: resamplr.plots.plot_candidates)

    @verb
    def tidy(self) -> FrameT:
        """What a blend learns from: `.row`, the outcome, and each candidate's prediction."""
        with one_warning():
            held_out, x, kept = self.evidence()
        terms = [term for k in kept for term in self.entrants[k].terms(held_out.outcome)]
        columns = {".row": held_out.rows, **held_out.truth_columns()}
        return self.runs[0].rset.table.frame(columns | dict(zip(terms, x.T, strict=True)))

    def evidence(self) -> Evidence:
        """The predictions on the rows that all scored, without failed or repeated candidates."""
        if not self.runs:
            raise ArgumentError("The stack has no candidates.\nGive it some with add_candidates().")
        names, splits = [entrant.name for entrant in self.entrants], self.runs[0].split_groups()[0]
        runs = on_shared_rows(self.runs, list(map(_prefix, names, self.runs)))
        counts = np.array([run.ledger.fitted[0, splits].sum() for run in runs])
        parts = {}
        for k in np.flatnonzero(counts == counts.max()).tolist():
            if (whole := runs[k].joined(0, splits)) and not whole.missing.all():
                parts[k] = whole.part(~whole.missing).averaged()
        if failed := [name for k, name in enumerate(names) if k not in parts]:
            note(f"Left out of the stack, for failing on some splits: {preview(failed)}.")
        seen = np.bincount(
            np.concatenate([np.empty(0, np.intp), *(p.rows for p in parts.values())])
        )
        if not len(rows := np.flatnonzero(seen == len(parts))):
            raise DataError("No row was predicted by every candidate.\nSee their collect_notes().")
        parts = {k: part.part(np.isin(part.rows, rows)) for k, part in parts.items()}
        first, distinct = next(iter(parts.values())), dict[bytes, tuple[int, Floats]]()
        for k, part in parts.items():
            x = blend_columns(part, first.outcome)
            distinct.setdefault(x.tobytes(), (k, x))
        kept = [k for k, _ in distinct.values()]
        x = np.hstack([x for _, x in distinct.values()])
        return Evidence(replace(first, estimate=None, prob=None), x, kept)

    def _summary(self) -> Summary:
        sample = next((s for run in self.runs for s in run.ledger.samples if s), None)
        if sample is None:
            return Summary("An empty stack")
        counts = Counter((entrant.source, entrant.model) for entrant in self.entrants)
        table: dict[str, list[object]] = {
            "name": [source for source, _ in counts],
            "model": [model for _, model in counts],
            "candidates": list(counts.values()),
        }
        size = plural(len(self.entrants), "candidate")
        return Summary(f"A stack of {size} for {sample.outcome.name}", table)


@verb
def stacks() -> DataStack[Frame]:
    """Start an ensemble: `add_candidates`, then `blend_predictions`, then `fit_members`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.stacks()
    An empty stack
    """
    return DataStack()
