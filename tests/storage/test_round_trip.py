"""Every model, step and other fit comes back from a file as it was, without its training rows."""

import json
import warnings
from zipfile import ZipFile

import pandas as pd
import pytest

import resamplr as rs
from resamplr.storage.format.archive import read_array
from tests.helpers import quiet
from tests.storage.cases import CASES, N, answers, made


def row_sized(path):
    """The parts of a file that have something for each training row."""
    with ZipFile(path) as file:
        arrays = [name for name in file.namelist() if name.endswith(".npy")]
        values = json.loads(file.read("values.json"))
        found = [name for name in arrays if N in read_array(file.read(name)).shape]
    return found + [value for value in values if len(value.get("items", ())) == N]


def test_every_step_has_a_case():
    assert {name for name in rs.__all__ if name.startswith("step_")} <= CASES.keys()


@pytest.mark.parametrize("name", CASES)
def test_a_loaded_fit_is_the_saved_one(name, tmp_path):
    fit, new = made(name)
    with warnings.catch_warnings(record=True, action="always", category=rs.ResamplrWarning) as said:
        rs.save(fit, path := tmp_path / "fit.resamplr")
    loaded = rs.load(path)

    assert type(loaded) is type(fit)
    before, after = answers(fit, new), answers(loaded, new)
    assert before.keys() == after.keys()
    for kind, expected in before.items():
        pd.testing.assert_frame_equal(after[kind], expected, rtol=1e-12, atol=1e-12)
    with quiet():
        assert repr(loaded) == repr(fit)
    texts = [str(warning.message) for warning in said]
    assert not any("`using`" in text for text in texts)
    says_so = any("holds data from training" in text for text in texts)
    assert says_so or not row_sized(path), "Give the catalogue's entry its `rows`."


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("NearestNeighbor", "NearestNeighbors keeps"),
        ("SvmRbf", "support vectors"),
        ("sklearn neighbours", "KNeighborsRegressor keeps"),
        ("sklearn sparse", "SVR keeps"),
        ("sklearn scores", "PLSRegression keeps"),
        ("step_impute_knn", "step_impute_knn"),
        ("conformal split", "held-out rows"),
    ],
)
def test_save_says_which_rows_it_stores(name, words, tmp_path):
    fit, _ = made(next(case for case in CASES if case.startswith(name)))
    with pytest.warns(rs.ResamplrWarning, match=words):
        fit.save(tmp_path / "fit")
