"""Any regression model as a way to compare pairs."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from resamplr import ArgumentError, DataError
from resamplr.extend.arrays import Ints
from resamplr.extend.checks import describe_text, preview
from resamplr.extend.frames import Table, Values
from resamplr.extend.models import (
    Block,
    Design,
    Model,
    ModelFit,
    Plan,
    Source,
    Supervised,
    Task,
    as_model,
)
from resamplr.extend.verbs import verb
from resamplr.heuristics.cues import Rows, check_source, check_training, criterion_of, named_cues
from resamplr.heuristics.fits import PairFit
from resamplr.heuristics.metrics import PairPrediction, percent_correct
from resamplr.heuristics.pairs.rules import Predicted
from resamplr.heuristics.tasks import PairModel, tallied

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(frozen=True, eq=False, repr=False)
class Paired(PairModel):
    """See `paired`. Its settings are those of the model inside."""

    spec: Supervised

    def task(self, source: Source) -> "PairedTask":
        return PairedTask(self.spec, source)

    def family(self) -> Hashable:
        return Paired, self.spec.family()

    def settings(self) -> dict[str, Any]:
        return self.spec.settings()

    def with_settings(self, settings: dict[str, Any]) -> Self:
        return replace(self, spec=self.spec.with_settings(settings))

    def title(self) -> str:
        return f"{self.spec.title()} (paired)"


@dataclass(frozen=True, eq=False, repr=False)
class PairedFit(PairFit):
    """A fitted regression model, `inner`, whose predictions are compared."""

    inner: ModelFit

    def extract_fit_engine(self) -> object:
        """The underlying library's fitted object."""
        return self.inner.extract_fit_engine()

    def tidy_columns(self) -> dict[str, Values]:
        return dict(self.inner.tidy_columns())

    def read(self, table: Table, *, scoring: bool = False) -> Rows:
        return self.predicted(self.blueprint.encode(table), scoring)

    def predicted(self, design: Design, scoring: bool) -> Rows:
        """The rows of a design, with their prediction as the one cue."""
        if not design.complete.all() and isinstance(design.x, np.ndarray):
            Rows.of(design).check_complete(scoring)  # which names the cues
        estimate = np.asarray(self.inner.prediction(design).estimate)
        rows = Rows(estimate[None], criterion_of(design), (".pred",))
        rows.check_complete(scoring)
        return rows


class PairedTask(Task):
    """Runs a regression model's own task, and compares its predictions."""

    metrics, pools = (percent_correct,), False

    def __init__(self, spec: Supervised, source: Source) -> None:
        self.source = source.needing(spec.needs)
        self.criterion = check_source(self.source)
        for name, column in named_cues(self.source).items():
            if column.kind == "text":
                advice = describe_text(column) or f'Leave it out with "- {name}", or use factor().'
                raise DataError(
                    f"The cue {name} holds text: {preview(column.levels, 3)}.\n{advice}"
                )
        self.inner = spec.task(source)

    def fit(self, model: Paired, rows: Ints, seed: int) -> PairedFit:
        design = self._training(rows, seed)
        return self._wrap(model, self.inner.fit(model.spec, rows, seed), design, seed)

    def fit_many(self, models: Sequence[Paired], rows: Ints, seed: int) -> list[PairedFit] | None:
        design = self._training(rows, seed)
        fits = self.inner.fit_many([model.spec for model in models], rows, seed)
        if fits is None:
            return None
        return [self._wrap(m, fit, design, seed) for m, fit in zip(models, fits, strict=True)]

    def predict(self, fit: PairedFit, rows: Ints) -> PairPrediction:
        return fit.prediction(rows, fit.predicted(self.source.apply(fit.blueprint, rows), True))

    def batch(
        self, models: Sequence[Paired], plan: Plan, seeds: Ints
    ) -> Iterator[tuple[int, Block]]:
        whole = None
        for position, block in self.inner.batch([model.spec for model in models], plan, seeds):
            whole = whole or self.source.encoder.whole(span_only=True)
            found = block.prediction
            assert whole is not None and whole.y and found.estimate is not None
            sizes, gaps = np.diff(block.bounds), block.totals(found.missing)
            noted, alike = {split for split, _ in block.notes}, defaultdict(list)
            for k, split in enumerate(block.splits.tolist()):
                sound = sizes[k] > 1 and not gaps[k] and split not in noted
                if sound and np.ptp(whole.y.values[plan.analysis(split)]) > 0:
                    alike[sizes[k]].append(k)
            rows = Rows(found.estimate[None], whole.y.values[found.rows], (".pred",))
            rule = Predicted(whole.predictors.shape[1])
            for size, some in alike.items():
                places = block.bounds[some, None] + np.arange(size)
                scored = tallied(rule, rows, self.criterion, block.splits[some], places)
                prediction = replace(scored.prediction, rows=found.rows[places.ravel()])
                yield position, replace(scored, prediction=prediction)

    def _training(self, rows: Ints, seed: int) -> Design:
        design = self.source.learn(rows, seed)[1]
        check_training(criterion_of(design), self.criterion, [])
        return design

    def _wrap(self, model: Paired, fit: ModelFit, design: Design, seed: int) -> PairedFit:
        cues = design.names[design.intercept :]
        rule = Predicted(len(cues))
        return PairedFit(
            model, fit.blueprint, rule, self.criterion, cues, fit.n, seed, fit.backend, True, fit
        )


@verb
def paired(spec: "Model | BaseEstimator") -> Paired:
    """Compare pairs by any regression model or scikit-learn regressor: the larger prediction wins.

    Its settings may hold `tune()`, and it takes categorical columns as the model itself does.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> folds = rs.vfold_cv(rs.datasets.towns(), v=5, seed=1)
    >>> folds.fit_resamples(h.paired(rs.linear_reg()), "log(Population) ~ . - Name")
    Results of 5-fold cross-validation
    .metric          mean  n  std_err
    percent_correct  ...
    """
    model = as_model(spec)
    if (
        not isinstance(model, Supervised)
        or "regression" not in model.modes
        or model.mode == "classification"
    ):
        raise ArgumentError(
            f"paired() needs a regression model such as rs.linear_reg(), not {model.title()}.\n"
            "The heuristics, logistic() among them, compare pairs by themselves."
        )
    return Paired(replace(model, mode="regression"))
