"""Heuristics, networks, tensors and design matrices."""

import tempfile
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd

import resamplr as rs
from resamplr import ena, tensor
from resamplr import heuristics as h
from tests.benchmarks.verbs import Verb, customers, verb

CODES = [f"code {k}" for k in range(8)]


def transcript(pupils):
    """Teams of four, who each say about 25 lines in each of four weeks."""
    rng, n = np.random.default_rng(5), 100 * pupils
    team = np.arange(n) // 400
    keys = {
        "pupil": [f"p{k}" for k in 4 * team + rng.integers(4, size=n)],
        "team": team,
        "week": np.arange(n) // 100 % 4,
        "arm": np.where(team % 2, "new", "old"),
        "text": [f"line {k}" for k in range(n)],
    }
    return pd.DataFrame(keys | {code: (rng.random(n) < 0.12).astype(int) for code in CODES})


def spectra(samples):
    """A long frame of three smooth peaks, in random amounts."""
    rng, em, ex = np.random.default_rng(6), np.arange(300, 500, 5), np.arange(240, 340, 5)
    peaks = [np.exp(-(((w[:, None] - w[[4, 9, 15]]) / 25) ** 2)) for w in (em, ex)]
    values = np.einsum("sr,ir,jr->sij", rng.random((samples, 3)), *peaks)
    cells = pd.MultiIndex.from_product(
        [[f"s{k}" for k in range(samples)], em, ex], names=["sample", "emission", "excitation"]
    )
    return cells.to_frame(index=False).assign(value=rng.normal(values, 0.01).ravel())


def verbs(make, scale):
    folder = tempfile.TemporaryDirectory()  # which lives as long as these inputs
    yield from _tables(make(customers(3_000 * scale).drop(columns="joined")))
    yield from _networks(make(transcript(40 * scale)), Path(folder.name))
    yield from _tensors(make(spectra(16 * scale)), Path(folder.name))


def _tables(data):
    dialect = "spend ~ C(town, contr.sum) + np.log(income) * plan + {age**2} + cr(score, df=4)"
    yield verb(rs.model_matrix, dialect, data)
    yield verb(rs.model_matrix, formulaic.Formula(dialect), data, name="model_matrix, a Formula")
    folds = rs.vfold_cv(data, v=5, seed=1)
    models = {"fft": h.fft(), "fft, dfan": h.fft(algorithm="dfan"), "tally": h.tally()}
    for name, model in models.items():
        yield verb(rs.fit, model, "churn ~ .", data, name=f"{name}: fit")
        yield verb(rs.predict, model.fit("churn ~ .", data), data, name=f"{name}: predict")
        yield Verb(f"{name}: 5 folds", lambda m=model: folds.fit_resamples(m, "churn ~ ."))
    ordered = h.ttb(cue_order=["visits", "age"])
    yield verb(rs.fit, ordered, "spend ~ age + visits + score", data, name="ttb(cue_order=): fit")


def _networks(lines, folder):
    rotation = ena.means_rotation(("arm", "old", "new"))
    spec = ena.ena_model(CODES, ["pupil", "week"], ["team", "week"], 4, rotation=rotation)
    ordered, fit = spec.update(kind="ordered"), spec.fit(spec.accumulate(lines))
    yield verb(ena.accumulate, ordered, lines, name="accumulate, ordered")
    yield verb(rs.fit, ordered, ordered.accumulate(lines), name="fit, ordered")
    yield verb(ena.evidence, fit, lines, CODES[:2])
    yield verb(ena.evidence, fit, lines, CODES[:2], context=True, name="evidence, with context")
    yield verb(ena.compare_groups, fit, "week", name="compare_groups, paired")
    yield verb(ena.axes, fit, "week", name="axes, paired")
    yield verb(ena.permutation_test, fit, 99, seed=1, name="permutation_test of people")
    yield verb(rs.save, fit, folder / "network.resamplr", name="save, a network")


def _tensors(cells, folder):
    whole = tensor.as_tensor(cells, "value ~ sample * emission * excitation")
    x = whole.mask_scatter()
    yield verb(tensor.sel, x, emission=slice(320, 450))
    yield verb(tensor.drop_sel, x, sample=["s1", "s2"])
    yield verb(tensor.mask_scatter, whole)
    yield verb(tensor.wide, x)
    yield verb(tensor.halves, x, seed=1, name="halves, paired")
    yield verb(tensor.halves, x, design="four_part", seed=1, name="halves, four parts")
    models = {
        "parafac(unimodal=)": tensor.parafac(3, 2, unimodal="emission"),
        "tucker": tensor.tucker(3, max_iter=10),
        "parafac2": tensor.parafac2(3, 1, max_iter=10),
    }
    for name, model in models.items():
        yield verb(rs.fit, model, x, seed=1, name=f"{name}: fit")
    fit = tensor.parafac(3, 2, non_negative=True).fit(x, seed=1)
    yield verb(tensor.scores, fit, x, name="scores of new samples")
    yield verb(tensor.write_openfluor, fit, folder / "model.txt")
    yield verb(rs.autoplot, fit, "residuals", slices=["s1", "s2"], name="contours, undrawn")
    results = x.split_half([2, 3], times=4, n_init=2, seed=1)
    yield verb(tensor.collect_influence, results)
    recipe = tensor.step_parafac(rs.recipe("sample ~ .", x.wide()), rs.all_predictors(), num_comp=3)
    yield verb(rs.prep, recipe, name="step_parafac: prep")
    yield verb(rs.bake, recipe.prep(), x.wide(), name="step_parafac: bake")
