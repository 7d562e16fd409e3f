"""Split-half analysis, and the choice of a rank from it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import resamplr
from resamplr import ArgumentError, ModelError, Results, Workflow, note
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import check_count, check_limit, check_number, preview, shown
from resamplr.extend.frames import Frame, Values, stack
from resamplr.extend.models import Metrics
from resamplr.extend.running import Candidate, Options, check_results, evaluate
from resamplr.extend.verbs import Seed, Summary, chained, one_warning, verb
from resamplr.tensor.data.labelled import Mode, Tensor, other_axes
from resamplr.tensor.data.reading import Labels, TensorLike, as_tensor
from resamplr.tensor.fits import loading_columns
from resamplr.tensor.halving import halves
from resamplr.tensor.metrics import Pair, Replication
from resamplr.tensor.model import parafac
from resamplr.tensor.solving.settings import Modes
from resamplr.tensor.solving.solutions import DEGENERATE

THRESHOLD = 0.9


@verb
def split_half(
    x: TensorLike,
    /,
    ranks: int | Iterable[int],
    mode: str | int = 0,
    times: int = 1,
    n_init: int = 10,
    *,
    strata: str | Labels | None = None,
    group: str | Labels | None = None,
    ordered: bool = False,
    non_negative: bool | Modes = False,
    center: Modes | None = None,
    scale: str | int | None = None,
    holdout: float | None = None,
    max_iter: int = 2000,
    tol: float = 1e-8,
    engine: str = "batched",
    metrics: Metrics | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> "SplitHalfResults":
    """Fit two disjoint halves of a tensor at each rank, and see whether they agree.

    Parameters
    ----------
    x : Tensor, array or DataArray
    ranks : int or list of int
        The numbers of components to try.
    mode, times, strata, group, ordered
        How to cut the tensor, as in `halves`.
    n_init, non_negative, center, scale, holdout, max_iter, tol, engine
        As in `parafac`. Each half learns its own centres and scales.
    metrics : Metric or list, optional
        Some of `tensor.metrics`. By default all of them, and `cv_rmse` only with `holdout`.
    n_jobs : int, optional
        Worker processes, as in joblib. The results do not depend on it.
    seed : int or numpy.random.Generator, optional
        For the halves and the starts.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((12, 14, 16), rank=2, seed=1)
    >>> tensor.split_half(x, ranks=range(1, 4), mode=1, seed=1).select_rank()
    2
    """
    x = as_tensor(x)
    spec = parafac(
        1,
        n_init,
        non_negative=non_negative,
        center=center,
        scale=scale,
        holdout=holdout,
        max_iter=max_iter,
        tol=tol,
        engine=engine,
    )
    tried = _check_ranks(ranks)
    candidates = [
        Candidate(
            Workflow(x, spec.update(rank=rank)),
            {"rank": rank},
            f"pre0_mod{k:0{len(str(len(tried)))}d}_post0",
        )
        for k, rank in enumerate(tried, 1)
    ]
    with one_warning():
        rset = halves(x, mode, times, strata=strata, group=group, ordered=ordered, seed=seed)
        options = Options(metrics, n_jobs=n_jobs, seed=seed)
        return SplitHalfResults(**vars(evaluate(candidates, rset, options)))


def _check_ranks(ranks: int | Iterable[int]) -> list[int]:
    listed = ranks if isinstance(ranks, Iterable) and not isinstance(ranks, str) else [ranks]
    tried: set[int] = set()
    for rank in listed:
        tried.add(rank := check_count(rank, arg="ranks"))
        check_limit("terms", rank, what="The largest model", fix="Lower `ranks`")
    if not tried:
        raise ArgumentError(
            f"`ranks` is empty: {shown(list(listed))}. Write, for example, ranks=range(1, 6)."
        )
    return sorted(tried)


@verb
def select_rank(results: Results, /, threshold: float = THRESHOLD) -> int:
    """The largest rank whose `fms_min`, averaged over the splits, is above `threshold`.

    Lower ranks may be unstable, since they must choose among the real components. A split with no
    score counts as 0. If no rank passes, this raises a `ModelError`.

    Parameters
    ----------
    results : Results
        From `split_half`, or from `tune_grid` on `halves`.
    threshold : float, default 0.9

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((12, 14, 16), rank=3, seed=1)
    >>> tensor.select_rank(x.split_half(range(1, 5), seed=1), threshold=0.95)
    3
    """
    threshold = check_number(threshold, arg="threshold", minimum=0, maximum=1)
    ranks, (splits, *_) = ranks_of(results), results.split_groups()
    worst = np.zeros((len(ranks), len(results.rset)))
    lowest = np.ones(len(ranks))
    for candidate, split, pair in pairs_of(results):
        worst[candidate, split] = pair.matched[0].min() * pair.identified
        lowest[candidate] = min(lowest[candidate], *(s.degeneracy for s in pair.solutions))
    scores = worst[:, splits].mean(axis=1)
    if not (stable := scores > threshold).any():
        raise ModelError(
            f"No rank is stable: the best fms_min is {scores.max():.3f}, at rank "
            f"{ranks[scores.argmax()]}, which is not above {threshold:g}.\nTry other ranks, look "
            "for outliers, or lower `threshold`."
        )
    rank = int(ranks[stable].max())
    with one_warning():
        if rank == ranks.max() > ranks.min():
            note(f"Rank {rank} is stable and is the largest that was tried. Try higher ranks too.")
        if lowest[stable & (ranks == rank)].max() < DEGENERATE:
            note(
                f"Rank {rank} is stable, but degenerate in some half: two components cancel each "
                "other."
            )
    return rank


@verb
def collect_loadings(
    results: Results, /, rank: int | None = None, mode: str | int | None = None
) -> Frame:
    """Both halves' loadings in the modes that were not split, aligned in order and sign.

    Each row has its component's match score `fms`. With one `mode`, the labels keep their type.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((12, 14, 16), rank=2, seed=1)
    >>> list(x.split_half(2, seed=1).collect_loadings(rank=2))
    ['rank', 'id', 'half', 'mode', 'label', 'component', 'loading', 'fms']
    """
    parts = []
    for candidate, split, half, modes, factors, scores in aligned_halves(results, rank, mode):
        columns = loading_columns(modes, factors)
        parts.append((candidate, split, half, columns | {"fms": scores[columns["component"] - 1]}))
    return _by_half(results, parts)


class SplitHalfResults(Results):
    """The results of `split_half`, with the usual `collect_*` verbs and a few of their own."""

    select_rank = select_rank
    collect_loadings = collect_loadings
    autoplot = chained(lambda: resamplr.tensor.plots.plot_halves)

    @verb
    def collect_starts(self) -> Frame:
        """How each random start of each half ended."""
        parts = [
            (candidate, split, half, solution.starts.columns())
            for candidate, split, pair in pairs_of(self)
            for half, solution in enumerate(pair.solutions, 1)
        ]
        return _by_half(self, parts)

    def _summary(self) -> Summary:
        means = self.summaries()[0][:, 0]
        scores = {metric.name: means[:, m].round(3) for m, metric in enumerate(self.metrics)}
        return Summary(super()._summary().title, {"rank": ranks_of(self), **scores})


def ranks_of(results: Results) -> Ints:
    """Each candidate's rank, if the results are of a tensor's halves."""
    flows: list[Any] = [candidate.workflow for candidate in check_results(results).candidates]
    if not all(isinstance(flow.preprocessor, Tensor) for flow in flows):
        raise ArgumentError(
            "This verb needs the results of split_half(), or of parafac() on x.halves()."
        )
    return np.array([int(flow.model.rank) for flow in flows])


def pairs_of(results: Results) -> Iterator[tuple[int, int, Pair]]:
    """The two solutions for each candidate on each split that could be fitted."""
    for candidate in range(len(results.candidates)):
        for block in sorted(results.blocks(candidate), key=lambda block: block.splits[0]):
            assert isinstance(block.prediction, Replication) and block.prediction.pair
            yield candidate, int(block.splits[0]), block.prediction.pair


def aligned_halves(
    results: Results, rank: int | None, mode: str | int | None
) -> Iterator[tuple[int, int, int, list[Mode], list[Floats], Floats]]:
    """For each candidate, split and half: the modes, their factors, and the components' scores.

    All the splits of a candidate follow the order and signs of its first half.
    """
    ranks, references = ranks_of(results), dict[int, list[Floats]]()
    found = [item for item in pairs_of(results) if rank is None or ranks[item[0]] == rank]
    if not found:
        fitted = ranks[results.ledger.fitted.any(axis=1)]
        raise ArgumentError(f"`rank` is {shown(rank)}, but the fitted ranks are {preview(fitted)}.")
    for candidate, split, pair in found:
        x: Any = results.candidates[candidate].workflow.preprocessor
        shared = other_axes(pair.axis, len(x.axes))
        wanted = [k for k, axis in enumerate(shared) if mode is None or axis == x.axis(mode)]
        if not wanted:
            raise ArgumentError(
                f"The halves share no slice of mode {shown(mode)}. Choose another `mode`."
            )
        scores, *sides = pair.following(references.setdefault(candidate, pair.matched[1]))
        for half, factors in enumerate(sides, 1):
            yield (
                candidate,
                split,
                half,
                [x.axes[shared[k]] for k in wanted],
                [factors[k] for k in wanted],
                scores,
            )


def _by_half(
    results: Results, parts: Sequence[tuple[int, int, int, Mapping[str, Values]]]
) -> Frame:
    """Stack tables under the candidate, split and half that each comes from."""
    sizes = [len(next(iter(columns.values()))) for *_, columns in parts]
    candidates, splits, half = np.repeat([part[:3] for part in parts], sizes, axis=0).T
    keys: dict[str, Values] = results.label_columns(candidates) | results.split_columns(splits)
    return results.rset.table.frame(
        keys | {"half": half} | stack([part[3] for part in parts], sizes)
    )
