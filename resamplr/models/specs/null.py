"""The model that ignores its predictors."""

from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import verb
from resamplr.core.data.frames import Values
from resamplr.models.engine import Engine, Tidying
from resamplr.models.registry import EngineSpec, add_engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.spec import Spec
from resamplr.scoring.outcomes import Outcome

__all__ = ["null_model"]


@dataclass(frozen=True, eq=False)
class NullEngine(Engine):
    """The mean, or the commonest class with each class's share."""

    outcome: Outcome
    value: float
    shares: Floats | None = None

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        n = len(new.design.rows)
        return np.full(n, self.value), None if self.shares is None else np.tile(self.shares, (n, 1))

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int or options.exponentiate:
            self._lacks("intervals" if options.conf_int else "coefficients to exponentiate")
        return {"value": self.outcome.decode(np.array([self.value]))}


class NullModel(Spec):
    label = "Null model"


@add_engine(NullModel)
class Average(EngineSpec[NullModel]):
    name = "parsnip"

    def train(self, model: NullModel, sample: Sample, seed: int) -> Engine:
        if not sample.has_classes:
            return NullEngine(sample.outcome, float(np.average(sample.y, weights=sample.weights)))
        counts = np.bincount(sample.y.astype(int), sample.weights, len(sample.outcome.levels))
        return NullEngine(sample.outcome, float(counts.argmax()), counts / counts.sum())


@verb
def null_model(mode: str = "unknown", engine: str | None = None) -> NullModel:
    """Predict the mean or the commonest class: the baseline that a model must beat.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.null_model().fit("species ~ 1", rs.datasets.penguins()).tidy()["value"].item()
    'Adelie'
    """
    return NullModel(**locals())
