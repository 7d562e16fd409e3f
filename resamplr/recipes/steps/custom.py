"""Steps of your own: from a function, or from a scikit-learn transformer."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Concatenate, Unpack

import numpy as np

from resamplr.core.arrays import Array, Ints
from resamplr.core.checks import shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, make_frame
from resamplr.core.data.reading import read_vector
from resamplr.core.errors import ArgumentError
from resamplr.formula.functions.registry import stage
from resamplr.recipes.arguments import Checked, Flag, Label, Making
from resamplr.recipes.data import OUTCOME, PREDICTOR, Data
from resamplr.recipes.declaring import R, declare
from resamplr.recipes.learned import Learned, Part, as_columns, check_size, numbered
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.rowwise import foreign, rowwise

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
                replay = function(_plain(data[name]), **settings)
            if not callable(replay):
                raise ArgumentError(
                    f"It must return a function to apply to any rows, not {shown(replay)}."
                )
            compute = _users_step(name, replay)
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
    if not columns:
        return Learned()
    fitted, outcomes = _seeded(transformer, data.seed), data.having(OUTCOME)
    y = _plain(data[outcomes[0]]) if len(outcomes) == 1 else None
    with foreign(f"Fitting {type(fitted).__name__}"):
        result = fitted.fit_transform(_inputs(columns, [data[name] for name in columns]), y)
        sparse = data.sparse and hasattr(result, "tocsc")
        made = _columns(result, sparse)
        names = _output_names(fitted, columns, len(made), prefix)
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


def _plain(column: Column) -> Array:
    return column.labels() if column.is_nominal else column.values.copy()


@stage
def _users_step(
    name: str, function: Callable[[Array], Any], n: int, column: Column
) -> list[Column]:
    def compute(rows: Ints) -> list[Column]:
        with foreign(f"Applying it to {name!r}"):
            result = function(_plain(column.take(rows)))
            if np.ndim(result) == 2:
                return as_columns(np.asarray(result))
            return [read_vector(result, "the result")]

    fix = "Compute means, ranks and the like from the training values, outside the inner function."
    return rowwise(compute, [column], n, f"The result for {name!r}", fix)


def _inputs(names: Sequence[str], columns: Sequence[Column]) -> Frame:
    """A pandas frame, since a transformer may choose its columns by name."""
    plain = [replace(c, kind="text") if c.is_nominal else Column(c.values) for c in columns]
    return make_frame(dict(zip(names, plain, strict=True)), "pandas")


def _columns(result: Any, sparse: bool) -> list[Column]:
    n, width = result.shape
    check_size(width, 1 if sparse else n, "The transformer's result", "Ask it for less")
    if sparse:
        return as_columns(result.astype(float))
    return as_columns(np.asarray(result.toarray() if hasattr(result, "toarray") else result, float))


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
