"""Ensembles whose first trees are the fit that asking for fewer trees would give."""

from copy import copy

from resamplr.models.engine import Estimator

_BY_N_ESTIMATORS = ("RandomForest", "ExtraTrees", "GradientBoosting", "XGB", "LGBM")
_COUNT_NAMES = {
    stem + kind: "n_estimators" if stem in _BY_N_ESTIMATORS else "max_iter"
    for stem in (*_BY_N_ESTIMATORS, "HistGradientBoosting")
    for kind in ("Regressor", "Classifier")
}
_LIBRARIES = ("sklearn.", "xgboost.", "lightgbm.")
# With any of these set, the fit may depend on how many trees were asked for.
_UNSAFE = ("oob_score", "warm_start", "callbacks", "early_stopping_rounds")
_LIGHTGBM_SYNONYMS = ("num_iter", "n_iter", "num_tree", "num_round", "num_boost", "nrounds")


def tree_count_name(estimator: Estimator) -> str | None:
    """The parameter that counts the trees, if the estimator, or a pipeline's last, is one."""
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        return (name := tree_count_name(last)) and f"{step}__{name}"
    kind = type(estimator)
    if kind.__name__ not in _COUNT_NAMES or not kind.__module__.startswith(_LIBRARIES):
        return None
    given = estimator.get_params(deep=False)
    boosters = {given.get(name) for name in ("booster", "boosting", "boosting_type")}
    counted_twice = kind.__name__.startswith("LGBM") and any(
        name.startswith(_LIGHTGBM_SYNONYMS) for name in given
    )
    if counted_twice or any(map(given.get, _UNSAFE)) or boosters - {None, "gbtree", "gbdt"}:
        return None
    return _COUNT_NAMES[kind.__name__]


def first_trees(fitted: Estimator, count: int) -> Estimator:
    """A copy of a fitted ensemble that shares its first `count` trees."""
    part = copy(fitted)
    if hasattr(fitted, "steps"):
        step, last = fitted.steps[-1]
        part.steps = [*fitted.steps[:-1], (step, first_trees(last, count))]
    elif hasattr(fitted, "get_booster"):
        part.n_estimators, part._Booster = count, fitted.get_booster()[:count]
    elif hasattr(fitted, "booster_"):
        text = fitted.booster_.model_to_string(num_iteration=count)
        part.n_estimators, part._Booster = count, type(fitted.booster_)(model_str=text)
    else:
        trees = "estimators_" if hasattr(fitted, "estimators_") else "_predictors"
        setattr(part, trees, getattr(fitted, trees)[:count])
        setattr(part, _COUNT_NAMES[type(fitted).__name__], count)
        if hasattr(fitted, "n_estimators_"):
            part.n_estimators_, part.train_score_ = len(part.estimators_), part.train_score_[:count]
    return part
