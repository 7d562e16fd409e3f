"""Each text step under resampling, and a lasso on tf-idf, tuned over its penalty and vocabulary.

python -m tests.benchmarks text     # the lasso's peer is scaled up from 12 of its 600 fits
python -m tests.benchmarks.text     # the lasso alone, beside all 600: a quarter of an hour
"""

import re
import time
from functools import cache, partial

import numpy as np
import snowballstemmer
import tokenizers
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import resamplr as rs
from tests.benchmarks.harness import HEADER, Case, report
from tests.benchmarks.text_memory import FOLDS, JOB, PENALTIES, SIZES, reviews, tune_lasso
from tests.text.shared import documents

STOP_WORDS = [f"w{id}" for id in range(10, 110)]


class Search:
    """GridSearchCV on the first few `folds` and the penalties `tried`, with its time scaled to the
    whole search. It shares no work between fits, so their times add up.

    Scaling undoes a column's idf, so this is the same lasso.
    """

    megabytes = float("nan")

    def __init__(self, data, folds, tried):
        self.data, self.folds, self.tried, self.seconds = data, folds, tried, None
        self.fits = len(folds) * len(SIZES) * len(PENALTIES[tried])

    def __call__(self):
        lasso = LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=10)
        counts = TfidfVectorizer(norm="l1", use_idf=False)
        pipe = Pipeline(
            [("counts", counts), ("scale", StandardScaler(with_mean=False)), ("lasso", lasso)]
        )
        grid = {
            "counts__max_features": SIZES,
            "lasso__C": 1 / (PENALTIES[self.tried] * len(self.folds[0].in_id)),
        }
        search = GridSearchCV(pipe, grid, scoring="roc_auc", cv=self.folds, refit=False)
        start = time.perf_counter()
        search.fit(self.data["text"], self.data["two"])
        self.seconds = (
            (time.perf_counter() - start) * FOLDS * len(SIZES) * len(PENALTIES) / self.fits
        )
        return search.cv_results_["mean_test_score"].reshape(len(SIZES), -1)


def lasso(count, tried):
    """Beside a search of `count` folds."""
    data, folds = reviews()
    peer = Search(data, folds[:count], tried)

    def agree(results, theirs):
        scores = results.collect_metrics(summarize=False).query(f"id <= 'Fold{count:02d}'")
        means = scores.pivot_table(".estimate", "max_tokens", "penalty").to_numpy()
        # liblinear penalises the intercept, so at the top of the path it takes a word in its place.
        alike = PENALTIES[tried] < 0.05
        np.testing.assert_allclose(means[:, tried][:, alike], theirs[:, alike], atol=0.005)

    name = "GridSearchCV" + f", scaled from {peer.fits} of its 600 fits" * (peer.fits < 600)
    return Case(JOB, partial(tune_lasso, data, folds), peer, name, agree, goal=10)


class Pieces(TransformerMixin, BaseEstimator):
    """One of the tokenizers library's trainable tokenizers, by its name."""

    def __init__(self, name, size):
        self.name, self.size = name, size

    def fit(self, texts, y=None):
        self.tokenizer_ = getattr(tokenizers, self.name)()
        self.tokenizer_.train_from_iterator(texts, self.size, show_progress=False)
        return self

    def transform(self, texts):
        return [found.tokens for found in self.tokenizer_.encode_batch(list(texts))]


def stems():
    stem = cache(snowballstemmer.stemmer("porter").stemWord)
    return lambda text: [stem(word) for word in re.findall(r"\w+", text.lower())]


def style(texts):
    patterns = [r"\w+", r"\d", "[A-Z]", ","]
    return np.column_stack([[len(re.findall(p, text)) for text in texts] for p in patterns])


def snake_case(labels):
    return labels.str.lower().str.replace(r"\W+", "_", regex=True)


def jobs(data):
    """By name: a recipe, the column for its equal, that equal, and 1 where the step wraps it."""
    text, author = (rs.recipe(f"number ~ {name}", data) for name in ("text", "Author"))
    words = text.step_tokenize("text")

    def commonest(tokens):
        return tokens.step_tokenfilter("text", max_tokens=1000).step_tf("text")

    counter = partial(CountVectorizer, max_features=1000)
    features = ["n_words", "n_digits", "n_caps", "n_commas"]
    cleaned = FunctionTransformer(lambda names: snake_case(names).to_frame())
    renamed = FunctionTransformer(lambda x: x.set_axis(snake_case(x.columns), axis=1))
    return {
        "step_tokenize, step_tokenfilter and step_tfidf": (
            words.step_tokenfilter("text", max_tokens=1000).step_tfidf("text"),
            "text",
            [TfidfVectorizer(max_features=1000)],
            2,
        ),
        "step_texthash": (
            words.step_texthash("text"),
            "text",
            [HashingVectorizer(n_features=1024)],
            2,
        ),
        "step_ngram and step_tf of 1,000 bigrams": (
            commonest(words.step_ngram("text", num_tokens=2)),
            "text",
            [counter(ngram_range=(2, 2))],
            2,
        ),
        "step_stopwords": (
            commonest(words.step_stopwords("text", custom_stopword_source=STOP_WORDS)),
            "text",
            [counter(stop_words=STOP_WORDS)],
            2,
        ),
        "step_stem": (commonest(words.step_stem("text")), "text", [counter(analyzer=stems())], 2),
        "step_tokenize_bpe": (
            commonest(text.step_tokenize_bpe("text")),
            "text",
            [Pieces("SentencePieceBPETokenizer", 1000), counter(analyzer=list)],
            1,
        ),
        "step_tokenize_wordpiece": (
            commonest(text.step_tokenize_wordpiece("text")),
            "text",
            [Pieces("BertWordPieceTokenizer", 30_522), counter(analyzer=list)],
            1,
        ),
        "step_textfeature": (
            text.step_textfeature("text", extract_functions=features),
            "text",
            [FunctionTransformer(style)],
            2,
        ),
        "step_dummy_hash": (
            author.step_dummy_hash("Author"),
            "Author",
            [FunctionTransformer(lambda names: zip(names)), FeatureHasher(32, input_type="string")],
            2,
        ),
        "step_clean_levels": (
            author.step_clean_levels("Author"),
            "Author",
            [cleaned, OneHotEncoder(handle_unknown="ignore")],
            2,
        ),
        "step_clean_names": (
            rs.recipe("number ~ `Year Written`", data).step_clean_names(rs.all_predictors()),
            ["Year Written"],
            [renamed],
            2,
        ),
    }


def steps_alone():
    """Under a penalty so large that the model is the mean."""
    data = documents(4000, words=10_000, length=60).rename(columns={"year": "Year Written"})
    data["Author"] = [f"Author No. {k % 50}" for k in range(len(data))]
    folds = rs.vfold_cv(data, v=FOLDS, seed=1)
    for name, (recipe, column, peer, goal) in jobs(data).items():
        yield Case(
            f"{name}, 4,000 documents, 10 folds",
            partial(folds.fit_resamples, rs.linear_reg(penalty=100), recipe, metrics=rs.rmse),
            partial(
                cross_val_score,
                make_pipeline(*peer, DummyRegressor()),
                data[column],
                data["number"],
                cv=folds,
                scoring="neg_root_mean_squared_error",
            ),
            " and ".join(type(part).__name__ for part in peer),
            lambda ours, theirs: np.testing.assert_allclose(
                ours.collect_metrics()["mean"], -theirs.mean()
            ),
            goal,
        )


def cases():
    yield from steps_alone()
    yield lasso(1, slice(2, None, 5))


if __name__ == "__main__":
    print(HEADER)
    report([lasso(FOLDS, slice(None))])
