"""Tucker and PARAFAC2, which tensorly fits. It reads the cells under a mask, so they hold zeros."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from resamplr import ArgumentError, DataError
from resamplr.extend.arrays import Bools, Floats
from resamplr.extend.checks import check_count, shown
from resamplr.tensor.data.labelled import Tensor, other_axes
from resamplr.tensor.solving.contractions import expand
from resamplr.tensor.solving.factors import Factors, unit_columns
from resamplr.tensor.solving.settings import Settings
from resamplr.tensor.solving.solutions import Solution, Starts

_EMPTY = 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class TuckerSolution(Solution):
    """Orthonormal factors and their `core`. Only the space that each factor spans is unique."""

    core: Floats = field(repr=False)

    def array(self) -> Floats:
        return expand(self.core, self.model.factors)

    def engine(self) -> object:
        from tensorly.tucker_tensor import TuckerTensor

        return TuckerTensor((self.core.copy(), [factor.copy() for factor in self.model.factors]))

    @staticmethod
    def align(
        reference: Sequence[Floats], factors: Sequence[Floats], seen: Floats | None = None
    ) -> tuple[Floats, list[Floats]]:
        """The cosines of the principal angles, multiplied over the modes, and `factors` rotated.

        Factors that fill all their modes would agree whatever the data, so they score 0.
        """
        scores, turned, telling = np.ones(max(f.shape[1] for f in factors)), [], False
        for one, other in zip(reference, factors, strict=True):
            shared = ~np.isnan(one[:, 0] + other[:, 0])
            bases = [np.linalg.qr(side[shared])[0] for side in (one, other)]
            cosines = np.linalg.svd(bases[0].T @ bases[1], compute_uv=False)
            scores[len(scores) - len(cosines) :] *= np.minimum(cosines, 1)
            left, _, right = np.linalg.svd(other[shared].T @ one[shared])
            turned.append(other @ left @ right)
            telling |= one.shape[1] < shared.sum()
        return scores * telling, turned


@dataclass(frozen=True, eq=False, repr=False)
class TuckerSettings(Settings):
    """The settings of a Tucker model; see `tucker`."""

    def title(self) -> str:
        return "Tucker"

    def largest_rank(self) -> int:
        ranks = self.rank if isinstance(self.rank, tuple) and self.rank else [self.rank]
        return max(check_count(rank, arg="rank") for rank in ranks)

    def solve(
        self, x: Tensor, unit: Floats, observed: Bools | None, size: float, seed: int
    ) -> Solution:
        from tensorly.decomposition import tucker

        if isinstance(self.rank, tuple) and len(self.rank) != unit.ndim:
            raise ArgumentError(
                f"`rank` is {shown(self.rank)}, but the tensor has {unit.ndim} modes.\n"
                "Give one number, or one for each mode."
            )
        ranks = np.minimum(self.rank, unit.shape).tolist()
        ranks = [min(rank, math.prod(ranks) // rank) for rank in ranks]  # no core can use more
        mask = None if observed is None else observed.astype(float)
        options = {"n_iter_max": self.max_iter, "tol": self.tol, "mask": mask}
        ends, paths = zip(
            *(
                tucker(unit, ranks, init="random" if k else "svd", random_state=start,
                       return_errors=True, **options)
                for k, start in enumerate(_seeds(seed, self.n_init))
            ),
            strict=True,
        )  # fmt: skip
        errors = np.array([_error(unit, expand(*end), observed) for end in ends])
        core, factors = ends[errors.argmin()]
        worst = np.array([TuckerSolution.align(factors, end[1])[0].min() for end in ends])
        steps = np.array([len(path) for path in paths])
        starts = Starts(errors, steps, steps < self.max_iter, np.full(len(ends), np.nan), worst)
        weights = [np.sqrt((core**2).sum(other_axes(k, core.ndim))) for k in range(core.ndim)]
        identified = min(map(np.min, weights)) > _EMPTY
        model = Factors(size * max(weights, key=len), list(factors))
        return TuckerSolution(model, starts, bool(identified), core=size * core)


@dataclass(frozen=True, eq=False, kw_only=True)
class Parafac2Solution(Solution):
    """`profiles` holds each slice's own loadings in the shifting mode, and `model` their mean.

    `order` lists the modes: of the slices, the shifting one, and the one that the slices share.
    """

    profiles: Floats = field(repr=False)
    order: tuple[int, int, int]

    @property
    def loose(self) -> tuple[int, ...]:
        return (self.order[1],)

    def array(self) -> Floats:
        scores, mean, shared = (self.model.factors[k] for k in self.order)
        profiles = np.where(np.isnan(mean), np.nan, self.profiles)
        values = (profiles * (scores * self.model.weights)[:, None]) @ shared.T
        return values.transpose(np.argsort(self.order))

    def engine(self) -> object:
        from tensorly.parafac2_tensor import Parafac2Tensor

        scores, _, shared = (self.model.factors[k].copy() for k in self.order)
        left, sizes, right = np.linalg.svd(self.profiles, full_matrices=False)
        blueprint = right[0].T * sizes[0] @ right[0]
        return Parafac2Tensor(
            (self.model.weights.copy(), [scores, blueprint, shared], list(left @ right))
        )


@dataclass(frozen=True, eq=False, repr=False)
class Parafac2Settings(Settings):
    """The settings of a PARAFAC2 model; see `parafac2`."""

    shifting: str | int

    def title(self) -> str:
        return "PARAFAC2"

    def solve(
        self, x: Tensor, unit: Floats, observed: Bools | None, size: float, seed: int
    ) -> Solution:
        from tensorly.decomposition import parafac2
        from tensorly.parafac2_tensor import apply_parafac2_projections

        if unit.ndim != 3:
            raise DataError(f"PARAFAC2 needs three modes, but the tensor has {unit.ndim}.")
        shifting = x.axis(self.shifting, arg="shifting")
        first, last = other_axes(shifting, 3)
        order = first, shifting, last
        unit, observed = (
            unit.transpose(order),
            None if observed is None else observed.transpose(order),
        )
        if self.rank > min(unit.shape[1:]):
            raise ArgumentError(
                f"`rank` is {self.rank}, but PARAFAC2 can have no more components than "
                f"{x.modes[shifting]!r} and {x.modes[last]!r} have slices: {min(unit.shape[1:])}."
            )

        def run(rank: int, start: int) -> tuple[list[Floats], float, int]:
            mask = {} if observed is None else {"mask": list(observed.astype(float))}
            # Scores that start and stay positive cannot trade signs with a slice's own profiles.
            found, path = parafac2(
                list(unit.copy()), rank, self.max_iter, tol=self.tol, nn_modes=[0],
                n_iter_parafac=1, linesearch=False, random_state=start, return_errors=True, **mask,
            )  # fmt: skip
            weights, (scores, profiles, shared) = apply_parafac2_projections(found)
            scores, profiles = scores * weights, np.array(profiles)
            error = _error(unit, (profiles * scores[:, None]) @ shared.T, observed)
            return [scores, profiles, shared], error, len(path)

        seeds = _seeds(seed, self.n_init)
        ends, *counts = zip(*(run(int(self.rank), start) for start in seeds), strict=True)
        errors, steps = map(np.array, counts)
        a, b, c = map(np.array, zip(*ends, strict=True))
        unfolded = [(a[:, :, None] * b).reshape(len(a), -1, self.rank).mT, c.mT]
        starts = Starts.of(unfolded, errors, steps, steps < self.max_iter)
        scores, profiles, shared = ends[errors.argmin()]
        lengths = np.linalg.norm(profiles[0], axis=0)
        weights = lengths * np.linalg.norm(scores, axis=0) * np.linalg.norm(shared, axis=0)
        ranked = np.argsort(-weights, kind="stable")
        signs = np.where((shared * np.abs(shared)).sum(axis=0) < 0, -1, 1)
        profiles = (profiles * signs / np.where(lengths > 0, lengths, 1))[:, :, ranked]
        scores, shared = (unit_columns(factor)[:, ranked] for factor in (scores, shared * signs))
        factors = [(scores, profiles.mean(axis=0), shared)[k] for k in np.argsort(order)]
        identified = weights.min() > _EMPTY and not self.is_surplus(
            errors.min(), lambda: min(run(self.rank - 1, start)[1] for start in seeds)
        )
        model = Factors(size * weights[ranked], factors)
        return Parafac2Solution(model, starts, bool(identified), profiles=profiles, order=order)


def _error(unit: Floats, fitted: Floats, observed: Bools | None) -> float:
    return float(np.linalg.norm((unit - fitted) * (1 if observed is None else observed)))


def _seeds(seed: int, count: int) -> list[int]:
    return np.random.default_rng(seed).integers(2**31, size=count).tolist()
