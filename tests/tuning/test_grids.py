import pickle

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.linear_model import LogisticRegression

import resamplr as rs
from tests.helpers import assert_close, reference

R = reference("tuning")


def assert_same(actual, expected):
    if isinstance(expected[0], str):
        assert list(actual) == expected
    else:
        np.testing.assert_allclose(list(actual), expected, rtol=1e-12)


def assert_grid(grid, expected):
    assert list(grid.columns) == list(expected)
    for name, values in expected.items():
        assert_same(grid[name], values)


def mixed():
    return rs.parameters(
        rs.penalty((-4, 1)),
        rs.trees((1, 3), trans="log10"),
        rs.mtry((2, 9)),
        rs.weight_func(),
        rs.cost(),
        depth=rs.tree_depth(),
    )


@pytest.mark.parametrize("name", R["each"])
def test_each_parameter_gives_dials_values(name):
    parameter = getattr(rs, name)()
    assert_same(parameter.value_seq(7), R["each"][name]["seq"])
    assert_same(parameter.value_sample(6, seed=11), R["each"][name]["sample"])


def test_regular_and_random_grids_are_rs(backend):
    assert_grid(mixed().grid_random(size=12, seed=5, backend=backend), R["random"])
    assert_grid(mixed().grid_regular(levels=[2, 4, 3, 2, 1, 2], backend=backend), R["regular"])
    rs.set_seed(6)
    crowded = rs.grid_random(
        rs.deg_free(),
        rs.degree_int(),
        size=30,
        filter=lambda row: row["deg_free"] > row["degree_int"],
        backend=backend,
    )
    assert_grid(crowded, R["crowded"])
    assert type(crowded).__module__.startswith(backend)


def test_usual_ranges_are_those_of_parsnip_and_recipes():
    tune = rs.tune
    tunables = {
        "glmnet": rs.linear_reg(penalty=tune(), mixture=tune()),
        "boost": rs.boost_tree(trees=tune(), learn_rate=tune(), sample_size=tune(), min_n=tune()),
        "knn": rs.nearest_neighbor(neighbors=tune(), dist_power=tune()),
        "svm": rs.svm_rbf(cost=tune(), rbf_sigma=tune(), margin=tune()),
        "steps": rs.recipe("Sale_Price ~ .", rs.datasets.ames())
        .step_other("Neighborhood", threshold=tune())
        .step_ns("Latitude", deg_free=tune("lat"))
        .step_bs("Longitude", deg_free=tune("lon"), degree=tune())
        .step_poly("Lot_Area", degree=tune("lot"))
        .step_pca("Year_Built", "Year_Sold", num_comp=tune()),
    }
    for name, expected in R["usual"].items():
        found = rs.extract_parameter_set_dials(tunables[name])
        assert list(found) == list(expected)
        for id, values in expected.items():
            assert_same(found[id].value_seq(4), values)


def test_a_space_filling_grid_uses_each_level_once_and_keeps_points_apart():
    ranges = rs.parameters(rs.mixture(), rs.threshold())
    grid = ranges.grid_space_filling(size=20)
    for name in grid:
        assert_close(sorted(grid[name]), np.linspace(0, 1, 20))
    assert pdist(grid.to_numpy()).min() > 0.11  # neighbours on a diagonal would be 0.074 apart
    assert grid.equals(ranges.grid_space_filling(size=20))
    few = rs.grid_space_filling(rs.mixture(), kind=["a", "b"], size=10)
    assert few["kind"].value_counts().tolist() == [5, 5]
    assert rs.grid_space_filling(rs.degree_int(), size=10)["degree_int"].tolist() == [1, 2, 3]


def test_a_list_of_values_is_used_whole_and_keeps_its_objects(backend):
    layers = [(2,), (3, 3), None, (4,)]
    grid = rs.grid_regular(rs.mixture(), layers=layers, levels=1, backend=backend)
    assert grid["layers"].to_list() == layers


def test_an_open_range_is_filled_from_the_predictors(curved):
    with pytest.raises(rs.ArgumentError, match="mtry depends on the data"):
        rs.grid_regular(rs.mtry())
    ranges = pickle.loads(pickle.dumps(rs.parameters(rs.mtry(), rs.min_n())))
    assert ranges.finalize(curved)["mtry"].range == (1, 5)
    assert ranges.finalize(curved)["min_n"].range == (2, 40)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.penalty(range=(0, -3)), "lesser first"),
        (lambda: rs.penalty(range=(1, 1000)), "trans=None"),
        (lambda: rs.penalty(range=3), "two numbers"),
        (lambda: rs.penalty(trans="sqrt"), "`trans` cannot be 'sqrt'"),
        (lambda: rs.penalty(rnage=(0, 1)), "Did you mean 'range'"),
        (lambda: rs.trees(range=(1.5, 3)), "whole number"),
        (lambda: rs.grid_regular(), "at least one parameter"),
        (lambda: rs.grid_regular(rs.penalty), "with parentheses"),
        (lambda: rs.grid_regular(rs.penalty(), rs.penalty()), "Two parameters"),
        (lambda: rs.grid_regular(rs.penalty(), levels=[2, 3]), "one for each"),
        (lambda: rs.grid_regular(rs.penalty(), size=3), "no argument `size`"),
        (lambda: rs.grid_regular(alpha=(0, 1)), "a range or two values"),
        (lambda: rs.grid_regular(rs.penalty(), rs.mixture(), levels=10**4), "past the limit"),
        (lambda: rs.grid_random(rs.new_quant_param(range=(0, 1))), "needs an id"),
        (lambda: rs.grid_random(LogisticRegression(penalty=rs.tune())), "no usual range"),
        (lambda: rs.parameters(rs.penalty()).update(penality=[1]), "Did you mean 'penalty'"),
    ],
)
def test_bad_parameters_are_refused_with_the_fix(call, message):
    with pytest.raises(rs.ResamplrError, match=message):
        call()
