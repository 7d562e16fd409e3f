"""Writing a fitted model to a spreadsheet."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from resamplr import ArgumentError, DataError
from resamplr.ena.counts.codes import as_names
from resamplr.ena.counts.tables import widen
from resamplr.ena.fits import EnaFit, axis_columns, check_fit
from resamplr.ena.geometry.guides import check_variable
from resamplr.extend.checks import shown
from resamplr.extend.frames import Column, Frame, FrameT, Table, as_table
from resamplr.extend.verbs import verb

if TYPE_CHECKING:
    from xlsxwriter import Workbook

Cell = str | float | bool | None
_ROWS, _COLUMNS, _CHARACTERS = 1_048_575, 16_384, 32_767


@verb
def to_xlsx(
    model: EnaFit[FrameT],
    /,
    path: str | Path,
    *,
    metadata: str | Sequence[str] = (),
    lines: Frame = None,
    axes: int | None = None,
) -> EnaFit[FrameT]:
    """Write the settings, axes, points, nodes, edges, counts and any groups, each on a sheet.

    Text is stored as text, never as a formula or a link. Of the metadata, only the units' keys and
    the rotation's variables are written, since other columns may hold what people said. A time
    with a zone is written in local time, as in ``2024-07-01 09:30:00+02:00 Europe/Paris``.

    Parameters
    ----------
    path : str or Path
        The file to write or replace.
    metadata : str or list of str, optional
        More columns of the units to write.
    lines : DataFrame, optional
        A transcript to write on a sheet of its own.
    axes : int, optional
        Write positions and loadings on only so many axes.

    Returns
    -------
    EnaFit
        The model, so that a chain can go on.

    Examples
    --------
    >>> import tempfile
    >>> import resamplr as rs
    >>> spec = rs.ena.ena_model(["Plan", "Help", "Insight"], "Writer", window=3)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = spec.fit(spec.accumulate(rs.datasets.diary())).to_xlsx(f"{folder}/diary.xlsx")
    """
    import xlsxwriter

    spec, table = check_fit(model).model, model.table
    if not isinstance(path, str | Path) or not Path(path).parent.is_dir() or Path(path).is_dir():
        given = str(path) if isinstance(path, Path) else path
        raise ArgumentError(f"`path` must be a file in a folder that exists, not {shown(given)}.")
    asked = [
        check_variable(table, name, arg="metadata") for name in as_names(metadata, arg="metadata")
    ]
    wanted = {*spec.keys, *spec.rotation.variables(), *asked}
    names = [name for name in table.names if name in wanted and name not in spec.columns]
    settings = {"kind": spec.kind, **spec.described()}
    frames = {
        "settings": table.frame({"setting": list(settings), "value": list(settings.values())}),
        "axes": model.axes(),
        "nodes": model.nodes(axes=axes),
        "edges": model.edges(axes=axes),
        "points": widen(table, names, axis_columns(model.positions[:, :axes]), model.rows),
        "counts": widen(table, [*names, *spec.columns], {".empty": model.empty}, model.rows),
    }
    if any(guide.groups is not None for guide in model.guides):
        frames["groups"] = model.groups(axes=axes)
    if lines is not None:
        frames["lines"] = lines
    sheets = {name: _cells(as_table(frame, arg=name), name) for name, frame in frames.items()}
    try:
        with xlsxwriter.Workbook(str(path), {"constant_memory": True}) as book:
            for name, columns in sheets.items():
                _write(book, name, columns)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise ArgumentError(f"Cannot write the file: {error}\nClose it if it is open.") from error
    return model


def _cells(table: Table, sheet: str) -> dict[str, list[Cell]]:
    """A sheet's columns, checked against what Excel can hold before any file is touched."""
    if table.n > _ROWS or len(table.names) > _COLUMNS:
        raise DataError(
            f"The {sheet} would take {table.n:,} rows and {len(table.names):,} columns, but a "
            f"sheet holds {_ROWS:,} and {_COLUMNS:,}.\nWrite the frames as CSV or Parquet instead."
        )
    for name in table.names:
        if max(map(len, table.column(name).levels), default=0) > _CHARACTERS:
            raise DataError(
                f"Column {name!r} has text longer than the {_CHARACTERS:,} characters of a cell.\n"
                "Shorten it, or leave it out."
            )
    return {name: _values(table.column(name)) for name in table.names}


def _values(column: Column) -> list[Cell]:
    if column.zone is not None:
        return _zoned(column)
    if not column.is_numeric and column.kind != "logical":
        return column.labels().tolist()
    kind = float if column.is_numeric else bool
    return [
        kind(value) if math.isfinite(value) else None if value != value else str(value)
        for value in column.values.tolist()
    ]


def _zoned(column: Column) -> list[Cell]:
    """Local times with their offset and zone, as text: Excel's own times have no zone."""
    import pandas as pd

    stamps = pd.to_datetime((column.values * 1e6).round(), unit="us", utc=True)
    return [
        None if stamp is pd.NaT else f"{stamp.isoformat(' ')} {column.zone}"
        for stamp in stamps.tz_convert(column.zone)
    ]


def _write(book: "Workbook", name: str, columns: dict[str, list[Cell]]) -> None:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    writers = {str: sheet.write_string, float: sheet.write_number, bool: sheet.write_boolean}
    sheet.freeze_panes(1, 0)
    for j, header in enumerate(columns):
        sheet.set_column(j, j, max(len(header) + 2, 14))
        sheet.write_string(0, j, header, bold)
    for i, row in enumerate(zip(*columns.values(), strict=True), 1):
        for j, value in enumerate(row):
            if value is not None:
                writers[type(value)](i, j, value)
