"""A table with its preprocessor and weights: what every model of one call is fitted from."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import shown
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError, ModelError
from resamplr.formula.design import PLAIN, Blueprint, Design, Encoder, Needs, Preprocessor
from resamplr.formula.encoder import FormulaEncoder
from resamplr.formula.python.translation import as_formula
from resamplr.models.sample import Shared
from resamplr.models.weights import CaseWeights


class Source:
    """Models that share a source share its designs: each split is preprocessed once for all."""

    def __init__(
        self,
        table: Table,
        preprocessor: str | Preprocessor | None = None,
        case_weights: CaseWeights | None = None,
    ) -> None:
        self.table, self.case_weights = table, case_weights
        self.preprocessor = as_formula(preprocessor)
        self.weights = case_weights.read(table) if case_weights else None
        self.needs, self.shared = PLAIN, Shared("preprocessor")
        self._others: dict[Needs, Source] = {}

    def needing(self, needs: Needs) -> "Source":
        """The source whose designs meet these needs. Models that need the same get the same."""
        needs = replace(needs, weights=True, offset=False)  # these change no design
        if isinstance(self.preprocessor, str):
            needs = replace(needs, keeps_sparse=False)  # only recipes leave sparse columns
        if needs != self.needs and needs not in self._others:
            self._others[needs] = Source(self.table, self.preprocessor, self.case_weights)
            self._others[needs].needs = needs
        return self._others.get(needs, self)

    @cached_property
    def encoder(self) -> Encoder:
        """The formula or recipe, bound to the table."""
        exclude = [self.case_weights.column] if self.case_weights else []
        if isinstance(self.preprocessor, str):
            return FormulaEncoder(self.preprocessor, self.table, exclude=exclude, needs=self.needs)
        if isinstance(self.preprocessor, Preprocessor):
            recipe = self.preprocessor
            if self.case_weights and self.case_weights.scored and hasattr(recipe, "counting"):
                recipe = recipe.counting(self.weights)
            return recipe.encoder(self.table, exclude=exclude, needs=self.needs)
        given = (
            "none was given"
            if self.preprocessor is None
            else f"it was given {shown(self.preprocessor)}"
        )
        raise ArgumentError(f'This model needs a formula such as "y ~ x" or a recipe, but {given}.')

    def learn(self, rows: Ints, seed: int) -> tuple[Blueprint, Design]:
        """`Encoder.learn`, remembered for the next model that brings the same array of rows.

        Rows of weight 0 are left out. Only under importance weights do a recipe's steps see them.
        """
        return self.shared("learn", lambda: self._learn(rows, seed), rows)

    def apply(self, blueprint: Blueprint, rows: Ints) -> Design:
        """`Encoder.apply`, remembered likewise."""
        return self.shared("apply", lambda: self.encoder.apply(blueprint, rows), rows, blueprint)

    def release(self) -> None:
        """Forget the latest split's designs."""
        for source in (self, *self._others.values()):
            source.shared.latest.clear()

    def scoring_weights(self, rows: Ints) -> Floats | None:
        """The weights that the metrics give these rows, if any."""
        scored = self.case_weights and self.case_weights.scored
        return self.weights[rows] if scored and self.weights is not None else None

    def _learn(self, rows: Ints, seed: int) -> tuple[Blueprint, Design]:
        self.shared.latest.clear()  # the last split's rows
        if self.case_weights is None or self.weights is None or self.weights.all():
            return self.encoder.learn(rows, seed)
        if self.weights[rows].any():
            if self.case_weights.scored or isinstance(self.encoder, FormulaEncoder):
                return self.encoder.learn(rows[self.weights[rows] > 0], seed)
            blueprint, design = self.encoder.learn(rows, seed)
            if len(kept := np.flatnonzero(self.weights[design.rows])):
                return blueprint, design.take(kept)
        raise ModelError("Every row to fit on has a case weight of 0.")
