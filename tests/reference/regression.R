# Families, links, robust errors, influence and tests of terms, from stats, MASS, pscl and sandwich.
source("tests/reference/store.R")
suppressMessages({library(sandwich); library(pscl)})

set.seed(5)
gaps <- function(data, column) { data[sample(nrow(data), 7), column] <- NA; data }
birds <- as.data.frame(modeldata::penguins)
birds$w <- sample(1:4, nrow(birds), TRUE)
birds$nest <- paste0("n", (seq_len(nrow(birds)) - 1) %/% 12)
birds$team <- sample(25, nrow(birds), TRUE)
papers <- gaps(bioChemists, "phd")
papers$w <- sample(1:3, nrow(papers), TRUE)
papers$nest <- sample(40, nrow(papers), TRUE)
papers$team <- sample(30, nrow(papers), TRUE)
cancer <- transform(gaps(esoph, "tobgp"), agegp = factor(agegp, ordered = FALSE), w = 1)
cancer <- transform(cancer, alcgp = as.integer(alcgp), tobgp = as.integer(tobgp), nest = seq_len(88) %% 22, team = seq_len(88) %/% 4)
cancer$share <- with(cancer, ncases / (ncases + ncontrols))
tables <- list(birds = birds, papers = papers, cancer = cancer)

errors <- function(fit, data, kinds) {
  root <- function(v) unname(suppressWarnings(sqrt(diag(v))))
  data <- if (length(fit$na.action)) data[-fit$na.action, ] else data[rownames(model.frame(fit)), ]
  found <- list(
    list(args = list(cluster = "nest"), values = root(vcovCL(fit, data["nest"]))),
    list(args = list(cluster = c("nest", "team")), values = root(vcovCL(fit, data[c("nest", "team")])))
  )
  add <- function(args, v) found[[length(found) + 1]] <<- list(args = args, values = root(v))
  if (!length(kinds)) { add(list(vcov = "HC0"), sandwich(fit)); return(found) }
  for (kind in kinds) {
    add(list(vcov = kind), vcovHC(fit, kind))
    add(list(vcov = kind, cluster = "nest"), vcovCL(fit, data["nest"], type = kind))
  }
  add(list(vcov = "NeweyWest"), NeweyWest(fit))
  add(list(vcov = "NeweyWest", prewhite = FALSE), NeweyWest(fit, prewhite = FALSE))
  add(list(vcov = "NeweyWest", lag = 4, prewhite = FALSE), NeweyWest(fit, lag = 4, prewhite = FALSE))
  found
}
table_of <- function(x) suppressWarnings(tidy(x))

models <- list()
add <- function(model, table, formula, last, weighted, ...) {
  args <- list(...)
  data <- tables[[table]]
  fitter <- function(text, data) {
    given <- list(as.formula(text), data = data, weights = if (weighted) data$w)
    if (!length(args)) return(do.call(lm, given))
    link <- args[names(args) == "link"]
    if (!is.null(args$theta)) return(do.call(glm, c(given, family = list(MASS::negative.binomial(args$theta)))))
    if (args$family == "negative.binomial") return(do.call(MASS::glm.nb, c(given, link)))
    do.call(glm, c(given, family = list(do.call(args$family, link))))
  }
  text <- paste(formula, "+", last)
  fit <- fitter(text, data)
  complete <- data[rownames(model.frame(fit)), ]
  known <- inherits(fit, "negbin") || isTRUE(args$family %in% c("binomial", "poisson"))
  test <- if (known) "Chisq" else "F"
  pair <- list(fitter(formula, complete), fitter(text, complete))
  nested <- anova(pair[[1]], pair[[2]], test = test)
  models[[length(models) + 1]] <<- list(
    model = model, table = table, formula = text, smaller = formula, weighted = weighted, args = args,
    tidy = suppressMessages(tidy(fit, conf.int = TRUE)), glance = lapply(glance(fit), as.numeric), theta = fit$theta,
    fitted = head(unname(fitted(fit)), 12), errors = errors(fit, data, paste0("HC", 0:3)),
    influence = head(data.frame(.hat = hatvalues(fit), .sigma = influence(fit)$sigma, .cooksd = cooks.distance(fit), .std.resid = rstandard(fit), row.names = NULL), 12),
    anova = table_of(suppressWarnings(anova(fit, test = test))), drop1 = table_of(drop1(fit, test = test)),
    nested = if (inherits(fit, "negbin")) list(statistic = nested$`LR stat.`, p.value = pchisq(nested$`LR stat.`, 1, lower.tail = FALSE)) else table_of(nested)[-1]
  )
}
mass <- "body_mass_g ~ species * sex"
add("linear_reg", "birds", mass, "flipper_length_mm", FALSE)
add("linear_reg", "birds", mass, "flipper_length_mm", TRUE)
add("linear_reg", "birds", mass, "flipper_length_mm", TRUE, family = "gaussian", link = "log")
for (link in c("inverse", "log", "identity")) add("linear_reg", "birds", mass, "flipper_length_mm", link != "inverse", family = "Gamma", link = link)
for (link in c("1/mu^2", "log")) add("linear_reg", "birds", "bill_depth_mm ~ species + sex", "bill_length_mm", TRUE, family = "inverse.gaussian", link = link)
for (link in c("logit", "probit", "cloglog", "cauchit")) add("logistic_reg", "birds", "sex ~ island + bill_depth_mm", "bill_length_mm", link != "cloglog", family = "binomial", link = link)
add("logistic_reg", "cancer", "cbind(ncases, ncontrols) ~ agegp + alcgp", "tobgp", FALSE, family = "quasibinomial")
add("linear_reg", "cancer", "share ~ alcgp", "tobgp", FALSE, family = "quasibinomial", link = "probit")
add("poisson_reg", "papers", "art ~ fem + kid5 + offset(log(phd))", "ment", TRUE, family = "quasipoisson")
for (link in c("identity", "sqrt")) add("poisson_reg", "papers", "art ~ fem + phd", "mar", FALSE, family = "poisson", link = link)
add("poisson_reg", "papers", "art ~ fem * mar + phd", "ment", FALSE, family = "negative.binomial")
add("poisson_reg", "papers", "art ~ fem + offset(log(phd))", "ment", TRUE, family = "negative.binomial")
add("poisson_reg", "papers", "art ~ fem + phd", "ment", TRUE, family = "negative.binomial", theta = 2)

zeros <- list()
for (engine in c("zeroinfl", "hurdle")) for (case in list(
  list("art ~ fem + mar + kid5 + phd + ment", "poisson", "logit", FALSE),
  list("art ~ fem + kid5 + offset(log(phd)) | ment + mar", "poisson", "probit", TRUE),
  list("art ~ fem + phd + ment | ment", "negbin", "logit", engine == "hurdle"), # zeroinfl leaves weights out of theta's gradient
  list("art ~ fem + offset(log(phd))", "poisson", "cloglog", FALSE),
  list("art ~ fem + phd | ment", "geometric", "logit", FALSE)
)) {
  if (engine == "zeroinfl" && case[[2]] == "geometric") next # it has no extra zeros to find
  given <- list(as.formula(case[[1]]), data = papers, dist = case[[2]], link = case[[3]], weights = if (case[[4]]) papers$w)
  # pscl's Hessian is optim's difference quotient, whose default step leaves three or four digits.
  control <- list(reltol = 1e-15, ndeps = rep(1e-6, attr(logLik(do.call(engine, given)), "df")))
  if (engine == "hurdle") control$separate <- FALSE
  fit <- do.call(engine, c(given, control = list(do.call(paste0(engine, ".control"), control))))
  zeros[[length(zeros) + 1]] <- list(
    engine = engine, formula = case[[1]], args = list(dist = case[[2]], link = case[[3]]), weighted = case[[4]],
    estimate = unname(coef(fit)), std.error = unname(sqrt(diag(vcov(fit)))), logLik = c(logLik(fit)), AIC = AIC(fit),
    theta = unname(fit$theta), fitted = head(unname(fitted(fit)), 12), pearson = head(unname(residuals(fit, "pearson")), 12),
    errors = errors(fit, papers, NULL)
  )
}

levels <- lapply(tables, function(data) lapply(Filter(is.factor, data), levels))
store(list(tables = tables, levels = levels, models = models, zeros = zeros), "regression")
