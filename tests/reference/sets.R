# A workflow set's ranking, and a learning curve's rows.
source("tests/reference/store.R")

formulas <- list(lot = Sale_Price ~ Lot_Area, house = Sale_Price ~ Gr_Liv_Area + Year_Built)
set.seed(1)
folds <- vfold_cv(ames, v = 4)
results <- workflow_set(formulas, list(lm = linear_reg())) |>
  workflow_map("fit_resamples", resamples = folds)
set.seed(3)
rows <- lapply(rep(round(30 * c(0.15, 0.25, 0.9)), each = 2), function(size) sample(30, size) - 1)
ids <- workflow_set(unname(formulas), list(linear_reg(), null_model(mode = "regression")))$wflow_id
store(list(ranked = rank_results(results), ids = ids, rows = rows), "sets")
