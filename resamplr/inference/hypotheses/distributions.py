"""P-values and intervals from a frame of replicates' statistics."""

from typing import TypeAlias

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, check_prop, is_number, plural, shown, verb
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.tables import Table, as_table, backend_of
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note, one_warning
from resamplr.inference.hypotheses.specifying import Specification
from resamplr.inference.tails import limits, percentile_limits, permutation_columns

__all__ = ["get_ci", "get_confidence_interval", "get_p_value"]

Observed: TypeAlias = "float | Frame"

_SIDES = {
    **dict.fromkeys(["less", "left"], "less"),
    **dict.fromkeys(["greater", "right"], "greater"),
    **dict.fromkeys(["two-sided", "both", "two_sided", "two sided", "two.sided"], "two.sided"),
}


@verb
def get_p_value(x: FrameT, /, obs_stat: Observed, direction: str) -> FrameT:
    """The share of a null distribution that is at least as extreme as the observed statistic.

    Parameters
    ----------
    x : DataFrame
        From `calculate`, after `hypothesize` and `generate`.
    obs_stat : float or DataFrame
        A number, or the frame from `observe`.
    direction : {"less", "greater", "two-sided"}
        Also "left", "right" and "both". Two sides give twice the smaller tail.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.get_p_value(pd.DataFrame({"stat": [-2, -1, 0, 1, 2]}), 1, "greater")
       p_value
    0      0.4
    """
    with one_warning():
        table, values = read_distribution(x)
        observed = np.array([read_observed(obs_stat, arg="obs_stat")])
        side = side_of(direction, arg="direction")
        p = permutation_columns(observed, values[:, None], side, own=0)["p.value"]
        if p[0] == 0:
            bound = min(3 * (1 + (side == "two.sided")) / len(values), 1)
            note(
                f"None of the {len(values):,} replicates is as extreme as the observed statistic. "
                f"Report the p-value as below {bound:.2g}, and not as 0."
            )
    return table.frame({"p_value": p})


@verb
def get_confidence_interval(
    x: FrameT,
    /,
    level: float = 0.95,
    type: str | None = None,
    point_estimate: "Observed | None" = None,
) -> FrameT:
    """`lower_ci` and `upper_ci` from a bootstrap distribution. `get_ci` is its short name.

    Parameters
    ----------
    x : DataFrame
        From `calculate`, after `generate` with no null hypothesis.
    type : {"percentile", "se", "bias-corrected"}, default "percentile"
        The last two need `point_estimate`: a number, or the frame from `observe`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.get_ci(pd.DataFrame({"stat": range(101)}), level=0.5)
       lower_ci  upper_ci
    0      25.0      75.0
    """
    from scipy import special

    alpha = 1 - check_prop(level, arg="level")
    type = check_choice(type or "percentile", ("percentile", "se", "bias-corrected"), arg="type")
    with one_warning():
        table, values = read_distribution(x)
        if type == "percentile":
            bounds = percentile_limits(values[:, None], alpha)
        else:
            centre = read_observed(point_estimate, arg="point_estimate")
            normal = special.ndtri([[alpha / 2], [1 - alpha / 2]])
            if type == "se":
                with np.errstate(invalid="ignore"):
                    bounds = centre + normal * values.std(ddof=1)
            else:
                below = permutation_columns(np.array([centre]), values[:, None], "less", own=0)
                bias = special.ndtri(below["p.value"])
                bounds = limits(values[:, None], special.ndtr(2 * bias + normal))
                bounds = bounds if np.isfinite(bias).all() else np.full((2, 1), np.nan)
        if np.isnan(bounds).any():
            note("There is no interval: some replicates are infinite, or all lie to one side.")
    return table.frame({"lower_ci": bounds[0], "upper_ci": bounds[1]})


get_ci = get_confidence_interval


def side_of(direction: object, *, arg: str) -> str:
    """Which of `ALTERNATIVES` a word of infer's means."""
    return _SIDES[check_choice(direction, _SIDES, arg=arg)]


def read_distribution(x: FrameT) -> tuple[Table[FrameT], Floats]:
    """The frame from `calculate`, and the statistics that are not missing."""
    table = None if isinstance(x, Specification) else as_table(x, arg="x")
    if table is None or "stat" not in table or not table.column("stat").is_numeric or table.n < 2:
        raise ArgumentError(
            "This verb first needs a frame with the `stat` of two or more replicates.\n"
            "Call generate(reps=1000) and then calculate(). The observed statistic comes second."
        )
    values = table.column("stat").values
    if (lost := int(np.isnan(values).sum())) > table.n - 2:
        raise DataError(f"The statistic is missing for {lost:,} of {table.n:,} replicates.")
    if lost:
        note(f"Left out {plural(lost, 'replicate')} whose statistic is missing.")
    return table, values[~np.isnan(values)]


def read_observed(value: Observed, *, arg: str) -> float:
    """A number, or the one in a frame of one row."""
    found = value
    if backend_of(value) and (table := as_table(value, arg=arg)).n == 1:
        name = "stat" if "stat" in table else table.names[0]
        found = table.column(name).values[0] if table.column(name).is_numeric else None
    elif not backend_of(value) and np.shape(value) == (1,):
        found = np.asarray(value)[0]
    if not is_number(found):
        raise ArgumentError(
            f"`{arg}` must be one number, or the frame from observe(), not {shown(found)}."
        )
    return float(found)
