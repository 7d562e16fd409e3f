import numpy as np
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, reference

R = reference("post")
NEW = np.array(R["new"])


@pytest.fixture(params=["pandas", "polars"])
def backend(request):
    return request.param


@pytest.fixture
def data(backend):
    y, p, x, z = (R["data"][name] for name in "ypxz")
    return frame({"y": y, ".pred_a": p, ".pred_b": 1 - np.array(p), "x": x, "z": z}, backend)


def test_thresholds_give_tailors_classes_and_yardsticks_scores(data):
    metrics = [rs.sensitivity, rs.specificity, rs.j_index, rs.accuracy, rs.f_meas, rs.mcc]
    for cut, classes, scores in zip(R["cuts"], R["classes"], R["scores"], strict=True):
        post = rs.tailor().adjust_probability_threshold(cut).fit(data, "y")
        assert list(post.predict(data)[".pred_class"]) == classes
        distance = (1 - scores[0]) ** 2 + (1 - scores[1]) ** 2
        found = rs.threshold_perf(data, "y", ".pred_a", cut, metrics)
        assert_close(found[".estimate"], [*scores, distance])


def test_a_range_limits_the_numbers(data):
    post = rs.tailor().adjust_numeric_range(-1, 0.5).fit(data, "z", "x")
    assert_close(post.predict(data)["x"], R["limited"])


@pytest.mark.parametrize("method", ["logistic", "beta", "isotonic"])
def test_calibrated_probabilities(data, backend, method):
    options = {"smooth": False} if method == "logistic" else {}
    calibration = getattr(rs, f"cal_estimate_{method}")(data, "y", **options)
    found = rs.cal_apply(frame({".pred_b": 1 - NEW, ".pred_a": NEW}, backend), calibration)
    assert list(found.columns) == [".pred_b", ".pred_a"]
    assert_close(found[".pred_a"], R[method])
    assert_close(1 - found[".pred_b"], R[method])


def test_calibrated_numbers(data, backend):
    line = rs.cal_estimate_linear(data, "z", "x", smooth=False)
    assert_close(rs.cal_apply(frame({"x": NEW}, backend), line)["x"], R["linear"])


def test_calibration_curves(data):
    for name, found in {
        "breaks": rs.cal_table_breaks(data, "y", ".pred_a"),
        "windows": rs.cal_table_windowed(data, "y", ".pred_a", window_size=0.2),
    }.items():
        for k, column in enumerate(["event_rate", "lower", "upper"]):
            assert_close(found[column], np.array(R[name])[:, k])
    assert_close(rs.cal_table_logistic(data, "y", smooth=False)["lower"], R["band"]["lower"], 1e-4)


def test_slope_and_intercept(data):
    found = rs.metric_set(rs.cal_slope, rs.cal_intercept)(data, "y", ".pred_a")
    assert_close(found[".estimate"], [R["slope"], R["intercept"]])
