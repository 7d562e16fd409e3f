import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression

import resamplr as rs
from resamplr.evaluation.running import progress
from tests.helpers import assert_close, floats, frame, quiet

RNG = np.random.default_rng(1)
X = RNG.normal(size=60)
DATA = {
    "x": X,
    "y": np.exp(X + RNG.normal(size=60)),
    "row": np.arange(60),
    "w": RNG.choice([0.01, 1, 500], 60),
}


class Fussy(RegressorMixin, BaseEstimator):
    """Warns, and fails unless the first row is held out."""

    def fit(self, x, y):
        warnings.warn("a library's grumble", stacklevel=1)
        if 0 in x[:, 0]:
            raise RuntimeError("cannot bear row 0")
        return self

    def predict(self, x):
        return x[:, 0]


def test_every_way_of_calling_gives_the_same_frame(backend):
    data = frame(DATA, backend)
    folds, model = rs.vfold_cv(data, v=3, seed=1), rs.linear_reg()
    flow = rs.workflow().add_model(model).add_formula("y ~ x")
    runs = [
        folds.fit_resamples(model, "y ~ x"),
        folds.fit_resamples(flow),
        flow.fit_resamples(resamples=folds),
        model.fit_resamples("y ~ x", folds),
        rs.fit_resamples(LinearRegression(), "y ~ x", folds),
        pickle.loads(pickle.dumps(rs.fit_resamples(rs.workflow("y ~ x", model), folds))),
    ]
    for results in runs:
        table = results.pipe(rs.collect_metrics)
        assert type(table) is type(data)
        assert_close(table["mean"], runs[0].collect_metrics()["mean"])


def test_failed_folds_lower_n_and_warn_once(backend):
    folds = rs.vfold_cv(frame(DATA, backend), v=4, seed=1)
    with pytest.warns(rs.ResamplrWarning, match="3 of 4 fits failed") as seen:
        results = folds.fit_resamples(Fussy(), "y ~ row")
    notes = results.collect_notes()

    assert len(seen) == 1
    assert seen[0].filename == __file__
    assert list(results.collect_metrics()["n"]) == [1, 1]
    assert (
        sorted(notes["note"])
        == ["Fussy could not be fitted: cannot bear row 0"] * 3 + ["a library's grumble"] * 4
    )
    assert len(results.collect_predictions()) == 15


def test_if_every_fold_fails_the_cause_is_raised():
    with pytest.raises(rs.ModelError, match="cannot bear row 0"):
        rs.vfold_cv(pd.DataFrame(DATA), v=3).fit_resamples(Fussy(), "y ~ I(0 * x)")


def test_an_undefined_metric_is_missing_with_a_note(backend):
    with pytest.warns(rs.ResamplrWarning, match="rsq is undefined"):
        results = rs.vfold_cv(frame(DATA, backend), v=3).fit_resamples(rs.linear_reg(), "y ~ 1")
    table = results.collect_metrics()
    assert list(table["n"]) == [3, 0]
    assert np.isnan(floats(table["mean"])[1])
    assert list(results.collect_notes()["location"]) == ["metric"] * 3


def test_leave_one_out_is_pooled_on_the_scale_of_the_formula(backend):
    results = rs.loo_cv(frame(DATA, backend)).fit_resamples(rs.linear_reg(), "log10(y) ~ x")
    y = np.log10(DATA["y"])
    guesses = [np.polyval(np.polyfit(np.delete(X, i), np.delete(y, i), 1), X[i]) for i in range(60)]
    assert_close(
        results.collect_metrics()["mean"], [rs.rmse.vec(y, guesses), rs.rsq.vec(y, guesses)]
    )
    assert_close(results.augment()[".pred"], guesses)


@pytest.mark.parametrize("scored", [True, False])
def test_weights_follow_their_rows(scored, backend):
    data = frame({name: DATA[name] for name in "xyw"}, backend)
    split = rs.initial_split(data, seed=1)
    weights = "w" if scored else rs.importance_weights("w")
    fitted, held = split.in_id, split.out_id

    final = (
        rs.workflow("y ~ .", rs.linear_reg())
        .add_case_weights(weights)
        .last_fit(split, metrics=rs.mae)
    )

    line = np.polyfit(X[fitted], DATA["y"][fitted], 1, w=np.sqrt(DATA["w"][fitted]))
    errors = np.abs(np.polyval(line, X[held]) - DATA["y"][held])
    assert_close(final.extract_workflow().tidy()["estimate"], line[::-1])
    assert_close(
        final.collect_metrics()[".estimate"],
        [np.average(errors, weights=DATA["w"][held] if scored else None)],
    )


def test_extracts_and_map_give_flat_frames(backend):
    folds = rs.vfold_cv(frame(DATA, backend), v=2, repeats=2, seed=1)
    extracts = folds.fit_resamples(rs.linear_reg(), "y ~ x", extract=rs.tidy).collect_extracts()
    mapped = folds.map(lambda split: rs.linear_reg().fit("y ~ x", split.analysis()).tidy())

    assert list(mapped["id2"]) == ["Fold1", "Fold1", "Fold2", "Fold2"] * 2
    assert mapped.equals(extracts[list(mapped.columns)])
    assert list(folds.map(lambda split: len(split.out_id))["value"]) == [30] * 4
    assert list(folds.map(lambda split: {"k": [1, 2], "tag": "t"})["tag"]) == ["t"] * 8
    with pytest.raises(rs.DataError, match="does not fit in a frame"):
        folds.map(lambda split: split)


def test_the_users_frame_and_the_splits_cannot_change_each_other():
    data = pd.DataFrame({**DATA, "x": np.where(X > 1, np.nan, X)})
    before, folds = data.copy(), rs.vfold_cv(data, v=3, seed=1)
    with quiet():
        first = folds.fit_resamples(rs.linear_reg(), "y ~ x + I(x + 2000)").collect_metrics()
        assert data.equals(before)
        data.loc[:, "y"] = 0.0
        assert (
            folds.fit_resamples(rs.linear_reg(), "y ~ x + I(x + 2000)")
            .collect_metrics()
            .equals(first)
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda folds: folds.fit_resamples(rs.linear_reg()), "needs a formula"),
        (lambda folds: folds.fit_resamples("y ~ x"), "no model"),
        (lambda folds: folds.fit_resamples(rs.linear_reg, "y ~ x"), "with parentheses"),
        (lambda folds: rs.fit_resamples(rs.linear_reg(), "y ~ x", folds.data), "needs one rset"),
        (lambda folds: rs.fit_resamples(rs.linear_reg(), "y ~ x", folds[0]), "last_fit"),
        (
            lambda folds: folds.fit_resamples(rs.linear_reg(), "y ~ x", metric=rs.mae),
            "Did you mean 'metrics'",
        ),
        (
            lambda folds: folds.fit_resamples(rs.linear_reg(), "y ~ x", metrics="rmse"),
            "without quotes",
        ),
        (
            lambda folds: folds.fit_resamples(rs.linear_reg(), "y ~ x", metrics=rs.accuracy),
            "cannot score",
        ),
        (lambda folds: folds.fit_resamples(rs.linear_reg(), "y ~ x", n_jobs=0), "n_jobs"),
    ],
)
def test_a_wrong_call_names_the_fix(call, message):
    with pytest.raises(rs.ResamplrError, match=message):
        call(rs.vfold_cv(pd.DataFrame(DATA), v=3))


@pytest.mark.parametrize("watched", [True, False])
def test_progress_shows_only_to_someone_watching(watched, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: watched)
    rs.vfold_cv(pd.DataFrame(DATA), v=3).fit_resamples(LinearRegression(), "y ~ x")
    assert ("fit/s" in capsys.readouterr().err) == watched
