# Every yardstick metric and curve, with each estimator, event level and case weights.
source("tests/reference/store.R")

set.seed(5)
n <- 90
p3 <- round(prop.table(matrix(rexp(3 * n) + 0.1, n), 1), 2)
d <- tibble(
  y = rpois(n, 6) + 1, p = round(y * runif(n, 0.6, 1.5), 2), w = sample(c(0.5, 1, 2, 7), n, TRUE),
  two = factor(sample(c("yes", "no"), n, TRUE), c("yes", "no")),
  score = round(plogis(rnorm(n) + (two == "yes")), 1), two_hat = factor(ifelse(score > 0.6, "yes", "no"), levels(two)),
  three = factor(apply(p3, 1, \(p) sample(c("a", "b", "c"), 1, prob = p))), pa = p3[, 1], pb = p3[, 2], pc = p3[, 3],
  three_hat = factor(c("a", "b", "c")[max.col(p3, "first")]), never_c = factor(sub("c", "a", three_hat), levels(three))
)
d$p[4] <- d$score[9] <- d$two_hat[9] <- d$three[20] <- NA

cases <- list()
add <- function(name, truth, estimate, ..., weights = c(FALSE, TRUE)) {
  for (weighted in weights) {
    columns <- if (inherits(get(name), "prob_metric") || grepl("curve", name)) syms(estimate) else list(estimate = sym(estimate))
    result <- suppressWarnings(rlang::inject(get(name)(d, !!sym(truth), !!!columns, case_weights = !!(if (weighted) sym("w")), ...)))
    result <- mutate(as_tibble(result), across(any_of(".threshold"), \(x) pmin(pmax(x, -9), 9)))
    cases[[length(cases) + 1]] <<- list(
      name = name, truth = truth, estimate = estimate, weighted = weighted, options = list(...), result = lapply(result, I)
    )
  }
}

for (name in c("rmse", "rsq", "rsq_trad", "msd", "mae", "mpe", "mape", "smape", "mase", "ccc", "rpiq", "rpd", "huber_loss", "huber_loss_pseudo", "iic", "poisson_log_loss")) {
  add(name, "y", "p")
}
add("rmse", "y", "p", na_rm = FALSE)
add("ccc", "y", "p", bias = TRUE)
add("mase", "y", "p", m = 3)
add("mase", "y", "p", mae_train = 2.5)
add("huber_loss", "y", "p", delta = 0.4)
add("huber_loss_pseudo", "y", "p", delta = 2)

averaged <- c("bal_accuracy", "detection_prevalence", "f_meas", "j_index", "npv", "ppv", "precision", "recall", "sens", "sensitivity", "spec", "specificity")
for (name in c("accuracy", "kap", "mcc", averaged)) {
  add(name, "two", "two_hat")
  add(name, "three", "three_hat")
  add(name, "three", "never_c")
}
for (name in averaged) {
  add(name, "two", "two_hat", event_level = "second")
  add(name, "two", "two_hat", estimator = "macro")
  for (estimator in c("macro_weighted", "micro")) add(name, "three", "three_hat", estimator = estimator)
}
for (weighting in c("linear", "quadratic")) add("kap", "three", "three_hat", weighting = weighting)
add("f_meas", "two", "two_hat", beta = 2)
add("ppv", "two", "two_hat", prevalence = 0.1)
add("npv", "three", "three_hat", prevalence = 0.2)

all_three <- c("pa", "pb", "pc")
for (name in c("roc_auc", "pr_auc", "average_precision", "gain_capture", "mn_log_loss", "classification_cost", "roc_curve", "pr_curve", "gain_curve", "lift_curve")) {
  add(name, "two", "score")
  add(name, "two", "score", event_level = "second")
  add(name, "three", all_three)
}
for (name in c("roc_auc", "pr_auc", "average_precision", "gain_capture")) {
  for (estimator in c("macro", "macro_weighted")) add(name, "three", all_three, estimator = estimator)
}
add("roc_aunu", "three", all_three)
add("roc_aunp", "three", all_three)
add("mn_log_loss", "two", "score", sum = TRUE)
# yardstick weighs this one by exp(weight), so its weighted value is not a reference.
add("brier_class", "two", "score", weights = FALSE)
add("brier_class", "three", all_three, weights = FALSE)

costs <- tibble(truth = c("a", "a", "c"), estimate = c("b", "c", "a"), cost = c(2, 5, 1))
matrix <- conf_mat(d, three, three_hat, case_weights = w)
store(list(
  data = d, cases = cases, costs = costs, cost = classification_cost(d, three, pa:pc, costs = costs)$.estimate,
  conf_mat = tidy(matrix), summary = summary(matrix)
), "metrics")
