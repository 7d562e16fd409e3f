"""A support vector machine: solved by libsvm, kept as arrays, and calibrated only when asked."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import expit

from resamplr.core.arrays import Floats, Ints, row_blocks
from resamplr.core.data.frames import Values
from resamplr.formula.design import INTERCEPT, Predictors
from resamplr.models.engine import Engine, Estimator, Tidying, needed
from resamplr.models.engines.estimators import fit_estimator, fitting, lift, narrow_indices
from resamplr.models.kernels.gram import Kernel, Scaling, standardised
from resamplr.models.sample import Rows, Sample

_PLATT_FOLDS = 3
_BLOCK_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Machine:
    """The standardised support `vectors`, and their `weights` in each decision.

    A regression makes one decision. Classes make one for each pair, above 0 for its second class.
    """

    kernel: Kernel
    vectors: Predictors
    weights: Floats
    intercepts: Floats

    @classmethod
    def solve(cls, estimator: Estimator, kernel: Kernel, sample: Sample, rows: Ints) -> Self:
        """From some of the sample's rows, which hold all its classes."""
        from sklearn import config_context
        from sklearn.base import clone

        x, matrix, solver = standardised(sample)[1], kernel.matrix(sample), clone(estimator)
        y = sample.classes()[1] if sample.has_classes else sample.y
        if matrix is None:
            given = narrow_indices(x[rows])
        else:
            given = matrix if len(rows) == len(y) else matrix[rows].take(rows, axis=1)
            solver.kernel = "precomputed"
        weights = None if sample.weights is None else sample.weights[rows]
        with fitting("The support vector machine"), config_context(assume_finite=True):
            solver.fit(given, y[rows], sample_weight=weights)
        dual, support = solver.dual_coef_, rows[solver.support_]
        dual = dual.toarray() if hasattr(dual, "toarray") else dual
        if len(dual) == 1:
            return cls(kernel, x[support], dual.T, solver.intercept_)
        own = y[support]
        pairs = combinations(range(len(dual) + 1), 2)
        weighed = [dual[j - 1] * (own == i) + dual[i] * (own == j) for i, j in pairs]
        return cls(kernel, x[support], -np.column_stack(weighed), -solver.intercept_)

    def decisions(self, x: Predictors) -> Floats:
        """A row for each standardised row, and a column for each decision."""
        if self.kernel.name == "linear":
            return x @ (self.vectors.T @ self.weights) + self.intercepts
        found = np.tile(self.intercepts, (x.shape[0], 1))
        for rows in row_blocks(len(found), 1, _BLOCK_CELLS // max(len(self.weights), 1)):
            if len(self.weights):
                found[rows] += self.kernel.between(x[rows], self.vectors) @ self.weights
        return found


def _votes(decisions: Floats, classes: int) -> tuple[Floats, Floats]:
    """Each class's wins, and a score to calibrate: for two classes, just the second's."""
    first, second = np.eye(classes)[np.array(np.triu_indices(classes, 1))]
    wins = (decisions >= 0) @ second + (decisions < 0) @ first
    if classes == 2:
        return wins, decisions
    margins = decisions @ (second - first)
    return wins, wins + margins / (3 * np.abs(margins) + 3)  # margins only part equal wins


def _sigmoid(scores: Floats, events: Floats, weights: Floats) -> Floats:
    """Platt's (1999) intercept and slope, for targets that are pulled in from 0 and 1."""
    from scipy.optimize import minimize

    hits, misses = weights @ events, weights @ (1 - events)
    targets = np.where(events, (hits + 1) / (hits + 2), 1 / (misses + 2))
    centre, scale, shares = scores.mean(), scores.std() or 1, weights / weights.sum()
    x = np.column_stack([np.ones(len(scores)), (scores - centre) / scale])

    def loss(beta: Floats) -> tuple[float, Floats]:
        eta = x @ beta
        return shares @ (np.logaddexp(0, eta) - targets * eta), shares * (expit(eta) - targets) @ x

    intercept, slope = minimize(loss, np.zeros(2), jac=True, tol=1e-9).x
    return np.array([intercept - slope * centre / scale, slope / scale])


@dataclass(frozen=True, eq=False)
class MachineEngine(Engine):
    """A machine whose classes 0, 1, ... are the `present` ones of the outcome's `classes`.

    `settings` is an estimator that was never fitted. Classes come from the machine itself, and
    probabilities from `sigmoids`, which are None until something asks for them.
    """

    settings: Estimator
    scaling: Scaling
    machine: Machine
    names: tuple[str, ...]
    classes: int
    present: Ints
    sigmoids: Floats | None = None

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        x = new.shared("standardised", lambda: self.scaling.apply(new.design), self.scaling)
        decisions = self.machine.decisions(x)
        if not self.classes:
            return decisions[:, 0], None
        wins, scores = _votes(decisions, len(self.present))
        codes = self.present[(scores if self._breaks_ties() else wins).argmax(axis=1)]
        if self.sigmoids is None:
            return codes, None
        chances = np.maximum(expit(self.sigmoids[:, 0] + scores * self.sigmoids[:, 1]), 1e-300)
        if len(self.present) == 2:
            chances = np.column_stack([1 - chances, chances])
        prob = np.zeros((len(codes), self.classes))  # a class absent from training gets 0
        prob[:, self.present] = chances / chances.sum(axis=1, keepdims=True)
        return codes, prob

    def _breaks_ties(self) -> bool:
        return self.settings.break_ties and len(self.present) > 2

    def with_probabilities(self, sample: Sample) -> Self:
        """With sigmoids of the scores that the rows get from machines fitted without them."""
        if not self.classes or self.sigmoids is not None:
            return self
        x, codes, count = standardised(sample)[1], sample.classes()[1], len(self.present)
        # A row's copies, and the rows invented from it, share its fold.
        _, first, copies = np.unique(sample.design.rows, return_index=True, return_inverse=True)
        fold = (np.argsort(np.lexsort((first, codes[first]))) % _PLATT_FOLDS)[copies]
        # A class's only row stays in every fit, or the class would not.
        lone = np.bincount(codes[first], minlength=count)[codes] <= 1
        decisions = np.empty((len(codes), len(self.machine.intercepts)))
        for k in range(fold.max() + 1):
            rest, held = np.flatnonzero((fold != k) | lone), np.flatnonzero(fold == k)
            machine = Machine.solve(self.settings, self.machine.kernel, sample, rest)
            decisions[held] = machine.decisions(x[held])
        scores, weights = _votes(decisions, count)[1].T, sample.weights_or_ones() * lift(sample)
        events = codes == np.arange(count)[-len(scores) :, None]
        sigmoids = [_sigmoid(*pair, weights) for pair in zip(scores, events, strict=True)]
        return replace(self, sigmoids=np.array(sigmoids))

    def summarised(self, sample: Sample) -> Self:
        return self.with_probabilities(replace(sample))  # a copy, so that no kernel outlives this

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        machine, scaling = self.machine, self.scaling
        if machine.kernel.name != "linear" or len(self.present) > 2:
            self._lacks("coefficients")
        if options.conf_int:
            self._lacks("intervals")
        slopes = machine.vectors.T @ machine.weights[:, 0]
        shift = slopes @ (scaling.centre / scaling.scale) if scaling.sparse else 0
        estimates = np.append(machine.intercepts + shift, slopes)
        return {"term": [INTERCEPT, *self.names], "estimate": options.scaled(estimates)}

    def native(self, sample: Sample | None) -> Estimator:
        """The same machine as a scikit-learn pipeline, which is fitted now."""
        from sklearn import config_context
        from sklearn.base import clone
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        sample = needed(sample, "The scikit-learn estimator")
        scaler = StandardScaler(with_mean=not self.scaling.sparse)
        settings = clone(self.settings)
        if isinstance(weights := getattr(settings, "class_weight", None), dict):  # by level again
            levels = sample.outcome.levels
            settings.class_weight = {levels[self.present[k]]: w for k, w in weights.items()}
        with config_context(enable_metadata_routing=False):
            return fit_estimator(make_pipeline(scaler, settings), sample, 0).native(sample)
