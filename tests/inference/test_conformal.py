import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame

FLOW = rs.workflow("y ~ x", rs.linear_reg())


def fanned(n, rng):
    x = rng.uniform(0, 3, n)
    return pd.DataFrame({"x": x, "y": x**2 + rng.standard_t(5, n) * (0.2 + x)})


def intervals(method, rng):
    train, spare = fanned(300, rng), fanned(300, rng)
    if method == "cv":
        return FLOW.fit_resamples(rs.vfold_cv(train, v=5, seed=1)).int_conformal_cv()
    if method == "split":
        return FLOW.fit(train).int_conformal_split(spare)
    return FLOW.fit(train).int_conformal_quantile(train, spare, level=0.9, seed=1)


@pytest.mark.parametrize("method", ["split", "cv", "quantile"])
def test_ninety_percent_intervals_cover(method):
    rng, covered = np.random.default_rng(1), []
    for _ in range(10):
        new = fanned(500, rng)
        found = intervals(method, rng).predict(new, level=0.9)
        covered.append(new["y"].between(found[".pred_lower"], found[".pred_upper"]).mean())
    assert 0.88 <= np.mean(covered) <= 0.93
    if method == "quantile":
        width = found[".pred_upper"] - found[".pred_lower"]
        assert width[new["x"] > 2].mean() > 1.5 * width[new["x"] < 1].mean()


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_the_split_width_is_an_order_statistic(backend):
    fit = FLOW.fit(frame({"x": [0, 1, 2], "y": [0, 1, 2]}, backend))
    bands = rs.int_conformal_split(fit, frame({"x": [0] * 9, "y": list(range(1, 10))}, backend))
    with pytest.warns(rs.ResamplrWarning, match="missing for 1 row"):
        found = bands.predict(frame({"x": [5, None]}, backend), level=0.8)
    assert_close(found[".pred_upper"], [13, None])
    with pytest.raises(rs.DataError, match="needs 19 held-out rows, and there are 9"):
        bands.predict(frame({"x": [5]}, backend))


@pytest.mark.parametrize("repeats", [1, 2])
def test_cv_plus_of_many_rows_is_the_same_by_halving(repeats, monkeypatch):
    rng = np.random.default_rng(2)
    bands = FLOW.fit_resamples(
        rs.vfold_cv(fanned(1000, rng), 3, repeats, seed=1)
    ).int_conformal_cv()
    new = fanned(50, rng)

    halved = bands.predict(new, level=0.8)
    monkeypatch.setattr("resamplr.inference.conformal._ROWS_TO_HALVE", 10**9)

    np.testing.assert_allclose(halved, bands.predict(new, level=0.8), atol=1e-12, rtol=0)


def test_cv_plus_follows_its_definition():
    data = fanned(39, np.random.default_rng(1))
    folds, new, ends = rs.vfold_cv(data, v=3, seed=1), pd.DataFrame({"x": [2.0]}), []
    for split in folds:
        fit = FLOW.fit(split.analysis())
        ends += list(fit.predict(new)[".pred"][0] + fit.augment(split.assessment())[".resid"].abs())
    for extract in (None, lambda fit: fit):
        bands = rs.int_conformal_cv(FLOW.fit_resamples(folds, extract=extract))
        assert_close(bands.predict(new, level=0.9)[".pred_upper"], [sorted(ends)[35]])


def test_training_rows_and_classifiers_are_refused():
    data = fanned(100, np.random.default_rng(1))
    with pytest.raises(rs.ArgumentError, match="rows that the model was fitted on"):
        rs.int_conformal_split(FLOW.fit(data), data)
    with pytest.raises(rs.ModelError, match="needs a regression"):
        rs.int_conformal_split(rs.logistic_reg().fit("I(y > 2) ~ x", data), data)


def test_intervals_of_a_last_fit_draw_whole_groups():
    once = fanned(200, np.random.default_rng(1)).assign(id=range(200))
    copies, widths = once.loc[once.index.repeat(9)], []
    for split in (rs.group_initial_split(copies, "id", seed=1), rs.initial_split(copies, seed=1)):
        final = FLOW.last_fit(split, metrics=rs.mae)
        found = final.int_pctl(times=400, seed=1).iloc[0]
        assert found[".lower"] < final.collect_metrics()[".estimate"].item() < found[".upper"]
        widths.append(found[".upper"] - found[".lower"])
    assert 2 < widths[0] / widths[1] < 4.5


def test_repeats_do_not_narrow_the_intervals_of_tuning_results():
    data, widths = fanned(200, np.random.default_rng(1)), []
    flow = FLOW.update_model(rs.linear_reg(penalty=rs.tune()))
    for repeats in (1, 5):
        tuned = flow.tune_grid(rs.vfold_cv(data, 4, repeats, seed=1), grid={"penalty": [0.01, 1]})
        found = tuned.int_pctl(metrics=rs.mae, times=200, seed=1)
        widths.append(found[".upper"] - found[".lower"])
    assert list(found["penalty"]) == [0.01, 1]
    assert_close(*widths, tolerance=0.15)


@pytest.mark.parametrize("verb", [rs.int_pctl, rs.int_t, rs.int_bca])
def test_intervals_are_exponentiated(verb):
    boots = rs.bootstraps(fanned(50, np.random.default_rng(1)), 1000, seed=1)
    plain, raised = verb(boots, FLOW), verb(boots, FLOW, exponentiate=True)
    for name in (".lower", ".estimate", ".upper"):
        assert_close(raised[name], np.exp(plain[name]))


def test_repeats_are_not_more_rows_for_a_conformal_interval():
    data = fanned(12, np.random.default_rng(1))
    bands = FLOW.fit_resamples(rs.vfold_cv(data, 2, 10, seed=1)).int_conformal_cv()
    assert np.isfinite(bands.predict(data, level=0.9).to_numpy()).all()
    with pytest.raises(rs.DataError, match="needs 99 held-out rows, and there are 12"):
        bands.predict(data, level=0.99)


def test_counted_rows_calibrate_as_their_copies_do():
    rng = np.random.default_rng(1)
    fit, spare = FLOW.fit(fanned(50, rng)), fanned(50, rng)
    spare["n"] = np.where(spare["x"] > 2, 9, 1)
    counted = fit.int_conformal_split(spare, case_weights="n")
    copied = fit.int_conformal_split(spare.loc[spare.index.repeat(spare["n"])])
    assert_close(*(bands.predict(spare, 0.8)[".pred_upper"] for bands in (counted, copied)))


def test_intervals_of_rows_in_order_of_time_draw_blocks():
    rng, widths = np.random.default_rng(1), []
    data = pd.DataFrame({"x": rng.normal(size=1600), "y": rng.normal(size=80).repeat(20)})
    for split in (rs.initial_time_split(data, 0.5), rs.initial_split(data, 0.5, seed=1)):
        found = FLOW.last_fit(split, metrics=rs.mae).int_pctl(times=200, seed=1).iloc[0]
        widths.append(found[".upper"] - found[".lower"])
    assert widths[0] > 2.5 * widths[1]


def test_intervals_of_a_skewed_score_reach_further_up():
    data = pd.DataFrame({"y": np.random.default_rng(1).standard_t(3, 80)})
    final = rs.workflow("y ~ 1", rs.linear_reg()).last_fit(
        rs.initial_split(data, 0.5, seed=1), metrics=rs.rmse
    )
    held = final.collect_predictions()
    draws = np.random.default_rng(1).choice((held["y"] - held[".pred"]) ** 2, (4000, 40))
    plain = np.quantile(np.sqrt(draws.mean(axis=1)), 0.975)
    assert final.int_pctl(seed=1)[".upper"].item() > 1.04 * plain


@pytest.mark.parametrize("sparse", [False, True])
def test_training_rows_are_refused_however_a_recipe_codes_them(sparse):
    data = fanned(100, np.random.default_rng(1)).assign(g=[*"abcde"] * 20)
    steps = rs.recipe("y ~ .", data)
    steps = steps.step_tokenize("g").step_tf("g") if sparse else steps.step_lencode_glm("g")
    fit = rs.boost_tree(trees=2).fit(steps, data[:50])
    with pytest.raises(rs.ArgumentError, match="rows that the model was fitted on"):
        fit.int_conformal_split(data[:50])
    assert len(fit.int_conformal_split(data[50:]).predict(data)) == 100


def test_the_training_rows_of_a_stack_are_refused():
    data = fanned(100, np.random.default_rng(1))
    stack = rs.stacks().add_candidates(FLOW.fit_resamples(rs.vfold_cv(data[:50], v=3, seed=1)))
    fit = stack.blend_predictions(times=2, seed=1).fit_members()
    with pytest.raises(rs.ArgumentError, match="rows that the model was fitted on"):
        fit.int_conformal_split(data[:50])
    assert len(fit.int_conformal_split(data[50:]).predict(data)) == 100
