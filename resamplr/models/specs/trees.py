"""Decision trees and random forests."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import ClassVar, TypeVar

import numpy as np

from resamplr.core.checks import plural, shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.formula.design import Needs
from resamplr.models.engine import Estimator
from resamplr.models.engines.estimators import EstimatorSpec, SklearnEngine, fit_tree_counts
from resamplr.models.registry import add_engine
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, amount, count, either

__all__ = ["decision_tree", "rand_forest"]


class DecisionTree(Spec):
    label = "Decision tree"

    cost_complexity: float | None = amount()
    tree_depth: int | None = count()
    min_n: int | None = count()


@add_engine(DecisionTree)
class PrunedTree(EstimatorSpec[DecisionTree]):
    r_names, needs, submodels = ("rpart",), Needs(missing=True), ("cost_complexity",)
    arguments: ClassVar = {
        "cost_complexity": None,
        "tree_depth": "max_depth",
        "min_n": "min_samples_split",
    }
    renamed: ClassVar = {"minbucket": "min_samples_leaf", "model": None, "xval": None}

    def estimator(self, model: DecisionTree, sample: Sample) -> Estimator:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        min_n = model.min_n or 20
        return (DecisionTreeClassifier if sample.has_classes else DecisionTreeRegressor)(
            max_depth=model.tree_depth or 30,
            min_samples_split=max(min_n, 2),
            min_samples_leaf=max(round(min_n / 3), 1),
        )

    def train(self, model: DecisionTree, sample: Sample, seed: int) -> SklearnEngine:
        return self.train_many([model], sample, seed)[0]

    def train_many(
        self, models: Sequence[DecisionTree], sample: Sample, seed: int
    ) -> list[SklearnEngine]:
        grown = super().train(models[0], sample, 0)  # a seed only breaks ties between splits
        trees = [_pruned(grown.estimator, either(m.cost_complexity, 0.01)) for m in models]
        return [replace(grown, estimator=tree, likeliest=True) for tree in trees]


def _pruned(grown: Estimator, cost_complexity: float) -> Estimator:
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


class Ensemble(Spec):
    """Many trees."""

    mtry: int | None = count()
    trees: int | None = count()
    min_n: int | None = count()

    def columns_tried(self, sample: Sample, default: int) -> int:
        """`mtry`, or all the columns if there are fewer."""
        if self.mtry and self.mtry > sample.width:
            note(f"`mtry` is {self.mtry}, but there are {plural(sample.width, 'column')} to try.")
        return min(self.mtry or default, sample.width)


class RandForest(Ensemble):
    label = "Random forest"


E = TypeVar("E", bound=Ensemble)


class EnsembleSpec(EstimatorSpec[E]):
    """An estimator of many trees, of which one fit serves every count."""

    submodels = ("trees",)

    def train(self, model: E, sample: Sample, seed: int) -> SklearnEngine:
        return replace(super().train(model, sample, seed), likeliest=True)

    def train_many(
        self, models: Sequence[E], sample: Sample, seed: int
    ) -> list[SklearnEngine] | None:
        estimators = [self.configured(model, sample) for model in models]
        engines = fit_tree_counts(estimators, sample, seed, self.event(models[0], sample))
        return engines and [replace(engine, likeliest=True) for engine in engines]


@add_engine(RandForest)
class Forest(EnsembleSpec[RandForest]):
    r_names, needs = ("ranger", "randomForest"), Needs(missing=True)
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
                f'`importance` can only be "impurity", which tidy() shows, not {shown(importance)}.'
                "\nFor another, give extract_fit_engine() to scikit-learn's permutation_importance."
            )

    def estimator(self, model: RandForest, sample: Sample) -> Estimator:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        cells = (model.trees or 0) * len(sample.y)
        check_limit("cells", cells, what="The forest", fix="Use fewer trees")
        return (RandomForestClassifier if sample.has_classes else RandomForestRegressor)(
            n_estimators=model.trees or 500,
            max_features=model.columns_tried(sample, math.isqrt(sample.width)),
            min_samples_split=max(model.min_n or (10 if sample.has_classes else 5), 2),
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
    return DecisionTree(**locals())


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
    return RandForest(**locals())
