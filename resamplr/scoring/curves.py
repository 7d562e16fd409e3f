"""Curves of a classifier's performance at every threshold. `autoplot` draws their frames."""

from collections.abc import Callable
from typing import Concatenate

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import Names, P, R, check_flag, plural, verb_for
from resamplr.core.data.frames import FrameT, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.data.tables import as_table
from resamplr.core.errors import DataError
from resamplr.scoring.inputs import Inputs, group_by
from resamplr.scoring.metric import Undefined
from resamplr.scoring.thresholds import Thresholds, thresholds

__all__ = ["gain_curve", "lift_curve", "pr_curve", "roc_curve"]


_Points = Callable[[Thresholds], dict[str, Floats]]


def _gain(cuts: Thresholds) -> dict[str, Floats]:
    found, tested = cuts.recall, cuts.events + cuts.others
    return {
        ".n": tested,
        ".n_events": cuts.events,
        ".percent_tested": 100 * tested / tested[-1],
        ".percent_found": 100 * found,
    }


def _trace(
    points: _Points,
    data: FrameT,
    /,
    truth: Names,
    estimate: Names,
    *,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: str | None = None,
    by: Names | None = None,
) -> FrameT:
    table = as_table(data)
    whole = Inputs.of_frame(table, truth, estimate, case_weights).probabilities(event_level)
    if not check_flag(na_rm, arg="na_rm") and whole.missing.any():
        raise DataError(
            f"Values are missing in {plural(int(whole.missing.sum()), 'row')}. Set na_rm=True."
        )
    levels, (keys, groups) = whole.outcome.levels, group_by(table, by)
    events = range(len(levels)) if len(levels) > 2 else [whole.outcome.event_code(event_level)]
    parts = []
    for rows in groups:
        codes, _, prob, weights = whole.part(rows).scorable
        for event in events:
            try:
                parts.append(points(thresholds(codes == event, prob[:, event], weights)))
            except Undefined as reason:
                raise DataError(
                    f"There is no curve for {levels[event]!r}: {reason}.\n"
                    "Pool more rows, or drop unused levels."
                ) from None
    sizes = [len(next(iter(part.values()))) for part in parts]
    group, level = np.divmod(np.repeat(np.arange(len(parts)), sizes), len(events))
    labels: dict[str, Values] = {name: repeat_values(key, group) for name, key in keys.items()}
    if len(levels) > 2:
        labels[".level"] = repeat_values(levels, level)
    return table.frame(labels | stack(parts, sizes))


def _verb_of(
    trace: Callable[Concatenate[_Points, P], R],
) -> Callable[[_Points], Callable[P, R]]:
    return lambda points: verb_for(trace, points, points.__name__, points.__doc__)


_curve = _verb_of(_trace)


@_curve
def roc_curve(cuts: Thresholds) -> dict[str, Floats]:
    """Sensitivity and specificity at every threshold.

    The arguments are a probability metric's. With more than two classes each, named in `.level`, is
    set against the rest; `by` gives a curve for each group, such as each fold's "id".

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> scores = pd.DataFrame({"y": [True, True, False], "p": [0.9, 0.4, 0.5]})
    >>> list(rs.roc_curve(scores, "y", "p"))
    ['.threshold', 'specificity', 'sensitivity']
    """
    cuts.check_both()
    return {
        ".threshold": np.append(-np.inf, cuts.values[::-1]),
        "specificity": np.append(0, 1 - cuts.others[::-1] / cuts.others[-1]),
        "sensitivity": np.append(1, cuts.recall[::-1]),
    }


@_curve
def pr_curve(cuts: Thresholds) -> dict[str, Floats]:
    """Recall and precision at every threshold; the arguments are as in `roc_curve`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> scores = pd.DataFrame({"y": [True, True, False], "p": [0.9, 0.4, 0.5]})
    >>> list(rs.pr_curve(scores, "y", "p"))
    ['.threshold', 'recall', 'precision']
    """
    return {".threshold": cuts.values, "recall": cuts.recall, "precision": cuts.precision}


@_curve
def gain_curve(cuts: Thresholds) -> dict[str, Floats]:
    """The share of events found against the share of rows tested; see `roc_curve`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> scores = pd.DataFrame({"y": [True, True, False], "p": [0.9, 0.4, 0.5]})
    >>> list(rs.gain_curve(scores, "y", "p"))
    ['.n', '.n_events', '.percent_tested', '.percent_found']
    """
    return _gain(cuts)


@_curve
def lift_curve(cuts: Thresholds) -> dict[str, Floats]:
    """The gain over testing rows at random; see `roc_curve`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> scores = pd.DataFrame({"y": [True, True, False], "p": [0.9, 0.4, 0.5]})
    >>> list(rs.lift_curve(scores, "y", "p"))
    ['.n', '.n_events', '.percent_tested', '.lift']
    """
    columns = _gain(cuts)
    found = columns.pop(".percent_found")
    return columns | {".lift": np.append(np.nan, found[1:] / columns[".percent_tested"][1:])}
