"""A fitted PARAFAC model and its frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

import resamplr
from resamplr import ArgumentError, note
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import shown
from resamplr.extend.frames import Column, Frame, Table, Values, as_table, repeat_values, stack
from resamplr.extend.verbs import Chainable, Summary, chained, dispatch, verb
from resamplr.tensor import diagnostics
from resamplr.tensor.data.labelled import Mode, Tensor, other_axes
from resamplr.tensor.solving.contractions import reconstruct
from resamplr.tensor.solving.factors import as_cp
from resamplr.tensor.solving.preparation import Preparation
from resamplr.tensor.solving.settings import ParafacSettings
from resamplr.tensor.solving.solutions import Solution, decompose, held_out_error

if TYPE_CHECKING:
    from tensorly.cp_tensor import CPTensor


@verb
def outliers(fit: "ParafacFit", /, mode: str | int = 0) -> Frame:
    """Each slice's `leverage`, and its residuals' sum of squares `sse` and root mean square `rmse`.

    Residuals are of the centred and scaled tensor. A slice that is high on both bends the model
    without following it.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> list(tensor.parafac(3).fit(x, seed=1).outliers(mode=0))
    ['mode', 'label', 'leverage', 'sse', 'rmse']
    """
    return check_fit(fit).data.frame(fit.slice_columns(mode))


@verb
def collect_starts(x: "ParafacFit | resamplr.Results", /) -> Frame:
    """How each random start of a fit, or of each half in `split_half`, ended.

    A start is `degenerate` if its `degeneracy` is below -0.85. Its `fms_min` is the match of its
    worst component with the `best` start.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> tensor.collect_starts(tensor.parafac(3, n_init=2).fit(x, seed=1))["converged"].tolist()
    [True, True]
    """
    return dispatch("collect_starts", x, "a PARAFAC fit or the results of split_half()", (), {})


@dataclass(frozen=True, eq=False, repr=False)
class ParafacFit(Chainable):
    """The best of several starts; see `parafac`.

    Components go by falling weight, and their loadings have length 1. The loadings are mostly
    positive in every mode but the first one that may be negative, which carries the sign.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> fit = tensor.parafac(rank=3).fit(x, seed=1)
    >>> list(fit.tidy())
    ['mode', 'label', 'component', 'loading', 'weight']
    >>> fit.cp.rank
    3
    """

    spec: ParafacSettings
    data: Tensor
    preparation: Preparation
    solution: Solution
    seed: int

    factor_match_score = diagnostics.factor_match_score
    core_consistency = diagnostics.core_consistency
    degeneracy = diagnostics.degeneracy
    leverage = diagnostics.leverage
    outliers = outliers
    int_loadings = chained(lambda: resamplr.tensor.int_loadings)
    save = chained(lambda: resamplr.save)
    autoplot = chained(lambda: resamplr.tensor.plots.plot_fit)

    @property
    def cp(self) -> "CPTensor":
        """The model of the centred and scaled tensor, as a tensorly `CPTensor`."""
        return as_cp(*self.solution.model)

    def extract_fit_engine(self) -> "CPTensor":
        """The `CPTensor`."""
        return self.cp

    def prepared(self) -> Floats:
        """The centred and scaled array that the model was fitted to."""
        return self.preparation.apply(self.data.values)

    def fitted(self) -> Floats:
        """The model's value for every cell, missing ones too, in the units of the data."""
        return self.preparation.undo(reconstruct(*self.solution.model))

    @verb
    def tidy(self, mode: str | int | None = None) -> Frame:
        """The loadings. With one `mode`, the labels keep their type; otherwise they are text."""
        weights, factors = self.solution.model
        axes = range(len(factors)) if mode is None else [self.data.axis(mode)]
        columns = loading_columns([self.data.axes[k] for k in axes], [factors[k] for k in axes])
        return self.data.frame(columns | {"weight": weights[columns["component"] - 1]})

    @verb
    def glance(self) -> Frame:
        """One row of evidence on the fit, with counts of its starts."""
        found, starts = self.solution, self.solution.starts.columns()
        row = {
            "rank": len(found.model.weights),
            "explained_variance": found.explained_variance,
            "relative_error": starts["relative_error"].min(),
            "core_consistency": found.core_consistency,
            "degeneracy": found.degeneracy,
            "start_agreement": found.start_agreement,
            **({"cv_rmse": found.cv_rmse} if self.spec.holdout else {}),
            "converged": starts["converged"][found.best],
            "n_init": len(starts["start"]),
            "n_converged": starts["converged"].sum(),
            "n_degenerate": starts["degenerate"].sum(),
            "nobs": (~np.isnan(self.data.values)).sum(),
        }
        return self.data.frame({name: np.array([value]) for name, value in row.items()})

    @verb
    def collect_starts(self) -> Frame:
        """How each random start ended."""
        return self.data.frame(self.solution.starts.columns())

    @verb
    def predict(self, new_data: Frame) -> Frame:
        """The model's value for each row of a long frame, whose labels the tensor must have."""
        table = as_table(new_data, arg="new_data")
        return table.aligned({".pred": self._fitted_at(table)})

    @verb
    def augment(self, new_data: Frame = None) -> Frame:
        """A long frame with `.pred` and `.resid`: by default, of every cell, missing ones too."""
        if new_data is not None:
            table = as_table(new_data, arg="new_data")
            columns = {".pred": self._fitted_at(table)}
            if self.data.name in table and (truth := table.column(self.data.name)).is_numeric:
                columns[".resid"] = truth.values - columns[".pred"]
            return table.beside(columns)
        fitted = self.fitted().ravel()
        residuals = self.data.values.ravel() - fitted
        return self.data.frame({".pred": fitted, ".resid": residuals, **self.data.cell_columns()})

    def slice_columns(self, mode: str | int) -> dict[str, Any]:
        """The columns of `outliers`."""
        axis = self.data.axis(mode)
        chosen, across = self.data.axes[axis], other_axes(axis, len(self.data.axes))
        squares = (self.prepared() - reconstruct(*self.solution.model)) ** 2
        sse, counts = np.nansum(squares, across), (~np.isnan(squares)).sum(across)
        return {
            "mode": [chosen.name] * len(chosen),
            "label": chosen.labels,
            "leverage": self.leverage(axis),
            "sse": sse,
            "rmse": np.sqrt(sse / np.where(counts, counts, np.nan)),
        }

    def _fitted_at(self, table: Table) -> Floats:
        return self.fitted()[tuple(mode.find(table) for mode in self.data.axes)]

    def _summary(self) -> Summary:
        found, shape = self.solution, " × ".join(map(str, self.data.shape))
        weights = found.model.weights
        title = (
            f"PARAFAC of rank {len(weights)} on a {shape} tensor: {found.explained_variance:.2%} "
            "explained, "
            f"{found.starts.converged.sum()} of {len(found.starts.errors)} starts converged"
        )
        return Summary(title, {"component": np.arange(len(weights)) + 1, "weight": weights})


def fit_tensor(spec: ParafacSettings, x: Tensor, seed: int) -> ParafacFit:
    """Fit a whole tensor, and note what went less than well."""
    preparation, solution = decompose(spec, x, seed)
    for text in solution.remarks():
        note(text)
    if spec.holdout:
        solution = replace(solution, cv_rmse=held_out_error(spec, x, spec.holdout, seed))
    return ParafacFit(spec, x, preparation, solution, seed)


def loading_columns(modes: Sequence[Mode], factors: Sequence[Floats]) -> dict[str, Any]:
    """The loadings of some modes in long form: by mode, then component, then slice."""
    parts: list[dict[str, Values]] = []
    for mode, factor in zip(modes, factors, strict=True):
        component, rows = np.indices(factor.T.shape).reshape(2, -1)
        labels: Column = (
            mode.labels if len(modes) == 1 else replace(mode.labels.as_factor(), kind="text")
        )
        parts.append(
            {
                "mode": repeat_values([mode.name], 0 * rows),
                "label": labels.take(rows),
                "component": component + 1,
                "loading": factor.T.ravel(),
            }
        )
    return stack(parts, [factor.size for factor in factors])


def check_fit(fit: object) -> ParafacFit:
    """Refuse anything but a PARAFAC fit."""
    if not isinstance(fit, ParafacFit):
        raise ArgumentError(f"This verb needs a fit, as from parafac().fit(x), not {shown(fit)}.")
    return fit
