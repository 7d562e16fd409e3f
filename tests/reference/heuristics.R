# Least squares on rows and logistic regression on pairs, by lm() and glm().
source("tests/reference/store.R")
set.seed(1)

case <- function(n, levels, aliased) {
  x <- matrix(sample(levels, n * 4, replace = TRUE), n, dimnames = list(NULL, paste0("x", 1:4)))
  y <- round(as.vector(scale(x) %*% rnorm(4)) + rnorm(n, sd = 2), 1)
  if (aliased) x <- cbind(x, twin = 3 * x[, 2] + 1, constant = 2)
  pairs <- combn(n, 2)
  outcome <- (sign(y[pairs[1, ]] - y[pairs[2, ]]) + 1) / 2
  differences <- x[pairs[1, ], ] - x[pairs[2, ], ]
  logistic <- suppressWarnings(glm(outcome ~ 0 + differences, family = binomial))
  list(
    data = data.frame(x, y),
    regression_intercept = unname(coef(lm(y ~ x))),
    regression_no_intercept = unname(coef(lm(y ~ 0 + x))),
    logistic = unname(coef(logistic))
  )
}

grid <- expand.grid(n = c(20, 60, 300), levels = c(2, 1000), aliased = c(FALSE, TRUE))
store(Map(case, grid$n, grid$levels, grid$aliased), "heuristics")
