"""Growing one tree."""

import math
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.compiling import compiled, inlined
from resamplr.models.trees.kernel.splitting import (
    BETTER,
    SUMS,
    UNMET,
    Bins,
    Node,
    U,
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


class Room(NamedTuple):
    """The tree so far. A node's `spans` are its first and last place in `rows`, and its depth.

    A column has the place of its latest table, and the latest span in which it was `constant`.
    """

    links: Array
    cuts: Floats
    pool: Floats
    facts: Floats
    gains: Floats
    rows: Array
    spare: Array
    spans: Array
    waiting: Array
    columns: Ints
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
def _write_table(room: Room, used: int, ranks: Array, j: int) -> int:
    """Put a column's ranks in the pool, and give the new end of the pool."""
    room.tables[j], room.pool[0] = used, 1
    for code in range(1, len(ranks)):
        room.pool[used + code - 1] = ranks[code] if ranks[code] else np.nan
    return used + len(ranks) - 1


@inlined
def _rank_levels(
    data: Coded,
    target: Target,
    rules: Rules,
    node: Node,
    bins: Bins,
    room: Room,
    rows: Array,
    j: int,
) -> None:
    """Order a factor's levels by their mean outcome at the root. Many classes get random scores.

    Means as they stand would let a factor of many levels fit noise. So each is drawn from what is
    known of it, once shrunk as a random effect: if the levels differ by chance alone, so does the
    order.
    """
    ranks, sums = bins.ranks[data.starts[j] : data.starts[j + 1]], bins.counting
    for k in range(target.classes):
        bins.left[k] = uniform(room.state)
    whole, total, squares = node.totals[WEIGHT], 0.0, 0.0
    for i in range(len(rows)):
        at, weight, y = 3 * signed(data.codes[j, rows[i]]), node.weights[i], target.y[rows[i]]
        score = bins.left[int(y)] if target.classes > 2 else y - target.y[rows[0]]
        score = node.amounts[i] / weight if rules.times else score
        sums[U(at)] += weight
        sums[U(at + 1)] += weight * score
        sums[U(at + 2)] += weight * weight
        total, squares = total + weight * score, squares + weight * score * score
    mean, between, chance, count = total / whole, 0.0, 0.0, 0
    for code in range(len(ranks)):
        weight = sums[3 * code]
        if weight > 0:
            between += (sums[3 * code + 1] - weight * mean) ** 2 / weight
            chance += sums[3 * code + 2] * (1 / weight - 1 / whole)
    variance = max(squares / whole - mean * mean, 1e-300)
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


@inlined
def _divide(
    data: Coded, node: Node, bins: Bins, room: Room, rows: Array, j: int, limit: int, gaps: int
) -> tuple[int, float, bool]:
    """Move the rows that go left to the front. Give their count, the cut, and if lighter."""
    column, ranks = data.codes[j], bins.ranks[data.starts[j] :]
    nominal, lefts, rights, below, above, weight = data.nominal[j], 0, 0, 0, UNMET, 0.0
    for i in range(len(rows)):
        row = rows[i]
        code = signed(ranks[column[row]]) if nominal else signed(column[row])
        over = code > limit
        right = over | ((code == 0) & (gaps > 0))
        marked = code << 32 | row
        below, above = max(below, marked * (1 - over)), min(above, marked + (1 - over) * UNMET)
        rows[U(lefts)], room.spare[U(rights)] = row, row
        lefts, rights, weight = lefts + 1 - right, rights + right, weight + node.weights[i] * right
    for i in range(rights):
        rows[U(lefts + i)] = room.spare[i]
    cut = -np.inf  # if only missing values go left
    if below >> 32:
        lower, upper = value_of(data, j, below), value_of(data, j, above)
        cut = lower / 2 + upper / 2
        cut = cut if cut > lower else upper  # if no number lies between them
    return lefts, cut, 2 * weight > node.totals[WEIGHT]


@compiled
def grow(
    data: Coded, target: Target, draws: Floats, rules: Rules, node: Node, bins: Bins, room: Room
) -> tuple[int, int]:
    """Grow a tree on the rows with `draws`. Give its nodes, or 0 if the pool is too small, and the
    end of the pool, whose first entry says whether it has any table.
    """
    size, columns, used, room.pool[0] = 0, len(room.columns), 1, 0
    reserve = 2 * target.classes + 1  # the most that one node can add to the pool
    for j in range(columns):
        reserve += (data.starts[j + 1] - data.starts[j]) * data.nominal[j]
    for row in range(len(draws)):
        room.rows[size] = row
        size += draws[row] * target.weights[row] > 0
    room.spans[0, 0], room.spans[0, 1], room.spans[0, 2] = 0, size, 0
    nodes, waiting, room.waiting[0], least_risk = 1, 1, 0, 0.0
    while waiting:
        if used + reserve > len(room.pool):
            return 0, 0
        waiting -= 1
        at = room.waiting[waiting]
        start, stop, depth = room.spans[at, 0], room.spans[at, 1], room.spans[at, 2]
        rows, facts, link = room.rows[start:stop], room.facts[at * rules.exact], room.links[at]
        width = _describe(target, draws, rules, node, rows, facts)
        if at == 0:
            least_risk = rules.least_risk * facts[RISK]
            for j in range(columns):
                if data.nominal[j] and not rules.exact:
                    _rank_levels(data, target, rules, node, bins, room, rows, j)
                    used = _write_table(
                        room, used, bins.ranks[data.starts[j] : data.starts[j + 1]], j
                    )
        best, column, limit, gaps, drawn_cut = 1e-14 * facts[RISK], -1, 0, 0, np.nan
        if facts[DRAWS] >= rules.min_split and depth < rules.max_depth and facts[RISK] > least_risk:
            for k in range(rules.always + rules.mtry):
                if k >= rules.always and not rules.exact:
                    other = k + int(uniform(room.state) * (columns - k))
                    room.columns[k], room.columns[other] = room.columns[other], room.columns[k]
                j = room.columns[k]
                if room.constant[j, 0] <= start and stop <= room.constant[j, 1]:
                    continue
                for _ in range(max(rules.random_cuts, 1)):
                    found = try_column(data, rules, node, bins, room.state, rows, width, j)
                    if found[0] < 0:
                        room.constant[j, 0], room.constant[j, 1] = start, stop
                    elif found[0] > best * BETTER:
                        (best, limit, gaps, drawn_cut), column = found, j
        if target.classes > 2 and (column < 0 or rules.exact):
            facts[CONTENT], room.pool[used] = used, width - SUMS
            for k in range(SUMS, width):
                room.pool[used + 1] = node.present[k]
                room.pool[used + 2] = node.totals[k] / facts[WEIGHT]
                used += 2
            used += 1
        if column < 0:
            link[COLUMN] = link[LEFT] = link[TABLE] = link[FLAGS] = 0
            room.cuts[at] = facts[CONTENT]
            if not target.classes:
                ahead, member = uniform(room.state) * facts[WEIGHT], 0
                for i in range(len(rows) - 1):
                    ahead -= node.weights[i]
                    member += ahead >= 0
                link[TABLE] = rows[member]
            continue
        lefts, cut, lighter = _divide(data, node, bins, room, rows, column, limit, gaps)
        if data.nominal[column] and rules.exact:
            ranks = bins.ranks[data.starts[column] : data.starts[column + 1]]
            used = _write_table(room, used, ranks, column)
        link[COLUMN], link[LEFT], link[TABLE] = column, nodes, room.tables[column]
        link[FLAGS] = (
            GAPS_RIGHT * (lighter if gaps < 0 else gaps > 0) + NOMINAL * data.nominal[column]
        )
        room.cuts[at] = drawn_cut if limit and drawn_cut == drawn_cut else cut
        facts[GAIN] = best * (2 if target.classes and width == SUMS + 1 else 1)
        room.gains[column] += facts[GAIN]
        for side in range(2):
            span, room.waiting[waiting + 1 - side] = room.spans[nodes + side], nodes + side
            span[0], span[1] = start + lefts * side, stop if side else start + lefts
            span[2] = depth + 1
        nodes, waiting = nodes + 2, waiting + 2
    return nodes, used
