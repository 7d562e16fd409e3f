"""Boosted trees, by scikit-learn, XGBoost or LightGBM."""

from dataclasses import replace
from inspect import signature
from typing import Any, ClassVar

import numpy as np

from resamplr.core.checks import check_choice, check_prop, import_extra, verb
from resamplr.core.errors import ArgumentError
from resamplr.models.engine import Sample
from resamplr.models.engines.class_settings import class_codes
from resamplr.models.engines.estimators import SklearnEngine, fit_estimator
from resamplr.models.source import Source
from resamplr.models.spec import amount, count, positive
from resamplr.models.specs.trees import Ensemble
from resamplr.models.supervised import SupervisedTask
from resamplr.models.variables import source_for

__all__ = ["boost_tree"]

_EVENT_LEVELS = ("first", "second")


class BoostTree(Ensemble):
    label, engines = "Boosted trees", ("sklearn", "xgboost", "lightgbm")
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

    tree_depth: int | None = count()
    learn_rate: float | None = positive()
    loss_reduction: float | None = amount()
    sample_size: float | None = positive(maximum=1)
    stop_iter: int | None = count()

    def check(self) -> None:
        if "validation" in self.engine_args and not self.stop_iter:
            raise ArgumentError("`validation` has no effect without `stop_iter`.\nGive both.")
        check_choice(self.engine_args.get("event_level", "first"), _EVENT_LEVELS, arg="event_level")

    def event_of(self, sample: Sample) -> int:
        level = self.engine_args.get("event_level")
        return _EVENT_LEVELS.index(level) if level else super().event_of(sample)

    def task(self, source: Source) -> SupervisedTask:
        if outside := (name := self.engine_name()) != "sklearn":
            import_extra(name, extra=name)
        return SupervisedTask(self, source_for(source, missing=outside, variables=False))

    def estimator(self, sample: Sample) -> Any:
        name, kind = self.engine_name(), "Classifier" if sample.has_classes else "Regressor"
        tried, gain = self.columns_tried(sample, sample.width), self.loss_reduction or 0.0
        if name == "lightgbm":
            return getattr(import_extra(name, extra=name), f"LGBM{kind}")(
                n_estimators=self.trees or 100,
                max_depth=self.tree_depth or -1,
                learning_rate=self.learn_rate or 0.1,
                feature_fraction_bynode=tried / sample.width,
                min_child_samples=self.min_n or 20,
                min_split_gain=gain,
                subsample=self.sample_size or 1.0,
                subsample_freq=1,
                scale_pos_weight=None,
                early_stopping_rounds=self.stop_iter,
                n_jobs=1,
                deterministic=True,
                force_col_wise=True,
                verbose=-1,
            )
        shared = {
            "n_estimators": self.trees or 15,
            "max_depth": self.tree_depth or 6,
            "learning_rate": self.learn_rate or 0.3,
            "subsample": self.sample_size or 1.0,
        }
        if name == "xgboost":
            return getattr(import_extra(name, extra=name), f"XGB{kind}")(
                colsample_bynode=min((tried + 0.01) / sample.width, 1),  # XGBoost rounds down
                min_child_weight=self.min_n or 1,
                gamma=gain,
                early_stopping_rounds=self.stop_iter,
                n_jobs=1,
                **shared,
            )
        from sklearn import ensemble

        rows = len(sample.y) if sample.weights is None else sample.weights.sum()
        return getattr(ensemble, f"GradientBoosting{kind}")(
            max_features=tried,
            min_samples_leaf=self.min_n or 1,
            min_impurity_decrease=gain / (rows * shared["subsample"]),  # it is measured per row
            n_iter_no_change=self.stop_iter,
            validation_fraction=self._validation(),
            **shared,
        )

    def train(self, sample: Sample, seed: int) -> SklearnEngine:
        if not self.stop_iter or self.engine_name() == "sklearn":
            return super().train(sample, seed)
        y = sample.y
        held = np.random.default_rng(seed).permutation(len(y)) < self._validation() * len(y)
        if sample.has_classes:
            y = sample.classes()[1]
            held[np.unique(y, return_index=True)[1]] = False  # every class stays in the fit
        design, weights = sample.design, sample.weights
        rest = Sample(replace(design, x=design.x[~held]), sample.outcome, sample.y[~held])
        estimator, x, event = self.configured(rest), design.predictors[held], self.event_of(sample)
        y = class_codes(estimator, sample, event)[1][held] if sample.has_classes else y[held]
        options: dict[str, Any] = {"eval_set": [(x, y)]}
        if "eval_X" in signature(estimator.fit).parameters:  # LightGBM, from 4.7
            options = {"eval_X": x, "eval_y": y}
        if is_xgboost := self.engine_name() == "xgboost":
            options["verbose"] = False
        if weights is not None:
            name = "sample_weight_eval_set" if is_xgboost else "eval_sample_weight"
            options[name], weights = [weights[held]], weights[~held]
        return fit_estimator(
            estimator, replace(rest, weights=weights), seed, event=event, **options
        )

    def _validation(self) -> float:
        return check_prop(self.engine_args.get("validation", 0.1), arg="validation")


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
    return BoostTree(
        mode,
        engine,
        mtry=mtry,
        trees=trees,
        min_n=min_n,
        tree_depth=tree_depth,
        learn_rate=learn_rate,
        loss_reduction=loss_reduction,
        sample_size=sample_size,
        stop_iter=stop_iter,
    )
