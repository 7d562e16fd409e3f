"""PARAFAC and related models of tensors, and the choice of their rank by split-half analysis."""

from importlib import import_module as _import
from typing import TYPE_CHECKING

from resamplr.tensor import metrics
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.data.reading import as_tensor, slices
from resamplr.tensor.data.selecting import drop_sel, sel, wide
from resamplr.tensor.diagnostics import core_consistency, degeneracy, factor_match_score, leverage
from resamplr.tensor.fits import ParafacFit, TensorFit, outliers, scores
from resamplr.tensor.fluorescence import mask_scatter, write_openfluor
from resamplr.tensor.intervals import int_loadings
from resamplr.tensor.model import parafac, parafac2, tucker
from resamplr.tensor.simulation import simulate
from resamplr.tensor.stability.halving import halves
from resamplr.tensor.stability.results import collect_loadings, collect_starts, split_half
from resamplr.tensor.stability.verdict import collect_influence, select_rank
from resamplr.tensor.steps import step_parafac

__all__ = [
    "ParafacFit",
    "Tensor",
    "TensorFit",
    "as_tensor",
    "collect_influence",
    "collect_loadings",
    "collect_starts",
    "core_consistency",
    "degeneracy",
    "drop_sel",
    "factor_match_score",
    "halves",
    "int_loadings",
    "leverage",
    "mask_scatter",
    "metrics",
    "outliers",
    "parafac",
    "parafac2",
    "scores",
    "sel",
    "select_rank",
    "simulate",
    "slices",
    "split_half",
    "step_parafac",
    "tucker",
    "wide",
    "write_openfluor",
]

if TYPE_CHECKING:
    from resamplr.tensor import plots as plots
else:

    def __getattr__(name: str) -> object:
        if name != "plots":  # which loads plotnine
            raise AttributeError(f"resamplr.tensor has no attribute {name!r}.")
        return _import("resamplr.tensor.plots")
