"""Tensors whose components are known."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from resamplr import ArgumentError
from resamplr.extend.checks import check_count, check_flag, check_limit, check_number, shown
from resamplr.extend.frames import Backend
from resamplr.extend.verbs import Seed, stream_for, verb
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.data.reading import as_tensor
from resamplr.tensor.solving.contractions import reconstruct
from resamplr.tensor.solving.factors import as_cp, unit_columns

if TYPE_CHECKING:
    from tensorly.cp_tensor import CPTensor


@verb
def simulate(
    shape: Sequence[int],
    rank: int,
    noise_level: float = 0.1,
    seed: Seed = None,
    *,
    non_negative: bool = False,
    backend: Backend = "pandas",
) -> tuple[Tensor, "CPTensor"]:
    """A tensor of equally weighted components plus noise, and its true factors as a `CPTensor`.

    Parameters
    ----------
    shape : tuple of int
        The length of each mode.
    rank : int
        How many components. Their loadings are normal draws, scaled to length 1.
    noise_level : float, default 0.1
        The norm of the normal noise, as a share of the norm of the signal.
    non_negative : bool, default False
        Draw the loadings from a uniform distribution, which makes the components more alike.
    backend : {"pandas", "polars"}
        The kind of frame that results come in.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, truth = tensor.simulate((30, 40, 50), rank=4, noise_level=0.2, seed=1)
    >>> truth.factors[1].shape
    (40, 4)
    """
    if not isinstance(shape, list | tuple) or len(shape) < 3:
        raise ArgumentError(
            f"`shape` must be three or more lengths, such as (30, 40, 50), not {shown(shape)}."
        )
    lengths = [check_count(length, arg="shape", minimum=2) for length in shape]
    rank = check_count(rank, arg="rank")
    level = check_number(noise_level, arg="noise_level", minimum=0)
    cells = math.prod(lengths)
    check_limit(
        "cells",
        max(cells, rank * cells // min(lengths)),
        what="This simulation",
        fix="Lower `shape` or `rank`",
    )
    rng = np.random.default_rng(stream_for(seed).generator.integers(2**63))
    draw = rng.random if check_flag(non_negative, arg="non_negative") else rng.standard_normal
    factors = [unit_columns(draw((length, rank))) for length in lengths]
    signal, noise = reconstruct(np.ones(rank), factors), rng.standard_normal(lengths)
    signal += noise * (level * np.linalg.norm(signal) / np.linalg.norm(noise))
    return as_tensor(signal, backend=backend), as_cp(np.ones(rank), factors)
