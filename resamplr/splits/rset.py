"""A set of splits of one frame."""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, wraps
from typing import Any, NamedTuple, cast, overload

import numpy as np

import resamplr
from resamplr.core.arrays import Bools, Ints, smallest
from resamplr.core.checks import F, plural, shown, verb
from resamplr.core.data.columns import Column
from resamplr.core.data.frames import Frame, FrameT
from resamplr.core.data.stacking import stack
from resamplr.core.errors import ArgumentError, DataError
from resamplr.core.interface.chaining import chained
from resamplr.core.interface.printing import SHOWN_ROWS, Summary
from resamplr.core.limits import check_limit
from resamplr.core.streams import seed_number
from resamplr.splits.ids import APPARENT, Labels
from resamplr.splits.plans import Chosen
from resamplr.splits.split import Positions, Split, evaluating, side_column
from resamplr.splits.ties import Along, Ties

__all__ = ["Rset"]


class Scheme(NamedTuple):
    """A public function that makes an rset, and what its splits follow."""

    make: Callable[..., "Rset"]
    along: Along


SCHEMES: dict[str, Scheme] = {}


class CalibrationVerbs:
    """What rsets share with results. Calls make these verbs, so mypy cannot follow them."""

    cal_validate_beta = chained(lambda: resamplr.cal_validate_beta)  # type: ignore[has-type]
    cal_validate_isotonic = chained(lambda: resamplr.cal_validate_isotonic)  # type: ignore[has-type]
    cal_validate_isotonic_boot = chained(lambda: resamplr.cal_validate_isotonic_boot)  # type: ignore[has-type]
    cal_validate_linear = chained(lambda: resamplr.cal_validate_linear)  # type: ignore[has-type]
    cal_validate_logistic = chained(lambda: resamplr.cal_validate_logistic)  # type: ignore[has-type]
    cal_validate_multinomial = chained(lambda: resamplr.cal_validate_multinomial)  # type: ignore[has-type]


@dataclass(frozen=True, eq=False, repr=False)
class Rset(Positions[FrameT], CalibrationVerbs):
    """Splits of one frame, with ids. It is a sequence of splits, and a scikit-learn splitter.

    Attributes
    ----------
    scheme, arguments
        The name of the function that made it, and that call's arguments besides `data` and `seed`.
    permuted : tuple of str
        The columns that `permutations` shuffles.
    inner_resamples : tuple of Rset
        From `nested_cv`, an rset for each split, with positions in the same frame.
    outer : Rset or None
        From `nested_cv`, the rset that `outside` gave.
    lag : int
        How many analysis rows each assessment frame starts with. They are never scored.
    uncut : Rset or None
        For a `validation_set`, the same split as positions in the frame with the testing rows.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.vfold_cv(rs.datasets.penguins(), v=3, seed=1)
    3-fold cross-validation
    splits     id
    <229/115>  Fold1
    <229/115>  Fold2
    <230/114>  Fold3
    """

    labels: dict[str, Labels]
    title: str
    scheme: str = "manual_rset"
    arguments: dict[str, Any] = field(default_factory=dict)
    permuted: tuple[str, ...] = ()
    inner_resamples: "tuple[Rset[FrameT], ...]" = ()
    outer: "Rset[FrameT] | None" = None
    lag: int = 0
    uncut: "Rset[FrameT] | None" = None

    reverse_splits = chained(lambda: resamplr.reverse_splits)
    reshuffle_rset = chained(lambda: resamplr.reshuffle_rset)
    fit_resamples = evaluating(lambda: resamplr.fit_resamples)
    tune_grid = evaluating(lambda: resamplr.tune_grid)
    tune_race_anova = evaluating(lambda: resamplr.tune_race_anova)
    tune_race_win_loss = evaluating(lambda: resamplr.tune_race_win_loss)
    tune_bayes = evaluating(lambda: resamplr.tune_bayes)
    tune_sim_anneal = evaluating(lambda: resamplr.tune_sim_anneal)
    int_pctl = chained(lambda: resamplr.int_pctl)
    int_t = chained(lambda: resamplr.int_t)
    int_bca = chained(lambda: resamplr.int_bca)
    permutation_test = chained(lambda: resamplr.permutation_test)
    optimism = chained(lambda: resamplr.optimism)
    map = map_splits = chained(lambda: resamplr.map_splits)

    def __len__(self) -> int:
        return len(self.plan)

    def __iter__(self) -> Iterator[Split[FrameT]]:
        return map(self._split, range(len(self)))

    @overload
    def __getitem__(self, key: int) -> Split[FrameT]: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | Ints) -> "Rset[FrameT]": ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            if not -(count := len(self)) <= key < count:
                raise IndexError(f"There is no split {key}: the {count} splits count from 0.")
            return self._split(int(key) % count)
        if isinstance(key, str) or not isinstance(key, slice | Iterable):
            raise ArgumentError(
                f"An rset is indexed by position, not by {shown(key)}. See .splits and .ids."
            )
        chosen = np.arange(len(self))[cast(Any, key)]
        labels = {name: replace(old, codes=old.codes[chosen]) for name, old in self.labels.items()}
        inner = tuple(self.inner_resamples[i] for i in chosen) if self.inner_resamples else ()
        return replace(self, plan=Chosen(self.plan, chosen), labels=labels, inner_resamples=inner)

    def _split(self, i: int) -> Split[FrameT]:
        ids = {name: labels.text(labels.codes.item(i)) for name, labels in self.labels.items()}
        return Split(
            self.table,
            self.plan,
            i,
            ids,
            permuted=self.permuted,
            lag=self.lag,
            remark=self.remark,
            ties=self.ties,
        )

    def __getstate__(self) -> dict[str, Any]:
        arguments = {name: _portable(value) for name, value in self.arguments.items()}
        return {**self.__dict__, "arguments": arguments}

    @property
    def splits(self) -> "Rset[FrameT]":
        """The splits, as a sequence: the rset itself."""
        return self

    @property
    def ids(self) -> FrameT:
        """A frame of each split's `id`, and its `id2` if there are repeats."""
        return self.table.frame(self.id_columns(np.arange(len(self))))

    def id_columns(self, splits: Ints) -> dict[str, Column]:
        """The ids of the given splits, as the first columns of a result."""
        return {name: labels.column(splits) for name, labels in self.labels.items()}

    def population(self) -> Ints:
        """The rows that were resampled: all, or for inner resamples the outer analysis rows."""
        return np.arange(self.table.n) if self.plan.part is None else self.plan.part.astype(np.intp)

    def is_apparent(self) -> Bools:
        """Which splits score on the very rows that they fit on."""
        labels = self.labels["id"]
        named = [*labels.named, APPARENT]
        return labels.codes == labels.count + named.index(APPARENT)

    def fingerprint(self) -> str:
        """A short text that is equal just for rsets whose splits hold the same rows."""
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        # Totals of a random number per row do not depend on how a plan stores its rows.
        lots = np.random.PCG64(self.table.n).random_raw(self.table.n)
        if self.permuted:
            sums = np.array([lots[split.in_id] @ (lots >> 1) for split in self])
        else:
            sums = self.plan.sums(lots)
        content = repr(sorted(self.permuted)).encode() + sums.tobytes()
        return hashlib.blake2b(content, digest_size=16).hexdigest()

    @verb
    def tidy(self, unique_ind: bool = True) -> FrameT:
        """Each row's position and side in each split.

        In nested resamples, an outer analysis row is listed for each inner split that uses it.
        """
        rsets = self.inner_resamples or (self,)
        sampled = [len(rsets[0][i].listing(unique_ind)[0]) for i in (0, -1) if len(self)]
        check_limit(
            "cells",
            3 * sum(map(len, rsets)) * sum(sampled) // 2,
            what="The tidy frame of this rset",
            fix="Take fewer splits, as in folds[:10]",
        )
        if not self.inner_resamples:
            return self.table.frame(self._listing(unique_ind))
        parts = []
        for i, inner in enumerate(self.inner_resamples):
            inside, held_out = inner._listing(unique_ind), np.sort(self[i].out_id)
            rows = inside.pop("Row")
            renamed = {f"inner_{name}": values for name, values in inside.items()}
            for side, (part, more) in enumerate([(rows, renamed), (held_out, {})]):
                same = np.zeros(len(part), dtype=np.int32)
                outer = {"Row": part, "Data": side_column(same + side), **self._tidy_ids(same + i)}
                parts.append({**outer, **more})
        return self.table.frame(stack(parts, [len(part["Row"]) for part in parts]))

    def _listing(self, unique_ind: bool) -> dict[str, Ints | Column]:
        listings = [split.listing(unique_ind) for split in self] or [(np.arange(0),) * 2]
        rows, sides = (np.concatenate(part) for part in zip(*listings, strict=True))
        order = np.argsort(smallest(sides * self.table.n + rows, 2 * self.table.n), kind="stable")
        splits = np.repeat(np.arange(len(listings)), [len(part) for part, _ in listings])[order]
        return {"Row": rows[order], "Data": side_column(sides[order]), **self._tidy_ids(splits)}

    def _tidy_ids(self, splits: Ints) -> dict[str, Column]:
        first = self.labels["id"].prefix
        folded = first == "Fold" or self.scheme == "group_vfold_cv"
        names = [first, "Fold"] if "id2" in self.labels else ["Fold" if folded else "Resample"]
        return dict(zip(names, self.id_columns(splits).values(), strict=True))

    def split(
        self, X: Frame = None, y: object = None, groups: object = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Each split's two arrays of positions, for scikit-learn's ``cv=``."""
        if self.permuted:
            raise ArgumentError(
                "Permutations shuffle columns, which row positions for `cv=` cannot express.\n"
                "Use permutation_test(), or map() with each split's analysis()."
            )
        rows = self.table.n if X is None else X.shape[0] if hasattr(X, "shape") else len(X)
        if self.uncut is not None and rows - self.uncut.table.n in (0, self.uncut.table.trimmed):
            return self.uncut.split()
        if rows - self.table.n not in (0, self.table.trimmed):
            raise DataError(
                f"These splits are of {self.table.n:,} rows, but `X` has {rows:,}.\n"
                "Make the splits from the very rows that `X` holds."
            )
        apparent = self.is_apparent()
        return self.plan.sides(np.flatnonzero(apparent == apparent.all()))

    def get_n_splits(self, X: Frame = None, y: object = None, groups: object = None) -> int:
        """How many splits `split` gives; it leaves out the apparent one, as summaries do."""
        return int((~self.is_apparent()).sum()) or len(self)

    def _summary(self) -> Summary:
        head = list(self[:SHOWN_ROWS])
        sizes = [f"<{len(split.in_id)}/{len(split.out_id)}>" for split in head]
        ids = {name: [split.ids[name] for split in head] for name in self.labels}
        inner = [plural(len(rset), "split") for rset in self.inner_resamples[:SHOWN_ROWS]]
        table = {"splits": sizes, **ids} | ({"inner_resamples": inner} if inner else {})
        return Summary(self.title, table, len(self), self.remark)


def check_folds(n: int, v: int, repeats: int) -> None:
    """Refuse more folds of `n` rows than could be kept."""
    check_resamples(v * repeats)
    check_limit("cells", repeats * n // 8, what="These folds", fix="Lower `repeats`")


def check_resamples(count: int) -> None:
    """Refuse an rset of absurdly many splits before any is drawn."""
    check_limit("resamples", count, what="This rset", fix="Ask for fewer")


def check_draws(times: int, n: int) -> None:
    """Refuse more draws of `n` rows than could be kept, even as states of the stream."""
    check_resamples(times)
    check_limit("cells", times * n // 64, what="These resamples", fix="Lower `times`")


def scheme(function: F, along: Along = None) -> F:
    """Mark a public function that makes an rset, which then records its name and arguments."""
    parameters = inspect.signature(function).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}

    @wraps(function)
    def recorded(*args: Any, **kwargs: Any) -> Rset:
        rset = function(*args, **kwargs)
        call = defaults | dict(zip(defaults, args, strict=False)) | kwargs
        arguments = {
            name: list(value) if isinstance(value, list) else value
            for name, value in call.items()
            if name not in ("data", "seed")
        }
        ties = Ties.of_scheme(along, arguments) if rset.ties == Ties() else rset.ties
        arguments, seed = arguments | rset.arguments, seed_number(call.get("seed"))
        return replace(rset, scheme=function.__name__, arguments=arguments, ties=ties, seed=seed)

    public = verb(cast(F, recorded))
    SCHEMES[function.__name__] = Scheme(public, along)
    return public


def scheme_along(along: Along) -> Callable[[F], F]:
    """`scheme`, for one that keeps neighbouring rows together; see `Ties`."""
    return partial(scheme, along=along)


def _portable(value: object) -> object:
    """A function that cannot be pickled is left behind: the rows are drawn already."""
    try:
        pickle.dumps(value if callable(value) else None)
    except (pickle.PicklingError, AttributeError, TypeError):
        return "a function that was lost in pickling"
    return value
