"""Split-half analysis beside the usual loop over tensorly's parafac and TLViz's match score."""

from functools import partial

import numpy as np
import tensorly
import tlviz
from tensorly.decomposition import parafac

from resamplr import tensor
from tests.benchmarks.harness import Case, report
from tests.helpers import quiet

TRUE_RANK, MODE, STARTS = 4, 1, 10
OPTIONS = {
    "n_iter_max": 2000,
    "tol": 1e-8,
    "init": "random",
    "orthogonalise": True,
    "linesearch": True,
}


def simulate(shape, missing=0.0, seed=0):
    values = tlviz.data.simulated_random_cp_tensor(shape, TRUE_RANK, noise_level=0.2, seed=seed)[1]
    return np.where(np.random.default_rng(seed).random(shape) < missing, np.nan, values)


def ours(data, formula, ranks):
    x = tensor.as_tensor(data, formula)
    with quiet():
        results = tensor.split_half(x, ranks, mode=MODE, n_init=STARTS, ordered=True, seed=0)
    results.collect_metrics()
    starts = results.collect_starts()
    return np.array(starts["relative_error"]).reshape(len(ranks), 2, STARTS).min(axis=2)


def best_fit(half, rank):
    observed = ~np.isnan(half)
    filled, mask = np.nan_to_num(half), None if observed.all() else observed.astype(float)
    fits = [
        parafac(filled, rank, mask=mask, random_state=seed, **OPTIONS) for seed in range(STARTS)
    ]
    errors = [np.linalg.norm((filled - tensorly.cp_to_tensor(fit)) * observed) for fit in fits]
    return fits[np.argmin(errors)], min(errors) / np.linalg.norm(filled)


def theirs(values, ranks):
    halves, errors = np.split(values, 2, axis=MODE), []
    for rank in ranks:
        fits, best = zip(*(best_fit(half, rank) for half in halves), strict=True)
        tlviz.factor_tools.factor_match_score(*fits, consider_weights=False, skip_mode=MODE)
        errors.append(best)
    return np.array(errors)


def agree(ranks, our_errors, their_errors):
    """Each half fits within 0.01% of tensorly up to the true rank, and within 0.1% beyond it."""
    allowed = np.where(np.array(ranks) <= TRUE_RANK, 1e-4, 1e-3)[:, None]
    excess = our_errors / their_errors - 1
    assert (excess <= allowed).all(), excess


def case(shape, ranks, goal, missing=0.0, backend=None, seed=0):
    values = simulate(shape, missing, seed)
    data, formula = values, None
    if backend:
        data, formula = tensor.as_tensor(values, backend=backend).tidy(), "value ~ ."
    tried = f"ranks {ranks[0]} to {ranks[-1]}"
    details = [" × ".join(map(str, shape)), tried, missing and f"{missing:.0%} missing", backend]
    details.append(seed and f"seed {seed}")
    return Case(
        ", ".join(["split-half", *filter(None, details)]),
        partial(ours, data, formula, ranks),
        partial(theirs, values, ranks),
        "tensorly",
        partial(agree, ranks),
        goal,
    )


def cases():
    yield case((10, 12, 14), range(1, 4), 2, backend="pandas")
    yield case((10, 12, 14), range(1, 4), 2, backend="polars")
    for seed in range(5):
        yield case((30, 40, 50), range(1, 6), 25, seed=seed)
    yield case((100, 100, 100), range(1, 6), 5)
    yield case((15, 20, 15, 20), range(1, 6), 5)
    yield case((30, 40, 50), range(1, 6), 10, missing=0.1)


if __name__ == "__main__":
    report(cases())
