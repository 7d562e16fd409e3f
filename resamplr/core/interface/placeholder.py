"""The mark on a setting whose value a search will choose."""

from dataclasses import dataclass
from typing import Any

from resamplr.core.checks import shown
from resamplr.core.errors import ArgumentError

__all__ = ["tune"]


@dataclass(frozen=True, repr=False)
class Tune:
    """A setting still to be chosen. `id` names it in grids; by default the argument's name does."""

    id: str = ""

    def __repr__(self) -> str:
        return f"tune({self.id!r})" if self.id else "tune()"


def tune(id: str = "") -> Any:
    """Mark an argument of a model or a step for `tune_grid` to choose.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.tune("spline_df")
    tune('spline_df')
    """
    if not isinstance(id, str):
        raise ArgumentError(
            f"tune() takes only a name, not {shown(id)}. Give the values to tune_grid(grid=...)."
        )
    return Tune(id)
