"""Steps that fill in missing values from a model of the other columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Unpack

import numpy as np

import resamplr
from resamplr.core.arrays import Array, Floats
from resamplr.core.checks import plural
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, make_frame
from resamplr.core.data.reading import read_vector
from resamplr.core.errors import DataError
from resamplr.core.least_squares import least_squares
from resamplr.core.notes import note
from resamplr.formula.contrasts import Coding
from resamplr.formula.design import INTERCEPT
from resamplr.formula.functions.registry import stage
from resamplr.formula.nodes import quoted
from resamplr.recipes.arguments import Common, Count, Options, keyed_by
from resamplr.recipes.data import Data, with_levels
from resamplr.recipes.declaring import Seeds, declare
from resamplr.recipes.learned import Learned, Part, check_size, listing
from resamplr.recipes.selectors import Selection
from resamplr.recipes.steps.imputation.simple import helpers_of
from resamplr.recipes.steps.seeds import StepSeed, seed_of

__all__ = ["step_impute_bag", "step_impute_linear"]


@declare("numeric")
def step_impute_linear(
    data: Data, /, *columns: Selection, impute_with: Selection = None, **_: Unpack[Common]
) -> Learned:
    """Fill in from a linear regression on the columns `impute_with`; by default all the predictors.

    A row that lacks one of those stays missing, with a note. `tidy` gives the coefficients.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("sex ~ .", rs.datasets.penguins())
    >>> filled = birds.step_impute_linear("body_mass_g", impute_with=rs.imp_vars("species"))
    >>> filled.prep().juice()["body_mass_g"][3].round().item()
    3701.0
    """
    helpers, models = helpers_of(data, columns, impute_with), []
    terms, labels, estimates = list[str](), list[str](), [np.empty(0)]
    for name in columns:
        others = _checked_helpers(data, name, helpers)
        rows = ~np.any([data[used].missing() for used in (name, *others)], axis=0)
        if not rows.any():
            raise DataError(
                f"No training row has both {name!r} and all the columns to impute it with.\n"
                "Set `impute_with` to columns with fewer gaps."
            )
        given = [data[other].take(rows) for other in others]
        codings = dict(zip(others, map(Coding.of_variable, given), strict=True))
        labels.append(INTERCEPT)
        for other, coding in codings.items():
            labels += [other + suffix for suffix in coding.suffixes(False)] if coding else [other]
        what = f"The matrix to impute {name!r} from"
        check_size(len(labels) - len(terms), len(data), what, "Give `impute_with` fewer columns")
        x = _matrix(codings, given)
        weights = None if data.weights is None else data.weights[rows]
        solution = least_squares(x, data[name].values[rows], weights)
        models.append(
            _Imputer(name, Column(np.empty(0)), others, _linear(codings, solution.coefficients))
        )
        aliased = ~np.isin(np.arange(x.shape[1]), solution.kept)
        terms += [name] * x.shape[1]
        estimates.append(np.where(aliased, np.nan, solution.coefficients))
    tidy = listing(terms=terms, term=labels, estimate=np.concatenate(estimates))
    return Learned(_filling(models, helpers), tidy=tidy)


@declare(seeds=Seeds(10_000))
def step_impute_bag(
    data: Data,
    /,
    *columns: Selection,
    impute_with: Selection = None,
    trees: Count = 25,
    options: Annotated[Options, keyed_by("keepX")] | None = None,
    seed_val: StepSeed | None = None,
    **_: Unpack[Common],
) -> Learned:
    """Fill in numbers or categories from bagged trees on the columns `impute_with`.

    Those are by default all the predictors, and may have gaps of their own. Without a `seed_val`,
    the seed of `prep` or of the fit serves.

    Examples
    --------
    >>> import resamplr as rs
    >>> birds = rs.recipe("species ~ .", rs.datasets.penguins())
    >>> birds.step_impute_bag("sex", trees=5).prep().juice()["sex"].isna().any().item()
    False
    """
    helpers, models = helpers_of(data, columns, impute_with), []
    for name in columns:
        column, others = data[name], _checked_helpers(data, name, helpers)
        others = tuple(other for other in others if not data[other].missing().all())
        rows = np.flatnonzero(~column.missing())
        like = Column(np.empty(0)) if column.is_numeric else column.take(slice(0))
        if not others or np.ptp(column.values[rows]) == 0:
            models.append(_Imputer(name, like, others, _constant(column.values[rows[0]])))
            continue
        classes = column.is_nominal or column.kind == "logical"
        # The models are a layer beside this one, so they are reached by their public name.
        spec = (
            resamplr.bag_tree("classification")
            if classes
            else resamplr.bag_tree("regression", min_n=20)
        )
        target = (column.as_factor() if classes else Column(column.values)).take(rows)
        given = _frame({other: data[other].take(rows) for other in others} | {name: target})
        fit = spec.set_engine("rpart", times=trees).fit(
            f"{quoted(name)} ~ .", given, seed=np.random.default_rng(seed_of(data, seed_val))
        )
        models.append(_Imputer(name, like, others, _bagged(fit.butcher(), others, target.levels)))
    return Learned(_filling(models, helpers))


@dataclass(frozen=True, eq=False)
class _Imputer:
    """`predict` gets the `helpers` of the column `name`, which is `like` this one once filled."""

    name: str
    like: Column
    helpers: tuple[str, ...]
    predict: Callable[..., Floats | float]

    def fill(self, columns: Mapping[str, Column]) -> Column:
        column, like = columns[self.name], self.like
        column = (
            with_levels(column, like) if like.is_nominal else replace(like, values=column.values)
        )
        if not (gaps := column.missing()).any():
            return column
        gaps &= np.any([~columns[name].missing() for name in self.helpers], axis=0)
        values = column.values.copy()
        if gaps.any():
            guesses = self.predict(*(columns[name].take(gaps) for name in self.helpers))
            values[gaps] = np.round(guesses) if like.kind == "date" else guesses
        filled = replace(column, values=values)
        if left := int(filled.missing().sum()):
            note(
                f"{self.name} stays missing in {plural(left, 'row')}, for gaps in the columns that "
                "it is imputed with.",
                location="preprocessor",
            )
        return filled


def _filling(models: Sequence[_Imputer], helpers: Sequence[str]) -> list[Part]:
    """One part, so that no model is given values that another has made up."""
    targets = tuple(model.name for model in models)
    reads = tuple(dict.fromkeys((*targets, *helpers)))
    return [Part(reads, targets, _fill(tuple(models), reads))] if models else []


@stage
def _fill(
    models: Sequence[_Imputer], names: Sequence[str], n: int, *columns: Column
) -> list[Column]:
    given = dict(zip(names, columns, strict=True))
    return [model.fill(given) for model in models]


def _checked_helpers(data: Data, target: str, helpers: Sequence[str]) -> tuple[str, ...]:
    """The helpers but for the `target` itself. None may be an id, or infinite."""
    for name in (target, *helpers):
        if data[name].is_nominal:
            data.check_not_an_id(name)
        elif not data[name].missing().all():
            data.present(name)
    return tuple(name for name in helpers if name != target)


def _matrix(codings: Mapping[str, Coding | None], columns: Sequence[Column]) -> Floats:
    """An intercept, and each column's numbers or contrasts."""
    blocks = [
        coding.columns(coding.codes(column, name), False) if coding else column.values
        for (name, coding), column in zip(codings.items(), columns, strict=True)
    ]
    return np.column_stack([np.ones(len(columns[0])), *blocks])


def _frame(columns: Mapping[str, Column]) -> Frame:
    plain = {name: c if c.is_nominal else Column(c.values) for name, c in columns.items()}
    return make_frame(plain, "pandas")


@stage
def _linear(codings: Mapping[str, Coding | None], coefficients: Floats, *columns: Column) -> Floats:
    with np.errstate(invalid="ignore"):
        guesses = (_matrix(codings, columns) * coefficients).sum(axis=1)
    return np.where(np.isinf(guesses), np.nan, guesses)


@stage
def _constant(value: float, *columns: Column) -> float:
    return value


@stage
def _bagged(fit: Any, names: Sequence[str], levels: Sequence[str], *columns: Column) -> Array:
    guesses = read_vector(
        fit.predict(_frame(dict(zip(names, columns, strict=True)))).iloc[:, 0], ""
    )
    return (guesses.as_factor().recode(levels) if levels else guesses).values
