"""The engines that stand in for rpart, ranger and baguette."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_column
from resamplr.core.errors import ArgumentError
from resamplr.formula.design import Needs
from resamplr.models.engine import Engine
from resamplr.models.registry import EngineSpec, M, add_engine
from resamplr.models.sample import Sample
from resamplr.models.spec import either
from resamplr.models.trees.forest import Forest
from resamplr.models.trees.grove import Grove
from resamplr.models.trees.growing import Drawing, Grown, coded, grow_batches, joined, target_of
from resamplr.models.trees.kernel.structures import ENTROPY, SQUARES, Rules, Target
from resamplr.models.trees.options import BAGGING, RANGER, RPART, by_class, options_of
from resamplr.models.trees.specs import BagTree, DecisionTree, RandForest, check_trees
from resamplr.models.trees.tree import Tree

_NO_LIMIT = 2**31 - 1


class _Kernel(EngineSpec[M]):
    default, needs, options = True, Needs("codes", missing=True), None

    def train(self, model: M, sample: Sample, seed: int) -> Engine:
        engines = self.train_many([model], sample, seed)
        assert engines is not None
        return engines[0]


def _as_rpart(
    model: DecisionTree | BagTree,
    sample: Sample,
    options: dict[str, Any],
    weights: Floats,
    min_n: int,
) -> tuple[Target, Rules]:
    """What an exact tree predicts, and how it grows."""
    parms = options.get("parms", {})
    if parms and not sample.has_classes:
        raise ArgumentError(f"`parms` is for classes, but {sample.outcome.name} holds numbers.")
    if "prior" in parms:
        codes = sample.y.astype(np.intp)
        prior, totals = by_class(parms["prior"], sample, "prior"), sample.weights_or_ones()
        weights = weights * prior[codes] / np.bincount(codes, totals)[codes] * totals.sum()
    rules = Rules(
        mtry=sample.width,
        min_split=min(min_n, _NO_LIMIT),
        min_leaf=min(options.get("minbucket", round(min_n / 3)), _NO_LIMIT),
        max_depth=min(model.tree_depth or 30, _NO_LIMIT),
        exact=True,
        criterion=ENTROPY if parms.get("split") == "information" else SQUARES,
    )
    return target_of(sample, weights), rules


def _together(
    batches: Sequence[tuple[Grove, Floats]], sample: Sample
) -> tuple[tuple[Grove, ...], Floats, tuple[str, ...], tuple[str, ...]]:
    """The first fields of `Trees`."""
    groves, gains = zip(*batches, strict=True)
    return groves, np.vstack(gains), sample.design.names, sample.outcome.levels


@add_engine(DecisionTree)
class Rpart(_Kernel[DecisionTree]):
    name, submodels = "rpart", ("cost_complexity",)
    arguments: ClassVar = dict.fromkeys(("cost_complexity", "tree_depth", "min_n"))

    def check(self, model: DecisionTree) -> None:
        options_of(model, RPART)

    def train_many(self, models: Sequence[DecisionTree], sample: Sample, seed: int) -> list[Tree]:
        from resamplr.models.trees.grower import Grower

        model, costs = models[0], [either(model.cost_complexity, 0.01) for model in models]
        options, data = options_of(model, RPART), coded(sample)
        min_n = model.min_n or 3 * options.get("minbucket", 0) or 20
        target, rules = _as_rpart(model, sample, options, sample.weights_or_ones(), min_n)
        grower = Grower(data, target, rules._replace(least_risk=float(min(costs)), subsets=20))
        grown = Grown(*grower.grow(np.ones((1, len(sample.y))), np.zeros(1, np.int64)))
        levels = sample.design.levels or (None,) * sample.width
        gaps = tuple((data.codes.min(axis=1) == 0).tolist())
        return [
            Tree(*_together([joined(own)], sample), 1, own.facts, levels, gaps)
            for own in (grown.pruned(cost, sample.has_classes) for cost in costs)
        ]


@add_engine(BagTree)
class Bagging(_Kernel[BagTree]):
    name, submodels = "rpart", ("cost_complexity",)
    arguments: ClassVar = dict.fromkeys(("cost_complexity", "tree_depth", "min_n", "class_cost"))

    def check(self, model: BagTree) -> None:
        options_of(model, BAGGING)

    def train_many(self, models: Sequence[BagTree], sample: Sample, seed: int) -> list[Forest]:
        model, costs = models[0], [model.cost_complexity or 0.0 for model in models]
        options, drawing = options_of(model, BAGGING), Drawing(seed)
        weights, threads = drawing.weights(sample), options.get("num_threads", 0)
        if model.class_cost not in (None, 1):
            if len(sample.outcome.levels) != 2:
                raise ArgumentError(
                    f"`class_cost` has no effect, as {sample.outcome.name} is not of two classes.\n"
                    "Use `case_weights`."
                )
            weights = np.where(sample.y == sample.outcome.event, model.class_cost or 1, 1.0)
        target, rules = _as_rpart(model, sample, options, weights, model.min_n or 2)

        def keep(batch: Grown) -> list[tuple[Grove, Floats]]:
            return [joined(batch.pruned(cost, sample.has_classes)) for cost in costs]

        times = check_trees(options.get("times", 11), sample)
        rules = rules._replace(least_risk=float(min(costs)), subsets=10)
        kept = grow_batches(sample, coded(sample), target, rules, drawing, times, keep, threads)
        return [
            Forest(*_together(own, sample), threads, drawing) for own in zip(*kept, strict=True)
        ]


@add_engine(RandForest)
class Ranger(_Kernel[RandForest]):
    name, r_names, submodels = "ranger", ("randomForest",), ("trees",)
    arguments: ClassVar = dict.fromkeys(("mtry", "trees", "min_n"))

    def check(self, model: RandForest) -> None:
        options = options_of(model, RANGER)
        if options.get("num_random_splits", 1) > 1 and options.get("splitrule") != "extratrees":
            raise ArgumentError('`num_random_splits` needs splitrule="extratrees".')

    def drawing(self, options: dict[str, Any], sample: Sample, seed: int) -> Drawing:
        """How the trees draw their rows."""
        replace = options.get("replace", True)
        shares = options.get("sample_fraction", (1.0 if replace else 0.632,))
        if isinstance(shares, dict) or len(shares) != 1:
            shares = tuple(by_class(shares, sample, "sample_fraction").tolist())
            held = np.bincount(sample.y.astype(np.intp), minlength=len(shares))
            for level, share, count in zip(sample.outcome.levels, shares, held, strict=True):
                if not replace and 0 < count < (asked := int(share * len(sample.y))):
                    raise ArgumentError(
                        f"`sample_fraction` asks for {asked:,} rows of {level!r}, which has "
                        f"{count:,}.\nEach share is of all the rows, so lower it."
                    )
        return Drawing(options.get("seed", seed), shares, replace)

    def rules(self, model: RandForest, options: dict[str, Any], sample: Sample) -> Rules:
        """How the trees grow."""
        others = sample.width - len(set(options.get("always_split_variables", ())))
        extra = options.get("splitrule") == "extratrees"
        return Rules(
            mtry=min(model.columns_tried(sample), others),
            min_split=min(model.node_size(sample) + 1, _NO_LIMIT),
            min_leaf=min(options.get("min_bucket", 1), _NO_LIMIT),
            max_depth=min(options.get("max_depth") or _NO_LIMIT, _NO_LIMIT),
            random_cuts=options.get("num_random_splits", 1) * extra,
        )

    def train_many(self, models: Sequence[RandForest], sample: Sample, seed: int) -> list[Forest]:
        counts = [check_trees(model.trees or 500, sample) for model in models]
        options, names = options_of(models[0], RANGER), sample.design.names
        data = coded(sample, ordered=options.get("respect_unordered_factors") == "ignore")
        always = {
            names.index(check_column(name, names, arg="always_split_variables"))
            for name in options.get("always_split_variables", ())
        }
        drawing, threads = self.drawing(options, sample, seed), options.get("num_threads", 0)
        weights = drawing.weights(sample)
        if "class_weights" in options:
            per_class = by_class(options["class_weights"], sample, "class_weights")
            weights = weights * per_class[sample.y.astype(np.intp)]
        target, rules = target_of(sample, weights), self.rules(models[0], options, sample)
        batches = grow_batches(
            sample, data, target, rules, drawing, max(counts), joined, threads, sorted(always)
        )
        measure = "impurity"
        if options.get("importance") == "permutation":
            measure = "scaled " * options.get("scale_permutation_importance", False) + "permutation"
        outcomes = None if sample.has_classes else target.y
        forest = Forest(*_together(batches, sample), threads, drawing, measure, outcomes)
        return [forest.first(count) for count in counts]
