"""Reading predictions and their truth from a frame, or from a run's results."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeAlias, cast

import numpy as np

import resamplr
from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import Names, check_columns, plural, preview, shown
from resamplr.core.data.frames import Frame, FrameT, Values, repeat_values
from resamplr.core.data.stacking import stack
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import note
from resamplr.scoring.inputs import Inputs, class_named, group_by
from resamplr.scoring.metric import event_level_of
from resamplr.scoring.outcomes import Classes, Outcome
from resamplr.scoring.prediction import Prediction

Predicted: TypeAlias = "FrameT | resamplr.Results[FrameT]"
"""A frame of predictions, or results that hold some."""
Chosen: TypeAlias = Frame | Mapping[str, object] | None

_NOT_PROBABILITIES = (".pred_class", ".pred_lower", ".pred_upper", ".pred_raw")


@dataclass(frozen=True, eq=False)
class Reading(Generic[FrameT]):
    """The `whole` prediction that the columns `estimates` of a table hold, and its groups."""

    table: Table[FrameT]
    whole: Prediction
    estimates: list[str]
    keys: dict[str, Values]
    groups: list[Ints | slice]

    def parts(self) -> Iterator[Prediction]:
        """Each group's rows that have a truth, a prediction and some weight."""
        for rows in self.groups:
            part = self.whole.part(rows).cases()
            part = part if part.weights is None else part.part(part.weights > 0)
            if not len(part.rows):
                raise DataError(
                    f"No row has both {self.whole.outcome.name!r} and a prediction"
                    f"{' in one of the groups of `by`' if self.keys else ''}.\nDrop those rows."
                )
            yield part

    def frame(self, columns_of: Callable[[Prediction], Mapping[str, Values]]) -> FrameT:
        """Some columns for each group, stacked under its keys."""
        parts = [columns_of(part) for part in self.parts()]
        sizes = [len(next(iter(part.values()))) for part in parts]
        which = np.repeat(np.arange(len(parts)), sizes)
        keys = {name: repeat_values(key, which) for name, key in self.keys.items()}
        return self.table.frame(keys | stack(parts, sizes))


def prediction_columns(table: Table, estimate: Names | None) -> list[str]:
    """The given columns; by default `.pred`, or else every `.pred_LEVEL`."""
    if estimate is not None:
        return check_columns(estimate, table.names, arg="estimate")
    found = [n for n in table.names if n.startswith(".pred_") and n not in _NOT_PROBABILITIES]
    if not (found := [".pred"] if ".pred" in table else found):
        raise ArgumentError(
            f"`data` has no column .pred or .pred_LEVEL: it has {preview(table.names)}.\n"
            "Name the column of predictions as `estimate`."
        )
    return found


def check_probabilities(prob: Floats, names: list[str]) -> None:
    """Refuse what lies outside 0 to 1."""
    if len(wrong := prob[(prob < -1e-9) | (prob > 1 + 1e-9)]):
        raise DataError(
            f"{preview(names)} must hold probabilities, but gives {shown(wrong.max())}.\n"
            "Divide percentages by 100, or name the columns of predict(type='prob')."
        )


def read_predictions(
    data: "Predicted[FrameT]",
    truth: Names | None,
    estimate: Names | None,
    *,
    classes: bool | None,
    by: Names | None = None,
    case_weights: str | None = None,
    event_level: str | None = None,
    parameters: Chosen = None,
    shared: bool = False,
) -> Reading[FrameT]:
    """Probabilities of `classes`, numbers, or if that is None whichever the truth suggests.

    The outcome's `event` is the one that `event_level` chooses. Results give their held-out
    predictions, with a group for each candidate; if `shared`, only of the rows that all predicted.
    """
    weights, from_results = None, hasattr(type(data), "collect_predictions")
    if from_results:
        if estimate is None and event_level is None:
            event_level = event_level_of(cast("resamplr.Results", data).metrics)
        data, truth, by, weights = _of_results(data, truth, by, parameters)
    elif parameters is not None:
        raise ArgumentError("`parameters` picks a candidate of tuning results. Leave it out.")
    table: Table = as_table(data)
    if truth is None:
        raise ArgumentError(f"Name the outcome as `truth`, one of: {preview(table.names)}.")
    names = prediction_columns(table, estimate)
    inputs = Inputs.of_frame(table, truth, names, case_weights)
    if classes is None:
        classes = names != [".pred"] and Classes.read(*inputs.truth) is not None
    if classes and names == [".pred"]:
        raise ArgumentError(
            "This verb needs class probabilities, but .pred holds a regression's numbers.\n"
            "See cal_plot_regression() and cal_estimate_linear()."
        )
    if classes:
        whole = inputs.probabilities(event_level)
        assert isinstance(whole.outcome, Classes) and whole.prob is not None
        check_probabilities(whole.prob, names)
        event = whole.outcome.event_code(event_level)
        whole = replace(whole, outcome=replace(whole.outcome, named_event=event))
    else:
        whole = inputs.numbers()
    whole = whole if weights is None or case_weights else replace(whole, weights=weights)
    whole = _on_shared_rows(whole, table) if shared and from_results else whole
    return Reading(table, whole, names, *group_by(table, by))


def _on_shared_rows(whole: Prediction, table: Table) -> Prediction:
    """Without the truth of each row that one candidate could not predict in some split."""
    if whole.truth is None or not whole.missing.any():
        return whole
    places = [name for name in ("id", "id2", ".row") if name in table]
    codes = np.column_stack([table.column(name).values for name in places])
    keys = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
    lost = np.isin(keys, keys[whole.missing])
    if not (count := len(np.unique(codes[lost & ~whole.missing, -1]))):
        return whole
    note(
        "The candidates are compared on the rows that all of them predicted, which leaves out "
        f"{plural(count, 'row')}."
    )
    return replace(whole, truth=np.where(lost, np.nan, whole.truth))


def _of_results(
    results: "resamplr.Results", truth: Names | None, by: Names | None, parameters: Chosen
) -> tuple[Frame, Names | None, Names | None, Floats | None]:
    """The frame of predictions, its truth, its groups, and the weights that its metrics had."""
    frame = resamplr.collect_predictions(results, parameters=parameters)
    table = as_table(frame)
    sample = next(filter(None, results.ledger.samples))
    if truth is None:
        truth = ".truth" if ".truth" in table else list(sample.truth_columns())
    keys = [n for n in ("wflow_id", ".config") if n in table and len(table.column(n).levels) > 1]
    weights = results.candidates[0].workflow.case_weights
    rows = table.column(".row").values.astype(np.intp)
    return (
        frame,
        truth,
        keys + ([] if by is None else check_columns(by, table.names, arg="by")) or None,
        weights.read(results.rset.table)[rows] if weights and weights.scored else None,
    )


def events_of(part: Prediction) -> list[tuple[str, Floats, Floats, Floats]]:
    """For the event of two classes, or each of more: its level, each row's probability of it,
    whether the row is of it, and the weights.
    """
    truth, _, prob, weights = part.scorable
    levels = part.outcome.levels
    codes = [part.outcome.event] if len(levels) == 2 else range(len(levels))
    return [(levels[k], prob[:, k], (truth == k).astype(float), weights) for k in codes]


def check_two_classes(outcome: Outcome, what: str) -> None:
    """Refuse more than two classes."""
    if len(outcome.levels) != 2:
        raise DataError(
            f"{what} needs two classes, but {outcome.name} has {preview(outcome.levels)}.\n"
            "Recode the outcome as one class against the rest."
        )


@dataclass(frozen=True, eq=False)
class Columns:
    """Where a frame keeps predictions of an `outcome`: its numbers or probabilities in `names`,
    with the class of each as `codes`, and its classes in `classes`.
    """

    outcome: Outcome
    names: tuple[str, ...]
    codes: tuple[int, ...] = ()
    classes: str | None = None

    @staticmethod
    def of(reading: Reading, classes: str | None = None) -> "Columns":
        """Those that were read."""
        outcome, names, prob = reading.whole.outcome, reading.estimates, reading.whole.prob
        if prob is None:
            return Columns(outcome, tuple(names))
        assert isinstance(outcome, Classes)
        usual = [outcome.event] if len(names) == 1 else range(len(names))
        named = [class_named(outcome, name) for name in names]
        codes = usual if None in named else named
        return Columns(outcome, tuple(names), tuple(k or 0 for k in codes), classes)

    def adjusted(self, table: Table[FrameT], adjust: Callable[[Prediction], Prediction]) -> FrameT:
        """A frame with its predictions adjusted, each column in its place."""
        check_columns(self.names, table.names, arg="estimate")
        values = np.column_stack([self._numbers(table, name) for name in self.names])
        rows = np.arange(table.n)
        new: dict[str, Values]
        if not self.codes:
            numbers = adjust(Prediction(rows, self.outcome, None, values[:, 0])).estimate
            new = {self.names[0]: np.asarray(numbers)}
        else:
            check_probabilities(values, list(self.names))
            prob = np.repeat(1 - values[:, :1], len(self.outcome.levels), axis=1)
            prob[:, self.codes] = values
            found = adjust(Prediction(rows, self.outcome, prob=prob))
            assert found.prob is not None
            new = {name: found.prob[:, k] for name, k in zip(self.names, self.codes, strict=True)}
            assert isinstance(self.outcome, Classes)
            for name in table.names if len(self.codes) == 1 else ():  # the other class's column
                if (code := class_named(self.outcome, name)) is not None:
                    new[name] = found.prob[:, code]
            if self.classes and found.estimate is not None:
                new[self.classes] = self.outcome.decode(found.estimate)
        joined = Table(table.beside(new), table.backend)
        order = dict.fromkeys([*table.names, *new])
        return joined.native[[joined.series(name).name for name in order]]

    @staticmethod
    def _numbers(table: Table, name: str) -> Floats:
        if (column := table.column(name)).is_nominal:
            raise DataError(f"{name!r} must hold predicted numbers, but holds {column.holds}.")
        return column.values
