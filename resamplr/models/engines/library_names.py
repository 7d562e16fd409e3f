"""Giving fitted estimators the names of their columns, for shap and the libraries' own plots."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import copy

import numpy as np

from resamplr.models.engine import Estimator


def _allowed(names: Sequence[str], refused: str) -> list[str]:
    """Distinct names, with an underscore for each character that a library refuses."""
    taken, found = Counter[str](), []
    for name in names:
        name = stem = re.sub(refused, "_", name) or "_"
        while taken[name]:
            taken[stem] += 1
            name = f"{stem}_{taken[stem]}"
        taken[name] += 1
        found.append(name)
    return found


def xgboost_names(names: Sequence[str]) -> list[str]:
    """The names as XGBoost takes them."""
    return _allowed(names, r"[\[\]<\x00-\x1f]")


def lightgbm_names(names: Sequence[str]) -> list[str]:
    """The names as LightGBM takes them."""
    return _allowed(names, r'[\[\]{}",:\s\x00]')


def named(fitted: Estimator, names: Sequence[str]) -> Estimator:
    """An estimator that was fitted on a bare matrix, as a copy that knows the columns' names."""
    part = copy(fitted)
    if hasattr(fitted, "steps"):
        (step, first), *rest = fitted.steps
        part.steps = [(step, named(first, names)), *rest]
    elif hasattr(fitted, "get_booster"):
        part._Booster = fitted.get_booster().copy()
        part._Booster.feature_names = xgboost_names(names)
    elif hasattr(fitted, "booster_"):
        before, rest = fitted.booster_.model_to_string().split("\nfeature_names=", 1)
        line, after = " ".join(lightgbm_names(names)), rest.partition("\n")[2]
        part._Booster = type(fitted.booster_)(model_str=f"{before}\nfeature_names={line}\n{after}")
    elif "n_features_in_" in getattr(fitted, "__dict__", ()):
        vars(part)["feature_names_in_"] = np.array(names, dtype=object)
    return part
