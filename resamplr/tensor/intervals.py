"""Bootstrap intervals for loadings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import resamplr
from resamplr import Rset, Split, note
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import check_count, check_limit, check_prop
from resamplr.extend.frames import Frame
from resamplr.extend.running import apply_to_splits
from resamplr.extend.verbs import Seed, fit_seed, one_warning, verb
from resamplr.tensor.data.labelled import other_axes
from resamplr.tensor.data.reading import Labels
from resamplr.tensor.fits import ParafacFit, check_fit, loading_columns
from resamplr.tensor.solving.factors import align, seen_by
from resamplr.tensor.stability.halving import slice_frame
from resamplr.tensor.stability.verdict import THRESHOLD


@dataclass(frozen=True, eq=False)
class _Refit:
    """Fits a resample afresh, and lines its components up with those of the whole tensor."""

    fit: ParafacFit
    axis: int
    seed: int

    def __call__(self, split: Split) -> tuple[Floats, bool]:
        x, shared = self.fit.data, other_axes(self.axis, len(self.fit.data.axes))
        solution = self.fit.spec.decompose(x.take(self.axis, split.in_id), self.seed)[1]
        whole, drawn = ([s.model.factors[k] for k in shared] for s in (self.fit.solution, solution))
        scores, factors = align(whole, drawn, seen_by([x.values], [self.axis]))
        loadings = np.concatenate([factor.T.ravel() for factor in factors])
        return loadings, scores.min() > THRESHOLD and not solution.remarks()


@verb
def int_loadings(
    fit: ParafacFit,
    /,
    mode: str | int = 0,
    times: int = 200,
    alpha: float = 0.05,
    *,
    strata: str | Labels | None = None,
    group: str | Labels | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> Frame:
    """Percentile intervals for the loadings of the other modes, by resampling the slices of `mode`.

    Each bootstrap is centred, scaled and fitted as the whole tensor was, and its components are
    then matched in order and sign to those of `fit`.

    Parameters
    ----------
    times : int, default 200
        How many bootstraps.
    alpha : float, default 0.05
        The share of the bootstraps that falls outside an interval.
    mode, strata, group, n_jobs, seed
        As in `split_half`.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((20, 6, 7), rank=2, seed=1)
    >>> list(tensor.parafac(2, n_init=2).fit(x, seed=1).int_loadings(mode=0, times=40, seed=1))
    ['mode', 'label', 'component', '.lower', '.estimate', '.upper', '.alpha', '.method']
    """
    from resamplr.extend.tails import interval_columns, percentile_limits

    x, alpha = check_fit(fit, ParafacFit).data, check_prop(alpha, arg="alpha")
    times = check_count(times, arg="times", minimum=2)
    axis = x.axis(mode)
    shared = other_axes(axis, len(x.axes))
    columns = loading_columns(
        [x.axes[k] for k in shared], [fit.solution.model.factors[k] for k in shared]
    )
    estimates = columns.pop("loading")
    check_limit("cells", times * len(estimates), what="These bootstraps", fix="Lower `times`")
    data, names = slice_frame(x, x.axes[axis], strata=strata, group=group)
    scheme: Callable[..., Rset] = (
        resamplr.bootstraps if group is None else resamplr.group_bootstraps
    )
    with one_warning():
        boots = scheme(data, times=times, **names, seed=seed)
        draws = apply_to_splits(boots, _Refit(fit, axis, fit_seed(seed)), n_jobs)
        if unsound := sum(not sound for _, sound in draws):
            note(
                f"In {unsound:,} of {times:,} bootstraps a component was not found again, or the "
                "fit was faulty. The intervals include them; the rank may be too high."
            )
        if times * alpha < 2:
            note(f"{times:,} bootstraps are too few for alpha={alpha:g}. Raise `times`.")
    limits = percentile_limits(np.array([loadings for loadings, _ in draws]), alpha)
    return x.frame(columns | interval_columns(limits, estimates, alpha))
