"""Steps of your own: from a function, or from a scikit-learn transformer."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Concatenate, Unpack

import numpy as np

from resamplr.core.arrays import Array, Bools, Floats, Ints
from resamplr.core.checks import shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, make_frame
from resamplr.core.errors import ArgumentError
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Flag, Label, Making
from resamplr.recipes.data import OUTCOME, PREDICTOR, Data
from resamplr.recipes.declaring import USERS_STEPS, R, declare
from resamplr.recipes.learned import Learned, Part, as_columns, check_size, numbered
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.cross_fitting import cross_fitted, labelled, turned
from resamplr.recipes.steps.rowwise import foreign, plain_values, rowwise, same, users_step

__all__ = ["recipe_step", "step_sklearn"]


@verb
def recipe_step(function: Callable[..., Any], /) -> Callable[Concatenate[R, ...], R]:
    """Declare a step that works on each chosen column. Use it as a decorator.

    The function gets one column's training values as a NumPy array (float64 with NaN, or strings
    with None), and the step's settings. It returns the function to apply to that column on any
    rows, whose result replaces the column; a matrix becomes numbered columns. The step takes
    selectors, `tune()`, `skip` and `id` like any other. Chain it with ``pipe``.

    Examples
    --------
    >>> import numpy as np
    >>> import resamplr as rs
    >>> @rs.recipe_step
    ... def step_cap(x, share=0.99):
    ...     top = np.nanquantile(x, share)
    ...     return lambda new: np.minimum(new, top)
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.pipe(step_cap, "body_mass_g", share=0.5).prep().juice()["body_mass_g"].max().item()
    4050.0
    """
    own = (
        list(inspect.signature(function).parameters.values())
        if inspect.isfunction(function)
        else []
    )
    if not own:
        raise ArgumentError(
            f"recipe_step() needs a function of a column's values, not {shown(function)}."
        )
    word = function.__name__.removeprefix("step_")

    def learn(
        data: Data,
        /,
        *columns: Selection,
        keep_original_cols: Flag = False,
        role: Label = PREDICTOR,
        skip: bool = False,
        id: str | None = None,
        **settings: Any,
    ) -> Learned:
        parts = []
        for name in columns:
            with foreign(f"Learning from {name!r}"):
                replay = function(plain_values(data[name]), **settings)
            if not callable(replay):
                raise ArgumentError(
                    f"It must return a function to apply to any rows, not {shown(replay)}."
                )
            compute = users_step(name, replay)
            width = len(compute(len(data), data[name]))
            single = width == 1 and not keep_original_cols
            parts.append(
                Part((name,), (name,) if single else numbered(f"{name}_{word}_", width), compute)
            )
        return Learned(parts)

    data, columns, *shared, _ = inspect.signature(learn).parameters.values()
    if taken := {item.name for item in own[1:]} & {item.name for item in (data, columns, *shared)}:
        raise ArgumentError(f"Every step has the argument `{min(taken)}` already. Rename yours.")
    settings = [item.replace(kind=item.KEYWORD_ONLY) for item in own[1:]]
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(learn, attribute, getattr(function, attribute))
    learn.__dict__["__signature__"] = inspect.Signature([data, columns, *settings, *shared])
    USERS_STEPS[function.__name__] = function
    return declare()(learn)


def _check_transformer(value: Any, *, arg: str) -> Any:
    if not all(hasattr(type(value), name) for name in ("get_params", "fit_transform")):
        raise ArgumentError(
            f"`{arg}` must be a scikit-learn transformer such as PCA(), not {shown(value)}.\n"
            "Give it first, and then the columns."
        )
    from sklearn.base import clone

    return clone(value)


@declare()
def step_sklearn(
    data: Data,
    /,
    transformer: Annotated[Any, Checked(_check_transformer)],
    *columns: Selection,
    prefix: Label | None = None,
    **_: Unpack[Making],
) -> Learned:
    """Replace columns with what a scikit-learn transformer makes of them.

    A clone is fitted to the training rows, and is given their outcome if there is one. Any of its
    parameters may be `tune()`. An unset ``random_state`` follows the seed of `prep` or of the fit.
    If it makes its values from the outcome, each training row gets them from a clone fitted to the
    other four fifths of the rows. One that only chooses columns is fitted once.

    Parameters
    ----------
    prefix : str, optional
        Number the new columns after this, in place of the transformer's own names.

    Examples
    --------
    >>> from sklearn.preprocessing import RobustScaler
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> birds.step_sklearn(RobustScaler(), "body_mass_g").prep().juice()["body_mass_g"][0].item()
    -0.25
    """
    from sklearn.preprocessing import TargetEncoder

    if not columns:
        return Learned()
    outcomes, given = data.having(OUTCOME), [data[name] for name in columns]
    x, y = _inputs(columns, given), plain_values(data[outcomes[0]]) if len(outcomes) == 1 else None
    known = np.ones(len(data), dtype=bool) if y is None else labelled(data, outcomes)

    def fit(rows: Bools, y: Any = y) -> Any:
        return _seeded(transformer, data.seed).fit(x[rows], y[rows])

    with foreign(f"Fitting {type(transformer).__name__}"):
        guided = [] if y is None else _guided_parts(transformer)
        once = known.all() and len(np.unique(data.rows)) == len(data)
        crossing = any(  # TargetEncoder has folds of its own, but they may part a row's copies
            not hasattr(part, "get_support") and not (once and type(part) is TargetEncoder)
            for part in guided
        )
        if guided and (crossing or not known.all()):
            result = (fitted := fit(known)).transform(x)
        else:
            result = (fitted := _seeded(transformer, data.seed)).fit_transform(x, y)
        sparse = data.sparse and hasattr(result, "tocsc")
        made = _columns(result, sparse)
        names = _output_names(fitted, columns, len(made), prefix)
        if y is not None and not guided and _holds_other_code(transformer):
            crossing = not _are_among(made, given) and _follows(y, known, fit, x, made)
        if crossing:
            whole = np.column_stack([column.values for column in made])
            encode = partial(_out_of_fold, fit, x, fitted, whole)
            made, sparse = as_columns(cross_fitted(data, known, encode)), False
    part = Part(columns, names, _transform(fitted, columns, len(names), sparse))
    return Learned([part], sparse=sparse, training=data.assign(zip(names, made, strict=True)))


def _seeded(transformer: Any, seed: int) -> Any:
    """A clone whose randomness follows `seed`. TargetEncoder takes that only through its `cv`."""
    from sklearn.base import clone
    from sklearn.model_selection import KFold

    given, changes = transformer.get_params(), dict[str, Any]()
    for name, value in given.items():
        if name.endswith("random_state"):
            cv = name.removesuffix("random_state") + "cv"
            if value is None:
                changes[name] = seed
            elif value == "deprecated" and isinstance(given.get(cv), int):
                changes[cv] = KFold(given[cv], shuffle=True, random_state=seed)
    return clone(transformer).set_params(**changes)


def _guided_parts(transformer: Any) -> list[Any]:
    """The transformers in a pipeline, or the one itself, that say that they need the outcome."""
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    found = transformer.get_params()
    selectors = tuple(f"{key}__" for key, part in found.items() if hasattr(part, "get_support"))
    inner = [part for key, part in found.items() if not key.startswith(selectors)]
    return [
        part
        for part in (transformer, *([] if hasattr(transformer, "get_support") else inner))
        if isinstance(part, BaseEstimator)
        and hasattr(part, "transform")
        and not hasattr(part, "steps")
        and (get_tags(part).target_tags.required or _asks_for_y(part))
    ]


def _asks_for_y(part: Any) -> bool:
    y = inspect.signature(part.fit).parameters.get("y")
    return hasattr(part, "score_func") or (
        y is not None and y.default is y.empty and part.__module__.startswith("sklearn.")
    )


def _follows(
    y: Array, known: Bools, fit: Callable[[Bools, Array], Any], x: Frame, made: Sequence[Column]
) -> bool:
    """Whether what a transformer `made` changes with a shuffled outcome, and not by mere chance."""

    def again(outcome: Array) -> list[Column]:
        return _columns(fit(np.ones_like(known), outcome).transform(x), type(made[0]) is not Column)

    def agree(one: Sequence[Column], other: Sequence[Column]) -> bool:
        return len(one) == len(other) and all(map(same, one, other))

    shuffled = y.copy()
    shuffled[known] = np.random.default_rng(0).permutation(y[known])
    if agree(other := again(shuffled), made):
        return False
    return not agree(own := again(y), other) and (agree(own, made) or agree(own, again(y)))


def _are_among(made: Sequence[Column], given: Sequence[Column]) -> bool:
    """Whether a transformer merely chose some of its columns."""
    return all(any(same(one, other) for other in given if not other.is_nominal) for one in made)


def _out_of_fold(
    fit: Callable[[Bools], Any], x: Frame, fitted: Any, whole: Floats, rows: Bools, fold: Bools
) -> Floats:
    """A fold's values from a fit to other `rows`, in the columns of the `whole` fit's."""
    from sklearn.base import ClassNamePrefixFeaturesOutMixin as MakesComponents

    other = fit(rows)
    if any(isinstance(part, MakesComponents) for part in (fitted, *fitted.get_params().values())):
        return turned(_dense(other.transform(x)), whole, rows)[fold]
    values, columns = _dense(other.transform(x)), tuple(x.columns)
    found = dict(zip(_output_names(other, columns, values.shape[1], None), values.T, strict=True))
    made = np.tile(centre := whole.mean(axis=0), (fold.sum(), 1))
    for j, name in enumerate(_output_names(fitted, columns, whole.shape[1], None)):
        if name in found:  # the other rows may lack a rare class, and so its column
            own = found[name][rows]
            opposed = (own - own.mean()) @ (whole[rows, j] - centre[j]) < 0 and np.ptp(own) > 0
            made[:, j] = (
                own.mean() + centre[j] - found[name][fold] if opposed else found[name][fold]
            )
    return made


def _dense(result: Any) -> Floats:
    return np.asarray(result.toarray() if hasattr(result, "toarray") else result, float)


def _inputs(names: Sequence[str], columns: Sequence[Column]) -> Frame:
    """A pandas frame, since a transformer may choose its columns by name."""
    plain = [replace(c, kind="text") if c.is_nominal else Column(c.values) for c in columns]
    return make_frame(dict(zip(names, plain, strict=True)), "pandas")


def _columns(result: Any, sparse: bool) -> list[Column]:
    n, width = result.shape
    check_size(width, 1 if sparse else n, "The transformer's result", "Ask it for less")
    if sparse:
        return as_columns(result.astype(float))
    return as_columns(_dense(result))


def _output_names(
    fitted: Any, names: tuple[str, ...], width: int, prefix: str | None
) -> tuple[str, ...]:
    if prefix is None:
        with suppress(AttributeError):  # a pipeline has the method even if its parts do not
            return tuple(map(str, fitted.get_feature_names_out()))
        if width == len(names):
            return names
    return numbered(prefix or f"{type(fitted).__name__.lower()}_", width)


@stage
def _transform(
    fitted: Any, names: Sequence[str], width: int, sparse: bool, n: int, *columns: Column
) -> list[Column]:
    if not n:
        return as_columns(np.empty((0, width)))
    title = type(fitted).__name__

    def compute(rows: Ints) -> list[Column]:
        with foreign(f"Applying {title}"):
            given = _inputs(names, [column.take(rows) for column in columns])
            return _columns(fitted.transform(given), sparse)

    if not _holds_other_code(fitted):
        return compute(np.arange(n))
    fix = "Use a transformer that learns all that it needs in fit()."
    return rowwise(compute, columns, n, f"The result of {title}", fix)


def _holds_other_code(transformer: Any) -> bool:
    """Whether any part is not scikit-learn's own, whose transformers treat each row by itself."""
    return any(
        not str(getattr(part, "__module__", "")).startswith("sklearn.")
        for part in (transformer, *transformer.get_params().values())
        if hasattr(part, "transform") or (callable(part) and not isinstance(part, type))
    )
