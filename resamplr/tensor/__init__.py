"""PARAFAC models of tensors, and the choice of their rank by split-half analysis."""

from resamplr.tensor import metrics
from resamplr.tensor.diagnostics import core_consistency, degeneracy, factor_match_score, leverage
from resamplr.tensor.fits import ParafacFit, collect_starts, outliers
from resamplr.tensor.halving import halves
from resamplr.tensor.intervals import int_loadings
from resamplr.tensor.labelled import Tensor
from resamplr.tensor.model import parafac
from resamplr.tensor.reading import as_tensor, slices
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
