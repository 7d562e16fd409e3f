import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import resamplr as rs


def test_the_survey_has_a_row_for_each_of_3496_units(backend):
    survey = rs.datasets.enterprise_survey(backend)

    assert len(survey) == len(set(survey["unit_id"])) == 3496
    assert len(set(survey["enterprise_id"])) < 1500
    assert 0.03 < (survey["exporter"] == "yes").mean() < 0.1
    assert str(rs.vfold_cv(survey, v=5, seed=123)[0]).endswith("<2796/700/3496>")


@pytest.mark.parametrize("load", [rs.datasets.enterprise_survey, rs.datasets.enterprise_panel])
def test_the_total_is_the_exact_sum_of_its_parts(load, backend):
    data = load(backend)

    assert (data["wages"] + data["materials"] + data["overheads"] == data["total_costs"]).all()


def test_the_panel_is_in_order_and_ends_in_the_survey():
    panel, survey = rs.datasets.enterprise_panel(), rs.datasets.enterprise_survey()

    last = panel[panel["year"] == 2023].drop(columns="year")

    assert panel["year"].is_monotonic_increasing
    assert not panel.duplicated(["unit_id", "year"]).any()
    assert len(last.merge(survey)) == len(last) > 0


def test_seen_enterprises_and_seen_years_both_flatter_a_score():
    panel = rs.datasets.enterprise_panel()
    formula = "log(revenue / employees) ~ industry + year + founded + east_km + north_km"

    forest = RandomForestRegressor(15, max_features=0.5, min_samples_leaf=2)

    def error(held_out):
        rows = {"analysis": np.flatnonzero(~held_out), "assessment": np.flatnonzero(held_out)}
        fit = rs.make_splits(rows, panel).last_fit(forest, formula, seed=1)
        return fit.collect_metrics()[".estimate"][0]

    at_random = error(np.arange(len(panel)) % 5 == 0)

    assert error(panel["enterprise_id"].str[-1].isin(["0", "5"])) > 1.5 * at_random
    assert error(panel["year"] == 2023) > 1.25 * at_random
