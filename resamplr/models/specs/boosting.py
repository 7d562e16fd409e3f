"""Boosted trees, by scikit-learn, XGBoost or LightGBM."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import signature
from typing import Any, ClassVar

import numpy as np

from resamplr.core.checks import check_prop, plural, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.notes import note
from resamplr.formula.design import Needs
from resamplr.models.engine import Estimator
from resamplr.models.engines.class_settings import coded_outcome
from resamplr.models.engines.estimators import (
    EstimatorSpec,
    SklearnEngine,
    fit_estimator,
    fit_tree_counts,
)
from resamplr.models.registry import add_engine
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, amount, count, positive

__all__ = ["boost_tree"]


class BoostTree(Spec):
    label = "Boosted trees"

    mtry: int | None = count()
    trees: int | None = count()
    min_n: int | None = count()
    tree_depth: int | None = count()
    learn_rate: float | None = positive()
    loss_reduction: float | None = amount()
    sample_size: float | None = positive(maximum=1)
    stop_iter: int | None = count()

    def columns_tried(self, sample: Sample, default: int) -> int:
        """`mtry`, or all the columns if there are fewer."""
        if self.mtry and self.mtry > sample.width:
            note(f"`mtry` is {self.mtry}, but there are {plural(sample.width, 'column')} to try.")
        return min(self.mtry or default, sample.width)

    def validation(self) -> float:
        """The share of rows that `stop_iter` watches."""
        return check_prop(self.engine_args.get("validation", 0.1), arg="validation")


def _arguments(mtry: str, min_n: str, loss_reduction: str, stop_iter: str) -> dict[str, str]:
    return {
        "mtry": mtry,
        "trees": "n_estimators",
        "min_n": min_n,
        "tree_depth": "max_depth",
        "learn_rate": "learning_rate",
        "loss_reduction": loss_reduction,
        "sample_size": "subsample",
        "stop_iter": stop_iter,
    }


def _parsnip_defaults(model: BoostTree) -> dict[str, float]:
    return {
        "n_estimators": model.trees or 15,
        "max_depth": model.tree_depth or 6,
        "learning_rate": model.learn_rate or 0.3,
        "subsample": model.sample_size or 1.0,
    }


class _Boosting(EstimatorSpec[BoostTree]):
    submodels = ("trees",)

    def train(self, model: BoostTree, sample: Sample, seed: int) -> SklearnEngine:
        return replace(super().train(model, sample, seed), likeliest=True)

    def train_many(
        self, models: Sequence[BoostTree], sample: Sample, seed: int
    ) -> list[SklearnEngine] | None:
        estimators = [self.configured(model, sample) for model in models]
        engines = fit_tree_counts(estimators, sample, seed, self.event(models[0], sample))
        return engines and [replace(engine, likeliest=True) for engine in engines]

    def check(self, model: BoostTree) -> None:
        super().check(model)
        if "validation" in model.engine_args and not model.stop_iter:
            raise ArgumentError("`validation` has no effect without `stop_iter`.\nGive both.")


@add_engine(BoostTree)
class GradientBoosting(_Boosting):
    arguments = _arguments(
        "max_features", "min_samples_leaf", "min_impurity_decrease", "n_iter_no_change"
    )
    renamed: ClassVar = {"event_level": None, "validation": None}

    def estimator(self, model: BoostTree, sample: Sample) -> Estimator:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        rows = sample.weights_or_ones().sum() * (model.sample_size or 1)
        return (GradientBoostingClassifier if sample.has_classes else GradientBoostingRegressor)(
            max_features=model.columns_tried(sample, sample.width),
            min_samples_leaf=model.min_n or 1,
            min_impurity_decrease=(model.loss_reduction or 0) / rows,  # it is measured per row
            n_iter_no_change=model.stop_iter,
            validation_fraction=model.validation(),
            **_parsnip_defaults(model),
        )


class _Library(_Boosting):
    """A library that stops early only if it is given the rows to watch."""

    needs = Needs(missing=True)
    renamed: ClassVar = {
        "alpha": "reg_alpha",
        "event_level": None,
        "lambda": "reg_lambda",
        "lambda_l1": "reg_alpha",
        "lambda_l2": "reg_lambda",
        "nthread": "n_jobs",
        "num_threads": "n_jobs",
        "validation": None,
    }

    def train(self, model: BoostTree, sample: Sample, seed: int) -> SklearnEngine:
        if not model.stop_iter:
            return super().train(model, sample, seed)
        estimator, event = self.configured(model, sample), self.event(model, sample)
        y = coded_outcome(estimator, sample, event)[1]
        held = np.random.default_rng(seed).permutation(len(y)) < model.validation() * len(y)
        if sample.has_classes:
            held[np.unique(y, return_index=True)[1]] = False  # every class stays in the fit
        x, is_xgboost = sample.design.predictors[held], self.name == "xgboost"
        options: dict[str, Any] = {"eval_set": [(x, y[held])]}
        if "eval_X" in signature(estimator.fit).parameters:  # LightGBM, from 4.7
            options = {"eval_X": x, "eval_y": y[held]}
        if is_xgboost:
            options["verbose"] = False
        if sample.weights is not None:
            name = "sample_weight_eval_set" if is_xgboost else "eval_sample_weight"
            options[name] = [sample.weights[held]]
        rest = sample.take(np.flatnonzero(~held))
        return fit_estimator(estimator, rest, seed, event=event, **options)


@add_engine(BoostTree)
class Xgboost(_Library):
    name = extra = "xgboost"
    arguments = _arguments("colsample_bynode", "min_child_weight", "gamma", "early_stopping_rounds")

    def estimator(self, model: BoostTree, sample: Sample) -> Estimator:
        from xgboost import XGBClassifier, XGBRegressor

        tried = model.columns_tried(sample, sample.width)
        return (XGBClassifier if sample.has_classes else XGBRegressor)(
            colsample_bynode=min((tried + 0.01) / sample.width, 1),  # XGBoost rounds down
            min_child_weight=model.min_n or 1,
            gamma=model.loss_reduction or 0.0,
            early_stopping_rounds=model.stop_iter,
            n_jobs=1,
            **_parsnip_defaults(model),
        )


@add_engine(BoostTree)
class Lightgbm(_Library):
    name = extra = "lightgbm"
    arguments = _arguments(
        "feature_fraction_bynode", "min_child_samples", "min_split_gain", "early_stopping_rounds"
    )

    def estimator(self, model: BoostTree, sample: Sample) -> Estimator:
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMClassifier if sample.has_classes else LGBMRegressor)(
            n_estimators=model.trees or 100,
            max_depth=model.tree_depth or -1,
            learning_rate=model.learn_rate or 0.1,
            feature_fraction_bynode=model.columns_tried(sample, sample.width) / sample.width,
            min_child_samples=model.min_n or 20,
            min_split_gain=model.loss_reduction or 0.0,
            subsample=model.sample_size or 1.0,
            subsample_freq=1,
            scale_pos_weight=None,
            early_stopping_rounds=model.stop_iter,
            n_jobs=1,
            deterministic=True,
            force_col_wise=True,
            verbose=-1,
        )


@verb
def boost_tree(
    mode: str = "unknown",
    engine: str | None = None,
    mtry: int | None = None,
    trees: int | None = None,
    min_n: int | None = None,
    tree_depth: int | None = None,
    learn_rate: float | None = None,
    loss_reduction: float | None = None,
    sample_size: float | None = None,
    stop_iter: int | None = None,
) -> BoostTree:
    """Gradient boosting. The defaults are parsnip's for XGBoost, and LightGBM's own for it.

    Parameters
    ----------
    engine : {"sklearn", "xgboost", "lightgbm"}, default "sklearn"
        The last two are extras. They are much faster on large data, and take missing values.
    mtry : int, optional
        The columns tried at each split; by default all.
    trees : int, default 15
    min_n : int, default 1
        The rows that a leaf needs; for XGBoost, their summed second derivatives.
    tree_depth : int, default 6
    learn_rate : float, default 0.3
    loss_reduction : float, default 0
        The fall in the summed loss that a split must bring.
    sample_size : float, default 1
        The share of rows that each tree is grown on.
    stop_iter : int, optional
        Stop after so many trees without gain on a tenth of the training rows, which is set aside.
        The engine argument `validation` changes that share.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.boost_tree(trees=5).fit("Sale_Price ~ Lot_Area", rs.datasets.ames())
    >>> len(fit.extract_fit_engine())
    5
    """
    return BoostTree(**locals())
