"""Growing one tree."""

import math
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.compiling import compiled, inlined
from resamplr.models.trees.kernel.packing import Packed, pack, try_packed
from resamplr.models.trees.kernel.splitting import (
    BETTER,
    LANES,
    SUMS,
    UNMET,
    Bins,
    Found,
    Node,
    U,
    merge_lanes,
    pasted,
    signed,
    sort_keys,
    try_column,
    uniform,
    value_of,
)
from resamplr.models.trees.kernel.structures import (
    COLUMN,
    CONTENT,
    DRAWS,
    FLAGS,
    GAIN,
    GAPS_RIGHT,
    LEFT,
    MEAN,
    NOMINAL,
    RISK,
    SQUARES,
    TABLE,
    WEIGHT,
    Coded,
    Rules,
    Target,
)


class Output(NamedTuple):
    """Room for the arrays of a `Grove`, its nodes' `facts`, and each tree's `gains` by column."""

    links: Array
    cuts: Floats
    pool: Floats
    starts: Ints
    facts: Floats
    gains: Floats


class Room(NamedTuple):
    """The tree so far. A node's `spans` are its first and last place in `rows`, and its depth. Its
    `sides` are the rows next to its cut, as `value_of` takes them.

    A column has the place of its latest table, and the latest span in which it was `constant`.
    """

    rows: Array
    spare: Array
    spans: Array
    sides: Ints
    waiting: Array
    columns: Ints
    tried: Ints
    tables: Ints
    constant: Ints
    state: Array


@inlined
def _score_times(target: Target, times: int, node: Node, rows: Array) -> None:
    """Give each row its event less the node's cumulative hazard by then.

    Their sum on one side is the log-rank statistic, so least squares maximises that test.
    """
    tally, at_risk, hazard = node.totals[SUMS + 1 :], 0.0, 0.0
    for k in range(2 * times):
        tally[k] = 0
    for i in range(len(rows)):
        tally[int(target.y[rows[i]])] += node.weights[i]
    for k in range(times - 1, -1, -1):
        at_risk += tally[2 * k] + tally[2 * k + 1]
        tally[2 * k] = at_risk
    for k in range(times):
        if tally[2 * k + 1] > 0:
            hazard += tally[2 * k + 1] / tally[2 * k]
        tally[2 * k], tally[2 * k + 1] = -hazard, 1 - hazard
    for i in range(len(rows)):
        node.amounts[i] = tally[int(target.y[rows[i]])]


@inlined
def _describe(
    target: Target, draws: Floats, rules: Rules, node: Node, rows: Array, facts: Floats
) -> int:
    """Fill in `node` and its facts, and give the width of its tallies. A pure node's risk is 0."""
    drawn, whole, total, base = 0.0, 0.0, 0.0, target.y[rows[0]]
    for i in range(len(rows)):
        weight = draws[rows[i]] * target.weights[rows[i]]
        node.draws[i], node.weights[i] = draws[rows[i]], weight
        node.amounts[i] = target.y[rows[i]] - base
        drawn, whole, total = (
            drawn + node.draws[i],
            whole + weight,
            total + weight * node.amounts[i],
        )
    node.totals[DRAWS], node.totals[WEIGHT], risk, width = drawn, whole, 0.0, SUMS
    mean = total / whole
    if rules.times:
        _score_times(target, rules.times, node, rows)
        mean = 0.0
    if target.classes > 2 or rules.criterion != SQUARES:
        for i in range(len(rows)):
            code = int(target.y[rows[i]])
            if not node.places[code]:
                node.places[code], node.present[width], node.totals[width] = width, code, 0
                width += 1
            node.slots[i], node.amounts[i] = node.places[code], node.weights[i]
            node.totals[node.slots[i]] += node.weights[i]
        most = 0.0
        for k in range(SUMS, width):
            node.places[node.present[k]], most = 0, max(most, node.totals[k])
        risk = whole - most if width > SUMS + 1 else 0.0
    else:
        width += 1
        for i in range(len(rows)):
            deviation = node.amounts[i] - mean
            node.amounts[i] = node.weights[i] * deviation
            risk += node.amounts[i] * deviation
        if target.classes:
            risk = whole * min(base + mean, 1 - base - mean)
    facts[DRAWS], facts[WEIGHT], facts[RISK], facts[GAIN] = drawn, whole, risk, 0
    facts[MEAN] = facts[CONTENT] = base + mean
    return width


@inlined
def _write_table(room: Room, pool: Floats, used: int, ranks: Array, j: int) -> int:
    """Put a column's ranks in the pool, and give the new end of the pool."""
    room.tables[j], pool[0] = used, 1
    for code in range(1, len(ranks)):
        pool[used + code - 1] = ranks[code] if ranks[code] else np.nan
    return used + len(ranks) - 1


@inlined
def _score_root(
    target: Target, node: Node, bins: Bins, room: Room, rows: Array
) -> tuple[float, float]:
    """Fill in `bins.scores`, and give their mean and variance. Many classes get random scores."""
    for k in range(target.classes):
        bins.left[k] = uniform(room.state)
    whole, total, squares = node.totals[WEIGHT], 0.0, 0.0
    for i in range(len(rows)):
        weight = node.weights[i]
        score = (
            bins.left[int(target.y[rows[i]])] if target.classes > 2 else node.amounts[i] / weight
        )
        bins.scores[i] = weight * score
        total, squares = total + weight * score, squares + weight * score * score
    return total / whole, max(squares / whole - (total / whole) ** 2, 1e-300)


@inlined
def _rank_levels(
    column: Array,
    ranks: Array,
    node: Node,
    bins: Bins,
    room: Room,
    rows: Array,
    mean: float,
    variance: float,
) -> None:
    """Order a factor's levels by their mean score at the root.

    Means as they stand would let a factor of many levels fit noise. So each is drawn from what is
    known of it, once shrunk as a random effect: if the levels differ by chance alone, so does the
    order.
    """
    sums, whole, apart = bins.counting, node.totals[WEIGHT], 3 * len(ranks)
    for i in range(len(rows)):
        at, weight = U(3 * column[rows[i]] + apart * (i & LANES - 1)), node.weights[i]
        sums[at] += weight
        sums[at + U(1)] += bins.scores[i]
        sums[at + U(2)] += weight * weight
    merge_lanes(sums, apart)
    between, chance, count = 0.0, 0.0, 0
    for code in range(len(ranks)):
        weight = sums[3 * code]
        if weight > 0:
            between += (sums[3 * code + 1] - weight * mean) ** 2 / weight
            chance += sums[3 * code + 2] * (1 / weight - 1 / whole)
    signal = max((between - chance * variance) / whole / variance, 1e-9)  # a share of the variance
    for code in range(len(ranks)):
        weight = sums[3 * code]
        if code > 0 and weight > 0:
            trust = signal / (signal + sums[3 * code + 2] / weight**2)
            doubt = math.sqrt(12 * (1 - trust) * signal * variance) * (uniform(room.state) - 0.5)
            bins.held[count] = code
            bins.keys[count] = trust * (sums[3 * code + 1] / weight - mean) + doubt
            count += 1
        ranks[code] = sums[3 * code] = sums[3 * code + 1] = sums[3 * code + 2] = 0
    sort_keys(bins.order, bins.keys, count)
    for i in range(count):
        ranks[bins.held[bins.order[i]]] = i + 1


@pasted
def _best_split(
    data: Coded,
    rules: Rules,
    node: Node,
    bins: Bins,
    packed: Packed | None,
    unpacked: Bins | None,
    room: Room,
    rows: Array,
    start: int,
    width: int,
    risk: float,
) -> tuple[int, Found]:
    """The best of the columns that a node tries, or -1, and its split."""
    stop, columns, count, bits, unit = start + len(rows), room.columns, 0, 0, 1.0
    for k in range(rules.always + rules.mtry):
        if k >= rules.always and not rules.exact:
            other = U(k + int(uniform(room.state) * (len(columns) - k)))
            columns[k], columns[other] = columns[other], columns[k]
        room.tried[U(count)] = j = U(columns[k])
        count += (start < room.constant[j, 0]) | (room.constant[j, 1] < stop)
    if packed is not None:
        bits, unit = pack(node, packed.rows, len(rows), width, risk)
    column, best = -1, (1e-14 * risk, 0, 0, np.nan)
    for k in range(count):
        j = U(room.tried[k])
        for _ in range(max(rules.random_cuts, 1)):
            gain, found = 0.0, best
            if packed is not None:
                found = try_packed(data, rules, node, bins, packed, rows, width, bits, j)
                gain = found[0] * node.totals[DRAWS] * unit * unit
            if unpacked is not None:
                found = try_column(data, rules, node, unpacked, room.state, rows, width, signed(j))
                gain = found[0]
            room.constant[j, 0], room.constant[j, 1] = start, stop * (found[0] < 0)
            if gain > best[0] * BETTER:
                column, best = signed(j), (gain, found[1], found[2], found[3])
    return column, best


@inlined
def _divide(
    data: Coded,
    node: Node,
    bins: Bins,
    room: Room,
    rows: Array,
    j: np.uint64,
    limit: int,
    gaps: int,
) -> tuple[int, bool, int, int]:
    """Move the rows that go left to the front. Give their count, if lighter, and the `sides`."""
    column, nominal, first = data.codes[j], data.nominal[j], U(data.starts[j])
    lefts, rights, weight, edge = 0, 0, 0.0, limit + 1 << 32
    below = above = U(UNMET)
    for i in range(len(rows)):
        row = rows[i]
        code = signed(bins.ranks[first + column[row]] if nominal else column[row])
        # Unsigned, a distance to the wrong side is never the least.
        past, right = (code << 32 | row) - edge, U(code - (gaps > 0)) > U(limit - (gaps > 0))
        below, above = min(below, U(~past)), min(above, U(past))
        rows[U(lefts)], room.spare[U(rights)] = row, row
        lefts, rights = lefts + 1 - signed(right), rights + signed(right)
        weight += node.weights[i] * right
    for i in range(rights):
        rows[U(lefts + i)] = room.spare[i]
    return lefts, 2 * weight > node.totals[WEIGHT], edge + ~signed(below), edge + signed(above)


@inlined
def _place_cuts(data: Coded, room: Room, links: Array, cuts: Floats) -> None:
    """Put each cut that is still NaN midway. Done together, these far reads need not queue."""
    for at in range(len(cuts)):
        j, below = links[at, COLUMN], room.sides[at, 0]
        lower, upper = value_of(data, j, below), value_of(data, j, room.sides[at, 1])
        cut = lower / 2 + upper / 2
        cut = cut if cut > lower else upper  # if no number lies between them
        cut = cut if below >> 32 else -np.inf  # if only missing values go left
        cuts[at] = cut if np.isnan(cuts[at]) else cuts[at]


@pasted
def _grow_tree(
    data: Coded,
    target: Target,
    draws: Floats,
    rules: Rules,
    node: Node,
    bins: Bins,
    packed: Packed | None,
    unpacked: Bins | None,
    room: Room,
    out: Output,
) -> tuple[int, int]:
    """Grow a tree on the rows with `draws`. Give its nodes, or 0 if the pool is too small, and the
    end of the pool, whose first entry says whether it has any table.
    """
    pool, size, columns, used = out.pool, 0, len(room.columns), 1
    reserve = 2 * target.classes + 1  # the most that one node can add to the pool
    for j in range(columns):
        reserve += (data.starts[j + 1] - data.starts[j]) * data.nominal[j]
        room.constant[j, 1] = room.tables[j] = 0
    for row in range(len(draws)):
        room.rows[U(size)] = row
        size += draws[row] * target.weights[row] > 0
    room.spans[0, 0], room.spans[0, 1], room.spans[0, 2] = 0, size, 0
    nodes, waiting, room.waiting[0], least_risk = 1, 1, 0, 0.0
    while waiting:
        if used + reserve >= len(pool):
            return 0, 0
        waiting -= 1
        at = U(room.waiting[U(waiting)])
        start, stop, depth = room.spans[at, 0], room.spans[at, 1], room.spans[at, 2]
        rows, facts, link = room.rows[start:stop], out.facts[at * U(rules.exact)], out.links[at]
        width = _describe(target, draws, rules, node, rows, facts)
        if at == 0:
            least_risk, pool[0] = rules.least_risk * facts[RISK], 0
            mean, variance = _score_root(target, node, bins, room, rows)
            for j in range(columns):
                if data.nominal[j] and not rules.exact:
                    ranks = bins.ranks[data.starts[j] : data.starts[j + 1]]
                    _rank_levels(data.codes[j], ranks, node, bins, room, rows, mean, variance)
                    used = _write_table(room, pool, used, ranks, j)
        column, found = -1, (0.0, 0, 0, np.nan)
        if facts[DRAWS] >= rules.min_split and depth < rules.max_depth and facts[RISK] > least_risk:
            column, found = _best_split(
                data, rules, node, bins, packed, unpacked, room, rows, start, width, facts[RISK]
            )
        if target.classes > 2 and (column < 0 or rules.exact):
            facts[CONTENT], pool[used] = used, width - SUMS
            for k in range(SUMS, width):
                pool[used + 1], pool[used + 2] = node.present[k], node.totals[k] / facts[WEIGHT]
                used += 2
            used += 1
        if column < 0:
            link[COLUMN] = link[LEFT] = link[TABLE] = link[FLAGS] = 0
            out.cuts[at], room.sides[at, 0], room.sides[at, 1] = facts[CONTENT], 0, 0
            if not target.classes:
                ahead, member = uniform(room.state) * facts[WEIGHT], 0
                for i in range(len(rows) - 1):
                    ahead -= node.weights[i]
                    member += ahead >= 0
                link[TABLE] = rows[member]
            continue
        gain, limit, gaps, drawn_cut = found
        lefts, lighter, below, above = _divide(data, node, bins, room, rows, U(column), limit, gaps)
        room.sides[at, 0], room.sides[at, 1] = below, above
        if data.nominal[column] and rules.exact:
            ranks = bins.ranks[data.starts[column] : data.starts[column + 1]]
            used = _write_table(room, pool, used, ranks, column)
        link[COLUMN], link[LEFT], link[TABLE] = column, nodes, room.tables[column]
        link[FLAGS] = (
            GAPS_RIGHT * (lighter if gaps < 0 else gaps > 0) + NOMINAL * data.nominal[column]
        )
        out.cuts[at] = drawn_cut if limit else np.nan
        facts[GAIN] = gain * (2 if target.classes and width == SUMS + 1 else 1)
        out.gains[0, column] += facts[GAIN]
        for side in range(2):
            span, room.waiting[U(waiting + 1 - side)] = room.spans[U(nodes + side)], nodes + side
            span[0], span[1] = start + lefts * side, stop if side else start + lefts
            span[2] = depth + 1
        nodes, waiting = nodes + 2, waiting + 2
    _place_cuts(data, room, out.links, out.cuts[:nodes])
    return nodes, used


@compiled
def grow(
    data: Coded,
    target: Target,
    draws: Floats,
    seeds: Ints,
    rules: Rules,
    node: Node,
    bins: Bins,
    packed: Packed | None,
    unpacked: Bins | None,
    room: Room,
    out: Output,
) -> tuple[int, int]:
    """Grow a tree for each row of `draws`. Give how many nodes there are, or 0 if the pool is too
    small, and the end of the pool.

    Either `packed` is None or `unpacked` is, which is `bins` otherwise. Numba then compiles only
    the search that is used.
    """
    first = pooled = 0
    for k in range(len(draws)):
        room.state[0], out.starts[k, 0], out.starts[k, 1] = seeds[k], first, pooled
        facts = out.facts[first * rules.exact :]
        rest = Output(
            out.links[first:], out.cuts[first:], out.pool[pooled:], out.starts, facts, out.gains[k:]
        )
        nodes, used = _grow_tree(
            data, target, draws[k], rules, node, bins, packed, unpacked, room, rest
        )
        if not nodes:
            return 0, 0
        first, pooled = first + nodes, pooled + used
    return first, pooled
