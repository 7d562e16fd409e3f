"""From one model's predictions to the scored entries of the candidates that share them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import plural
from resamplr.core.notes import Note, gathering
from resamplr.core.threads import blas_for_vectors
from resamplr.evaluation.results.ledger import Entry
from resamplr.evaluation.results.scores import SplitNotes, score, score_splits, unscored_notes
from resamplr.post.adjustments import Rule
from resamplr.post.cutting import as_prediction, confusion_tables, score_tables
from resamplr.post.tailors import TrainedTailor
from resamplr.scoring.metric import Metric
from resamplr.scoring.outcomes import Outcome
from resamplr.scoring.prediction import Block

Tailored = tuple[int, TrainedTailor | None]
"""A candidate, and what its tailor learned if it has one."""


@dataclass(frozen=True)
class Scorer:
    """Some metrics. Unless `scored`, the predictions are left to be pooled."""

    metrics: tuple[Metric, ...]
    scored: bool

    def entries(
        self, block: Block, candidates: Sequence[Tailored], notes: SplitNotes
    ) -> Iterator[Entry]:
        """Candidates that differ only in their thresholds are scored together."""
        groups: dict[tuple[object, ...], list[Tailored]] = {}
        for position, post in candidates:
            key = (post.rule and post.rule.event_level, *map(id, post.steps)) if post else ()
            groups.setdefault((bool(post and post.rule), *key), []).append((position, post))
        for group in groups.values():
            post = group[0][1]
            base = replace(block, prediction=post.calibrated(block.prediction)) if post else block
            if rules := {position: own.rule for position, own in group if own and own.rule}:
                yield from self._decided(base, rules, notes)
            else:
                entry = self._entry(group[0][0], base, notes)
                yield from (entry._replace(candidate=position) for position, _ in group)

    def _entry(self, position: int, block: Block, notes: SplitNotes) -> Entry:
        if not self.metrics:
            return Entry(position, block, None, notes)
        with blas_for_vectors(len(block.prediction.rows)):
            scores, more = score_splits(self.metrics, block) if self.scored else (None, [])
            return Entry(position, block, scores, [*notes, *_left_out(block), *more])

    def _decided(self, base: Block, rules: dict[int, Rule], notes: SplitNotes) -> Iterator[Entry]:
        prediction = base.prediction
        assert prediction.prob is not None
        event = prediction.outcome.event_code(next(iter(rules.values())).event_level)
        if any(_means_another(metric, prediction.outcome, event) for metric in self.metrics):
            text = (
                f"The tailor's threshold is on {prediction.outcome.levels[event]!r}, but the "
                "metrics' event is the other class.\nGive the same `event_level` to "
                "adjust_probability_threshold() and to the run."
            )
            notes = [*notes, (int(base.splits[0]), Note("metric", "warning", text))]
        chance = np.ascontiguousarray(prediction.prob[:, event])
        blocks = {
            position: Block(base.splits, base.bounds, rule.deciding(prediction, chance, event))
            for position, rule in rules.items()
        }
        cuts = {position: rule.threshold for position, rule in rules.items() if not rule.buffer}
        if len(cuts) > 1 and self._counts_suffice():
            shared = [*notes, *unscored_notes(base)]
            scores, found = self._score_cuts(base, event, np.array(list(cuts.values())))
            for position, own, more in zip(cuts, scores, found, strict=True):
                yield Entry(position, blocks.pop(position), own, [*shared, *more])
        yield from (self._entry(position, block, notes) for position, block in blocks.items())

    def _counts_suffice(self) -> bool:
        """Whether each metric either ignores the classes or needs only their table."""
        return bool(self.scored and self.metrics) and all(
            m.kind in ("class", "prob") and not m.learn and m.options.get("na_rm", True)
            for m in self.metrics
        )

    def _score_cuts(
        self, base: Block, event: int, thresholds: Floats
    ) -> tuple[Floats, list[SplitNotes]]:
        """The scores by threshold, split and metric, and each threshold's notes."""
        outcome, splits = base.prediction.outcome, base.splits.tolist()
        scores = np.empty((len(thresholds), len(splits), len(self.metrics)))
        fixed = [m for m, metric in enumerate(self.metrics) if metric.kind == "prob"]
        scores[:, :, fixed], shared = score_splits([self.metrics[m] for m in fixed], base)
        found = [list(shared) for _ in thresholds]
        tables = confusion_tables(base.prediction, event, thresholds, base.bounds)
        filled = np.diff(base.bounds) > 0
        with gathering() as notes, np.errstate(all="ignore"):
            for m, metric in enumerate(self.metrics):
                if m in fixed:
                    continue
                scores[:, :, m] = score_tables(metric, tables, outcome)
                for t, k in np.argwhere(np.isnan(scores[:, :, m]) & filled).tolist():
                    scores[t, k, m] = score(metric, as_prediction(tables[t, k], outcome))
                    found[t] += [(splits[k], item) for item in notes]
                    notes.clear()
        return scores, found


def _means_another(metric: Metric, outcome: Outcome, event: int) -> bool:
    """Whether a metric that was given an event, or that depends on it, has another than this."""
    matters = "event_level" in metric.options or "macro" in metric.estimators
    return metric.kind == "class" and matters and metric.event_of(outcome) != outcome.levels[event]


def _left_out(block: Block) -> SplitNotes:
    """Notes on the rows that no metric scores, and on those that are equivocal."""
    if (whole := block.prediction.committed()) is block.prediction:
        return unscored_notes(block)
    counts = block.totals(block.prediction.missing & ~whole.missing).astype(int).tolist()
    text = "The metrics of classes leave out {} in the equivocal zone."
    return unscored_notes(replace(block, prediction=whole)) + [
        (split, Note("metric", "warning", text.format(plural(count, "row"))))
        for split, count in zip(block.splits.tolist(), counts, strict=True)
        if count
    ]
