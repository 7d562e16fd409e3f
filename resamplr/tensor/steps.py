"""PARAFAC as a recipe step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from resamplr import ArgumentError, DataError
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import check_count, check_limit, plural, preview, shown
from resamplr.extend.frames import Column, text_column
from resamplr.extend.steps import (
    Count,
    Data,
    Label,
    Learned,
    Making,
    Part,
    Selection,
    StepSeed,
    as_columns,
    declare,
    listing,
    numbered,
    seed_of,
)
from resamplr.tensor.data.labelled import Mode, Tensor
from resamplr.tensor.data.reading import check_fittable, positions
from resamplr.tensor.fits import fit_tensor
from resamplr.tensor.model import parafac
from resamplr.tensor.scoring import Projection
from resamplr.tensor.solving.settings import Modes


@declare("numeric")
def step_parafac(
    data: Data,
    /,
    *columns: Selection,
    num_comp: Count = 2,
    shape: Sequence[int] | None = None,
    non_negative: bool | Modes = False,
    unimodal: Modes | None = None,
    n_init: Count = 10,
    seed: StepSeed | None = None,
    prefix: Label = "C",
    **_: Unpack[Making],
) -> Learned:
    """Replace the cells of each row's matrix with its PARAFAC scores, in the units of the data.

    Each row is a sample, as `x.wide()` gives it. The loadings are learned from the training rows,
    and every row is then scored on its own observed cells.

    Parameters
    ----------
    columns : names or selectors
        Named as by `wide`, such as "intensity_350_280": underscores part the labels of the modes.
    num_comp : int, default 2
        The rank.
    shape : tuple of int, optional
        For columns with other names, the shape of one sample. The last mode changes fastest.
    non_negative, unimodal, n_init
        As in `parafac`. Modes go by position, and the rows are mode 0.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((20, 6, 7), rank=2, seed=1)
    >>> cells = rs.recipe("mode0 ~ .", x.wide())
    >>> list(cells.pipe(tensor.step_parafac, rs.all_predictors(), num_comp=2).prep().juice())
    ['mode0', 'C1', 'C2']
    """
    names = tuple(map(str, columns))
    if not names:
        return Learned()
    axes, cells = _named(names) if shape is None else _shaped(shape, len(names))
    lengths = tuple(map(len, axes))
    size = len(data) * math.prod(lengths)
    check_limit("cells", size, what="The tensor of these columns", fix="Give `shape`")
    values = _folded([data[name] for name in names], cells, lengths)
    if np.isinf(values).any():
        raise DataError("The columns hold an infinity.\nCorrect those cells, or make them missing.")
    x = check_fittable(Tensor(values, (positions("mode0", len(data)), *axes)))
    spec = parafac(num_comp, n_init, non_negative=non_negative, unimodal=unimodal)
    fit = fit_tensor(spec, x, seed_of(data, seed))
    projection = Projection.of(spec, x, fit.preparation, fit.solution, 0)
    made = numbered(prefix, num_comp)
    tidy = listing(
        terms=[name for _ in made for name in names],
        value=(
            projection.design[cells] / np.where(projection.peaks, projection.peaks, 1)
        ).T.ravel(),
        component=[component for component in made for _ in names],
    )
    return Learned([Part(names, made, Scorer(projection, cells))], tidy=tidy)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Folds each row's columns into their `cells`, and scores it."""

    projection: Projection
    cells: Ints

    def __call__(self, n: int, *columns: Column) -> list[Column]:
        values = _folded(columns, self.cells, self.projection.used.shape)
        return as_columns(self.projection.scores(values))


def _folded(columns: Sequence[Column], cells: Ints, shape: tuple[int, ...]) -> Floats:
    values = np.full((len(columns[0]), math.prod(shape)), np.nan)
    values[:, cells] = np.array([column.values for column in columns]).T
    return values.reshape(len(values), *shape)


def _shaped(shape: Sequence[int], count: int) -> tuple[list[Mode], Ints]:
    listed = shape if isinstance(shape, list | tuple) else [shape]
    lengths = [check_count(length, arg="shape") for length in listed]
    if math.prod(lengths) != count:
        raise ArgumentError(
            f"`shape` is {shown(shape)}, but the step has {plural(count, 'column')}.\n"
            "Give the lengths of one sample's modes."
        )
    return [positions(f"mode{k}", n) for k, n in enumerate(lengths, 1)], np.arange(count)


def _named(names: Sequence[str]) -> tuple[list[Mode], Ints]:
    """The modes that the names spell out, and each column's cell. Numbers go in their order."""
    parts = [name.split("_") for name in names]
    varying = [texts for texts in zip(*parts, strict=False) if len(set(texts)) > 1]
    odd = [name for name, own in zip(names, parts, strict=True) if len(own) != len(parts[-1])]
    if odd or len(varying) < 2:
        raise DataError(
            f"The columns {preview(odd or names)} are not named for cells, as 'intensity_350_280' "
            "is.\nChoose only the cells that x.wide() gives, or give `shape`."
        )
    axes, codes = [], []
    for k, texts in enumerate(varying, 1):
        try:
            levels = sorted(dict.fromkeys(texts), key=float)
        except ValueError:
            levels = list(dict.fromkeys(texts))
        axes.append(positions(f"mode{k}", len(levels)))
        codes.append(text_column(texts).recode(levels).values)
    return axes, np.ravel_multi_index(codes, list(map(len, axes)))
