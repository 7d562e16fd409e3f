"""The rows that a model is trained on or predicts, and the work that models share on them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.tables import Table
from resamplr.core.errors import ModelError
from resamplr.core.notes import Note, gathering, note
from resamplr.formula.design import Design
from resamplr.scoring.outcomes import Outcome

__all__ = ["Sample"]

T = TypeVar("T")


class Shared:
    """The latest result of each named piece of work. Nothing in it is pickled."""

    def __init__(self, location: str = "model") -> None:
        self.location = location
        self.latest: dict[str, tuple[tuple[object, ...], Any, list[Note]]] = {}

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Shared, (self.location,)

    def __call__(self, name: str, compute: Callable[[], T], *inputs: object) -> T:
        """``compute()``, unless `name` was last done for equal `inputs`, or the very same arrays.

        Its notes reach every caller. Callers must not change the result.
        """
        if name not in self.latest or not all(map(_same, self.latest[name][0], inputs)):
            self.latest.pop(name, None)  # so that two are never in memory
            with gathering() as notes:
                self.latest[name] = inputs, compute(), notes
        _, result, notes = self.latest[name]
        for item in notes:
            note(item.text, location=self.location)
        return result


def _same(first: object, second: object) -> bool:
    return first is second or (not isinstance(first, np.ndarray) and first == second)


@dataclass(frozen=True, eq=False)
class Rows:
    """A design whose every row the model can take.

    In resampling, all candidates with the same preprocessor and needs get the same object, so
    ``rows.shared("kernel", compute, sigma)`` runs once per split for a run of equal `sigma`s.
    """

    design: Design
    shared: Shared = field(default_factory=Shared, init=False, repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the predictors' columns, which leave out the intercept."""
        return self.design.names[self.design.intercept :]


@dataclass(frozen=True, eq=False)
class Sample(Rows):
    """Training rows: their design, the outcome as numbers or class codes, and any weights.

    ``sample.shared(name, compute, *inputs)`` does work once for all the candidates of a split.

    Examples
    --------
    >>> import resamplr as rs
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> class RootNeighbors(rs.ModelSpec):
    ...     def estimator(self, sample: rs.Sample):
    ...         return KNeighborsRegressor(round(len(sample.y) ** 0.5))
    >>> RootNeighbors().fit("Sale_Price ~ Lot_Area", rs.datasets.ames()).extract_fit_engine()
    KNeighborsRegressor(n_neighbors=54)
    """

    outcome: Outcome
    y: Floats
    weights: Floats | None = None
    table: Table | None = field(default=None, kw_only=True, repr=False)
    """In a fit's own sample, the table that `design.rows` point into."""

    @property
    def has_classes(self) -> bool:
        """Whether the outcome is classes rather than numbers."""
        return bool(self.outcome.levels)

    @property
    def width(self) -> int:
        """How many columns of predictors there are."""
        return len(self.design.names) - self.design.intercept

    def weights_or_ones(self) -> Floats:
        """A weight for each row."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def classes(self) -> tuple[Ints, Ints]:
        """The codes of the classes that these rows hold, and each row's position among them."""
        codes = self.y.astype(np.intp)
        held = np.bincount(codes) > 0
        return np.flatnonzero(held), (np.cumsum(held) - 1)[codes]

    def present(self) -> Ints:
        """The codes of the classes that these rows hold; none for numbers."""
        return self.classes()[0] if self.has_classes else np.empty(0, np.intp)

    def take(self, rows: Ints) -> "Sample":
        """Some of the rows."""
        weights = None if self.weights is None else self.weights[rows]
        return Sample(self.design.take(rows), self.outcome, self.y[rows], weights)

    def check_predictors(self) -> None:
        """Refuse a design that has none."""
        if not self.width:
            raise ModelError("This model needs at least one predictor. For none, use null_model().")
