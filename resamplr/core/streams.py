"""Random streams: R's Mersenne Twister with its rejection sampling, and NumPy's."""

import math
import numbers
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from resamplr.core.arrays import Floats, Ints, smallest
from resamplr.core.checks import is_number, shown, verb
from resamplr.core.errors import ArgumentError

__all__ = ["set_seed"]

Seed: TypeAlias = "int | np.random.Generator | Stream | None"
Numbers: TypeAlias = Any
"""Whole numbers: a list for a plain loop, or an array for a compiled one."""

_ONE_WORD = 1 << 15  # R takes 16 bits of a word, so a larger bound takes two words
_HASHED_ABOVE = 10_000_000
_BLOCK = 1 << 16
_COMPILED_ABOVE = 3_000_000
_SPARSEST = 1_000  # for a smaller part of a pool, laying the pool out is most of the work


class Stream(ABC):
    """A source of draws. Positions count from 0.

    `in_step` says that later draws must be the ones that R would make.
    """

    in_step = False

    def __init__(self, generator: np.random.Generator) -> None:
        self.generator = generator

    @abstractmethod
    def integers(self, n: int, size: int) -> Ints:
        """R's ``sample.int(n, size, replace = TRUE)``."""

    @abstractmethod
    def sample(self, n: int, size: int) -> Ints:
        """R's ``sample.int(n, size)``."""

    @abstractmethod
    def uniform(self, size: int) -> Floats:
        """R's ``runif(size)``."""

    @abstractmethod
    def entropy(self) -> int:
        """A seed for the randomness inside models."""

    @abstractmethod
    def skip(self, n: int, size: int) -> None:
        """Pass over draws of `integers` that R makes and throws away, if `in_step`."""

    def expect(self, size: int) -> None:
        """Say that samples of about `size` positions in all are coming, to be drawn quickly."""
        return

    def offshoot(self) -> np.random.Generator:
        """A NumPy generator seeded by one draw, for randomness that R has no rule for."""
        return np.random.default_rng(self.integers(2**31 - 1, 1))

    def shuffle(self, values: Ints) -> Ints:
        """R's ``sample(values)``."""
        return values[self.sample(len(values), len(values))]

    def deal(self, v: int, size: int, start: int = 0) -> Ints:
        """`size` of the folds below `v`, taken in turn from `start` on and then shuffled."""
        folds = smallest((np.arange(min(v, size)) + start) % v, v)
        return self.shuffle(np.tile(folds, size // v + 1)[:size])

    def mark(self) -> "Mark":
        """The present state, from which the coming draws can be made again."""
        return Mark(
            type(self), type(self.generator.bit_generator), self.generator.bit_generator.state
        )


class Mark:
    """A place in a stream."""

    def __init__(self, stream: type[Stream], engine: type[Any], state: Any) -> None:
        self.stream, self.engine, self.state = stream, engine, state

    def resume(self) -> Stream:
        """A stream of its own that goes on from here."""
        engine = self.engine(0)
        engine.state = self.state
        return self.stream(np.random.Generator(engine))


class NumpyStream(Stream):
    """Draws from a NumPy generator."""

    def integers(self, n: int, size: int) -> Ints:
        return self.generator.integers(n, size=size, dtype=np.int32)

    def sample(self, n: int, size: int) -> Ints:
        return self.generator.choice(n, size, replace=False)

    def skip(self, n: int, size: int) -> None:
        return

    def shuffle(self, values: Ints) -> Ints:
        shuffled = values.astype(np.intp)  # NumPy swaps whole machine words most quickly
        self.generator.shuffle(shuffled)
        return shuffled.astype(values.dtype, copy=False)

    def deal(self, v: int, size: int, start: int = 0) -> Ints:
        """Independent draws, but for a few random places that make up each fold's count.

        No place is favoured, so every arrangement is as likely as it is under a shuffle.
        """
        spare = 5 * math.isqrt(size * v)
        if 4 * spare > size or v >= 2**16:
            return super().deal(v, size, start)
        folds = smallest(self.generator.integers(v, size=size, dtype=np.uint16), v)
        places = self.sample(size, spare)
        owed = size // v + ((np.arange(v) - start) % v < size % v)
        owed += np.bincount(folds[places], minlength=v) - np.bincount(folds, minlength=v)
        if owed.min() < 0:
            return self.deal(v, size, start)
        folds[places] = np.repeat(np.arange(v), owed)
        return folds

    def uniform(self, size: int) -> Floats:
        return self.generator.random(size)

    def entropy(self) -> int:
        return int(self.generator.integers(2**63))


class RStream(Stream):
    """R's default stream. No draw takes more words than R's, so later draws stay in step."""

    @classmethod
    def seeded(cls, seed: int) -> "RStream":
        """The stream after ``set.seed(seed)``."""
        words = []
        for _ in range(51 + 624):
            seed = (69069 * seed + 1) & 0xFFFFFFFF
            words.append(seed)
        state = {"key": np.array(words[51:], dtype=np.uint32), "pos": 624}
        engine = np.random.MT19937(0)
        engine.state = {"bit_generator": "MT19937", "state": state}  # type: ignore[typeddict-item]
        stream = cls(np.random.Generator(engine))
        stream.in_step = True
        return stream

    def uniform(self, size: int) -> Floats:
        return np.maximum(self._words(size) * 2.0**-32, 0.5 * 2.328306437080797e-10)

    def entropy(self) -> int:
        # Read without drawing: fitting a model must not move the rows of later splits.
        state = self.generator.bit_generator.state["state"]
        seeds = np.random.SeedSequence([*state["key"][:4].tolist(), state["pos"]])
        return int(seeds.generate_state(1, np.uint64)[0])

    def integers(self, n: int, size: int) -> Ints:
        drawn, done = np.empty(size, dtype=np.int32), 0
        while done < size:
            tries = self._tries(n, min(size - done, _BLOCK))
            kept = tries.compress(tries < n)
            drawn[done : done + len(kept)] = kept
            done += len(kept)
        return drawn

    def skip(self, n: int, size: int) -> None:
        while self.in_step and size > 0:
            size -= int(np.count_nonzero(self._tries(n, min(size, _BLOCK)) < n))

    def sample(self, n: int, size: int) -> Ints:
        if n > _HASHED_ABOVE and size <= n / 2:
            return self._sample_distinct(n, size)
        n, size = int(n), int(size)
        stop, left, blocks = n - size, n, []
        if _effort.repays_compiling(size) and n <= _SPARSEST * size:
            (pick, take), picks = _compiled(), np.empty(size, dtype=np.int32)
            self._pick_each(pick, picks, left, stop)
            return take(picks, np.arange(n, dtype=np.int32)).astype(np.intp)
        while left > max(stop, _ONE_WORD):
            blocks.append(self._pick_many(left, stop))
            left -= len(blocks[-1])
        rest = [0] * (left - stop)
        self._pick_each(lambda tries, *more: _pick(tries.tolist(), *more), rest, left, stop)
        if n <= 256:
            return np.array(_take(rest, list(range(n))), dtype=np.intp)
        return _resolve(np.concatenate([*blocks, np.fromiter(rest, np.int32, len(rest))]), n)

    def expect(self, size: int) -> None:
        _effort.expect(size)

    def _words(self, size: int) -> Ints:
        return self.generator.bit_generator.random_raw(size)

    def _pairs(self, size: int) -> Ints:
        """Two words in each number, the earlier in the high half: the quickest way to get them."""
        return self.generator.integers(2**64, size=size, dtype=np.uint64)

    def _tries(self, n: int, size: int) -> Ints:
        """Up to `size` candidates below the power of two that covers `n`."""
        mask = (1 << (int(n) - 1).bit_length()) - 1
        if n > _ONE_WORD:
            pairs = self._pairs(size)
            return (pairs >> 32 & (mask & 0xFFFF0000) | pairs >> 16 & 0xFFFF).astype(np.int32)
        if size < 1024:
            return (self._words(size) >> 16 & mask).astype(np.int32)
        pairs = self._pairs(size // 2)
        both = pairs << 16
        pairs >>= 48
        both |= pairs
        both &= mask << 32 | mask
        return both.astype("<u8", copy=False).view("<i4")

    def _pick_many(self, left: int, stop: int) -> Ints:
        """Picks from a pool that shrinks by one with each, while one power of two covers it."""
        floor = max(stop, 1 << ((int(left) - 1).bit_length() - 1))
        tries = self._tries(left, min(left - floor, _BLOCK, left // 8))
        kept = tries <= left - len(tries)
        unsure = np.flatnonzero(~kept & (tries < left))
        # These stand or fall by how many were kept before them: iterate to the fixed point.
        room = left - np.cumsum(kept)[unsure] - tries[unsure]
        guess = room > 0
        while not np.array_equal(guess, better := room > np.cumsum(guess) - guess):
            guess = better
        kept[unsure] = guess
        return tries.compress(kept)

    def _pick_each(self, pick: Callable[..., int], picks: Numbers, left: int, stop: int) -> None:
        """Fill the end of `picks` by the loop `pick`, which never gets more tries than it needs."""
        while left > stop:
            if left > _ONE_WORD:
                tries = self._tries(left, min(left - max(stop, _ONE_WORD), _BLOCK)).astype(np.int64)
            else:
                tries = self._words(left - stop).view(np.int64) >> 16
            left = pick(tries, picks, left, stop, (1 << (left - 1).bit_length()) - 1)

    def _sample_distinct(self, n: int, size: int) -> Ints:
        """Draw with replacement and skip repeats, as R does for a small part of a huge pool."""
        taken, parts = np.zeros(n, dtype=bool), [np.empty(0, dtype=np.int32)]
        while size:
            tries = self.integers(n, min(size, _BLOCK))
            tries = tries[np.sort(np.unique(tries, return_index=True)[1])]
            parts.append(tries[~taken[tries]])
            taken[tries] = True
            size -= len(parts[-1])
        return np.concatenate(parts)


def _pick(tries: Numbers, picks: Numbers, left: int, stop: int, mask: int) -> int:
    """Keep each try that falls in a pool which shrinks by one with each; give its last size."""
    end, half = len(picks) + stop, (mask + 1) >> 1
    for word in tries:
        picks[end - left] = pick = word & mask  # a try that fails is overwritten by the next
        if pick < left:
            left -= 1
        if left == half:
            mask, half = mask >> 1, half >> 1
    return left


def _take(picks: Numbers, pool: Numbers) -> Numbers:
    """Replace each pick by what it finds in the pool, whose end refills its slot."""
    last = len(pool) - 1
    for step in range(len(picks)):
        pick = picks[step]
        picks[step], pool[pick] = pool[pick], pool[last - step]
    return picks


@cache
def _compiled() -> tuple[Callable[..., int], Callable[[Ints, Ints], Ints]]:
    from resamplr.core.compiling import compiled

    return compiled(_pick), compiled(_take)


class _Effort:
    """How many positions this process has sampled from, or is about to.

    The loops give the same draws compiled or not. They are compiled once doing without would cost
    as much as loading Numba, so a small script never loads it.
    """

    def __init__(self) -> None:
        self.spent = self.expected = 0

    def expect(self, size: int) -> None:
        self.expected = max(self.expected, size // 4)

    def repays_compiling(self, size: int) -> bool:
        """Count a sample of `size`, and say how to draw it."""
        self.spent += min(size, _ONE_WORD) + size // 4  # whole arrays serve a large pool quickly
        return self.spent + self.expected > _COMPILED_ABOVE


_effort = _Effort()


def _resolve(picks: Ints, n: int) -> Ints:
    """`_take` from the positions below `n`, by whole arrays."""
    size = len(picks)
    keys = picks.astype(np.int64) << 32 | np.arange(size)
    keys.sort()
    slots, steps = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    again = slots[1:] == slots[:-1]
    # Step s moves the content of slot n - 1 - s, which the last step to pick that slot put there.
    source = np.arange(size, dtype=np.int32)
    last = np.flatnonzero(np.append(~again, True)[:size] & (slots >= n - size))
    active = n - 1 - slots[last]
    source[active] = steps[last]
    while len(active):
        parent = source[active]
        source[active] = grandparent = source[parent]
        active = active[parent != grandparent]
    later = np.flatnonzero(again)
    drawn = picks.astype(np.intp)
    drawn[steps[later + 1]] = n - 1 - source[steps[later]]
    return drawn


_seeded: WeakKeyDictionary[threading.Thread, Stream | None] = WeakKeyDictionary()
_lent: ContextVar[Stream | None] = ContextVar("stream", default=None)


@verb
def set_seed(seed: int | np.random.Generator | None) -> None:
    """R's ``set.seed``, for a stream that is private to this package.

    A thread that calls it has a stream of its own, and any other shares the main thread's.

    Parameters
    ----------
    seed : int, numpy.random.Generator or None
        An integer gives R's rows from here on. A generator gives NumPy's faster draws, and None
        goes back to unseeded ones.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.set_seed(123)
    >>> rs.initial_split(rs.datasets.penguins()).in_id[:3].tolist()
    [178, 13, 194]
    >>> rs.set_seed(None)
    """
    _seeded[threading.current_thread()] = None if seed is None else stream_for(seed)


@contextmanager
def lending(stream: Stream) -> Iterator[None]:
    """Make the calls inside a block that have no seed of their own draw from `stream`."""
    token = _lent.set(stream)
    try:
        yield
    finally:
        _lent.reset(token)


def stream_for(seed: Seed) -> Stream:
    """The stream that a call's `seed` argument asks for."""
    if seed is None:
        shared = _seeded.get(threading.current_thread(), _seeded.get(threading.main_thread()))
        return _lent.get() or shared or NumpyStream(np.random.default_rng())
    if isinstance(seed, Stream):
        return seed
    if isinstance(seed, np.random.Generator):
        return NumpyStream(seed)
    if (
        is_number(seed)
        and abs(seed) < 2**32
        and (isinstance(seed, numbers.Integral) or seed % 1 == 0)
    ):
        return RStream.seeded(int(seed))
    raise ArgumentError(
        f"`seed` must be a whole number of at most 32 bits or a numpy.random.Generator, "
        f"not {shown(seed)}."
    )


def seed_number(seed: object) -> int | None:
    """A call's `seed`, if it is a number that could be written down."""
    return int(seed) if isinstance(seed, int | float | np.integer | np.floating) else None


def split_seeds(seed: Seed, count: int) -> Ints:
    """A seed for the randomness inside each of `count` fits, fixed before any is run."""
    return np.random.default_rng(stream_for(seed).entropy()).integers(2**31, size=count)


def fit_seed(seed: Seed) -> int:
    """`split_seeds`, for a single fit."""
    return int(split_seeds(seed, 1)[0])
