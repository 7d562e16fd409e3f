"""Shuffling variables among held-out rows."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import resamplr as rs
from resamplr.explain.swaps import Swaps
from tests.helpers import assert_close, frame, quiet, render

FORMULA = "y ~ x + z + g + noise"
BY_NAME = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough"), Ridge()
)


def means(table):
    return dict(zip(table["variable"], table["mean"], strict=True))


def resampled(data, model=None, formula=FORMULA, **options):
    return rs.vfold_cv(data, v=4, seed=1).fit_resamples(
        model or rs.linear_reg(), formula, **options
    )


def test_the_loss_is_what_theory_says():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(6000, 3)), columns=["a", "b", "c"])
    data["y"] = 2 * data.a + data.b + rng.normal(size=6000)
    results = resampled(data, formula="y ~ .", metrics=rs.mse)
    found = results.permutation_importance(seed=1)
    assert list(found) == ["variable", ".metric", "mean", ".lower", ".upper"]
    theory = 2 * np.linalg.lstsq(data[["a", "b", "c"]], data.y)[0] ** 2 * data.var()[:3]
    np.testing.assert_allclose(found["mean"], theory, rtol=0.03, atol=0.01)
    joined = means(results.permutation_importance(groups={"both": ["a", "b"]}, seed=1))
    assert joined == pytest.approx({"both": 10, "c": 0}, rel=0.05, abs=0.01)


def flows(data):
    steps = rs.recipe(FORMULA, data).step_ns("x", deg_free=3).step_dummy("g")
    return {
        "spline": rs.workflow("y ~ ns(x, 3) + z * g + noise", rs.linear_reg()),
        "offset": rs.workflow("sales ~ x + days + offset(log(days))", rs.poisson_reg()),
        "recipe": rs.workflow(
            steps.step_normalize(rs.all_predictors()), rs.linear_reg(penalty=0.1)
        ),
        "components": rs.workflow(steps.step_pca("z", "noise", num_comp=1), rs.linear_reg()),
        "dropped": rs.workflow(steps.step_rm("noise"), rs.linear_reg()),
        "frame": rs.workflow(FORMULA, BY_NAME),
        "forest": rs.workflow("tier ~ x + z + g", rs.rand_forest(trees=10)),
        "boosting": rs.workflow(steps, rs.boost_tree(trees=5)),
        "two_part": rs.workflow(
            "I(sales * (z > 0)) ~ x | z", rs.poisson_reg().set_engine("hurdle")
        ),
        "mixed": rs.workflow("y ~ x + (1 | g)", rs.linear_reg().set_engine("lmer")),
        "tailored": rs.workflow("open ~ x + g", rs.logistic_reg()).add_tailor(
            rs.tailor().adjust_probability_calibration("logistic").adjust_equivocal_zone(0.1)
        ),
        "trials": rs.workflow("cbind(sales, days) ~ x + g", rs.logistic_reg()),
    }


NAMES = "spline offset recipe components dropped frame forest boosting two_part mixed tailored"


@pytest.mark.parametrize("name", [*NAMES.split(), "trials"])
def test_swapping_columns_equals_encoding_again(shops, name, monkeypatch):
    flow = flows(shops)[name]
    with quiet():
        results, fit = flow.fit_resamples(rs.vfold_cv(shops, v=3, seed=1)), flow.fit(shops, seed=1)
        quick = results.permutation_importance(2, seed=1), fit.partial_dependence(shops, "x")
        monkeypatch.setattr(Swaps, "_own_columns", lambda self, names: None)
        plain = results.permutation_importance(2, seed=1), fit.partial_dependence(shops, "x")
    for one, other in zip(quick, plain, strict=True):
        pd.testing.assert_frame_equal(one, other)
    assert set(quick[0]["variable"]) <= set(shops) and "x" in set(quick[0]["variable"])


def test_more_is_worse_for_every_metric_and_a_factor_counts_once(shops):
    found = resampled(shops, rs.logistic_reg(), "open ~ x + g + noise").permutation_importance(
        seed=1
    )
    assert list(found["variable"]) == ["x", "g", "noise"] * 3
    assert (found[found["variable"] == "x"][".lower"] > 0).all()


def test_seeds_fix_the_result_on_any_frame_and_any_workers(shops):
    spec = rs.rand_forest(trees=5)
    one = resampled(shops, spec).permutation_importance(seed=3)
    other = resampled(frame(shops, "polars"), spec).permutation_importance(seed=3, n_jobs=2)
    assert_close(one["mean"], other["mean"], 1e-12)


def test_an_overfitted_variable_earns_nothing(shops):
    rng, found = np.random.default_rng(1), []
    for seed in range(10):  # on its training rows, shuffling would cost it about 3.5
        data = shops.assign(noise=rng.normal(size=240))
        results = resampled(data, rs.nearest_neighbor(neighbors=1), "y ~ noise", metrics=rs.rmse)
        found.append(results.permutation_importance(seed=seed)["mean"][0])
    assert abs(np.mean(found)) < 0.1


@pytest.mark.parametrize("scheme", ["folds", "split", "loo"])
def test_intervals_of_noise_hold_zero(scheme):
    rng, held = np.random.default_rng(2), []
    for seed in range(4 if scheme == "loo" else 15):
        data = pd.DataFrame(rng.normal(size=(60 if scheme == "loo" else 200, 9))).add_prefix("v")
        data["y"] = 2 * data.v0 + rng.normal(size=len(data))
        run = {
            "folds": rs.vfold_cv(data, seed=seed).fit_resamples,
            "split": rs.initial_split(data, seed=seed).last_fit,
            "loo": rs.loo_cv(data, seed=seed).fit_resamples,
        }[scheme]
        found = run(rs.linear_reg(), "y ~ .", metrics=rs.rmse).permutation_importance(seed=seed)
        assert found["variable"][0] == "v0" and found[".lower"][0] > 0
        held += list((found[".lower"] <= 0) & (found[".upper"] >= 0))[1:]
    assert np.mean(held) >= 0.9


def test_a_variable_of_the_held_out_group_is_still_shuffled(shops):
    data = shops.assign(site=np.arange(240) % 8, level=np.arange(240) % 8 * 1.0)
    data["y"] += 3 * data["level"]
    results = rs.group_vfold_cv(data, "site", seed=1).fit_resamples(
        rs.linear_reg(), "y ~ x + level"
    )
    assert results.permutation_importance(seed=1, metrics=rs.rmse)["variable"][0] == "level"


def test_rows_with_gaps_are_left_out_of_both_sides(shops):
    data = shops.assign(z=shops.z.where(np.arange(240) % 7 > 0))
    with quiet():
        results = resampled(data, metrics=rs.rmse)
    assert abs(means(results.permutation_importance(seed=1))["noise"]) < 0.02


def test_a_shuffle_that_cannot_be_predicted_is_missing_and_noted(shops):
    data = shops.assign(start=shops.days - 1)
    results = resampled(data, formula="y ~ x + I(z / (days - start))", metrics=rs.rmse)
    with pytest.warns(rs.ResamplrWarning, match="Shuffling days"):
        found = results.permutation_importance(20, seed=1)
    assert np.isnan(means(found)["days"]) and means(found)["x"] > 1


def test_searches_need_one_candidate_and_nested_ones_use_their_choices(shops):
    flow, grid = rs.workflow(FORMULA, rs.linear_reg(penalty=rs.tune())), {"penalty": [0.01, 50]}
    tuned = flow.tune_grid(rs.vfold_cv(shops, v=3, seed=1), grid=grid, metrics=rs.rmse)
    with pytest.raises(rs.ArgumentError, match="several candidates"):
        tuned.permutation_importance()
    assert not tuned.permutation_importance(parameters={"penalty": 50})["mean"].any()
    folds = partial(rs.vfold_cv, v=3)
    nested = flow.tune_grid(rs.nested_cv(shops, folds, folds, seed=1), grid=grid, metrics=rs.rmse)
    expected = tuned.permutation_importance(parameters={"penalty": 0.01}, seed=1)
    pd.testing.assert_frame_equal(nested.permutation_importance(seed=1), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": 0}, "times"),
        ({"times": 10**9}, "limit"),
        ({"groups": ["x", "z"]}, "must be a dict"),
        ({"groups": {"both": ["x", "zz"]}}, "no such column"),
        ({"groups": {"x": ["z", "g"]}}, "another name"),
        ({"metrics": rs.accuracy}, "cannot score"),
    ],
)
def test_bad_arguments_are_refused(shops, options, message):
    with pytest.raises(rs.ResamplrError, match=message):
        resampled(shops).permutation_importance(**options)


def test_each_split_can_be_seen_and_drawn(shops):
    results = resampled(shops)
    each, whole = (results.permutation_importance(seed=1, summarize=s) for s in (False, True))
    assert_close(
        each.groupby([".metric", "variable"], sort=False)[".estimate"].mean(), whole["mean"]
    )
    assert render(rs.autoplot(each)) and render(rs.vip(whole))


def test_the_last_fit_is_used_as_it_is_with_any_metric(shops, monkeypatch):
    last = rs.initial_split(shops, seed=1).last_fit(rs.linear_reg(), FORMULA)
    monkeypatch.setattr(type(last.final.model), "train", None)
    assert last.permutation_importance(metrics=rs.mae, seed=1)["variable"][0] == "x"


def test_a_fairness_metric_finds_its_column_in_results_that_lacked_it(shops):
    last = rs.initial_split(shops, seed=1).last_fit(rs.logistic_reg(), "open ~ x + g")
    parity = rs.demographic_parity("g")
    own = parity(
        last.extract_workflow().augment(shops.iloc[last.rset[0].out_id]), "open", ".pred_class"
    )

    shuffled = last.permutation_importance(metrics=parity, seed=1)
    limits = last.int_pctl(metrics=parity, times=50, seed=1)

    assert shuffled["variable"].tolist() == ["x", "g"]  # without g, the groups are treated alike
    assert limits[".lower"].item() < own[".estimate"].item() < limits[".upper"].item()
