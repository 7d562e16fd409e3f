"""Statistics of positions on one axis. What is undefined is NaN."""

import math

import numpy as np
from scipy import special

from resamplr import note
from resamplr.ena.counts.people import Cells
from resamplr.ena.geometry.guides import complete_rows
from resamplr.extend.arrays import Bools, Floats, Ints, group_rows, least_squares
from resamplr.extend.checks import plural
from resamplr.extend.frames import Column

_DECIMALS = 10
"""Units with equal networks must tie, whatever rounding did to their positions."""


def correlations(a: Floats, b: Floats) -> Floats:
    """The correlation of each column of `a` with the same column of `b`."""
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    first, second = (a * a).sum(axis=0), (b * b).sum(axis=0)
    scale = np.where(np.minimum(first, second) > 1e-24, np.sqrt(first * second), np.nan)
    return np.clip((a * b).sum(axis=0) / scale, -1, 1)


def explained(design: Floats, position: Floats) -> tuple[float, float]:
    """R² and adjusted R² of the positions regressed on a design, over its complete rows."""
    known = complete_rows(design) & ~np.isnan(position)
    design, position = design[known], position[known]
    if len(position) < 2 or np.ptp(position) < 10.0**-_DECIMALS:
        return math.nan, math.nan
    design = np.column_stack([np.ones(len(design)), design - design.mean(axis=0)])
    design[:, 1:] *= np.ptp(design[:, 1:], axis=0) > 0
    solution = least_squares(design, position)
    n, m = len(position), len(solution.kept)
    if not 1 < m < n:
        return math.nan, math.nan
    residuals = position - design @ solution.coefficients
    left = float(residuals @ residuals / (n * position.var()))
    return 1 - left, 1 - left * (n - 1) / (n - m)


def ranks(position: Floats) -> Floats:
    """Ranks from 1, with ties averaged."""
    _, codes, sizes = np.unique(position.round(_DECIMALS), return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[codes]


def members(groups: Column) -> dict[str, Ints]:
    """The rows of each group that has any."""
    found = group_rows(groups.values + 1, len(groups.levels) + 1)[1:]
    return {level: rows for level, rows in zip(groups.levels, found, strict=True) if len(rows)}


def kruskal_h(position: Floats, groups: Column) -> float:
    """Kruskal and Wallis's H, corrected for ties."""
    known = ~groups.missing()
    share = _between_share(ranks(position[known]), groups.take(known).drop_unused())
    return (int(known.sum()) - 1) * share


def differ(cells: Cells) -> bool:
    """Whether some column of the values differs between the groups by more than chance, at 5%."""
    groups = cells.groups.drop_unused()
    shares = np.array([_between_share(values, groups) for values in cells.values.T])
    p = special.chdtrc(len(groups.levels) - 1, (len(groups) - 1) * shares)
    return bool((p * len(p) < 0.05).any())


def group_tests(cells: Cells) -> dict[str, float]:
    """Friedman's test if most people are in every group, and otherwise those of separate groups."""
    position, groups = cells.values.round(_DECIMALS), cells.groups.drop_unused()
    paired, kept = _design(cells.person, groups)
    if paired:
        return _friedman(position[kept], groups.take(kept), cells.person[kept])
    return _separate_tests(position[kept], groups.take(kept).drop_unused())


def pair_tests(cells: Cells, first: Ints, second: Ints) -> dict[str, float]:
    """The tests of some cells minus others: paired if most people are in both groups."""
    rows = np.concatenate([own[np.argsort(cells.person[own])] for own in (first, second)])
    sides = Column(np.repeat([0, 1], [len(first), len(second)]), "factor", ("1", "2"))
    paired, kept = _design(cells.person[rows], sides)
    a, b = (cells.values[rows[kept & (sides.values == k)]] for k in (0, 1))
    tests = _paired_tests(a - b) if paired else _two_sample_tests(a, b) if len(a) * len(b) else {}
    return {"paired": paired, "n1": len(a), "n2": len(b), **tests}


def _design(person: Ints, groups: Column) -> tuple[bool, Bools]:
    """Whether to compare within people, and the cells that such a comparison can use."""
    seen, count = np.bincount(person)[person], len(groups.levels)
    complete = seen == count
    alone = min(groups.take(seen == 1).counts(), default=0)
    paired = count > 1 and bool(complete.sum() > count * alone)
    kept = complete if paired else seen == 1
    if left := len(np.unique(person[~kept])):
        why = "not in every group" if paired else "in more than one group"
        note(f"Left out of a test of groups: {plural(left, 'unit')} {why}.")
    return paired, kept


def _friedman(position: Floats, groups: Column, person: Ints) -> dict[str, float]:
    from scipy import stats

    count = len(groups.levels)
    placed = stats.rankdata(
        position[np.lexsort((groups.values, person))].reshape(-1, count), axis=1
    )
    placed -= (count + 1) / 2
    chisq = (count - 1) * (placed.sum(axis=0) ** 2).sum() / ((placed**2).sum() or math.nan)
    return {"friedman_chisq": chisq, "friedman_p": special.chdtrc(count - 1, chisq)}


def _paired_tests(differences: Floats) -> dict[str, float]:
    """The paired t-test and Wilcoxon's signed-rank test, as R makes them."""
    from scipy import stats

    differences = differences.round(_DECIMALS)
    n, mean, moved = len(differences), differences.mean(), differences[differences != 0]
    d = mean / differences.std(ddof=1) if np.ptp(differences) else math.nan
    placed, p = ranks(np.abs(moved)), math.nan
    if len(moved):
        method = "exact" if n < 50 and len(np.unique(placed)) == n else "approx"
        p = stats.wilcoxon(moved, correction=True, method=method).pvalue
    t_p = 2 * special.stdtr(n - 1, -abs(d) * math.sqrt(n))
    return {
        "estimate": mean,
        "p.value": t_p,
        "paired_t": d * math.sqrt(n),
        "paired_df": n - 1,
        "paired_p": t_p,
        "wilcoxon_v": placed[moved > 0].sum(),
        "wilcoxon_p": p,
        "cohens_d": d,
        "rank_biserial": placed @ np.sign(moved) / (placed.sum() or math.nan),
    }


def _separate_tests(position: Floats, groups: Column) -> dict[str, float]:
    """Kruskal and Wallis's test of location, and Brown and Forsythe's of spread."""
    n, count = len(position), len(groups.levels)
    medians = np.array([np.median(position[rows]) for rows in members(groups).values()])
    h = kruskal_h(position, groups)
    share = _between_share(np.abs(position - medians[groups.values]), groups)
    w = share / (1 - share) * (n - count) / (count - 1) if share < 1 - 1e-12 else math.nan
    return {
        "kruskal_h": h,
        "kruskal_p": special.chdtrc(count - 1, h),
        "brown_forsythe_w": w,
        "brown_forsythe_p": special.fdtrc(count - 1, n - count, w),
    }


def _between_share(values: Floats, groups: Column) -> float:
    if len(groups.levels) < 2 or np.ptp(values) < 10.0**-_DECIMALS:
        return math.nan
    centred = values - values.mean()
    between = np.bincount(groups.values, centred) ** 2 / groups.counts()
    return float(between.sum() / (centred @ centred))


def describe(position: Floats) -> dict[str, float]:
    """The size, centre and spread of one group, with a 95% t-interval for its mean."""
    n, mean = len(position), position.mean()
    sd = position.std(ddof=1) if n > 1 else math.nan
    half = special.stdtrit(n - 1, 0.975) * sd / math.sqrt(n)
    interval = {"conf.low": mean - half, "conf.high": mean + half}
    return {"n": n, "mean": mean, "sd": sd, "median": np.median(position), **interval}


def _two_sample_tests(first: Floats, second: Floats) -> dict[str, float]:
    """Welch's and Mann and Whitney's tests of `first` minus `second`, as R makes them."""
    from scipy import stats

    first, second = first.round(_DECIMALS), second.round(_DECIMALS)
    sizes = np.array([len(first), len(second)])
    exact = sizes.max() < 50 and len(np.union1d(first, second)) == sizes.sum()
    u = stats.mannwhitneyu(first, second, method="exact" if exact else "asymptotic")
    difference = first.mean() - second.mean()
    squares = sizes * [first.var(), second.var()]
    squares = squares if squares.sum() > 1e-24 else squares * np.nan
    with np.errstate(all="ignore"):
        errors = np.where(sizes > 1, squares / (sizes - 1) / sizes, np.nan)
        t = difference / np.sqrt(errors.sum())
        df = errors.sum() ** 2 / (errors**2 / (sizes - 1)).sum()
    p = 2 * special.stdtr(df, -abs(t))
    return {
        "estimate": difference,
        "p.value": p,
        "welch_t": t,
        "welch_df": df,
        "welch_p": p,
        "mann_whitney_u": u.statistic,
        "mann_whitney_p": u.pvalue,
        "cohens_d": difference / np.sqrt(squares.sum() / (sizes.sum() - 2)),
        "rank_biserial": 2 * u.statistic / sizes.prod() - 1,
    }
