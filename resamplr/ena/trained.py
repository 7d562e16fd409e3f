"""The rotation that reuses another model's space."""

from dataclasses import dataclass, replace
from functools import partial

from resamplr import ArgumentError, DataError, FormulaError, note
from resamplr.ena.fits import EnaFit, check_fit
from resamplr.ena.geometry.guides import Guide
from resamplr.ena.geometry.rotations import Reader, Rotation
from resamplr.ena.settings import EnaSettings
from resamplr.extend.arrays import Ints
from resamplr.extend.checks import shown
from resamplr.extend.frames import Table
from resamplr.extend.verbs import verb

_SHARED = ("codes", "kind", "echoes", "mask", "forward", "weight_by", "normalize")
_WITH_DEFAULTS = {"window": "span", "empty": "empty_rule", "convention": "geometry"}


@dataclass(frozen=True, repr=False)
class TrainedRotation(Rotation):
    """The whole space of a fit. Its axes are tested on the new units if they have the metadata."""

    name = "trained"
    fit: EnaFit

    def check(self, model: EnaSettings) -> None:
        """Refuse a model whose networks are not comparable with the trained ones."""
        for name in (*_SHARED, *_WITH_DEFAULTS):
            attribute = _WITH_DEFAULTS.get(name, name)
            own, trained = getattr(model, attribute), getattr(self.fit.model, attribute)
            if own != trained:
                raise ArgumentError(
                    f"The trained model has {name}={shown(trained)}, but this one has {shown(own)}."
                    "\nGive both the same, as in spec.update(rotation=trained_rotation(model))."
                )

    def variables(self) -> list[str]:
        return self.fit.model.rotation.variables()

    def reader(self, table: Table) -> Reader:
        tested = all(name in table for name in self.variables())
        inner = self.fit.model.rotation if tested else Rotation()
        return partial(self._guides, inner.reader(table))

    def _guides(self, read: Reader, rows: Ints) -> list[Guide]:
        try:
            found = {guide.term: guide for guide in read(rows)}
        except (ArgumentError, DataError, FormulaError) as error:
            note(f"The trained axes cannot be tested on these units. {error}")
            found = {}
        return [
            replace(found.get(guide.term, Guide(guide.term)), turned=guide.turned)
            for guide in self.fit.guides
        ]

    def arguments(self) -> str:
        return f"<fit by {self.fit.model.rotation!r}>"


@verb
def trained_rotation(model: EnaFit) -> Rotation:
    """Reuse a fit's axes and nodes, with the values that it learned for normalising and recentring.

    On units that the fit has not seen, the tests in `axes` are no longer circular.

    Examples
    --------
    >>> import resamplr as rs
    >>> codes = ["Plan", "Practice", "Struggle", "Insight"]
    >>> spec = rs.ena.ena_model(codes, ["Writer", "Week"], ["Writer", "Week"])
    >>> split = rs.initial_split(spec.accumulate(rs.datasets.diary()), seed=1)
    >>> rotation = rs.ena.trained_rotation(spec.fit(split.training()))
    >>> len(spec.update(rotation=rotation).fit(split.testing()).points())
    60
    """
    return TrainedRotation(check_fit(model))
