"""Calibrations learned from a frame of held-out predictions, and applied to others."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

import resamplr
from resamplr.core.arrays import Ints
from resamplr.core.checks import Names, check_columns, plural, shown, verb, verb_for
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.streams import Seed, fit_seed
from resamplr.post.calibrators import CLASS_METHODS, NUMERIC_METHODS, Calibrator, Method
from resamplr.post.reading import Chosen, Columns, Predicted, read_predictions
from resamplr.scoring.inputs import group_by
from resamplr.scoring.prediction import Prediction

__all__ = [
    "Calibration",
    "cal_apply",
    "cal_estimate_beta",
    "cal_estimate_isotonic",
    "cal_estimate_isotonic_boot",
    "cal_estimate_linear",
    "cal_estimate_logistic",
    "cal_estimate_multinomial",
]

Key = tuple[str | None, ...]

_ABOUT = {
    "logistic": """Calibrate probabilities by a logistic regression of the truth on them.

    It is a line in their log odds, or a rising spline where BIC prefers one. With ``smooth=False``
    it is a line in the probabilities themselves, as in R. Of more than two classes, each is taken
    against the rest.""",
    "multinomial": "Calibrate all classes' probabilities by a regression on their logarithms.",
    "beta": """Calibrate probabilities by Kull's beta curve.

    Its options are `shape_params` (2, or 1) and `location_params` (1, or 0).""",
    "isotonic": "Calibrate probabilities or numbers by the rising steps that fit the truth best.",
    "isotonic_boot": "Calibrate by the mean isotonic steps of `times` bootstraps, by default 10.",
    "linear": """Calibrate predicted numbers by a regression of the truth on them.

    It is a line, or unless ``smooth=False`` a rising spline where BIC prefers one.""",
}
_DOCSTRING = """{about}

    Parameters
    ----------
    data : DataFrame or Results
        Held-out predictions. Results need no `truth`, and `parameters` picks their candidates.
    truth : str
    estimate : str or list of str, optional
        By default `.pred`, or every `.pred_LEVEL`.
    by : str or list of str, optional
        Each group of these columns gets a calibration of its own.
    case_weights : str, optional
    seed : int or numpy.random.Generator, optional
        For a method that draws rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.penguins().dropna(), v=3, seed=1)
    >>> results = folds.fit_resamples({example})
    >>> calibration = rs.cal_estimate_{name}(results)
    >>> calibrated = rs.cal_apply(results.collect_predictions(), calibration)
    """


def example_of(name: str) -> str:
    """A model and a formula that suit a method, for the examples."""
    if name == "linear":
        return 'rs.linear_reg(), "body_mass_g ~ bill_length_mm"'
    return 'rs.logistic_reg(), "sex ~ body_mass_g"'


def takes_classes(name: str) -> bool | None:
    """Whether a method is for probabilities, or None if it suits numbers too."""
    return None if name in CLASS_METHODS and name in NUMERIC_METHODS else name in CLASS_METHODS


def _keyed(table: Table, by: tuple[str, ...]) -> dict[Key, Ints | slice]:
    keys, groups = group_by(table, list(by) or None)
    labels = (cast(Column, key).labels() for key in keys.values())
    return dict(zip(zip(*labels, strict=True) if by else [()], groups, strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Chainable):
    """What a `cal_estimate_*` function learned from `n` rows, for each group of `by`.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> rs.cal_estimate_linear(pd.DataFrame({"y": [1, 3, 5], ".pred": [0, 1, 2]}), "y")
    A linear calibration of .pred to y, from 3 rows
    """

    method: str
    columns: Columns
    calibrators: Mapping[Key, Calibrator]
    by: tuple[str, ...]
    n: int
    span: tuple[float, float]

    save = chained(lambda: resamplr.save)
    autoplot = chained(lambda: resamplr.plots.plot_calibration)

    def adjusted(self, table: Table, prediction: Prediction) -> Prediction:
        """The predictions of a table's rows, each by the calibrator of its group."""
        check_columns(self.by, table.names, arg="by")
        parts = []
        for key, rows in _keyed(table, self.by).items():
            if key not in self.calibrators:
                raise DataError(
                    f"The calibration saw no rows whose {', '.join(self.by)} is {shown(key)}.\n"
                    "Drop those rows, or estimate it without `by`."
                )
            parts.append(self.calibrators[key](prediction.part(rows)))
        whole = Prediction.join(parts)
        return whole.part(np.argsort(whole.rows))

    def _summary(self) -> Summary:
        return Summary(
            f"{'An' if self.method[0] == 'i' else 'A'} {self.method} calibration of "
            f"{', '.join(self.columns.names)} to {self.columns.outcome.name}, from "
            f"{plural(self.n, 'row')}" + (f", by {', '.join(self.by)}" if self.by else "")
        )


def _estimate(
    name: str,
    data: "Predicted[Frame]",
    /,
    truth: Names | None = None,
    estimate: Names | None = None,
    *,
    by: Names | None = None,
    case_weights: str | None = None,
    parameters: Chosen = None,
    seed: Seed = None,
    **options: int,
) -> Calibration:
    method = Method.of(name, (name,), options)
    reading = read_predictions(
        data,
        truth,
        estimate,
        classes=takes_classes(name),
        by=by,
        case_weights=case_weights,
        parameters=parameters,
    )
    whole, keys = reading.whole, tuple(reading.keys)
    drawn = fit_seed(seed) if name == "isotonic_boot" else 0
    learned = {
        key: method.learn(whole.part(rows), drawn)
        for key, rows in _keyed(reading.table, keys).items()
    }
    values = np.array([0, 1]) if whole.estimate is None else whole.estimate
    span = float(np.nanmin(values)), float(np.nanmax(values))
    return Calibration(name, Columns.of(reading), learned, keys, int((~whole.missing).sum()), span)


def _named(name: str) -> tuple[str, str, str]:
    return (
        name,
        f"cal_estimate_{name}",
        _DOCSTRING.format(about=_ABOUT[name], name=name, example=example_of(name)),
    )


cal_estimate_logistic = verb_for(_estimate, *_named("logistic"))
cal_estimate_multinomial = verb_for(_estimate, *_named("multinomial"))
cal_estimate_beta = verb_for(_estimate, *_named("beta"))
cal_estimate_isotonic = verb_for(_estimate, *_named("isotonic"))
cal_estimate_isotonic_boot = verb_for(_estimate, *_named("isotonic_boot"))
cal_estimate_linear = verb_for(_estimate, *_named("linear"))


@verb
def cal_apply(
    data: "FrameT | resamplr.Results[FrameT]",
    /,
    object: Calibration,
    pred_class: str | None = None,
    *,
    parameters: Chosen = None,
) -> FrameT:
    """A frame of predictions, or those of some results, with a calibration applied.

    `pred_class` names a column to hold the likeliest class afterwards. Without it, any column of
    classes stays as it was, as in R.

    Examples
    --------
    >>> import pandas as pd
    >>> import resamplr as rs
    >>> line = rs.cal_estimate_linear(pd.DataFrame({"y": [1, 3, 5], ".pred": [0, 1, 2]}), "y")
    >>> rs.cal_apply(pd.DataFrame({".pred": [4]}), line).round(2)
       .pred
    0    9.0
    """
    if not isinstance(object, Calibration):
        raise ArgumentError(
            f"cal_apply() needs the predictions and then a calibration, not {shown(object)}.\n"
            "Make one with cal_estimate_logistic() or its kin."
        )
    if isinstance(data, resamplr.Results):
        data = resamplr.collect_predictions(data, parameters=parameters)
    table = as_table(data)
    columns = replace(object.columns, classes=pred_class)
    return columns.adjusted(table, lambda prediction: object.adjusted(table, prediction))
