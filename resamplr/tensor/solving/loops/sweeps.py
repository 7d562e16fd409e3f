"""All that a sweep does between its two matrix products.

A state has the shape (starts, components, slices), with the modes side by side between `bounds`.
Where cells are missing, `pairs` holds the product of each pair of its components in the same way.
"""

import numpy as np

from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.compiling import compiled, inlined
from resamplr.tensor.solving.loops.systems import TINY, dot, solve_clipped, solve_free, unpack

_PATIENCE = 500
_FAINT = 1e-3  # less for a model that fits closely, since then there is less noise to guard against
_EXACT = 1e-7  # a relative error below this is lost in rounding


@inlined
def _outer(row: Floats, bounds: Ints, first: int, stop: int, out: Floats) -> int:
    """One component's outer product over some modes, and its length."""
    last = row[bounds[stop - 1] : bounds[stop]]
    size = len(last)
    for j in range(size):
        out[j] = last[j]
    for mode in range(stop - 2, first - 1, -1):
        length = bounds[mode + 1] - bounds[mode]
        for i in range(length - 1, -1, -1):
            value, part = row[bounds[mode] + i], out[i * size : (i + 1) * size]
            for j in range(size):
                part[j] = value * out[j]
        size *= length
    return size


@inlined
def _multiply_pairs(rows: Floats, begin: int, end: int, pairs: Floats) -> None:
    for a in range(len(rows)):
        for b in range(a + 1):
            one, other = rows[a][begin:end], rows[b][begin:end]
            out = pairs[a * (a + 1) // 2 + b][begin:end]
            for i in range(len(out)):
                out[i] = one[i] * other[i]


@compiled
def pair_up(state: Floats, pairs: Floats) -> None:
    """Fill in `pairs`."""
    for s in range(len(state)):
        _multiply_pairs(state[s], 0, state.shape[2], pairs[s])


@compiled
def spread(state: Floats, bounds: Ints, first: int, stop: int, out: Floats) -> None:
    """The Khatri-Rao product of the modes from `first` to `stop`, a row for each component."""
    count = state.shape[1]
    for s in range(len(state)):
        for r in range(count):
            _outer(state[s, r], bounds, first, stop, out[s * count + r])


@inlined
def _contract(
    partial: Floats, rows: Floats, bounds: Ints, mode: int, stop: int, out: Floats, spare: Floats
) -> None:
    """Contract a partial product with the modes that follow `mode` on its side."""
    length = bounds[mode + 1] - bounds[mode]
    for r in range(len(rows)):
        source, target = partial[r], out[r]
        if mode + 1 == stop:
            for i in range(length):
                target[i] = source[i]
        else:
            size = _outer(rows[r], bounds, mode + 1, stop, spare)
            for i in range(length):
                target[i] = dot(source[i * size : (i + 1) * size], spare)


@inlined
def _collapse(partial: Floats, rows: Floats, begin: int, end: int, size: int) -> None:
    """Contract a partial product with its leading mode, in place."""
    for r in range(len(rows)):
        source, row = partial[r], rows[r][begin:end]
        for j in range(size):
            source[j] *= row[0]
        for i in range(1, len(row)):
            value, part = row[i], source[i * size : (i + 1) * size]
            for j in range(size):
                source[j] += value * part[j]


@inlined
def _shared_gram(rows: Floats, bounds: Ints, mode: int, packed: Floats) -> None:
    for a in range(len(rows)):
        for b in range(a + 1):
            product = 1.0
            for k in range(len(bounds) - 1):
                if k != mode:
                    product *= dot(rows[a][bounds[k] : bounds[k + 1]], rows[b][bounds[k] :])
            packed[a * (a + 1) // 2 + b, 0] = product


@inlined
def _squared_error(rows: Floats, begin: int, packed: Floats, width: int, target: Floats) -> float:
    """From the equations of the last mode, since the tensor has norm 1."""
    total = 1.0
    for a in range(len(rows)):
        one = rows[a][begin:]
        total -= 2 * dot(one, target[a])
        for b in range(a + 1):
            other, gram = rows[b][begin:], packed[a * (a + 1) // 2 + b]
            if width == 1:
                part = gram[0] * dot(one, other)
            else:
                part = 0.0
                for i in range(width):
                    part += gram[i] * one[i] * other[i]
            total += part if a == b else 2 * part
    return total


@inlined
def _balance(rows: Floats, bounds: Ints, norms: Floats) -> None:
    """Give a component the same norm in every mode, or momentum would let the scales drift."""
    modes = len(bounds) - 1
    for r in range(len(rows)):
        mean = 0.0
        for k in range(modes):
            part = rows[r][bounds[k] : bounds[k + 1]]
            norms[k] = np.sqrt(dot(part, part) + TINY)
            mean += np.log(norms[k]) / modes
        for k in range(modes):
            part, scale = rows[r][bounds[k] : bounds[k + 1]], np.exp(mean) / norms[k]
            for i in range(len(part)):
                part[i] *= scale


@compiled
def update(
    state: Floats,
    pairs: Floats,
    bounds: Ints,
    first: int,
    stop: int,
    partials: Floats,
    pair_partials: Floats,
    constraints: Ints,
    ridges: Floats,
    progress: Floats,
    errors: Floats,
    work: tuple[Floats, Floats, Floats, Floats, Floats],
) -> None:
    """Solve for each mode from `first` to `stop`, given the tensor times all the other modes.

    With no `pairs`, the slices of a mode share one Gram matrix. After the last mode, each start
    gets its relative error.
    """
    target, packed, gram, spare, blocks = work
    rank, count = state.shape[1], pairs.shape[1]
    for s in range(len(state)):
        rows, partial = state[s], partials[s * rank : (s + 1) * rank]
        pair_partial, size = pair_partials[s * count : (s + 1) * count], partials.shape[1]
        for mode in range(first, stop):
            begin, end = bounds[mode], bounds[mode + 1]
            width = end - begin if count else 1
            _contract(partial, rows, bounds, mode, stop, target, spare)
            if count:
                _contract(pair_partial, pairs[s], bounds, mode, stop, packed, spare)
            else:
                _shared_gram(rows, bounds, mode, packed)
            unpack(packed, width, ridges[s], min(progress[s, 0] ** 2, _FAINT), gram)
            if constraints[mode]:
                solve_clipped(gram, width, target, rows, begin, end, constraints[mode] > 1, blocks)
            else:
                solve_free(gram, width, target, rows, begin, end, spare)
            if count:
                _multiply_pairs(rows, begin, end, pairs[s])
            if mode + 1 < stop:
                size //= end - begin
                _collapse(partial, rows, begin, end, size)
                _collapse(pair_partial, pairs[s], begin, end, size)
            elif stop == len(bounds) - 1:
                errors[s] = np.sqrt(max(_squared_error(rows, begin, packed, width, target), 0.0))
                _balance(rows, bounds, spare)


@compiled
def advance(
    trial: Floats,
    state: Floats,
    reached: Floats,
    progress: Floats,
    to_beat: float,
    tol: float,
    blur: float,
    max_iter: int,
) -> bool:
    """Keep each trial that helped, lay out the next one, and say whether any start is done.

    A row of `progress` holds a start's error, its streak of steps that helped (with which momentum
    grows), how many steps in a row have gained less than `tol` (two end it), and its sweeps.
    Squared errors are known only to within `blur`.
    """
    ended = False
    for s in range(len(state)):
        error, streak, calm = progress[s, 0], progress[s, 1], progress[s, 2]
        gain = error - reached[s]
        helped = gain >= 0
        if not gain < max((reached[s] - to_beat) / _PATIENCE, tol, blur / (reached[s] + TINY)):
            calm = 0
        elif helped or streak == 0:
            calm += 1
        error, streak = (reached[s], streak + 1) if helped else (error, 0.0)
        momentum = streak / (streak + 1)
        for r in range(state.shape[1]):
            new, old = trial[s, r], state[s, r]
            for i in range(len(new)):
                kept = new[i] if helped else old[i]
                new[i], old[i] = kept + momentum * (kept - old[i]), kept
        calm = 2 if error < _EXACT + np.sqrt(100 * blur) else calm
        progress[s, 0], progress[s, 1], progress[s, 2] = error, streak, calm
        progress[s, 3] += 1
        ended |= calm >= 2 or progress[s, 3] >= max_iter
    return ended
