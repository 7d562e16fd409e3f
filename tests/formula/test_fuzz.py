"""Any text gives a fit or a ResamplrError, and none of it is run as Python."""

import builtins
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import resamplr as rs
from resamplr.formula.functions.registry import BUILT_IN
from tests.helpers import quiet

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=12),
        "x": RNG.normal(size=12),
        "k": np.arange(12) % 4,
        "f": list("abc") * 4,
        "b": [True, False] * 6,
        "m": [np.nan, 1, 2] * 4,
        "d": pd.date_range("2020-01-01", periods=12),
    }
)
ATOMS = [
    *DATA,
    ".",
    "0",
    "1",
    "2",
    "2.5",
    "-1",
    "1e308",
    "1e9",
    "'a'",
    "''",
    "TRUE",
    "FALSE",
    "NA",
    "NULL",
    "Inf",
    "c()",
    "c(1, 2)",
    "pi",
]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "&", "|", "==", "<", "%/%"]
CALLS = sorted(name for name in BUILT_IN if name[0].isalpha() and not name.startswith("numpy"))
KEYWORDS = ["", "", "", "", "", "df = ", "levels = ", "labels = ", "knots = ", "x = ", "raw = "]


def random_expression(rng, depth):
    def pick(options):
        return options[rng.integers(len(options))]

    kind = rng.integers(5) if depth else 0
    if kind == 0:
        return pick(ATOMS[: len(DATA.columns)] if rng.random() < 0.5 else ATOMS)
    if kind == 1:
        return f"{pick(['', '-', '!'])}({random_expression(rng, depth - 1)})"
    if kind == 2:
        return f" {pick(OPERATORS)} ".join(random_expression(rng, depth - 1) for _ in range(2))
    args = [
        pick(KEYWORDS) + random_expression(rng, depth - 1)
        for _ in range(pick([0, 1, 1, 1, 2, 2, 3]))
    ]
    return pick(["{}({})"] * 5 + ["{{{}({}) % 2}}"]).format(pick(CALLS), ", ".join(args))


def fits(formula):
    with quiet(), suppress(rs.ResamplrError):
        assert len(rs.linear_reg().fit(formula, DATA).predict(DATA[:3])) == 3
        return True
    return False


def test_grammatical_nonsense_gives_a_fit_or_our_error(seed=0, count=2500):
    rng = np.random.default_rng(seed)
    lefts = ("y" if rng.random() < 0.8 else random_expression(rng, 1) for _ in range(count))
    outcomes = [fits(f"{left} ~ {random_expression(rng, rng.integers(1, 4))}") for left in lefts]
    assert 0.1 < np.mean(outcomes) < 0.9


@settings(max_examples=400)
@given(
    st.text(max_size=30)
    | st.text("yxkf~+-*/:^()`'\"\\%., 01eL=!I{}[]Q", max_size=20).map("y ~ {}".format)
)
def test_any_text_gives_a_fit_or_our_error(text):
    assert fits(text) in (True, False)


@pytest.mark.parametrize(
    "attack",
    [
        "alarm()",
        "I(alarm())",
        "eval('alarm()')",
        "{alarm()}",
        "x.alarm()",
        "`alarm()`",
        "builtins::alarm()",
    ],
)
def test_text_is_never_run(attack, monkeypatch):
    calls = []
    monkeypatch.setattr(builtins, "alarm", lambda: calls.append(1), raising=False)
    assert not fits(f"y ~ {attack}")
    assert not calls
