"""The frame of units: building it from lines, and reading its counts back."""

from collections.abc import Sequence, Sized

import numpy as np

from resamplr import ArgumentError, ColumnError, DataError
from resamplr.ena.counts.codes import as_names, read_amounts
from resamplr.ena.counts.counting import Lines, count_choruses, count_edges, transform_of
from resamplr.ena.counts.tables import constant_columns, key_codes, widen
from resamplr.ena.settings import CHORUS, CODE, WINDOW_TAG, EnaSettings
from resamplr.extend.arrays import Floats, Ints, group_rows
from resamplr.extend.checks import check_limit, preview, shown
from resamplr.extend.frames import Column, FrameT, Table, Values, as_table
from resamplr.extend.models import Tune
from resamplr.extend.verbs import one_warning, verb

COUNTED = ".counted"


@verb
def accumulate(
    model: EnaSettings,
    /,
    lines: FrameT,
    *,
    first: str | Sequence[str] = (),
    windows: Sequence[float | str] | None = None,
) -> FrameT:
    """Count each unit's edges: a plain frame with a row for each unit, in order of appearance.

    Its columns are the metadata, and then the raw counts. Metadata is every other column that is
    constant within each unit, and `.counted`, which records the window and the other settings, so
    that a model which counts differently refuses the frame. To fit only some units, filter this
    frame, so that the others' lines still serve as context.

    Parameters
    ----------
    lines : DataFrame
        A row for each line, in order.
    first : str or list of str, optional
        Columns that vary within units and are to be kept with the value of each unit's first line.
    windows : list, optional
        For a model with ``window=tune()``, the windows to search. Each gets its own counts.

    Examples
    --------
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", ["Writer", "Week"], window=2)
    >>> list(spec.accumulate(rs.datasets.diary()))
    ['Writer', 'Cohort', 'Level', '.counted', 'Plan & Help', 'Plan & Insight', 'Help & Insight']
    """
    if not isinstance(model, EnaSettings):
        raise ArgumentError(f"accumulate() needs an ena_model() first, not {shown(model)}.")
    table = as_table(lines, arg="lines")
    variants = _variants(model, windows)
    if not any(code in table for code in model.codes) and model.graph.names[0] in table:
        raise DataError("`lines` holds counts of edges, so it is already units. Pass it to fit().")
    with one_warning():
        conversation = key_codes(table, model.conversations, arg="conversations")[0]
        unit, leaders = key_codes(table, model.line_keys, arg="units")
        metadata = _metadata(model, table, leaders[unit], as_names(first, arg="first"))
        width = len(model.codes) ** 2 if model.kind == "codewise" else len(model.graph.names)
        size = len(leaders) * width * len(variants)
        check_limit("cells", size, what="The counts", fix="Use fewer codes or units")
        ordered = Lines.grouped(code_amounts(model, table, model.codes), unit, conversation)
        columns: dict[str, Values] = {}
        for variant in variants:
            rows, labels, counts = _count(variant, ordered, leaders)
            if model.trajectory == "cumulative":
                _cumulate(counts, key_codes(table, model.units, arg="units")[0][leaders])
            whole = model.weight_by == "binary" and model.kind != "ordered"
            by_edge = counts.T.astype(np.int64 if whole else float, order="C")
            labels[COUNTED] = Column(np.zeros(len(rows), np.int32), "text", (_record(model),))
            columns |= labels | dict(zip(variant.columns, by_edge, strict=True))
        if taken := [name for name in metadata if name in columns]:
            raise DataError(
                f"`lines` has a column {preview(taken)}, a name that the counts need. Rename it."
            )
        return widen(table, metadata, columns, rows, relabel=True)


def read_counts(model: EnaSettings, table: Table, *, any_units: bool = False) -> Floats:
    """Units by edges. With `any_units`, other keys than the model's may have made the rows."""
    needed = [*model.columns, *([CODE] if model.kind == "codewise" else [])]
    if absent := [name for name in needed if name not in table]:
        if all(code in table for code in model.codes) and CODE not in table:
            raise _lines_error()
        raise ColumnError(
            f"The units lack the counts {preview(absent, 3)}.\n"
            "Make the units with this model's accumulate(lines); for window=tune(), list every "
            "window to try in accumulate(lines, windows=[...])."
        )
    wanted = _record(model)
    for found in table.column(COUNTED).drop_unused().levels if COUNTED in table else ():
        if not (found.startswith(f"[{model.counting[0]}]") if any_units else found == wanted):
            raise DataError(
                f"These units were counted with {found}, but this model counts with {wanted}.\n"
                "Make them again with this model's accumulate(lines). To compare windows, set "
                "window=tune() and call accumulate(lines, windows=[...])."
            )
    if model.kind == "biplot" and all(name in table for name in model.keys):
        unit, leaders = key_codes(table, model.keys, arg="units")
        if constant_columns(table, model.columns, leaders[unit]) != model.columns:
            raise _lines_error()
    counts = np.array(
        [read_amounts(table, name, what="The count", signed=False) for name in model.columns],
        dtype=float,
    )
    counts[model.graph.masked] = 0
    return np.ascontiguousarray(counts.T)


def count_names(model: EnaSettings, table: Table) -> set[str]:
    """The columns of a frame of units that are not metadata: counts, for any window."""
    edges = {COUNTED, *model.graph.names}
    return {name for name in table.names if name.partition(WINDOW_TAG)[0] in edges}


def _record(model: EnaSettings) -> str:
    return "[{}] [{}]".format(*model.counting)


def _lines_error() -> DataError:
    return DataError(
        "The data holds coded lines, but this needs units.\n"
        "Call units = model.accumulate(lines) first, and fit or split those."
    )


def _variants(model: EnaSettings, windows: Sequence[float | str] | None) -> list[EnaSettings]:
    if not isinstance(model.window, Tune):
        if windows is not None:
            raise ArgumentError("`windows` is for a model with window=tune(). Set that first.")
        return [model]
    if isinstance(windows, str) or not isinstance(windows, Sized) or not len(windows):
        raise ArgumentError(
            "`window` is tune(), so the units need counts for each window to be searched.\n"
            "List them, as in accumulate(lines, windows=[1, 2, 4])."
        )
    return [model.update(window=window) for window in windows]


def _metadata(model: EnaSettings, table: Table, leaders: Ints, first: Sequence[str]) -> list[str]:
    trusted = {*model.keys, *(table.check_name(name, arg="first") for name in first)}
    others = [name for name in table.names if name not in trusted and name not in model.codes]
    kept = trusted | set(constant_columns(table, others, leaders))
    for name in () if isinstance(model.rotation, Tune) else model.rotation.variables():
        if name in others and name not in kept:
            column = table.column(name).as_factor()
            row = int((column.values != column.values[leaders]).argmax())
            raise DataError(
                f"The rotation uses {name!r}, which varies within a unit: it has "
                f"{preview(column.take(np.array([leaders[row], row])).labels())} at positions "
                f"{leaders[row]} and {row}.\n"
                f"Add it to `units`, or take each unit's first value with first={name!r}."
            )
    return [name for name in table.names if name in kept]


def code_amounts(model: EnaSettings, table: Table, codes: Sequence[str]) -> Floats:
    """Lines by some codes: whether each is present, or how much if the model is weighted."""
    binary = model.weight_by == "binary"
    amounts = np.empty((len(codes), table.n), dtype=bool if binary else float)
    for row, code in zip(amounts, codes, strict=True):
        values = read_amounts(table, code, signed=binary)
        row[:] = values > 0 if binary else values
    return np.ascontiguousarray(amounts.T)


def _count(
    model: EnaSettings, lines: Lines, leaders: Ints
) -> tuple[Ints, dict[str, Values], Floats]:
    """For each unit: a line that has its metadata, the keys that lines lack, and its counts."""
    transform = transform_of(model.weight_by)
    k, window = len(model.codes), model.span
    if isinstance(window, str):
        lines, window = lines if model.kind == "biplot" else lines.merged(), 1
    if model.choruses:
        rows, runs, parts = zip(*count_choruses(lines, window, transform), strict=True)
        code = np.repeat(np.arange(k), list(map(len, rows)))
        order = np.argsort(np.concatenate(rows), kind="stable")
        labels: dict[str, Values] = {
            CODE: Column(code[order], "factor", model.codes),
            CHORUS: np.concatenate(runs)[order],
        }
        return np.concatenate(rows)[order], labels, np.concatenate(parts)[order]
    counts = count_edges(lines, model.graph, len(leaders), window, model.forward, transform)
    if model.kind != "codewise":
        return leaders, {}, counts
    codes = Column(np.tile(np.arange(k), len(leaders)), "factor", model.codes)
    return np.repeat(leaders, k), {CODE: codes}, counts.reshape(-1, k)


def _cumulate(counts: Floats, owner: Ints) -> None:
    steps = counts.reshape(len(owner), -1)
    for rows in group_rows(owner, int(owner.max()) + 1):
        steps[rows] = steps[rows].cumsum(axis=0)
