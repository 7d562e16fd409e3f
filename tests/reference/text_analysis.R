# Can the materials of a work at the Tate tell when it was made? tests/text/test_analysis.py is the port.
# The stored results come from running this with tidymodels, glmnet and vip, but WITHOUT textrecipes,
# which would not install: the steps of text_steps.R stood in for its own.
source("tests/reference/store.R")
if (!require(textrecipes)) source("tests/reference/text_steps.R")

art <- tate_text %>% mutate(era = factor(if_else(year >= 2000, "recent", "earlier")))

set.seed(123)
art_split <- initial_split(art, strata = era)
art_train <- training(art_split)
set.seed(234)
art_folds <- vfold_cv(art_train, v = 3, strata = era)

art_rec <- recipe(era ~ medium, data = art_train) %>%
  step_tokenize(medium) %>%
  step_stopwords(medium) %>%
  step_stem(medium) %>%
  step_tokenfilter(medium, max_tokens = tune()) %>%
  step_tfidf(medium)

shown <- recipe(~medium, data = art_train) %>% step_tokenize(medium) %>% show_tokens(medium)

lasso_spec <- logistic_reg(penalty = tune(), mixture = 1) %>% set_engine("glmnet")
art_wf <- workflow() %>% add_recipe(art_rec) %>% add_model(lasso_spec)
art_grid <- grid_regular(
  penalty(range = c(-2.5, -1.5)), max_tokens(range = c(50, 250)),
  levels = c(penalty = 3, max_tokens = 2)
)

art_res <- tune_grid(art_wf, art_folds, grid = art_grid, metrics = metric_set(roc_auc))
scores <- collect_metrics(art_res)
art_plot <- autoplot(art_res)

chosen <- select_by_one_std_err(art_res, desc(penalty), metric = "roc_auc")
art_final <- art_wf %>% finalize_workflow(chosen) %>% last_fit(art_split)
final <- collect_metrics(art_final)
confusion <- collect_predictions(art_final) %>% conf_mat(truth = era, estimate = .pred_class)
terms <- extract_fit_parsnip(art_final) %>% tidy() %>% filter(estimate != 0) %>% arrange(estimate)
importance <- extract_fit_parsnip(art_final) %>% vip::vi(lambda = chosen$penalty)

hash_rec <- recipe(era ~ medium + title + artist, data = art_train) %>%
  step_dummy_hash(artist, num_terms = 64) %>%
  step_tokenize(medium, title) %>%
  step_tokenmerge(medium, title, prefix = "words") %>%
  step_texthash(words, num_terms = 64) %>%
  step_zv(all_predictors()) %>%
  step_normalize(all_predictors())
hash_res <- art_wf %>%
  update_recipe(hash_rec) %>%
  update_model(logistic_reg(penalty = 0.01) %>% set_engine("glmnet")) %>%
  fit_resamples(art_folds)
hashed <- collect_metrics(hash_res)

store(list(
  shown = lapply(shown, I), scores = scores, chosen = chosen, final = final, confusion = tidy(confusion)$value,
  terms = terms, importance = head(importance, 10), hashed = hashed
), "text_analysis")
