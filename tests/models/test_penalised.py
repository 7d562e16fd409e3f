import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import resamplr as rs
from tests.helpers import assert_close, frame, quiet, reference

R = reference("glmnet")
MODELS = {
    "number": rs.linear_reg,
    "two": rs.logistic_reg,
    "count": rs.poisson_reg,
    "three": rs.multinom_reg,
}


def named(*keys):
    return lambda case: "-".join(str(case[key]) for key in keys)


@pytest.mark.parametrize("case", R["fits"], ids=named("set", "outcome", "mixture", "twist"))
def test_coefficients_are_glmnets(case):
    data, twist = frame(R["sets"][case["set"]], "polars"), case["twist"]
    formula = f"{case['outcome']} ~ {case['right']}{' + offset(o)' if twist == 'offset' else ''}"
    weights = "w" if twist in ("weights", "offset") else None
    for penalty, expected in zip(case["penalty"], case["estimate"], strict=True):
        model = MODELS[case["outcome"]](penalty=penalty, mixture=case["mixture"]).set_engine(
            "glmnet", standardize=twist != "unscaled", penalty_factor=case["factors"]
        )
        found = model.fit(formula, data, case_weights=weights).tidy()["estimate"].to_numpy()
        expected = np.array(expected)
        if case["outcome"] == "three" and twist == "factors":  # only differences are determined
            found, expected = (v.reshape(3, -1) - v.reshape(3, -1)[0] for v in (found, expected))
        else:
            np.testing.assert_array_equal(found == 0, expected == 0)
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("case", R["resampled"], ids=named("outcome", "scheme", "weighted"))
def test_resampled_metrics_are_those_of_tune_grid_in_r(case, backend):
    expected = pd.DataFrame(case["metrics"])
    if case["weighted"]:  # yardstick's Brier score weighs rows by exp(weight)
        expected = expected[expected[".metric"] != "brier_class"]
    splits = getattr(rs, case["scheme"])(frame(R["sets"]["tall"], backend), 4, seed=3)
    model = MODELS[case["outcome"]](penalty=rs.tune(), mixture=rs.tune())
    flow = rs.workflow(f"{case['outcome']} ~ {case['right']}", model)
    found = (flow.add_case_weights("w") if case["weighted"] else flow).tune_grid(
        splits,
        grid={name: expected[name].unique().tolist() for name in ("penalty", "mixture")},
        metrics=[getattr(rs, name) for name in expected[".metric"].unique()],
    )
    table = found.collect_metrics()
    both = expected.merge(
        pd.DataFrame({name: list(table[name]) for name in expected}),
        on=["penalty", "mixture", ".metric"],
    )
    assert len(both) == len(expected)
    assert_close(both["mean_y"], both["mean_x"], 1e-5)


def test_unpenalised_multinomial_inference_is_nnets(backend):
    data = frame(R["sets"]["tall"], backend)
    fit = rs.multinom_reg().fit("three ~ X1 + X2 + g", data, case_weights="w")
    table, expected = fit.tidy(conf_int=True), R["multinom"]["tidy"]
    assert list(table.columns) == list(expected)
    assert list(table["y.level"]) == expected["y.level"]
    assert list(table["term"]) == expected["term"]
    for name in ("estimate", "std.error", "conf.low", "conf.high"):
        assert_close(table[name], expected[name], 1e-4)
    for name, value in R["multinom"]["glance"].items():
        assert_close(fit.glance()[name], value)


def simulate(seed, n, p, oddity):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    eta = x[:, 0] - x[:, 1]
    data = pd.DataFrame(x * 10 ** rng.uniform(-2, 3, p)).add_prefix("x")
    data["g"] = rng.choice(list("bcd"), n)
    data["w"] = rng.integers(0 if oddity == "zero weights" else 1, 4, n)
    data["o"] = rng.uniform(-1, 1, n)
    data["number"] = 1e4 + eta + rng.normal(size=n)
    data["two"] = eta + rng.logistic(size=n) > 0
    data["count"] = rng.poisson(np.exp(eta / 2))
    data["three"] = np.array(list("pqr"))[np.digitize(eta + rng.logistic(size=n), [-1, 1])]
    if oddity == "rare level":
        data.loc[0, "g"] = "a"
    elif oddity == "rare class":
        data.loc[0, "three"] = "z"
    elif oddity == "missing":
        data.loc[:2, "x0"] = np.nan
    elif oddity == "copy":
        data["x1"] = -2 * data["x0"]
    elif oddity == "far from zero":
        data["x0"] = 1e8 + x[:, 0]
    return data


@settings(max_examples=16)
@given(
    seed=st.integers(0, 1000),
    shape=st.sampled_from([(60, 2), (90, 6), (25, 30)]),
    outcome=st.sampled_from(list(MODELS)),
    scheme=st.sampled_from([rs.vfold_cv, rs.bootstraps]),
    oddity=st.sampled_from(
        ["", "zero weights", "rare level", "rare class", "missing", "copy", "far from zero"]
    ),
    extras=st.booleans(),
)
def test_a_path_gives_the_numbers_of_separate_fits(seed, shape, outcome, scheme, oddity, extras):
    splits = scheme(simulate(seed, *shape, oddity), 3, seed=seed)
    formula = f"{outcome} ~ {' + '.join(f'x{j}' for j in range(shape[1]))} + g"
    formula += " + offset(o)" if extras and outcome != "three" else ""
    weights = "w" if extras or oddity == "zero weights" else None
    model = MODELS[outcome](penalty=rs.tune(), mixture=rs.tune())
    grid = {"penalty": [1e-3, 0.03, 0.3], "mixture": [0, 0.5, 1]}
    with quiet():
        found = splits.tune_grid(model, formula, grid=grid, case_weights=weights)
        for (penalty, mixture), part in found.collect_predictions().groupby(list(grid)):
            alone = splits.fit_resamples(
                model.set_args(penalty=penalty, mixture=mixture),
                formula,
                case_weights=weights,
                extract=id,  # needs each fit, and so takes the plain path
            ).collect_predictions()
            columns = [c for c in alone if c.startswith(".pred") and c != ".pred_class"]
            np.testing.assert_allclose(part[columns], alone[columns], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("oddity", ["", "rare class", "missing"])
def test_unpenalised_multinomial_resamples_equal_separate_fits(oddity):
    folds = rs.vfold_cv(simulate(1, 200, 3, oddity), v=4, seed=1)
    with quiet():
        fast, plain = (
            folds.fit_resamples(rs.multinom_reg(), "three ~ x0 + x1 + g", extract=extract)
            for extract in (None, id)
        )
    pd.testing.assert_frame_equal(
        fast.collect_predictions(), plain.collect_predictions(), atol=1e-6
    )
    pd.testing.assert_frame_equal(fast.collect_notes(), plain.collect_notes())


@pytest.mark.parametrize("outcome", ["number", "two", "count"])
def test_no_penalty_is_maximum_likelihood(outcome):
    data = simulate(2, 200, 3, "")
    for formula in (f"{outcome} ~ x0 + x1 + g", f"{outcome} ~ 0 + x0 + g", f"{outcome} ~ 1"):
        plain, penalised = (MODELS[outcome](penalty=p).fit(formula, data) for p in (None, 0))
        assert_close(penalised.tidy()["estimate"], plain.tidy()["estimate"], 1e-5)


def test_a_lasso_on_many_more_columns_than_rows_is_optimal():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 700))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    data = pd.DataFrame(x).add_prefix("x").assign(y=x[:, :5].sum(axis=1) + rng.normal(size=60))
    fit = rs.linear_reg(penalty=0.02).fit("y ~ .", data)
    beta = fit.tidy()["estimate"].to_numpy()[1:]
    slopes = fit.augment(data)[".resid"].to_numpy() @ x / 60
    assert_close(slopes[beta != 0], 0.02 * np.sign(beta[beta != 0]))
    assert np.abs(slopes[beta == 0]).max() < 0.02


def test_constant_and_repeated_columns_get_no_lasso_coefficient():
    data = simulate(3, 80, 2, "copy").assign(same=0.1)
    estimate = rs.linear_reg(penalty=0.01).fit("number ~ x0 + x1 + same", data).tidy()["estimate"]
    assert (estimate != 0).tolist() == [True, True, False, False]


def test_glance_counts_the_columns_in_use():
    fit = rs.linear_reg(penalty=0.01).fit("number ~ x0 + x1", simulate(3, 80, 2, "copy"))
    assert fit.glance().to_dict("records") == [{"penalty": 0.01, "df": 1, "nobs": 80}]


def test_separated_classes_are_noted_unless_penalised(recwarn):
    data = pd.DataFrame({"x": range(9), "y": list("aaabbbccc")})
    rs.multinom_reg(penalty=0.01).fit("y ~ x", data)
    assert not recwarn
    with pytest.warns(rs.ResamplrWarning, match="separate"):
        fit = rs.multinom_reg().fit("y ~ x", data)
    assert list(fit.predict(data)[".pred_class"]) == list(data["y"])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (rs.linear_reg(engine="glmnet"), "needs a `penalty`"),
        (rs.linear_reg(mixture=0.5), "needs a `penalty`"),
        (rs.linear_reg(engine="lm", penalty=1), 'set_engine\\("glmnet"\\)'),
        (rs.linear_reg(penalty=1).set_engine("glmnet", penalty_factor=[1]), "needs 2 numbers"),
        (rs.linear_reg(penalty=1).set_engine("glmnet", penalty_factor={"z": 0}), "names 'z'"),
    ],
)
def test_a_penalty_is_never_ignored_or_guessed(model, message):
    with pytest.raises(rs.ArgumentError, match=message):
        model.fit("number ~ x0 + x1", simulate(0, 20, 2, ""))
