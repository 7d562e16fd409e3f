"""The forward pass: adding the hinges that most lower the squared error, by earth's rules."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.limits import check_limit
from resamplr.models.splines import knots
from resamplr.models.splines.terms import Hinge, Term, gcv

_KEPT_CELLS = 20_000_000  # beyond this, a parent's candidates are made again at each visit
_LEAST_SQUARES = 0.01  # with no more left than this, a straight line counts as in the model


class Rules(NamedTuple):
    """earth's arguments."""

    degree: int
    nk: int
    penalty: float
    thresh: float = 0.001
    minspan: int = 0
    endspan: int = 0
    fast_k: int = 20
    fast_beta: float = 1.0

    def spans(
        self, rows: int, columns: int, active: int, interaction: bool
    ) -> tuple[int, int, int]:
        """The rows before the first knot, between knots and after the last, after Friedman."""
        end = self.endspan or int(3 + math.log2(20 * columns))
        end = max(min(end * (3 if interaction else 1), rows // 2 - 1), 1)
        if self.minspan < 0:  # a number of knots
            step = math.ceil(rows / (1 - self.minspan))
            return max(step * math.ceil(end / step) - 1, 1), step, end
        step = self.minspan or int((2.9702 + math.log(columns * max(active, 1))) / 1.7329)
        room = max(rows - 2 * end, 0)
        return end + (room if room <= step else room % step or step) // 2, step, end


@dataclass
class _Candidates:
    """Those of one parent, from which the model's first `done` unit vectors have been taken out."""

    parent: Floats
    firsts: Ints
    stops: Ints
    facts: Floats
    done: int = 0


class _Growth:
    """The terms so far, and an orthonormal basis of them."""

    def __init__(self, x: Floats, y: Floats, roots: Floats, rules: Rules) -> None:
        self.x, self.y, self.roots, self.rules = x, y, roots, rules
        self.weighted = bool(np.ptp(roots))
        rows, heights = [], []
        end = rules.spans(len(x), x.shape[1], len(x), True)[2]
        self.lowest = np.empty((x.shape[1], end + 1), np.intp)  # rows that are too low for a knot
        for j, column in enumerate(np.ascontiguousarray(x.T)):
            above = np.flatnonzero(column > (least := column.min()))
            rows.append(above[np.argsort(column[above], kind="stable")[::-1]])
            heights.append(column[rows[-1]] - least)
            self.lowest[j] = np.append(np.flatnonzero(column == least), rows[-1][::-1])[: end + 1]
        # earth's floor is in the data's units. It would bar every line in a column that is itself
        # below it, so such a column is judged in standard deviations.
        variances = x.var(axis=0)
        self.scales = np.where(variances * len(x) > _LEAST_SQUARES, 1.0, variances)
        self.starts = np.cumsum([0, *map(len, rows)])
        self.entries = self.starts, np.concatenate(rows).astype(np.uint32), np.concatenate(heights)
        self.units = np.empty((min(rules.nk, len(x)) + 2, len(x)))
        self.effects = np.empty((len(self.units), y.shape[1]))
        self.terms: list[Term] = []
        self.kept: dict[Term, _Candidates] = {}
        self.cells = 0
        self.add(())

    def values(self, term: Term) -> Floats:
        return math.prod((hinge.of(self.x) for hinge in term), start=self.roots)

    def add(self, term: Term) -> None:
        """Take a term in, unless the others span it."""
        values, units = self.values(term), self.units[: len(self.terms)]
        left = values - units @ values @ units
        left -= units @ left @ units
        if (size := np.linalg.norm(left)) > 1e-12 * np.linalg.norm(values):
            self.units[len(units)] = left / size
            self.effects[len(units)] = self.units[len(units)] @ self.y
            self.terms.append(term)

    def candidates(self, term: Term) -> _Candidates:
        own = self.kept.get(term) or self._place(term)
        products = np.empty(len(own.stops))
        for i in range(own.done, len(self.terms)):
            along, lists = self.units[i] * own.parent, (own.firsts, own.stops, own.facts)
            knots.take_out(*self.entries, along, self.effects[i], *lists, products)
            if not i:
                own.facts[:, knots.WHOLE] = own.facts[:, knots.LEFT]
        own.done = len(self.terms)
        return own

    def _place(self, term: Term) -> _Candidates:
        parent, (n, p) = self.values(term), self.x.shape
        active = int(np.count_nonzero(parent > 0))
        first, step, end = self.rules.spans(n, p, active, bool(term))
        counts = active - np.count_nonzero(parent[self.lowest[:, : end + 1]] > 0, axis=1)
        counts[[hinge.column for hinge in term]] = -1
        room = int((np.minimum(np.diff(self.starts), active) // step + 3).sum())
        firsts, stops = np.empty(p + 1, np.intp), np.empty(room, np.intp)
        facts = np.empty((room, knots.WITH_Y + self.y.shape[1]))
        pulls = np.empty((self.y.shape[1], 2))
        rules = counts, (first, step), self.weighted
        knots.place_knots(*self.entries, parent, self.y, *rules, firsts, stops, facts, pulls)
        own = _Candidates(parent, firsts, stops[: firsts[-1]], facts[: firsts[-1]])
        if not term or self.cells + facts.size <= _KEPT_CELLS:
            self.kept[term], self.cells = own, self.cells + facts.size
        return own

    def best(self, term: Term, slots: int, most: float) -> tuple[float, list[Term]]:
        """The greatest gain under a parent, and the one or two terms that bring it."""
        own = self.candidates(term)
        novelty = (0.01 if slots < 15 else 1e-5, 0.01 if slots < 14 else 1e-5)
        floors = math.prod(
            (self.scales[hinge.column] for hinge in term), start=_LEAST_SQUARES * self.scales
        )
        if self.weighted:  # earth then fits each candidate in full, and does without these guards
            floors, novelty, most = 0 * floors, (1e-9, 1e-9), math.inf
        gain, j, k, new = knots.best_candidate(own.firsts, own.facts, floors, novelty, most)
        if j < 0:
            return 0.0, []
        if k == own.firsts[j + 1] - 1:
            return gain, [(*term, Hinge(j, 0, 0.0))]
        row = self.entries[1][own.stops[k]] if own.facts[k, knots.KNOT] else self.lowest[j, 0]
        knot = float(self.x[row, j])
        if knot == 0 and (self.x[:, j] * (1 - self.x[:, j]) == 0).all():  # a dummy is its own hinge
            return gain, [(*term, Hinge(j, 0, 0.0))]
        if self.weighted:  # even a spanned hinge may be a parent, once a second predictor is in
            new |= any(hinge.column != j for other in self.terms for hinge in other)
        return gain, [(*term, Hinge(j, side, knot)) for side in (1, -1)[: 1 + new]]


def grow(x: Floats, y: Floats, weights: Floats, rules: Rules) -> tuple[list[Term], Floats]:
    """The terms, from the intercept on, and the R of the QR decomposition of [terms, y].

    `y` has a centred column for each response.
    """
    cells = min(rules.nk, len(x)) * len(x)
    check_limit("cells", cells, what="The terms of the model", fix="Lower `nk`")
    roots = np.sqrt(weights)
    y = np.ascontiguousarray(y * roots[:, None])
    growth = _Growth(x, y, roots, rules)
    total = rss = gain = float(np.square(y).sum())
    worst = 11 * gcv(total, 1, len(x), rules.penalty)

    # Each step fills two slots, even if it adds one term. Fast MARS visits the `fast_k` slots that
    # gained most at their last visit, or have waited longest. It knows as many as there are terms.
    slots: list[Term | None] = [()]
    gains, visits, queue = [total], [1], [0]
    while len(slots) + 1 < rules.nk and rss > max(rules.thresh, 1e-10) * total:
        most, gain, chosen = min(1.01 * rss, 10 * gain), 0.0, list[Term]()
        for i in queue[: max(rules.fast_k, 3) if rules.fast_k else None]:
            if (parent := slots[i]) is not None and len(parent) < rules.degree:
                gains[i], terms = growth.best(parent, len(slots), most)
                visits[i] = len(slots)
                if gains[i] > gain * (1 + 1e-10):
                    gain, chosen = gains[i], terms
        rss -= gain
        hopeless = gcv(rss, len(gains) + len(chosen), len(x), rules.penalty) > worst
        if gain < max(rules.thresh, 1e-10) * total or (rules.thresh and hopeless):
            break
        for term in chosen:
            growth.add(term)
        gains += [math.inf] * len(chosen)
        visits += [len(slots)] * len(chosen)
        by_gain = np.argsort(np.negative(gains), kind="stable")
        aged = np.arange(len(gains)) + rules.fast_beta * (len(slots) - np.array(visits)[by_gain])
        queue = by_gain[np.argsort(aged, kind="stable")].tolist()
        slots += [*chosen, None][:2]

    units = growth.units[: len(growth.terms)]
    effects = growth.effects[: len(units)]
    top = np.triu(units @ np.array([growth.values(term) for term in growth.terms]).T)
    rest = np.linalg.qr(y - units.T @ effects, "r")
    return growth.terms, np.block([[top, effects], [np.zeros((len(rest), len(top))), rest]])
