"""The random effects of a fit, term by term, and broom.mixed's rows for them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from resamplr.core.arrays import Floats
from resamplr.core.checks import plural, preview
from resamplr.core.data.frames import Values
from resamplr.core.notes import note
from resamplr.formula.design import Group
from resamplr.models.mixed.structure import Factor, Structure

Part: TypeAlias = dict[str, Any]
"""Some rows of `tidy`, with only the columns that apply to them."""

_LABELS = ("effect", "group", "level", "term")
_NUMBERS = ("estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high")


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """The `covariance` of the effects of `names` across a `group`, and each level's `modes`.

    It is the term at `position` in a design's groups.
    """

    position: int
    group: str
    levels: tuple[str, ...]
    names: tuple[str, ...]
    covariance: Floats
    modes: Floats
    singular: bool

    def contribution(self, rows: Group) -> Floats:
        """Its part of the linear predictor, which is 0 for a level that it never saw."""
        if (unseen := rows.codes < 0).any():
            note(
                f"{self.group} has levels that the fit never saw, in "
                f"{plural(int(unseen.sum()), 'row')}. They are predicted at the population level."
            )
        return np.where(unseen, 0, np.einsum("ij,ij->i", rows.x, self.modes[rows.codes]))

    def unseen_variance(self, rows: Group) -> Floats:
        """The variance of that part in a level that it never saw, and 0 in the others."""
        return np.einsum("ij,ij->i", rows.x @ self.covariance, rows.x) * (rows.codes < 0)


def _spans(structure: Structure) -> Iterator[tuple[int, int, Factor, slice]]:
    """Each term's position, its factor's number, that factor, and its columns there."""
    for i, factor in enumerate(structure.factors):
        start = 0
        for term in factor.terms:
            own = slice(start, start := start + len(term.names))
            yield structure.terms.index(term), i, factor, own


def roots(structure: Structure) -> dict[int, Floats]:
    """By position, the factor of each term's relative covariance, in the units of its columns."""
    return {
        position: factor.basis[own, own] @ structure.triangles[i][own, own]
        for position, i, factor, own in _spans(structure)
    }


def random_terms(structure: Structure, u: Floats, sigma: float) -> tuple[RandomTerm, ...]:
    """The terms at the structure's `theta`, those with the most levels first."""
    found, by_position = [], roots(structure)
    for position, i, factor, own in _spans(structure):
        term, root = structure.terms[position], by_position[position]
        triangle = structure.triangles[i][own, own]
        spherical = u[slice(*structure.starts[i : i + 2])].reshape(factor.levels, -1)
        modes, singular = spherical[factor.first, own] @ root.T, not triangle.diagonal().all()
        labels = position, term.name, term.levels, term.names
        found.append(RandomTerm(*labels, sigma**2 * root @ root.T, modes, singular))
    return tuple(sorted(found, key=lambda term: (-len(term.levels), term.position)))


def mode_errors(structure: Structure, sigma: float) -> dict[int, Floats]:
    """The conditional deviations of the modes at the latest factorisation, by term's position."""
    entries = structure.effect_covariances(structure.cholesky.inverse_entries())
    spans = {block.one: block.span for block in structure.blocks if block.one == block.other}
    found = {}
    for position, i, factor, own in _spans(structure):
        blocks = entries[spans[i]].reshape(factor.levels, factor.width, -1)[factor.first]
        variances = np.einsum("ab,lbc,ac->la", factor.basis[own], blocks, factor.basis[own])
        found[position] = sigma * np.sqrt(variances.clip(0))
    return found


def singular_text(terms: Sequence[RandomTerm]) -> str:
    """The note on a fit that has these singular terms."""
    return (
        f"The fit is singular: for {preview(dict.fromkeys(term.group for term in terms))}, a "
        "variance is 0 or the effects are perfectly correlated. The data cannot support so many "
        "random effects; take one out, or write || for |."
    )


def parameter_parts(
    terms: Sequence[RandomTerm], sigma: float | None, *, variances: bool
) -> Iterator[Part]:
    """Each term's deviations and then its correlations, or its variances and covariances.

    The residual's comes last, if there is a `sigma`.
    """
    seen = Counter[str]()
    single, double = ("var", "cov") if variances else ("sd", "cor")
    for term in terms:
        own, pairs = term.covariance.diagonal(), np.triu_indices(len(term.names), 1)
        between = term.covariance[pairs]
        if not variances:
            own = np.sqrt(own)
            with np.errstate(invalid="ignore"):
                between = (between / (own[pairs[0]] * own[pairs[1]])).clip(-1, 1)
        names = [f"{single}__{name}" for name in term.names]
        names += [f"{double}__{term.names[i]}.{term.names[j]}" for i, j in zip(*pairs, strict=True)]
        group = f"{term.group}.{seen[term.group]}" if seen[term.group] else term.group
        seen[term.group] += 1
        yield {"group": [group] * len(names), "term": names, "estimate": np.r_[own, between]}
    if sigma is not None:
        estimate = np.array([sigma**2 if variances else sigma])
        yield {"group": ["Residual"], "term": [f"{single}__Observation"], "estimate": estimate}


def level_part(term: RandomTerm, names: Sequence[str], estimates: Floats) -> Part:
    """The rows for a matrix of the term's levels by `names`."""
    return {
        "group": [term.group] * estimates.size,
        "level": list(term.levels) * len(names),
        "term": [name for name in names for _ in term.levels],
        "estimate": estimates.T.ravel(),
    }


def coefficient_parts(terms: Sequence[RandomTerm], fixed: dict[str, float]) -> Iterator[Part]:
    """For each level of each group, the fixed effects plus its own."""
    for group in dict.fromkeys(term.group for term in terms):
        own = [term for term in terms if term.group == group]
        only_random = [name for term in own for name in term.names if name not in fixed]
        totals = dict.fromkeys(only_random, 0.0) | fixed
        names, values = list(totals), np.tile(list(totals.values()), (len(own[0].levels), 1))
        for term in own:
            values[:, [names.index(name) for name in term.names]] += term.modes
        yield level_part(own[0], names, values)


def stacked(parts: Sequence[tuple[str, Part]]) -> dict[str, Values]:
    """One table from the parts of several effects, with gaps where a column does not apply."""
    tables = [{"effect": [effect] * len(part["term"]), **part} for effect, part in parts]
    columns: dict[str, Values] = {}
    for name in (*_LABELS, *_NUMBERS):
        if any(name in table for table in tables):
            gap = None if name in _LABELS else np.nan
            values = [v for own in tables for v in own.get(name, [gap] * len(own["term"]))]
            columns[name] = values if name in _LABELS else np.array(values)
    return columns
