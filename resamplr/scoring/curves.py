"""Curves of a classifier's performance at every threshold. `autoplot` draws their frames."""

from collections.abc import Callable, Sequence

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import check_flag, plural, verb
from resamplr.core.data.frames import Frame, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.data.tables import as_table
from resamplr.core.errors import DataError
from resamplr.scoring.inputs import event_code, from_frame, group_by
from resamplr.scoring.metric import Undefined
from resamplr.scoring.thresholds import Thresholds, thresholds

__all__ = ["gain_curve", "lift_curve", "pr_curve", "roc_curve"]


def _roc(cuts: Thresholds) -> dict[str, Floats]:
    cuts.check_both()
    return {
        ".threshold": np.append(-np.inf, cuts.values[::-1]),
        "specificity": np.append(0, 1 - cuts.others[::-1] / cuts.others[-1]),
        "sensitivity": np.append(1, cuts.recall[::-1]),
    }


def _pr(cuts: Thresholds) -> dict[str, Floats]:
    return {".threshold": cuts.values, "recall": cuts.recall, "precision": cuts.precision}


def _gain(cuts: Thresholds) -> dict[str, Floats]:
    found, tested = cuts.recall, cuts.events + cuts.others
    return {
        ".n": tested,
        ".n_events": cuts.events,
        ".percent_tested": 100 * tested / tested[-1],
        ".percent_found": 100 * found,
    }


def _lift(cuts: Thresholds) -> dict[str, Floats]:
    columns = _gain(cuts)
    found = columns.pop(".percent_found")
    return columns | {".lift": np.append(np.nan, found[1:] / columns[".percent_tested"][1:])}


def _curve(
    points: Callable[[Thresholds], dict[str, Floats]],
    data: Frame,
    truth: str,
    estimate: str | Sequence[str],
    na_rm: bool,
    event_level: str | None,
    case_weights: str | None,
    by: str | Sequence[str] | None,
) -> Frame:
    table = as_table(data)
    whole = from_frame(table, "prob", truth, estimate, case_weights, event_level)
    if not check_flag(na_rm, arg="na_rm") and whole.missing.any():
        raise DataError(
            f"Values are missing in {plural(int(whole.missing.sum()), 'row')}. Set na_rm=True."
        )
    levels, (keys, groups) = whole.outcome.levels, group_by(table, by)
    events = range(len(levels)) if len(levels) > 2 else [event_code(whole.outcome, event_level)]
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


@verb
def roc_curve(
    data: Frame,
    /,
    truth: str,
    estimate: str | Sequence[str],
    *,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: str | None = None,
    by: str | Sequence[str] | None = None,
) -> Frame:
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
    return _curve(_roc, data, truth, estimate, na_rm, event_level, case_weights, by)


@verb
def pr_curve(
    data: Frame,
    /,
    truth: str,
    estimate: str | Sequence[str],
    *,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: str | None = None,
    by: str | Sequence[str] | None = None,
) -> Frame:
    """Recall and precision at every threshold; the arguments are as in `roc_curve`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> scores = pd.DataFrame({"y": [True, True, False], "p": [0.9, 0.4, 0.5]})
    >>> list(rs.pr_curve(scores, "y", "p"))
    ['.threshold', 'recall', 'precision']
    """
    return _curve(_pr, data, truth, estimate, na_rm, event_level, case_weights, by)


@verb
def gain_curve(
    data: Frame,
    /,
    truth: str,
    estimate: str | Sequence[str],
    *,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: str | None = None,
    by: str | Sequence[str] | None = None,
) -> Frame:
    """The share of events found against the share of rows tested; see `roc_curve`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> scores = pd.DataFrame({"y": [True, True, False], "p": [0.9, 0.4, 0.5]})
    >>> list(rs.gain_curve(scores, "y", "p"))
    ['.n', '.n_events', '.percent_tested', '.percent_found']
    """
    return _curve(_gain, data, truth, estimate, na_rm, event_level, case_weights, by)


@verb
def lift_curve(
    data: Frame,
    /,
    truth: str,
    estimate: str | Sequence[str],
    *,
    na_rm: bool = True,
    event_level: str | None = None,
    case_weights: str | None = None,
    by: str | Sequence[str] | None = None,
) -> Frame:
    """The gain over testing rows at random; see `roc_curve`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> scores = pd.DataFrame({"y": [True, True, False], "p": [0.9, 0.4, 0.5]})
    >>> list(rs.lift_curve(scores, "y", "p"))
    ['.n', '.n_events', '.percent_tested', '.lift']
    """
    return _curve(_lift, data, truth, estimate, na_rm, event_level, case_weights, by)
