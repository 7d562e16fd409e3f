"""Bootstrap intervals and permutation tests, beside a NumPy loop and SciPy."""

from functools import partial

import numpy as np
from scipy import stats

import resamplr as rs
from tests.benchmarks.harness import Case, report
from tests.helpers import frame

FLOW = rs.workflow("y ~ .", rs.linear_reg())
TIMES = 2_000


def simulate(n, p):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    y = x @ rng.normal(0, 1 / np.sqrt(n), p) + rng.normal(size=n)
    return {**{f"x{j}": x[:, j] for j in range(p)}, "y": y}


def arrays(data):
    values = data.to_numpy()
    return np.column_stack([np.ones(len(values)), values[:, :-1]]), values[:, -1].copy()


def coefficients(x, y, rows):
    return np.linalg.lstsq(x[rows], y[rows])[0]


def our_limits(method, times, data):
    table = method(rs.bootstraps(data, times, seed=1), FLOW)
    return np.array([table[".lower"], table[".upper"]])


def loop_limits(times, data):
    (x, y), rng = arrays(data), np.random.default_rng(1)
    draws = [coefficients(x, y, rng.integers(len(y), size=len(y))) for _ in range(times)]
    return np.quantile(draws, [0.025, 0.975], axis=0)


def scipy_limits(method, times, data):
    x, y = arrays(data)
    found = stats.bootstrap(
        (np.arange(len(y)),),
        partial(coefficients, x, y),
        n_resamples=times,
        batch=100,
        vectorized=False,
        method=method,
        rng=1,
    )
    return np.array(found.confidence_interval)


def limits_agree(ours, theirs):
    """The peers draw their own resamples, so the limits agree only up to that noise."""
    assert (np.abs(ours - theirs) < 0.12 * (ours[1] - ours[0])).all()


def our_median(data):
    table = rs.bootstraps(data, TIMES, seed=1).int_pctl(
        lambda split: split.analysis()["y"].median()
    )
    return np.array([table[".lower"], table[".upper"]])


def scipy_median(data):
    found = stats.bootstrap(
        (data["y"].to_numpy(),), np.median, n_resamples=TIMES, method="percentile", rng=1
    )
    return np.array(found.confidence_interval)[:, None]


def our_p_values(data, seed):
    shuffles = rs.permutations(data, "y", TIMES, seed=seed)
    return np.array(shuffles.permutation_test(FLOW)["p.value"])


def scipy_p_values(data):
    x, y = arrays(data)

    def t_statistics(shuffled, axis):
        outcomes = shuffled.reshape(-1, len(y)).T
        beta, squares = np.linalg.lstsq(x, outcomes)[:2]
        variances = np.outer(np.linalg.inv(x.T @ x).diagonal(), squares / (len(x) - x.shape[1]))
        return (beta / np.sqrt(variances))[1:].T.reshape(*shuffled.shape[:-2], -1)

    return stats.permutation_test(
        (y[None],),
        t_statistics,
        axis=-1,
        permutation_type="pairings",
        n_resamples=TIMES,
        batch=100,
        rng=1,
    ).pvalue


def cases():
    loop, percentile, bca = (
        ("lstsq loop", loop_limits),
        ("scipy.stats.bootstrap", partial(scipy_limits, "percentile")),
        ("scipy.stats.bootstrap", partial(scipy_limits, "BCa")),
    )
    jobs = [
        (rs.int_pctl, 1_000, TIMES, "pandas", loop, 2),
        (rs.int_pctl, 10_000, TIMES, "pandas", loop, 3),
        (rs.int_pctl, 10_000, TIMES, "polars", loop, 3),
        (rs.int_pctl, 10_000, TIMES, "pandas", percentile, 2),
        (rs.int_pctl, 100_000, 1_000, "polars", loop, 2),
        (rs.int_bca, 3_000, TIMES, "pandas", bca, 2),
    ]
    for method, n, times, backend, (name, peer), goal in jobs:
        data = frame(simulate(n, 10), backend)
        yield Case(
            f"{method.__name__}, {n:,} × 10, {times:,} bootstraps, {backend}",
            partial(our_limits, method, times, data),
            partial(peer, times, data),
            name,
            limits_agree,
            goal,
        )
    for backend in ("polars", "pandas"):
        data = frame(simulate(10_000, 10), backend)
        yield Case(
            f"int_pctl of a function, 10,000 × 10, {TIMES:,} bootstraps, {backend}",
            partial(our_median, data),
            partial(scipy_median, data),
            "scipy.stats.bootstrap",
            limits_agree,
        )
    for stream, seed in [("R's rows", 1), ("a Generator", np.random.default_rng(1))]:
        yield Case(
            f"permutation_test, 10,000 × 10, {TIMES:,} permutations, {stream}",
            partial(our_p_values, data, seed),
            partial(scipy_p_values, data),
            "scipy.stats.permutation_test",
            partial(np.testing.assert_allclose, atol=0.1),
        )


if __name__ == "__main__":
    report(cases())
