"""Bootstrap confidence intervals, with rsample's values."""

from collections.abc import Callable

import numpy as np
from scipy import special

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, check_count, check_flag, check_prop, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, FrameT, Values, repeat_values
from resamplr.core.data.tables import backend_of
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note, one_warning
from resamplr.core.streams import Seed
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.workers import check_jobs
from resamplr.formula.design import INTERCEPTS
from resamplr.formula.python.translation import Formula
from resamplr.inference.coefficients import Coefficients
from resamplr.inference.held_out import metric_percentiles
from resamplr.inference.jackknife import jackknife
from resamplr.inference.statistics import (
    Replicates,
    Statistic,
    check_function,
    check_scheme,
    of_frame,
    of_function,
    resampled_only,
    whole_sample,
)
from resamplr.inference.tails import (
    bca_probs,
    counts,
    interval_columns,
    limits,
    means,
    percentile_limits,
)
from resamplr.models.base import Model
from resamplr.models.specs.linear import linear_reg, logistic_reg, poisson_reg
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metric, Metrics, MetricSet
from resamplr.splits.rset import Rset
from resamplr.splits.schemes.random import bootstraps
from resamplr.workflows.candidates import matching_positions
from resamplr.workflows.single import Workflow, add_case_weights, workflow
from resamplr.workflows.values import Parameters

__all__ = ["int_bca", "int_pctl", "int_t", "reg_intervals"]

_FAMILIES: dict[str, Callable[[], Model]] = {
    "gaussian": linear_reg,
    "binomial": logistic_reg,
    "poisson": poisson_reg,
}


class _Bootstrap:
    """A statistic on the resamples, on the whole sample and on the jackknife, each when asked."""

    def __init__(
        self,
        name: str,
        rset: Rset,
        statistics: Workflow | Statistic | Frame,
        fn: Workflow | Statistic | None,
        n_jobs: int | None,
        seed: Seed,
    ) -> None:
        check_scheme(rset, "bootstraps", name)
        check_jobs(n_jobs)
        self.rset, self.boots, self.n_jobs = rset, resampled_only(rset), n_jobs
        self.given = of_frame(rset, statistics) if backend_of(statistics) else None
        if fn is not None and not self.given:
            raise ArgumentError(
                "`fn` is only for when `statistics` is a frame.\nLeave it out: `statistics` serves."
            )
        self.function = fn if self.given else statistics
        self.model = None
        if isinstance(self.function, Workflow):
            self.model = Coefficients(self.function, rset.table, seed, n_jobs)
        elif fn is not None or not self.given:
            check_function(self.function, arg="fn" if self.given else "statistics")

    def measure(self, rset: Rset, *, errors: bool = False) -> Replicates:
        if self.model:
            return self.model.on(rset, errors=errors)
        assert callable(self.function)
        return of_function(rset, self.function, self.n_jobs)

    def replicates(self, *, errors: bool = False) -> Replicates:
        if self.given:
            return self.given.rows(np.flatnonzero(~self.rset.is_apparent()))
        return self.measure(self.boots, errors=errors)

    def observed(self) -> Replicates:
        if self.given and (apparent := self.rset.is_apparent()).any():
            return self.given.rows(np.flatnonzero(apparent))
        if self.function is None:
            raise ArgumentError(
                "This interval needs the statistic on the whole sample, which the frame lacks.\n"
                "Give the function itself as `statistics`, or draw with apparent=True."
            )
        return self.model.observed if self.model else self.measure(whole_sample(self.rset.table))


@verb
def int_pctl(
    rset: Rset[FrameT] | Results[FrameT],
    /,
    statistics: Workflow | Statistic | Frame = None,
    alpha: float = 0.05,
    *,
    exponentiate: bool = False,
    metrics: Metrics | None = None,
    times: int | None = None,
    parameters: Parameters | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> FrameT:
    """Percentile intervals: the quantiles of a statistic over bootstrap resamples.

    Parameters
    ----------
    rset : Rset or Results
        From `bootstraps` or one of its variants, with 1,000 resamples or more. Or the results of
        `last_fit`, resampling or tuning, whose held-out rows are then drawn and scored: in whole
        groups or blocks of time, if the splits have those. Their quantiles are then moved to allow
        for skew, as in `int_bca`, and for the number of groups or rows.
    statistics : Workflow, callable or DataFrame
        A workflow, for its coefficients; a function of a split; or the frame that ``rset.map``
        made. A function returns a number, a dict of numbers, or a frame with `term` and
        `estimate`. Columns of text, and columns whose names start with a dot, tell further
        statistics apart.
    alpha : float, default 0.05
        The interval covers 1 - `alpha`.
    exponentiate : bool, default False
        Give the exponentials of the limits and the estimate, such as odds ratios.
    metrics, times, parameters : optional
        For results: other metrics than their own, how many samples to draw (1,001 by default), and
        which candidates to score, as from `select_best`.
    n_jobs : int, optional
        Worker processes, as in joblib. The results do not depend on it.
    seed : int or numpy.random.Generator, optional
        For the randomness inside a workflow.

    Returns
    -------
    DataFrame
        `term`, `.lower`, `.estimate` (the mean over the resamples), `.upper`, `.alpha`, `.method`.
        For results, `.metric`, `.estimator`, the same three, `.config` and the tuned values.

    Examples
    --------
    >>> import resamplr as rs
    >>> boots = rs.bootstraps(rs.datasets.ames(), times=1000, seed=1)
    >>> boots.int_pctl(rs.workflow("Sale_Price ~ Gr_Liv_Area", rs.linear_reg())).round(1)
              term  .lower  .estimate   .upper  .alpha     .method
    0  (Intercept)  ...
    1  Gr_Liv_Area  ...
    """
    alpha = check_prop(alpha, arg="alpha")
    if isinstance(rset, Results):
        if metrics is None and isinstance(statistics, Metric | MetricSet | list):
            metrics, statistics = statistics, None
        if statistics is not None:
            raise ArgumentError(
                f"Results are scored by `metrics`, so leave out `statistics`, {shown(statistics)}."
            )
        chosen = rset.listed(False)
        if parameters is not None:
            chosen = rset.only(matching_positions(rset.candidates, parameters))
        with one_warning():
            draws = 1001 if times is None else times
            columns = metric_percentiles(chosen, metrics, draws, alpha, seed)
        return rset.rset.table.frame(_scaled(columns, exponentiate))
    if any(value is not None for value in (metrics, times, parameters)):
        raise ArgumentError(
            "`metrics`, `times` and `parameters` are for results, and this is an rset.\n"
            "Leave them out; bootstraps() takes `times`."
        )
    with one_warning():
        found = _by_name(_Bootstrap("int_pctl", rset, statistics, None, n_jobs, seed).replicates())
        return rset.table.frame(_scaled(_percentile(found, alpha), exponentiate))


@verb
def int_t(
    rset: Rset[FrameT],
    /,
    statistics: Workflow | Statistic | Frame,
    alpha: float = 0.05,
    *,
    exponentiate: bool = False,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> FrameT:
    """Studentised intervals, from each resample's estimate in units of its own standard error.

    The arguments are as in `int_pctl`, but a function must also return `std.error` or `std_err`.
    Only a frame of statistics needs the rset to have an apparent split.

    Examples
    --------
    >>> import resamplr as rs
    >>> def mean_mass(split):
    ...     mass = split.analysis()["body_mass_g"]
    ...     return {"term": "mass", "estimate": mass.mean(), "std_err": mass.sem()}
    >>> rs.bootstraps(rs.datasets.penguins(), times=500, seed=1).int_t(mean_mass).round(-1)
       term  .lower  .estimate  .upper  .alpha    .method
    0  mass  ...
    """
    alpha = check_prop(alpha, arg="alpha")
    with one_warning():
        bootstrap = _Bootstrap("int_t", rset, statistics, None, n_jobs, seed)
        observed = bootstrap.observed()
        if observed.error is None:
            raise DataError(
                "int_t() needs a standard error beside each estimate, and there is none.\n"
                "Return `estimate` and `std.error`, or use int_pctl() or int_bca()."
            )
        found = _by_name(bootstrap.replicates(errors=True))
        return rset.table.frame(_scaled(_studentised(found, observed, alpha), exponentiate))


@verb
def int_bca(
    rset: Rset[FrameT],
    /,
    statistics: Workflow | Statistic | Frame,
    alpha: float = 0.05,
    fn: Workflow | Statistic | None = None,
    *,
    exponentiate: bool = False,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> FrameT:
    """Bias-corrected and accelerated intervals, which allow for a skewed statistic.

    The arguments are as in `int_pctl`. The statistic is also computed with each row left out, or
    with each group under `group_bootstraps`; so a frame of statistics must come with `fn`, the
    function that made it.

    Examples
    --------
    >>> import resamplr as rs
    >>> boots = rs.bootstraps(rs.datasets.ames(), times=1000, seed=1)
    >>> boots.int_bca(rs.workflow("Sale_Price ~ 0 + Lot_Area", rs.linear_reg())).round(1)
           term  .lower  .estimate  .upper  .alpha .method
    0  Lot_Area  ...
    """
    alpha = check_prop(alpha, arg="alpha")
    with one_warning():
        bootstrap = _Bootstrap("int_bca", rset, statistics, fn, n_jobs, seed)
        if bootstrap.function is None:
            raise ArgumentError(
                "int_bca() computes the statistic again with each row left out.\n"
                "Give the function that made the frame as `fn`, or in place of the frame."
            )
        folds = jackknife(rset)
        if not (bootstrap.model and bootstrap.model.has_closed_jackknife()):
            size = len(folds) * rset.table.n
            check_limit("cells", size, what="The jackknife's samples", fix="Use int_pctl()")
        found = bootstrap.replicates()
        observed = bootstrap.observed().select(found.labels).estimate
        left_out = bootstrap.measure(folds).select(found.labels).estimate
        probs = bca_probs(found.estimate, observed, left_out, -special.ndtri(alpha / 2))
        columns = _columns(found, limits(found.estimate, probs), alpha, "BCa")
        return rset.table.frame(_scaled(columns, exponentiate))


def _not_intercept(term: str) -> bool:
    return term not in INTERCEPTS


@verb
def reg_intervals(
    formula: Formula | FrameT,
    data: FrameT | Formula,
    model_fn: str = "lm",
    type: str = "student-t",
    times: int | None = None,
    alpha: float = 0.05,
    filter: Callable[[str], bool] | None = _not_intercept,
    keep_reps: bool = False,
    *,
    family: str = "gaussian",
    exponentiate: bool = False,
    case_weights: str | CaseWeights | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> FrameT:
    """Bootstrap intervals for a regression's coefficients in one call.

    Parameters
    ----------
    formula, data
        In either order, so ``data.pipe(rs.reg_intervals, "y ~ x")`` works.
    model_fn : {"lm", "glm"}
    type : {"student-t", "percentile"}
    times : int, optional
        By default 1,001 resamples for "student-t" and 2,001 for "percentile".
    alpha : float, default 0.05
    filter : callable or None
        Keeps the terms whose name it accepts: by default all but the intercept. None keeps all.
    keep_reps : bool, default False
        Repeat each interval's row for every resample, with its `id`, `estimate` and `std.error`.
    family : {"gaussian", "binomial", "poisson"}
        For "glm".
    exponentiate : bool, default False
        As in `int_pctl`. It applies to each resample's `estimate` too.
    seed : int or numpy.random.Generator, optional
        An integer gives the intervals that R gives after ``set.seed(seed)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.reg_intervals("Sale_Price ~ Gr_Liv_Area", rs.datasets.ames(), seed=1).round(2)
              term  .lower  .estimate  .upper  .alpha    .method
    0  Gr_Liv_Area  ...
    """
    if backend_of(formula):
        formula, data = data, formula
    check_choice(model_fn, ("lm", "glm"), arg="model_fn")
    if check_choice(family, _FAMILIES, arg="family") != "gaussian" and model_fn == "lm":
        raise ArgumentError(f'family={family!r} is not a linear model.\nSet model_fn="glm" too.')
    if filter is not None and not callable(filter):
        raise ArgumentError(
            f"`filter` must be a function of a term's name, or None, not {shown(filter)}.\n"
            'Write, for example, filter=lambda term: term != "x".'
        )
    studentised = check_choice(type, ("student-t", "percentile"), arg="type") == "student-t"
    alpha, keep_reps = check_prop(alpha, arg="alpha"), check_flag(keep_reps, arg="keep_reps")
    times = (1001 if studentised else 2001) if times is None else check_count(times, arg="times")
    flow = workflow(formula, _FAMILIES[family]())
    flow = flow if case_weights is None else add_case_weights(flow, case_weights)
    boots: Rset = bootstraps(data, times, seed=seed)
    with one_warning():
        bootstrap = _Bootstrap("reg_intervals", boots, flow, None, n_jobs, 0)
        found = _by_name(bootstrap.replicates(errors=studentised or keep_reps))
        kept = [label for label in found.labels if filter is None or filter(str(label[0]))]
        if not kept:
            raise ArgumentError("`filter` keeps no term.\nSet filter=None to keep them all.")
        found = found.select(kept)
        columns = (
            _studentised(found, bootstrap.observed(), alpha)
            if studentised
            else _percentile(found, alpha)
        )
    if keep_reps and found.error is not None:
        terms, splits = np.divmod(np.arange(found.estimate.size), times)
        columns = {name: repeat_values(values, terms) for name, values in columns.items()}
        columns |= boots.id_columns(splits)
        columns |= {"estimate": found.estimate.T.ravel(), "std.error": found.error.T.ravel()}
    return boots.table.frame(_scaled(columns, exponentiate))


def _scaled(columns: dict[str, Values], exponentiate: bool) -> dict[str, Values]:
    if not check_flag(exponentiate, arg="exponentiate"):
        return columns
    names = [name for name in (".lower", ".estimate", ".upper", "estimate") if name in columns]
    effect = columns.get("effect", "fixed")  # a mixed model's deviations are not on a log scale
    kept = np.asarray(effect.labels() if isinstance(effect, Column) else effect) == "ran_pars"
    values = {name: np.asarray(columns[name]) for name in names}
    with np.errstate(over="ignore"):
        return columns | {name: np.where(kept, own, np.exp(own)) for name, own in values.items()}


def _by_name(found: Replicates) -> Replicates:
    """In the order of rsample's percentile and t intervals."""
    return found.select(sorted(found.labels, key=lambda label: [*map(_sort_key, label)]))


def _sort_key(text: str | None) -> tuple[float, str]:
    try:
        return float(text or ""), ""
    except ValueError:
        return np.inf, text or ""


def _percentile(found: Replicates, alpha: float) -> dict[str, Values]:
    return _columns(found, percentile_limits(found.estimate, alpha), alpha, "percentile")


def _studentised(found: Replicates, observed: Replicates, alpha: float) -> dict[str, Values]:
    observed = observed.select(found.labels)
    error = np.nan if found.error is None else found.error
    with np.errstate(all="ignore"):
        tails = percentile_limits((found.estimate - observed.estimate) / error, alpha)
        bounds = observed.estimate - tails * observed.error
    return _columns(found, bounds, alpha, "student-t", enough=500)


def _columns(
    found: Replicates, bounds: Floats, alpha: float, method: str, *, enough: int = 1000
) -> dict[str, Values]:
    n = counts(found.estimate)
    if not n.any():
        raise DataError(
            "Every statistic is missing on every resample.\n"
            "Drop or skip the missing values in the function."
        )
    if (few := (n < enough) & (n > 0)).any():
        note(
            f"{found.listed(few)}: as few as {n[few].min():,} resamples have a value, and "
            f"this interval should have {enough:,}. Raise `times`."
        )
    if (undefined := np.isnan(bounds[0]) | np.isnan(bounds[1])).any():
        note(
            f"The interval is missing for {found.listed(undefined)}: the statistic is missing, "
            "does not vary, or lies to one side of all its resampled values."
        )
    return {**found.key_columns(), **interval_columns(bounds, means(found.estimate), alpha, method)}
