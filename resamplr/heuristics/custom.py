"""Heuristics that users write themselves."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.verbs import Chainable, Summary
from resamplr.heuristics.pairs.rules import Custom, Rule
from resamplr.heuristics.pairs.samples import Samples
from resamplr.heuristics.tasks import CueModel


@dataclass(frozen=True, eq=False, repr=False)
class Cues(Chainable):
    """What a `Heuristic` learns from: the training rows, and each cue's record on their pairs.

    Attributes
    ----------
    names : tuple of str
    x, y : ndarray
        The cues, a column each and NaN where missing, and the criterion.
    validity, direction, strength : ndarray
        A value for each cue, as in `cue_validity`.
    order : ndarray
        The cues' positions from the strongest down, with ties broken at random.
    seed : int
        For any further randomness.

    Examples
    --------
    >>> import numpy as np
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> class Correlations(h.Heuristic):
    ...     def learn(self, cues):
    ...         return np.corrcoef(cues.y, cues.x.T)[0, 1:]
    ...
    ...     def decide(self, weights, differences):
    ...         return differences @ weights
    >>> fit = Correlations().fit("Population ~ . - Name", rs.datasets.towns())
    """

    names: tuple[str, ...]
    x: Floats
    y: Floats
    validity: Floats
    direction: Ints
    strength: Floats
    order: Ints
    seed: int

    def _summary(self) -> Summary:
        table: Any = {"cue": self.names, "validity": self.validity, "direction": self.direction}
        return Summary(f"The cues of {len(self.y):,} rows", table)


class Heuristic(CueModel):
    """The base of your own heuristic. Define `decide`, and `learn` if `Cues` are not enough.

    To give it settings that can be tuned, make it a frozen dataclass.

    Examples
    --------
    >>> import numpy as np
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> class BestThree(h.Heuristic):
    ...     def decide(self, cues, differences):
    ...         best = cues.order[:3]
    ...         return np.sign(differences[:, best]) @ cues.direction[best]
    >>> folds = rs.vfold_cv(rs.datasets.towns(), v=5, seed=1)
    >>> folds.fit_resamples(BestThree(), "Population ~ . - Name").collect_metrics()["n"].item()
    5
    """

    stacks = False

    def learn(self, cues: Cues) -> Any:
        """Whatever `decide` needs from the training rows; by default the `Cues` themselves."""
        return cues

    @abstractmethod
    def decide(self, learned: Any, differences: Floats) -> Any:
        """A number for each pair: above 0 for its first row, below 0 for its second, 0 to guess.

        `differences` has a row for each pair and a column for each cue: the first row's value less
        the second's, and 0 where either is missing. Metrics average over both orders of a pair.
        """

    def rule(self, samples: Samples, names: tuple[str, ...]) -> Rule:
        direction, strength = samples.votes(reverse=True)
        about = {
            "cue": np.arange(len(names))[None],
            "direction": direction.astype(int),
            "validity": samples.validity,
        }
        cues = Cues(
            names,
            samples.x[0].T.copy(),
            samples.y[0].copy(),
            samples.validity[0],
            direction[0].astype(int),
            strength[0],
            samples.by_strength(True, "random").order[0],
            int(samples.seeds[0]),
        )
        return Custom(self.decide, self.learn(cues), about=about)
