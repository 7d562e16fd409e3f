"""C() and its contrasts, and formulaic's way of naming and combining the columns of factors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from resamplr.core.arrays import Bools, Ints
from resamplr.core.checks import preview, shown
from resamplr.core.data.columns import Column, Kind
from resamplr.core.errors import FormulaError
from resamplr.core.limits import check_limit
from resamplr.formula.contrasts import Coding, Part
from resamplr.formula.functions.bases import MAX_DEGREE
from resamplr.formula.functions.registry import define
from resamplr.formula.functions.values import Value, column_of, labels_of, scalar
from resamplr.formula.nodes import Node

if TYPE_CHECKING:
    from resamplr.formula.terms import Terms

_OPTIONS = {
    "treatment": ("base",),
    "SAS": ("base",),
    "sum": (),
    "helmert": ("reverse", "scale"),
    "diff": ("backward",),
    "poly": ("scores",),
}
_SPELLINGS = {
    spelling: scheme
    for scheme in _OPTIONS
    for spelling in (scheme, scheme.title(), f"contr.{scheme}")
}


@dataclass(frozen=True, eq=False)
class Contrast:
    """A scheme, with formulaic's options. R gives a `count` of levels, and a base `position`."""

    scheme: str
    options: dict[str, Value] = field(default_factory=dict)
    count: int | None = None
    position: int | None = None


@dataclass(frozen=True, eq=False)
class Contrasted(Column):
    """What C() gives: a factor with its contrast, and the kind of column that it `was`."""

    contrast: Contrast | None = None
    was: Kind = "text"

    def take(self, rows: Ints | Bools | slice) -> "Contrasted":
        return replace(self, values=self.values[rows])


def _contrast(scheme: str, /, *args: Value, **options: Value) -> Contrast:
    options = {"base" if key == "reference" else key: value for key, value in options.items()}
    known = _OPTIONS[scheme]
    if len(args) > len(known) or options.keys() - set(known):
        raise FormulaError(f"it takes {preview(known) if known else 'no arguments'}")
    return Contrast(scheme, dict(zip(known, args, strict=False)) | options)


def _contrast_in_r(scheme: str, /, *args: Value, **options: Value) -> Contrast:
    """R's functions start with the number of levels, and then their base is a position."""
    if not args or isinstance(args[0], str | bool | list):
        return _contrast(scheme, *args, **options)
    contrast = replace(_contrast(scheme, *args[1:], **options), count=int(scalar(args[0], "n")))
    return _based(contrast, contrast.options.get("base"))


def _based(contrast: Contrast, base: Value) -> Contrast:
    if base is None:
        return contrast
    if "base" not in _OPTIONS[contrast.scheme]:
        raise FormulaError(f"{contrast.scheme} contrasts have no `base`")
    if isinstance(base, str):
        return replace(contrast, options={"base": base})
    return replace(contrast, position=int(scalar(base, "base")))


for _scheme in _OPTIONS:
    define(f"contr.{_scheme}")(partial(_contrast_in_r, _scheme))
    define(f"py.contr.{_scheme}", _scheme.title())(partial(_contrast, _scheme))


@define("C")
def _with_contrast(
    x: Value,
    contr: Value = None,
    *,
    contrasts: Value = None,
    levels: Value = None,
    base: Value = None,
) -> Value:
    column, chosen = column_of(x), contr or contrasts or (base and "treatment")
    if isinstance(chosen, str) and chosen in _SPELLINGS:
        chosen = Contrast(_SPELLINGS[chosen])
    if not isinstance(chosen, Contrast | None):
        known = preview([f"contr.{scheme}" for scheme in _OPTIONS], len(_OPTIONS))
        raise FormulaError(f"the contrast must be one of {known}, not {shown(chosen)}")
    factor, was = column.as_factor(), column.kind
    if levels is not None:
        factor = factor.recode(list(dict.fromkeys(labels_of(levels))))
        was = "factor" if column.is_nominal else was
    kind: Kind = "ordered" if factor.kind == "ordered" else "factor"
    contrast = chosen and _based(chosen, base)
    return Contrasted(
        factor.values, kind, factor.levels, factor.declared, contrast=contrast, was=was
    )


def coding_of(node: Node, column: Column) -> Coding | None:
    """A variable's coding, from its training rows; None if it stays a number."""
    if not column.is_nominal:  # to formulaic, True and False are numbers
        return None if node.python else Coding.of_variable(column)
    given = column if isinstance(column, Contrasted) else None
    contrast, was = (given.contrast, given.was) if given else (None, column.kind)
    if node.python and was == "text":
        column = column.recode(sorted(column.levels))
    coding = Coding.learn(column)
    if not (node.python or contrast):
        return coding
    levels = list(coding.levels)
    table, fields, pattern = None, levels[1:], "[T.{field}]"
    if contrast and len(levels) > 1:
        try:
            table, fields, pattern = _their_contrasts(contrast, levels)
        except ValueError as error:
            raise FormulaError(f"Cannot code {node.text[:200]}: {error}") from None
    if node.python:
        texts = {level: _as_python(level, was) for level in levels}
        reduced = [pattern.format(field=texts.get(name, name)) for name in fields]
        levels = [f"[{text}]" for text in texts.values()]
    else:
        reduced = _as_r(contrast or Contrast("treatment"), fields, levels)
    return replace(coding, ordered=False, contrasts=table, endings=(tuple(reduced), tuple(levels)))


def _their_contrasts(contrast: Contrast, levels: list[str]) -> tuple[np.ndarray, list[str], str]:
    """The matrix, a label for each of its columns, and the pattern that shows one in a name."""
    from formulaic.transforms import ContrastsRegistry

    options, count = dict(contrast.options), len(levels)
    check_limit("cells", 8 * count**2, what="These contrasts", fix="Use fewer levels")
    if contrast.count not in (None, count):
        raise ValueError(
            f"as in R, {contrast.count} is the number of levels, but there are {count}.\n"
            "Leave it out. To name the reference level, write contr.treatment(base=...)."
        )
    if contrast.scheme == "poly" and count > MAX_DEGREE + 1:
        raise ValueError(f"polynomial contrasts take at most {MAX_DEGREE + 1} levels.")
    if contrast.position is not None:
        options["base"] = dict(enumerate(levels, 1)).get(contrast.position, contrast.position)
    if "base" in options:
        options["base"] = "".join(labels_of(options["base"]))
        if options["base"] not in levels or not 0 < (contrast.position or 1) <= count:
            raise ValueError(f"the base {options['base']!r} is not among {preview(levels)}.")
    theirs = getattr(ContrastsRegistry, contrast.scheme)(**options)
    matrix = theirs.get_coding_matrix(levels)
    pattern = theirs.get_factor_format(levels).removeprefix("{name}")
    return matrix.to_numpy(float), list(matrix.columns), pattern


def _as_r(contrast: Contrast, fields: list[str], levels: list[str]) -> list[str]:
    if contrast.scheme in ("sum", "helmert", "diff"):
        return [str(j + 1) for j in range(len(fields))]
    if contrast.count and contrast.scheme != "poly":
        return [str(levels.index(name) + 1) for name in fields]
    return fields


def _as_python(level: str, was: Kind) -> str:
    return level.title() if was == "logical" else repr(float(level)) if was == "number" else level


def spanning_parts(
    terms: "Terms", codings: Sequence[Coding | None]
) -> tuple[tuple[Part, ...], ...]:
    """formulaic's rule: a term adds just the products that earlier terms do not span.

    So it may become several products, where R gives one and leaves some of its columns aliased.
    """
    spanned: set[frozenset[Part]] = {frozenset()} if terms.intercept else set()
    chosen: list[tuple[Part, ...]] = []
    for term in terms.terms:
        choices = [[(i, False), None] if codings[i] else [(i, False)] for i in term]
        count = 2 ** sum(len(choice) > 1 for choice in choices)
        check_limit("terms", 10 * count, what="This interaction", fix="Cross fewer factors")
        pieces = [tuple(part for part in parts if part) for parts in product(*choices)]
        chosen += _merged([p for p in pieces if frozenset(p) not in spanned], codings)
        spanned.update(map(frozenset, pieces))
    return tuple(chosen)


def _merged(
    pieces: list[tuple[Part, ...]], codings: Sequence[Coding | None]
) -> list[tuple[Part, ...]]:
    """A product with a factor's contrasts, and the same without it, are one with all its levels."""
    kept: list[tuple[Part, ...]] = []
    for piece in sorted(pieces, key=len):
        for other in kept:
            extra = set(piece) - set(other)
            if len(piece) == len(other) + 1 and len(extra) == 1:
                i, full = extra.pop()
                if codings[i] and not full:
                    joined = tuple((j, whole or j == i) for j, whole in piece)
                    kept = _merged([*(p for p in kept if p != other), joined], codings)
                    break
        else:
            kept.append(piece)
    return kept
