"""Lags and windows: right values, and no outcome from after a forecast's origin."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet

BY = {"index": "t", "group": "g"}
LM = rs.linear_reg()


def panel(groups=6, times=20):
    random = np.random.default_rng(1)
    data = pd.DataFrame(
        {"t": np.arange(times).repeat(groups), "g": list("abcdef"[:groups]) * times}
    )
    walk = random.normal(size=(times, groups)).cumsum(axis=0).ravel()
    return data.assign(x=random.normal(size=len(data)), y=walk + 50)


def start(data):
    return rs.recipe("y ~ .", data).update_role("t", "g", new_role="id")


def earlier(data, name, lag):
    moved = data[["t", "g", name]].assign(t=data["t"] + lag)
    return data[["t", "g"]].merge(moved, how="left")[name].to_numpy()


def full(data, lag=2):
    recipe = start(data).step_normalize("x").step_lag("y", "x", lag=[lag, lag + 1], **BY)
    return recipe.step_window("y", lag=lag, **BY).step_window("x", names="smooth", size=2, **BY)


def test_lags_follow_groups_through_gaps_and_disorder(backend):
    data = panel().sample(frac=0.8, random_state=1)
    baked = start(frame(data, backend)).step_lag("y", "x", lag=[1, 3], **BY).prep().juice()
    for name in "xy":
        for lag in (1, 3):
            assert_close(baked[f"lag_{lag}_{name}"], earlier(data, name, lag))


@pytest.mark.parametrize("na_rm", [True, False])
@pytest.mark.parametrize("statistic", ["mean", "median", "max", "min", "sum", "prod", "sd", "var"])
def test_windows_trail_and_leave_out_the_own_outcome(statistic, na_rm):
    data = panel().sample(frac=0.8, random_state=1)
    baked = start(data).step_window("x", "y", statistic=statistic, na_rm=na_rm, **BY).prep().juice()
    for name, made, lags in [("x", "x", (0, 1, 2)), ("y", f"{statistic}_3_y", (1, 2, 3))]:
        window = pd.DataFrame({lag: earlier(data, name, lag) for lag in lags})
        found = getattr(window, statistic.replace("sd", "std"))(axis=1, skipna=na_rm)
        assert_close(baked[made], found.where(window.notna().any(axis=1)))
    assert_close(baked["y"], data["y"])


@pytest.mark.parametrize("freq", ["D", "W", "MS", "ME", "QE", "YS", "h", "15min"])
@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_dates_go_at_their_own_spacing(freq, zone):
    days = pd.date_range("2021-03-25", periods=9, freq=freq, tz=zone)
    data = pd.DataFrame({"t": days, "y": np.arange(9.0)}).drop(4)
    prepared = rs.recipe("y ~ t", data).step_lag("y", index="t").prep(data[:-1])
    assert_close(prepared.juice()["lag_1_y"], [None, 0, 1, 2, None, 5, 6])
    assert_close(prepared.bake(data[["t"]][-1:])["lag_1_y"], [7])


def test_without_an_index_a_predictor_lags_by_rows_as_in_r():
    data = pd.DataFrame({"x": [1, 2, 3], "k": list("aba"), "y": 1.0})
    prepared = rs.recipe("y ~ .", data).step_lag("x", default=0).step_lag("k").prep()
    with pytest.warns(rs.ResamplrWarning, match="Name an `index`"):
        baked = prepared.bake(data)
    assert baked["lag_1_x"].tolist() == [0, 1, 2]
    assert baked["lag_1_k"].tolist()[1:] == ["a", "b"]
    assert prepared.bake(data.assign(x=[4, 5, 6], k="b"))["lag_1_x"].tolist() == [3, 4, 5]


SCHEMES = {
    "period": lambda d: rs.sliding_period(d, "t", lookback=9, assess_stop=2, step=4),
    "gap": lambda d: rs.sliding_period(d, "t", lookback=9, assess_start=2, assess_stop=2, step=4),
    "rolling": lambda d: rs.rolling_origin(d, initial=60, assess=12, skip=23),
    "panel": lambda d: rs.panel_cv(d, "t", "g", v=2, assess_stop=2, skip=10, step=5, seed=1),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_outcome_after_the_origin_changes_a_prediction(scheme, backend):
    data = panel()

    def predictions(rows, k):
        rows = frame(rows, backend)
        with quiet():
            results = SCHEMES[scheme](rows)[[k]].fit_resamples(LM, full(rows))
        return floats(results.collect_predictions()[".pred"])

    for k, split in enumerate(SCHEMES[scheme](data)):
        origin, before = split.analysis()["t"].max(), predictions(data, k)
        assert not np.isnan(before).any()
        later = data.assign(y=data["y"].mask(data["t"] > origin, data["y"] * -9))
        np.testing.assert_array_equal(predictions(later, k), before)


def test_groups_never_fitted_on_look_back_to_their_own_rows():
    data = panel()
    by_hand = data.assign(lag=earlier(data, "y", 2), twice=earlier(data, "y", 3))
    recipe = start(data).step_lag("y", lag=2, **BY).step_lag("lag_2_y", **BY)
    with quiet():
        ours = SCHEMES["panel"](data).fit_resamples(LM, recipe)
        theirs = SCHEMES["panel"](by_hand).fit_resamples(LM, "y ~ x + lag + twice")
    assert_close(ours.collect_predictions()[".pred"], theirs.collect_predictions()[".pred"])


@pytest.mark.parametrize("by", [BY, {}])
def test_predict_agrees_with_last_fit_and_needs_no_outcome(by, backend):
    data = frame(panel(groups=1, times=40), backend)
    split = rs.initial_time_split(data, prop=0.9)
    recipe = start(data).step_log("y").step_lag("y", lag=4, **by).step_window("y", lag=5, **by)
    with quiet():
        last = split.last_fit(LM, recipe)
    fit = pickle.loads(pickle.dumps(last.extract_workflow().butcher()))
    found = fit.predict(split.testing()[["t", "g", "x"]])[".pred"]
    assert not np.isnan(floats(found)).any()
    assert_close(found, last.collect_predictions()[".pred"])


def test_a_lag_shorter_than_the_horizon_is_refused():
    data = panel()
    flow = rs.workflow(full(data, lag=1), LM)
    for scheme in SCHEMES.values():
        with pytest.raises(rs.ArgumentError, match="as in lag=2"):
            flow.fit_resamples(scheme(data))
    with pytest.raises(rs.ArgumentError, match="as in lag=5"):
        flow.last_fit(rs.initial_time_split(data, index="t"))
    with quiet():
        fit = flow.fit(data[data["t"] < 17])
    with pytest.raises(rs.ArgumentError, match="as in lag=3"):
        fit.predict(data[data["t"] >= 17])


@pytest.mark.parametrize("scheme", [rs.vfold_cv, rs.bootstraps, rs.loo_cv, rs.mc_cv])
def test_random_splits_refuse_the_outcome_and_what_is_made_of_it(scheme):
    data = panel(groups=1)
    copied = start(data).step_mutate(z="2 * y", role="id")
    for recipe in (start(data).step_lag("y"), copied.step_window("z", **BY)):
        with pytest.raises(rs.ArgumentError, match="Split by time"):
            scheme(data, seed=1).fit_resamples(LM, recipe)


def test_a_gap_in_time_costs_only_its_own_row():
    data = panel(groups=1).drop(15)
    with quiet():
        results = rs.rolling_origin(data, 12).fit_resamples(LM, start(data).step_lag("y", **BY))
    assert results.collect_predictions()[".pred"].isna().tolist() == [0, 0, 0, 1, 0, 0, 0]


def test_a_new_group_brings_its_own_past_or_has_no_prediction():
    data = panel()
    with quiet():
        fit = rs.workflow(start(data).step_lag("y", **BY), LM).fit(data.query("t < 19 & g != 'f'"))
    with pytest.warns(rs.ResamplrWarning, match="the group is new"):
        assert fit.predict(data[-2:])[".pred"].isna().tolist() == [False, True]
    with quiet():
        assert math.isfinite(fit.predict(data.query("t >= 18 & g == 'f'"))[".pred"].iloc[-1])


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda r: r.step_lag("y", index="t"), "share one time"),
        (lambda r: r.step_lag("y", lag=0), "at least 1"),
        (lambda r: r.step_lag("y", lag=50, **BY), "missing in all"),
        (lambda r: r.step_lag("y", group="g"), "needs an `index`"),
        (lambda r: r.step_lag("y", index="day"), "recipe's formula"),
        (lambda r: r.step_lag("y", index="g"), "cannot tell time"),
        (lambda r: r.step_lag("y", index="x"), "not whole"),
        (lambda r: r.step_window("y", lag=0), "own value"),
        (lambda r: r.step_window("y", names="y"), "nor replace"),
        (lambda r: r.step_window("x", "y", names="z"), "one for each"),
    ],
)
def test_bad_input_names_the_fix(add, message):
    with pytest.raises(rs.ResamplrError, match=message):
        add(start(panel())).prep()


@pytest.mark.parametrize("groups", [1, 6])
def test_metrics_by_horizon_are_those_of_its_rows(groups, backend):
    data = panel(groups)
    slices = rs.sliding_period(frame(data, backend), "t", lookback=9, assess_stop=3)
    results = slices.fit_resamples(LM, "y ~ t", metrics=rs.rmse)
    rows = pd.DataFrame(
        {k: list(results.collect_predictions()[k]) for k in ("id", ".row", ".pred")}
    )
    rows["t"] = data["t"].to_numpy()[rows[".row"]]
    rows["horizon"] = rows["t"] - rows.groupby("id")["t"].transform("min") + 1
    rows["square"] = (rows[".pred"] - data["y"].to_numpy()[rows[".row"]]) ** 2
    each = rows.groupby(["id", "horizon"])["square"].mean()
    means = each.groupby("horizon").mean() ** 0.5
    means = means if groups == 1 else (each**0.5).groupby("horizon").mean()

    found = results.collect_metrics(by="horizon")

    assert (list(found["horizon"]), list(found["n"])) == ([1, 2, 3], [len(slices)] * 3)
    assert_close(found["mean"], means)
    apart = results.collect_metrics(by="horizon", summarize=False, pooled=False)
    assert_close(apart[".estimate"], each**0.5)


def test_a_last_fit_has_horizons_and_random_folds_have_none():
    data = panel()
    last = rs.initial_time_split(data, index="t").last_fit(LM, "y ~ x")
    assert last.collect_metrics(by="horizon", type="wide")["horizon"].tolist() == [1, 2, 3, 4, 5]
    with pytest.raises(rs.ArgumentError, match="needs forecasts"):
        rs.vfold_cv(data, seed=1).fit_resamples(LM, "y ~ x").collect_metrics(by="horizon")


def test_the_past_of_the_outcome_has_an_importance():
    data = panel()
    with quiet():
        results = SCHEMES["panel"](data).fit_resamples(LM, full(data), metrics=rs.rmse)
        found = results.permutation_importance(times=3, seed=1).set_index("variable")["mean"]
    assert found["y"] > 2 * abs(found["x"])


def test_a_window_that_new_data_cuts_short_is_noted():
    data = panel()
    prepared = start(data).step_window("x", **BY).prep()
    assert_close(prepared.bake(data)["x"], prepared.juice()["x"])
    with pytest.warns(rs.ResamplrWarning, match="12 new rows"):
        prepared.bake(data[data["t"].between(5, 9)])


def test_a_saved_fit_remembers_its_last_rows(tmp_path):
    data = panel()
    with quiet():
        fit = rs.workflow(full(data), LM).fit(data[:-12])
    with pytest.warns(rs.ResamplrWarning, match="last training values"):
        fit.save(tmp_path / "fit.resamplr")
    found = rs.load(tmp_path / "fit.resamplr").predict(data[-12:].drop(columns="y"))
    assert found[".pred"].notna().all()
    assert_close(found[".pred"], fit.predict(data[-12:])[".pred"])


def test_a_window_has_ranges_to_tune():
    data = panel()
    recipe = start(data).step_window("y", size=rs.tune(), statistic=rs.tune(), lag=2, **BY)
    with quiet():
        found = SCHEMES["period"](data).tune_grid(LM, recipe, grid=3, seed=1).show_best()
    assert found["mean"].notna().sum() == 3
    assert found["size"].between(3, 11).all()
