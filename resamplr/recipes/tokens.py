"""Text cut into tokens, and the memory that lets each text of a table be cut only once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count, pairwise
from typing import TYPE_CHECKING, Any, Self, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from resamplr.core.arrays import Bools, Floats, Ints, bounds_of
from resamplr.core.data.columns import Column

if TYPE_CHECKING:
    from scipy.sparse import csr_array

T = TypeVar("T")

_BLOCK = 2000


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents as positions in the distinct `words`: the `ids` between successive `bounds`.

    It may hold the documents of every split, so the order of `words` must decide nothing.
    """

    words: Sequence[str]
    ids: Ints
    bounds: Ints
    _derived: dict[Hashable, "Corpus"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, documents: Iterable[Iterable[str]]) -> "Corpus":
        """From each document's tokens, of which only one document's are held at a time."""
        position = defaultdict[str, int](count().__next__)
        ids, bounds = array("i"), [0]
        for tokens in documents:
            ids.extend(map(position.__getitem__, tokens))
            bounds.append(len(ids))
        return cls(list(position), np.array(ids, dtype=np.int32), np.array(bounds))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[list[str]]:
        words = np.array(self.words, dtype=object)
        return (words[self.ids[a:b]].tolist() for a, b in pairwise(self.bounds.tolist()))

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """The id of each word."""
        return {word: id for id, word in enumerate(self.words)}

    def derived(self, key: Hashable, make: Callable[["Corpus"], "Corpus"]) -> "Corpus":
        """``make(self)``, once for each `key`."""
        if key not in self._derived:
            self._derived[key] = make(self)
        return self._derived[key]

    def gather(self, documents: Ints) -> tuple[Ints, Ints]:
        """The ids and bounds of some documents."""
        starts = self.bounds[documents]
        sizes = self.bounds[documents + 1] - starts
        bounds = bounds_of(sizes)
        return self.ids[(starts - bounds[:-1]).repeat(sizes) + np.arange(bounds[-1])], bounds

    def renamed(self, names: Iterable[str | None]) -> "Corpus":
        """With another name for each of the words; those without one are dropped."""
        position = defaultdict[str, int](count().__next__)
        lookup = np.array([-1 if name is None else position[name] for name in names], np.int32)
        return _without_gaps(list(position), lookup[self.ids], self.bounds)


def _without_gaps(words: Sequence[str], ids: Ints, bounds: Ints) -> Corpus:
    kept = np.flatnonzero(ids >= 0)
    return Corpus(words, ids[kept], np.searchsorted(kept, bounds))


@dataclass(frozen=True, eq=False)
class Tokens(Column):
    """A list of tokens in each row. The `values` are positions of documents in the `corpus`."""

    corpus: Corpus = field(default_factory=lambda: Corpus.of([]))

    @classmethod
    def of(cls, corpus: Corpus, documents: Ints | None = None) -> Self:
        """Some documents of a corpus, by default all."""
        values = np.arange(len(corpus)) if documents is None else documents
        return cls(values, "tokenlist", corpus=corpus)

    def take(self, rows: Ints | Bools | slice) -> "Tokens":
        values = self.values[rows]
        return Tokens.of(self.corpus if len(values) else Corpus.of([]), values)

    def derived(self, key: Hashable, make: Callable[[Corpus], Corpus]) -> "Tokens":
        """The same rows of a corpus that is made, document by document, from this one."""
        return replace(self, corpus=self.corpus.derived(key, make))

    def split(self, cut: Callable[[list[str]], Iterable[Iterable[str]]]) -> "Tokens":
        """With its pieces in place of each token. `cut` gets the distinct tokens, once."""
        held = self.only(self.held())
        pieces = Corpus.of(cut(list(held.words)))
        ids, bounds = pieces.gather(held.ids)
        return Tokens.of(Corpus(pieces.words, ids, bounds[held.bounds]))

    def lists(self) -> list[list[str]]:
        """Each row's tokens."""
        return [row for block in self._blocks() for row in Corpus(self.corpus.words, *block)]

    def frequencies(self) -> Floats:
        """How often each word of the corpus occurs in these rows."""
        counts = np.zeros(len(self.corpus.words))
        for ids, _ in self._blocks():
            counts += np.bincount(ids, minlength=len(counts))
        return counts

    def held(self) -> list[str]:
        """The distinct tokens of these rows, in no order that means anything."""
        return [self.corpus.words[id] for id in np.flatnonzero(self.frequencies()).tolist()]

    def only(self, vocabulary: Sequence[str]) -> Corpus:
        """These rows with no other words than the `vocabulary`, which is in its own order."""
        parts = list(self._blocks_in(vocabulary))
        sizes = np.concatenate([np.diff(part.bounds) for part in parts])
        return Corpus(vocabulary, np.concatenate([part.ids for part in parts]), bounds_of(sizes))

    def tally(self, vocabulary: Sequence[str]) -> "csr_array":
        """How often each word of the `vocabulary` (columns) occurs in each row."""
        from scipy import sparse

        def counted(part: Corpus) -> "csr_array":
            entries = np.ones(len(part.ids), dtype=np.int32), part.ids, part.bounds.astype(np.int32)
            counts = sparse.csr_array(entries, (len(part), len(vocabulary))).tocsc()
            counts.sum_duplicates()  # by columns they come sorted, which saves sorting each row
            return counts.tocsr()

        counts = sparse.vstack([*map(counted, self._blocks_in(vocabulary))], format="csr")
        counts.data = counts.data.astype(float)
        return counts

    def _blocks_in(self, vocabulary: Sequence[str]) -> Iterator[Corpus]:
        known = self.corpus.positions
        lookup = np.full(len(known) + 1, -1, dtype=np.int32)
        lookup[[known.get(word, -1) for word in vocabulary]] = np.arange(len(vocabulary))
        return (_without_gaps(vocabulary, lookup[ids], bounds) for ids, bounds in self._blocks())

    def _blocks(self) -> Iterator[tuple[Ints, Ints]]:
        """The ids and bounds of these rows, some at a time, to keep working arrays small."""
        return map(self.corpus.gather, np.array_split(self.values, len(self) // _BLOCK + 1))


class Shelf:
    """What has been worked out from the texts of one `column`, whichever recipe asked."""

    def __init__(self, column: Column | None = None) -> None:
        self.column = column  # held so that no other column can have its id
        self.items = dict[Hashable, Any]()


_SHELVES = WeakValueDictionary[int, Shelf]()
_open: ContextVar[Mapping[str | None, Shelf] | None] = ContextVar("shelves", default=None)


def shelves_for(columns: Mapping[str, Column]) -> dict[str | None, Shelf]:
    """A shelf for each text column, shared with all who hold it; and under None, one for others."""
    texts = {name: column for name, column in columns.items() if column.is_nominal}
    shared = {name: _SHELVES.setdefault(id(c), Shelf(c)) for name, c in texts.items()}
    return dict([*shared.items(), (None, Shelf())])


@contextmanager
def remembering(shelves: Mapping[str | None, Shelf]) -> Iterator[None]:
    """Keep what `remembered` makes in the block."""
    token = _open.set(shelves)
    try:
        yield
    finally:
        _open.reset(token)


def remembered(name: str, key: Hashable, make: Callable[[], T]) -> T:
    """``make()``, or what it gave before for this column and `key`, while shelves are open."""
    if (shelves := _open.get()) is None:
        return make()
    items = shelves.get(name, shelves[None]).items
    return items[key] if key in items else items.setdefault(key, make())


class Cutter:
    """Cuts each distinct text once, with a function of some texts. Missing text has no tokens."""

    def __init__(self, cut: Callable[[list[str]], Iterable[Iterable[str]]]) -> None:
        self.cut = cut
        self.done: tuple[dict[str, int], Corpus] = {}, Corpus.of([[]])

    def __call__(self, column: Column) -> Tokens:
        places, corpus = self.done
        held = np.flatnonzero(column.counts())
        texts = [column.levels[code] for code in held.tolist()]
        if new := [text for text in texts if text not in places]:
            places = places | dict(zip(new, count(len(corpus))))
            corpus = Corpus.of(chain(corpus, self.cut(new)))
            self.done = places, corpus
        documents = np.zeros(len(column.levels) + 1, dtype=np.intp)
        documents[held] = [places[text] for text in texts]
        return Tokens.of(corpus, documents[column.values])
