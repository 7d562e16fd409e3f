"""tests/reference/text_analysis.R, line for line."""

import numpy as np
import pandas as pd

import resamplr as rs
from tests.helpers import assert_close, quiet, reference


def test_the_analysis_ports():
    tate = rs.datasets.tate_text()
    art = tate.assign(era=pd.Categorical(np.where(tate["year"] >= 2000, "recent", "earlier")))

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
    rs.autoplot(art_res)

    chosen = rs.select_by_one_std_err(art_res, rs.desc("penalty"), metric="roc_auc")
    art_final = art_wf.finalize_workflow(chosen).last_fit(art_split)
    final = rs.collect_metrics(art_final)
    rs.conf_mat(rs.collect_predictions(art_final), truth="era", estimate=".pred_class")
    terms = rs.extract_fit_parsnip(art_final).tidy().query("estimate != 0").sort_values("estimate")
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

    expected = reference("text")["analysis"]
    scores = scores.sort_values(["max_tokens", "penalty"], ignore_index=True)
    assert_close(scores["mean"], expected["roc_auc"], 1e-3)
    place = scores[".config"].tolist().index(chosen[".config"].item())
    auc = final.set_index(".metric")[".estimate"]["roc_auc"]
    assert_close([auc], [np.ravel(expected["test"], "F")[place]], 1e-3)
    assert len(shown) == 6
    assert "tfidf_medium_digit" in {*terms["term"]} & {*importance["Variable"]}
    assert hashed.set_index(".metric")["mean"]["roc_auc"] > 0.75
