"""What to write in place of the names that users of R reach for."""

from fnmatch import fnmatchcase
from functools import lru_cache

# R's old names, by today's.
RENAMED = {
    "extract_fit_parsnip": "pull_workflow_fit",
    "extract_fit_engine": "extract_model",
    "extract_spec_parsnip": "pull_workflow_spec",
    "extract_recipe": "pull_workflow_prepped_recipe",
    "extract_preprocessor": "pull_workflow_preprocessor",
    "extract_workflow": "pull_workflow",
    "extract_workflow_set_result": "pull_workflow_set_result",
    "extract_parameter_dials": "pull_dials_object",
    "parameters": "param_set",
    "initial_validation_time_split": "validation_time_split",
    "group_initial_validation_split": "group_validation_split",
    "step_impute_bag": "step_bagimpute",
    "step_impute_knn": "step_knnimpute",
    "step_impute_mean": "step_meanimpute",
    "step_impute_median": "step_medianimpute",
    "step_impute_mode": "step_modeimpute",
}

# What resamplr leaves out: its name in words, its functions, its engines, and what to use.
LEFT_OUT = {
    "Stan": (
        "stan_* perf_mod contrast_models step_lencode_bayes",
        "stan stan_glmer",
        'Use the default engine, with int_pctl() for intervals; the engine "lmer" or '
        "step_lencode_mixed() for partial pooling; and compare_models() to compare.",
    ),
    "keras and torch": (
        "keras_* brulee_* step_embed step_sequence_onehot",
        "keras keras3 brulee brulee_two_layer",
        "Use the default engine, mlp() for a network, or any estimator with scikit-learn's "
        "interface.",
    ),
    "Cubist": ("cubist_rules committees max_rules", "Cubist", "Use boost_tree() or rand_forest()."),
    "C5.0": (
        "C5_rules",
        "C5.0",
        "Use the default engine of decision_tree(), bag_tree() or boost_tree().",
    ),
    "BART and RuleFit": ("bart rule_fit", "dbarts xrf", "Use boost_tree() or rand_forest()."),
    "mgcv": ("gen_additive_mod", "mgcv", "Use linear_reg() or logistic_reg(), with step_ns()."),
    "Spark and H2O": (
        "auto_ml h2o_*",
        "spark h2o h2o_gbm",
        "Use the default engine, with `n_jobs`.",
    ),
    "tidyclust": (
        "k_means hier_clust tune_cluster num_clusters cluster_metric_set extract_centroids "
        "extract_cluster_assignment silhouette_avg sse_* finalize_*_tidyclust",
        "",
        "Use sklearn.cluster on a baked recipe, or step_sklearn() for clusters as features.",
    ),
}

# Names that exist, but not on the object that was asked.
_ELSEWHERE = {
    "predict augment tidy glance extract_fit_engine extract_fit_parsnip": (
        "That needs a fit: call fit() on a workflow, fit_best() on results, "
        "or extract_workflow() on a last_fit()."
    ),
    "fit": "Call it on a workflow that is not yet fitted: rs.workflow(recipe, model).fit(data).",
    "summary": "For a fit, use tidy() and glance(); for results, collect_metrics().",
    "step_*": (
        "Check the spelling, and add steps to a recipe before prep(). For a step that resamplr "
        "lacks, use step_mutate(), step_sklearn() or rs.recipe_step."
    ),
}

# Each key lists names or patterns. The first match wins.
INSTEAD = {
    # Fits
    "coef": "Use tidy() of a fit.",
    "confint": "Use tidy(conf_int=True) of a fit.",
    "fitted residuals resid": "Use augment(data) of a fit, which has .pred and .resid.",
    "vi_model": "Use vi() of a fit.",
    "vi_permute": "Use permutation_importance() of resampling results.",
    "partial model_profile": "Use partial_dependence() of a fit.",
    "multi_predict": "Use predict(penalty=) for glmnet, or tune_grid() and collect_predictions().",
    "translate": "Use extract_fit_engine() of a fit to see the underlying estimator.",
    "lm": 'Use rs.linear_reg().fit("y ~ x", data).',
    "glm": 'Use rs.logistic_reg() or rs.poisson_reg(), and then fit("y ~ x", data).',
    # Workflows
    "update_case_weights remove_case_weights": (
        "add_case_weights() replaces a workflow's weights, and None removes them."
    ),
    "extract_mold pull_workflow_mold": "Use extract_recipe().bake(data) of a fit.",
    # Results and tuning
    "show_notes": "Use collect_notes().",
    "crossing expand_grid": 'A dict is crossed: grid={"penalty": [0.1, 1], "mixture": [0, 1]}.',
    "sample_size": "The range of `sample_size` is rs.sample_prop().",
    "compute_metrics": "Apply a metric to collect_predictions(), or run again with `metrics`.",
    "*_vec": "Each metric has a method for vectors, as in rs.rmse.vec(truth, estimate).",
    "registerDoParallel plan": "Give `n_jobs` to the verb, as in fit_resamples(..., n_jobs=4).",
    # Hypotheses
    "assume": "For p-values from theory, use t_test(), chisq_test() or anova().",
    "prop_test": 'Use chisq_test(), or specify() and then calculate("z").',
    "chisq_stat t_stat": 'Use observe(), with stat="Chisq" or stat="t".',
    "rep_sample_n rep_slice_sample": "Use bootstraps() or mc_cv(), and then map().",
    # Splits
    "get_rsplit": "Write folds[0] for the first split: positions count from 0.",
    "id id2": "An rset's ids are in .ids.",
    # Recipes
    "vars": 'Name the columns, as in outcome="y".',
    "step_ratio step_inverse step_logit step_invlogit step_relu step_mutate_at": (
        'Use step_mutate(), as in step_mutate(ratio="a / b").'
    ),
    "step_slice step_arrange": "Do that to the frame, before it is split.",
    "step_adasyn step_bsmote step_smotenc step_nearmiss step_tomek": (
        "Balance the classes with step_smote(), step_upsample() or step_downsample()."
    ),
    "tidymodels_prefer": "Leave it out: names that start with rs. cannot clash.",
}


@lru_cache(maxsize=256)
def instead_of(name: str) -> str:
    """What to write in place of a name that was not found, or nothing."""
    if name.startswith("_"):
        return ""
    for today, old in RENAMED.items():
        if name == old:
            return f"Today's name for it is {today}()."
    for what, (functions, _, advice) in LEFT_OUT.items():
        if _matches(name, functions):
            return f"resamplr leaves out {what}. {advice}"
    hints = (INSTEAD | _ELSEWHERE).items()
    return next((advice for patterns, advice in hints if _matches(name, patterns)), "")


def instead_of_engine(name: object) -> str:
    """What to use in place of one of R's engines that is left out, or nothing."""
    for what, (_, engines, advice) in LEFT_OUT.items():
        if name in engines.split():
            return f"resamplr leaves out {what}. {advice}"
    return ""


def _matches(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())
