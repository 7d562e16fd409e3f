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


def test_out_of_bag_is_what_fit_resamples_gives_however_the_work_is_cut(load, monkeypatch):
    air, flow = load("airquality"), rs.workflow("Ozone ~ Wind", rs.linear_reg())
    boots = rs.bootstraps(air, 12, seed=1)
    monkeypatch.setattr(overfitting, "_HELD_PREDICTIONS", 5 * len(air))

    with pytest.warns(rs.ResamplrWarning, match="missing") as seen:
        found = boots.optimism(flow, case_weights="Day")
    with pytest.warns(rs.ResamplrWarning):
        plain = boots.fit_resamples(flow, case_weights="Day").collect_metrics()

    assert len(seen) == 1
    assert list(found[".metric"])[1::5] == list(plain[".metric"])
    assert_close(list(found[".estimate"])[1::5], plain["mean"])


def test_folds_are_refused(load):
    with pytest.raises(rs.ArgumentError, match="from bootstraps"):
        rs.vfold_cv(load("mtcars")).optimism(rs.linear_reg(), "mpg ~ wt")
