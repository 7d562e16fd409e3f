"""Where formulas must do better than R, or than formulaic."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import resamplr as rs
from tests.helpers import assert_close, floats, frame, quiet

RNG = np.random.default_rng(3)
N = 40
DATA = {
    "y": RNG.normal(size=N),
    "x": RNG.normal(size=N),
    "z": RNG.uniform(1, 2, N),
    "f": RNG.choice(["cherry", "apple", "Banana"], N).tolist(),
    "k": RNG.integers(1, 9, N),
}


def fit(formula, data):
    return rs.linear_reg().fit(formula, data)


def terms(formula, data):
    return list(fit(formula, data).tidy()["term"])


def test_the_outcome_is_never_its_own_predictor(backend):
    data = frame({name: DATA[name] for name in "yxz"}, backend)
    assert terms("scale(y) ~ .", data) == ["(Intercept)", "x", "z"]
    with pytest.warns(rs.ResamplrWarning, match="also on the right"):
        assert terms("y ~ x * y", data) == ["(Intercept)", "x"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ . - kk", "Did you mean 'k'"),
        ("y ~ X", "Did you mean 'x'"),
        ("y ~ x +", "ends too soon"),
        ("y ~ (x", "ends too soon"),
        ("y ~ x z", "'z' is not expected"),
        ("y = x", "needs a ~"),
        ("", "ends too soon"),
        ("~ x", "no outcome"),
        ("y ~ x ~ z", "'~' is not expected"),
        ("y ~ I(x > 1 and z > 1)", "Write & for and"),
        ("y ~ df$x", "Name the column alone"),
        ("y ~ `x", "Close the backtick"),
        ("y ~ 2 * x", "only constants are 0 and 1"),
        ("y ~ x^0.5", r"I\(x\^0.5\)"),
        ("y ~ x + (1 | f)", "random effect"),
        ("y ~ C(f, contr.summ)", "must be one of"),
        ("y ~ log(f)", r"log\(f\): it needs numbers"),
        ("y ~ log(.)", "Name the column"),
        ("y ~ poly(x, degre = 2)", "degre"),
        ("y ~ poly(k, 12)", "number of distinct values"),
        ("y ~ relevel(f, 'appel')", "Did you mean 'apple'"),
        ("y ~ I(f == c('a', 'b'))", "use %in%"),
        ("y ~ log(k - k)", "infinite in 40 rows"),
        ("y ~ __import__('os')", "not a function that formulas know"),
        ("y ~ " + "(" * 5000 + "x" + ")" * 5000, "nests more than"),
        ("y ~ x" + ":x" * 5000, "nests more than"),
        ("y ~ " + "x + " * 200_000 + "x", "past the limit"),
        ("cbind(y, x) ~ z", "takes one outcome"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_names_its_fault(formula, message):
    with pytest.raises(rs.ResamplrError, match=message):
        fit(formula, pd.DataFrame(DATA))


def test_absurd_expansions_are_refused():
    wide = pd.DataFrame(RNG.normal(size=(5, 41))).add_prefix("v")
    with pytest.raises(rs.LimitError, match=r"set_limits\(terms"):
        fit("v0 ~ .^20", wide)
    ids = pd.DataFrame({"y": np.arange(30_000.0), "id": [f"p{i}" for i in range(30_000)]})
    with pytest.raises(rs.LimitError, match="The term id alone makes 29,999 columns"):
        fit("y ~ id", ids)


def test_a_long_flat_formula_is_not_deep():
    assert terms("y ~ " + " + ".join(["x", "z"] * 3000), pd.DataFrame(DATA)) == [
        "(Intercept)",
        "x",
        "z",
    ]


@pytest.mark.parametrize(
    "name", ["x.size", "lambda", "größe", "温度", "a`b", "$x$", "<b>", "pi", "TRUE", "2020"]
)
def test_any_column_name_works(name, backend):
    data = frame({"y": DATA["y"], name: DATA["z"]}, backend)
    written = "`" + name.replace("`", "\\`") + "`"
    expected = fit("y ~ z", frame(DATA, backend)).tidy()["estimate"]
    for formula in ("y ~ .", f"y ~ exp(log({written}))"):
        assert_close(fit(formula, data).tidy()["estimate"], expected)


def test_an_unseen_level_is_the_average_training_level(backend):
    train = frame({"y": [1.0, 1.0, 1.0, 5.0], "f": ["a", "a", "a", "b"]}, backend)
    for formula in ("y ~ f", "y ~ 0 + f", "y ~ ordered(f)", "y ~ relevel(f, 'b')"):
        with pytest.warns(rs.ResamplrWarning, match="'new'"):
            predicted = fit(formula, train).predict(frame({"f": ["new", "a"]}, backend))
        assert_close(predicted[".pred"], [2, 1])


@pytest.mark.parametrize(
    "term",
    [
        "I(x - mean(x))",
        "I(center(x) * center(x))",
        "cut(x, 3)",
        "bs(x, 5)",
        "as.numeric(factor(k))",
        "I(x > median(x))",
        "factor(k > 4, labels = c('l', 'h'))",
    ],
)
def test_a_row_is_predicted_alike_alone_and_among_others(term, backend):
    data = frame(DATA, backend)
    model = pickle.loads(pickle.dumps(fit(f"y ~ {term}", data)))
    together = floats(model.predict(data)[".pred"])
    assert_close(
        [floats(model.predict(data[i : i + 1])[".pred"])[0] for i in range(5)], together[:5]
    )


@pytest.mark.parametrize(
    "formula",
    ["y ~ ns(x, 3) + cut(z, 2)", "y ~ scale(x):f + I(z / max(z))", "y ~ poly(x, 2) + scale(z) + f"],
)
def test_assessment_rows_cannot_change_each_others_predictions(formula):
    data = pd.DataFrame(DATA)
    changed = data.copy()
    changed.loc[39, ["x", "z", "y"]] = 99.0

    def predictions(data):
        split = rs.make_splits({"analysis": range(30), "assessment": range(30, 40)}, data)
        rset = rs.manual_rset([split, split], ["A", "B"])
        with quiet():
            results = rset.fit_resamples(rs.linear_reg(), formula)
        return results.collect_predictions()[".pred"][:9]

    assert_close(predictions(changed), predictions(data), 1e-8)


def test_bs_continues_its_end_pieces():
    x = np.linspace(0, 1, 20)
    model = fit("y ~ bs(x, 5)", pd.DataFrame({"x": x, "y": x**3}))
    assert_close(model.predict(pd.DataFrame({"x": [-0.5, 1.5]}))[".pred"], [-0.125, 3.375])


def test_missing_values_go_by_position_and_keep_their_place():
    x = np.where(np.arange(N) == 2, np.nan, DATA["x"])
    clean = fit("y ~ I(x > 0) + z", pd.DataFrame(DATA).drop(index=2)).tidy()["estimate"]
    for data in (
        pd.DataFrame({**DATA, "x": x}, index=[0] * N),
        pd.DataFrame({**DATA, "x": x}).convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame({**DATA, "x": x}),
        pl.DataFrame({**DATA, "x": x}).fill_nan(None).lazy(),
    ):
        with pytest.warns(rs.ResamplrWarning, match="1 row with missing values"):
            model = fit("y ~ I(x > 0) + z", data)
        with pytest.warns(rs.ResamplrWarning, match="missing for 1 row"):
            predicted = floats(model.predict(data)[".pred"])
        assert_close(model.tidy()["estimate"], clean)
        assert np.flatnonzero(np.isnan(predicted)).tolist() == [2]


def test_levels_sort_as_in_english_unless_declared():
    sorted_terms = ["(Intercept)", "fBanana", "fcherry"]
    assert terms("y ~ f", pd.DataFrame(DATA).astype({"f": "string"})) == sorted_terms
    assert terms("y ~ f", pl.DataFrame(DATA).cast({"f": pl.Categorical})) == sorted_terms
    order = ["cherry", "Banana", "apple"]
    assert terms("y ~ f", pl.DataFrame(DATA).cast({"f": pl.Enum(order)}))[1:] == [
        "fBanana",
        "fapple",
    ]
    assert terms("y ~ f", pd.DataFrame(DATA).astype({"f": pd.CategoricalDtype(order, True)}))[
        1:
    ] == ["f.L", "f.Q"]


def test_integer_products_do_not_overflow(backend):
    data = frame({"k": np.array([1, 2, 3], dtype=np.int32) * 10**8, "y": [1.0, 8.0, 27.0]}, backend)
    assert_close(fit("y ~ 0 + I(k * k * k)", data).predict(data)[".pred"], [1, 8, 27])


def test_times_keep_their_unit_when_new_ones_fall_on_midnight(backend):
    times = [dt.datetime(2024, 1, 1) + dt.timedelta(hours=12 * i) for i in range(5)]
    model = fit("y ~ t", frame({"t": times, "y": [0.0, 1.0, 2.0, 3.0, 4.0]}, backend))
    assert_close(model.predict(frame({"t": [dt.date(2024, 1, 4)]}, backend))[".pred"], [6])


def test_new_data_must_have_the_columns_and_types_of_training(backend):
    model = fit("y ~ x + f", frame(DATA, backend))
    with pytest.raises(rs.ColumnError, match="lacks 'f'"):
        model.predict(frame({"x": [1.0]}, backend))
    with pytest.raises(rs.DataError, match="'x' held numbers in training"):
        model.predict(frame({"x": ["1"], "f": ["apple"]}, backend))


def test_users_functions_work_and_cannot_leak(backend):
    rs.formula_function(lambda x, power=2: x**power, name="raised")
    rs.formula_function(lambda x: x - x.mean(), name="leaky")
    rs.formula_function(lambda x: lambda new: new - x.mean(), name="sound", learns=True)
    data = frame(DATA, backend)

    for ours, theirs in {"raised(x, power = 3)": "I(x^3)", "sound(x)": "center(x)"}.items():
        assert_close(
            fit(f"y ~ {ours}", data).predict(data[:3])[".pred"],
            fit(f"y ~ {theirs}", data).predict(data[:3])[".pred"],
        )
    with pytest.raises(rs.FormulaError, match="learns=True"):
        fit("y ~ leaky(x)", data)


def test_a_column_that_is_left_out_drops_no_rows(backend):
    data = frame({"y": DATA["y"], "x": DATA["x"], "gappy": [None, 1.0] * (N // 2)}, backend)
    with quiet():
        assert fit("y ~ . - gappy", data).glance()["nobs"][0] == N


def test_the_date_of_a_zoned_time_is_its_local_date():
    times = pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo")
    data = pd.DataFrame({"t": times, "y": [1.0, 2.0, 4.0]})
    assert terms("y ~ 0 + factor(as.Date(t))", data)[0].endswith("2024-01-01")
