"""The discriminant with one covariance for all classes."""

import numpy as np
from scipy import linalg

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, preview, verb
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.notes import note
from resamplr.formula.design import Needs
from resamplr.models.engine import Engine
from resamplr.models.engines.multinomial import ClassesEngine
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Sample
from resamplr.models.spec import Spec, amount, setting

__all__ = ["discrim_linear"]


class DiscrimLinear(Spec):
    label, modes = "Linear discriminant", ("classification",)

    penalty: float | None = amount(maximum=1)
    regularization_method: str | None = setting(check_choice, choices=("diagonal", "shrink_cov"))


@add_engine(DiscrimLinear)
class Discriminant(EngineSpec[DiscrimLinear]):
    name, r_names, needs = "resamplr", ("MASS",), Needs(weights=False)
    arguments = dict.fromkeys(["penalty", "regularization_method"])
    usual_method: str | None = None

    def check(self, model: DiscrimLinear) -> None:
        if model.penalty is not None and model.regularization_method:
            raise ArgumentError("Give `penalty` or `regularization_method`, not both.")

    def train(self, model: DiscrimLinear, sample: Sample, seed: int) -> Engine:
        """scikit-learn's own divides the covariance by the rows, and MASS by degrees of freedom."""
        sample.check_predictors()
        design, (present, codes) = sample.design, sample.classes()
        if not design.intercept:
            raise ModelError(f"{model.title()} needs an intercept.\nRemove the 0 or -1.")
        centre, sizes = design.predictors.mean(axis=0), np.bincount(codes)
        x = design.predictors - centre
        means = (codes == np.arange(len(sizes))[:, None]) @ x / sizes[:, None]
        x -= means[codes]
        root_df = np.sqrt(max(len(x) - len(sizes), 1))
        spread = np.linalg.norm(x, axis=0) / root_df
        if (flat := spread <= 1e-10 * (np.abs(centre) + np.abs(means).max(axis=0))).any():
            names = [design.names[j + 1] for j in np.flatnonzero(flat)]
            note(f"Left out, for being constant within each class: {preview(names)}.")
            spread[flat] = np.inf
        method = model.regularization_method or self.usual_method
        shrinkage = model.penalty or float(method == "diagonal")
        if method == "shrink_cov":
            from sklearn.covariance import ledoit_wolf_shrinkage

            shrinkage = ledoit_wolf_shrinkage(x / spread, assume_centered=True)
        slopes = _by_correlation(means / spread, x / (spread * root_df), shrinkage) / spread
        intercepts = np.log(sizes / len(x)) - (slopes * (means / 2 + centre)).sum(axis=1)
        coefficients = np.column_stack([intercepts, slopes])
        return ClassesEngine(coefficients, design.names, sample.outcome.levels, present)


@add_engine(DiscrimLinear)
class SparseDiscriminant(Discriminant):
    name, r_names, usual_method = "sparsediscrim", ("sparsediscrim",), "diagonal"
    arguments = dict.fromkeys(["regularization_method"])


def _by_correlation(means: Floats, z: Floats, shrinkage: float) -> Floats:
    """`means` times the pseudo-inverse of Z'Z, shrunk toward the identity."""
    if z.shape[1] > len(z):
        _, roots, axes = linalg.svd(z, full_matrices=False)
        values, axes = roots**2, axes.T
    else:
        values, axes = linalg.eigh(z.T @ z)
    values = np.append((1 - shrinkage) * values, 0) + shrinkage  # the last is for all other axes
    inverses = 1 / np.where(values > 1e-8, values, np.inf)
    return means @ axes * (inverses[:-1] - inverses[-1]) @ axes.T + means * inverses[-1]


@verb
def discrim_linear(
    mode: str = "classification",
    engine: str | None = None,
    penalty: float | None = None,
    regularization_method: str | None = None,
) -> DiscrimLinear:
    """Linear discriminant analysis, as in MASS.

    Parameters
    ----------
    penalty : float, default 0
        From 0 to 1: how far the covariance is shrunk toward its diagonal.
    regularization_method : {"diagonal", "shrink_cov"}, optional
        In place of `penalty`: shrink all the way, or as far as Ledoit and Wolf's rule says.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.discrim_linear().fit("species ~ bill_length_mm + body_mass_g", birds)
    >>> fit.predict(birds.head(1))[".pred_class"].item()
    'Adelie'
    """
    return DiscrimLinear(**locals())
