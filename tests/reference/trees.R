# rpart's trees on complete data, and single trees of ranger that no draw affects.
source("tests/reference/store.R")
library(rpart)

set.seed(14)
n <- 500
data <- data.frame(
  a = round(rnorm(n), 6), b = round(rexp(n), 6), c = round(runif(n), 6), g = factor(sample(letters[1:9], n, TRUE)),
  h = factor(sample(c("u", "v", "w"), n, TRUE)), w = round(runif(n, 0.2, 3), 6)
)
eta <- with(data, sin(2 * a) + (b > 1) * c * 2 + rnorm(9)[g] * ifelse(a > 0, 1, -1) + (h == "v"))
data$number <- round(eta + rnorm(n), 6)
data$two <- factor(ifelse(eta + rlogis(n) / 2 > 0.6, "yes", "no"))
data$four <- factor(c("p", "q", "r", "s")[max.col(cbind(0.5, eta, data$a, rnorm(9)[data$g]) + rlogis(4 * n) / 2)])

# A row's leaf is enough to store: it gives the splits, the pruning and the prediction.
cases <- list()
add <- function(y, args, engine = NULL, weighted = FALSE) {
  control <- setNames(args, c(cost_complexity = "cp", tree_depth = "maxdepth", min_n = "minsplit")[names(args)])
  formula <- paste(y, "~ a + b + c + g + h")
  given <- c(list(as.formula(formula), data, xval = 0), control, engine, if (weighted) list(weights = data$w))
  fit <- do.call(rpart, given)
  leaves <- sort(unique(fit$where))
  values <- as.matrix(predict(fit, data[match(leaves, fit$where), ]))
  cases[[length(cases) + 1]] <<- list(
    formula = formula, args = args, engine = engine, weighted = weighted, leaf = match(fit$where, leaves) - 1, values = unname(values)
  )
}
for (y in c("number", "two", "four")) {
  for (cp in c(0.001, 0.004, 0.007, 0.01, 0.016, 0.025, 0.05)) add(y, list(cost_complexity = cp), weighted = y != "number")
  add(y, list(tree_depth = 3))
  add(y, list(min_n = 60, cost_complexity = 0))
  add(y, list(), list(minbucket = 15), TRUE)
}
add("four", list(), list(parms = list(split = "information")), TRUE)
add("two", list(), list(parms = list(prior = c(0.2, 0.8))), TRUE)

few <- data[1:60, ] # so that no values share a bin
forests <- lapply(list(c(5, 1, 0), c(12, 1, 0), c(5, 4, 0), c(2, 1, 3)), \(size) {
  fit <- ranger::ranger(
    number ~ a + b, few, num.trees = 1, mtry = 2, replace = FALSE, sample.fraction = 1, importance = "impurity",
    min.node.size = size[1], min.bucket = size[2], max.depth = size[3]
  )
  list(size = size, values = predict(fit, few)$predictions, importance = sum(fit$variable.importance))
})

store(list(data = data, cases = cases, forests = forests), "trees")
