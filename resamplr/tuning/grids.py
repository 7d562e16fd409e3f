"""Grids of candidates over the ranges of some parameters."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import check_choice, check_count, plural, preview, shown, verb
from resamplr.core.data.frames import Backend, Frame
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed, stream_for
from resamplr.tuning.candidates import Grid, distinct_rows
from resamplr.tuning.dials import Parameter
from resamplr.tuning.ranges import Ranges, parameters
from resamplr.workflows.values import check_grid_size, values_frame

__all__ = [
    "grid_latin_hypercube",
    "grid_max_entropy",
    "grid_random",
    "grid_regular",
    "grid_space_filling",
]

Filter = Callable[[dict[str, Any]], Any]

_OPTIMISED_UP_TO = 500


@verb
def grid_regular(
    *members: Ranges,
    levels: int | Sequence[int] | Mapping[str, int] = 3,
    filter: Filter | None = None,
    backend: Backend = "pandas",
    **named: Any,
) -> Frame:
    """Every combination of evenly spaced values of some parameters.

    Parameters
    ----------
    *members, **named
        The parameters, as in `parameters`.
    levels : int, list or dict, default 3
        How many values of each. A plain list of values is always used whole.
    filter : callable, optional
        Says whether to keep a row, given as a dict.
    backend : {"pandas", "polars"}
        The kind of frame to return. `tune_grid` takes either.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.grid_regular(rs.penalty(range=(-2, 0)), rs.mixture(), levels=[3, 2])
       penalty  mixture
    0     0.01      0.0
    1     0.10      0.0
    2     1.00      0.0
    3     0.01      1.0
    4     0.10      1.0
    5     1.00      1.0
    """
    ranges = _ranges(members, named)
    counts = _levels(levels, list(ranges))
    choices = [
        parameter.values if parameter.type == "list" else parameter.value_seq(count)
        for parameter, count in zip(ranges.values(), counts, strict=True)
    ]
    check_grid_size(math.prod(map(len, choices)))
    rows = list(itertools.product(*reversed(choices)))  # the first varies fastest, as in R
    return _frame(
        {id: [row[-k] for row in rows] for k, id in enumerate(ranges, 1)}, filter, backend
    )


@verb
def grid_random(
    *members: Ranges,
    size: int = 5,
    filter: Filter | None = None,
    seed: Seed = None,
    backend: Backend = "pandas",
    **named: Any,
) -> Frame:
    """Up to `size` distinct random candidates: those that R draws after ``set.seed(seed)``.

    The other arguments are as in `grid_regular`.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.grid_random(rs.trees(), rs.min_n(), size=2, seed=1)
       trees  min_n
    0   1017     40
    1   1860      2
    """
    size, stream = check_count(size, arg="size"), stream_for(seed)
    grid = {id: p.value_sample(size, seed=stream) for id, p in _ranges(members, named).items()}
    return _frame(grid, filter, backend)


@verb
def grid_space_filling(
    *members: Ranges, size: int = 5, backend: Backend = "pandas", **named: Any
) -> Frame:
    """Up to `size` candidates that cover the ranges evenly: a Latin hypercube of low discrepancy.

    It involves no chance. The other arguments are as in `grid_regular`. `grid_latin_hypercube` and
    `grid_max_entropy` are R's older names for it.

    Examples
    --------
    >>> import resamplr as rs
    >>> sorted(rs.grid_space_filling(rs.tree_depth(), rs.mixture(), size=5)["mixture"])
    [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    return _frame(fill_space(_ranges(members, named), check_count(size, arg="size")), None, backend)


grid_latin_hypercube = grid_max_entropy = grid_space_filling


def fill_space(ranges: Mapping[str, Parameter], size: int) -> Grid:
    """The distinct rows of `grid_space_filling`."""
    check_grid_size(size)
    check_known(ranges)
    grid = {}
    for (id, parameter), places in zip(ranges.items(), _hypercube(size, len(ranges)), strict=True):
        values = parameter.values or parameter.value_seq(max(size, 3))  # one point is the middle
        grid[id] = [values[k] for k in (2 * places + 1) * len(values) // (2 * size)]
    return distinct_rows(grid)


def _hypercube(size: int, dimensions: int) -> Ints:
    """For each dimension, an order of the numbers below `size`. The first is ascending."""
    if dimensions == 1 or size == 1:
        return np.tile(np.arange(size), (dimensions, 1))
    from scipy.stats import qmc

    search = "random-cd" if size <= _OPTIMISED_UP_TO else None
    points = qmc.LatinHypercube(dimensions, scramble=False, optimization=search, rng=0).random(size)
    return (points[np.argsort(points[:, 0])].T * size).astype(np.intp)


def _ranges(members: Sequence[Ranges], named: dict[str, Any]) -> dict[str, Parameter]:
    if options := [name for name, value in named.items() if np.isscalar(value)]:
        raise ArgumentError(
            f"This grid has no argument `{options[0]}`.\n"
            "grid_regular() takes `levels`, the others `size`. A parameter's values go in a list."
        )
    if not (ranges := parameters(*members, **named).members):
        raise ArgumentError("A grid needs at least one parameter, such as rs.penalty().")
    check_known(ranges)
    return ranges


def check_known(ranges: Mapping[str, Parameter]) -> None:
    """Refuse a parameter that has no range at all."""
    if unknown := [id for id, p in ranges.items() if p.is_open and not p.counts]:
        raise ArgumentError(
            f"{preview(unknown)} has no usual range.\n"
            f"List the values to try, as in tune_grid(grid={{{unknown[0]!r}: [...]}}), or give a "
            f"range, as in param_info={{{unknown[0]!r}: rs.new_quant_param(range=(0, 1))}}."
        )


def _levels(levels: object, ids: list[str]) -> list[int]:
    if isinstance(levels, Mapping):
        if set(levels) != set(ids):
            raise ArgumentError(f"`levels` must name {preview(ids)}, but names {preview(levels)}.")
        levels = [levels[id] for id in ids]
    if not isinstance(levels, list | tuple):
        levels = [levels] * len(ids)
    if len(levels) != len(ids):
        raise ArgumentError(
            f"`levels` is {shown(levels)}, for {plural(len(ids), 'parameter')}.\n"
            "Give one number, or one for each."
        )
    return [check_count(count, arg="levels") for count in levels]


def _frame(grid: Grid, filter: Filter | None, backend: Backend) -> Frame:
    check_choice(backend, ("pandas", "polars"), arg="backend")
    grid = distinct_rows(grid)
    if filter is not None:
        if not callable(filter):
            raise ArgumentError(
                f'`filter` must be a function, such as lambda row: row["penalty"] < 1, '
                f"not {shown(filter)}."
            )
        rows = zip(*grid.values(), strict=True)
        kept = [filter(dict(zip(grid, row, strict=True))) for row in rows]
        grid = {id: list(itertools.compress(values, kept)) for id, values in grid.items()}
    return values_frame(grid, backend)
