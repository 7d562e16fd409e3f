"""rsample's rows from the same seed, and the same draws left for the next call."""

import math
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import frame, quiet, reference

R = reference("splits")


@cache
def data_of(name, backend):
    if isinstance(name, int):
        i = np.arange(name)
        if name > 10**7:
            return frame({"x": np.zeros(name, dtype=np.int8)}, backend)
        return frame({"x": i * 7919 % 10007, "few": i % 3, "g": i * 31 % 997}, backend)
    data = pd.DataFrame(R["data"][name])
    data["declared"] = pd.Categorical(data["declared"], ["Cherry", "banana", "apple"])
    for column in ("day", "close"):
        data[column] = pd.to_datetime(data[column], unit="D")
    for column in ("hourly", "autumn", "quick"):
        stamps = pd.to_datetime(data[column], unit="s", utc=True)
        data[column] = stamps.dt.tz_convert("America/New_York")
    return frame(data, backend)


def scheme_of(step):
    args = {key: math.inf if v == "Inf" else v for key, v in dict(step["args"]).items()}
    return partial(getattr(rs, step["scheme"]), **args)


def stored_form(rows):
    if len(rows) <= 300:
        return rows.tolist()
    return {"n": len(rows), "sum": int((rows * np.arange(1, len(rows) + 1) % 1000003).sum())}


def assert_rows(made, expected):
    if isinstance(made, rs.ValidationSplit):
        pairs = [(made.train_id, made.val_id)]
    elif isinstance(made, rs.Split):
        pairs = [(made.in_id, made.out_id)]
    else:
        assert len(made) == expected["count"]
        assert {name: list(made.ids[name])[:150] for name in made.labels} == expected["ids"]
        pairs = [(s.in_id, s.out_id[: 0 if s.permuted else None]) for s in made[:150]]
    assert [list(map(stored_form, pair)) for pair in pairs] == expected["rows"]


def next_draws():
    return rs.initial_split(data_of(1000, "pandas"), prop=0.0035).in_id.tolist()


def case_id(case):
    return "-".join(map(str, [case["scheme"], case["data"], *dict(case["args"]).values()]))


@pytest.mark.parametrize("case", R["cases"], ids=case_id)
def test_a_seed_gives_rsamples_rows_and_uses_as_many_draws(case):
    for backend in ("pandas", "polars"):
        rs.set_seed(case["seed"])
        with quiet():
            assert_rows(scheme_of(case)(data_of(case["data"], backend)), case)
        assert next_draws() == case["after"]


def test_the_survey_folds_print_and_hold_as_in_r(backend):
    folds = rs.vfold_cv(data_of(3496, backend), v=5, seed=123)
    assert repr(folds.splits[0]) == "<Analysis/Assess/Total>\n<2796/700/3496>"
    assert_rows(folds, R["survey"])


def test_a_script_of_many_calls_stays_in_step(backend):
    rs.set_seed(2024)
    for step in R["script"]:
        with quiet():
            assert_rows(scheme_of(step)(data_of("c", backend)), step)
        rs.vfold_cv(data_of("c", backend), seed=1)  # a seed of its own leaves the stream alone


@pytest.mark.parametrize("case", R["nested"])
@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: lambda data: data.pipe(f)])
def test_nested_resamples_are_rsamples_rows_in_the_one_frame(case, wrap, backend):
    outside, inside = (wrap(scheme_of(step)) for step in case["steps"])
    seeded = rs.nested_cv(data_of("b", backend), outside, inside, seed=5)
    rs.set_seed(5)
    shared = rs.nested_cv(data_of("b", backend), outside, inside)
    assert next_draws() == case["after"]
    for nested in (seeded, shared):
        assert_rows(nested, case["outer"])
        for inner, expected in zip(nested.inner_resamples, case["inner"], strict=True):
            assert_rows(inner, expected)


def test_the_verbs_on_splits_agree_with_rsample(backend):
    data, small, expected = data_of("a", backend), data_of("c", backend), R["others"]
    rs.set_seed(8)
    folds, three = rs.vfold_cv(data, v=3, strata="kind"), rs.initial_validation_split(data)
    assert_rows(folds.reshuffle_rset(), expected["reshuffled"])
    assert_rows(folds.reverse_splits(), expected["reversed"])
    assert_rows(three.validation_set(), expected["validation_set"])
    assert list(three.validation_set().data["x"]) == expected["validation_x"]
    permuted = rs.permutations(data, ["x", "kind"], 1)[0].analysis()
    assert {name: list(permuted[name]) for name in ("x", "kind", "g")} == expected["permuted"]
    frames = {
        "tidy": rs.vfold_cv(small, v=2, repeats=2).tidy(),
        "tidy_boots": rs.bootstraps(small, 2).tidy(unique_ind=False),
        "tidy_groups": rs.group_vfold_cv(small, "g", 2).tidy(),
    }
    for key, tidy in frames.items():
        found = {
            name: list(tidy[name] + 1 if name == "Row" else tidy[name]) for name in tidy.columns
        }
        assert found == expected[key]


@pytest.mark.parametrize("case", R["make_strata"])
def test_make_strata_gives_rsamples_factor(case, backend):
    x = data_of("b", backend)[case["args"]["x"]]
    with quiet():
        strata = rs.make_strata(**{**case["args"], "x": x}, seed=3)
    assert type(strata) is type(x)
    assert list(strata) == case["values"]
    assert list(strata.dtype.categories) == case["levels"]
