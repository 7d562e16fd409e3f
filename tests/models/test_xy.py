"""Fitting to predictors and an outcome that are kept apart."""

import pytest
from sklearn.linear_model import LinearRegression

import resamplr as rs
from tests.helpers import assert_close, frame

BIRDS = rs.datasets.penguins().dropna()


@pytest.mark.parametrize("model", [rs.linear_reg(), LinearRegression()])
def test_fit_xy_pairs_rows_by_position(model, backend):
    birds, weights = frame(BIRDS, backend), BIRDS["bill_depth_mm"].to_numpy()
    x, y = birds[["species", "bill_length_mm"]], BIRDS["body_mass_g"]
    formula = "body_mass_g ~ species + bill_length_mm"
    expected = rs.fit(model, formula, birds, case_weights="bill_depth_mm").predict(x)[".pred"]
    for form in (y.set_axis(y.index[::-1]), y.tolist(), y.to_frame(), y.rename("species")):
        assert_close(rs.fit_xy(model, x, form, weights).predict(x)[".pred"], expected)
    assert list(x.columns) == ["species", "bill_length_mm"]


def test_fit_xy_refuses_a_short_outcome_and_one_among_the_predictors():
    with pytest.raises(rs.DataError, match="333 rows, but `y` has 2"):
        rs.linear_reg().fit_xy(BIRDS, [1, 2])
    with pytest.raises(rs.DataError, match="holds the outcome 'body_mass_g'"):
        rs.linear_reg().fit_xy(BIRDS, BIRDS["body_mass_g"])


def test_add_rowindex_counts_positions(backend):
    birds = frame(BIRDS, backend)
    indexed = rs.add_rowindex(birds)
    assert list(indexed.columns) == [*birds.columns, ".row"]
    assert list(indexed[".row"]) == list(range(333))
