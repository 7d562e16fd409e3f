"""Plots draw without warnings, and their labels stay apart."""

from itertools import combinations

import pandas as pd
import pytest

import resamplr as rs
from resamplr import ena
from tests.ena.shared import CODES, COHORTS, diary, fitted, model
from tests.helpers import render


@pytest.mark.parametrize(
    ("settings", "plot", "options"),
    [
        ({"rotation": ena.means_rotation(COHORTS)}, ena.plot_network, {"trajectory": "Week"}),
        ({"kind": "biplot"}, rs.autoplot, {"color": "Week", "axes": (2, 3)}),
        ({"kind": "digraph", "echoes": True}, ena.plot_groups, {"group": "Cohort"}),
        ({"units": "Writer"}, ena.plot_difference, {"group": "Writer", "levels": ["W02", "W01"]}),
        ({"convention": "rena"}, ena.plot_trends, {}),
    ],
)
def test_each_plot_draws(settings, plot, options):
    assert render(plot(fitted("polars", **settings), **options)).startswith(b"\x89PNG")


def test_units_can_be_coloured_by_date():
    units = model().accumulate(diary())
    dated = units.assign(Date=pd.to_datetime(7 * units["Week"], unit="D"))

    assert render(model().fit(dated).plot_network(color="Date")).startswith(b"\x89PNG")


def test_labels_of_crowded_nodes_stay_apart_and_stay_text():
    unused = dict.fromkeys(("$\\bad$", "<b>a & b</b>", "Never coded", "Nor this one", "Z"), 0)
    spec = model(codes=[*CODES, *unused])

    figure = spec.fit(spec.accumulate(diary().assign(**unused))).autoplot().draw()

    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == 12
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        (ena.plot_groups, {}, "has no groups"),
        (ena.plot_groups, {"group": "Writer"}, "Choose some groups with `levels`"),
        (ena.plot_network, {"axes": (1, 99)}, "two different axes of this model's 21"),
        (ena.plot_network, {"color": "Cohort"}, "give it as `group`"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(plot, options, message):
    with pytest.raises(rs.ResamplrError, match=message):
        plot(fitted(), **options)
