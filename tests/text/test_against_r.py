"""The text steps give the tokens and the numbers of R's packages, or else of their definitions."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, reference

R = reference("text")


def words(backend):
    return rs.recipe("~ text", frame({"text": R["texts"]}, backend)).step_tokenize("text")


def tokens(recipe):
    return [list(row) for row in recipe.prep().juice()["text"]]


def baked(recipe, backend):
    """All rows, as the first 30 teach."""
    prepared = recipe.prep(frame({"text": R["texts"][:30]}, backend))
    return prepared, prepared.bake(frame({"text": R["texts"]}, backend))


@pytest.mark.parametrize("unit", R["units"], ids=lambda unit: unit["token"])
def test_units_are_those_of_tokenizers(unit, backend):
    recipe = rs.recipe("~ text", frame({"text": R["texts"]}, backend))
    cut = recipe.step_tokenize("text", token=unit["token"], options=unit["options"] or None)
    assert tokens(cut) == unit["tokens"]


def test_stems_and_stop_words(backend):
    assert tokens(words(backend).step_stem("text")) == R["stems"]
    assert tokens(words(backend).step_stopwords("text")) == R["stopped"]


def test_runs_of_tokens_are_the_ngrams_of_tokenizers(backend):
    triples, short = (unit["tokens"] for unit in R["units"] if unit["token"] == "ngrams")
    assert tokens(words(backend).step_ngram("text", delim=" ")) == triples
    found = tokens(words(backend).step_ngram("text", num_tokens=2, min_num_tokens=1))
    assert list(map(sorted, found)) == list(map(sorted, short))


def test_byte_pairs_are_merged_from_the_commonest_down(backend):
    texts = ["abc"] * 9 + ["bcd"] * 6 + ["ad"] * 2
    pieces, known = [["▁", *text] for text in texts], 4 + len("▁abcd")  # four are marks
    recipe = rs.recipe("~ text", frame({"text": texts}, backend))
    for size in range(known + 1, known + 3):
        [(pair, count), (_, runner_up)] = Counter(
            p for own in pieces for p in pairwise(own)
        ).most_common(2)
        assert count > runner_up
        pieces = [" ".join(own).replace(" ".join(pair), "".join(pair)).split() for own in pieces]
        assert tokens(recipe.step_tokenize_bpe("text", vocabulary_size=size)) == pieces


def test_wordpiece_takes_the_longest_piece_from_the_left(backend):
    vocab = ["un", "una", "##ble", "##able", "##b", "able", "!"]
    recipe = rs.recipe("~ text", frame({"text": ["Unable, ABLÉ! unb", "unables"]}, backend))
    assert tokens(recipe.step_tokenize_wordpiece("text", vocab=vocab)) == [
        ["una", "##ble", "[UNK]", "able", "!", "un", "##b"],
        ["[UNK]"],
    ]


def test_columns_sort_as_in_r(backend):
    names = list(words(backend).step_tf("text").prep().juice().columns)
    expected = [f"tf_text_{word}" for word in R["vocabulary"]]
    assert sorted(names) == sorted(expected)
    assert [name for name in names if name.isascii()] == [n for n in expected if n.isascii()]


@pytest.mark.parametrize("scheme", R["tf"])
def test_term_frequencies(scheme, backend):
    recipe = words(backend).step_tokenfilter("text", max_tokens=25)
    found = baked(recipe.step_tf("text", weight_scheme=scheme), backend)[1]
    assert list(found.columns) == [f"tf_text_{word}" for word in R["kept"]]
    assert_close(found.to_numpy().ravel(), np.ravel(R["tf"][scheme]))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("usual", {}),
        ("l2", {"norm": "l2", "smooth_idf": False}),
        ("sublinear", {"norm": "none", "sublinear_tf": True}),
    ],
)
def test_tfidf(name, arguments, backend):
    recipe = words(backend).step_tokenfilter("text", max_tokens=25).step_tfidf("text", **arguments)
    prepared, found = baked(recipe, backend)
    assert_close(found.to_numpy().ravel(), np.ravel(R["tfidf"][name]))
    assert_close(prepared.juice().to_numpy().ravel(), np.ravel(R["tfidf"][name][:30]))
    assert list(prepared.tidy(3)["token"]) == R["kept"]
    if name == "usual":
        assert_close(prepared.tidy(3)["weight"], R["idf"])


def test_hashes_are_those_of_text2vec(backend):
    for name in ("signed", "unsigned"):
        found = words(backend).step_texthash("text", num_terms=16, signed=name == "signed")
        assert found.prep().juice().to_numpy().tolist() == R["hashed"][name]
    levels = rs.recipe("~ x", frame({"x": [*R["dirty"], None]}, backend))
    found = levels.step_dummy_hash("x", num_terms=16).prep().juice()
    assert found.columns[0] == "dummyhash_x_01"
    assert found.to_numpy().tolist() == R["hashed"]["levels"]


def test_features(backend):
    recipe = rs.recipe("~ text", frame({"text": R["texts"]}, backend)).step_textfeature("text")
    found = recipe.prep().juice()
    assert found.shape[1] == 26
    for name, expected in R["features"].items():
        assert list(found[f"textfeature_text_{name}"]) == expected, name


def test_the_other_features_follow_their_definitions(backend):
    text = "I think we are with you, they say. It is! Is it? #a #a @b @b http://é https://é"
    found = rs.recipe("~ x", frame({"x": [text]}, backend)).step_textfeature("x").prep().juice()
    expected = {
        "n_uq_charS": len({*text} - {" "}),
        "n_uq_hashtags": 1,
        "n_uq_mentions": 1,
        "n_commas": 1,
        "n_periods": 1,
        "n_exclaims": 1,
        "n_uq_urls": 2,
        "n_nonasciis": 4,  # bytes, as in R
        "first_person": 1,
        "first_personp": 1,
        "second_person": 1,
        "second_personp": 2,
        "third_person": 1,
        "to_be": 3,
        "prepositions": 1,
    }
    assert {name: found[f"textfeature_x_{name}"].item() for name in expected} == expected


def test_names_are_cleaned_as_by_janitor(backend):
    wide = rs.recipe(frame({name: [1] for name in R["dirty"]}, backend))
    assert list(wide.step_clean_names(rs.everything()).prep().juice().columns) == R["clean"]
    long = rs.recipe("~ x", frame({"x": R["dirty"][2:6]}, backend))
    assert list(long.step_clean_levels("x").prep().juice()["x"]) == R["clean"][2:6]
