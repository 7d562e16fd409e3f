"""The compiled loops of the forward pass.

A candidate is a parent term times a hinge. Each keeps what the model leaves of its sum of squares
and of its products, so a new term costs one pass down the rows however many came before it.

Predictor `j` has the entries from ``starts[j]``: its rows from the largest value down to, but not
including, the smallest, with their heights above that. Its candidates begin at ``firsts[j]``, and
the last of them is the straight line, whose knot has the height 0. A hinge may have that knot too.
"""

from resamplr.core.arrays import Floats, Ints
from resamplr.core.compiling import compiled

# The columns of `facts`: the knot's height; the sum of squares round the mean; what is left of it;
# what is left of its product with the straight line; and from there on, with each response.
KNOT, WHOLE, LEFT, WITH_LINE, WITH_Y = range(5)
_ROUNDING = 1e-10


@compiled
def place_knots(
    starts: Ints,
    rows: Ints,
    heights: Floats,
    parent: Floats,
    y: Floats,
    counts: Ints,
    spans: tuple[int, int],
    weighted: bool,
    firsts: Ints,
    stops: Ints,
    facts: Floats,
    pulls: Floats,
) -> None:
    """Fill in `firsts`, `facts`, and in `stops` the entry at each knot. `pulls` is scratch.

    `spans` count the parent's rows before the first knot and between knots. `counts` has how many
    of them each predictor may count, from the top, or -1 if it may not be used. Rows tied at the
    top count only if the fit is `weighted`.
    """
    k = 0
    for j in range(len(counts)):
        firsts[j] = k
        if counts[j] < 0:
            continue
        wait, spare, end = spans[0], counts[j], starts[j + 1]
        mass = moment = squares = 0.0  # of the squared parent, about the present height
        for r in range(len(pulls)):
            pulls[r, 0] = pulls[r, 1] = 0.0
        for e in range(starts[j], end):
            height = heights[e + 1] if e + 1 < end else 0.0
            b, drop = parent[rows[e]], heights[e] - height
            mass += b * b
            squares += drop * (2 * moment + drop * mass)
            moment += drop * mass
            for r in range(len(pulls)):
                pulls[r, 0] += b * y[rows[e], r]
                pulls[r, 1] += drop * pulls[r, 0]
            due = False
            if b > 0 and spare:
                spare -= 1
                wait -= weighted or squares > 0
                if not wait:
                    wait, due = spans[1], k == firsts[j] or height < facts[k - 1, KNOT]
            for _ in range(int(due) if e + 1 < end else 1 + int(due or wait <= spare)):
                stops[k], facts[k, KNOT] = e + 1, height
                facts[k, WHOLE] = facts[k, LEFT] = squares
                facts[k, WITH_LINE] = squares + height * moment
                for r in range(len(pulls)):
                    facts[k, WITH_Y + r] = pulls[r, 1]
                k += 1
    firsts[len(counts)] = k


@compiled
def take_out(
    starts: Ints,
    rows: Ints,
    heights: Floats,
    along: Floats,
    effects: Floats,
    firsts: Ints,
    stops: Ints,
    facts: Floats,
    products: Floats,
) -> None:
    """Remove a unit vector from each candidate. `products` is scratch.

    `along` is the vector times the parent, and `effects` are its products with the responses.
    """
    for j in range(len(firsts) - 1):
        begin, total, moment = starts[j], 0.0, 0.0
        for k in range(firsts[j], firsts[j + 1]):
            for e in range(begin, stops[k]):
                total += along[rows[e]]
                moment += along[rows[e]] * heights[e]
            begin, products[k] = stops[k], moment - facts[k, KNOT] * total
        for k in range(firsts[j], firsts[j + 1]):
            facts[k, LEFT] -= products[k] * products[k]
            facts[k, WITH_LINE] -= products[k] * moment
            for r in range(len(effects)):
                facts[k, WITH_Y + r] -= products[k] * effects[r]


@compiled
def best_candidate(
    firsts: Ints, facts: Floats, floors: Floats, novelty: tuple[float, float], most: float
) -> tuple[float, int, int, bool]:
    """The greatest gain, its predictor and candidate, and whether the straight line is new.

    A line is new if more of its squares are left than its predictor's floor. A hinge must leave the
    share `novelty` of its squares (without a new line, and with one), and gain less than `most`.
    """
    best = (0.0, -1, -1, False)
    for j in range(len(firsts) - 1):
        line = firsts[j + 1] - 1
        if line < firsts[j]:
            continue
        size = facts[line, LEFT]
        new = size > floors[j] and size > _ROUNDING * facts[line, WHOLE] > 0
        inverse, base = 1 / size if new else 0.0, 0.0
        for r in range(WITH_Y, facts.shape[1]):
            base += facts[line, r] ** 2 * inverse
        if base > best[0] * (1 + _ROUNDING):
            best = (base, j, line, new)
        least = novelty[1] if new else novelty[0]
        for k in range(firsts[j], line):
            slope = facts[k, WITH_LINE] * inverse
            left, squares = facts[k, LEFT] - slope * facts[k, WITH_LINE], 0.0
            if left > least * facts[k, WHOLE]:
                for r in range(WITH_Y, facts.shape[1]):
                    squares += (facts[k, r] - slope * facts[line, r]) ** 2
                if best[0] * (1 + _ROUNDING) < base + squares / left < most:
                    best = (base + squares / left, j, k, new)
    return best
