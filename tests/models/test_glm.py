import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import resamplr as rs
from tests.helpers import assert_close, frame, quiet

BIRDS = rs.datasets.penguins().dropna()


@pytest.mark.parametrize(
    ("model", "formula", "message"),
    [
        (rs.linear_reg(), "sex ~ body_mass_g", "needs a numeric outcome"),
        (rs.logistic_reg(), "body_mass_g ~ sex", "needs classes"),
        (rs.logistic_reg(), "species ~ sex", "needs two classes, but species has 3"),
        (rs.logistic_reg(), "ifelse(body_mass_g > 0, 'a', 'b') ~ sex", "only the class 'a'"),
        (rs.poisson_reg(), "-body_mass_g ~ sex", "needs counts"),
        (rs.null_model(), "body_mass_g ~ offset(bill_depth_mm)", "cannot use an offset"),
    ],
)
def test_a_model_that_does_not_suit_the_outcome_says_so(model, formula, message):
    with pytest.raises(rs.ModelError, match=message):
        model.fit(formula, BIRDS)
    with pytest.raises(rs.ModelError, match=message):
        rs.vfold_cv(BIRDS, v=3).fit_resamples(model, formula)


@pytest.mark.parametrize(("kind", "names"), [(bool, ["FALSE", "TRUE"]), (int, ["0", "1"])])
def test_booleans_and_bits_are_classes_whose_event_is_true(kind, names, backend):
    data = frame(BIRDS.assign(male=(BIRDS["sex"] == "male").astype(kind)), backend)
    folds = rs.vfold_cv(data, v=3, seed=1)

    scored = rs.logistic_reg().fit("male ~ body_mass_g", data).augment(data)
    ours = folds.fit_resamples(rs.logistic_reg(), "male ~ body_mass_g", metrics=rs.sens)
    theirs = folds.fit_resamples(
        rs.logistic_reg(), "sex ~ body_mass_g", metrics=rs.sens.tweak(event_level="second")
    )

    assert list(scored.columns)[:3] == [".pred_class", *(f".pred_{name}" for name in names)]
    assert scored[".pred_class"].dtype == data["male"].dtype
    assert_close(ours.collect_metrics()["mean"], theirs.collect_metrics()["mean"])


def test_whole_weights_fit_like_repeated_rows(backend):
    counts = np.arange(len(BIRDS)) % 4
    weighted = rs.logistic_reg().fit(
        "sex ~ .", frame(BIRDS.assign(w=counts), backend), case_weights="w"
    )
    repeated = rs.logistic_reg().fit(
        "sex ~ .", frame(BIRDS.iloc[np.repeat(range(len(BIRDS)), counts)], backend)
    )
    assert_close(weighted.tidy()["estimate"], repeated.tidy()["estimate"], 1e-5)


@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
def test_impossible_weights_are_refused(bad):
    with pytest.raises(rs.DataError, match="case weights 'w'"):
        rs.linear_reg().fit("body_mass_g ~ sex", BIRDS.assign(w=bad), case_weights="w")


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        (rs.linear_reg(), "bill_depth_mm"),
        (rs.logistic_reg(), "sex"),
        (rs.poisson_reg(), "flipper_length_mm"),
    ],
)
def test_the_engine_is_a_statsmodels_fit_with_the_same_numbers(model, outcome):
    fit = model.fit(f"{outcome} ~ island + body_mass_g + I(2 * body_mass_g)", BIRDS)
    table, engine = fit.tidy().dropna(), fit.extract_fit_engine()
    assert list(engine.params.index) == list(table["term"])
    assert_close(engine.params, table["estimate"])
    assert_close(engine.bse, table["std.error"], 1e-4)


def test_separation_and_undetermined_predictions_are_noted():
    with pytest.warns(rs.ResamplrWarning, match="no finite estimate"):
        rs.logistic_reg().fit("y ~ x", pd.DataFrame({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}))
    fit = rs.linear_reg().fit("body_mass_g ~ species * island", BIRDS)
    with pytest.warns(rs.ResamplrWarning, match="could not determine"):
        fit.predict(pd.DataFrame({"species": ["Gentoo"], "island": ["Dream"]}))


def test_more_columns_than_rows_alias_the_later_ones():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 6)), columns=list("yabcde"))
    with quiet():
        fit = rs.linear_reg().fit("y ~ .", data)
        assert fit.tidy()["estimate"].isna().tolist() == [False] * 3 + [True] * 3
        assert_close(fit.predict(data)[".pred"], data["y"])


def test_predictions_keep_pandas_labels_and_augment_gives_residuals():
    fit = rs.linear_reg().fit("log(body_mass_g) ~ sex", BIRDS)
    scored = fit.augment(BIRDS)
    assert fit.predict(BIRDS).index.equals(BIRDS.index)
    assert_close(scored[".pred"] + scored[".resid"], np.log(BIRDS["body_mass_g"]))
    assert ".resid" not in fit.augment(BIRDS[["sex"]])
    assert len(fit.predict(BIRDS[:0])) == 0


def test_a_pickled_fit_predicts_in_a_new_process(tmp_path):
    fit = rs.linear_reg().fit(
        "body_mass_g ~ splines::ns(bill_depth_mm, 3) * relevel(sex, 'male')", BIRDS
    )
    pd.to_pickle((fit, BIRDS, rs.rmse), tmp_path / "fit")
    script = (
        "import pickle, sys; f, d, m = pickle.load(open(sys.argv[1], 'rb'));"
        "print(m.vec(d.body_mass_g, f.predict(d)['.pred']))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "fit"], capture_output=True, check=True
    )
    assert_close(
        [float(printed.stdout)], [rs.rmse.vec(BIRDS["body_mass_g"], fit.predict(BIRDS)[".pred"])]
    )
