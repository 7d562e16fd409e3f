"""Classifiers that model the predictors within each class: naive Bayes and discriminants."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, check_flag, preview, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.least_squares import deviations
from resamplr.core.notes import note
from resamplr.formula.design import Design, Needs
from resamplr.models.engine import Engine
from resamplr.models.engines.multinomial import ClassesEngine, class_predictions
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.spec import Spec, amount, positive, setting

__all__ = ["discrim_linear", "naive_Bayes"]

_GRID = 512
_NEVER_SEEN = 1e-3  # R's stand-in for a share of 0


def _as_factor(column: Column) -> Column:
    """True and 1 are one level, since a logical with missing values arrives as numbers."""
    return column if column.is_nominal else Column(column.values).as_factor()


class _Held(NamedTuple):
    """A predictor's `column` in some `rows`. If it is `sparse`, it is 0 in all the others."""

    column: Column
    rows: Ints
    sparse: bool = False


def _held(design: Design) -> Iterator[tuple[str, _Held]]:
    """Each predictor of a frame, or of a sparse matrix of codes."""
    every = np.arange(design.x.shape[0])
    if not design.is_sparse:
        table = Table(design.x, "pandas")
        yield from ((name, _Held(table.column(name), every)) for name in table.names)
        return
    x = design.x.tocsc()
    for j, (name, levels) in enumerate(zip(design.names, design.levels, strict=True)):
        span = slice(x.indptr[j], x.indptr[j + 1])
        if levels is None:
            yield name, _Held(Column(x.data[span]), x.indices[span], sparse=True)
        else:
            codes = np.nan_to_num(x[:, [j]].toarray().ravel(), nan=-1).astype(np.int32)
            yield name, _Held(Column(codes, "factor", levels), every)


class _Group(NamedTuple):
    """Some `values`, and so many `zeros` besides."""

    values: Floats
    zeros: int

    @property
    def size(self) -> int:
        return len(self.values) + self.zeros

    def distinct(self) -> Floats:
        """The values, with one 0 for all the zeros."""
        return np.append(self.values, 0) if self.zeros else self.values

    def mean(self) -> float:
        return self.values.sum() / self.size

    def deviation(self, ddof: int = 1) -> float:
        mean = self.mean()
        squares = np.square(self.values - mean).sum() + self.zeros * mean**2
        return np.sqrt(squares / max(self.size - ddof, 1))

    def half_range(self) -> float:
        """Half the distance between the quartiles."""
        if 4 * (len(self.values) + 1) < self.size:
            return 0.0
        quartiles = np.quantile(np.append(self.values, np.zeros(self.zeros)), [0.25, 0.75])
        return float(deviations(quartiles, constant=0))


@dataclass(frozen=True, eq=False)
class _Shares:
    """Each level's share (columns) of each class (rows)."""

    levels: tuple[str, ...]
    shares: Floats

    @classmethod
    def learn(cls, column: Column, codes: Ints, zeros: Ints, laplace: float) -> "_Shares":
        """From some rows' values and classes, and each class's further `zeros`."""
        factor = _as_factor(column).drop_unused()
        factor = factor.recode(("0", "1")) if zeros.any() else factor
        levels = factor.levels
        counts = np.full((len(zeros), len(levels)), laplace)
        counts[:, 0] += zeros
        np.add.at(counts, (codes, factor.values), 1)
        shares = counts / counts.sum(axis=1, keepdims=True)
        return cls(levels, np.where(shares > 0, shares, _NEVER_SEEN))

    def log_density(self, column: Column) -> Floats:
        codes = _as_factor(column).recode(self.levels).values
        return np.where(codes < 0, np.nan, np.log(self.shares)[:, codes])


@dataclass(frozen=True, eq=False)
class _Normals:
    """A mean and a deviation for each class."""

    means: Floats
    deviations: Floats

    @classmethod
    def learn(cls, groups: list[_Group], spread: float) -> "_Normals":
        own = [group.deviation() for group in groups]
        means = [group.mean() for group in groups]
        return cls(np.c_[means], np.maximum(np.c_[own], _NEVER_SEEN * spread))

    def log_density(self, column: Column) -> Floats:
        return -(((column.values - self.means) / self.deviations) ** 2) / 2 - np.log(
            self.deviations
        )


@dataclass(frozen=True, eq=False)
class _Kernels:
    """A kernel density for each class, as heights on a grid. Beyond it, the height at its end."""

    curves: list[tuple[Floats, Floats]]

    @classmethod
    def learn(cls, groups: list[_Group], spread: float, smoothness: float) -> "_Kernels":
        curves = []
        for group in groups:
            values = group.distinct()
            deviation = deviations(values, constant=0) > 0 and group.deviation()
            robust = min(deviation, group.half_range() / 0.67)
            width = smoothness * 0.9 * (robust or deviation or spread) * group.size**-0.2
            grid, step = np.linspace(
                values.min() - 3 * width, values.max() + 3 * width, _GRID, retstep=True
            )
            below, part = np.divmod((values - grid[0]) / step, 1)
            cells = np.minimum(below.astype(np.intp), _GRID - 2)
            times = np.append(np.ones(len(values) - 1), group.zeros or 1)
            mass = np.bincount(cells, times * (1 - part), _GRID)
            mass += np.bincount(cells + 1, times * part, _GRID)
            bell = np.exp(-((np.arange(1 - _GRID, _GRID) * step / width) ** 2) / 2)
            heights = np.convolve(mass, bell, "valid") / (group.size * bell.sum() * step)
            curves.append((grid, np.maximum(heights, 1e-16 * heights.max())))
        return cls(curves)

    def log_density(self, column: Column) -> Floats:
        return np.log([np.interp(column.values, *curve) for curve in self.curves])


@dataclass(frozen=True, eq=False)
class NaiveBayesEngine(Engine):
    """The log share of each `present` class, and each predictor's distribution within them."""

    classes: int
    present: Ints
    log_prior: Floats
    predictors: dict[str, _Shares | _Normals | _Kernels]

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        evidence = np.zeros((len(self.present), new.design.x.shape[0]))
        at_zero = self.log_prior[:, None].copy()  # what all rows start from
        for name, (column, rows, sparse) in _held(new.design):
            if distribution := self.predictors.get(name):
                column = Column(np.append(column.values, 0)) if sparse else column
                found = np.nan_to_num(distribution.log_density(column))
                if sparse:
                    at_zero += found[:, -1:]
                    evidence[:, rows] += found[:, :-1] - found[:, -1:]
                else:
                    evidence += found
        return class_predictions(evidence + at_zero, self.present, self.classes)


class NaiveBayes(Spec):
    label, called, modes = "Naive Bayes", "naive_Bayes", ("classification",)

    smoothness: float | None = positive()
    Laplace: float | None = amount()


@add_engine(NaiveBayes)
class Densities(EngineSpec[NaiveBayes]):
    name, r_names, options = "resamplr", ("klaR", "naivebayes"), ("usekernel",)
    needs = Needs("frame", missing=True, weights=False, keeps_sparse=True)
    arguments = dict.fromkeys(["smoothness", "Laplace"])

    def check(self, model: NaiveBayes) -> None:
        kernels = check_flag(model.engine_args.get("usekernel", True), arg="usekernel")
        if model.smoothness and not kernels:
            raise ArgumentError("`smoothness` has no effect with usekernel=False.\nLeave one out.")

    def train(self, model: NaiveBayes, sample: Sample, seed: int) -> Engine:
        sample.check_predictors()
        present, codes = sample.classes()
        sizes, predictors = np.bincount(codes), dict[str, _Shares | _Normals | _Kernels]()
        for name, (column, rows, sparse) in _held(sample.design):
            zeros = (sizes - np.bincount(codes[rows], minlength=len(sizes))) * sparse
            known = ~column.missing()
            column, own = column.take(known), codes[rows][known]
            whole = _Group(column.values, int(zeros.sum()))
            in_all = (np.bincount(own, minlength=len(sizes)) + zeros).all()
            if not in_all or not deviations(whole.distinct(), constant=0):
                continue  # it cannot tell the classes apart
            if column.is_nominal or ((column.values == 0) | (column.values == 1)).all():
                predictors[name] = _Shares.learn(column, own, zeros, model.Laplace or 0.0)
                continue
            groups = [_Group(column.values[own == k], n) for k, n in enumerate(zeros.tolist())]
            predictors[name] = (
                _Kernels.learn(groups, whole.deviation(0), model.smoothness or 1)
                if model.engine_args.get("usekernel", True)
                else _Normals.learn(groups, whole.deviation(0))
            )
        log_prior, classes = np.log(np.bincount(codes)), len(sample.outcome.levels)
        return NaiveBayesEngine(classes, present, log_prior, predictors)


class DiscrimLinear(Spec):
    label, modes = "Linear discriminant", ("classification",)

    penalty: float | None = amount(maximum=1)
    regularization_method: str | None = setting(check_choice, choices=("diagonal", "shrink_cov"))


@add_engine(DiscrimLinear)
class Discriminant(EngineSpec[DiscrimLinear]):
    name, r_names, needs = "resamplr", ("MASS",), Needs(weights=False)
    arguments = dict.fromkeys(["penalty", "regularization_method"])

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
        shrinkage = model.penalty or float(model.regularization_method == "diagonal")
        if model.regularization_method == "shrink_cov":
            from sklearn.covariance import ledoit_wolf_shrinkage

            shrinkage = ledoit_wolf_shrinkage(x / spread, assume_centered=True)
        slopes = _by_correlation(means / spread, x / (spread * root_df), shrinkage) / spread
        intercepts = np.log(sizes / len(x)) - (slopes * (means / 2 + centre)).sum(axis=1)
        coefficients = np.column_stack([intercepts, slopes])
        return ClassesEngine(coefficients, design.names, sample.outcome.levels, present)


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
def naive_Bayes(
    mode: str = "classification",
    engine: str | None = None,
    smoothness: float | None = None,
    Laplace: float | None = None,
) -> NaiveBayes:
    """Naive Bayes, with a kernel density for each number and a table of shares for each factor.

    A column of 0 and 1 counts as a factor. A missing value or an unseen level gives no evidence.
    For normal densities, write ``set_engine("klaR", usekernel=False)``.

    Parameters
    ----------
    smoothness : float, default 1
        A multiple of R's usual bandwidth.
    Laplace : float, default 0
        Added to the count of each level in each class.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins()
    >>> fit = rs.naive_Bayes().fit("species ~ island + bill_length_mm", birds)
    >>> fit.predict(birds.head(1))[".pred_class"].item()
    'Adelie'
    """
    return NaiveBayes(**locals())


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
