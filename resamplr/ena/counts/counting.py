"""From coded lines to each unit's counts, in arrays and in time linear in the lines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from resamplr import ArgumentError
from resamplr.ena.counts.graphs import Graph
from resamplr.ena.counts.tables import sum_by
from resamplr.extend.arrays import Array, Floats, Ints, bounds_of, groups_of, row_blocks, smallest

_BLOCK_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class Lines:
    """Lines, in order of conversation. `amounts` is lines by codes, and Boolean unless weighted.

    `source` holds each line's row in the user's frame.
    """

    amounts: Array
    unit: Ints
    conversation: Ints
    source: Ints

    @classmethod
    def grouped(cls, amounts: Array, unit: Ints, conversation: Ints) -> "Lines":
        """From lines in any order of conversations."""
        if (conversation[1:] >= conversation[:-1]).all():
            return cls(amounts, unit, conversation, np.arange(len(unit)))
        order = _order(conversation)
        return cls(amounts.take(order, axis=0), unit[order], conversation[order], order)

    def merged(self) -> "Lines":
        """With all that a unit said in a conversation as one line."""
        turns = groups_of(self.conversation, self.unit)
        first = turns.first
        totals = sum_by(turns.codes, self.amounts, turns.count).astype(self.amounts.dtype)
        return Lines(totals, self.unit[first], self.conversation[first], self.source[first])

    def reach(self, rows: Ints, back: float, forward: float = 0) -> tuple[Ints, Ints]:
        """The first line of some lines' windows, and the line after the last."""
        n, own = len(self.unit), self.conversation[rows]
        bounds = bounds_of(np.bincount(self.conversation))
        return (
            np.maximum(bounds[own], rows - int(min(back, n)) + 1),
            np.minimum(bounds[own + 1], rows + int(min(forward, n)) + 1),
        )


def count_edges(
    lines: Lines,
    graph: Graph,
    units: int,
    window: float,
    forward: float,
    transform: Callable[[Floats], Floats] | None,
) -> Floats:
    """Units by edges. A codewise model gets every pair of a ground and a code, row by row."""
    from scipy.sparse import csc_array

    k = len(graph.codes)
    if graph.kind == "biplot":
        return sum_by(lines.unit, _transformed(lines.amounts, transform), units)
    ground, response = np.divmod(np.arange(k * k), k) if graph.counts_codes else graph.ends
    echo = np.flatnonzero((ground == response) & graph.directed)
    counts = np.zeros((units, len(ground)))
    for unit, own, context in _windows(lines, window, forward, len(ground) if transform else k):
        near = context + own
        if graph.kind == "ordered":
            near = context + own / 2  # codes on one line have no order, so each way gets half
        elif own.dtype == bool or graph.counts_codes:
            near, context = near > 0, context > 0
        if graph.kind == "undirected":
            near = near - own / 2  # both ends add the product on their own line; half each
        low, span = unit[0], unit[-1] - unit[0] + 1
        if transform:
            added = near[:, ground] * own[:, response]
            if graph.kind == "undirected":
                added += near[:, response] * own[:, ground]
            added[:, echo] = context[:, ground[echo]] * own[:, ground[echo]]
            counts[low : low + span] += sum_by(unit - low, _transformed(added, transform), span)
            continue
        cells = np.flatnonzero(own)
        line, code = np.divmod(cells, k)
        spoken = csc_array(
            (
                own.ravel()[cells].astype(float),
                (unit[line] - low) * k + code,
                bounds_of(np.bincount(line, minlength=len(own))),
            ),
            shape=(span * k, len(own)),
        )
        pairs = (spoken @ near).reshape(span, k * k)
        added = pairs.take(response * k + ground, axis=1)
        if graph.kind == "undirected":
            added += pairs.take(ground * k + response, axis=1)
        if len(echo):
            added[:, echo] = sum_by(unit - low, context * own, span)
        counts[low : low + span] += added
    return counts


def count_choruses(
    lines: Lines, window: float, transform: Callable[[Floats], Floats] | None
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """For each code: the first row, the run's number and the counts of each unit's part in each
    run of lines whose windows hold that code.
    """
    every = np.arange(len(lines.unit))
    start = lines.reach(every, window)[0]
    opens = np.append(True, lines.conversation[1:] != lines.conversation[:-1])
    for amounts in lines.amounts.T:
        near = np.maximum.accumulate(np.where(amounts > 0, every, -1)) >= start
        run = np.cumsum(near & (opens | ~np.roll(near, 1)))[near]
        parts = groups_of(run, lines.unit[near])
        counts = sum_by(parts.codes, _transformed(lines.amounts[near], transform), parts.count)
        yield lines.source[near][parts.first], run[parts.first], counts


def transform_of(weight_by: str | Callable[[Floats], Floats]) -> Callable[[Floats], Floats] | None:
    """The function that a weighting applies to what each line adds, if any."""
    return weight_by if callable(weight_by) else np.sqrt if weight_by == "sqrt" else None


def weighting_name(weight_by: str | Callable[[Floats], Floats]) -> str:
    """A weighting as text. A function's values tell it from another of the same name."""
    if isinstance(weight_by, str):
        return weight_by
    values = ", ".join(f"{value:.4g}" for value in _transformed(np.arange(1.0, 4), weight_by))
    return f"{getattr(weight_by, '__name__', 'a function')} (1, 2, 3 give {values})"


def _windows(
    lines: Lines, window: float, forward: float, width: int
) -> Iterator[tuple[Ints, Array, Array]]:
    """Blocks of the lines that have a code, sorted by unit: their units, their own amounts, and
    the totals over the other lines of their windows.
    """
    k = lines.amounts.shape[1]
    coded = np.zeros(len(lines.unit), dtype=bool)
    coded[np.flatnonzero(lines.amounts) // k] = True
    rows, before = np.flatnonzero(coded), bounds_of(coded)
    totals = np.zeros((len(rows) + 1, k), dtype=np.int32 if lines.amounts.dtype == bool else float)
    for part in row_blocks(len(rows), k):
        after = totals[part.start + 1 : part.stop + 1]
        np.cumsum(lines.amounts.take(rows[part], axis=0), axis=0, out=after)
        after += totals[part.start]
    start, stop = (before[edge] for edge in lines.reach(rows, window, forward))
    unit = lines.unit[rows]
    order = _order(unit)
    for part in row_blocks(len(rows), width, _BLOCK_CELLS):
        at = order[part]
        context = totals.take(at, axis=0) - totals.take(start[at], axis=0)
        if forward:
            context += totals.take(stop[at], axis=0) - totals.take(at + 1, axis=0)
        yield unit[at], lines.amounts.take(rows[at], axis=0), context


def _order(codes: Ints) -> Ints:
    return np.argsort(smallest(codes, int(codes.max(initial=0))), kind="stable")


def _transformed(amounts: Floats, transform: Callable[[Floats], Floats] | None) -> Floats:
    """`transform` of the positive amounts; what is absent stays absent."""
    if transform is None:
        return amounts
    present, result = amounts > 0, np.zeros(amounts.shape)
    try:
        result[present] = transform(amounts[present])
    except (TypeError, ValueError) as error:
        raise ArgumentError(
            f"`weight_by` must map an array to an array, as numpy.log1p does, but: {error}"
        ) from error
    if not (np.isfinite(result) & (result >= 0)).all():
        raise ArgumentError(
            "`weight_by` gave a negative, missing or infinite weight.\n"
            "Use a function such as numpy.log1p."
        )
    return result
