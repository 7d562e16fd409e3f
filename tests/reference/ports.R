# Scripts as tidymodels users write them: frequency weights in recipes, and held-out predictions.
source("tests/reference/store.R")

birds <- modeldata::penguins %>%
  mutate(across(where(is.numeric), as.double), w = frequency_weights(ifelse(island == "Torgersen", 12L, row_number() %% 3L)))
whole <- drop_na(birds)
baked <- function(step, data = birds) {
  step(recipe(~ ., data)) %>% prep() %>% bake(head(data, 12)) %>% select(-w)
}
sizes <- c("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
weighted <- list(
  center = baked(\(r) step_center(r, all_of(sizes))),
  scale = baked(\(r) step_scale(r, all_of(sizes))),
  normalize = baked(\(r) step_normalize(r, all_of(sizes))),
  mean = baked(\(r) step_impute_mean(r, all_of(sizes))),
  median = baked(\(r) step_impute_median(r, all_of(sizes))),
  mode = baked(\(r) step_impute_mode(r, sex)),
  other = baked(\(r) step_other(r, island, threshold = 0.2)),
  nzv = baked(\(r) step_nzv(r, island, species, bill_depth_mm, freq_cut = 2), whole),
  corr = baked(\(r) step_corr(r, all_of(sizes), threshold = 0.8)),
  pca = baked(\(r) r %>% step_normalize(all_of(sizes)) %>% step_pca(all_of(sizes), num_comp = 4), whole)
)

cases <- recipe(~ body_mass_g + sex, birds) %>%
  step_mutate(
    size = case_when(body_mass_g > 3700 & sex == "male" ~ "a ~ b", body_mass_g > 3400 ~ "mid", .default = "low"),
    points = 1 + case_when(sex == "male" ~ body_mass_g / 2, body_mass_g < 3500 ~ 0),
    known = case_when(sex == "male" ~ TRUE, TRUE ~ FALSE)
  ) %>%
  prep() %>%
  bake(head(birds, 12))

set.seed(4)
folds <- vfold_cv(select(whole, -w), v = 3, repeats = 2)
curved <- recipe(sex ~ body_mass_g + bill_depth_mm, whole) %>% step_ns(body_mass_g, deg_free = tune())
tuned <- tune_grid(workflow(curved, logistic_reg()), folds, grid = tibble(deg_free = 2:3), control = control_grid(save_pred = TRUE))
best <- select_best(tuned, metric = "roc_auc")

store(list(
  weighted = weighted,
  cases = cases,
  metrics = collect_metrics(tuned, summarize = FALSE),
  predictions = collect_predictions(tuned, parameters = best, summarize = TRUE) %>% arrange(.row) %>% head(12),
  augmented = head(augment(tuned, parameters = best), 12),
  confusion = conf_mat_resampled(tuned, parameters = best)
), "ports")
