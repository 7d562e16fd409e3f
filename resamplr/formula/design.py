"""Design matrices, and the two roles that a formula or a recipe plays in making them."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints
from resamplr.core.data.columns import Column
from resamplr.core.data.tables import Table

if TYPE_CHECKING:
    from resamplr.splits.plans import Plan

INTERCEPT = "(Intercept)"
INTERCEPTS = (INTERCEPT, "Intercept")
"""Its name in R, and in a formula of formulaic's."""

Predictors: TypeAlias = Any
"""A NumPy array, a SciPy CSR array or a pandas frame: whichever `Needs.predictors` asked for."""


@dataclass(frozen=True)
class Needs:
    """What a model asks of its formula or recipe, and what it can take.

    Parameters
    ----------
    predictors : {"dense", "columns", "sparse", "codes", "frame"}
        A matrix with dummies for factors; the same in Fortran's order; the same as a CSR array;
        a matrix with one column for each variable, where a factor is its level codes; or a
        pandas frame of the variables.
    missing : bool
        Whether rows with missing predictors are fitted on and predicted.
    weights, groups, offset : bool
        Whether it takes case weights, terms such as ``(1 | g)``, and ``offset()``.
    strata : bool
        Whether it takes ``strata(g)``, which comes as the one entry of `Design.groups`.
    parts : bool
        Whether it reads ``y ~ x | z`` as two sets of terms, with z's in `Design.second`.
    factors : bool
        If False, text and categories are refused, and True and False are 1 and 0.
    keeps_sparse : bool
        Whether the predictors come as a CSR array if a recipe leaves sparse columns, as it does for
        text and for dummies of many levels. A "frame" then comes as "codes".
    ids : bool
        Whether a dot may let in a column that looks like an id. It always may for "sparse" and
        "frame", whose models may want text or very many levels.

    Examples
    --------
    >>> from resamplr.extend import Needs
    >>> Needs("codes", missing=True).weights
    True
    """

    predictors: Literal["dense", "columns", "sparse", "codes", "frame"] = "dense"
    missing: bool = False
    weights: bool = True
    groups: bool = False
    offset: bool = False
    factors: bool = True
    parts: bool = False
    keeps_sparse: bool = False
    ids: bool = False
    strata: bool = False

    @property
    def refuses_ids(self) -> bool:
        """Whether a column that looks like an id must be asked for by name."""
        return self.predictors not in ("sparse", "frame") and not self.ids


PLAIN = Needs()


@dataclass(frozen=True, eq=False)
class Group:
    """A term such as ``(1 + x | g)``: each row's level of `name`, and its values `x` of `names`.

    `codes` are positions in the training rows' `levels`, and -1 for any other level.
    """

    name: str
    codes: Ints
    levels: tuple[str, ...]
    x: Floats
    names: tuple[str, ...]

    def take(self, rows: Ints) -> "Group":
        """Some of the rows."""
        return replace(self, codes=self.codes[rows], x=self.x[rows])


@dataclass(frozen=True, eq=False)
class Design:
    """Predictors, by default as a C-ordered matrix that starts with the intercept if there is one.

    Row `i` comes from position `rows[i]` of the table. `complete` marks the rows that the model
    can predict; the others hold NaN. `y` is None if the data lacks it. In a design of the whole
    table, `gaps` names the variables whose missing values cost rows, and `curves` has the name and
    the input of each polynomial, so that a split can tell if it leaves its training range.

    For each column, `variables` has the user's columns that it comes from. For "codes" and
    "frame", `levels` has its training levels (None for numbers) and `ordered` whether they are.
    In a matrix with dummies, `terms` has the formula's variables that each column is a product of.
    """

    x: Predictors
    names: tuple[str, ...]
    intercept: bool
    rows: Ints
    complete: Bools
    y: Column | None = None
    offset: Floats | None = None
    gaps: tuple[str, ...] = ()
    variables: tuple[tuple[str, ...], ...] = ()
    levels: tuple[tuple[str, ...] | None, ...] = ()
    ordered: tuple[bool, ...] = ()
    groups: tuple[Group, ...] = ()
    curves: tuple[tuple[str, Floats], ...] = ()
    terms: tuple[tuple[str, ...], ...] = ()
    second: "Design | None" = None

    def take(self, rows: Ints) -> "Design":
        """Some of the rows."""
        return replace(
            self,
            x=_rows_of(self.x, rows),
            rows=self.rows[rows],
            complete=self.complete[rows],
            y=None if self.y is None else self.y.take(rows),
            offset=None if self.offset is None else self.offset[rows],
            groups=tuple(group.take(rows) for group in self.groups),
            second=self.second and self.second.take(rows),
        )

    def select(self, columns: list[int]) -> "Design":
        """Some columns of a matrix with dummies, among them any intercept."""
        return replace(
            self,
            x=self.x[:, columns],
            names=tuple(self.names[j] for j in columns),
            variables=tuple(self.variables[j] for j in columns),
            terms=tuple(self.terms[j] for j in columns),
        )

    @property
    def is_sparse(self) -> bool:
        """Whether `x` is a CSR array."""
        return getattr(type(self.x), "tocsr", None) is not None

    @property
    def predictors(self) -> Predictors:
        """`x` without the intercept's column."""
        return self.x[:, 1:] if self.intercept else self.x


def _rows_of(x: Predictors, rows: Ints) -> Predictors:
    if isinstance(x, np.ndarray) and x.flags.fnc:  # take() would first copy it all, by rows
        return x.T.take(rows, axis=1).T
    return x.take(rows, axis=0) if hasattr(x, "take") else x[rows]


class Blueprint(ABC):
    """What was learned from analysis rows, ready to replay on any frame. It holds no rows."""

    @abstractmethod
    def encode(self, table: Table) -> Design:
        """A row for every row of new data, with the outcome if the data has its columns."""

    def beside_matrix(self) -> tuple[str, ...]:
        """The user's columns that reach the model beside `Design.x`, as offsets and groups do."""
        return ()


class Encoder(ABC):
    """A formula or a recipe bound to one table, so that checks and row-wise work happen once."""

    outcome_name: str | None

    @abstractmethod
    def learn(self, rows: Ints, seed: int) -> tuple[Blueprint, Design]:
        """Learn from `rows`, and give the design of those that are complete, outcome included."""

    @abstractmethod
    def apply(self, blueprint: Blueprint, rows: Ints) -> Design:
        """Replay a blueprint on `rows`, keeping them all."""

    def check_plan(self, plan: "Plan") -> None:
        """Refuse splits under which it would give held-out outcomes away."""
        return

    def outcome(self) -> Column | None:
        """The outcome on the whole table, if nothing about it has to be learned."""
        return None

    def outcome_like(self, rows: Ints) -> Column | None:
        """The outcome as `rows` would teach it, only to read its type and its levels."""
        return self.learn(rows, 0)[1].y

    def whole(self, *, span_only: bool = False) -> Design | None:
        """One design of all rows whose slices could stand in for each split's own, if there is one.

        It can stand in where every level is among the analysis rows. With `span_only`, it need only
        span the same columns, which is enough for the predictions of an unpenalised linear model.
        """
        return None

    def whole_but_factor(self) -> tuple[Design, str, Column] | None:
        """``whole(span_only=True)`` with the codes of a many-level factor in place of its dummies,
        if one is a main effect and no more; then the name of that column, and the factor.
        """
        return None


@runtime_checkable
class Preprocessor(Protocol):
    """What may stand in a workflow in place of a formula."""

    def encoder(
        self, table: Table, *, exclude: Collection[str] = (), needs: Needs = PLAIN
    ) -> Encoder:
        """Bind to a table, whose columns `exclude` are not to be taken as predictors."""
        ...
