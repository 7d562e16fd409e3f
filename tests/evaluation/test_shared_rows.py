"""Whatever ranks candidates does so on the same rows, and on one scale."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet

LM = {"lm": rs.linear_reg()}
FORMULAS = {"honest": "y ~ x", "lucky": "y ~ gappy + I(x > 0)"}


def table(n=160, seed=3):
    """`gappy` is noise, and is missing wherever y is hard to predict."""
    random = np.random.default_rng(seed)
    x, noise, other = random.normal(size=(3, n))
    gappy = np.where(np.abs(noise) < 0.5, other, np.nan)
    return pd.DataFrame({"x": x, "gappy": gappy, "other": other, "y": 20 + x + noise})


def rmse_on_complete_rows(results, data):
    held_out = results.collect_predictions()
    rows = pd.DataFrame({name: held_out[name].to_list() for name in held_out.columns})
    rows = rows[data["gappy"].notna().to_numpy()[rows[".row"]]]
    return ((rows["y"] - rows[".pred"]) ** 2).groupby(rows["id"]).mean().pow(0.5).mean()


def test_a_set_is_ranked_on_the_rows_that_all_scored_and_says_how_many_are_left_out(backend):
    data = table()
    folds = rs.vfold_cv(frame(data, backend), v=4, seed=1)
    with quiet():
        results = rs.workflow_set(FORMULAS, LM).fit_resamples(folds, metrics=rs.rmse)
    alone = folds.fit_resamples(rs.linear_reg(), "y ~ x", metrics=rs.rmse)

    with pytest.warns(rs.ResamplrWarning, match=f"leaves out {data['gappy'].isna().sum()} of 160"):
        ranks = results.rank_results()

    assert list(ranks["wflow_id"]) == ["honest_lm", "lucky_lm"]
    assert f"{ranks['mean'][0]:.4g}" in repr(results)
    assert ranks["mean"][0] == pytest.approx(rmse_on_complete_rows(alone, data))
    with pytest.warns(rs.ResamplrWarning, match="scored on different rows"):
        assert results.collect_metrics()["mean"][0] == alone.collect_metrics()["mean"][0]


@pytest.mark.parametrize("scheme", [partial(rs.vfold_cv, v=8), rs.loo_cv, rs.bootstraps])
@pytest.mark.parametrize("search", [rs.tune_grid, rs.tune_race_anova])
def test_every_choice_is_made_on_shared_rows(scheme, search):
    with quiet():
        results = search(rs.workflow_set(FORMULAS, LM), scheme(table(), seed=1), metrics=rs.rmse)

        assert results.select_best()["wflow_id"].item() == "honest_lm"
        assert results.show_best()["wflow_id"][0] == "honest_lm"
        assert results.fit_best().tidy()["term"].tolist() == ["(Intercept)", "x"]
        assert repr(results).index("honest") < repr(results).index("lucky")


@rs.recipe_step
def step_hide(x, hidden=False):
    """If `hidden`, predict worse, and skip the rows whose x is rounded."""
    return lambda new: np.where(new == new.round(2), np.nan, np.sign(new)) if hidden else new


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("search", [rs.tune_grid, rs.tune_race_anova])
def test_a_setting_cannot_win_a_search_by_skipping_rows(search, nested):
    data, folds = table(400), partial(rs.vfold_cv, v=6)
    data["x"] = data["x"].where(data["gappy"].notna(), data["x"].round(2))
    recipe = step_hide(rs.recipe("y ~ x", data), "x", hidden=rs.tune())
    rset = rs.nested_cv(data, folds, folds, seed=1) if nested else folds(data, seed=1)
    with quiet():
        results = search(rs.linear_reg(), recipe, rset, grid={"hidden": [False, True]}, seed=1)

        assert not results.select_best()["hidden"].item()


def test_learning_curves_are_drawn_on_shared_rows():
    with quiet():
        curve = rs.learning_curve(
            table(), rs.workflow_set(FORMULAS, LM), props=0.7, times=8, metrics=rs.rmse, seed=1
        )
        honest, lucky = curve.collect_metrics()["mean"]

    assert honest < lucky < 0.9


def test_a_candidate_that_fails_ranks_last_and_takes_no_rows_from_the_others():
    data = table().assign(once=lambda d: np.where(d.index < 2, d["other"], np.nan))
    folds = rs.manual_rset(
        [
            rs.make_splits({"analysis": range(80), "assessment": range(80, 160)}, data),
            rs.make_splits({"analysis": range(80, 160), "assessment": range(80)}, data),
        ],
        ids=["A", "B"],
    )
    alone = folds.fit_resamples(rs.linear_reg(), "y ~ x", metrics=rs.rmse).collect_metrics()
    with quiet():
        flows = rs.workflow_set({"broken": "y ~ once", "honest": "y ~ x"}, LM)
        ranks = flows.fit_resamples(folds, metrics=rs.rmse).rank_results()

    assert list(ranks["wflow_id"]) == ["honest_lm", "broken_lm"]
    assert_close(ranks["mean"][:1], alone["mean"])


@pytest.mark.parametrize("verb", [rs.rank_results, rs.show_best, rs.fit_best, rs.autoplot])
@pytest.mark.parametrize("save_pred", [True, False])
def test_outcomes_on_two_scales_are_refused_by_name(verb, save_pred):
    data, control = table(), rs.control_resamples(save_pred=save_pred)
    logged = rs.recipe("y ~ other", data).step_log("y")
    for other, name in [("sqrt(y) ~ other", r"y and sqrt\(y\)"), (logged, "two scales")]:
        flows = rs.workflow_set({"plain": "y ~ x", "other": other}, LM)
        results = flows.fit_resamples(rs.vfold_cv(data, seed=1), control=control)

        assert "other_lm" in repr(results)
        with pytest.raises(rs.DataError, match=name):
            verb(results)


def test_one_outcome_under_two_spellings_can_be_ranked():
    data = table().assign(z=lambda d: (d["y"] > 20).astype(int))
    flows = rs.workflow_set(["z ~ x", "factor(z) ~ other", "I(y > 20) ~ 1"], rs.logistic_reg())

    assert flows.fit_resamples(rs.vfold_cv(data, v=4, seed=1)).rank_results()["rank"].max() == 3


def test_scores_under_different_weights_are_not_compared():
    data = table().assign(w=np.arange(160) % 5 + 1)
    folds = rs.vfold_cv(data, v=4, seed=1)
    plain, weighted, fit_only = (
        folds.fit_resamples(rs.linear_reg(), "y ~ x", case_weights=weights)
        for weights in (None, "w", rs.importance_weights("w"))
    )

    assert len(rs.compare_models(plain, fit_only)) == 2
    with pytest.raises(rs.DataError, match="different case weights"):
        rs.compare_models(plain, weighted)


def test_ranking_on_shared_rows_says_when_it_needs_the_predictions():
    control, folds = rs.control_grid(save_pred=False), rs.vfold_cv(table(), v=4, seed=1)
    even = rs.workflow_set(["y ~ other", "y ~ x"], LM).fit_resamples(folds, control=control)
    with quiet():
        uneven = rs.workflow_set(FORMULAS, LM).fit_resamples(folds, control=control)

    assert even.rank_results()["wflow_id"][0] == "formula_2_lm"
    with pytest.raises(rs.ArgumentError, match="save_pred=False"):
        uneven.rank_results()
