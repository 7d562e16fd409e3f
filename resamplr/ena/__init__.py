"""Epistemic network analysis: networks of codes by unit, on axes that can be cross-validated."""

from importlib import import_module as _import
from typing import TYPE_CHECKING

from resamplr.ena.counts.codes import derive_all_code, derive_any_code
from resamplr.ena.evidence import evidence
from resamplr.ena.export import to_xlsx
from resamplr.ena.fits import EnaFit, axes, compare_groups, edges, groups, nodes, points
from resamplr.ena.geometry.rotations import (
    Rotation,
    formula_rotation,
    lda_rotation,
    means_rotation,
    multiclass_rotation,
    svd_rotation,
    topic_rotation,
)
from resamplr.ena.metrics import (
    coregistration,
    formula_adj_r2,
    formula_r2,
    group_separation,
    variance_explained,
)
from resamplr.ena.model import EnaModel, ena_model
from resamplr.ena.permutation import permutation_test
from resamplr.ena.trained import trained_rotation
from resamplr.ena.units import accumulate

__all__ = [
    "EnaFit",
    "EnaModel",
    "Rotation",
    "accumulate",
    "axes",
    "compare_groups",
    "coregistration",
    "derive_all_code",
    "derive_any_code",
    "edges",
    "ena_model",
    "evidence",
    "formula_adj_r2",
    "formula_r2",
    "formula_rotation",
    "group_separation",
    "groups",
    "lda_rotation",
    "means_rotation",
    "multiclass_rotation",
    "nodes",
    "permutation_test",
    "plot_difference",
    "plot_groups",
    "plot_network",
    "plot_trends",
    "points",
    "svd_rotation",
    "to_xlsx",
    "topic_rotation",
    "trained_rotation",
    "variance_explained",
]

if TYPE_CHECKING:
    from resamplr.ena.plots.networks import plot_difference, plot_groups, plot_network, plot_trends
else:

    def __getattr__(name: str) -> object:
        if name in __all__:  # the plots, which load plotnine
            return getattr(_import("resamplr.ena.plots.networks"), name)
        hint = _import("resamplr.extend.checks").suggest(name, __all__)
        raise AttributeError(f"resamplr.ena has no attribute {name!r}. {hint}".strip())

    def __dir__() -> list[str]:
        return list(__all__)
