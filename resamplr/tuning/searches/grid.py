"""The verbs that search a grid, whole or as a race."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from resamplr.core.checks import check_count, is_number, preview
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import gathering, note, one_warning
from resamplr.core.streams import Seed
from resamplr.evaluation.control import Control, given_once, options_of
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.jobs import Extract
from resamplr.evaluation.running.run import Options, evaluate
from resamplr.evaluation.verbs import find_rows
from resamplr.models.source import Source
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metrics
from resamplr.splits.rset import Rset
from resamplr.tuning.candidates import GivenGrid, make_candidates, read_grid, share_of
from resamplr.tuning.dials import Parameter, ParameterSet
from resamplr.tuning.grids import fill_space
from resamplr.tuning.ranges import Ranges, extract_parameter_set_dials, parameters
from resamplr.tuning.searches.nested import Search, tune_nested
from resamplr.tuning.searches.racing import Race
from resamplr.tuning.searches.stored import ByWorkflow, own_option, search_verb
from resamplr.workflows.candidates import Candidate, check_ids, gather_candidates
from resamplr.workflows.sets import Part
from resamplr.workflows.values import check_grid_size

__all__ = ["tune_grid", "tune_race_anova", "tune_race_win_loss"]

_USUAL_SIZE = 10


@search_verb
def tune_grid(
    object: Part | Rset[FrameT],
    /,
    preprocessor: Part | Rset[FrameT] = None,
    resamples: Rset[FrameT] | Part = None,
    *,
    param_info: Ranges | None = None,
    grid: GivenGrid = _USUAL_SIZE,
    metrics: Metrics | None = None,
    case_weights: str | CaseWeights | None = None,
    extract: Extract | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
    control: Control | None = None,
) -> Results[FrameT]:
    """Resample a workflow, or a set of them, once for each candidate value of its `tune()`s.

    Each split prepares a recipe once per setting, and one fit serves a whole penalty path or all
    tree counts. On a `nested_cv`, the inner splits choose a candidate by the first metric, and the
    results are its scores on the outer split.

    Parameters
    ----------
    param_info : parameters, optional
        Other ranges for a `grid` that is a number; see `parameters`.
    grid : int, dict, frame or list of dicts, default 10
        A dict of lists is crossed; a frame or a list has a row for each candidate; a number asks
        for `grid_space_filling`. Values may be any objects. Each workflow of a set takes the
        columns that it needs, or its own grid from a dict by `wflow_id`.
    metrics, case_weights, extract, n_jobs, seed, event_level, eval_time, control
        As in `fit_resamples`. Here too, the first three arguments may come in any order.

    Returns
    -------
    TuneResults
        Those of a set have `rank_results` too; those of a `nested_cv` are `NestedResults`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> flow.tune_grid(folds, grid={"penalty": [0.001, 0.1]}).select_best(metric="rmse")
       penalty          .config
    0    0.001  pre0_mod1_post0
    """
    options = options_of(control, metrics, extract, n_jobs, seed, event_level, eval_time)
    parts = [object, preprocessor, resamples]
    return search_grid(evaluate, parts, grid, param_info, case_weights, options)


@search_verb
def tune_race_anova(
    object: Part | Rset[FrameT],
    /,
    preprocessor: Part | Rset[FrameT] = None,
    resamples: Rset[FrameT] | Part = None,
    *,
    param_info: Ranges | None = None,
    grid: GivenGrid = _USUAL_SIZE,
    metrics: Metrics | None = None,
    burn_in: int | None = None,
    num_ties: int | None = None,
    alpha: float | None = None,
    randomize: bool | None = None,
    case_weights: str | CaseWeights | None = None,
    extract: Extract | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
    control: Control | None = None,
) -> Results[FrameT]:
    """Like `tune_grid`, but drop a candidate as soon as it is clearly worse than the best.

    After each split, a repeated-measures ANOVA of the first metric compares the candidates that are
    left. The scores that a race does compute are those of `tune_grid`. Splits that are so small
    that they are pooled go in ten bundles, and their rows give the error.

    Parameters
    ----------
    burn_in : int, default 3
        How many splits every candidate is scored on.
    num_ties : int, default 10
        After this many rounds with two candidates left, the one with the better mean goes on alone.
    alpha : float, default 0.05
        A candidate is dropped when the 1 - `alpha` interval of its gap to the best excludes 0.
    randomize : bool, default True
        Take the splits in a random order, which follows `seed`.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> race = flow.tune_race_anova(folds, grid={"penalty": [0.001, 0.08]}, metrics=rs.rmse, seed=1)
    >>> race.collect_metrics(all_configs=True)["n"].tolist()
    [10, 3]
    """
    options = options_of(control, metrics, extract, n_jobs, seed, event_level, eval_time)
    race = _race(control, burn_in=burn_in, num_ties=num_ties, alpha=alpha, randomize=randomize)
    parts = [object, preprocessor, resamples]
    return search_grid(race, parts, grid, param_info, case_weights, options)


@search_verb
def tune_race_win_loss(
    object: Part | Rset[FrameT],
    /,
    preprocessor: Part | Rset[FrameT] = None,
    resamples: Rset[FrameT] | Part = None,
    *,
    param_info: Ranges | None = None,
    grid: GivenGrid = _USUAL_SIZE,
    metrics: Metrics | None = None,
    burn_in: int | None = None,
    num_ties: int | None = None,
    alpha: float | None = None,
    randomize: bool | None = None,
    case_weights: str | CaseWeights | None = None,
    extract: Extract | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
    control: Control | None = None,
) -> Results[FrameT]:
    """Like `tune_race_anova`, but by who beats whom on each split, whatever the margin.

    A Bradley-Terry model of the wins compares the candidates that are left, so one wild score
    cannot hold up the race. The arguments are the same.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), seed=1)
    >>> flow = rs.workflow("log10(Sale_Price) ~ Year_Built", rs.linear_reg(penalty=rs.tune()))
    >>> grid = rs.grid_regular(rs.penalty(range=(-3, -1)), levels=30)
    >>> race = flow.tune_race_win_loss(folds, grid=grid, metrics=rs.rmse, seed=1)
    >>> len(race.collect_metrics()) < 30
    True
    """
    options = options_of(control, metrics, extract, n_jobs, seed, event_level, eval_time)
    race = _race(control, burn_in=burn_in, num_ties=num_ties, alpha=alpha, randomize=randomize)
    parts = [object, preprocessor, resamples]
    return search_grid(replace(race, win_loss=True), parts, grid, param_info, case_weights, options)


def _race(control: Control | None, **given: Any) -> Race:
    controlled = control.rules if control else {}
    rules: dict[str, Any] = {k: given_once(k, v, controlled.get(k)) for k, v in given.items()}
    return Race(**{name: value for name, value in rules.items() if value is not None})


def search_grid(
    search: Search,
    parts: list[Part | Rset],
    grid: GivenGrid,
    param_info: Ranges | ByWorkflow | None,
    case_weights: str | CaseWeights | None,
    options: Options,
) -> Results:
    """Run a search of a grid's candidates."""
    with one_warning():
        parts, rset = find_rows(parts, Rset)
        members = gather_candidates(parts, case_weights)
        return run_search(search, grid_candidates(members, rset, grid, param_info), rset, options)


def run_search(
    search: Search, candidates: list[Candidate], rset: Rset[FrameT], options: Options
) -> Results[FrameT]:
    """Run a search; inside each outer split if the rset is nested."""
    if rset.inner_resamples:
        return tune_nested(search, candidates, rset, options)
    return search(candidates, rset, options)


def grid_candidates(
    members: list[Candidate], rset: Rset, grid: GivenGrid, param_info: Ranges | ByWorkflow | None
) -> list[Candidate]:
    """The candidates of each workflow in turn."""
    ids = [member.labels.get("wflow_id") for member in members]
    marked = dict.fromkeys(id for member in members for id in member.workflow.tunable())
    for id in ids:
        check_ids(_given_ranges(param_info, id).members, marked, arg="param_info")
    by_id = False
    if isinstance(grid, Mapping) and any(id in ids and id not in marked for id in grid):
        if unknown := [id for id in grid if id not in ids]:
            raise ArgumentError(
                f"`grid` names {preview(unknown)}, which is no wflow_id.\n"
                f"The ids are: {preview(ids)}."
            )
        grid, by_id = ByWorkflow(dict(grid.items()), _USUAL_SIZE), True
    if not marked and is_number(grid) and not (rset.inner_resamples and len(members) > 1):
        note("Nothing is marked tune(), so there is no search. For that, use fit_resamples().")
    candidates = []
    for id, member in zip(ids, members, strict=True):
        flow, own = member.workflow, own_option(grid, id)
        if is_number(own):
            size, ranges = check_count(own, arg="grid"), ranges_of(member, rset, param_info)
            values = fill_space(ranges, size) if ranges else {}
        elif id is None or by_id:
            values = read_grid(own)
        else:
            values = share_of(own, flow.tunable(), marked)
        check_grid_size(max(map(len, values.values()), default=1), len(rset))
        candidates += make_candidates(member, values)
    return candidates


def ranges_of(
    member: Candidate, rset: Rset, param_info: Ranges | ByWorkflow | None
) -> dict[str, Parameter]:
    """A workflow's usual ranges, or the given ones, with any open ends set from the data."""
    flow, given = member.workflow, _given_ranges(param_info, member.labels.get("wflow_id"))
    usual = extract_parameter_set_dials(flow)
    chosen = usual.update(**{id: given[id] for id in given if id in usual})
    fixed_recipe = not any(place.stage == "pre" for place in flow.tunable().values())
    if fixed_recipe and any(p.is_open and p.counts for p in chosen.members.values()):
        with gathering():  # the run itself will note the same
            source = Source(rset.table, flow.preprocessor, flow.case_weights)
            source = source.needing(getattr(flow.model, "needs", source.needs))
            chosen = chosen.sized(*source.learn(rset.plan.analysis(0), 0)[1].predictors.shape)
    return chosen.members


def _given_ranges(param_info: Ranges | ByWorkflow | None, id: str | None) -> ParameterSet:
    own = own_option(param_info, id)
    return parameters() if own is None else parameters(own)
