"""Bootstrap estimates of a model's performance that allow for overfitting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.checks import verb
from resamplr.core.data.frames import FrameT, repeat_values
from resamplr.core.errors import ModelError
from resamplr.core.notes import digest, gathering, note
from resamplr.core.streams import Seed
from resamplr.evaluation.results.ledger import Entry
from resamplr.evaluation.running.jobs import Item, Job
from resamplr.evaluation.running.run import Options, Run
from resamplr.evaluation.verbs import sort_arguments
from resamplr.formula.design import Preprocessor
from resamplr.inference.influence import scores_of
from resamplr.inference.statistics import check_scheme, resampled_only
from resamplr.inference.tails import counts, means
from resamplr.models.weights import CaseWeights
from resamplr.scoring.metric import Metric, Metrics
from resamplr.scoring.prediction import Prediction
from resamplr.splits.ids import numbered
from resamplr.splits.plans import Plan, WithApparent
from resamplr.splits.rset import Rset
from resamplr.workflows.candidates import Candidate

__all__ = ["optimism"]

_METHODS = ("apparent", "out-of-bag", ".632", ".632+", "optimism-corrected")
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


class _Rescoring(Job):
    """Extracts the scores of each fit on its drawn rows and on the others, so that no prediction
    need be kept. The last split is the whole sample, and gives the scores of chance for both.
    """

    def batches(self, candidates: Sequence[int], splits: Ints) -> Iterator[Entry]:
        return map(self._rescored, super().batches(candidates, splits))

    def __call__(self, item: Item) -> list[Entry]:
        return [self._rescored(entry) for entry in super().__call__(item)]

    def _rescored(self, entry: Entry) -> Entry:
        if (block := entry.block) is None:
            return entry
        found, notes = [], list(entry.notes)
        for k, split in enumerate(block.splits.tolist()):
            with gathering() as more, np.errstate(all="ignore"):
                found.append(self._scores(block.part(k), split))
            notes += [(split, item) for item in more]
        return entry._replace(extracts=found, notes=notes)

    def _scores(self, whole: Prediction, split: int) -> Floats:
        if split == len(self.rset) - 1:
            return scores_of(_no_information(whole), self.metrics)
        drawn = self.rset.plan.counts(split)[whole.rows]
        sides = np.arange(len(drawn)).repeat(drawn), drawn == 0
        return np.array([scores_of(whole.part(rows), self.metrics) for rows in sides])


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
    event_level: str | None = None,
    eval_time: float | Sequence[float] | None = None,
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
    plan = _ScoredOnAll(WithApparent(resampled_only(boots).plan))
    splits: Rset[FrameT] = Rset(
        boots.table, plan, numbered("Bootstrap", len(plan)), boots.title, ties=boots.ties
    )
    options = Options(metrics, None, n_jobs, seed, event_level, False, eval_time)
    with gathering(), Run([Candidate(flow)], splits, options, job=_Rescoring) as run:
        chosen, ledger = run.job.metrics, run.ledger
        if others := [metric.name for metric in chosen if metric.kind == "model"]:
            raise ModelError(
                f"optimism() needs metrics of truths and predictions, which {others[0]} is not.\n"
                "Use fit_resamples() on the bootstraps."
            )
        run.advance(splits=[len(plan) - 1])
        run.check_fitted()
        run.advance(splits=range(len(plan) - 1))
    results, scores = run.results(), np.full((len(plan), 2, len(chosen)), np.nan)
    for (_, split), own in ledger.extracts.items():
        scores[split] = own
    in_bag, out_of_bag, chance = scores[:-1, 0], scores[:-1, 1], scores[-1, 0]
    with gathering() as notes, np.errstate(all="ignore"):
        on_all = results.split_scores()[0]
        apparent, held_out, gaps = on_all[-1], means(out_of_bag), in_bag - on_all[:-1]
        n_out, n_gaps = counts(out_of_bag), counts(gaps)
        blend = 0.368 * apparent + 0.632 * held_out
        plus = blend + _overfitting(chosen, apparent, held_out, chance)
        corrected = np.clip(apparent - means(gaps), *np.transpose([m.range for m in chosen]))
    if texts := [item.text for item in [*(item for _, _, item in ledger.notes), *notes]]:
        note(f"The run left some notes.\n{digest(texts)}")
    order = np.array(results.metric_order())
    metric, method = np.repeat(order, len(_METHODS)), np.tile(range(len(_METHODS)), len(order))
    return splits.table.frame(
        {
            **results.metric_columns(np.zeros_like(metric), metric),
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
    truth = prediction.truth[truths]
    extra = {name: values[guesses] for name, values in prediction.extra.items()}
    extra |= prediction.outcome.extras(truth)  # such as the weights that allow for censoring
    pairs = replace(prediction.part(guesses), truth=truth, extra=extra)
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
