"""The survival forest: its splits, its curves, and what it makes of a known truth and of noise."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import resamplr as rs
from tests.helpers import assert_close

FORMULA = "Surv(time, status) ~ ."


def simulated(n, effect):
    rng = np.random.default_rng(2)
    x, g = rng.uniform(-1, 1, (3, n)), rng.integers(4, size=n)
    rate = np.exp(effect * (2 * np.abs(x[0]) + g % 2 - 1.5))
    time, end = rng.exponential(1 / rate), rng.exponential(3, n)
    columns = {"a": x[0], "b": x[1], "c": x[2], "g": np.array(list("pqrs"))[g]}
    return pd.DataFrame({"time": np.minimum(time, end), "status": time < end, **columns}), rate


def test_a_stump_has_the_best_log_rank_cut_and_kaplan_meier_leaves():
    data = simulated(60, 1)[0].assign(a=np.arange(60))[["time", "status", "a"]]
    spec = rs.rand_forest(trees=1).set_engine("aorsf", max_depth=1, min_bucket=1, replace=False)
    fit = spec.fit(FORMULA, data, seed=1)
    drawn = data[fit.engine.drawing.draws(fit.sample, range(1))[0][0] > 0]

    def censored(rows):
        return stats.CensoredData.right_censored(rows["time"], ~rows["status"])

    time, events = drawn["time"].to_numpy(), drawn["status"].to_numpy()
    hazard = (time[:, None] >= time) @ (events / (time[:, None] >= time).sum(axis=0))
    sizes = np.arange(1, len(drawn))
    cut = 1 + np.argmax((events - hazard).cumsum()[:-1] ** 2 / (sizes * sizes[::-1]))
    for leaf in (drawn[:cut], drawn[cut:]):
        found = fit.predict(leaf, "survival", eval_time=[0.2, 1])[".pred_survival"]
        assert_close(found, np.tile(stats.ecdf(censored(leaf)).sf.evaluate([0.2, 1]), len(leaf)))


def test_it_finds_what_a_cox_model_cannot():
    (data, rate), errors = simulated(3000, 1), []
    for spec in (rs.rand_forest(trees=60), rs.proportional_hazards()):
        fit = spec.fit(FORMULA, data[:2000], seed=1)
        found = fit.predict(data[2000:], "survival", eval_time=0.7)[".pred_survival"]
        errors.append(found - np.exp(-0.7 * rate[2000:]))
    assert abs(errors[0].mean()) < 0.02
    assert errors[0].std() < 0.6 * errors[1].std()


def test_noise_has_no_concordance():
    data, spec = simulated(1500, 0)[0], rs.rand_forest(trees=40)
    held_out = rs.vfold_cv(data, v=3, seed=1).fit_resamples(spec, FORMULA, seed=1)
    assert held_out.collect_metrics()["mean"][0] == pytest.approx(0.5, abs=0.03)
    out_of_bag = spec.fit(FORMULA, data, seed=1).butcher().glance()["oob_concordance"][0]
    assert out_of_bag == pytest.approx(0.5, abs=0.03)


def test_only_its_own_engine_takes_censored_times():
    data = simulated(60, 1)[0]
    with pytest.raises(rs.ResamplrError, match=r'set_engine\("logrank"\)'):
        rs.rand_forest(engine="ranger").fit(FORMULA, data)
    with pytest.raises(rs.ResamplrError, match="does not do regression"):
        rs.rand_forest(engine="aorsf").fit("time ~ a", data)
