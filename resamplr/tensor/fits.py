"""Fitted models and their frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import resamplr
from resamplr import ArgumentError, DataError, note
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import shown
from resamplr.extend.frames import (
    Column,
    Frame,
    Table,
    Values,
    as_table,
    backend_of,
    repeat_values,
    stack,
)
from resamplr.extend.steps import numbered
from resamplr.extend.verbs import Chainable, Summary, chained, one_warning, verb
from resamplr.tensor import diagnostics
from resamplr.tensor.data.labelled import Mode, Tensor, other_axes
from resamplr.tensor.data.reading import TensorLike, place_cells, read_array
from resamplr.tensor.scoring import Projection, conform, peaks
from resamplr.tensor.solving.factors import as_cp
from resamplr.tensor.solving.preparation import Preparation
from resamplr.tensor.solving.settings import Settings
from resamplr.tensor.solving.solutions import Solution
from resamplr.tensor.solving.trilinear import ParafacSettings

if TYPE_CHECKING:
    from tensorly.cp_tensor import CPTensor

FitT = TypeVar("FitT", bound="TensorFit")


@verb
def outliers(fit: "TensorFit", /, mode: str | int = 0) -> Frame:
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
    return check_fit(fit, TensorFit).data.frame(fit.slice_columns(mode))


@verb
def scores(
    fit: "ParafacFit", /, new_data: "TensorLike | Frame" = None, mode: str | int = 0
) -> Frame:
    """Each sample's score on each component, in the units of the data: the field's Fmax.

    A score is the component's value at its peak in that sample. The frame has a row for each
    sample, with its label, what else describes it, and the scores `C1`, `C2` and so on.

    Parameters
    ----------
    new_data : Tensor, array, DataArray or long frame, optional
        Other samples, to score with the loadings held fixed. Their other modes are matched by
        label, or for an array by position. Cells that the fit never saw, such as masked scatter,
        are ignored.
    mode : str or int, default 0
        The mode of the samples.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=2, seed=1)
    >>> fit = tensor.parafac(2).fit(x.drop_sel(mode0=9), seed=1)
    >>> fit.scores().shape, list(fit.scores(x.sel(mode0=9)))
    ((9, 3), ['mode0', 'C1', 'C2'])
    """
    x, solution = check_fit(fit, ParafacFit).data, fit.solution
    axis = x.axis(mode)
    if new_data is None:
        new, (weights, factors) = x, solution.model
        found = factors[axis] * weights * fit.preparation.scales_of(axis)
        found *= peaks(solution, fit.preparation, axis)
    else:
        with one_warning():
            new = _read_new(new_data, x, axis)
            projection = Projection.of(fit.spec, x, fit.preparation, solution, axis)
            found = projection.scores(conform(new, x, axis))
    samples = new.axes[new.axis(x.modes[axis])]
    columns = dict(zip(numbered("C", found.shape[1]), found.T, strict=True))
    if samples.name in columns or columns.keys() & samples.metadata.keys():
        raise DataError("The samples have a column named like a score, such as 'C1'. Rename it.")
    return new.frame({samples.name: samples.labels, **samples.metadata, **columns})


def _read_new(data: "TensorLike | Frame", x: Tensor, axis: int) -> Tensor:
    if isinstance(data, Tensor):
        return data
    if backend_of(data):
        table = as_table(data, arg="new_data")
        if not (values := table.column(x.name)).is_numeric:
            raise DataError(f"{x.name!r} must be numbers, but it holds {values.holds}.")
        return place_cells(table, x.modes, values.values, x.name, [x.name])[0]
    if isinstance(data, np.ndarray) and data.ndim == len(x.axes) - 1:  # one sample
        data = np.expand_dims(data, axis)
    new = replace(read_array(data), backend=x.backend)
    if not isinstance(data, np.ndarray):
        return new
    if np.delete(new.shape, min(axis, data.ndim - 1)).tolist() != np.delete(x.shape, axis).tolist():
        raise DataError(
            f"The array has the shape {new.shape}, but the fit's {x.shape} may differ only along "
            f"{x.modes[axis]!r}.\nSet `mode` to the samples' mode, or label it with as_tensor()."
        )
    samples = replace(new.axes[axis], name=x.modes[axis])
    return replace(new, axes=(*x.axes[:axis], samples, *x.axes[axis + 1 :]))


@dataclass(frozen=True, eq=False, repr=False)
class TensorFit(Chainable):
    """The best of several starts of `parafac`, `tucker` or `parafac2`.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((10, 12, 14), rank=3, seed=1)
    >>> tensor.tucker(3).fit(x, seed=1).fitted().shape
    (10, 12, 14)
    """

    spec: Settings
    data: Tensor
    preparation: Preparation
    solution: Solution
    seed: int

    leverage = diagnostics.leverage
    outliers = outliers
    collect_starts = chained(lambda: resamplr.tensor.collect_starts)
    save = chained(lambda: resamplr.save)
    autoplot = chained(lambda: resamplr.tensor.plots.plot_fit)

    def extract_fit_engine(self) -> object:
        """The model of the centred and scaled tensor, as tensorly holds it."""
        return self.solution.engine()

    def prepared(self) -> Floats:
        """The centred and scaled array that the model was fitted to."""
        return self.preparation.apply(self.data.values)

    def fitted(self) -> Floats:
        """The model's value for every cell, missing ones too, in the units of the data."""
        return self.preparation.undo(self.solution.array())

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
        squares = (self.prepared() - self.solution.array()) ** 2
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
            f"{self.spec.title()} of rank {self.spec.rank} on a {shape} tensor: "
            f"{found.explained_variance:.2%} explained, "
            f"{found.starts.converged.sum()} of {len(found.starts.errors)} starts converged"
        )
        return Summary(title, {"component": np.arange(len(weights)) + 1, "weight": weights})


@dataclass(frozen=True, eq=False, repr=False)
class ParafacFit(TensorFit):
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

    factor_match_score = diagnostics.factor_match_score
    core_consistency = diagnostics.core_consistency
    degeneracy = diagnostics.degeneracy
    scores = scores
    int_loadings = chained(lambda: resamplr.tensor.int_loadings)
    write_openfluor = chained(lambda: resamplr.tensor.write_openfluor)

    @property
    def cp(self) -> "CPTensor":
        """The model of the centred and scaled tensor, as a tensorly `CPTensor`."""
        return as_cp(*self.solution.model)

    @verb
    def predict(self, new_data: "TensorLike | Frame", mode: str | int = 0) -> Frame:
        """The `scores` of new samples along `mode`: a tensor, or a long frame of only new samples.

        A long frame of the fit's own samples gets the model's value for each row instead.
        """
        if backend_of(new_data):
            table, samples = (
                as_table(new_data, arg="new_data"),
                self.data.axes[self.data.axis(mode)],
            )
            known = samples.places(table.column(samples.name)) >= 0
            if known.any() or not table.n or self.data.name not in table:
                return super().predict(new_data)
        return scores(self, new_data, mode)


def fit_tensor(spec: Settings, x: Tensor, seed: int) -> TensorFit:
    """Fit a whole tensor, and note what went less than well."""
    preparation, solution = spec.decompose(x, seed)
    for text in solution.remarks():
        note(text)
    if spec.holdout:
        solution = replace(solution, cv_rmse=spec.held_out_error(x, spec.holdout, seed))
    kind = ParafacFit if isinstance(spec, ParafacSettings) else TensorFit
    return kind(spec, x, preparation, solution, seed)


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


def check_fit(fit: object, kind: type[FitT]) -> FitT:
    """Refuse anything but a fit of this kind."""
    if not isinstance(fit, kind):
        raise ArgumentError(f"This verb needs a fit, as from parafac().fit(x), not {shown(fit)}.")
    return fit
