"""Reading the truth and the estimates that users give a metric or a curve."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from resamplr.core.arrays import Floats, Ints, group_rows
from resamplr.core.checks import check_choice, check_columns, preview, shown
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import Values
from resamplr.core.data.reading import read_vector
from resamplr.core.data.tables import Table, as_table, backend_of
from resamplr.core.data.untidy import describe_text
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.outcomes import Outcome, as_flag
from resamplr.scoring.prediction import Prediction

Named = tuple[str, Column]


def event_code(outcome: Outcome, event_level: str | None) -> int:
    """The code of the class that counts as the event."""
    if event_level is None:
        return outcome.event
    return int(check_choice(event_level, ("first", "second"), arg="event_level") == "second")


def from_frame(
    table: Table,
    kind: str,
    truth: str,
    estimate: str | Sequence[str],
    case_weights: str | None,
    event_level: str | None,
    mixed: bool = False,
) -> Prediction:
    """A prediction from named columns, for a metric of the given kind. `mixed` columns hold both
    classes and probabilities.
    """
    estimates = [
        (name, table.column(name)) for name in check_columns(estimate, table.names, arg="estimate")
    ]
    if mixed:
        classes, probabilities = _classes_and_probabilities(estimates)
        estimates = probabilities if kind == "prob" else [classes]
    weights = None if case_weights is None else table.column(case_weights, arg="case_weights")
    found = _assemble(
        kind, (truth, table.column(truth, arg="truth")), estimates, weights, event_level
    )
    if mixed and kind == "class" and len(probabilities) == 1 and len(found.outcome.levels) <= 2:
        return replace(found, outcome=_with_event(found.outcome, probabilities[0][0]))
    return found


def _classes_and_probabilities(estimates: list[Named]) -> tuple[Named, list[Named]]:
    classes = [named for named in estimates if named[0] == ".pred_class"] or [
        named for named in estimates if named[1].kind != "number"
    ]
    if len(classes) != 1 or len(estimates) < 2:
        raise ArgumentError(
            "These metrics need one column of classes and some of probabilities, "
            f"but `estimate` is {preview([name for name, _ in estimates])}.\n"
            'Write, for example, estimate=[".pred_class", ".pred_yes"].'
        )
    return classes[0], [named for named in estimates if named is not classes[0]]


def from_vectors(
    kind: str, truth: Any, estimate: Any, case_weights: Any, event_level: str | None
) -> Prediction:
    """A prediction from lists, arrays or series; probabilities may be a matrix or a frame."""
    if backend_of(estimate):
        table = as_table(estimate, arg="estimate")
        estimates = [(name, table.column(name)) for name in table.names]
    elif np.ndim(estimate) == 2:
        estimates = [("estimate", read_vector(part, "estimate")) for part in np.asarray(estimate).T]
    else:
        estimates = [("estimate", read_vector(estimate, "estimate"))]
    weights = None if case_weights is None else read_vector(case_weights, "case_weights")
    return _assemble(kind, ("truth", read_vector(truth, "truth")), estimates, weights, event_level)


def group_by(
    table: Table, by: str | Sequence[str] | None
) -> tuple[dict[str, Values], list[Ints | slice]]:
    """The sorted keys of the groups that `by` names, and each group's rows."""
    if by is None:
        return {}, [slice(None)]
    names = check_columns(by, table.names, arg="by")
    codes = np.column_stack([table.column(name).as_factor().values for name in names])
    _, first, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    keys: dict[str, Values] = {name: table.column(name).take(first) for name in names}
    return keys, list(group_rows(inverse.reshape(-1), len(first)))


def _assemble(
    kind: str, truth: Named, estimates: list[Named], weights: Column | None, event_level: str | None
) -> Prediction:
    n = len(truth[1])
    for name, column in [*estimates, *([("case_weights", weights)] if weights is not None else [])]:
        if len(column) != n:
            raise DataError(
                f"`truth` has {n:,} values but `{name}` has {len(column):,}. Give one for each row."
            )
    counted = None if weights is None else _numbers(("case_weights", weights))
    if counted is not None and (counted < 0).any():
        raise DataError(
            f"`case_weights` cannot be negative, but holds {shown(counted[counted < 0][0])}."
        )
    if kind != "prob" and len(estimates) != 1:
        raise ArgumentError(f"`estimate` must be one column for this metric, not {len(estimates)}.")
    rows = np.arange(n)
    if kind == "numeric":
        return Prediction(
            rows, Outcome(truth[0]), _numbers(truth), _numbers(estimates[0]), weights=counted
        )
    if kind == "class":
        outcome = _shared_classes(truth, estimates[0])
        return Prediction(
            rows,
            outcome,
            outcome.encode(truth[1]),
            outcome.encode(estimates[0][1]),
            weights=counted,
        )
    outcome = _classes(truth)
    outcome, prob = _probabilities(outcome, estimates, event_level)
    return Prediction(rows, outcome, outcome.encode(truth[1]), prob=prob, weights=counted)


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


def _classes(named: Named) -> Outcome:
    name, column = named
    outcome = Outcome.of_classes(name, column)
    if outcome is None and (np.nan_to_num(column.values) % 1 != 0).any():
        raise DataError(
            f"{name!r} must hold classes for this metric, but holds fractions.\n"
            "Name the column of classes, or use a metric for numbers or probabilities."
        )
    return outcome or Outcome(name, column.as_factor().levels, "factor")


def _shared_classes(truth: Named, estimate: Named) -> Outcome:
    """The classes of both columns: declared ones if either declares any, else all that occur."""
    sides, found = (truth[1], estimate[1]), [_classes(truth), _classes(estimate)]
    if all(outcome.is_coded for outcome in found):
        return found[0]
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
    return Outcome(truth[0], levels, declared.kind if declared else "factor")


def _class_named(outcome: Outcome, name: str) -> int | None:
    """The code of the class whose probabilities go by this name, however True or 1 is spelled."""
    if name in outcome.prob_names:
        return outcome.prob_names.index(name)
    flag = as_flag(name.removeprefix(".pred_")) if name.startswith(".pred_") else None
    flags = [as_flag(level) for level in outcome.levels]
    return flags.index(flag) if flag is not None and flags.count(flag) == 1 else None


def _level_of(name: str) -> str:
    """The class that a column .pred_LEVEL is for."""
    return "class" if name == ".pred_class_" else name.removeprefix(".pred_")


def _with_event(outcome: Outcome, name: str) -> Outcome:
    """Two classes, of which a lone column of probabilities names the event if it is .pred_LEVEL."""
    levels = outcome.levels
    if len(levels) < 2:  # the other class is one that no row happens to hold
        if name.startswith(".pred_") and _class_named(outcome, name) is None:
            other = _level_of(name)
        else:
            other = "1" if levels and as_flag(levels[0]) is False else ""
        outcome = Outcome(outcome.name, (*levels, other, "")[:2], "factor")
    return replace(outcome, named_event=_class_named(outcome, name))


def _probabilities(
    outcome: Outcome, estimates: list[Named], event_level: str | None
) -> tuple[Outcome, Floats]:
    """A column per class. Columns named .pred_LEVEL are matched by name, whatever their order."""
    prob = np.column_stack([_numbers(named) for named in estimates])
    names, count = [name for name, _ in estimates], len(outcome.levels)
    if len(names) == 1 and count <= 2:
        outcome = _with_event(outcome, names[0])
        own = event_code(outcome, event_level if outcome.named_event is None else None)
        return outcome, np.column_stack([1 - prob, prob] if own else [prob, 1 - prob])
    codes = [_class_named(outcome, name) for name in names]
    if set(codes) >= set(range(count)) and all(name.startswith(".pred_") for name in names):
        if len(names) == count:
            return outcome, prob[:, [codes.index(code) for code in range(count)]]
        levels = [  # with classes that no row happens to hold
            _level_of(name) if code is None else outcome.levels[code]
            for name, code in zip(names, codes, strict=True)
        ]
        return Outcome(outcome.name, tuple(levels), "factor"), prob
    if len(names) != count:
        raise ArgumentError(
            f"{outcome.name!r} has {count} classes ({preview(outcome.levels)}), "
            f"but `estimate` has {len(names)} columns.\n"
            "Give a column of probabilities for each class, in that order."
        )
    return outcome, prob
