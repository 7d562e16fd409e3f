"""Names for the results of each verb. All are `Results`, and `isinstance` tells them apart."""

from resamplr.evaluation.results.base import Results

__all__ = [
    "CalibrationResults",
    "LastFit",
    "LearningCurve",
    "NestedResults",
    "SetResults",
    "SplitHalfResults",
    "TuneResults",
]


class _Sort(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Results) and vars(cls)["describes"](instance)


class SetResults(Results, metaclass=_Sort):
    """The results of a `workflow_set`, whose candidates are labelled with their `wflow_id`.

    Examples
    --------
    >>> import resamplr as rs
    >>> flows = rs.workflow_set("Sale_Price ~ Lot_Area", {"lm": rs.linear_reg()})
    >>> isinstance(flows.fit_resamples(rs.vfold_cv(rs.datasets.ames())), rs.SetResults)
    True
    """

    def describes(self) -> bool:
        return "wflow_id" in self.candidates[0].labels


class TuneResults(Results, metaclass=_Sort):
    """What `tune_grid` or another search found. It prints its best candidates.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=5, seed=1)
    >>> spec = rs.linear_reg(penalty=rs.tune())
    >>> folds.tune_grid(spec, "log10(Sale_Price) ~ Year_Built", grid={"penalty": [0.01, 0.1]})
    2 candidates on 5-fold cross-validation
    penalty  .metric  mean  n  std_err
    0.01     rmse     ...
    """

    def describes(self) -> bool:
        return self.candidates[0].template is not None


class NestedResults(Results, metaclass=_Sort):
    """The outer scores of "tune, then fit" for each workflow, from a search of a `nested_cv`.

    Examples
    --------
    >>> from functools import partial
    >>> import resamplr as rs
    >>> folds = partial(rs.vfold_cv, v=3)
    >>> nested = rs.nested_cv(rs.datasets.ames(), outside=folds, inside=folds, seed=1)
    >>> spec = rs.linear_reg(penalty=rs.tune())
    >>> results = nested.tune_grid(spec, "Sale_Price ~ Year_Built", grid={"penalty": [1, 3e4]})
    >>> results.collect_metrics(summarize=False)["penalty"].tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
    """

    def describes(self) -> bool:
        return bool(self.candidates[0].searched)


class LearningCurve(Results, metaclass=_Sort):
    """Results whose summaries have a row for each training size; see `learning_curve`.

    Examples
    --------
    >>> import resamplr as rs
    >>> curve = rs.learning_curve(rs.datasets.ames(), rs.linear_reg(), "Sale_Price ~ Lot_Area")
    >>> list(curve.collect_metrics())[:3]
    ['prop', 'n_analysis', '.metric']
    """

    def describes(self) -> bool:
        return "prop" in self.split_labels


class CalibrationResults(Results, metaclass=_Sort):
    """Scores with and without a calibration; see `cal_validate_logistic` and its kin.

    Examples
    --------
    >>> import resamplr as rs
    >>> folds = rs.vfold_cv(rs.datasets.ames(), v=3, seed=1)
    >>> isinstance(rs.cal_validate_linear(folds, "Sale_Price", "Lot_Area"), rs.CalibrationResults)
    True
    """

    def describes(self) -> bool:
        return ".type" in self.candidates[0].labels


class SplitHalfResults(Results, metaclass=_Sort):
    """How well the halves of a tensor agree at each rank; see `tensor.split_half`.

    Examples
    --------
    >>> import resamplr as rs
    >>> x, _ = rs.tensor.simulate((12, 14, 16), rank=2, seed=1)
    >>> isinstance(x.split_half([1, 2], seed=1), rs.SplitHalfResults)
    True
    """

    def describes(self) -> bool:
        return "rank" in self.candidates[0].labels and self.candidates[0].template is None


class LastFit(Results, metaclass=_Sort):
    """The one fit to the training rows, with its results on the testing rows; see `last_fit`.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_split(rs.datasets.ames(), seed=1)
    >>> split.last_fit(rs.linear_reg(), "Sale_Price ~ Lot_Area").extract_workflow().n
    2197
    """

    def describes(self) -> bool:
        return self.final is not None
