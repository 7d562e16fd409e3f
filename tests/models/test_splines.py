"""MARS and the models on it, the bags and partial least squares, on known truths."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr.models.splines import forward
from resamplr.models.splines.pruning import Subsets
from tests.helpers import quiet


def bent(n=400, noise=0.1, seed=1):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(size=(n, 4)), columns=list("abcd"))
    truth = 4 * (data.a - 0.5).clip(0) + 2 * data.b
    return data.assign(y=truth + noise * rng.normal(size=n)), truth


def predicted(spec, data, formula="y ~ .", **options):
    return spec.fit(formula, data, seed=1, **options).predict(data)[".pred"].to_numpy()


@pytest.mark.parametrize(
    "spec",
    [
        rs.mars(),
        rs.mars(prod_degree=2, prune_method="cv"),
        rs.bag_mars(),
        rs.bag_mlp(hidden_units=4, epochs=80, penalty=0.01).set_engine("nnet", times=3),
    ],
    ids=lambda spec: spec.title(),
)
def test_a_bend_is_found_and_only_its_predictors_matter(spec):
    fit, (new, truth) = spec.fit("y ~ .", bent()[0], seed=1), bent(seed=2)
    assert np.std(fit.predict(new)[".pred"] - truth) < 0.06
    assert set(fit.vi()["Variable"][:2]) == {"a", "b"}


def test_pure_noise_gets_few_terms():
    data = bent()[0].assign(y=np.random.default_rng(3).normal(size=400))
    assert np.std(predicted(rs.mars(), data)) < 0.25


def test_the_units_of_a_predictor_do_not_matter():
    data, spec = bent()[0], rs.mars(prod_degree=2)
    other = data.assign(a=data.a * 1e-7, b=data.b * 1e9, y=data.y * 1e-8)
    np.testing.assert_allclose(predicted(spec, other) * 1e8, predicted(spec, data), atol=1e-7)


def test_rows_of_little_weight_count_for_little():
    data, truth = bent()
    spoilt = data.assign(y=data.y + 9 * (data.index % 4 == 0) * data.c, w=1.0)
    spoilt.loc[::4, "w"] = 1e-6
    assert np.std(predicted(rs.mars(), spoilt, case_weights="w") - truth) < 0.06


@pytest.mark.parametrize("spec", [rs.mars(), rs.mars(prune_method="cv"), rs.pls(num_comp=9)])
@pytest.mark.parametrize("rows", [2, 3, 7])
def test_a_few_rows_and_constant_columns_are_fitted(spec, rows):
    data = bent(rows)[0].assign(same=3.0, copy=lambda d: d.a)
    assert np.isfinite(predicted(spec, data)).all()
    np.testing.assert_allclose(predicted(spec, data.assign(y=0.3)), 0.3)
    np.testing.assert_allclose(predicted(spec, data, "y ~ same"), data.y.mean())


@pytest.mark.parametrize(
    ("model", "name", "passes"),
    [(rs.mars, "num_terms", 3), (rs.bag_mars, "num_terms", 33), (rs.pls, "num_comp", 0)],
)
def test_one_fit_serves_every_size(model, name, passes, monkeypatch):
    folds, calls, grow = rs.vfold_cv(bent(150)[0], 3, seed=1), [], forward.grow
    monkeypatch.setattr(forward, "grow", lambda *given: calls.append(1) or grow(*given))
    tuned = folds.tune_grid(model(**{name: rs.tune()}), "y ~ .", grid={name: [2, 3]}, seed=1)
    assert len(calls) == passes
    alone = [folds.fit_resamples(model(**{name: k}), "y ~ .", seed=1) for k in (2, 3)]
    expected = np.concatenate([result.collect_metrics()["mean"] for result in alone])
    np.testing.assert_allclose(np.sort(tuned.collect_metrics()["mean"]), np.sort(expected))


def test_candidates_that_are_not_kept_give_the_same_model(monkeypatch):
    data, spec = bent(noise=1)[0], rs.mars(prod_degree=2, prune_method="none")
    kept = predicted(spec, data)
    monkeypatch.setattr(forward, "_KEPT_CELLS", 0)
    np.testing.assert_allclose(predicted(spec, data), kept)


def test_the_exhaustive_search_finds_the_best_of_each_size():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(30, 10)) @ rng.normal(size=(10, 10))
    subsets = Subsets(np.linalg.qr(columns, "r"), 9)
    subsets.exhaustive()
    for size, rss in enumerate(subsets.rss):
        every = (columns[:, [0, *own]] for own in combinations(range(1, 9), size))
        assert rss == pytest.approx(min(np.linalg.lstsq(x, columns[:, 9])[1][0] for x in every))


@pytest.mark.parametrize("model", [rs.mars, rs.bag_mars, rs.discrim_flexible, rs.pls])
def test_three_classes_and_a_class_of_one_row(model):
    birds = rs.datasets.penguins().dropna().astype({"species": str})
    birds.iloc[0, birds.columns.get_loc("species")] = "Stray"
    with quiet():
        fit = model().fit("species ~ .", birds, seed=1)
    assert (fit.predict(birds)[".pred_class"] == birds["species"]).mean() > 0.95
    np.testing.assert_allclose(fit.predict(birds, type="prob").sum(axis=1), 1)


def test_every_component_gives_least_squares():
    data = bent()[0]
    found = [model.fit("y ~ .", data).tidy() for model in (rs.pls(num_comp=4), rs.linear_reg())]
    np.testing.assert_allclose(found[0]["estimate"], found[1]["estimate"])
    sparse = rs.pls(predictor_prop=0.5, num_comp=1).fit("y ~ .", data)
    assert list(sparse.tidy()["estimate"] != 0) == [True, True, True, False, False]
    assert np.square(sparse.vi()["Importance"]).mean() == pytest.approx(1)


@pytest.mark.parametrize(("shift", "most"), [(0, 0.26), (1, 0.02)])
def test_pls_is_as_sure_as_it_should_be(shift, most):
    rng, errors = np.random.default_rng(1), []
    for _ in range(8):
        x = rng.normal(size=(300, 150))
        x[::2, :60] += shift
        data = pd.DataFrame(x).add_prefix("x").assign(y=["u", "v"] * 150)
        prob = rs.pls().fit("y ~ .", data[:80], seed=1).predict(data[80:], type="prob")
        errors.append(np.mean(np.square(prob[".pred_u"] - (data.y[80:] == "u"))))
    assert np.mean(errors) < most


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (rs.mars().set_engine("earth", nk=0), "`nk`"),
        (rs.mars().set_engine("earth", penalty=-0.5), "`penalty`"),
        (rs.bag_mars().set_engine("earth", times=0), "`times`"),
        (rs.bag_mlp().set_engine("nnet", times=10**9), "Lower `times`"),
        (rs.pls().set_engine("mixOmics", scale="no"), "`scale`"),
    ],
)
def test_bad_settings_are_named(spec, message):
    with pytest.raises(rs.ResamplrError, match=message):
        spec.fit("y ~ .", bent(30)[0])


@pytest.mark.parametrize("model", [rs.mars, rs.discrim_flexible, rs.discrim_regularized, rs.pls])
def test_every_argument_has_a_range(model):
    spec = model(**dict.fromkeys(model().main_settings(), rs.tune()))
    folds = rs.vfold_cv(bent(90, noise=1)[0].assign(y=lambda d: d.y > 1.5), 2, seed=1)
    with quiet():
        assert (folds.tune_grid(spec, "y ~ .", grid=6, seed=1).collect_metrics()["n"] == 2).all()


@pytest.mark.parametrize("spec", [rs.pls(num_comp=3), rs.pls(predictor_prop=0.4)])
@pytest.mark.parametrize("scheme", [rs.vfold_cv, rs.bootstraps])
def test_pls_on_many_splits_predicts_as_each_fit_does(spec, scheme):
    data = bent(120)[0].assign(g=["rare", *"uvw" * 39, "u", "v"], a=lambda d: d.a + 1e4)
    data.loc[5, "b"] = np.nan
    splits = scheme(data, 6, seed=1)
    with quiet():
        found = splits.fit_resamples(spec, "y ~ .").collect_predictions()[".pred"]
        alone = [spec.fit("y ~ .", s.analysis()).predict(s.assessment())[".pred"] for s in splits]
    np.testing.assert_allclose(found, np.concatenate(alone), atol=1e-8)
