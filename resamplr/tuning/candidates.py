"""From a workflow and a grid to the candidates that the runner evaluates."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw

from resamplr.core.checks import plural, preview, shown, suggest
from resamplr.core.data.tables import Table, as_table, backend_of
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import note
from resamplr.evaluation.ledger import Candidate
from resamplr.evaluation.results import Results
from resamplr.tuning.dials import Parameter, ParameterSet
from resamplr.tuning.values import check_grid_size, identity, labels, native, ranks
from resamplr.workflows.stages import Workflow

Grid = dict[str, list[Any]]
"""A column of values for each parameter, with a row for each candidate."""

RESULT_COLUMNS = ("id", "id2", "mean", "n", "std_err", "wflow_id", "location", "type", "note")


@dataclass(frozen=True, eq=False)
class Tuned(Candidate):
    """A candidate made by putting `values` in place of each `tune()` of the `template`."""

    values: dict[str, Any] = field(default_factory=dict)
    template: Workflow = field(default_factory=Workflow)


def read_grid(grid: Any) -> Grid:
    """The rows of a frame or of a list of dicts, or every combination of a dict's values."""
    given = grid.values() if isinstance(grid, Mapping) else [grid]
    if any(isinstance(part, Parameter | ParameterSet) for part in given):
        raise ArgumentError(
            "`grid` takes values, not ranges.\n"
            "Give ranges as `param_info`, or make values of them with grid_regular()."
        )
    if backend_of(grid):
        table = as_table(grid, arg="grid")
        return {name: _complete(table, name) for name in table.names}
    if isinstance(grid, Mapping):
        choices = {str(name): _choices(values, name) for name, values in grid.items()}
        check_grid_size(math.prod(map(len, choices.values())))
        rows = list(itertools.product(*choices.values()))
        return {name: [row[k] for row in rows] for k, name in enumerate(choices)}
    if isinstance(grid, list | tuple) and grid and all(isinstance(row, Mapping) for row in grid):
        if odd := [row for row in grid if row.keys() != grid[0].keys()]:
            raise ArgumentError(
                "Every dict in `grid` must name the same parameters, but one has "
                f"{preview(grid[0])} and another {preview(odd[0])}."
            )
        return {str(name): [native(row[name]) for row in grid] for name in grid[0]}
    raise ArgumentError(
        '`grid` must be a dict such as {"penalty": [0.1, 1]}, a frame with a row for each '
        f"candidate, or a number of candidates, not {shown(grid)}."
    )


def cells(table: Table, name: str) -> list[Any]:
    """A column's own values, with None for each that is missing."""
    series = table.series(name)
    if table.backend == "pandas":
        series = series.astype(object).where(series.notna(), None)
    return [None if isinstance(v, float) and v != v else native(v) for v in series.to_list()]


def chosen_rows(parameters: Any) -> list[dict[str, Any]]:
    """The rows of a `parameters` argument, each as values by id."""
    if nw.dependencies.is_pandas_series(parameters):
        parameters = parameters.to_dict()
    if isinstance(parameters, Mapping):
        return [{str(id): native(value) for id, value in parameters.items()}]
    if not backend_of(parameters):
        hint = " Call select_best() on them." if isinstance(parameters, Results) else ""
        raise ArgumentError(
            f"`parameters` must be one row, as from select_best(), or a dict, "
            f"not {shown(parameters)}.{hint}"
        )
    table = as_table(parameters, arg="parameters")
    rows = zip(*(cells(table, id) for id in table.names), strict=True)
    return [dict(zip(table.names, row, strict=True)) for row in rows]


def one_row(parameters: Any) -> dict[str, Any]:
    """`chosen_rows`, where there must be just one."""
    if len(rows := chosen_rows(parameters)) > 1:
        raise ArgumentError(
            f"`parameters` has {plural(len(rows), 'row')}.\nGive one, as from select_best()."
        )
    return rows[0]


def share_of(grid: Any, own: Collection[str], marked: Collection[str]) -> Grid:
    """The part of a set's grid for the workflow that tunes `own`, of all those `marked`."""
    if isinstance(grid, Mapping):
        check_ids(grid, marked, arg="grid")
        return read_grid({id: values for id, values in grid.items() if id in own})
    check_ids(whole := read_grid(grid), marked, arg="grid")
    return distinct_rows({id: values for id, values in whole.items() if id in own})


def distinct_rows(grid: Grid) -> Grid:
    """The grid without its repeated rows."""
    rows = {tuple(map(identity, row)): row for row in zip(*grid.values(), strict=True)}
    return {id: [row[k] for row in rows.values()] for k, id in enumerate(grid)}


def check_ids(given: Collection[str], marked: Collection[str], *, arg: str) -> None:
    """Refuse values for what is not marked `tune()`."""
    if unknown := [name for name in given if name not in marked]:
        fix = (
            f"{suggest(unknown[0], marked)}Those marked are: {preview(marked, 20)}."
            if marked
            else f"Nothing is: write {unknown[0]}=rs.tune() in the model or the step."
        )
        raise ArgumentError(f"`{arg}` names {preview(unknown)}, which is not marked tune().\n{fix}")


def make_candidates(flow: Workflow, grid: Grid) -> list[Tuned]:
    """A candidate for each distinct row, in the order of their `.config` names.

    Candidates with equal recipe settings hold one recipe, so each split prepares it once.
    """
    flow.given_model()
    marked = flow.tunable()
    check_ids(grid, marked, arg="grid")
    if absent := [id for id in marked if id not in grid]:
        raise ArgumentError(
            f"{preview(absent)} is marked tune(), but `grid` has no values for it.\n"
            "Add them to the grid, or give the argument a value."
        )
    if taken := [id for id in marked if id in RESULT_COLUMNS or id.startswith(".")]:
        raise ArgumentError(
            f"The id {taken[0]!r} is the name of a column of the results.\n"
            f'Give the parameter another, as in tune("best_{taken[0].lstrip(".")}").'
        )
    size = len(next(iter(grid.values()), [None]))
    in_recipe = [id for id in marked if marked[id].step]
    in_model = [id for id in marked if not marked[id].step]
    pre, mod = _numbers(grid, in_recipe, size), _numbers(grid, in_model, size)
    rows = {f"pre{pre[row]}_mod{mod[row]}_post0": row for row in range(size)}
    if len(rows) < size:
        note(f"The grid repeats {plural(size - len(rows), 'row')}; each candidate is tried once.")
    recipes = {
        number: settle(flow, {id: grid[id][row] for id in in_recipe}).preprocessor
        for number, row in {pre[row]: row for row in range(size)}.items()
    }
    models = {
        number: settle(flow, {id: grid[id][row] for id in in_model}).model
        for number, row in {mod[row]: row for row in range(size)}.items()
    }
    flat = {id: labels(grid[id]) for id in marked}
    return [
        Tuned(
            replace(flow, preprocessor=recipes[pre[row]], model=models[mod[row]]),
            {id: flat[id][row] for id in marked},
            config,
            {id: grid[id][row] for id in marked},
            flow,
        )
        for config, row in sorted(rows.items())
    ]


def settle(flow: Workflow, values: Mapping[str, Any]) -> Workflow:
    """The workflow with `values` in place of the `tune()`s that have those ids."""
    marked = flow.tunable()
    if for_model := {marked[id].name: v for id, v in values.items() if not marked[id].step}:
        flow = replace(flow, model=flow.given_model().update(**for_model))
    if for_recipe := {id: v for id, v in values.items() if marked[id].step}:
        flow = replace(flow, preprocessor=flow.preprocessor.update(**for_recipe))
    return flow


def _numbers(grid: Grid, ids: list[str], size: int) -> list[str]:
    """Each row's place among the distinct settings of `ids`, from 1; 0 if there are no ids."""
    if not ids:
        return ["0"] * size
    keys = list(zip(*(ranks(grid[id]) for id in ids), strict=True))
    place = {key: k for k, key in enumerate(sorted(set(keys)), 1)}
    return [f"{place[key]:0{len(str(len(place)))}d}" for key in keys]


def _choices(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        return [native(values)]
    if isinstance(values, Collection):
        check_grid_size(len(values))
    distinct = {identity(value): value for value in map(native, values)}
    if not distinct:
        raise ArgumentError(f"The grid has no values for {name!r}. Give it at least one.")
    return list(distinct.values())


def _complete(table: Table, name: str) -> list[Any]:
    """A column of a grid. None may be a value among objects; elsewhere it is an empty cell."""
    values, holds_objects = cells(table, name), str(table.series(name).dtype).lower() == "object"
    if not holds_objects and any(value is None for value in values):
        raise ArgumentError(
            f"Column {name!r} of `grid` has a missing value.\n"
            "Drop that row; or, to try None, give the grid as a dict."
        )
    return values
