"""Predicting the same rows many times, with other values in some of the user's columns."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from resamplr.core.arrays import Ints
from resamplr.core.checks import shown
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Subset, Table
from resamplr.core.errors import ArgumentError
from resamplr.evaluation.results.base import Results
from resamplr.formula.design import Design, Predictors
from resamplr.models.fits import ModelFit
from resamplr.models.sample import Rows
from resamplr.recipes.data import PREDICTOR
from resamplr.recipes.prepared import PreparedRecipe
from resamplr.scoring.prediction import Prediction

_BATCH_ROWS, _BATCH_CELLS = 8_192, 1 << 22


def check_fit(fit: ModelFit | Results, verb: str) -> ModelFit:
    """A fitted model of an outcome, which may be that of `last_fit`."""
    if not isinstance(found := fit.final if isinstance(fit, Results) else fit, ModelFit):
        raise ArgumentError(
            f"{verb}() needs a fitted model of an outcome, not {shown(fit)}.\n"
            "Call fit() or last_fit() on a workflow, or fit_best() on results."
        )
    return found


class Swapped(Subset):
    """Some rows of a table, with other values in some columns."""

    def __init__(self, whole: Table, rows: Ints, changes: Mapping[str, Column]) -> None:
        super().__init__(whole, rows)
        self.changes = changes

    def column(self, name: str, *, arg: str = "data") -> Column:
        return self.changes[name] if name in self.changes else super().column(name, arg=arg)


class Encoded:
    """A table, and its design under a fit once that is needed."""

    def __init__(self, fit: ModelFit, table: Table) -> None:
        self.fit, self.table = fit, table

    @cached_property
    def design(self) -> Design:
        """Without the outcome."""
        return replace(self.fit.blueprint.encode(self.table), y=None)


class Swaps(Encoded):
    """Rows to predict again and again, with the values of some variables from `donors`.

    Where those variables make columns of the design that no others touch, the columns are swapped
    and nothing is encoded again.
    """

    def __init__(self, fit: ModelFit, table: Table, *, asks_prob: bool = True) -> None:
        super().__init__(fit, table)
        self._predict = partial(fit.prediction, asks_prob=asks_prob)
        self._tiled: Design | None = None

    @cached_property
    def variables(self) -> list[str]:
        """The user's columns that the fit reads, even if a step then drops them."""
        blueprint, names = self.fit.blueprint, list[str]()
        if isinstance(blueprint, PreparedRecipe):
            names = blueprint.before.having(PREDICTOR)
        return list(dict.fromkeys([*names, *self._made, *blueprint.beside_matrix()]))

    def predictions(
        self, names: Collection[str], donors: Encoded, picks: Ints
    ) -> Iterator[Prediction]:
        """A copy of the rows for each row of `picks`, end to end and a batch at a time.

        `picks` holds the donor of each row, or one donor for all of them.
        """
        n, columns = self.table.n, self._own_columns(names)
        if columns is not None and not donors.design.complete.all():
            columns = None
        if (
            columns
            and len(columns) == picks.shape[1] == 1
            and (swept := self._swept(columns[0], donors, picks))
        ):
            yield swept
            return
        step = max(min(_BATCH_ROWS // n, _BATCH_CELLS // max(self.design.x.size, 1)), 1)
        for start in range(0, len(picks), step):
            chosen = picks[start : start + step]
            if columns is not None:
                yield self._from_design(columns, donors.design.x, chosen)
                continue
            changes = {name: donors.table.column(name).take(self._flat(chosen)) for name in names}
            table = Swapped(self.table, np.tile(np.arange(n), len(chosen)), changes)
            yield self._predict(Encoded(self.fit, table).design)

    def _swept(self, column: int, donors: Encoded, picks: Ints) -> Prediction | None:
        """All the copies from one pass, if the engine has a way."""
        design, given, fit = self.design, donors.design.x, self.fit
        cells = len(picks) * self.table.n * max(len(fit.outcome.levels), 1)
        if cells > 4 * _BATCH_CELLS or not (
            isinstance(given, np.ndarray) and design.complete.all()
        ):
            return None
        if (found := fit.engine.sweep(Rows(design), column, given[picks[:, 0], column])) is None:
            return None
        rows, estimate = np.tile(design.rows, len(picks)), found[0].astype(float, copy=False)
        prediction = Prediction(rows, fit.outcome, None, estimate, found[1])
        return fit.post(prediction) if fit.post else prediction

    def _from_design(self, columns: list[int], given: Predictors, picks: Ints) -> Prediction:
        n, own = self.table.n, self.design.x
        if self._tiled is None or len(self._tiled.rows) != n * len(picks):
            self._tiled = self.design.take(np.tile(np.arange(n), len(picks)))
        if not isinstance(own, np.ndarray):
            x = _with_columns(self._tiled.x, columns, given, self._flat(picks))
            return self._predict(replace(self._tiled, x=x))
        copies = self._tiled.x.reshape(len(picks), n, -1)
        adjacent = columns and columns[-1] - columns[0] + 1 == len(columns)  # as a factor's are
        where = slice(columns[0], columns[-1] + 1) if adjacent else columns
        try:
            copies[..., where] = given[:, where][picks]
            prediction = self._predict(self._tiled)
            return replace(prediction, estimate=np.array(prediction.estimate))  # it may be a view
        finally:
            copies[..., where] = own[:, where]

    def _flat(self, picks: Ints) -> Ints:
        return np.broadcast_to(picks, (len(picks), self.table.n)).ravel()

    def _own_columns(self, names: Collection[str]) -> list[int] | None:
        """The design's columns that come from `names`, if they come from nothing else."""
        design, beside = self.design, self.fit.blueprint.beside_matrix()
        if len(design.variables) != len(design.names) or {*beside} & {*names}:
            return None
        columns = sorted({j for name in names for j in self._made.get(name, ())})
        return columns if all(v in names for j in columns for v in design.variables[j]) else None

    @cached_property
    def _made(self) -> dict[str, list[int]]:
        made: dict[str, list[int]] = {}
        for j, read in enumerate(self.design.variables):
            for name in read:
                made.setdefault(name, []).append(j)
        return made


def _with_columns(x: Predictors, columns: list[int], given: Predictors, rows: Ints) -> Predictors:
    """A frame or a sparse matrix, with some columns from the `rows` of another."""
    if hasattr(x, "iloc"):
        x = x.copy(deep=False)
        for j in columns:
            x.isetitem(j, given.iloc[:, j].take(rows).set_axis(x.index))
        return x
    from scipy import sparse

    order = np.arange(x.shape[1])
    order[columns] = x.shape[1] + np.arange(len(columns))
    return sparse.hstack([x, given[:, columns][rows]], format="csr")[:, order].sorted_indices()
