"""Sending rows down trees."""

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.compiling import compiled, inlined
from resamplr.models.trees.kernel.structures import COLUMN, FLAGS, LEFT, NOMINAL, TABLE


@inlined
def _descend(links: Array, cuts: Floats, pool: Floats, x: Floats, lanes: Array) -> None:
    """Put each row's leaf in `lanes[0]`. The other two hold the rows on their way, and their nodes.

    All rows take a step before any takes the next, and no step branches, so that none waits.
    """
    leaves, rows, nodes = lanes[0], lanes[1], lanes[2]
    for i in range(len(x)):
        leaves[i], rows[i], nodes[i] = 0, i, 0
    moving, last = len(x) if links[0, LEFT] else 0, np.uint64(len(pool) - 1)
    has_tables = pool[0] > 0
    while moving:
        for i in range(moving):
            link = links[nodes[i]]
            value, flags = x[rows[i], np.uint32(link[COLUMN])], np.uint32(link[FLAGS])
            if has_tables:  # sums and products, as the compiler would turn a choice into a branch
                nominal = flags // np.uint32(NOMINAL)
                level = abs(value) if abs(value) < 2.0**31 else 2.0**31
                rank = pool[min(np.uint64(link[TABLE] + np.int64(level)) * nominal, last)]
                value = value - value * nominal + rank * nominal
            nodes[i] = link[LEFT] + ((value >= cuts[nodes[i]]) | (np.isnan(value) & flags))
        kept = 0
        for i in range(moving):
            row, node = rows[i], nodes[i]
            leaves[row], rows[np.uint64(kept)], nodes[np.uint64(kept)] = node, row, node
            kept += links[node, LEFT] > 0
        moving = kept


@compiled
def add_contents(
    links: Array, cuts: Floats, pool: Floats, starts: Ints, x: Floats, totals: Floats, lanes: Array
) -> None:
    """See `Grove.add_to`."""
    for first in range(0, len(x), lanes.shape[1]):
        block, sums = x[first : first + lanes.shape[1]], totals[first:]
        for tree in range(len(starts)):
            contents, own = cuts[starts[tree, 0] :], pool[starts[tree, 1] :]
            _descend(links[starts[tree, 0] :], contents, own, block, lanes)
            for i in range(len(block)):
                content = contents[lanes[0, i]]
                if totals.shape[1] == 1:
                    sums[i, 0] += content
                else:
                    at = int(content)
                    for k in range(int(own[at])):
                        sums[i, int(own[at + 1 + 2 * k])] += own[at + 2 + 2 * k]


@compiled
def find_leaves(
    links: Array, cuts: Floats, pool: Floats, starts: Ints, x: Floats, found: Ints, lanes: Array
) -> None:
    """See `Grove.leaves`."""
    for first in range(0, len(x), lanes.shape[1]):
        block = x[first : first + lanes.shape[1]]
        for tree in range(len(starts)):
            root = starts[tree, 0]
            _descend(links[root:], cuts[root:], pool[starts[tree, 1] :], block, lanes)
            for i in range(len(block)):
                found[tree, first + i] = root + lanes[0, i]
