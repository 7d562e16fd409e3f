"""The memory that trees are grown in, one after another. Importing it loads Numba."""

from collections.abc import Sequence

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.limits import check_limit
from resamplr.models.trees.grove import Grove
from resamplr.models.trees.kernel.growth import Room, grow
from resamplr.models.trees.kernel.splitting import Bins, Node
from resamplr.models.trees.kernel.structures import Coded, Rules, Target


class Grower:
    """Grows trees on one thread. The columns `always` are tried at every node."""

    def __init__(
        self, data: Coded, target: Target, rules: Rules, always: Sequence[int] = ()
    ) -> None:
        self.data, self.target, self.rules = data, target, rules._replace(always=len(always))
        (columns, n), sizes = data.codes.shape, np.diff(data.starts)
        self.columns = np.array([*always, *(j for j in range(columns) if j not in always)], np.intp)
        width = 2 + max(target.classes, 1)
        bins = int(sizes.max(where=data.nominal | rules.exact, initial=64)) + 1
        check_limit("cells", bins * width, what="A tree's tallies", fix="Use fewer classes")
        places = max(bins, n + 1) if rules.exact else bins
        self.node = Node(
            *np.empty((3, n)),
            slots=np.full(n, 2, np.uint32),
            totals=np.zeros(width + 2 * rules.times),
            places=np.zeros(width, np.intp),
            present=np.zeros(width, np.intp),
        )  # type: ignore[misc]
        self.bins = Bins(
            codes=np.empty(n, np.uint32),
            counting=np.zeros(bins * max(width, 4)),
            tallies=np.empty(bins * width),
            held=np.empty(places, np.intp),
            order=np.empty(places, np.intp),
            keys=np.empty(places),
            left=np.empty(width),
            ranks=np.empty(data.starts[-1], np.uint32),
        )
        self.room = Room(
            links=np.empty((2 * n, 4), np.int32),
            cuts=np.empty(2 * n),
            pool=np.empty(4 * n),
            facts=np.empty((2 * n if rules.exact else 1, 6)),
            gains=np.empty(columns),
            rows=np.empty(n, np.uint32),
            spare=np.empty(n, np.uint32),
            spans=np.empty((2 * n, 3), np.int32),
            waiting=np.empty(n + 1, np.int32),
            columns=self.columns.copy(),
            tables=np.zeros(columns, np.intp),
            constant=np.empty((columns, 2), np.intp),
            state=np.empty(1, np.uint64),
        )

    def grow(self, draws: Floats, seed: int) -> tuple[Grove, Floats, Floats]:
        """A tree, the impurity that each column removed, and an exact tree's facts."""
        while True:
            room = self.room
            room.state[0], room.columns[:] = seed, self.columns
            room.gains[:] = room.constant[:] = 0
            nodes, used = grow(
                self.data, self.target, draws, self.rules, self.node, self.bins, room
            )
            if nodes:
                parts = room.links[:nodes].copy(), room.cuts[:nodes].copy(), room.pool[:used].copy()
                return Grove.of(*parts), room.gains.copy(), room.facts[:nodes].copy()
            check_limit("cells", 4 * len(room.pool), what="A tree", fix="Grow a smaller one")
            self.room = room._replace(pool=np.empty(4 * len(room.pool)))
