"""Searches, stacks, inference, explanations, calibration and saved files."""

import tempfile
from pathlib import Path

import numpy as np

import resamplr as rs
from tests.benchmarks.verbs import Verb, customers, verb

TERMS = "age + log(income) + visits + plan"
SPEND, CHURN = f"spend ~ {TERMS}", f"churn ~ {TERMS}"
LASSO = rs.workflow(SPEND, rs.linear_reg(penalty=rs.tune(), mixture=rs.tune()))


def verbs(make, scale):
    data = make(customers(2_000 * scale))
    for group in (searches, hypotheses, explanations, decisions, files):
        yield from group(data)


def searches(data):
    folds = rs.vfold_cv(data, v=5, seed=1)
    for search in (rs.tune_bayes, rs.tune_sim_anneal):
        yield verb(search, LASSO, folds, iter=5, seed=1)
    yield verb(rs.tune_race_win_loss, LASSO, folds, grid=10, seed=1)
    tuned, plain = LASSO.tune_grid(folds), folds.fit_resamples(rs.linear_reg(), "spend ~ age")
    yield verb(rs.plot_race, LASSO.tune_race_anova(folds, seed=1))
    yield verb(rs.as_workflow_set, {"lasso": tuned, "line": plain})
    yield verb(rs.add_candidates, rs.stacks(), tuned)
    stack = rs.stacks().add_candidates(tuned).add_candidates(plain)
    yield verb(rs.blend_predictions, stack, times=5, seed=1)
    blended = stack.blend_predictions(times=2, seed=1)
    yield verb(rs.collect_parameters, blended)
    yield verb(rs.fit_members, blended)
    yield verb(rs.predict, blended.fit_members(), data, members=True, name="predict, a stack")

    def three(rows):
        return rs.vfold_cv(rows, v=3)

    flows = rs.workflow_set(SPEND, {"lm": rs.linear_reg(), "lasso": LASSO.model})
    nested = flows.tune_grid(rs.nested_cv(data, three, three, seed=1), grid=3)
    for choice in (rs.collect_choices, rs.collect_choice_metrics, rs.extract_choice_result):
        yield verb(choice, nested)


def hypotheses(data):
    yield verb(rs.specify, data, "spend ~ churn")
    yield verb(rs.observe, data, "spend ~ plan", stat="F")
    yield verb(rs.t_test, data, "spend ~ churn", order=["yes", "no"])
    yield verb(rs.chisq_test, data, "tier ~ plan")
    null = rs.specify(data, "spend ~ churn").hypothesize("independence")
    null.generate(15_000_000 // len(data), seed=1)  # loads the compiled shuffle, untimed
    yield verb(rs.generate, null, 200, seed=1)
    drawn = null.generate(200, seed=1)
    for stat in ("diff in means", "diff in medians", "t"):
        yield verb(rs.calculate, drawn, stat, ["yes", "no"], name=f"calculate, {stat}")
    stats = rs.specify(data.head(30), response="spend").generate(len(data)).calculate("mean")
    yield verb(rs.get_p_value, stats, 60, "both")
    yield verb(rs.get_ci, stats)
    yield Verb("visualize and shade", lambda: rs.visualize(stats) + rs.shade_p_value(60, "both"))


def explanations(data):
    split = rs.initial_validation_split(data, seed=1)
    fit = rs.linear_reg().fit(f"{SPEND} + town", split.training())
    results = rs.vfold_cv(data, v=5, seed=1).fit_resamples(rs.linear_reg(), SPEND)
    yield verb(rs.vi, fit)
    yield verb(rs.vip, fit)
    yield verb(rs.partial_dependence, fit, data, "income")
    yield verb(rs.partial_dependence, fit, data, "town", ice=True, name="partial_dependence, ice")
    yield verb(rs.permutation_importance, results, seed=1)
    yield verb(rs.int_pctl, results, times=200, seed=1, name="int_pctl of results")
    yield verb(rs.int_conformal_split, fit, split.validation())
    yield verb(rs.int_conformal_quantile, fit, split.training(), split.validation(), seed=1)
    yield verb(rs.int_conformal_cv, results)
    yield verb(rs.predict, results.int_conformal_cv(), split.testing(), name="predict, CV+")


def decisions(data):
    folds = rs.vfold_cv(data, v=5, seed=1)
    classes = folds.fit_resamples(rs.logistic_reg(), CHURN)
    numbers = folds.fit_resamples(rs.linear_reg(), SPEND)
    tuned = folds.tune_grid(rs.logistic_reg(penalty=rs.tune()), CHURN, grid=5)
    rows = classes.collect_predictions()
    for name in ("logistic", "beta", "isotonic", "isotonic_boot", "multinomial"):
        yield verb(getattr(rs, f"cal_estimate_{name}"), rows, "churn", seed=1)
    yield verb(rs.cal_estimate_linear, numbers)
    yield verb(rs.cal_apply, rows, rs.cal_estimate_logistic(classes))
    for name in ("breaks", "windowed", "logistic"):
        yield verb(getattr(rs, f"cal_table_{name}"), classes)
    for plot in (rs.cal_plot_breaks, rs.cal_plot_logistic, rs.cal_plot_windowed):
        yield verb(plot, classes)
    yield verb(rs.cal_plot_regression, numbers)
    for metric in (rs.cal_slope, rs.cal_intercept):
        yield verb(metric, rows, "churn", ".pred_no")
    for function in (rs.threshold_perf, rs.decision_curve):
        yield verb(function, tuned, thresholds=np.arange(100) / 100)
    post = rs.tailor().adjust_probability_calibration().adjust_equivocal_zone()
    yield verb(rs.fit, post, rows, "churn", name="fit, a tailor")
    flow = rs.workflow(CHURN, rs.logistic_reg(), post)
    metrics = [rs.accuracy, rs.reportable_rate]
    yield verb(rs.fit_resamples, flow, folds, metrics=metrics, seed=1, name="resampling, a tailor")


def files(data):
    fit = rs.rand_forest(trees=20).fit(SPEND, data, seed=1)
    results = rs.vfold_cv(data, v=5, seed=1).fit_resamples(rs.logistic_reg(), CHURN)
    with tempfile.TemporaryDirectory() as folder:
        yield verb(rs.save, fit, Path(folder, "fit"))
        yield verb(rs.load, Path(folder, "fit"))
        yield Verb("to_sklearn and predict", lambda: fit.to_sklearn().predict(data))
        yield verb(rs.report, results, Path(folder, "report.html"))
