# Fits, predictions and resampled metrics from lm and glm, for many formulas.
source("tests/reference/store.R")
library(splines)

set.seed(2024)
n <- 160
d <- tibble(
  x = round(rnorm(n, 10, 3), 3), z = round(runif(n, 0.5, 4), 3), k = sample(1:9, n, TRUE),
  big = sample(40000:90000, n), f = sample(c("apple", "Banana", "cherry"), n, TRUE),
  g = factor(sample(c("lo", "mid", "hi"), n, TRUE), c("lo", "mid", "hi", "never")),
  h = sample(c("u", "v"), n, TRUE), b = runif(n) > 0.45, day = as.Date("2021-01-01") + sample(0:700, n),
  Petal.Width = round(rexp(n) + 0.1, 3), `my var` = round(rnorm(n), 3), `my f` = sample(c("p q", "r"), n, TRUE),
  yield = round(runif(n, 1, 9), 2), C = round(rnorm(n), 2), I = round(rnorm(n), 2), log = round(runif(n, 1, 2), 2),
  Intercept = round(rnorm(n), 2), `a:b` = round(rnorm(n), 2), m = round(rnorm(n, 5), 2), n = sample(5:30, n, TRUE),
  w = sample(1:6, length(n), TRUE)
) |> mutate(
  y = round(20 + x + 3 * log(z) + 2 * (f == "Banana") + b * z + rnorm(n()), 3), x2 = 2 * x + 1,
  cls = factor(ifelse(runif(n()) < plogis((x - 10) / 3 + (h == "u") - 0.5), "yes", "no")),
  cnt = rpois(n(), n * exp(-1.5 + z / 4)), s = rbinom(n(), n, plogis(z / 3 - 1))
)
d$m[c(3, 50, 77, 150)] <- NA
train <- d[1:130, ]
new <- d[131:160, ]
new$x[1:2] <- c(-2, 25)
few <- c("y", "x", "z", "f", "b")

linear <- c(
  "y ~ 1", "y ~ x", "y ~ 1 + x + z", "y ~ 0 + x", "y ~ x - 1", "y ~ -1 + f", "y ~ x + 0 + 1", "y ~ f", "y ~ g", "y ~ b",
  "y ~ 0 + b", "y ~ b:x", "y ~ x * z", "y ~ x * f", "y ~ f * g", "y ~ f:g", "y ~ 0 + f:h", "y ~ f:x", "y ~ x:f + z",
  "y ~ z:x + x", "y ~ f * h * x", "y ~ f:h + f:h:x", "y ~ f + f:h:b", "y ~ x:f + x:h", "y ~ 0 + x + f + h",
  "y ~ 0 + x:f + h", "y ~ f / x", "y ~ f / h / x", "y ~ (f + h) / x", "y ~ x %in% f", "y ~ f + h %in% f",
  "y ~ (x + z + f)^2", "y ~ (x + z + h + b)^3 - x:z:h", "y ~ (x + z) * (f + b)", "y ~ (x + z):(f + b)", "y ~ x * z - x",
  "y ~ x + x", "y ~ x^2", "y ~ x + x2 + z", "y ~ x2 + z + x", "y ~ f + I(f == 'apple')",
  "y ~ I(k^2)", "y ~ I(k^2 + 1)", "y ~ I(-k^2)", "y ~ I(2^-z)", "y ~ I(2^z^0.5)", "y ~ I(x/z*k)", "y ~ I(x - z - k)",
  "y ~ I(k %% 3) + I(k %/% 2)", "y ~ I(-k %% 4)", "y ~ I(k %in% c(1, 2, 7))", "y ~ I(k %in% 2:5)", "y ~ I(f %in% c('apple', \"cherry\"))",
  "y ~ I(x > 10 & z < 2 | b)", "y ~ I(!b & k >= 3)", "y ~ I(!k == 3)", "y ~ I(f != 'apple')", "y ~ I(f < 'c')", "y ~ (x > 10)", "y ~ I(b * x)",
  "y ~ I(big^2 * big)", "y ~ big:k", "y ~ I(x * 1e5) + I(z / 0.0001) + I(k * 100000 + 1.50)", "y ~ I(k**2)", "y ~ I(x * pi)",
  "y ~ log(Petal.Width)", "y ~ log(yield)", "y ~ `my var` * `my f`", "y ~ exp(`my var`)", "y ~ C + I + log + Intercept + `a:b`",
  "y ~ log(log) + I(I^2)", "y ~ log(z, 2)", "y ~ log(z, base = 3) + log1p(k)", "y ~ sqrt(z) + abs(C) + log10(big) + log2(k)",
  "y ~ sin(x) + cos(2 * pi * z) + tanh(C) + atan(I)", "y ~ round(x) + floor(z) + ceiling(C) + round(I, 1)", "y ~ pmin(x, 10) + pmax(z, 1, C)",
  "y ~ plogis(C) + sign(I) + lgamma(z)", "y ~ day", "y ~ as.numeric(day)", "y ~ I(day > as.Date('2022-01-01'))", "y ~ I(day >= '2021-06-01')",
  "y ~ factor(k)", "y ~ as.factor(k) + x", "y ~ factor(b)", "y ~ factor(f, levels = c('cherry', 'apple', 'Banana'))",
  "y ~ factor(h, labels = c('one', 'two'))", "y ~ factor(round(z) / 2)", "y ~ as.numeric(g)", "y ~ as.numeric(b)", "y ~ as.integer(x)",
  "y ~ as.numeric(factor(f))", "y ~ ordered(g)", "y ~ ordered(k)", "y ~ ordered(g) * x", "y ~ 0 + ordered(g)", "y ~ factor(f, ordered = TRUE)",
  "y ~ relevel(g, 'hi')", "y ~ relevel(factor(f), ref = 'cherry') * z", "y ~ relevel(factor(k), ref = '5')", "y ~ interaction(h, b)",
  "y ~ cut(z, c(0, 1, 2.5, 4))", "y ~ cut(x, breaks = c(-Inf, 8, 12, Inf))", "y ~ cut(k, c(1, 4, 9), include.lowest = TRUE)",
  "y ~ cut(k, c(1, 4, 9), right = FALSE, include.lowest = TRUE)", "y ~ cut(big, c(0, 55555, 70000, 1e5))",
  "y ~ cut(z, 0:4, labels = c('a', 'b', 'c', 'd'))", "y ~ cut(z, seq(0, 4, by = 2), labels = FALSE)", "y ~ cut(z, 0:4, ordered_result = TRUE)",
  "y ~ ifelse(x > 10, x, 0)", "y ~ ifelse(b, 'on', 'off')", "y ~ ifelse(k > 6, 'c', ifelse(k > 3, 'B', 'a'))", "y ~ is.na(m)",
  "y ~ ifelse(is.na(m), 0, m)", "y ~ m", "y ~ I(m > 5)", "y ~ I(m > 5 & b)", "y ~ scale(m)", "y ~ ns(m, 3)", "m ~ x",
  "y ~ x + offset(z)", "y ~ offset(log(n)) + f + offset(k)", "y ~ scale(x)", "y ~ scale(x) * scale(z)", "y ~ scale(x, scale = FALSE)",
  "y ~ scale(x, center = FALSE)", "y ~ scale(x, center = 10, scale = 2)", "y ~ poly(x, 3)", "y ~ poly(x, 2, raw = TRUE)", "y ~ poly(x, degree = 2) * f", "y ~ poly(z, 1)",
  "y ~ 0 + poly(z, 2)", "y ~ poly(x, 2):poly(z, 2)", "y ~ poly(log(z), 2) + scale(k)", "y ~ ns(x, df = 4)", "y ~ splines::ns(x, 3)", "y ~ ns(x)", "y ~ ns(x, knots = c(8, 12))",
  "y ~ 0 + ns(z, 3, intercept = TRUE)", "y ~ ns(x, 3, Boundary.knots = c(5, 15))", "y ~ ns(x, 2) * h", "y ~ bs(z)", "y ~ bs(z, df = 6)",
  "y ~ bs(z, degree = 2, df = 4)", "y ~ bs(z, knots = 2, degree = 1)", "y ~ bs(k, 5)", "y ~ cbind(x, z)", "y ~ cbind(x, q = z^2)",
  "log(y) ~ x", "log10(y) ~ x + f", "y/n ~ x", "y^2 ~ x", "-y ~ x", "I(y - x) ~ z", "y - x ~ z", "sqrt(y) + 1 ~ f", "b ~ x"
)
dotted <- c("y ~ .", "y ~ . - z", "y ~ .^2", "y ~ . * b", "log(y) ~ .", "y ~ . + log(z) - z", "y ~ f:x + .", "y ~ 0 + .", "y/z ~ .")
# R computes these afresh on new data, and resamplr does not, so only their fits are stored.
learned <- c(
  "y ~ I(x - mean(x))", "y ~ I((x - median(x)) / sd(x))", "y ~ I(x > quantile(x, 0.3))", "y ~ I(z / max(z) - min(z) + var(k))",
  "y ~ I(x / IQR(x) + mad(z) + sum(k))", "y ~ I(m - mean(m, na.rm = TRUE))", "y ~ cut(x, 3)", "y ~ cut(big, 4)", "scale(y) ~ x",
  "y ~ cut(x, quantile(x), include.lowest = TRUE)", "y ~ I(scale(x)^2)"
)
logistic <- c("cls ~ 1", "cls ~ x", "cls ~ x * h", "cls ~ f + poly(x, 2)", "cls ~ x + x2 + g", "cls ~ ns(x, 3) + m", "cls ~ 0 + f + x", "cls ~ x + offset(C)", "b ~ x + f", "I(y > 33) ~ z")
poisson <- c("cnt ~ z", "cnt ~ z + offset(log(n))", "cnt ~ f * z + log(n)", "cnt ~ 0 + g + m", "cnt ~ bs(z, 4) + offset(log(n))")

score <- function(model, held, family) {
  truth <- eval(formula(model)[[2]], held)
  guess <- unname(predict(model, held, type = "response"))
  if (family != "logistic") {
    return(c(mae = mae_vec(as.numeric(truth), guess), rmse = rmse_vec(as.numeric(truth), guess)))
  }
  truth <- if (is.logical(truth)) factor(truth, c(FALSE, TRUE)) else truth
  c(brier_class = brier_class_vec(truth, 1 - guess), mn_log_loss = mn_log_loss_vec(truth, 1 - guess))
}

case <- function(text, family = "linear", columns = names(d), replay = TRUE, weighted = FALSE) {
  fitter <- function(data) {
    arguments <- list(as.formula(text), data = data[columns], weights = if (weighted) data$w)
    if (family == "linear") do.call(lm, arguments) else do.call(glm, c(arguments, family = if (family == "logistic") "binomial" else family))
  }
  model <- fitter(train)
  table <- tidy(model)
  out <- list(
    formula = text, family = family, columns = columns, weighted = weighted, term = I(names(coef(model))), estimate = I(unname(coef(model))),
    std.error = I(table$std.error), p.value = I(table$p.value), glance = as.list(glance(model))
  )
  if (replay) {
    out$predicted <- unname(predict(model, new, type = "response"))
    set.seed(7)
    folds <- vfold_cv(d, v = 4)
    out$resampled <- rowMeans(sapply(folds$splits, \(s) score(fitter(analysis(s)), assessment(s), family))) |> as.list()
  }
  out
}

through_tidymodels <- function(spec, text, resamples) {
  results <- fit_resamples(spec, as.formula(text), resamples, control = control_resamples(save_pred = TRUE))
  fitted <- fit(spec, as.formula(text), train)
  list(
    formula = text, summary = collect_metrics(results), each = collect_metrics(results, summarize = FALSE),
    predictions = collect_predictions(results), tidy = tidy(fitted, conf.int = TRUE, conf.level = 0.9),
    conf_int = predict(fitted, new, type = "conf_int", level = 0.9, std_error = TRUE),
    pred_int = if (spec$mode == "regression") predict(fitted, new, type = "pred_int")
  )
}

suppressWarnings({
  set.seed(11)
  repeated <- vfold_cv(d, v = 3, repeats = 2, strata = y)
  boots <- bootstraps(d, times = 4, apparent = TRUE)
  store(list(
    data = d, new_x = new$x, longley = longley,
    longley_fit = tidy(lm(Employed ~ ., longley)),
    cases = c(
      lapply(linear, case), lapply(dotted, case, columns = few), lapply(learned, case, replay = FALSE),
      lapply(logistic, case, family = "logistic"), lapply(poisson, case, family = "poisson"),
      list(
        case("y ~ x * f", weighted = TRUE), case("cls ~ x + h", "logistic", weighted = TRUE), case("cnt ~ z", "poisson", weighted = TRUE),
        case("cbind(s, n - s) ~ z + f", "logistic", replay = FALSE)
      )
    ),
    linear = through_tidymodels(linear_reg(), "y ~ x * f + log(z)", repeated),
    logistic = through_tidymodels(logistic_reg(), "cls ~ x + h", boots)
  ), "formulas")
})
