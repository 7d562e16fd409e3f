# vip's importances and glmnet's own paths.
source("tests/reference/store.R")
suppressMessages(library(glmnet))
set.seed(3)
n <- 120
data <- data.frame(a = round(rnorm(n), 3), b = round(10 * rnorm(n), 2), c = round(runif(n), 3), g = sample(c("p", "q", "r"), n, TRUE))
eta <- with(data, a - b / 15 + (g == "q"))
data$number <- round(eta + rnorm(n), 3)
data$count <- rpois(n, exp(eta / 2))
data$two <- ifelse(eta + rlogis(n) > 0, "yes", "no")
data$three <- c("k", "l", "m")[max.col(cbind(0, eta, -data$a) + rlogis(3 * n))]
x <- model.matrix(~ a + b + c + g, data)[, -1]
families <- c(number = "gaussian", two = "binomial", count = "poisson", three = "multinomial")
exact <- function(outcome, ...) glmnet(x, data[[outcome]], families[[outcome]], thresh = 1e-16, ...)

importances <- list(
  lm = vip::vi(lm(number ~ a + b + c + g, data)),
  scaled = vip::vi(lm(number ~ a + b + c + g, data), scale = TRUE, decreasing = FALSE),
  ranked = vip::vi(lm(number ~ a + b + c + g, data), rank = TRUE),
  logistic = vip::vi(glm(factor(two) ~ a + b + c + g, binomial, data, epsilon = 1e-14)),
  poisson = vip::vi(glm(count ~ a + b + c + g, poisson, data, epsilon = 1e-14)),
  lasso = vip::vi(exact("number", lambda = c(0.5, 0.1)), lambda = 0.1)
)
paths <- lapply(setNames(nm = names(families)), function(outcome) {
  fit <- exact(outcome, alpha = if (outcome == "two") 0.5 else 1)
  path <- tidy(fit)
  list(tidy = path[path$step %% 6 == 2, ], lambda = fit$lambda, nulldev = fit$nulldev)
})
store(list(data = data, importances = lapply(importances, as.data.frame), paths = paths), "explain")
