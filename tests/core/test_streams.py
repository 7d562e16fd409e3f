"""Seeds: which stream a call draws from, and what it leaves alone."""

import subprocess
import sys

import numpy as np
import pytest

import resamplr as rs
from resamplr.core import streams
from tests.helpers import frame


def numbers(n):
    return frame({"x": np.arange(n)}, "pandas")


def rows(seed=None):
    return rs.initial_split(numbers(50), seed=seed).in_id.tolist()


def test_a_seed_gives_what_set_seed_gives_the_next_call():
    rs.set_seed(7)
    first, second = rows(), rows()
    assert first == rows(7) == rows(7.0) == rows(np.int64(7))
    assert second != first


def test_unseeded_calls_differ_and_leave_numpys_global_state_alone():
    before = np.random.get_state()[1].tolist()  # noqa: NPY002
    assert rows() != rows()
    rs.set_seed(1)
    rows()
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002


def test_a_generator_is_reproducible_and_moves_on():
    generator = np.random.default_rng(3)
    drawn = [rows(generator), rows(generator)]
    rs.set_seed(np.random.default_rng(3))
    assert [rows(), rows()] == drawn
    assert drawn[0] != drawn[1]


@pytest.mark.parametrize("seed", ["1", 1.5, True, 2**40, float("nan")])
def test_other_seeds_are_refused(seed):
    with pytest.raises(rs.ArgumentError, match="`seed` must be a whole number"):
        rows(seed)


def test_a_generator_deals_many_rows_evenly_and_without_favour():
    n, v, repeats = 4001, 3, 300
    folds = rs.vfold_cv(numbers(n), v, repeats, seed=np.random.default_rng(0))
    assert [len(split.out_id) for split in folds] == [1334, 1334, 1333] * repeats
    first = np.array([np.isin(np.arange(n), split.out_id) for split in folds[::v]])
    assert first.sum(axis=0).var() == pytest.approx(repeats * 2 / 9, rel=0.1)
    assert (first[:, 1:] & first[:, :-1]).mean() == pytest.approx(1 / 9, rel=0.02)


@pytest.mark.parametrize("seed", [lambda: 4, lambda: np.random.default_rng(4)])
def test_draws_too_large_to_keep_are_made_again_in_any_order(seed):
    data = numbers(70_000)
    few, many = rs.bootstraps(data, 3, seed=seed()), rs.bootstraps(data, 250, seed=seed())
    for i in (2, 0, 1, 0):
        assert np.array_equal(many[i].in_id, few[i].in_id)


@pytest.mark.parametrize(
    ("n", "size"),
    [
        (0, 0),
        (1, 1),
        (2, 2),
        (5, 0),
        (257, 200),
        (32_768, 9_000),
        (32_770, 32_770),
        (140_000, 80_000),
    ],
)
def test_the_compiled_shuffle_draws_what_the_plain_one_does(n, size, monkeypatch):
    def draws(threshold):
        monkeypatch.setattr(streams, "_COMPILED_ABOVE", threshold)
        stream = streams.stream_for(4)
        return stream.sample(n, size).tolist(), stream.uniform(1).item()

    assert draws(-1) == draws(np.inf)


def test_only_much_shuffling_loads_numba():
    script = """
import sys, pandas as pd, resamplr as rs
data = pd.DataFrame({"x": range(10_000), "y": range(10_000)})
rs.vfold_cv(data, repeats=10, seed=1)
rs.permutations(data.head(300), "y", times=2_000, seed=1)
assert "numba" not in sys.modules
rs.permutations(data, "y", times=1_200, seed=1)
assert "numba" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
