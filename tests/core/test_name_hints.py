"""The errors for R's names that are renamed or left out."""

import re
from fnmatch import filter as matching

import pytest

import resamplr as rs
from resamplr.core.interface.name_hints import INSTEAD, LEFT_OUT, RENAMED


def test_no_hint_points_away_from_a_name_that_exists():
    patterns = " ".join([*INSTEAD, *RENAMED.values(), *(row[0] for row in LEFT_OUT.values())])
    assert [name for one in patterns.split() for name in matching(rs.__all__, one)] == []


def test_no_engine_that_exists_is_called_left_out():
    table = rs.show_engines()
    engines = {*table["engine"], *", ".join(table["r_names"]).split(", ")}
    assert not engines & set(" ".join(row[1] for row in LEFT_OUT.values()).split())


def test_every_function_that_a_hint_names_exists():
    advice = " ".join([*INSTEAD.values(), *(row[2] for row in LEFT_OUT.values())])
    named = {*re.findall(r"(\w+)\(", advice), *RENAMED}
    assert named - {*rs.__all__, *dir(rs.Metric), *dir(rs.Rset)} == set()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pull_workflow_fit", "Today's name for it is extract_fit_parsnip"),
        ("step_meanimpute", "Today's name for it is step_impute_mean"),
        ("cubist_rules", "leaves out Cubist. Use boost_tree"),
        ("C5_rules", "leaves out C5.0"),
        ("k_means", "leaves out tidyclust. Use sklearn.cluster"),
        ("perf_mod", "leaves out Stan.*compare_models"),
    ],
)
def test_a_function_or_a_method_says_what_became_of_it(name, message):
    for owner in (rs, rs.workflow()):
        with pytest.raises(AttributeError, match=message):
            getattr(owner, name)


@pytest.mark.parametrize(
    ("model", "engine", "what"),
    [(rs.linear_reg, "stan", "Stan"), (rs.mlp, "keras", "keras"), (rs.boost_tree, "C5.0", "C5.0")],
)
def test_an_engine_that_is_left_out_says_so(model, engine, what):
    for make in (lambda: model().set_engine(engine), lambda: model(engine=engine)):
        with pytest.raises(rs.ArgumentError, match=f"leaves out {what}.*\n.*engines are"):
            make()
