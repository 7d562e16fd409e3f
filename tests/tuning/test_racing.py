import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import norm

import resamplr as rs
from tests.helpers import assert_close

FORMULA = "y ~ a + b + c"
LASSO = rs.workflow(FORMULA, rs.linear_reg(penalty=rs.tune()))
GRID = {"penalty": [0.001, 0.05, 0.15, 0.2, 0.25, 0.3, 0.5, 0.7]}


def by_split(results):
    rows = results.collect_metrics(summarize=False, all_configs=True)
    return dict(zip(zip(rows[".config"], rows["id"], strict=True), rows[".estimate"], strict=True))


def test_a_race_finds_the_grids_best_from_fewer_of_the_same_fits(curved):
    flow = rs.workflow(FORMULA, rs.rand_forest(trees=2, min_n=rs.tune()))
    folds = rs.vfold_cv(curved, v=6, seed=1)
    options = {"grid": {"min_n": [10, 90, 110]}, "metrics": rs.rmse, "seed": 2}
    full = flow.tune_grid(folds, **options)
    race = flow.tune_race_anova(folds, extract=lambda fit: fit.n, **options)
    assert by_split(race).items() < by_split(full).items()
    assert race.select_best().equals(full.select_best())
    assert set(race.collect_metrics()["n"]) == set(race.show_best()["n"]) == {6}
    assert len(race.collect_extracts()) == len(by_split(race))
    assert len(race.collect_predictions()) == 120 * len(race.show_best())
    assert len(race.collect_predictions(all_configs=True)) == 20 * len(by_split(race))
    assert "left after a race" in repr(race)


def test_each_round_drops_what_an_analysis_of_variance_rules_out(curved):
    folds = rs.vfold_cv(curved, v=7, seed=1)
    full = by_split(LASSO.tune_grid(folds, grid=GRID, metrics=rs.rmse))
    scores = pd.DataFrame([(*key, v) for key, v in full.items()], columns=["config", "id", "score"])
    counts = dict.fromkeys(scores["config"], 3)
    for done in range(3, 7):
        alive = [config for config, n in counts.items() if n == done]
        seen = scores[scores["config"].isin(alive) & (scores["id"] <= f"Fold{done}")]
        best = seen.groupby("config")["score"].mean().idxmin()
        term = f"C(config, Treatment({best!r}))"
        gaps = smf.ols(f"score ~ {term} + id", seen).fit().tvalues if len(alive) > 1 else {}
        for config in alive:
            counts[config] += bool(gaps.get(f"{term}[T.{config}]", 0) < norm.ppf(0.95))
    control = rs.control_race(alpha=0.1, randomize=False)
    race = LASSO.tune_race_anova(folds, grid=GRID, metrics=rs.rmse, control=control)
    assert list(race.collect_metrics(all_configs=True)["n"]) == list(counts.values())
    assert len(set(counts.values())) > 2


def test_workers_do_not_change_a_race(curved):
    folds = rs.vfold_cv(curved, v=7, seed=4)
    one, two = (
        LASSO.tune_race_anova(folds, grid=GRID, metrics=rs.rsq_trad, seed=1, n_jobs=n_jobs)
        for n_jobs in (1, 2)
    )
    assert list(by_split(one)) == list(by_split(two))
    assert_close(by_split(one).values(), by_split(two).values())


def test_the_apparent_split_is_scored_last_and_decides_nothing(curved):
    plain, apparent = (
        LASSO.tune_race_anova(
            rs.bootstraps(curved, 6, apparent=flag, seed=1), grid=GRID, metrics=rs.rmse, seed=1
        )
        for flag in (False, True)
    )
    assert_close(apparent.collect_metrics()["mean"], plain.collect_metrics()["mean"])
    extra = {key: v for key, v in by_split(apparent).items() if key not in by_split(plain)}
    assert [id for _, id in extra] == ["Apparent"] * len(plain.collect_metrics())
    assert np.isfinite(list(extra.values())).all()


def test_a_long_tie_is_broken(curved):
    folds, grid = rs.vfold_cv(curved, seed=1), {"penalty": [5, 6]}
    tied = LASSO.tune_race_anova(folds, grid=grid, metrics=rs.rmse)
    broken = LASSO.tune_race_anova(folds, grid=grid, metrics=rs.rmse, num_ties=2)
    assert list(tied.collect_metrics()["n"]) == [10, 10]
    assert list(broken.collect_metrics(all_configs=True)["n"]) == [10, 5]


def test_each_workflow_of_a_set_runs_its_own_race(curved):
    flows = rs.workflow_set({"all": FORMULA, "poor": "y ~ a"}, {"lasso": LASSO.model})
    results = flows.workflow_map(
        "tune_race_anova", rs.vfold_cv(curved, v=6, seed=1), grid=GRID, metrics=rs.rmse, seed=1
    )
    ranked = results.rank_results()
    assert set(ranked["wflow_id"]) == {"all_lasso", "poor_lasso"}
    assert set(ranked["n"]) == {6}
    assert len(ranked) < 16


def test_a_split_on_which_every_fit_fails_is_noted_and_passed(curved):
    splits = list(rs.vfold_cv(curved, v=5, seed=1))
    high = np.flatnonzero(np.array(curved["kind"]) == "high")
    splits.insert(3, rs.make_splits({"analysis": high[5:], "assessment": high[:5]}, curved))
    rset = rs.manual_rset(splits, ids=list("ABCDEF"))
    tree = rs.decision_tree(tree_depth=rs.tune())
    with pytest.warns(rs.ResamplrWarning, match="fits failed"):
        race = rset.tune_race_anova(tree, "kind ~ a + b", grid=2, randomize=False, seed=1)
    assert set(race.collect_notes()["id"]) == {"D"}
    assert set(race.collect_metrics()["n"]) == {5}


def test_impossible_races_are_refused(curved):
    for rset, options, message in [
        (rs.vfold_cv(curved, v=3), {}, "more splits than its `burn_in`"),
        (rs.vfold_cv(curved), {"burn_in": 1}, "at least 2"),
        (rs.vfold_cv(curved), {"alpha": 5}, "write 0.05"),
        (rs.vfold_cv(curved), {"n_jobs": "all"}, "number of workers"),
    ]:
        with pytest.raises(rs.ArgumentError, match=message):
            LASSO.tune_race_anova(rset, grid=GRID, **options)
