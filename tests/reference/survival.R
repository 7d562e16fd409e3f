source("tests/reference/store.R")
suppressMessages({library(survival); library(glmnet)})

# Every tenth cat of modeldata's cat_adoption, with gaps, and with ties made common in `week`.
cats <- modeldata::cat_adoption[seq(1, 2257, 10), ]
k <- seq_len(nrow(cats))
d <- with(cats, data.frame(week = ceiling(time / 7), status = event + 1, sex = c("f", "m")[1 + (sex == "male")],
  north = ifelse(k %% 40 == 0, NA, round(100 * (latitude - 33.8), 1)), east = ifelse(k %% 17 == 0, NA, round(100 * (longitude + 118.2), 1)),
  health = as.integer(intake_condition) %% 3, pen = 1 + k %% 18, w = 1 + k %% 3, half = 0.5 + k %% 4 / 3))
times <- c(0, 3, 6.5, 12, 20)
new <- d[c(2, 3, 7, 8, 20), ]
weighed <- function(fit, f, w, ...) eval(bquote(.(fit)(.(as.formula(f)), d, weights = .(if (w != "") as.name(w)), model = TRUE, ..(list(...))), splice = TRUE))

cox <- Map(function(f, w, ties) {
  fit <- weighed(quote(coxph), f, w, ties = ties, eps = 1e-11)
  rows <- na.omit(new)
  curves <- lapply(seq_len(nrow(rows)), function(i) survfit(fit, rows[i, ], se.fit = FALSE))
  list(formula = f, weights = w, ties = ties, tidy = tidy(fit, conf.int = TRUE),
    glance = mutate(glance(fit), statistic.wald = unname(fit$wald.test)), # which summary() rounds
    survival = unlist(lapply(curves, function(s) summary(s, times, extend = TRUE)$surv)),
    time = sapply(curves, function(s) sum(diff(c(0, s$time, max(fit$y[, 1]))) * c(1, s$surv))),
    linear = -unname(predict(fit, rows, reference = "zero")))
}, c("Surv(week, status) ~ north + sex + factor(health) + east",
     "Surv(week, status == 2) ~ north + east + strata(sex)",
     "Surv(week, status) ~ north * sex + east",
     "Surv(week, status) ~ north + east + strata(sex, health)",
     "Surv(week, status) ~ north + east + strata(pen)"),
   c("", "w", "half", "w", ""), c("efron", "efron", "efron", "breslow", "efron"))

parametric <- Map(function(dist, w) {
  f <- "Surv(week, status) ~ north + sex + east"
  fit <- weighed(quote(survreg), f, w, dist = dist, control = survreg.control(rel.tolerance = 1e-13))
  linear <- unname(predict(fit, na.omit(new), type = "lp"))
  grid <- expand.grid(time = times[-1], linear = linear)
  survival <- 1 - psurvreg(grid$time, grid$linear, fit$scale, dist)
  robust <- weighed(quote(survreg), f, w, dist = dist, robust = TRUE)
  list(formula = f, dist = dist, weights = w, tidy = tidy(fit), glance = glance(fit), linear = linear,
    survival = survival, hazard = dsurvreg(grid$time, grid$linear, fit$scale, dist) / survival,
    robust = sqrt(diag(robust$var)))
}, c("weibull", "exponential", "lognormal", "loglogistic"), c("w", "", "", "w"))

full <- na.omit(d)
x <- model.matrix(~ north + sex + health + east, full)[, -1]
y <- Surv(full$week, full$status)
penalised <- Map(function(penalty, mixture, strata) {
  outcome <- if (strata) stratifySurv(y, 1 + (full$pen > 10)) else y
  fit <- glmnet(x, outcome, "cox", full$w, alpha = mixture, lambda = penalty * c(4, 2, 1), control = list(thresh = 1e-16), cox.ties = "breslow")
  list(penalty = penalty, mixture = mixture, strata = strata, estimate = unname(as.matrix(coef(fit))[, 3]))
}, c(0.05, 0.1, 0.3, 0.02), c(1, 0.5, 0, 1), c(FALSE, FALSE, FALSE, TRUE))

fit <- coxph(Surv(week, status) ~ north + sex + health, full)
clustered <- sqrt(diag(coxph(Surv(week, status) ~ north + sex + health, full, cluster = pen)$var))

# Held-out predictions, with weights from the training rows' reverse Kaplan-Meier curve.
train <- full[1:140, ]; test <- full[-(1:140), ]
at <- c(3.5, 6.5, 12.5)
model <- survreg(Surv(week, status) ~ sex + health, train, control = survreg.control(rel.tolerance = 1e-13))
censoring <- prodlim::prodlim(Surv(week, status - 1) ~ 1, train, reverse = TRUE)
test$surv <- Surv(test$week, test$status)
test$.pred_time <- unname(predict(model, test))
test$.pred <- lapply(seq_len(nrow(test)), function(i) {
  when <- parsnip:::graf_weight_time_vec(test$surv[rep(i, 3)], at)
  tibble(.eval_time = at, .pred_survival = 1 - psurvreg(at, log(test$.pred_time[i]), model$scale),
    .weight_censored = 1 / sapply(when, function(t) if (is.na(t)) NA else predict(censoring, times = t, type = "surv")))
})
test <- as_tibble(test)
set <- metric_set(brier_survival, roc_auc_survival, brier_survival_integrated, concordance_survival)
store(list(data = d, times = times, cox = unname(cox), parametric = unname(parametric), penalised = penalised,
  anova = as.list(anova(fit)), drop1 = as.list(drop1(fit, test = "Chisq")), clustered = clustered,
  curves = bind_rows(test$.pred), metrics = set(test, surv, .pred, estimate = .pred_time),
  weighted = set(test, surv, .pred, estimate = .pred_time, case_weights = half),
  roc = roc_curve_survival(test, surv, .pred)[-1]), "survival")
