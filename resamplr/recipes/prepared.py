"""A recipe that has learned from training rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, Self

import numpy as np

import resamplr
from resamplr.core.checks import check_choice, plural, preview, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, FrameT, Values
from resamplr.core.data.tables import Subset, Table, as_table
from resamplr.core.errors import ArgumentError, ColumnError, DataError, FormulaError
from resamplr.core.interface.chaining import Chainable, chained
from resamplr.core.interface.printing import Summary
from resamplr.core.limits import check_limit
from resamplr.core.notes import gathering, one_warning
from resamplr.core.streams import stream_for
from resamplr.formula.design import Blueprint, Design
from resamplr.recipes.coding import Coder, behind
from resamplr.recipes.data import OUTCOME, PREDICTOR, Data, with_levels
from resamplr.recipes.learned import Learned, Trained, following, last_name
from resamplr.recipes.model_formula import FormulaCoder
from resamplr.recipes.selectors import Selection, as_selectors, select
from resamplr.recipes.sources import read_column, source_names
from resamplr.recipes.tables import describe, find_step, list_steps, list_variables, step_table
from resamplr.recipes.tokens import Tokens

__all__ = ["PreparedRecipe", "bake", "juice"]


@verb
def bake(prepared: "PreparedRecipe", /, new_data: FrameT | None, *columns: Selection) -> FrameT:
    """Apply what a recipe learned to any rows, leaving out the steps with ``skip=True``.

    Parameters
    ----------
    new_data : DataFrame or None
        It needs every predictor, and may lack the outcome. None gives `juice`.
    *columns : names or selectors, optional
        The columns to return; by default all.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.datasets.penguins()
    >>> centring = rs.recipe("sex ~ bill_length_mm", birds).step_center("bill_length_mm").prep()
    >>> centring.bake(birds.head(2)).round(2)
       bill_length_mm     sex
    0           -4.82    male
    1           -4.42  female
    """
    if new_data is None:
        return juice(prepared, *columns)
    _check_prepared(prepared)
    table = as_table(new_data, arg="new_data", allow_empty=True)
    with one_warning(), following(stream_for(None)):
        data = prepared.read(table)
        for trained in prepared.steps:
            if not trained.card.skip:
                data = trained.replay(data)
                data = data.take(trained.learned.rows(data)) if trained.learned.rows else data
    return prepared.frame(table, data, columns)


@verb
def juice(prepared: "PreparedRecipe[FrameT]", /, *columns: Selection) -> FrameT:
    """The training rows as the last step left them, after the steps with ``skip=True`` too.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.recipe("sex ~ .", rs.datasets.penguins()).step_naomit("sex").prep().juice().shape
    (333, 7)
    """
    _check_prepared(prepared)
    if prepared.retained is None:
        raise ArgumentError(
            "This recipe does not hold its training rows: it comes from a fit, butcher() or "
            "prep(retain=False).\nGive the rows to bake(), or call prep() on the recipe."
        )
    return prepared.frame(*prepared.retained, columns)


@dataclass(frozen=True, eq=False, repr=False)
class PreparedRecipe(Chainable, Blueprint, Generic[FrameT]):
    """A recipe's steps with what they learned; see `prep`.

    `before` and `after` hold no rows: they give the types, levels and roles of the columns.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.recipe("sex ~ .", rs.datasets.penguins()).step_dummy(rs.all_nominal_predictors()).prep()
    Recipe prepared on 344 rows: 6 predictors, 1 outcome, 1 step
    step        columns
    step_dummy  species, island
    """

    steps: tuple[Trained, ...]
    before: Data
    after: Data
    n: int
    strings_as_factors: bool
    coder: Coder | FormulaCoder | None = None
    retained: tuple[Table, Data] | None = None

    bake = bake
    juice = juice

    save = chained(lambda: resamplr.save)

    @classmethod
    def of(
        cls, steps: Sequence[Trained], before: Data, last: Data, n: int, strings_as_factors: bool
    ) -> "PreparedRecipe":
        """From the `last` step's training rows, which it does not keep; nor the values of ids."""
        written = (name for trained in steps for name in trained.learned.written)
        after = last.outline({*last.having(PREDICTOR), *last.having(OUTCOME), *written})
        return cls(tuple(steps), before, after, n, strings_as_factors)

    def butcher(self) -> Self:
        """Without the training rows that it keeps for `juice`."""
        return replace(self, retained=None)

    @verb
    def tidy(
        self, number: int | None = None, id: str | None = None, *, type: str | None = None
    ) -> FrameT:
        """A row per step; or what the step with a `number` (from 1) or an `id` learned.

        For `step_pca`, `type` is "coef" or "variance".
        """
        steps = [trained.card for trained in self.steps]
        if number is None and id is None:
            return list_steps(steps, self.after, trained=True)
        trained = self.steps[find_step(steps, number, id)]
        found = trained.learned.tidy or {"": {"terms": list(trained.names)}}
        if type is not None and "" in found:
            raise ArgumentError(f"{trained.card.name}() has only one table. Leave out `type`.")
        chosen = next(iter(found)) if type is None else check_choice(type, found, arg="type")
        return step_table(trained.card, found[chosen], self.after)

    @verb
    def summary(self, original: bool = False) -> FrameT:
        """The type, role and source of each column after the steps, or before them."""
        return list_variables(self.before if original else self.after, self.before.columns)

    def encode(self, table: Table) -> Design:
        data = self.read(table, strict=False)
        if isinstance(table, Subset) and any(trained.learned.pasts for trained in self.steps):
            data = self._among_others(data, table)
        return self.design(data)

    def _among_others(self, data: Data, table: Table) -> Data:
        """Some rows of a table, which look back to the rest of it."""
        assert self.coder is not None
        rows = np.arange(table.n)
        while isinstance(table, Subset):
            rows, table = table.positions[rows], table.whole
        whole = self.read(table, strict=False)
        made = [name for done in self.steps if done.learned.pasts for name in done.learned.written]
        for name in {own for new in made for own in self.coder.sources[new]} & data.columns.keys():
            if not np.array_equal(data[name].values, whole[name].values[rows], equal_nan=True):
                raise DataError(
                    f"{name!r} has lags or a window, so it cannot be varied one row at a time.\n"
                    "Choose another variable."
                )
        return replace(data, rows=rows, whole=replace(whole, shared=True))

    def beside_matrix(self) -> tuple[str, ...]:
        if self.coder is None or self.coder.assembly is None:
            return ()
        return behind(self.coder.assembly.layout.terms.beside_matrix(), self.coder.sources)

    def read(self, table: Table, *, strict: bool = True) -> Data:
        """New rows with the types of training. Unless `strict`, only predictors have to fit."""
        predictors = dict.fromkeys(self.before.having(PREDICTOR))
        if absent := [name for name in predictors if name not in table]:
            raise ColumnError(
                f"The new data lacks {preview(absent)}, which the recipe was prepared with.\n"
                f"Its columns are: {preview(table.names)}."
            )
        columns = {}
        for name, like in self.before.columns.items():
            if source_names(table, name):
                with suppress(*(() if strict or name in predictors else (DataError, FormulaError))):
                    column = read_column(table, name).as_trained(like.kind, like.zone, name)
                    if like.is_nominal and not like.declared and column.kind != like.kind:
                        column = replace(column, kind=like.kind, declared=False).sort_levels()
                    elif like.kind == "number":
                        column = Column(column.values)
                    columns[name] = with_levels(column, like) if like.declared else column
        return Data(columns, self.after.roles, np.arange(table.n), table.backend)

    def design(self, data: Data, start: int = 0) -> Design:
        """The design of rows that have been through `start` steps. No row is dropped.

        A skipped step still rescales the outcome, to keep truth and predictions on one scale.
        An outcome that was missing at any point stays missing, so that no invented one is scored.
        """
        assert self.coder is not None
        outcome = last_name(self.steps[:start], next(iter(self.before.having(OUTCOME)), None))
        omitted, unknown = np.zeros((2, len(data)), dtype=bool)
        last = max((k for k, done in enumerate(self.steps) if done.learned.pasts), default=-1)
        for k, trained in enumerate(self.steps[start:], start):
            if trained.card.skip:
                parts = trained.learned.parts if trained.rescales else ()
                rescaling = Learned([part for part in parts if part.writes == (outcome,)])
                trained = replace(trained, takes=None, learned=rescaling)
            unknown |= data.gaps(outcome)
            outcome = last_name([trained], outcome)
            data = trained.replay(data)
            if k < last and data.whole is not None:
                with gathering():  # what it says of other rows concerns no split
                    data = replace(
                        data, whole=trained.replay(replace(data.whole, whole=data.whole))
                    )
            if trained.learned.rows:
                omitted |= np.bincount(trained.learned.rows(data), minlength=len(data)) == 0
        data = data.blank([outcome], unknown).blank(self.after.having(PREDICTOR), omitted)
        design = self.coder.apply(data)
        return replace(design, complete=design.complete & ~omitted)

    def frame(self, table: Table, data: Data, selection: tuple[Selection, ...]) -> Frame:
        """Baked rows as a frame. Untouched columns keep their dtypes, but for levels to model."""
        names = select(as_selectors(selection), data) if selection else list(data.columns)
        check_limit("cells", len(names) * len(data), what="The frame", fix="Choose fewer columns")
        if not np.array_equal(data.rows, np.arange(table.n)):
            table = table.take(data.rows)
        written = {name for trained in self.steps for name in trained.learned.written}
        columns, own = dict[str, Values](), dict[str, object]()
        for name in names:
            column, like = data[name], self.after.columns.get(name)
            modelled = {PREDICTOR, OUTCOME} & {*data.roles[name]}
            if column.kind == "censored":  # which comes back as the columns that made it
                own |= {part: table.series(part) for part in source_names(table, name)}
                continue
            if name not in written and not (column.is_nominal and modelled):
                own[name] = table.series(name)
            elif column.is_nominal and like is not None and like.is_nominal:
                as_factor = like.kind == "text" and self.strings_as_factors
                column = with_levels(column, replace(like, kind="factor") if as_factor else like)
            if name not in own:
                columns[name] = column.lists() if isinstance(column, Tokens) else column
        made = ([n] if n in columns or n in own else source_names(table, n) for n in names)
        return _joined(table, columns, own, list({n: None for parts in made for n in parts}))

    def _summary(self) -> Summary:
        cards = [replace(t.card, terms=t.names) if t.card.selects else t.card for t in self.steps]
        return describe(f"Recipe prepared on {plural(self.n, 'row')}", self.before, cards)


def _joined(
    table: Table, columns: Mapping[str, Values], series: Mapping[str, Any], names: list[str]
) -> Frame:
    """New columns and some of the table's own series, in the order of `names`."""
    made = table.frame(columns)
    found = [series[name] if name in series else made[name] for name in names]
    if table.backend == "polars":
        return type(made)(found)
    arrays = {name: values.array for name, values in zip(names, found, strict=True)}
    return type(made)(arrays, index=table.native.index)


def _check_prepared(prepared: object) -> None:
    if not isinstance(prepared, PreparedRecipe):
        raise ArgumentError(
            f"This verb needs a prepared recipe first, not {shown(prepared)}.\n"
            "Call prep() on the recipe before it."
        )
