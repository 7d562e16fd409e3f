"""Conformal prediction intervals, for any regression."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

import resamplr
from resamplr.core.arrays import Floats, Ints, group_rows, row_blocks
from resamplr.core.checks import check_prop, plural, shown, verb
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.one_row import new_rows
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ArgumentError, DataError, ModelError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.limits import check_limit
from resamplr.core.notes import gathering, note, one_warning
from resamplr.core.streams import Seed, fit_seed
from resamplr.evaluation.results.base import Results, check_results
from resamplr.evaluation.results.names import LastFit, NestedResults
from resamplr.evaluation.results.predictions import single
from resamplr.evaluation.running.run import Options
from resamplr.formula.design import Design
from resamplr.inference.statistics import resampled_only, run_quietly
from resamplr.models.fits import ModelFit, butcher
from resamplr.models.weights import as_weights
from resamplr.scoring.outcomes import Numbers, Outcome
from resamplr.scoring.prediction import Prediction
from resamplr.workflows.tailoring import predict_known
from resamplr.workflows.values import Parameters

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingRegressor

__all__ = ["Conformal", "int_conformal_cv", "int_conformal_quantile", "int_conformal_split"]

_USUAL_LEVEL = 0.95
_HALVINGS, _ROWS_TO_HALVE = 52, 300  # with fewer rows to a fit, selecting among all is quicker


@dataclass(frozen=True, eq=False)
class Errors:
    """Held-out predictions, with their truth, and how many rows each stands for if not one."""

    truth: Floats
    estimate: Floats
    weights: Floats | None

    @staticmethod
    def of(prediction: Prediction) -> "Errors":
        """Those that are known. A row that several splits held out counts once among them."""
        known = prediction.cases()
        weights, repeats = known.weights, np.bincount(known.rows)[known.rows]
        if (repeats > 1).any():
            weights = (1 if weights is None else weights) / repeats
        return Errors(*known.scorable[:2], weights)

    @property
    def sizes(self) -> Floats:
        """How far each prediction is from the truth."""
        return np.abs(self.truth - self.estimate)

    def bound(self, scores: Floats, level: float) -> Floats:
        """Along the last axis, the score that a new row's stays within at the given level."""
        rank = self._rank(level)
        if self.weights is None:
            return np.partition(scores, k := math.ceil(rank) - 1, axis=-1)[..., k]
        order = np.argsort(scores, axis=-1)
        place = (self.weights[order].cumsum(axis=-1) < rank).sum(axis=-1, keepdims=True)
        return np.take_along_axis(scores, np.take_along_axis(order, place, -1), -1)[..., 0]

    def upper(self, centres: Floats, owners: Ints, level: float) -> Floats:
        """For each row of `centres`, the `bound` of the sizes, each added to its owner's centre."""
        sizes, found = self.sizes, np.empty(len(centres))
        if len(sizes) < _ROWS_TO_HALVE * centres.shape[1]:
            for rows in row_blocks(len(centres), 1, max((1 << 20) // len(sizes), 1)):
                found[rows] = self.bound(centres[rows][:, owners] + sizes, level)
            return found
        weights, order = (
            np.ones(len(sizes)) if self.weights is None else self.weights,
            sizes.argsort(),
        )
        owned = [order[rows] for rows in group_rows(owners[order], centres.shape[1])]
        steps = [(sizes[own], np.append(0, weights[own].cumsum())) for own in owned]
        reach, rank = self.bound(sizes, level), self._rank(level)
        low, high = centres.min(axis=1) + reach, centres.max(axis=1) + reach
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            within = sum(
                totals[ends.searchsorted(middle - centre, "right")]
                for (ends, totals), centre in zip(steps, centres.T, strict=True)
            )
            low, high = np.where(within < rank, [middle, high], [low, middle])
        return high

    def _rank(self, level: float) -> float:
        n = len(self.truth) if self.weights is None else self.weights.sum()
        if (rank := level * (n + 1) - 1e-9) > n:
            raise DataError(
                f"An interval of level {level:g} needs {math.ceil(level / (1 - level) - 1e-9):,} "
                f"held-out rows, and there are {n:g}.\nGive more rows, or lower `level`."
            )
        return rank


@dataclass(frozen=True, eq=False, repr=False)
class Conformal(Chainable, ABC):
    """Fits, with the held-out errors from which their prediction intervals come.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_split(rs.datasets.ames(), seed=1)
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Lot_Area", split.training())
    >>> rs.int_conformal_split(fit, split.testing())
    Split conformal intervals for Sale_Price, from 733 held-out predictions
    """

    fits: tuple[ModelFit, ...]
    errors: Errors

    save = chained(lambda: resamplr.save)
    autoplot = chained(lambda: resamplr.plots.plot_conformal)

    @verb
    def predict(self, new_data: FrameT, level: float | None = None) -> FrameT:
        """`.pred`, `.pred_lower` and `.pred_upper` for each row. `level` is by default 0.95."""
        table = new_rows(new_data, self.fits[0].backend)
        with one_warning():
            estimate, lower, upper = self._limits(table, self._level(level))
            if gaps := int(np.isnan(estimate).sum()):
                note(f"The interval is missing for {plural(gaps, 'row')} with missing predictors.")
        return table.aligned({".pred": estimate, ".pred_lower": lower, ".pred_upper": upper})

    def held_out(self, level: float | None) -> tuple[dict[str, Floats], Floats]:
        """The columns of `predict` for the held-out rows themselves, and their truth."""
        lower, upper = self._own_limits(self._level(level))
        columns = {".pred": self.errors.estimate, ".pred_lower": lower, ".pred_upper": upper}
        return columns, self.errors.truth

    @abstractmethod
    def _limits(self, table: Table, level: float) -> tuple[Floats, Floats, Floats]:
        """The prediction, the lower limit and the upper limit."""

    @abstractmethod
    def _method(self) -> str: ...

    def _own_limits(self, level: float) -> tuple[Floats, Floats]:
        reach = self.errors.bound(self.errors.sizes, level)
        return self.errors.estimate - reach, self.errors.estimate + reach

    def _level(self, level: float | None) -> float:
        return _USUAL_LEVEL if level is None else check_prop(level, arg="level")

    def _summary(self) -> Summary:
        return Summary(
            f"{self._method()} intervals for {self.fits[0].outcome.name}, "
            f"from {plural(len(self.errors.truth), 'held-out prediction')}"
        )


def _estimates(fit: ModelFit, table: Table) -> Floats:
    return np.asarray(fit.prediction(fit.blueprint.encode(table)).estimate)


@dataclass(frozen=True, eq=False, repr=False)
class SplitConformal(Conformal):
    """One width for every row."""

    def _limits(self, table: Table, level: float) -> tuple[Floats, Floats, Floats]:
        estimate = _estimates(self.fits[0], table)
        reach = self.errors.bound(self.errors.sizes, level)
        return estimate, estimate - reach, estimate + reach

    def _method(self) -> str:
        return "Split conformal"


@dataclass(frozen=True, eq=False, repr=False)
class CvConformal(Conformal):
    """CV+: each error is laid about the prediction of the fit that made it, its `owner`."""

    owners: Ints

    def _limits(self, table: Table, level: float) -> tuple[Floats, Floats, Floats]:
        check_limit(
            "cells", table.n * len(self.fits), what="The predictions", fix="Give fewer rows"
        )
        each = np.column_stack([_estimates(fit, table) for fit in self.fits])
        lower, upper = (
            side * self.errors.upper(side * each, self.owners, level) for side in (-1, 1)
        )
        gaps = np.isnan(estimate := each.mean(axis=1))
        return estimate, np.where(gaps, np.nan, lower), np.where(gaps, np.nan, upper)

    def _method(self) -> str:
        return "CV+ conformal"


@dataclass(frozen=True, eq=False, repr=False)
class QuantileConformal(Conformal):
    """Two quantile regressions of the error (`tails`), each moved out by `margin`.

    `own` holds what they give for the held-out rows.
    """

    tails: "tuple[HistGradientBoostingRegressor, ...]"
    level: float
    margin: float
    own: Floats

    def _limits(self, table: Table, level: float) -> tuple[Floats, Floats, Floats]:
        design = self.fits[0].blueprint.encode(table)
        estimate = np.asarray(self.fits[0].prediction(design).estimate)
        return estimate, *self._widened(_bands(self.tails, design, estimate))

    def _own_limits(self, level: float) -> tuple[Floats, Floats]:
        return self._widened(self.own)

    def _widened(self, bands: Floats) -> tuple[Floats, Floats]:
        middle = bands.mean(axis=0)  # a margin below 0 must not turn an interval inside out
        lower, upper = bands[0] - self.margin, bands[1] + self.margin
        return np.minimum(lower, middle), np.maximum(upper, middle)

    def _level(self, level: float | None) -> float:
        if level is not None and check_prop(level, arg="level") != self.level:
            raise ArgumentError(
                f"`level` is {shown(level)}, but these quantiles were fitted for {self.level:g}.\n"
                "Give the level to int_conformal_quantile()."
            )
        return self.level

    def _method(self) -> str:
        return f"{100 * self.level:g}% conformal quantile"


def _features(design: Design, estimate: Floats) -> Floats:
    """The prediction and the predictors as a dense matrix, with factors as their codes."""
    x = design.predictors
    check_limit("cells", math.prod(x.shape), what="The predictors", fix="Use int_conformal_split()")
    if hasattr(x, "toarray"):
        x = x.toarray()
    elif hasattr(x, "select_dtypes"):
        codes = {name: x[name].cat.codes for name in x.select_dtypes("category")}
        x = x.assign(**codes).to_numpy(float, na_value=np.nan)
    return np.column_stack([estimate, x])


def _bands(
    tails: "tuple[HistGradientBoostingRegressor, ...]", design: Design, estimate: Floats
) -> Floats:
    if not len(estimate):
        return np.empty((2, 0))
    x = _features(design, estimate)
    return np.sort([estimate + tail.predict(x) for tail in tails], axis=0)


def _check_numeric(outcome: Outcome | None, name: str) -> None:
    if not isinstance(outcome, Numbers):
        raise ModelError(
            f"{name}() needs a regression of numbers, which this model is not.\n"
            "For classes, see adjust_probability_calibration()."
        )


def _regression(fit: ModelFit | Results, name: str) -> ModelFit:
    found = fit.final if isinstance(fit, LastFit) else fit
    if not isinstance(found, ModelFit):
        raise ArgumentError(
            f"{name}() needs a fitted model first, not {shown(fit)}.\n"
            "Call fit() on a workflow; for resampling results, see int_conformal_cv()."
        )
    _check_numeric(found.outcome, name)
    return found


@verb
def int_conformal_split(
    fit: ModelFit | Results, /, cal_data: Frame, *, case_weights: str | None = None
) -> Conformal:
    """Prediction intervals of one width, from the errors on rows that the model has not seen.

    They cover at least their level, on average over rows like those of `cal_data`. They are on the
    scale of the model's outcome. If its rows stand for several each, name the column of counts as
    `case_weights`.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_validation_split(rs.datasets.ames(), seed=1)
    >>> fit = rs.linear_reg().fit("log10(Sale_Price) ~ log10(Gr_Liv_Area)", split.training())
    >>> list(rs.int_conformal_split(fit, split.validation()).predict(split.testing(), level=0.9))
    ['.pred', '.pred_lower', '.pred_upper']
    """
    fit = _regression(fit, "int_conformal_split")
    with one_warning():
        known = _calibrating(fit, cal_data, case_weights)
        return SplitConformal((fit,), _errors(known))


def _calibrating(fit: ModelFit, cal_data: Frame, case_weights: str | None) -> Prediction:
    """The predictions for rows that neither the fit nor a stack's members have seen."""
    with gathering():
        for member in getattr(fit, "member_fits", {}).values():
            predict_known(member, cal_data, "cal_data")
    return predict_known(fit, cal_data, "cal_data", as_weights(case_weights))


def _errors(known: Prediction) -> Errors:
    if gaps := int(known.missing.sum()):
        note(f"Left out: {plural(gaps, 'held-out row')} with a missing outcome or prediction.")
    return Errors.of(known)


@verb
def int_conformal_cv(
    results: Results,
    /,
    parameters: Parameters | None = None,
    *,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> Conformal:
    """CV+ prediction intervals, from the fits and the held-out errors of resampling.

    No rows need setting aside. The splits are fitted again, unless the run kept its fits with
    ``extract=lambda fit: fit``. After tuning, `parameters` names the candidate.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_split(rs.datasets.ames(), seed=1)
    >>> folds = rs.vfold_cv(split.training(), v=5, seed=1)
    >>> results = folds.fit_resamples(rs.linear_reg(), "log10(Sale_Price) ~ log10(Gr_Liv_Area)")
    >>> list(results.int_conformal_cv().predict(split.testing(), level=0.9))
    ['.pred', '.pred_lower', '.pred_upper']
    """
    results = single(check_results(results), parameters)
    if isinstance(results, LastFit | NestedResults) or results.split_labels:
        raise ArgumentError(
            "int_conformal_cv() needs the results of fit_resamples() or of a plain search.\n"
            "For a single fit, see int_conformal_split()."
        )
    sample = results.ledger.samples[0]
    _check_numeric(sample.outcome if sample else None, "int_conformal_cv")
    kept = results.extracts and all(isinstance(fit, ModelFit) for fit in results.extracts)
    with one_warning():
        if not (kept and results.ledger.saved) or results.rset.is_apparent().any():
            options = Options(metrics=(), extract=butcher, n_jobs=n_jobs, seed=seed)
            flow = results.candidates[0].workflow
            results = run_quietly(flow, resampled_only(results.rset), options)
        blocks = sorted(results.blocks(0), key=lambda block: int(block.splits[0]))
        fits = [cast(ModelFit, results.ledger.extracts[0, int(b.splits[0])]) for b in blocks]
        whole = Prediction.join([block.prediction for block in blocks])
        owners = np.repeat(np.arange(len(blocks)), [block.bounds[-1] for block in blocks])
        return CvConformal(tuple(fits), _errors(whole), owners[~whole.missing])


@verb
def int_conformal_quantile(
    fit: ModelFit | Results,
    /,
    train_data: Frame,
    cal_data: Frame,
    level: float = _USUAL_LEVEL,
    *,
    case_weights: str | None = None,
    seed: Seed = None,
) -> Conformal:
    """Prediction intervals whose width follows the predictors.

    Boosted trees learn two quantiles of the model's error from `train_data`, the rows that it was
    fitted on. The errors on `cal_data` then move both until they cover `level`, with any
    `case_weights` as in `int_conformal_split`.

    Examples
    --------
    >>> import resamplr as rs
    >>> split = rs.initial_validation_split(rs.datasets.ames(), seed=1)
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Gr_Liv_Area", split.training())
    >>> bands = rs.int_conformal_quantile(fit, split.training(), split.validation(), level=0.9)
    >>> list(bands.predict(split.testing()))
    ['.pred', '.pred_lower', '.pred_upper']
    """
    from sklearn.ensemble import HistGradientBoostingRegressor

    fit, level = _regression(fit, "int_conformal_quantile"), check_prop(level, arg="level")
    with one_warning():
        known = _calibrating(fit, cal_data, case_weights)
        fitted = predict_known(fit, train_data, "train_data", unseen=False)
        designs = [
            fit.blueprint.encode(as_table(data)).take(np.flatnonzero(~own.missing))
            for data, own in ((train_data, fitted), (cal_data, known))
        ]
        errors, training = _errors(known), Errors.of(fitted)
        x, state = _features(designs[0], training.estimate), fit_seed(seed)
        fewest = max(min(math.ceil(4 / (1 - level)), len(x) // 5), 1)  # two rows in each tail
        tails = tuple(
            HistGradientBoostingRegressor(
                loss="quantile",
                quantile=(1 + side * level) / 2,
                max_iter=60,
                max_depth=3,
                min_samples_leaf=fewest,
                early_stopping=False,
                random_state=state,
            ).fit(x, training.truth - training.estimate)
            for side in (-1, 1)
        )
        own = _bands(tails, designs[1], errors.estimate)
        outside = np.maximum(own[0] - errors.truth, errors.truth - own[1])
        return QuantileConformal(
            (fit,), errors, tails, level, float(errors.bound(outside, level)), own
        )
