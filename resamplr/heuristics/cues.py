"""Reading the cues and the criterion that a formula or a recipe names."""

from dataclasses import dataclass, replace

import numpy as np

from resamplr import DataError, FormulaError, ModelError, note
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import describe_text, plural, preview
from resamplr.extend.frames import Column
from resamplr.extend.models import (
    Blueprint,
    Design,
    FormulaEncoder,
    Needs,
    Preprocessor,
    Source,
    dropped_text,
)
from resamplr.heuristics.pairs.samples import Samples


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows' cues `x`, by cue and row, and their criterion `y`. Either may hold NaN."""

    x: Floats
    y: Floats
    names: tuple[str, ...]
    intercept: bool = True

    @classmethod
    def of(cls, design: Design) -> "Rows":
        """The rows of a dense design."""
        x, names = np.ascontiguousarray(design.predictors.T), design.names[design.intercept :]
        return cls(x, criterion_of(design), names, design.intercept)

    def take(self, rows: Ints) -> "Rows":
        """The given rows."""
        return replace(self, x=self.x.take(rows, axis=1), y=self.y[rows])

    def stacked(self, rows: Ints) -> tuple[Floats, Floats]:
        """The cues and the criterion of several samples, each a row of `rows`."""
        return np.ascontiguousarray(self.x[:, rows].swapaxes(0, 1)), self.y[rows]

    def incomplete(self) -> list[str]:
        """The cues that have missing values."""
        return [self.names[j] for j in np.flatnonzero(np.isnan(self.x).any(axis=1))]

    def check_complete(self, scoring: bool) -> None:
        """Refuse rows that lack a cue. In `scoring`, only those with a criterion count."""
        compared = self.take(np.flatnonzero(~np.isnan(self.y))) if scoring else self
        if gaps := compared.incomplete():
            raise DataError(
                f"A regression cannot compare rows with missing values in {preview(gaps)}.\n"
                "Drop those rows or impute the values, or use a model in which a missing cue "
                "casts no vote, such as ttb()."
            )


class Reader:
    """The cues of one source. Unlike a design for a regression, it keeps rows that lack a cue."""

    def __init__(self, source: Source) -> None:
        by_recipe = isinstance(source.preprocessor, Preprocessor)
        self.source = source.needing(
            Needs("dense" if by_recipe else "columns", missing=True, factors=by_recipe)
        )
        self.criterion, encoder = check_source(self.source), self.source.encoder
        if isinstance(encoder, FormulaEncoder) and encoder.terms.offsets:
            raise FormulaError("Paired comparisons cannot use an offset(). Remove it.")
        for name, column in named_cues(self.source).items():
            if not column.values[0] >= 0 and column.missing().all():  # the first rules out most
                raise DataError(
                    f'The cue {name} is missing in every row. Leave it out with "- {name}".'
                )

    def learn(self, rows: Ints, seed: int, *, complete: bool) -> tuple[Blueprint, Rows, Samples]:
        """The rows to fit on: those with a criterion and, if `complete`, with every cue."""
        blueprint, design = self.source.learn(rows, seed)
        assert design.y is not None
        _check_criterion(self.criterion, design.y)
        if not design.predictors.shape[1]:
            raise FormulaError('There are no cues. Name them on the right, as in "y ~ a + b".')
        found = Rows.of(design)
        if gaps := found.incomplete() if complete else []:
            unusable = np.isnan(found.x).any(axis=0)
            note(dropped_text(int(unusable.sum()), gaps), location="preprocessor")
            found = found.take(np.flatnonzero(~unusable))
        check_training(
            found.y, self.criterion, gaps + [self.criterion] * (len(design.rows) < len(rows))
        )
        samples = Samples(found.x[None], found.y[None], np.array([seed]), found.intercept)
        return blueprint, found, samples

    def apply(self, blueprint: Blueprint, rows: Ints) -> Rows:
        """The rows to score on."""
        return Rows.of(self.source.apply(blueprint, rows))

    def whole(self) -> Rows | None:
        """All the rows, if a formula learns nothing from them."""
        design = self.source.encoder.whole() if isinstance(self.source.preprocessor, str) else None
        return Rows.of(design) if design and design.predictors.shape[1] else None


def check_source(source: Source) -> str:
    """Refuse what no paired comparison can use, and give the criterion's name."""
    if source.case_weights:
        raise ModelError("Paired comparisons count every pair once. Leave out `case_weights`.")
    name, y = source.encoder.outcome_name, source.encoder.outcome()
    if name is None:
        raise FormulaError('There is no criterion. Name it on the left, as in "y ~ a + b".')
    if y is not None:
        _check_criterion(name, y)
        check_training(y.values[~y.missing()], name, [name] if y.missing().any() else [])
    return name


def criterion_of(design: Design) -> Floats:
    """A criterion that is absent, or is not numbers, is missing."""
    y = design.y
    return y.values.reshape(-1) if y and not y.is_nominal else np.full(len(design.rows), np.nan)


def named_cues(source: Source) -> dict[str, Column]:
    """The columns that a formula takes as they are."""
    encoder, table = source.encoder, source.table
    nodes = encoder.terms.variables if isinstance(encoder, FormulaEncoder) else ()
    return {n.text: table.column(n.value) for n in nodes if n.type == "name" and n.value in table}


def check_training(y: Floats, name: str, gaps: list[str]) -> None:
    """Refuse criterion values from which nothing can be learned."""
    check_pair(len(y), "fit on", gaps)
    if y.min() == y.max():
        raise DataError(
            f"The criterion {name} never varies: it is {y[0]:g} in all {len(y):,} rows to fit on, "
            "so no pair has a right answer.\nChoose another criterion, or fit on more rows."
        )


def check_pair(count: int, purpose: str, gaps: list[str]) -> None:
    """Refuse fewer rows than make a pair."""
    if count < 2:
        cause = f" once those with missing values in {preview(gaps)} are left out" if gaps else ""
        raise DataError(
            f"Paired comparisons need at least 2 rows to {purpose}, but have "
            f"{plural(count, 'row')}{cause}.\nGive more rows, and keep 2 on each side of a split."
        )


def _check_criterion(name: str, y: Column) -> None:
    if y.is_nominal:
        raise DataError(
            f"The criterion must be numbers, but {name} holds {y.holds}: {preview(y.levels, 3)}.\n"
            f"{describe_text(y) or 'Put a numeric column on the left of the formula.'}"
        )
    if y.values.size != len(y):
        raise DataError(f"The criterion {name} has several columns. Choose one.")
