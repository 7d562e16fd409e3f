"""Confusion matrices of paired comparisons, and their statistics."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from resamplr import ArgumentError, DataError, note
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import check_choice, check_flag, plural, shown
from resamplr.extend.frames import Backend, Frame, Table, as_table, backend_of, make_frame
from resamplr.extend.verbs import Chainable, Summary, one_warning, verb
from resamplr.heuristics.fits import PairFit, check_fit
from resamplr.heuristics.metrics import TIES


@dataclass(frozen=True, eq=False, repr=False)
class PairConfusion(Chainable):
    """Counts of pairs in `table`, with the truth in rows and the answers in columns.

    Both run -1, 0, 1, or -1, 1 once collapsed. See `conf_mat`.

    Examples
    --------
    >>> import pandas as pd
    >>> from resamplr import heuristics as h
    >>> data = pd.DataFrame({"y": [4, 3, 2, 1], "x": [1, 1, 0, 1]})
    >>> h.ttb().fit("y ~ x", data).conf_mat(data).collapse().table
    array([[3.5, 2.5],
           [2.5, 3.5]])
    """

    table: Floats
    backend: Backend

    @verb
    def collapse(self, ties: str = "drop") -> "PairConfusion":
        """The 2 × 2 matrix, with guesses shared equally between the two answers.

        Pairs with equal criteria go by `ties`, so that accuracy agrees with `percent_correct`.
        """
        check_choice(ties, TIES, arg="ties")
        if len(self.table) == 2:
            return self
        table = self.table[::2, ::2] + self.table[::2, 1:2] / 2
        second, guessed, first = self.table[1]
        if ties == "half":
            table += (np.array([second, first]) + guessed / 2) / 2
        elif ties == "match":
            table += [[guessed / 2, first], [second, guessed / 2]]
        return replace(self, table=table)

    @verb
    def summary(self, ties: str = "drop") -> Frame:
        """The rates of the collapsed matrix, for the event that the first row is the larger."""
        (true_no, false_yes), (false_no, true_yes) = self.collapse(ties).table
        parts = {
            "accuracy": (true_yes + true_no, false_yes + false_no),
            "sensitivity": (true_yes, false_no),
            "specificity": (true_no, false_yes),
            "precision": (true_yes, false_yes),
            "npv": (true_no, false_no),
        }
        if undefined := [name for name, counts in parts.items() if not sum(counts)]:
            note(f"No pair bears on {' or '.join(undefined)}, so the estimate is missing.")
        rates = [good / (good + bad) if good + bad else np.nan for good, bad in parts.values()]
        return make_frame(
            {".metric": list(parts), ".estimator": ["binary"] * 5, ".estimate": np.array(rates)},
            self.backend,
        )

    @verb
    def tidy(self) -> Frame:
        """A row for each cell: `.truth`, `.pred` and the count `n`."""
        truth, answer = np.meshgrid(self._levels, self._levels, indexing="ij")
        columns = {".truth": truth.ravel(), ".pred": answer.ravel(), "n": self.table.ravel()}
        return make_frame(columns, self.backend)

    @property
    def _levels(self) -> list[int]:
        return [-1, 0, 1] if len(self.table) == 3 else [-1, 1]

    def _summary(self) -> Summary:
        columns: dict[str, Any] = {"truth": self._levels}
        for level, counts in zip(self._levels, self.table.T, strict=True):
            columns[f"answer {level}"] = [f"{round(count, 2):,.15g}" for count in counts]
        return Summary("Confusion matrix of pairs", columns)


@verb
def conf_mat(
    x: "PairFit | Frame",
    /,
    new_data: Frame = None,
    *,
    truth: str = ".truth",
    estimate: str = ".pred",
    both_orders: bool = True,
) -> PairConfusion:
    """Count right answers against those given, for a fit and some rows or for a frame of pairs.

    Parameters
    ----------
    x : fit or DataFrame
        A fit, to answer all the pairs of `new_data`; or a frame as from `predict_pairs`.
    truth, estimate : str
        The frame's columns of -1, 0 and 1.
    both_orders : bool, default True
        Count each pair both ways round. Otherwise sorted data has only one true class.

    Examples
    --------
    >>> import pandas as pd
    >>> from resamplr import heuristics as h
    >>> data = pd.DataFrame({"y": [4, 3, 2, 1], "x": [1, 1, 0, 1]})
    >>> h.ttb().fit("y ~ x", data).conf_mat(data)
    Confusion matrix of pairs
    truth  answer -1  answer 0  answer 1
    -1     2          3         1
    0      0          0         0
    1      1          3         2
    """
    check_flag(both_orders, arg="both_orders")
    if backend_of(x) and new_data is not None:
        raise ArgumentError(
            f"A frame of pairs takes no `new_data`, but was given {shown(new_data)}.\n"
            'Name its columns as truth="..." and estimate="...".'
        )
    with one_warning():
        if not backend_of(x):
            fit, table = check_fit(x), as_table(new_data, arg="new_data")
            if both_orders:
                right, wrong, guessed, decided, level, _ = fit.scored(table).tally
                counts = [[right, guessed, wrong], [decided, 2 * level, decided]]
                return PairConfusion(np.array([*counts, counts[0][::-1]]), table.backend)
            x, truth, estimate = fit.predict_pairs(table), ".truth", ".pred"
        table = as_table(x)
        cells = 3 * _codes(table, truth, "truth") + _codes(table, estimate, "estimate")
        if gaps := int(np.isnan(cells).sum()):
            note(f"Not counted: {plural(gaps, 'pair')} with a missing truth or answer.")
    found = np.bincount(cells[~np.isnan(cells)].astype(int), minlength=9).astype(float)
    return PairConfusion((found + both_orders * found[::-1]).reshape(3, 3), table.backend)


def _codes(table: Table, name: str, arg: str) -> Floats:
    column = table.column(name, arg=arg)
    if not column.is_numeric or not np.isin(column.values[~column.missing()], (-1, 0, 1)).all():
        raise DataError(
            f"`{arg}` must name a column of -1, 0 and 1, but {name!r} holds other values.\n"
            "Make the frame with predict_pairs()."
        )
    return column.values + 1
