"""The memory that trees are grown in, one after another. Importing it loads Numba."""

from collections.abc import Sequence

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.limits import check_limit
from resamplr.models.trees.grove import Grove
from resamplr.models.trees.kernel.binning import BINS
from resamplr.models.trees.kernel.growth import Output, Room, grow
from resamplr.models.trees.kernel.packing import Packed
from resamplr.models.trees.kernel.splitting import LANES, Bins, Node
from resamplr.models.trees.kernel.structures import Coded, Rules, Target


class Grower:
    """Grows up to so many `trees` at a time. The columns `always` are tried at every node."""

    def __init__(
        self, data: Coded, target: Target, rules: Rules, trees: int = 1, always: Sequence[int] = ()
    ) -> None:
        self.data, self.target = data, target
        self.rules = rules._replace(always=len(always), min_leaf=max(rules.min_leaf, 1))
        (columns, n), sizes = data.codes.shape, np.diff(data.starts)
        self.columns = np.array([*always, *(j for j in range(columns) if j not in always)], np.intp)
        width = 2 + max(target.classes, 1)
        bins = int(sizes.max(where=data.nominal | rules.exact, initial=BINS + 1)) + 1
        check_limit("cells", bins * width, what="A tree's tallies", fix="Use fewer classes")
        places = max(bins, n + 1) if rules.exact else bins
        self.node = Node(
            draws=np.empty(n),
            weights=np.empty(n),
            amounts=np.empty(n),
            slots=np.full(n, 2, np.uint32),
            totals=np.zeros(width + 2 * rules.times),
            places=np.zeros(width, np.intp),
            present=np.zeros(width, np.intp),
        )
        self.bins = Bins(
            codes=np.empty(n, np.uint32),
            counting=np.zeros(bins * max(width, 3 * LANES)),
            tallies=np.empty(bins * width),
            held=np.empty(places, np.intp),
            order=np.empty(places, np.intp),
            keys=np.empty(places),
            scores=np.empty(n),
            left=np.empty(width),
            ranks=np.empty(data.starts[-1], np.uint32),
        )
        self.room = Room(
            rows=np.empty(n, np.uint32),
            spare=np.empty(n, np.uint32),
            spans=np.empty((2 * n, 3), np.int32),
            sides=np.empty((2 * n, 2), np.int64),
            waiting=np.empty(n + 1, np.int32),
            columns=self.columns.copy(),
            tried=np.empty(columns, np.intp),
            tables=np.empty(columns, np.intp),
            constant=np.zeros((columns, 2), np.intp),
            state=np.empty(1, np.uint64),
        )
        self.out = Output(
            links=np.empty((2 * n * trees, 4), np.int32),
            cuts=np.empty(2 * n * trees),
            pool=np.empty(4 * n * trees),
            starts=np.empty((trees, 2), np.intp),
            facts=np.empty((2 * n * trees if rules.exact else 1, 6)),
            gains=np.empty((trees, columns)),
        )

    def grow(self, draws: Floats, seeds: Ints) -> tuple[Grove, Floats, Floats]:
        """The fields of `Grown`, with a tree for each row of `draws`."""
        packed = Packed.of(self.target, self.rules, int(draws[0].sum()))
        working = self.node, self.bins, packed, None if packed else self.bins, self.room
        while True:
            out, trees = self.out, len(draws)
            self.room.columns[:], out.gains[:] = self.columns, 0
            nodes, used = grow(self.data, self.target, draws, seeds, self.rules, *working, out)
            if nodes:
                parts = out.links[:nodes], out.cuts[:nodes], out.pool[:used], out.starts[:trees]
                grove = Grove(*(part.copy() for part in parts))
                return grove, out.gains[:trees].copy(), out.facts[:nodes].copy()
            check_limit("cells", 4 * len(out.pool), what="A tree", fix="Grow a smaller one")
            self.out = out._replace(pool=np.empty(4 * len(out.pool)))
