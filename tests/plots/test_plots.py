import numpy as np
import pytest

import resamplr as rs
from tests.helpers import frame, quiet, render

RNG = np.random.default_rng(0)
LEVELS = [r"$\oops{$", "<b>", "a & b"]
DATA = {
    "$y$": RNG.choice(LEVELS, 60).tolist(),
    "two": RNG.choice(LEVELS[:2], 60).tolist(),
    "x": RNG.normal(size=60),
}


def labels(plot):
    figure = plot.draw()
    return {text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text"))}


@pytest.mark.parametrize("curve", [rs.roc_curve, rs.pr_curve, rs.gain_curve, rs.lift_curve])
def test_curves_draw_a_line_for_each_fold(curve, backend):
    folds = rs.vfold_cv(frame(DATA, backend), v=2, strata="two", seed=1)
    predictions = folds.fit_resamples(rs.logistic_reg(), "two ~ x").collect_predictions()
    assert {"Fold1", "Fold2"} <= labels(
        rs.autoplot(curve(predictions, "two", ".pred_<b>", by="id"))
    )


def test_levels_stay_text():
    data = frame(DATA, "pandas")
    scored = rs.multinom_reg().fit("`$y$` ~ x", data).augment(data)
    matrix = rs.conf_mat(scored, "$y$", ".pred_class")
    curve = rs.roc_curve(scored, "$y$", [f".pred_{level}" for level in LEVELS])

    for plot in (matrix.autoplot(), matrix.autoplot("mosaic"), rs.autoplot(curve)):
        assert {r"\$\oops{\$", "<b>", "a & b"} <= labels(plot)
    assert "<b>" not in matrix._repr_html_()
    assert "$" not in matrix._repr_html_()


@pytest.mark.parametrize("scheme", [rs.vfold_cv, rs.loo_cv])
def test_results_draw_even_with_an_undefined_metric(scheme):
    with quiet():
        plot = (
            scheme(frame(DATA, "pandas"), seed=1).fit_resamples(rs.null_model(), "x ~ 1").autoplot()
        )
    assert render(plot).startswith(b"\x89PNG")


def test_another_frame_is_refused():
    with pytest.raises(rs.ArgumentError, match="no plot for a frame"):
        rs.autoplot(frame(DATA, "pandas"))
