"""Learning curves: the same models on random training sets of growing size."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import check_count, check_flag, check_prop, plural, preview, shown, verb
from resamplr.core.data.frames import FrameT
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import backend_of
from resamplr.core.errors import ArgumentError
from resamplr.core.streams import Seed, Stream, stream_for
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.jobs import Extract
from resamplr.evaluation.running.run import Options, evaluate
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metrics
from resamplr.splits.ids import Labels
from resamplr.splits.plans import Drawn, Draws, Plan, fits_in_memory
from resamplr.splits.rset import Rset, check_resamples
from resamplr.workflows.candidates import gather_candidates
from resamplr.workflows.sets import Part

__all__ = ["learning_curve"]


@verb
def learning_curve(
    data: FrameT | Part,
    /,
    object: Part | FrameT = None,
    preprocessor: Part | FrameT = None,
    *,
    props: Iterable[float] | float = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    times: int = 25,
    training: bool = False,
    metrics: Metrics | None = None,
    case_weights: str | CaseWeights | None = None,
    extract: Extract | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
) -> Results[FrameT]:
    """Fit on random training sets of several sizes, and score on the remaining rows.

    The frame and the workflow, the `workflow_set`, or the model and its formula may come in any
    order. All the models share each split, and are scored on the rows that all of them predict.
    Results gain the columns `prop` and `n_analysis`.

    Parameters
    ----------
    props : list of float, default 0.1 to 0.9
        The training shares. Each takes ``round(n * prop)`` rows.
    times : int, default 25
        The splits for each share.
    training : bool, default False
        Also score on the rows that were fitted on, which takes a second fit of each split. Results
        gain the column `training`, and `autoplot` draws those scores dashed. The gap between the
        two curves is the overfitting.
    metrics, case_weights, extract, n_jobs, event_level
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
    parts: list[Any] = [data, object, preprocessor]
    frames = [part for part in parts if backend_of(part)]
    if len(frames) != 1:
        given = " and ".join(shown(part) for part in parts if part is not None)
        raise ArgumentError(
            f"learning_curve() needs one frame, which it splits by itself, but was given {given}."
        )
    table, times = snapshot(frames[0], trim=True), check_count(times, arg="times")
    candidates = gather_candidates([part for part in parts if part is not frames[0]], case_weights)
    shares, distinct = _sizes(props, table.n)
    check_resamples(count := times * len(distinct))
    stream, sizes = stream_for(seed), np.repeat(distinct, times)
    keep = fits_in_memory(int(sizes.sum()), table.n)
    draws = Draws(partial(_draw, table.n, sizes), count, stream, bound=table.n, keep=keep)
    plan: Plan = Drawn([draws], count, table.n, replace=False)
    labels = {"prop": np.repeat(shares, times), "n_analysis": sizes}
    if check_flag(training, arg="training"):
        plan = _ThenTraining(plan)
        labels = {name: np.tile(values, 2) for name, values in labels.items()}
        labels["training"] = np.repeat([False, True], count)
    rset: Rset[FrameT] = Rset(
        table,
        plan,
        {"id": Labels(np.arange(len(plan)) % times, "Resample", times)},
        f"A learning curve with {plural(times, 'resample')} of each size",
    )
    options = Options(metrics, extract, n_jobs, stream, event_level, eval_time=eval_time)
    return evaluate(candidates, rset, options, split_labels=labels)


class _ThenTraining(Plan):
    """Another plan, and then each of its splits again, scored on its own analysis rows."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.n = plan, plan.n

    def __len__(self) -> int:
        return 2 * len(self.plan)

    def analysis(self, i: int) -> Ints:
        return self.plan.analysis(i % len(self.plan))

    def assessment(self, i: int) -> Ints:
        return self.plan.assessment(i) if i < len(self.plan) else np.sort(self.analysis(i))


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
