"""Bootstrap estimates of a model's performance that allow for overfitting."""

from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import verb
from resamplr.core.data.frames import FrameT, repeat_values
from resamplr.core.errors import ModelError
from resamplr.core.notes import digest, gathering, note
from resamplr.core.streams import Seed, split_seeds
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.running.run import Options
from resamplr.evaluation.verbs import sort_arguments
from resamplr.formula.design import Preprocessor
from resamplr.inference.influence import scores_of
from resamplr.inference.statistics import check_scheme, resampled_only, run_quietly, whole_sample
from resamplr.inference.tails import counts, means
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metric, Metrics
from resamplr.scoring.prediction import Prediction
from resamplr.splits.plans import Plan
from resamplr.splits.rset import Rset

__all__ = ["optimism"]

_METHODS = ("apparent", "out-of-bag", ".632", ".632+", "optimism-corrected")
_HELD_PREDICTIONS = 1 << 23
_PAIRS = 1_000_000


class _ScoredOnAll(Plan):
    """Another plan's analysis rows, with every row as assessment rows."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.n = plan, plan.n

    def __len__(self) -> int:
        return len(self.plan)

    def analysis(self, i: int) -> Ints:
        return self.plan.analysis(i)

    def assessment(self, i: int) -> Ints:
        return np.arange(self.n)


@verb
def optimism(
    rset: Rset[FrameT],
    /,
    model: object = None,
    preprocessor: str | Preprocessor | None = None,
    *,
    metrics: Metrics | None = None,
    case_weights: str | CaseWeights | None = None,
    n_jobs: int | None = None,
    seed: Seed = None,
) -> FrameT:
    """Estimate from bootstraps how well the fit to all the rows will do on new rows.

    The arguments are as in `fit_resamples`. Each metric gets a row for each `.method`:

    - "apparent": the fit to all rows, scored on those rows. It flatters.
    - "out-of-bag": the mean that `fit_resamples` gives. Each fit saw only 63% of the rows.
    - ".632": 0.368 of the first and 0.632 of the second.
    - ".632+": Efron and Tibshirani's blend, which leans towards "out-of-bag" as far as the model
      overfits. Prefer it for a flexible model.
    - "optimism-corrected": "apparent", less the mean amount by which a resample's fit does better
      on its own rows than on the whole data. It flatters a model that can memorise its rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> boots = rs.bootstraps(rs.datasets.ames().head(100), times=50, seed=1)
    >>> formula = "log10(Sale_Price) ~ Gr_Liv_Area * Year_Built"
    >>> boots.optimism(rs.linear_reg(), formula, metrics=rs.rmse)[[".method", ".estimate"]].round(3)
                  .method  .estimate
    0            apparent      ...
    1          out-of-bag      ...
    2                .632      ...
    3               .632+      ...
    4  optimism-corrected      ...
    """
    flow, boots = sort_arguments([rset, model, preprocessor], Rset, case_weights)
    check_scheme(boots, "bootstraps", "optimism")
    boots = resampled_only(boots)
    step = max(_HELD_PREDICTIONS // boots.table.n, 1)
    seeds = iter(split_seeds(seed, 2 + len(boots) // step).tolist())

    def run(splits: Rset) -> Results:
        return run_quietly(flow, splits, Options(metrics=metrics, n_jobs=n_jobs, seed=next(seeds)))

    with gathering() as first_notes:
        whole = run(whole_sample(boots.table))
    chosen, prediction = whole.metrics, whole.ledger.blocks[0][0].prediction
    if others := [metric.name for metric in chosen if metric.kind == "model"]:
        raise ModelError(
            f"optimism() needs metrics of truths and predictions, which {others[0]} is not.\n"
            "Use fit_resamples() on the bootstraps."
        )
    on_all, in_bag, out_of_bag = np.full((3, len(boots), len(chosen)), np.nan)
    with gathering() as notes, np.errstate(all="ignore"):
        for start in range(0, len(boots), step):
            part = boots[start : start + step]
            ledger = run(replace(part, plan=_ScoredOnAll(part.plan))).ledger
            on_all[start : start + step] = ledger.scores[0]
            for block in ledger.blocks[0]:
                for k, split in enumerate((block.splits + start).tolist()):
                    own = block.part(k)
                    drawn = boots.plan.counts(split)[own.rows]
                    in_bag[split] = scores_of(
                        own.part(np.repeat(np.arange(len(drawn)), drawn)), chosen
                    )
                    out_of_bag[split] = scores_of(own.part(drawn == 0), chosen)
        chance = scores_of(_no_information(prediction), chosen)
        gaps = in_bag - on_all
        n_out, n_gaps = counts(out_of_bag), counts(gaps)
        apparent, held_out = whole.ledger.scores[0, 0], means(out_of_bag)
        blend = 0.368 * apparent + 0.632 * held_out
        plus = blend + _overfitting(chosen, apparent, held_out, chance)
        corrected = apparent - means(gaps)
    if texts := [item.text for item in first_notes + notes]:
        note(f"The run left some notes.\n{digest(texts)}")
    order = np.array(whole.metric_order())
    metric, method = np.repeat(order, len(_METHODS)), np.tile(range(len(_METHODS)), len(order))
    return boots.table.frame(
        {
            **whole.metric_columns(np.zeros_like(metric), metric),
            ".method": repeat_values(_METHODS, method),
            ".estimate": np.array([apparent, held_out, blend, plus, corrected])[method, metric],
            "n": np.array([np.ones_like(n_out), n_out, n_out, n_out, n_gaps])[method, metric],
        }
    )


def _no_information(prediction: Prediction) -> Prediction:
    """Each truth paired with every prediction, or with as many as `_PAIRS` allows."""
    prediction = prediction.cases()
    n = len(prediction.rows)
    rows = np.random.default_rng(0).permutation(n)
    shifts = np.arange(1, max(min(n, _PAIRS // max(n, 1)), 1) + 1)
    truths, guesses = np.tile(rows, len(shifts)), rows[(shifts[:, None] + np.arange(n)) % n].ravel()
    assert prediction.truth is not None
    pairs = replace(prediction.part(guesses), truth=prediction.truth[truths])
    if prediction.weights is None:
        return pairs
    return replace(pairs, weights=prediction.weights[truths] * prediction.weights[guesses])


def _overfitting(
    metrics: tuple[Metric, ...], apparent: Floats, held_out: Floats, chance: Floats
) -> Floats:
    """What .632+ adds to .632. The arithmetic is for losses, so other metrics change sign."""
    signs = np.array([{"minimize": 1, "maximize": -1}.get(m.direction, np.nan) for m in metrics])
    for metric in metrics:
        if metric.direction in ("zero", "one"):
            note(f"{metric.name} is best at {metric.direction}, so it has no .632+ estimate.")
    room = signs * (chance - apparent)
    loss = np.minimum(signs * (held_out - apparent), room)
    rate = np.where(loss > 0, loss / room, 0)
    return signs * loss * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
