"""Counts of successes and failures score as the same data do with a row for each trial."""

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame

RNG = np.random.default_rng(2)
X, GAMES = RNG.normal(size=45), RNG.integers(0, 9, 45)
WINS = RNG.binomial(GAMES, 1 / (1 + np.exp(-X)))
TEAMS = pd.DataFrame({"wins": WINS, "losses": GAMES - WINS, "x": X, "w": RNG.integers(1, 4, 45)})
TEAM = np.repeat(np.arange(45), GAMES)
EACH_GAME = TEAMS.iloc[TEAM].assign(
    won=np.concatenate([np.arange(n) < k for k, n in zip(WINS, GAMES, strict=True)]).astype(int)
)
COUNTS, FORMULA = ["wins", "losses"], "cbind(wins, losses) ~ x"
METRICS = rs.metric_set(rs.accuracy, rs.sens, rs.roc_auc, rs.pr_auc, rs.brier_class, rs.mn_log_loss)


def folds(data, team, backend):
    table, fold = frame(data.reset_index(drop=True), backend), team % 3
    rows = [
        {"analysis": np.flatnonzero(fold != k), "assessment": np.flatnonzero(fold == k)}
        for k in range(3)
    ]
    return rs.manual_rset([rs.make_splits(split, table) for split in rows], ids=list("ABC"))


def both(model, backend, weighted=False, verb=rs.fit_resamples, **options):
    """Results for the counts, and for a row for each game."""
    versions = [(FORMULA, TEAMS, np.arange(45)), ("won ~ x", EACH_GAME, TEAM)]
    for formula, data, team in versions:
        flow = rs.workflow(formula, model)
        flow = flow.add_case_weights("w") if weighted else flow
        yield verb(flow, folds(data, team, backend), **options)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("metrics", [None, METRICS], ids=["default", "chosen"])
def test_resampled_counts_score_as_their_trials(metrics, weighted, backend):
    assert 0 in GAMES
    counts, games = both(rs.logistic_reg(), backend, weighted, metrics=metrics)
    found, expected = (results.collect_metrics(summarize=False) for results in (counts, games))

    assert list(found[".metric"]) == list(expected[".metric"])
    assert_close(found[".estimate"], expected[".estimate"])
    assert_close(counts.conf_mat_resampled()["Freq"], games.conf_mat_resampled()["Freq"])
    assert len(counts.collect_notes()) == 0


def test_tuned_counts_score_as_their_trials(backend):
    model, grid = rs.logistic_reg(penalty=rs.tune()), {"penalty": [0.01, 0.1]}
    counts, games = both(model, backend, verb=rs.tune_grid, grid=grid)
    assert_close(counts.collect_metrics()["mean"], games.collect_metrics()["mean"], 1e-4)


def test_collected_counts_keep_their_columns_and_can_be_scored(backend):
    counts, games = (results.collect_predictions() for results in both(rs.logistic_reg(), backend))
    estimates = [".pred_class", ".pred_1"]

    for name in COUNTS:
        assert_close(counts[name], TEAMS[name][list(counts[".row"])])
    assert_close(
        METRICS(counts, COUNTS, estimates, by="id")[".estimate"],
        METRICS(games, "won", estimates, by="id")[".estimate"],
    )
    assert repr(rs.conf_mat(counts, COUNTS, ".pred_class")) == repr(
        rs.conf_mat(games, "won", ".pred_class")
    )
    for curve in (rs.roc_curve, rs.pr_curve, rs.gain_curve, rs.lift_curve):
        assert_close(
            curve(counts, COUNTS, ".pred_1").to_numpy().ravel(),
            curve(games, "won", ".pred_1").to_numpy().ravel(),
        )


def test_rows_with_a_missing_count_or_no_trials_are_skipped():
    truth = [[3, 1], [0, 0], [np.nan, 2]]
    assert rs.brier_class.vec(truth, [0.75, 0.1, 0.1]) == pytest.approx(3 / 16)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.roc_auc.vec([[3, -1]], [0.5]), "failures, not the total"),
        (lambda: rs.roc_auc.vec([[3, 1, 1]], [0.5]), "two of successes and failures"),
        (lambda: rs.accuracy.vec([[3, 1]], ["won"]), "1 for a success"),
        (lambda: rs.rmse.vec([[3, 1]], [0.5]), "must be one column"),
    ],
)
def test_bad_counts_name_their_fault(call, message):
    with pytest.raises(rs.ResamplrError, match=message):
        call()
