"""The least squares of one mode: free, non-negative, or with one peak.

`gram` has the shape (components, components, slices). Its `width` is 1 if all slices share one.
"""

from resamplr.extend.arrays import Floats
from resamplr.extend.compiling import compiled, inlined

TINY = 1e-100
_FLOOR = 1e-16  # a component at exactly 0 could never come back


@inlined
def dot(one: Floats, other: Floats) -> float:
    """Over the length of `one`, in four sums that the processor can run side by side."""
    a = b = c = d = 0.0
    for k in range(len(one) // 4):
        a += one[4 * k] * other[4 * k]
        b += one[4 * k + 1] * other[4 * k + 1]
        c += one[4 * k + 2] * other[4 * k + 2]
        d += one[4 * k + 3] * other[4 * k + 3]
    for k in range(len(one) // 4 * 4, len(one)):
        a += one[k] * other[k]
    return a + b + c + d


@inlined
def unpack(packed: Floats, width: int, ridge: float, least: float, gram: Floats) -> None:
    """The full matrices from their lower triangles, with the diagonal lifted.

    Where a slice's cells hardly show a component, noise would drive its loading to any height. So
    no slice's diagonal falls below the share `least` of the mean.
    """
    for a in range(len(gram)):
        for b in range(a + 1):
            source, lower, upper = packed[a * (a + 1) // 2 + b], gram[a, b], gram[b, a]
            lift, floor = (1 + ridge, TINY) if a == b else (1.0, 0.0)
            for i in range(width):
                lower[i] = upper[i] = source[i] * lift + floor
        diagonal, total = gram[a, a], 0.0
        for i in range(width):
            total += diagonal[i]
        for i in range(width):
            diagonal[i] = max(diagonal[i], least * total / width)


@inlined
def _subtract(row: Floats, times: Floats, width: int, other: Floats) -> None:
    if width == 1:
        value = times[0]
        for i in range(len(row)):
            row[i] -= value * other[i]
    else:
        for i in range(len(row)):
            row[i] -= times[i] * other[i]


@inlined
def _divide(row: Floats, by: Floats, width: int) -> None:
    if width == 1:
        value = 1 / by[0]
        for i in range(len(row)):
            row[i] *= value
    else:
        for i in range(len(row)):
            row[i] /= by[i]


@compiled
def solve_free(
    gram: Floats, width: int, target: Floats, rows: Floats, begin: int, end: int, ratios: Floats
) -> None:
    """Gaussian elimination, which overwrites `gram`. LAPACK would spend longer calling."""
    rank = len(rows)
    for k in range(rank):
        row = rows[k][begin:end]
        for i in range(len(row)):
            row[i] = target[k, i]
    for k in range(rank):
        for a in range(k + 1, rank):
            for i in range(width):
                ratios[i] = gram[k, a, i] / gram[k, k, i]
            for b in range(a, rank):
                _subtract(gram[a, b][:width], ratios, width, gram[k, b])
            _subtract(rows[a][begin:end], ratios, width, rows[k][begin:end])
    for k in range(rank - 1, -1, -1):
        for b in range(k + 1, rank):
            _subtract(rows[k][begin:end], gram[k, b], width, rows[b][begin:end])
        _divide(rows[k][begin:end], gram[k, k], width)


@compiled
def solve_clipped(
    gram: Floats,
    width: int,
    target: Floats,
    rows: Floats,
    begin: int,
    end: int,
    unimodal: bool,
    work: Floats,
) -> None:
    """Non-negative least squares, one component at a time, in place."""
    free = work[0][: end - begin]
    for _ in range(2):
        for k in range(len(rows)):
            for i in range(len(free)):
                free[i] = target[k, i]
            for b in range(len(rows)):
                if b != k:
                    _subtract(free, gram[k, b], width, rows[b][begin:end])
            _divide(free, gram[k, k], width)
            if unimodal:
                _make_unimodal(free, gram[k, k], width, work)
            row = rows[k][begin:end]
            for i in range(len(row)):
                row[i] = max(free[i], _FLOOR)


@compiled
def _make_unimodal(row: Floats, weights: Floats, width: int, work: Floats) -> None:
    """The nearest curve that rises and then falls: the best of all the places to turn."""
    length, rising, falling = len(row), work[4], work[5]
    _rise(row, weights, width, length, False, rising, work)
    _rise(row, weights, width, length, True, falling, work)
    turn = 0
    for k in range(length + 1):
        if rising[k] + falling[length - k] > rising[turn] + falling[length - turn]:
            turn = k
    for backwards in (False, True):
        count = length - turn if backwards else turn
        blocks, place = _rise(row, weights, width, count, backwards, rising, work), 0
        for block in range(blocks):
            for _ in range(int(work[3, block])):
                row[length - 1 - place if backwards else place] = work[1, block]
                place += 1


@compiled
def _rise(
    row: Floats, weights: Floats, width: int, count: int, back: bool, gains: Floats, work: Floats
) -> int:
    """Pool adjacent violators over `count` values from one end, and give the number of blocks.

    `gains[k]` is the sum of squares that a rising, non-negative curve explains of the first k.
    """
    means, masses, sizes = work[1], work[2], work[3]
    top, gains[0] = 0, 0.0
    for k in range(count):
        i = len(row) - 1 - k if back else k
        mean, mass, size = row[i], weights[i if width > 1 else 0], 1
        while top and means[top - 1] >= mean:
            top -= 1
            mean = (mean * mass + means[top] * masses[top]) / (mass + masses[top])
            mass, size = mass + masses[top], size + int(sizes[top])
        means[top], masses[top], sizes[top] = mean, mass, size
        top += 1
        gains[k + 1] = gains[k + 1 - size] + mass * max(mean, 0.0) ** 2
    return top
