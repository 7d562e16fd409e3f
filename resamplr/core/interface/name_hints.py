"""What to write in place of the names that users of R reach for."""

from fnmatch import fnmatchcase
from functools import lru_cache

# Each key lists names or patterns. The first match wins.
_INSTEAD = {
    # Fits
    "predict augment tidy glance extract_fit_engine extract_fit_parsnip": (
        "That needs a fit: call fit() on a workflow, fit_best() on results, "
        "or extract_workflow() on a last_fit()."
    ),
    "fit": "Call it on a workflow that is not yet fitted: rs.workflow(recipe, model).fit(data).",
    "summary coef": "For a fit, use tidy() and glance(); for results, collect_metrics().",
    "confint": "Use tidy(conf_int=True) of a fit.",
    "fitted residuals resid": "Use augment(data) of a fit, which has .pred and .resid.",
    "vi_model": "Use vi() of a fit.",
    "vi_permute": "Use permutation_importance() of resampling results.",
    "partial model_profile": "Use partial_dependence() of a fit.",
    "fit_xy": 'Put the predictors and the outcome in one frame, and use fit("y ~ .", data).',
    "multi_predict": "Use predict(penalty=) for glmnet, or tune_grid() and collect_predictions().",
    "translate": "Use extract_fit_engine() of a fit to see the underlying estimator.",
    "show_engines": "The manual's page on models lists the engines.",
    "lm": 'Use rs.linear_reg().fit("y ~ x", data).',
    "glm": 'Use rs.logistic_reg() or rs.poisson_reg(), and then fit("y ~ x", data).',
    "bart cubist_rules C5_rules rule_fit gen_additive_mod": (
        "Any scikit-learn estimator can stand where a model does; see also rs.ModelSpec."
    ),
    # Workflows
    "update_case_weights remove_case_weights": (
        "add_case_weights() replaces a workflow's weights, and None removes them."
    ),
    "extract_mold pull_workflow_mold": "Use extract_recipe().bake(data) of a fit.",
    "pull_workflow_fit": "Use extract_fit_parsnip().",
    "pull_workflow_spec": "Use extract_spec_parsnip().",
    "pull_workflow_prepped_recipe": "Use extract_recipe().",
    "pull_workflow_preprocessor": "Use extract_preprocessor().",
    "pull_workflow_set_result": "Use extract_workflow_set_result().",
    "as_workflow_set": "Use workflow_set(), or give compare_models() a dict of results.",
    "option_add": "Give workflow_map() its options; `grid` may be a dict by wflow_id.",
    # Results and tuning
    "show_notes": "Use collect_notes().",
    "tune_bayes tune_sim_anneal tune_race_win_loss control_bayes control_sim_anneal": (
        "Search with tune_grid() or tune_race_anova(); grid=30 spreads 30 candidates evenly."
    ),
    "crossing expand_grid": 'A dict is crossed: grid={"penalty": [0.1, 1], "mixture": [0, 1]}.',
    "sample_size": "The range of `sample_size` is rs.sample_prop().",
    "compute_metrics": "Apply a metric to collect_predictions(), or run again with `metrics`.",
    "metrics": "Make a set, as in rs.metric_set(rs.rmse, rs.rsq, rs.mae), and call that.",
    "*_vec": "Each metric has a method for vectors, as in rs.rmse.vec(truth, estimate).",
    "perf_mod contrast_models": "Use compare_models().",
    "registerDoParallel plan": "Give `n_jobs` to the verb, as in fit_resamples(..., n_jobs=4).",
    # Splits
    "get_rsplit": "Write folds[0] for the first split: positions count from 0.",
    "id id2": "An rset's ids are in .ids.",
    # Recipes
    "step_bagimpute": "Use step_impute_bag().",
    "step_meanimpute": "Use step_impute_mean().",
    "step_medianimpute": "Use step_impute_median().",
    "step_modeimpute": "Use step_impute_mode().",
    "step_knnimpute": "Use step_impute_knn().",
    "vars": 'Name the columns, as in outcome="y".',
    "step_ratio step_inverse step_logit step_invlogit step_relu step_mutate_at": (
        'Use step_mutate(), as in step_mutate(ratio="a / b").'
    ),
    "step_slice step_arrange step_lag": "Do that to the frame, before it is split.",
    "step_adasyn step_bsmote step_smotenc step_nearmiss step_tomek": (
        "Balance the classes with step_smote(), step_upsample() or step_downsample()."
    ),
    "step_*": (
        "Check the spelling, and add steps to a recipe before prep(). For a step that resamplr "
        "lacks, use step_mutate(), step_sklearn() or rs.recipe_step."
    ),
    "tidymodels_prefer": "Leave it out: names that start with rs. cannot clash.",
}


@lru_cache(maxsize=256)
def instead_of(name: str) -> str:
    """What to write in place of a name that was not found, or nothing."""
    if not name.startswith("_"):
        for patterns, advice in _INSTEAD.items():
            if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
                return advice
    return ""
