"""Decision trees and random forests."""

import math
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from resamplr.core.checks import plural, shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.models.engine import Sample
from resamplr.models.engines.estimators import (
    ModelSpec,
    SklearnEngine,
    check_predictors,
    fit_tree_counts,
)
from resamplr.models.spec import amount, count, either

__all__ = ["decision_tree", "rand_forest"]


class DecisionTree(ModelSpec):
    label, stand_ins, takes_missing = "Decision tree", {"rpart": "sklearn"}, True
    renamed: ClassVar = {"minbucket": "min_samples_leaf", "model": None, "xval": None}

    cost_complexity: float | None = amount()
    tree_depth: int | None = count()
    min_n: int | None = count()

    def estimator(self, sample: Sample) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        min_n = self.min_n or 20
        return (DecisionTreeClassifier if sample.has_classes else DecisionTreeRegressor)(
            max_depth=self.tree_depth or 30,
            min_samples_split=max(min_n, 2),
            min_samples_leaf=max(round(min_n / 3), 1),
        )

    def family(self) -> Hashable:
        return self.all_but("cost_complexity")

    def train(self, sample: Sample, seed: int) -> SklearnEngine:
        return self.train_many([self], sample, seed)[0]

    def train_many(self, models: Sequence[Self], sample: Sample, seed: int) -> list[SklearnEngine]:
        grown = super().train(sample, 0)  # the seed only breaks ties between equally good splits
        trees = [_pruned(grown.estimator, either(m.cost_complexity, 0.01)) for m in models]
        return [replace(grown, estimator=tree, likeliest=True) for tree in trees]


def _pruned(grown: Any, cost_complexity: float) -> Any:
    """The subtree whose every split repays its cost, which is a share of the root's error.

    For classes the error is misclassification, as in rpart; scikit-learn would prune on impurity.
    """
    make, arguments, state = grown.tree_.__reduce__()
    nodes, shares = state["nodes"].copy(), state["values"][:, 0]
    rates = 1 - shares.max(axis=1) if hasattr(grown, "classes_") else nodes["impurity"]
    best = (rates * nodes["weighted_n_node_samples"]).tolist()
    cost = (cost_complexity + 1e-12) * best[0]
    left, right = nodes["left_child"].tolist(), nodes["right_child"].tolist()
    splits, depth = np.zeros(len(nodes), dtype=bool), np.full(len(nodes), -1)
    for i in np.flatnonzero(nodes["left_child"] >= 0)[::-1].tolist():  # children follow parents
        if (branched := best[left[i]] + best[right[i]] + cost) < best[i]:
            best[i], splits[i] = branched, True
    depth[0] = 0
    for i in np.flatnonzero(splits).tolist():
        if depth[i] >= 0:
            depth[left[i]] = depth[right[i]] = depth[i] + 1
    kept = depth >= 0
    for side in ("left_child", "right_child"):
        nodes[side] = np.where(splits, (np.cumsum(kept) - 1)[nodes[side]], -1)
    nodes["feature"][~splits] = nodes["threshold"][~splits] = -2
    pruned = copy(grown)
    pruned.tree_ = make(*arguments)
    pruned.tree_.__setstate__(
        {
            "max_depth": int(depth.max()),
            "node_count": int(kept.sum()),
            "nodes": nodes[kept],
            "values": state["values"][kept],
        }
    )
    return pruned


class Ensemble(ModelSpec):
    """Many trees, of which one fit serves every count."""

    mtry: int | None = count()
    trees: int | None = count()
    min_n: int | None = count()

    def columns_tried(self, sample: Sample, default: int) -> int:
        """`mtry`, or all the columns if there are fewer."""
        if self.mtry and self.mtry > sample.width:
            note(f"`mtry` is {self.mtry}, but there are {plural(sample.width, 'column')} to try.")
        return min(self.mtry or default, sample.width)

    def family(self) -> Hashable:
        return self.all_but("trees")

    def train(self, sample: Sample, seed: int) -> SklearnEngine:
        return replace(super().train(sample, seed), likeliest=True)

    def train_many(
        self, models: Sequence[Self], sample: Sample, seed: int
    ) -> list[SklearnEngine] | None:
        check_predictors(sample)
        estimators = [model.configured(sample) for model in models]
        engines = fit_tree_counts(estimators, sample, seed, event=self.event_of(sample))
        return engines and [replace(engine, likeliest=True) for engine in engines]


class RandForest(Ensemble):
    label, takes_missing = "Random forest", True
    stand_ins: ClassVar = {"ranger": "sklearn", "randomForest": "sklearn"}
    renamed: ClassVar = {
        "importance": None,
        "num_threads": "n_jobs",
        "replace": "bootstrap",
        "sample_fraction": "max_samples",
        "seed": "random_state",
    }

    def check(self) -> None:
        importance = self.engine_args.get("importance", "none")
        if importance not in ("none", "impurity"):
            raise ArgumentError(
                f'`importance` can only be "impurity", which tidy() shows, not {shown(importance)}.'
                "\nFor another, give extract_fit_engine() to scikit-learn's permutation_importance."
            )

    def estimator(self, sample: Sample) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        cells = (self.trees or 0) * len(sample.y)
        check_limit("cells", cells, what="The forest", fix="Use fewer trees")
        return (RandomForestClassifier if sample.has_classes else RandomForestRegressor)(
            n_estimators=self.trees or 500,
            max_features=self.columns_tried(sample, math.isqrt(sample.width)),
            min_samples_split=max(self.min_n or (10 if sample.has_classes else 5), 2),
        )


@verb
def decision_tree(
    mode: str = "unknown",
    engine: str | None = None,
    cost_complexity: float | None = None,
    tree_depth: int | None = None,
    min_n: int | None = None,
) -> DecisionTree:
    """One tree, grown by scikit-learn and pruned by rpart's rule.

    Parameters
    ----------
    cost_complexity : float, default 0.01
        The share of the root's error that a split must remove to be kept.
    tree_depth : int, default 30
    min_n : int, default 20
        The rows that a node needs to be split. A leaf needs a third as many.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins()
    >>> fit = rs.decision_tree(tree_depth=2).fit("species ~ flipper_length_mm + island", birds)
    >>> fit.predict(birds.head(1))[".pred_class"].item()
    'Adelie'
    """
    return DecisionTree(
        mode, engine, cost_complexity=cost_complexity, tree_depth=tree_depth, min_n=min_n
    )


@verb
def rand_forest(
    mode: str = "unknown",
    engine: str | None = None,
    mtry: int | None = None,
    trees: int | None = None,
    min_n: int | None = None,
) -> RandForest:
    """A random forest, grown by scikit-learn with ranger's defaults.

    Parameters
    ----------
    mtry : int, optional
        The columns tried at each split; by default the square root of their number.
    trees : int, default 500
    min_n : int, default 5 for numbers and 10 for classes
        The rows that a node needs to be split.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.rand_forest(trees=20).fit("Sale_Price ~ Lot_Area + Street", rs.datasets.ames())
    >>> list(fit.tidy())
    ['term', 'importance']
    """
    return RandForest(mode, engine, mtry=mtry, trees=trees, min_n=min_n)
