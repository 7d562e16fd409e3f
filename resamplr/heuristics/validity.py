"""The table of how well each cue orders the rows."""

import numpy as np

from resamplr.extend.checks import check_choice, check_flag
from resamplr.extend.frames import Column, FrameT, as_table, backend_of
from resamplr.extend.models import Preprocessor, Source
from resamplr.extend.verbs import Seed, fit_seed, one_warning, verb
from resamplr.heuristics.cues import Reader
from resamplr.heuristics.pairs.samples import TIE_BREAKS


@verb
def cue_validity(
    data: FrameT,
    formula: str | Preprocessor,
    *,
    reverse_cues: bool = True,
    tie_break: str = "random",
    seed: Seed = None,
) -> FrameT:
    """A row for each cue, with its record on the pairs of rows whose criteria differ.

    A cue is judged on the rows that have it. `reverse_cues` and `tie_break` are as in `ttb`.

    Returns
    -------
    DataFrame
        `validity` is the share of its answers that are `right` and not `wrong`; `accuracy` counts
        its silences too, as halves. `direction` and `strength` are as `ttb` uses them.
        `discrimination_rate` is the share of all pairs on which it differs. The `conditional_`
        columns are those of `greedy_ttb`, after reversal, and are missing for a cue that it omits.

    Examples
    --------
    >>> import pandas as pd
    >>> from resamplr import heuristics as h
    >>> data = pd.DataFrame({"y": [4, 3, 2, 1], "a": [1, 1, 0, 1], "b": [0, 0, 1, 1]})
    >>> h.cue_validity(data, "y ~ a + b")[["cue", "validity", "accuracy", "direction"]]
      cue  validity  accuracy  direction
    0   a  0.666667  0.583333          1
    1   b  0.000000  0.166667         -1
    """
    if backend_of(formula):
        data, formula = formula, data  # type: ignore[assignment]
    check_flag(reverse_cues, arg="reverse_cues")
    check_choice(tie_break, TIE_BREAKS, arg="tie_break")
    table, seed = as_table(data), fit_seed(seed)
    with one_warning():
        _, rows, samples = Reader(Source(table, formula)).learn(
            np.arange(table.n), seed, complete=False
        )
    right, wrong, silent, tied_decided, _ = counts = samples.counts[0].T
    direction, strength = samples.votes(reverse_cues)
    search = samples.by_conditional_strength(reverse_cues, tie_break)
    back = np.argsort(search.order[0])
    turned = np.where(search.direction == 0, np.nan, search.direction)
    with np.errstate(invalid="ignore"):
        return table.frame(
            {
                "cue": list(rows.names),
                "validity": samples.validity[0],
                "accuracy": (right + silent / 2) / (right + wrong + silent),
                "direction": direction[0].astype(int),
                "strength": strength[0],
                "right": right,
                "wrong": wrong,
                "discrimination_rate": (right + wrong + tied_decided) / counts.sum(axis=0),
                "conditional_rank": Column(search.ranks[0, back], "integer"),
                "conditional_direction": Column(turned[0, back], "integer"),
                "conditional_validity": search.strength[0, back],
            }
        )
