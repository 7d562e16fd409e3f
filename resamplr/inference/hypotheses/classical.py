"""Tests whose null distribution comes from theory."""

import numpy as np

from resamplr.core.checks import check_flag, check_prop, verb
from resamplr.core.data.frames import FrameT, Values, make_frame
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note, one_warning
from resamplr.inference.hypotheses.calculating import Order, terms_of
from resamplr.inference.hypotheses.distributions import side_of
from resamplr.inference.hypotheses.specifying import Shares, specify
from resamplr.inference.hypotheses.statistics import chisq_parts, t_parts

__all__ = ["chisq_test", "t_test"]


@verb
def t_test(
    data: FrameT,
    /,
    formula: str | None = None,
    response: str | None = None,
    explanatory: str | None = None,
    order: Order = None,
    alternative: str = "two-sided",
    mu: float = 0,
    conf_int: bool = True,
    conf_level: float = 0.95,
    *,
    var_equal: bool = False,
) -> FrameT:
    """Student's test that a mean is `mu`, or Welch's that a difference of two means is.

    The variables are as in `specify`, `order` as in `calculate`, and `alternative` as `direction`
    in `get_p_value`. `var_equal` pools the groups' variances.

    Examples
    --------
    >>> import resamplr as rs
    >>> list(rs.t_test(rs.datasets.ames(), "Sale_Price ~ Central_Air", order=["Y", "N"]))
    ['statistic', 't_df', 'p_value', 'alternative', 'estimate', 'lower_ci', 'upper_ci']
    """
    from scipy import special

    side = side_of(alternative, arg="alternative")
    alpha = 1 - check_prop(conf_level, arg="conf_level")
    with one_warning(), np.errstate(all="ignore"):
        x = specify(data, formula, response, explanatory)
        terms = terms_of(x, "t", order, {"mu": mu, "var_equal": var_equal})
        estimate, error, df = t_parts(terms, *next(x.batches()))
    if not error[0] > 1e-14 * np.abs(x.response.values).max():
        raise DataError(
            f"{next(iter(x.variables))!r} has no standard error, since it is constant or a group "
            "has one row.\nCheck the rows."
        )
    t = (estimate - terms.mu) / error
    tail = {"less": t, "greater": -t}.get(side, -np.abs(t))
    sides = 1 + (side == "two.sided")
    columns: dict[str, Values] = {
        "statistic": t,
        "t_df": df,
        "p_value": sides * special.stdtr(df, tail),
        "alternative": [side],
        "estimate": estimate,
    }
    if check_flag(conf_int, arg="conf_int"):
        reach = error * special.stdtrit(df, 1 - alpha / sides)
        columns["lower_ci"] = estimate - (np.inf if side == "less" else reach)
        columns["upper_ci"] = estimate + (np.inf if side == "greater" else reach)
    return make_frame(columns, x.backend)


@verb
def chisq_test(
    data: FrameT,
    /,
    formula: str | None = None,
    response: str | None = None,
    explanatory: str | None = None,
    *,
    p: Shares | None = None,
    correct: bool = True,
) -> FrameT:
    """Pearson's test that two columns of categories are independent, or that one has shares `p`.

    Parameters
    ----------
    p : dict or list, optional
        The share of each level of a response alone; by default they are equal.
    correct : bool, default True
        Whether a table of two by two has Yates' correction.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.chisq_test(rs.datasets.penguins(), "island ~ species").round(2)
       statistic  chisq_df  p_value
    0     299.55         4      0.0
    """
    from scipy import special

    with one_warning(), np.errstate(all="ignore"):
        x = specify(data, formula, response, explanatory)
        if "n" in x.shape:
            raise ArgumentError(
                f"chisq_test() needs categories, but {x.holds}.\n"
                "Convert numbers that stand for groups to text or categories."
            )
        if x.explanatory is None or p is not None:
            count = len(x.response.levels)
            x = x.hypothesize("point", [1 / count] * count if p is None else p)
        terms = terms_of(x, "Chisq", None, {"correct": correct})
        statistic, df, least = chisq_parts(terms, *next(x.batches()))
        if not df[0]:
            raise DataError("The response has one level, so there is nothing to test.")
        if least[0] < 5:
            note(
                f"A cell is expected to hold only {least[0]:.2g} rows, so the p-value may be "
                'wrong. Simulate it, with generate() and calculate("Chisq").'
            )
    columns = {"statistic": statistic, "chisq_df": df, "p_value": special.chdtrc(df, statistic)}
    return make_frame(columns, x.backend)
