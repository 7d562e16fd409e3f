import pickle

import numpy as np
import pytest
import tlviz
from tensorly.cp_tensor import CPTensor

import resamplr as rs
from resamplr import tensor
from tests.helpers import assert_close, quiet


def blanked(x, share):
    return np.where(np.random.default_rng(1).random(x.shape) < share, np.nan, x.values)


def error(fit):
    return fit.glance()["relative_error"].item()


@pytest.mark.parametrize(("shape", "rank"), [((6, 7, 8), 1), ((9, 7, 8), 4), ((5, 6, 4, 7), 3)])
def test_diagnostics_agree_with_tlviz_on_the_same_factors(shape, rank):
    one, values = tlviz.data.simulated_random_cp_tensor(shape, rank, seed=rank)
    with quiet():
        fit = tensor.parafac(rank).fit(values, seed=1)
    for ours, cp in ((one, one), (fit, fit.cp)):
        for mode in (None, 0, 2):
            expected = tlviz.factor_tools.factor_match_score(cp, fit.cp, False, skip_mode=mode)
            assert tensor.factor_match_score(ours, fit, skip_mode=mode) == pytest.approx(
                expected, abs=1e-8
            )
        expected = tlviz.model_evaluation.core_consistency(cp, values)
        assert tensor.core_consistency(ours, values) == pytest.approx(expected, rel=1e-8)
        assert tensor.degeneracy(ours) == pytest.approx(
            tlviz.factor_tools.degeneracy_score(cp), abs=1e-8
        )
        assert_close(tensor.leverage(ours, 1), tlviz.outliers.compute_leverage(cp[1][1]), 1e-8)
    assert (
        fit.core_consistency() == pytest.approx(expected) == fit.glance()["core_consistency"].item()
    )
    sse = tlviz.outliers.compute_slabwise_sse(fit.cp.to_tensor(), values, normalise=False, mode=1)
    assert_close(fit.outliers(1)["sse"], sse, 1e-8)


@pytest.mark.parametrize("shape", [(9, 12, 10), (5, 7, 4, 6), (4, 3, 5, 3, 4)])
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("non_negative", [False, True])
def test_both_engines_find_the_true_components(shape, missing, non_negative):
    x, truth = tensor.simulate(shape, 2, 0.01, 3, non_negative=non_negative)
    values, spec = blanked(x, missing), tensor.parafac(2, 2, non_negative=non_negative, tol=1e-7)
    ours = spec.fit(values, seed=1)
    with quiet():
        theirs = spec.update(engine="tensorly", n_init=1, max_iter=400).fit(values, seed=1)

    assert isinstance(ours.cp, CPTensor)
    assert ours.factor_match_score(truth) > 0.99
    assert error(ours) <= error(theirs) * (1 + 1e-4) < 3 * error(ours)
    for fit in (ours, theirs):
        residual = np.nansum((values - fit.cp.to_tensor()) ** 2) / np.nansum(values**2)
        assert error(fit) == pytest.approx(residual**0.5)
        assert not non_negative or fit.tidy()["loading"].min() >= 0


def test_only_the_listed_modes_are_non_negative():
    _, truth = tensor.simulate((9, 12, 10), 2, seed=1)
    truth.factors[0] = np.abs(truth.factors[0]) - 0.05
    loadings = tensor.parafac(2, non_negative=["mode0"]).fit(truth.to_tensor(), seed=1).tidy()
    assert (loadings.groupby("mode")["loading"].min() >= 0).tolist() == [True, False, False]


def test_loadings_have_one_sign_scale_and_order_whatever_the_seed_or_units(backend):
    x, _ = tensor.simulate((9, 12, 10), 3, seed=1, backend=backend)
    fit = tensor.parafac(3, tol=1e-12).fit(x, seed=1)
    other = fit.spec.fit(x.values * 1e160, seed=2)

    assert type(fit.tidy()) is type(x.tidy())
    np.testing.assert_allclose(fit.tidy()["loading"], other.tidy()["loading"], atol=1e-5)
    assert list(fit.cp.weights) == sorted(fit.cp.weights, reverse=True)
    assert_close(np.linalg.norm(fit.cp.factors[0], axis=0), np.ones(3))
    assert_close(fit.tidy("mode2")["loading"], fit.cp.factors[2].T.ravel())
    assert list(fit.tidy(2)["label"]) == list(range(10)) * 3


def test_centring_and_scaling_are_done_and_undone():
    x, _ = tensor.simulate((9, 12, 10), 2, 0, seed=1)
    values = x.values * np.arange(1, 11) + np.arange(12)[:, None]
    centred = values - values.mean(axis=0)
    fit = tensor.parafac(2, center=0, scale=2).fit(values, seed=1)

    np.testing.assert_allclose(fit.cp.to_tensor(), centred / centred.std(axis=(0, 1)), atol=1e-5)
    np.testing.assert_allclose(fit.augment()[".pred"], values.ravel(), atol=1e-5)


def test_a_fit_from_a_formula_pickles_and_predicts_by_label(backend):
    x, _ = tensor.simulate((6, 7, 8), 2, seed=1, backend=backend)
    fit = pickle.loads(pickle.dumps(rs.fit(tensor.parafac(2), "value ~ .", x.tidy(), seed=1)))

    assert_close(fit.tidy()["loading"], tensor.parafac(2).fit(x, seed=1).tidy()["loading"])
    assert_close(rs.predict(fit, x.tidy()[::-1])[".pred"], fit.cp.to_tensor().ravel()[::-1])
    assert_close(fit.augment(x.tidy())[".resid"], fit.augment()[".resid"])
    assert_close(rs.workflow(x, fit.spec).fit(x, seed=1).cp.weights, fit.cp.weights)
    with pytest.raises(rs.DataError, match="no such slice"):
        fit.predict(tensor.simulate((7, 7, 8), 1)[0].tidy())


@pytest.mark.parametrize("engine", ["batched", "tensorly"])
def test_held_out_cells_never_reach_the_fit(backend, engine):
    x, _ = tensor.simulate((40, 7, 8), 2, seed=1, backend=backend)
    spec = tensor.parafac(2, 2, center=0, scale=1, engine=engine)
    held_out = rs.vfold_cv(x.tidy(), v=8, seed=1)[0].out_id
    spoiled = x.values.copy()
    spoiled.flat[held_out] = 1e6
    clean, dirty = (
        rs.vfold_cv(tensor.as_tensor(values, backend=backend).tidy(), v=8, seed=1)[:1]
        .fit_resamples(spec, "value ~ .", metrics=rs.rmse, seed=1)
        .collect_predictions()
        for values in (x, spoiled)
    )
    assert list(clean[".pred"]) == list(dirty[".pred"])
    assert np.corrcoef(clean[".pred"], clean["value"])[0, 1] > 0.9


def test_holdout_error_exposes_a_fit_to_pure_noise():
    noise = np.random.default_rng(1).normal(size=(8, 8, 8))
    with quiet():
        row = tensor.parafac(4, 2, holdout=0.2, max_iter=100).fit(noise, seed=1).glance()
    assert row["relative_error"].item() < 0.9 < 1.1 < row["cv_rmse"].item()


def test_starts_that_stop_early_or_degenerate_are_reported():
    a, b = np.eye(5)[:2]
    endless = sum(np.einsum("i,j,k", *parts) for parts in ((a, a, b), (a, b, a), (b, a, a)))
    with pytest.warns(rs.ResamplrWarning, match="(?s)degenerate.*did not converge"):
        fit = tensor.parafac(2, 3, max_iter=40).fit(endless, seed=1)
    starts = tensor.collect_starts(fit)

    assert starts.loc[starts["best"], ["converged", "degenerate"]].values.tolist() == [
        [False, True]
    ]
    assert fit.glance()["n_degenerate"].item() == starts["degenerate"].sum()


@pytest.mark.parametrize("engine", ["batched", "tensorly"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_far_too_high_a_rank_is_a_note(engine, missing):
    values = blanked(tensor.simulate((4, 3, 3), 2, seed=1)[0], missing)
    with pytest.warns(rs.ResamplrWarning, match="Rank 20 is too high"):
        assert error(tensor.parafac(20, 2, engine=engine).fit(values, seed=1)) < 1e-3


def test_an_odd_slice_stands_out():
    values = np.array(tensor.simulate((12, 9, 10), 2, seed=1)[0])
    values[3] += np.random.default_rng(1).normal(0, 0.03, (9, 10))
    values[7] *= 30
    table = tensor.parafac(2).fit(values, seed=1).outliers()
    assert table["leverage"].idxmax() == 7
    assert table["rmse"].drop(7).idxmax() == 3


def test_bootstrap_intervals_cover_the_true_loadings(backend):
    x, truth = tensor.simulate((40, 12, 10), 2, 0.3, seed=2, backend=backend)
    fit = tensor.parafac(2, 2).fit(x, seed=1)
    table = fit.int_loadings(0, times=60, alpha=0.1, seed=1)
    true = []
    for found, known in zip(fit.cp.factors[1:], truth.factors[1:], strict=True):
        true += list((known @ np.round(known.T @ found * 0.52)).T.ravel())
    lower, upper = np.array(table[".lower"]), np.array(table[".upper"])

    assert 0.75 < np.mean((lower < true) & (true < upper)) < 1
    assert (upper - lower).max() < 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rank": 0}, "`rank` must be"),
        ({"rank": rs.tune()}, "still tune"),
        ({"rank": 10**6}, "past the limit"),
        ({"ninit": 3}, "Did you mean 'n_init'"),
        ({"engine": "tensorlee"}, "Did you mean 'tensorly'"),
        ({"center": True}, "needs a mode"),
        ({"center": "mode7"}, "no such mode"),
        ({"scale": [0, 1]}, "one mode"),
        ({"center": 0, "non_negative": True}, "cannot be non-negative"),
        ({"center": 0}, "nothing to fit"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(settings, message):
    with pytest.raises(rs.ResamplrError, match=message):
        tensor.parafac(**{"rank": 2, **settings}).fit(np.full((3, 4, 5), 0.1))
