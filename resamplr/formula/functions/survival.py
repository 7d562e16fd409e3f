"""Surv() and strata(), as in R's survival."""

import numpy as np

from resamplr.core.data.censored import censored_column
from resamplr.core.data.columns import Column
from resamplr.core.errors import DataError, FormulaError
from resamplr.formula.functions.registry import BUILT_IN, define
from resamplr.formula.functions.values import Value, column_of, spread


@define("Surv")
def _surv(time: Value, *rest: Value, event: Value = None, type: Value = "right") -> Value:
    statuses = [*rest, *([] if event is None else [event])]
    if len(statuses) > 1 or type != "right":
        raise FormulaError(
            "only times that start at 0 and are censored on the right are modelled, "
            "as in Surv(time, status)"
        )
    times = column_of(time)
    status = spread(statuses[0], len(times)) if statuses else Column(np.ones(len(times)))
    try:
        return censored_column(times, status)
    except DataError as error:
        raise FormulaError(str(error).replace("The ", "the ", 1).rstrip(".")) from None


@define("strata")
def _strata(first: Value, *others: Value) -> Value:
    if not others:
        return column_of(first).as_factor()
    return BUILT_IN["interaction"].call(first, *others, sep=", ", lex_order=True)
