# Predictions of xgboost through parsnip, and of kernlab's polynomial kernel. Needs xgboost and kernlab.
source("tests/reference/store.R")

set.seed(5)
n <- 160
data <- data.frame(a = round(rnorm(n), 2), b = round(rnorm(n, 50, 20), 1), c = round(rexp(n), 2))
eta <- with(data, a^2 + (b - 50) / 25 - a * c / 2)
data$number <- round(10 + 3 * eta + rnorm(n), 2)
data$two <- factor(ifelse(eta + rlogis(n) / 2 > 1.5, "hit", "miss"))
data$three <- factor(c("p", "q", "r")[max.col(cbind(1.5, 2 * eta, 2 * data$a) + rlogis(3 * n))])
train <- data[1:130, ]
test <- data[131:n, ]

cases <- list()
add <- function(model, args, engine, outcome, type, tolerance) {
  mode <- if (outcome == "number") "regression" else "classification"
  spec <- do.call(set_engine, c(list(do.call(model, c(list(mode), args))), unname(engine[1]), engine[-1]))
  formula <- paste(outcome, "~ a + b + c")
  values <- predict(fit(spec, as.formula(formula), train), test, type)
  values <- if (type == "class") as.character(values[[1]]) else c(t(as.matrix(values)))
  cases[[length(cases) + 1]] <<- list(
    model = model, args = args, engine = engine, formula = formula, type = type, values = values, tolerance = tolerance
  )
}

xgboost <- list(engine = "xgboost")
settings <- list(
  NULL,
  list(trees = 1, tree_depth = 1, learn_rate = 0.001, min_n = 2),
  list(trees = 40, tree_depth = 15, learn_rate = 0.1, min_n = 4, loss_reduction = 0.5)
)
for (args in settings) {
  add("boost_tree", args, xgboost, "number", "numeric", 1e-4)
  add("boost_tree", args, xgboost, "two", "prob", 1e-5)
  add("boost_tree", args, xgboost, "three", "prob", 1e-5)
}
add("boost_tree", NULL, c(xgboost, scale_pos_weight = 4, lambda = 3, alpha = 0.5), "two", "prob", 1e-5)
add("boost_tree", list(trees = 200, stop_iter = 3, loss_reduction = 5), c(xgboost, validation = 0), "number", "numeric", 1e-4)

kernlab <- list(engine = "kernlab")
for (args in list(NULL, list(cost = 2, degree = 2), list(degree = 3, scale_factor = 0.1))) {
  add("svm_poly", args, kernlab, "number", "numeric", 3e-2)
  add("svm_poly", args, kernlab, "three", "class", 0)
}

store(list(train = train, test = test, cases = cases), "boosting")
