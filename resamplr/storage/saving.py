"""Saving a fit to one file, and loading it without running any code from that file."""

import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import resamplr
from resamplr.core.checks import preview, shown, verb
from resamplr.core.errors import ArgumentError, ResamplrError, StorageError
from resamplr.core.interface.chaining import Chainable
from resamplr.core.notes import gathering, note, one_warning
from resamplr.storage.format import archive
from resamplr.storage.format.archive import MANIFEST, VALUES, Archive, Damaged, FilePath, Json
from resamplr.storage.format.catalogue import Unknown
from resamplr.storage.format.reading import Reader
from resamplr.storage.format.writing import Writer

__all__ = ["load", "save"]

FORMAT, VERSION = "resamplr", 1


@verb
def save(fit: object, /, path: FilePath) -> None:
    """Write a fit to one file, which `load` opens in this release and in every later one.

    It takes a fitted model or workflow, a stack, conformal intervals, a prepared recipe, a trained
    tailor or calibration, or the fit of a heuristic, a network or a tensor. From `last_fit` it
    takes the fitted workflow. An older file at `path` is replaced only once the new one is whole.

    The training rows are left out, as by `butcher`. Where a model or a step is made of rows, as
    nearest neighbours are, a warning says which rows the file holds. Your own functions and
    classes are stored by name, with the values that they learned.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Lot_Area", rs.datasets.ames())
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(path := pathlib.Path(folder, "price.resamplr"))
    ...     path.stat().st_size < 5_000
    True
    """
    if isinstance(fit, resamplr.LastFit):
        fit = fit.final
    if not is_fit_class(type(fit)):
        raise ArgumentError(
            f"save() needs a fit first, not {shown(fit)}.\n"
            "Call fit() on a model or a workflow, or fit_best() on the results of tuning."
        )
    target, writer = archive.check_target(path), Writer(getattr(fit, "n", None))
    with gathering():  # what a fit's summaries have to say is not about the file
        writer.add(fit)
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "resamplr": resamplr.__version__,
        "python": platform.python_version(),
        "libraries": {name: sys.modules[name].__version__ for name in sorted(writer.libraries)},
        "rows": list(writer.rows),
        "needs": list(writer.needs | writer.passed),
    }
    texts = {MANIFEST: archive.write_json(manifest), VALUES: archive.write_json(writer.values)}
    archive.write_archive(target, texts | writer.members)
    with one_warning():
        if writer.rows:
            note(f"The file holds data from training: {'; '.join(writer.rows)}.")
        if writer.passed:
            note(f"To open the file, load() must be given {preview(writer.passed)} in `using`.")


@verb
def load(path: FilePath, /, *, using: Sequence[object] = ()) -> Any:
    """Open a file that `save` wrote. Nothing in it is executed, unpickled or imported.

    A file that is cut short, of another kind, too large or from a later release is refused with a
    `StorageError`, or past ``set_limits(cells=)`` with a `LimitError`.

    Parameters
    ----------
    using : list of functions and classes, optional
        Your own steps, formula functions, models and engines are found once they are defined, as
        is whatever your scripts and modules define at their top level. List here any other code
        that the fit uses, such as an estimator's class from an installed package.

    Examples
    --------
    >>> import tempfile
    >>> import resamplr as rs
    >>> fit = rs.linear_reg().fit("Sale_Price ~ Lot_Area", rs.datasets.ames())
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/price.resamplr")
    ...     rs.load(f"{folder}/price.resamplr").predict({"Lot_Area": 9000}).round()
          .pred
    0  177...
    """
    if not isinstance(using, list | tuple) or not all(hasattr(c, "__name__") for c in using):
        raise ArgumentError(f"`using` must be a list of functions and classes, not {shown(using)}.")
    source = archive.check_path(path)
    if source.exists() and not source.is_file():
        raise ArgumentError(f"`path` is {str(source)!r}, which is not a file.\nName a file.")
    size = source.stat().st_size
    archive.check_bytes(size)
    with source.open("rb") as file:
        try:
            with ZipFile(file) as opened:
                return _read(Archive(opened, size), using)
        except (ResamplrError, MemoryError):
            raise
        except Exception as error:  # damage can surface as any error of any library's reader
            raise _unreadable(source, error) from error


def is_fit_class(kind: type) -> bool:
    """Whether its objects are what a file holds. Of results, only the last fit is."""
    return issubclass(kind, Chainable) and hasattr(kind, "save") and kind is not resamplr.Results


def _read(opened: Archive, using: Sequence[object]) -> object:
    manifest = archive.read_json(opened.read(MANIFEST), deepest=8)
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise Damaged("its manifest is another program's")
    if manifest["version"] > VERSION:
        raise _newer(manifest, f"is in format {manifest['version']}")
    if manifest["version"] < 1:
        raise Damaged("its manifest names no format that there has been")
    try:
        fit = Reader(opened, using).read(archive.read_json(opened.read(VALUES), deepest=4))
    except Unknown as error:
        raise _newer(manifest, f"holds {error}") from None
    if not is_fit_class(type(fit)):
        raise Damaged("what it holds is not a fit")
    return fit


def _newer(manifest: Json, what: str) -> StorageError:
    return StorageError(
        f"The file {what}, which resamplr {resamplr.__version__} does not know. It was saved by "
        f"resamplr {str(manifest.get('resamplr'))[:40]}.\nUpgrade: pip install -U resamplr."
    )


def _unreadable(source: Path, error: Exception) -> StorageError:
    with source.open("rb") as file:
        start = file.read(2)
    cause = f"it is damaged ({type(error).__name__}: {str(error)[:200]})"
    if isinstance(error, Damaged):
        cause = str(error)
    elif start != b"PK":
        cause = "it is a pickle" if start[:1] == b"\x80" else "it is not a zip"
        cause = cause if start else "it is empty"
    elif isinstance(error, BadZipFile):
        cause = "it is cut short or damaged"
    return StorageError(
        f"{str(source)!r} is not a whole file from save(): {cause}.\n"
        "Check the path, and copy the file or save the fit again."
    )
