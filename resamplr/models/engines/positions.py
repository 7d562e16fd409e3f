"""Pipelines that pick columns by name, run on a matrix where that cannot change what they do.

scikit-learn spends longer checking and slicing a frame than a small fit takes.
"""

from collections.abc import Sequence

import numpy as np

from resamplr.formula.design import Predictors
from resamplr.models.engine import Estimator
from resamplr.models.engines.library_names import named

# Transformers that turn whatever they are given into an array of numbers.
_NUMERIC = (
    "Scaler",
    "Normalizer",
    "PCA",
    "PolynomialFeatures",
    "SimpleImputer",
    "Pipeline",
    "PowerTransformer",
    "QuantileTransformer",
    "SplineTransformer",
)


def to_positions(estimator: Estimator, x: Predictors) -> bool:
    """Make a pipeline's first step pick by position, if it can take these numbers as a matrix."""
    from sklearn import get_config

    first = getattr(estimator, "steps", [(None, None)])[0][1]
    if type(first).__name__ != "ColumnTransformer" or not hasattr(x, "columns"):
        return False
    places = {name: j for j, name in enumerate(x.columns.tolist())}
    if not (
        get_config()["transform_output"] == "default"
        and {*x.dtypes.tolist()} <= {np.dtype(float), np.dtype(np.int64)}
        and not getattr(first, "_sklearn_output_config", None)
        and all(map(_is_numeric, [first.remainder, *(part for _, part, _ in first.transformers)]))
        and all(
            isinstance(columns, list) and all(isinstance(c, str) and c in places for c in columns)
            for _, _, columns in first.transformers
        )
    ):
        return False
    first.transformers = [
        (label, part, [places[name] for name in columns])
        for label, part, columns in first.transformers
    ]
    return True


def _is_numeric(part: Estimator) -> bool:
    kind = type(part)
    return isinstance(part, str) or (
        kind.__module__.startswith("sklearn.")
        and kind.__name__.endswith(_NUMERIC)
        and all(_is_numeric(step) for _, step in getattr(part, "steps", ()))
    )


def to_names(fitted: Estimator, names: Sequence[str]) -> Estimator:
    """A copy of such a pipeline as it would be had it been fitted on the frame."""
    pipeline = named(fitted, names)
    first = pipeline.steps[0][1]
    first.transformers = [
        (label, part, [names[j] for j in columns]) for label, part, columns in first.transformers
    ]
    first.transformers_ = [
        (label, named(part, own := [names[j] for j in columns]), own)
        for label, part, columns in first.transformers_
    ]
    return pipeline
