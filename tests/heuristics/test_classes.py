"""Fast-and-frugal trees and tallying."""

import os

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr import heuristics as h
from tests.helpers import assert_close, frame, quiet, render

MODELS = [h.fft(), h.fft(algorithm="dfan", sens_weight=0.7), h.tally(), h.tally(max_cues=2)]
NAMES = ["ifan", "dfan", "tally", "two cues"]
needs_data = pytest.mark.skipif(
    not os.environ.get("RESAMPLR_DATA"), reason="RESAMPLR_DATA is not set"
)


def patients(n=300, gaps=0.0, noise=0.1):
    """Ill if a is above 0.7, or else if both g is "u" or "w" and b is at most 0.5."""
    rng = np.random.default_rng(1)
    a, b, c = rng.integers(11, size=(3, n)) / 10
    g = rng.choice(list("uvwx"), n)
    y = ((a > 0.7) | (np.isin(g, ["u", "w"]) & (b <= 0.5))) ^ (rng.random(n) < noise)
    data = pd.DataFrame({"y": y, "a": a, "b": b, "c": c, "g": g, "flag": c > 0.5})
    return data.assign(**{name: data[name].mask(rng.random(n) < gaps) for name in "abg"})


@needs_data
def test_the_heart_disease_tree_is_the_published_one(backend):
    heart = rs.datasets.fetch("heartdisease", backend=backend)

    fit = h.fft().fit("diagnosis ~ .", heart)

    assert list(fit.tidy()["condition"])[:3] == ["thal is fd or rd", "cp is aa, np or ta", "ca > 0"]
    assert_close([fit.glance()[name][0] for name in ("sens", "spec")], [118 / 139, 127 / 164])


@needs_data
def test_the_heart_disease_tree_is_close_to_logistic_regression():
    folds = rs.vfold_cv(rs.datasets.fetch("heartdisease"), repeats=20, seed=1)
    flows = rs.workflow_set("diagnosis ~ .", [h.fft(), rs.logistic_reg()])

    with quiet():
        tree, logistic = flows.fit_resamples(folds, metrics=rs.bal_accuracy).collect_metrics()[
            "mean"
        ]

    assert logistic - tree < 0.05


@pytest.mark.parametrize("algorithm", ["ifan", "dfan"])
def test_a_true_tree_is_found(algorithm, backend):
    data = frame(patients(1000, noise=0), backend)

    fit = h.fft(3, algorithm).fit("y ~ .", data)

    assert list(fit.predict(data)[".pred_class"]) == list(data["y"])
    assert "1. If a > 0.7, decide TRUE." in repr(fit)


def test_dfan_can_ask_one_cue_twice():
    data = pd.DataFrame({"x": range(90), "y": np.repeat([True, False, True], 30)})

    ifan, dfan = (h.fft(algorithm=name).fit("y ~ x", data).glance() for name in ("ifan", "dfan"))

    assert (ifan["bal_accuracy"][0], dfan["bal_accuracy"][0], dfan["frugality"][0]) == (0.75, 1, 1)


@pytest.mark.parametrize("make", [h.fft, h.tally])
def test_the_weight_on_sensitivity_moves_the_errors(make):
    low, high = (make(sens_weight=w).fit("y ~ .", patients()).glance() for w in (0.2, 0.8))
    other = make(sens_weight=0.2, event_level="first").fit("y ~ .", patients()).glance()

    assert low["sens"][0] < high["sens"][0]
    assert low["spec"][0] > high["spec"][0]
    assert other["spec"][0] == pytest.approx(high["sens"][0])


def test_a_tally_counts_its_cues():
    cues = np.random.default_rng(1).integers(2, size=(400, 5))
    data = pd.DataFrame(cues, columns=list("abcde")).assign(
        y=cues.sum(axis=1) >= 3, e=1 - cues[:, 4]
    )

    fit = h.tally().fit("y ~ .", data)

    assert "at least 3" in repr(fit)
    assert "e <= 0" in repr(fit)
    assert list(fit.predict(data)[".pred_class"]) == list(data["y"])


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("model", MODELS, ids=NAMES)
def test_resampling_agrees_with_single_fits(model, gaps, backend):
    boots = rs.bootstraps(frame(patients(120, gaps), backend), times=4, seed=1)
    metrics = [rs.bal_accuracy, rs.brier_class, h.frugality]

    batched = boots.fit_resamples(model, "y ~ .", metrics=metrics).collect_metrics()
    plain = boots.fit_resamples(
        model, "y ~ .", metrics=metrics, extract=rs.glance
    ).collect_metrics()

    assert_close(batched["mean"], plain["mean"])
    assert list(batched["n"]) == [4] * 3


def test_frugality_counts_the_questions_asked():
    data = patients()
    fit = h.fft().fit("y ~ .", data)

    scored = rs.apparent(data).fit_resamples(h.fft(), "y ~ .", metrics=h.frugality)

    exits = fit.tidy()
    assert_close(scored.collect_metrics()["mean"], [np.average(exits["level"], weights=exits["n"])])


def test_a_row_that_lacks_a_cue_goes_on():
    fit = h.fft(3).fit("y ~ a + b + g", patients(1000, noise=0))
    new = pd.DataFrame({"a": [np.nan, np.nan, 0.9], "b": [0.1, 0.9, np.nan], "g": ["u", "u", None]})

    assert list(fit.predict(new)[".pred_class"]) == [True, False, True]


@pytest.mark.parametrize("model", MODELS, ids=NAMES)
def test_noise_scores_as_chance_and_constants_give_no_question(model):
    data = patients(600, noise=0.5)
    results = rs.vfold_cv(data, seed=1).fit_resamples(model, "y ~ .", metrics=rs.bal_accuracy)

    flat = model.fit("y ~ a", data.assign(a=1))

    assert results.collect_metrics()["mean"].item() == pytest.approx(0.5, abs=0.06)
    assert flat.predict(data)[".pred_class"].nunique() == 1
    assert repr(flat).splitlines()[1].startswith("No ")
    assert not len(flat.tidy())


@pytest.mark.parametrize("model", MODELS[1:3], ids=NAMES[1:3])
def test_it_keeps_the_contract_and_draws(model):
    rs.check_model(model)

    assert render(model.fit("y ~ .", patients(gaps=0.1)).autoplot()).startswith(b"\x89PNG")


def test_it_can_be_tuned():
    folds, model = rs.vfold_cv(patients(), v=3, seed=1), h.fft(max_levels=rs.tune())

    results = folds.tune_grid(model, "y ~ .", grid={"max_levels": [1, 3]}, metrics=rs.bal_accuracy)

    assert results.select_best()["max_levels"].item() == 3


def test_bad_settings_and_outcomes_are_refused():
    for name, value in [("max_levels", 11), ("algorithm", "fan"), ("sens_weight", 2)]:
        with pytest.raises(rs.ArgumentError, match=name):
            h.fft(**{name: value})
    with pytest.raises(rs.ModelError, match="two classes"):
        h.fft().fit("g ~ a", patients())
