"""Ordered networks, and the lines behind an edge."""

import os

import pytest

import resamplr as rs
from resamplr import ena
from tests.ena.shared import COHORTS, diary, fitted, matrix, model
from tests.helpers import assert_close, frame

TALK = {
    "Who": ["x", "x", "y", "y"],
    "A": [1, 1, 1, 0],
    "B": [0, 0, 1, 0],
    "C": [0, 0, 0, 1],
}


def test_ordered_counts_follow_the_definition(backend):
    spec = ena.ena_model(list("ABC"), "Who", window=3, kind="ordered")

    units = spec.accumulate(frame(TALK, backend))

    x, y = ({e: units[e][k] for e in spec.columns if units[e][k]} for k in range(2))
    assert x == {"A -> A": 1}
    assert y == {"A -> A": 2, "A -> B": 2.5, "B -> A": 0.5, "A -> C": 2, "B -> C": 1}


@pytest.mark.skipif(not os.environ.get("RESAMPLR_DATA"), reason="RESAMPLR_DATA is not set")
def test_an_ordered_model_is_that_of_the_ona_package(backend):
    # From ona 0.1.2, as recorded in rENA's wasm/test/fixtures/ona-model-rs.json.
    lines = rs.datasets.fetch("rs_data", backend=backend)
    keys = ["Condition", "UserName"], ["Condition", "GroupName"]
    spec = ena.ena_model(list(lines.columns[-6:]), *keys, 4, kind="ordered")
    means = spec.update(rotation=ena.means_rotation(("Condition", "FirstGame", "SecondGame")))

    svd, fit = (own.fit(spec.accumulate(lines)) for own in (spec, means))

    assert_close(matrix(svd.axes(), ["variance_explained"])[:2, 0], [0.22879275, 0.19081496])
    assert_close(matrix(fit.axes(), ["variance_explained"])[:2, 0], [0.14599367, 0.21895048])
    assert_close(matrix(fit.points(axes=2))[0], [0.008220559, -0.104920092])
    nodes = [-0.15753761, -1.56665285, 1.73406701, -0.30052727, 0.66249323, -1.08714532]
    assert_close(matrix(fit.nodes(axes=1))[:, 0], nodes)


def test_an_ordered_model_can_be_resampled():
    spec = model(kind="ordered", rotation=ena.means_rotation(COHORTS))
    folds = rs.group_vfold_cv(spec.accumulate(diary()), "Writer", v=3, strata="Cohort", seed=1)

    results = folds.fit_resamples(spec, metrics=ena.group_separation)

    assert results.collect_metrics()["mean"].item() > 0.7


@pytest.mark.parametrize(
    ("settings", "edge"),
    [
        ({}, "Struggle & Help"),
        ({"window": 4, "forward": 2, "conversations": "Week"}, "Struggle & Help"),
        ({"window": "conversation"}, "Struggle & Help"),
        ({"weight_by": "sqrt"}, "Struggle & Help"),
        ({"kind": "digraph"}, "Help -> Struggle"),
        ({"kind": "digraph", "echoes": True}, "Help -> Help"),
        ({"kind": "ordered"}, "Help -> Struggle"),
        ({"kind": "ordered"}, "Help -> Help"),
        ({"kind": "biplot"}, "Help"),
    ],
)
def test_evidence_adds_up_to_the_counts(settings, edge, backend):
    lines, fit = diary(backend), fitted(backend, **settings)
    units = model(**settings).accumulate(diary())

    group = fit.evidence(lines, edge, group=("Cohort", "Solo"))
    unit = fit.evidence(lines, edge, unit={"Writer": "W03"}, context=True)

    assert type(group) is type(lines)
    assert group[".weight"].sum() == pytest.approx(units.query("Cohort == 'Solo'")[edge].sum())
    assert unit[".weight"].sum() == pytest.approx(units.query("Writer == 'W03'")[edge].sum())
    ends = matrix(group, [edge.split()[0], edge.split()[-1]])
    assert ends.any(axis=1).all()
    shown = diary().iloc[group[".row"].to_numpy()]
    assert list(shown["Week"]) == list(group["Week"])


def test_evidence_of_a_codewise_model_takes_the_ground_and_the_code():
    spec = model(kind="codewise", units="Writer")
    units = spec.accumulate(diary())

    found = spec.fit(units).evidence(diary(), ("Help", "Plan"))

    assert found[".weight"].sum() == units[units[".code"] == "Help"]["Plan"].sum()


@pytest.mark.parametrize(("kind", "rows"), [("digraph", [2, 3]), ("ordered", [1, 2, 3])])
def test_a_response_comes_with_the_ground_that_it_answers(kind, rows):
    lines, spec = frame(TALK, "pandas"), ena.ena_model(list("ABC"), "Who", window=3, kind=kind)
    fit = spec.fit(spec.accumulate(lines).assign(**{"B -> C": [5, 1]}))

    found = fit.evidence(lines, ("A", "C"), unit="y")

    assert list(found[".row"]) == rows
    assert list(found[".role"]) == ["ground"] * (len(rows) - 1) + ["response"]
    assert not len(fit.evidence(lines, ("C", "A")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edge": ("Plan", "Hlep")}, "Help"),
        ({"edge": ("Plan", "Plan")}, "has no edge"),
        ({"unit": "W01"}, "a value for each of"),
        ({"unit": ("W99", 1)}, "W99"),
        ({"group": "Solo"}, r"group=\(column"),
        ({"lines": diary()[:50]}, "no line of the unit"),
    ],
)
def test_evidence_refuses_what_is_not_in_the_model(options, message):
    with pytest.raises(rs.ResamplrError, match=message):
        fitted().evidence(**{"lines": diary(), "edge": ("Plan", "Help")} | options)
