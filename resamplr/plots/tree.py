"""A decision tree as a diagram."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import plotnine as p9

from resamplr.core.checks import check_count
from resamplr.plots.style import colours, plain, plot_data, theme

if TYPE_CHECKING:
    from resamplr.models.trees.tree import Tree

_MOST_TIPS = 16


def plot_tree(tree: "Tree", /, depth: int | None = None) -> p9.ggplot:
    """Draw a tree's splits and leaves, down to `depth`: by default as far as 16 boxes side by side.

    Examples
    --------
    >>> import resamplr as rs
    >>> fit = rs.decision_tree().fit("species ~ .", rs.datasets.penguins())
    >>> type(fit.autoplot(depth=1)).__name__
    'ggplot'
    """
    branches = list(tree.branches())
    if depth is None:
        splits = np.bincount([b.depth for b in branches if not tree.is_leaf(b.node)], minlength=1)
        depth = int((1 + splits.cumsum() <= _MOST_TIPS).sum())
    depth = check_count(depth, arg="depth")
    shown = [branch for branch in branches if branch.depth <= depth]
    nodes = [branch.node for branch in shown]
    tips = [b.node for b in shown if b.depth == depth or tree.is_leaf(b.node)]
    x = {node: float(place) for place, node in enumerate(tips)}
    for branch in reversed(shown[1:]):
        x[branch.parent] = x.get(branch.parent, 0) + x[branch.node] / 2
    across, down = np.array([x[node] for node in nodes]), -np.array([b.depth for b in shown], float)
    estimate, _ = tree.contents(nodes)
    labels = [
        f"{_wrapped(verdict)}\nn = {tree.size(node):,}"
        + "\n(splits further)" * (node in tips and not tree.is_leaf(node))
        for node, verdict in zip(nodes, tree.verdicts(nodes), strict=True)
    ]
    fill = [tree.classes[int(code)] for code in estimate] if tree.classes else estimate
    boxes = plot_data({"x": across, "y": down, "label": labels, "fill": fill})
    plot = p9.ggplot(boxes, p9.aes("x", "y"))
    if len(shown) > 1:
        edges = boxes.iloc[1:].assign(
            parent=[x[branch.parent] for branch in shown[1:]],
            fork=down[1:] + 0.72,
            above=down[1:] + 1,
            middle=down[1:] + 0.47,
            step=[plain(_wrapped(branch.step.text(3))) for branch in shown if branch.step],
        )
        for ends in (("parent", "above", "parent"), ("parent", "fork", "x"), ("x", "y", "x")):
            line = p9.aes(x=ends[0], y=ends[1], xend=ends[2], yend="fork")
            plot += p9.geom_segment(line, edges, color="#999999")
        plot += p9.geom_label(p9.aes(y="middle", label="step"), edges, size=7, label_size=0)
    scale = (
        colours(len(set(fill)), "color")
        if tree.classes
        else p9.scale_color_gradient(low="#0072B2", high="#D55E00")
    )
    return (
        plot
        + p9.geom_label(p9.aes(label="label", color="fill"), size=8, show_legend=False)
        + scale
        + p9.expand_limits(x=(-0.4, len(tips) - 0.6), y=(0.2, down.min() - 0.2))
        + theme(max(1.25 * len(tips), 4), 1.2 - 1.35 * down.min())
        + p9.theme(**dict.fromkeys(("axis_text", "axis_title", "panel_grid"), p9.element_blank()))
    )


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 20, max_lines=4, placeholder=" ...", break_long_words=False)
