"""Boosted trees by LightGBM."""

from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

import numpy as np

from resamplr.formula.design import Needs
from resamplr.models.boosting.precision import far_level, recoded
from resamplr.models.boosting.recoded_fits import BoostingSpec, RecodedEngine
from resamplr.models.boosting.spec import BoostTree
from resamplr.models.engine import Estimator
from resamplr.models.engines.class_settings import coded_outcome
from resamplr.models.engines.estimators import fit_estimator, inputs, lift
from resamplr.models.engines.library_names import lightgbm_names
from resamplr.models.registry import add_engine
from resamplr.models.sample import Sample

_DEEPEST_FULL = 17  # LightGBM allows 2**17 leaves


@cache
def _names() -> dict[str, str]:
    """Each of LightGBM's arguments and aliases, with the name that its estimators know it by."""
    from lightgbm import LGBMModel
    from lightgbm.basic import _ConfigAliases  # there is no public list

    names = {name: name for name in LGBMModel().get_params()}
    for aliases in _ConfigAliases._get_all_param_aliases().values():
        names |= dict.fromkeys(aliases, next((a for a in aliases if a in names), aliases[0]))
    return names


@add_engine(BoostTree)
class Lightgbm(BoostingSpec):
    name = extra = "lightgbm"
    needs = Needs("codes", missing=True, keeps_sparse=True)
    arguments: ClassVar = {
        "mtry": "feature_fraction_bynode",
        "trees": "n_estimators",
        "min_n": "min_child_samples",
        "tree_depth": "max_depth",
        "learn_rate": "learning_rate",
        "loss_reduction": "min_split_gain",
        "sample_size": "subsample",
        "stop_iter": "early_stopping_round",
    }

    def check(self, model: BoostTree) -> None:
        model.check_options()
        model.library_arguments(_names(), "LightGBM")

    def estimator(self, model: BoostTree, sample: Sample) -> Estimator:
        from lightgbm import LGBMClassifier, LGBMRegressor
        from sklearn.base import clone

        given = clone(model.library_arguments(_names(), "LightGBM"), safe=False)
        settings = {
            "feature_fraction_bynode": model.columns_tried(sample) / sample.width,
            "n_estimators": model.trees or 100,
            "min_child_samples": model.min_n or 20,
            "max_depth": model.tree_depth or -1,
            "learning_rate": model.learn_rate or 0.1,
            "min_split_gain": model.loss_reduction or 0.0,
            "subsample": model.sample_size or 1.0,
            "subsample_freq": 1,
            "importance_type": "gain",
            "n_jobs": 1,
            "deterministic": True,
            "force_col_wise": not given.get("force_row_wise"),
            "histogram_pool_size": 256,  # megabytes; deep trees would otherwise take gigabytes
            "verbosity": -1,
            **given,
        }
        least = max(settings["min_child_samples"], 1)
        # At LightGBM's own 100 and 10, a small table's factors could not be split at all.
        settings = {"min_data_per_group": least, "cat_smooth": min(least, 10), **settings}
        if (depth := settings["max_depth"]) > 0:
            leaves = min(2 ** min(depth, _DEEPEST_FULL), len(sample.y) // least + 2)
            settings.setdefault("num_leaves", leaves)
        return (LGBMClassifier if sample.has_classes else LGBMRegressor)(**settings)

    def configured(self, model: BoostTree, sample: Sample) -> Estimator:
        sample.check_predictors()
        return self.estimator(model, sample)

    def train(self, model: BoostTree, sample: Sample, seed: int) -> RecodedEngine:
        recoding, rows = recoded(sample)
        estimator, event = self.configured(model, rows), self.event(model, rows)
        level = 0.0 if estimator.objective else far_level(rows)
        weights = None if rows.weights is None else rows.weights * lift(rows)
        rows = replace(rows, y=rows.y - level, weights=weights)
        factors = [j for j, levels in enumerate(rows.design.levels) if levels]
        options: dict[str, Any] = {"categorical_feature": factors or "auto"}
        if rows.design.levels and not rows.design.is_sparse:  # it is then given a frame
            options["feature_name"] = lightgbm_names(rows.design.names)
        if model.stop_iter:
            held = model.watched(rows, seed)
            watched = np.flatnonzero(held) if held.any() else np.arange(len(held))
            y = coded_outcome(estimator.get_params(), rows, event)[1][watched]
            options |= _watching(replace(rows.take(watched), y=y), model.stop_iter)
            rows = rows.take(np.flatnonzero(~held))
        engine = fit_estimator(estimator, rows, seed, event=event, **options)
        return RecodedEngine.of(engine, recoding, level)


def _watching(watched: Sample, patience: int) -> dict[str, Any]:
    """The arguments of `fit` that stop it early."""
    from lightgbm import early_stopping

    return {
        "eval_X": inputs(watched.design),
        "eval_y": watched.y,
        "eval_sample_weight": None if watched.weights is None else [watched.weights],
        "callbacks": [early_stopping(patience, verbose=False)],
    }
