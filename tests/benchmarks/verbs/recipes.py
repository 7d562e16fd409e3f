"""Each newer step: written, prepared, and baked on the same rows."""

import numpy as np

import resamplr as rs
from tests.benchmarks.verbs import Verb, customers, verb
from tests.text.shared import documents

NUMBERS = ["age", "income", "visits"]


def baked(step, recipe, data, *args, name=None, growth=1, **settings):
    def call():
        return rs.bake(rs.prep(step(recipe, *args, **settings), seed=1), data)

    def chain():
        return getattr(recipe, step.__name__)(*args, **settings).prep(seed=1).bake(data)

    return Verb(name or step.__name__, call, chain, growth)


def on_tables(make, scale):
    table = customers(5_000 * scale).assign(day=np.arange(5_000 * scale))
    data = make(table.assign(seen=table["visits"] > 3, rank=table["visits"] % 3 + 1))
    spend = rs.recipe("spend ~ . - churn - tier", data)
    churn = rs.recipe("churn ~ age + income + visits", data)
    scaled = spend.step_normalize(NUMBERS)
    for step, columns, settings in [
        (rs.step_bin2factor, "seen", {}),
        (rs.step_cut, "age", {"breaks": [30, 50]}),
        (rs.step_discretize, ["age", "income"], {}),
        (rs.step_filter, "age > 30", {}),
        (rs.step_harmonic, "joined", {"frequency": [1, 2], "cycle_size": 365.25}),
        (rs.step_holiday, "joined", {"holidays": rs.listHolidays("^US")}),
        (rs.step_impute_bag, "score", {"impute_with": rs.imp_vars(NUMBERS, "plan"), "trees": 5}),
        (rs.step_impute_linear, "score", {}),
        (rs.step_indicate_na, rs.all_predictors(), {}),
        (rs.step_integer, ["town", "income"], {}),
        (rs.step_lag, "age", {"lag": [1, 7], "index": "day", "group": "plan"}),
        (rs.step_lencode_glm, ["town", "plan"], {}),
        (rs.step_lencode_mixed, ["town", "plan"], {}),
        (rs.step_num2factor, "rank", {"levels": ["low", "mid", "top"]}),
        (rs.step_orderNorm, NUMBERS, {}),
        (rs.step_regex, "town", {"pattern": "1$"}),
        (rs.step_relevel, "plan", {"ref_level": "pro"}),
        (rs.step_rename_at, rs.all_predictors(), {"fn": str.upper}),
        (rs.step_select, ["spend", *NUMBERS], {}),
        (rs.step_spline_b, ["age", "income"], {}),
        (rs.step_spline_natural, ["age", "income"], {}),
        (rs.step_string2factor, "town", {}),
        (rs.step_time, "joined", {}),
        (rs.step_window, "age", {"size": 7, "index": "day"}),
        (rs.step_clean_levels, "town", {}),
        (rs.step_clean_names, rs.everything(), {}),
        (rs.step_dummy_hash, "town", {}),
    ]:
        yield baked(step, spend, data, columns, **settings)
    yield baked(rs.step_rename, spend, data, years="age")
    yield baked(rs.step_pls, spend, data, NUMBERS)
    yield baked(rs.step_ica, scaled, data, NUMBERS, num_comp=2)
    yield baked(rs.step_smote, churn, data, "churn")
    yield baked(rs.step_rose, churn, data, "churn")

    few = data[: 250 * scale]
    scaled = rs.recipe("spend ~ age + income + visits", few).step_normalize(NUMBERS)
    yield baked(rs.step_kpca, scaled, few, NUMBERS, growth=2)
    yield verb(rs.listHolidays, "^US")


def on_text(make, scale):
    data = make(documents(300 * scale, words=5_000, length=40)[["text", "shop", "number"]])
    plain = rs.recipe("number ~ text + shop", data)
    words = plain.step_tokenize("text")
    for step in (
        rs.step_tokenize,
        rs.step_tokenize_bpe,
        rs.step_tokenize_wordpiece,
        rs.step_textfeature,
    ):
        yield baked(step, plain, data, "text")
    for step in (rs.step_stopwords, rs.step_stem, rs.step_ngram, rs.step_tokenfilter):
        yield baked(step, words, data, rs.all_tokenized_predictors())
    yield baked(rs.step_tokenmerge, words.step_tokenize("shop"), data, rs.all_tokenized())
    for step in (rs.step_tf, rs.step_tfidf):
        yield baked(step, words.step_tokenfilter("text", max_tokens=500), data, "text")
    yield baked(rs.step_texthash, words, data, "text")
    yield verb(rs.show_tokens, words, "text")


def verbs(make, scale):
    """UMAP takes a minute to compile, so only the benchmarks of `steps` time it."""
    yield from on_tables(make, scale)
    yield from on_text(make, scale)
