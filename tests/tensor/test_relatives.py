"""Tucker and PARAFAC2."""

import numpy as np
import pytest

import resamplr as rs
from resamplr import tensor
from tests.helpers import assert_close, quiet, render

pytestmark = pytest.mark.filterwarnings("ignore:The run left")


def cored():
    rng = np.random.default_rng(1)
    factors = [np.linalg.qr(rng.normal(size=(n, 3)))[0] for n in (16, 10, 9)]
    values = np.einsum("abc,ia,jb,kc->ijk", rng.normal(size=(3, 3, 3)), *factors)
    return tensor.as_tensor(values + rng.normal(0, 0.01, values.shape))


def shifted():
    rng = np.random.default_rng(1)
    profiles = np.linalg.qr(rng.normal(size=(8, 12, 2)))[0]
    values = np.einsum(
        "ir,ijr,kr->ijk", rng.uniform(0.3, 2, (8, 2)), profiles, rng.normal(size=(10, 2))
    )
    return tensor.as_tensor(values + rng.normal(0, 0.01, values.shape))


def test_split_half_finds_tuckers_rank_and_none_in_noise():
    results = cored().split_half([2, 3, 4, 10], times=3, model="tucker", seed=1)
    assert results.select_rank() == 3
    cells = results.collect_loadings(3).groupby(["mode", "label", "component"])["loading"]
    assert cells.std().max() < 0.05
    noise = np.random.default_rng(1).normal(size=(12, 8, 8))
    with pytest.raises(rs.ModelError, match="No rank is stable"):
        tensor.split_half(noise, [1, 2, 8], times=3, model="tucker", seed=1).select_rank()


def test_split_half_finds_the_rank_of_shifting_profiles():
    results = shifted().split_half(
        [2, 3], times=1, n_init=2, model="parafac2", max_iter=200, seed=1
    )
    assert results.select_rank() == 2
    assert set(results.collect_loadings()["mode"]) == {"mode2"}


@pytest.mark.parametrize(
    ("model", "data"), [(tensor.tucker(3), cored), (tensor.parafac2(2, 1), shifted)]
)
def test_fits_are_tensorlys_and_held_out_cells_never_reach_them(model, data):
    x = data()
    fit = model.fit(x, seed=1)
    assert_close(fit.extract_fit_engine().to_tensor(), fit.fitted())
    assert fit.glance()["explained_variance"].item() > 0.99
    assert render(fit.autoplot()).startswith(b"\x89PNG")
    spoiled = x.values.copy()
    spoiled.flat[rs.vfold_cv(x.tidy(), seed=1)[0].out_id] = 1e6
    with quiet():
        clean, dirty = (
            rs.vfold_cv(tensor.as_tensor(values).tidy(), seed=1)[:1]
            .fit_resamples(model, "value ~ .", metrics=rs.rmse, seed=1)
            .collect_predictions()
            for values in (x, spoiled)
        )
    assert list(clean[".pred"]) == list(dirty[".pred"])
    assert np.corrcoef(clean[".pred"], clean["value"])[0, 1] > 0.95


def test_any_mode_may_shift():
    values = shifted().values
    usual = tensor.parafac2(2, 1).fit(values, seed=1)
    turned = tensor.parafac2(2, 1, shifting=0).fit(values.swapaxes(0, 1), seed=1)
    np.testing.assert_allclose(turned.fitted().swapaxes(0, 1), usual.fitted(), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "message"),
    [(tensor.tucker((2, 2)), "one for each mode"), (tensor.parafac2(11), "no more components")],
)
def test_impossible_ranks_are_refused(model, message):
    with pytest.raises(rs.ArgumentError, match=message):
        model.fit(shifted())
