"""Rotations, tidy frames and the spreadsheet."""

import pickle

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import resamplr as rs
from resamplr import ena
from tests.ena.shared import COHORTS, diary, fitted, matrix, model
from tests.helpers import assert_close, frame, quiet, reference

R = reference("ena")
ROTATIONS = [
    ena.svd_rotation(),
    ena.formula_rotation("y ~ Week", "y ~ Level + Week"),
    ena.means_rotation(COHORTS, ("Level", "Beginner", "Advanced"), ("Week", 1, 10), moderated=True),
    ena.lda_rotation("Level"),
    ena.multiclass_rotation("Level"),
    ena.topic_rotation("Struggle", "Insight"),
]


@pytest.mark.parametrize("convention", ["jl", "rena"])
@pytest.mark.parametrize("rotation", ROTATIONS, ids=repr)
def test_axes_are_orthonormal_and_predict_repeats_the_points(rotation, convention, backend):
    spec = model(rotation=rotation, convention=convention)
    units = spec.accumulate(diary(backend))

    fit = pickle.loads(pickle.dumps(spec.fit(units)))

    loadings = matrix(fit.edges())
    np.testing.assert_allclose(loadings.T @ loadings, np.eye(21), atol=1e-9)
    assert fit.axes()["variance_explained"].sum() == pytest.approx(1)
    np.testing.assert_allclose(
        matrix(fit.predict(units[5:9])), matrix(fit.points())[5:9], atol=1e-12
    )
    assert type(fit.nodes()) is type(fit.augment(units)) is type(units)
    assert "0x" not in repr(fit) + repr(spec) + fit._repr_html_()


@pytest.mark.parametrize("case", R["formulas"], ids=lambda case: case["formula"])
def test_formula_axes_are_the_coefficients_of_lm(case, backend):
    rotation = ena.formula_rotation(case["formula"], coefficient=case["coefficient"])

    fit = fitted(backend, kind="biplot", rotation=rotation)

    assert_close(fit.edges()["axis_1"], case["axis"])
    assert_close(matrix(fit.axes(), ["r2", "adj_r2"])[0], case["r2"])


def test_the_first_discriminant_is_that_of_mass():
    fit = fitted(kind="biplot", rotation=ena.lda_rotation("Level", ridge=1e-12))

    assert abs(fit.edges()["axis_1"] @ R["discriminant"]) == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("case", R["tests"], ids=lambda case: str(case["n"]))
def test_group_tests_are_those_of_r(case, backend):
    spec = model(kind="biplot")

    fit = spec.fit(spec.accumulate(diary(backend))[: case["n"]])

    tests = ["kruskal_h", "kruskal_p", "brown_forsythe_w", "brown_forsythe_p"]
    assert_close(matrix(fit.axes("Level", id=False), tests)[0], case["axes"])
    pairs = matrix(
        fit.compare_groups("Level", id=False), ["welch_t", "welch_df", "welch_p", "mann_whitney_p"]
    )
    assert_close(abs(pairs[1]), case["pair"])
    assert_close(
        np.diff(matrix(fit.groups("Level", id=False), ["conf.low", "conf.high"]))[0],
        [case["width"]],
    )


def test_rena_takes_pairs_one_after_another():
    rotation = ena.means_rotation(COHORTS, ("Level", "Beginner", "Advanced"))

    fit = fitted(rotation=rotation, convention="rena")

    first, second = matrix(fit.edges(axes=2)).T
    weights = fit.edges("Level").pivot_table("weight", "edge", "group", sort=False)
    gap = (weights["Advanced"] - weights["Beginner"]).to_numpy()
    gap = gap - gap @ first * first
    assert_close(second * np.sign(second @ gap), gap / np.linalg.norm(gap))


def test_units_that_lack_a_predictor_are_placed_but_do_not_turn_the_axis(backend):
    spec = model(rotation=ena.formula_rotation("y ~ Week"))
    units = spec.accumulate(diary())
    gappy = units.assign(Week=units["Week"].mask(units.index < 30))

    with pytest.warns(rs.ResamplrWarning, match="30 rows with missing values in 'Week'"):
        fit = spec.fit(frame(gappy, backend))

    assert len(fit.points()) == 240
    assert_close(fit.edges()["axis_1"], spec.fit(units[30:]).edges()["axis_1"])


def test_an_axis_that_repeats_another_is_left_out_with_a_note():
    with pytest.warns(rs.ResamplrWarning, match="nearly repeats"):
        fit = fitted(rotation=ena.formula_rotation("y ~ Week", "y ~ I(2 * Week)", "y ~ Cohort"))

    assert fit.axes()["term"].dropna().tolist() == ["Week", "CohortMentored"]


def test_digraph_nodes_sum_to_zero_and_few_units_give_few_axes():
    fit = fitted(kind="digraph", units="Writer")

    np.testing.assert_allclose(matrix(fit.nodes()).sum(axis=0), 0, atol=1e-9)
    assert len(fit.axes()) == 23


@pytest.mark.parametrize("normalize", ["sphere", "line", "none"])
def test_a_trained_rotation_places_units_as_predict_does(normalize, backend):
    spec = model(rotation=ena.means_rotation(COHORTS), normalize=normalize, empty="recenter")
    units = spec.accumulate(diary(backend))
    trained = spec.fit(units[:120])

    again = spec.update(rotation=ena.trained_rotation(trained)).fit(units[120:])

    np.testing.assert_allclose(matrix(again.points()), matrix(trained.predict(units[120:])))
    np.testing.assert_allclose(matrix(again.nodes()), matrix(trained.nodes()))
    assert (trained.axes()["circular"][0], again.axes()["circular"][0]) == (True, False)
    assert again.axes(id=False)["kruskal_p"][0] < 0.001


def test_a_trained_rotation_needs_comparable_networks():
    with pytest.raises(rs.ArgumentError, match="normalize='sphere', but this one has 'none'"):
        model(normalize="none", rotation=ena.trained_rotation(fitted()))


@pytest.mark.parametrize("kind", ["undirected", "digraph", "biplot", "codewise"])
def test_lines_are_refused_where_units_are_expected(kind, backend):
    spec, lines = model(kind=kind), diary(backend)

    for misuse in (
        spec.fit,
        fitted(kind=kind).predict,
        lambda d: rs.vfold_cv(d).fit_resamples(spec),
    ):
        with pytest.raises(rs.DataError, match="holds coded lines, but this needs units"):
            misuse(lines)


@pytest.mark.parametrize(
    ("rotation", "message"),
    [
        (ena.means_rotation(("Cohort", "Solo", "Paired")), "No unit to fit on has Cohort equal to"),
        (ena.formula_rotation("y ~ Line"), "leaves out a column that varies within a unit"),
        (ena.formula_rotation("y ~ 1"), "no coefficient after the intercept"),
        (ena.formula_rotation("y ~ Cohort", coefficient="Cohort"), "'CohortMentored'"),
        (ena.formula_rotation("y ~ Writer + Cohort", coefficient="CohortMentored"), "other terms"),
        (ena.lda_rotation("Levle"), "Did you mean 'Level'"),
        (ena.topic_rotation("Plan", "Hlep"), "Did you mean 'Help'"),
    ],
    ids=repr,
)
def test_a_rotation_that_cannot_be_made_says_why(rotation, message, backend):
    with pytest.raises(rs.ResamplrError, match=message):
        model(rotation=rotation).fit(model().accumulate(diary(backend)))


def test_units_without_variation_are_refused():
    units = model().accumulate(diary())

    with pytest.raises(rs.DataError, match="Only 0 of the 240 units have any edge"):
        model().fit(units.assign(**dict.fromkeys(model().columns, 0)))
    with pytest.raises(rs.DataError, match="the same network"):
        model().fit(units.assign(**dict.fromkeys(model().columns, 3)))


def sheets(path):
    return {sheet.title: list(sheet.iter_rows()) for sheet in openpyxl.load_workbook(path)}


def test_a_spreadsheet_keeps_text_as_text_and_the_transcript_out(tmp_path, backend):
    columns = {"Line": ["=1+1", "{=A1}", "007", "http://a.b"], "Said": ["secret"] * 4}
    codes = {"=A": [1, 1, 0, 1], "B": [1, 0, 1, 1], "C": [0, 1, 1, 1]}
    lines, spec = frame(columns | codes, backend), ena.ena_model(list(codes), "Line", window=1)
    with quiet():
        fit = spec.fit(spec.accumulate(lines))

    fit.to_xlsx(tmp_path / "bare.xlsx").to_xlsx(
        tmp_path / "full.xlsx", lines=lines, metadata="Said"
    )

    bare, full = sheets(tmp_path / "bare.xlsx"), sheets(tmp_path / "full.xlsx")
    cells = [cell for rows in bare.values() for row in rows for cell in row]
    assert list(bare) == ["settings", "axes", "nodes", "edges", "points", "counts"]
    assert not any(c.data_type == "f" or c.hyperlink or c.value == "secret" for c in cells)
    assert [row[0].value for row in bare["points"][1:]] == columns["Line"]
    assert_close([row[1].value for row in bare["points"][1:]], fit.points()["axis_1"])
    assert full["lines"][1][1].value == full["points"][1][1].value == "secret"


def test_text_too_long_for_a_cell_is_refused_before_writing(tmp_path):
    with pytest.raises(rs.DataError, match="'Said' has text longer"):
        fitted().to_xlsx(tmp_path / "a.xlsx", lines=frame({"Said": ["a" * 40_000]}, "pandas"))
    assert not list(tmp_path.iterdir())


def test_a_spreadsheet_keeps_local_times_and_their_zone(tmp_path, backend):
    times = pd.to_datetime(["2024-10-27 00:30", "2024-10-27 01:30", None], utc=True)
    lines = pd.DataFrame({"At": times.tz_convert("Europe/Paris")})

    fitted().to_xlsx(
        tmp_path / "a.xlsx", lines=pl.from_pandas(lines) if backend == "polars" else lines
    )

    assert [row[0].value for row in sheets(tmp_path / "a.xlsx")["lines"][1:]] == [
        "2024-10-27 02:30:00+02:00 Europe/Paris",
        "2024-10-27 02:30:00+01:00 Europe/Paris",
    ]
