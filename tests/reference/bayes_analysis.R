# How flexible should the effects of a house's place be? tests/tuning/test_analyses.py is the port.
source("tests/reference/store.R")
data(ames)

ames <- ames %>% mutate(Sale_Price = log10(Sale_Price))
set.seed(502)
ames_split <- initial_split(ames, prop = 0.8, strata = Sale_Price)
ames_train <- training(ames_split)
set.seed(1001)
ames_val <- validation_split(ames_train, prop = 0.7, strata = Sale_Price)

ames_rec <- recipe(Sale_Price ~ Gr_Liv_Area + Year_Built + Longitude + Latitude, data = ames_train) %>%
  step_log(Gr_Liv_Area, base = 10) %>%
  step_ns(Longitude, deg_free = tune("long df")) %>%
  step_ns(Latitude, deg_free = tune("lat df"))
ames_wflow <- workflow() %>% add_recipe(ames_rec) %>% add_model(linear_reg())

ames_param <- ames_wflow %>%
  extract_parameter_set_dials() %>%
  update(`long df` = spline_degree(c(1, 40)), `lat df` = spline_degree() %>% range_set(c(1, 40)))
start_grid <- ames_param %>% update(`long df` = spline_degree(c(2, 6))) %>% grid_regular(levels = 2)
ames_initial <- ames_wflow %>% tune_grid(resamples = ames_val, grid = start_grid, metrics = metric_set(rmse))

trade_off_decay <- function(iter) expo_decay(iter, start_val = 0.001, limit_val = 0, slope = 1 / 4)
set.seed(1403)
ames_bo <- ames_wflow %>%
  tune_bayes(
    resamples = ames_val, metrics = metric_set(rmse), initial = ames_initial, param_info = ames_param,
    iter = 10, objective = exp_improve(trade_off_decay), control = control_bayes(no_improve = 8, verbose = FALSE)
  )
bo_plot <- autoplot(ames_bo, type = "performance")
final_res <- ames_wflow %>% finalize_workflow(select_best(ames_initial, metric = "rmse")) %>% last_fit(ames_split)
final_plot <- collect_predictions(final_res) %>% ggplot(aes(Sale_Price, .pred)) + geom_point() + coord_obs_pred()

bayes <- list(
  initial = collect_metrics(ames_initial), columns = names(collect_metrics(ames_bo)),
  chosen = names(select_best(ames_bo, metric = "rmse")), configs = collect_metrics(ames_bo)$.config[1:6],
  best = show_best(ames_bo, metric = "rmse", n = 1)$mean,
  test = collect_predictions(final_res) %>% metrics(Sale_Price, .pred)
)

store(bayes, "bayes_analysis")
