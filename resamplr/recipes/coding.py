"""From the columns that the last step leaves to a design matrix."""

from resamplr.core.data.untidy import check_text
from resamplr.core.errors import ColumnError
from resamplr.formula import assembly
from resamplr.formula.design import Design
from resamplr.formula.layout import Layout
from resamplr.formula.terms import Terms
from resamplr.recipes.data import PREDICTOR, Data


def learn_design(
    data: Data, outcome: str | None, *, keep_all: bool = False
) -> tuple[Layout, Design]:
    """Code the predictors as ``outcome ~ .`` would, from the complete rows.

    The design is of those rows alone, unless `keep_all`.
    """
    if outcome is not None and outcome not in data.columns:
        raise ColumnError(
            f"A step of the recipe removes the outcome {outcome!r}.\n"
            "Choose predictors only, as with all_numeric_predictors() or all_nominal_predictors()."
        )
    names = data.having(PREDICTOR)
    for name in names:
        check_text(data[name], name)
    terms = Terms.of_columns(names, outcome)
    learned, design = assembly.learn_design(
        terms, lambda node: data[node.value], data.rows, keep_all=keep_all
    )
    return learned.layout, design


def apply_design(layout: Layout, data: Data, outcome: str | None) -> Design:
    """The design of any rows, with the outcome if they have it."""
    nodes = layout.terms.variables
    names = [node.value for node in nodes]
    for name, coding in zip(names, layout.codings, strict=True):
        if name not in data.columns or (coding is None and data[name].is_nominal):
            raise ColumnError(
                f"The predictor {name!r} is made by a step with skip=True, so new data lacks it.\n"
                "Set skip=False on that step."
            )
    return assembly.Assembly(layout).apply(
        lambda node: data[node.value], data.rows, outcome=outcome in data.columns
    )
