from functools import cache

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet, reference

R = reference("metrics")


@cache
def scores(backend):
    two = pd.CategoricalDtype(["yes", "no"])
    return frame(pd.DataFrame(R["data"]).astype({"two": two, "two_hat": two}), backend)


def assert_frame(actual, expected):
    for name, values in expected.items():
        if isinstance(values[0], str):
            assert list(actual[name]) == values
        else:
            found = floats(actual[name])
            assert_close(np.clip(found, -9, 9) if name == ".threshold" else found, values, 1e-9)


@pytest.mark.parametrize("name", sorted({case["name"] for case in R["cases"]}))
def test_metrics_and_curves_are_those_of_yardstick(name, backend):
    for case in (case for case in R["cases"] if case["name"] == name):
        with quiet():
            result = getattr(rs, name)(
                scores(backend),
                case["truth"],
                case["estimate"],
                case_weights="w" if case["weighted"] else None,
                **dict(case["options"]),
            )
        assert list(result.columns) == list(case["result"])
        assert_frame(result, case["result"])


def test_costs_and_the_confusion_matrix_are_those_of_yardstick(backend):
    data = scores(backend)
    cost = rs.classification_cost(
        data, "three", ["pa", "pb", "pc"], costs=frame(R["costs"], backend)
    )
    matrix = rs.conf_mat(data, "three", "three_hat", case_weights="w")

    assert_close(cost[".estimate"], [R["cost"]])
    assert_frame(matrix.tidy(), R["conf_mat"])
    assert_frame(matrix.summary(), R["summary"])
