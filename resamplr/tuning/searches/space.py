"""The ranges of some parameters as a unit cube, through which a search moves."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from resamplr.core.arrays import Bools, Floats
from resamplr.core.checks import is_number, shown
from resamplr.core.errors import ArgumentError
from resamplr.tuning.dials import Parameter
from resamplr.tuning.grids import check_known
from resamplr.workflows.values import identity

Values = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Space:
    """A point has a coordinate from 0 to 1 for each parameter, on that parameter's scale.

    Each whole number, and each of a list of values, has a stretch of its axis.
    """

    ranges: Mapping[str, Parameter]

    def __post_init__(self) -> None:
        check_known(self.ranges)
        for parameter in self.ranges.values():
            _ends(parameter)

    @property
    def unordered(self) -> Bools:
        """Which axes stand for a list of words or objects, none of them nearer to another."""
        return np.array([not all(map(is_number, p.values)) for p in self.ranges.values()])

    def values(self, point: Floats) -> dict[str, Any]:
        """The parameters' values at a point."""
        return {id: _value(p, x) for (id, p), x in zip(self.ranges.items(), point, strict=True)}

    def points(self, rows: Sequence[Values]) -> Floats:
        """Where some values lie. Numbers beyond a range lie outside the cube."""
        return np.array([[_place(p, row[id]) for id, p in self.ranges.items()] for row in rows])

    def snapped(self, points: Floats) -> Floats:
        """Points moved into the cube, and onto the values that their parameters can take."""
        points = np.clip(points, 0, 1)
        for axis, p in zip(points.T, self.ranges.values(), strict=True):
            if p.values or p.type == "integer":
                axis[:] = [_place(p, _value(p, x)) for x in axis.tolist()]
        return points

    def features(self, points: Floats) -> Floats:
        """Points with an indicator for each value in place of an unordered axis."""
        columns = []
        for axis, p, apart in zip(points.T, self.ranges.values(), self.unordered, strict=True):
            count = len(p.values)
            columns.append(np.eye(count)[(axis * count).astype(int)] / 2 if apart else axis)
        return np.column_stack(columns)

    def key(self, values: Values) -> Hashable:
        """What equal settings share."""
        return tuple(v if is_number(v := values[id]) else identity(v) for id in self.ranges)

    def first_new(self, points: Iterable[Floats], tried: Collection[Hashable]) -> Values | None:
        """The values of the first point whose key is not among those `tried`."""
        return next((row for row in map(self.values, points) if self.key(row) not in tried), None)


def _ordered(parameter: Parameter) -> Sequence[Any]:
    return sorted(parameter.values) if all(map(is_number, parameter.values)) else parameter.values


def _ends(parameter: Parameter) -> tuple[float, float]:
    if parameter.values:
        return 0, len(parameter.values)
    low, high = parameter.bounds()
    return low, high + (parameter.type == "integer" and not parameter.trans)


def _value(parameter: Parameter, x: float) -> Any:
    low, high = _ends(parameter)
    at = low + (high - low) * min(max(x, 0), 1)
    if parameter.values:
        return _ordered(parameter)[min(int(at), len(parameter.values) - 1)]
    return parameter.natural([min(at, parameter.bounds()[1])])[0]


def _place(parameter: Parameter, value: Any) -> float:
    low, high = _ends(parameter)
    if parameter.values and (own := identity(value)) in (
        known := [identity(one) for one in _ordered(parameter)]
    ):
        return (known.index(own) + 0.5) / high
    if not all(map(is_number, [value, *parameter.values])):
        raise ArgumentError(
            f"`initial` has {shown(value)} for {parameter.name}, whose values are "
            f"{parameter.span()}.\nList it in `param_info`."
        )
    if parameter.values:
        return float(np.interp(value, _ordered(parameter), np.arange(high) + 0.5) / high)
    middle = 0.5 * (parameter.type == "integer")  # of the stretch that rounds down to it
    return (parameter.scaled(value + middle) - low) / ((high - low) or 1)
