"""Checking that a model keeps the contract."""

from resamplr.contract import check_model

__all__ = ["check_model"]
