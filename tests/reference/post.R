# Thresholds from tailor. Ranges and calibration curves need probably, so they come from base R.
source("tests/reference/store.R")
set.seed(1)
n <- 300
p <- round(plogis(rnorm(n, -0.5, 1.8)), 6)
y <- factor(ifelse(runif(n) < p^0.6 * 0.8, "a", "b"))
d <- tibble(y, .pred_a = p, .pred_b = 1 - p, .pred_class = factor(ifelse(p >= 0.5, "a", "b")))
event <- as.numeric(y == "a")
x <- round(rnorm(n), 6)
z <- round(1 + 2 * x + rnorm(n), 6)
new <- c(0.01, 0.2, 0.5, 0.77, 0.99)

cut_at <- function(t) {
  post <- tailor::tailor() |> tailor::adjust_probability_threshold(t)
  post |> fit(d, outcome = y, estimate = .pred_class, probabilities = c(.pred_a, .pred_b)) |> predict(d)
}
cuts <- c(0.1, p[1], 0.8)
scores <- metric_set(sensitivity, specificity, j_index, accuracy, f_meas, mcc)

line <- glm(event ~ p, family = binomial)
link <- predict(line, data.frame(p = seq(min(p), max(p), length.out = 101)), se.fit = TRUE)
steps <- isoreg(p, event)
rate <- function(rows) {
  c(mean(event[rows]), suppressWarnings(prop.test(sum(event[rows]), sum(rows), conf.level = 0.9))$conf.int)
}
bins <- cut(p, seq(0, 1, 0.1), include.lowest = TRUE)

store(list(
  data = list(y = as.character(y), p = p, x = x, z = z), new = new, cuts = cuts,
  classes = lapply(cuts, function(t) as.character(cut_at(t)$.pred_class)),
  scores = lapply(cuts, function(t) scores(cut_at(t), y, estimate = .pred_class)$.estimate),
  limited = pmin(pmax(x, -1), 0.5),
  logistic = unname(predict(line, data.frame(p = new), type = "response")),
  band = list(lower = unname(plogis(link$fit - qnorm(0.95) * link$se.fit))),
  beta = unname(predict(glm(event ~ log(p) + I(-log(1 - p)), family = binomial), data.frame(p = new), type = "response")),
  isotonic = steps$yf[pmax(findInterval(new, sort(p)), 1)],
  linear = unname(predict(lm(z ~ x), data.frame(x = new))),
  breaks = t(sapply(levels(bins), function(bin) rate(bins == bin))),
  windows = t(sapply(seq(0, 1, 0.1), function(at) rate(abs(p - at) <= 0.1))),
  slope = unname(coef(glm(event ~ qlogis(p), family = binomial))[2]),
  intercept = unname(coef(glm(event ~ offset(qlogis(p)), family = binomial)))
), "post")
