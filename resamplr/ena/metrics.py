"""Where held-out units land in a trained space, and the metrics of that."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from resamplr import ArgumentError, ModelError, Undefined, model_metric
from resamplr.ena import statistics
from resamplr.ena.counts.tables import mean_by
from resamplr.ena.fits import axis_columns
from resamplr.extend.arrays import Bools, Floats
from resamplr.extend.checks import check_count
from resamplr.extend.frames import Values
from resamplr.extend.models import Prediction


@dataclass(frozen=True, eq=False)
class Projection(Prediction):
    """Held-out units in a trained space, with a column for each of its first axes.

    `offsets` and `centroids` are measured from the training mean, so that splits can be pooled.
    `squares` holds each unit's squared distance from the held-out mean along each axis, and then
    over all edges. `order` is the rank of its group's mean among the training groups'. `designs`
    holds every leading axis's predictors side by side, and `spans` says where each one's are.
    """

    points: Floats = field(kw_only=True)
    offsets: Floats = field(kw_only=True)
    centroids: Floats = field(kw_only=True)
    squares: Floats = field(kw_only=True)
    order: Floats = field(kw_only=True)
    designs: Floats = field(kw_only=True)
    spans: tuple[slice | None, ...] = ()

    def columns(self) -> dict[str, Values]:
        return super().columns() | axis_columns(self.points)

    def averaged(self) -> Self:
        rows, codes = np.unique(self.rows, return_inverse=True)
        return replace(super().averaged(), points=mean_by(codes, self.points, len(rows)))

    @cached_property
    def missing(self) -> Bools:
        known = Prediction(self.rows, self.outcome, self.truth, self.estimate)
        return known.missing | np.isnan(self.points[:, 0])


def _placed(prediction: Prediction, axis: int) -> tuple[Projection, int]:
    """The units that have a position on an axis, and that axis counted from 0."""
    if not isinstance(prediction, Projection):
        raise ModelError("This metric scores only an ena_model(). Choose another for this model.")
    if check_count(axis, arg="axis") > (kept := prediction.points.shape[1]):
        raise ArgumentError(f"Only the first {kept} axes are scored, but `axis` is {axis}.")
    placed = ~np.isnan(prediction.points[:, int(axis) - 1])
    if placed.sum() < 2:
        raise Undefined(f"fewer than two held-out units have a position on axis {axis}")
    return prediction if placed.all() else prediction.part(placed), int(axis) - 1


def _refitted(prediction: Prediction, axis: int) -> tuple[float, float]:
    units, k = _placed(prediction, axis)
    if k >= len(units.spans) or (span := units.spans[k]) is None:
        raise Undefined(f"axis {axis} does not come from a formula or means rotation")
    scores = statistics.explained(units.designs[:, span], units.offsets[:, k])
    if np.isnan(scores[0]):
        raise Undefined("the held-out units are too few, or too alike, for the regression")
    return scores


@model_metric(direction="maximize", range=(0, 1))
def formula_r2(prediction: Prediction, axis: int = 1) -> float:
    """R² of the held-out positions, regressed afresh on the rotation's predictors.

    Being refitted, it measures association, and is blind to a wrong sign, slope or offset;
    `rsq_trad` measures prediction. For another axis, use ``formula_r2.tweak(axis=2)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ena.formula_r2.tweak("second_r2", axis=2)
    second_r2: a model metric, direction='maximize', axis=2
    """
    return _refitted(prediction, axis)[0]


@model_metric(direction="maximize", range=(-np.inf, 1))
def formula_adj_r2(prediction: Prediction, axis: int = 1) -> float:
    """`formula_r2`, adjusted for the number of coefficients.

    Examples
    --------
    >>> import resamplr as rs
    >>> len(rs.metric_set(rs.ena.formula_adj_r2, rs.rsq_trad))
    2
    """
    return _refitted(prediction, axis)[1]


@model_metric(direction="maximize", range=(0, 1))
def group_separation(prediction: Prediction, axis: int = 1) -> float:
    """How often two held-out units of different groups lie in the order of their groups' training
    means. Ties count half, and 0.5 is chance. For two groups it is the area under the ROC curve.

    Examples
    --------
    >>> import resamplr as rs
    >>> rotation = rs.ena.means_rotation(("Cohort", "Solo", "Mentored"))
    >>> spec = rs.ena.ena_model(["Plan", "Struggle", "Help"], "Writer", window=2, rotation=rotation)
    >>> folds = rs.loo_cv(spec.accumulate(rs.datasets.diary()))
    >>> results = folds.fit_resamples(spec, metrics=rs.ena.group_separation)
    >>> results.collect_metrics()["mean"].item() > 0.9
    True
    """
    units, k = _placed(prediction, axis)
    position, order = statistics.ranks(units.offsets[:, k]), units.order[:, k]
    agreeing = pairs = 0.0
    for rank in np.unique(order[~np.isnan(order)])[1:]:
        lower, own = np.sort(position[order < rank]), position[order == rank]
        agreeing += (lower.searchsorted(own) + lower.searchsorted(own, "right")).sum() / 2
        pairs += len(lower) * len(own)
    if not pairs:
        raise Undefined("the held-out units are not from two of the rotation's groups")
    return agreeing / pairs


@model_metric(direction="maximize", range=(0, 1))
def variance_explained(prediction: Prediction, axis: int = 1) -> float:
    """The share of the held-out networks' variance that lies along a trained axis.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Struggle", "Help"], "Writer", window=2)
    >>> folds = rs.vfold_cv(spec.accumulate(rs.datasets.diary()), v=3, seed=1)
    >>> folds.fit_resamples(spec).collect_metrics()[".metric"].tolist()
    ['coregistration', 'variance_explained']
    """
    units, k = _placed(prediction, axis)
    totals = units.squares.sum(axis=0)
    if totals[-1] < 1e-24:
        raise Undefined("the held-out networks are all alike")
    return totals[k] / totals[-1]


@model_metric(direction="maximize", range=(-1, 1))
def coregistration(prediction: Prediction, axis: int = 1) -> float:
    """The correlation of the held-out positions with those that the trained nodes would give.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ena.coregistration
    coregistration: a model metric, direction='maximize'
    """
    units, k = _placed(prediction, axis)
    return float(statistics.correlations(units.offsets[:, k], units.centroids[:, k]))
