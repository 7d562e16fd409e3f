"""R formulas, and the design matrices that they describe."""

from resamplr.formula.registry import formula_function

__all__ = ["formula_function"]
