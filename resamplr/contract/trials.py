"""One model on one split of one table, for `check_model` to run again with something changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Backend, Values, make_frame
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ResamplrError
from resamplr.formula.design import Preprocessor
from resamplr.models.base import Model, Task
from resamplr.models.source import Source
from resamplr.models.spec import Spec
from resamplr.models.supervised import Supervised
from resamplr.models.weights import CaseWeights
from resamplr.scoring.prediction import Prediction
from resamplr.scoring.survival.outcome import Censored

SEED = 1
_ROWS = 150
_WEIGHTS = ".weights"


@dataclass(frozen=True, eq=False)
class Trial:
    """A model that is fitted to the rows `train` of some columns, and predicts the rows `test`."""

    model: Model
    formula: str | Preprocessor | None
    columns: Mapping[str, Column]
    train: Ints
    test: Ints
    backend: Backend = "pandas"
    weights: Floats | None = None

    @classmethod
    def on(cls, model: Model, formula: str | Preprocessor | None, table: Table) -> Self:
        """A trial that holds out a third of a table."""
        test, train = np.split(np.random.default_rng(SEED).permutation(table.n), [table.n // 3])
        return cls(model, formula, table.readable(table.names), np.sort(train), np.sort(test))

    def source(self) -> Source:
        """A source of its own, over a copy of the data."""
        columns: dict[str, Values] = dict(self.columns)
        if self.weights is not None:
            columns[_WEIGHTS] = self.weights
        table = as_table(make_frame(columns, self.backend))
        return Source(table, self.formula, None if self.weights is None else CaseWeights(_WEIGHTS))

    @cached_property
    def task(self) -> Task:
        """The model, bound to the data."""
        return self.model.task(self.source())

    @cached_property
    def fit(self) -> object:
        """The fit to the training rows."""
        return self.task.fit(self.model, self.train.copy(), SEED)

    @cached_property
    def prediction(self) -> Prediction:
        """What the fit says about the testing rows."""
        return self.task.predict(self.fit, self.test.copy())

    def with_column(self, name: str, column: Column) -> Self:
        """The same trial with other values in one column."""
        return replace(self, columns={**self.columns, name: column})

    def without(self, rows: Ints) -> Self:
        """The same trial on a table that lacks some rows."""
        kept = np.setdiff1d(np.arange(len(self.train) + len(self.test)), rows)
        return replace(
            self,
            columns={name: column.take(kept) for name, column in self.columns.items()},
            train=np.flatnonzero(np.isin(kept, self.train)),
            test=np.flatnonzero(np.isin(kept, self.test)),
        )

    def difference(self, one: Prediction, other: Prediction, *, scored: bool = True) -> str | None:
        """The first predicted column, or else default metric, in which two predictions differ."""
        first, second = (self._numbers(prediction, scored) for prediction in (one, other))
        for name, values in first.items():
            others = second.get(name, np.empty(0))
            if values.shape != others.shape:
                return f"{name} has {len(values)} values and then {len(others)}"
            slack = 1e-6 * np.abs(values[np.isfinite(values)]).max(initial=1e-6)
            if (apart := ~np.isclose(values, others, 0, slack, equal_nan=True)).any():
                return f"{name} goes from {values[apart][0]:.7g} to {others[apart][0]:.7g}"
        return None

    def _numbers(self, prediction: Prediction, scored: bool) -> dict[str, Floats]:
        found = dict(prediction.columns())
        for metric in self.task.metrics if scored else ():
            found[metric.name] = [metric.score(prediction)]
        return {
            name: np.asarray(values.values if isinstance(values, Column) else values, dtype=float)
            for name, values in found.items()
        }


def simulated(model: Model) -> Iterator[tuple[str, Trial]]:
    """A trial for each kind of outcome that the model takes, with what that kind is called."""
    rng = np.random.default_rng(SEED)
    a, b, c, noise = rng.normal(size=(4, _ROWS))
    g = rng.integers(3, size=_ROWS)
    signal = a - b / 2 + (g == 1)
    columns = {"a": Column(a), "b": Column(b), "c": Column(c)}
    outcomes = {"numbers": Column(rng.poisson(np.exp(3 + signal / 3)).astype(float))}
    if isinstance(model, Supervised):
        columns["g"] = Column(g, "factor", ("east", "north", "west"))
        modes = model.modes if model.mode == "unknown" else (model.mode,)
        if isinstance(model, Spec) and model.mode == "unknown":
            modes = model.modes_of(model.engine_spec())
        outcomes = outcomes if "regression" in modes else {}
        ranks = (signal + 1.5 * noise).argsort().argsort()
        for count in (2, 3) if "classification" in modes else ():
            levels = ("low", "high", "top")[:count]
            outcomes[f"{count} classes"] = Column(ranks * count // _ROWS, "factor", levels)
        if Censored.mode in modes:
            times, ends = np.exp(signal + noise), rng.exponential(8, _ROWS)
            outcomes["censored times"] = Column(np.minimum(times, ends))
    formula = "y ~ ."
    if isinstance(model, Supervised) and model.needs.groups:
        formula = "y ~ . - g + (1 | g)"
    for kind, y in outcomes.items():
        own, text = {"y": y, **columns}, formula
        if kind == "censored times":
            own["seen"], text = Column(1.0 * (times < ends)), formula.replace("y", "Surv(y, seen)")
        trial = Trial.on(model, text, as_table(make_frame({**own}, "pandas")))
        if kind == "numbers" and is_refused(trial):  # perhaps it is a model of zeros
            trial = trial.with_column("y", Column(y.values * (noise > -0.5)))
        if kind != "3 classes" or not is_refused(trial):
            yield kind, trial


def is_refused(trial: Trial) -> bool:
    """Whether the model says, by an error of ours, that it cannot be fitted so."""
    try:
        _ = trial.fit
    except ResamplrError:
        return True
    return False
