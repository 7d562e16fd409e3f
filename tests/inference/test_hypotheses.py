"""infer's chain: R's numbers from R's seed, and p-values that a true null makes uniform."""

import pickle

import numpy as np
import pandas as pd
import plotnine as p9
import pytest

import resamplr as rs
from resamplr.core.streams import stream_for
from resamplr.inference.hypotheses.generating import _weighted
from resamplr.inference.hypotheses.statistics import STATISTICS
from tests.helpers import assert_close, frame, quiet, reference, render

R, SEXES = reference("infer"), ["male", "female"]
BIRDS = rs.datasets.penguins().dropna().iloc[::3]
BIRDS = BIRDS.assign(heavy=BIRDS["body_mass_g"] > 4000, gap=BIRDS["bill_length_mm"] - 44)


def assert_same(found, expected):
    assert list(found.columns) == list(expected)
    for name, [value] in expected.items():
        if isinstance(value, str):
            assert found[name][0] == value
        elif value is None:  # an infinite limit
            assert np.isinf(found[name][0])
        else:
            assert_close(found[name], [value])


def test_r_has_been_asked_for_every_statistic():
    assert {case["stat"] for case in R["cases"]} == STATISTICS.keys()


@pytest.mark.parametrize("seed", range(len(R["cases"])))
def test_statistics_draws_and_summaries_are_those_of_r(seed, backend):
    case, data = R["cases"][seed], frame(BIRDS, backend)
    options = {k.replace(".", "_"): v for k, v in (case["options"] or {}).items()}
    stream = stream_for(seed)
    with quiet():
        chain = rs.specify(data, case["formula"], success=case["success"])
        chain = chain.hypothesize(**case["null"]) if case["null"] else chain
        observed = chain.calculate(case["stat"], **options)
        drawn = chain.generate(25, case["type"], seed=stream).calculate(case["stat"], **options)
        p = [rs.get_p_value(drawn, observed, d)["p_value"][0] for d in ("less", "right", "both")]
    assert type(drawn) is type(data)
    assert_close(observed["stat"], [case["observed"]])
    assert_close(drawn["stat"], case["drawn"])
    assert stream.sample(1000, 1)[0] + 1 == case["after"]
    assert_close(p, case["p"])
    for kind in ["percentile", "se", "bias-corrected"][: 2 + (0 < p[0] < 1)]:
        assert_close(rs.get_ci(drawn, 0.9, kind, observed).to_numpy()[0], case[kind])


def test_equal_shares_are_drawn_in_the_order_of_r():
    drawn = _weighted(np.array(R["weighted"]["shares"]), 60, 1, stream_for(1))
    assert (drawn[0] + 1).tolist() == R["weighted"]["drawn"]


def test_classical_tests_are_those_of_r(backend):
    data, by_sex = frame(BIRDS, backend), {"formula": "bill_length_mm ~ sex", "order": SEXES}
    with quiet():
        found = {
            "t_one": rs.t_test(data, response="bill_length_mm", mu=44, alternative="less"),
            "t_two": rs.t_test(data, **by_sex, mu=1, conf_level=0.9),
            "t_pooled": rs.t_test(data, **by_sex, alternative="greater", var_equal=True),
            "chisq_two": rs.chisq_test(data, "heavy ~ sex"),
            "chisq_many": rs.chisq_test(data, "island ~ species"),
            "chisq_fit": rs.chisq_test(data, response="species", p=[0.4, 0.2, 0.4]),
        }
    for name, table in found.items():
        assert_same(table, R[name])


@pytest.mark.filterwarnings("ignore::resamplr.ResamplrWarning")
def test_an_analysis_ports_line_for_line():
    """From tests/reference/infer_analysis.R."""
    adelie = rs.datasets.penguins().query("species == 'Adelie' and sex.notna()")
    rs.set_seed(2024)
    d_hat = adelie.pipe(rs.specify, "flipper_length_mm ~ sex").calculate(
        stat="diff in means", order=["male", "female"]
    )
    null_dist = (
        adelie.pipe(rs.specify, "flipper_length_mm ~ sex")
        .hypothesize(null="independence")
        .generate(reps=500, type="permute")
        .calculate(stat="diff in means", order=["male", "female"])
    )
    null_plot = (
        rs.visualize(null_dist)
        + rs.shade_p_value(obs_stat=d_hat, direction="two-sided")
        + p9.labs(x="mm")
    )
    p_flipper = null_dist.pipe(rs.get_p_value, obs_stat=d_hat, direction="two-sided")
    boot_dist = (
        adelie.pipe(rs.specify, response="flipper_length_mm", explanatory="sex")
        .generate(reps=500, type="bootstrap")
        .calculate(stat="diff in means", order=["male", "female"])
    )
    ci = boot_dist.pipe(rs.get_confidence_interval, level=0.95, type="percentile")
    se_ci = boot_dist.pipe(rs.get_ci, type="se", point_estimate=d_hat)
    boot_plot = boot_dist.pipe(rs.visualize, bins=20) + rs.shade_ci(endpoints=ci)
    f_hat = adelie.pipe(rs.observe, "body_mass_g ~ island", stat="F")
    p_island = (
        adelie.pipe(rs.specify, "body_mass_g ~ island")
        .hypothesize(null="independence")
        .generate(reps=200)
        .calculate(stat="F")
        .pipe(rs.get_p_value, f_hat, direction="greater")
    )
    t = rs.t_test(adelie, formula="flipper_length_mm ~ sex", order=["male", "female"])
    chisq = rs.chisq_test(adelie, "sex ~ island")
    rs.set_seed(None)

    found = [d_hat, p_flipper, ci, se_ci, p_island, t, chisq]
    for table, expected in zip(found, reference("infer_analysis").values(), strict=True):
        assert_same(table, expected)
    assert (len(null_plot.layers), len(boot_plot.layers)) == (4, 3)
    assert render(null_plot) != render(boot_plot)


NULLS = {
    "groups": ("y ~ g", {"null": "independence"}, "F", "greater"),
    "slope": ("y ~ x", {"null": "independence"}, "slope", "both"),
    "pairs": ("y ~ NULL", {"null": "paired independence"}, "mean", "both"),
    "mean": ("y ~ NULL", {"null": "point", "mu": 0}, "t", "both"),
    "spread": ("y ~ NULL", {"null": "point", "sigma": 3}, "sd", "both"),
    "shares": ("g ~ NULL", {"null": "point", "p": [1 / 3] * 3}, "Chisq", "greater"),
}


@pytest.mark.parametrize("name", NULLS)
def test_a_true_null_is_rejected_as_often_as_the_level_says(name):
    formula, null, stat, direction = NULLS[name]
    random, found = np.random.default_rng(1), []
    for _ in range(200):
        y, x = random.normal(0, 3, (2, 100))
        data = pd.DataFrame({"y": y, "x": x, "g": random.choice(list("abc"), 100)})
        chain = rs.specify(data, formula).hypothesize(**null)
        drawn = chain.generate(100, seed=random).calculate(stat)
        with quiet():
            found.append(rs.get_p_value(drawn, chain.calculate(stat), direction)["p_value"][0])
    assert 0.04 < np.mean(np.array(found) < 0.1) < 0.17
    assert 0.43 < np.mean(found) < 0.57


def test_a_function_sees_the_replicates_that_tidy_lists(backend):
    chain = rs.specify(frame(BIRDS, backend), response="gap").generate(5, seed=1)
    chain = pickle.loads(pickle.dumps(chain))
    means = np.asarray(chain.tidy()["gap"]).reshape(5, -1).mean(axis=1)
    assert_close(chain.calculate(lambda rows, order: rows["gap"].mean())["stat"], means)
    assert_close(chain.calculate("mean")["stat"], means)


@pytest.mark.parametrize("values", [[True, False, True], [1, 0, 1], [1.0, 0.0, 1.0]])
def test_a_success_may_be_true_or_a_number(values):
    found = rs.observe(pd.DataFrame({"y": values}), response="y", success=values[0], stat="count")
    assert found["stat"][0] == 2


def test_rows_with_gaps_are_dropped_and_counted(backend):
    birds = frame(rs.datasets.penguins(), backend)
    with pytest.warns(rs.ResamplrWarning, match="Removed 11 rows"):
        assert len(rs.specify(birds, "body_mass_g ~ sex").tidy()) == 333


def test_a_level_that_no_row_has_is_still_drawn():
    rows = rs.specify(pd.DataFrame({"y": [False] * 50}), response="y")
    drawn = rows.hypothesize("point", p=0.2).generate(200, seed=1).calculate("prop")
    assert drawn["stat"].mean() == pytest.approx(0.2, abs=0.02)
    with pytest.warns(rs.ResamplrWarning, match="below 0.015"):
        rs.get_p_value(drawn, rows.calculate("prop"), "less")


def test_a_replicate_without_a_group_is_missing_and_noted():
    rows = rs.specify(pd.DataFrame({"y": range(6), "g": list("aaaaab")}), "y ~ g")
    with pytest.warns(rs.ResamplrWarning, match="missing for"):
        drawn = rows.generate(50, seed=1).calculate("diff in medians", order=["a", "b"])
    with pytest.warns(rs.ResamplrWarning, match="Left out"):
        assert rs.get_ci(drawn)["upper_ci"][0] < 0


@pytest.mark.parametrize(
    ("formula", "then", "message"),
    [
        ("gap ~ sex + island", repr, "one column on each side"),
        ("gap ~ sxe", repr, "Did you mean 'sex'"),
        ("gap ~ island", lambda x: x.calculate("diff in means"), "Use 'F'"),
        ("gap ~ sex", lambda x: x.calculate("t", order=["male", "male"]), "both"),
        ("gap ~ sex", lambda x: x.generate(5, "permute"), "hypothesize"),
        ("gap ~ sex", lambda x: x.generate(10**9), "limit"),
        ("gap ~ sex", lambda x: x.hypothesize("point", mu=1), "alone"),
        ("gap ~ NULL", lambda x: x.hypothesize("independence"), "two variables"),
        ("gap ~ NULL", lambda x: x.hypothesize("point", mu=1).generate().calculate("sd"), "sigma"),
        ("gap ~ NULL", lambda x: rs.get_ci(x.calculate("mean")), "generate"),
        ("gap ~ NULL", lambda x: rs.get_ci(x.generate(5).calculate("sd"), type="se"), "point_est"),
        ("sex ~ NULL", lambda x: x.calculate("prop"), "success"),
        ("island ~ NULL", lambda x: x.hypothesize("point", p=[0.5, 0.5]), "each of"),
    ],
)
def test_bad_input_names_the_fix(formula, then, message):
    with pytest.raises(rs.ResamplrError, match=message):
        then(rs.specify(BIRDS, formula))
