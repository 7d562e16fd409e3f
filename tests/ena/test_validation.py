"""Resampling, tuning and the permutation test."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import resamplr as rs
from resamplr import ena
from tests.ena.shared import COHORTS, diary, fitted, matrix, model, scores
from tests.helpers import assert_close, quiet

WEEKLY = ena.formula_rotation("y ~ 1 + Week")
SPARSE = {"codes": ["Read", "Watch", "Help", "Insight"], "window": 1}


@pytest.mark.parametrize("convention", ["jl", "rena"])
@pytest.mark.parametrize("normalize", ["sphere", "line", "none"])
def test_nothing_is_learned_from_held_out_units(normalize, convention, backend):
    settings = {"normalize": normalize, "convention": convention, "empty": "recenter"}
    spec = model(**SPARSE, **settings, rotation=ena.formula_rotation("y ~ scale(Week)"))
    split = rs.initial_split(spec.accumulate(diary(backend)), prop=0.9, seed=1)

    held_out = split.last_fit(spec).collect_predictions()

    fit, columns = spec.fit(split.training()), [".pred", "axis_1", "axis_2"]
    alone = [matrix(fit.predict(split.testing()[k : k + 1]), columns)[0] for k in range(24)]
    assert not matrix(split.testing(), spec.columns).any(axis=1).all()
    np.testing.assert_allclose(matrix(held_out, columns), alone, atol=1e-12)


def test_metrics_follow_their_definitions(backend):
    spec = model(rotation=ena.means_rotation(COHORTS))
    split = rs.initial_split(spec.accumulate(diary(backend)), seed=2)

    table = split.last_fit(spec).collect_metrics()

    fit, test = spec.fit(split.training()), split.testing()
    x = matrix(test, spec.columns)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    edges, nodes = fit.edges(), dict(zip(spec.codes, fit.nodes()["axis_1"], strict=True))
    position = x @ edges["axis_1"].to_numpy()
    centroid = x @ [
        (nodes[a] + nodes[b]) / 2 for a, b in zip(edges["from"], edges["to"], strict=True)
    ]
    mentored = np.array(list(test["Cohort"])) == "Mentored"
    r2 = np.corrcoef(position, mentored)[0, 1] ** 2
    assert dict(zip(table[".metric"], table[".estimate"], strict=True)) == pytest.approx(
        {
            "group_separation": roc_auc_score(mentored, position),
            "accuracy": np.mean((position > fit.groups(axes=1)["mean"].mean()) == mentored),
            "formula_r2": r2,
            "formula_adj_r2": 1 - (1 - r2) * 59 / 58,
            "variance_explained": position.var() / x.var(axis=0).sum(),
            "coregistration": np.corrcoef(position, centroid)[0, 1],
        }
    )


@pytest.mark.parametrize("rotation", [WEEKLY, ena.multiclass_rotation("Level"), None], ids=repr)
def test_leave_one_out_pools_to_about_what_folds_give(rotation):
    spec = model(rotation=rotation)
    units = spec.accumulate(diary())[:120]

    pooled = scores(rs.loo_cv(units).fit_resamples(spec))

    folded = scores(rs.vfold_cv(units, v=10, seed=1).fit_resamples(spec), pooled=True)
    assert pooled == pytest.approx(folded, rel=0.15)


def test_held_out_separation_is_chance_where_the_fitted_axis_flatters():
    spec = model(rotation=ena.means_rotation(("Coin", 0, 1)))
    coin = np.random.default_rng(0).integers(2, size=240)
    units = model().accumulate(diary()).assign(Coin=coin)

    fit, results = spec.fit(units), rs.vfold_cv(units, v=5, repeats=3, seed=1).fit_resamples(spec)

    assert fit.axes(id=False, circular_p=True)["kruskal_p"][0] < 0.01
    assert fit.permutation_test(199, seed=1)["p.value"].item() > 0.05
    assert scores(results)["group_separation"] == pytest.approx(0.5, abs=0.08)


def test_dropped_units_are_noted_and_not_scored(backend):
    spec = model(**SPARSE, empty="drop", rotation=WEEKLY)
    units = spec.accumulate(diary(backend))

    with pytest.warns(rs.ResamplrWarning, match="Not scored"):
        results = rs.vfold_cv(units, v=3, seed=1).fit_resamples(spec)

    missing = np.isnan(matrix(results.collect_predictions(), [".pred"])).sum()
    assert missing == spec.fit(units).glance()["n_empty"][0] > 0
    assert set(results.collect_metrics()["n"]) == {3}


def test_bootstraps_average_their_positions(backend):
    spec = model(kind="biplot", rotation=WEEKLY)
    boots = rs.bootstraps(spec.accumulate(diary(backend)), 4, seed=1)

    results = boots.fit_resamples(spec)

    each, averaged = results.collect_predictions(), results.collect_predictions(summarize=True)
    rows, position = matrix(each, [".row", "axis_1"]).T
    assert_close(averaged["axis_1"], [position[rows == row].mean() for row in averaged[".row"]])
    assert len(spec.fit(boots[0].analysis()).points()) == 240


def test_a_fold_that_lacks_a_group_fails_alone():
    spec = model(rotation=ena.means_rotation(("Writer", "W01", "W02")))
    units = spec.accumulate(diary())[:30]

    with quiet():
        results = rs.group_vfold_cv(units, "Writer", seed=1).fit_resamples(spec)

    assert results.collect_notes()["note"].str.contains("No unit to fit on").sum() == 2


def test_a_search_over_windows_equals_accumulating_each(backend):
    spec = model(window=rs.tune(), normalize=rs.tune(), rotation=WEEKLY)
    windows = [1, 3, math.inf]
    units = spec.accumulate(diary(backend), windows=windows)

    results = rs.vfold_cv(units, v=3, seed=1).tune_grid(
        spec, grid={"window": windows, "normalize": ["sphere", "none"]}, metrics=rs.rmse
    )

    table = results.collect_metrics()
    for window, normalize, mean in zip(
        table["window"], table["normalize"], table["mean"], strict=True
    ):
        plain = model(window=window, normalize=normalize, rotation=WEEKLY)
        folds = rs.vfold_cv(plain.accumulate(diary(backend)), v=3, seed=1)
        assert mean == pytest.approx(scores(folds.fit_resamples(plain))["rmse"])
    best = spec.finalize_model(results.select_best(metric="rmse")).fit(units)
    assert list(best.points(axes=1).columns) == ["Writer", "Cohort", "Level", "Week", "axis_1"]


def test_rotations_and_the_ridge_can_be_tuned(backend):
    folds = rs.vfold_cv(model().accumulate(diary(backend)), v=3, seed=1)
    rotations = [ena.lda_rotation("Level", ridge=1e6), ena.multiclass_rotation("Level")]

    by_rotation = folds.tune_grid(model(rotation=rs.tune()), grid={"rotation": rotations})
    ridged = model(rotation=ena.lda_rotation("Level", ridge=rs.tune()))
    by_ridge = folds.tune_grid(ridged, grid={"ridge": [1e-6, 1e6]})

    first, second = (
        r.collect_metrics(type="wide")["variance_explained"] for r in (by_rotation, by_ridge)
    )
    assert first[0] == pytest.approx(first[1], rel=1e-4)  # a huge ridge ignores the spread
    assert second[0] < second[1] == first[0]


def test_windows_cannot_be_compared_on_the_same_counts():
    folds = rs.vfold_cv(model().accumulate(diary()), v=2, seed=1)

    with pytest.raises(rs.ColumnError, match=r"accumulate\(lines, windows="):
        folds.tune_grid(model(window=rs.tune()), grid={"window": [1, 2]})
    with pytest.raises(rs.ArgumentError, match=r"accumulate\(lines, windows="):
        model(window=rs.tune()).accumulate(diary())
    with pytest.raises(rs.DataError, match=r"window=3.*window=1"):
        rs.workflow_set({"none": None}, {"a": model(), "b": model(window=1)}).fit_resamples(folds)


@pytest.mark.parametrize(
    ("counted", "other"),
    [
        ({}, {"window": 4}),
        ({}, {"forward": 1}),
        ({}, {"conversations": "Writer"}),
        ({}, {"units": "Writer"}),
        ({"weight_by": lambda v: v**2}, {"weight_by": lambda v: v**3}),
        ({"trajectory": "separate"}, {"trajectory": "cumulative"}),
    ],
)
def test_counts_are_refused_by_a_model_that_counts_differently(counted, other, backend):
    units = rs.initial_split(model(**counted).accumulate(diary(backend)), seed=1).training()

    with pytest.raises(rs.DataError, match=f"counted with.*counts with.*{next(iter(other))}="):
        model(**other).fit(units)


def test_the_record_of_counting_survives_a_file_and_may_be_dropped(tmp_path):
    model().accumulate(diary()).to_csv(tmp_path / "units.csv", index=False)
    units = pd.read_csv(tmp_path / "units.csv")

    assert_close(matrix(model().fit(units).points()), matrix(fitted().points()))
    with pytest.raises(rs.DataError, match="window=3"):
        model(window=2).fit(units)
    assert len(model(window=2).fit(units.drop(columns=".counted")).points()) == 240


def test_a_fit_places_other_kinds_of_unit_but_not_other_windows():
    fit = fitted()

    assert len(fit.predict(model(units="Writer").accumulate(diary()))) == 24
    with pytest.raises(rs.DataError, match="window=30"):
        fit.predict(model(window=30).accumulate(diary()))
    with pytest.raises(rs.ArgumentError, match="window=3, but this one has 4"):
        model(window=4, rotation=ena.trained_rotation(fit))


def test_an_untidy_rotation_variable_is_explained():
    spec, lines = model(rotation=ena.means_rotation(COHORTS)), diary().astype({"Cohort": str})
    units = spec.accumulate(lines)
    lines.loc[1, "Cohort"] = units.loc[1, "Cohort"] = "Solo "

    with pytest.raises(rs.DataError, match="'Solo ' at positions 0 and 1"):
        spec.accumulate(lines)
    with pytest.warns(rs.ResamplrWarning, match="case or spaces"):
        spec.fit(units)
    with pytest.raises(rs.DataError, match="reset_index"):
        spec.fit(units.set_index("Cohort"))


def test_the_general_permutation_test_points_to_the_fits_own():
    with pytest.raises(rs.ArgumentError, match="method of its own"):
        rs.permutation_test(fitted(), 99)


def test_a_formula_or_an_unsuited_metric_is_refused():
    folds = rs.vfold_cv(model().accumulate(diary()), v=2, seed=1)

    with pytest.raises(rs.ArgumentError, match="goes in its rotation"):
        folds.fit_resamples(model(), "y ~ Week")
    for metric in (rs.rmse, ena.formula_r2, ena.group_separation):
        with pytest.raises(rs.ModelError, match=r"cannot score svd_rotation\(\)"):
            folds.fit_resamples(model(), metrics=metric)


@pytest.mark.parametrize(
    ("rotation", "blocks", "column"),
    [
        (WEEKLY, {"strata": "Writer"}, "r2"),
        (ena.means_rotation(COHORTS), {"group": "Writer"}, "r2"),
        (ena.lda_rotation("Level"), {}, "kruskal_h"),
    ],
)
def test_the_permutation_test_finds_a_real_effect(rotation, blocks, column, backend):
    fit = fitted(backend, rotation=rotation)

    test = fit.permutation_test(39, seed=1, **blocks)

    assert test["p.value"][0] == 1 / 40
    assert test["statistic"][0] == pytest.approx(fit.axes()[column][0])
    assert list(test["null_mean"]) == list(fit.permutation_test(39, seed=1, **blocks)["null_mean"])


@pytest.mark.parametrize(
    ("rotation", "blocks", "message"),
    [
        (None, {}, "nothing to shuffle"),
        (WEEKLY, {"group": "Writer", "strata": "Week"}, "constant within"),
        (ena.means_rotation(COHORTS), {"group": "Writer", "strata": "Week"}, "varies within"),
        (ena.means_rotation(COHORTS), {"strata": "Writer"}, "write group='Writer'"),
    ],
)
def test_a_meaningless_shuffle_is_refused(rotation, blocks, message):
    with pytest.raises(rs.ResamplrError, match=message):
        fitted(rotation=rotation).permutation_test(9, **blocks)
