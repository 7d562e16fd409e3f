"""The heuristics, and the two regressions that they are measured against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from resamplr import ArgumentError
from resamplr.extend.arrays import Array
from resamplr.extend.checks import check_choice, check_flag, shown
from resamplr.extend.verbs import verb
from resamplr.heuristics.pairs.counting import along
from resamplr.heuristics.pairs.rules import FirstVote, Linear, RandomVote, Rule, VoteSum
from resamplr.heuristics.pairs.samples import TIE_BREAKS, Samples, Search
from resamplr.heuristics.pairs.solvers import pair_weights, row_weights
from resamplr.heuristics.tasks import CueModel


@dataclass(frozen=True, eq=False, repr=False)
class _Voting(CueModel):
    reverse_cues: bool = True

    def check(self) -> None:
        check_flag(self.reverse_cues, arg="reverse_cues")


@dataclass(frozen=True, eq=False, repr=False)
class _Searching(_Voting):
    probabilities: ClassVar[bool] = True

    tie_break: str = "random"

    def check(self) -> None:
        super().check()
        check_choice(self.tie_break, TIE_BREAKS, arg="tie_break")

    def search(self, samples: Samples, names: tuple[str, ...]) -> Search:
        """The order in which to look up cues."""
        return samples.by_strength(self.reverse_cues, self.tie_break)

    def rule(self, samples: Samples, names: tuple[str, ...]) -> Rule:
        search = self.search(samples, names)
        about = {
            "cue": search.order,
            "rank": search.ranks,
            "direction": search.direction.astype(int),
            "strength": search.strength,
            "validity": along(samples.validity, search.order),
        }
        return FirstVote(search, self.probabilities, about=about)


@dataclass(frozen=True, eq=False, repr=False)
class Ttb(_Searching):
    """See `ttb`."""

    label = "Take The Best"

    cue_order: Sequence[str] | None = None

    def check(self) -> None:
        super().check()
        order = self.cue_order
        if order is not None and not (
            isinstance(order, list | tuple)
            and all(isinstance(name, str) for name in order)
            and 0 < len(set(order)) == len(order)
        ):
            raise ArgumentError(
                f"`cue_order` must be a list that names each cue once, not {shown(order)}."
            )

    def search(self, samples: Samples, names: tuple[str, ...]) -> Search:
        if self.cue_order is None:
            return super().search(samples, names)
        own = [names.index(check_choice(name, names, arg="cue_order")) for name in self.cue_order]
        return samples.in_order(own, self.reverse_cues)


class GreedyTtb(_Searching):
    """See `greedy_ttb`."""

    label = "Greedy Take The Best"

    def search(self, samples: Samples, names: tuple[str, ...]) -> Search:
        return samples.by_conditional_strength(self.reverse_cues, self.tie_break)


class SingleCue(_Searching):
    """See `single_cue`."""

    label = "Single cue"
    probabilities = False

    def search(self, samples: Samples, names: tuple[str, ...]) -> Search:
        search = super().search(samples, names)
        search.direction[:, 1:] = 0
        return search


class Minimalist(_Voting):
    """See `minimalist`."""

    label = "Minimalist"

    def rule(self, samples: Samples, names: tuple[str, ...]) -> Rule:
        direction, _ = samples.votes(self.reverse_cues)
        about = _by_cue(direction=direction.astype(int), validity=samples.validity)
        return RandomVote(direction, about=about)


class UnitWeight(_Voting):
    """See `unit_weight`."""

    label = "Unit weights"

    def weights(self, direction: Array, strength: Array) -> Array:
        """What each cue's vote counts for."""
        return direction.astype(np.int16)

    def rule(self, samples: Samples, names: tuple[str, ...]) -> Rule:
        direction, strength = samples.votes(self.reverse_cues)
        weights = self.weights(direction, strength)
        about = _by_cue(
            estimate=weights.astype(float),
            direction=direction.astype(int),
            validity=samples.validity,
        )
        return VoteSum(weights, about=about)


class ValidityWeight(UnitWeight):
    """See `validity_weight`."""

    label = "Validity weights"

    def weights(self, direction: Array, strength: Array) -> Array:
        return direction * strength


@dataclass(frozen=True, eq=False, repr=False)
class Regression(CueModel):
    """See `regression`."""

    label = "Regression on rows"
    needs_every_cue = True

    intercept: bool = True

    def check(self) -> None:
        check_flag(self.intercept, arg="intercept")

    def rule(self, samples: Samples, names: tuple[str, ...]) -> Rule:
        intercept = bool(self.intercept and samples.intercept)
        weights, aliased = row_weights(samples.x, samples.y, intercept)
        about = _by_cue(estimate=weights, aliased=aliased)
        return Linear(weights[:, intercept:], about=about | {"cue": about["cue"] - intercept})


@dataclass(frozen=True, eq=False, repr=False)
class Logistic(CueModel):
    """See `logistic`."""

    label = "Logistic regression on pairs"
    needs_every_cue = True

    tie_break: str = "random"

    def check(self) -> None:
        check_choice(self.tie_break, TIE_BREAKS, arg="tie_break")

    def rule(self, samples: Samples, names: tuple[str, ...]) -> Rule:
        order = samples.by_strength(True, self.tie_break).order
        weights, aliased, diverged = pair_weights(samples.x, samples.y, order)
        about = _by_cue(estimate=weights, aliased=aliased, diverged=diverged)
        return Linear(weights, logistic=True, about=about)


def _by_cue(**columns: Array) -> dict[str, Array]:
    return {"cue": np.indices(next(iter(columns.values())).shape)[1], **columns}


@verb
def ttb(
    reverse_cues: bool = True, tie_break: str = "random", *, cue_order: Sequence[str] | None = None
) -> Ttb:
    """Take The Best: look up cues from the strongest down, and follow the first that differs.

    Parameters
    ----------
    reverse_cues : bool, default True
        Turn round a cue that is more often wrong than right, so that a validity of 0.2 is a
        strength of 0.8. One that is wrong exactly as often as right goes unused.
    tie_break : {"random", "first"}
        Order cues of equal strength at random, once for each fit, or take the earlier column.
    cue_order : list of str, optional
        Look up these cues, in this order, and no others. Their directions are still learned, unless
        `reverse_cues` is False. A factor's cues are its dummies, as `tidy` names them.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> folds = rs.vfold_cv(rs.datasets.towns(), v=5, seed=1)
    >>> folds.fit_resamples(h.ttb(), "Population ~ . - Name", seed=1)
    Results of 5-fold cross-validation
    .metric          mean  n  std_err
    percent_correct  ...
    """
    return Ttb(reverse_cues, tie_break, cue_order)


@verb
def greedy_ttb(reverse_cues: bool = True, tie_break: str = "random") -> GreedyTtb:
    """Take The Best, with each cue judged only on the pairs that the earlier ones leave undecided.

    The arguments are as in `ttb`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> list(h.greedy_ttb().fit("Population ~ . - Name", rs.datasets.towns()).tidy())
    ['term', 'rank', 'direction', 'strength', 'validity']
    """
    return GreedyTtb(reverse_cues, tie_break)


@verb
def single_cue(reverse_cues: bool = True, tie_break: str = "random") -> SingleCue:
    """Follow the strongest cue alone. Among equally strong ones, one is drawn for each fit.

    The arguments are as in `ttb`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> int(h.single_cue().fit("Population ~ . - Name", rs.datasets.towns()).tidy()["rank"].count())
    1
    """
    return SingleCue(reverse_cues, tie_break)


@verb
def minimalist(reverse_cues: bool = True) -> Minimalist:
    """Look up cues in a new random order for every pair, and follow the first that differs.

    `predict_pairs` draws the orders from the fit's seed. Metrics and `conf_mat` give the expected
    value over all orders. `reverse_cues` is as in `ttb`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> list(h.minimalist().fit("Population ~ . - Name", rs.datasets.towns()).tidy())
    ['term', 'direction', 'validity']
    """
    return Minimalist(reverse_cues)


@verb
def unit_weight(reverse_cues: bool = True) -> UnitWeight:
    """Dawes's rule: each cue that differs casts one vote, and the majority decides.

    `reverse_cues` is as in `ttb`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> fit = h.unit_weight().fit("Population ~ University + Rural", rs.datasets.towns())
    >>> fit.tidy()["estimate"].tolist()
    [1.0, -1.0]
    """
    return UnitWeight(reverse_cues)


@verb
def validity_weight(reverse_cues: bool = True) -> ValidityWeight:
    """Franklin's rule: each cue that differs casts a vote that is weighted by its strength.

    `reverse_cues` is as in `ttb`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> list(h.validity_weight().fit("Population ~ . - Name", rs.datasets.towns()).tidy())
    ['term', 'estimate', 'direction', 'validity']
    """
    return ValidityWeight(reverse_cues)


@verb
def regression(intercept: bool = True) -> Regression:
    """Least squares on the rows; the larger prediction wins. An aliased cue gets a weight of 0.

    Without an `intercept` (or with ``0 +`` in the formula), answers depend on where the criterion
    has its zero.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> h.regression().fit("Population ~ University", rs.datasets.towns()).tidy()["term"].tolist()
    ['(Intercept)', 'University']
    """
    return Regression(intercept)


@verb
def logistic(tie_break: str = "random") -> Logistic:
    """Logistic regression on the differences between the cues of all pairs of rows.

    It has no penalty and no intercept, and a pair with equal criteria counts half each way. Of
    aliased cues the strongest is kept, with `tie_break` as in `ttb`. Where cues separate the pairs
    perfectly, the fit stops as R's ``glm`` does, and leaves a note.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> list(h.logistic().fit("Population ~ . - Name", rs.datasets.towns()).tidy())
    ['term', 'estimate', 'aliased', 'diverged']
    """
    return Logistic(tie_break)
