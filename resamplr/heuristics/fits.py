"""A fitted model of paired comparisons, and the verbs that put it to new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

import resamplr
from resamplr import ArgumentError, DataError, Metric, MetricSet, ModelError, metric_set, note
from resamplr.extend.arrays import Floats, Ints, row_blocks
from resamplr.extend.checks import check_limit, plural, preview, shown
from resamplr.extend.frames import (
    Backend,
    Column,
    Frame,
    FrameT,
    Table,
    Values,
    as_table,
    make_frame,
)
from resamplr.extend.models import Blueprint, Model
from resamplr.extend.verbs import Chainable, Summary, chained, one_warning, verb
from resamplr.heuristics.cues import Rows, check_pair
from resamplr.heuristics.metrics import PairPrediction, frugality, percent_correct
from resamplr.heuristics.pairs.counting import compare, pair_count
from resamplr.heuristics.pairs.rules import RandomVote, Rule, tally

NewT = TypeVar("NewT", bound=Frame)
Pairs = Sequence[Sequence[int]] | Ints


@verb
def score(fit: "PairFit", /, new_data: FrameT, metrics: Metric | MetricSet | None = None) -> FrameT:
    """Score a fit on all the pairs of some rows, without listing the pairs.

    The metrics are by default `percent_correct` and `frugality`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> towns = rs.datasets.towns()
    >>> h.ttb().fit("Population ~ . - Name", towns).score(towns)[".metric"].tolist()
    ['percent_correct', 'frugality']
    """
    chosen = metric_set(metric_set(percent_correct, frugality) if metrics is None else metrics)
    if others := [metric.name for metric in chosen if metric.kind != "model"]:
        raise ModelError(f"{others[0]} cannot score paired comparisons.\nUse percent_correct.")
    table = as_table(new_data, arg="new_data")
    with one_warning(), np.errstate(all="ignore"):
        prediction = check_fit(fit).scored(table)
        scores = np.array([metric.score(prediction) for metric in chosen])
    names = [metric.name for metric in chosen]
    return table.frame(
        {".metric": names, ".estimator": ["standard"] * len(names), ".estimate": scores}
    )


@verb
def predict_pairs(
    fit: "PairFit", /, new_data: FrameT, pairs: Pairs | None = None, *, id: str | None = None
) -> FrameT:
    """Answer pairs of rows: 1 if the first seems the larger, -1 if the second, and 0 for a guess.

    Parameters
    ----------
    pairs : list of pairs, optional
        Row positions from 0, as in ``[(4, 5), (5, 4)]``. By default every pair, earlier row first.
    id : str, optional
        A column that names the rows, to show beside their positions.

    Returns
    -------
    DataFrame
        `.row1`, `.row2`, the right answer `.truth` if the data has the criterion, the answer
        `.pred`, and `.prob`: the probability that the first is larger, if the model has one.

    Examples
    --------
    >>> import pandas as pd
    >>> from resamplr import heuristics as h
    >>> data = pd.DataFrame({"y": [4, 3, 2, 1], "x": [1, 1, 0, 1]})
    >>> h.ttb().fit("y ~ x", data).predict_pairs(data, [(0, 1), (0, 2), (2, 3)])
       .row1  .row2  .truth  .pred      .prob
    0      0      1       1      0  0.500000
    1      0      2       1      1  0.666667
    2      2      3       1     -1  0.333333
    """
    table = as_table(new_data, arg="new_data")
    first, second = _positions(pairs, table.n)
    with one_warning():
        rows = check_fit(fit).read(table)
        answers, prob = fit.answers(rows, first, second)
    columns = _pair_columns(table, rows.y, first, second, id)
    return table.frame({**columns, ".pred": answers, ".prob": prob})


@verb
def disagreements(
    fits: Mapping[str, "PairFit"],
    /,
    new_data: FrameT,
    pairs: Pairs | None = None,
    *,
    id: str | None = None,
) -> FrameT:
    """The pairs to which some fits give different answers, with a column `.pred_NAME` for each.

    `fits` is a dict by name. `pairs` and `id` are as in `predict_pairs`.

    Examples
    --------
    >>> import resamplr as rs
    >>> from resamplr import heuristics as h
    >>> towns, formula = rs.datasets.towns(), "Population ~ . - Name"
    >>> fits = {"ttb": h.ttb().fit(formula, towns), "lm": h.regression().fit(formula, towns)}
    >>> list(h.disagreements(fits, towns, id="Name"))
    ['.row1', '.row2', 'Name1', 'Name2', '.truth', '.pred_ttb', '.pred_lm']
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise ArgumentError(
            f"disagreements() needs a dict of at least two fits, not {shown(fits)}.\n"
            'Write, for example, {"ttb": first, "regression": second}.'
        )
    if len(criteria := {check_fit(fit).criterion: None for fit in fits.values()}) > 1:
        raise ArgumentError(f"The fits must share a criterion, but have {preview(criteria)}.")
    table = as_table(new_data, arg="new_data")
    first, second = _positions(pairs, table.n)
    with one_warning():
        read = [(fit, fit.read(table)) for fit in fits.values()]
        answers = np.array([fit.answers(rows, first, second)[0] for fit, rows in read])
    differ = (answers != answers[0]).any(axis=0)
    columns = _pair_columns(table, read[0][1].y, first[differ], second[differ], id)
    return table.frame(
        columns | {f".pred_{k}": v[differ] for k, v in zip(fits, answers, strict=True)}
    )


@dataclass(frozen=True, eq=False, repr=False)
class PairFit(Chainable, Generic[FrameT]):
    """A fitted model of paired comparisons, together with what its formula or recipe learned.

    Examples
    --------
    >>> import pandas as pd
    >>> from resamplr import heuristics as h
    >>> data = pd.DataFrame({"y": [4, 3, 2, 1], "a": [1, 1, 0, 1], "b": [0, 0, 1, 1]})
    >>> h.ttb().fit("y ~ a + b", data)
    Take The Best for y, fitted to 4 rows
    term  rank  direction  strength  validity
    b     1     -1         1         0
    a     2     1          0.6667    0.6667
    """

    model: Model
    blueprint: Blueprint
    rule: Rule
    criterion: str
    cues: tuple[str, ...]
    n: int
    seed: int
    backend: Backend
    needs_every_cue: bool

    score = score
    predict_pairs = predict_pairs
    save = chained(lambda: resamplr.save)
    conf_mat = chained(lambda: resamplr.heuristics.conf_mat)

    @verb
    def predict(self, new_data: NewT) -> NewT:
        """For each row, `.pred_wins`: the share of its pairs with the other rows in which it is
        picked, with guesses as halves. For the pairs themselves, see `predict_pairs`.
        """
        table = as_table(new_data, arg="new_data")
        return table.aligned(self._wins(table))

    @verb
    def augment(self, new_data: NewT) -> NewT:
        """`new_data` with the column of `predict`."""
        table = as_table(new_data, arg="new_data")
        return table.beside(self._wins(table))

    @verb
    def tidy(self) -> FrameT:
        """A row for each cue: its place in the search, or its weight."""
        return make_frame(self.tidy_columns(), self.backend)

    @verb
    def glance(self) -> FrameT:
        """One row: the numbers of training rows, their pairs and the cues."""
        sizes = {"nobs": self.n, "n_pairs": pair_count(self.n), "n_cues": len(self.cues)}
        return make_frame({name: np.array([size]) for name, size in sizes.items()}, self.backend)

    def tidy_columns(self) -> dict[str, Values]:
        """The columns of `tidy`."""
        about = {name: values[0] for name, values in self.rule.about.items()}
        terms = ("(Intercept)", *self.cues)
        columns: dict[str, Values] = {"term": [terms[j + 1] for j in about.pop("cue")]}
        return columns | {k: Column(v, "integer") if k == "rank" else v for k, v in about.items()}

    def read(self, table: Table, *, scoring: bool = False) -> Rows:
        """New rows, as the rule takes them."""
        return self.prepare(Rows.of(self.blueprint.encode(table)), scoring)

    def prepare(self, rows: Rows, scoring: bool) -> Rows:
        """Refuse rows that this model cannot compare."""
        if self.needs_every_cue:
            rows.check_complete(scoring)
        return rows

    def prediction(self, positions: Ints, rows: Rows) -> PairPrediction:
        """The tally over all the pairs of those rows that have a criterion."""
        known = np.flatnonzero(~np.isnan(rows.y))
        check_pair(len(known), "score on", [self.criterion] * (len(known) < len(rows.y)))
        compared = rows.take(known) if len(known) < len(rows.y) else rows
        wins = np.full((1, len(positions)), np.nan)
        totals, wins[0, known] = tally(self.rule, compared.x[None], compared.y[None])
        return PairPrediction.of(self.criterion, positions[None], rows.y, totals, wins)

    def scored(self, table: Table) -> PairPrediction:
        """`prediction`, for new data."""
        rows = self.read(table, scoring=True)
        gaps = int(np.isnan(rows.y).sum())
        if gaps == table.n:
            raise DataError(
                f"`new_data` has no numbers for the criterion {self.criterion}, so it cannot be "
                "scored.\nFor the answers alone, use predict_pairs()."
            )
        if gaps:
            note(f"Not scored: {plural(gaps, 'row')} with a missing {self.criterion}.")
        return self.prediction(np.arange(table.n), rows)

    def answers(self, rows: Rows, first: Ints, second: Ints) -> tuple[Ints, Floats]:
        """The answer to each listed pair, and its probability."""
        answers, prob = np.empty(len(first), dtype=np.int64), np.full(len(first), np.nan)
        x, ranking = rows.x[None], self.rule.ranking(rows.x[None])
        lots = np.random.default_rng(self.seed).random(len(rows.y))
        for some in row_blocks(len(first), len(rows.x), 1 << 20):
            i, j = first[some], second[some]
            sides = x[:, :, i, None], x[:, :, j, None]
            lean = compare(*ranking[0][0, [i, j]]) if ranking else None
            if lean is None:
                found = self.rule.answers(*sides)
                lean = found.lean.ravel()
            if isinstance(self.rule, RandomVote):  # one draw serves both orders of a pair
                draw = (2 * (lots[i] * lots[j] * 2**20 % 1) - 1) * np.sign(j - i)
                lean = np.sign(lean - draw) * found.decided.ravel()
            answers[some] = lean
            if (chances := self.rule.probability(*sides)) is not None:
                prob[some] = np.where(lean == 0, 0.5, chances.ravel())
        return answers, prob

    def _wins(self, table: Table) -> dict[str, Values]:
        check_pair(table.n, "compare", [])
        with one_warning():
            _, wins = tally(self.rule, self.read(table).x[None], np.zeros((1, table.n)))
        return {".pred_wins": wins[0]}

    def _summary(self) -> Summary:
        title = f"{self.model.title()} for {self.criterion}, fitted to {plural(self.n, 'row')}"
        try:
            columns = self.tidy_columns()
        except ModelError:
            return Summary(title)
        return Summary(
            title, {k: v.labels() if isinstance(v, Column) else v for k, v in columns.items()}
        )


def check_fit(fit: object) -> PairFit:
    """Refuse anything but a fitted model of paired comparisons."""
    if not isinstance(fit, PairFit):
        raise ArgumentError(
            f"This verb needs a fit, as from ttb().fit(formula, data), not {shown(fit)}."
        )
    return fit


def _positions(pairs: Pairs | None, n: int) -> tuple[Ints, Ints]:
    if pairs is None:
        check_pair(n, "compare", [])
        check_limit(
            "cells",
            16 * pair_count(n),  # the columns, and the arrays that make them
            what="Listing all pairs",
            fix="Choose some with `pairs`, use score() or conf_mat()",
        )
        first, second = np.triu_indices(n, 1)
        return first, second
    try:
        listed = np.atleast_2d(np.asarray(pairs))
    except ValueError:
        listed = np.empty(0)
    if listed.shape[1:] != (2,) or listed.dtype.kind not in "iu":
        raise ArgumentError(
            f"`pairs` must list pairs of row positions, as in [(0, 1)], not {shown(pairs)}."
        )
    if len(outside := listed[(listed < 0) | (listed >= n)]):
        raise ArgumentError(
            f"`pairs` has the position {outside[0]}, but the {n:,} rows count from 0 to {n - 1:,}."
        )
    return listed[:, 0].astype(np.intp), listed[:, 1].astype(np.intp)


def _pair_columns(
    table: Table, y: Floats, first: Ints, second: Ints, id: str | None
) -> dict[str, Values]:
    columns: dict[str, Values] = {".row1": first, ".row2": second}
    if id is not None:
        names = table.column(id, arg="id")
        columns |= {f"{id}1": names.take(first), f"{id}2": names.take(second)}
    if not np.isnan(y).all():
        columns[".truth"] = Column(np.sign(y[first] - y[second]), "integer")
    return columns
