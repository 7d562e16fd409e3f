"""Discriminants with a covariance for each class: quadratic, and Friedman's regularised one."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import lapack

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, preview, verb
from resamplr.core.data.frames import Values
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import deviations, drop_aliased, safe_cholesky, triangle
from resamplr.core.limits import check_limit
from resamplr.core.notes import gathering, note
from resamplr.core.projections import centred
from resamplr.core.threads import blas_for_design
from resamplr.formula.design import Needs
from resamplr.models.engine import Engine, Tidying
from resamplr.models.engines.multinomial import class_predictions
from resamplr.models.engines.refits import inner_folds
from resamplr.models.engines.tables import by_class
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.spec import Spec, amount, setting

__all__ = ["discrim_quad", "discrim_regularized"]

_COMMON = (0.0, 0.25, 0.5, 0.75, 1.0)
_IDENTITY = (0.0, 0.001, 0.03, 0.2, 0.5, 1.0)


class _Singular(ModelError):
    """A class's covariance has no inverse."""


@dataclass(frozen=True, eq=False)
class QuadraticEngine(Engine):
    """For each class of `levels` that is `present`: its `means` of some `columns` (called `names`),
    a matrix that makes them uncorrelated with variance 1, and the log of its density's factor.
    """

    names: tuple[str, ...]
    columns: Ints
    levels: tuple[str, ...]
    present: Ints
    means: Floats
    whitenings: Floats
    constants: Floats
    statistics: dict[str, float]

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        x = new.design.predictors[:, self.columns]
        distances = [
            np.square((x - mean) @ whitening).sum(axis=1)
            for mean, whitening in zip(self.means, self.whitenings, strict=True)
        ]
        eta = self.constants[:, None] - np.array(distances) / 2
        return class_predictions(eta, self.present, len(self.levels))

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int or options.exponentiate:
            self._lacks("coefficients")
        labels = by_class("class", self.levels, self.present, self.names)
        return labels | {"mean": self.means.ravel()}

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return self.statistics


class _Moments:
    """Each class's size, means and covariance."""

    def __init__(self, sample: Sample) -> None:
        sample.check_predictors()
        x, (self.present, codes) = sample.design.predictors, sample.classes()
        cells = len(self.present) * sample.width**2
        check_limit("cells", cells, what="The covariances", fix="Use fewer predictors")
        self.names, self.levels = sample.names, sample.outcome.levels
        self.sizes, self.centred = np.bincount(codes), []
        self.means = np.empty((len(self.sizes), sample.width))
        for k in range(len(self.sizes)):
            own, self.means[k] = centred(x[codes == k])
            self.centred.append(own)
        with blas_for_design(*x.shape):
            squares = np.array([own.T @ own for own in self.centred])
            apart = self.means - self.means[0]
            apart -= self.sizes @ apart / len(x)
            self.free = np.arange(sample.width)  # the columns that the others do not determine
            if safe_cholesky(squares.sum(axis=0) + apart.T * self.sizes @ apart) is None:
                varied = np.flatnonzero(deviations(x, constant=0))
                r = triangle(centred(x[:, varied])[0], sample.y, None)
                self.free = varied[drop_aliased(r)[1]]
        self.own = squares / np.maximum(self.sizes - 1, 1)[:, None, None]
        self.pooled = squares.sum(axis=0) / max(len(x) - len(self.sizes), 1)

    def blended(self, common: float, identity: float) -> QuadraticEngine:
        """With shares of the pooled covariance, and of the identity times the mean variance."""
        blend = (1 - common) * self.own + common * self.pooled
        mean = np.einsum("kjj->k", blend)[:, None, None] / len(self.names)
        blend = (1 - identity) * blend + identity * mean * np.eye(len(self.names))
        shares = {"frac_common_cov": common, "frac_identity": identity}
        return self.engine(blend, full=identity > 0, **shares)

    def engine(self, covariances: Floats, *, full: bool, **statistics: float) -> QuadraticEngine:
        """From a covariance for each class. Unless they are of `full` rank, aliased columns go."""
        columns = np.arange(len(self.names)) if full else self.free
        block = np.ix_(columns, columns)
        whitenings = [self._whitening(k, own[block], columns) for k, own in enumerate(covariances)]
        constants = np.log(self.sizes) + np.log(np.einsum("kjj->kj", whitenings)).sum(axis=1)
        return QuadraticEngine(
            tuple(self.names[j] for j in columns),
            columns,
            self.levels,
            self.present,
            self.means[:, columns],
            np.array(whitenings),
            constants,
            {**statistics, "nobs": int(self.sizes.sum())},
        )

    def _whitening(self, k: int, covariance: Floats, columns: Ints) -> Floats:
        """The inverse of a class's Cholesky factor. A singular covariance borrows a little."""
        root, weak = _cholesky(covariance)
        if weak is not None:
            cause = (
                f"In the class {self.levels[self.present[k]]!r}, {self.names[columns[weak]]!r} is "
                "constant or follows from the other predictors"
            )
            borrowed = self.pooled[np.ix_(columns, columns)] / self.sizes[k]
            root, weak = _cholesky(covariance + borrowed)
            if weak is not None:
                raise _Singular(
                    f"{cause}, and the other classes cannot make up for it.\n"
                    "Use fewer predictors, or let discrim_regularized() choose both of its shares."
                )
            note(f"{cause}, so it borrows one row's worth of the pooled covariance.")
        return lapack.dtrtri(root)[0] if len(columns) else root

    def noted(self, engine: QuadraticEngine) -> QuadraticEngine:
        """The engine, after a note of any columns that it left out."""
        if gone := [name for name in self.names if name not in engine.names]:
            note(f"Left out, for being constant or following from the others: {preview(gone)}.")
        return engine


def _cholesky(covariance: Floats) -> tuple[Floats, int | None]:
    """The upper factor, and the first column, if any, that those before it determine."""
    root, failed = lapack.dpotrf(covariance)
    weak = np.flatnonzero(root.diagonal() ** 2 <= 1e-12 * covariance.diagonal())
    return root, failed - 1 if failed else next(iter(weak.tolist()), None)


class DiscrimQuad(Spec):
    label, modes = "Quadratic discriminant", ("classification",)

    regularization_method: str | None = setting(check_choice, choices=("diagonal", "shrink_cov"))


@add_engine(DiscrimQuad)
class Quadratic(EngineSpec[DiscrimQuad]):
    name, r_names, needs = "resamplr", ("MASS",), Needs(weights=False)
    arguments = dict.fromkeys(["regularization_method"])
    usual_method: str | None = None

    def train(self, model: DiscrimQuad, sample: Sample, seed: int) -> Engine:
        moments, method = _Moments(sample), model.regularization_method or self.usual_method
        shares = np.full(len(moments.sizes), float(method == "diagonal"))
        if method == "shrink_cov":
            from sklearn.covariance import ledoit_wolf_shrinkage

            scaled = (own / deviations(own, constant=1) for own in moments.centred)
            shares = np.array([ledoit_wolf_shrinkage(z, assume_centered=True) for z in scaled])
        covariances = moments.own * (1 - shares[:, None, None] * (1 - np.eye(sample.width)))
        full = bool(method) and bool(moments.pooled.diagonal().all())
        return moments.noted(moments.engine(covariances, full=full))


@add_engine(DiscrimQuad)
class SparseQuadratic(Quadratic):
    name, r_names, usual_method = "sparsediscrim", ("sparsediscrim",), "diagonal"


class DiscrimRegularized(Spec):
    label, modes = "Regularised discriminant", ("classification",)

    frac_common_cov: float | None = amount(maximum=1)
    frac_identity: float | None = amount(maximum=1)


@add_engine(DiscrimRegularized)
class Regularised(EngineSpec[DiscrimRegularized]):
    name, r_names, needs = "resamplr", ("klaR",), Needs(weights=False)
    arguments = dict.fromkeys(["frac_common_cov", "frac_identity"])

    def train(self, model: DiscrimRegularized, sample: Sample, seed: int) -> Engine:
        moments = sample.shared("class moments", lambda: _Moments(sample))
        common = _COMMON if model.frac_common_cov is None else [model.frac_common_cov]
        identity = _IDENTITY if model.frac_identity is None else [model.frac_identity]
        pairs = list(product(common, identity))
        with blas_for_design(len(sample.y), sample.width):
            best = _brier_scores(pairs, sample, seed).argmin() if len(pairs) > 1 else 0
            return moments.noted(moments.blended(*pairs[best]))


def _brier_scores(pairs: list[tuple[float, float]], sample: Sample, seed: int) -> Floats:
    """Each pair's on inner folds. One that fails on a fold counts as wrong on all its rows."""
    scores = np.zeros(len(pairs))
    for held in inner_folds(sample, 5, seed):
        inner, new = _Moments(sample.take(np.flatnonzero(~held))), sample.take(np.flatnonzero(held))
        truth = new.y[:, None] == np.arange(len(inner.levels))
        for i, pair in enumerate(pairs):
            try:
                with gathering():
                    prob = inner.blended(*pair).predict(new)[1]
                assert prob is not None
                scores[i] += np.square(prob - truth).sum()
            except _Singular:
                scores[i] += 2 * len(truth)
    return scores


@verb
def discrim_quad(
    mode: str = "classification",
    regularization_method: str | None = None,
    engine: str | None = None,
) -> DiscrimQuad:
    """Quadratic discriminant analysis, as in MASS. `tidy` gives the classes' means.

    Parameters
    ----------
    regularization_method : {"diagonal", "shrink_cov"}, optional
        Shrink each covariance to its diagonal, or as far as Ledoit and Wolf's rule says.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.discrim_quad().fit("species ~ bill_length_mm + body_mass_g", birds)
    >>> fit.predict(birds.head(1))[".pred_class"].item()
    'Adelie'
    """
    return DiscrimQuad(**locals())


@verb
def discrim_regularized(
    mode: str = "classification",
    frac_common_cov: float | None = None,
    frac_identity: float | None = None,
    engine: str | None = None,
) -> DiscrimRegularized:
    """Regularised discriminant analysis, as in klaR: between the quadratic and the linear.

    A share that is not given is chosen on 5 folds of the training rows; `glance` shows it.

    Parameters
    ----------
    frac_common_cov : float, optional
        From 0 to 1: how far each class's covariance moves toward the pooled one.
    frac_identity : float, optional
        From 0 to 1: how far it then moves toward equal variances and no correlation. This depends
        on the predictors' units.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.discrim_regularized(frac_identity=0).fit("species ~ bill_length_mm", birds, seed=1)
    >>> list(fit.glance())
    ['frac_common_cov', 'frac_identity', 'nobs']
    """
    return DiscrimRegularized(**locals())
