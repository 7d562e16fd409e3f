"""A fit as a scikit-learn estimator, for the tools and servers that take those."""

from typing import TYPE_CHECKING

from resamplr.core.checks import shown, verb
from resamplr.core.errors import ArgumentError
from resamplr.evaluation.results.base import Results
from resamplr.models.fits import ModelFit

if TYPE_CHECKING:
    from resamplr.storage.estimators import FittedWorkflow

__all__ = ["to_sklearn"]


@verb
def to_sklearn(fit: ModelFit | Results, /) -> "FittedWorkflow":
    """A fit, or that of `last_fit`, as a fitted scikit-learn estimator that takes the raw frame.

    Its formula or recipe and its tailor come with it, and its training rows do not. A classifier's
    `classes_` are in scikit-learn's sorted order. It cannot be fitted again; where a tool would do
    that, wrap it in ``sklearn.frozen.FrozenEstimator``.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> estimator = rs.logistic_reg().fit("sex ~ body_mass_g + species", birds).to_sklearn()
    >>> estimator.classes_.tolist(), estimator.predict_proba(birds).shape
    (['female', 'male'], (333, 2))
    """
    from resamplr.storage.estimators import FittedClassifier, FittedRegressor

    found = fit.final if isinstance(fit, Results) else fit
    if not isinstance(found, ModelFit):
        raise ArgumentError(
            f"to_sklearn() needs a fitted model of an outcome first, not {shown(fit)}.\n"
            "Call fit() on a model or a workflow."
        )
    return (FittedClassifier if found.outcome.levels else FittedRegressor)(found.butcher())
