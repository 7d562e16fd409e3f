"""What a model of an outcome is trained on, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import Values
from resamplr.core.errors import ModelError
from resamplr.formula.design import Design
from resamplr.scoring.outcomes import Outcome

__all__ = ["Sample"]


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows: their design, the outcome as numbers or class codes, and any weights.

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

    design: Design
    outcome: Outcome
    y: Floats
    weights: Floats | None = None

    @property
    def has_classes(self) -> bool:
        """Whether the outcome is classes rather than numbers."""
        return bool(self.outcome.levels)

    @property
    def width(self) -> int:
        """How many columns of predictors there are."""
        return len(self.design.names) - self.design.intercept

    def classes(self) -> tuple[Ints, Ints]:
        """The codes of the classes that these rows hold, and each row's position among them."""
        codes = self.y.astype(np.intp)
        held = np.bincount(codes) > 0
        return np.flatnonzero(held), (np.cumsum(held) - 1)[codes]


class Engine(ABC):
    """A trained model. `x` is a design's whole matrix, intercept included."""

    @abstractmethod
    def predict(self, x: Floats, offset: Floats | None) -> tuple[Floats, Floats | None]:
        """Numbers or class codes, and each class's probability if the model has one."""

    @abstractmethod
    def native(self) -> Any:
        """The underlying library's own fitted object."""

    def link(self, x: Floats, offset: Floats | None) -> Floats:
        """The linear predictor."""
        self._lacks("a linear predictor")

    def interval(
        self, x: Floats, offset: Floats | None, type: str, level: float
    ) -> dict[str, Floats]:
        """The columns of a "conf_int" or "pred_int" prediction, with `.std_error` last."""
        self._lacks("intervals")

    def tidy(self, *, conf_int: bool, conf_level: float, exponentiate: bool) -> dict[str, Values]:
        """A row per coefficient."""
        self._lacks("coefficients")

    def glance(self) -> dict[str, Any]:
        """Summary statistics."""
        self._lacks("summary statistics")

    def _lacks(self, what: str) -> NoReturn:
        raise ModelError(
            f"This model does not have {what}.\nSee what it does have with extract_fit_engine()."
        )
