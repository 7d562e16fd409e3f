# The linear workflows of vignettes/ames.qmd, in tidymodels.
source("tests/reference/store.R")

data(ames)
ames <- mutate(ames, Sale_Price = log10(Sale_Price))
set.seed(502)
split <- initial_split(ames, prop = 0.8, strata = Sale_Price)
train <- training(split)
set.seed(1001)
folds <- vfold_cv(train, v = 10)

basic <- recipe(
  Sale_Price ~ Neighborhood + Gr_Liv_Area + Year_Built + Bldg_Type + Latitude + Longitude, train
) |>
  step_log(Gr_Liv_Area, base = 10) |>
  step_other(Neighborhood, threshold = 0.01) |>
  step_dummy(all_nominal_predictors())
curved <- basic |>
  step_interact(~ Gr_Liv_Area:starts_with("Bldg_Type_")) |>
  step_ns(Latitude, deg_free = tune("lat_df")) |>
  step_ns(Longitude, deg_free = tune("lon_df"))

plain <- fit_resamples(workflow(basic, linear_reg()), folds)
flow <- workflow(curved, linear_reg())
tuned <- tune_grid(flow, folds, grid = expand.grid(lat_df = c(2, 5, 10, 20, 40), lon_df = c(2, 10, 20)))
best <- select_best(tuned, metric = "rmse")
final <- last_fit(finalize_workflow(flow, best), split)

# glmnet is run to convergence, on a path that holds the grid's penalties.
penalties <- 10^seq(-4, -1, length.out = 7)
net <- linear_reg(penalty = tune(), mixture = tune()) |>
  set_engine("glmnet", path_values = !!penalties, control = list(thresh = 1e-14, maxit = 1e7))
shrunk <- tune_grid(net, basic, folds, grid = expand.grid(penalty = penalties, mixture = c(0.5, 1)))

store(
  list(
    plain = collect_metrics(plain), tuned = collect_metrics(tuned), best = best,
    simplest = select_by_one_std_err(tuned, lat_df, lon_df, metric = "rmse"),
    final = collect_metrics(final), predictions = head(collect_predictions(final)$.pred, 20),
    coefficients = tidy(extract_fit_parsnip(final))[c("term", "estimate")],
    shrunk = collect_metrics(shrunk)
  ),
  "tuning_ames"
)
