"""Decision trees, random forests and bagged trees, all grown by one compiled kernel."""

from resamplr.models.trees import engines as engines
from resamplr.models.trees import sklearn_engines as sklearn_engines
from resamplr.models.trees.specs import bag_tree, decision_tree, rand_forest

__all__ = ["bag_tree", "decision_tree", "rand_forest"]
