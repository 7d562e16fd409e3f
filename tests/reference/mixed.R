# Mixed models by lme4, in broom.mixed's tables. The optimisers run to tighter limits than usual:
# at its default tolPwrss, glmer takes its determinant from weights that are one step out of date.
source("tests/reference/store.R")
suppressMessages({library(lme4); library(broom.mixed)})

set.seed(1)
sleep <- transform(sleepstudy, w = sample(1:4, 180, TRUE), shift = round(rnorm(180), 2))
sleep$Days[c(5, 77)] <- NA
sleep$Subject[100] <- NA
birds <- as.data.frame(modeldata::penguins)
birds$site <- sprintf("s%02d", sample(12, nrow(birds), TRUE))
birds$body_mass_g <- birds$body_mass_g + round(rnorm(12, 0, 150))[factor(birds$site)]
ticks <- transform(grouseticks[c("INDEX", "TICKS", "BROOD", "LOCATION", "YEAR", "HEIGHT")],
                   HEIGHT = (HEIGHT - 460) / 40, hours = sample(1:3, 403, TRUE), w = sample(1:2, 403, TRUE))
ticks$HEIGHT[c(3, 200)] <- NA
anger <- droplevels(subset(VerbAgg, as.integer(id) <= 40, c(r2, Anger, btype, situ, id, item)))
anger$Anger <- anger$Anger - 20
anger$situ[c(8, 90)] <- NA
herds <- transform(cbpp, row = factor(seq_len(56)))
tables <- list(sleep = sleep, birds = birds, ticks = ticks, anger = anger, herds = herds,
               pastes = Pastes, plates = Penicillin, dye = Dyestuff2)

case <- function(table, formula, family = "gaussian", REML = TRUE, weights = NULL, link = NULL) {
  list(table = table, formula = formula, family = family, REML = REML, weights = weights, link = link)
}
cases <- list(
  intercept = case("sleep", "Reaction ~ Days + (1 | Subject)"),
  slope = case("sleep", "Reaction ~ Days + (Days | Subject)"),
  weighted_ml = case("sleep", "Reaction ~ Days + offset(shift) + (1 + Days | Subject)", REML = FALSE, weights = "w"),
  uncorrelated = case("sleep", "Reaction ~ Days + (Days || Subject)", weights = "w"),
  quadratic = case("sleep", "Reaction ~ Days + I(Days^2) + (Days + I(Days^2) | Subject)"),
  nested = case("pastes", "strength ~ 1 + (1 | batch / cask)"),
  crossed = case("plates", "diameter ~ 1 + (1 | plate) + (1 | sample)"),
  factors = case("birds", "body_mass_g ~ sex * island + bill_depth_mm + (1 | site) + (1 | species)"),
  singular = case("dye", "Yield ~ 1 + (1 | Batch)"),
  trials = case("herds", "cbind(incidence, size - incidence) ~ period + (1 | herd)", "binomial"),
  overdispersed = case("herds", "cbind(incidence, size - incidence) ~ period + (1 | herd) + (1 | row)", "binomial"),
  binary = case("anger", "r2 ~ Anger + btype + situ + (situ | id) + (1 | item)", "binomial"),
  probit = case("anger", "r2 ~ Anger + btype + (1 | id) + (1 | item)", "binomial", link = "probit"),
  cloglog = case("herds", "cbind(incidence, size - incidence) ~ period + (1 | herd)", "binomial", link = "cloglog"),
  counts = case("ticks", "TICKS ~ YEAR + HEIGHT + offset(log(hours)) + (1 | BROOD) + (1 | LOCATION)", "poisson", weights = "w")
)

tight <- list(rhoend = 1e-9, maxfun = 1e5)
fit_case <- function(case, formula = case$formula) {
  data <- tables[[case$table]]
  given <- list(as.formula(formula), data, weights = if (length(case$weights)) data[[case$weights]])
  suppressMessages(if (case$family == "gaussian") {
    do.call(lmer, c(given, list(REML = case$REML, control = lmerControl("bobyqa", optCtrl = tight))))
  } else {
    control <- glmerControl("bobyqa", optCtrl = tight, tolPwrss = 1e-13)
    do.call(glmer, c(given, list(family = do.call(case$family, as.list(case$link)), control = control)))
  })
}
some <- function(frame) frame[unique(round(seq(1, nrow(frame), length.out = 12))), ]
results <- lapply(cases, function(case) {
  fit <- fit_case(case)
  rows <- some(cbind(position = seq_len(nobs(fit)) - 1, row = as.integer(factor(rownames(fit@frame), rownames(tables[[case$table]]))) - 1,
                     data.frame(fitted = fitted(fit), hat = suppressWarnings(hatvalues(fit)),
                                cooksd = suppressWarnings(cooks.distance(fit)), row.names = NULL)))
  c(case, list(tidy = tidy(fit, conf.int = TRUE), glance = glance(fit), fitted = rows,
               ran_vals = some(tidy(fit, effects = "ran_vals", conf.int = TRUE)),
               ran_coefs = some(tidy(fit, effects = "ran_coefs"))))
})

compared <- function(case, smaller) {
  small <- fit_case(case, smaller)
  large <- fit_case(case)
  list(smaller = smaller, anova = suppressMessages(tidy(anova(small, large))),
       drop1 = as.data.frame(drop1(large, test = "Chisq")))
}
profiled <- function(case) suppressMessages(tidy(fit_case(case), conf.int = TRUE, conf.method = "profile"))
store(list(
  tables = tables, levels = lapply(tables, function(table) lapply(Filter(is.factor, table), levels)),
  cases = results,
  compared = list(slope = compared(cases$slope, "Reaction ~ Days + (1 | Subject)"),
                  trials = compared(cases$trials, "cbind(incidence, size - incidence) ~ (1 | herd)")),
  profiled = lapply(cases[c("slope", "nested", "trials")], profiled),
  odds = tidy(fit_case(cases$trials), conf.int = TRUE, exponentiate = TRUE),
  variances = tidy(fit_case(cases$slope), effects = "ran_pars", scales = "vcov")
), "mixed")
