"""Splits, formulas, metrics and workflows."""

import numpy as np

import resamplr as rs
from tests.benchmarks.verbs import Verb, customers, verb


def verbs(make, scale):
    table = customers(5_000 * scale).dropna().reset_index(drop=True)
    data, rng = make(table), np.random.default_rng(3)
    yield verb(rs.spatial_clustering_cv, data, ["age", "score"], v=10, seed=1)
    yield verb(rs.validation_split, data, strata="churn", seed=1)

    fit = rs.logistic_reg().fit("churn ~ age + log(income) + visits", data)
    scored = fit.augment(data)
    yield verb(rs.metrics, scored, "churn", ".pred_class", ".pred_no")
    for fairness in (rs.demographic_parity, rs.equal_opportunity, rs.equalized_odds):
        yield verb(fairness("town"), scored, "churn", ".pred_class", name=fairness.__name__)

    lives = make(table.assign(days=rng.exponential(table["spend"].abs()), died=table["visits"] > 2))
    model = rs.survival_reg().fit("Surv(days, died) ~ age + plan", lives)
    folds = rs.vfold_cv(lives, v=5, seed=1)
    for metric in (
        rs.brier_survival,
        rs.brier_survival_integrated,
        rs.roc_auc_survival,
        rs.concordance_survival,
    ):
        times = {} if metric is rs.concordance_survival else {"eval_time": [20, 50, 90]}
        job = rs.survival_reg(), "Surv(days, died) ~ age + plan"
        yield Verb(
            f"{metric.name}, 5 folds",
            lambda job=job, m=metric, t=times: folds.fit_resamples(*job, metrics=m, **t),
        )
    yield verb(rs.augment, model, lives, eval_time=[20, 50, 90], name="augment, survival")
    yield verb(rs.roc_curve_survival, model.augment(lives, eval_time=[20, 50]), ["days", "died"])

    folds = rs.vfold_cv(data, v=5, seed=1)
    flow = rs.workflow().add_model(rs.logistic_reg()).add_variables("churn", ["age", "visits"])
    yield verb(rs.fit_resamples, flow, folds, name="fit_resamples after add_variables")
    results = flow.fit_resamples(folds)
    for method in ("logistic", "isotonic", "isotonic_boot", "beta"):
        yield verb(getattr(rs, f"cal_validate_{method}"), results)
    for method, spec, formula in (
        ("linear", rs.linear_reg(), "spend ~ age + visits"),
        ("multinomial", rs.multinom_reg(), "tier ~ age + visits"),
    ):
        results = folds.fit_resamples(spec, formula)
        yield verb(getattr(rs, f"cal_validate_{method}"), results)
