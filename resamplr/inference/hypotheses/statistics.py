"""The statistics, each computed for many replicates at once: they are the rows of `y` and `x`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Terms:
    """What a statistic may need besides the values.

    `levels` counts those of each variable, `event` is the response's code for a success, `order`
    has the codes of the two groups to compare, and `shares` a null share for each response level.
    """

    levels: tuple[int, ...]
    event: int = 0
    order: tuple[int, int] = (0, 1)
    shares: Floats = field(default_factory=lambda: np.empty(0))
    mu: float = 0.0
    var_equal: bool = False
    correct: bool = True


class Statistic(NamedTuple):
    """`compute` takes the terms and the variables, whose `Specification.shape` is in `shapes`.

    `nulls` names the point nulls that it can test, and `options` the terms that users may set.
    """

    compute: Callable[..., Floats]
    shapes: tuple[str, ...]
    nulls: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    counts_successes: bool = False
    is_ordered: bool = False


def _by_group(x: Ints, count: int, values: Array | None = None) -> Floats:
    """By replicate and code, the sum of the values, or the number of rows."""
    cells = (x + np.arange(len(x))[:, None] * count).ravel()
    weights = None if values is None else values.ravel()
    return np.bincount(cells, weights, len(x) * count).reshape(len(x), count).astype(float)


def _centred(values: Floats) -> Floats:
    """Exactly 0 for a constant, which the mean alone does not ensure."""
    moved = values - values[:, :1]
    return moved - moved.mean(axis=1, keepdims=True)


def _means(terms: Terms, y: Array, x: Ints) -> Floats:
    """A row for each of the two groups, in their order."""
    return (_by_group(x, 2, y) / _by_group(x, 2)).T[list(terms.order)]


def _props(terms: Terms, y: Ints, x: Ints) -> Floats:
    return _means(terms, y == terms.event, x)


def _medians(terms: Terms, y: Floats, x: Ints) -> Floats:
    found, rows = [], np.arange(len(y))
    for code in terms.order:
        ordered, n = np.sort(np.where(x == code, y, np.inf), axis=1), (x == code).sum(axis=1)
        middle = (ordered[rows, (n - 1) // 2] + ordered[rows, n // 2]) / 2
        found.append(np.where(n > 0, middle, np.nan))
    return np.array(found)


def _moments(y: Floats, x: Ints, count: int) -> tuple[Floats, Floats, Floats]:
    """By replicate and group: the size, the mean less that of all, and the sum of squares."""
    y, n = _centred(y), _by_group(x, count)
    means = _by_group(x, count, y) / n
    return n, means, _by_group(x, count, (y - np.take_along_axis(means, x, axis=1)) ** 2)


def t_parts(terms: Terms, y: Floats, x: Ints | None = None) -> tuple[Floats, Floats, Floats]:
    """A mean or a difference of two, its standard error, and the degrees of freedom."""
    if x is None:
        rows = y.shape[1]
        return y.mean(axis=1), _sd(y) / np.sqrt(rows), np.full(len(y), rows - 1.0)
    n, means, squares = (part.T[list(terms.order)] for part in _moments(y, x, 2))
    if terms.var_equal:
        df = n.sum(axis=0) - 2
        variance = squares.sum(axis=0) / df * (1 / n).sum(axis=0)
    else:
        each = squares / (n - 1) / n
        variance = each.sum(axis=0)
        df = variance**2 / (each**2 / (n - 1)).sum(axis=0)
    return means[0] - means[1], np.sqrt(variance), df


def chisq_parts(terms: Terms, y: Ints, x: Ints | None = None) -> tuple[Floats, Floats, Floats]:
    """Pearson's statistic, its degrees of freedom, and the least expected count.

    A table of two by two has Yates' correction. Levels that a replicate lacks do not count.
    """
    if x is None:
        seen = _by_group(y, terms.levels[0])[:, None]
        expected = np.broadcast_to(terms.shares * y.shape[1], seen.shape)
        df, slack = np.full(len(y), (terms.shares > 0).sum() - 1), np.zeros(len(y))
    else:
        high, wide = terms.levels
        seen = _by_group(y.astype(np.intp) * wide + x, high * wide).reshape(-1, high, wide)
        rows, columns = seen.sum(axis=2, keepdims=True), seen.sum(axis=1, keepdims=True)
        expected = rows * columns / y.shape[1]
        df = ((rows > 0).sum(axis=(1, 2)) - 1) * ((columns > 0).sum(axis=(1, 2)) - 1)
        slack = 0.5 * terms.correct * (df == 1)
    squares = np.maximum(np.abs(seen - expected) - slack[:, None, None], 0) ** 2
    total = np.where(squares > 0, squares / expected, 0).sum(axis=(1, 2))
    least = np.where(expected > 0, expected, np.inf).min(axis=(1, 2))
    return np.where(df > 0, total, np.nan), df, least


def _sd(y: Floats) -> Floats:
    return np.sqrt((_centred(y) ** 2).sum(axis=1) / (y.shape[1] - 1))


def _t(terms: Terms, y: Floats, x: Ints | None = None) -> Floats:
    estimate, error, _ = t_parts(terms, y, x)
    return (estimate - terms.mu) / error


def _z(terms: Terms, y: Ints, x: Ints | None = None) -> Floats:
    share = (y == terms.event).mean(axis=1)
    if x is None:
        null = terms.shares[terms.event]
        return (share - null) / np.sqrt(null * (1 - null) / y.shape[1])
    variance = share * (1 - share) * (1 / _by_group(x, 2)).sum(axis=1)
    return np.subtract(*_props(terms, y, x)) / np.sqrt(variance)


def _odds_ratio(terms: Terms, y: Ints, x: Ints) -> Floats:
    first, second = _props(terms, y, x)
    return (first / second) / ((1 - first) / (1 - second))


def _f(terms: Terms, y: Floats, x: Ints) -> Floats:
    n, means, squares = _moments(y, x, terms.levels[1])
    groups = (n > 0).sum(axis=1)
    between = np.nansum(n * means**2, axis=1) / np.where(groups > 1, groups - 1, np.nan)
    return between / (squares.sum(axis=1) / (y.shape[1] - groups))


def _slope(terms: Terms, y: Floats, x: Floats) -> Floats:
    x = _centred(x)
    return (x * _centred(y)).sum(axis=1) / (x * x).sum(axis=1)


def _correlation(terms: Terms, y: Floats, x: Floats) -> Floats:
    return (_slope(terms, y, x) * _sd(x) / _sd(y)).clip(-1, 1)


def _compared(summary: Callable[..., Floats], how: np.ufunc, shape: str) -> Statistic:
    return Statistic(
        lambda terms, y, x: how(*summary(terms, y, x)),
        (shape,),
        counts_successes=shape == "bb",
        is_ordered=True,
    )


STATISTICS = {
    "mean": Statistic(lambda _, y: y.mean(axis=1), ("n",), ("mu",)),
    "median": Statistic(lambda _, y: np.median(y, axis=1), ("n",), ("med",)),
    "sum": Statistic(lambda _, y: y.sum(axis=1), ("n",), ("mu",)),
    "sd": Statistic(lambda _, y: _sd(y), ("n",), ("sigma",)),
    "prop": Statistic(lambda t, y: (y == t.event).mean(axis=1), ("b",), ("p",), (), True),
    "count": Statistic(lambda t, y: (y == t.event).sum(axis=1), ("b",), ("p",), (), True),
    "diff in means": _compared(_means, np.subtract, "nb"),
    "diff in medians": _compared(_medians, np.subtract, "nb"),
    "diff in props": _compared(_props, np.subtract, "bb"),
    "ratio of means": _compared(_means, np.divide, "nb"),
    "ratio of props": _compared(_props, np.divide, "bb"),
    "odds ratio": Statistic(_odds_ratio, ("bb",), counts_successes=True, is_ordered=True),
    "Chisq": Statistic(
        lambda *given: chisq_parts(*given)[0],
        ("b", "m", "bb", "bm", "mb", "mm"),
        ("p",),
        ("correct",),
    ),
    "F": Statistic(_f, ("nb", "nm")),
    "slope": Statistic(_slope, ("nn",)),
    "correlation": Statistic(_correlation, ("nn",)),
    "t": Statistic(_t, ("n", "nb"), ("mu",), ("mu", "var_equal"), is_ordered=True),
    "z": Statistic(_z, ("b", "bb"), ("p",), counts_successes=True, is_ordered=True),
}
