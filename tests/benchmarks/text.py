"""A lasso on tf-idf, tuned over its penalty and its vocabulary."""

import time
from functools import partial

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import resamplr as rs
from tests.benchmarks.harness import Case
from tests.text.shared import documents

PENALTIES, SIZES, FOLDS = np.logspace(-4, -1, 20), [500, 2000, 5000], 10
TRIED = slice(2, None, 5)


class SampledSearch:
    """GridSearchCV on one fold and every fifth penalty, with its time scaled to the whole search,
    which would take a quarter of an hour. It shares no work between fits, so their times add up.

    Scaling undoes a column's idf, so this is the same lasso.
    """

    megabytes = float("nan")

    def __init__(self, data, split):
        self.data, self.split, self.seconds = data, split, None

    def __call__(self):
        lasso = LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=10)
        counts = TfidfVectorizer(norm="l1", use_idf=False)
        pipe = Pipeline(
            [("counts", counts), ("scale", StandardScaler(with_mean=False)), ("lasso", lasso)]
        )
        grid = {
            "counts__max_features": SIZES,
            "lasso__C": 1 / (PENALTIES[TRIED] * len(self.split.in_id)),
        }
        sides = [(self.split.in_id, self.split.out_id)]
        search = GridSearchCV(pipe, grid, scoring="roc_auc", cv=sides, refit=False)
        start = time.perf_counter()
        search.fit(self.data["text"], self.data["two"])
        self.seconds = (
            (time.perf_counter() - start) * FOLDS * len(PENALTIES) / len(PENALTIES[TRIED])
        )
        return search.cv_results_["mean_test_score"].reshape(len(SIZES), -1)


def steps_alone():
    """Under a penalty so large that the model is the mean."""
    data = documents(4000, words=10_000, length=60)
    folds = rs.vfold_cv(data, v=FOLDS, seed=1)
    words = rs.recipe("number ~ text", data).step_tokenize("text")
    pairs = words.step_ngram("text", num_tokens=2).step_tokenfilter("text", max_tokens=1000)
    for name, recipe, peer in [
        ("step_texthash", words.step_texthash("text"), HashingVectorizer(n_features=1024)),
        (
            "step_tf of 1,000 bigrams",
            pairs.step_tf("text"),
            CountVectorizer(ngram_range=(2, 2), max_features=1000),
        ),
    ]:
        pipe = make_pipeline(peer, DummyRegressor())
        yield Case(
            f"{name}, 4,000 documents, 10 folds",
            partial(
                folds.fit_resamples,
                rs.linear_reg(penalty=100),
                recipe,
                metrics=rs.metric_set(rs.rmse),
            ),
            partial(
                cross_val_score,
                pipe,
                data["text"],
                data["number"],
                cv=folds,
                scoring="neg_root_mean_squared_error",
            ),
            type(peer).__name__,
            lambda ours, theirs: np.testing.assert_allclose(
                ours.collect_metrics()["mean"], -theirs.mean()
            ),
        )


def cases():
    yield from steps_alone()
    data = documents(20_000, words=30_000, length=100)[["text", "two"]]
    folds = rs.vfold_cv(data, v=FOLDS, seed=1)
    recipe = rs.recipe("two ~ text", data).step_tokenize("text")
    recipe = recipe.step_tokenfilter("text", max_tokens=rs.tune()).step_tfidf("text")

    def ours():
        return rs.workflow(recipe, rs.logistic_reg(penalty=rs.tune())).tune_grid(
            folds,
            grid={"penalty": PENALTIES, "max_tokens": SIZES},
            metrics=rs.metric_set(rs.roc_auc),
        )

    def agree(results, theirs):
        first = results.collect_metrics(summarize=False).query("id == 'Fold01'")
        scores = first.pivot(index="max_tokens", columns="penalty", values=".estimate").to_numpy()
        np.testing.assert_allclose(scores[:, TRIED], theirs, atol=0.005)

    yield Case(
        "Lasso on tf-idf of 20,000 documents: 10 folds, 20 penalties, 3 vocabularies",
        ours,
        SampledSearch(data, folds[0]),
        "GridSearchCV, scaled from 12 of its 600 fits",
        agree,
        goal=10,
    )
