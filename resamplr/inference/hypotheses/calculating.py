"""A statistic of the observed rows, or of each replicate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from resamplr.core.checks import (
    check_choice,
    check_flag,
    check_number,
    plural,
    preview,
    shown,
    verb,
)
from resamplr.core.data.frames import FrameT, make_frame
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note, one_warning
from resamplr.inference.hypotheses.specifying import (
    Level,
    Shares,
    Specification,
    check_level,
    check_specification,
    specify,
)
from resamplr.inference.hypotheses.statistics import STATISTICS, Terms

__all__ = ["calculate", "observe"]

Order: TypeAlias = Sequence[Level] | None
Stat: TypeAlias = str | Callable[..., float]

_SPELLINGS = {name.lower(): name for name in STATISTICS}


@verb
def calculate(
    x: Specification[FrameT], /, stat: Stat, order: Order = None, **options: float
) -> FrameT:
    """A frame with the observed `stat`; after `generate`, with that of each `replicate`.

    Parameters
    ----------
    stat : str or function
        Of numbers: "mean", "median", "sum", "sd" or "t". Of categories: "prop", "count", "z" or
        "Chisq". Of numbers by group: "diff in means", "diff in medians", "ratio of means", "t" or
        "F". Of categories by group: "diff in props", "ratio of props", "odds ratio", "z" or
        "Chisq". Of two columns of numbers: "slope" or "correlation". A function gets each
        replicate's frame, `order` and the options, and returns a number.
    order : list of two levels, optional
        The groups, as first minus second or first over second.
    **options
        `mu` and `var_equal` for "t". `correct=False` for "Chisq" leaves out Yates' correction.

    Examples
    --------
    >>> import resamplr as rs
    >>> houses = rs.specify(rs.datasets.ames(), "Sale_Price ~ Central_Air")
    >>> houses.calculate("diff in medians", order=["Y", "N"]).columns.tolist()
    ['stat']
    """
    check_specification(x)
    with one_warning():
        if callable(stat):
            values = np.fromiter(_each(x, stat, order, options), float)
        else:
            name = check_choice(_SPELLINGS.get(str(stat).lower(), stat), STATISTICS, arg="stat")
            terms, compute = terms_of(x, name, order, options), STATISTICS[name].compute
            with np.errstate(all="ignore"):
                values = np.concatenate([compute(terms, *batch) for batch in x.batches()])
        if lost := int(np.isnan(values).sum()):
            where = plural(lost, "replicate") if x.replicates else "these rows"
            note(f"The statistic is missing for {where}, as when a group is tiny or constant.")
    numbers = {"replicate": np.arange(1, len(values) + 1)} if x.replicates else {}
    return make_frame({**numbers, "stat": values}, x.backend)


@verb
def observe(
    data: FrameT,
    /,
    formula: str | None = None,
    response: str | None = None,
    explanatory: str | None = None,
    success: Level | None = None,
    null: str | None = None,
    p: Shares | None = None,
    mu: float | None = None,
    med: float | None = None,
    sigma: float | None = None,
    *,
    stat: Stat,
    order: Order = None,
    **options: float,
) -> FrameT:
    """The observed statistic: `specify`, `hypothesize` and `calculate` in one call.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.observe(rs.datasets.ames(), response="Sale_Price", stat="median")
           stat
    0  160000.0
    """
    with one_warning():
        x = specify(data, formula, response, explanatory, success)
        if any(value is not None for value in (p, mu, med, sigma)):
            x = x.hypothesize(null or "point", p, mu, med, sigma)
        elif null not in (None, "point"):
            x = x.hypothesize(str(null))
        return calculate(x, stat, order, **options)


def terms_of(x: Specification, name: str, order: Order, options: Mapping[str, object]) -> Terms:
    """What the statistic `name` needs to know, once it is seen to suit the variables and null."""
    stat, levels = STATISTICS[name], tuple(len(c.levels) for c in x.variables.values())
    if x.shape not in stat.shapes:
        suited = [other for other in STATISTICS if x.shape in STATISTICS[other].shapes]
        fix = f"Use {preview(suited)}" if suited else "Swap the variables"
        raise ArgumentError(
            f"The statistic {name!r} does not suit these variables: {x.holds}.\n"
            f"{fix}, or make categories of numbers that stand for groups."
        )
    for param in x.params if x.replicates or name == "t" else ():
        if param not in stat.nulls:
            raise ArgumentError(
                f"The null hypothesis is about `{param}`, which {name!r} cannot test.\n"
                f"Give hypothesize() `{stat.nulls[0]}`, or choose another statistic."
            )
    if unknown := [key for key in options if key not in stat.options or key in x.params]:
        raise ArgumentError(
            f"The statistic {name!r} takes no `{unknown[0]}` here.\n"
            f"Its options are: {preview(set(stat.options) - set(x.params)) or 'none'}."
        )
    if name == "Chisq":
        check_limit("columns", int(np.prod(levels)), what="The table", fix="Pool some levels")
    terms = Terms(
        levels,
        x.event() if stat.counts_successes else 0,
        mu=check_number(options.get("mu", x.params.get("mu", 0)), arg="mu"),
        var_equal=check_flag(options.get("var_equal", False), arg="var_equal"),
        correct=check_flag(options.get("correct", True), arg="correct"),
    )
    if x.explanatory is not None and stat.is_ordered:
        return replace(terms, order=_order(x, order))
    if order is not None:
        note(f"`order` is ignored, since {name!r} here compares no two groups.")
    if x.explanatory is None and name in ("z", "Chisq"):
        if x.shares is None:
            note(f"{name!r} needs a null hypothesis, so the levels are taken as equally likely.")
        even = np.full(levels[0], 1 / levels[0])
        return replace(terms, shares=even if x.shares is None else x.shares)
    if name == "t" and x.null is None and "mu" not in options:
        note("'t' needs a null hypothesis, so `mu` is taken to be 0.")
    return terms


def _order(x: Specification, order: Order) -> tuple[int, int]:
    groups = x.explanatory
    assert groups is not None
    if order is None:
        first, second = groups.levels
        note(
            f"The groups are compared as {first!r} minus, or over, {second!r}. "
            f"To choose, write order={list(groups.levels)}."
        )
        return 0, 1
    listed = order if isinstance(order, list | tuple | np.ndarray) else [order]
    codes = [groups.levels.index(check_level(level, groups, arg="order")) for level in listed]
    if sorted(codes) != [0, 1]:
        raise ArgumentError(
            f"`order` must list both of {preview(groups.levels)} once, not {shown(order)}."
        )
    return codes[0], codes[1]


def _each(
    x: Specification, stat: Callable[..., float], order: Order, options: Mapping[str, float]
) -> Iterator[float]:
    for batch in x.batches():
        for values in zip(*batch, strict=True):
            found = stat(make_frame(x.frame(values), x.backend), order, **options)
            if not isinstance(found, int | float | np.number):
                raise ArgumentError(f"`stat` must return one number, not {shown(found)}.")
            yield float(found)
