"""Every model, step and search gives the same result in this process, on workers and on Dask."""

import os
from functools import cache, partial

import joblib
import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr import heuristics as h
from resamplr import tensor
from resamplr.contract.trials import simulated
from resamplr.evaluation.running import workers
from tests.extend.test_contract import specs
from tests.helpers import quiet
from tests.recipes import test_resampling as steps
from tests.text import test_steps as text

BIRDS = rs.datasets.penguins().dropna()


def resampled(data, *flow, n_jobs):
    """Extracting keeps the splits from being solved together, which never leaves this process."""
    folds = rs.vfold_cv(data, v=2, seed=1)
    results = folds.fit_resamples(*flow, extract=lambda _: os.getpid(), seed=1, n_jobs=n_jobs)
    assert (os.getpid() in results.extracts) == (n_jobs == 1)
    return results.collect_predictions()


def models(n_jobs):
    for spec in [*specs(), h.fft(), h.tally()]:
        for kind, trial in simulated(spec):
            data = trial.source().table.native
            yield (
                (spec.title(), spec.engine, kind),
                resampled(data, spec, trial.formula, n_jobs=n_jobs),
            )


def recipes(n_jobs):
    rows = steps.simulate(120, 1)
    for name, use in steps.USES.items():
        if "umap" not in name:  # each process compiles it anew
            recipe = use(rs.recipe("y ~ .", rows))
            yield name, resampled(rows, rs.linear_reg(), recipe, n_jobs=n_jobs)
    for name, use in text.USES.items():
        recipe = use(rs.recipe("number ~ text + shop", text.DOCS))
        yield name, resampled(text.DOCS, text.LASSO, recipe, n_jobs=n_jobs)
    random = np.random.default_rng(1)
    cube = np.einsum("ir,jr,kr->ijk", *(random.random((n, 2)) for n in (30, 5, 4)))
    cells = pd.DataFrame(cube.reshape(30, -1)).add_prefix("x").assign(y=cube[:, 0, 0])
    recipe = rs.recipe("y ~ .", cells).pipe(
        tensor.step_parafac, rs.all_predictors(), shape=(5, 4), num_comp=2
    )
    yield "step_parafac", resampled(cells, rs.linear_reg(), recipe, n_jobs=n_jobs)


def searches(n_jobs):
    post = rs.tailor().adjust_probability_calibration("isotonic_boot")
    flow = rs.workflow("sex ~ .", rs.rand_forest(trees=5, min_n=rs.tune()), post)
    folds, shared = rs.vfold_cv(BIRDS, v=5, seed=1), {"seed": 1, "n_jobs": n_jobs}
    halves = partial(rs.vfold_cv, v=2)
    for name, rset in {"": folds, "nested ": rs.nested_cv(BIRDS, halves, halves, seed=1)}.items():
        for search in (rs.tune_bayes, rs.tune_sim_anneal):
            yield name + search.__name__, search(flow, rset, iter=2, **shared).collect_metrics()
    for search in (rs.tune_race_anova, rs.tune_race_win_loss, rs.tune_grid):
        results = search(flow, folds, grid={"min_n": [2, 20, 200]}, **shared)
        yield search.__name__, results.collect_metrics(all_configs=True)
    results = folds.fit_resamples(rs.rand_forest(trees=5), "sex ~ .", seed=1)
    yield "permutation_importance", results.permutation_importance(times=2, **shared)


@cache
def in_process(job):
    return dict(job(1))


@pytest.mark.parametrize("job", [models, recipes, searches])
@pytest.mark.parametrize("where", ["loky", "dask"])
def test_results_are_those_of_one_process(job, where, request, monkeypatch):
    if where == "dask":
        request.getfixturevalue("cluster")
    sent, send = [], workers._Run._send
    monkeypatch.setattr(workers._Run, "_locally", lambda _: iter(()))  # however cheap the work
    monkeypatch.setattr(workers._Run, "_send", lambda *args: sent.append(send(*args)))
    with quiet():
        expected = in_process(job)
        with joblib.parallel_config(backend=where):
            for name, found in job(2):
                assert sent, name
                sent.clear()
                pd.testing.assert_frame_equal(found, expected[name], rtol=1e-9, obj=str(name))
