import pytest

import resamplr as rs


@pytest.mark.parametrize(("name", "shape"), [("penguins", (344, 7)), ("ames", (2930, 74))])
def test_both_backends_hold_the_same_data(name, shape):
    ours, theirs = (getattr(rs.datasets, name)(backend) for backend in ("pandas", "polars"))
    assert ours.shape == theirs.shape == shape
    assert ours.astype(str).equals(theirs.to_pandas().astype(str))


def test_factors_keep_the_levels_of_r():
    ames = rs.datasets.ames()
    assert ames["Neighborhood"].cat.categories[:2].tolist() == ["North_Ames", "College_Creek"]
    assert (ames["Mas_Vnr_Type"] == "None").sum() == 1775
    assert rs.datasets.penguins()["sex"].isna().sum() == 11
