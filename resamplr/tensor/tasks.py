"""A model bound to a table: one whose rows are slices, or one whose rows are cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from resamplr import DataError, Metric, rmse, rsq_trad
from resamplr.extend.arrays import Ints
from resamplr.extend.checks import plural, preview
from resamplr.extend.frames import Table
from resamplr.extend.models import Numbers, Prediction, Task
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.data.reading import read_cells
from resamplr.tensor.fits import TensorFit, fit_tensor
from resamplr.tensor.metrics import Pair, Replication
from resamplr.tensor.solving.factors import seen_by
from resamplr.tensor.solving.settings import Settings


class SliceTask(Task):
    """Fits the analysis slices, then the assessment slices from other starts, and compares them."""

    pools = False

    def __init__(self, x: Tensor, table: Table, metrics: Sequence[Metric]) -> None:
        named = [k for k, name in enumerate(x.modes) if name in table]
        if len(named) != 1:
            raise DataError(
                f"The frame must have the labels of exactly one of the modes {preview(x.modes)}, "
                f"but its columns are {preview(table.names)}.\n"
                "Resample with x.halves(mode), or split x.slices(mode)."
            )
        self.x, self.axis = x, named[0]
        self.slices = x.axes[self.axis].find(table)
        if len(np.unique(self.slices)) < table.n:
            raise DataError(
                f"Column {x.modes[self.axis]!r} repeats a label, so one slice could be on both "
                "sides of a split.\nGive each slice one row, as x.slices(mode) does."
            )
        self.metrics = metrics

    def fit(self, model: Settings, rows: Ints, seed: int) -> TensorFit:
        if (count := len(np.unique(rows))) < 2:
            raise DataError(
                f"One side of the split has {plural(count, 'slice')} of mode "
                f"{self.x.modes[self.axis]!r}, "
                "and a fit needs at least 2.\nSplit the slices more evenly."
            )
        return fit_tensor(model, self.x.take(self.axis, np.sort(self.slices[rows])), seed)

    def predict(self, fit: TensorFit, rows: Ints) -> Replication:
        other = self.fit(fit.spec, rows, fit.seed + 1)
        mode, sides = self.x.axes[self.axis], (fit.data, other.data)
        first, second = (mode.places(side.axes[self.axis].labels) for side in sides)
        seen = seen_by([side.values for side in sides], sorted({self.axis, *fit.solution.loose}))
        pair = Pair((fit.solution, other.solution), self.axis, (first, second), seen)
        return Replication(rows, pair=pair)


class CellTask(Task):
    """Fits the analysis rows of a long frame with all other cells blank, and predicts the rest."""

    metrics, scores = (rmse, rsq_trad), ("numeric",)

    def __init__(self, formula: str, table: Table) -> None:
        self.x, self.cells = read_cells(table, formula)

    def fit(self, model: Settings, rows: Ints, seed: int) -> TensorFit:
        if np.bincount(rows).max() > 1:
            raise DataError(
                "These resamples repeat rows, but a cell can be fitted only once.\n"
                "Use vfold_cv() for cells, or int_loadings() to bootstrap slices."
            )
        cells, values = self.cells[rows], np.full(self.x.shape, np.nan)
        cells = cells[cells >= 0]
        values.flat[cells] = self.x.values.flat[cells]
        return fit_tensor(model, replace(self.x, values=values), seed)

    def predict(self, fit: TensorFit, rows: Ints) -> Prediction:
        cells = self.cells[rows]
        truth, estimate = (
            np.where(cells < 0, np.nan, v.flat[cells]) for v in (self.x.values, fit.fitted())
        )
        return Prediction(rows, Numbers(self.x.name), truth, estimate)
