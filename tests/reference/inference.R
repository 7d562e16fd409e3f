# Bootstrap intervals from rsample, and the other inference written out with lm, glm and base R.
source("tests/reference/store.R")
options(warn = -1)

data <- list(
  mtcars = mtcars,
  longley = longley,
  warpbreaks = mutate(warpbreaks, across(where(is.factor), as.character)),
  airquality = airquality[1:70, ],
  infert = infert[seq(1, 248, 2), c("age", "parity", "induced", "case", "spontaneous")],
  chicks = as.data.frame(ChickWeight)[1:240, c("weight", "Time", "Chick")] |>
    mutate(Chick = paste0("c", Chick))
)

case <- function(data, formula, family = "gaussian", weights = NULL, strata = NULL, group = NULL, alpha = 0.05) {
  as.list(environment())
}
cases <- list(
  case("mtcars", "mpg ~ wt + hp"),
  case("mtcars", "log(mpg) ~ wt * factor(am) + I(hp^2)", alpha = 0.2),
  case("mtcars", "mpg ~ 0 + wt + qsec + offset(drat)", weights = "carb"),
  case("mtcars", "mpg ~ poly(wt, 2) + scale(hp)"),
  case("mtcars", "mpg ~ wt + factor(cyl)", strata = "cyl", alpha = 0.1),
  case("longley", "Employed ~ GNP + Unemployed + Year"),
  case("airquality", "Ozone ~ Solar.R + Wind + Temp"),
  case("warpbreaks", "breaks ~ wool + tension", "poisson"),
  case("infert", "case ~ age + spontaneous + induced", "binomial"),
  case("infert", "parity ~ induced + offset(log(age))", "poisson", weights = "age"),
  case("chicks", "weight ~ Time + I(Time^2)", group = "Chick")
)

coefficients_of <- function(spec) {
  function(split, ...) {
    rows <- if (is.data.frame(split)) split else analysis(split)
    rows$.w <- if (is.null(spec$weights)) 1 else rows[[spec$weights]]
    formula <- as.formula(spec$formula)
    fit <- if (spec$family == "gaussian") {
      lm(formula, rows, weights = .w)
    } else {
      glm(formula, spec$family, rows, weights = .w)
    }
    tidy(fit)
  }
}

# rsample leaves out rows under group_bootstraps, so the limits by groups are written out here.
bca_by_groups <- function(boots, frame, spec, fn) {
  draws <- sapply(boots$stats[boots$id != "Apparent"], \(x) x$estimate)
  whole <- fn(frame)
  jack <- sapply(unique(frame[[spec$group]]), \(g) fn(frame[frame[[spec$group]] != g, ])$estimate)
  map_dfr(seq_len(nrow(whole)), function(j) {
    d <- mean(jack[j, ]) - jack[j, ]
    z0 <- qnorm(mean(draws[j, ] <= whole$estimate[j]))
    z <- z0 + qnorm(c(spec$alpha / 2, 1 - spec$alpha / 2))
    ends <- unname(quantile(draws[j, ], pnorm(z0 + z / (1 - sum(d^3) / 6 / sum(d^2)^1.5 * z))))
    tibble(term = whole$term[j], .lower = ends[1], .estimate = mean(draws[j, ]), .upper = ends[2], .alpha = spec$alpha, .method = "BCa")
  })
}

intervals <- imap(cases, function(spec, seed) {
  frame <- data[[spec$data]]
  fn <- coefficients_of(spec)
  set.seed(seed)
  boots <- if (is.null(spec$group)) {
    bootstraps(frame, 120, strata = !!spec$strata, apparent = TRUE)
  } else {
    group_bootstraps(frame, !!spec$group, 120, apparent = TRUE)
  }
  boots$stats <- map(boots$splits, fn)
  c(spec, list(
    seed = seed,
    int_pctl = int_pctl(boots, stats, spec$alpha),
    int_t = int_t(boots, stats, spec$alpha),
    int_bca = if (is.null(spec$group)) int_bca(boots, stats, spec$alpha, fn) else bca_by_groups(boots, frame, spec, fn)
  ))
})

by_side <- function(split, ...) {
  analysis(split) |>
    summarize(estimate = mean(mpg), std.error = sd(mpg) / sqrt(n()), .by = am) |>
    transmute(term = "mpg", .am = am, estimate, std.error)
}
set.seed(21)
boots <- bootstraps(mtcars, 100, apparent = TRUE)
boots$stats <- map(boots$splits, by_side)
grouped <- list(
  int_pctl = int_pctl(boots, stats), int_t = int_t(boots, stats), int_bca = int_bca(boots, stats, .fn = by_side),
  next_rows = bootstraps(mtcars, 1)$splits[[1]]$in_id - 1
)

regression <- list()
set.seed(31)
regression$default <- reg_intervals(mpg ~ wt + disp, mtcars)
set.seed(32)
regression$percentile <- reg_intervals(mpg ~ wt + disp, mtcars, type = "percentile", filter = NULL, alpha = 0.1)
set.seed(33)
regression$glm <- reg_intervals(case ~ age + induced, data$infert, "glm", times = 500, family = binomial)

permuted <- map(c("mpg", "qsec"), function(column) {
  statistic <- \(rows) tidy(lm(mpg ~ wt + qsec + drat, rows))$statistic
  set.seed(41)
  null <- sapply(permutations(mtcars, all_of(column), 99)$splits, \(split) statistic(analysis(split)))
  list(
    column = column, statistic = statistic(mtcars), null_mean = rowMeans(null),
    greater = (rowSums(null >= statistic(mtcars)) + 1) / 100, less = (rowSums(null <= statistic(mtcars)) + 1) / 100
  )
})

# Efron and Tibshirani's .632+ rule and the optimism correction, for a loss.
optimism <- function(frame, fit, truth, loss) {
  set.seed(51)
  parts <- sapply(bootstraps(frame, 40)$splits, function(split) {
    model <- fit(analysis(split))
    sapply(list(analysis(split), assessment(split), frame), \(rows) loss(rows[[truth]], predict(model, rows, type = "response")))
  })
  fitted <- predict(fit(frame), frame, type = "response")
  apparent <- loss(frame[[truth]], fitted)
  chance <- loss(rep(frame[[truth]], nrow(frame)), rep(fitted, each = nrow(frame)))
  out <- mean(parts[2, ])
  blend <- 0.368 * apparent + 0.632 * out
  rate <- if (out > apparent && chance > apparent) (min(out, chance) - apparent) / (chance - apparent) else 0
  plus <- blend + (min(out, chance) - apparent) * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
  c(apparent, out, blend, plus, apparent + mean(parts[3, ] - parts[1, ]))
}
optimistic <- list(
  rmse = optimism(mtcars, \(rows) lm(mpg ~ ., rows), "mpg", \(y, p) sqrt(mean((y - p)^2))),
  accuracy = 1 - optimism(data$infert, \(rows) glm(case ~ ., binomial, rows), "case", \(y, p) mean(y != (p > 0.5)))
)

set.seed(61)
folds <- vfold_cv(mtcars, 4, 5)
scores <- sapply(c(mpg ~ wt, mpg ~ wt + hp, mpg ~ qsec, mpg ~ hp), function(formula) {
  filter(collect_metrics(fit_resamples(linear_reg(), formula, folds), summarize = FALSE), .metric == "rmse")$.estimate
})
gaps <- combn(4, 2, \(pair) scores[, pair[1]] - scores[, pair[2]])
error <- sqrt(apply(gaps, 2, var) * (1 / 20 + 1 / 3))
p <- 2 * pt(-abs(colMeans(gaps) / error), 19)
compared <- list(
  estimate = colMeans(gaps), std_err = error, none = p, margin = qt(1 - 0.025 / 6, 19) * error,
  holm = p.adjust(p, "holm"), bonferroni = p.adjust(p, "bonferroni"), BH = p.adjust(p, "BH"),
  alone = mean(scores[, 1]) + c(-1, 1) * qt(0.95, 19) * sqrt(var(scores[, 1]) * (1 / 20 + 1 / 3))
)

store(lst(data = map(data, `rownames<-`, NULL), intervals, grouped, regression, permuted, optimistic, compared), "inference")
