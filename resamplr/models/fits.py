"""A fitted model of an outcome, as users hold it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.checks import check_flag, check_number, check_prop, check_times, plural, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Backend, FrameT, Values, make_frame
from resamplr.core.data.one_row import new_rows
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.interface.shared_verbs import dispatch
from resamplr.core.notes import note, one_warning
from resamplr.core.threads import blas_for_design
from resamplr.formula.design import Blueprint, Design
from resamplr.models.base import Model
from resamplr.models.diagnostics.covariance import Robust
from resamplr.models.engine import Engine, Tidying, needed
from resamplr.models.sample import Rows, Sample
from resamplr.scoring.outcomes import Outcome
from resamplr.scoring.prediction import Prediction

__all__ = ["ModelFit", "butcher", "extract_fit_engine"]

T = TypeVar("T")
NewFrameT = TypeVar("NewFrameT")


def butcher(x: T, /) -> T:
    """A fit without its training rows. It is small, and still predicts, tidies and glances.

    A model that predicts from rows, such as nearest neighbours, keeps those.

    Examples
    --------
    >>> import pickle
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Lot_Area", rs.datasets.ames())
    >>> len(pickle.dumps(rs.butcher(fit))) < 10_000 < len(pickle.dumps(fit))
    True
    """
    return dispatch("butcher", x, "a fitted model of an outcome", (), {})


def extract_fit_engine(x: Any, /) -> Any:
    """The underlying library's fitted object: statsmodels results, or a scikit-learn estimator.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Lot_Area", rs.datasets.ames())
    >>> int(rs.extract_fit_engine(fit).nobs)
    2930
    """
    return dispatch("extract_fit_engine", x, "a fitted model", (), {})


@dataclass(frozen=True, eq=False, repr=False)
class ModelFit(Chainable, Generic[FrameT]):
    """A fitted model, in three stages: what its formula or recipe learned (`blueprint`), what the
    model learned (`engine`), and optionally `post`, which adjusts each `Prediction`.

    The training rows are apart, in `sample`, and only diagnostics use them.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.linear_reg().fit("log10(Sale_Price) ~ Central_Air", rs.datasets.ames())
    Linear regression of log10(Sale_Price), fitted to 2,930 rows
    term          estimate  std.error  statistic  p.value
    (Intercept)   4.976     0.01175    423.6      0
    Central_AirY  0.2622    0.01216    21.56      8.016e-96
    """

    model: Model
    blueprint: Blueprint
    engine: Engine
    outcome: Outcome
    n: int
    backend: Backend
    sample: Sample | None = None
    post: Callable[[Prediction], Prediction] | None = None

    extract_fit_parsnip = chained(lambda: resamplr.extract_fit_parsnip)
    extract_spec_parsnip = chained(lambda: resamplr.extract_spec_parsnip)
    extract_recipe = chained(lambda: resamplr.extract_recipe)
    vi = chained(lambda: resamplr.vi)
    vip = chained(lambda: resamplr.vip)
    partial_dependence = chained(lambda: resamplr.partial_dependence)
    extract_postprocessor = chained(lambda: resamplr.extract_postprocessor)
    int_conformal_split = chained(lambda: resamplr.int_conformal_split)
    int_conformal_quantile = chained(lambda: resamplr.int_conformal_quantile)
    save = chained(lambda: resamplr.save)
    to_sklearn = chained(lambda: resamplr.to_sklearn)
    anova = chained(lambda: resamplr.anova)
    drop1 = chained(lambda: resamplr.drop1)

    @verb
    def predict(
        self,
        new_data: NewFrameT,
        type: str | None = None,
        *,
        level: float = 0.95,
        std_error: bool = False,
        quantile_levels: float | Sequence[float] | None = None,
        penalty: float | None = None,
        eval_time: float | Sequence[float] | None = None,
    ) -> NewFrameT:
        """A row for each row of `new_data`; a missing predictor gives a missing prediction.

        A dict of values is one row, and gives a frame of the kind that the fit was given.

        Parameters
        ----------
        type : {"numeric", "class", "prob", "conf_int", "pred_int", "quantile", "raw"}, optional
            By default numbers or classes, as the outcome is. "raw" is the linear predictor.
            A censored outcome has "time", "survival", "hazard" and "linear_pred".
        level : float, default 0.95
            The coverage of intervals.
        std_error : bool, default False
            Add the standard error to intervals.
        quantile_levels : list of float, default 0.1, 0.5 and 0.9
            Quantiles come back long: `.row`, `.pred_quantile` and `.quantile_levels`.
        penalty : float, optional
            For the engine "glmnet", predict at this penalty and not at the fit's own.
        eval_time : list of float
            The times for "survival" and "hazard", which come back long, by `.row` and `.eval_time`.
        """
        if eval_time is not None:
            timed = self.at_times(eval_time)
            if not timed.outcome.prediction_kind(type).long:
                raise ArgumentError('`eval_time` needs type="survival" or type="hazard".')
            return timed.predict(new_data, type, level=level, std_error=std_error, penalty=penalty)
        if penalty is not None:
            return self.at_penalty(penalty).predict(
                new_data, type, level=level, std_error=std_error
            )
        kind, errors = self.outcome.prediction_kind(type), None
        level, std_error = check_prop(level, arg="level"), check_flag(std_error, arg="std_error")
        levels = _quantile_levels(quantile_levels, kind.name)
        table = new_rows(new_data, self.backend)
        with one_warning():
            design = self._encode(table)
            if kind.field:
                values = getattr(
                    self.prediction(design, asks_prob=kind.field == "prob"), kind.field
                )
            elif self.post:
                raise ModelError(f'The fit\'s post-processor cannot adjust type="{kind.name}".')
            elif kind.long and self.outcome.eval_time:
                values = _restore_gaps(self._curves(complete_rows(design), kind.name), design)
            elif levels:
                values = _restore_gaps(self.engine.quantiles(complete_rows(design), levels), design)
            else:
                new = complete_rows(design)
                values, errors = self.engine.predict_from(self.sample, new, kind.name, level)
                values = _restore_gaps(values, design)
        if values is None:
            raise ModelError('This model gives no probabilities. Use type="class".')
        if errors is None and (std_error or level != 0.95):
            raise ArgumentError(
                f'`level` and `std_error` have no effect on type="{kind.name}".\n'
                'Write type="conf_int" or type="pred_int".'
            )
        columns = kind.columns(self.outcome, values)
        if std_error and errors is not None:
            columns[".std_error"] = _restore_gaps(errors, design)
        if levels:
            columns[".quantile_levels"] = np.tile(levels, table.n)
        if kind.long or levels:
            rows = np.arange(table.n).repeat(len(levels) or self.outcome.lines)
            return table.frame({".row": rows, **columns})
        return table.aligned(columns)

    @overload
    def augment(
        self, new_data: None = None, *, eval_time: float | Sequence[float] | None = None
    ) -> FrameT: ...
    @overload
    def augment(
        self, new_data: NewFrameT, *, eval_time: float | Sequence[float] | None = None
    ) -> NewFrameT: ...
    @verb
    def augment(
        self, new_data: Any = None, *, eval_time: float | Sequence[float] | None = None
    ) -> Any:
        """`new_data` with the predictions, and the residuals if it has a numeric outcome.

        Without it, the rows that were fitted on, with broom's `.hat`, `.sigma`, `.cooksd` and
        `.std.resid` where the model has them. With `eval_time`, a censored outcome has a row for
        each time, with `.pred_survival` and the `.weight_censored` that its metrics need.
        """
        if eval_time is not None:
            return self.at_times(eval_time).augment(new_data)
        if new_data is None:
            sample = needed(self.sample, "augment() without `new_data`")
            assert sample.table is not None
            columns = self.prediction(sample.design).augmented()
            rows = np.arange(self.n).repeat(self.outcome.lines)
            with suppress(ModelError):
                found = self.engine.influence(sample).columns()
                columns |= {name: np.asarray(values)[rows] for name, values in found.items()}
            return sample.table.take(sample.design.rows[rows]).beside(columns)
        table = new_rows(new_data, self.backend)
        with one_warning():
            prediction = self.prediction(self._encode(table))
        if self.outcome.lines > 1:
            table = table.take(np.arange(table.n).repeat(self.outcome.lines))
        return table.beside(prediction.augmented())

    @verb
    def tidy(
        self,
        *,
        conf_int: bool = False,
        conf_level: float = 0.95,
        exponentiate: bool = False,
        vcov: str | None = None,
        cluster: str | Sequence[str] | None = None,
        lag: int | None = None,
        prewhite: bool = True,
        effects: str | Sequence[str] | None = None,
        scales: str | None = None,
        conf_method: str | None = None,
    ) -> FrameT:
        """A row per coefficient, as broom gives it. An aliased column has a missing estimate.

        Parameters
        ----------
        vcov : {"HC0", "HC1", "HC2", "HC3", "NeweyWest"}, optional
            Robust standard errors, as sandwich's vcovHC and NeweyWest give. Limits are then Wald's.
        cluster : str or list of two str, optional
            Columns of the training data to cluster by, as in vcovCL. Tests and limits have one
            degree of freedom fewer than there are clusters.
        lag, prewhite
            For "NeweyWest", which takes the rows to be in order of time. By default it chooses
            the lag.
        effects : str or list of str, optional
            For a mixed model, any of "fixed" and "ran_pars" (the default), "ran_vals" and
            "ran_coefs", as in broom.mixed.
        scales : {"sdcor", "vcov"}, optional
            Whether "ran_pars" are deviations and correlations, or variances and covariances.
        conf_method : {"Wald", "profile"}, optional
            A mixed model's limits. Only "profile" gives them for "ran_pars".
        """
        options = Tidying(
            check_flag(conf_int, arg="conf_int"),
            check_prop(conf_level, arg="conf_level"),
            check_flag(exponentiate, arg="exponentiate"),
            effects,
            scales,
            conf_method,
        )
        for name in ("effects", "scales", "conf_method"):
            if getattr(options, name) is not None and name not in self.engine.tidy_options:
                raise ArgumentError(
                    f"`{name}` is for mixed models, and this fit is not one.\nLeave it out."
                )
        with one_warning():
            if robust := Robust.read(vcov, cluster, lag, prewhite):
                return make_frame(self._robust(robust, options), self.backend)
            return make_frame(self.engine.tidy(options, self.sample), self.backend)

    @verb
    def glance(self) -> FrameT:
        """One row of summary statistics, as broom gives it."""
        statistics = self.engine.glance(self.sample)
        return make_frame({k: np.array([v]) for k, v in statistics.items()}, self.backend)

    def autoplot(self, *args: Any, **options: Any) -> Any:
        """Draw what was learned, as for a tree, or else a regression's four diagnostic plots."""
        own = self.engine.autoplot(self.sample, *args, **options)
        return resamplr.plots.plot_diagnostics(self, *args, **options) if own is None else own

    def at_penalty(self, penalty: float) -> Self:
        """For the engine "glmnet", this fit at another penalty."""
        if self.post:
            raise ModelError("The fit's post-processor was made for its own `penalty`. Fit again.")
        penalty = check_number(penalty, arg="penalty", minimum=0)
        with one_warning():
            engine = self.engine.at_penalty(penalty, self.sample)
        return replace(self, model=self.model.update(penalty=penalty), engine=engine)

    def at_times(self, eval_time: float | Sequence[float]) -> Self:
        """For a censored outcome, this fit with the times that it predicts at by default."""
        return replace(self, outcome=self.outcome.at_times(check_times(eval_time)))

    def butcher(self) -> Self:
        """This fit without its training rows."""
        engine = self.engine.summarised(self.sample) if self.sample else self.engine
        return replace(self, engine=engine, sample=None)

    def extract_fit_engine(self) -> Any:
        """The underlying library's fitted object."""
        native: Any = self.engine.native(self.sample)
        if hasattr(native, "backend") and isinstance(native, Chainable):
            # It is one of ours, so its frames can be of the user's kind
            return replace(native, backend=self.backend)  # type: ignore[type-var]
        return native

    def tidy_columns(self) -> dict[str, np.ndarray | Sequence[Any]]:
        """The columns of `tidy`, as plain arrays and lists."""
        columns = self.engine.tidy(Tidying(), self.sample)
        return {name: v.labels() if isinstance(v, Column) else v for name, v in columns.items()}

    def prediction(
        self,
        design: Design,
        weights: Floats | None = None,
        new: Rows | None = None,
        *,
        asks_prob: bool = True,
    ) -> Prediction:
        """The predictions for a design, in arrays. `new` is its `complete_rows`, if at hand.

        Unless `asks_prob`, probabilities that would take a fit of their own are left out.
        """
        new, count = new or complete_rows(design), len(self.outcome.levels)
        if len(new.design.rows):
            engine = self._with_probabilities if count and (asks_prob or self.post) else self.engine
            estimate, prob = engine.predict(new)
        else:
            estimate, prob = np.empty(0), np.empty((0, count)) if count else None
        if self.outcome.eval_time:
            prob = self._curves(new, "survival")
        truth = new.shared("truth", lambda: self.outcome.truth(design.y), design.y, self.outcome)
        prediction = Prediction(
            design.rows,
            self.outcome,
            truth,
            _restore_gaps(estimate, design),
            None if prob is None else _restore_gaps(prob, design),
            weights,
            extra=self.outcome.extras(truth),
        )
        return self.post(prediction) if self.post else prediction

    @cached_property
    def _with_probabilities(self) -> Engine:
        # A copy of the sample, so that the work shared on it is let go.
        return self.engine.with_probabilities(replace(self.sample)) if self.sample else self.engine

    def _curves(self, new: Rows, type: str) -> Floats:
        times = np.array(self.outcome.eval_time)
        return self.engine.curves(new, type, times) if len(new.design.rows) else times[None][:0]

    def _robust(self, robust: Robust, options: Tidying) -> dict[str, Values]:
        sample = needed(self.sample, "A robust or clustered standard error")
        with blas_for_design(*sample.design.x.shape):
            scores, columns = self.engine.scores(sample), self.engine.tidy(Tidying(), sample)
            error, df = robust.errors(scores, sample, columns["term"])
        columns.pop("robust.se", None)
        return columns | options.wald(np.asarray(columns["estimate"]), error, df)

    def _encode(self, table: Table) -> Design:
        design = self.blueprint.encode(table)
        if gaps := int((~design.complete).sum()):
            note(f"The prediction is missing for {plural(gaps, 'row')} with missing predictors.")
        return design

    def _summary(self) -> Summary:
        title = f"{self.model.title()} of {self.outcome.name}, fitted to {plural(self.n, 'row')}"
        if words := self.engine.in_words():
            return Summary(title, footer=words)
        try:
            return Summary(title, self.tidy_columns())
        except ModelError:
            return Summary(title)


def complete_rows(design: Design) -> Rows:
    """The rows of a design that can be predicted."""
    return Rows(design if design.complete.all() else design.take(np.flatnonzero(design.complete)))


def _quantile_levels(given: float | Sequence[float] | None, type: str) -> list[float]:
    if given is None:
        return [0.1, 0.5, 0.9] if type == "quantile" else []
    if type != "quantile" or not np.size(given):
        raise ArgumentError('`quantile_levels` takes one level or more, with type="quantile".')
    return [check_prop(level, arg="quantile_levels") for level in np.ravel(given).tolist()]


def _restore_gaps(values: Floats, design: Design) -> Floats:
    if len(values) == len(design.complete):
        return values.astype(float, copy=False)
    spread = np.full((len(design.complete), *values.shape[1:]), np.nan)
    spread[design.complete] = values
    return spread
