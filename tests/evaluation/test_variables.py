import pytest

import resamplr as rs
from tests.helpers import assert_close, frame

BIRDS = rs.datasets.penguins().dropna().rename(columns={"bill_depth_mm": "bill depth"})
EMPTY = rs.workflow(spec=rs.linear_reg())


@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_variables_fit_as_their_formula_does(backend):
    folds = rs.vfold_cv(frame(BIRDS, backend), v=3, seed=1)
    for predictors, right in [
        (rs.everything(), "."),
        ([rs.starts_with("bill"), "sex"], "bill_length_mm + `bill depth` + sex"),
        ("-island", ". - island"),
    ]:
        flows = (
            EMPTY.add_variables("body_mass_g", predictors),
            EMPTY.add_formula(f"body_mass_g ~ {right}"),
        )
        assert_close(*(flow.fit_resamples(folds).collect_metrics()["mean"] for flow in flows))


def test_a_wrong_choice_is_named():
    with pytest.raises(rs.ColumnError, match="Did you mean 'sex'"):
        EMPTY.add_variables("body_mass_g", "sexx").fit(BIRDS)
    with pytest.raises(rs.ArgumentError, match="`predictors` chooses no column"):
        EMPTY.add_variables("body_mass_g", rs.starts_with("wing")).fit(BIRDS)


def test_a_part_is_removed_only_by_its_own_verb():
    flow = EMPTY.add_formula("y ~ x")
    assert flow.remove_formula().preprocessor is None and flow.remove_model().model is None
    with pytest.warns(rs.ResamplrWarning, match="no recipe to remove"):
        assert flow.remove_recipe().preprocessor == "y ~ x"
