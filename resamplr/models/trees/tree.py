"""A fitted decision tree, and its rules in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

import resamplr
from resamplr.core.arrays import Floats
from resamplr.core.checks import check_choice, plural, verb
from resamplr.core.data.frames import Backend, Frame, Values, make_frame
from resamplr.core.interface.chaining import Chainable
from resamplr.core.interface.printing import Summary
from resamplr.models.sample import Sample
from resamplr.models.trees.fitted import Trees
from resamplr.models.trees.kernel.structures import CONTENT, DRAWS, GAPS_RIGHT, LEFT, NOMINAL, RISK
from resamplr.scoring.outcomes import Classes

_SHOWN_RULES = 30


class Condition(NamedTuple):
    """What is known of a predictor: its range or its `levels`, and if it may be missing."""

    name: str
    low: float = -np.inf
    high: float = np.inf
    levels: tuple[str, ...] | None = None
    missing: bool = False

    def within(self, known: "Condition") -> "Condition":
        """This and an earlier condition on the same predictor."""
        levels = self.levels and tuple(k for k in self.levels if k in (known.levels or ()))
        low, high = max(self.low, known.low), min(self.high, known.high)
        return Condition(self.name, low, high, levels, self.missing and known.missing)

    def text(self, most: int | None = None) -> str:
        """In words, with no more than `most` levels."""
        if self.levels == () or self.low >= self.high:
            return f"{self.name} is missing"
        if self.levels:
            listed = ", ".join(self.levels[:most])
            if most and len(self.levels) > most:
                listed += f" and {len(self.levels) - most} more"
            text = f"= {listed}" if len(self.levels) == 1 else f"in {{{listed}}}"
        elif self.high < np.inf:
            text = f"< {self.high:.15g}"
        else:
            text = f">= {self.low:.15g}" if self.low > -np.inf else "is not missing"
        between = f"{self.low:.15g} <= " if np.isfinite([self.low, self.high]).all() else ""
        text = f"{between}{self.name} {text}"
        return f"({text} or missing)" if self.missing else text


class Branch(NamedTuple):
    """A node, the condition that leads to it from its parent, and all that holds there."""

    node: int
    parent: int
    depth: int
    step: Condition | None
    known: dict[str, Condition]


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Trees, Chainable):
    """One tree, with the `facts` of its nodes. Each predictor has its `levels`, or None for
    numbers, and says in `gaps` whether it had missing values.
    """

    facts: Floats
    levels: tuple[tuple[str, ...] | None, ...]
    gaps: tuple[bool, ...]

    def autoplot(self, sample: Sample | None, /, *args: Any, **options: Any) -> Any:
        """Draw it; see `plots.plot_tree`."""
        return resamplr.plots.plot_tree(self, *args, **options)

    def is_leaf(self, node: int) -> bool:
        """Whether a node has no split."""
        return not self.groves[0].links[node, LEFT]

    def size(self, node: int) -> int:
        """How many training rows reached a node."""
        return int(self.facts[node, DRAWS])

    def branches(self) -> Iterator[Branch]:
        """The nodes from left to right, each before its children."""
        waiting = [Branch(0, -1, 0, None, {})]
        while waiting:
            yield (branch := waiting.pop())
            if self.is_leaf(branch.node):
                continue
            for right in (True, False):
                step = self._condition(branch.node, right)
                whole = step.within(branch.known[step.name]) if step.name in branch.known else step
                child = int(self.groves[0].links[branch.node, LEFT]) + right
                step = step._replace(levels=whole.levels, missing=whole.missing)
                known = branch.known | {step.name: whole}
                waiting.append(Branch(child, branch.node, branch.depth + 1, step, known))

    def _condition(self, node: int, right: bool) -> Condition:
        tree = self.groves[0]
        (j, _, table, flags), cut = tree.links[node].tolist(), float(tree.cuts[node])
        gaps_right = bool(flags & GAPS_RIGHT)
        name, levels, missing = self.names[j], self.levels[j], self.gaps[j] and gaps_right == right
        if not levels:
            return Condition(name, *((cut, np.inf) if right else (-np.inf, cut)), None, missing)
        ranks = tree.pool[table:][: len(levels)] if flags & NOMINAL else np.arange(len(levels))
        sides = np.where(np.isnan(ranks), gaps_right, ranks >= cut)
        own = tuple(level for level, side in zip(levels, sides, strict=True) if side == right)
        return Condition(name, levels=own, missing=missing)

    def contents(self, nodes: list[int]) -> tuple[Floats, Floats | None]:
        """What some nodes would predict if they were leaves."""
        contents, pool = self.facts[nodes, CONTENT], self.groves[0].pool
        if len(self.classes) <= 2:
            return self.predictions(contents[:, None])
        shares = self.no_totals(len(nodes))
        for own, at in zip(shares, contents.astype(int), strict=True):
            pairs = pool[at + 1 : at + 1 + 2 * int(pool[at])]
            own[pairs[::2].astype(int)] = pairs[1::2]
        return self.predictions(shares)

    def verdicts(self, nodes: list[int]) -> list[str]:
        """`contents` in words: a number, or a class and its probability."""
        estimate, prob = self.contents(nodes)
        if prob is None:
            return [
                f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
                for value in estimate
            ]
        return [f"{self.classes[own.argmax()]} ({own.max():.0%})" for own in prob]

    def _leaves(self) -> Iterator[Branch]:
        return (branch for branch in self.branches() if self.is_leaf(branch.node))

    @verb
    def rules(self, *, backend: Backend = "pandas") -> Frame:
        """A row for each leaf: its `rule` in full, its `n` training rows, and its predictions."""
        leaves = list(self._leaves())
        nodes = [leaf.node for leaf in leaves]
        estimate, prob = self.contents(nodes)
        columns: dict[str, Values] = {
            "rule": [_rule(leaf) for leaf in leaves],
            "n": self.facts[nodes, DRAWS].astype(int),
        }
        if prob is None:
            columns[".pred"] = estimate
        else:
            columns[".pred_class"] = [self.classes[int(code)] for code in estimate]
            columns |= dict(zip(Classes("", self.classes).prob_names, prob.T, strict=True))
        check_choice(backend, ("pandas", "polars"), arg="backend")
        return make_frame(columns, backend)

    def glance(self, sample: Sample | None) -> dict[str, float]:
        leaves = self.groves[0].links[:, LEFT] == 0
        risk = self.facts[0, RISK]
        return {
            "leaves": int(leaves.sum()),
            "depth": max(leaf.depth for leaf in self._leaves()),
            "rel_error": self.facts[leaves, RISK].sum() / risk if risk else np.nan,
            "nobs": self.size(0),
        }

    def in_words(self) -> str:
        leaves = list(islice(self._leaves(), _SHOWN_RULES))
        lines = [
            f"{verdict} for {plural(self.size(leaf.node), 'row')}: {_rule(leaf, 6)}"
            for leaf, verdict in zip(leaves, self.verdicts([b.node for b in leaves]), strict=True)
        ]
        if hidden := (len(self.facts) + 1) // 2 - len(leaves):
            lines.append(f"... and {hidden:,} more, which extract_fit_engine().rules() lists")
        return "\n".join(lines)

    def _summary(self) -> Summary:
        return Summary("Decision tree", footer=self.in_words())


def _rule(leaf: Branch, most: int | None = None) -> str:
    return " & ".join(condition.text(most) for condition in leaf.known.values()) or "always"
