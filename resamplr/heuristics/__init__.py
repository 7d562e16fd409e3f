"""Decision heuristics: which of two rows is larger, or which class a row is in, by a few cues."""

from resamplr.heuristics.classes.specs import fft, tally
from resamplr.heuristics.confusion import PairConfusion, conf_mat
from resamplr.heuristics.custom import Cues, Heuristic
from resamplr.heuristics.fits import PairFit, disagreements, predict_pairs, score
from resamplr.heuristics.metrics import frugality, percent_correct
from resamplr.heuristics.models import (
    greedy_ttb,
    logistic,
    minimalist,
    regression,
    single_cue,
    ttb,
    unit_weight,
    validity_weight,
)
from resamplr.heuristics.validity import cue_validity
from resamplr.heuristics.wrapped import paired

__all__ = [
    "Cues",
    "Heuristic",
    "PairConfusion",
    "PairFit",
    "conf_mat",
    "cue_validity",
    "disagreements",
    "fft",
    "frugality",
    "greedy_ttb",
    "logistic",
    "minimalist",
    "paired",
    "percent_correct",
    "predict_pairs",
    "regression",
    "score",
    "single_cue",
    "tally",
    "ttb",
    "unit_weight",
    "validity_weight",
]
