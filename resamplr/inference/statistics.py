"""What is measured on each resample: a workflow's coefficients, or whatever a function returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.checks import preview, shown
from resamplr.core.data.columns import Column, text_column
from resamplr.core.data.frames import Frame, Values
from resamplr.core.data.reading import read_vector
from resamplr.core.data.tables import Table, as_table
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import gathering, note
from resamplr.evaluation.flatten import flatten
from resamplr.evaluation.mapping import apply_to_splits
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.run import Options, evaluate
from resamplr.scoring.metric import Metric
from resamplr.splits.ids import APPARENT, named
from resamplr.splits.plans import Listed
from resamplr.splits.rset import Rset
from resamplr.splits.split import Split
from resamplr.workflows.candidates import Candidate
from resamplr.workflows.single import Workflow

Statistic: TypeAlias = Callable[[Split], object]

_ESTIMATES = ("estimate", ".estimate")
_ERRORS = ("std.error", "std_err", "std_error", "robust.se")


@dataclass(frozen=True, eq=False)
class Replicates:
    """Estimates, and perhaps standard errors, with a row per split and a column per statistic.

    A statistic is known by its label in each of the columns `keys`, as a rule only `term`.
    """

    keys: tuple[str, ...]
    labels: Sequence[tuple[str | None, ...]]
    estimate: Floats
    error: Floats | None = None

    @staticmethod
    def of_results(results: Sequence[object]) -> "Replicates":
        """From a number, a dict or a frame for each split."""
        return _spread(*flatten(results, name="value"), len(results))

    def select(self, labels: Sequence[tuple[str | None, ...]]) -> "Replicates":
        """The given statistics in the given order; any that is not here is missing."""
        position = {label: j for j, label in enumerate(self.labels)}
        chosen = np.array([position.get(label, -1) for label in labels], dtype=np.intp)

        def pick(values: Floats) -> Floats:
            return np.where(chosen < 0, np.nan, values[:, chosen])

        error = None if self.error is None else pick(self.error)
        return Replicates(self.keys, labels, pick(self.estimate), error)

    def rows(self, splits: Ints) -> "Replicates":
        """The given splits."""
        error = None if self.error is None else self.error[splits]
        return Replicates(self.keys, self.labels, self.estimate[splits], error)

    def key_columns(self) -> dict[str, Column]:
        """The labels, as the first columns of a result."""
        return {
            key: text_column([label[k] for label in self.labels]) for k, key in enumerate(self.keys)
        }

    def listed(self, which: Array) -> str:
        """The statistics that a mask picks, for a message."""
        return preview(
            [
                " ".join(str(part) for part in self.labels[j] if part is not None)
                for j in np.flatnonzero(which).tolist()
            ],
            4,
        )


def whole_sample(table: Table) -> Rset:
    """The one split that fits and scores on every row."""
    rows = np.arange(table.n)
    return Rset(table, Listed([(rows, rows)], table.n), named([APPARENT]), "Apparent sampling")


def resampled_only(rset: Rset) -> Rset:
    """An rset without its apparent split, which must not be its only one."""
    apparent = rset.is_apparent()
    if apparent.all():
        raise ArgumentError("The rset has no resamples.\nGive one with many, such as times=2000.")
    return rset[np.flatnonzero(~apparent)] if apparent.any() else rset


def check_scheme(rset: object, scheme: str, name: str) -> None:
    """Refuse anything but an rset from `scheme` or one of its variants, in the verb `name`."""
    if not (isinstance(rset, Rset) and rset.scheme.endswith(scheme)):
        given = f"one from {rset.scheme}()" if isinstance(rset, Rset) else shown(rset)
        hint = "\nFor resampled metrics, use metric_intervals()." * isinstance(rset, Results)
        if hasattr(type(rset), name) and not isinstance(rset, Rset):
            hint = f"\nIt has a method of its own: write x.{name}(...)."
        raise ArgumentError(f"{name}() needs an rset from {scheme}() first, not {given}.{hint}")
    if len(rset.population()) < rset.table.n:
        raise ArgumentError(
            f"{name}() needs resamples of a whole frame, not the inner ones of nested_cv().\n"
            "Resample the outer split's analysis() instead."
        )


def check_function(function: object, *, arg: str) -> None:
    """Refuse what is not a function of a split, with a pointer for the likely mistakes."""
    if callable(function) and not isinstance(function, Metric):
        return
    hint = 'For coefficients, give a workflow, as in rs.workflow("y ~ x", rs.linear_reg()).'
    if isinstance(function, Metric):
        hint = "For a model's metrics, see metric_intervals() and optimism()."
    elif isinstance(function, str) and "~" not in function:
        hint = "An rset has no columns of results: give the function that would have made one."
    raise ArgumentError(
        f"`{arg}` must be a workflow or a function of a split, not {shown(function)}.\n{hint}"
    )


def of_function(rset: Rset, function: Statistic, n_jobs: int | None) -> Replicates:
    """What a function returns for each split: a number, a dict or a frame."""
    return Replicates.of_results(apply_to_splits(rset, function, n_jobs))


def run_quietly(flow: Workflow, rset: Rset, options: Options) -> Results:
    """A run whose results the user never sees, so its notes are passed on one by one."""
    with gathering():
        results = evaluate([Candidate(flow)], rset, options)
    for _, _, item in results.ledger.notes:
        note(item.text)
    return results


def of_frame(rset: Rset, frame: Frame) -> Replicates:
    """The statistics in a frame that `map` made from this rset."""
    table = as_table(frame, arg="statistics")
    ids = rset.id_columns(np.arange(len(rset)))["id"]
    if "id" not in table:
        raise DataError(
            "`statistics` has no `id` column.\nGive the frame that map() returns for this rset."
        )
    given = table.column("id").as_factor()
    codes = given.recode(ids.levels).values
    if (codes < 0).any():
        strays = dict.fromkeys(given.labels()[codes < 0])
        raise DataError(
            f"`statistics` has ids that the rset lacks: {preview(strays, 3)}.\n"
            "Give the frame that map() returns for this very rset."
        )
    splits = np.empty(len(ids.levels), dtype=np.intp)
    splits[ids.values] = np.arange(len(rset))
    columns = {name: table.column(name) for name in table.names if name != "id"}
    return _spread(columns, splits[codes], len(rset))


def _spread(given: Mapping[str, Values], splits: Ints, count: int) -> Replicates:
    """Rows of a long or wide table, each from one of `count` splits, as a matrix."""
    columns = {
        name: values if isinstance(values, Column) else read_vector(values, name)
        for name, values in given.items()
    }
    estimate = next((name for name in _ESTIMATES if name in columns), None)
    keys = [
        name
        for name, column in columns.items()
        if name != estimate
        and (column.is_nominal or name == "term" or (estimate and name.startswith(".")))
    ]
    measured = [estimate] if estimate else [name for name in columns if name not in keys]
    if not measured or not len(splits) or any(columns[name].is_nominal for name in measured):
        raise DataError(
            f"The statistics hold no numbers: their columns are {preview(columns) or 'none'}.\n"
            "Return a number, a dict of numbers, or a frame with `term` and `estimate`."
        )
    texts = [columns[key].labels() for key in keys]
    position: dict[tuple[str | None, ...], int] = {}
    rows = zip(*texts, strict=True) if keys else [()] * len(splits)
    which = np.array([position.setdefault(label, len(position)) for label in rows])
    if len(np.unique(splits * len(position) + which)) < len(splits):
        raise DataError(
            "A split has several values of one statistic.\n"
            "Tell them apart with a `term` column, or with columns whose names start with a dot."
        )
    labels = list(position)
    if not keys or not estimate:  # the names of the measured columns are then the terms
        keys.append(".name" if "term" in keys else "term")
        labels = [(*label, name) for label in labels for name in measured]

    def matrix(names: Sequence[str]) -> Floats:
        values = np.full((count, len(position), len(names)), np.nan)
        values[splits, which] = np.column_stack([columns[name].values for name in names])
        return values.reshape(count, -1)

    errors = [name for name in _ERRORS if estimate and name in columns and name not in keys]
    return Replicates(tuple(keys), labels, matrix(measured), matrix(errors[:1]) if errors else None)
