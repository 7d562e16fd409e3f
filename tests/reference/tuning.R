# dials' grids, and tune's summaries and choices.
source("tests/reference/store.R")

names <- c(
  "Laplace", "cost", "cost_complexity", "deg_free", "degree", "degree_int", "dist_power", "epochs",
  "freq_cut", "hidden_units", "learn_rate", "loss_reduction", "min_n", "mixture", "neighbors",
  "over_ratio", "penalty", "rbf_sigma", "sample_prop", "smoothness", "spline_degree", "stop_iter",
  "svm_margin", "threshold", "tree_depth", "trees", "trim_amount", "under_ratio", "unique_cut",
  "weight_func"
)
each <- lapply(set_names(names), function(name) {
  parameter <- get(name, asNamespace("dials"))()
  set.seed(11)
  list(seq = value_seq(parameter, 7), sample = value_sample(parameter, 6))
})

mixed <- list(
  penalty(c(-4, 1)), trees(c(1, 3), trans = transform_log10()), mtry(c(2, 9)), weight_func(),
  cost(), depth = tree_depth()
)
set.seed(5)
random <- grid_random(parameters(mixed), size = 12)
regular <- grid_regular(parameters(mixed), levels = c(2, 4, 3, 2, 1, 2))
set.seed(6)
crowded <- grid_random(deg_free(), degree_int(), size = 30, filter = deg_free > degree_int)

ends <- function(x) {
  set <- extract_parameter_set_dials(x)
  lapply(set_names(set$object, set$id), function(p) value_seq(p, 4))
}
data(ames)
base <- recipe(Sale_Price ~ ., ames)
usual <- list(
  glmnet = ends(linear_reg(penalty = tune(), mixture = tune(), engine = "glmnet")),
  boost = ends(boost_tree(trees = tune(), learn_rate = tune(), sample_size = tune(), min_n = tune())),
  knn = ends(nearest_neighbor(neighbors = tune(), dist_power = tune())),
  svm = ends(svm_rbf(cost = tune(), rbf_sigma = tune(), margin = tune())),
  steps = ends(
    base |>
      step_other(Neighborhood, threshold = tune()) |>
      step_ns(Latitude, deg_free = tune("lat")) |>
      step_bs(Longitude, deg_free = tune("lon"), degree = tune()) |>
      step_poly(Lot_Area, degree = tune("lot")) |>
      step_pca(Year_Built, Year_Sold, num_comp = tune())
  )
)

set.seed(21)
folds <- vfold_cv(ames, v = 5)
curves <- recipe(Sale_Price ~ Latitude + Longitude + Gr_Liv_Area, ames) |>
  step_ns(Latitude, deg_free = tune("lat")) |>
  step_ns(Longitude, deg_free = tune("lon"))
tuned <- tune_grid(
  workflow(curves, linear_reg()), folds,
  grid = expand.grid(lon = c(12, 2, 5), lat = c(1, 20, 3, 8)),
  metrics = metric_set(rmse, rsq, mpe)
)
choices <- lapply(set_names(c("rmse", "rsq", "mpe")), function(metric) {
  list(
    shown = show_best(tuned, metric = metric),
    best = select_best(tuned, metric = metric),
    one_se = select_by_one_std_err(tuned, lon, desc(lat), metric = metric),
    pct = select_by_pct_loss(tuned, lat, lon, metric = metric, limit = 5)
  )
})

store(
  list(
    each = each, random = random, regular = regular, crowded = crowded, usual = usual,
    metrics = collect_metrics(tuned), choices = choices,
    predictions = predict(
      fit(finalize_workflow(workflow(curves, linear_reg()), choices$rmse$best), ames), head(ames)
    )$.pred
  ),
  "tuning"
)
