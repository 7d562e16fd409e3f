"""A fitted MARS model."""

from dataclasses import dataclass

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import Values
from resamplr.models.engine import Engine, Tidying
from resamplr.models.engines.multinomial import class_predictions
from resamplr.models.engines.tables import by_class
from resamplr.models.sample import Rows, Sample
from resamplr.models.splines.terms import Term, basis, label


@dataclass(frozen=True, eq=False)
class MarsEngine(Engine):
    """`terms` in the columns `names`, with one row of `coefficients`, or one for each class of the
    outcome's `levels` that is `present`. The first class's are 0.
    """

    names: tuple[str, ...]
    terms: tuple[Term, ...]
    coefficients: Floats
    levels: tuple[str, ...]
    present: Ints
    importances: Floats
    statistics: dict[str, float]

    def predict(self, new: Rows) -> tuple[Floats, Floats | None]:
        eta = self.coefficients @ basis(self.terms, new.design.predictors).T
        if self.levels:
            return class_predictions(eta, self.present, len(self.levels))
        return eta[0], None

    def tidy(self, options: Tidying, sample: Sample | None) -> dict[str, Values]:
        if options.conf_int:
            self._lacks("intervals, since its terms were chosen from the same rows")
        terms, rows = [label(term, self.names) for term in self.terms], self.coefficients
        if len(rows) <= 2:
            return {"term": terms, "estimate": options.scaled(rows[-1])}
        labels = by_class("y.level", self.levels, self.present[1:], terms)
        return labels | {"estimate": options.scaled(rows[1:].ravel())}

    def glance(self, sample: Sample | None) -> dict[str, float]:
        return self.statistics

    def importance(self, sample: Sample | None) -> dict[str, Values]:
        return {"Variable": list(self.names), "Importance": self.importances}


def importances(subsets: list[list[Term]], errors: Floats, width: int) -> Floats:
    """earth's: the falls in `errors` at the subsets that use a column; a root, and at most 100."""
    sums = np.zeros(width)
    for terms, fall in zip(subsets[1:], np.nan_to_num(-np.diff(errors), neginf=0), strict=True):
        sums[list({hinge.column for term in terms for hinge in term})] += fall
    return 100 * np.sign(sums) * np.sqrt(np.abs(sums) / (np.abs(sums).max() or 1))
