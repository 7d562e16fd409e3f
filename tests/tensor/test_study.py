"""Selecting, masking, scoring, plotting and exporting."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression

import resamplr as rs
from resamplr import tensor
from tests.helpers import assert_close, frame, render
from tests.tensor.spectra import EMISSION, EXCITATION, mixtures

X, PEAKS = mixtures(2, 1, noise=0.002)


def numbers(scores):
    return np.column_stack([scores["C1"], scores["C2"]])


def fitted(x=X, **settings):
    return tensor.parafac(2, 3, **{"non_negative": True, "tol": 1e-12, **settings}).fit(x, seed=1)


def test_slices_are_chosen_and_dropped_by_label():
    part = X.sel(emission=slice(296, 312), sample=["s03", "s01"], excitation=250.0)
    assert_close(part.values, X.values[[1, 3], 2:5, 1:2])
    assert X.drop_sel(sample=slice("s02", None)).shape[0] == 2
    assert X.sel({"sample": np.arange(24) < 5}).shape[0] == 5
    days = tensor.as_tensor(X, labels={"sample": pd.date_range("2020-01-01", periods=24)})
    assert days.sel(sample=slice(pd.Timestamp("2020-01-20"), None)).shape[0] == 5


def test_an_empty_slice_is_left_out_with_a_note(backend):
    cells = X.tidy()
    cells = frame(cells.assign(value=cells["value"].mask(cells["emission"] == 288)), backend)
    with pytest.warns(rs.ResamplrWarning, match="slice '288' of mode 'emission'"):
        assert_close(tensor.as_tensor(cells, "value ~ .").values, np.delete(X.values, 1, axis=1))
    with pytest.warns(rs.ResamplrWarning):
        results = rs.vfold_cv(cells, v=4, seed=1)[:1].fit_resamples(
            fitted().spec, "value ~ .", seed=1
        )
    assert results.collect_metrics()["mean"][0] < 0.3


def test_each_scatter_line_is_masked_where_physics_puts_it():
    waves = {"em": np.arange(240, 601), "ex": [250, 275]}
    x = tensor.as_tensor(np.ones((361, 2, 2)), modes=["em", "sample", "ex"], labels=waves)
    for width, line in zip(np.eye(4), (275, 550, 303.4, 606.7), strict=True):
        gaps = np.isnan(tensor.mask_scatter(x, "em", "ex", 10 * width).values[:, 0, 1])
        assert list(gaps) == list(np.abs(waves["em"] - line) <= 10)


def test_scores_are_peak_intensities():
    found = numbers(fitted(X.mask_scatter()).scores())
    np.testing.assert_allclose(
        found[:, np.argsort(found[0])], PEAKS[:, np.argsort(PEAKS[0])], atol=1
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"scale": "emission"},
        {"scale": "sample"},
        {"non_negative": False, "center": "sample", "scale": "excitation"},
        {"non_negative": False, "center": ["sample", "emission"]},
    ],
)
def test_a_fits_own_samples_get_their_scores_again_when_new(settings):
    fit = fitted(X.mask_scatter(), **settings)
    np.testing.assert_allclose(numbers(fit.predict(fit.data)), numbers(fit.scores()), atol=1e-2)


def test_new_samples_are_matched_by_label_and_their_scatter_is_ignored(backend):
    fit = fitted(X.drop_sel(sample="s00").sel(emission=slice(300, None)).mask_scatter())
    new = X.sel(sample="s00")
    cells = new.tidy()
    cells.loc[(cells["emission"] - cells["excitation"]).abs() < 10, "value"] = 1e6
    scores = fit.predict(frame(cells[::-1], backend))

    assert list(scores["sample"]) == ["s00"] and type(scores) is type(frame(cells, backend))
    assert_close(numbers(scores), numbers(fit.predict(new)))
    assert_close(numbers(scores), numbers(fit.predict(new.values[:, 3:])))
    np.testing.assert_allclose(np.sort(numbers(scores)[0]), np.sort(PEAKS[0]), atol=1)
    assert_close(numbers(scores), numbers(fit.predict(new.values[0, 3:])))
    with pytest.warns(rs.ResamplrWarning, match="too few cells"):
        assert np.isnan(numbers(fit.predict(new.values[:, 3:] * np.nan))).all()


def test_a_new_sample_that_lacks_slices_is_scored_on_the_rest():
    new = X.sel(sample="s01").drop_sel(emission=slice(300, 340))

    with pytest.warns(rs.ResamplrWarning, match="lack '304'"):
        found = numbers(fitted().predict(new))

    np.testing.assert_allclose(np.sort(found[0]), np.sort(PEAKS[1]), atol=1)


def test_the_step_learns_from_training_rows_and_predicts_an_amount(backend):
    x = X.mask_scatter()
    wide = x.wide().drop(columns="sample").copy().assign(y=PEAKS[:, 0])
    data = frame(wide, backend)
    recipe = rs.recipe("y ~ .", data).pipe(
        tensor.step_parafac, rs.all_predictors(), non_negative=True, n_init=2
    )
    prepared = pickle.loads(pickle.dumps(recipe.prep(data[:16])))
    expected = fitted(x.values[:16]).predict(x.values[16:])

    np.testing.assert_allclose(numbers(prepared.bake(data[16:])), numbers(expected), atol=0.05)
    assert len(prepared.tidy(1)) == 2 * (wide.shape[1] - 1)
    results = rs.vfold_cv(data, v=3, seed=1).fit_resamples(rs.linear_reg(), recipe, seed=1)
    assert results.collect_metrics()["mean"][0] < 0.5


def test_the_step_takes_a_shape_for_other_names_and_can_be_tuned():
    x, truth = tensor.simulate((20, 4, 5), 2, seed=1)
    data = pd.DataFrame(x.values.reshape(20, -1)).add_prefix("v").assign(y=truth.factors[0].sum(1))
    recipe = rs.recipe("y ~ .", data)
    with pytest.raises(rs.DataError, match="give `shape`"):
        tensor.step_parafac(recipe, rs.all_predictors()).prep()
    recipe = tensor.step_parafac(recipe, rs.all_predictors(), shape=(4, 5), num_comp=rs.tune())
    results = rs.vfold_cv(data, v=2, seed=1).tune_grid(
        rs.linear_reg(), recipe, grid={"num_comp": [1, 2]}, seed=1
    )
    assert results.select_best(metric="rmse")["num_comp"].item() == 2


def test_a_unimodal_loading_is_the_nearest_curve_with_one_peak():
    curve = np.random.default_rng(1).random(15) + np.hanning(15)
    found = tensor.parafac(1, unimodal=1).fit(np.ones((3, 1, 4)) * curve[:, None], seed=1).fitted()
    turns = [
        np.r_[isotonic_regression(curve[:k]).x, isotonic_regression(curve[k:], increasing=False).x]
        for k in range(1, 15)
    ]
    assert_close(found[0, :, 0], min(turns, key=lambda fit: np.linalg.norm(fit - curve)), 1e-5)


def test_unimodal_loadings_have_one_peak_around_masked_cells():
    fit = fitted(mixtures(2, 1, noise=0.3)[0].mask_scatter(), unimodal=["emission", "excitation"])
    for curve in (*fit.cp.factors[1].T, *fit.cp.factors[2].T):
        steps, peak = np.diff(curve), curve.argmax()
        assert (steps[:peak] >= 0).all() and (steps[peak:] <= 0).all()
    assert fit.factor_match_score(fitted()) > 0.98


def test_openfluor_files_hold_the_spectra(tmp_path):
    fit = fitted()
    fit.write_openfluor(tmp_path / "model.txt", name="Two\tlines\nEx")
    rows = [line.split("\t") for line in (tmp_path / "model.txt").read_text().splitlines()]

    assert ["name", "Two lines Ex"] in rows and ["nSample", "24"] in rows
    for tag, waves, factor in zip(
        ("Em", "Ex"), (EMISSION, EXCITATION), fit.cp.factors[1:], strict=True
    ):
        table = np.array([row[1:] for row in rows if row[0] == tag], dtype=float)
        np.testing.assert_allclose(table, np.column_stack([waves, factor]), atol=1e-8)


def test_contours_put_the_peak_in_its_place():
    fit = fitted(X.mask_scatter())
    plot = fit.autoplot("components")
    top = plot.data[plot.data["panel"] == "Component 1"].query("value == value.max()")
    assert top["y"].min() < EMISSION[fit.cp.factors[1][:, 0].argmax()] < top["y"].max()
    assert top["x"].min() < EXCITATION[fit.cp.factors[2][:, 0].argmax()] < top["x"].max()
    for drawn in (plot, fit.autoplot("residuals", slices="s01"), rs.autoplot(X.sel(sample="s01"))):
        assert render(drawn).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tensor.core_consistency(tensor.tucker(2).fit(X, seed=1)), "is for PARAFAC"),
        (lambda: X.sel(sample="s99"), "no such slice"),
        (lambda: X.sel(emision=300), "Did you mean 'emission'"),
        (lambda: X.sel(emission=slice(900, None)), "leaves no slice"),
        (lambda: fitted(X.sel(sample="s01")), "three or more modes"),
        (lambda: X.mask_scatter(width=(1, 2)), "one for each"),
        (lambda: X.mask_scatter(width=-1), "`width` must be"),
        (lambda: X.mask_scatter(width=1000), "Every cell"),
        (lambda: tensor.mask_scatter(X.values, 1, 2), "wavelengths in nanometres"),
        (lambda: fitted().predict(X.values[:, 1:]), "may differ only along"),
        (lambda: fitted().write_openfluor("unused.txt", nmae="a"), "Did you mean 'name'"),
        (lambda: fitted(unimodal=1, engine="tensorly"), "batched"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(rs.ResamplrError, match=message):
        call()


@pytest.mark.filterwarnings("ignore::resamplr.ResamplrWarning")
def test_steps_and_relatives_can_be_saved(tmp_path):
    def reloaded(fit):
        rs.save(fit, tmp_path / "fit.resamplr")
        return rs.load(tmp_path / "fit.resamplr")

    x, _ = tensor.simulate((8, 4, 5), 1, seed=1, non_negative=True)
    recipe = tensor.step_parafac(rs.recipe("mode0 ~ .", x.wide()), rs.all_predictors(), num_comp=1)
    prepared = recipe.prep()
    assert_close(reloaded(prepared).bake(x.wide())["C1"], prepared.bake(x.wide())["C1"])
    for model in (tensor.tucker((1, 1, 1)), tensor.parafac2(1, 1)):
        fit = model.fit(x, seed=1)
        assert_close(reloaded(fit).fitted(), fit.fitted())
