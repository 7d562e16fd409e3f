"""Staying in step with R's stream, and saying so where the rows are not R's."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs

ROWS = np.arange(200)
DATA = pd.DataFrame({"g": ROWS // 5, "y": np.where(ROWS < 15, "a", "b"), "x": np.sin(ROWS)})
SCHEMES = [
    rs.initial_split,
    rs.initial_validation_split,
    rs.vfold_cv,
    rs.mc_cv,
    rs.bootstraps,
    partial(rs.group_initial_split, group="g"),
    partial(rs.group_initial_validation_split, group="g"),
    partial(rs.group_vfold_cv, group="g", v=3),
    partial(rs.group_mc_cv, group="g"),
    partial(rs.group_bootstraps, group="g"),
    lambda data, **options: rs.initial_validation_split(data, **options).validation_set(),
    lambda data, **options: rs.vfold_cv(data, **options)[0],
    lambda data, seed, **options: rs.nested_cv(
        data, partial(rs.vfold_cv, v=2), partial(rs.mc_cv, times=2, **options), seed=seed
    ),
]


@pytest.mark.parametrize("make", SCHEMES)
def test_the_printout_says_when_rare_strata_gave_other_rows_than_r(make):
    made = make(DATA, strata="y", seed=1)
    assert all("set pool=0.1" in text for text in (repr(made), made._repr_html_()))
    assert "R's" not in repr(make(DATA, strata="y", pool=0.1, seed=1))
    assert "R's" not in repr(make(DATA, strata="y", seed=np.random.default_rng(1)))
    assert "R's" not in repr(make(DATA.assign(y=ROWS < 100), strata="y", seed=1))


def test_the_printout_says_when_a_stratum_is_too_small_for_rs_folds():
    few = DATA.head(24)
    assert "lower `v`" in repr(rs.vfold_cv(few, v=10, strata="y", seed=1))
    assert "R's" not in repr(rs.vfold_cv(few, v=9, strata="y", seed=1))


def test_k_means_takes_the_draws_of_rs_first_centres():
    def rows_after(first):
        rs.set_seed(1)
        first()
        return rs.vfold_cv(DATA).fingerprint()

    clustered = rows_after(lambda: rs.clustering_cv(DATA, "x", v=4))
    assert clustered == rows_after(lambda: rs.initial_split(DATA, prop=4 / 200))  # sample(200, 4)


def test_each_thread_that_sets_a_seed_has_its_own_stream():
    together = threading.Barrier(3)

    def rows(seed):
        rs.set_seed(seed)
        together.wait()
        return rs.vfold_cv(DATA).fingerprint()

    expected = [rs.vfold_cv(DATA, seed=seed).fingerprint() for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(rows, range(3))) == expected
    rs.set_seed(2)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(rs.vfold_cv, DATA).result().fingerprint() == expected[2]
