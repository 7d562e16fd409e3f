"""tests/reference/imbalance_analysis.R, line for line."""

import numpy as np

import resamplr as rs
from tests.helpers import assert_close, reference

R = reference("imbalance_analysis")
COLUMNS = (
    "Central_Air Sale_Price Year_Built Gr_Liv_Area Lot_Frontage Bldg_Type Garage_Cars Mo_Sold Fence"
)


def scores(table):
    """By candidate, and then by the metric's name."""
    values = table["mean" if "mean" in table else ".estimate"]
    return [row[2] for row in sorted(zip(table[".config"], table[".metric"], values, strict=True))]


def test_an_analysis_of_rare_classes_ports_from_r(backend, request):
    request.addfinalizer(lambda: rs.set_seed(None))
    houses = rs.datasets.ames(backend)[COLUMNS.split()]

    rs.set_seed(123)
    air_split = rs.initial_split(houses, strata="Central_Air", pool=0.05)
    air_train = rs.training(air_split)

    air_rec = (
        rs.recipe("Central_Air ~ .", data=air_train)
        .step_filter("Gr_Liv_Area < 4000")
        .step_mutate(
            frontage="ifelse(Lot_Frontage > 0, Lot_Frontage, NA)", garage="Garage_Cars > 0"
        )
        .step_rm("Lot_Frontage", "Garage_Cars")
        .step_indicate_na("frontage")
        .step_impute_linear("frontage", impute_with=rs.imp_vars("Gr_Liv_Area", "Bldg_Type"))
        .step_bin2factor("garage")
        .step_regex("Fence", pattern="Privacy", result="private", keep_original_cols=False)
        .step_cut("Year_Built", breaks=[1920, 1950], include_outside_range=True)
        .step_harmonic("Mo_Sold", frequency=1, cycle_size=12)
        .step_log("Sale_Price", "Gr_Liv_Area")
        .step_other("Bldg_Type", threshold=0.1)
        .step_dummy(rs.all_nominal_predictors())
        .step_normalize(rs.all_numeric_predictors())
    )

    air_folds = rs.vfold_cv(air_train, v=5)
    air_metrics = rs.metric_set(rs.roc_auc, rs.accuracy, rs.sensitivity, rs.specificity, rs.j_index)
    air_wf = rs.workflow().add_recipe(air_rec).add_model(rs.logistic_reg())

    plain_rs = air_wf.fit_resamples(
        air_folds, metrics=air_metrics, control=rs.control_resamples(save_pred=True)
    )
    plain_fit = rs.last_fit(air_wf, air_split, metrics=air_metrics)

    rs.set_seed(345)
    smote_wf = air_wf.update_recipe(air_rec.step_smote("Central_Air", over_ratio=rs.tune()))
    smote_rs = rs.tune_grid(smote_wf, air_folds, grid={"over_ratio": [0.2, 1]}, metrics=air_metrics)
    smote_fit = smote_wf.finalize_workflow(rs.select_best(smote_rs, metric="j_index")).last_fit(
        air_split, metrics=air_metrics
    )
    smote_confusion = rs.collect_predictions(smote_fit).pipe(
        rs.conf_mat, "Central_Air", ".pred_class"
    )
    smote_terms = smote_wf.finalize_workflow({"over_ratio": 1}).fit(air_train).tidy()

    rs.set_seed(456)
    rose_rs = air_wf.update_recipe(air_rec.step_rose("Central_Air")).fit_resamples(
        air_folds, metrics=air_metrics
    )

    for name, results in {"metrics": plain_rs, "test": plain_fit}.items():
        assert_close(scores(rs.collect_metrics(results)), scores(R[name]))
    assert_close(sorted(rs.conf_mat_resampled(plain_rs)["Freq"]), sorted(R["confusion"]))
    plain_terms = rs.tidy(rs.extract_fit_parsnip(plain_fit))
    for name, terms in {"terms": plain_terms, "smote_terms": smote_terms}.items():
        assert list(terms["term"]) == R[name]["term"]
        assert_close(terms["estimate"], R[name]["estimate"])

    # R's tune changes the kind of generator while it resamples, so there themis invents other rows.
    for name, results in {"smote": smote_rs, "smote_test": smote_fit, "rose": rose_rs}.items():
        np.testing.assert_allclose(scores(rs.collect_metrics(results)), scores(R[name]), atol=0.03)
    np.testing.assert_allclose(smote_confusion.tidy()["value"], R["smote_confusion"], atol=5)
