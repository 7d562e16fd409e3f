"""Dealing whole groups, so that every part gets its share of the rows and of each stratum."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from resamplr.core.arrays import Floats, Ints, bounds_of, row_blocks, smallest
from resamplr.core.checks import Names
from resamplr.core.data.tables import Table
from resamplr.core.limits import LIMITS, check_limit
from resamplr.core.notes import note
from resamplr.core.streams import Stream
from resamplr.splits.plans import Chosen, Drawn, Draws, Folds, Plan, fits_in_memory
from resamplr.splits.rset import check_draws
from resamplr.splits.strata import RARE, Strata, find_strata, members_of
from resamplr.splits.units import Grouped, Groups, column_names, find_groups, groups_of

_MOST_TRADES = 3_000
_OFFERED, _WANTED = 48, 384


@dataclass(frozen=True, eq=False)
class Dealer:
    """Groups and the strata of their rows.

    Wherever rsample gives valid splits without pooling a class, the draws are rsample's.
    """

    groups: Groups
    strata: Strata | None = None

    @classmethod
    def create(
        cls, table: Table, group: Names, strata: Names | None, breaks: int, pool: float | None
    ) -> "Dealer":
        """From a scheme's arguments."""
        groups = find_groups(table, group)
        as_classes = strata is not None and _reads_as_text(table, groups, strata, pool)
        found = find_strata(table, strata, breaks, pool, as_classes=as_classes)
        if not (found and strata is not None) or pool is not None or as_classes:
            return cls(groups, found)
        # rsample refuses strata that vary inside a group, and takes constant numbers as classes.
        unlike_r = found.unlike_r or _reads_as_text(table, groups, strata, RARE)
        return cls(groups, replace(found, unlike_r=unlike_r and not cls(groups, found).mixed))

    @cached_property
    def profile(self) -> Ints:
        """How many rows each group has in each stratum, and then in all."""
        assert self.strata
        shape, sizes = (self.groups.count, self.strata.count + 1), self.groups.sizes
        what = f"The table of {shape[0]:,} groups by {shape[1] - 1:,} strata"
        check_limit("cells", math.prod(shape), what=what, fix="Stratify on fewer classes")
        counts = np.zeros(shape, dtype=np.min_scalar_type(sizes.max()))
        cells = self.groups.codes * np.intp(shape[1]) + self.strata.codes % shape[1]
        np.add.at(counts.reshape(-1), cells, counts.dtype.type(1))
        counts[:, -1] = sizes
        return counts

    @cached_property
    def _homes(self) -> tuple[Ints, bool]:
        """The stratum that each group has most of (or -1), and whether any group spans several."""
        assert self.strata
        codes, homes = self.strata.codes, np.full(self.groups.count, -1, dtype=np.int32)
        np.maximum.at(homes, self.groups.codes, codes.astype(np.int32))
        if ((codes == homes.take(self.groups.codes)) | (codes < 0)).all():
            return homes, False
        totals = np.maximum(self.profile.sum(axis=0), 1)
        for part in row_blocks(*self.profile.shape):
            homes[part] = (self.profile[part] / totals)[:, :-1].argmax(axis=1)
        return homes, True

    @property
    def mixed(self) -> bool:
        """Whether strata vary inside a group."""
        return self.strata is not None and self._homes[1]

    def members(self, stream: Stream) -> list[Ints]:
        """The groups of each stratum."""
        if self.strata is None:
            return [np.arange(self.groups.count)]
        homes, dealt = self._homes[0], self.strata.fill(stream)[self.groups.first]
        return members_of(np.where(homes < 0, dealt, homes), self.strata.count)

    def folds(self, members: list[Ints], v: int, balance: str, stream: Stream) -> Ints:
        """A fold for each row."""
        by_rows, labels = balance == "observations", smallest(np.zeros(self.groups.count), v)
        uneven = self.strata is not None and (self.strata.rare or min(map(len, members)) < v)
        if by_rows and not uneven and not self.mixed:
            for part in members:
                order = stream.shuffle(part)
                labels[order] = _fill_folds(self.groups.sizes[order], v, stream.in_step)
            labels = stream.deal(v, v)[groups_of(labels).codes]
        elif self.strata is None:
            labels = stream.deal(v, len(labels))
        else:
            turns = stream.shuffle(np.argsort([part[0] for part in members]))
            starts = bounds_of([len(members[k]) for k in turns])[np.argsort(turns)]
            for part, start in zip(members, starts, strict=True):
                labels[part] = stream.deal(v, len(part), start)
            if (self.mixed or by_rows) and v < self.groups.count:
                _even_out(labels, self.profile, np.full(v, 1 / v), stream, move=by_rows)
        return labels.take(self.groups.codes)

    def holdouts(self, prop: float, times: int, stream: Stream) -> Plan:
        """Groups drawn without replacement until they hold about `prop` of the rows."""
        check_draws(times, self.groups.count)
        members, count = self.members(stream), self.groups.count
        if not self.mixed and not (self.strata and self.strata.rare):
            plan = self._drawn(members, partial(_draw_share, prop), times, stream, replace=False)
            if all(len(plan.analysis(i)) < count for i in range(times)):
                return Grouped(plan, self.groups.codes)
        check_limit("cells", times * count // 8, what="These resamples", fix="Lower `times`")
        sides = [_carry_share(members, self.groups.sizes, prop, stream) for _ in range(times)]
        for labels in sides if self.mixed else ():
            _even_out(labels, self.profile, np.array([1 - prop, prop]), stream, move=True)
        return Grouped(Chosen(Folds(sides, 2), 2 * np.arange(times)), self.groups.codes)

    def bootstraps(self, times: int, stream: Stream) -> Plan:
        """Groups drawn with replacement until they hold about as many rows as the frame."""
        check_draws(times, self.groups.count)
        members = self.members(stream)
        spent = times * sum(_overdraw(self.groups.sizes[part]) for part in members)
        in_step = not self.mixed and not (self.strata and self.strata.rare)
        if in_step and stream.in_step and spent > LIMITS["cells"]:
            in_step = False
            note(
                f"These are sound bootstraps, but not R's rows: rsample would make {spent:,} draws "
                f"for them, nearly all unused, which is past the limit of {LIMITS['cells']:,}.\n"
                "Give a numpy.random.Generator as `seed`, or raise set_limits(cells=...)."
            )
        plan = self._drawn(members, partial(_draw_again, in_step), times, stream, replace=True)
        return Grouped(plan, self.groups.codes)

    def _drawn(
        self,
        members: list[Ints],
        draw: Callable[..., Ints],
        times: int,
        stream: Stream,
        *,
        replace: bool,
    ) -> Plan:
        count = self.groups.count
        keep = fits_in_memory(times * count, count)
        parts = [
            Draws(
                partial(draw, part, self.groups.sizes[part]), times, stream, bound=count, keep=keep
            )
            for part in members
        ]
        plan = Drawn(parts, times, count, replace=replace)
        if not stream.in_step:
            return plan
        # rsample lists the resamples by their first row, and then gives each a place at random.
        listed = np.argsort([plan.analysis(i).min() for i in range(times)], kind="stable")
        return Chosen(plan, listed[np.argsort(stream.sample(times, times))])


def _reads_as_text(table: Table, groups: Groups, strata: Names, pool: float | None) -> bool:
    """Whether numbers that are constant in each group are classes, as rsample takes them to be."""
    name, *others = column_names(table, strata, arg="strata")
    column = table.column(name)
    values = column.values[groups.first]
    if others or column.is_nominal or (pool is None and len(np.unique(values)) > 1 + 1 / RARE):
        return False
    constant = np.array_equal(values.take(groups.codes), column.values, equal_nan=True)
    if not constant or pool is not None:
        return constant
    return bool((column.as_factor().counts() / table.n >= RARE).all())


def _fill_folds(sizes: Ints, v: int, in_step: bool) -> list[int]:
    """Open each fold with a group, then put each further group where it most helps the balance."""
    labels = list(range(v))
    if in_step:  # rounding settles rsample's many ties, so the arithmetic has to be the same
        loads, total = sizes[:v].astype(float), sizes.sum()
        errors = np.abs(loads / total - 1 / v)
        for size in sizes[v:].tolist():
            after = np.abs((loads + size) / total - 1 / v)
            labels.append(fold := int((after - errors).argmin()))
            loads[fold] += size
            errors[fold] = after[fold]
        return labels
    heap = sorted(zip(sizes[:v].tolist(), labels, strict=True))
    for size in sizes[v:].tolist():
        labels.append(heapq.heapreplace(heap, (heap[0][0] + size, heap[0][1]))[1])
    return labels


def _nearest(reached: Floats, share: float) -> int:
    """How many groups, and at least one, bring their running share of the rows nearest `share`."""
    over = int(reached.searchsorted(share, side="right"))
    return over + (over == 0 or reached[over] - share <= share - reached[over - 1])


def _draw_share(prop: float, part: Ints, sizes: Ints, stream: Stream, _: int) -> Ints:
    order = stream.sample(len(part), len(part))
    return part[order[: _nearest(sizes[order].cumsum() / sizes.sum(), prop)]]


def _overdraw(sizes: Ints) -> int:
    """How many groups rsample draws for one bootstrap, of which it keeps the first few."""
    return math.ceil(len(sizes) * int(sizes.sum()) / int(sizes.min()))


def _draw_again(in_step: bool, part: Ints, sizes: Ints, stream: Stream, _: int) -> Ints:
    count, total, due = len(part), sizes.sum(), _overdraw(sizes)
    drawn = stream.integers(count, min(count + count // 4 + 16, due))
    while (reached := sizes[drawn].cumsum())[-1] <= total:
        more = min(count, due - len(drawn)) if len(drawn) < due else count
        drawn = np.append(drawn, stream.integers(count, more))
    if in_step:
        stream.skip(count, due - len(drawn))
    return part[drawn[: _nearest(reached / total, 1)]]


def _carry_share(members: list[Ints], sizes: Ints, prop: float, stream: Stream) -> Ints:
    """1 for the groups taken. Each stratum rounds up or down to make good the others' rounding."""
    rng, taken, owed = stream.offshoot(), np.zeros(len(sizes), dtype=np.uint8), 0.0
    for k in rng.permutation(len(members)):
        order = rng.permutation(members[k])
        reached = [0, *sizes[order].cumsum().tolist()]
        owed += prop * reached[-1]
        count = bisect_right(reached, prop * reached[-1]) - 1
        count += reached[count] < prop * reached[-1] and 2 * owed >= sum(reached[count : count + 2])
        taken[order[:count]] = 1
        owed -= reached[count]
    if taken.min() == taken.max():
        taken[rng.choice(np.flatnonzero(sizes == sizes.min()))] ^= 1
    return taken


def _even_out(labels: Ints, profile: Ints, shares: Floats, stream: Stream, *, move: bool) -> None:
    """Trade groups between parts, in place, while that lowers the chi-square of their counts.

    Groups are swapped; with `move`, one may also go for nothing in return.
    """
    rng, v, totals = stream.offshoot(), len(shares), profile.sum(axis=0)
    scale = np.maximum(totals, 1) ** -0.5
    excess = np.array([profile[labels == k].sum(axis=0) for k in range(v)]) - np.outer(
        shares, totals
    )
    excess *= scale
    blanks, idle = np.zeros((v * move, len(scale))), 0
    for step in range(_MOST_TRADES):
        if idle == v or (np.abs(excess) < 0.51 * scale).all():
            return
        home = step % v
        inside, outside = np.flatnonzero(labels == home), np.flatnonzero(labels != home)
        offered, wanted = _some(inside, _OFFERED, rng), _some(outside, _WANTED, rng)
        give = np.concatenate([profile[offered] * scale, blanks[:1]])
        take = np.concatenate([profile[wanted] * scale, blanks])
        away = np.append(labels[wanted], np.arange(len(blanks)))
        gap = excess[home] - excess[away]
        change = (take * (gap + take)).sum(axis=1) - give @ (gap + 2 * take).T
        change += np.square(give).sum(axis=1, keepdims=True)
        if move:  # no part may be left without a group
            sole = np.bincount(labels, minlength=v)[away] == 1
            change[-1, sole] = 0
            change[:, len(wanted) :] *= len(inside) > 1
        i, j = np.unravel_index(change.argmin(), change.shape)
        idle = 0 if change[i, j] < -1e-12 else idle + 1
        if not idle:
            excess[home] += take[j] - give[i]
            excess[away[j]] -= take[j] - give[i]
            labels[offered[i : i + 1]], labels[wanted[j : j + 1]] = away[j], home


def _some(values: Ints, most: int, rng: np.random.Generator) -> Ints:
    return rng.choice(values, min(len(values), most), replace=False)
