"""Split-half analysis and its results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from resamplr import ArgumentError, Results, Workflow, note
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import check_choice, check_count, check_limit, preview, shown
from resamplr.extend.frames import Frame, Values, stack
from resamplr.extend.models import Metrics
from resamplr.extend.running import Candidate, Options, Run
from resamplr.extend.verbs import Seed, one_warning, verb
from resamplr.tensor.data.labelled import Mode
from resamplr.tensor.data.reading import Labels, TensorLike, as_tensor, check_fittable
from resamplr.tensor.fits import TensorFit, loading_columns
from resamplr.tensor.model import TensorModel, parafac, parafac2, tucker
from resamplr.tensor.solving.settings import Modes
from resamplr.tensor.stability import halving
from resamplr.tensor.stability.ceilings import saturation
from resamplr.tensor.stability.verdict import Halves

_MODELS: dict[str, Callable[..., TensorModel]] = {
    "parafac": parafac,
    "tucker": tucker,
    "parafac2": parafac2,
}


@verb
def split_half(
    x: TensorLike,
    /,
    ranks: int | Iterable[int],
    mode: str | int = 0,
    times: int | None = None,
    n_init: int | None = None,
    *,
    design: str = "paired",
    halves: Sequence[Sequence[object]] | None = None,
    strata: str | Labels | None = None,
    group: str | Labels | None = None,
    ordered: bool = False,
    model: str | TensorModel = "parafac",
    non_negative: bool | Modes | None = None,
    unimodal: Modes | None = None,
    center: Modes | None = None,
    scale: str | int | None = None,
    holdout: float | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    engine: str | None = None,
    metrics: Metrics | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> Results:
    """Fit two disjoint halves of a tensor at each rank, and see whether they agree.

    Parameters
    ----------
    x : Tensor, array or DataArray
    ranks : int or list of int
        The numbers of components to try.
    mode, times, design, strata, group, ordered
        How to cut the tensor, as in `halves`: by default 8 times, with similar slices parted.
    halves : list of pairs, optional
        Your own halves instead, as in ``[(a, b), (c, d)]``. Each lists labels, or positions if it
        is whole numbers that are not labels.
    model : {"parafac", "tucker", "parafac2"} or a model
        A model, such as ``parafac2(1, shifting="time")``, keeps all its settings but the rank.
    n_init, non_negative, unimodal, center, scale, holdout, max_iter, tol, engine
        As in `parafac`, and by default the model's. Each half learns its own centres and scales.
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
    given = {
        "n_init": n_init, "non_negative": non_negative, "unimodal": unimodal, "center": center,
        "scale": scale, "holdout": holdout, "max_iter": max_iter, "tol": tol, "engine": engine,
    }  # fmt: skip
    if not isinstance(model, TensorModel):
        model = _MODELS[check_choice(model, _MODELS, arg="model")](1)
    spec = model.update(**{name: value for name, value in given.items() if value is not None})
    x = check_fittable(as_tensor(x))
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
        if halves is None:
            rset = halving.halves(
                x,
                mode,
                times,
                design=design,
                strata=strata,
                group=group,
                ordered=ordered,
                seed=seed,
            )
        elif design != "paired" or ordered or any(v is not None for v in (times, strata, group)):
            raise ArgumentError(
                "With your own `halves`, drop `times`, `design`, `strata`, `group` and `ordered`."
            )
        else:
            rset = halving.own_halves(x, mode, halves)
        with Run(candidates, rset, Options(metrics, n_jobs=n_jobs, seed=seed)) as run:
            for text in saturation(x, x.axis(mode)):
                note(text, location="data")
            run.advance()
        return run.results()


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


@verb
def collect_starts(x: TensorFit | Results, /) -> Frame:
    """How each random start of a fit, or of each half in `split_half`, ended.

    A start is `degenerate` if its `degeneracy` is below -0.85. Its `fms_min` is the match of its
    worst component with the `best` start.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> tensor.collect_starts(tensor.parafac(3, n_init=2).fit(x, seed=1))["converged"].tolist()
    [True, True]
    """
    if isinstance(x, TensorFit):
        return x.data.frame(x.solution.starts.columns())
    if not isinstance(x, Results):
        raise ArgumentError(f"This verb needs a tensor's fit or split_half(), not {shown(x)}.")
    parts = [
        (candidate, split, half, solution.starts.columns())
        for candidate, split, pair in Halves(x).pairs
        for half, solution in enumerate(pair.solutions, 1)
    ]
    return _by_half(x, parts)


def aligned_halves(
    results: Results, rank: int | None, mode: str | int | None
) -> Iterator[tuple[int, int, int, list[Mode], list[Floats], Floats]]:
    """For each candidate, split and half: the modes, their factors, and the components' scores.

    All the splits of a candidate follow the order and signs of its first half.
    """
    halves, references = Halves(results), dict[int, list[Floats]]()
    found = [item for item in halves.pairs if rank is None or halves.ranks[item[0]] == rank]
    if not found:
        fitted = halves.ranks[results.ledger.fitted.any(axis=1)]
        raise ArgumentError(f"`rank` is {shown(rank)}, but the fitted ranks are {preview(fitted)}.")
    for candidate, split, pair in found:
        x, shared = halves.tensors[candidate], pair.shared
        wanted = [k for k, axis in enumerate(shared) if mode is None or axis == x.axis(mode)]
        if not wanted:
            raise ArgumentError(
                f"The halves share no slice of mode {shown(mode)}. Choose another `mode`."
            )
        scores, *sides = pair.following(references.setdefault(candidate, pair.matched[1]))
        modes = [x.axes[shared[k]] for k in wanted]
        for half, factors in enumerate(sides, 1):
            yield candidate, split, half, modes, [factors[k] for k in wanted], scores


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
