"""Accumulation, against the definitions applied one line at a time."""

import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from resamplr import ena
from tests.ena.shared import CODES, diary, matrix, model
from tests.helpers import frame

LETTERS = list("ABCD")
WEIGHTS = {
    "binary": lambda v: float(v > 0),
    "product": float,
    "sqrt": math.sqrt,
    np.log1p: np.log1p,
}


def chatter(n=80, seed=0):
    rng = np.random.default_rng(seed)
    amounts = rng.choice([0, 0, 0, 0, 0, 1, 2.5], (n, len(LETTERS)))
    keys = {"who": rng.choice(list("vwxyz"), n), "talk": rng.integers(3, size=n)}
    return pd.DataFrame(keys | dict(zip(LETTERS, amounts.T, strict=True)))


def by_definition(lines, kind, window, weight_by, forward=0):
    counts, weigh = Counter(), WEIGHTS[weight_by]
    for _, talk in lines.groupby("talk"):
        amounts = talk[LETTERS].to_numpy()
        for t, (who, own) in enumerate(zip(talk["who"], amounts, strict=True)):
            other = amounts[int(max(t - window + 1, 0)) : t + 1 + forward].sum(axis=0) - own
            whole = own + other
            for (i, a), (j, b) in product(enumerate(LETTERS), repeat=2):
                if kind == "undirected" and i < j:
                    counts[who, f"{a} & {b}"] += weigh(whole[i] * whole[j] - other[i] * other[j])
                elif kind == "digraph":
                    counts[who, f"{a} -> {b}"] += weigh((other if i == j else whole)[i] * own[j])
                elif kind == "biplot" and i == j:
                    counts[who, a] += weigh(own[i])
                elif kind == "codewise":
                    counts[who, a, b] += weigh(own[j]) * (whole[i] > 0)
    return dict(counts)


def cells(units, keys):
    rows = list(zip(*(units[key] for key in keys), strict=True))
    return {
        (*row, name): value
        for name in units.columns
        if name not in (*keys, ".counted")
        for row, value in zip(rows, units[name], strict=True)
    }


@pytest.mark.parametrize("weight_by", WEIGHTS)
@pytest.mark.parametrize("kind", ["undirected", "digraph", "biplot", "codewise"])
def test_counts_follow_the_definitions_in_interleaved_conversations(kind, weight_by, backend):
    for window in (1, 3, math.inf):
        settings = {"kind": kind, "weight_by": weight_by, "echoes": kind == "digraph"}
        spec = ena.ena_model(LETTERS, "who", "talk", window, **settings)

        units = spec.accumulate(frame(chatter(), backend))

        wanted = by_definition(chatter(), kind, window, weight_by)
        assert cells(units, spec.keys) == pytest.approx(wanted)


@pytest.mark.parametrize("weight_by", WEIGHTS)
def test_a_forward_window_needs_a_code_on_the_current_line(weight_by):
    spec = ena.ena_model(LETTERS, "who", "talk", 2, forward=2, weight_by=weight_by)

    wanted = by_definition(chatter(), "undirected", 2, weight_by, forward=2)
    assert cells(spec.accumulate(chatter()), ["who"]) == pytest.approx(wanted)


def test_a_long_transcript_counts_as_its_parts_do():
    short = chatter(500)
    long = pd.concat([short.assign(talk=short["talk"] + 3 * k) for k in range(150)])
    spec = ena.ena_model(LETTERS, "who", "talk", 4)

    once = cells(spec.accumulate(short), ["who"])
    assert cells(spec.accumulate(long), ["who"]) == {key: 150 * n for key, n in once.items()}


@pytest.mark.parametrize("weight_by", ["binary", "product"])
def test_a_conversation_window_pairs_all_that_one_unit_said(weight_by):
    spec = ena.ena_model(LETTERS, "who", "talk", "conversation", weight_by=weight_by)

    totals = chatter(30).groupby(["who", "talk"]).sum()
    wanted = {
        (who, f"{a} & {b}"): n
        for a, b in combinations(LETTERS, 2)
        for who, n in (totals[a] * totals[b]).map(WEIGHTS[weight_by]).groupby("who").sum().items()
    }
    assert cells(spec.accumulate(chatter(30)), ["who"]) == wanted


def test_choruses_are_runs_of_lines_near_a_code(backend):
    lines = {
        "who": ["x"] * 7,
        "talk": [1, 1, 1, 1, 1, 2, 2],
        "A": [1, 0, 0, 1, 1, 1, 0],
        "B": [0, 1, 1, 0, 0, 0, 1],
        "C": [0] * 7,
    }
    spec = ena.ena_model(list("ABC"), "who", "talk", 2, kind="codewise", choruses=True)

    units = spec.accumulate(frame(lines, backend))

    assert list(units[".code"]) == ["A", "B", "A", "A", "B"]
    assert matrix(units, [".chorus", "A", "B"]).tolist() == [
        [1, 1, 1],
        [1, 1, 2],
        [2, 2, 0],
        [3, 1, 1],
        [2, 0, 1],
    ]


def test_trajectories_are_separate_or_running_totals(backend):
    edges = model().columns
    separate, running, last = (
        matrix(model(units="Writer", trajectory=trajectory).accumulate(diary(backend)), edges)
        for trajectory in ("separate", "cumulative", None)
    )

    assert (separate == matrix(model().accumulate(diary(backend)), edges)).all()
    assert (running[:10] == separate[:10].cumsum(axis=0)).all()
    assert (running[9::10] == last).all()


def test_a_mask_holds_edges_at_zero_in_the_fit_and_leaves_the_counts_raw():
    spec = model(mask=[("Help", "Plan")])

    assert spec.accumulate(diary()).equals(model().accumulate(diary()))
    edges = spec.fit(model().accumulate(diary())).edges()
    assert edges.query("weight == 0")["edge"].tolist() == ["Plan & Help"]


def test_keys_and_edges_are_tuples_that_no_name_can_confuse(backend):
    codes = ["A & B", "C", "A", "B & C"]
    lines = {"p": ["a.b", "a"], "q": ["c", "b.c"]} | {code: [1, 1] for code in codes}

    units = ena.ena_model(codes, ["p", "q"]).accumulate(frame(lines, backend))

    assert units.shape == (2, 3 + 6)


def test_metadata_is_what_is_constant_and_keeps_its_type(backend):
    lines = diary(backend)
    spec = model(units="Writer")

    units = spec.accumulate(lines, first="Week")

    assert list(units.columns) == ["Writer", "Cohort", "Level", "Week", ".counted", *spec.columns]
    assert type(units) is type(lines)
    assert units["Level"].dtype == lines["Level"].dtype
    assert set(units["Week"]) == {1}


def test_one_stray_value_makes_a_column_vary(backend):
    lines = diary().assign(stray=np.arange(len(diary())) == 2001, blank=np.nan)

    columns = model().accumulate(frame(lines, backend)).columns

    assert "stray" not in columns
    assert "blank" in columns


def test_other_types_and_labels_give_the_same_counts():
    lines = diary().astype({"Plan": bool, "Read": "Int8", "Help": "boolean", "Writer": object})
    lines = lines.assign(Week=pd.to_datetime(lines["Week"], unit="D", utc=True))
    lines = lines.set_axis([0] * len(lines)).rename(columns={"Cohort": 7})

    units = model().accumulate(lines)

    assert list(units.index) == list(range(240))
    assert 7 in units.columns
    assert (
        matrix(units, model().columns) == matrix(model().accumulate(diary()), model().columns)
    ).all()


def test_derived_codes_go_in_a_new_frame(backend):
    lines = frame({"a": [0, 2, 0, 1], "b": [False, False, True, True]}, backend)

    derived = lines.pipe(ena.derive_any_code, "or", ["a", "b"]).pipe(
        ena.derive_all_code, "and", "a", "b"
    )

    assert (list(derived["or"]), list(derived["and"])) == ([0, 1, 1, 1], [0, 0, 0, 1])
    assert list(lines.columns) == ["a", "b"]


def test_speakers_that_differ_by_case_are_noted():
    lines = chatter().replace({"who": {"v": "W"}})

    with pytest.warns(rs.ResamplrWarning, match="differ only by case"):
        ena.ena_model(LETTERS, "who").accumulate(lines)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Plan": "yes"}, "'Plan' must be numeric or Boolean, but holds text"),
        ({"Plan": lambda d: d["Plan"].mask(d.index == 5)}, "'Plan' is missing.*position 5"),
        ({"Week": lambda d: d["Week"].mask(d.index == 7)}, "'Week'.*missing in 1 row"),
        ({"Plan & Read": 1}, "a name that the counts need"),
    ],
)
def test_bad_lines_are_named(change, message, backend):
    with pytest.raises(rs.DataError, match=message):
        model().accumulate(frame(diary().assign(**change), backend))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"codes": CODES[:2]}, "at least three codes"),
        ({"codes": ["Plan", "Read", "Plan"]}, "'Plan' twice"),
        ({"codes": ["Plan", "Read", "Hlep"]}, "Did you mean 'Help'"),
        ({"units": []}, "at least one column"),
        ({"units": "Plan"}, "both a code and a key"),
        ({"window": 0}, "`window` cannot be 0"),
        ({"window": 2.5}, "`window` cannot be 2.5"),
        ({"kind": "directed"}, "'digraph'"),
        ({"kind": rs.tune()}, "settled when the units are accumulated"),
        ({"normalize": "line"}, '"drop" or "recenter"'),
        ({"kind": "digraph", "convention": "rena"}, "does not apply"),
        ({"echoes": True}, "does not apply"),
        ({"mask": np.ones((7, 7))}, "pairs of codes"),
        ({"mask": [("Plan", "Hlep")]}, "Did you mean 'Help'"),
        ({"rotation": "y ~ Week"}, "formula_rotation"),
        ({"weight_by": np.negative}, "negative"),
        ({"weight_by": math.sqrt}, "map an array"),
        ({"conversation": "Week"}, "Did you mean 'conversations'"),
        ({"units": "Writer", "rotation": ena.lda_rotation("Week")}, "'Week', which varies within"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(rs.ResamplrError, match=message):
        model(**settings).accumulate(diary())


def test_counts_past_the_limit_are_refused():
    before = rs.set_limits(cells=1000)
    try:
        with pytest.raises(rs.LimitError, match="fewer codes or units"):
            model().accumulate(diary())
    finally:
        rs.set_limits(**before)
