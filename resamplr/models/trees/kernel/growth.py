"""Growing one tree. It is all in one file, since Numba's cache watches no other."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.compiling import compiled, inlined
from resamplr.models.trees.structures import (
    COLUMN,
    CONTENT,
    DRAWS,
    FLAGS,
    GAIN,
    NOMINAL,
    GAPS_RIGHT,
    LEFT,
    MEAN,
    RISK,
    SQUARES,
    TABLE,
    WEIGHT,
    Coded,
    Rules,
    Target,
)

_BINS = 63  # with one for missing values, a bit for each fits in a word
_BETTER = 1 + 1e-11  # so that rounding does not choose among equal splits
_SUMS = 2  # a tally has DRAWS, WEIGHT, and then sums of the outcome
U = np.uint64


class Node(NamedTuple):
    """The rows of the node at hand, with their draws, weights, and `amounts` for sums in `slots`.

    One sum has the weighted deviations from the mean. Several have the weight of each class that is
    present, and `totals` is the tally of all the rows. `places` has each class's slot, or 0.
    """

    draws: Floats
    weights: Floats
    amounts: Floats
    slots: Array
    totals: Floats
    places: Ints
    present: Ints


class Bins(NamedTuple):
    """The column at hand: each row's code, and a tally for each bin, which is 0 between uses.

    `tallies` has only the bins with rows, which `held` names. `ranks` stands in for levels' codes.
    """

    codes: Array
    counting: Floats
    tallies: Floats
    held: Ints
    order: Ints
    keys: Floats
    left: Floats
    ranks: Array


class Room(NamedTuple):
    """The tree so far. A node's `spans` are its first and last place in `rows`, and its depth."""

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
    state: Array


@inlined
def _uniform(state: Array) -> float:
    """The next number of a SplitMix64 stream."""
    state[0] += U(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    return np.int64((z ^ (z >> U(31))) >> U(11)) * 2.0**-53


@inlined
def _sort(order: Ints, keys: Floats, count: int) -> None:
    """Shell's sort: the positions of the first `count` keys, from the least."""
    for i in range(count):
        order[i] = i
    gap = count
    while gap > 1:
        gap = gap * 4 // 9 if gap > 8 else 1
        for i in range(gap, count):
            item, at = order[i], i
            while at >= gap and keys[U(order[U(at - gap)])] > keys[U(item)]:
                order[U(at)] = order[U(at - gap)]
                at -= gap
            order[U(at)] = item


@inlined
def _gain(left: Floats, totals: Floats, width: int, criterion: int) -> float:
    """The impurity that is removed by parting the tally `left` from the rest of `totals`."""
    whole, weight, gain = totals[WEIGHT], left[WEIGHT], 0.0
    rest = whole - weight
    if min(weight, rest) <= 1e-13 * whole:
        return 0.0
    if criterion == SQUARES:
        share = weight / whole
        for k in range(_SUMS, width):
            gain += (left[U(k)] - share * totals[U(k)]) ** 2
        return gain / (share * rest)
    for k in range(_SUMS, width):
        for part, size in ((left[k], weight), (totals[k] - left[k], rest)):
            if part > 0:
                gain += part * math.log(part * whole / (size * totals[k]))
    return gain


@inlined
def _scan(
    bins: Bins, totals: Floats, width: int, rules: Rules, first: int, count: int
) -> tuple[float, int]:
    """The best gain from sending `order[first:i + 1]` left, and that `i`."""
    best, where, tallies, left = 0.0, 0, bins.tallies, bins.left
    least, most = rules.min_leaf, totals[DRAWS] - rules.min_leaf
    if width == _SUMS + 1:  # `_gain` of one sum whose total is 0, kept in registers
        whole, draws, weight, amount = totals[WEIGHT], 0.0, 0.0, 0.0
        for i in range(first, count - 1):
            at = U(bins.order[U(i)] * width)
            draws += tallies[at]
            weight += tallies[at + U(WEIGHT)]
            amount += tallies[at + U(_SUMS)]
            gain = amount * amount / (weight * max(whole - weight, 1e-13 * whole))
            better = (gain > best * _BETTER) & (draws >= least) & (draws <= most)
            best, where = gain if better else best, i if better else where
        return best * whole, where
    for k in range(width):
        left[k] = 0
    for i in range(first, count - 1):
        for k in range(width):
            left[k] += tallies[U(bins.order[U(i)] * width + k)]
        if least <= left[DRAWS] <= most:
            gain = _gain(left, totals, width, rules.criterion)
            if gain > best * _BETTER:
                best, where = gain, i
    return best, where


@inlined
def _tally(bins: Bins, node: Node, size: int, width: int, low: int, high: int, shift: int) -> int:
    """Tally code `c` in bin ``1 + (c - low >> shift)``, or 0 if missing. Count the bins held."""
    counting, seen, count = bins.counting, U(0), 0
    for i in range(size):
        code = np.int64(bins.codes[i])
        place = (1 + ((code - low) >> shift)) * (code > 0)
        seen |= U(1) << U(place & 63)
        at = U(place * width)
        counting[at] += node.draws[i]
        counting[at + U(WEIGHT)] += node.weights[i]
        counting[at + U(node.slots[i])] += node.amounts[i]
    last = 1 + ((high - low) >> shift)
    if last <= _BINS:
        while seen:
            bins.held[U(count)] = trailing_zeros(seen)
            seen &= seen - U(1)
            count += 1
    elif last < 32 * size:
        for place in range(last + 1):
            bins.held[U(count)] = place
            count += counting[U(place * width)] > 0
    else:
        for i in range(size):
            bins.keys[i] = max(bins.codes[i] - low + 1, 0)
        _sort(bins.order, bins.keys, size)
        for i in range(size):
            bins.held[count] = int(bins.keys[bins.order[i]])
            count += count == 0 or bins.held[count] != bins.held[count - 1]
    for i in range(count):
        at, to, bins.order[i] = U(bins.held[i] * width), U(i * width), i
        for k in range(_SUMS + 1):  # apart from the rest, so that it is unrolled
            bins.tallies[to + U(k)], counting[at + U(k)] = counting[at + U(k)], 0
        for k in range(_SUMS + 1, width):
            bins.tallies[to + U(k)], counting[at + U(k)] = counting[at + U(k)], 0
    return count


@inlined
def _part_levels(
    bins: Bins, totals: Floats, width: int, rules: Rules, count: int, ranks: Array
) -> float:
    """The best gain from parting the levels held, whose `ranks` become 1 (left) or 2 (right)."""
    best, left, tallies = 0.0, bins.left, bins.tallies
    for code in range(len(ranks)):
        ranks[code] = 0
    if width > _SUMS + 2 and count <= rules.subsets:
        for k in range(width):
            left[k] = 0
        subset = chosen = 0
        for step in range(1, 1 << (count - 1)):  # Gray's code moves one level at a time
            i = trailing_zeros(step)
            subset ^= 1 << i
            for k in range(width):
                left[k] += tallies[i * width + k] * (2 * (subset >> i & 1) - 1)
            if rules.min_leaf <= left[DRAWS] <= totals[DRAWS] - rules.min_leaf:
                gain = _gain(left, totals, width, rules.criterion)
                if gain > best * _BETTER:
                    best, chosen = gain, subset
        for i in range(count):
            ranks[bins.held[i]] = 2 - (chosen >> i & 1)
        return best
    for k in range(_SUMS, width if width > _SUMS + 2 else _SUMS + 1):
        for i in range(count):
            bins.keys[i] = tallies[i * width + k] / tallies[i * width + WEIGHT]
        _sort(bins.order, bins.keys, count)
        gain, where = _scan(bins, totals, width, rules, np.int64(0), count)
        if gain > best * _BETTER:
            best = gain
            for i in range(count):
                ranks[bins.held[bins.order[i]]] = 1 + (i > where)
    return best


@inlined
def _try_column(
    data: Coded, rules: Rules, node: Node, bins: Bins, state: Array, rows: Array, width: int, j: int
) -> tuple[float, int, int, float]:
    """A column's best split: its gain, the last code that goes left, whether missing values go
    right (-1 if there are none), and its cut if that was drawn at random.
    """
    column, ranks = data.codes[j], bins.ranks[data.starts[j] : data.starts[j + 1]]
    ranked, low, high = data.nominal[j] and not rules.exact, 1 << 40, 0
    for i in range(len(rows)):
        code = np.int64(ranks[column[rows[i]]]) if ranked else np.int64(column[rows[i]])
        bins.codes[i], low, high = code, min(low, code), max(high, code)
    if low == high:
        return 0.0, 0, -1, np.nan
    gaps, shift, cut, afresh = low == 0, 0, np.nan, data.nominal[j] and rules.exact
    if afresh:
        low = 1
    elif gaps:
        low = high
        for i in range(len(rows)):
            low = min(low, np.int64(bins.codes[i]) if bins.codes[i] else high)
    if rules.random_cuts and low < high:
        values, share = data.values[data.starts[j] :], _uniform(state)
        cut, above = values[low] * share + values[high] * (1 - share), high
        while above - low > 1:
            middle = (low + above) // 2
            low, above = (middle, above) if values[middle] < cut else (low, middle)
        low, shift = above - (1 << 32), 32  # two bins, which meet at the cut
    elif not rules.exact:
        while (high - low) >> shift >= _BINS:
            shift += 1
    count = _tally(bins, node, len(rows), width, low, high, shift)
    if afresh:
        gain = _part_levels(bins, node.totals, width, rules, count, ranks)
        return gain, 1, np.int64(ranks[0]) - 1, cut
    best, limit, gaps_right = 0.0, 0, -1
    for first in range(1 + gaps):  # the bin of missing values is the first, or is left out
        gain, where = _scan(bins, node.totals, width, rules, first, count)
        if gain > best * _BETTER:
            best, gaps_right = gain, first if gaps else -1
            limit = low + (bins.held[where] << shift) - 1 if bins.held[where] else 0
    return best, limit, gaps_right, cut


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
    node.totals[DRAWS], node.totals[WEIGHT], risk, width = drawn, whole, 0.0, _SUMS
    mean = total / whole
    if target.classes > 2 or rules.criterion != SQUARES:
        for i in range(len(rows)):
            code = int(target.y[rows[i]])
            if not node.places[code]:
                node.places[code], node.present[width], node.totals[width] = width, code, 0
                width += 1
            node.slots[i], node.amounts[i] = node.places[code], node.weights[i]
            node.totals[node.slots[i]] += node.weights[i]
        most = 0.0
        for k in range(_SUMS, width):
            node.places[node.present[k]], most = 0, max(most, node.totals[k])
        risk = whole - most if width > _SUMS + 1 else 0.0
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
    data: Coded, target: Target, node: Node, bins: Bins, room: Room, rows: Array, j: int
) -> None:
    """Order a factor's levels by the root's mean outcome. Many classes get random scores."""
    ranks, sums, count = bins.ranks[data.starts[j] : data.starts[j + 1]], bins.counting, 0
    for k in range(target.classes):
        bins.left[k] = _uniform(room.state)
    for i in range(len(rows)):
        at, amount = 2 * np.int64(data.codes[j, rows[i]]), node.amounts[i]
        if target.classes > 2:
            amount *= bins.left[int(target.y[rows[i]])]
        sums[U(at)] += node.weights[i]
        sums[U(at + 1)] += amount
    for code in range(len(ranks)):
        if code and sums[2 * code]:
            bins.held[count], bins.keys[count] = code, sums[2 * code + 1] / sums[2 * code]
            count += 1
        ranks[code] = sums[2 * code] = sums[2 * code + 1] = 0
    _sort(bins.order, bins.keys, count)
    for i in range(count):
        ranks[bins.held[bins.order[i]]] = i + 1


@inlined
def _divide(
    data: Coded, node: Node, bins: Bins, room: Room, rows: Array, j: int, limit: int, gaps: int
) -> tuple[int, float, bool]:
    """Move the rows that go left to the front. Give their count, the cut, and if lighter."""
    column, ranks = data.codes[j], bins.ranks[data.starts[j] :]
    nominal, lefts, rights, below, above, weight = data.nominal[j], 0, 0, 0, 1 << 40, 0.0
    for i in range(len(rows)):
        row = rows[i]
        code = np.int64(ranks[column[row]]) if nominal else np.int64(column[row])
        over = code > limit
        right = over | ((code == 0) & (gaps > 0))
        below, above = max(below, code * (1 - over)), min(above, code + ((1 - over) << 40))
        rows[U(lefts)], room.spare[U(rights)] = row, row
        lefts, rights, weight = lefts + 1 - right, rights + right, weight + node.weights[i] * right
    for i in range(rights):
        rows[U(lefts + i)] = room.spare[i]
    lower, upper = data.values[data.starts[j] + below], data.values[data.starts[j] + above]
    cut = lower / 2 + upper / 2
    if below and not cut > lower:  # no number lies between them
        cut = upper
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
                    _rank_levels(data, target, node, bins, room, rows, j)
                    used = _write_table(
                        room, used, bins.ranks[data.starts[j] : data.starts[j + 1]], j
                    )
        best, column, limit, gaps, drawn_cut = 1e-14 * facts[RISK], -1, 0, 0, np.nan
        if facts[DRAWS] >= rules.min_split and depth < rules.max_depth and facts[RISK] > least_risk:
            for k in range(rules.always + rules.mtry):
                if k >= rules.always and not rules.exact:
                    other = k + int(_uniform(room.state) * (columns - k))
                    room.columns[k], room.columns[other] = room.columns[other], room.columns[k]
                j = room.columns[k]
                for _ in range(max(rules.random_cuts, 1)):
                    found = _try_column(data, rules, node, bins, room.state, rows, width, j)
                    if found[0] > best * _BETTER:
                        (best, limit, gaps, drawn_cut), column = found, j
        if target.classes > 2 and (column < 0 or rules.exact):
            facts[CONTENT], room.pool[used] = used, width - _SUMS
            for k in range(_SUMS, width):
                room.pool[used + 1] = node.present[k]
                room.pool[used + 2] = node.totals[k] / facts[WEIGHT]
                used += 2
            used += 1
        if column < 0:
            link[COLUMN] = link[LEFT] = link[TABLE] = link[FLAGS] = 0
            room.cuts[at] = facts[CONTENT]
            if not target.classes:
                ahead, member = _uniform(room.state) * facts[WEIGHT], 0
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
        link[FLAGS] = GAPS_RIGHT * (lighter if gaps < 0 else gaps > 0) + NOMINAL * data.nominal[column]
        room.cuts[at] = drawn_cut if limit and drawn_cut == drawn_cut else cut
        facts[GAIN] = best * (2 if target.classes and width == _SUMS + 1 else 1)
        room.gains[column] += facts[GAIN]
        for side in range(2):
            span, room.waiting[waiting + 1 - side] = room.spans[nodes + side], nodes + side
            span[0], span[1] = start + lefts * side, stop if side else start + lefts
            span[2] = depth + 1
        nodes, waiting = nodes + 2, waiting + 2
    return nodes, used
