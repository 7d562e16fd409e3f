"""One property test that holds every scheme to its promises."""

import math
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import resamplr as rs
from tests.helpers import frame, quiet, render


def simulate(n, seed):
    rng = np.random.default_rng(seed)
    g = rng.permutation(np.append(np.arange(12), rng.zipf(1.6, n - 12) % 25))
    x = rng.normal(size=n)
    return pd.DataFrame(
        {
            "x": x,
            "y": x + rng.normal(size=n),
            "z": rng.normal(size=n),
            "g": [f"g{code}" for code in g],
            "arm": rng.choice(["a", "b", "c", None], n, p=[0.6, 0.3, 0.05, 0.05]),
            "kind": np.array(list("pqrstu"))[g % 6],
            "t": np.sort(np.append(np.arange(8), rng.integers(8, size=n - 8))) + 2001,
        },
        index=rng.integers(5, size=n),
    )


def once(make):
    return lambda data, **options: rs.manual_rset([make(data, **options)], ["once"])


def both_cuts(make):
    def cuts(data, **options):
        three = make(data, **options)
        first = rs.make_splits({"analysis": three.train_id, "assessment": three.val_id}, data)
        parts = np.concatenate([three.train_id, three.val_id, three.test_id])
        assert sorted(parts) == list(range(len(data)))
        return rs.manual_rset([first, three.for_last_fit(True)], ["validation", "testing"])

    return cuts


def inner(data, **options):
    inside = partial(rs.group_vfold_cv, group="g", v=2, **options)
    return rs.nested_cv(data, partial(rs.bootstraps, times=2), inside).inner_resamples[1]


# whole: the two sides hold every row; once: no row twice; folds: each row is assessed once in a
# repeat; groups: no group on both sides; past: earlier rows are fitted; dates: and earlier dates.
SCHEMES = {
    "initial_split": (once(rs.initial_split), "strata whole once"),
    "vfold_cv": (partial(rs.vfold_cv, v=4, repeats=2), "strata whole once folds"),
    "mc_cv": (partial(rs.mc_cv, times=3), "strata whole once"),
    "bootstraps": (partial(rs.bootstraps, times=3), "strata whole"),
    "loo_cv": (rs.loo_cv, "whole once folds"),
    "three_way": (both_cuts(rs.initial_validation_split), "strata once"),
    "group_split": (once(partial(rs.group_initial_split, group="g")), "strata whole once groups"),
    "group_three_way": (
        both_cuts(partial(rs.group_initial_validation_split, group="g")),
        "strata once groups",
    ),
    "group_vfold_cv": (
        partial(rs.group_vfold_cv, group="g", v=5, repeats=2),
        "strata whole once folds groups",
    ),
    "group_vfold_cv_rows": (
        partial(rs.group_vfold_cv, group="g", v=5, balance="observations"),
        "strata whole once folds groups",
    ),
    "group_mc_cv": (partial(rs.group_mc_cv, group="g", times=3), "strata whole once groups"),
    "group_bootstraps": (partial(rs.group_bootstraps, group="g", times=3), "strata whole groups"),
    "time_split": (once(partial(rs.initial_time_split, index="t")), "whole once past dates"),
    "time_three_way": (
        both_cuts(partial(rs.initial_validation_time_split, index="t")),
        "once past dates",
    ),
    "rolling_origin": (partial(rs.rolling_origin, initial=20, assess=5, skip=9), "once past"),
    "sliding_window": (partial(rs.sliding_window, lookback=9, assess_stop=4, step=7), "once past"),
    "sliding_index": (partial(rs.sliding_index, index="t", lookback=2, step=5), "once past dates"),
    "sliding_period": (partial(rs.sliding_period, index="t", lookback=math.inf), "once past dates"),
    "panel_cv": (partial(rs.panel_cv, index="t", group="g", v=2), "strata once groups past dates"),
    "block_vfold_cv": (partial(rs.block_vfold_cv, v=4, gap=3), "once folds"),
    "block_vfold_cv_dates": (partial(rs.block_vfold_cv, v=3, index="t"), "whole once folds"),
    "block_bootstraps": (partial(rs.block_bootstraps, times=3), "whole"),
    "stationary_bootstraps": (partial(rs.stationary_bootstraps, times=3), "whole"),
    "spatial_block_cv": (
        partial(rs.spatial_block_cv, coords=["x", "z"], v=3, buffer=0.1),
        "once folds",
    ),
    "clustering_cv": (partial(rs.clustering_cv, vars=["x", "z"], v=3), "whole once folds"),
    "reverse_splits": (lambda data: rs.vfold_cv(data, 3).reverse_splits(), "whole once"),
    "nested_cv": (
        partial(rs.nested_cv, outside=partial(rs.vfold_cv, v=3), inside=rs.bootstraps),
        "whole once folds",
    ),
    "inner_resamples": (inner, "groups"),
}


def rows_of(rset):
    return [(split.in_id.tolist(), split.out_id.tolist()) for split in rset]


@pytest.mark.parametrize("name", SCHEMES)
@settings(max_examples=6)
@given(
    n=st.integers(45, 110),
    seed=st.integers(0, 10_000),
    strata=st.sampled_from([None, "arm", "kind", "x", ["kind", "arm"]]),
    as_r=st.booleans(),
)
def test_every_scheme_keeps_its_promises(name, n, seed, strata, as_r):
    make, promises = SCHEMES[name][0], SCHEMES[name][1].split()
    data, made = simulate(n, seed), []
    for backend in ("pandas", "polars"):
        rs.set_seed(seed if as_r else np.random.default_rng(seed))
        with quiet():
            made.append(
                make(frame(data, backend), **({"strata": strata} if "strata" in promises else {}))
            )
    rset, g, t = made[0], data["g"].to_numpy(), data["t"].to_numpy()
    assert rows_of(rset) == rows_of(made[1]) == rows_of(pickle.loads(pickle.dumps(rset)))
    assert rset.fingerprint() == rs.manual_rset(rset, range(len(rset))).fingerprint()
    for i, (fitted, scored) in enumerate(rows_of(rset)):
        assert fitted and not set(fitted) & set(scored)
        assert scored or name == "group_bootstraps"
        assert rset.plan.counts(i).tolist() == np.bincount(fitted, minlength=n).tolist()
        if rset.plan.complementary:
            assert sorted(fitted + scored) == list(range(n))
        if "whole" in promises:
            assert set(fitted + scored) == set(range(n))
        if "once" in promises:
            assert len(set(fitted + scored)) == len(fitted + scored)
        if "groups" in promises:
            assert not set(g[fitted]) & set(g[scored])
        if "past" in promises:
            assert max(fitted) < min(scored)
        if "dates" in promises:
            assert t[fitted].max() < t[scored].min()
    if "folds" in promises:
        assessed = np.bincount(np.concatenate([split.out_id for split in rset]), minlength=n)
        assert set(assessed) == {2 if "id2" in rset.labels else 1}


@pytest.mark.parametrize("name", SCHEMES)
def test_every_scheme_is_fitted_tidied_printed_and_a_scikit_learn_splitter(name, backend):
    rs.set_seed(1)
    data = frame(simulate(80, 0), backend)
    with quiet():
        rset = SCHEMES[name][0](data)
        results = rset.fit_resamples(rs.linear_reg(), "y ~ x", metrics=rs.mae)
    errors = -cross_val_score(
        LinearRegression(), data[["x"]], data["y"], cv=rset, scoring="neg_mean_absolute_error"
    )
    sizes = [len(rows) for _, rows in rset.split()]
    expected = np.average(errors, weights=sizes if np.median(sizes) < 5 else None)  # pooled if tiny
    assert results.collect_metrics()["mean"].item() == pytest.approx(expected)
    tidy = rset.tidy()
    assert type(tidy) is type(data)
    assert (tidy["Data"] == "Assessment").sum() == sum(len(split.out_id) for split in rset)
    assert f"<{len(rset[0].in_id)}/{len(rset[0].out_id)}>" in repr(rset)
    assert "<table" in rset._repr_html_()


def test_every_scheme_has_a_plot():
    rs.set_seed(1)
    data = simulate(80, 0)
    with quiet():
        plots = {name: make(data).autoplot() for name, (make, _) in SCHEMES.items()}
    assert all({"Analysis", "Assessment"} <= set(plot.data["side"]) for plot in plots.values())
    assert "Assessment" in set(rs.initial_split(data).autoplot().data["side"])
    assert "Validation" in set(rs.initial_validation_split(data).autoplot().data["side"])
    shuffles = rs.permutations(data, "y", 3).autoplot()
    for plot in (plots["spatial_block_cv"], plots["nested_cv"], shuffles):
        assert render(plot).startswith(b"\x89PNG")
