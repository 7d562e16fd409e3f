"""From a workflow and a grid to the candidates that the runner evaluates."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from resamplr.core.checks import plural, preview, shown
from resamplr.core.data.frames import Frame
from resamplr.core.data.tables import Table, as_table, backend_of
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import note
from resamplr.tuning.dials import Parameter, ParameterSet
from resamplr.workflows.candidates import RESULT_COLUMNS, Candidate, by_workflow, check_ids, settle
from resamplr.workflows.single import Workflow
from resamplr.workflows.values import cells, check_grid_size, identity, labels, native, ranks

Grid = dict[str, list[Any]]
"""A column of values for each parameter, with a row for each candidate."""
GivenGrid: TypeAlias = int | Frame | Mapping[str, object] | Sequence[Mapping[str, object]]


def read_grid(grid: GivenGrid) -> Grid:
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


def share_of(grid: GivenGrid, own: Collection[str], marked: Collection[str]) -> Grid:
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


def make_candidates(member: Candidate, grid: Grid) -> list[Candidate]:
    """A candidate for each distinct row, in the order of their `.config` names.

    Candidates with equal recipe settings hold one recipe, so each split prepares it once. Those
    with equal model settings hold one model, so their tailors share its fit.
    """
    flow = member.template or member.workflow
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
    in_recipe, in_model, in_tailor = (
        [id for id in marked if marked[id].stage == stage] for stage in ("pre", "mod", "post")
    )
    pre, mod, post = (_numbers(grid, ids, size) for ids in (in_recipe, in_model, in_tailor))
    rows = {f"pre{pre[row]}_mod{mod[row]}_post{post[row]}": row for row in range(size)}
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
    tailors = {
        number: flow.postprocessor
        and flow.postprocessor.settled({id: grid[id][row] for id in in_tailor})
        for number, row in {post[row]: row for row in range(size)}.items()
    }
    flat = {id: labels(grid[id]) for id in marked}
    return [
        Candidate(
            Workflow(
                recipes[pre[row]],
                models[mod[row]],
                flow.case_weights,
                tailors[post[row]],
                flow.model_formula,
            ),
            member.labels | {id: flat[id][row] for id in marked},
            config,
            {id: grid[id][row] for id in marked},
            flow,
        )
        for config, row in sorted(rows.items())
    ]


def relabelled(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Candidates that were made apart, with the labels that one grid of them all would give."""
    found = list(candidates)
    for group in by_workflow(found).values():
        flat = {id: labels([found[c].values[id] for c in group]) for id in found[group[0]].values}
        for k, c in enumerate(group):
            found[c] = replace(found[c], labels=found[c].labels | {id: flat[id][k] for id in flat})
    return found


def _numbers(grid: Grid, ids: list[str], size: int) -> list[str]:
    """Each row's place among the distinct settings of `ids`, from 1; 0 if there are no ids."""
    if not ids:
        return ["0"] * size
    keys = list(zip(*(ranks(grid[id]) for id in ids), strict=True))
    place = {key: k for k, key in enumerate(sorted(set(keys)), 1)}
    return [f"{place[key]:0{len(str(len(place)))}d}" for key in keys]


def _choices(values: object, name: str) -> list[Any]:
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
