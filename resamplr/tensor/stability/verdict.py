"""The choice of a rank from the matches between halves."""

import numpy as np

from resamplr import ArgumentError, ModelError, Results, note
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import check_number, preview
from resamplr.extend.frames import Frame
from resamplr.extend.running import check_results
from resamplr.extend.verbs import one_warning, silenced, verb
from resamplr.tensor.data.labelled import Tensor
from resamplr.tensor.metrics import Pair, Replication
from resamplr.tensor.solving.settings import Settings
from resamplr.tensor.solving.solutions import DEGENERATE
from resamplr.tensor.stability.ceilings import saturation

THRESHOLD = 0.9
_OWNED = 0.8
_FEWEST_SLICES = 12  # in smaller halves, one slice often holds most of a component by chance


class Halves:
    """Results on a tensor's halves: each candidate's tensor and rank, and for each candidate and
    split that could be fitted, the two solutions.
    """

    def __init__(self, results: Results) -> None:
        self.tensors: list[Tensor] = []
        self.pairs: list[tuple[int, int, Pair]] = []
        ranks = []
        for k, candidate in enumerate(check_results(results).candidates):
            x, model = candidate.workflow.preprocessor, candidate.workflow.model
            if not (isinstance(x, Tensor) and isinstance(model, Settings)):
                raise ArgumentError(
                    "This verb needs the results of split_half(), or of parafac() on x.halves()."
                )
            self.tensors.append(x)
            ranks.append(model.largest_rank())
            for block in sorted(results.blocks(k), key=lambda block: block.splits[0]):
                assert isinstance(block.prediction, Replication) and block.prediction.pair
                self.pairs.append((k, int(block.splits[0]), block.prediction.pair))
        self.ranks, self.axis = np.array(ranks), self.pairs[0][2].axis
        self.mode = self.tensors[0].axes[self.axis]

    def shares(self, candidate: int) -> Floats:
        """For each slice, the median over the splits of the most that it holds of a component."""
        pairs = [pair for c, _, pair in self.pairs if c == candidate]
        found = np.full((len(pairs) or 1, len(self.mode)), np.nan)
        for row, pair in zip(found, pairs, strict=False):
            for solution, slices in zip(pair.solutions, pair.slices, strict=True):
                row[slices] = (solution.model.factors[self.axis] ** 2).max(axis=1)
        with silenced(RuntimeWarning):  # a slice may be in no half
            return np.nanmedian(found, axis=0)

    def owners(self, candidate: int) -> list[str]:
        """A remark on the slices that hold nearly all of a component, if there are any."""
        mode, owning = self.mode, self.shares(candidate) > _OWNED
        if len(mode) < _FEWEST_SLICES or not owning.any():
            return []
        return [
            f"The verdict on rank {self.ranks[candidate]} depends on "
            f"{preview(mode.labels.labels()[owning], 20)} of {mode.name!r}: each holds over "
            f"{_OWNED:.0%} of a component in its half. See collect_influence()."
        ]


@verb
def select_rank(results: Results, /, threshold: float = THRESHOLD) -> int:
    """The largest rank whose median `fms_min` over the splits is above `threshold`.

    Lower ranks may be unstable, since they must choose among the real components. A split with no
    score counts as 0. If no rank passes, this raises a `ModelError`. A warning names any slices
    that the verdict depends on: those that look saturated, and those that hold nearly all of a
    component at this rank or the next.

    Parameters
    ----------
    results : Results
        From `split_half`, or from `tune_grid` on `halves`.
    threshold : float, default 0.9

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((12, 14, 16), rank=3, seed=1)
    >>> tensor.select_rank(x.split_half(range(1, 5), seed=1), threshold=0.95)
    3
    """
    threshold = check_number(threshold, arg="threshold", minimum=0, maximum=1)
    halves = Halves(results)
    ranks, pairs, splits = halves.ranks, halves.pairs, results.split_groups()[0]
    worst = np.zeros((len(ranks), len(results.rset)))
    for candidate, split, pair in pairs:
        worst[candidate, split] = pair.matched[0].min() * pair.identified
    scores = np.median(worst[:, splits], axis=1)
    remarks = saturation(halves.tensors[0], halves.axis)
    if not (stable := scores > threshold).any():
        lead = (
            f"No rank is stable: the best median fms_min is {scores.max():.3f}, at rank "
            f"{ranks[scores.argmax()]}, which is not above {threshold:g}.\nTry other ranks, look "
            "for outliers, or lower `threshold`."
        )
        raise ModelError("\n".join([lead, *remarks, *halves.owners(int(scores.argmax()))]))
    chosen = max(np.flatnonzero(stable).tolist(), key=lambda c: (ranks[c], scores[c]))
    rank, own = int(ranks[chosen]), [pair for c, _, pair in pairs if c == chosen]
    if rank == ranks.max() > ranks.min():
        remarks.append(
            f"Rank {rank} is stable and is the largest that was tried. Try higher ranks too."
        )
    if any(solution.degeneracy < DEGENERATE for pair in own for solution in pair.solutions):
        remarks.append(
            f"Rank {rank} is stable, but degenerate in some half: two components cancel each other."
        )
    if 4 * (failed := int((worst[chosen, splits] <= threshold).sum())) > len(splits):
        remarks.append(
            f"Rank {rank} is stable in the median, but fails in {failed} of {len(splits)} splits."
        )
    for candidate in [chosen, *np.flatnonzero(ranks == rank + 1).tolist()]:
        remarks += halves.owners(candidate)
    with one_warning():
        for text in remarks:
            note(text)
    return rank


@verb
def collect_influence(results: Results, /) -> Frame:
    """How much the components of each rank rest on each slice of the mode that was split.

    `share` is the most that the slice holds of any component's sum of squares in its half, as the
    median over the splits. Near 1, the component rests on that slice alone.

    Examples
    --------
    >>> from resamplr import tensor
    >>> x, _ = tensor.simulate((12, 14, 16), rank=2, seed=1)
    >>> list(x.split_half(2, seed=1).collect_influence())
    ['rank', 'label', 'share']
    """
    halves = Halves(results)
    count, mode = len(halves.ranks), halves.mode
    candidates, slices = np.indices((count, len(mode))).reshape(2, -1)
    share = np.concatenate([halves.shares(c) for c in range(count)])
    return results.rset.table.frame(
        results.label_columns(candidates) | {"label": mode.labels.take(slices), "share": share}
    )
