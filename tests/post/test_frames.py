import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, render


def distorted(n, power, seed=0):
    """Probabilities whose log odds are `power` times the true ones."""
    rng = np.random.default_rng(seed)
    link = rng.normal(-2, 1.5, n)
    true = 1 / (1 + np.exp(-link))
    y = (rng.random(n) < true).astype(int)
    return pd.DataFrame({"y": y, "p": 1 / (1 + np.exp(-power * link)), "true": true})


@pytest.mark.parametrize("method", ["logistic", "beta", "isotonic", "isotonic_boot", "multinomial"])
@pytest.mark.parametrize("power", [1, 2])
def test_calibration_recovers_the_true_probabilities(method, power):
    calibration = getattr(rs, f"cal_estimate_{method}")(distorted(5000, power), "y", "p", seed=1)
    new = rs.cal_apply(distorted(2000, power, seed=1), calibration)
    assert (new["p"] - new["true"]).abs().mean() < 0.02


def test_separated_rows_give_no_certain_probabilities():
    data = pd.DataFrame({"y": [0, 0, 0, 1, 1], "p": [0.1, 0.2, 0.3, 0.7, 0.8]})
    found = rs.cal_apply(data, rs.cal_estimate_logistic(data, "y", "p"))["p"]
    assert found.is_monotonic_increasing and found.between(0.05, 0.95).all()
    with pytest.warns(rs.ResamplrWarning, match="separate"):
        assert np.isnan(rs.cal_slope.vec(data["y"], data["p"]))


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_each_group_has_its_own_calibration_and_gaps_stay(backend):
    data = frame(
        {"g": list("ababab"), "y": [0, 0, 1, 2, 2, 4], ".pred": [0, 0, 1, 1, 2, 2]}, backend
    )
    lines = rs.cal_estimate_linear(data, "y", by="g")
    new = frame({"g": ["b", "a", "a"], ".pred": [3, 3, None]}, backend)
    assert_close(rs.cal_apply(new, lines)[".pred"], [6, 3, None])
    with pytest.raises(rs.DataError, match="saw no rows whose g"):
        rs.cal_apply(frame({"g": ["c"], ".pred": [1]}, backend), lines)


def test_the_column_names_the_event_and_weights_count_as_copies():
    data = distorted(300, 1).assign(w=np.arange(300) % 3)
    named = data.assign(y=data["y"].map({0: "no", 1: "yes"})).rename(columns={"p": ".pred_yes"})
    copied = data.loc[data.index.repeat(data["w"])]
    found = rs.decision_curve(named, "y", ".pred_yes", [0.2], case_weights="w")["net_benefit"]
    gain = np.where(copied["y"], 1, -0.25)
    assert_close(found, [(gain * (copied["p"] >= 0.2)).mean(), gain.mean(), 0])


def test_validation_shows_a_gain_only_where_there_is_one():
    for power, least, most in [(1, -0.001, 0.001), (3, 0.004, 1)]:
        folds = rs.vfold_cv(distorted(3000, power), v=5, seed=1)
        before, after = rs.cal_validate_beta(folds, "y", "p").collect_metrics()["mean"]
        assert least < before - after < most


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda d: rs.threshold_perf(d.assign(p=100 * d["p"]), "y", "p"),
            "must hold probabilities",
        ),
        (lambda d: rs.threshold_perf(d, "y", "p", [20]), "`thresholds` must be"),
        (lambda d: rs.threshold_perf(d, "y", "p", metrics=rs.roc_auc), "no threshold changes"),
        (lambda d: rs.decision_curve(d, "y", "p", [1]), "net benefit has no value"),
        (lambda d: rs.cal_estimate_beta(d.assign(y=0), "y", "p"), "has the class '1'"),
        (lambda d: rs.cal_estimate_beta(d, "y", "p", times=3), "no option `times`"),
        (lambda d: rs.cal_plot_breaks(d, "y"), "Name the column of predictions"),
        (lambda d: rs.cal_validate_beta(d, "y", "p"), "needs an rset or results"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(rs.ResamplrError, match=message):
        call(distorted(50, 1))


def test_every_result_has_a_plot(churn):
    folds = rs.vfold_cv(churn, v=3, seed=1)
    classes = folds.fit_resamples(rs.logistic_reg(), "y ~ x")
    numbers = folds.fit_resamples(rs.linear_reg(), "x ~ y + day")
    bands = numbers.int_conformal_cv()
    with quiet():
        results = [
            rs.threshold_perf(classes),
            rs.decision_curve(classes),
            rs.cal_estimate_isotonic(classes),
            rs.cal_validate_logistic(classes),
            classes.int_pctl(times=20),
            bands,
            bands.predict(churn),
        ]
    plots = [rs.cal_plot_breaks(classes), rs.cal_plot_logistic(classes, by="id")]
    for plot in [*plots, rs.cal_plot_regression(numbers), *map(rs.autoplot, results)]:
        assert render(plot).startswith(b"\x89PNG")


def test_candidates_are_weighed_for_a_decision_on_the_same_rows(backend):
    rng = np.random.default_rng(1)
    a, y = rng.normal(size=90), rng.random(90) < 0.4
    data = frame({"a": a, "b": np.where(y & (np.arange(90) < 45), np.nan, a), "y": y}, backend)
    flows = rs.workflow_set({"a": "y ~ a", "b": "y ~ b"}, {"glm": rs.logistic_reg()})
    with quiet():
        results = flows.fit_resamples(rs.vfold_cv(data, v=3, seed=1))
    with pytest.warns(rs.ResamplrWarning, match=f"leaves out {y[:45].sum()} rows"):
        benefit = np.array(rs.decision_curve(results, thresholds=[0.2])["net_benefit"])
    assert benefit[1] == benefit[4]  # of acting on all rows
