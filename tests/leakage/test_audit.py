import math
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris

import resamplr as rs
from tests.helpers import floats, frame, render

survey = cache(rs.datasets.enterprise_survey)
panel = cache(rs.datasets.enterprise_panel)


def flags(table):
    return {check for check, flag in zip(table["check"], table["flagged"], strict=True) if flag}


def values(table, check):
    return floats(table["value"])[np.array(list(table["check"])) == check]


def test_random_folds_of_a_panel_leak_groups_and_time(backend):
    data = panel(backend)
    folds = rs.vfold_cv(data, 3, seed=1)

    found = folds.audit("enterprise_id", "year", "log(revenue) ~ employees + industry")

    seen = set(folds[0].analysis()["enterprise_id"])
    assert type(found) is type(data)
    assert list(found.columns) == ["id", "check", "column", "value", "flagged"]
    assert flags(found) == {"group_overlap", "time_overlap"}
    assert values(found, "group_overlap")[0] == pytest.approx(
        np.mean([name in seen for name in folds[0].assessment()["enterprise_id"]])
    )


@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        (partial(rs.vfold_cv, v=10, repeats=3, seed=1), {}),
        (partial(rs.bootstraps, times=20, apparent=True, seed=1), {}),
        (partial(rs.initial_validation_split, seed=1), {}),
        (partial(rs.group_initial_split, group="unit_id", seed=1), {"group": "unit_id"}),
        (partial(rs.group_vfold_cv, group=["region", "founded"], v=5, seed=1), {}),
        (partial(rs.sliding_period, index="year", lookback=math.inf), {}),
        (partial(rs.panel_cv, index="year", group="enterprise_id", v=2, seed=1), {}),
    ],
)
def test_sound_splits_raise_no_flag(scheme, options, backend):
    formula = "exporter ~ log(employees) + region + revenue + wages"

    found = scheme(panel(backend)).audit(formula=formula, **options)

    assert {"duplicate_rows", "unseen_levels", "class_balance", "outcome_leak"} <= {*found["check"]}
    assert not flags(found)


def test_a_dot_leaves_out_the_group():
    folds = rs.group_vfold_cv(
        survey()[["enterprise_id", "employees", "revenue"]], "enterprise_id", 3
    )

    assert not flags(folds.audit(formula="revenue ~ ."))


def test_a_split_that_cuts_through_a_period_is_flagged(backend):
    data = frame({"day": [1, 1, 2, 2, 2, 3], "y": np.arange(6.0)}, backend)
    split = rs.make_splits({"analysis": [0, 1, 2], "assessment": [3, 4, 5]}, data)

    found = split.audit(index="day")

    assert flags(found) == {"time_overlap"}
    assert values(found, "time_overlap")[0] == pytest.approx(2 / 3)


def test_ungrouped_inner_folds_of_grouped_outer_ones_are_flagged(backend):
    grouped = partial(rs.group_vfold_cv, group="enterprise_id", v=2)

    leaky = rs.nested_cv(survey(backend), grouped, partial(rs.vfold_cv, v=3)).audit()
    sound = rs.nested_cv(survey(backend), grouped, grouped).audit()

    flagged = {
        (o, i)
        for o, i, f in zip(*(leaky[k] for k in ("id", "inner_id", "flagged")), strict=True)
        if f
    }
    assert flagged == {(f"Resample{i}", f"Fold{j}") for i in (1, 2) for j in (1, 2, 3)}
    assert "group_overlap" in set(sound["check"])
    assert not flags(sound)


@pytest.mark.parametrize("copies", [1, 50, 2000])
def test_copied_rows_are_flagged_even_under_new_row_numbers(copies, backend):
    data = pd.concat([survey()[:500], survey()[:500].sample(copies, replace=True, random_state=0)])
    data = frame(data.assign(row=np.arange(len(data))), backend)
    rows = {"analysis": np.arange(500), "assessment": np.arange(500, len(data))}

    found = rs.make_splits(rows, data).audit()

    assert flags(found) == {"duplicate_rows"}
    assert found["value"][0] == 1


def test_upsampling_before_splitting_is_flagged():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=200), "b": rng.normal(size=200), "y": 0})
    data = pd.concat([data[20:], *[data[:20].assign(y=1)] * 9])

    assert flags(rs.vfold_cv(data, 5, seed=1).audit()) == {"duplicate_rows"}


def test_a_small_frame_appended_to_itself_is_flagged():
    data = pd.DataFrame({"x": np.arange(20), "y": np.arange(20) % 2})

    assert flags(rs.vfold_cv(pd.concat([data, data]), 5, seed=1).audit()) == {"duplicate_rows"}


def test_rows_that_are_equal_by_coincidence_are_not_flagged():
    rng = np.random.default_rng(0)
    answers = rng.normal(size=(2000, 1)) + rng.normal(0, 0.7, (2000, 12))
    tables = [
        load_iris(as_frame=True).frame,
        survey()[["industry", "region", "size_class", "exporter"]],
        survey()[["employees", "assets"]],
        pd.DataFrame(np.clip(answers.round(), -2, 2)),
        pd.DataFrame(answers > 0),
        pd.DataFrame(answers[:, :3] * (answers[:, :1] > 0)),
    ]
    for data in tables:
        found = rs.vfold_cv(data, 5, seed=1).audit()

        assert data.duplicated().any()
        assert not flags(found)


def test_a_row_on_both_sides_is_always_flagged(backend):
    assert flags(rs.apparent(frame({"x": [1, 1, 2]}, backend)).audit()) == {"duplicate_rows"}


def test_unseen_levels_and_lopsided_classes_are_flagged(backend):
    columns = {
        "x": np.arange(100) % 7,
        "g": ["a"] * 95 + ["b"] * 5,
        "y": ["p", "q"] * 38 + ["q"] * 24,
    }
    split = rs.initial_time_split(frame(columns, backend), prop=0.8)

    found = split.audit(formula="y ~ g + factor(x)")

    assert flags(found) == {"unseen_levels", "class_balance"}
    assert list(values(found, "unseen_levels")) == [0.25, 0]
    assert values(found, "class_balance")[0] == pytest.approx(38 / 80)


def test_a_fold_without_a_rare_class_is_flagged_until_it_is_stratified(backend):
    rng = np.random.default_rng(0)
    data = frame({"x": rng.normal(size=200), "y": np.arange(200) < 12}, backend)

    assert flags(rs.vfold_cv(data, seed=1).audit(formula="y ~ x")) == {"class_balance"}
    assert not flags(rs.vfold_cv(data, strata="y", seed=1).audit(formula="y ~ x"))
    assert not flags(rs.loo_cv(data).audit(formula="y ~ x"))


@pytest.mark.parametrize(
    ("formula", "culprits"),
    [
        ("total_costs ~ .", "wages, materials, overheads"),
        (
            "wages ~ overheads + industry + total_costs + materials",
            "overheads, total_costs, materials",
        ),
        (
            "log(total_costs) ~ log(wages) + sqrt(materials) + overheads",
            "wages, materials, overheads",
        ),
        ("revenue / employees ~ revenue + employees + assets", "revenue, employees"),
        ("size_class ~ assets + log(employees)", "log(employees)"),
        ("I(industry == 'Retail') ~ wages + industry", "industry"),
        ("total_costs ~ wages + materials + revenue", None),
        ("revenue ~ . - enterprise_id", None),
        ("size_class ~ assets + wages + unit_id", None),
    ],
)
def test_predictors_that_fix_the_outcome_are_named(formula, culprits, backend):
    found = rs.initial_split(survey(backend), seed=1).audit(formula=formula)

    check, column, flagged = (list(found[name])[-1] for name in ("check", "column", "flagged"))
    assert check == "outcome_leak"
    assert (column if flagged else None) == culprits


def test_a_sum_is_found_among_missing_values_and_rounding():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.lognormal(7, size=(300, 30))).add_prefix("x")
    data = data.assign(y=data["x3"] + data["x20"]).round(2).mask(rng.random((300, 31)) < 0.03)

    found = rs.initial_split(data, seed=1).audit(formula="y ~ .")

    assert found.query("flagged")["column"].tolist() == ["x3, x20"]


def test_a_fit_that_is_exact_only_for_lack_of_rows_is_no_leak():
    wide = load_digits(as_frame=True).frame[:30]

    assert not flags(rs.vfold_cv(wide, 3, seed=1).audit(formula="pixel_3_3 ~ ."))


def test_the_plot_counts_the_flags_and_keeps_text_as_text(backend):
    data = frame({"$x$ & <b>": np.arange(40) // 4, "y": np.arange(40.0) ** 2}, backend)

    plot = rs.autoplot(rs.vfold_cv(data, 2, seed=1).audit(group="$x$ & <b>"))

    assert plot.labels.title == "1 of 2 checks raised a flag"
    assert render(plot)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: rs.audit(d), "Split the frame first"),
        (lambda d: rs.permutations(d, "g").audit(), "nothing to audit"),
        (lambda d: rs.vfold_cv(d, 2).audit(group="gg"), "Did you mean 'g'"),
        (lambda d: rs.vfold_cv(d, 2).audit(group="gap"), "missing in 1 row"),
        (lambda d: rs.vfold_cv(d, 2).audit(index="gap"), "missing in 1 row"),
        (lambda d: rs.vfold_cv(d, 2).audit(index="day"), "dates as text"),
        (lambda d: rs.vfold_cv(d, 2).audit(formula="g ~ nope"), "nope"),
    ],
)
def test_bad_input_names_the_fix(call, message, backend):
    days = [f"0{day}/01/2020" for day in range(1, 5)]
    data = frame({"g": [1, 1, 2, 2], "gap": [1.0, None, 2.0, 3.0], "day": days}, backend)

    with pytest.raises(rs.ResamplrError, match=message):
        call(data)


def test_workers_give_the_same_audit(monkeypatch):
    monkeypatch.setattr("resamplr.evaluation.running.workers._WORTH_STARTING", 0)
    folds = rs.vfold_cv(rs.datasets.enterprise_survey(), repeats=30, seed=1)

    assert folds.audit("enterprise_id", n_jobs=2).equals(folds.audit("enterprise_id"))
