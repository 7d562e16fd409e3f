"""Learning curves: the same models on random training sets of growing size."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

import resamplr
from resamplr.core.arrays import Ints
from resamplr.core.checks import check_count, check_prop, plural, preview, shown, verb
from resamplr.core.data.tables import as_table, backend_of
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import chained
from resamplr.core.streams import Seed, Stream, stream_for
from resamplr.evaluation.results import Results
from resamplr.evaluation.runner import evaluate
from resamplr.evaluation.verbs import gather_candidates
from resamplr.models.weights import CaseWeights
from resamplr.splits.ids import Labels
from resamplr.splits.plans import Drawn, Draws, fits_in_memory
from resamplr.splits.rset import Rset, check_resamples

__all__ = ["LearningCurve", "learning_curve"]


class LearningCurve(Results):
    """Results whose summaries have a row for each training size; see `learning_curve`.

    Examples
    --------
    >>> import resamplr as rs
    >>> curve = rs.learning_curve(rs.datasets.ames(), rs.linear_reg(), "Sale_Price ~ Lot_Area")
    >>> list(curve.collect_metrics())[:3]
    ['prop', 'n_analysis', '.metric']
    """

    autoplot = chained(lambda: resamplr.plots.plot_learning_curve)


@verb
def learning_curve(
    data: Any,
    /,
    object: Any = None,
    preprocessor: Any = None,
    *,
    props: Iterable[float] | float = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    times: int = 25,
    metrics: Any = None,
    case_weights: str | CaseWeights | None = None,
    extract: Callable[[Any], Any] | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> LearningCurve:
    """Fit on random training sets of several sizes, and score on the remaining rows.

    The frame and the workflow, the `workflow_set`, or the model and its formula may come in any
    order. All the models share each split. Results gain the columns `prop` and `n_analysis`.

    Parameters
    ----------
    props : list of float, default 0.1 to 0.9
        The training shares. Each takes ``round(n * prop)`` rows.
    times : int, default 25
        The splits for each share.
    metrics, case_weights, extract, n_jobs
        As in `fit_resamples`.
    seed : int or numpy.random.Generator, optional
        An integer gives the rows of R's ``sample(n, size)``, called `times` times for each share.

    Examples
    --------
    >>> import resamplr as rs
    >>> flow = rs.workflow("Sale_Price ~ Gr_Liv_Area", rs.linear_reg())
    >>> curve = rs.learning_curve(rs.datasets.ames(), flow, props=[0.01, 0.5], times=5, seed=3)
    >>> curve.collect_metrics()[["prop", "n_analysis", ".metric", "n"]]
       prop  n_analysis .metric  n
    0  0.01          29    rmse  5
    1  0.01          29     rsq  5
    2  0.50        1465    rmse  5
    3  0.50        1465     rsq  5
    """
    parts = [data, object, preprocessor]
    frames = [part for part in parts if backend_of(part)]
    if len(frames) != 1:
        given = " and ".join(shown(part) for part in parts if part is not None)
        raise ArgumentError(
            f"learning_curve() needs one frame, which it splits by itself, but was given {given}."
        )
    table, times = as_table(frames[0]), check_count(times, arg="times")
    candidates = gather_candidates([part for part in parts if part is not frames[0]], case_weights)
    shares, distinct = _sizes(props, table.n)
    check_resamples(count := times * len(distinct))
    stream, sizes = stream_for(seed), np.repeat(distinct, times)
    keep = fits_in_memory(int(sizes.sum()), table.n)
    draws = Draws(partial(_draw, table.n, sizes), count, stream, bound=table.n, keep=keep)
    rset: Rset[Any] = Rset(
        table,
        Drawn([draws], count, table.n, replace=False),
        {"id": Labels(np.arange(count) % times, "Resample", times)},
        f"A learning curve with {plural(times, 'resample')} of each size",
    )
    results = evaluate(
        candidates,
        rset,
        metrics=metrics,
        extract=extract,
        n_jobs=n_jobs,
        seed=stream,
        split_labels={"prop": np.repeat(shares, times), "n_analysis": sizes},
    )
    return LearningCurve(**vars(results))


def _sizes(props: Any, n: int) -> tuple[list[float], list[int]]:
    listed = props if isinstance(props, Iterable) and not isinstance(props, str) else [props]
    # Rounding undoes the error of arange(), whose 0.30000000000000004 no filter would match.
    shares = [round(check_prop(prop, arg="props"), 12) for prop in listed]
    if not shares or len(set(shares)) < len(shares):
        raise ArgumentError(
            f"`props` must hold distinct shares such as [0.1, 0.5], not [{preview(shares)}]."
        )
    sizes = [round(n * prop) for prop in shares]
    for prop, size in zip(shares, sizes, strict=True):
        if size in (0, n):
            raise ArgumentError(
                f"`props` has {prop:g}, which leaves none of the {n:,} rows to "
                f"{'score' if size else 'fit'} on.\nUse shares nearer to 0.5."
            )
    return shares, sizes


def _draw(n: int, sizes: Ints, stream: Stream, i: int) -> Ints:
    return stream.sample(n, int(sizes[i]))
