"""Assessment sets of a few rows are pooled, and neither flatter nor slander a model."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet


def noise(n, seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(n, 3)), columns=["a", "b", "y"])
    return data.assign(kind=random.choice(["u", "v"], n), signal=data["a"] + data["y"])


def means(results):
    table = results.collect_metrics()
    return dict(zip(table[".metric"], table["mean"], strict=True))


@pytest.mark.parametrize("rows", [1, 2, 4])
def test_tiny_slices_are_scored_as_one(backend, rows):
    slices = rs.sliding_window(frame(noise(50, 1), backend), lookback=19, assess_stop=rows)
    results = slices.fit_resamples(rs.linear_reg(), "signal ~ a", metrics=[rs.rmse, rs.rsq])
    held_out = results.collect_predictions()

    assert "pooled" in repr(results)
    for metric in (rs.rmse, rs.rsq):
        expected = metric.vec(held_out["signal"], held_out[".pred"])
        assert means(results)[metric.name] == pytest.approx(expected)


def test_sets_of_five_rows_are_scored_one_by_one_and_tiny_ones_on_request():
    data = noise(40, 1)
    five, four = (
        rs.vfold_cv(data, v=v, seed=1).fit_resamples(rs.linear_reg(), "signal ~ a", metrics=rs.mae)
        for v in (8, 10)
    )
    each = four.collect_metrics(summarize=False, pooled=False)

    assert len(five.collect_metrics(summarize=False)) == 8
    assert len(each) == 10
    assert_close([each[".estimate"].mean()], four.collect_metrics()["mean"])


@pytest.mark.parametrize(
    "scheme", [rs.loo_cv, partial(rs.vfold_cv, v=12), partial(rs.mc_cv, prop=0.9)]
)
@pytest.mark.parametrize("model", [rs.logistic_reg(), rs.null_model()], ids=["glm", "null"])
def test_a_constant_model_has_half_the_area(scheme, model):
    results = scheme(noise(36, 2), seed=1).fit_resamples(model, "kind ~ 1", metrics=rs.roc_auc)

    assert means(results)["roc_auc"] == 0.5


def test_noise_has_half_the_area_under_leave_one_out():
    with quiet():
        areas = [
            means(rs.loo_cv(noise(40, k)).fit_resamples(rs.logistic_reg(), "kind ~ a"))["roc_auc"]
            for k in range(200)
        ]

    assert np.mean(areas) == pytest.approx(0.5, abs=0.05)


def test_a_constant_model_of_trials_has_half_the_area():
    wins = np.random.default_rng(1).binomial(6, 0.4, 30)
    splits = rs.loo_cv(pd.DataFrame({"wins": wins, "losses": 6 - wins}))
    results = splits.fit_resamples(rs.logistic_reg(), "cbind(wins, losses) ~ 1")

    assert means(results)["roc_auc"] == pytest.approx(0.5)


def test_levelling_keeps_the_predictions_and_a_real_signal():
    data = noise(60, 4).assign(high=lambda d: d["signal"] > 0)
    results = rs.loo_cv(data, seed=1).fit_resamples(rs.logistic_reg(), "high ~ a")
    first = results.collect_predictions().iloc[0]
    refit = rs.logistic_reg().fit("high ~ a", data.drop(index=first[".row"]))

    assert means(results)["roc_auc"] > 0.7
    assert_close(
        [first[".pred_TRUE"]], refit.predict(data.iloc[[first[".row"]]], "prob").iloc[:, 1]
    )


def test_the_error_of_a_pooled_score_comes_from_its_rows():
    data, lasso = noise(40, 5), rs.linear_reg(penalty=rs.tune())
    penalties = np.linspace(0.01, 1, 30)
    results = rs.loo_cv(data).tune_grid(
        lasso, "signal ~ a", grid={"penalty": penalties}, metrics=rs.mae
    )
    held_out = results.collect_predictions()
    errors = (held_out["signal"] - held_out[".pred"]).abs().groupby(held_out["penalty"])
    best = errors.mean().idxmin()
    near = errors.mean() <= errors.mean()[best] + errors.sem()[best]

    assert results.select_by_one_std_err("-penalty")["penalty"].item() == near[near].index.max()


def test_a_race_of_single_rows_drops_the_bad_and_seldom_the_equal():
    lasso, lost = rs.linear_reg(penalty=rs.tune()), []
    for seed in range(12):
        data = noise(80, seed).assign(signal=lambda d: 2 * d["a"] + d["y"])
        race = rs.loo_cv(data, seed=1).tune_race_anova(
            lasso, "signal ~ a", grid={"penalty": [0.001, 0.05, 9]}, metrics=rs.rmse, seed=1
        )
        counts = race.collect_metrics(all_configs=True)["n"]
        assert counts[2] < 80
        lost.append(counts[:2].min() < 80)

    assert np.mean(lost) < 0.5
