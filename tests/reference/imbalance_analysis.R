# Which houses lack central air? One in fifteen does. tests/recipes/test_analysis.py is the port.
# The stored results are those of themis 1.0.0.
source("tests/reference/store.R")
library(themis)
data(ames)

houses <- ames %>%
  select(Central_Air, Sale_Price, Year_Built, Gr_Liv_Area, Lot_Frontage, Bldg_Type, Garage_Cars, Mo_Sold, Fence)

set.seed(123)
air_split <- initial_split(houses, strata = Central_Air, pool = 0.05)
air_train <- training(air_split)

air_rec <- recipe(Central_Air ~ ., data = air_train) %>%
  step_filter(Gr_Liv_Area < 4000) %>%
  step_mutate(frontage = ifelse(Lot_Frontage > 0, Lot_Frontage, NA), garage = Garage_Cars > 0) %>%
  step_rm(Lot_Frontage, Garage_Cars) %>%
  step_indicate_na(frontage) %>%
  step_impute_linear(frontage, impute_with = imp_vars(Gr_Liv_Area, Bldg_Type)) %>%
  step_bin2factor(garage) %>%
  step_regex(Fence, pattern = "Privacy", result = "private", keep_original_cols = FALSE) %>%
  step_cut(Year_Built, breaks = c(1920, 1950), include_outside_range = TRUE) %>%
  step_harmonic(Mo_Sold, frequency = 1, cycle_size = 12) %>%
  step_log(Sale_Price, Gr_Liv_Area) %>%
  step_other(Bldg_Type, threshold = 0.1) %>%
  step_dummy(all_nominal_predictors()) %>%
  step_normalize(all_numeric_predictors())

air_folds <- vfold_cv(air_train, v = 5) # its rows depend on the draws that the steps took
air_metrics <- metric_set(roc_auc, accuracy, sensitivity, specificity, j_index)
air_wf <- workflow() %>% add_recipe(air_rec) %>% add_model(logistic_reg())

plain_rs <- air_wf %>%
  fit_resamples(air_folds, metrics = air_metrics, control = control_resamples(save_pred = TRUE))
plain_fit <- last_fit(air_wf, air_split, metrics = air_metrics)

set.seed(345)
smote_wf <- air_wf %>% update_recipe(air_rec %>% step_smote(Central_Air, over_ratio = tune()))
smote_rs <- tune_grid(smote_wf, air_folds, grid = tibble(over_ratio = c(0.2, 1)), metrics = air_metrics)
smote_fit <- smote_wf %>%
  finalize_workflow(select_best(smote_rs, metric = "j_index")) %>%
  last_fit(air_split, metrics = air_metrics)
smote_confusion <- collect_predictions(smote_fit) %>% conf_mat(Central_Air, .pred_class)
smote_terms <- smote_wf %>% finalize_workflow(tibble(over_ratio = 1)) %>% fit(air_train) %>% tidy()

set.seed(456)
rose_rs <- air_wf %>%
  update_recipe(air_rec %>% step_rose(Central_Air)) %>%
  fit_resamples(air_folds, metrics = air_metrics)

store(list(
  metrics = collect_metrics(plain_rs),
  confusion = conf_mat_resampled(plain_rs)$Freq,
  test = collect_metrics(plain_fit),
  terms = tidy(extract_fit_parsnip(plain_fit)),
  smote = collect_metrics(smote_rs),
  smote_test = collect_metrics(smote_fit),
  smote_confusion = tidy(smote_confusion)$value,
  smote_terms = smote_terms,
  rose = collect_metrics(rose_rs)
), "imbalance_analysis")
