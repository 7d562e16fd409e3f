"""PARAFAC models of tensors, and the choice of their rank by split-half analysis."""

from importlib import import_module as _import
from typing import TYPE_CHECKING

from resamplr.tensor import metrics
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.data.reading import as_tensor, slices
from resamplr.tensor.diagnostics import core_consistency, degeneracy, factor_match_score, leverage
from resamplr.tensor.fits import ParafacFit, collect_starts, outliers
from resamplr.tensor.halving import halves
from resamplr.tensor.intervals import int_loadings
from resamplr.tensor.model import parafac
from resamplr.tensor.simulation import simulate
from resamplr.tensor.stability import collect_loadings, select_rank, split_half

__all__ = [
    "ParafacFit",
    "Tensor",
    "as_tensor",
    "collect_loadings",
    "collect_starts",
    "core_consistency",
    "degeneracy",
    "factor_match_score",
    "halves",
    "int_loadings",
    "leverage",
    "metrics",
    "outliers",
    "parafac",
    "select_rank",
    "simulate",
    "slices",
    "split_half",
]

if TYPE_CHECKING:
    from resamplr.tensor import plots as plots
else:

    def __getattr__(name: str) -> object:
        if name != "plots":  # which loads plotnine
            raise AttributeError(f"resamplr.tensor has no attribute {name!r}.")
        return _import("resamplr.tensor.plots")
