"""The settings of an epistemic network model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from resamplr import ArgumentError
from resamplr.ena.counts.codes import as_names
from resamplr.ena.counts.counting import weighting_name
from resamplr.ena.counts.graphs import KINDS, Graph
from resamplr.ena.geometry.rotations import LdaRotation, Rotation
from resamplr.extend.arrays import Floats
from resamplr.extend.checks import (
    check_choice,
    check_count,
    check_flag,
    check_limit,
    is_number,
    preview,
    shown,
)
from resamplr.extend.models import Model, Tune
from resamplr.extend.verbs import Summary

CODE, CHORUS = ".code", ".chorus"
WINDOW_TAG = " [window "
_TUNABLE = ("window", "normalize", "empty", "rotation", "convention", "ridge")


@dataclass(frozen=True, eq=False, repr=False)
class EnaSettings(Model):
    """What `ena_model` was given, checked, and what follows from it for counts and fits.

    It is `tagged` once its window has been `tune()`: the names of its counts then carry the window.
    """

    codes: tuple[str, ...]
    units: tuple[str, ...]
    conversations: tuple[str, ...]
    window: float | str | None
    kind: str
    normalize: str
    empty: str | None
    rotation: Rotation
    convention: str | None
    forward: float
    weight_by: str | Callable[[Floats], Floats]
    mask: tuple[tuple[str, str], ...]
    trajectory: str | None
    echoes: bool
    choruses: bool
    tagged: bool = False

    def __post_init__(self) -> None:
        if fixed := [name for name in self.placeholders() if name not in _TUNABLE]:
            raise ArgumentError(
                f"`{fixed[0]}` cannot be tune(): it is settled when the units are accumulated.\n"
                f"Accumulate and resample once for each value. You can tune {preview(_TUNABLE)}."
            )
        tidied = {
            "codes": as_names(self.codes, arg="codes"),
            "units": as_names(self.units, arg="units"),
            "conversations": as_names(
                () if self.conversations is None else self.conversations, arg="conversations"
            ),
            "rotation": Rotation() if self.rotation is None else self.rotation,
            "mask": _pairs(self.mask),
            "tagged": self.tagged or isinstance(self.window, Tune),
        }
        self.__dict__.update(tidied)
        self._check_counting()
        if not isinstance(self.rotation, Rotation | Tune):
            raise ArgumentError(
                f"`rotation` must be a rotation, not {shown(self.rotation)}.\n"
                'Write, for example, rotation=ena.formula_rotation("y ~ 1 + Day").'
            )
        super().__post_init__()

    def check(self) -> None:
        check_choice(self.normalize, ("sphere", "line", "none"), arg="normalize")
        check_choice(self.geometry, ("jl", "rena"), arg="convention")
        check_choice(self.empty_rule, ("keep", "drop", "recenter"), arg="empty")
        if self.normalize == "line" and self.empty_rule == "keep":
            raise ArgumentError(
                'normalize="line" cannot keep empty units. Set `empty` to "drop" or "recenter".'
            )
        self._needs('convention="rena"', self.geometry == "rena", "undirected", "ordered")

    def _check_counting(self) -> None:
        if len(self.codes) < 3:
            raise ArgumentError(
                f"A network needs at least three codes, but `codes` is {list(self.codes)}."
            )
        if not self.units:
            raise ArgumentError("`units` must name at least one column, such as the speaker.")
        if both := [code for code in self.codes if code in (*self.units, *self.conversations)]:
            raise ArgumentError(
                f"{preview(both)} cannot be both a code and a key of units or conversations."
            )
        check_choice(self.kind, KINDS, arg="kind")
        k = len(self.codes)
        edges = k * k if self.graph.directed else k if self.graph.counts_codes else math.comb(k, 2)
        check_limit("columns", edges, what="The counts", fix="Use fewer codes")
        if not callable(self.weight_by):
            check_choice(self.weight_by, ("binary", "product", "sqrt"), arg="weight_by")
        if self.trajectory is not None:
            check_choice(self.trajectory, ("separate", "cumulative"), arg="trajectory")
            if not self.conversations or self.choruses:
                raise ArgumentError(
                    "`trajectory` needs `conversations` to step by, and no choruses."
                )
        if self.forward != math.inf:
            check_count(self.forward, arg="forward", minimum=0)
        self._needs("`forward`", self.forward > 0, "undirected")
        self._needs("`echoes`", check_flag(self.echoes, arg="echoes"), "digraph", "ordered")
        self._needs("`choruses`", check_flag(self.choruses, arg="choruses"), "codewise")
        self._needs("`mask`", bool(self.mask), "undirected", "digraph", "ordered")
        for pair in self.mask:
            self.graph.positions(pair, arg="mask")
        if isinstance(self.window, Tune):
            if self.choruses:
                raise ArgumentError("`window` cannot be tune() with choruses, which depend on it.")
        else:
            self._needs(
                'window="conversation"', self.span == "conversation", "undirected", "biplot"
            )

    def _needs(self, setting: str, used: bool, *kinds: str) -> None:
        if used and self.kind not in kinds:
            raise ArgumentError(
                f"{setting} does not apply to kind={self.kind!r}.\n"
                f"Leave it out, or set `kind` to one of: {preview(kinds)}."
            )

    @cached_property
    def graph(self) -> Graph:
        """The edges."""
        return Graph(self.codes, self.kind, self.echoes, self.mask)

    @property
    def span(self) -> float | str:
        """The window, with its default filled in."""
        window = self.window
        if window is None:
            return 1 if self.graph.counts_codes else math.inf
        if isinstance(window, str) and window == "conversation":
            return window
        if is_number(window) and (n := float(window)) >= 1 and (n == math.inf or n % 1 == 0):
            return n if n == math.inf else int(n)
        raise ArgumentError(
            f"`window` cannot be {shown(window)}.\n"
            'Give a whole number of lines from 1, math.inf or "conversation".'
        )

    @property
    def geometry(self) -> str:
        """`convention`, with its default filled in."""
        if self.convention is None:
            return "rena" if self.kind == "ordered" else "jl"
        return self.convention

    @property
    def empty_rule(self) -> str:
        """`empty`, with its default filled in."""
        if self.empty is None:
            return "recenter" if self.geometry == "rena" else "keep"
        return self.empty

    @property
    def line_keys(self) -> list[str]:
        """The columns that say whose a line is."""
        return list(dict.fromkeys(self.units + (self.conversations if self.trajectory else ())))

    @property
    def keys(self) -> list[str]:
        """The columns that tell the rows of a frame of units apart."""
        return self.line_keys + [CODE] * (self.kind == "codewise") + [CHORUS] * self.choruses

    @cached_property
    def columns(self) -> list[str]:
        """The columns of counts in a frame of units."""
        tag = f"{WINDOW_TAG}{self.span}]" if self.tagged else ""
        return [name + tag for name in self.graph.names]

    @cached_property
    def counting(self) -> tuple[str, str]:
        """What shapes the counts without showing in their names: what a line adds, and to whom."""
        windowed = self.kind != "biplot"
        lines = {
            "window": windowed and not self.tagged and self.span,
            "forward": self.forward and f"{self.forward:g}",
            "conversations": windowed and sorted(self.conversations),
            "weight_by": self.weight_by != "binary" and weighting_name(self.weight_by),
        }
        rows = {"units": sorted(self.keys), "trajectory": self.trajectory}
        return _written(lines), _written(rows)

    def settings(self) -> dict[str, Any]:
        settings = {name: value for name, value in super().settings().items() if name != "tagged"}
        if isinstance(self.rotation, LdaRotation):
            settings["ridge"] = self.rotation.ridge
        return settings

    def with_settings(self, settings: dict[str, Any]) -> Self:
        own = {name: value for name, value in settings.items() if name != "ridge"}
        if "ridge" in settings:
            rotation = own.get("rotation", self.rotation)
            if not isinstance(rotation, LdaRotation):
                raise ArgumentError(f"`ridge` belongs to lda_rotation(), not {rotation!r}.")
            own["rotation"] = replace(rotation, ridge=settings["ridge"])
        return replace(self, **own)

    def title(self) -> str:
        return f"Epistemic network model ({self.kind})"

    def described(self) -> dict[str, str]:
        """The settings in use, as text."""
        settings = self.settings() | {"empty": self.empty_rule, "convention": self.geometry}
        if not isinstance(self.window, Tune):
            settings["window"] = self.span
        if callable(self.weight_by):
            settings["weight_by"] = weighting_name(self.weight_by)
        return {
            name: ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
            for name, value in settings.items()
            if value and name not in ("kind", "ridge")
        }

    def _summary(self) -> Summary:
        described = self.described()
        return Summary(
            self.title(), {"setting": list(described), "value": list(described.values())}
        )


def _written(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items() if value)


def _pairs(mask: object) -> tuple[tuple[str, str], ...]:
    pairs = () if mask is None else mask
    if isinstance(pairs, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
    ):
        return tuple((str(a), str(b)) for a, b in pairs)
    raise ArgumentError(
        f'`mask` must list pairs of codes to leave out, such as [("A", "B")], not {shown(mask)}.'
    )
