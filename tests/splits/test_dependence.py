"""What a scheme keeps together carries over to intervals and to the audit."""

import numpy as np
import pytest

import resamplr as rs
from tests.helpers import frame, quiet


def villages(backend, seed):
    """Twelve far-apart villages, each with an effect of its own that no predictor shows."""
    rng = np.random.default_rng(seed)
    home = np.repeat(np.arange(12), 40)
    east, north = 100 * np.array(np.divmod(home, 4)) + rng.normal(size=(2, len(home)))
    y = 3 * rng.normal(size=12)[home] + rng.normal(size=len(home))
    columns = {"east": east, "north": north, "home": home, "x": rng.normal(size=len(home)), "y": y}
    return frame(columns, backend)


def limits(folds):
    results = folds.fit_resamples(rs.linear_reg(), "y ~ x", metrics=rs.rmse)
    with quiet():  # so few villages are noted
        table = results.int_pctl(seed=1)
    return table[".lower"][0], table[".upper"][0]


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize("scheme", [rs.spatial_clustering_cv, rs.clustering_cv])
def test_clusters_are_resampled_whole_as_groups_are(scheme, backend):
    data = villages(backend, 1)
    low, high = limits(scheme(data, ["east", "north"], v=12, seed=1))
    expected = limits(rs.group_vfold_cv(data, "home", seed=1))
    assert high - low == pytest.approx(expected[1] - expected[0], rel=0.2)


def test_splits_gathered_by_hand_keep_their_ties():
    folds = rs.group_vfold_cv(villages("pandas", 2), "home", v=6, seed=1)
    assert limits(rs.manual_rset(folds, list("abcdef"))) == pytest.approx(limits(folds))


def test_the_audit_of_one_split_checks_what_its_scheme_kept_apart():
    data = villages("pandas", 3)
    for split, check in [
        (rs.group_initial_split(data, "home", seed=1), "group_overlap"),
        (rs.group_initial_validation_split(data, "home", seed=1), "group_overlap"),
        (rs.initial_time_split(data, index="home"), "time_overlap"),
    ]:
        assert not split.audit().set_index("check").loc[[check], "flagged"].any()
    backwards = rs.initial_time_split(data, index="home").reverse_splits()
    assert backwards.audit().set_index("check").loc["time_overlap", "flagged"]
