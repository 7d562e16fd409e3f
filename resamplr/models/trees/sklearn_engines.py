"""scikit-learn's own trees and forests, which get factors as dummies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from resamplr.core.checks import shown
from resamplr.core.errors import ArgumentError
from resamplr.formula.design import Needs
from resamplr.models.engine import Estimator
from resamplr.models.engines.estimators import EstimatorSpec, SklearnEngine, fit_tree_counts
from resamplr.models.registry import add_engine
from resamplr.models.sample import Sample
from resamplr.models.spec import either
from resamplr.models.trees.specs import DecisionTree, RandForest, check_trees


@add_engine(DecisionTree)
class SklearnTree(EstimatorSpec[DecisionTree]):
    """It prunes on impurity: for classes, `cost_complexity` is a share of the root's Gini index."""

    needs = Needs(missing=True)
    arguments: ClassVar = {
        "cost_complexity": "ccp_alpha",
        "tree_depth": "max_depth",
        "min_n": "min_samples_split",
    }
    renamed: ClassVar = {"minbucket": "min_samples_leaf", "model": None, "xval": None}

    def estimator(self, model: DecisionTree, sample: Sample) -> Estimator:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        min_n, shares = model.min_n or 20, sample.weights_or_ones() / sample.weights_or_ones().sum()
        if sample.has_classes:
            impurity = 1 - (np.bincount(sample.classes()[1], shares) ** 2).sum()
        else:
            impurity = shares @ (sample.y - shares @ sample.y) ** 2
        return (DecisionTreeClassifier if sample.has_classes else DecisionTreeRegressor)(
            max_depth=model.tree_depth or 30,
            min_samples_split=max(min_n, 2),
            min_samples_leaf=max(round(min_n / 3), 1),
            ccp_alpha=either(model.cost_complexity, 0.01) * impurity,
        )

    def train(self, model: DecisionTree, sample: Sample, seed: int) -> SklearnEngine:
        return super().train(model, sample, 0)  # a seed only breaks ties between splits


@add_engine(RandForest)
class SklearnForest(EstimatorSpec[RandForest]):
    needs, submodels = Needs(missing=True), ("trees",)
    arguments: ClassVar = {
        "mtry": "max_features",
        "trees": "n_estimators",
        "min_n": "min_samples_split",
    }
    renamed: ClassVar = {
        "importance": None,
        "num_threads": "n_jobs",
        "replace": "bootstrap",
        "sample_fraction": "max_samples",
        "seed": "random_state",
    }

    def check(self, model: RandForest) -> None:
        super().check(model)
        importance = model.engine_args.get("importance", "none")
        if importance not in ("none", "impurity"):
            raise ArgumentError(
                f'`importance` can only be "impurity" with this engine, not {shown(importance)}.\n'
                'For "permutation", write set_engine("ranger").'
            )

    def estimator(self, model: RandForest, sample: Sample) -> Estimator:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        return (RandomForestClassifier if sample.has_classes else RandomForestRegressor)(
            n_estimators=check_trees(model.trees or 500, sample),
            max_features=model.columns_tried(sample),
            min_samples_split=max(model.node_size(sample), 2),
        )

    def configured(self, model: RandForest, sample: Sample) -> Estimator:
        forest = super().configured(model, sample)
        if model.engine_args.get("sample_fraction") == 1:  # scikit-learn would draw one row
            forest.set_params(max_samples=None)
        return forest

    def train(self, model: RandForest, sample: Sample, seed: int) -> SklearnEngine:
        return replace(super().train(model, sample, seed), likeliest=True)

    def train_many(
        self, models: Sequence[RandForest], sample: Sample, seed: int
    ) -> list[SklearnEngine] | None:
        estimators = [self.configured(model, sample) for model in models]
        engines = fit_tree_counts(estimators, sample, seed, self.event(models[0], sample))
        return engines and [replace(engine, likeliest=True) for engine in engines]
