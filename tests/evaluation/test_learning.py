import numpy as np
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, reference, render

FLOW = rs.workflow("y ~ x", rs.linear_reg())
FLOWS = rs.workflow_set({"line": "y ~ x", "$x^2$": "y ~ I(x^2)"}, {"lm": rs.linear_reg()})


def points(backend="pandas"):
    x, noise = np.random.default_rng(1).normal(size=(2, 30))
    return frame({"x": x, "y": x + noise}, backend)


def test_sizes_are_rounded_and_rows_drawn_as_in_r(backend):
    curve = rs.learning_curve(points(backend), FLOW, props=[0.15, 0.25, 0.9], times=2, seed=3)
    assert [split.in_id.tolist() for split in curve.rset] == reference("sets")["rows"]
    table = curve.collect_metrics(type="wide")
    assert list(table["prop"]) == [0.15, 0.25, 0.9]
    assert list(table["n_analysis"]) == [4, 8, 27]


def test_all_models_share_each_split_and_score_the_other_rows(backend):
    data = points(backend)
    curve = FLOWS.learning_curve(data, props=[0.2, 0.7], times=3, metrics=rs.rmse, seed=1)
    x, y, expected = np.array(data["x"]), np.array(data["y"]), []
    for cue in (x, x**2):
        for split in curve.rset:
            errors = y - np.polyval(np.polyfit(cue[split.in_id], y[split.in_id], 1), cue)
            expected.append(np.sqrt(np.mean(np.delete(errors, split.in_id) ** 2)))
    assert_close(curve.collect_metrics(summarize=False)[".estimate"], expected)
    assert_close(curve.collect_metrics()["mean"], np.reshape(expected, (4, 3)).mean(axis=1))


def test_the_plot_has_a_band_for_each_model():
    curve = rs.learning_curve(points(), FLOWS, props=np.arange(0.2, 0.7, 0.1), times=4, seed=1)
    plot, table = curve.autoplot("rmse", std_errs=2), curve.collect_metrics()
    table = table[table[".metric"] == "rmse"]
    assert table["prop"].tolist() == [0.2, 0.3, 0.4, 0.5, 0.6] * 2
    assert_close(plot.data["high"], table["mean"] + 2 * table["std_err"])
    assert render(plot)
    assert render(rs.learning_curve(points(), FLOW, props=0.5, times=1, seed=1).autoplot())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"props": [50]}, "write 0.5"),
        ({"props": []}, "distinct shares"),
        ({"props": [0.5, 0.5]}, "distinct shares"),
        ({"props": [0.01]}, "to fit on"),
        ({"props": [0.99]}, "to score on"),
        ({"times": 0}, "`times`"),
        ({"times": 10**9}, "past the limit"),
        ({"prop": 0.5}, "Did you mean 'props'"),
    ],
)
def test_bad_options_name_the_fix(options, cause):
    with pytest.raises(rs.ResamplrError, match=cause):
        rs.learning_curve(points(), FLOW, **options)


def test_an_rset_is_refused():
    with pytest.raises(rs.ArgumentError, match="splits by itself"):
        rs.learning_curve(rs.vfold_cv(points()), FLOW)


def test_training_scores_stand_beside_the_held_out_ones(backend):
    options = {"props": [0.3, 0.7], "times": 3, "metrics": rs.rmse, "seed": 1}
    plain = rs.learning_curve(points(backend), FLOWS, **options)

    curve = rs.learning_curve(points(backend), FLOWS, training=True, **options)

    table = curve.collect_metrics()
    means, own = np.array(table["mean"]), np.array(table["training"])
    assert_close(means[~own], plain.collect_metrics()["mean"])
    parts = [split.analysis() for split in plain.rset[:3]]
    fitted = [rs.rmse.vec(part["y"], FLOW.fit(part).predict(part)[".pred"]) for part in parts]
    assert means[own][0] == pytest.approx(np.mean(fitted))
    assert render(curve.autoplot()).startswith(b"\x89PNG")
