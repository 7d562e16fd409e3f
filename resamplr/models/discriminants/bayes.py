"""Naive Bayes: each predictor is evidence by itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_flag, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError
from resamplr.core.least_squares import deviations
from resamplr.formula.design import Design, Needs
from resamplr.models.discriminants.densities import (
    Density,
    Kernels,
    MostlyZero,
    Normals,
    Shares,
    Smoother,
)
from resamplr.models.engine import Engine
from resamplr.models.engines.multinomial import class_predictions
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.spec import Spec, amount, positive

__all__ = ["naive_Bayes"]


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


@dataclass(frozen=True, eq=False)
class NaiveBayesEngine(Engine):
    """The log share of each `present` class, and each predictor's distribution within them."""

    classes: int
    present: Ints
    log_prior: Floats
    predictors: dict[str, Density]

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
        sizes, predictors = np.bincount(codes), dict[str, Density]()
        smooth: Smoother = Normals.learn
        if model.engine_args.get("usekernel", True):
            smooth = partial(Kernels.learn, smoothness=model.smoothness or 1)
        for name, (column, rows, sparse) in _held(sample.design):
            zeros = (sizes - np.bincount(codes[rows], minlength=len(sizes))) * sparse
            known = ~column.missing()
            given = column.take(known), codes[rows][known], zeros
            if density := _learn(*given, model.Laplace or 0.0, smooth):
                predictors[name] = density
        return NaiveBayesEngine(len(sample.outcome.levels), present, np.log(sizes), predictors)


def _learn(
    column: Column, codes: Ints, zeros: Ints, laplace: float, smooth: Smoother
) -> Density | None:
    """From some rows' values and classes, and each class's further `zeros`.

    None if the predictor cannot tell the classes apart.
    """
    values, sizes = column.values, np.bincount(codes, minlength=len(zeros)) + zeros
    if not sizes.all() or not deviations(np.append(values, [0] * zeros.any().item()), constant=0):
        return None
    if column.is_nominal or ((values == 0) | (values == 1)).all():
        return Shares.learn(column, codes, zeros, laplace)
    groups = [values[codes == k] for k in range(len(sizes))]
    if 2 * np.count_nonzero(values) < sizes.sum():
        return MostlyZero.learn([own[own != 0] for own in groups], sizes, laplace, smooth)
    groups = [np.append(own, np.zeros(count)) for own, count in zip(groups, zeros, strict=True)]
    return smooth(groups, float(np.concatenate(groups).std()))


@verb
def naive_Bayes(
    mode: str = "classification",
    engine: str | None = None,
    smoothness: float | None = None,
    Laplace: float | None = None,
) -> NaiveBayes:
    """Naive Bayes, with a kernel density for each number and a table of shares for each factor.

    A column of 0 and 1 counts as a factor. One that is mostly 0, as counts of words are, gets a
    share of zeros and a density of the rest. A missing value or an unseen level gives no evidence.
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
