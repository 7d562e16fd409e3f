"""Options stored in a workflow set, sets made of results, and parameters of one's own."""

import pytest

import resamplr as rs
from tests.helpers import assert_close

LASSO = rs.linear_reg(penalty=rs.tune())
FLOWS = rs.workflow_set({"a": "y ~ a", "b": "y ~ b"}, {"lasso": LASSO})


def test_stored_options_serve_unless_the_call_gives_them(curved):
    folds = rs.vfold_cv(curved, v=2, seed=1)
    flows = FLOWS.option_add(grid=2, metrics=rs.mae, resamples=folds).option_add(
        param_info=rs.penalty(range=(-2, -1)), id="b_lasso"
    )
    for results in (flows.workflow_map(), flows.tune_grid(folds)):
        assert_close(results.collect_metrics()["penalty"], [1e-10, 1, 0.01, 0.1])
        assert set(results.collect_metrics()[".metric"]) == {"mae"}
    assert len(flows.workflow_map(grid=3).collect_metrics()) == 6
    assert len(flows.option_remove("grid").workflow_map().collect_metrics()) == 20
    assert FLOWS.options == {}
    with pytest.raises(rs.ArgumentError, match="store different `metrics`"):
        flows.option_add(metrics=rs.rmse, id="a_lasso").workflow_map()
    with pytest.raises(rs.ArgumentError, match="Did you mean 'grid'"):
        flows.option_add(gird=3)
    with pytest.raises(rs.ArgumentError, match="already"):
        flows.option_add(grid=3, strict=True)


@pytest.mark.parametrize("save_pred", [True, False])
def test_results_made_apart_rank_as_if_made_together(curved, save_pred):
    folds, control = rs.vfold_cv(curved, v=3, seed=1), rs.control_grid(save_pred=save_pred)
    options = {"grid": {"penalty": [0.001, 0.01]}, "control": control}
    apart = {id: flow.tune_grid(folds, **options) for id, flow in FLOWS.workflows.items()}
    joined, together = rs.as_workflow_set(apart), FLOWS.tune_grid(folds, **options)
    assert joined.rank_results().equals(together.rank_results())
    assert joined.fit_best().tidy().equals(together.fit_best().tidy())
    other = rs.vfold_cv(curved, v=3, seed=2).tune_grid(LASSO, "y ~ a", **options)
    with pytest.raises(rs.ArgumentError, match="different resamples"):
        rs.as_workflow_set(apart, other=other)
    with pytest.raises(rs.ArgumentError, match="different metrics"):
        rs.as_workflow_set(apart, other=folds.tune_grid(LASSO, "y ~ a", metrics=rs.mae, **options))


def test_ranges_are_read_and_set():
    assert rs.range_get(rs.cost((-1, 3))) == (0.5, 8)
    assert rs.range_get(rs.cost((-1, 3)), original=False) == (-1, 3)
    assert rs.range_set(rs.mtry(), (2, rs.unknown())).range_get().upper is None
    assert rs.new_quant_param("integer", (0, 4), inclusive=(False, True)).range == (1, 4)
    with pytest.raises(rs.ArgumentError, match="list of values"):
        rs.range_get(rs.activation())


def test_a_qualitative_parameter_makes_a_grid():
    rule = rs.new_qual_param("character", ["gini", "entropy"], label={"criterion": "Impurity"})
    assert list(rs.grid_regular(rule)["criterion"]) == ["gini", "entropy"]
    with pytest.raises(rs.ArgumentError, match="holds 1"):
        rs.new_qual_param("character", [1])
