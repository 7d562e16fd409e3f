"""Boosted trees: R's numbers, factors, early stopping, awkward scales and engine arguments."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse

import resamplr as rs
from resamplr.models.sample import Rows
from tests.helpers import assert_close, frame, quiet, reference

R = reference("boosting")
TRAIN, TEST = pd.DataFrame(R["train"]), pd.DataFrame(R["test"])
LIBRARIES = ["xgboost", "lightgbm"]
ENGINES = [*LIBRARIES, "sklearn"]


def levelled(n=400, levels=20, seed=0):
    """Every other level has a high outcome. The levels sort otherwise in ASCII."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(levels, size=n)
    names = np.array([f"{'aBé'[k % 3]}{k}" for k in range(levels)])
    x = rng.normal(size=n)
    return pd.DataFrame({"g": names[codes], "x": x, "flag": x > 0, "y": 10.0 * (codes % 2) + x})


def rounds(fit):
    native = fit.extract_fit_engine()
    if hasattr(native, "get_booster"):
        return native.get_booster().num_boosted_rounds()
    return native.n_estimators_


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: f"{case['model']}-{case['type']}")
def test_predictions_are_rs(case):
    model = getattr(rs, case["model"])(**case["args"] or {}).set_engine(**case["engine"])
    found = model.fit(case["formula"], TRAIN).predict(TEST, case["type"]).to_numpy().ravel()
    if case["type"] == "class":
        assert found.tolist() == case["values"]
    else:
        np.testing.assert_allclose(found, case["values"], rtol=0, atol=case["tolerance"])


@pytest.mark.parametrize("engine", LIBRARIES)
def test_one_split_parts_a_factors_levels(engine, backend):
    data = frame(levelled(150, 10), backend)
    model = rs.boost_tree(engine=engine, trees=1, tree_depth=1, learn_rate=1, min_n=5)
    fit = model.fit("y ~ g + x", data)
    assert rs.rmse.vec(data["y"], fit.predict(data)[".pred"]) < 1.2
    assert list(fit.tidy()["term"]) == ["g", "x"]
    assert list(fit.tidy()["importance"]) == [1, 0]
    with pytest.warns(rs.ResamplrWarning, match="new"):
        unseen = fit.predict(frame({"g": ["new", None], "x": [0.0, 0.0]}, backend))[".pred"]
    assert unseen[0] == unseen[1]


def test_a_factor_of_many_levels_is_used_if_it_matters_and_does_little_harm_if_not():
    def error(data, formula):
        fit = rs.boost_tree().fit(formula, data.head(2_000))
        return rs.rmse.vec(data["y"][2_000:], fit.predict(data[2_000:])[".pred"])

    data = levelled(3_000, 100)
    assert error(data, "y ~ x + g") < 0.5
    noisy = data.assign(y=data["x"] + np.random.default_rng(1).normal(size=3_000))
    assert error(noisy, "y ~ x + g") < 1.04 * error(noisy, "y ~ x")


@pytest.mark.parametrize("engine", LIBRARIES)
def test_the_librarys_own_model_predicts_from_the_users_columns(engine, recwarn):
    data = levelled()
    fit = rs.boost_tree(engine=engine, trees=9).fit("y ~ .", data)
    own = data.drop(columns="y").astype({"g": "category"})
    assert_close(fit.extract_fit_engine().predict(own), fit.predict(data)[".pred"])
    assert list(fit.extract_fit_engine().feature_names_in_) == ["g", "x", "flag"]
    assert not recwarn


@pytest.mark.parametrize("engine", ENGINES)
def test_any_column_name_works(engine):
    data = levelled().set_axis(["a[1]", "a<1]", 'x: "y", {z}', "y"], axis=1)
    fit = rs.boost_tree(engine=engine, trees=3).fit("y ~ .", data)
    assert rs.rsq.vec(data["y"], fit.predict(data)[".pred"]) > 0.5
    assert fit.tidy()["importance"].sum() == pytest.approx(1)
    assert len(set(fit.extract_fit_engine().feature_names_in_)) == len(fit.tidy())


STEPS = np.arange(120.0)
AWKWARD = {
    "seconds": 1.7e9 + STEPS,
    "times": pd.Timestamp("2024-05-01") + pd.to_timedelta(STEPS, "s"),
    "two bursts": np.where(STEPS < 20, 1e9, 1.7e9) + STEPS,
    "tiny": 1e-9 * STEPS,
    "tinier": 1e-60 * STEPS,
    "huge": 1e60 * STEPS,
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", AWKWARD)
def test_the_scale_of_a_predictor_does_not_matter(engine, name):
    def predict(x):
        data = pd.DataFrame({"x": x, "y": 10.0 * (STEPS >= 45)})
        return rs.boost_tree(engine=engine, trees=5).fit("y ~ x", data, seed=1).predict(data)

    found = predict(AWKWARD[name])[".pred"]
    assert found[:43].max() < found[47:].min()
    if engine != "lightgbm":  # which gives zero a bin of its own
        assert_close(found, predict(STEPS)[".pred"])


@pytest.mark.parametrize("engine", LIBRARIES)
@pytest.mark.parametrize(("level", "unit"), [(0, 1e-9), (0, 1e20), (1.7e9, 1)])
def test_the_scale_of_the_outcome_does_not_matter(engine, level, unit):
    def predict(data):
        model = rs.boost_tree(engine=engine, trees=10, tree_depth=2, min_n=5)
        return model.fit("number ~ a + b", data).predict(TEST)[".pred"]

    found = predict(TRAIN.assign(number=level + unit * TRAIN["number"]))
    np.testing.assert_allclose((found - level) / unit, predict(TRAIN), atol=1e-3)


def test_weights_that_sum_to_one_still_let_trees_grow():
    fit = rs.boost_tree().fit("number ~ a", TRAIN.assign(w=1 / len(TRAIN)), case_weights="w")
    plain = rs.boost_tree().fit("number ~ a", TRAIN)
    assert_close(fit.predict(TEST)[".pred"], plain.predict(TEST)[".pred"])


def test_rounding_is_not_split_on():
    data = TRAIN.assign(k=np.where(TRAIN["two"] == "hit", 0.3, 0.1 + 0.2))
    assert rs.boost_tree().fit("two ~ k", data).predict(data, "prob")[".pred_hit"].nunique() == 1


@pytest.mark.parametrize("engine", ENGINES)
def test_early_stopping_does_not_watch_copies(engine):
    """The outcome is noise, so trees only gain on rows that they were fitted to."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    data = data.assign(y=np.where(np.arange(400) < 60, "rare", "usual"))
    model = rs.boost_tree(engine=engine, trees=150, stop_iter=3, min_n=2, learn_rate=0.3)
    upsampled = rs.recipe("y ~ .", data).step_upsample("y")
    assert rounds(model.fit(upsampled, data, seed=1)) < 15


@pytest.mark.parametrize("engine", ENGINES)
def test_with_no_validation_the_training_loss_is_watched(engine):
    def fit(**settings):
        model = rs.boost_tree(tree_depth=2, learn_rate=0.5, **settings)
        return model.set_engine(engine, validation=0).fit("number ~ a + b", TRAIN, seed=1)

    watched, plain = fit(trees=20, stop_iter=2), fit(trees=20)
    assert_close(watched.predict(TEST)[".pred"], plain.predict(TEST)[".pred"])
    assert rounds(fit(trees=500, stop_iter=2, loss_reduction=100)) < 100


def test_the_candidates_of_a_split_share_one_matrix(monkeypatch):
    made, make = [], xgboost.QuantileDMatrix
    monkeypatch.setattr(xgboost, "QuantileDMatrix", lambda *a, **k: made.append(1) or make(*a, **k))
    folds, grid = rs.vfold_cv(levelled(), v=2, seed=1), {"tree_depth": [1, 3], "trees": [2, 5]}
    model = rs.boost_tree(tree_depth=rs.tune(), trees=rs.tune(), sample_size=0.8)
    found = folds.tune_grid(model, "y ~ .", grid=grid, metrics=rs.rmse, seed=1).collect_metrics()
    assert len(made) == 2
    for row in found.itertuples():
        alone = model.set_args(tree_depth=row.tree_depth, trees=row.trees)
        assert folds.fit_resamples(alone, "y ~ .", seed=1).collect_metrics()["mean"][0] == row.mean


@pytest.mark.parametrize("trees", [[1, 2, 3, 9, 20], [9, 20, 4]])
@pytest.mark.parametrize(
    ("y", "options"),
    [("sex", {}), ("species", {}), ("body_mass_g", {"objective": "count:poisson"})],
)
def test_counts_of_trees_predict_what_separate_fits_do(y, options, trees):
    folds = rs.vfold_cv(rs.datasets.penguins().dropna(), v=2, seed=1)
    model = rs.boost_tree(trees=rs.tune()).set_engine("xgboost", **options)
    found = folds.tune_grid(model, f"{y} ~ .", grid={"trees": trees}).collect_metrics()
    for count in trees:
        alone = folds.fit_resamples(model.set_args(trees=count), f"{y} ~ .").collect_metrics()
        assert found["mean"][found["trees"] == count].tolist() == alone["mean"].tolist()


def test_xgboosts_messages_are_short():
    with pytest.warns(rs.ResamplrWarning, match=r'^Parameters: \{ "huber_slope" \} are not used.$'):
        rs.boost_tree().set_engine("xgboost", huber_slope=2).fit("number ~ a", TRAIN)
    with pytest.raises(rs.ModelError, match=r"fitted: label must be non-negative .*$"):
        rs.boost_tree().set_engine("xgboost", objective="count:poisson").fit("a ~ b", TRAIN)


def squared_error(y, predicted):
    return predicted - y, np.ones(len(y))


@pytest.mark.parametrize(
    "options",
    [
        {"tree_method": "exact"},
        {"tree_method": "approx"},
        {"booster": "gblinear", "eta": 0.9},
        {"booster": "dart", "rate_drop": 0.1},
        {"monotone_constraints": {"x": 1}, "max_bin": 16},
        {"objective": "reg:absoluteerror"},
        {"objective": squared_error},
        {"colsample_bytree": 2, "nthread": 2},
        {"enable_categorical": False},
    ],
    ids=lambda options: next(iter(options)),
)
def test_xgboost_takes_its_own_arguments(options, recwarn):
    data = levelled(levels=4)
    fit = rs.boost_tree(trees=30).set_engine("xgboost", **options).fit("y ~ .", data, seed=1)
    assert rs.rsq.vec(data["y"], fit.predict(data)[".pred"]) > 0.9
    assert fit.tidy()["importance"].sum() == pytest.approx(1)
    assert fit.extract_fit_engine().n_features_in_ == len(fit.tidy())
    assert not recwarn


def test_lightgbm_takes_aliases_and_grows_as_deep_as_asked():
    def fit(depth=8, **options):
        model = rs.boost_tree(trees=1, tree_depth=depth).set_engine("lightgbm", **options)
        return model.fit("y ~ x", levelled(1_000))

    def leaves(fit):
        return fit.extract_fit_engine().booster_.dump_model()["tree_info"][0]["num_leaves"]

    assert leaves(fit(min_data_in_leaf=1)) == leaves(fit(min_child_samples=1)) > 31
    assert leaves(fit(30, min_data=1)) > 200
    assert leaves(fit(max_leaf=5)) == 5
    assert leaves(fit(max_bin=3)) <= 3


@pytest.mark.parametrize("engine", ENGINES)
def test_mtry_may_be_a_share(engine):
    def predict(mtry, **options):
        model = rs.boost_tree(mtry=mtry, trees=5).set_engine(engine, **options)
        return model.fit("number ~ a + b + c", TRAIN, seed=1).predict(TEST)[".pred"].tolist()

    assert predict(0.4, counts=False) == predict(1) != predict(1, counts=False) == predict(3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (rs.boost_tree().set_engine("xgboost", max_bins=9), "Did you mean 'max_bin'"),
        (rs.boost_tree().set_engine("lightgbm", num_leave=9), "Did you mean 'num_lea"),
        (rs.boost_tree(learn_rate=0.1).set_engine("xgboost", eta=1), "override `learn_rate`"),
        (rs.boost_tree(trees=2).set_engine("lightgbm", num_round=1), "override `trees`"),
        (rs.boost_tree().set_engine("lightgbm", lambda_l1=1, reg_alpha=2), "override `lambda_l1`"),
        (rs.boost_tree().set_engine("xgboost", early_stopping_rounds=2), "Give `stop_iter`"),
        (rs.boost_tree().set_engine("xgboost", objective="binary:hinge"), "no probabilities"),
        (rs.boost_tree(stop_iter=2).set_engine("xgboost", validation=1), "below 1"),
        (rs.boost_tree(mtry=0.5), "counts=False"),
        (rs.boost_tree(trees=10**9), "past the limit"),
    ],
)
def test_bad_settings_name_the_fix(model, message):
    with pytest.raises(rs.ResamplrError, match=message):
        model.fit("two ~ a", TRAIN)


@pytest.mark.parametrize(
    "model",
    [rs.boost_tree(engine=engine, trees=9, tree_depth=2, min_n=3) for engine in ENGINES]
    + [rs.svm_linear(engine=engine) for engine in ("liblinear", "libsvm")],
    ids=lambda model: model.engine,
)
def test_sparse_columns_give_what_dense_ones_do(model):
    data = levelled(900, 220).assign(x=lambda d: d["x"].round(), t=1.7e9 + np.arange(900))
    boosted = model.engine in ENGINES
    data = data.assign(y=data["y"] + 9 * (np.arange(900) > 300))
    recipe = rs.recipe("y ~ g + x" + " + t" * boosted, data).step_dummy("g")
    with quiet():
        fit = model.fit(recipe, data, seed=1)
        design = fit.sample.design
        assert sparse.issparse(design.x)
        dense = replace(design, x=design.x.toarray())
        expected = model.train(replace(fit.sample, design=dense), 1).predict(Rows(dense))[0]
    np.testing.assert_allclose(fit.predict(data)[".pred"], expected, atol=0.1)
    assert fit.extract_fit_engine().n_features_in_ == fit.sample.width
