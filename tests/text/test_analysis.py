"""tests/reference/text_analysis.R, line for line."""

import numpy as np

import resamplr as rs
from tests.helpers import frame, quiet, reference


def assert_near(ours, theirs, key, value, gap):
    """R's glmnet stops sooner than ours, and interpolates between the penalties of its path."""
    found = dict(zip(ours[key], ours[value], strict=True))
    np.testing.assert_allclose([found[name] for name in theirs[key]], theirs[value], atol=gap)


def test_the_analysis_ports(backend):
    tate = rs.datasets.tate_text()
    art = frame(tate.assign(era=np.where(tate["year"] >= 2000, "recent", "earlier")), backend)

    art_split = rs.initial_split(art, strata="era", seed=123)
    art_train = rs.training(art_split)
    art_folds = rs.vfold_cv(art_train, v=3, strata="era", seed=234)

    art_rec = (
        rs.recipe("era ~ medium", data=art_train)
        .step_tokenize("medium")
        .step_stopwords("medium")
        .step_stem("medium")
        .step_tokenfilter("medium", max_tokens=rs.tune())
        .step_tfidf("medium")
    )

    shown = rs.recipe("~medium", data=art_train).step_tokenize("medium").show_tokens("medium")

    lasso_spec = rs.logistic_reg(penalty=rs.tune(), mixture=1).set_engine("glmnet")
    art_wf = rs.workflow().add_recipe(art_rec).add_model(lasso_spec)
    art_grid = rs.grid_regular(
        rs.penalty(range=(-2.5, -1.5)),
        rs.max_tokens(range=(50, 250)),
        levels={"penalty": 3, "max_tokens": 2},
    )

    art_res = rs.tune_grid(art_wf, art_folds, grid=art_grid, metrics=rs.metric_set(rs.roc_auc))
    scores = rs.collect_metrics(art_res)
    art_plot = rs.autoplot(art_res)

    chosen = rs.select_by_one_std_err(art_res, rs.desc("penalty"), metric="roc_auc")
    art_final = art_wf.finalize_workflow(chosen).last_fit(art_split)
    final = rs.collect_metrics(art_final)
    confusion = rs.conf_mat(rs.collect_predictions(art_final), truth="era", estimate=".pred_class")
    terms = rs.extract_fit_parsnip(art_final).tidy()
    importance = rs.extract_fit_parsnip(art_final).vi()

    hash_rec = (
        rs.recipe("era ~ medium + title + artist", data=art_train)
        .step_dummy_hash("artist", num_terms=64)
        .step_tokenize("medium", "title")
        .step_tokenmerge("medium", "title", prefix="words")
        .step_texthash("words", num_terms=64)
        .step_zv(rs.all_predictors())
        .step_normalize(rs.all_predictors())
    )
    with quiet():
        hash_res = (
            art_wf.update_recipe(hash_rec)
            .update_model(rs.logistic_reg(penalty=0.01).set_engine("glmnet"))
            .fit_resamples(art_folds)
        )
    hashed = rs.collect_metrics(hash_res)

    r = reference("text_analysis")
    assert shown == r["shown"]
    assert len(art_plot.data) == len(scores)
    assert chosen[".config"].item() == r["chosen"][".config"][0]
    assert_near(scores, r["scores"], ".config", "mean", 1e-3)
    assert_near(final, r["final"], ".metric", ".estimate", 1e-3)
    assert list(confusion.tidy()["value"]) == r["confusion"]
    lowest = {name: values[:30] for name, values in r["terms"].items()}  # none has a twin column
    assert_near(terms, lowest, "term", "estimate", 2e-3)
    assert_near(importance, r["importance"], "Variable", "Importance", 0.1)  # twins share theirs
    assert_near(hashed, r["hashed"], ".metric", "mean", 1e-3)
