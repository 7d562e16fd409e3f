"""Support vector machines share their kernels, and fit probabilities only when asked."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline

import resamplr as rs
from resamplr.models.kernels.gram import Kernel
from resamplr.models.kernels.machine import Machine
from tests.helpers import assert_close
from tests.models.test_boosting import TEST, TRAIN

COLUMNS = ["a", "b", "c"]
MODELS = {
    "radial": rs.svm_rbf(cost=3),
    "polynomial": rs.svm_poly(degree=2, scale_factor=0.3).set_engine("kernlab", offset=2),
    "linear": rs.svm_linear(engine="kernlab"),
    "sigmoid": rs.svm_rbf(cost=0.2).set_engine("kernlab", kernel="sigmoid", gamma="scale"),
}


def counting(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or original(*args))
    return calls


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("outcome", ["number", "two", "three"])
def test_the_machine_is_scikit_learns(name, outcome):
    fit = MODELS[name].fit(f"{outcome} ~ a + b + c", TRAIN)
    native, found = fit.extract_fit_engine(), fit.predict(TEST).iloc[:, 0]
    if outcome == "number":
        np.testing.assert_allclose(found, native.predict(TEST[COLUMNS]), atol=0.03)
        return
    assert found.cat.codes.tolist() == native.predict(TEST[COLUMNS]).tolist()
    codes = np.unique(TRAIN[outcome], return_inverse=True)[1]
    fold = np.argsort(np.argsort(codes, kind="stable")) % 3
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)]
    own = make_pipeline(native[0], CalibratedClassifierCV(native[1], cv=folds, ensemble=False))
    expected = own.fit(TRAIN[COLUMNS], codes).predict_proba(TEST[COLUMNS])
    np.testing.assert_allclose(fit.predict(TEST, "prob"), expected, atol=2e-3)


def test_a_grid_shares_distances_and_kernels_in_any_order(monkeypatch):
    bases, kernels = counting(monkeypatch, Kernel, "_base"), counting(monkeypatch, Kernel, "_of")
    folds, grid = rs.vfold_cv(TRAIN.head(90), v=3, seed=1), {"cost": [1, 4], "rbf_sigma": [0.1, 1]}
    model = rs.svm_rbf(cost=rs.tune(), rbf_sigma=rs.tune())
    found = folds.tune_grid(model, "two ~ a + b", grid=grid, metrics=rs.brier_class)
    assert sum(first is second for _, first, second in bases) == 3
    assert sum(base.shape == (60, 60) for _, base in kernels) == 6
    for row in found.collect_metrics().itertuples():
        alone = model.set_args(cost=row.cost, rbf_sigma=row.rbf_sigma)
        scores = folds.fit_resamples(alone, "two ~ a + b", metrics=rs.brier_class)
        assert scores.collect_metrics()["mean"].item() == row.mean


def test_past_the_memory_limit_no_kernel_is_held(monkeypatch):
    def predict():
        return rs.svm_rbf().fit("three ~ a + b", TRAIN).predict(TEST, "prob")

    expected, bases = predict(), counting(monkeypatch, Kernel, "_base")
    before = rs.set_limits(cells=20_000)
    try:
        np.testing.assert_allclose(predict(), expected, atol=2e-3)
    finally:
        rs.set_limits(**before)
    assert not any(first is second for _, first, second in bases)


def test_probabilities_are_fitted_once_and_only_when_asked(monkeypatch):
    solved, folds = counting(monkeypatch, Machine, "solve"), rs.vfold_cv(TRAIN, v=2, seed=1)
    folds.fit_resamples(rs.svm_rbf(), "two ~ a", metrics=rs.accuracy)
    fit = rs.svm_rbf().fit("two ~ a", TRAIN)
    fit.predict(TEST)
    assert len(solved) == 3
    chances = fit.predict(TEST, "prob")[".pred_hit"]
    assert_close(fit.augment(TEST)[".pred_hit"], chances)
    assert len(solved) == 6
    light = pickle.loads(pickle.dumps(rs.svm_rbf().fit("two ~ a", TRAIN).butcher()))
    assert_close(light.predict(TEST, "prob")[".pred_hit"], chances)


def test_a_linear_kernel_has_coefficients():
    fit = MODELS["linear"].fit("number ~ a + b", TRAIN)
    machine = fit.extract_fit_engine()[-1]
    assert_close(fit.tidy()["estimate"], [*machine.intercept_, *machine.coef_[0]], 0.01)


def test_class_weights_go_by_the_outcomes_values():
    def hits(**options):
        fit = rs.svm_rbf().set_engine("kernlab", **options).fit("two ~ b", TRAIN)
        found = (fit.predict(TEST)[".pred_class"] == "hit").sum()
        assert found == (fit.extract_fit_engine().predict(TEST[["b"]]) == 0).sum()
        return found

    assert hits(class_weight={"hit": 9}) > hits()


def test_a_margin_that_holds_every_row_gives_a_constant():
    assert rs.svm_rbf(margin=50).fit("number ~ a", TRAIN).predict(TEST)[".pred"].nunique() == 1


def test_an_overflowing_kernel_is_refused():
    with pytest.raises(rs.ModelError, match="Lower `degree`"):
        rs.svm_poly(degree=400).fit("two ~ a + b", TRAIN)


def test_svm_poly_is_tuned_over_parsnips_ranges():
    model = rs.svm_poly(degree=rs.tune(), scale_factor=rs.tune())
    grid = rs.grid_regular(model.extract_parameter_set_dials(), levels=3)
    assert sorted(set(grid["degree"])) == [1, 2, 3]
    assert_close(np.log10(sorted(set(grid["scale_factor"]))), [-10, -5.5, -1])


def test_copies_of_a_row_do_not_vouch_for_its_probability():
    rng = np.random.default_rng(1)
    noise = pd.DataFrame(rng.normal(size=(400, 3)), columns=COLUMNS).assign(
        y=rng.random(400) < 0.25
    )
    steps = rs.recipe("y ~ .", noise).step_upsample("y")
    fit = rs.workflow(steps, rs.svm_rbf(cost=30, rbf_sigma=3)).fit(noise[:200], seed=1)
    assert fit.predict(noise[200:], type="prob").iloc[:, 0].between(0.2, 0.8).mean() > 0.95


@pytest.mark.parametrize(
    "model", [rs.svm_rbf(), rs.svm_poly(), rs.boost_tree(trees=20).set_engine("lightgbm")]
)
def test_weights_that_are_shares_of_one_count_as_ones(model):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=256), "w": 2.0**-14})
    data["y"] = data["x"] + rng.normal(size=256) > 0
    flow = rs.workflow("y ~ x", model)
    fits = [
        own.fit(data, seed=1) for own in (flow, flow.add_case_weights(rs.importance_weights("w")))
    ]
    assert_close(*(fit.predict(data, type="prob").iloc[:, 0] for fit in fits), 1e-3)
