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


def layer_data(plot, geom):
    return [own.geom.data for own in plot.layers if type(own.geom).__name__ == geom]


@pytest.mark.parametrize("plot", [ena.plot_network, ena.plot_groups, ena.plot_difference])
def test_an_ordered_network_draws_with_every_control(plot):
    fit = fitted(kind="ordered", rotation=ena.means_rotation(COHORTS))
    controls = {"threshold": 0.02, "edge_scale": 2, "node_size": 0.8, "xlim": (-1, 1)}
    colors = {"Solo": "navy", "Mentored": "#AA0000"}

    drawn = plot(fit, labels={"Plan": "$plan$"}, colors=colors, **controls)

    assert render(drawn).startswith(b"\x89PNG")
    assert r"\$plan\$" in set(layer_data(drawn, "geom_label")[0]["label"])
    assert drawn.coordinates.limits.x == (-1, 1)
    assert render(plot(fit, labels=False, threshold=9)).startswith(b"\x89PNG")


def test_a_threshold_leaves_the_stronger_edges():
    fit = fitted()

    edges = layer_data(fit.plot_network(threshold=0.15, colors="teal"), "geom_polygon")[0]

    assert 0 < edges["shape"].nunique() == (fit.edges()["weight"] >= 0.15).sum()


def test_under_rena_the_units_fill_the_picture():
    fit = fitted(convention="rena", units="Writer")
    spread = fit.points()["axis_1"].max() - fit.points()["axis_1"].min()

    fitting, true = (fit.plot_network(**controls) for controls in ({}, {"node_scale": 1}))

    widths = [
        plot.coordinates.limits.x[1] - plot.coordinates.limits.x[0] for plot in (fitting, true)
    ]
    assert widths[0] < 2.5 * spread < widths[1]
    assert "times their coordinates" in fitting.labels.caption


@pytest.mark.parametrize(
    "controls",
    [{"treshold": 1}, {"xlim": (1, 0)}, {"colors": ["red"]}, {"labels": {"Plna": "x"}}],
)
def test_bad_controls_are_refused(controls):
    with pytest.raises(rs.ArgumentError, match="|".join(controls)):
        fitted().plot_groups("Cohort", **controls)
