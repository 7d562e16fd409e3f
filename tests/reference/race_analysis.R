# A race over a workflow set: splines of the year, or of the place? It needs finetune and
# BradleyTerry2. tests/tuning/test_analyses.py is the port.
source("tests/reference/store.R")
library(finetune)
data(ames)

ames <- ames %>% mutate(Sale_Price = log10(Sale_Price))
set.seed(502)
ames_split <- initial_split(ames, prop = 0.8, strata = Sale_Price)
ames_train <- training(ames_split)
set.seed(1502)
ames_folds <- vfold_cv(ames_train, v = 6, strata = Sale_Price)
base_rec <- recipe(Sale_Price ~ Gr_Liv_Area + Year_Built + Latitude, data = ames_train)
all_workflows <- workflow_set(
  preproc = list(
    year = base_rec %>% step_ns(Year_Built, deg_free = tune()),
    place = base_rec %>% step_ns(Latitude, deg_free = tune())
  ),
  models = list(lm = linear_reg())
) %>%
  option_add(grid = tibble(deg_free = c(1, 5)), id = "year_lm") %>%
  option_add(grid = tibble(deg_free = c(1, 2, 4, 6, 10, 15, 22, 30)), id = "place_lm")
race_ctrl <- control_race(save_pred = TRUE, parallel_over = "everything", save_workflow = TRUE, randomize = FALSE)

race_results <- all_workflows %>%
  workflow_map("tune_race_anova", seed = 1503, resamples = ames_folds, control = race_ctrl)
win_results <- all_workflows %>%
  workflow_map("tune_race_win_loss", seed = 1503, resamples = ames_folds, control = race_ctrl)
place_race <- race_results %>% extract_workflow_set_result("place_lm")
race_plot <- plot_race(place_race)
best_results <- place_race %>% select_best(metric = "rmse")
place_test <- race_results %>% extract_workflow("place_lm") %>% finalize_workflow(best_results) %>% last_fit(split = ames_split)
plain_res <- workflow(base_rec, linear_reg()) %>% fit_resamples(ames_folds, control = control_resamples(save_workflow = TRUE))
together <- as_workflow_set(plain = plain_res, place = place_race)

every <- function(results, id) {
  extract_workflow_set_result(results, id) %>% collect_metrics(all_configs = TRUE) %>%
    filter(.metric == "rmse") %>% arrange(deg_free) %>% select(deg_free, mean, n)
}
race <- list(
  anova = every(race_results, "place_lm"), win_loss = every(win_results, "place_lm"),
  ranks = rank_results(race_results, rank_metric = "rmse", select_best = TRUE) %>% select(wflow_id, .metric, mean, rank),
  test = collect_metrics(place_test),
  together = rank_results(together, rank_metric = "rmse", select_best = TRUE) %>% select(wflow_id, .metric, mean, rank)
)

store(race, "race_analysis")
