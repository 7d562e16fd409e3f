"""Folds that are clusters on a map."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import resamplr as rs
from tests.helpers import frame

PLACES = np.random.default_rng(1).random((150, 2))


@pytest.mark.parametrize(("radius", "buffer"), [(0, 0), (0.1, 0), (0, 0.1), (0.05, 0.1)])
def test_a_radius_widens_each_cluster_and_a_buffer_is_left_round_it(radius, buffer, backend):
    data, apart = frame({"x": PLACES[:, 0], "y": PLACES[:, 1]}, backend), cdist(PLACES, PLACES)
    folds = rs.spatial_clustering_cv(data, ["x", "y"], 4, radius=radius, buffer=buffer, seed=1)
    for split, plain in zip(folds, rs.clustering_cv(data, ["x", "y"], 4, seed=1), strict=True):
        assessed = np.flatnonzero(apart[plain.out_id].min(axis=0) <= radius)
        assert list(split.out_id) == list(assessed)
        assert list(split.in_id) == list(np.flatnonzero(apart[assessed].min(axis=0) > buffer))
    with pytest.raises(rs.ArgumentError, match="`radius` is 9"):
        rs.spatial_clustering_cv(data, ["x", "y"], radius=9)
