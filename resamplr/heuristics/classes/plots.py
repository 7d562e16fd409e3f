"""A fast-and-frugal tree as a diagram, and a tally as the classes at each count."""

import textwrap
from typing import Any

import numpy as np
import plotnine as p9

from resamplr import ModelError
from resamplr.extend.frames import Column
from resamplr.extend.plots import COLOURS, plain, plot_data, theme
from resamplr.heuristics.classes.rules import FrugalTree, Tallied


def plot_tree(tree: FrugalTree) -> p9.ggplot:
    """Questions run down the middle. The event's exits are on the right."""
    if not tree.questions:
        raise ModelError(f"There is no tree to draw. {tree.in_words()}")
    depth, counts, says = len(tree.questions), tree.counts[:-1], tree.says[:-1]
    rows, right = counts.sum(axis=1), np.where(says, *counts.T)
    level, side = np.array([k for k, _, _ in tree.branches()]), np.where(says, 1.0, -1.0)
    texts = [
        f"{_wrapped(tree.verdict(yes), 16)}\n{hit:,.6g} of {n:,.6g} right"
        for yes, hit, n in zip(says, right, rows, strict=True)
    ]
    exits = plot_data({"x": side, "y": -level - 0.62, "text": texts, "says": says})
    questions = [_wrapped(f"{question.text()}?", 26) for question in tree.questions]
    nodes = plot_data({"x": np.zeros(depth), "y": -np.arange(depth), "text": questions})
    onward = np.arange(depth - 1)
    links = plot_data(
        {
            "top": -np.append(level, onward),
            "x": np.append(side, 0 * onward),
            "y": -np.append(level + 0.62, onward + 1),
            "text": ["yes" if yes else "no" for yes in [*says, *~says[: depth - 1]]],
        }
    )
    scores = tree.glance(None)
    caption = (
        "On the training rows: sensitivity {sens:.0%}, specificity {spec:.0%}, "
        "{frugality:.2f} cues for each decision"
    )
    box: dict[str, Any] = {"label_padding": 0.55, "size": 9.5, "lineheight": 1.4}
    return (
        p9.ggplot(mapping=p9.aes("x", "y", label="text"))
        + p9.geom_segment(p9.aes(xend=0, yend="top"), links, color="#999999")
        + p9.geom_label(p9.aes("x / 2", "(y + top) / 2"), links, size=8.5, label_size=0)
        + p9.geom_label(data=nodes, fill="#F2F2F2", **box)
        + p9.geom_label(p9.aes(color="says"), exits, show_legend=False, **box)
        + p9.scale_color_manual(values={False: COLOURS[0], True: COLOURS[1]})
        + p9.expand_limits(x=(-1.4, 1.4), y=(0.15, 0.15 - depth))
        + p9.labs(title="Fast-and-frugal tree", caption=caption.format(**scores))
        + theme(6, 0.9 + 1.15 * depth)
        + p9.theme(**dict.fromkeys(("axis_text", "axis_title", "panel_grid"), p9.element_blank()))
    )


def plot_tally(rule: Tallied) -> p9.ggplot:
    """The training rows of each class at each count, and the line between the decisions."""
    halves, side = np.nonzero(rule.counts)
    names = (rule.verdict(True), rule.verdict(False))
    data = plot_data(
        {"x": halves / 2, "y": rule.counts[halves, side], "fill": Column(side, "factor", names)}
    )
    step = 0.5 if (halves % 2).any() else 1
    return (
        p9.ggplot(data, p9.aes("x", "y", fill="fill"))
        + p9.geom_col(width=0.85 * step)
        + p9.geom_vline(xintercept=np.ceil((~rule.says).sum() / 2) - step / 2)
        + p9.scale_fill_manual(values=[COLOURS[1], COLOURS[0]])
        + p9.scale_x_continuous(breaks=range(0, halves.max() // 2 + 1, halves.max() // 40 + 1))
        + p9.labs(x=plain(f"Cues that speak for {names[0]}"), y="Training rows", fill="Class")
        + p9.labs(title=plain(f"Right of the line, tallying decides {names[0]}"))
        + theme()
    )


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder=" ...")
