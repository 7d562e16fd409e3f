"""Fitting a space to some units, and projecting others into it."""

from functools import cached_property

import numpy as np

from resamplr import ArgumentError, DataError, Metric, ModelError, accuracy, rmse, rsq_trad
from resamplr.ena import metrics as ena_metrics
from resamplr.ena.fits import EnaFit
from resamplr.ena.geometry.guides import Guide, group_means, read_groups
from resamplr.ena.geometry.rotations import Networks
from resamplr.ena.geometry.space import Scaling, Space, complete, node_weights
from resamplr.ena.metrics import Projection
from resamplr.ena.settings import EnaSettings
from resamplr.ena.statistics import ranks
from resamplr.ena.trained import TrainedRotation
from resamplr.ena.units import read_counts
from resamplr.extend.arrays import Bools, Floats, Ints, blas_for
from resamplr.extend.frames import Table
from resamplr.extend.models import Numbers, Source, Task
from resamplr.extend.verbs import gathering

_SCORED_AXES = 3


class EnaTask(Task):
    """Models with the same counts and rotation, bound to a table of units."""

    def __init__(self, model: EnaSettings, source: Source) -> None:
        if source.preprocessor is not None or source.case_weights is not None:
            raise ArgumentError(
                "A network model takes no formula, recipe or case weights.\n"
                'A formula goes in its rotation: rotation=ena.formula_rotation("y ~ 1 + Day").'
            )
        self.model, self.table = model, source.table
        self.counts = read_counts(model, self.table)
        self.read = model.rotation.reader(self.table)

    @cached_property
    def whole(self) -> list[Guide]:
        """The guides of all units. They serve only to score: no fit sees them."""
        with gathering():
            return self.read(np.arange(self.table.n))

    @property
    def metrics(self) -> list[Metric]:  # type: ignore[override]
        """The defaults, which are all that suit the rotation."""
        guide, chosen = self.whole[0] if self.whole else Guide(""), []
        if guide.groups is not None:
            chosen += [ena_metrics.group_separation, accuracy]
        if guide.design is not None:
            chosen += [ena_metrics.formula_adj_r2, ena_metrics.formula_r2]
        if guide.encode is not None:
            chosen += [rsq_trad, rmse]
        return [*chosen, ena_metrics.variance_explained, ena_metrics.coregistration]

    def check_metric(self, metric: Metric) -> None:
        suited = self.metrics
        if metric.function.__module__ == ena_metrics.__name__:
            usable = any(metric.function is other.function for other in suited)
        else:
            usable = any(metric.kind == other.kind for other in suited)
        if not usable:
            raise ModelError(
                f"{metric.name} cannot score {self.model.rotation!r}.\n"
                f"Set `metrics` to some of: {', '.join(other.name for other in suited)}."
            )

    def fit(self, model: EnaSettings, rows: Ints, seed: int) -> EnaFit:
        counts, rotation = self.counts[rows], model.rotation
        trained = rotation.fit if isinstance(rotation, TrainedRotation) else None
        with blas_for(counts.size * min(counts.shape)):
            scaling = (
                trained.space.scaling
                if trained
                else Scaling.learn(counts, model.normalize, model.empty_rule, model.geometry)
            )
            x, empty = scaling.apply(counts)
            if model.empty_rule == "drop":
                rows, x, empty = rows[~empty], x[~empty], empty[~empty]
            if not len(rows):
                raise DataError('No unit has any edge, so empty="drop" leaves none to place.')
            guides = self.read(rows)
            if trained:
                space, chosen = trained.space, _has_seen(trained, self.table.take(rows), x, empty)
            else:
                (space, guides), chosen = _learn(model, scaling, x, empty, guides), True
        dropped = len(counts) - len(rows)
        return EnaFit(model, self.table, rows, x, empty, dropped, space, guides, chosen)

    def predict(self, fit: EnaFit, rows: Ints) -> Projection:
        width = max(_SCORED_AXES, min(len(self.whole), self.counts.shape[1]))
        x, empty = fit.space.scaling.apply(self.counts[rows])
        positions = fit.space.points(x, width)
        outcome, estimate = fit.guess(positions) or (Numbers("truth"), None)
        placed = x[~np.isnan(x[:, 0])]  # one alone has no spread but from the training mean
        spread = x - (placed if len(placed) > 1 else fit.networks).mean(axis=0)
        along = _padded(spread @ fit.space.axes[:width].T, width)
        centre = fit.space.points(fit.networks.mean(axis=0), width)
        designs, spans = self._designs(fit, rows)
        return Projection(
            rows,
            outcome,
            None if estimate is None else self._truth(fit.guides[0], rows),
            estimate,
            points=_padded(positions, width),
            offsets=_padded(positions - centre, width),
            centroids=_padded(fit.space.centroids(x, empty, width) - centre, width),
            squares=np.column_stack([along**2, (spread**2).sum(axis=1)]),
            order=self._order(fit, rows, width),
            designs=designs,
            spans=spans,
        )

    def _truth(self, guide: Guide, rows: Ints) -> Floats:
        if guide.groups is not None:
            codes = self._groups(guide, rows)
            return np.where(codes < 0, np.nan, codes)
        assert guide.encode is not None
        return guide.encode(rows).x[:, guide.coefficient].copy()

    def _groups(self, guide: Guide, rows: Ints) -> Ints:
        assert guide.groups is not None
        return read_groups(self.table, guide.variable).take(rows).recode(guide.groups.levels).values

    def _order(self, fit: EnaFit, rows: Ints, width: int) -> Floats:
        order = np.full((len(rows), width), np.nan)
        for k, axis in enumerate(fit.space.axes[:width] if fit.guides else ()):
            guide = fit.guides[k if k < len(fit.guides) else 0]
            if guide.groups is not None:
                means = group_means(fit.networks @ axis, guide.groups)
                ranked = np.where(np.isnan(means), np.nan, ranks(means))
                order[:, k] = np.append(ranked, np.nan)[self._groups(guide, rows)]
        return order

    def _designs(self, fit: EnaFit, rows: Ints) -> tuple[Floats, tuple[slice | None, ...]]:
        parts, spans, start = [np.empty((len(rows), 0))], [], 0
        for guide in self.whole:
            part = parts[0] if guide.design is None else guide.design[rows]
            spans.append(slice(start, start + part.shape[1]) if part.shape[1] else None)
            parts, start = [*parts, part], start + part.shape[1]
        if len(fit.guides) < len(self.whole):  # an axis was left out, and later ones moved up
            terms = [guide.term for guide in self.whole]
            spans = [spans[terms.index(g.term)] if g.term in terms else None for g in fit.guides]
        return np.hstack(parts), tuple(spans)


def _learn(
    model: EnaSettings, scaling: Scaling, x: Floats, empty: Bools, guides: list[Guide]
) -> tuple[Space, list[Guide]]:
    mean = x.mean(axis=0)
    centred = x - mean
    if np.vdot(centred, centred) <= 1e-24 * np.vdot(x, x):
        raise DataError(
            f"All {len(x):,} units have the same network, so there is no axis to find.\n"
            "Use a shorter window, or other codes."
        )
    rena, incidence = model.geometry == "rena", model.graph.incidence
    weights = node_weights(x, empty, incidence, model.geometry)
    nodes = np.linalg.pinv(weights, rtol=1e-10) @ (centred if rena else x)
    leading, guides = model.rotation.axes(Networks(x, nodes, model.graph, model.geometry), guides)
    axes = complete(centred, leading, model.geometry)
    origin = mean if rena else np.zeros_like(mean)
    return Space(scaling, model.geometry, incidence, origin, nodes, axes), guides


def _has_seen(trained: EnaFit, units: Table, x: Floats, empty: Bools) -> bool:
    """Whether most of these units trained that fit, or most of its units are among these."""
    keys = [name for name in trained.model.keys if name in units and name in trained.table]

    def marks(table: Table, networks: Floats, kept: Bools) -> set[tuple[object, ...]]:
        labels = (table.column(name).labels()[kept] for name in keys)
        return set(zip(map(np.ndarray.tobytes, networks[kept].round(9)), *labels, strict=True))

    own = marks(units, x, ~empty)
    theirs = marks(trained.units, trained.networks, ~trained.empty)
    return 2 * len(own & theirs) > min(len(own), len(theirs))


def _padded(values: Floats, width: int) -> Floats:
    padded = np.full((len(values), width), np.nan)
    padded[:, : values.shape[1]] = values
    return padded
