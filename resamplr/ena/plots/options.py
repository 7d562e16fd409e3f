"""The controls that every network plot takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TypedDict

from matplotlib.colors import is_color_like

from resamplr import ArgumentError
from resamplr.ena.counts.codes import group_label
from resamplr.extend.checks import check_choice, check_number, preview, shown


class Controls(TypedDict, total=False):
    """See `plot_network`."""

    threshold: float
    edge_scale: float
    node_size: float
    node_scale: float
    labels: bool | Mapping[str, str]
    colors: str | Sequence[str] | Mapping[object, str]
    xlim: tuple[float, float]
    ylim: tuple[float, float]


@dataclass(frozen=True)
class Style:
    """The controls, checked and with their defaults."""

    threshold: float | None = None
    edge_scale: float = 1
    node_size: float = 1
    node_scale: float | None = None
    labels: bool | Mapping[str, str] = True
    colors: str | Sequence[str] | Mapping[object, str] | None = None
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None

    @classmethod
    def of(cls, controls: Controls) -> "Style":
        """From a plot's keywords."""
        for name in controls:
            check_choice(name, [item.name for item in fields(cls)], arg="control")
        return cls(**controls)

    def __post_init__(self) -> None:
        for name in ("threshold", "edge_scale", "node_size", "node_scale"):
            if (value := getattr(self, name)) is not None or name in ("edge_scale", "node_size"):
                check_number(value, arg=name, minimum=0 if name == "threshold" else 0.001)
        for name, ends in (("xlim", self.xlim), ("ylim", self.ylim)):
            if ends is not None and not (
                isinstance(ends, list | tuple)
                and len(ends) == 2
                and check_number(ends[0], arg=name) < check_number(ends[1], arg=name)
            ):
                raise ArgumentError(f"`{name}` must be a low and a high end, not {shown(ends)}.")
        if not isinstance(self.labels, bool | Mapping):
            raise ArgumentError(
                f"`labels` must be True, False or a dict by code, not {shown(self.labels)}."
            )

    def texts(self, codes: Sequence[str]) -> list[str]:
        """Each code's label."""
        given = self.labels if isinstance(self.labels, Mapping) else {}
        for code in given:
            check_choice(code, codes, arg="labels")
        return [str(given.get(code, code)) for code in codes]

    def palette(self, levels: Sequence[str]) -> list[str] | None:
        """A colour for each of some things, if the user chose any."""
        colors = self.colors
        if colors is None:
            return None
        if isinstance(colors, Mapping):
            named = {group_label(level): color for level, color in colors.items()}
            chosen = [named[level] for level in levels if level in named]
        else:
            chosen = list(colors) if isinstance(colors, list | tuple) else [colors]  # type: ignore[list-item]
        if len(chosen) < len(levels) or not all(map(is_color_like, chosen)):
            raise ArgumentError(
                f"`colors` must give a colour, such as 'navy' or '#0072B2', for each of "
                f"{preview(levels)}, but is {shown(colors)}."
            )
        return chosen[: len(levels)]
