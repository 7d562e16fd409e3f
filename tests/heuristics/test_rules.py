"""Every fast path against the definitions, worked pair by pair, and against the plain path."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import resamplr as rs
from resamplr import heuristics as h
from tests.helpers import assert_close, reference
from tests.heuristics.shared import TOWNS, models, scored, simulate

pytestmark = pytest.mark.filterwarnings("ignore::resamplr.ResamplrWarning")
METRICS = [h.percent_correct.tweak(ties, ties=ties) for ties in ("drop", "half", "match")]
METRICS.append(h.frugality)
TABLES = {
    "seed": st.integers(0, 10_000),
    "levels": st.sampled_from([2, 3, 1000]),
    "gaps": st.sampled_from([0, 0, 0.1]),
}


def listed(data):
    """The sign of each cue's difference and of the criterion's, for every pair."""
    signs = np.nan_to_num([np.sign(a - b) for a, b in combinations(data.to_numpy(), 2)]).astype(int)
    return signs[:, :-1], signs[:, -1]


def judge(signs, truth, reverse):
    for votes in (signs * truth[:, None]).T:
        right, wrong = int((votes > 0).sum()), int((votes < 0).sum())
        v = Fraction(right, right + wrong) if right + wrong else Fraction(1, 2)
        yield (np.sign(right - wrong), max(v, 1 - v)) if reverse else (1, v)


def by_hand(name, train, test, reverse):
    """Each test pair's expected answer, whether it is no guess, and the cues looked up."""
    signs, truth = listed(train)
    cues = list(judge(signs, truth, reverse))
    search = [(j, d) for j, (d, _) in sorted(enumerate(cues), key=lambda c: -c[1][1]) if d]
    if name == "greedy_ttb":
        search = []
        while True:
            j, (d, strength) = max(enumerate(judge(signs, truth, reverse)), key=lambda c: c[1][1])
            if strength <= 0.5:
                break
            search.append((j, d))
            signs, truth = signs[signs[:, j] == 0], truth[signs[:, j] == 0]
    for pair in listed(test)[0]:
        votes = [pair[j] * d for j, d in (search[:1] if name == "single_cue" else search)]
        cast = [vote for vote in votes if vote]
        if name.endswith("weight"):
            terms = zip(pair, cues, strict=True)
            total = sum(int(s * d) * (1 if name == "unit_weight" else v) for s, (d, v) in terms)
            yield np.sign(total), total != 0, len(pair)
        elif not cast:
            yield 0, False, len(votes)
        elif name == "minimalist":
            yield np.mean(cast), True, (len(votes) + 1) / (len(cast) + 1)
        else:
            yield cast[0], True, votes.index(cast[0]) + 1


@given(n=st.integers(4, 14), reverse=st.booleans(), **TABLES)
@settings(max_examples=25)
def test_voting_models_follow_their_definitions(n, reverse, seed, levels, gaps):
    data = simulate(seed, n + 9, levels=levels, gaps=gaps)
    train, test = data[:n], data[n:]
    truth = listed(test)[1]
    for name, model in models().items():
        if "reverse_cues" not in model.settings():
            continue
        fit = model.update(reverse_cues=reverse).fit("y ~ .", train)
        lean, decided, inspected = np.array(list(by_hand(name, train, test, reverse)), float).T
        points = 50 + 50 * lean * truth
        match = np.where(truth == 0, 100 - 100 * decided, points)
        expected = [points[truth != 0].mean(), points.mean(), match.mean(), inspected.mean()]
        assert_close(fit.score(test, METRICS)[".estimate"], expected, 1e-10)
        square = np.zeros((9, 9))
        square[np.triu_indices(9, 1)] = lean
        assert_close(fit.predict(test)[".pred_wins"], 0.5 + (square - square.T).sum(axis=1) / 16)
        if name != "minimalist":
            assert fit.predict_pairs(test)[".pred"].tolist() == lean.tolist()


@given(n=st.integers(4, 300), **TABLES)
@settings(max_examples=12)
def test_cues_are_counted_as_by_listing_the_pairs(n, seed, levels, gaps):
    data = simulate(seed, n, levels=levels, gaps=gaps)
    table = h.cue_validity(data, "y ~ .").set_index("cue")
    for name, found in table.iterrows():
        x, y = data[[name, "y"]].dropna().to_numpy().T
        cue, truth = (np.sign(v[:, None] - v)[np.triu_indices(len(v), 1)] for v in (x, y))
        votes = (cue * truth)[truth != 0]
        assert (found["right"], found["wrong"]) == ((votes > 0).sum(), (votes < 0).sum())
        expected = [(votes.mean() + 1) / 2, (cue != 0).mean()]
        assert_close(found[["accuracy", "discrimination_rate"]], expected, 1e-10)


def test_regressions_give_the_weights_of_r():
    for case in reference("heuristics"):
        data = pd.DataFrame(case["data"])
        for name in ("regression_intercept", "regression_no_intercept", "logistic"):
            table = models()[name].fit("y ~ .", data).tidy()
            assert table["aliased"].tolist() == [value is None for value in case[name]]
            expected = [value or 0 for value in case[name]]
            np.testing.assert_allclose(table["estimate"], expected, rtol=1e-5, atol=1e-7)


def assert_batch_is_plain(run):
    batch, plain = run(None), run(lambda fit: 0)  # an extract sends every split the plain way
    for collect in (rs.collect_predictions, rs.collect_notes):
        pd.testing.assert_frame_equal(collect(batch), collect(plain), rtol=1e-12)
    for options in ({"summarize": False}, {"pooled": True}):
        tables = (results.collect_metrics(**options) for results in (batch, plain))
        pd.testing.assert_frame_equal(*tables, rtol=1e-12)


@given(scheme=st.sampled_from([rs.mc_cv, rs.bootstraps]), n=st.integers(6, 30), **TABLES)
@settings(max_examples=10)
def test_a_batch_gives_the_plain_numbers_and_notes(scheme, n, seed, levels, gaps):
    data = simulate(seed, n, levels=levels, gaps=gaps / 5)
    data.loc[0, "y"] = np.nan if seed % 4 == 0 else data.loc[0, "y"]
    flows = rs.workflow_set("y ~ .", models("random") | {"lm": h.paired(rs.linear_reg())})
    splits = scheme(data, times=6, seed=seed)
    assert_batch_is_plain(lambda f: flows.fit_resamples(splits, metrics=METRICS, extract=f, seed=1))


def test_a_batch_of_tiny_separated_samples_gives_the_plain_numbers():
    flows, towns = rs.workflow_set(TOWNS, models("random")), rs.datasets.towns()
    assert_batch_is_plain(
        lambda f: flows.learning_curve(towns, props=[0.05, 0.15], times=20, extract=f, seed=2)
    )


@pytest.mark.parametrize("levels", [2, 1000])
def test_many_rows_are_tallied_as_their_listed_pairs_are(levels):
    data = simulate(1, 400, levels=levels)
    for name, model in models().items():
        fit = model.fit("y ~ .", data, seed=1)
        counted = h.conf_mat(fit.predict_pairs(data)).table
        np.testing.assert_allclose(fit.conf_mat(data).table, counted, 0.03 * (name == "minimalist"))


@pytest.mark.parametrize("p", [31, 32, 63, 64])
def test_the_last_of_many_binary_cues_still_decides(p):
    data = pd.DataFrame(np.tri(p + 1, p, -1)[:, ::-1]).add_prefix("x").assign(y=range(p + 1))

    fit = h.ttb(tie_break="first").fit("y ~ .", data)

    depths = [p + 1 - larger for _, larger in combinations(range(p + 1), 2)]
    assert_close(fit.score(data)[".estimate"], [100, np.mean(depths)])


def test_the_minimalist_draws_once_for_both_orders_of_a_pair():
    towns = rs.datasets.towns()
    fit, other = (h.minimalist().fit(TOWNS, towns, seed=seed) for seed in (1, 2))
    pairs = fit.predict_pairs(towns)
    assert (fit.predict_pairs(towns, pairs[[".row2", ".row1"]])[".pred"] == -pairs[".pred"]).all()
    assert len(h.disagreements({"one": fit, "two": other}, towns)) > 100


def test_a_weight_that_is_zero_but_for_rounding_decides_nothing():
    data = pd.DataFrame({"y": [0.1, 0.1, 0.7, 0.7], "a": [0, 0, 1, 1], "b": [0.3, 0.9, 0.3, 0.9]})
    for model in (h.regression(), h.logistic(), h.paired(rs.linear_reg())):
        assert scored(model.fit("y ~ .", data), data, ties="match") == 100
