"""What the text steps share, what they learn, and what they refuse."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet
from tests.text.shared import documents

DOCS = documents(120, words=80, length=8)[["text", "shop", "number", "two"]]
LASSO = rs.linear_reg(penalty=0.05)


def words(recipe):
    return recipe.step_tokenize("text")


USES = {
    "step_tokenize": lambda r: words(r.step_dummy("shop")).step_tf("text"),
    "step_tokenize_bpe": lambda r: r.step_tokenize_bpe("text", vocabulary_size=40).step_tf("text"),
    "step_tokenize_wordpiece": lambda r: r.step_tokenize_wordpiece("text").step_tf("text"),
    "step_stopwords": lambda r: words(r).step_stopwords("text").step_tfidf("text"),
    "step_stem": lambda r: words(r).step_stem("text").step_tfidf("text"),
    "step_ngram": lambda r: words(r).step_ngram("text", min_num_tokens=1).step_tfidf("text"),
    "step_tokenfilter": lambda r: words(r).step_tokenfilter("text", max_tokens=30).step_tf("text"),
    "step_tokenmerge": lambda r: (
        r.step_tokenize("text", "shop").step_tokenmerge("text", "shop").step_tf("tokenmerge")
    ),
    "step_tf": lambda r: words(r).step_tf("text", weight_scheme="term frequency"),
    "step_tfidf": lambda r: words(r).step_tfidf("text", norm="l2"),
    "step_texthash": lambda r: words(r).step_texthash("text", num_terms=256),
    "step_dummy_hash": lambda r: r.step_dummy_hash("text", "shop", collapse=True),
    "step_textfeature": lambda r: r.step_textfeature("text"),
    "step_clean_levels": lambda r: r.step_rm("text").step_clean_levels("shop"),
    "step_clean_names": lambda r: (
        r.step_mutate(N="shop == 'a'").step_rm("text").step_clean_names(rs.everything())
    ),
}


def test_every_text_step_is_tried_for_leaks():
    assert {name for name in vars(rs.recipes.text) if name.startswith("step_")} == USES.keys()


@pytest.mark.parametrize("step", USES)
def test_assessment_rows_cannot_change_a_fit(step, backend):
    strange = documents(90, words=500, seed=3)[list(DOCS)].assign(shop=" A!")
    strange["text"] = "secret " + strange["text"]
    fits, predictions = [], []
    for rows in (DOCS, pd.concat([DOCS, strange], ignore_index=True)):
        data = frame(rows, backend)
        sides = {"analysis": list(range(100)), "assessment": list(range(100, len(rows)))}
        recipe = USES[step](rs.recipe("number ~ text + shop", data))
        with quiet():
            last = rs.make_splits(sides, data).last_fit(LASSO, recipe)
        fits.append(last.extract_workflow())
        predictions.append(last.collect_predictions()[".pred"][:20])

    for column in ("term", "estimate"):
        assert list(fits[0].tidy()[column]) == list(fits[1].tidy()[column])
    assert_close(*predictions, 1e-10)
    kept = pickle.dumps(fits[1].butcher())
    assert b"secret" not in kept
    assert_close(pickle.loads(kept).predict(frame(DOCS[100:], backend))[".pred"], predictions[0])


@pytest.mark.parametrize("first", [lambda r: r, lambda r: r.step_downsample("two")])
def test_a_search_cuts_each_text_once(first):
    calls = Counter()

    def cut(text):
        calls[text] += 1
        return text.split()

    recipe = first(rs.recipe("two ~ text", DOCS)).step_tokenize("text", custom_token=cut)
    recipe = recipe.step_tokenfilter("text", max_tokens=rs.tune()).step_tfidf("text")
    rs.vfold_cv(DOCS, v=3, seed=1).tune_grid(
        rs.logistic_reg(penalty=0.05), recipe, grid={"max_tokens": [10, 20, 30]}, seed=1
    )
    assert calls == dict.fromkeys(DOCS["text"], 1)


def test_two_workers_agree_with_one():
    recipe = USES["step_ngram"](rs.recipe("number ~ text", DOCS))
    folds = rs.vfold_cv(DOCS, v=2, seed=1)
    one, two = (folds.fit_resamples(LASSO, recipe, n_jobs=n).collect_metrics() for n in (1, 2))
    assert_close(one["mean"], two["mean"], 1e-12)


def test_missing_empty_and_unknown_text_count_nothing(backend):
    prepared = words(rs.recipe("~ text", frame({"text": ["a b", None, "b"]}, backend)))
    new = frame({"text": [None, "", "?!", "other words"]}, backend)
    found = prepared.step_tfidf("text", vocabulary=["b", "other"]).prep().bake(new)
    assert found.shape == (4, 2) and not found.to_numpy().any()
    assert prepared.step_tf("text").prep().bake(new[:0]).shape == (0, 2)
    plain = rs.recipe("~ text", prepared.table.native)
    assert plain.step_dummy_hash("text").prep().bake(new[:0]).shape == (0, 32)
    assert plain.step_tokenize_bpe("text").prep().bake(new[:0]).shape == (0, 1)


def test_the_filter_counts_repeated_rows_and_bounds_the_times():
    recipe = words(rs.recipe("~ text", pd.DataFrame({"text": ["a a a b", "c d", "c d", "e d"]})))

    def kept(**arguments):
        filtered = recipe.step_tokenfilter("text", **{"max_tokens": np.inf} | arguments)
        return "".join(name[-1] for name in filtered.step_tf("text").prep().juice())

    assert kept(min_times=2, max_times=2) == "c"
    assert kept(max_tokens=4) == "abcd"
    assert kept(min_times=0.25, percentage=True) == "ad"
    assert kept(filter_fun=lambda token: token > "c") == "de"
    assert kept(max_tokens=0) == ""


def test_a_renamed_outcome_is_still_the_outcome(backend):
    data = frame(DOCS.rename(columns={"number": "The Score", "shop": "Shop Name"}), backend)
    plain = rs.recipe("`The Score` ~ `Shop Name`", data)
    folds = rs.vfold_cv(data, v=3, seed=1)
    for start in (plain, plain.step_other("Shop Name")):
        cleaned = start.step_clean_names(rs.everything()).step_dummy("shop_name")
        scores = [
            folds.fit_resamples(rs.linear_reg(), r).collect_metrics() for r in (plain, cleaned)
        ]
        assert_close(scores[0]["mean"], scores[1]["mean"])


@pytest.mark.parametrize("step", [rs.step_clean_names, rs.step_clean_levels])
def test_a_changed_outcome_brings_no_note_about_the_whole_table(step):
    data = DOCS.assign(Gappy=DOCS["number"].mask(DOCS.index < 9)).rename(columns={"two": "Two"})
    cleaned = step(rs.recipe("Two ~ Gappy", data), "Two")
    with quiet():
        notes = (
            rs.vfold_cv(data, v=3, seed=1).fit_resamples(rs.logistic_reg(), cleaned).collect_notes()
        )
    assert not any("9 rows" in text for text in notes["note"])


def test_too_many_runs_of_tokens_are_refused_before_they_are_made():
    recipe = rs.recipe("~ text", pd.DataFrame({"text": ["a b " * 2000]}))
    for endless in (
        words(recipe).step_ngram("text", num_tokens=4000),
        recipe.step_tokenize("text", token="skip_ngrams", options={"n": 9, "k": 9}),
        recipe.step_tokenize("text", token="ngrams", options={"n": 4000, "n_min": 1}),
    ):
        with pytest.raises(rs.LimitError, match="Lower `n"):
            endless.prep()


def test_pieces_do_not_depend_on_the_kind_of_space():
    texts = pd.DataFrame({"text": ["low slow", "low\tslow", " low  slow\n", "", None]})
    for step in (rs.step_tokenize_bpe, rs.step_tokenize_wordpiece):
        first, *others = step(rs.recipe("~ text", texts), "text").prep().juice()["text"]
        assert first and others == [first, first, [], []]


def test_a_new_level_is_not_cleaned_into_a_known_one():
    prepared = rs.recipe("~ x", pd.DataFrame({"x": ["a b"]})).step_clean_levels("x").prep()
    assert list(prepared.bake(pd.DataFrame({"x": ["A.B", "a b"]}))["x"]) == ["a_b_2", "a_b"]


def test_every_text_parameter_has_a_range():
    recipe = rs.recipe("two ~ text", DOCS).step_tokenize("text", token=rs.tune())
    recipe = recipe.step_ngram("text", num_tokens=rs.tune())
    recipe = recipe.step_texthash("text", num_terms=rs.tune(), signed=rs.tune())
    grid = rs.grid_regular(recipe.extract_parameter_set_dials(), levels=2)
    assert set(grid["num_terms"]) == {256, 4096} and set(grid["signed"]) == {True, False}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda r: r.step_tfidf("text"), "needs tokens.*\n.*step_tokenize"),
        (words, "holds tokens.*\n.*step_tf"),
        (lambda r: words(r).step_normalize("text"), "holds tokens.*\n.*step_tf"),
        (lambda r: words(words(r)), "needs text"),
        (lambda r: r.step_tokenize("text", token="word"), "words"),
        (lambda r: r.step_tokenize("text", options={"n": 2}), "options of words"),
        (lambda r: r.step_tokenize("text", token="regex", options={"pattern": "("}), "`pattern`"),
        (lambda r: r.step_tokenize("text", custom_token=str.lower), "list of strings"),
        (lambda r: words(r).step_stem("text", custom_stemmer=len), "return a string"),
        (lambda r: words(r).step_stopwords("text", language="english"), "'en'"),
        (lambda r: words(r).step_tokenfilter("text", min_times=5, percentage=True), "shares"),
        (lambda r: words(r).step_texthash("text", num_terms=10**9), "Lower `num_terms`"),
        (lambda r: r.step_tokenize_bpe("text", vocabulary_size=5), "Raise it"),
        (lambda r: r.step_tokenize_bpe("text", vocabulary_size=10**12), "Lower `vocabulary_size`"),
        (lambda r: r.step_tokenize_wordpiece("text", vocab="absent.txt"), "does not exist"),
    ],
)
def test_faults_are_named(steps, message):
    with pytest.raises(rs.ResamplrError, match=message):
        LASSO.fit(steps(rs.recipe("number ~ text", DOCS)), DOCS)
