import math
import pickle

import cloudpickle
import numpy as np
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet

RNG = np.random.default_rng(0)
YES = RNG.uniform(size=40)
SCORES = {
    "y": np.where(RNG.uniform(size=40) < YES, "yes", "no").tolist(),
    ".pred_class": np.where(YES > 0.5, "yes", "no").tolist(),
    ".pred_no": 1 - YES,
    ".pred_yes": YES,
    "w": RNG.integers(0, 4, 40),
    "id": ["B", "A"] * 20,
}
METRICS = [
    metric for name in dir(rs.scoring) if isinstance(metric := getattr(rs.scoring, name), rs.Metric)
]


@rs.numeric_metric(direction="minimize")
def worst(truth, estimate, case_weights, power=1):
    return np.abs(truth - estimate).max() ** power


@pytest.mark.parametrize(
    "metric", [m for m in METRICS if m.kind in ("class", "prob")], ids=lambda m: m.name
)
def test_whole_weights_score_like_repeated_rows(metric):
    truth, estimate = (
        np.array(SCORES["y"]),
        np.array(SCORES[".pred_class" if metric.kind == "class" else ".pred_no"]),
    )
    rows = np.repeat(np.arange(40), SCORES["w"])
    assert metric.vec(truth, estimate, case_weights=SCORES["w"]) == pytest.approx(
        metric.vec(truth[rows], estimate[rows])
    )


def test_probability_columns_are_matched_to_classes_by_name(backend):
    data = frame(SCORES, backend)
    choices = [".pred_no", ".pred_yes", [".pred_no", ".pred_yes"], [".pred_yes", ".pred_no"]]
    found = [rs.mn_log_loss(data, "y", estimate)[".estimate"][0] for estimate in choices]
    assert_close(found, [rs.mn_log_loss.vec(SCORES["y"], 1 - YES)] * 4)


def test_a_set_scores_classes_and_probabilities_by_group(backend):
    data = frame(SCORES, backend)
    table = rs.metric_set(rs.accuracy, rs.roc_auc)(data, "y", [".pred_class", ".pred_no"], by="id")
    assert type(table) is type(data)
    assert list(zip(table["id"], table[".metric"], strict=True)) == [
        ("A", "accuracy"),
        ("B", "accuracy"),
        ("A", "roc_auc"),
        ("B", "roc_auc"),
    ]
    assert table[".estimate"][2] == pytest.approx(rs.roc_auc.vec(SCORES["y"][1::2], 1 - YES[1::2]))


@pytest.mark.parametrize(
    ("metric", "truth", "estimate"),
    [
        (rs.rsq, [1, 2, 3], [0.3, 0.1 + 0.2, 0.3]),
        (rs.rsq_trad, [2, 2], [1, 3]),
        (rs.mape, [0, 1], [1, 1]),
        (rs.rmse, [None, 1], [1, None]),
        (rs.roc_auc, [True, True], [0.2, 0.6]),
        (rs.precision, ["a", "b"], ["b", "b"]),
        (rs.mcc, ["a", "b"], ["a", "a"]),
    ],
)
def test_an_undefined_metric_is_missing_and_says_why(metric, truth, estimate):
    with pytest.warns(rs.ResamplrWarning, match=f"{metric.name} is undefined"):
        assert math.isnan(metric.vec(truth, estimate))


def test_users_metrics_take_options_and_travel():
    local = rs.numeric_metric(direction="zero")(lambda truth, estimate, case_weights: 7)
    assert pickle.loads(pickle.dumps(worst.tweak("squared", power=2))).vec([0, 0], [1, 3]) == 9
    assert pickle.loads(cloudpickle.dumps(local)).vec([0], [1]) == 7
    with quiet():
        assert all(pickle.loads(pickle.dumps(m)).function is m.function for m in METRICS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.rmse.vec([1, 2], [1]), "has 2 values but"),
        (lambda: rs.rmse.vec(["1,5", "2,5"], [1, 2]), "numbers as text"),
        (lambda: rs.accuracy.vec(["a", "b"], [0.2, 0.7]), "fractions"),
        (lambda: rs.accuracy.vec(["yes", "no"], ["Yes", "no"]), "Spell them alike"),
        (lambda: rs.accuracy.vec(["yes", "no"], [1, 0]), "Spell them alike"),
        (lambda: rs.roc_auc.vec(list("abc"), [0.1, 0.2, 0.3]), "3 classes"),
        (lambda: rs.sens.vec(list("abc"), list("abc"), estimator="binary"), "macro"),
        (lambda: rs.f_meas.tweak(bet=2), "Did you mean 'beta'"),
        (lambda: rs.mae.vec([1], [1], case_weights=[-1]), "negative"),
        (lambda: rs.metric_set(rs.rmse, rs.accuracy), "one kind of outcome"),
        (lambda: rs.metric_set(rs.rmse, rs.rmse), "repeat the name"),
    ],
)
def test_bad_input_names_its_fault(call, message):
    with pytest.raises(rs.ResamplrError, match=message):
        call()
