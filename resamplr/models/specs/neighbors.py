"""Nearest neighbours, weighted by kknn's kernels."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, check_flag, plural, verb
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import deviations
from resamplr.core.notes import silenced
from resamplr.models.engine import Engine, Sample
from resamplr.models.engines.estimators import check_predictors, refuse_weights
from resamplr.models.spec import Spec, count, positive, setting

__all__ = ["nearest_neighbor"]


def _optimal(d: Floats, k: int, width: int) -> Floats:
    """Samworth's (2012) weights, which go by rank alone."""
    steps = np.diff(np.arange(k + 1) ** (1 + 2 / width))
    return np.broadcast_to(1 + width / 2 - width / (2 * k ** (2 / width)) * steps, d.shape)


def _by_rank(d: Floats, k: int, width: int) -> Floats:
    from scipy.stats import rankdata

    return k + 1 - rankdata(d, axis=1)


# Each takes the distances of the k nearest, as shares of the distance of the next one.
_KERNELS: dict[str, Callable[[Floats, int, int], Floats]] = {
    "optimal": _optimal,
    "rectangular": lambda d, k, width: np.ones_like(d),
    "triangular": lambda d, k, width: 1 - d,
    "epanechnikov": lambda d, k, width: 1 - d**2,
    "biweight": lambda d, k, width: (1 - d**2) ** 2,
    "triweight": lambda d, k, width: (1 - d**2) ** 3,
    "cos": lambda d, k, width: np.cos(d * np.pi / 2),
    "inv": lambda d, k, width: 1 / d,
    "gaussian": lambda d, k, width: np.exp(-((d * ndtri(1 / (2 * k + 2))) ** 2) / 2),
    "rank": _by_rank,
}


class _Search:
    """The training rows nearest to new ones. If `shared`, the latest answer serves again."""

    def __init__(self, model: "NearestNeighbor", sample: Sample, *, shared: bool) -> None:
        from sklearn.neighbors import NearestNeighbors

        x, self.first = sample.design.predictors, int(sample.design.intercept)
        self.centre, self.scale = x.mean(axis=0), np.ones(x.shape[1])
        if model.engine_args.get("scale", True):
            self.scale = deviations(x, constant=np.inf)
        power = model.dist_power or 2
        self.index = NearestNeighbors(
            n_neighbors=min(model.depth(), len(x)),
            p=power,
            algorithm="brute" if power < 1 or (power == 2 and x.shape[1] > 6) else "auto",
        )
        with silenced():  # that a power below 1 gives no true metric
            self.index.fit((x - self.centre) / self.scale)
        self.shared = shared
        self.latest: tuple[Floats, tuple[Floats, Ints]] | None = None

    def nearest(self, x: Floats) -> tuple[Floats, Ints]:
        if self.latest and np.array_equal(self.latest[0], x):
            return self.latest[1]
        found = self.index.kneighbors((x[:, self.first :] - self.centre) / self.scale)
        if self.shared:
            self.latest = x, found
        return found


@dataclass(frozen=True, eq=False)
class NeighborEngine(Engine):
    search: _Search
    y: Floats
    classes: int
    k: int
    kernel: str

    def predict(self, x: Floats, offset: Floats | None) -> tuple[Floats, Floats | None]:
        (distances, rows), k = self.search.nearest(x), self.k
        reach = np.maximum(distances[:, k : k + 1], 1e-6)
        shares = np.clip(distances[:, :k] / reach, 1e-6, 1 - 1e-6)
        weights = _KERNELS[self.kernel](shares, k, len(self.search.scale))
        weights, near = weights / weights.sum(axis=1, keepdims=True), self.y[rows[:, :k]]
        if not self.classes:
            return (weights * near).sum(axis=1), None
        cells = near.astype(np.intp) + self.classes * np.arange(len(x))[:, None]
        prob = np.bincount(cells.ravel(), weights.ravel(), self.classes * len(x))
        prob = np.minimum(prob.reshape(len(x), -1), 1)
        return prob.argmax(axis=1), prob

    def native(self) -> Any:
        return self.search.index


class NearestNeighbor(Spec):
    label, stand_ins = "Nearest neighbors", {"kknn": "sklearn"}

    neighbors: int | None = count()
    weight_func: str | None = setting(check_choice, choices=tuple(_KERNELS))
    dist_power: float | None = positive()

    def check(self) -> None:
        self.check_engine_args("scale")
        check_flag(self.engine_args.get("scale", True), arg="scale")

    def depth(self) -> int:
        """How many rows to find. Which of two equally near ones is found can depend on this."""
        return max(1 << (self.neighbors or 5).bit_length(), 16)

    def family(self) -> Hashable:
        return self.all_but("neighbors", "weight_func"), self.depth()

    def train(self, sample: Sample, seed: int) -> Engine:
        return self.train_many([self], sample, seed)[0]

    def train_many(self, models: Sequence[Self], sample: Sample, seed: int) -> list[Engine]:
        check_predictors(sample)
        refuse_weights(self.title(), sample)
        counts = [model.neighbors or 5 for model in models]
        if max(counts) >= len(sample.y):
            raise ModelError(
                f"`neighbors` is {max(counts)}, but there are only {plural(len(sample.y), 'row')} "
                "to fit on.\nAsk for fewer neighbors than rows."
            )
        search = _Search(self, sample, shared=len(models) > 1)
        classes = len(sample.outcome.levels)
        return [
            NeighborEngine(search, sample.y, classes, k, model.weight_func or "optimal")
            for model, k in zip(models, counts, strict=True)
        ]


@verb
def nearest_neighbor(
    mode: str = "unknown",
    engine: str | None = None,
    neighbors: int | None = None,
    weight_func: str | None = None,
    dist_power: float | None = None,
) -> NearestNeighbor:
    """A weighted average or vote of the nearest rows, on standardised predictors, as in kknn.

    Parameters
    ----------
    neighbors : int, default 5
    weight_func : str, default "optimal"
        Or "rectangular" (equal weights), "triangular", "epanechnikov", "biweight", "triweight",
        "cos", "inv", "gaussian" or "rank".
    dist_power : float, default 2
        The power of the Minkowski distance.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins().dropna()
    >>> fit = rs.nearest_neighbor(neighbors=7).fit("species ~ bill_length_mm + body_mass_g", birds)
    >>> fit.predict(birds.tail(1))[".pred_class"].item()
    'Chinstrap'
    """
    return NearestNeighbor(
        mode, engine, neighbors=neighbors, weight_func=weight_func, dist_power=dist_power
    )
