"""The tree models, as users ask for them."""

import math

from resamplr.core.checks import plural, verb
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, amount, count, positive
from resamplr.scoring.survival.outcome import Censored

__all__ = ["bag_tree", "decision_tree", "rand_forest"]


class DecisionTree(Spec):
    label = "Decision tree"

    cost_complexity: float | None = amount()
    tree_depth: int | None = count()
    min_n: int | None = count()


class BagTree(Spec):
    label = "Bagged trees"

    cost_complexity: float | None = amount()
    tree_depth: int | None = count()
    min_n: int | None = count()
    class_cost: float | None = positive()


class RandForest(Spec):
    label = "Random forest"
    modes, outcomes = (*Spec.modes, Censored.mode), (*Spec.outcomes, Censored)

    mtry: int | None = count()
    trees: int | None = count()
    min_n: int | None = count()

    def columns_tried(self, sample: Sample) -> int:
        """`mtry`, or ranger's default."""
        return within_width(self.mtry or math.isqrt(sample.width), sample)

    def node_size(self, sample: Sample) -> int:
        """`min_n`, or ranger's default."""
        return self.min_n or (10 if sample.has_classes else 5)


def within_width(mtry: int, sample: Sample) -> int:
    """`mtry`, or all the columns if there are fewer."""
    if mtry > sample.width:
        note(f"`mtry` is {mtry}, but there are {plural(sample.width, 'column')} to try.")
    return min(mtry, sample.width)


def check_trees(trees: int, sample: Sample) -> int:
    """A number of trees that could be held."""
    check_limit("cells", trees * len(sample.y), what="The forest", fix="Use fewer trees")
    return trees


@verb
def decision_tree(
    mode: str = "unknown",
    engine: str | None = None,
    cost_complexity: float | None = None,
    tree_depth: int | None = None,
    min_n: int | None = None,
) -> DecisionTree:
    """One tree, with rpart's splits and pruning. Its fit prints as rules, and has an `autoplot`.

    `set_engine("rpart", ...)` takes `minbucket`, and `parms` with a `split` or a `prior`.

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
    """A random forest, with ranger's defaults. `glance()` gives its out-of-bag error.

    `set_engine("ranger", ...)` takes ranger's arguments, such as `importance="permutation"`,
    `max_depth`, `min_bucket`, `replace`, `sample_fraction` and `num_threads`. An outcome such as
    ``Surv(time, status)`` gets the engine "logrank", a survival forest that stands in for aorsf.

    Parameters
    ----------
    mtry : int, optional
        The predictors tried at each split, of which a factor is one. By default the square root
        of their number.
    trees : int, default 500
    min_n : int, default 5 for numbers, 10 for classes and 30 for censored times
        A node of no more draws than this is not split.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.rand_forest(trees=20).fit("Sale_Price ~ Lot_Area + Street", rs.datasets.ames())
    >>> list(fit.tidy())
    ['term', 'importance']
    """
    return RandForest(**locals())


@verb
def bag_tree(
    mode: str = "unknown",
    engine: str | None = None,
    cost_complexity: float | None = None,
    tree_depth: int | None = None,
    min_n: int | None = None,
    class_cost: float | None = None,
) -> BagTree:
    """The mean of decision trees on bootstrap samples: 11, or `set_engine("rpart", times=)`.

    Parameters
    ----------
    cost_complexity : float, default 0
    tree_depth : int, default 30
    min_n : int, default 2
    class_cost : float, default 1
        With two classes, how many times as much a row of the event weighs.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins()
    >>> fit = rs.bag_tree().set_engine("rpart", times=25).fit("species ~ .", birds, seed=1)
    >>> fit.glance()["trees"].item()
    25
    """
    return BagTree(**locals())
