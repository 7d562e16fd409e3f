"""A fitted model of an outcome, as users hold it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, check_flag, check_prop, plural, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Backend, Frame, Values, make_frame
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.interface.chaining import Chainable, Summary, chained
from resamplr.core.interface.shared_verbs import dispatch
from resamplr.core.notes import note, one_warning
from resamplr.formula.design import Blueprint, Design
from resamplr.models.base import Model
from resamplr.models.engine import Engine
from resamplr.scoring.outcomes import Outcome
from resamplr.scoring.prediction import Prediction

__all__ = ["ModelFit", "extract_fit_engine"]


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
class ModelFit(Chainable):
    """A fitted model together with what its formula or recipe learned.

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

    extract_fit_parsnip = chained(lambda: resamplr.extract_fit_parsnip)
    extract_spec_parsnip = chained(lambda: resamplr.extract_spec_parsnip)
    extract_recipe = chained(lambda: resamplr.extract_recipe)

    @verb
    def predict(
        self,
        new_data: Frame,
        type: str | None = None,
        *,
        level: float = 0.95,
        std_error: bool = False,
    ) -> Frame:
        """A row for each row of `new_data`; a missing predictor gives a missing prediction.

        Parameters
        ----------
        type : {"numeric", "class", "prob", "conf_int", "pred_int", "raw"}, optional
            By default numbers or classes, as the outcome is. "raw" is the linear predictor.
        level : float, default 0.95
            The coverage of intervals.
        std_error : bool, default False
            Add the standard error to intervals.
        """
        usual = ["class", "prob"] if self.outcome.levels else ["numeric"]
        type = check_choice(type or usual[0], [*usual, "conf_int", "pred_int", "raw"], arg="type")
        if (std_error or level != 0.95) and not type.endswith("_int"):
            raise ArgumentError(
                f'`level` and `std_error` have no effect on type="{type}".\n'
                'Write type="conf_int" or type="pred_int".'
            )
        table = as_table(new_data, arg="new_data", allow_empty=True)
        with one_warning():
            design = self._encode(table)
            if type in usual:
                columns = self.prediction(design).columns()
                first = {name: columns.pop(name) for name in list(columns)[:1]}
                if type == "prob" and not columns:
                    raise ModelError('This model gives no probabilities. Use type="class".')
                return table.aligned(columns if type == "prob" else first)
            x, offset = _complete_part(design)
            found = (
                {".pred_raw": self.engine.link(x, offset)}
                if type == "raw"
                else self.engine.interval(x, offset, type, check_prop(level, arg="level"))
            )
        if not check_flag(std_error, arg="std_error"):
            found.pop(".std_error", None)
        return table.aligned(
            {name: _restore_gaps(values, design) for name, values in found.items()}
        )

    @verb
    def augment(self, new_data: Frame) -> Frame:
        """`new_data` with the predictions, and the residuals if it has a numeric outcome."""
        table = as_table(new_data, arg="new_data", allow_empty=True)
        with one_warning():
            prediction = self.prediction(self._encode(table))
        return table.beside(prediction.augmented())

    @verb
    def tidy(
        self, *, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
    ) -> Frame:
        """A row per coefficient, as broom gives it. An aliased column has a missing estimate."""
        with one_warning():
            columns = self.engine.tidy(
                conf_int=check_flag(conf_int, arg="conf_int"),
                conf_level=check_prop(conf_level, arg="conf_level"),
                exponentiate=check_flag(exponentiate, arg="exponentiate"),
            )
        return make_frame(columns, self.backend)

    @verb
    def glance(self) -> Frame:
        """One row of summary statistics, as broom gives it."""
        return make_frame({k: np.array([v]) for k, v in self.engine.glance().items()}, self.backend)

    def extract_fit_engine(self) -> Any:
        """The underlying library's fitted object."""
        return self.engine.native()

    def prediction(self, design: Design, weights: Floats | None = None) -> Prediction:
        """The predictions for a design, in arrays."""
        x, offset = _complete_part(design)
        if len(x):
            estimate, prob = self.engine.predict(x, offset)
        else:
            estimate, prob = (
                np.empty(0),
                np.empty((0, len(self.outcome.levels))) if self.outcome.levels else None,
            )
        y = design.y
        known = (
            y is not None
            and y.values.size == len(y)
            and bool(self.outcome.levels or not y.is_nominal)
        )
        return Prediction(
            design.rows,
            self.outcome,
            self.outcome.encode(y).reshape(-1) if known and y is not None else None,
            _restore_gaps(estimate, design),
            None if prob is None else _restore_gaps(prob, design),
            weights,
        )

    def _encode(self, table: Table) -> Design:
        design = self.blueprint.encode(table)
        if gaps := int((~design.complete).sum()):
            note(f"The prediction is missing for {plural(gaps, 'row')} with missing predictors.")
        return design

    def _summary(self) -> Summary:
        title = f"{self.model.title()} of {self.outcome.name}, fitted to {plural(self.n, 'row')}"
        try:
            table: dict[str, Values] = self.engine.tidy(
                conf_int=False, conf_level=0.95, exponentiate=False
            )
        except ModelError:
            return Summary(title)
        return Summary(
            title, {k: v.labels() if isinstance(v, Column) else v for k, v in table.items()}
        )


def _complete_part(design: Design) -> tuple[Floats, Floats | None]:
    if design.complete.all():
        return design.x, design.offset
    return design.x[design.complete], None if design.offset is None else design.offset[
        design.complete
    ]


def _restore_gaps(values: Floats, design: Design) -> Floats:
    if len(values) == len(design.complete):
        return values.astype(float, copy=False)
    spread = np.full((len(design.complete), *values.shape[1:]), np.nan)
    spread[design.complete] = values
    return spread
