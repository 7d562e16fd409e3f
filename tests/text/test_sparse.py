"""Models give on sparse columns what they give on the same columns laid out."""

import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import resamplr as rs
from resamplr.core.data.tables import as_table
from resamplr.formula.design import Needs
from tests.helpers import frame, quiet
from tests.text.shared import documents

DOCS = documents(500).assign(w=np.arange(500) % 4)
TRAIN, NEW = DOCS[:400], DOCS[400:]
MODELS = {
    "number": rs.linear_reg,
    "two": rs.logistic_reg,
    "count": rs.poisson_reg,
    "three": rs.multinom_reg,
}


def counted(outcome, data=TRAIN, step=rs.step_tfidf, **arguments):
    recipe = rs.recipe(f"{outcome} ~ year + text + shop", data).step_tokenize("text")
    return step(recipe.step_tokenfilter("text", max_tokens=220), "text", **arguments)


def design(recipe, data, needs):
    return recipe.encoder(as_table(data), needs=needs).learn(np.arange(len(data)), 0)[1]


@pytest.mark.parametrize("outcome", MODELS)
@pytest.mark.parametrize(
    ("penalty", "mixture", "options", "weights"),
    [
        (0.01, 1, {}, None),
        (0.002, 0.5, {}, "w"),
        (0.1, 0, {}, None),
        (0.001, 1, {"standardize": False, "penalty_factor": {"year": 0}}, None),
    ],
)
def test_glmnet_gives_the_dense_answers(outcome, penalty, mixture, options, weights):
    model = MODELS[outcome](penalty=penalty, mixture=mixture).set_engine("glmnet", **options)
    fits = [
        model.fit(counted(outcome, sparse=sparse), TRAIN, case_weights=weights)
        for sparse in ("auto", "no")
    ]
    kind = "prob" if outcome in ("two", "three") else "numeric"
    np.testing.assert_allclose(*(fit.predict(NEW, type=kind) for fit in fits), rtol=1e-5, atol=2e-5)
    ours, dense = (fit.tidy() for fit in fits)
    assert list(ours["term"]) == list(dense["term"])
    np.testing.assert_allclose(ours["estimate"], dense["estimate"], rtol=1e-3, atol=1e-3)


def test_a_path_gives_what_each_penalty_does_alone(backend):
    data, penalties = frame(DOCS, backend), [1e-8, 1e-3, 0.03, 5]
    folds, recipe = rs.vfold_cv(data, v=2, seed=1), counted("number", data)
    tuned = folds.tune_grid(
        rs.linear_reg(penalty=rs.tune()),
        recipe,
        grid={"penalty": penalties},
        metrics=rs.metric_set(rs.rmse),
    )
    dense = counted("number", data, sparse="no")
    alone = [
        folds.fit_resamples(rs.linear_reg(penalty=penalty), dense, metrics=rs.metric_set(rs.rmse))
        for penalty in penalties
    ]
    expected = [result.collect_metrics()["mean"][0] for result in alone]
    np.testing.assert_allclose(tuned.collect_metrics()["mean"], expected, rtol=1e-4)


@pytest.mark.parametrize("scheme", ["binary", "raw count", "term frequency"])
@pytest.mark.parametrize("kernels", [True, False])
def test_naive_bayes_gives_the_dense_answers(scheme, kernels):
    model = rs.naive_Bayes(Laplace=1).set_engine("naivebayes", usekernel=kernels)
    gappy = DOCS.assign(
        year=DOCS["year"].mask(DOCS["w"] == 0), shop=DOCS["shop"].mask(DOCS["w"] == 1)
    )
    found = [
        model.fit(
            counted("three", gappy, rs.step_tf, weight_scheme=scheme, sparse=s), gappy[:400]
        ).predict(gappy[400:], type="prob")
        for s in ("auto", "no")
    ]
    np.testing.assert_allclose(*found, atol=1e-7)


def test_only_a_model_that_keeps_sparse_columns_gets_them():
    keeping, ids = Needs(keeps_sparse=True), DOCS.assign(id=(np.arange(500) % 240).astype(str))
    ids = ids.astype({"id": "category"})
    text, plain = design(counted("two"), TRAIN, keeping), design(counted("two"), TRAIN, Needs())
    assert text.is_sparse and not plain.is_sparse and text.names == plain.names
    np.testing.assert_array_equal(text.x.toarray(), plain.x)
    assert design(rs.recipe("two ~ id", ids).step_dummy("id"), ids, keeping).is_sparse
    assert not design(rs.recipe("two ~ shop", ids).step_dummy("shop"), ids, keeping).is_sparse


def test_models_that_need_dense_columns_take_text():
    fit = rs.workflow(counted("number"), Ridge()).fit(TRAIN)
    assert np.isfinite(fit.predict(NEW)[".pred"]).all()


def test_rows_with_other_gaps_are_left_out():
    gappy = DOCS.assign(year=DOCS["year"].mask(DOCS["w"] == 0))
    with quiet():
        found = [
            rs.linear_reg(penalty=0.1).fit(counted("number", sparse=s), gappy).predict(gappy)
            for s in ("auto", "no")
        ]
    assert found[0][".pred"].isna().sum() == 125
    np.testing.assert_allclose(*found, atol=1e-5)


def test_the_zeros_are_never_laid_out():
    data = documents(3000, words=5000, length=10)
    recipe = rs.recipe("two ~ text", data).step_tokenize("text").step_tfidf("text")
    model = rs.logistic_reg(penalty=0.02)
    model.fit(counted("two"), TRAIN)  # what is loaded does not count
    tracemalloc.start()
    fit = model.fit(recipe.step_zv(rs.all_predictors()), data)
    fit.predict(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(fit.tidy()) * len(data) * 8 / 5
