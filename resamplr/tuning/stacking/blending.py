"""Weighing a stack's candidates by an elastic net, and training those that have weight."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Generic, NoReturn, Self

import numpy as np

import resamplr
from resamplr.core.arrays import Ints
from resamplr.core.checks import check_choice, check_count, check_flag, check_number, shown, verb
from resamplr.core.data.frames import Backend, FrameT, Values, make_frame, repeat_values
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import gathering, note, one_warning
from resamplr.core.streams import Seed, split_seeds
from resamplr.core.threads import blas_for_design
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.ranking import Standings
from resamplr.evaluation.results.shared_rows import compared
from resamplr.evaluation.running.run import Options, evaluate
from resamplr.formula.design import INTERCEPT
from resamplr.models.engine import Engine
from resamplr.models.engines.dense_path import Path, Penalty
from resamplr.models.engines.multinomial import Multinomial
from resamplr.models.engines.penalised import (
    Penalised,
    PenalisedClassesEngine,
    PenalisedEngine,
    engines_of,
)
from resamplr.models.fits import ModelFit
from resamplr.models.sample import Sample
from resamplr.models.solvers.families import Binomial, Gaussian
from resamplr.models.supervised import Supervised
from resamplr.models.weights import as_weights
from resamplr.scoring.metric import Metrics, event_level_of
from resamplr.splits.dependence import dependent_units
from resamplr.splits.rset import Rset
from resamplr.splits.schemes.groups import group_bootstraps
from resamplr.splits.schemes.random import bootstraps
from resamplr.tuning.final import fit_best
from resamplr.tuning.stacking.candidates import DataStack, Evidence
from resamplr.tuning.stacking.fitted import FittedStack, Members, Weights
from resamplr.workflows.candidates import Candidate
from resamplr.workflows.single import Workflow

__all__ = ["ModelStack", "blend_predictions", "collect_parameters", "fit_members"]

_USUAL_PENALTIES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)


@dataclass(frozen=True, eq=False, repr=False)
class Blender(Supervised):
    """glmnet's elastic net for numbers or classes, optionally with no negative slope."""

    penalty: float = 0
    mixture: float = 1
    non_negative: bool = True

    def title(self) -> str:
        return "Stack"

    def family(self) -> Hashable:
        return self.mode, self.non_negative

    def train(self, sample: Sample, seed: int) -> Engine:
        return self.train_many([self], sample, seed)[0]

    def train_many(self, models: Sequence[Self], sample: Sample, seed: int) -> Sequence[Engine]:
        count = len(sample.outcome.levels)
        family = Multinomial() if count > 2 else Binomial() if count else Gaussian()
        penalties, factors = [Penalty(m.penalty, m.mixture) for m in models], np.ones(sample.width)
        with blas_for_design(*sample.design.x.shape):
            path = Path(
                family, sample, penalties, factors, standardize=True, non_negative=self.non_negative
            )
            return engines_of(path)


@verb
def blend_predictions(
    stack: DataStack[FrameT],
    /,
    penalty: float | Sequence[float] = _USUAL_PENALTIES,
    mixture: float | Sequence[float] = 1,
    non_negative: bool = True,
    metric: Metrics | None = None,
    *,
    times: int = 25,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> "ModelStack[FrameT]":
    """Weigh the candidates, by a penalised regression of the outcome on their predictions.

    It learns from the held-out rows that every candidate predicted. The scores by which it picks a
    penalty flatter the stack, since the candidates saw those rows in other splits: judge a stack on
    test rows.

    Parameters
    ----------
    penalty, mixture : float or list
        glmnet's lambda and alpha. Bootstraps of the rows choose among them, drawing whole groups
        or blocks where the candidates' splits have those.
    non_negative : bool, default True
        Allow no negative weight.
    metric : Metric or MetricSet, optional
        The first one chooses; by default rmse or brier_class. A metric of ranks, such as roc_auc,
        cannot see that a large penalty flattens the probabilities.
    times : int, default 25
        How many bootstraps.
    n_jobs, seed
        As in `fit_resamples`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> formulas = {"size": "Sale_Price ~ Gr_Liv_Area", "age": "Sale_Price ~ Year_Built"}
    >>> results = folds.fit_resamples(rs.workflow_set(formulas, {"lm": rs.linear_reg()}))
    >>> rs.stacks().add_candidates(results).blend_predictions(penalty=100)
    A stack for Sale_Price: 2 of 2 candidates, with penalty 100 and mixture 1
    member   type        weight
    size_lm  linear_reg  0.8...
    """
    if not isinstance(stack, DataStack):
        raise ArgumentError(
            f"blend_predictions() needs a stack of candidates, not {shown(stack)}.\n"
            "Start from rs.stacks().add_candidates(results)."
        )
    grid = list(product(_numbers(penalty, "penalty", math.inf), _numbers(mixture, "mixture", 1)))
    bounded, times = check_flag(non_negative, arg="non_negative"), check_count(times, arg="times")
    with one_warning():
        evidence = stack.evidence()
        if stack.runs[0].pooled and not bounded:
            raise ArgumentError(
                "With so few rows held out at a time, even the mean predicts them in reverse, and "
                "a negative weight would learn that.\nKeep non_negative=True, or use larger folds."
            )
        outcome, table = evidence.held_out.outcome, _table(stack.runs[0].rset, evidence)
        formula, weighed = "y ~ . - unit", as_weights("w" if "w" in table else None)
        candidates = [
            Candidate(Workflow(formula, Blender(outcome.mode, *pair, bounded), weighed))
            for pair in grid
        ]
        level = event_level_of(stack.runs[0].metrics)
        if metric is None and outcome.levels:
            metric = [resamplr.brier_class, resamplr.roc_auc, resamplr.accuracy]
        options = Options(metric, _MemberCount(outcome.levels), n_jobs, 0, level, False)
        with gathering():  # a draw that lacks a class or a spread says nothing of the stack
            search = compared(evaluate(candidates, _draws(table, times, seed), options))
        standings = Standings.of(search, chosen_by := search.metric_position(None))
        best = int(standings.best_first()[0])
        if np.isnan(standings.mean[best]):
            best = int(np.argmax([amount for amount, _ in grid]))
            note("No bootstrap could be scored, so the largest penalty is used.")
        fit = candidates[best].workflow.fit(table, seed=0)
        assert isinstance(fit.engine, Penalised)
        blended = np.atleast_2d(fit.engine.coefficients)
        width = evidence.x.shape[1] // len(evidence.kept)
        coefficients = np.zeros((len(blended), 1 + len(stack.entrants) * width))
        coefficients[:, _places(np.array(evidence.kept), width)] = blended
        classes = fit.outcome.levels if len(blended) > 1 else ()
        weights = Weights(
            stack.entrants,
            outcome,
            coefficients,
            classes,
            _summaries(search, grid),
            grid[best],
            search.metrics[chosen_by].name,
        )
        if not len(weights.members):
            note("No candidate earns any weight, so the stack predicts the same for every row.")
    return ModelStack(stack, weights, fit.butcher())


def _numbers(values: float | Sequence[float], arg: str, maximum: float) -> list[float]:
    listed = np.ravel(np.asarray(values, dtype=object)).tolist() or [values]
    return sorted({check_number(v, arg=arg, minimum=0, maximum=maximum) for v in listed})


def _places(candidates: Ints, width: int) -> Ints:
    """Where the intercept and the terms of some candidates are among all the coefficients."""
    return np.append(0, 1 + (candidates[:, None] * width + np.arange(width)))


def _table(rset: Rset, evidence: Evidence) -> Table:
    """The evidence under plain names, with the group or block of each row."""
    held_out = evidence.held_out
    columns: dict[str, Values] = {
        "y": held_out.outcome.decode(np.asarray(held_out.truth)),
        "unit": dependent_units(rset, np.flatnonzero(~rset.is_apparent()), held_out.rows),
        **{f"x{j}": values for j, values in enumerate(evidence.x.T)},
    }
    if held_out.weights is not None:
        columns["w"] = held_out.weights
    return Table(rset.table.frame(columns), rset.table.backend)


def _draws(table: Table, times: int, seed: Seed) -> Rset:
    if 2 < len(np.unique(table.column("unit").values)) < table.n:
        return group_bootstraps(table.native, "unit", times=times, seed=seed)
    return bootstraps(table.native, times=times, seed=seed)


@dataclass(frozen=True)
class _MemberCount:
    levels: tuple[str, ...]

    def __call__(self, fit: ModelFit) -> int:
        assert isinstance(fit.engine, Penalised)
        used = np.atleast_2d(fit.engine.coefficients)[:, 1:].any(axis=0)
        return int(used.reshape(-1, max(len(self.levels) - 1, 1)).any(axis=1).sum())


def _summaries(search: Results, grid: list[tuple[float, float]]) -> dict[str, Values]:
    """The mean of each metric, and of the number of members, for each point of the grid."""
    sizes: list[list[object]] = [[] for _ in grid]
    for (position, _), size in search.ledger.extracts.items():
        sizes[position].append(size)
    members = [np.mean(np.array(own or [np.nan], dtype=float)) for own in sizes]
    means = np.column_stack([search.summaries()[0][:, 0], members])
    point, metric = np.indices(means.shape).reshape(2, -1)
    names = [*(m.name for m in search.metrics), "num_members"]
    penalty, mixture = np.array(grid)[point].T
    labels = [names[m] for m in metric]
    return {"penalty": penalty, "mixture": mixture, ".metric": labels, "mean": means.ravel()}


@verb
def fit_members(stack: "ModelStack[FrameT]", /, *, seed: Seed = None) -> FittedStack[FrameT]:
    """Fit each candidate that has some weight to all the rows that were resampled.

    The result predicts and augments as any fit does. ``predict(new, members=True)`` adds each
    member's own prediction, and `member_fits` holds the fits.

    Examples
    --------
    >>> import resamplr as rs
    >>> ames = rs.datasets.ames()
    >>> formulas = {"size": "Sale_Price ~ Gr_Liv_Area", "age": "Sale_Price ~ Year_Built"}
    >>> flows = rs.workflow_set(formulas, {"lm": rs.linear_reg()})
    >>> results = flows.fit_resamples(rs.vfold_cv(ames, v=5, seed=1))
    >>> fit = rs.stacks().add_candidates(results).blend_predictions(seed=1).fit_members()
    >>> list(fit.predict(ames, members=True))
    ['.pred', 'size_lm', 'age_lm']
    """
    if not isinstance(stack, ModelStack):
        raise ArgumentError(
            f"fit_members() needs a blended stack, not {shown(stack)}.\n"
            "Call blend_predictions() before it."
        )
    weights, runs, blend = stack.weights, stack.data.runs, stack.blend
    members, outcome = weights.members, blend.outcome
    with one_warning():
        fits = {
            weights.entrants[k].name: fit_best(runs[k], add_validation_set=True, seed=own)
            for k, own in zip(members, split_seeds(seed, len(members)).tolist(), strict=True)
        }
    terms = tuple(term for k in members for term in weights.entrants[k].terms(weights.outcome))
    coefficients = weights.coefficients[:, _places(members, weights.slopes.shape[2])]
    engine = blend.engine
    assert isinstance(engine, PenalisedEngine | PenalisedClassesEngine)
    coefficients = coefficients.reshape(*engine.coefficients.shape[:-1], -1)
    return FittedStack(
        model=blend.model,
        blueprint=Members(fits, weights.outcome, terms),
        engine=replace(engine, coefficients=coefficients, names=(INTERCEPT, *terms)),
        outcome=replace(outcome, name=weights.outcome.name),  # type: ignore[type-var]
        n=max((fit.n for fit in fits.values()), default=blend.n),
        backend=blend.backend,
        weights=weights,
    )


@verb
def collect_parameters(
    stack: "DataStack[FrameT] | ModelStack[FrameT] | FittedStack[FrameT]",
    /,
    candidates: str | None = None,
) -> FrameT:
    """Each candidate's tuned values and, once the stack is blended, its weight as `coef`.

    Parameters
    ----------
    candidates : str, optional
        The name that some results have in the stack; by default, all of them.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> spec = rs.linear_reg(penalty=rs.tune())
    >>> results = folds.tune_grid(spec, "Sale_Price ~ Lot_Area", grid={"penalty": [1, 1e4]})
    >>> stack = rs.stacks().add_candidates(results, name="lasso").blend_predictions(seed=1)
    >>> list(stack.collect_parameters("lasso"))
    ['member', 'penalty', 'coef']
    """
    if not isinstance(stack, DataStack | ModelStack | FittedStack):
        raise ArgumentError(f"collect_parameters() needs a stack, not {shown(stack)}.")
    entrants = stack.entrants if isinstance(stack, DataStack) else stack.weights.entrants
    if not entrants:
        raise ArgumentError("The stack has no candidates.\nGive it some with add_candidates().")
    if candidates is not None:
        check_choice(candidates, dict.fromkeys(e.source for e in entrants), arg="candidates")
    rows = np.flatnonzero([candidates in (None, entrant.source) for entrant in entrants])
    ids = dict.fromkeys(id for k in rows for id in entrants[k].labels)
    weights: dict[str, Values] = {}
    if not isinstance(stack, DataStack):
        rows, weights = stack.weights.columns(rows)
    columns = {
        id: repeat_values([entrants[k].labels.get(id) for k in rows], np.arange(len(rows)))
        for id in ids
    }
    names = {"member": repeat_values([entrant.name for entrant in entrants], rows)}
    backend = stack.runs[0].rset.table.backend if isinstance(stack, DataStack) else stack.backend
    return make_frame(names | columns | weights, backend)


@dataclass(frozen=True, eq=False, repr=False)
class ModelStack(Chainable, Generic[FrameT]):
    """A stack whose candidates are weighed, but not yet trained; see `blend_predictions`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> size = folds.fit_resamples(rs.linear_reg(), "Sale_Price ~ Gr_Liv_Area")
    >>> isinstance(rs.stacks().add_candidates(size).blend_predictions(), rs.ModelStack)
    True
    """

    data: DataStack[FrameT]
    weights: Weights
    blend: ModelFit[FrameT]

    fit_members = fit_members
    collect_parameters = collect_parameters
    autoplot = chained(lambda: resamplr.plots.plot_stack)

    @property
    def backend(self) -> Backend:
        """The user's kind of frame."""
        return self.blend.backend

    def predict(self, *args: object, **options: object) -> NoReturn:
        """Say what is missing."""
        raise ArgumentError("The stack's members are not trained yet.\nCall fit_members() first.")

    augment = predict

    def _summary(self) -> Summary:
        return self.weights.summary("To predict, first train the members with fit_members().")
