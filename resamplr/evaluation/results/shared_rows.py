"""Comparing like with like: the same splits, the same rows, and one scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from resamplr.core.arrays import Floats, Ints
from resamplr.core.data.frames import FrameT
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.notes import gathering, note
from resamplr.evaluation.results.base import Results
from resamplr.evaluation.results.ledger import cut_block
from resamplr.evaluation.results.scores import score_splits
from resamplr.scoring.prediction import Block

_COUNT, _ROWS, _WEIGHTS, _TRUTH = range(4)


@dataclass(frozen=True)
class _Entrant:
    name: str
    results: Results
    position: int

    @property
    def blocks(self) -> list[Block]:
        return self.results.blocks(self.position)

    @property
    def outcome(self) -> str:
        sample = self.results.ledger.samples[self.position]
        return sample.outcome.name if sample else ""

    def keys(self, block: Block) -> Ints:
        """A number for each row of a block, which tells its split too."""
        splits = block.owners.astype(np.int64)
        return splits * self.results.rset.table.n + block.prediction.rows

    def scored(self) -> Ints:
        return np.unique(np.concatenate([self.keys(b)[~b.prediction.missing] for b in self.blocks]))

    def commit(self) -> bool:
        """Score again as if no row were equivocal, and say whether any might have been."""
        sample = self.results.ledger.samples[self.position]
        if sample is None or sample.committed() is sample:
            return False
        self._exchange([replace(b, prediction=b.prediction.committed()) for b in self.blocks])
        return True

    def keep(self, shared: Ints) -> None:
        """Score again on the `shared` keys alone."""
        kept = ((block, np.isin(self.keys(block), shared)) for block in self.blocks)
        self._exchange(
            [b if (k | b.prediction.missing).all() else cut_block(b, k) for b, k in kept]
        )

    def _exchange(self, blocks: list[Block]) -> None:
        ledger, metrics = self.results.ledger, self.results.metrics
        for old, new in zip(self.blocks, blocks, strict=True):
            if new is not old and not ledger.pooled:
                ledger.scores[self.position, new.splits] = score_splits(metrics, new)[0]
        ledger.exchange(self.position, blocks)


def compared(results: Results[FrameT], *, check_scale: bool = True) -> Results[FrameT]:
    """`on_shared_rows`, for the candidates of one run."""
    return on_shared_rows([results], check_scale=check_scale)[0]


def on_shared_rows(
    results: Sequence[Results[FrameT]],
    names: Sequence[str] | None = None,
    *,
    check_scale: bool = True,
) -> list[Results[FrameT]]:
    """The results, scored on the rows that all their candidates scored.

    A candidate that failed on more splits than others, or lost a race, takes no rows from them.
    """
    if sum(len(item.candidates) for item in results) < 2:
        return list(results)
    names = names or [f"model{k + 1}" * (len(results) > 1) for k in range(len(results))]
    for name, item in zip(names, results, strict=True):
        if item.rset is not results[0].rset and (
            item.rset.fingerprint() != results[0].rset.fingerprint()
        ):
            raise ArgumentError(
                f"{names[0]!r} and {name!r} were scored on different resamples, so "
                "their scores cannot be paired.\nGive one rset to every fit_resamples()."
            )
    marks = np.concatenate([item.ledger.marks() for item in results])
    copies = [replace(r, ledger=r.ledger.only(range(len(r.candidates)))) for r in results]
    entrants = [
        _Entrant(f"{name} {candidate.name}".strip(), item, c)
        for name, item in zip(names, copies, strict=True)
        for c, candidate in enumerate(item.candidates)
    ]
    with gathering():
        committed = [entrant.commit() for entrant in entrants]
    if any(committed):
        note("Candidates are compared on all rows, so an equivocal zone earns them nothing.")
        marks = np.concatenate([item.ledger.marks() for item in copies])
    fitted = np.concatenate([item.ledger.fitted for item in copies])
    splits = fitted.sum(axis=1) * marks[..., _COUNT].any(axis=1)
    splits[[e.position in e.results.eliminated for e in entrants]] = 0
    if not len(leaders := np.flatnonzero((splits == splits.max()) & (splits > 0))):
        return copies
    counted = fitted.copy()
    counted[leaders] = True
    uneven = (marks[..., :_WEIGHTS] != marks[leaders[0], :, :_WEIGHTS]).any(axis=2) & counted
    if uneven.any():
        marks = _share(entrants, leaders, marks, uneven, fitted)
    if check_scale and any(m.kind != "model" for item in results for m in item.metrics):
        _check_scale(entrants, int(leaders[0]), marks)
    for item in copies:
        _share_splits(item)
    return copies


def _share(
    entrants: list[_Entrant], leaders: Ints, marks: Floats, uneven: np.ndarray, fitted: np.ndarray
) -> Floats:
    """Cut every entrant down to the rows that all the leaders scored, and give the new marks."""
    whole = fitted[leaders].all(axis=0)
    if not (uneven & whole)[leaders].any() and not any(e.results.pooled for e in entrants):
        for entrant in entrants:  # the leaders differ at most in which splits they failed on
            entrant.results.ledger.scores[entrant.position, ~whole] = np.nan
        return marks
    first, other = entrants[leaders[0]], entrants[int(uneven.any(axis=1).argmax())]
    pair = f"{first.name!r} and {other.name!r}"
    fix = "Impute the missing values, or drop those rows before splitting."
    if not all(e.results.ledger.separable for e in entrants):
        raise DataError(f"{pair} were scored on different rows, so they cannot be compared.\n{fix}")
    distinct = leaders[np.unique(marks[leaders, :, _ROWS], axis=0, return_index=True)[1]]
    keys = [entrants[k].scored() for k in distinct]
    shared, every = reduce(np.intersect1d, keys), np.concatenate(keys)
    if not len(shared):
        raise DataError(f"No row was scored by every candidate; see {pair}.\n{fix}")
    with gathering():
        for entrant in entrants:
            entrant.keep(shared)
    n = first.results.rset.table.n
    if lost := len(np.unique(every[~np.isin(every, shared)] % n)):
        note(
            f"The candidates are compared on the rows that all of them scored, which leaves out "
            f"{lost:,} of {len(np.unique(every % n)):,} rows. {pair} differ; see collect_notes()."
        )
    ledgers = dict.fromkeys(e.results.ledger for e in entrants)
    return np.concatenate([ledger.marks() for ledger in ledgers])


def _check_scale(entrants: list[_Entrant], leader: int, marks: Floats) -> None:
    same_rows = (marks[..., _ROWS] == marks[leader, :, _ROWS]) & (marks[..., _COUNT] > 0)
    slack = 1e-7 * np.abs(marks[leader]).max(axis=0)
    differs = ((np.abs(marks - marks[leader]) > slack) & same_rows[..., None]).any(axis=1)
    one = entrants[leader]
    if differs[:, _TRUTH].any():
        other = entrants[int(differs[:, _TRUTH].argmax())]
        cause = f"({one.outcome} and {other.outcome})"
        if one.outcome == other.outcome:
            cause = f"{one.outcome}, which a recipe or the data has on two scales or two events"
        raise DataError(
            f"{one.name!r} and {other.name!r} were scored against different values of the outcome "
            f"{cause}.\nFit both to the same data, with the outcome on the same scale."
        )
    if differs[:, _WEIGHTS].any():
        raise DataError(
            f"{one.name!r} and {entrants[int(differs[:, _WEIGHTS].argmax())].name!r} were scored "
            "with different case weights.\nGive both the same, or use importance_weights(), which "
            "weigh the fit alone."
        )


def _share_splits(results: Results) -> None:
    """Where the fullest candidates lack a metric on different splits, leave those splits out."""
    scores = results.ledger.scores
    known = ~np.isnan(scores)
    known[list(results.eliminated)] = False
    counts = known.sum(axis=1, keepdims=True)
    common = (known | (counts < counts.max(axis=0))).all(axis=0)
    scores[:, ~common & common.any(axis=0)] = np.nan
