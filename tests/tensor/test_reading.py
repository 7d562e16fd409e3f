import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import resamplr as rs
from resamplr import tensor
from tests.helpers import frame

FORMULA = "y ~ who * wave * day"
CUBE = np.arange(1.0, 25).reshape(4, 3, 2)
WHO, WAVES = ["apple", "Banana", "cherry", "date"], [9.5, 10.0, 100.0]
DAYS = [dt.date(2020, 1, 31), dt.date(2020, 2, 1)]


def long():
    cells = pd.MultiIndex.from_product([WHO, WAVES, DAYS], names=["who", "wave", "day"])
    data = pd.DataFrame({"y": CUBE.ravel()}, cells).reset_index()
    return data.assign(arm=np.repeat(["a", "b"], 12), noise=range(24)).sample(
        frac=1, random_state=1
    )


def test_a_shuffled_long_frame_gives_sorted_labels_and_the_slices_metadata(backend):
    data = frame(long(), backend)
    x = tensor.as_tensor(data, FORMULA)

    np.testing.assert_array_equal(x, CUBE)
    assert x.modes == ("who", "wave", "day")
    assert type(x.slices()) is type(data)
    assert {name: list(x.slices("who")[name]) for name in x.slices().columns} == {
        "who": WHO,
        "arm": list("aabb"),
    }
    assert list(x.slices(1)["wave"]) == WAVES
    np.testing.assert_array_equal(tensor.as_tensor(x.tidy(), "y ~ ."), CUBE)
    np.testing.assert_allclose(
        tensor.as_tensor(data, "log(y) ~ day + C(who) + factor(wave)"),
        np.log(CUBE).transpose(2, 0, 1),
    )


def test_declared_levels_keep_their_order_and_unused_ones_are_dropped(backend):
    data = long().astype({"who": pd.CategoricalDtype(["spare", *WHO[::-1]])})
    np.testing.assert_array_equal(tensor.as_tensor(frame(data, backend), FORMULA), CUBE[::-1])


def test_absent_rows_are_missing_cells_and_empty_rows_are_noted(backend):
    data = long().drop(index=0).reindex([*range(1, 24), 99])
    with pytest.warns(rs.ResamplrWarning, match="1 row with no value"):
        x = tensor.as_tensor(frame(data, backend), FORMULA)
    np.testing.assert_array_equal(x, np.where(CUBE == 1, np.nan, CUBE))


def test_xarray_keeps_its_names_labels_and_coordinates():
    coords = {"who": WHO[::-1], "day": pd.to_datetime(DAYS), "arm": ("who", list("aabb"))}
    x = tensor.as_tensor(xr.DataArray(CUBE, coords, ("who", "wave", "day"), name="y"))

    assert x.slices("who").to_dict("list") == {"who": WHO[::-1], "arm": list("aabb")}
    assert list(x.tidy()) == ["who", "wave", "day", "y"]
    assert list(x.slices("day")["day"].dt.date) == DAYS


def test_a_tensor_is_a_snapshot_and_masked_cells_are_missing():
    mine = np.ma.masked_equal(CUBE, 5)
    x = pickle.loads(pickle.dumps(tensor.as_tensor(mine)))
    mine[0, 0, 0] = -1
    np.testing.assert_array_equal(x, np.where(CUBE == 5, np.nan, CUBE))
    with pytest.raises(ValueError, match="read-only"):
        x.values[0] = 0


@pytest.mark.parametrize(
    ("spoil", "formula", "message"),
    [
        (lambda d: pd.concat([d, d.loc[[0]]]), FORMULA, "duplicate cells.*who='apple', wave='9.5'"),
        (lambda d: d.assign(y=d.y.replace(24, np.inf)), FORMULA, "infinite in 1 cell.*'date'"),
        (lambda d: d.assign(who=d.who.mask(d.y == 3)), FORMULA, "'who' is missing in 1 row"),
        (lambda d: d.assign(y=[f"{v},5" for v in range(24)]), FORMULA, "'y'.*numbers as text"),
        (lambda d: d, "y ~ who * wave", "three or more modes"),
        (lambda d: d, "y ~ who * wavee * day", "Did you mean 'wave'"),
        (lambda d: d, "~ who * wave * day", "values on the left"),
        (lambda d: d, "scale(y) ~ who * wave * day", "center="),
        (lambda d: d, "y ~ who * log(wave) * day", "must be a column"),
        (lambda d: d, None, "formula"),
    ],
)
def test_bad_frames_are_refused_with_the_cause(backend, spoil, formula, message):
    with pytest.raises(rs.ResamplrError, match=message):
        tensor.as_tensor(frame(spoil(long()), backend), formula)


@pytest.mark.parametrize("rows", [900, 5_000])
def test_measurements_as_modes_are_refused_before_the_tensor_is_built(backend, rows):
    data = frame(
        dict(zip("yabc", np.random.default_rng(1).random((4, rows)), strict=True)), backend
    )
    with pytest.raises(rs.ResamplrError, match="row id or a measurement"):
        tensor.as_tensor(data, "y ~ a * b * c")


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (CUBE[:, :, :1], {}, "three or more modes"),
        (CUBE * 1j, {}, "real numbers"),
        (CUBE.tolist(), {}, "NumPy array"),
        (CUBE, {"modes": ["a", "a", "b"]}, "3 different names"),
        (CUBE, {"labels": {2: ["a"]}}, "2 slices but 1 label"),
        (CUBE, {"labels": {2: ["a", "a"]}}, "repeat"),
        (CUBE, {"labels": {3: ["a"]}}, "no such mode"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(array, options, message):
    with pytest.raises(rs.ResamplrError, match=message):
        tensor.as_tensor(array, **options)


def test_simulated_components_weigh_the_same_under_the_stated_noise():
    x, truth = tensor.simulate((5, 6, 7, 4), 3, 0.2, 1)
    signal = truth.to_tensor()

    assert np.linalg.norm(x.values - signal) == pytest.approx(0.2 * np.linalg.norm(signal))
    np.testing.assert_allclose(
        [truth.weights, *(np.linalg.norm(f, axis=0) for f in truth.factors)], 1
    )
    np.testing.assert_array_equal(x, tensor.simulate((5, 6, 7, 4), 3, 0.2, 1)[0])


def test_modes_in_a_pandas_index_get_a_pointer():
    cells = tensor.as_tensor(CUBE).tidy().set_index(["mode0", "mode1", "mode2"])

    for given, formula in [(cells, "value ~ ."), (cells["value"], None)]:
        with pytest.raises(rs.DataError, match=r"'mode0'.*in the index(.|\n)*reset_index"):
            tensor.as_tensor(given, formula)


def test_an_infinite_label_is_refused(backend):
    cells = tensor.as_tensor(CUBE).tidy().astype(float)
    cells.loc[0, "mode1"] = np.inf

    with pytest.raises(rs.DataError, match="'mode1' holds an infinity"):
        tensor.as_tensor(frame(cells, backend), "value ~ .")
