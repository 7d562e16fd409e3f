"""No row touches another, storage does not matter, and nothing far-fetched goes unsaid."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.normal(size=40), "y": RNG.normal(size=40)})
LM = rs.linear_reg()


def predicted(formula, train, new):
    return floats(LM.fit(formula, train).predict(new)[".pred"])


def halves(data):
    split = rs.make_splits({"analysis": range(30), "assessment": range(30, 40)}, data)
    return rs.manual_rset([split, split], ["A", "B"])


@pytest.mark.parametrize("learns", [False, True])
def test_a_users_function_gets_each_assessment_row_alone(learns):
    calls = []

    def spy(x):
        calls.append(x.copy())
        return np.where(x.max() == DATA["x"][35], 0.0, x)  # which no trial could notice

    rs.formula_function((lambda x: (spy(x), spy)[1]) if learns else spy, name="spy", learns=learns)
    halves(DATA).fit_resamples(LM, "y ~ spy(x)")
    assert {len(x) for x in calls if np.isin(x, DATA["x"][30:]).any()} == {1}


@pytest.mark.parametrize(
    "function", [lambda x: np.minimum(x, x.mean() + 3 * x.std()), np.cumsum, lambda x: x.max()]
)
def test_a_function_written_for_many_rows_is_refused(function):
    rs.formula_function(function, name="many")
    rs.formula_function(lambda x: function, name="later", learns=True)
    for formula in ("y ~ many(x)", "y ~ later(x)"):
        with pytest.raises(rs.FormulaError, match="depends on other rows"):
            LM.fit(formula, DATA)


@pytest.mark.parametrize(
    ("function", "same"),
    [
        (lambda x: np.where(x > 0, "up", "down"), "I(x > 0)"),
        (lambda x: pd.cut(x, [-9, 0, 9], labels=["b", "a"]), "I(x > 0)"),
        (lambda x: np.column_stack([x, x**2]), "poly(x, 2)"),
    ],
)
def test_a_users_function_may_give_text_categories_or_a_matrix(function, same):
    rs.formula_function(function, name="own")
    assert_close(predicted("y ~ own(x)", DATA, DATA), predicted(f"y ~ {same}", DATA, DATA))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("test", ["id == {}", "id %in% c({})", "id >= {0} & id <= {0}", "{} != id"])
def test_long_ids_keep_every_digit(test, sign, backend):
    ids = [sign * (2**60 + i) for i in range(3)] * 2
    data = frame({"id": ids, "y": [0.0, 1, 0] * 2}, backend)
    assert_close(predicted(f"y ~ I({test.format(ids[1])})", data, data), [0, 1, 0] * 2)


@pytest.mark.parametrize("test", ["id == {}", "id %in% c({})", "id >= {0} & id <= {0}"])
def test_a_long_id_does_not_match_the_neighbour_that_a_float_holds(test, backend):
    data = frame({"id": [2**60, 2**60 + 256]}, backend)
    assert not rs.model_matrix(f"~ I({test.format(2**60 + 1)})", data).to_numpy()[:, 1].any()


def test_an_ordered_factor_keeps_its_order_against_text(backend):
    levels = ["low", "mid", "high"]
    train = pd.DataFrame({"g": pd.Categorical(levels * 2, levels, True), "y": [0.0, 1, 1] * 2})
    fit = LM.fit("y ~ I(g >= 'mid')", train)
    backwards = pd.DataFrame({"g": pd.Categorical(levels, levels[::-1], True)})
    for new in (frame({"g": levels}, backend), backwards):
        assert_close(fit.predict(new)[".pred"], [0, 1, 1])
    assert_close(fit.predict(frame({"g": ["high"]}, backend))[".pred"], [1])
    with pytest.warns(rs.ResamplrWarning, match="'top' is not among the ordered levels"):
        assert_close(fit.predict(frame({"g": ["top"]}, backend))[".pred"], [np.nan])


@pytest.mark.parametrize("hours", [0, 6])
@pytest.mark.parametrize("zones", [("Asia/Tokyo", None), (None, "Asia/Tokyo")])
def test_times_must_have_a_zone_in_both_training_and_new_data_or_neither(zones, hours, backend):
    times = pd.date_range("2024-01-01", periods=4, freq=dt.timedelta(hours=24 + hours))
    train, new = (
        frame(pd.DataFrame({"t": times.tz_localize(zone), "y": np.arange(4.0)}), backend)
        for zone in zones
    )
    with pytest.raises(rs.DataError, match="zone"):
        predicted("y ~ t", train, new)


def test_rounding_is_not_variation():
    data = DATA.assign(k=[0.3, 0.1 + 0.2] * 20)
    for term in ("scale(k)", "poly(k, 1)", "ns(k, 1)"):
        with pytest.raises(rs.FormulaError, match=r"do not vary|distinct values"):
            LM.fit(f"y ~ {term}", data)
    with quiet():
        assert np.isnan(LM.fit("y ~ center(k)", data).tidy()["estimate"][1])


@pytest.mark.parametrize("term", ["bs(x, 4)", "ns(x, 3)", "poly(x, 2)", "exp(ns(x, 1))"])
def test_a_curve_far_outside_its_range_is_noted(term):
    data = DATA.assign(x=np.where(np.arange(40) == 35, 15, DATA["x"]))
    with pytest.warns(rs.ResamplrWarning, match="far outside its training range in 1 row"):
        predicted(f"y ~ {term}", DATA, data)
    for rset, count in (
        (halves(data), 2),
        (rs.vfold_cv(data, v=4, seed=1), 1),
        (rs.loo_cv(data), 1),
    ):
        with quiet():
            notes = rset.fit_resamples(LM, f"y ~ {term}").collect_notes()
        assert notes["note"].str.contains("far outside").sum() == count


@pytest.mark.parametrize("term", ["scale(x)", "poly(x, 3)"])
@pytest.mark.parametrize("huge", [1e6, 1e17, 1e100])
def test_a_huge_value_in_one_row_changes_no_other(term, huge):
    def others(data):
        with quiet():
            return halves(data).fit_resamples(LM, f"y ~ {term}").collect_predictions()[".pred"][:9]

    assert_close(others(DATA.assign(x=[*DATA["x"][:39], huge])), others(DATA), 1e-8)


@pytest.mark.parametrize("repeats", [1, 3])
def test_an_id_that_a_dot_lets_in_is_named(repeats, backend):
    ids = [f"p{i // repeats}" for i in range(900)]
    data = frame({"y": RNG.normal(size=900), "id": ids}, backend)
    with pytest.raises(rs.DataError, match="'id', which looks like an id"):
        rs.vfold_cv(data, v=3).fit_resamples(LM, "y ~ .")
    assert len(LM.fit("y ~ . - id", data).tidy()) == 1


def test_case_when_takes_the_first_case_that_holds(backend):
    data = frame({"x": [np.nan, -1, 1, 3] * 2, "y": [0.0, 0, 1, 2] * 2}, backend)
    term = 'case_when(x > 2 * mean(x) ~ "b~", x > 0 ~ "c", .default = "a")'
    table = LM.fit(f"y ~ {term}", data).tidy()
    assert list(table["term"])[1:] == [f"{term}b~", f"{term}c"]
    assert_close(table["estimate"], [0, 2, 1])
