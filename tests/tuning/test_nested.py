import pickle
from functools import partial

import numpy as np
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame

FORMULA = "y ~ a + b + c"
LASSO = rs.workflow(FORMULA, rs.linear_reg(penalty=rs.tune()))
GRID = {"penalty": [0.001, 0.03, 0.06, 0.1, 0.5]}
FOLDS = partial(rs.vfold_cv, v=4)


@pytest.mark.parametrize("inside", [FOLDS, partial(rs.bootstraps, times=4), rs.loo_cv])
def test_one_call_equals_tuning_inside_and_scoring_outside_by_hand(curved, inside):
    nested = rs.nested_cv(curved[:40], FOLDS, inside, seed=1)
    results = LASSO.tune_grid(nested, grid=GRID, metrics=[rs.rmse, rs.mae])
    inner = [
        LASSO.tune_grid(r, grid=GRID, metrics=[rs.rmse, rs.mae]) for r in nested.inner_resamples
    ]
    best = [tuned.select_best() for tuned in inner]
    outer = [
        LASSO.finalize_workflow(b).last_fit(s, metrics=[rs.rmse, rs.mae])
        for b, s in zip(best, nested, strict=True)
    ]

    each = results.collect_metrics(summarize=False)
    assert list(each.columns) == ["id", "penalty", ".metric", ".estimator", ".estimate", ".config"]
    assert list(each["penalty"])[::2] == [row["penalty"].item() for row in best]
    assert_close(
        each[".estimate"], [v for fit in outer for v in fit.collect_metrics()[".estimate"]]
    )
    assert_close(results.show_best(n=9)["n"], [sum(map(len, nested.inner_resamples))] * 5)
    assert list(results.collect_metrics()["n"]) == [4, 4]
    assert sorted(results.collect_predictions()[".row"]) == list(range(40))
    table = pickle.loads(pickle.dumps(results)).collect_inner_metrics()
    assert_close(table["mean"], [v for tuned in inner for v in tuned.collect_metrics()["mean"]])
    assert list(np.array(table["penalty"])[np.array(table["selected"])]) == list(each["penalty"])
    assert results.fit_best().model.penalty == results.select_best()["penalty"].item()


def test_outer_assessment_rows_cannot_change_the_choice(curved, backend):
    before = rs.nested_cv(curved, FOLDS, FOLDS, seed=1)
    columns = {name: np.array(curved[name]) for name in "yabc"}
    for values in columns.values():
        values[before[0].out_id] = np.random.default_rng(1).normal(50, 9, 30)
    after = rs.nested_cv(frame(columns, backend), FOLDS, FOLDS, seed=1)
    one, two = (
        LASSO.tune_grid(nested[:1], grid=GRID, metrics=rs.rmse, extract=rs.tidy)
        for nested in (before, after)
    )
    assert_close(one.collect_inner_metrics()["mean"], two.collect_inner_metrics()["mean"], 1e-9)
    assert_close(one.collect_extracts()["estimate"], two.collect_extracts()["estimate"], 1e-9)


def test_a_set_and_a_race_can_be_nested(curved):
    nested = rs.nested_cv(curved, partial(rs.vfold_cv, v=3), partial(rs.vfold_cv, v=5), seed=1)
    flows = rs.workflow_set(FORMULA, {"null": rs.null_model(), "lasso": LASSO.model})
    options = {"grid": GRID, "metrics": rs.rmse, "seed": 1}
    results = nested.tune_race_anova(flows, **options)
    assert list(results.rank_results()["wflow_id"]) == ["lasso", "null"]
    assert (
        list(results.collect_metrics(summarize=False)["wflow_id"]) == ["null"] * 3 + ["lasso"] * 3
    )
    lasso, alone = (
        results.extract_workflow_set_result("lasso"),
        LASSO.tune_race_anova(nested, **options),
    )
    assert lasso.collect_metrics(summarize=False).equals(alone.collect_metrics(summarize=False))
    assert lasso.collect_inner_metrics().equals(alone.collect_inner_metrics())
    assert set(alone.collect_inner_metrics()["n"]) >= {3, 5}


def test_an_outer_split_that_cannot_be_tuned_lowers_n(curved):
    high = np.flatnonzero(np.array(curved["kind"]) == "high")
    odd = rs.make_splits({"analysis": high[5:], "assessment": high[:5]}, curved)
    outside = rs.manual_rset([odd, *rs.vfold_cv(curved, v=2, seed=1)], ids=list("ABC"))
    nested, tree = rs.nested_cv(curved, outside, FOLDS, seed=1), rs.decision_tree(min_n=rs.tune())
    with pytest.warns(rs.ResamplrWarning, match="1 of 3 fits failed"):
        results = nested.tune_grid(tree, "kind ~ a + b", grid=2, metrics=rs.accuracy)
    assert results.collect_metrics()["n"].item() == 2
    chosen = results.collect_metrics(summarize=False)["min_n"].to_numpy().astype(float)
    assert np.isnan(chosen).tolist() == [True, False, False]
    with pytest.raises(rs.ModelError, match="Every row to fit on"):
        nested[:1].tune_grid(tree, "kind ~ a + b", grid=2)
