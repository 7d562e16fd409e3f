"""Fitting again within the training rows: on bootstrap samples for a bag, and on inner folds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.checks import check_count
from resamplr.core.data.frames import Values
from resamplr.core.limits import check_limit
from resamplr.models.engine import Engine
from resamplr.models.sample import Rows, Sample
from resamplr.models.spec import Spec


def bag_size(model: Spec) -> int:
    """The engine's `times`, or baguette's default."""
    return check_count(model.engine_args.get("times", 11), arg="times")


def bootstrap_counts(sample: Sample, times: int, seed: int) -> Iterator[tuple[Ints, int]]:
    """How often each bootstrap sample draws each row, and a seed. Classes keep their sizes."""
    cells = times * len(sample.y) * (sample.width + 1)
    check_limit("cells", cells, what="The bag", fix="Lower `times`")
    stream, strata = np.random.default_rng(seed), _strata(sample)
    groups = [np.flatnonzero(strata == k) for k in range(strata.max() + 1)]
    for _ in range(times):
        rows = np.concatenate([stream.choice(group, len(group)) for group in groups])
        yield np.bincount(rows, minlength=len(strata)), int(stream.integers(2**31))


def inner_folds(sample: Sample, v: int, seed: int) -> list[Bools]:
    """The rows that each fold holds out. Classes are spread evenly, and copies stay together."""
    _, first, original = np.unique(sample.design.rows, return_index=True, return_inverse=True)
    order = np.lexsort([np.random.default_rng(seed).random(len(first)), _strata(sample)[first]])
    labels = (np.argsort(order) % v)[original]
    return [labels == fold for fold in range(min(v, len(first)))]


def _strata(sample: Sample) -> Ints:
    return sample.classes()[1] if sample.has_classes else np.zeros(len(sample.y), np.intp)


@dataclass(frozen=True, eq=False)
class Bag(Engine):
    """The mean of its `members`' numbers or probabilities, and of their importances."""

    members: tuple[Engine, ...]

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        total: Floats = np.zeros(1)
        for member in self.members:
            estimate, prob = member.predict(new)
            total = total + (estimate if prob is None else prob)
        mean = total / len(self.members)
        return (mean, None) if mean.ndim == 1 else (mean.argmax(axis=1).astype(float), mean)

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        tables = [member.importance(None) for member in self.members]
        mean = np.mean([np.asarray(table["Importance"]) for table in tables], axis=0)
        return {"Variable": tables[0]["Variable"], "Importance": mean}

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return {"members": len(self.members)}
