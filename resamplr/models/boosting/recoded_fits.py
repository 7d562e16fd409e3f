"""Boosting through a library's scikit-learn estimator, on recoded predictors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from resamplr.core.arrays import Floats
from resamplr.models.boosting.precision import Recoding
from resamplr.models.boosting.spec import BoostTree
from resamplr.models.engines.estimators import EstimatorSpec, SklearnEngine
from resamplr.models.engines.tree_counts import tree_count_name
from resamplr.models.sample import Rows, Sample


@dataclass(frozen=True, eq=False)
class RecodedEngine(SklearnEngine):
    """An estimator of the outcome less `level`, from the predictors as `recoding` leaves them."""

    recoding: Recoding = field(kw_only=True)
    level: float = field(kw_only=True)

    @classmethod
    def of(cls, engine: SklearnEngine, recoding: Recoding, level: float = 0.0) -> Self:
        return cls(**{**vars(engine), "likeliest": True}, recoding=recoding, level=level)

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        design = new.shared("recoded", lambda: self.recoding.apply(new.design), self.recoding)
        estimate, prob = super().predict(Rows(design))
        return (estimate + self.level if self.level else estimate), prob


class BoostingSpec(EstimatorSpec[BoostTree]):
    """An estimator whose fit of the most trees serves every count."""

    submodels = ("trees",)

    def train_many(
        self, models: Sequence[BoostTree], sample: Sample, seed: int
    ) -> Sequence[SklearnEngine] | None:
        estimators = [self.configured(model, sample) for model in models]
        if models[0].stop_iter or tree_count_name(estimators[0]) is None:
            return None
        counts = [estimator.n_estimators for estimator in estimators]
        return self.train(models[counts.index(max(counts))], sample, seed).shortened(counts)
