# The weights and predictions of stacks, on the data that explain.R stored.
source("tests/reference/store.R")
library(stacks)
glmnet::glmnet.control(fdev = 0)
data <- as.data.frame(jsonlite::fromJSON(gzfile("tests/reference/explain.json.gz"))$data, stringsAsFactors = TRUE)
set.seed(1)
folds <- vfold_cv(data, v = 5)
sides <- c(first = "a", second = "b + g", noise = "c", all = "a + b + c + g")
models <- list(number = linear_reg(), two = logistic_reg())
store(lapply(setNames(nm = names(models)), function(outcome) {
  stack <- stacks()
  for (name in names(sides)) {
    flow <- workflow(as.formula(paste(outcome, "~", sides[[name]])), models[[outcome]])
    stack <- add_candidates(stack, fit_resamples(flow, folds, control = control_stack_resamples()), name = name)
  }
  fit <- fit_members(blend_predictions(stack, penalty = 0.02, mixture = 0.3, times = 2))
  # stacks stops glmnet early, so its own problem is solved again, to convergence.
  exact <- glmnet::glmnet(
    as.matrix(fit$data_stack[-1]), fit$data_stack[[1]], if (outcome == "two") "binomial" else "gaussian",
    alpha = 0.3, lambda = 0.02, lower.limits = 0, thresh = 1e-18, maxit = 1e8
  )
  list(
    coef = as.numeric(coef(exact)),
    pred = predict(fit, data[1:10, ], type = if (outcome == "two") "prob" else "numeric")[[1]]
  )
}), "stacks")
