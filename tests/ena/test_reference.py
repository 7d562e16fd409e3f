"""Published figures of EpistemicNetworkAnalysis.jl and rENA, and values from their definitions."""

import json
import math
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import resamplr as rs
from resamplr import ena
from tests.ena.shared import matrix, scores
from tests.helpers import frame

if not os.environ.get("RESAMPLR_DATA"):
    pytest.skip("RESAMPLR_DATA is not set", allow_module_level=True)
REFERENCE = json.loads(
    (Path(os.environ["RESAMPLR_DATA"]).parent / "reference" / "ena.json").read_text("utf-8")
)
pytestmark = pytest.mark.filterwarnings("ignore:Column 'Speaker' has levels that differ")


@cache
def lines_of(file, backend):
    lines = rs.datasets.fetch(file.removesuffix(".csv"))
    prepare = REFERENCE["prepare"].get(file, {})
    for name, groups in prepare.get("row_groups", {}).items():
        lines[name] = [level for level, (a, b) in groups.items() for _ in range(a, b + 1)]
    lines = frame(lines, backend)
    for name, codes in prepare.get("derive_any", {}).items():
        lines = ena.derive_any_code(lines, name, codes)
    return lines


def rotation_of(given):
    match given["kind"]:
        case "means":
            pairs = [(p["column"], p["control"], p["treatment"]) for p in given["pairs"]]
            return ena.means_rotation(*pairs, moderated=given["moderated"])
        case "formula":
            text = "y ~ 1 + " + " + ".join(given["predictors"])
            return ena.formula_rotation(text, coefficient=given["axes"])
        case "lda":
            return ena.lda_rotation(given["column"], ridge=given["ridge"])
        case "multiclass":
            return ena.multiclass_rotation(given["column"])
        case "topic":
            return ena.topic_rotation(given["control"], given["treatment"])
    return ena.svd_rotation()


def accumulated(given, backend):
    spec = ena.ena_model(
        given["codes"],
        given["units"],
        given["conversations"],
        given["window"] or math.inf,
        kind=given["model"],
        normalize=given["normalize"],
        empty=given["empty"],
        rotation=rotation_of(given["rotation"]),
        convention=given["node_placement"],
    )
    return spec, spec.accumulate(lines_of(given["data"], backend))


def row_of(table, keys, unit):
    return list(zip(*(table[key] for key in keys), strict=True)).index(tuple(unit))


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["id"])
def test_every_figure_of_a_case_agrees(case, backend):
    spec, units = accumulated(case["settings"], backend)
    fit, expected = spec.fit(units), dict(case["expected"])
    axes, table, edges = (
        fit.axes(id=False, circular_p=True),
        fit.points(),
        list(fit.edges()["edge"]),
    )
    points, nodes = matrix(table), matrix(fit.nodes())
    found = {name: axes[name] for name in axes.columns}
    found |= {name: fit.glance()[name] for name in ("n_units", "n_empty", "n_edges")}
    found["total_count"] = [matrix(units, edges).sum()]
    found["variance_percent"] = 100 * axes["variance_explained"]

    def check(name, actual, wanted):
        tolerance = case["tolerance"].get(name, case["tolerance"]["default"])
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=tolerance, err_msg=name)

    if published := expected.pop("nodes", None):
        wanted = np.array(list(published.values()))
        signs = np.sign((nodes[:, :2] * wanted).sum(axis=0))
        if case["settings"]["rotation"]["kind"] in ("means", "formula", "topic"):
            signs[0] = 1
        check("nodes", nodes[:, :2] * signs, wanted)
        check("mean_point", points.mean(axis=0)[:2] * signs, expected.pop("mean_point"))
        for unit in expected.pop("points"):
            check(
                "points", points[row_of(table, spec.keys, unit["unit"]), :2] * signs, unit["point"]
            )
    if sizes := expected.pop("abs_nodes", None):
        wanted = np.array(list(sizes.values()))
        check("abs_nodes", abs(nodes[:, : wanted.shape[1]]), wanted)
    for unit in expected.pop("units", []):
        counts = matrix(units, edges)[row_of(units, spec.keys, unit["unit"])]
        assert {e: n for e, n in zip(edges, counts, strict=True) if n} == unit["counts"]
        centred = points[row_of(table, spec.keys, unit["unit"])] - points.mean(axis=0)
        check("units", abs(centred[:3]), unit["abs_centered_point"])
    if "welch_t" in expected:
        groups, pairs = fit.groups(), fit.compare_groups(circular_p=True)
        found |= {f"group_{name}_axis1": groups[name] for name in ("mean", "median", "sd")}
        found |= {"group_n": groups["n"], "group_sd_axis2": groups["sd"][2:]}
        found |= {name: pairs[name] for name in pairs.columns}
        expected["cohens_d"] *= np.sign(expected["welch_t"])  # rENA gives only its size
        found["mann_whitney_exact_p"] = pairs["mann_whitney_p"]
    for name, wanted in expected.items():
        check(name, list(found[name])[: np.size(wanted)], wanted)


@pytest.mark.parametrize("table", REFERENCE["toy_counts"]["tables"])
def test_toy_counts(table, backend):
    kind = {"undirected": "undirected", "count": "biplot"}.get(table["edge_kind"], "digraph")
    echoes = table["edge_kind"] == "echo"
    spec = ena.ena_model(list("ABC"), "Unit", "Convo", table["window"], kind=kind, echoes=echoes)

    units = spec.accumulate(lines_of("ena_toy.csv", backend))

    counts = matrix(units, [f"{a} -> {a}" if echoes else a for a in table["edges"]])
    assert dict(zip(units["Unit"], counts.tolist(), strict=True)) == table["counts"]


def test_weighted_counts(backend):
    case = REFERENCE["weighted_counts"]
    spec = ena.ena_model(list("ABC"), "line", window=3, weight_by="product")

    units = spec.accumulate(frame(case["lines"] | {"line": range(6)}, backend))

    for line, wanted in case["expected"].items():
        assert matrix(units, case["edges"])[int(line) - 1].tolist() == wanted


@pytest.mark.parametrize(
    ("name", "fold"),
    [
        ("interleaved", np.arange(337) % 5),
        ("blocks_of_28", np.arange(337) // 28 % 5),
        ("contiguous", np.arange(337) * 5 // 337),
    ],
)
def test_fixed_folds(name, fold, backend):
    case = REFERENCE["cross_validation"]
    spec, units = accumulated(case["settings"], backend)
    sides = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    splits = [rs.make_splits({"analysis": a, "assessment": b}, units) for a, b in sides]

    results = rs.manual_rset(splits, list("ABCDE")).fit_resamples(spec)

    each, pooled = (
        results.collect_metrics(summarize=False, type="wide"),
        scores(results, pooled=True),
    )
    wanted = case["fixed_folds"]["schemes"][name]
    assert list(each["formula_adj_r2"]) == pytest.approx(wanted["adj_r2_training_mean"], abs=1e-6)
    assert list(each["rsq_trad"]) == pytest.approx(wanted["predictive_r2_day"], abs=1e-6)
    assert pooled["rsq_trad"] == pytest.approx(wanted["pooled_predictive_r2_day"], abs=1e-6)
    assert pooled["rmse"] == pytest.approx(wanted["pooled_rmse_day"], abs=1e-6)
    # The published example puts empty held-out units at the held-out mean, which leaks.
    for split, published in zip(splits, wanted["adj_r2_heldout_mean"], strict=True):
        held_out, fit = split.assessment(), spec.fit(split.analysis())
        position = fit.predict(held_out)["axis_1"].to_numpy().copy()
        empty = ~matrix(held_out, list(fit.edges()["edge"])).any(axis=1)
        position[empty] = position[~empty].mean()
        left, n = 1 - np.corrcoef(position, held_out["Day"])[0, 1] ** 2, len(position)
        assert 1 - left * (n - 1) / (n - 2) == pytest.approx(published, abs=1e-6)


def test_random_folds_score_as_the_published_example_does():
    case = REFERENCE["cross_validation"]
    spec, units = accumulated(case["settings"], "pandas")

    found = scores(rs.vfold_cv(units, v=5, repeats=4, seed=1).fit_resamples(spec))

    for metric, name in [
        ("formula_adj_r2", "adj_r2_training_mean"),
        ("rsq_trad", "predictive_r2_day"),
    ]:
        assert (
            case["random_folds"][name]["q025"] < found[metric] < case["random_folds"][name]["q975"]
        )


def test_an_overfitted_discriminant_is_noted():
    lines = lines_of("shakespeare.csv", "pandas")
    keys = ["Play", "Speaker"], ["Play", "Act", "Scene"]
    spec = ena.ena_model(
        lines.columns[10:], *keys, 4, empty="drop", rotation=ena.lda_rotation("Play")
    )

    with pytest.warns(rs.ResamplrWarning, match=r"only 0\.00\d+% of the variance"):
        spec.fit(spec.accumulate(lines))
