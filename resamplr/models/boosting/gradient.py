"""Boosted trees by scikit-learn, on dummy columns."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from resamplr.formula.design import Needs
from resamplr.models.boosting.precision import recoded
from resamplr.models.boosting.recoded_fits import BoostingSpec, RecodedEngine
from resamplr.models.boosting.spec import BoostTree
from resamplr.models.engine import Estimator
from resamplr.models.engines.estimators import fit_estimator
from resamplr.models.registry import add_engine
from resamplr.models.sample import Sample


@add_engine(BoostTree)
class GradientBoosting(BoostingSpec):
    needs = Needs(keeps_sparse=True)
    arguments: ClassVar = {
        "mtry": "max_features",
        "trees": "n_estimators",
        "min_n": "min_samples_leaf",
        "tree_depth": "max_depth",
        "learn_rate": "learning_rate",
        "loss_reduction": "min_impurity_decrease",
        "sample_size": "subsample",
        "stop_iter": "n_iter_no_change",
    }
    renamed: ClassVar = dict.fromkeys(["counts", "event_level", "validation"])

    def check(self, model: BoostTree) -> None:
        super().check(model)
        model.check_options()

    def estimator(self, model: BoostTree, sample: Sample) -> Estimator:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        rows = sample.weights_or_ones().sum() * (model.sample_size or 1)
        return (GradientBoostingClassifier if sample.has_classes else GradientBoostingRegressor)(
            max_features=model.columns_tried(sample),
            n_estimators=model.trees or 15,
            min_samples_leaf=model.min_n or 1,
            max_depth=model.tree_depth or 6,
            learning_rate=model.learn_rate or 0.3,
            min_impurity_decrease=(model.loss_reduction or 0) / rows,  # it is measured per row
            subsample=model.sample_size or 1.0,
            n_iter_no_change=model.stop_iter if model.validation() else None,
            validation_fraction=model.validation() or 0.1,
        )

    def train(self, model: BoostTree, sample: Sample, seed: int) -> RecodedEngine:
        recoding, rows = recoded(sample)
        estimator, monitor = self.configured(model, rows), None
        if estimator.n_iter_no_change:
            rows = _without_copies(rows)
        elif model.stop_iter:
            monitor = partial(_stalled, model.stop_iter)
        engine = fit_estimator(
            estimator, rows, seed, event=self.event(model, rows), monitor=monitor
        )
        return RecodedEngine.of(engine, recoding)


def _stalled(patience: int, stage: int, estimator: Estimator, _: object) -> bool:
    return stage - estimator.train_score_[: stage + 1].argmin() >= patience


def _without_copies(sample: Sample) -> Sample:
    """Copies of a row as one heavier row, because scikit-learn picks the rows to watch."""
    marks = np.column_stack([sample.design.rows, sample.design.x.sum(axis=1)])
    _, first, copies = np.unique(marks, axis=0, return_index=True, return_inverse=True)
    if len(first) == len(copies):
        return sample
    return replace(sample.take(first), weights=np.bincount(copies, sample.weights_or_ones()))
