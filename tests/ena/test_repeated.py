"""Tests of groups count each person once, pair what is paired, and keep their signs."""

import numpy as np
import pytest

import resamplr as rs
from resamplr import ena
from tests.ena.shared import COHORTS, diary, fitted, matrix, model, null_p_values
from tests.helpers import assert_close, frame, reference

R = reference("ena")["repeated"]
STEPS = {"units": "Writer", "trajectory": "separate"}


@pytest.mark.parametrize("settings", [{}, STEPS, {"units": ["Cohort", "Week", "Writer"]}])
def test_people_with_several_rows_count_once(settings, backend):
    fit = fitted(backend, kind="biplot", **settings)

    pair = fit.compare_groups("Cohort", axes=1)

    assert [pair[name][0] for name in ("id", "paired", "n1", "n2")] == ["Writer", False, 12, 12]
    assert_close(matrix(pair, ["p.value", "mann_whitney_p"])[0], R["between"])
    assert fit.axes("Cohort")["kruskal_p"][0] == pytest.approx(R["kruskal"])
    assert list(fit.groups("Cohort", axes=1)["n"]) == [12, 12]
    assert list(fit.groups("Cohort", axes=1, id=False)["n"]) == [120, 120]


def test_groups_of_the_same_people_are_paired_as_in_r(backend):
    fit = fitted(backend, kind="biplot")

    pairs = fit.compare_groups("Week", axes=1)

    assert all(pairs["paired"])
    assert_close(matrix(pairs, ["p.value", "wilcoxon_p"])[0], R["paired"])
    assert_close(matrix(fit.axes("Week"), ["friedman_chisq", "friedman_p"])[0], R["friedman"])


def test_people_who_lack_one_side_of_a_pair_are_noted():
    units = model().accumulate(diary()).query("Week <= 2")[1:].sample(frac=1, random_state=1)

    with pytest.warns(rs.ResamplrWarning, match="1 unit not in every group"):
        pair = model().fit(units).compare_groups("Week", axes=1)

    wide = model().fit(units).points().pivot(index="Writer", columns="Week", values="axis_1")
    gaps = (wide[1] - wide[2]).dropna()
    assert_close(matrix(pair, ["n1", "cohens_d"])[0], [23, gaps.mean() / gaps.std()])


def test_id_names_people_that_the_keys_do_not():
    lines = diary().assign(Entry=lambda d: d["Writer"].astype(str) + d["Week"].astype(str))
    spec = model(units="Entry")
    fit = spec.fit(spec.accumulate(lines))

    assert fit.compare_groups("Cohort")["n1"][0] == 120
    assert fit.compare_groups("Cohort", id="Writer").equals(fitted().compare_groups("Cohort"))


@pytest.mark.parametrize("design", ["separate", "cumulative", "paired"])
def test_a_true_null_gives_even_p_values(design):
    found = null_p_values(design, 50, shuffles=19)

    for name, values in found.items():
        assert 0.38 < np.mean(values) < 0.66, name
        assert np.mean(np.array(values) <= 0.05) <= 0.14, name


def test_a_paired_shuffle_finds_a_change_within_people():
    fit = fitted(rotation=ena.means_rotation(("Week", 1, 10)))

    assert fit.permutation_test(39, seed=1)["p.value"].item() == 1 / 40


@pytest.mark.parametrize("group", ["Cohort", "Week"])
def test_effect_sizes_have_the_sign_of_the_estimate(group):
    fit = fitted(rotation=ena.means_rotation(COHORTS, ("Week", 1, 10)))

    pairs = fit.compare_groups(group)

    clear = pairs[pairs["rank_biserial"].abs() > 0.6]
    assert (clear["estimate"] < 0).any()
    for name in ("cohens_d", "rank_biserial"):
        assert list(np.sign(clear[name])) == list(np.sign(clear["estimate"]))


def p_values(table):
    return matrix(table, [name for name in table.columns if name.endswith(("_p", "p.value"))])


@pytest.mark.parametrize("group", ["Cohort", "Week"])
def test_groups_that_chose_the_axes_get_p_values_only_on_request(group, backend):
    fit = fitted(backend, rotation=ena.means_rotation(COHORTS, ("Week", 1, 10)))

    for test in (fit.compare_groups, fit.axes):
        assert np.isnan(p_values(test(group))).all()
        assert all(test(group)["circular"])
        assert not np.isnan(p_values(test(group, circular_p=True))).any()


@pytest.mark.parametrize(
    "rotation", [ena.formula_rotation("y ~ Week"), ena.multiclass_rotation("Week")]
)
def test_a_proxy_for_the_rotation_is_circular_and_an_unrelated_column_is_not(rotation):
    units = model().accumulate(diary())

    fit = model(rotation=rotation).fit(units.assign(Late=units["Week"] > 5))

    for test in (fit.compare_groups, fit.axes):
        assert np.isnan(p_values(test("Late"))).all()
        assert not np.isnan(p_values(test("Cohort"))).any()


def test_a_trained_axis_is_circular_on_any_frame_with_its_own_units(backend):
    spec = model(units="Writer", rotation=ena.means_rotation(COHORTS))
    units = spec.accumulate(diary()).sample(frac=1, random_state=1)
    trained = spec.update(rotation=ena.trained_rotation(spec.fit(frame(units[:12], backend))))

    fits = [trained.fit(frame(u, backend)) for u in (units, units[11::-1], units[2:10], units[12:])]

    assert [fit.compare_groups()["circular"][0] for fit in fits] == [True, True, True, False]
    with pytest.raises(rs.ArgumentError, match="has seen these units"):
        fits[0].permutation_test()


@pytest.mark.parametrize("convention", ["jl", "rena"])
@pytest.mark.parametrize("pair", [COHORTS, ("Cohort", "Mentored", "Solo")])
def test_a_means_axis_is_named_from_its_negative_side(convention, pair):
    fit = fitted(rotation=ena.means_rotation(pair), convention=convention)

    low, high = fit.groups(axes=1).sort_values("mean")["group"]

    assert fit.axes()["term"][0] == f"Cohort: {low} to {high}"
    assert low == pair[1] if convention == "jl" else fit.edges()["axis_1"][0] < 0


def test_signs_do_not_depend_on_the_order_of_rows(backend):
    units = model().accumulate(diary())

    first, second = (model().fit(frame(u, backend)).edges() for u in (units, units[::-1]))

    assert_close(matrix(first)[:, :5], matrix(second)[:, :5])
    assert all(axis[abs(axis).argmax()] > 0 for axis in matrix(first).T)
