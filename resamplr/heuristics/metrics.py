"""What a fit says about all the pairs of some rows, and the metrics of that."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from resamplr import ArgumentError, Metric, ModelError, Undefined
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import check_choice
from resamplr.extend.frames import Values
from resamplr.extend.models import Block, ModelMetric, Numbers, Prediction
from resamplr.heuristics.pairs.counting import INSPECTED

LOOKED_UP = "cues_looked_up"
"""Where a classifier's prediction holds the number of cues that each row took."""

# For each rule on tied criteria, and each count in a tally: a pair's points, and whether it counts.
TIES = {
    "drop": ([1, 0, 0.5, 0, 0], [1, 1, 1, 0, 0]),
    "half": ([1, 0, 0.5, 0.5, 0.5], [1, 1, 1, 1, 1]),
    "match": ([1, 0, 0.5, 0, 1], [1, 1, 1, 1, 1]),
}


@dataclass(frozen=True, eq=False)
class PairPrediction(Prediction):
    """`wins` is the share of its pairs in which each row was picked, with guesses as halves.

    A split's tally stands in its first row of `tallies` and the rest are 0, so tallies pool by sum.
    """

    wins: Floats = field(kw_only=True)
    tallies: Floats = field(kw_only=True)

    @classmethod
    def of(cls, name: str, rows: Ints, y: Floats, totals: Floats, wins: Floats) -> Self:
        """From several splits of equal size: each array has a row for each."""
        tallies = np.zeros((*rows.shape, totals.shape[1]))
        tallies[:, 0] = totals
        return cls(
            rows.ravel(),
            Numbers(name),
            y.ravel(),
            wins=wins.ravel(),
            tallies=tallies.reshape(rows.size, -1),
        )

    @property
    def tally(self) -> Floats:
        """The pairs answered rightly, wrongly and by a guess; those with equal criteria that were
        decided and guessed; and the cues looked up in all.
        """
        return np.ones(len(self.tallies)) @ self.tallies

    def columns(self) -> dict[str, Values]:
        return {".pred_wins": self.wins}

    def averaged(self) -> Self:
        once = Prediction.averaged(replace(self, estimate=self.wins))
        return replace(once, estimate=None, wins=np.asarray(once.estimate))


class PairMetric(ModelMetric):
    """Scores tallies of pairs. Its function takes any number of them, along the first axes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice(self.options.get("ties", "drop"), TIES, arg="ties")

    def read(self, inputs: object) -> Prediction:
        raise ArgumentError(
            f"{self.name} needs a fitted model, not columns. Call fit.score(data), or give it to "
            "fit_resamples() in `metrics`."
        )

    def arguments(self, prediction: Prediction) -> tuple[Floats]:
        if not isinstance(prediction, PairPrediction):
            raise ModelError(
                f"{self.name} scores paired comparisons, which this model does not make.\n"
                "Wrap a regression model in heuristics.paired()."
            )
        return (prediction.tally,)

    def score_block(self, block: Block) -> Floats:
        prediction = block.prediction
        if len(block.splits) == 1 or not isinstance(prediction, PairPrediction):
            return super().score_block(block)
        return np.asarray(self.function(prediction.tallies[block.bounds[:-1]], **self.own_options))


class CueMetric(PairMetric):
    """Also scores a classifier that counts its cues, with each row in the place of a pair."""

    def arguments(self, prediction: Prediction) -> tuple[Floats]:
        if LOOKED_UP not in prediction.extra:
            return super().arguments(prediction)
        weights = (
            np.ones(len(prediction.rows)) if prediction.weights is None else prediction.weights
        )
        tally = np.zeros(INSPECTED + 1)
        tally[[0, INSPECTED]] = weights.sum(), weights @ prediction.extra[LOOKED_UP]
        return (tally,)


def _pair_metric(
    direction: str, high: float, kind: type[PairMetric] = PairMetric
) -> Callable[[Callable[..., Any]], Metric]:
    return lambda function: kind(function, function.__name__, direction, range=(0, high))


@_pair_metric("maximize", 100)
def percent_correct(tally: Floats, ties: str = "drop") -> Floats:
    """The percentage of all pairs of rows that are answered rightly. A guess counts half.

    Parameters
    ----------
    ties : {"drop", "half", "match"}
        What becomes of a pair whose criteria are equal: it is left out; any answer earns half; or,
        as in heuristica, a guess is right and a decision is wrong. Set it with ``tweak``.

    Examples
    --------
    >>> import pandas as pd
    >>> from resamplr import heuristics as h
    >>> data = pd.DataFrame({"y": [2, 1, 1], "x": [3, 2, 1]})
    >>> h.ttb().fit("y ~ x", data).score(data, h.percent_correct.tweak(ties="half"))
               .metric .estimator  .estimate
    0  percent_correct   standard  83.333333
    """
    points, pairs = ((tally[..., :INSPECTED] * worth).sum(axis=-1) for worth in TIES[ties])
    if tally.ndim == 1 and not pairs:
        raise Undefined("the criterion is the same in all the rows to score")
    return 100 * points / pairs


@_pair_metric("minimize", np.inf, CueMetric)
def frugality(tally: Floats) -> Floats:
    """The mean number of cues that are looked up for a pair, the deciding one included.

    A search that ends in a guess has looked up all the cues that it uses. A sum looks up every cue.
    For `fft` and `tally` the mean is over rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> towns = rs.datasets.towns()
    >>> h.single_cue().fit("Population ~ . - Name", towns).score(towns, h.frugality)
         .metric .estimator  .estimate
    0  frugality   standard        1.0
    """
    return tally[..., INSPECTED] / tally[..., :INSPECTED].sum(axis=-1)
