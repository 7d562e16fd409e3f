# Predictions of the R packages that our engines stand in for, with parsnip's defaults.
# Needs kknn, kernlab, LiblineaR, naivebayes, rpart and MASS.
source("tests/reference/store.R")
library(kknn)

set.seed(11)
n <- 260
data <- data.frame(a = rnorm(n), b = rnorm(n, 50, 20), c = rexp(n), g = factor(sample(c("u", "v", "w"), n, TRUE)))
eta <- with(data, sin(2 * a) + (b - 50) / 25 + (g == "v"))
data$number <- 10 + 3 * eta + rnorm(n)
data$three <- factor(c("p", "q", "r")[max.col(cbind(0.5, 2 * eta, 2 * data$a) + rlogis(3 * n))])
data$two <- factor(ifelse(eta + rlogis(n) / 2 > 0.3, "yes", "no"))
train <- data[1:200, ]
test <- data[201:n, ]

cases <- list()
add <- function(model, args, formula, type, values, tolerance = 1e-6, engine = NULL) {
  values <- if (type == "class") as.character(values) else c(t(values))
  cases[[length(cases) + 1]] <<- list(
    model = model, args = args, engine = engine, formula = formula, type = type, values = values, tolerance = tolerance
  )
}
numbers <- "number ~ a + b + c"
classes <- "three ~ a + b + c"

kernels <- c("optimal", "rectangular", "triangular", "epanechnikov", "biweight", "triweight", "cos", "inv", "gaussian", "rank")
for (i in seq_along(kernels)) {
  args <- list(neighbors = 2 * i + 1, weight_func = kernels[i], dist_power = c(2, 1, 1.5)[i %% 3 + 1])
  near <- function(formula) kknn(as.formula(formula), train, test, k = args[[1]], kernel = args[[2]], distance = args[[3]])
  add("nearest_neighbor", args, numbers, "numeric", near(numbers)$fitted.values)
  add("nearest_neighbor", args, classes, "prob", near(classes)$prob)
}
add("nearest_neighbor", NULL, numbers, "numeric", predict(fit(nearest_neighbor("regression"), as.formula(numbers), train), test)$.pred)

for (args in list(NULL, list(cost_complexity = 0.03), list(cost_complexity = 0.002, min_n = 30), list(tree_depth = 2))) {
  tree <- function(mode, formula, type) predict(fit(do.call(decision_tree, c(list(mode), args)), as.formula(formula), train), test, type)
  add("decision_tree", args, numbers, "numeric", tree("regression", numbers, "numeric")$.pred)
  add("decision_tree", args, classes, "prob", as.matrix(tree("classification", classes, "prob")))
}

for (args in list(list(rbf_sigma = 0.3), list(rbf_sigma = 0.05, cost = 8, margin = 0.4))) {
  add("svm_rbf", args, numbers, "numeric", predict(fit(do.call(svm_rbf, c("regression", args)), as.formula(numbers), train), test)$.pred, 5e-3)
  add("svm_rbf", args, classes, "class", predict(fit(do.call(svm_rbf, c("classification", args[names(args) != "margin"])), as.formula(classes), train), test)$.pred_class)
}
for (engine in c("LiblineaR", "kernlab")) {
  cost <- if (engine == "kernlab") 0.5 else 1 # parsnip's cost does not reach LiblineaR
  spec <- svm_linear(engine = engine, cost = !!cost)
  if (engine == "LiblineaR") spec <- set_engine(spec, engine, epsilon = 1e-8) # run to convergence
  linear <- function(mode, formula) predict(fit(set_mode(spec, mode), as.formula(formula), train), test)[[1]]
  add("svm_linear", list(cost = cost), "number ~ a + c", "numeric", linear("regression", "number ~ a + c"), 2e-2, list(engine = engine))
  add("svm_linear", list(cost = cost), "two ~ a + c", "class", linear("classification", "two ~ a + c"), engine = list(engine = engine))
}

mixed <- "three ~ a + b + c + g"
add("discrim_linear", NULL, mixed, "prob", predict(MASS::lda(as.formula(mixed), train), test)$posterior)
bayes <- function(formula, ...) predict(naivebayes::naive_bayes(as.formula(formula), train, ...), test[all.vars(as.formula(formula))[-1]], type = "prob")
add("naive_Bayes", list(Laplace = 2), mixed, "prob", bayes(mixed, laplace = 2), engine = list(engine = "naivebayes", usekernel = FALSE))
add("naive_Bayes", NULL, "two ~ a + b + g", "prob", bayes("two ~ a + b + g", usekernel = TRUE), 5e-3)
add("naive_Bayes", list(smoothness = 1.5), mixed, "prob", bayes(mixed, usekernel = TRUE, adjust = 1.5), 5e-3)

store(list(train = train, test = test, cases = cases), "engines")
