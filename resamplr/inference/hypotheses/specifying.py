"""The variables of a question, and its null hypothesis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeAlias

import numpy as np

import resamplr
from resamplr.core.arrays import Array, Floats
from resamplr.core.checks import check_choice, check_number, is_number, plural, preview, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Backend, FrameT, Values, make_frame
from resamplr.core.data.levels import label_text
from resamplr.core.data.snapshots import snapshot
from resamplr.core.data.tables import Table
from resamplr.core.data.untidy import check_text
from resamplr.core.errors import ArgumentError, DataError, FormulaError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.notes import note, one_warning
from resamplr.formula.syntax import parse_formula

__all__ = ["Specification", "hypothesize", "specify"]

Level: TypeAlias = str | float
Shares: TypeAlias = float | Sequence[float] | Mapping[str, float]
Batch: TypeAlias = Sequence[Array]
"""The values or codes of each variable, with a row for each of some replicates."""

NULLS = ("point", "independence", "paired independence")


class Replicates(Protocol):
    """What `generate` drew."""

    @property
    def reps(self) -> int:
        """How many there are."""

    def batches(self) -> Iterator[Batch]:
        """All of them, a few at a time."""


@dataclass(frozen=True, eq=False, repr=False)
class Specification(Chainable, Generic[FrameT]):
    """The complete rows of a response and any explanatory variable; see `specify`.

    `params` holds a point null's `mu`, `med` or `sigma`, and `shares` its `p` for each level.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.specify(rs.datasets.ames(), "Sale_Price ~ Central_Air").hypothesize("independence")
    Sale_Price ~ Central_Air, on 2,930 rows
    Null hypothesis: independence
    """

    variables: Mapping[str, Column]
    backend: Backend
    success: str | None = None
    null: str | None = None
    params: Mapping[str, float] = field(default_factory=dict)
    shares: Floats | None = None
    replicates: Replicates | None = None

    hypothesize = chained(lambda: hypothesize)
    generate = chained(lambda: resamplr.generate)
    calculate = chained(lambda: resamplr.calculate)

    @property
    def response(self) -> Column:
        """The first variable."""
        return next(iter(self.variables.values()))

    @property
    def explanatory(self) -> Column | None:
        """The second, if there is one."""
        return [*self.variables.values(), None][1]

    @property
    def shape(self) -> str:
        """A letter for each variable: n for numbers, b for two levels, and m for more."""
        columns = self.variables.values()
        return "".join("n" if c.is_numeric else "bm"[len(c.levels) > 2] for c in columns)

    @property
    def holds(self) -> str:
        """What the variables are, for a message."""
        return " and ".join(
            f"{name!r} has {'numbers' if c.is_numeric else plural(len(c.levels), 'level')}"
            for name, c in self.variables.items()
        )

    def event(self) -> int:
        """The code of the response's level that counts as a success."""
        if self.success is None:
            raise ArgumentError(
                f"A proportion needs to know which of {preview(self.response.levels)} to count.\n"
                f"Give `success` to specify(), as in success={self.response.levels[0]!r}."
            )
        return self.response.levels.index(self.success)

    def batches(self) -> Iterator[Batch]:
        """The replicates; before `generate`, the observed rows as the only one."""
        if self.replicates:
            return self.replicates.batches()
        return iter([[column.values[None] for column in self.variables.values()]])

    def frame(self, values: Batch) -> dict[str, Values]:
        """The columns that some values and codes stand for."""
        pairs = zip(self.variables.items(), values, strict=True)
        return {
            name: replace(like, values=own.ravel().astype(like.values.dtype))
            for (name, like), own in pairs
        }

    @verb
    def tidy(self) -> FrameT:
        """The rows as a frame; after `generate`, those of every `replicate`."""
        columns = self.frame([np.concatenate(parts) for parts in zip(*self.batches(), strict=True)])
        if self.replicates:
            numbers = np.arange(1, self.replicates.reps + 1)
            columns = {"replicate": numbers.repeat(len(self.response)), **columns}
        return make_frame(columns, self.backend)

    def _summary(self) -> Summary:
        title = f"{' ~ '.join(self.variables)}, on {plural(len(self.response), 'row')}"
        values = "".join(f", {name} = {value:g}" for name, value in self.params.items())
        if self.shares is not None:
            pairs = zip(self.response.levels, self.shares, strict=True)
            values = "".join(f", {level} = {share:.4g}" for level, share in pairs)
        lines = [
            self.success and f"Success: {self.success}",
            self.null and f"Null hypothesis: {self.null}{values}",
            self.replicates and plural(self.replicates.reps, "replicate"),
        ]
        return Summary(title, footer="\n".join(line for line in lines if isinstance(line, str)))


@verb
def specify(
    data: FrameT,
    /,
    formula: str | None = None,
    response: str | None = None,
    explanatory: str | None = None,
    success: Level | None = None,
) -> Specification[FrameT]:
    """Start a test or an interval: choose its variables, and drop the rows that lack them.

    Parameters
    ----------
    formula : str, optional
        "response ~ explanatory", or "response ~ NULL". Or else give those names apart.
    success : str, bool or number, optional
        The level of a response of two that proportions count. For True and False, it is True.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.specify(rs.datasets.ames(), response="Central_Air", success="Y").calculate("prop")
           stat
    0  0.933106
    """
    table = snapshot(data, trim=True)
    names = _names(table, formula, response, explanatory)
    with one_warning():
        columns = [_variable(table.column(name), name) for name in names]
        if success is not None and len(np.unique(columns[0].values[~columns[0].missing()])) <= 2:
            columns[0] = columns[0].as_factor()
        gaps = np.any([column.missing() for column in columns], axis=0)
        if (kept := int((~gaps).sum())) < 2:
            raise DataError(
                f"Only {kept} of {plural(table.n, 'row')} have a value for {preview(names)}.\n"
                "At least two are needed."
            )
        if gaps.any():
            note(f"Removed {plural(int(gaps.sum()), 'row')} with missing values.")
    y, *x = (column.take(~gaps) for column in columns)
    if y.is_nominal and (x or not y.declared or (success is not None and len(y.levels) > 2)):
        y = y.drop_unused() if (y.counts() > 0).sum() > 1 or len(y.levels) > 2 else y
    x = [column.drop_unused() if column.is_nominal else column for column in x]
    found: Specification[FrameT] = Specification(
        dict(zip(names, [y, *x], strict=True)), table.backend
    )
    if any(column.is_nominal and len(column.levels) < 2 for column in [y, *x]):
        raise DataError(
            f"There is nothing to compare, since {found.holds}.\n"
            "Check the rows; a response may declare levels that it lacks, as a categorical."
        )
    if success is None:
        return replace(found, success="TRUE" if y.levels == ("TRUE", "FALSE") else None)
    if found.shape[0] != "b":
        raise ArgumentError(
            f"`success` is for a response of two levels, but {found.holds}.\n"
            "Leave it out, or keep the rows of two levels."
        )
    return replace(found, success=check_level(success, y, arg="success"))


@verb
def hypothesize(
    x: Specification[FrameT],
    /,
    null: str,
    p: Shares | None = None,
    mu: float | None = None,
    med: float | None = None,
    sigma: float | None = None,
) -> Specification[FrameT]:
    """State the null hypothesis that `generate` is to make true.

    Parameters
    ----------
    null : {"independence", "point", "paired independence"}
        The two variables are unrelated; the response has a given parameter; or the response holds
        differences within pairs, whose signs are arbitrary.
    p : float or dict, optional
        For "point", the share of successes, or of each level.
    mu, med, sigma : float, optional
        For "point", the mean, the median or the standard deviation.

    Examples
    --------
    >>> import resamplr as rs
    >>> years = rs.specify(rs.datasets.ames(), response="Year_Built")
    >>> years.hypothesize("point", mu=1970).calculate("t").round(2)
       stat
    0  2.43
    """
    check_specification(x, before="hypothesize")
    null = check_choice(null, NULLS, arg="null")
    given = {
        k: v for k, v in {"p": p, "mu": mu, "med": med, "sigma": sigma}.items() if v is not None
    }
    if len(given) != (null == "point"):
        raise ArgumentError(
            f"null={null!r} takes {'one' if null == 'point' else 'none'} of `p`, `mu`, `med` and "
            f"`sigma`, but was given {preview(given) or 'none'}."
        )
    if null == "independence":
        suits, needs = x.explanatory is not None, 'two variables, as in "y ~ x"'
    elif p is not None:
        suits, needs = x.shape in ("b", "m"), "a response of categories alone, for `p`"
    else:
        suits, needs = x.shape == "n", "a response of numbers alone, or `p` for categories"
    if not suits:
        raise ArgumentError(f"null={null!r} needs {needs}, but {x.holds}.")
    params = {
        name: check_number(value, arg=name, minimum=0 if name == "sigma" else -np.inf)
        for name, value in given.items()
        if name != "p"
    }
    return replace(x, null=null, params=params, shares=None if p is None else _shares(x, p))


def check_specification(x: object, *, before: str | None = None) -> None:
    """Refuse anything else; and replicates, for a verb that comes `before` them."""
    if not isinstance(x, Specification):
        raise ArgumentError(
            f"This verb needs the result of specify() first, not {shown(x)}.\n"
            'Start from rs.specify(data, "y ~ x").'
        )
    if before and x.replicates:
        raise ArgumentError(f"These rows are already replicates. Call {before}() before that.")


def check_level(value: object, column: Column, *, arg: str) -> str:
    """The text of one of a column's levels."""
    text = label_text(value.item() if isinstance(value, np.generic) else value)
    return check_choice(text, column.levels, arg=arg)


def _names(
    table: Table, formula: str | None, response: str | None, explanatory: str | None
) -> list[str]:
    arg = "formula"
    if formula is None and response is not None:
        names, arg = [response] if explanatory is None else [response, explanatory], ""
    elif formula is None or response is not None or explanatory is not None:
        raise ArgumentError('Give either a formula such as "y ~ x", or `response` by name.')
    else:
        left, right = parse_formula(formula)
        nodes = [left] if right.text in ("NULL", "1") else [left, right]
        names = [node.value for node in nodes if node and node.type == "name"]
        if len(names) < len(nodes):
            raise FormulaError(
                f'The formula must name one column on each side, as in "y ~ x" or "y ~ NULL", but '
                f"it is {shown(formula)}.\nCompute the columns first. For several predictors, use "
                "int_pctl() or permutation_test() with a workflow."
            )
    roles = zip(names, ("response", "explanatory"), strict=False)
    names = [table.check_name(name, arg=arg or role) for name, role in roles]
    if len(set(names)) < len(names):
        raise ArgumentError(f"{names[0]!r} cannot explain itself. Name two different columns.")
    return names


def _variable(column: Column, name: str) -> Column:
    """As numbers, or as a factor. True comes before False, as in infer."""
    if column.kind == "logical":
        return column.as_factor().recode(("TRUE", "FALSE"))
    if column.is_nominal:
        check_text(column, name)
        return column
    if np.isinf(column.values).any():
        raise DataError(f"Column {name!r} holds an infinity.\nDrop those rows.")
    return Column(column.values)


def _shares(x: Specification, p: Shares) -> Floats:
    """The share of each level, from that of the successes, a dict, or a list in their order."""
    levels = x.response.levels
    listed: Sequence[object]
    if is_number(p) and len(levels) == 2:
        share = check_number(p, arg="p", minimum=0, maximum=1)
        return np.where(np.arange(2) == x.event(), share, 1 - share)
    if isinstance(p, Mapping):
        named = {check_level(level, x.response, arg="p"): share for level, share in p.items()}
        listed = [named[level] for level in levels if level in named]
    else:
        listed = list(p) if isinstance(p, list | tuple | np.ndarray) else [p]
    shares = np.array([check_number(share, arg="p", minimum=0, maximum=1) for share in listed])
    if len(shares) != len(levels) or abs(shares.sum() - 1) > 1.5e-8:
        raise ArgumentError(
            f"`p` must give a share to each of {preview(levels)}, and they must add up to 1, but "
            f"it has {plural(len(shares), 'share')} with the sum {shares.sum():.10g}."
        )
    return shares
