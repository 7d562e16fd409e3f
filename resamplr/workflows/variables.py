"""A preprocessor that only chooses the outcome and the predictors."""

from collections.abc import Collection
from dataclasses import dataclass

from resamplr.core.checks import preview, verb
from resamplr.core.data.tables import Table
from resamplr.core.errors import ArgumentError
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.printing import Summary
from resamplr.formula.design import PLAIN, Encoder, Needs
from resamplr.formula.encoder import FormulaEncoder
from resamplr.formula.nodes import quoted
from resamplr.recipes.data import Data
from resamplr.recipes.selectors import Selection, Selector, as_selectors, select

__all__ = ["workflow_variables"]


@dataclass(frozen=True, eq=False, repr=False)
class Variables(Chainable):
    """Selections of columns, which become a formula once there is a table."""

    outcomes: tuple[Selector, ...]
    predictors: tuple[Selector, ...]
    model_formula: str | None = None

    def encoder(
        self, table: Table, *, exclude: Collection[str] = (), needs: Needs = PLAIN
    ) -> Encoder:
        """The encoder of the outcome on each predictor as it is."""
        outcomes = _chosen(self.outcomes, table, exclude, "outcomes")
        predictors = _chosen(self.predictors, table, [*exclude, *outcomes], "predictors")
        left = ", ".join(map(quoted, outcomes))
        left = left if len(outcomes) == 1 else f"cbind({left})"
        others = [name for name in table.names if name not in {*outcomes, *predictors}]
        if self.model_formula:
            return FormulaEncoder(self.model_formula, table, exclude=others, needs=needs)
        right = " + ".join(map(quoted, predictors))
        if len(predictors) > 100:  # a formula has only so many terms written out
            right, exclude = ".", others
        return FormulaEncoder(f"{left} ~ {right}", table, exclude=exclude, needs=needs)

    def _summary(self) -> Summary:
        sides = (", ".join(s.text for s in side) for side in (self.outcomes, self.predictors))
        return Summary(" from ".join(sides))


def _chosen(
    selectors: tuple[Selector, ...], table: Table, taken: Collection[str], arg: str
) -> list[str]:
    for name in (name for selector in selectors for name in selector.required):
        if ":" not in name and not name.startswith("-"):
            table.check_name(name, arg=arg)
    data = Data.read(table, dict.fromkeys(table.names, ()))
    if not (names := [name for name in select(selectors, data) if name not in taken]):
        raise ArgumentError(
            f"`{arg}` chooses no column of {preview(table.names)}.\n"
            "Choose by name, or with selectors that need no roles, such as everything()."
        )
    return names


@verb
def workflow_variables(outcomes: Selection, predictors: Selection) -> Variables:
    """The outcome and the predictors, by names or selectors, to stand where a formula does.

    An outcome is never a predictor, so ``everything()`` means all the other columns. Factors are
    coded as the model needs.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.workflow_variables("sex", [rs.starts_with("bill"), "island"])
    sex from starts_with('bill'), island
    """
    return Variables(as_selectors([outcomes]), as_selectors([predictors]))
