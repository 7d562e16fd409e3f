"""From the columns that the last step leaves to a design matrix."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Bools
from resamplr.core.checks import preview
from resamplr.core.data.untidy import check_text
from resamplr.core.errors import ColumnError, DataError
from resamplr.core.notes import note
from resamplr.formula.design import Design
from resamplr.formula.encoder import completeness, dropped_text
from resamplr.formula.layout import Layout
from resamplr.formula.nodes import name_node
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
    nodes = [name_node(name) for name in [*names, *filter(None, [outcome])]]
    usable, gaps = completeness(nodes, [data[node.value] for node in nodes], len(data))
    if not usable.any():
        raise DataError(
            f"No row is left to fit on: each has a missing value in {preview(gaps)}.\n"
            "Add a step that imputes or removes the columns that are mostly missing."
        )
    kept = data.take(np.flatnonzero(usable)) if gaps else data
    singles = tuple((i,) for i in range(len(names)))
    terms = Terms("", None, tuple(nodes[: len(names)]), singles, True, ())
    layout = Layout.learn(terms, [kept[name] for name in names])
    if keep_all:
        return layout, replace(apply_design(layout, data, outcome), gaps=tuple(gaps))
    if gaps:
        note(dropped_text(len(data) - len(kept), gaps), location="preprocessor")
    return layout, _design(layout, names, kept, outcome, np.ones(len(kept), dtype=bool))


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
    complete = completeness(nodes, [data[name] for name in names], len(data))[0]
    if outcome in data.columns:
        completeness([name_node(outcome)], [data[outcome]], len(data))
    return _design(layout, names, data, outcome, complete)


def _design(
    layout: Layout, names: Sequence[str], data: Data, outcome: str | None, complete: Bools
) -> Design:
    x = layout.matrix([data[name] for name in names], len(data))
    y = None if outcome is None else data.columns.get(outcome)
    return Design(x, layout.names, True, data.rows, complete, y)
