"""P-values from the distribution that a statistic has when some columns are shuffled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg

from resamplr.core.arrays import Bools, Floats
from resamplr.core.checks import check_choice, preview, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.notes import note, one_warning
from resamplr.core.streams import Seed, fit_seed
from resamplr.core.threads import blas_for
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.run import Options
from resamplr.evaluation.running.workers import check_jobs
from resamplr.formula.design import INTERCEPTS
from resamplr.formula.encoder import FormulaBlueprint
from resamplr.inference.coefficients import Coefficients
from resamplr.inference.pivots import exact, pivots
from resamplr.inference.statistics import (
    Replicates,
    Statistic,
    check_function,
    check_scheme,
    of_function,
    resampled_only,
    run_quietly,
    whole_sample,
)
from resamplr.inference.tails import ALTERNATIVES, permutation_columns
from resamplr.models.engine import needed
from resamplr.models.engines.glm import LmEngine
from resamplr.models.fits import ModelFit
from resamplr.scoring.metric import Metrics, metric_keys
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split
from resamplr.workflows.single import Workflow

__all__ = ["permutation_test"]

_BETTER = {"minimize": "less", "maximize": "greater", "zero": "two.sided", "one": "two.sided"}
_PROBES, _TOGETHER = 10, 16


@verb
def permutation_test(
    rset: Rset[FrameT],
    /,
    statistics: Workflow | Statistic,
    alternative: str | None = None,
    *,
    resamples: Rset | None = None,
    metrics: Metrics | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
) -> FrameT:
    """Test whether the shuffled columns are related to the rest of the data.

    A p-value counts the observed statistic as one of the permutations, so it is never 0.

    Parameters
    ----------
    rset : Rset
        From `permutations`.
    statistics : Workflow or callable
        A function of a split, which returns what `int_pctl` describes. Or a workflow: its
        coefficients are tested by their t or z statistics, those alone that the shuffle cuts loose
        from the outcome. A very steep effect, whose z would shrink, gets the signed root of its
        likelihood ratio.
    alternative : {"two.sided", "less", "greater"}, optional
        "two.sided" doubles the smaller tail. It is the default, except that a metric is by default
        tested for being better than chance.
    resamples : Rset, optional
        Splits of the same frame. A workflow's resampled `metrics` are then tested instead.
    n_jobs, seed
        As in `int_pctl`.
    event_level, eval_time
        For the metrics, as in `fit_resamples`.

    Returns
    -------
    DataFrame
        `term` or `.metric`, the observed `statistic`, its `null_mean` over the `n` permutations
        that have a value, `p.value` and `alternative`.

    Examples
    --------
    >>> import resamplr as rs
    >>> shuffles = rs.permutations(rs.datasets.ames(), "Sale_Price", times=999, seed=1)
    >>> flow = rs.workflow("Sale_Price ~ Lot_Area + Mo_Sold", rs.linear_reg())
    >>> shuffles.permutation_test(flow)[["term", "p.value"]]
           term  p.value
    0  Lot_Area    0.002
    1   Mo_Sold    ...
    """
    check_scheme(rset, "permutations", "permutation_test")
    check_jobs(n_jobs)
    if alternative is not None:
        check_choice(alternative, ALTERNATIVES, arg="alternative")
    shuffles, sides, columns = resampled_only(rset), None, None
    with one_warning():
        if any(given is not None for given in (resamples, metrics, event_level, eval_time)):
            flow, folds = _check_folds(rset, statistics, resamples)
            options = Options(metrics, None, 1, fit_seed(seed), event_level, eval_time=eval_time)
            results = run_quietly(flow, replace(folds, table=rset.table), options)
            observed = Replicates.of_results([_means(results)])
            columns = metric_keys(results.metrics, np.arange(len(results.metrics)))
            sides = [_BETTER[metric.direction] for metric in results.metrics]
            null = of_function(shuffles, partial(_resampled, flow, folds, options), n_jobs)
        elif isinstance(statistics, Workflow):
            observed, null = _coefficients(statistics, shuffles, n_jobs, seed)
        else:
            check_function(statistics, arg="statistics")
            observed = of_function(whole_sample(rset.table), statistics, n_jobs)
            null = of_function(shuffles, statistics, n_jobs)
        if alternative or not sides:
            sides = [alternative or "two.sided"] * len(observed.labels)
        tests = permutation_columns(
            observed.estimate[0], null.select(observed.labels).estimate, sides
        )
        if (undefined := np.isnan(tests["p.value"])).any():
            note(f"{observed.listed(undefined)} has no value, and so no p-value.")
    return rset.table.frame({**(columns or observed.key_columns()), **tests, "alternative": sides})


def _check_folds(rset: Rset, flow: object, folds: object) -> tuple[Workflow, Rset]:
    if not isinstance(flow, Workflow):
        raise ArgumentError(f"`resamples` and its options need a workflow, not {shown(flow)}.")
    if not isinstance(folds, Rset) or folds.permuted or folds.table.n != rset.table.n:
        raise ArgumentError(
            f"`resamples` must be splits of the same {rset.table.n:,} rows, not {shown(folds)}.\n"
            "Write, for example, resamples=rs.vfold_cv(data, v=5)."
        )
    strata = np.atleast_1d(folds.arguments.get("strata", [])).tolist()
    if shuffled := [name for name in rset.permuted if name in strata]:
        raise ArgumentError(
            f"`resamples` is stratified by {preview(shuffled)}, which would favour the data over "
            "its shuffles.\nMake the folds without that `strata`."
        )
    return flow, folds


def _means(results: Results) -> dict[str, float]:
    names = [metric.name for metric in results.metrics]
    return dict(zip(names, results.summaries()[0][0, 0], strict=True))


def _resampled(flow: Workflow, folds: Rset, options: Options, split: Split) -> dict[str, float]:
    """A workflow's mean metrics over the same folds of a shuffled frame."""
    return _means(run_quietly(flow, replace(folds, table=split.analysis_table()), options))


def _coefficients(
    flow: Workflow, shuffles: Rset, n_jobs: int | None, seed: Seed
) -> tuple[Replicates, Replicates]:
    model = Coefficients(flow, shuffles.table, seed, n_jobs)
    observed = pivots(model.fit, model.observed)
    if isinstance(model.fit, ModelFit):
        terms = observed.key_columns()["term"].labels()
        tested = np.flatnonzero(np.isin(terms, _cut_loose(model.fit, shuffles)))
        observed = observed.select([observed.labels[j] for j in tested.tolist()])
        if not observed.labels:
            raise ModelError(
                f"Shuffling {preview(shuffles.permuted)} parts no term of this workflow from its "
                "outcome.\nPermute the outcome alone, or the predictors to be tested."
            )
        if (values := _least_squares(model.fit, shuffles)) is not None:
            return observed, replace(model.observed, estimate=exact(values), error=None)
    return observed, model.on(shuffles)


def _cut_loose(fit: ModelFit, shuffles: Rset) -> list[str]:
    """The design's columns that neither stay put with the outcome nor move with it."""
    before = fit.blueprint.encode(shuffles.table)
    loose = np.array([name in INTERCEPTS for name in before.names], dtype=bool)
    for split in shuffles[:_PROBES]:
        if loose.all():
            break
        after = fit.blueprint.encode(split.analysis_table())
        assert before.y is not None and after.y is not None
        stay, move = (
            _equal(before.y.values[rows], after.y.values).all() & _equal(before.x[rows], after.x)
            for rows in (np.arange(len(before.x)), split.in_id)
        )
        loose |= ~(stay | move)
    return [name for name in np.array(before.names)[loose].tolist() if name not in INTERCEPTS]


def _equal(first: Floats, second: Floats) -> Bools:
    return (np.isclose(first, second, 1e-9, 0) | np.isnan(first) | np.isnan(second)).all(axis=0)


def _least_squares(fit: ModelFit, shuffles: Rset) -> Floats | None:
    """Every permutation's t statistics from one decomposition, if the outcome alone is shuffled."""
    engine, permuted = fit.engine, set(shuffles.permuted)
    if not (isinstance(engine, LmEngine) and isinstance(fit.blueprint, FormulaBlueprint)):
        return None
    terms, kept = fit.blueprint.layout.terms, engine.solution.kept
    sample = needed(fit.sample, "The test")
    if (
        terms.response is None
        or not permuted.issuperset(terms.response.names())
        or any(permuted.intersection(node.names()) for node in terms.variables)
        or len(sample.y) < shuffles.table.n
        or sample.weights is not None
        or terms.offsets
        or not engine.df_residual
    ):
        return None
    values = np.full((len(shuffles), len(sample.design.names)), np.nan)
    with blas_for(0), np.errstate(all="ignore"):
        q, r = np.linalg.qr(sample.design.x[:, kept])
        inverse = linalg.solve_triangular(r, np.eye(len(r)))
        level = sample.y.mean() * terms.intercept  # centring keeps the residual sum accurate
        y = sample.y - level
        effects, outcomes = np.empty((len(shuffles), len(r))), np.empty((_TOGETHER, len(y)))
        for start in range(0, len(shuffles), _TOGETHER):
            part = effects[start : start + _TOGETHER]
            for k in range(len(part)):  # NumPy would buffer `out` in its default mode
                y.take(shuffles.plan.analysis(start + k), out=outcomes[k], mode="wrap")
            part[:] = outcomes[: len(part)] @ q
        variances = np.maximum(y @ y - np.square(effects).sum(axis=1), 0) / engine.df_residual
        errors = np.outer(np.sqrt(variances), np.linalg.norm(inverse, axis=1))
        values[:, kept] = (effects + level * q.sum(axis=0)) @ inverse.T / errors
    return values
