"""Partial least squares: a regression on a few components that vary with the outcome."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import check_flag, verb
from resamplr.core.data.frames import Values
from resamplr.core.least_squares import safe_cholesky
from resamplr.core.projections import pls_components
from resamplr.core.threads import blas_for, blas_for_design
from resamplr.formula.design import INTERCEPT, Needs
from resamplr.models.engine import Engine, Tidying
from resamplr.models.engines.multinomial import Multinomial, class_predictions
from resamplr.models.engines.refits import inner_folds
from resamplr.models.engines.tables import by_class
from resamplr.models.registry import SubmodelSpec, add_engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.solvers.batched import Batch, end_to_end
from resamplr.models.solvers.moments import Moments
from resamplr.models.spec import Spec, amount, count
from resamplr.models.supervised import SupervisedTask
from resamplr.splits.plans import Plan

__all__ = ["pls"]

_WIDEST = 100  # with more columns, cross-products cost more than a few components do


@dataclass(frozen=True, eq=False)
class PlsEngine(Engine):
    """A row of `coefficients` for the outcome, or for the indicator of each of its `levels` that is
    `present`. Times `sharpness`, those are log odds. `vip` is each column's importance.
    """

    names: tuple[str, ...]
    coefficients: Floats
    levels: tuple[str, ...]
    present: Ints
    sharpness: float
    vip: Floats

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        eta = self.coefficients[:, :1] + self.coefficients[:, 1:] @ new.design.predictors.T
        if self.levels:
            return class_predictions(self.sharpness * eta, self.present, len(self.levels))
        return eta[0], None

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int:
            self._lacks("intervals")
        terms = [INTERCEPT, *self.names]
        labels = by_class("class", self.levels, self.present, terms)
        estimate = options.scaled(self.coefficients.ravel())
        return {**(labels if self.levels else {"term": terms}), "estimate": estimate}

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        return {"Variable": list(self.names), "Importance": self.vip}


class Pls(Spec):
    label = "Partial least squares"

    predictor_prop: float | None = amount(maximum=1)
    num_comp: int | None = count()


class _Regressions:
    """The regressions of `y` on each component of `x`. A variable is a row of either."""

    def __init__(self, model: Pls, x: Floats, y: Floats, count: int) -> None:
        share = 1 if model.predictor_prop is None else model.predictor_prop
        squares = np.square(x) if model.engine_args.get("scale", True) else None
        self.y, self.given = y, (x, squares, y, count, max(math.ceil(share * len(x)), 1))

    def on(self, rows: Bools) -> tuple[Floats, ...]:
        """From some rows: the centre, units and axes, every row's scores, and the slopes."""
        *found, scores = pls_components(*self.given, rows)
        own, y = scores.T * rows, self.y - (self.y @ rows / rows.sum())[:, None]
        return *found, scores, y @ own.T / np.square(own).sum(axis=1).clip(np.finfo(float).tiny)

    def held_out(self, folds: list[Bools]) -> Floats:
        """By number of components, response and row: predictions from the other folds."""
        found = np.empty((self.given[3], *self.y.shape))
        for held in folds:
            *_, scores, slopes = self.on(~held)
            parts = slopes.T[:, :, None] * scores[held].T[:, None, :]
            found[:, :, held] = parts.cumsum(axis=0) + self.y[:, ~held].mean(axis=1)[:, None]
        return found


def _sharpness(predicted: Floats, y: Floats) -> float:
    """The multiple of predicted indicators that fits best as log odds.

    One row's worth of doubt keeps it finite, and it is shrunk as far as chance could explain it. It
    stays above 0, to keep the classes' order.
    """
    target = (y * y.shape[1] + 1 / len(y)) / (y.shape[1] + 1)
    wanted, value, evidence = (target * predicted).sum(), 0.0, 0.0
    for _ in range(50):  # Newton's steps
        prob = Multinomial().mean(value * predicted)
        mean = (prob * predicted).sum(axis=0)
        spread = (prob * np.square(predicted - mean)).sum()
        step = (wanted - mean.sum()) / spread if spread > 1e-20 else 0.0
        value, evidence = value + step, evidence or (step * step * spread)
        if value <= 0 or abs(step) < 1e-6 * value:
            break
    # `evidence` is the score test's statistic. Chance gives it a mean of 2, not 1, since rows of
    # different folds predict each other.
    return max(value * (1 - 2 / max(evidence, 2)), 1e-3)


@add_engine(Pls)
class Projections(SubmodelSpec[Pls]):
    name, r_names, needs = "resamplr", ("mixOmics",), Needs(weights=False)
    options, submodels = ("scale",), ("num_comp",)
    arguments = dict.fromkeys(["predictor_prop", "num_comp"])

    def check(self, model: Pls) -> None:
        check_flag(model.engine_args.get("scale", True), arg="scale")

    def solve(
        self, models: Sequence[Pls], task: SupervisedTask, plan: Plan
    ) -> Iterator[tuple[int, Batch]]:
        """Components depend only on cross-products, which a few made-up rows can stand for."""
        sample = task.whole() if len(plan) > 1 and not task.outcome.levels else None
        if sample is None or not sample.design.intercept or not 0 < sample.width <= _WIDEST:
            return
        counts = [min(model.num_comp or 2, sample.width) for model in models]
        z = np.column_stack([sample.design.x, sample.y])
        z[:, 1:] -= (origin := z[sample.weights_or_ones().argmax(), 1:].copy())
        moments, splits, held_out, paths = Moments(z, sample.weights, sample.y), [], [], []
        with blas_for_design(*z.shape):
            for split in range(len(plan)):
                rows = plan.assessment(split)
                if (r := safe_cholesky(moments.of_splits(plan, [split], [rows])[0][0])) is None:
                    continue
                means, twins = r[0, 1:] / r[0, 0], np.hstack([r[1:, 1:].T, -r[1:, 1:].T])
                regressions = _Regressions(models[0], twins[:-1], twins[-1:], max(counts))
                _, _, axes, _, slopes = regressions.on(np.ones(twins.shape[1], bool))
                parts = slopes.T * axes @ (z[rows, 1:-1] - means[:-1]).T
                paths.append(parts.cumsum(axis=0) + origin[-1] + means[-1])
                splits.append(split)
                held_out.append(rows)
        if splits:
            (bounds, rows), found = end_to_end(held_out), np.hstack(paths)
            for position, k in enumerate(counts):
                yield position, Batch(np.array(splits), bounds, rows, found[k - 1], None)

    def train_many(self, models: Sequence[Pls], sample: Sample, seed: int) -> Sequence[Engine]:
        sample.check_predictors()
        counts = [min(model.num_comp or 2, sample.width, len(sample.y)) for model in models]
        names, levels, present = sample.names, sample.outcome.levels, sample.present()
        y = (sample.y == present[:, None]).astype(float) if levels else sample.y[None]
        x = sample.design.predictors - (origin := sample.design.predictors[0])
        regressions = _Regressions(models[0], x.T, y, max(counts))
        with blas_for(x.size * max(counts)):
            centre, unit, axes, scores, slopes = regressions.on(np.ones(len(x), bool))
            held_out = regressions.held_out(inner_folds(sample, 5, seed)) if levels else None
        explained = np.square(slopes).sum(axis=0) * np.square(scores).sum(axis=0)
        # Wold's importance weighs each component's squared weights by what it explains
        weights = np.square(np.linalg.qr((axes * unit).T)[0]) * explained
        engines = []
        for k in counts:
            rows = slopes[:, :k] @ axes[:k]
            rows = np.column_stack([y.mean(axis=1) - rows @ (origin + centre), rows])
            vip = np.sqrt(len(names) * weights[:, :k].sum(axis=1) / (explained[:k].sum() or 1))
            sharpness = 1.0 if held_out is None else _sharpness(held_out[k - 1], y)
            engines.append(PlsEngine(names, rows, levels, present, sharpness, vip))
        return engines


@verb
def pls(
    mode: str = "unknown",
    predictor_prop: float | None = None,
    num_comp: int | None = None,
    engine: str | None = None,
) -> Pls:
    """Partial least squares, on standardised predictors unless the engine has `scale=False`.

    The predicted class is the one with the largest predicted indicator, as in mixOmics. Five folds
    of the training rows settle how sure the probabilities are.

    Parameters
    ----------
    predictor_prop : float, default 1
        The share of the predictors that each component may draw on.
    num_comp : int, default 2

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> list(rs.pls(num_comp=1).fit("body_mass_g ~ bill_length_mm", birds).tidy()["term"])
    ['(Intercept)', 'bill_length_mm']
    """
    return Pls(**locals())
