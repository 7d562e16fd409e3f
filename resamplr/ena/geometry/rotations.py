"""Rotations: the ways to choose a model's leading axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, ClassVar, NamedTuple

import numpy as np

from resamplr import ArgumentError, DataError, FormulaError, ModelError, note
from resamplr.ena.counts.codes import as_names, group_label
from resamplr.ena.counts.graphs import Graph
from resamplr.ena.geometry.guides import Guide, check_variable, group_means, read_groups
from resamplr.ena.geometry.space import lengths, principal, unit_rows
from resamplr.extend.arrays import Floats, Ints
from resamplr.extend.checks import (
    check_choice,
    check_flag,
    check_number,
    check_text,
    note_twins,
    preview,
    shown,
)
from resamplr.extend.frames import Column, Table
from resamplr.extend.models import BUILT_IN_NAMES, FormulaEncoder, Tune, as_formula, parse_formula
from resamplr.extend.verbs import Chainable, Summary, verb

Reader = Callable[[Ints], list[Guide]]
"""Gives the guides of some rows of a table."""

_LEAST_LEFT = 0.05


class Networks(NamedTuple):
    """What a rotation sees: the units' networks `x` and the `nodes`, a column for each edge."""

    x: Floats
    nodes: Floats
    graph: Graph
    convention: str


@dataclass(frozen=True, repr=False)
class Rotation(Chainable):
    """A way to choose the leading axes. This one chooses none; see `svd_rotation` and its kin.

    Examples
    --------
    >>> import resamplr as rs
    >>> isinstance(rs.ena.lda_rotation("Level"), rs.ena.Rotation)
    True
    """

    name: ClassVar[str] = "svd"

    def variables(self) -> list[str]:
        """The metadata that it reads."""
        return []

    def reader(self, table: Table) -> Reader:
        """Bind to a table of units."""
        return _no_guides

    def directions(self, networks: Networks, guides: list[Guide]) -> Sequence[Floats] | Floats:
        """A direction among the edges for each guide, from the units' networks."""
        return [guide.slopes(networks.x) for guide in guides]

    def axes(self, networks: Networks, guides: list[Guide]) -> tuple[Floats, list[Guide]]:
        """The directions made orthonormal in order, and the guides of those that survive it."""
        axes, kept = np.empty((0, networks.x.shape[1])), []
        for guide, direction in zip(guides, self.directions(networks, guides), strict=False):
            if not direction.any():
                raise ModelError(
                    f"No edge changes with {guide.term}, so it gives no axis.\nChange the rotation."
                )
            left = unit_rows(direction)
            left = left - axes @ left @ axes
            if lengths(left) < _LEAST_LEFT:
                note(f"The axis for {guide.term} nearly repeats earlier axes, and is left out.")
            else:
                axes = np.vstack([axes, unit_rows(left)])
                kept.append(guide)
        return axes, kept

    def arguments(self) -> str:
        """The arguments of the call that made it."""
        return ""

    def _summary(self) -> Summary:
        return Summary(f"{self.name}_rotation({self.arguments()})")


@dataclass(frozen=True, repr=False)
class FormulaRotation(Rotation):
    """An axis for each pair of a formula and its coefficient; None is the default one."""

    name = "formula"
    wanted: tuple[tuple[str, str | None], ...]

    def variables(self) -> list[str]:
        names = (name for text, _ in self.wanted for name in parse_formula(text)[1].names())
        return [name for name in dict.fromkeys(names) if name not in BUILT_IN_NAMES]

    def reader(self, table: Table) -> Reader:
        for name in self.variables():
            check_variable(table, name, arg="rotation")
        encoders = {text: FormulaEncoder(text, table, outcome=False) for text, _ in self.wanted}
        if any(encoder.terms.offsets for encoder in encoders.values()):
            raise FormulaError("A rotation's formula cannot hold an offset. Leave it out.")
        return partial(self._guides, encoders)

    def _guides(self, encoders: dict[str, FormulaEncoder], rows: Ints) -> list[Guide]:
        learned = {text: encoder.learn(rows) for text, encoder in encoders.items()}
        guides = []
        for text, coefficient in self.wanted:
            blueprint, design = learned[text]
            if not (names := design.names[design.intercept :]):
                raise FormulaError(
                    f"{text!r} has no coefficient after the intercept on these units, so it gives "
                    "no axis.\nAdd a predictor that varies."
                )
            term = check_choice(coefficient or names[0], names, arg="coefficient")
            encode = partial(encoders[text].apply, blueprint)
            x = design.x if len(design.x) == len(rows) else encode(rows).x
            guides.append(Guide(term, x, design.names.index(term), encode))
        return guides

    def arguments(self) -> str:
        texts, coefficients = zip(*self.wanted, strict=True)
        named = f", coefficient={list(coefficients)}" if any(coefficients) else ""
        return ", ".join(map(repr, dict.fromkeys(texts) if len(set(texts)) == 1 else texts)) + named


@dataclass(frozen=True, repr=False)
class MeansRotation(Rotation):
    """An axis for each triple of a column, its control group and its treatment group."""

    name = "means"
    pairs: tuple[tuple[str, str, str], ...]
    moderated: bool

    def variables(self) -> list[str]:
        return [name for name, _, _ in self.pairs]

    def reader(self, table: Table) -> Reader:
        columns = [read_groups(table, name) for name in self.variables()]
        for column, name in zip(columns, self.variables(), strict=True):
            note_twins(column, name)  # a unit under another spelling is in neither group
        return partial(self._guides, columns)

    def _guides(self, columns: list[Column], rows: Ints) -> list[Guide]:
        sides, centred = [], []
        for (name, *levels), column in zip(self.pairs, columns, strict=True):
            side = column.take(rows).recode(levels)
            if not side.counts().all():
                raise DataError(
                    f"No unit to fit on has {name} equal to {levels[side.counts().argmin()]!r}.\n"
                    f"The groups with units are: {preview(column.take(rows).drop_unused().levels)}."
                )
            indicator = np.where(side.missing(), np.nan, side.values)
            sides.append(side)
            centred.append(indicator - np.nanmean(indicator))
        products = [a * b for a, b in combinations(centred, 2)] if self.moderated else []
        design = np.column_stack([np.ones(len(rows)), *centred, *products])
        return [
            Guide(f"{name}: {control} to {treatment}", design, k + 1, None, name, sides[k])
            for k, (name, control, treatment) in enumerate(self.pairs)
        ]

    def directions(self, networks: Networks, guides: list[Guide]) -> list[Floats]:
        if networks.convention == "rena" and not self.moderated:
            # Pairs taken one by one on projected data are the plain differences, orthogonalised.
            guides = [replace(g, design=_alone(g), coefficient=1) for g in guides]
        return [guide.slopes(networks.x) for guide in guides]

    def axes(self, networks: Networks, guides: list[Guide]) -> tuple[Floats, list[Guide]]:
        axes, kept = super().axes(networks, guides)
        if networks.convention != "rena":
            return axes, kept
        # rENA's axes come out of a QR decomposition, with edges in order of their second code.
        signs = np.sign(np.linalg.qr(axes.T[np.lexsort(networks.graph.ends)]).R.diagonal())
        for k in np.flatnonzero(signs < 0).tolist():
            control, treatment = kept[k].groups.levels  # type: ignore[union-attr]
            kept[k] = replace(kept[k], turned=f"{kept[k].variable}: {treatment} to {control}")
        return axes * signs[:, None], kept

    def arguments(self) -> str:
        return ", ".join(map(repr, self.pairs)) + (", moderated=True" if self.moderated else "")


@dataclass(frozen=True, repr=False)
class MulticlassRotation(Rotation):
    """The axes along which the means of some groups differ most."""

    name = "multiclass"
    group: str

    def variables(self) -> list[str]:
        return [self.group]

    def reader(self, table: Table) -> Reader:
        groups = read_groups(table, self.group)
        check_text(groups, self.group)
        return partial(self._guides, groups)

    def _guides(self, column: Column, rows: Ints) -> list[Guide]:
        groups = column.take(rows)
        sizes = groups.counts()
        count = np.count_nonzero(sizes)
        if count < 2 or count == sizes.sum():
            raise DataError(
                f"{self.group!r} puts {sizes.sum():,} units into {count:,} groups, so there is "
                "nothing to separate.\nUse a column with two or more groups of several units; "
                "for a number, use formula_rotation()."
            )
        if unused := [level for level, n in zip(groups.levels, sizes, strict=True) if not n]:
            note(f"Groups of {self.group!r} with no units to fit on: {preview(unused)}.")
        if gaps := len(rows) - sizes.sum():
            note(f"Left out of the rotation: {gaps:,} of the units, which lack {self.group!r}.")
        return [Guide(self.group, variable=self.group, groups=groups)] * (count - 1)

    def directions(self, networks: Networks, guides: list[Guide]) -> Floats:
        assert guides[0].groups is not None
        known = ~guides[0].groups.missing()
        x, groups = networks.x[known], guides[0].groups.take(known).drop_unused()
        means = group_means(x, groups)
        between = np.sqrt(groups.counts())[:, None] * (means - x.mean(axis=0))
        if np.vdot(between, between) <= 1e-20 * np.vdot(x, x):
            return np.zeros((1, x.shape[1]))
        found = self._separate(between, x - means[groups.values])[: len(guides)]
        return found * np.where(found @ (means[-1] - means[0]) < 0, -1, 1)[:, None]

    def _separate(self, between: Floats, within: Floats) -> Floats:
        return principal(between)[1]

    def arguments(self) -> str:
        return repr(self.group)


@dataclass(frozen=True, repr=False)
class LdaRotation(MulticlassRotation):
    """The axes along which some groups differ most, relative to their own spread."""

    name = "lda"
    ridge: float

    def __post_init__(self) -> None:
        if not isinstance(self.ridge, Tune):
            check_number(self.ridge, arg="ridge", minimum=1e-12)

    def _separate(self, between: Floats, within: Floats) -> Floats:
        total = float(np.vdot(between, between) + np.vdot(within, within))
        squares, basis = principal(within, total)
        if not len(squares):
            raise ModelError(
                f"The units within each group of {self.group!r} are all alike, so LDA is "
                "undefined.\nUse multiclass_rotation()."
            )
        shrink = 1 - np.sqrt(self.ridge / (squares / squares[0] + self.ridge))

        def whiten(rows: Floats) -> Floats:
            return rows - (rows @ basis.T * shrink) @ basis

        found = unit_rows(whiten(principal(whiten(between))[1]))
        share = (np.sum((between @ found[0]) ** 2) + np.sum((within @ found[0]) ** 2)) / total
        if share < 0.1 / len(squares):
            note(
                f"The first LDA axis holds only {100 * share:.2g}% of the variance, a sign of "
                "overfitting. Raise `ridge`, or use multiclass_rotation()."
            )
        return found

    def arguments(self) -> str:
        return f"{self.group!r}, ridge={self.ridge!r}"


@dataclass(frozen=True, repr=False)
class TopicRotation(Rotation):
    """An axis from some codes' nodes to others'."""

    name = "topic"
    left: tuple[str, ...]
    right: tuple[str, ...]

    def reader(self, table: Table) -> Reader:
        return self._guides

    def _guides(self, rows: Ints) -> list[Guide]:
        return [Guide(f"{' + '.join(self.left)} to {' + '.join(self.right)}")]

    def directions(self, networks: Networks, guides: list[Guide]) -> list[Floats]:
        left = networks.nodes[networks.graph.positions(self.left, arg="left_codes")]
        right = networks.nodes[networks.graph.positions(self.right, arg="right_codes")]
        return [right.mean(axis=0) - left.mean(axis=0)]

    def arguments(self) -> str:
        return f"{list(self.left)}, {list(self.right)}"


def _no_guides(rows: Ints) -> list[Guide]:
    return []


def _alone(guide: Guide) -> Floats:
    assert guide.design is not None
    return guide.design[:, [0, guide.coefficient]]


@verb
def svd_rotation() -> Rotation:
    """Take the axes of greatest variance. Each points so that its largest loading is positive.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ena.svd_rotation()
    svd_rotation()
    """
    return Rotation()


@verb
def formula_rotation(
    *formulas: str, coefficient: str | Sequence[str | None] | None = None
) -> Rotation:
    """Regress every edge on metadata, and take one coefficient, across edges, as an axis.

    Units that lack a predictor are left out of the regression, and are still placed.

    Parameters
    ----------
    *formulas : str
        R formulas such as ``"y ~ 1 + Day"``, whose left side stands for each edge.
    coefficient : str or list of str, optional
        By R's name for it; by default the first after the intercept. A list gives an axis for each
        entry: all from one formula, or one from each.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ena.formula_rotation("y ~ Week + Cohort", coefficient=["Week", "CohortMentored"])
    formula_rotation('y ~ Week + Cohort', coefficient=['Week', 'CohortMentored'])
    """
    formulas = tuple(map(as_formula, formulas))
    for text in formulas or [None]:
        if not isinstance(text, str):
            raise ArgumentError(f'Each formula must be text like "y ~ Day", not {shown(text)}.')
        if any(node.type == "dot" for node in parse_formula(text)[1].walk()):
            raise FormulaError(
                f"The dot in {text!r} would stand for the units' keys and counts too.\n"
                "Name the predictors."
            )
    names: list[Any] = list(coefficient) if isinstance(coefficient, list | tuple) else [coefficient]
    texts = formulas * len(names) if len(formulas) == 1 else formulas
    names = names * len(texts) if coefficient is None else names
    if not names or len(names) != len(texts) or not all(isinstance(n, str | None) for n in names):
        raise ArgumentError(
            f"`coefficient` needs a name such as 'Day' for each formula, not {shown(coefficient)}."
        )
    return FormulaRotation(tuple(zip(texts, names, strict=True)))


@verb
def means_rotation(*pairs: tuple[str, object, object], moderated: bool = False) -> Rotation:
    """Take the axis from a control group's mean to a treatment group's, for each of some pairs.

    Several pairs are estimated in one regression, on the units that are in a group of every pair.

    The control group lies on the negative side. Under ``convention="rena"`` each group lies where
    rENA puts it: there the first edge loads negatively, whichever group is named first. The `term`
    in `axes` always names the group on the negative side first.

    Parameters
    ----------
    *pairs : tuple
        Each is ``(column, control, treatment)``.
    moderated : bool, default False
        Also adjust for the products of the pairs' centred indicators.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ena.means_rotation(("Cohort", "Solo", "Mentored"))
    means_rotation(('Cohort', 'Solo', 'Mentored'))
    """
    triples = []
    for pair in pairs or [None]:
        texts = []
        if isinstance(pair, tuple | list):
            texts = [group_label(v) for v in pair]
        if len(texts) != 3 or texts[1] == texts[2]:
            raise ArgumentError(
                f"Each pair must be a column and two of its groups, not {shown(pair)}.\n"
                'Write, for example, means_rotation(("Cohort", "Solo", "Mentored")).'
            )
        triples.append((texts[0], texts[1], texts[2]))
    return MeansRotation(tuple(triples), check_flag(moderated, arg="moderated"))


@verb
def multiclass_rotation(group: str) -> Rotation:
    """Take the axes along which the groups' means differ most: one fewer than there are groups.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ena.multiclass_rotation("Level")
    multiclass_rotation('Level')
    """
    return MulticlassRotation(as_names([group], arg="group")[0])


@verb
def lda_rotation(group: str, *, ridge: float = 1e-6) -> Rotation:
    """Take the linear discriminants of some groups, made orthogonal.

    `ridge` times the largest eigenvalue of the scatter within groups is added to that scatter.
    Raise it, or make it `tune()`, when units are few beside edges.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ena.lda_rotation("Level", ridge=0.1)
    lda_rotation('Level', ridge=0.1)
    """
    return LdaRotation(as_names([group], arg="group")[0], ridge)


@verb
def topic_rotation(left_codes: str | Sequence[str], right_codes: str | Sequence[str]) -> Rotation:
    """Take the axis from the mean node of some codes to that of others.

    Examples
    --------
    >>> import resamplr as rs
    >>> rs.ena.topic_rotation("Struggle", ["Insight", "Practice"])
    topic_rotation(['Struggle'], ['Insight', 'Practice'])
    """
    left, right = as_names(left_codes, arg="left_codes"), as_names(right_codes, arg="right_codes")
    if not left or not right or set(left) == set(right):
        raise ArgumentError(
            f"Each side needs its own codes, but they are {list(left)} and {list(right)}."
        )
    return TopicRotation(left, right)
