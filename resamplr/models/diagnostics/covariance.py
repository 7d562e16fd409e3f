"""Standard errors that hold under unequal variances, clusters or autocorrelation, as sandwich's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import (
    check_choice,
    check_columns,
    check_count,
    check_flag,
    plural,
    preview,
)
from resamplr.core.data.frames import Values
from resamplr.core.errors import ArgumentError, DataError, ModelError
from resamplr.core.notes import note
from resamplr.models.diagnostics.rows import Scores
from resamplr.models.sample import Sample

_POWERS = {"HC0": 0, "HC1": 0, "HC2": 0.5, "HC3": 1}
_WHOLE = 1 - 1e-10  # a leverage past which a row decides its own fitted value
_FEW_CLUSTERS = 20


@dataclass(frozen=True)
class Robust:
    """The arguments of `tidy` that choose a covariance."""

    vcov: str | None
    cluster: str | Sequence[str] | None
    lag: int | None
    prewhite: bool

    @classmethod
    def read(
        cls, vcov: str | None, cluster: str | Sequence[str] | None, lag: int | None, prewhite: bool
    ) -> Self | None:
        """None if they ask for the model's own standard errors."""
        if vcov is not None:
            check_choice(vcov, [*_POWERS, "NeweyWest"], arg="vcov")
        if vcov != "NeweyWest" and (lag is not None or prewhite is not True):
            raise ArgumentError('`lag` and `prewhite` have no effect without vcov="NeweyWest".')
        if vcov == "NeweyWest" and cluster is not None:
            raise ArgumentError(
                'vcov="NeweyWest" is for one series, so it cannot go with `cluster`.\n'
                "Leave out `vcov`: clustering allows any autocorrelation within a cluster."
            )
        lag = None if lag is None else check_count(lag, arg="lag", minimum=0)
        asked = vcov is not None or cluster is not None
        return cls(vcov, cluster, lag, check_flag(prewhite, arg="prewhite")) if asked else None

    def errors(self, scores: Scores, sample: Sample, terms: Values) -> tuple[Floats, float]:
        """A standard error for each of the `terms`, and the degrees of freedom of their tests."""
        used = sample.weights_or_ones() > 0
        if not used.all():
            scores = scores.take(used)
        n, k = scores.values.shape
        if n <= k:
            raise ModelError(
                f"The fit has {plural(k, 'coefficient')} for {plural(n, 'row')}, which leaves no "
                "residuals to learn a variance from.\nUse fewer terms."
            )
        if self.vcov == "NeweyWest":
            variance, df = self._newey_west(scores), scores.df
        elif self.cluster is None:
            variance, df = _sandwich(scores, self.vcov or "HC0", None), scores.df
        else:
            variance, df = self._clustered(scores, self._clusters(sample, sample.design.rows[used]))
        error = np.full(len(terms), np.nan)
        error[scores.kept] = np.sqrt(np.where(variance < 0, np.nan, variance))
        if (variance < 0).any():
            lost = np.asarray(terms)[scores.kept[variance < 0]]
            note(
                f"The two-way variance of {preview(lost)} is negative, so the standard error is "
                "missing. Cluster by the column with fewer values alone."
            )
        return error, df

    def _clusters(self, sample: Sample, rows: Ints) -> list[Ints]:
        assert sample.table is not None
        names = [*dict.fromkeys(check_columns(self.cluster, sample.table.names, arg="cluster"))]
        if not 1 <= len(names) <= 2:
            raise ArgumentError(f"`cluster` takes one or two columns, not {len(names)}.")
        found = []
        for name in names:
            column = sample.table.column(name, arg="cluster").take(rows)
            if gaps := int(column.missing().sum()):
                raise DataError(
                    f"The cluster {name!r} is missing in {plural(gaps, 'row')} of the fit.\n"
                    "Fill it in, or drop those rows and fit again."
                )
            found.append(np.unique(column.values, return_inverse=True)[1])
            if not found[-1].any():
                raise DataError(
                    f"The cluster {name!r} has one value in the rows of the fit.\n"
                    "Clustered standard errors need many clusters: choose a finer column."
                )
        return found

    def _clustered(self, scores: Scores, clusters: list[Ints]) -> tuple[Floats, float]:
        kind = self.vcov or scores.clustered
        variance = np.sum([_sandwich(scores, kind, codes) for codes in clusters], axis=0)
        for one, other in combinations(clusters, 2):
            cells = np.unique(one * (other.max() + 1) + other, return_inverse=True)[1]
            variance -= _sandwich(scores, kind, cells)
        count = min(int(codes.max()) + 1 for codes in clusters)
        if count < _FEW_CLUSTERS and kind != "HC3":
            advice = ' vcov="HC3" is safer.' if scores.basis is not None else ""
            note(f"With only {count} clusters, the standard errors tend to be too small.{advice}")
        return variance, min(count - 1, scores.df)

    def _newey_west(self, scores: Scores) -> Floats:
        """Bartlett's weights, after a VAR(1) filter, with Newey and West's (1994) choice of lag."""
        values, bread, n = scores.values, scores.bread, len(scores.values)
        if self.prewhite:
            if n <= 2 * len(bread):
                raise ModelError(f"{n} rows are too few to prewhiten.\nSet prewhite=False.")
            norms = np.linalg.norm(values, axis=0)
            norms = np.where(norms > 1e-14 * norms.max(), norms, np.inf)
            filter_ = np.linalg.lstsq(values[:-1] / norms, values[1:], rcond=None)[0]
            filter_ /= norms[:, None]
            values = values[1:] - values[:-1] @ filter_
            bread = np.linalg.solve(np.eye(len(bread)) - filter_, bread)
        lag = self.lag
        if lag is None:
            series = values[:, int(scores.intercept and len(bread) > 1) :].sum(axis=1)
            lags = np.arange(1, int((3 if self.prewhite else 4) * (n / 100) ** (2 / 9)) + 1)
            sums = np.array([series[j:] @ series[:-j] for j in lags])
            ratio = 2 * (lags @ sums) / (series @ series + 2 * sums.sum() or 1)
            lag = int(1.1447 * (ratio**2 * n) ** (1 / 3))
        parts = values @ bread
        variance = np.square(parts).sum(axis=0)
        for j in range(1, min(lag + 1, len(parts))):
            variance += 2 * (1 - j / (lag + 1)) * np.einsum("ij,ij->j", parts[j:], parts[:-j])
        return variance


def _sandwich(scores: Scores, kind: str, codes: Ints | None) -> Floats:
    """Each coefficient's variance, with rows in the clusters `codes` or else on their own."""
    from scipy import sparse

    (n, k), power = scores.values.shape, _POWERS[kind]
    count = n if codes is None else int(codes.max()) + 1
    factor = 1.0 if codes is None or power else count / (count - 1)
    if kind == "HC1":
        factor *= (n if codes is None else n - 1) / (n - k)
    if power:
        parts = _inflated(scores, power, None if count == n else codes)
    elif codes is None:
        parts = scores.values @ scores.bread
    else:
        summing = sparse.csc_array((np.ones(n), codes, np.arange(n + 1)), (count, n))
        parts = (summing @ scores.values) @ scores.bread
    return factor * np.square(parts).sum(axis=0)


def _inflated(scores: Scores, power: float, codes: Ints | None) -> Floats:
    """Each row's or cluster's pull on the coefficients, allowing for its pull on its own fit."""
    if scores.basis is None:
        raise ModelError('This model has no leverages for HC2 or HC3.\nUse vcov="HC0" or "HC1".')
    q, root, weights, residuals = scores.basis
    if codes is None:
        leverage = weights * np.einsum("ij,ij->i", q, q)
        if alone := int((leverage > _WHOLE).sum()):
            note(
                f"The fit passes exactly through {plural(alone, 'row')}, such as a level's only "
                "one, so the standard errors of the terms that rest on them are too small."
            )
        return (q * (residuals * _inflation(leverage, power))[:, None]) @ root.T
    parts = []
    for rows in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        own, scale = q[rows], np.sqrt(weights[rows])
        axes, sizes, _ = np.linalg.svd(own * scale[:, None], full_matrices=False)
        extra = (_inflation(sizes**2, power) - 1) * ((residuals[rows] * scale) @ axes)
        parts.append((residuals[rows] + axes @ extra / scale) @ own)
    return np.array(parts) @ root.T


def _inflation(leverage: Floats, power: float) -> Floats:
    return np.where(leverage > _WHOLE, np.inf, 1 - leverage) ** -power
