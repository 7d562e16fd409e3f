# Penalised fits and their resampled metrics, from glmnet run to convergence.
source("tests/reference/store.R")
library(glmnet)
glmnet.control(fdev = 0, devmax = 1, thresh = 1e-20, maxit = 1e7, epsnr = 1e-12, mxitnr = 200, pmin = 1e-14)

simulate <- function(n, p) {
  x <- (matrix(rnorm(n * p), n) + rnorm(n)) %*% diag(10^runif(p, -1, 2)) + 5
  z <- scale(x)
  g <- sample(c("a", "b", "c", "d"), n, TRUE, c(4, 3, 2, 1))
  eta <- z[, 1] - 0.8 * z[, 2] + 0.4 * z[, 3] + (g == "b")
  data.frame(
    round(x, 4), g, w = sample(1:4, n, TRUE), o = round(runif(n, -0.5, 0.5), 2),
    number = round(100 + 30 * (eta + rnorm(n)), 2), count = rpois(n, exp(1 + eta / 2)),
    two = ifelse(eta + rlogis(n) > 0, "yes", "no"),
    three = c("p", "q", "r")[max.col(cbind(0, eta, z[, 4] - z[, 1]) + rlogis(3 * n))]
  )
}
set.seed(7)
sets <- list(tall = simulate(150, 7), wide = simulate(40, 60))
families <- c(number = "gaussian", two = "binomial", count = "poisson", three = "multinomial")
models <- list(number = linear_reg, two = logistic_reg, three = multinom_reg)
right_side <- function(data) paste(c(grep("^X", names(data), value = TRUE), "g"), collapse = " + ")
penalties_of <- function(outcome) c(2, 0.2, 0.05, 0.01) * if (outcome == "number") 20 else 1

fits <- list()
for (set in names(sets)) for (outcome in names(families)) for (mixture in c(0, 0.4, 1)) {
  data <- sets[[set]]
  x <- model.matrix(as.formula(paste("~", right_side(data))), data)[, -1]
  for (twist in if (set == "tall") c("none", "weights", "offset", "unscaled", "factors") else "none") {
    if (twist == "offset" && outcome == "three") next
    factors <- if (twist == "factors") c(0, 3, rep(1, ncol(x) - 2)) else rep(1, ncol(x))
    fit <- glmnet(
      x, data[[outcome]], families[[outcome]], alpha = mixture, lambda = penalties_of(outcome),
      weights = if (twist %in% c("weights", "offset")) data$w, offset = if (twist == "offset") data$o,
      standardize = twist != "unscaled", penalty.factor = factors
    )
    beta <- coef(fit)
    beta <- if (is.list(beta)) do.call(rbind, lapply(beta, as.matrix)) else as.matrix(beta)
    fits[[length(fits) + 1]] <- list(
      set = set, outcome = outcome, mixture = mixture, twist = twist, factors = factors,
      right = right_side(data), penalty = fit$lambda, estimate = t(unname(beta))
    )
  }
}

resampled <- list()
for (outcome in names(models)) for (scheme in c("vfold_cv", "bootstraps")) for (weighted in c(FALSE, TRUE)) {
  data <- sets$tall |> mutate(across(where(is.character), factor), w = frequency_weights(w))
  set.seed(3)
  splits <- get(scheme)(data, 4)
  spec <- models[[outcome]](penalty = tune(), mixture = tune()) |>
    set_engine("glmnet", path_values = !!penalties_of(outcome))
  flow <- workflow(as.formula(paste(outcome, "~", right_side(data))), spec)
  if (weighted) flow <- add_case_weights(flow, w)
  metrics <- if (outcome == "number") metric_set(rmse, mae) else metric_set(accuracy, mn_log_loss, brier_class)
  grid <- crossing(penalty = penalties_of(outcome), mixture = c(0, 0.4, 1))
  resampled[[length(resampled) + 1]] <- list(
    outcome = outcome, scheme = scheme, weighted = weighted, right = right_side(data),
    metrics = collect_metrics(tune_grid(flow, splits, grid = grid, metrics = metrics))[c("penalty", "mixture", ".metric", "mean")]
  )
}

multinom <- nnet::multinom(three ~ X1 + X2 + g, sets$tall, weights = w, reltol = 1e-16, maxit = 1e4, trace = FALSE, Hess = TRUE)
store(list(
  sets = sets, fits = fits, resampled = resampled,
  multinom = list(tidy = tidy(multinom, conf.int = TRUE), glance = glance(multinom))
), "glmnet")
