"""Choosing the splits that repay their cost, by rpart's rule."""

from resamplr.core.arrays import Array, Bools, Floats, Ints
from resamplr.core.compiling import compiled
from resamplr.models.trees.kernel.structures import LEFT, MEAN, RISK

# What is known of a node: a bound on its worth, then its worth (the risk removed per split), and
# the risk and the splits of its branch; and how many of its children have been visited.
_BOUND, _WORTH, _BRANCH, _SPLITS, _VISITS = range(5)


@compiled
def mark_splits(
    links: Array, facts: Floats, cost: float, known: Floats, path: Ints, kept: Bools
) -> None:
    """Set `kept` for the splits that remove more risk than `cost` each. `known` starts as zeros.

    As rpart decides this while it grows, it gives up on a branch once a bound on its worth, which
    comes from its parent and its elder sibling, falls to the cost.
    """
    depth, path[0], known[0, _BOUND] = 0, 0, facts[0, RISK]
    while depth >= 0:
        node = path[depth]
        own, risk, left = known[node], facts[node, RISK], links[node, LEFT]
        swap = facts[left, MEAN] > facts[min(left + 1, len(facts) - 1), MEAN]
        elder, younger = left + swap, left + 1 - swap
        own[_VISITS] += 1
        own[_WORTH], own[_BRANCH] = cost, risk
        if not left or min(risk, own[_BOUND]) <= cost:
            depth -= 1
        elif own[_VISITS] < 3:
            child, bound = elder, risk
            if own[_VISITS] == 2:
                mean = (risk - known[elder, _BRANCH]) / (known[elder, _SPLITS] + 1)
                child, bound = younger, max(mean, risk - facts[elder, RISK])
            known[child, _BOUND] = min(bound, own[_BOUND]) - cost
            depth += 1
            path[depth] = child
        else:
            branch = known[elder, _BRANCH] + known[younger, _BRANCH]
            splits = known[elder, _SPLITS] + known[younger, _SPLITS] + 1
            weaker = elder if known[elder, _WORTH] < known[younger, _WORTH] else younger
            for child in (weaker, elder + younger - weaker):  # would it be pruned before this node?
                if (risk - branch) / splits <= known[child, _WORTH]:
                    break
                branch += facts[child, RISK] - known[child, _BRANCH]
                splits -= known[child, _SPLITS]
            own[_WORTH] = (risk - branch) / splits
            if own[_WORTH] > cost:
                own[_BRANCH], own[_SPLITS], kept[node] = branch, splits, True
            depth -= 1
    for node in range(len(links)):  # children come after their parents
        if links[node, LEFT] and not kept[node]:
            kept[links[node, LEFT]] = kept[links[node, LEFT] + 1] = False
