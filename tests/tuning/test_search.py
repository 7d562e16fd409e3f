import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import resamplr as rs
from tests.helpers import assert_close, frame, reference

R = reference("tuning")
FORMULA = "y ~ a + b + c"
LASSO = rs.workflow(FORMULA, rs.linear_reg(penalty=rs.tune()))


class Fragile(RegressorMixin, BaseEstimator):
    """Predicts `slope` times its second column. With a slope of 1, it fails on one fold."""

    def __init__(self, slope=0, fails_without=None):
        self.slope, self.fails_without = slope, fails_without

    def fit(self, x, y):
        if self.slope == 1 and self.fails_without not in y:
            raise ValueError("no luck")
        return self

    def predict(self, x):
        return self.slope * x[:, 1]


def assert_matches(found, expected):
    assert list(found.columns) == list(expected)
    for name, values in expected.items():
        values = values if isinstance(values, list) else [values]
        if isinstance(values[0], str):
            assert list(found[name]) == values
        else:
            assert_close(found[name], values)


def test_summaries_and_choices_are_those_of_tune(backend):
    ames = rs.datasets.ames(backend=backend)
    curves = (
        rs.recipe("Sale_Price ~ Latitude + Longitude + Gr_Liv_Area", ames)
        .step_ns("Latitude", deg_free=rs.tune("lat"))
        .step_ns("Longitude", deg_free=rs.tune("lon"))
    )
    results = rs.vfold_cv(ames, v=5, seed=21).tune_grid(
        rs.linear_reg(),
        curves,
        grid={"lon": [12, 2, 5], "lat": [1, 20, 3, 8]},
        metrics=[rs.rmse, rs.rsq, rs.mpe],
    )
    assert_matches(results.collect_metrics(), R["metrics"])
    for metric, expected in R["choices"].items():
        assert_matches(results.show_best(metric=metric), expected["shown"])
        assert_matches(results.select_best(metric=metric), expected["best"])
        simplest = results.select_by_one_std_err("lon", rs.desc("lat"), metric=metric)
        assert_matches(simplest, expected["one_se"])
        near = results.select_by_pct_loss("lat", "lon", metric=metric, limit=5)
        assert_matches(near, expected["pct"])
    assert_close(results.fit_best().predict(ames.head(6))[".pred"], R["predictions"])


def test_a_wrapped_pipeline_gives_the_scores_of_grid_search(curved):
    folds = rs.vfold_cv(curved, v=4, seed=1)
    tuned = make_pipeline(StandardScaler(), Ridge(alpha=rs.tune("alpha")))
    results = rs.tune_grid(tuned, FORMULA, folds, grid={"alpha": [0.1, 10, 99]}, metrics=rs.mae)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()),
        {"ridge__alpha": [0.1, 10, 99]},
        cv=folds,
        scoring="neg_mean_absolute_error",
    ).fit(curved[["a", "b", "c"]].to_numpy(), curved["y"].to_numpy())
    assert_close(results.collect_metrics()["mean"], -search.cv_results_["mean_test_score"])


def test_each_candidate_scores_as_it_does_alone_and_recipes_are_shared(curved):
    prepared = []

    class Counted(FunctionTransformer):
        def fit(self, x, y=None):
            prepared.append(len(x))
            return super().fit(x, y)

    recipe = (
        rs.recipe(FORMULA, curved).step_ns("a", deg_free=rs.tune()).step_sklearn(Counted(), "b")
    )
    flow = rs.workflow(recipe, rs.nearest_neighbor(neighbors=rs.tune()))
    folds = rs.vfold_cv(curved, v=3, seed=1)
    results = flow.tune_grid(folds, grid={"deg_free": [4, 2], "neighbors": [3, 9, 5]})
    assert len(prepared) == 2 * 3
    every = results.collect_metrics()
    assert list(every[".config"])[::2] == [f"pre{p}_mod{m}_post0" for p in "12" for m in "123"]
    for row in range(0, len(every), 2):
        alone = flow.finalize_workflow(every[row : row + 1]).fit_resamples(folds)
        assert_close(alone.collect_metrics()["mean"], every["mean"][row : row + 2])


def test_any_objects_are_tuned_flat_and_come_back_whole(curved):
    folds = rs.vfold_cv(curved, v=3, seed=1)
    tree = DecisionTreeRegressor(max_depth=rs.tune(), max_features=rs.tune())
    grid = {"max_depth": [None, 4], "max_features": [1, 1.0]}
    results = folds.tune_grid(tree, FORMULA, grid=grid, metrics=rs.rmse, seed=1)
    assert list(results.collect_metrics()["max_depth"]) == ["None", "None", "4", "4"]
    chosen = rs.finalize_model(tree, results.select_best()).settings()
    assert type(chosen["max_features"]) is float

    scalers = [StandardScaler(), MinMaxScaler(), FunctionTransformer(lambda x: x / 1e3)]
    pipeline = make_pipeline(StandardScaler(), Ridge(alpha=30))
    pipeline.steps[0] = ("scaler", rs.tune())
    results = folds.tune_grid(pipeline, FORMULA, grid={"scaler": scalers}, metrics=rs.rmse)
    assert next(iter(results.collect_predictions()["scaler"])) == "StandardScaler()"
    assert "0x" not in repr(results)
    fit = results.fit_best(parameters=results.select_best())
    assert isinstance(fit.extract_fit_engine()[0], StandardScaler)


def test_every_form_of_grid_gives_the_same_results(curved, backend):
    folds, values = rs.vfold_cv(curved, v=3, seed=1), [0.001, 0.01, 0.1]
    expected = LASSO.tune_grid(folds, grid={"penalty": values}).collect_metrics()
    for options in (
        {"grid": {"penalty": np.array(values[::-1])}},
        {"grid": frame({"penalty": values}, backend)},
        {"grid": [{"penalty": value} for value in values]},
        {"grid": rs.grid_regular(rs.penalty((-3, -1)))},
        {"grid": 3, "param_info": rs.penalty((-3, -1))},
    ):
        assert LASSO.tune_grid(folds, **options).collect_metrics().equals(expected)
    with pytest.warns(rs.ResamplrWarning, match="repeats 3 rows"):
        twice = LASSO.tune_grid(folds, grid=frame({"penalty": values * 2}, backend))
    assert pickle.loads(pickle.dumps(twice)).collect_metrics().equals(expected)


def test_a_number_of_candidates_sizes_mtry_and_classes_rank_by_roc_auc(curved):
    forest = rs.rand_forest(mtry=rs.tune(), trees=3)
    results = rs.vfold_cv(curved, v=2, seed=1).tune_grid(forest, "kind ~ a + b + c", seed=1)
    best = results.show_best()
    assert sorted(best["mtry"]) == [1, 2, 3]
    assert set(best[".metric"]) == {"roc_auc"}
    assert list(best["mean"]) == sorted(best["mean"], reverse=True)


def test_a_candidate_that_failed_on_some_splits_does_not_win_unseen(curved):
    fragile = Fragile(slope=rs.tune(), fails_without=curved["y"][0])
    with pytest.warns(rs.ResamplrWarning, match="1 of 8 fits failed"):
        results = rs.vfold_cv(curved, v=4, seed=1).tune_grid(
            fragile, FORMULA, grid={"slope": [0.1, 1]}, metrics=rs.rmse
        )
    with pytest.warns(rs.ResamplrWarning, match="better mean rmse, but on 3 of 4"):
        assert list(results.show_best()["n"]) == [4, 3]


def test_leave_one_out_is_pooled_and_takes_its_standard_error_from_the_rows(curved):
    results = LASSO.tune_grid(
        rs.loo_cv(curved[:40], seed=1), metrics=rs.rmse, grid={"penalty": [5, 0.01]}
    )
    assert results.select_best()["penalty"].item() == 0.01
    assert results.select_by_one_std_err("-penalty")["penalty"].item() == 0.01


def test_fit_best_leaves_out_rows_that_were_held_back(curved):
    grid = {"penalty": [0.01, 0.1]}
    split = rs.initial_validation_split(curved, seed=1)
    results = LASSO.tune_grid(split.validation_set(), grid=grid)
    assert results.fit_best().n == 72
    assert results.fit_best(add_validation_set=True).n == 96
    inner = rs.nested_cv(curved, rs.vfold_cv(curved, v=3), rs.vfold_cv).inner_resamples[0]
    assert LASSO.tune_grid(inner, grid=grid).fit_best().n == 80


def test_plain_results_can_be_shown_fitted_and_taken_apart(curved):
    recipe, spec = rs.recipe(FORMULA, curved).step_center("a"), rs.linear_reg()
    results = rs.vfold_cv(curved, v=3, seed=1).fit_resamples(spec, recipe)
    assert_close(results.show_best()["mean"], results.collect_metrics()["mean"][:1])
    assert list(results.select_best().columns) == [".config"]
    assert results.extract_preprocessor() is recipe
    assert results.extract_spec_parsnip() is spec
    fit = results.fit_best()
    assert fit.extract_fit_parsnip().n == 120
    assert abs(fit.extract_recipe().bake(curved)["a"].mean()) < 1e-12
    split = rs.initial_split(curved, seed=1)
    final = results.extract_workflow().last_fit(split)
    assert final.extract_recipe(estimated=False) is recipe
    assert abs(final.extract_recipe().bake(split.training())["a"].mean()) < 1e-12
    assert final.extract_fit_engine().nobs == 90


def test_a_set_tunes_each_workflow_over_its_own_parameters(curved):
    models = {
        "lm": rs.linear_reg(),
        "lasso": LASSO.model,
        "knn": rs.nearest_neighbor(neighbors=rs.tune()),
    }
    flows, folds = rs.workflow_set(FORMULA, models), rs.vfold_cv(curved, v=3, seed=1)
    grid = {"penalty": [0.01, 0.3], "neighbors": [1, 7]}
    results = flows.workflow_map("tune_grid", resamples=folds, grid=grid)
    every = results.collect_metrics()
    assert list(every["wflow_id"])[::2] == ["lm", "lasso", "lasso", "knn", "knn"]
    own = {"lasso": {"penalty": grid["penalty"]}, "knn": {"neighbors": grid["neighbors"]}}
    assert folds.tune_grid(flows, grid=own).collect_metrics().equals(every)
    alone = LASSO.tune_grid(folds, grid=own["lasso"])
    lasso = results.extract_workflow_set_result("lasso")
    assert lasso.collect_metrics().equals(alone.collect_metrics())
    assert lasso.collect_predictions().equals(alone.collect_predictions())
    best = results.select_best()
    assert best["wflow_id"].item() == next(iter(results.rank_results()["wflow_id"]))
    for fit in (results.fit_best(), results.fit_best(parameters=results.show_best(n=1))):
        again = results.extract_workflow(best["wflow_id"].item()).finalize_workflow(best)
        assert fit.predict(curved).equals(again.fit(curved).predict(curved))


def test_a_tensor_rank_is_tuned_through_the_same_verbs():
    rng = np.random.default_rng(1)
    factors = [rng.normal(size=(size, 2)) for size in (12, 6, 5)]
    x = np.einsum("ir,jr,kr->ijk", *factors) + rng.normal(scale=0.05, size=(12, 6, 5))
    i, j, k = np.indices(x.shape).reshape(3, -1)
    cells = frame({"i": i, "j": j, "k": k, "value": x.ravel()}, "pandas")
    results = rs.vfold_cv(cells, v=3, seed=1).tune_grid(
        rs.tensor.parafac(rank=rs.tune()), "value ~ i * j * k", grid={"rank": [1, 2]}, seed=1
    )
    assert results.select_best()["rank"].item() == 2


def test_a_networks_rotation_is_tuned_through_the_same_verbs(backend):
    codes, entry = ["Plan", "Practice", "Struggle", "Help", "Insight"], ["Writer", "Week"]
    spec = rs.ena.ena_model(codes, entry, entry, 3, rotation=rs.tune())
    rotations = [rs.ena.formula_rotation("y ~ Week"), rs.ena.svd_rotation()]
    units = spec.update(rotation=rotations[0]).accumulate(rs.datasets.diary(backend=backend))
    folds = rs.vfold_cv(units, v=3, seed=1)
    results = spec.tune_grid(folds, grid={"rotation": rotations})
    assert next(iter(results.show_best("variance_explained")["rotation"])) == "svd_rotation()"
    chosen = spec.finalize_model(results.select_best("variance_explained"))
    assert chosen.rotation is rotations[1]
    assert_close(
        chosen.fit_resamples(folds).collect_metrics()["mean"], results.collect_metrics()["mean"][2:]
    )


def test_bad_input_is_refused_with_the_fix(curved, backend):
    folds = rs.vfold_cv(curved, v=3, seed=1)
    both = rs.workflow(FORMULA, rs.linear_reg(penalty=rs.tune(), mixture=rs.tune()))
    twins = rs.linear_reg(penalty=rs.tune("x"), mixture=rs.tune("x"))
    spline = rs.recipe(FORMULA, curved).step_ns("a", deg_free=rs.tune())
    results = LASSO.tune_grid(folds, grid={"penalty": [0.01, 0.1]})
    for call, message in [
        (lambda: LASSO.fit_resamples(folds), "'penalty' is still tune"),
        (lambda: LASSO.fit(curved), "finalize_workflow"),
        (lambda: folds.fit_resamples(rs.linear_reg(), spline), r"deg_free.*tune\(\)"),
        (lambda: LASSO.tune_grid(folds, grid={"penality": [1]}), "Did you mean 'penalty'"),
        (lambda: both.tune_grid(folds, grid={"penalty": [1]}), "'mixture' is marked"),
        (lambda: LASSO.tune_grid(folds, grid={"penalty": []}), "no values"),
        (lambda: LASSO.tune_grid(folds, grid={"penalty": [-1]}), "`penalty` must"),
        (
            lambda: LASSO.tune_grid(folds, grid=frame({"penalty": [0.1, None]}, backend)),
            "missing value",
        ),
        (lambda: LASSO.tune_grid(folds, grid={"penalty": range(10**9)}), "past the limit"),
        (lambda: LASSO.tune_grid(folds, grid={"penalty": rs.penalty()}), "param_info"),
        (lambda: LASSO.tune_grid(folds, grid=[0.1, 1]), "must be a dict"),
        (lambda: LASSO.tune_grid(folds, grid=0), "at least 1"),
        (lambda: LASSO.tune_grid(folds, param_info=rs.mixture()), "not marked"),
        (lambda: LASSO.tune_grid(curved), "needs one rset"),
        (lambda: folds.tune_grid(twins, FORMULA), "More than one tune"),
        (lambda: folds.tune_grid(rs.linear_reg(), FORMULA, grid={"penalty": 1}), "penalty=rs.tune"),
        (lambda: folds.tune_grid(Ridge(alpha=rs.tune()), FORMULA), "no usual range"),
        (lambda: folds.tune_grid(rs.linear_reg(penalty=rs.tune("n")), FORMULA), "column of the"),
        (lambda: results.select_best(metric="mae"), "'rmse', 'rsq'"),
        (lambda: results.select_by_one_std_err(), "Name the parameters"),
        (lambda: results.select_by_one_std_err("rmse"), "cannot be 'rmse'"),
        (lambda: LASSO.finalize_workflow(results), "Call select_best"),
        (lambda: LASSO.finalize_workflow(results.show_best()), "has 2 rows"),
        (lambda: LASSO.finalize_workflow({"penality": 1}), "Did you mean"),
        (lambda: results.fit_best().extract_recipe(), "not a recipe"),
        (lambda: rs.extract_fit_parsnip(LASSO), "needs a fit"),
        (lambda: rs.show_best(results.collect_metrics()), "needs the results"),
    ]:
        with pytest.raises(rs.ResamplrError, match=message):
            call()
    with pytest.warns(rs.ResamplrWarning, match="Nothing is marked"):
        assert len(folds.tune_grid(rs.linear_reg(), FORMULA).collect_metrics()) == 2
