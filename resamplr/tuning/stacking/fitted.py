"""A blend's weights, and the fit that a stack becomes once its members are trained."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

import resamplr
from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.checks import check_flag, plural, verb
from resamplr.core.data.frames import FrameT, Values
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ModelError
from resamplr.core.interface.chaining import chained
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import gathering
from resamplr.formula.design import INTERCEPT, Blueprint, Design
from resamplr.models.fits import ModelFit, NewFrameT
from resamplr.scoring.outcomes import Outcome
from resamplr.tuning.stacking.candidates import Entrant, blend_columns

__all__ = ["FittedStack"]


@dataclass(frozen=True, eq=False)
class Weights:
    """What blending found, as plain state.

    `coefficients` has a row for each linear predictor, of which only `classes` have several: the
    intercept, then each of the `entrants`' terms. `search` holds the columns of the summary of each
    penalty and mixture, and `best` the pair that won by `metric`.
    """

    entrants: tuple[Entrant, ...]
    outcome: Outcome
    coefficients: Floats
    classes: tuple[str, ...]
    search: dict[str, Values]
    best: tuple[float, float]
    metric: str

    @property
    def slopes(self) -> Floats:
        """By candidate, linear predictor and term."""
        slopes = self.coefficients[:, 1:].reshape(len(self.coefficients), len(self.entrants), -1)
        return slopes.swapaxes(0, 1)

    @property
    def members(self) -> Ints:
        """The positions of the candidates that have some weight."""
        return np.flatnonzero(self.slopes.any(axis=(1, 2)))

    def columns(self, candidates: Ints) -> tuple[Ints, dict[str, Values]]:
        """A row for each coefficient of some candidates: its candidate, and what it is."""
        owners, columns = self._listing(candidates)
        if not self.outcome.levels:
            del columns["terms"]
        return owners, {**columns}

    def largest(self) -> dict[str, list[object]]:
        """The weights that are not 0, the largest first."""
        owners, columns = self._listing(self.members)
        weights = columns["coef"]
        order = np.argsort(-np.abs(weights), stable=True)[: np.count_nonzero(weights)]
        models = np.array([self.entrants[k].model for k in owners])
        table = {"member": columns["terms"], "type": models, "weight": weights}
        table |= {"class": columns["class"]} if self.classes else {}
        return {name: values[order].tolist() for name, values in table.items()}

    def _listing(self, candidates: Ints) -> tuple[Ints, dict[str, Array]]:
        slopes = self.slopes[candidates]
        place, level, term = np.indices(slopes.shape).reshape(3, -1)
        terms = [name for k in candidates for name in self.entrants[k].terms(self.outcome)]
        columns = {"class": np.array(self.classes, dtype=object)[level]} if self.classes else {}
        columns["terms"] = np.array(terms, dtype=object)[place * slopes.shape[2] + term]
        return candidates[place], columns | {"coef": slopes.ravel()}

    def summary(self, footer: str = "") -> Summary:
        """How a stack prints."""
        return Summary(
            f"A stack for {self.outcome.name}: {len(self.members):,} of "
            f"{plural(len(self.entrants), 'candidate')}, with penalty {self.best[0]:g} and "
            f"mixture {self.best[1]:g}",
            self.largest(),
            footer=footer,
        )


@dataclass(frozen=True, eq=False)
class Members(Blueprint):
    """Fits whose predictions are the columns of a blend."""

    fits: dict[str, ModelFit]
    outcome: Outcome
    terms: tuple[str, ...]

    def encode(self, table: Table) -> Design:
        columns, y, variables = [np.ones((table.n, 1))], None, list[tuple[str, ...]]([()])
        for fit in self.fits.values():
            design = fit.blueprint.encode(table)
            columns.append(blend_columns(fit.prediction(design), self.outcome))
            y = design.y if y is None and fit.outcome == self.outcome else y
            read = {name: None for own in design.variables for name in own}
            variables += [(*read, *fit.blueprint.beside_matrix())] * columns[-1].shape[1]
        x, names = np.hstack(columns), (INTERCEPT, *self.terms)
        complete = ~np.isnan(x.sum(axis=1))
        return Design(x, names, True, np.arange(table.n), complete, y, variables=tuple(variables))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedStack(ModelFit[FrameT]):
    """A stack whose members are trained. It is a fit like any other; see `fit_members`.

    Examples
    --------
    >>> import resamplr as rs
    >>> issubclass(rs.FittedStack, rs.ModelFit)
    True
    """

    blueprint: Members
    weights: Weights

    collect_parameters = chained(lambda: resamplr.collect_parameters)
    autoplot = chained(lambda: resamplr.plots.plot_stack)

    @property
    def member_fits(self) -> dict[str, ModelFit]:
        """Each member's fit, by its name."""
        return dict(self.blueprint.fits)

    @verb
    def predict(  # type: ignore[override]
        self, new_data: NewFrameT, type: str | None = None, *, members: bool = False
    ) -> NewFrameT:
        """The blended predictions, as for any fit. With `members`, each member's follow."""
        blended = super().predict(new_data, type)
        if not check_flag(members, arg="members"):
            return blended
        kind, own = self.outcome.prediction_kind(type), as_table(blended, allow_empty=True)
        if not kind.field:
            raise ModelError(f'`members` does not apply to type="{kind.name}".')
        columns: dict[str, Values] = {name: own.column(name) for name in own.names}
        with gathering():  # the blend has noted the same
            for member, fit in self.blueprint.fits.items():
                found = as_table(fit.predict(new_data, type), allow_empty=True)
                for name in found.names:
                    label = f"{name}_{member}" if fit.outcome.levels else member
                    columns[label] = found.column(name)
        return own.aligned(columns)

    def butcher(self) -> Self:
        fits = {name: fit.butcher() for name, fit in self.blueprint.fits.items()}
        return replace(super().butcher(), blueprint=replace(self.blueprint, fits=fits))

    def _summary(self) -> Summary:
        return self.weights.summary(f"The members are fitted to {plural(self.n, 'row')}.")
