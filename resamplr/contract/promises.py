"""The promises that every model makes to the runner and to its users, and a check of them."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from resamplr.contract.trials import SEED, Trial, is_refused, simulated
from resamplr.core.checks import is_number, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, make_frame
from resamplr.core.data.tables import as_table, backend_of
from resamplr.core.errors import ArgumentError, ModelError, ResamplrError
from resamplr.core.notes import gathering
from resamplr.formula.design import Preprocessor
from resamplr.models.base import Model
from resamplr.models.supervised import SupervisedTask
from resamplr.models.wrapped import as_model
from resamplr.splits import vfold_cv

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

__all__ = ["check_model"]

_Check = Callable[[Trial], Iterator[str | None]]
"""Yields None for each thing that it found right, and what it saw for each that is wrong."""

_PROMISES: dict[str, tuple[_Check, str]] = {}


def _promise(name: str, fix: str) -> Callable[[_Check], _Check]:
    return lambda check: _PROMISES.setdefault(name, (check, fix))[0]


@verb
def check_model(
    spec: "Model | BaseEstimator", /, formula: str | Preprocessor | None = None, data: Frame = None
) -> Frame:
    """Check that a model keeps the promises that resampling relies on, or raise a `ModelError`.

    The error lists each broken promise, with what was seen and the usual remedy.

    Parameters
    ----------
    spec : Model or scikit-learn estimator
    formula, data : optional
        As in `fit`, and small: the model is fitted some twenty times. By default the data is
        simulated, once for each kind of outcome that the model takes.

    Returns
    -------
    DataFrame
        A row for each `promise`, and whether it was `checked`: not all apply to every model.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.check_model(rs.linear_reg()).query("~checked")["promise"].tolist()
    ['Probabilities sum to 1', 'Submodels equal the plain path']
    """
    model = as_model(spec)
    model.check_settled()
    if backend_of(formula):
        formula, data = data, formula
    if data is None and formula is not None:
        raise ArgumentError("check_model() needs `data` to go with the formula, or neither.")
    checked, broken = dict.fromkeys(_PROMISES, False), dict[str, str]()
    with gathering(), np.errstate(all="ignore"):
        given = [] if data is None else [("your data", Trial.on(model, formula, as_table(data)))]
        for kind, trial in given or simulated(model):
            _check_runs(trial, kind, bool(given))
            for name, (check, fix) in _PROMISES.items():
                try:
                    seen = list(check(trial))
                except Exception as error:
                    seen = [f"it raises {type(error).__name__}: {error}".rstrip(".")]
                checked[name] |= bool(seen)
                if fault := next(filter(None, seen), None):
                    broken.setdefault(name, f"- {name}. But on {kind}, {fault}.\n  {fix}")
    if broken:
        raise ModelError(f"{model.title()} breaks these promises:\n" + "\n".join(broken.values()))
    columns = {"promise": list(checked), "checked": np.array(list(checked.values()))}
    return make_frame(columns, backend_of(data) or "pandas")  # type: ignore[arg-type]


def _check_runs(trial: Trial, kind: str, given: bool) -> None:
    try:
        _ = trial.prediction
    except Exception as error:
        advice = "" if given else "\nIf it needs data of its own, give check_model() some."
        raise ModelError(
            f"{trial.model.title()} cannot fit and predict {kind}: "
            f"{type(error).__name__}: {error}{advice}"
        ) from error


@_promise("A row comes back for each row", "Predict the rows that are asked for, in their order.")
def _rows(trial: Trial) -> Iterator[str | None]:
    rows = np.append(trial.test[::-1], trial.test[:1]) if trial.task.pools else trial.test[::-1]
    found = trial.task.predict(trial.fit, rows)
    yield None if np.array_equal(found.rows, rows) else "`rows` holds others than were asked for"
    for name, values in {**vars(found), **found.extra}.items():
        if isinstance(values, np.ndarray) and len(values) != len(rows):
            yield f"`{name}` has {len(values)} entries for {len(rows)} rows"


@_promise("The same seed gives the same fit", "Take all randomness from the `seed` given to fit.")
def _seeded(trial: Trial) -> Iterator[str | None]:
    again = replace(trial)
    yield trial.difference(trial.prediction, again.prediction)
    again.task.fit(trial.model, trial.train[::2], SEED + 1)  # which must leave no trace
    yield trial.difference(trial.prediction, again.task.predict(again.fit, trial.test.copy()))
    fit = again.task.fit(trial.model, trial.train.copy(), SEED)
    yield trial.difference(trial.prediction, again.task.predict(fit, trial.test.copy()))


@_promise("Assessment rows cannot change a fit", "Learn from the rows given to fit, and no others.")
def _no_leak(trial: Trial) -> Iterator[str | None]:
    fewer = trial.without(trial.test[::2])
    yield trial.difference(trial.task.predict(trial.fit, trial.test[1::2]), fewer.prediction)
    if (name := trial.prediction.outcome.name) in trial.columns:
        order = np.arange(len(trial.columns[name]))
        order[trial.test] = np.roll(trial.test, 1)
        shuffled = trial.with_column(name, trial.columns[name].take(order))
        yield trial.difference(trial.prediction, shuffled.prediction, scored=False)


@_promise("No row's prediction depends on another row", "Learn any centre or scale in fit.")
def _rowwise(trial: Trial) -> Iterator[str | None]:
    if trial.task.pools:  # or its predictions are about the rows as a set
        for some in (slice(None, None, -2), slice(1)):
            alone = trial.task.predict(trial.fit, trial.test[some])
            yield trial.difference(trial.prediction.part(some), alone, scored=False)


@_promise("pandas and polars give equal numbers", "Read the data by position, with table.column().")
def _backends(trial: Trial) -> Iterator[str | None]:
    if find_spec("polars"):
        yield trial.difference(trial.prediction, replace(trial, backend="polars").prediction)


@_promise("A model and its fit can be pickled", "Keep open files, locks and the like out of both.")
def _pickles(trial: Trial) -> Iterator[str | None]:
    import cloudpickle

    model, fit = pickle.loads(cloudpickle.dumps((trial.model, trial.fit)))
    moved = replace(trial, model=model)
    yield trial.difference(trial.prediction, moved.prediction)
    yield trial.difference(trial.prediction, moved.task.predict(fit, trial.test.copy()))


@_promise("The input is unchanged", "Copy an array before changing it: other models share it.")
def _untouched(trial: Trial) -> Iterator[str | None]:
    source, train, test = trial.source(), trial.train.copy(), trial.test.copy()
    task = trial.model.task(source)
    designs = []
    if isinstance(task, SupervisedTask):
        blueprint, design = task.source.learn(train, SEED)
        designs = [design, task.source.apply(blueprint, test)]

    def state() -> dict[str, bytes]:
        columns = [source.table.column(name).values for name in source.table.names]
        parts = {
            "the table": [*columns, source.table.native],
            "the design": [(design.x, design.y and design.y.values) for design in designs],
            "the array of rows": [train, test],
        }
        return {name: pickle.dumps(part) for name, part in parts.items()}

    before = state()
    task.predict(task.fit(trial.model, train, SEED), test)
    yield from (None if before[name] == now else f"{name} changes" for name, now in state().items())


@_promise("Probabilities sum to 1", "Give a column for each class, and divide by each row's total.")
def _probabilities(trial: Trial) -> Iterator[str | None]:
    if (prob := trial.prediction.prob) is not None:
        known = prob[~np.isnan(prob).all(axis=1)]
        wrong = known[~np.isclose(known.sum(axis=1), 1, atol=1e-6) | (known < 0).any(axis=1)]
        yield f"one row has {wrong[0].round(4).tolist()}" if len(wrong) else None


@_promise("Missing predictors are handled as declared", "Declare them only if it can use them.")
def _missing(trial: Trial) -> Iterator[str | None]:
    if not (isinstance(trial.task, SupervisedTask) and isinstance(trial.formula, str)):
        return  # a recipe may impute them
    used = chain(*trial.task.source.learn(trial.train, SEED)[1].variables)
    if (name := next((name for name in used if trial.columns[name].is_numeric), None)) is None:
        return
    values = trial.columns[name].values.copy()
    values[[*trial.train[::10], trial.test[0]]] = np.nan
    gapped = trial.with_column(name, Column(values))
    if trial.task.needs.missing:
        lost = gapped.prediction.missing & ~trial.prediction.missing
        yield f"a row that lacks {name} gets no prediction" if lost.any() else None
    else:
        yield trial.difference(gapped.prediction, gapped.without(trial.train[::10]).prediction)


@_promise("Case weights count, and 0 is absence", "Use the sample's weights, or refuse them.")
def _weights(trial: Trial) -> Iterator[str | None]:
    if not (isinstance(trial.task, SupervisedTask) and trial.task.needs.weights):
        return  # the task then refuses them
    weights = np.ones(len(trial.train) + len(trial.test))
    weights[trial.train[::5]] = 0
    if not is_refused(zeroed := replace(trial, weights=weights)):
        absent = trial.without(trial.train[::5])
        absent = replace(absent, weights=np.ones(int(weights.sum())))
        yield trial.difference(zeroed.prediction, absent.prediction)
        extra = np.random.default_rng(SEED).integers(5, size=len(weights)) ** 2
        even, uneven = (replace(trial, weights=1.0 + share * extra) for share in (0, 1))
        changed = trial.difference(even.prediction, uneven.prediction, scored=False)
        yield None if changed else "unequal weights give the predictions of equal ones"


@_promise("Submodels equal the plain path", "Give what fit would give each model, or return None.")
def _submodels(trial: Trial) -> Iterator[str | None]:
    models, task = _family(trial.model), replace(trial).task
    fits = task.fit_many(models, trial.train.copy(), SEED)
    for model, fit in zip(models, fits, strict=True) if fits else ():
        plain = replace(trial, model=model).prediction
        yield trial.difference(plain, task.predict(fit, trial.test.copy()))


@_promise(
    "Batches equal the plain path", "Give what fit and predict would, or leave the split out."
)
def _batches(trial: Trial) -> Iterator[str | None]:
    models, source = _family(trial.model), trial.source()
    plan = vfold_cv(source.table.native, v=min(5, source.table.n), seed=SEED).plan
    for position, block in trial.model.task(source).batch(models, plan, np.full(len(plan), SEED)):
        for k, split in enumerate(block.splits.tolist()):
            rows = {"train": plan.analysis(split), "test": plan.assessment(split)}
            plain = replace(trial, model=models[position], **rows)  # type: ignore[arg-type]
            yield trial.difference(plain.prediction, block.part(k))


def _family(model: Model) -> list[Model]:
    """The model, and those of its family that have half as much of one setting."""
    models = [model]
    for name, value in model.settings().items():
        if is_number(value):
            with suppress(ResamplrError):
                other = model.update(**{name: value // 2 if isinstance(value, int) else value / 2})
                models += [other] * (other.family() == model.family())
    return models if len(models) > 1 else models * 2
