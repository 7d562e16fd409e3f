import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import resamplr as rs
from resamplr.inference import overfitting
from tests.helpers import assert_close


@pytest.mark.parametrize(
    ("data", "formula", "model", "metric"),
    [
        ("mtcars", "mpg ~ .", rs.linear_reg(), rs.rmse),
        ("infert", "case ~ .", rs.logistic_reg(), rs.accuracy),
    ],
)
def test_the_estimates_are_those_written_out_in_r(data, formula, model, metric, load, stored):
    boots = rs.bootstraps(load(data), 40, apparent=True, seed=51)

    found = boots.optimism(model, formula, metrics=metric)

    assert list(found["n"]) == [1, 40, 40, 40, 40]
    assert_close(found[".estimate"], stored["optimistic"][metric.name])


def test_632_plus_sees_through_a_model_that_memorises_noise():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400), "y": rng.choice(["a", "b"], 400)})

    found = rs.bootstraps(data, 10, seed=1).optimism(
        KNeighborsClassifier(1), "y ~ x", metrics=rs.accuracy
    )

    estimates = dict(zip(found[".method"], found[".estimate"], strict=True))
    assert estimates["apparent"] == 1
    assert estimates[".632"] > 0.65
    assert estimates[".632+"] == pytest.approx(0.5, abs=0.06)


def test_out_of_bag_is_what_fit_resamples_gives(load):
    air, flow = load("airquality"), rs.workflow("Ozone ~ Wind", rs.linear_reg())
    boots = rs.bootstraps(air, 12, seed=1)

    with pytest.warns(rs.ResamplrWarning, match="missing") as seen:
        found = boots.optimism(flow, case_weights="Day")
    with pytest.warns(rs.ResamplrWarning):
        plain = boots.fit_resamples(flow, case_weights="Day").collect_metrics()

    assert len(seen) == 1
    assert list(found[".metric"])[1::5] == list(plain[".metric"])
    assert_close(list(found[".estimate"])[1::5], plain["mean"])


def test_a_random_model_gets_the_seeds_of_fit_resamples(load):
    boots = rs.bootstraps(load("mtcars"), 4, seed=1)
    flow, options = rs.workflow("mpg ~ .", rs.rand_forest(trees=5)), {"metrics": rs.mae, "seed": 2}

    plain = boots.fit_resamples(flow, **options).collect_metrics()

    assert_close(list(boots.optimism(flow, **options)[".estimate"])[1::5], plain["mean"])


def test_survival_is_scored_at_each_time(censored):
    boots = rs.bootstraps(censored, 10, seed=1)
    flow = rs.workflow("Surv(time, status) ~ x", rs.survival_reg())

    found = boots.optimism(flow, eval_time=[0.5, 1])
    plain = boots.fit_resamples(flow, eval_time=[0.5, 1]).collect_metrics()

    assert list(found[".eval_time"]) == [0.5] * 5 + [1] * 5
    assert_close(list(found[".estimate"])[1::5], plain["mean"])


def test_chance_keeps_each_censoring_weight_with_its_truth(censored):
    flow = rs.workflow("Surv(time, status) ~ x", rs.survival_reg())
    results = flow.fit_resamples(rs.apparent(censored), eval_time=1)
    rows, (metric,) = results.collect_predictions(), results.metrics
    alive, weights = (rows["time"] > 1).to_numpy(), rows[".weight_censored"].fillna(0).to_numpy()
    pairs = weights[:, None] * (alive[:, None] - rows[".pred_survival"].to_numpy()) ** 2

    found = metric.score(overfitting._no_information(results.blocks(0)[0].prediction))

    assert found == pytest.approx(pairs.mean())


def test_folds_are_refused(load):
    with pytest.raises(rs.ArgumentError, match="from bootstraps"):
        rs.vfold_cv(load("mtcars")).optimism(rs.linear_reg(), "mpg ~ wt")
