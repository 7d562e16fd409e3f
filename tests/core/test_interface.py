"""What every public object shares: printing, and suggestions for misspelt names."""

import html

import pytest

import resamplr as rs
from resamplr.core.checks import suggest

NAMES = ["species", "strata", "id", "rmse", "body_mass_g", "Sale_Type", "step_log", "times", "x1"]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("speceis", "species"),
        ("stata", "strata"),
        ("idd", "id"),
        ("di", "id"),
        ("rsme", "rmse"),
        ("mass", "body_mass_g"),
        ("sale type", "Sale_Type"),
        ("step_lag", "step_log"),
    ],
)
def test_a_slip_gets_a_suggestion(given, meant):
    assert suggest(given, NAMES) == f"Did you mean {meant!r}? "


@pytest.mark.parametrize("given", ["prices", "state", "Sale_Price", "step_foo", "x", ""])
def test_a_name_that_is_like_none_gets_none(given):
    assert suggest(given, NAMES) == ""


def test_markdown_is_a_table_in_which_text_stays_text():
    folds = rs.vfold_cv(rs.datasets.penguins(), v=2)
    rset = rs.manual_rset(folds, ["a\n````\n# b", "{{< meta title >}}"])
    _, _, _, _, first, second = rset._repr_markdown_().splitlines()
    assert html.unescape(first) == "| <172/172> | a ```` # b |"
    assert not set(first + second) & set("`{}<>")
    assert "{{" not in rset._repr_html_()
