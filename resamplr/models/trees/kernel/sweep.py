"""Sending each row down trees with every value of one column at once."""

import numpy as np

from resamplr.core.arrays import Array, Floats, Ints
from resamplr.core.compiling import compiled
from resamplr.models.trees.kernel.structures import COLUMN, FLAGS, GAPS_RIGHT, LEFT, NOMINAL, TABLE


@compiled
def add_sweeps(
    links: Array,
    cuts: Floats,
    pool: Floats,
    starts: Ints,
    x: Floats,
    column: int,
    values: Floats,
    totals: Floats,
    waiting: Ints,
) -> None:
    """Add leaves to `totals`, by row, class and each of the ascending `values` of a `column`.

    A run of values goes down together until a split on that column parts it. `waiting` has room
    for a node and a run for each value.
    """
    for tree in range(len(starts)):
        nodes, contents = links[starts[tree, 0] :], cuts[starts[tree, 0] :]
        own = pool[starts[tree, 1] :]
        for i in range(len(x)):
            node, low, high, depth = 0, 0, len(values), 0
            while True:
                while nodes[node, LEFT] > 0:
                    left = int(nodes[node, LEFT])
                    if nodes[node, COLUMN] != column:
                        value = x[i, np.uint32(nodes[node, COLUMN])]
                        if nodes[node, FLAGS] & NOMINAL and value == value:
                            value = own[nodes[node, TABLE] + int(value)]
                        gap_right = value != value and nodes[node, FLAGS] & GAPS_RIGHT > 0
                        node = left + (gap_right | (value >= contents[node]))
                    elif values[low] >= contents[node]:
                        node = left + 1
                    else:
                        cut = high
                        while values[cut - 1] >= contents[node]:
                            cut -= 1
                        waiting[depth, 0], waiting[depth, 1] = left + 1, cut
                        waiting[depth, 2] = high
                        node, high, depth = left, cut, depth + (cut < high)
                content = contents[node]
                if totals.shape[1] == 1:
                    for j in range(low, high):
                        totals[i, 0, j] += content
                else:
                    for at in range(int(content) + 1, int(content + 1 + 2 * own[int(content)]), 2):
                        for j in range(low, high):
                            totals[i, int(own[at]), j] += own[at + 1]
                if not depth:
                    break
                depth -= 1
                node, low, high = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]
