"""The two classes that any kind of model implements to be resampled, tuned and compared."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

import resamplr
from resamplr.core.arrays import Ints
from resamplr.core.checks import preview, shown, suggest, verb
from resamplr.core.data.frames import Frame
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import backend_of
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.placeholder import Tune
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import one_warning
from resamplr.core.streams import Seed, fit_seed
from resamplr.formula.design import Preprocessor
from resamplr.models.source import Source
from resamplr.models.weights import CaseWeights, as_weights
from resamplr.scoring.metric import Metric
from resamplr.scoring.prediction import Block, Prediction
from resamplr.splits.plans import Plan

__all__ = ["Model", "Task"]


@dataclass(frozen=True, eq=False, repr=False)
class Model(Chainable, ABC):
    """A model's settings, as the fields of a frozen dataclass. It holds no data.

    A subclass defines `task`. Any field may hold `tune()`.

    Examples
    --------
    >>> import resamplr as rs
    >>> isinstance(rs.linear_reg(), rs.Model)
    True
    """

    fit_xy = chained(lambda: resamplr.fit_xy)
    fit_resamples = chained(lambda: resamplr.fit_resamples)
    last_fit = chained(lambda: resamplr.last_fit)
    tune_grid = chained(lambda: resamplr.tune_grid)
    tune_race_anova = chained(lambda: resamplr.tune_race_anova)
    tune_race_win_loss = chained(lambda: resamplr.tune_race_win_loss)
    tune_bayes = chained(lambda: resamplr.tune_bayes)
    tune_sim_anneal = chained(lambda: resamplr.tune_sim_anneal)
    finalize_model = chained(lambda: resamplr.finalize_model)
    extract_parameter_set_dials = chained(lambda: resamplr.extract_parameter_set_dials)
    extract_parameter_dials = chained(lambda: resamplr.extract_parameter_dials)

    def __post_init__(self) -> None:
        if not self.placeholders():
            self.check()

    @abstractmethod
    def task(self, source: Source) -> "Task":
        """Bind to a table. Check the input here, once for all splits."""

    def check(self) -> None:
        """Refuse impossible settings. It runs as soon as no `tune()` is left."""

    def family(self) -> Hashable:
        """Models of equal family share one task, which may fit them together."""
        return self

    def settings(self) -> dict[str, Any]:
        """The settings by name."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def placeholders(self) -> dict[str, Tune]:
        """The settings that are still `tune()`."""
        return {name: value for name, value in self.settings().items() if isinstance(value, Tune)}

    def update(self, **settings: Any) -> Self:
        """This model with other values for some settings."""
        known = self.settings()
        if unknown := [name for name in settings if name not in known]:
            raise ArgumentError(
                f"This model has no setting `{unknown[0]}`.\n"
                f"{suggest(unknown[0], known)}Its settings are: {preview(known, 20)}."
            )
        return self.with_settings(settings)

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """`update`, once the names are checked. Override it together with `settings`."""
        return replace(self, **settings)

    def check_settled(self) -> None:
        """Refuse to fit while a setting is still `tune()`."""
        if open_settings := self.placeholders():
            raise ArgumentError(
                f"{preview(open_settings)} is still tune(), so the model cannot be fitted.\n"
                "Search with tune_grid(), then finalize_workflow(); or give it a value."
            )

    @verb
    def fit(
        self,
        formula: str | Preprocessor | Frame = None,
        data: Frame = None,
        *,
        case_weights: str | CaseWeights | None = None,
        seed: Seed = None,
    ) -> Any:
        """Fit to all the rows of `data`, by a formula or a recipe if the model takes one."""
        if backend_of(formula):
            formula, data = data, formula
        self.check_settled()
        table = snapshot(data)
        with one_warning():
            task = self.task(Source(table, formula, as_weights(case_weights)))
            return task.fit(self, np.arange(table.n), fit_seed(seed))

    def title(self) -> str:
        """What the model is called when printed."""
        return type(self).__name__

    def _summary(self) -> Summary:
        given = {name: value for name, value in self.settings().items() if value is not None}
        values = [
            repr(value) if isinstance(value, Tune) else shown(value) for value in given.values()
        ]
        return Summary(self.title(), {"setting": list(given), "value": values} if given else None)


class Task(ABC):
    """A family of models bound to one table. It needs only `fit` and `predict` on row positions.

    `metrics` holds the default metrics, and `scores` the kinds of metric that can score it.

    Examples
    --------
    >>> import numpy as np
    >>> import resamplr as rs
    >>> class Median(rs.Task):
    ...     metrics, scores = [rs.mae], ["numeric"]
    ...
    ...     def __init__(self, y):
    ...         self.y = y
    ...
    ...     def fit(self, model, rows, seed):
    ...         return np.median(self.y[rows])
    ...
    ...     def predict(self, fit, rows):
    ...         return rs.Prediction(rows, truth=self.y[rows], estimate=np.full(len(rows), fit))
    >>> class MedianPrice(rs.Model):
    ...     def task(self, source):
    ...         return Median(source.table.column("Sale_Price").values)
    >>> folds = rs.vfold_cv(rs.datasets.ames(), seed=1)
    >>> folds.fit_resamples(MedianPrice()).collect_metrics()["n"].item()
    10
    """

    asks_prob: bool | None = None  # whether the run will use probabilities, if that is known
    eval_time: tuple[float, ...] = ()  # the times at which the run will score curves
    pools: bool = True  # False where the predictions of different fits cannot be scored together

    metrics: Sequence[Metric]
    scores: Sequence[str] = ("model",)

    @abstractmethod
    def fit(self, model: Any, rows: Ints, seed: int) -> Any:
        """Fit one model to some rows, which may repeat. Users get the result from `Model.fit`."""

    @abstractmethod
    def predict(self, fit: Any, rows: Ints) -> Prediction:
        """What a fit says about some other rows."""

    def fit_many(self, models: Sequence[Any], rows: Ints, seed: int) -> Sequence[Any] | None:
        """Optionally, what `fit` would give for each of several models, from one computation."""
        return None

    def batch(self, models: Sequence[Any], plan: Plan, seeds: Ints) -> Iterator[tuple[int, Block]]:
        """Optionally, predictions for many splits at once, each with its model's position.

        They must equal what `fit` and `predict` give. Splits left out go the plain way.
        """
        return iter(())

    def check_plan(self, plan: Plan) -> None:
        """Refuse splits on which its scores would be wrong."""
        return

    def check_metric(self, metric: Metric) -> None:
        """Refuse a metric that cannot score this model."""
        if metric.kind not in self.scores:
            raise ModelError(
                f"{metric.name} is a {metric.kind} metric, which cannot score this model.\n"
                f"Use metrics such as {', '.join(m.name for m in self.metrics)}."
            )
