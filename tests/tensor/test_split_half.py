import pickle

import numpy as np
import pandas as pd
import pytest
import tlviz

import resamplr as rs
from resamplr import tensor
from tests.helpers import assert_close, frame, quiet, render

pytestmark = pytest.mark.filterwarnings("ignore:The run left")


def means(results, metric):
    table = results.collect_metrics()
    return [
        mean for name, mean in zip(table[".metric"], table["mean"], strict=True) if name == metric
    ]


def study(backend):
    x, _ = tensor.simulate((24, 6, 7), 2, seed=1)
    data = x.tidy().assign(
        arm=lambda d: np.where(d.mode0 < 8, "a", "b"), site=lambda d: d.mode0 // 3
    )
    return tensor.as_tensor(frame(data, backend), "value ~ mode0 * mode1 * mode2")


def test_the_classic_example_drops_after_rank_4():
    x, _ = tensor.simulate((30, 40, 50), rank=4, noise_level=0.2, seed=0)
    results = tensor.split_half(x, ranks=range(1, 6), mode=1, times=1, n_init=10, seed=0)

    assert results.select_rank() == 4
    assert means(results, "fms")[3] > 0.99 > 0.85 > means(results, "fms")[4]
    assert means(results, "fms_min")[4] < 0.2
    assert min(means(results, "fms_min")[:3]) < 0.9  # so the first dip would have misled


def test_the_true_rank_is_chosen_for_at_least_19_of_20_tensors():
    right = 0
    for seed, rank in enumerate(np.resize(np.arange(2, 13), 20).tolist()):
        x, _ = tensor.simulate((18, 24, 16), rank, noise_level=0.2, seed=seed)
        ranks = range(rank - 1, rank + 3)
        right += x.split_half(ranks, 1, 1, n_init=3, tol=1e-6, seed=seed).select_rank() == rank
    assert right >= 19


def test_scores_are_tlvizs_for_halves_prepared_and_fitted_alone(backend):
    x, options = study(backend), {"center": 0, "scale": 1, "tol": 1e-13}
    split = x.halves(seed=3)[0]
    fits = [
        tensor.parafac(2, **options).fit(x.values[rows], seed=9)
        for rows in (split.in_id, split.out_id)
    ]
    results = x.split_half(2, times=1, **options, seed=3)

    expected = tlviz.factor_tools.factor_match_score(fits[0].cp, fits[1].cp, False, skip_mode=0)
    assert_close(means(results, "fms"), [expected])
    for name in ("explained_variance", "core_consistency", "start_agreement"):
        assert_close(means(results, name), [np.mean([fit.glance()[name] for fit in fits])])
    assert type(results.collect_metrics()) is type(x.tidy())


def test_halves_are_random_stratified_grouped_or_ordered(backend):
    x = study(backend)
    for ours, plain in zip(
        x.halves(0, 3, design="random", seed=1), rs.mc_cv(x.slices(), 0.5, 3, seed=1), strict=True
    ):
        assert list(ours.in_id) == list(plain.in_id)
    for strata in ("arm", np.arange(24) < 8):
        assert all((split.in_id < 8).sum() == 4 for split in x.halves(0, 5, strata=strata, seed=1))
    for split in x.halves(0, 5, group="site", seed=1):
        assert len(split.in_id) == 12
        assert not set(split.in_id // 3) & set(split.out_id // 3)
    assert list(x.halves("mode2", ordered=True)[0].in_id) == [0, 1, 2]
    assert x.split_half(2, times=3, group="site", seed=1).select_rank() == 2


def test_tune_grid_gives_split_halfs_numbers_even_on_a_reordered_frame(backend):
    x = study(backend)
    flow = rs.workflow(x, tensor.parafac(rank=rs.tune()))
    tuned = flow.tune_grid(x.halves(times=2, seed=1), grid={"rank": [1, 2]}, seed=1)

    assert_close(means(tuned, "fms"), means(x.split_half([1, 2], times=2, seed=1), "fms"))
    with quiet():
        assert tensor.select_rank(tuned) == 2
    backwards = rs.vfold_cv(x.slices()[::-1], v=2, seed=1)
    fit = rs.fit_resamples(tensor.parafac(2), x, backwards, extract=lambda fit: fit).extracts[0]
    assert list(fit.tidy(0)["label"][:12]) == sorted(backwards[0].analysis()["mode0"])


def test_results_do_not_depend_on_workers_and_they_pickle():
    one, two = (study("pandas").split_half([1, 2], times=2, n_jobs=n, seed=1) for n in (1, 2))
    pd.testing.assert_frame_equal(
        one.collect_metrics(), pickle.loads(pickle.dumps(two)).collect_metrics()
    )
    assert len(one.collect_starts()) == 2 * 2 * 2 * 10
    assert "0x" not in repr(one) + one._repr_html_()


def test_held_out_cells_favour_the_true_rank_in_the_same_table():
    x, _ = tensor.simulate((16, 12, 12), 2, 0.5, seed=1)
    assert (
        np.argmin(
            means(x.split_half([1, 2, 5], n_init=2, holdout=0.2, tol=1e-6, seed=1), "cv_rmse")
        )
        == 1
    )


def test_every_halfs_loadings_line_up():
    table = study("pandas").split_half(2, times=3, seed=1).collect_loadings()
    cells = table.groupby(["mode", "label", "component"])["loading"]
    assert set(cells.size()) == {6}
    assert cells.std().max() < 0.03


@pytest.mark.parametrize("non_negative", [False, True])
def test_surplus_components_of_noiseless_data_are_noted_and_never_chosen(non_negative):
    x, _ = tensor.simulate((8, 9, 10), 2, 0, seed=2, non_negative=non_negative)
    results = x.split_half([1, 2, 3], n_init=3, non_negative=non_negative, seed=2)
    assert results.select_rank() == 2
    assert results.collect_notes()["note"].str.contains("Rank 3 is too high").any()


def test_select_rank_says_when_no_rank_is_stable_or_the_last_one_is():
    noise = np.random.default_rng(1).normal(size=(12, 12, 12))
    with pytest.raises(rs.ModelError, match="No rank is stable"):
        tensor.split_half(noise, [1, 2], seed=1).select_rank()
    with pytest.warns(rs.ResamplrWarning, match="Try higher ranks"):
        assert study("pandas").split_half([1, 2], seed=1).select_rank() == 2


def test_a_slice_that_one_half_never_sees_is_noted_and_left_out_of_the_match():
    values = np.array(study("pandas"))
    values[:12, 2] = np.nan
    results = tensor.split_half(values, 2, ordered=True, seed=1)
    assert means(results, "fms_min")[0] > 0.99
    assert "no cell of 1 slice" in results.collect_notes()["note"].item()


def test_the_factors_of_different_splits_are_not_pooled():
    with quiet():
        table = study("pandas").split_half(2, times=2, seed=1).collect_metrics(pooled=True)
    assert table["mean"].isna().all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: tensor.split_half(x.values[:3], 2), "3 slices, too few to halve"),
        (lambda x: x.split_half(2, mode=3), "position from 0 to 2"),
        (lambda x: x.split_half(range(3)), "`ranks` must be"),
        (lambda x: x.split_half([]), "`ranks` is empty"),
        (lambda x: x.split_half(range(1, 10**12)), "past the limit"),
        (lambda x: x.split_half(2, stata="arm"), "Did you mean 'strata'"),
        (lambda x: x.split_half(2, mode=1, strata="arm"), "one value for each slice"),
        (lambda x: x.split_half(2, group=[1, 2]), "2 values, but"),
        (lambda x: x.split_half(2, times=2, ordered=True), "one cut"),
        (lambda x: x.split_half(2, metrics=rs.rmse), "cannot score"),
        (lambda x: x.split_half(1).collect_loadings(rank=2), "fitted ranks are 1"),
        (lambda x: x.halves().fit_resamples(rs.linear_reg(), x), "Only tensor.parafac"),
        (lambda x: rs.vfold_cv(x.tidy()).fit_resamples(tensor.parafac(1), x), "exactly one of"),
        (
            lambda x: rs.bootstraps(x.tidy(), 2).fit_resamples(tensor.parafac(1), "value ~ ."),
            "repeat rows",
        ),
        (
            lambda x: tensor.as_tensor(
                x.tidy().assign(mode1=lambda d: "t" + d.mode1.astype(str)), "value ~ ."
            ).halves(1, ordered=True),
            "no order in time",
        ),
    ],
)
def test_bad_requests_are_refused_with_the_cause(call, message):
    with pytest.raises(rs.ResamplrError, match=message):
        call(study("pandas"))


def test_plots_draw_the_numbers_and_keep_text_as_text():
    labels = {0: [f"$\\bad{k}$" for k in range(24)]}
    x = tensor.as_tensor(study("polars"), modes=["$\\a$", "<b>", "c"], labels=labels)
    results, fit = x.split_half([1, 2], 1, times=2, seed=1), tensor.parafac(2).fit(x, seed=1)
    stability, loadings = rs.autoplot(results), results.autoplot("loadings", rank=2)

    assert_close(stability.data["value"], means(results, "fms") + means(results, "fms_min"))
    assert_close(loadings.data["loading"], results.collect_loadings(2)["loading"])
    for plot in (
        stability,
        loadings,
        results.autoplot("scree"),
        fit.autoplot(mode=0),
        fit.autoplot("outliers"),
    ):
        assert render(plot).startswith(b"\x89PNG")


def test_split_halves_are_the_one_type_of_results():
    x, _ = tensor.simulate((12, 14, 16), rank=2, seed=1)
    flow = rs.workflow(x, tensor.parafac(rs.tune()))

    own = x.split_half([1, 2, 3], times=2, seed=1)
    tuned = flow.tune_grid(x.halves(times=2, seed=1), grid={"rank": [1, 2, 3]}, seed=1)

    assert type(own) is type(tuned) is rs.Results
    assert isinstance(own, rs.SplitHalfResults)
    assert not isinstance(tuned, rs.SplitHalfResults)
    assert own.select_rank() == tuned.select_rank() == 2
    assert own.collect_starts().equals(tuned.collect_starts())
