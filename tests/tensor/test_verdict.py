import os
import warnings

import numpy as np
import pytest

import resamplr as rs
from resamplr import tensor
from tests.helpers import quiet
from tests.tensor.spectra import mixtures

pytestmark = pytest.mark.filterwarnings("ignore:The run left")
SATURATED = ["QAB", "QAC", "QAD", "QAE"]


@pytest.fixture(scope="module")
def dorrit():
    if not os.environ.get("RESAMPLR_DATA"):
        pytest.skip("RESAMPLR_DATA does not name a folder with dorrit.csv")
    return tensor.as_tensor(rs.datasets.fetch("dorrit"), "intensity ~ .")


def sides(rset):
    return [(split.in_id.tolist(), split.out_id.tolist()) for split in rset]


@pytest.mark.parametrize("seed", range(3))
def test_dorrit_has_four_compounds(dorrit, seed):
    x = dorrit.sel(excitation=slice(240, None)).drop_sel(sample=SATURATED)
    with quiet():
        assert x.split_half([3, 4, 5], non_negative=True, seed=seed).select_rank() == 4


def test_loadings_stay_bounded_where_a_component_is_masked(dorrit):
    cells = dorrit.sel(excitation=slice(240, None)).drop_sel(sample=SATURATED).tidy()
    x = tensor.as_tensor(cells[cells["intensity"] != 0], "intensity ~ .").mask_scatter()
    results = x.split_half(4, times=4, n_init=2, non_negative=True, seed=1)
    assert set(results.collect_metrics()["n"]) == {4}
    assert results.select_rank() == 4


def test_dorrits_saturated_samples_are_named(dorrit):
    results = dorrit.split_half([1, 2], n_init=2, non_negative=True, seed=1)
    named = f"slices {', '.join(map(repr, SATURATED))} of 'sample' look saturated"
    assert results.collect_notes()["note"].str.contains(named).sum() == 1
    with pytest.warns(rs.ResamplrWarning, match=named):
        results.select_rank()


@pytest.mark.parametrize("rank", [2, 3, 4])
def test_masked_fluorescence_gets_its_rank(rank):
    x = mixtures(rank, rank)[0].mask_scatter(width=(18, 18, 14, 14))
    results = x.split_half([rank, rank + 1], n_init=3, non_negative=True, seed=1)
    with warnings.catch_warnings(action="error"):
        assert results.select_rank() == rank


def test_a_ceiling_is_noted_but_ratings_and_equal_peaks_are_not():
    def noted(values):
        notes = tensor.split_half(values, 1, times=1, n_init=1, seed=1).collect_notes()
        return [text for text in notes["note"] if "saturated" in text]

    values = np.array(mixtures(2, 1)[0])
    assert not noted(values) + noted(values / values.max(axis=(1, 2), keepdims=True))
    values[5] = np.minimum(30 * values[5], 500)
    assert "slices '5' of" in noted(values)[0]
    assert not noted(np.round(values / 100).clip(0))


def test_a_slice_that_holds_a_component_alone_is_named():
    values = np.array(mixtures(2, 1)[0])
    values[7, 25:30, 2:5] += 150
    results = tensor.split_half(values, [2, 3], n_init=3, non_negative=True, seed=1)
    with pytest.warns(rs.ResamplrWarning, match="rank 3 depends on '7' of"):
        assert results.select_rank() == 2
    table = results.collect_influence()
    assert table.loc[table["share"].idxmax(), ["rank", "label"]].tolist() == [3, 7]


@pytest.mark.parametrize("samples", [13, 301])
def test_every_paired_half_gets_a_rare_compound(samples):
    _, (_, factors) = tensor.simulate((samples, 8, 9), 3, seed=1, non_negative=True)
    factors[0][2:, 0], factors[0][:2] = 0, [1, 0, 0]
    x = np.einsum("ir,jr,kr->ijk", *factors)
    for one, other in sides(tensor.halves(x, seed=1)):
        assert (0 in one) != (1 in one)
        assert sorted(one + other) == list(range(samples)) and abs(len(one) - len(other)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_pairing_does_not_make_noise_stable(seed):
    noise = np.random.default_rng(seed).normal(size=(200, 4, 4))
    assert sides(tensor.halves(noise, seed=1)) == sides(
        tensor.halves(noise, design="random", seed=1)
    )
    with pytest.raises(rs.ModelError, match="No rank is stable"):
        tensor.split_half(noise, [1, 2], n_init=2, seed=seed).select_rank()


def test_halves_are_matched_only_on_observed_cells():
    # Both halves share spectra that agree only in a corner, which is then masked.
    first = np.r_[np.full(3, 30.0), np.ones(6)]
    second = first * np.r_[np.ones(3), np.resize([1, -1], 6)]
    x = np.array([np.outer(v, v) * k for v in (first, second) for k in (1, 2, 3)])
    assert tensor.split_half(x, 1, ordered=True, seed=1).select_rank() == 1
    x[:, :3, :3] = np.nan
    table = tensor.split_half(x, 1, ordered=True, seed=1).collect_metrics().set_index(".metric")
    one, other = np.nan_to_num(x[[0, 3]]).reshape(2, -1)
    assert table["mean"]["fms"] == pytest.approx(one @ other / (one @ one), abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"ordered": True}, {"strata": np.arange(24) < 8}])
def test_the_four_part_design_crosses_four_quarters(options):
    rset = mixtures(3, 1)[0].halves(design="four_part", **options, seed=1)
    (ab, cd), (ac, bd), (ad, bc) = ((set(a), set(b)) for a, b in sides(rset))
    assert list(rset.ids["id"]) == ["AB_CD", "AC_BD", "AD_BC"]
    assert [len(part) for part in (ab & ac & ad, ab & bd & bc, cd & ac & bc, cd & bd & ad)] == [
        6
    ] * 4


def test_own_halves_go_by_label_or_position():
    x = mixtures(2, 1)[0]
    labels = list(x.slices()["sample"])
    given = [(labels[:10], labels[12:]), (range(0, 24, 2), np.arange(1, 24, 2))]
    results = x.split_half(2, halves=given, seed=1)
    assert sides(results.rset) == [([*range(10)], [*range(12, 24)]), tuple(map(list, given[1]))]
    assert results.select_rank() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"halves": [([0, 1, 2], [2, 3])]}, "in both halves"),
        ({"halves": [([0], [2, 3])]}, "each needs 2"),
        ({"halves": ([0, 1], [2, 3])}, "list of pairs"),
        ({"halves": [(["s00", "nobody"], [2, 3])]}, "no such slice"),
        ({"halves": [([0, 1], [2, 3])], "times": 3}, "your own `halves`"),
        ({"design": "four_part", "times": 2}, "three splits"),
        ({"design": "pairs"}, "Did you mean 'paired'"),
        ({"model": "tucker", "non_negative": True}, "no setting `non_negative`"),
    ],
)
def test_bad_designs_are_refused(options, message):
    with pytest.raises(rs.ResamplrError, match=message):
        mixtures(2, 1)[0].split_half(2, **options)
