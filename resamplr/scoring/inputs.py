"""Reading the truth and the estimates that users give a metric or a curve."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from resamplr.core.arrays import Floats, Ints, group_rows
from resamplr.core.checks import Names, check_columns, preview, shown
from resamplr.core.data.censored import plain_parts
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import Values
from resamplr.core.data.reading import read_vector
from resamplr.core.data.tables import Table, as_table, backend_of
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import ArgumentError, DataError
from resamplr.scoring.outcomes import Classes, Numbers, Outcome, Trials, as_flag
from resamplr.scoring.prediction import Prediction

Named: TypeAlias = tuple[str, Column]


@dataclass(frozen=True)
class Inputs:
    """Columns to score. `kinds` are those of all the metrics that share the `estimates`."""

    truths: list[Named]
    estimates: list[Named]
    weights: Column | None
    kinds: Collection[str] = ()
    table: Table | None = None

    @classmethod
    def of_frame(
        cls, table: Table, truth: Names, estimate: Names, case_weights: str | None, *kinds: str
    ) -> Self:
        """From the names of columns."""
        truth = plain_parts(truth) or truth
        truths, estimates = (
            [(name, table.column(name)) for name in check_columns(names, table.names, arg=arg)]
            for names, arg in ((truth, "truth"), (estimate, "estimate"))
        )
        weights = None if case_weights is None else table.column(case_weights, arg="case_weights")
        return cls(truths, estimates, weights, kinds, table)

    @classmethod
    def of_vectors(
        cls, truth: ArrayLike, estimate: ArrayLike, case_weights: ArrayLike | None
    ) -> Self:
        """From lists, arrays or series; several columns may be a matrix or a frame."""
        weights = None if case_weights is None else read_vector(case_weights, "case_weights")
        return cls(_columns(truth, "truth"), _columns(estimate, "estimate"), weights)

    def __post_init__(self) -> None:
        if not self.truths or not self.estimates:
            raise ArgumentError("`truth` and `estimate` must each give at least one column.")
        n = len(self.truths[0][1])
        for name, column in [*self.estimates, ("case_weights", self.weights)]:
            if column is not None and len(column) != n:
                raise DataError(
                    f"`truth` has {n:,} values but `{name}` has {len(column):,}. "
                    "Give one for each row."
                )

    @property
    def truth(self) -> Named:
        """The truth as one column, of several numbers for each row if it was given so."""
        if len(self.truths) == 1:
            return self.truths[0]
        return ", ".join(name for name, _ in self.truths), Column(_matrix(self.truths))

    def estimate(self, usual: str) -> Floats:
        """The numbers of the only estimate, or of several the one with the `usual` name."""
        named = [own for own in self.estimates if own[0] == usual]
        return _numbers(_only(named or self.estimates, "estimate"))

    def beside(self, name: str, advice: str) -> Floats:
        """The numbers of a column that must come with the estimates, or be in their frame."""
        column = dict(self.estimates).get(name)
        if column is None and (self.table is None or name not in self.table):
            raise ArgumentError(f"This metric needs a column {name!r}.\n{advice}")
        return _numbers((name, cast(Table, self.table).column(name) if column is None else column))

    def prediction(
        self, outcome: Outcome, estimate: Floats | None = None, prob: Floats | None = None
    ) -> Prediction:
        """Estimates or probabilities, with the truth and the weights."""
        weights = None if self.weights is None else _numbers(("case_weights", self.weights))
        if weights is not None and len(negative := weights[weights < 0]):
            raise DataError(f"`case_weights` cannot be negative, but holds {shown(negative[0])}.")
        truth = outcome.encode(self.truth[1])
        return Prediction(np.arange(len(truth)), outcome, truth, estimate, prob, weights)

    def numbers(self) -> Prediction:
        """As predicted numbers."""
        _numbers(truth := _only(self.truths, "truth"))
        return self.prediction(Numbers(truth[0]), _numbers(_only(self.estimates, "estimate")))

    def classes(self) -> Prediction:
        """As predicted classes."""
        classes, probabilities = self._by_kind()
        estimate = _only(classes, "estimate")
        outcome = _shared_classes(self.truth, estimate)
        if "prob" in self.kinds and len(probabilities) == 1 and len(outcome.levels) <= 2:
            outcome = _with_event(outcome, probabilities[0][0])
        return self.prediction(outcome, outcome.encode(estimate[1]))

    def probabilities(self, event_level: str | None) -> Prediction:
        """As predicted probabilities."""
        outcome, prob = _probabilities(_classes(self.truth), self._by_kind()[1], event_level)
        return self.prediction(outcome, prob=prob)

    def _by_kind(self) -> tuple[list[Named], list[Named]]:
        """The estimates for metrics of classes, and those for metrics of probabilities."""
        estimates = self.estimates
        if "class" not in self.kinds or "prob" not in self.kinds:
            return estimates, estimates
        classes = [named for named in estimates if named[0] == ".pred_class"] or [
            named for named in estimates if named[1].kind != "number"
        ]
        if len(classes) != 1 or len(estimates) < 2:
            raise ArgumentError(
                "These metrics need one column of classes and some of probabilities, "
                f"but `estimate` is {preview([name for name, _ in estimates])}.\n"
                'Write, for example, estimate=[".pred_class", ".pred_yes"].'
            )
        return classes, [named for named in estimates if named is not classes[0]]


def _columns(values: ArrayLike, arg: str) -> list[Named]:
    if backend_of(values):
        table = as_table(values, arg=arg)
        return [(name, table.column(name)) for name in table.names]
    parts = np.asarray(values).T if np.ndim(values) == 2 else [values]
    return [(arg, read_vector(part, arg)) for part in parts]


def _only(columns: list[Named], arg: str) -> Named:
    if len(columns) != 1:
        raise ArgumentError(f"`{arg}` must be one column for this metric, not {len(columns)}.")
    return columns[0]


def _matrix(columns: list[Named]) -> Floats:
    return np.column_stack([_numbers(named) for named in columns])


def group_by(table: Table, by: Names | None) -> tuple[dict[str, Values], list[Ints | slice]]:
    """The sorted keys of the groups that `by` names, and each group's rows."""
    if by is None:
        return {}, [slice(None)]
    names = check_columns(by, table.names, arg="by")
    codes = np.column_stack([table.column(name).as_factor().values for name in names])
    _, first, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    keys: dict[str, Values] = {name: table.column(name).take(first) for name in names}
    return keys, list(group_rows(inverse.reshape(-1), len(first)))


def _numbers(named: Named) -> Floats:
    name, column = named
    if column.is_nominal:
        advice = (
            describe_text(column)
            or "Use a metric for classes, such as accuracy, or name another column."
        )
        raise DataError(
            f"{name!r} must hold numbers for this metric, but holds {column.holds}.\n{advice}"
        )
    return column.values


def _classes(named: Named) -> Classes:
    name, column = named
    outcome = (Trials if column.values.ndim == 2 else Classes).read(name, column)
    if outcome is None and column.values.ndim == 2:
        raise ArgumentError("`truth` must be one column, or two of successes and failures.")
    if outcome is None and (np.nan_to_num(column.values) % 1 != 0).any():
        raise DataError(
            f"{name!r} must hold classes for this metric, but holds fractions.\n"
            "Name the column of classes, or use a metric for numbers or probabilities."
        )
    return outcome or Classes(name, column.as_factor().levels, "factor")


def _shared_classes(truth: Named, estimate: Named) -> Classes:
    """The classes of both columns: declared ones if either declares any, else all that occur."""
    sides, found = (truth[1], estimate[1]), [_classes(truth), _classes(estimate)]
    if all(outcome.is_coded for outcome in found):
        return found[0]
    if isinstance(found[0], Trials):
        raise DataError(f"{estimate[0]!r} must hold 1 for a success and 0 for a failure.")
    used = [side.as_factor().drop_unused().levels for side in sides]
    declared = next(
        (outcome for outcome, side in zip(found, sides, strict=True) if side.declared), None
    )
    if declared:
        levels = declared.levels
    elif all(side.is_numeric for side in sides):
        levels = Column(np.concatenate([side.values for side in sides])).as_factor().levels
    else:
        levels = text_column(used[0] + used[1]).levels
    spellings = {level.casefold().strip() for level in levels}
    disjoint = len(used[0]) > 1 and len(used[1]) > 0 and not set(used[0]) & set(used[1])
    respelled = len(spellings) < len(levels) and not declared and not set(used[1]) <= set(used[0])
    if disjoint or respelled or not set(used[0] + used[1]) <= set(levels):
        raise DataError(
            f"{truth[0]!r} has the classes {preview(found[0].levels)}, "
            f"but {estimate[0]!r} has {preview(found[1].levels)}.\n"
            "Spell them alike, or give both columns the same categories."
        )
    return Classes(truth[0], levels, declared.kind if declared else "factor")


def class_named(outcome: Classes, name: str) -> int | None:
    """The code of the class whose probabilities go by this name, however True or 1 is spelled."""
    if name in outcome.prob_names:
        return outcome.prob_names.index(name)
    flag = as_flag(name.removeprefix(".pred_")) if name.startswith(".pred_") else None
    flags = [as_flag(level) for level in outcome.levels]
    return flags.index(flag) if flag is not None and flags.count(flag) == 1 else None


def _level_of(name: str) -> str:
    """The class that a column .pred_LEVEL is for."""
    return "class" if name == ".pred_class_" else name.removeprefix(".pred_")


def _with_event(outcome: Classes, name: str) -> Classes:
    """Two classes, of which a lone column of probabilities names the event if it is .pred_LEVEL."""
    levels = outcome.levels
    if len(levels) < 2:  # the other class is one that no row happens to hold
        if name.startswith(".pred_") and class_named(outcome, name) is None:
            other = _level_of(name)
        else:
            other = "1" if levels and as_flag(levels[0]) is False else ""
        outcome = Classes(outcome.name, (*levels, other, "")[:2], "factor")
    return replace(outcome, named_event=class_named(outcome, name))


def _probabilities(
    outcome: Classes, estimates: list[Named], event_level: str | None
) -> tuple[Classes, Floats]:
    """A column per class. Columns named .pred_LEVEL are matched by name, whatever their order."""
    prob = _matrix(estimates)
    names, count = [name for name, _ in estimates], len(outcome.levels)
    if len(names) == 1 and count <= 2:
        outcome = _with_event(outcome, names[0])
        own = outcome.event_code(event_level if outcome.named_event is None else None)
        return outcome, np.column_stack([1 - prob, prob] if own else [prob, 1 - prob])
    codes = [class_named(outcome, name) for name in names]
    if set(codes) >= set(range(count)) and all(name.startswith(".pred_") for name in names):
        if len(names) == count:
            return outcome, prob[:, [codes.index(code) for code in range(count)]]
        levels = [  # with classes that no row happens to hold
            _level_of(name) if code is None else outcome.levels[code]
            for name, code in zip(names, codes, strict=True)
        ]
        return Classes(outcome.name, tuple(levels), "factor"), prob
    if len(names) != count:
        raise ArgumentError(
            f"{outcome.name!r} has {count} classes ({preview(outcome.levels)}), "
            f"but `estimate` has {len(names)} columns.\n"
            "Give a column of probabilities for each class, in that order."
        )
    return outcome, prob
