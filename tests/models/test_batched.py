"""The batched path is held to the plain path, which `extract` forces."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import resamplr as rs
from resamplr.models.supervised import SupervisedTask
from tests.helpers import floats, quiet, reference

MODELS = {"y": rs.linear_reg(), "yes": rs.logistic_reg(), "count": rs.poisson_reg()}
RIGHT_SIDES = [
    "x + z",
    "x * f",
    "0 + f + x",
    "x + twin + z",
    "rare + x",
    "rare:x",
    "gappy + f",
    "poly(x, 3) + scale(z)",
    "year + I(year^2)",
    "x + offset(z / 4)",
    "separator + z",
    "1",
    "ordered(f) + near + x",
    "spike + x",
    "twin + x + gappy",
]
SCHEMES = {
    "folds": lambda d: rs.vfold_cv(d, v=4, repeats=2, seed=1),
    "boots": lambda d: rs.bootstraps(d, times=12, apparent=True, seed=1),
    "small": lambda d: rs.mc_cv(d, prop=0.3, times=6, seed=1),
    "loo": lambda d: rs.loo_cv(d, seed=1)[:25],
    "windows": lambda d: rs.sliding_window(d, lookback=24, assess_stop=3, step=7),
    "growing": lambda d: rs.sliding_window(d, lookback=math.inf, skip=20, step=3),
}


def simulate(seed, n):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    yes = x + rng.logistic(size=n) > 0
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "twin": 2 * x - 1,
            "near": x + 1e-5 * rng.normal(size=n),
            "year": 2000 + rng.integers(20, size=n),
            "f": rng.choice(list("abc"), n),
            "rare": ["r", "s", "s", *rng.choice(list("tu"), n - 3)],
            "spike": np.arange(n) == 5,
            "gappy": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "separator": yes * 2 + rng.random(n),
            "y": np.where(rng.random(n) < 0.03 * (seed % 2), np.nan, 1e3 + x + rng.normal(size=n)),
            "yes": yes,
            "count": rng.poisson(np.exp(1 + x / 2)),
            "w": rng.choice([0, 0.5, 1, 30], n, p=[0.05, 0.3, 0.6, 0.05]),
        }
    )


def assert_paths_agree(rset, model, formula, tolerance, **options):
    with quiet():
        batched = rset.fit_resamples(model, formula, **options)
        plain = rset.fit_resamples(model, formula, extract=lambda fit: 0, **options)
    ours, theirs = batched.collect_predictions(), plain.collect_predictions()
    assert ours[["id", ".row"]].equals(theirs[["id", ".row"]])
    column = ".pred" if ".pred" in ours else ".pred_TRUE"
    np.testing.assert_allclose(
        floats(ours[column]), floats(theirs[column]), rtol=tolerance, atol=tolerance
    )
    notes = [
        r.collect_notes().query("location != 'metric'")[["id", "location", "type"]]
        for r in (batched, plain)
    ]
    assert sorted(map(str, notes[0].values)) == sorted(map(str, notes[1].values))


@settings(max_examples=150)
@given(
    st.sampled_from(list(MODELS)),
    st.sampled_from(RIGHT_SIDES),
    st.sampled_from(list(SCHEMES)),
    st.integers(0, 99),
    st.sampled_from([45, 120]),
    st.sampled_from([None, "w"]),
)
def test_the_batched_path_gives_the_plain_answers(outcome, right, scheme, seed, n, weights):
    # The plain path stops where R's glm does, a little short of the optimum.
    tolerance = 1e-8 if outcome == "y" else 1e-5
    rset = SCHEMES[scheme](simulate(seed, n))
    assert_paths_agree(
        rset, MODELS[outcome], f"{outcome} ~ {right}", tolerance, case_weights=weights
    )


@pytest.mark.parametrize("scheme", ["folds", "boots", "loo"])
def test_the_paths_agree_on_longley(scheme):
    longley = pd.DataFrame(reference("formulas")["longley"])
    assert_paths_agree(SCHEMES[scheme](longley), rs.linear_reg(), "Employed ~ .", 1e-8)


@pytest.mark.parametrize("outcome", MODELS)
@pytest.mark.parametrize("scheme", ["folds", "boots", "loo"])
def test_ordinary_splits_need_no_single_fit(outcome, scheme, monkeypatch):
    sizes, fit = [], SupervisedTask.fit

    def counted(task, model, rows, seed):
        sizes.append(len(rows))
        return fit(task, model, rows, seed)

    monkeypatch.setattr(SupervisedTask, "fit", counted)
    with quiet():
        results = SCHEMES[scheme](simulate(0, 300)).fit_resamples(
            MODELS[outcome], f"{outcome} ~ poly(x, 2) + twin + f + year"
        )
    assert "error" not in set(results.collect_notes()["type"])
    assert sizes == ([300] if (outcome, scheme) == ("yes", "loo") else [])  # to read the classes


def test_a_large_logistic_fit_forgets_its_start():
    data = simulate(2, 45_000)
    assert_paths_agree(rs.vfold_cv(data, v=3, seed=1), rs.logistic_reg(), "yes ~ x * f", 1e-7)


@pytest.mark.parametrize("outcome", MODELS)
@pytest.mark.parametrize(
    "right",
    ["shop", "x + shop + gappy + offset(z / 4)", "f * x + shop + poly(z, 2)", "shop + x + twin"],
)
@pytest.mark.parametrize(("scheme", "weights"), [("folds", None), ("small", "positive")])
def test_a_many_level_factor_is_absorbed_to_the_same_answers(outcome, right, scheme, weights):
    rng = np.random.default_rng(0)
    shops = [None, *(f"s{code}" for code in np.minimum(rng.geometric(0.04, 1499), 70))]
    data = simulate(1, 1500).assign(shop=shops, positive=rng.uniform(1, 3, 1500))
    assert_paths_agree(
        SCHEMES[scheme](data)[:3],
        MODELS[outcome],
        f"{outcome} ~ {right}",
        1e-7,
        case_weights=weights,
    )
