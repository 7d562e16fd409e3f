"""The heuristics as users meet them: verbs, their own rules, and bad input."""

import pickle
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import resamplr as rs
from resamplr import heuristics as h
from tests.helpers import assert_close, frame, quiet
from tests.heuristics.shared import TOWNS, models, scored, simulate


@dataclass(frozen=True, eq=False, repr=False)
class BestFew(h.Heuristic):
    count: int = 1

    def decide(self, cues, differences):
        best = cues.order[: self.count]
        return np.sign(differences[:, best]) @ cues.direction[best]


class AlwaysFirst(h.Heuristic):
    def decide(self, cues, differences):
        return np.ones(len(differences))


class Unsigned(h.Heuristic):
    def decide(self, cues, differences):
        return differences[:, 0] > 0


KINDS = [h.ttb(), h.logistic(), h.paired(rs.linear_reg()), BestFew()]


@pytest.fixture
def towns(backend):
    return rs.datasets.towns(backend)


def test_fits_pickle_print_and_give_the_users_frame_type(towns):
    tree = h.paired(DecisionTreeRegressor())
    for model in [*models().values(), tree, BestFew()]:
        fit = model.fit(TOWNS, towns, seed=1)
        copy = pickle.loads(pickle.dumps(fit))
        assert copy.predict_pairs(towns).equals(fit.predict_pairs(towns))
        assert repr(fit).startswith(f"{model.title()} for Population, fitted to 60 rows\nterm")
        frames = [fit.tidy(), fit.glance(), fit.augment(towns), fit.conf_mat(towns).tidy()]
        assert {type(item) for item in frames} == {type(towns)}


def test_an_own_heuristic_matches_the_built_in_ones_and_can_be_tuned(towns):
    folds = rs.vfold_cv(towns, v=3, seed=1)
    known = rs.workflow_set(TOWNS, [h.single_cue(), h.unit_weight()]).fit_resamples(folds, seed=1)
    tuned = rs.workflow(TOWNS, BestFew(rs.tune())).tune_grid(folds, grid={"count": [1, 8]}, seed=1)
    assert_close(tuned.collect_metrics()["mean"], known.collect_metrics()["mean"])


def test_an_own_heuristic_gains_nothing_from_sorted_rows(towns):
    assert scored(AlwaysFirst().fit(TOWNS, towns), towns) == 50
    with pytest.raises(rs.ModelError, match="must return a signed number"):
        Unsigned().fit(TOWNS, towns).score(towns)


def test_the_model_inside_paired_can_be_tuned(towns):
    folds = rs.vfold_cv(towns, v=3, seed=1)
    flow = rs.workflow(TOWNS, h.paired(rs.linear_reg(penalty=rs.tune(), mixture=1)))
    tuned = flow.tune_grid(folds, grid={"penalty": [0, 1e9]}).collect_metrics()
    plain = folds.fit_resamples(h.regression(), TOWNS).collect_metrics()
    assert_close(tuned["mean"], [plain["mean"][0], 50], 0.01)


def test_a_grid_inside_paired_gives_what_each_candidate_gives_alone(towns):
    folds = rs.vfold_cv(towns, v=3, seed=1)
    flow = rs.workflow(TOWNS, h.paired(rs.nearest_neighbor(neighbors=rs.tune())))

    tuned = flow.tune_grid(folds, grid={"neighbors": [3, 9]})

    alone = (flow.finalize_workflow({"neighbors": k}).fit_resamples(folds) for k in (3, 9))
    assert_close(tuned.collect_metrics()["mean"], [r.collect_metrics()["mean"][0] for r in alone])


def test_recipes_learned_terms_and_booleans_make_cues(towns):
    folds = rs.vfold_cv(towns, v=3, seed=1)
    recipe = rs.recipe("Population ~ Airport + Rural", towns).step_normalize("Airport")
    ways = ["Population ~ Airport + Rural", "Population ~ scale(Airport) + I(Rural > 0)", recipe]
    means = rs.workflow_set(ways, h.ttb()).fit_resamples(folds, seed=1).collect_metrics()["mean"]
    assert len(set(means)) == 1


def test_disagreements_are_the_pairs_whose_answers_differ(towns):
    fits = {"a": h.ttb().fit(TOWNS, towns), "b": h.regression().fit(TOWNS, towns)}
    a, b = (np.array(fit.predict_pairs(towns)[".pred"]) for fit in fits.values())
    found = h.disagreements(fits, towns, id="Name")
    assert [list(found[".pred_a"]), list(found[".pred_b"])] == [list(a[a != b]), list(b[a != b])]
    assert list(found["Name2"]) == [towns["Name"][int(row)] for row in found[".row2"]]


def test_each_rows_wins_are_collected_and_averaged(towns):
    results = rs.vfold_cv(towns, v=3, repeats=2, seed=1).fit_resamples(h.ttb(), TOWNS, seed=1)
    each = results.collect_predictions()
    means = np.bincount(each[".row"], each[".pred_wins"]) / 2
    assert_close(results.augment()[".pred_wins"], means)
    assert np.corrcoef(means, np.log(np.array(towns["Population"])))[0, 1] > 0.6


def test_tiny_samples_all_fit_with_one_warning_and_at_most_a_note_each(towns):
    with pytest.warns(rs.ResamplrWarning, match="separate") as seen:
        curve = rs.workflow_set(TOWNS, models()).learning_curve(towns, props=[0.05, 0.1], seed=1)
    assert len(seen) == 1
    assert set(curve.collect_metrics()["n"]) == {25}
    assert set(curve.collect_notes()["wflow_id"]) == {"logistic"}
    assert len(curve.collect_notes()) <= 50


def test_separation_by_a_hair_still_orders_every_pair():
    data = frame({"y": [1, 2, 3, 4, 5], "x": [0, 1, 1.001, 50, 100]}, "pandas")
    with pytest.warns(rs.ResamplrWarning, match="separate"):
        fit = h.logistic().fit("y ~ x", data)
    assert 1_000 < fit.tidy()["estimate"].item() < np.inf
    assert scored(fit, data) == 100


def test_constant_cues_alone_give_guesses():
    data = frame({"y": [1, 2, 4], "a": [0, 0, 0], "b": [0.1, 0.1, 0.1]}, "pandas")
    for model in models().values():
        assert model.fit("y ~ .", data).predict_pairs(data)[".pred"].tolist() == [0, 0, 0]


@pytest.mark.parametrize("model", KINDS, ids=lambda model: model.title())
def test_empty_rows_are_left_out_and_noted(model):
    data = simulate(1, 60)
    gappy = data.reindex(range(-2, 60))
    with pytest.warns(rs.ResamplrWarning, match="2 rows"):
        found = scored(model.fit("y ~ .", gappy, seed=1), gappy)
    assert found == scored(model.fit("y ~ .", data, seed=1), data)


def test_percent_correct_is_missing_if_every_scored_pair_is_tied():
    data = frame({"y": [1, 2, 3, 3], "x": [0, 1, 1, 0]}, "pandas")
    with pytest.warns(rs.ResamplrWarning, match="criterion is the same"):
        assert np.isnan(scored(h.ttb().fit("y ~ x", data), data[2:]))


@pytest.mark.parametrize("model", KINDS, ids=lambda model: model.title())
def test_bad_data_is_refused_with_its_cause(model, towns):
    for formula, rows, cause in [
        ("Population ~ .", towns, "Name holds text"),
        ("Name ~ Airport", towns, "criterion must be numbers"),
        ("I(0 * Population) ~ Airport", towns, "never varies"),
        (TOWNS, towns[:1], "at least 2 rows to fit on"),
    ]:
        with pytest.raises(rs.DataError, match=cause):
            model.fit(formula, rows)
    with pytest.raises(rs.DataError, match="at least 2 rows to score on"):
        rs.loo_cv(towns[::6]).fit_resamples(model, "Population ~ Rural")
    with pytest.raises(rs.ModelError, match="case_weights"):
        model.fit(TOWNS, towns, case_weights="Castle")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda *_: h.ttb(tie_break="last"), "tie_break"),
        (lambda *_: h.percent_correct.tweak(ties="halve"), "Did you mean 'half'"),
        (lambda *_: h.paired(rs.logistic_reg()), "needs a regression model"),
        (lambda fit, d: fit.predict_pairs(d, [(0, 60)]), "position 60"),
        (lambda fit, d: fit.predict_pairs(d, [(0, 1), (2,)]), "pairs of row positions"),
        (lambda fit, d: fit.score(d.drop(columns="Population")), "no numbers for the criterion"),
        (lambda fit, d: fit.score(d, rs.rmse), "cannot score"),
        (lambda fit, d: h.disagreements([fit, fit], d), "a dict"),
        (lambda _, d: h.predict_pairs(h.ttb(), d), "needs a fit"),
        (lambda _, d: h.ttb().fit("Population ~ 1", d), "no cues"),
        (lambda _, d: h.conf_mat(d, truth="Population", estimate="Rural"), "-1, 0 and 1"),
        (
            lambda _, d: rs.mc_cv(d).fit_resamples(rs.linear_reg(), TOWNS, metrics=h.frugality),
            "paired",
        ),
    ],
)
def test_bad_calls_name_the_fix(call, cause):
    towns = rs.datasets.towns()
    with pytest.raises(rs.ResamplrError, match=cause):
        call(h.ttb().fit(TOWNS, towns), towns)


def test_200_million_pairs_take_little_memory_and_are_never_listed():
    data = simulate(1, 20_000, p=10)
    tracemalloc.start()
    with quiet():
        fit = h.ttb().fit("y ~ .", data)
        table = fit.conf_mat(data).table
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.sum() == 20_000 * 19_999
    assert peak < 50e6
    with pytest.raises(rs.LimitError, match="Listing all pairs"):
        fit.predict_pairs(data)


def test_a_cue_with_no_value_is_refused(backend):
    data = frame({"y": [3, 2, 1], "a": [1, 0, 0], "b": [np.nan] * 3}, backend)

    with pytest.raises(rs.DataError, match="cue b is missing in every row"):
        h.ttb().fit("y ~ .", data)


def test_take_the_best_follows_the_users_cue_order(backend):
    data = frame(
        {"y": [4, 3, 2, 1], "a": [4, 3, 2, 1], "b": [0, 0, 1, 0], "c": [1, 0, 1, 0]}, backend
    )

    fit = h.ttb(cue_order=["c", "b"]).fit("y ~ .", data)

    assert list(fit.tidy()["term"]) == ["c", "b", "a"]
    assert list(fit.predict_pairs(data, [(1, 2), (0, 2), (1, 3)])[".pred"]) == [-1, 1, 0]
    with pytest.raises(rs.ArgumentError, match="cue_order"):
        h.ttb(cue_order=["d"]).fit("y ~ .", data)
    with pytest.raises(rs.ArgumentError, match="each cue once"):
        h.ttb(cue_order=["a", "a"])
    rs.check_model(h.ttb(cue_order=["b", "a"]))
