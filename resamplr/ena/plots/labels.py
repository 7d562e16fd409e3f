"""Finding a place for each node's label."""

from collections.abc import Sequence

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from resamplr.extend.arrays import Floats

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_GAPS = np.array([0, 5, 12, 22, 36, 54, 80])


def place_labels(
    texts: Sequence[str], nodes: Floats, radii: Floats, size: float, bounds: Floats, ink: Floats
) -> tuple[Floats, Floats]:
    """Each label's centre, and the point of its box that is nearest its node. All is in points.

    Labels take, most crowded first, the nearest outward spot that covers no node or other label and
    lies inside the `bounds`, which are the panel's lower and upper corners. Where they can,
    they keep off the `ink`: points along the edges, each followed by its weight.
    """
    font = FontProperties(size=size)
    widths = [text_to_path.get_text_width_height_descent(t, font, False)[0] for t in texts]
    halves = np.column_stack([np.array(widths) / 2 + 2.5, np.full(len(texts), size / 2 + 2)])
    heading = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_GAPS), 1))
    gaps = np.repeat(_GAPS, len(_ANGLES))
    apart = np.linalg.norm(nodes[:, None] - nodes, axis=2)
    centres = np.full(nodes.shape, np.inf)
    for i in np.tile(np.argsort(-np.exp(-apart / 30).sum(axis=1), kind="stable"), 3):
        reach = (halves[i] / np.maximum(np.abs(heading), 1e-9)).min(axis=1)
        spots = nodes[i] + heading * (reach + radii[i] + 1.5 + gaps)[:, None]
        centres[i] = np.inf
        covered = _overlap(spots, halves[i], centres, halves)
        covered += _overlap(spots, halves[i], nodes, np.column_stack([radii, radii]) + 1)
        outside = np.maximum(bounds[0] - spots + halves[i], spots + halves[i] - bounds[1])
        away = nodes[i] - nodes.mean(axis=0)
        outward = heading @ away / max(float(np.linalg.norm(away)), 1e-9)
        cost = 20 * covered + 400 * outside.clip(0).sum(axis=1) + gaps - 4 * outward
        cost += (np.abs(spots[:, None] - ink[:, :2]) < halves[i] + 1).all(axis=2) @ ink[:, 2]
        centres[i] = spots[cost.argmin()]
    return centres, nodes.clip(centres - halves, centres + halves)


def _overlap(spots: Floats, half: Floats, centres: Floats, halves: Floats) -> Floats:
    """The area that a box at each spot shares with other boxes."""
    low = np.maximum((spots - half)[:, None], centres - halves)
    high = np.minimum((spots + half)[:, None], centres + halves)
    return (high - low).clip(0).prod(axis=2).sum(axis=1)
