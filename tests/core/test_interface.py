"""What every public object shares: printing, and suggestions for misspelt names."""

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


def test_markdown_is_one_block_that_no_text_can_end():
    folds = rs.vfold_cv(rs.datasets.penguins(), v=2)
    rset = rs.manual_rset(folds, ["a\n````\n# b", "{{< meta title >}}"])
    assert rset._repr_markdown_() == f'`````{{shortcodes="false"}}\n{rset!r}\n`````\n'
    assert "{{" not in rset._repr_html_()
