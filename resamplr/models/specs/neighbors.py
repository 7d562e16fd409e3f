"""Nearest neighbours, weighted by kknn's kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import check_choice, check_flag, plural, verb
from resamplr.core.errors import ModelError
from resamplr.core.least_squares import deviations
from resamplr.core.notes import silenced
from resamplr.formula.design import Needs
from resamplr.models.engine import Engine, Estimator
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Rows, Sample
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


@dataclass(frozen=True, eq=False)
class _Search:
    """An index of the training rows, less `centre` and over `scale`."""

    index: Estimator
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, x: Floats, depth: int, power: float, scaled: bool) -> Self:
        from sklearn.neighbors import NearestNeighbors

        centre = x.mean(axis=0)
        scale = deviations(x, constant=np.inf) if scaled else np.ones(x.shape[1])
        algorithm = "brute" if power < 1 or (power == 2 and x.shape[1] > 6) else "auto"
        index = NearestNeighbors(n_neighbors=min(depth, len(x)), p=power, algorithm=algorithm)
        with silenced():  # that a power below 1 gives no true metric
            return cls(index.fit((x - centre) / scale), centre, scale)

    def nearest(self, new: Rows) -> tuple[Floats, Ints]:
        return self.index.kneighbors((new.design.predictors - self.centre) / self.scale)


@dataclass(frozen=True, eq=False)
class NeighborEngine(Engine):
    search: _Search
    y: Floats
    classes: int
    k: int
    kernel: str

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        search, k, n = self.search, self.k, len(new.design.rows)
        distances, rows = new.shared(
            f"nearest {search.index.n_neighbors}", lambda: search.nearest(new), search
        )
        reach = np.maximum(distances[:, k : k + 1], 1e-6)
        shares = np.clip(distances[:, :k] / reach, 1e-6, 1 - 1e-6)
        weights = _KERNELS[self.kernel](shares, k, len(self.search.scale))
        weights, near = weights / weights.sum(axis=1, keepdims=True), self.y[rows[:, :k]]
        if not self.classes:
            return (weights * near).sum(axis=1), None
        cells = near.astype(np.intp) + self.classes * np.arange(n)[:, None]
        prob = np.bincount(cells.ravel(), weights.ravel(), self.classes * n)
        prob = np.minimum(prob.reshape(n, -1), 1)
        return prob.argmax(axis=1), prob

    def native(self, sample: Sample | None) -> Estimator:
        return self.search.index


class NearestNeighbor(Spec):
    label = "Nearest neighbors"

    neighbors: int | None = count()
    weight_func: str | None = setting(check_choice, choices=tuple(_KERNELS))
    dist_power: float | None = positive()


@add_engine(NearestNeighbor)
class Neighbors(EngineSpec[NearestNeighbor]):
    name, r_names, options, needs = "sklearn", ("kknn",), ("scale",), Needs(weights=False)
    arguments = dict.fromkeys(["neighbors", "weight_func", "dist_power"])
    submodels = ("neighbors", "weight_func")

    def check(self, model: NearestNeighbor) -> None:
        check_flag(model.engine_args.get("scale", True), arg="scale")

    def train(self, model: NearestNeighbor, sample: Sample, seed: int) -> Engine:
        sample.check_predictors()
        if (k := model.neighbors or 5) >= len(sample.y):
            raise ModelError(
                f"`neighbors` is {k}, but there are only {plural(len(sample.y), 'row')} "
                "to fit on.\nAsk for fewer neighbors than rows."
            )
        # Which of two equally near rows is found can depend on the depth, so `k` alone sets it.
        depth = max(1 << k.bit_length(), 16)
        asked = depth, model.dist_power or 2, model.engine_args.get("scale", True)
        x = sample.design.predictors
        search = sample.shared(f"search {depth}", lambda: _Search.learn(x, *asked), *asked)
        kernel = model.weight_func or "optimal"
        return NeighborEngine(search, sample.y, len(sample.outcome.levels), k, kernel)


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
    return NearestNeighbor(**locals())
