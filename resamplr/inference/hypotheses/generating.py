"""Replicates of the rows: bootstrapped, permuted, or drawn from given shares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from resamplr.core.arrays import CACHE_CELLS, Array, Floats, Ints
from resamplr.core.checks import check_choice, check_count, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.limits import check_limit
from resamplr.core.notes import note
from resamplr.core.streams import Seed, Stream, stream_for
from resamplr.inference.hypotheses.specifying import Batch, Specification, check_specification
from resamplr.splits.plans import Draws, fits_in_memory

__all__ = ["generate"]

_TYPES = ("bootstrap", "permute", "draw", "simulate")


@verb
def generate(
    x: Specification[FrameT],
    /,
    reps: int = 1,
    type: str | None = None,
    variables: str | None = None,
    *,
    seed: Seed = None,
) -> Specification[FrameT]:
    """Draw replicates of the rows, in which any null hypothesis is true.

    Parameters
    ----------
    reps : int, default 1
    type : {"bootstrap", "permute", "draw"}, optional
        By default "permute" under independence, "draw" under a null with `p`, and else "bootstrap".
    variables : str, optional
        The variable to permute; by default the response.
    seed : int or numpy.random.Generator, optional
        An integer gives the replicates that R gives after ``set.seed(seed)``.

    Examples
    --------
    >>> import resamplr as rs
    >>> years = rs.specify(rs.datasets.ames(), response="Year_Built")
    >>> years.generate(200, "bootstrap", seed=1).calculate("mean").shape
    (200, 2)
    """
    check_specification(x, before="generate")
    reps, n = check_count(reps, arg="reps"), len(x.response)
    check_limit("resamples", reps, what="These replicates", fix="Lower `reps`")
    type, names = _checked_type(x, type), list(x.variables)
    if variables is not None and type != "permute":
        raise ArgumentError(f'`variables` is for type="permute", not {type!r}. Leave it out.')
    moved = 0 if variables is None else names.index(check_choice(variables, names, arg="variables"))
    stream, pools = stream_for(seed), [column.values for column in x.variables.values()]
    chosen = [k == moved for k in range(len(pools))]
    if type == "bootstrap":
        pools[0], chosen = _under_null(x), [True] * len(pools)
        draw = partial(_bootstrapped, n)
    elif type == "permute" and x.null == "independence":
        stream.expect(reps * n)
        draw = partial(_permuted, n)
    elif type == "permute":
        pools[0] = np.append(-pools[0], pools[0])
        draw = partial(_signed, n)
    else:
        assert x.shares is not None
        pools[0] = np.array(list(dict.fromkeys([*pools[0].tolist(), *range(len(x.shares))])))
        draw = partial(_weighted, x.shares[pools[0]], n)
    step, bound = -(-CACHE_CELLS // n), len(pools[0])
    count, keep = -(-reps // step), fits_in_memory(reps * n, bound)
    draws = Draws(partial(_batch, draw, step, reps), count, stream, bound=bound, keep=keep)
    return replace(x, replicates=_Drawn(reps, count, draws, tuple(pools), tuple(chosen)))


@dataclass(frozen=True, eq=False)
class _Drawn:
    """`count` batches of positions in the `pools` of the `chosen` variables. Others stay put."""

    reps: int
    count: int
    draws: Draws
    pools: tuple[Array, ...]
    chosen: tuple[bool, ...]

    def batches(self) -> Iterator[Batch]:
        for k in range(self.count):
            rows = self.draws[k].astype(np.intp)
            yield [
                pool[rows] if moved else np.broadcast_to(pool, rows.shape)
                for pool, moved in zip(self.pools, self.chosen, strict=True)
            ]


def _checked_type(x: Specification, given: str | None) -> str:
    usual = "permute" if x.null and x.null != "point" else "bootstrap"
    usual = usual if x.shares is None else "draw"
    if given is None:
        return usual
    type = check_choice(given, _TYPES, arg="type").replace("simulate", "draw")
    if type == "bootstrap" != usual:
        note(
            "A bootstrap ignores this null hypothesis, so its replicates suit an interval and not "
            f"a p-value. For a test, write type={usual!r}."
        )
    elif type != usual:
        null = '"independence"' if type == "permute" else '"point", p=...'
        raise ArgumentError(
            f"type={given!r} needs hypothesize({null}) first.\nAdd that, or write type={usual!r}."
        )
    return type


def _under_null(x: Specification) -> Array:
    """The response, moved or stretched to have the parameter of a point null."""
    y = x.response.values
    if "mu" in x.params:
        return y - y.mean() + x.params["mu"]
    if "med" in x.params:
        return y - np.median(y) + x.params["med"]
    if "sigma" in x.params:
        if not np.ptp(y):
            raise DataError("The response is constant, so it cannot be stretched to `sigma`.")
        return y.mean() + (y - y.mean()) * (x.params["sigma"] / y.std())
    return y


def _batch(draw: partial[Ints], step: int, reps: int, stream: Stream, k: int) -> Ints:
    return draw(min(step, reps - k * step), stream)


def _bootstrapped(n: int, count: int, stream: Stream) -> Ints:
    return stream.integers(n, count * n).reshape(count, n)


def _permuted(n: int, count: int, stream: Stream) -> Ints:
    rows = np.arange(n)
    return np.array([stream.shuffle(rows) for _ in range(count)])


def _signed(n: int, count: int, stream: Stream) -> Ints:
    return _weighted(np.array([0.5, 0.5]), n, count, stream) * n + np.arange(n)


def _weighted(shares: Floats, n: int, count: int, stream: Stream) -> Ints:
    """R's ``sample(prob = shares, replace = TRUE)``, for fewer than 200 shares."""
    order = _largest_first(shares.tolist())
    bounds = np.cumsum(shares[order] / shares.sum())[:-1]
    return order[bounds.searchsorted(stream.uniform(count * n))].reshape(count, n)


def _largest_first(shares: list[float]) -> Ints:
    """By a heapsort, since R's draws depend on the order in which that leaves equal shares."""
    heap = list(range(len(shares)))

    def sink(place: int, end: int) -> None:
        while (child := 2 * place + 1) < end:
            child += child + 1 < end and shares[heap[child + 1]] < shares[heap[child]]
            if shares[heap[place]] <= shares[heap[child]]:
                return
            heap[place], heap[child], place = heap[child], heap[place], child

    for place in reversed(range(len(heap) // 2)):
        sink(place, len(heap))
    for end in reversed(range(1, len(heap))):
        heap[0], heap[end] = heap[end], heap[0]
        sink(0, end)
    return np.array(heap)
