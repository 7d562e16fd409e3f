# More steps on the rows of recipe_cases.R. It needs splines2, bestNormalize, kernlab, fastICA, pls
# and lme4. In place of embed and mixOmics, it fits the models that their manuals describe.
source("tests/reference/recipe_cases.R")
suppressMessages(library(bestNormalize))

cases <- alist(
  step_indicate_na(m_num, m_text, a), step_indicate_na(m_int, prefix = "gap", keep_original_cols = FALSE),
  step_cut(a, c, breaks = c(0.5, -1)), step_cut(pos, breaks = 1, include_outside_range = TRUE),
  step_cut(count, breaks = c(0, 5, 100)), step_cut(m_num, breaks = c(0, 1)),
  step_discretize(a, c), step_discretize(m_num, min_unique = 5), step_discretize(count),
  step_discretize(pos, num_breaks = 11, min_unique = 2), step_discretize(zeros, min_unique = 2),
  step_discretize(a, num_breaks = 3, options = list()),
  step_discretize(a, num_breaks = 2, options = list(labels = c("lo", "hi"), prefix = "is", infs = FALSE)),
  step_discretize(m_num, min_unique = 2, options = list(keep_na = FALSE, na.rm = TRUE, prefix = NULL)),
  step_regex(text, pattern = "^[ab]"), step_regex(m_text, pattern = "e", result = "has_e"),
  step_regex(text, pattern = "B|[[:digit:]]", options = list(ignore.case = TRUE), keep_original_cols = FALSE),
  step_regex(fac, pattern = ".", options = list(fixed = TRUE)),
  step_relevel(fac, ref_level = "high"), step_relevel(m_text, ref_level = "yes"),
  step_integer(text, fac, m_text, ord), step_integer(count, m_int, flag, zero_based = TRUE),
  step_integer(m_int, strict = FALSE),
  step_string2factor(text), step_string2factor(m_text, levels = c("yes", "no")),
  step_num2factor(count, levels = c("p", "q", "r", "s", "t", "u")),
  step_bin2factor(rare, flag), step_bin2factor(rare, levels = c("on", "off"), ref_first = FALSE),
  step_select(y, starts_with("m_"), a), step_select(-day, -time), step_filter(a > 0),
  step_filter(m_num > -1, text != "apple", skip = FALSE), step_rename(first = a, kind = fac),
  step_rename_at(a, text, fn = toupper),
  step_impute_linear(m_num, impute_with = imp_vars(a, c, ord, flag)),
  step_impute_linear(m_num, m_int, impute_with = imp_vars(a, b, c)),
  step_time(time), step_time(time, features = c("am", "hour12", "decimal_day"), keep_original_cols = FALSE),
  step_holiday(day), step_holiday(day, holidays = c("USLaborDay", "Easter"), keep_original_cols = FALSE),
  step_harmonic(a, m_num, frequency = c(2, 0.5), cycle_size = c(3, 7), starting_val = 1),
  step_harmonic(day, frequency = 1, cycle_size = 365.25, keep_original_cols = TRUE),
  step_harmonic(time, frequency = c(1, 2), cycle_size = 86400),
  step_spline_natural(a), step_spline_natural(c, m_num, deg_free = 2), step_spline_natural(a, deg_free = 3),
  step_spline_natural(a, deg_free = 2, complete_set = TRUE), step_spline_natural(zeros, deg_free = 5),
  step_spline_natural(pos, deg_free = 3, complete_set = TRUE, keep_original_cols = TRUE),
  step_spline_natural(a, options = list(knots = c(-0.5, 0.4, 0.6))), step_spline_natural(zeros, deg_free = 3),
  step_spline_b(a), step_spline_b(c, m_num, deg_free = 4, degree = 1), step_spline_b(zeros, deg_free = 7),
  step_spline_b(pos, deg_free = 5, degree = 2, complete_set = TRUE), step_spline_b(a, deg_free = 3),
  step_orderNorm(a, pos, count, c), step_orderNorm(skew, zeros, transform_options = list(n_logit_fit = 20))
)
numbers <- c("a", "b", "c", "pos", "skew")
columns <- function(x) unname(as.list(as.data.frame(x)))
baked <- function(rec) list(train = columns(bake(rec, NULL)), test = columns(bake(rec, test)))
scaled <- step_normalize(recipe(~ a + b + pos + skew, train), all_numeric())

x <- as.matrix(train[numbers])
pls_scores <- function(y, scale) {
  fit <- pls::plsr(scale(y, scale = scale) ~ x, ncomp = 3, scale = scale, method = "kernelpls")
  columns(predict(fit, as.matrix(test[numbers]), type = "scores"))
}

# Levels of very different sizes, of which some hold one class only.
set.seed(7)
shops <- tibble(shop = factor(sprintf("s%02d", sample(25, 300, TRUE, (1:25)^1.5)))) |>
  mutate(effect = rnorm(25)[shop], spend = round(effect + rnorm(300), 2), noise = round(rnorm(300), 2),
         class = factor(ifelse(runif(300) < plogis(1.5 * effect - 1), "bought", "left")), effect = NULL)
with_new <- function(values) unname(c(values, mean(values, trim = 0.1)))
mixed <- function(fit) with_new(coef(fit)$shop[[1]])

set.seed(3)
sources <- cbind(runif(200), rexp(200), sin(1:200))
mixture <- round(sources %*% matrix(rnorm(9), 3), 3)

store(list(
  cases = lapply(cases, result_of), draws = draws_of(cases),
  seeded = list(
    step_ica = drawn(1, function() build(quote(step_ica(a)))),
    step_impute_bag = drawn(1, function() build(quote(step_impute_bag(a)))),
    step_kpca = drawn(1, function() build(quote(step_kpca(a)))),
    step_umap = drawn(1, function() c(sample(10^5, 2), rand_id())) # embed's two defaults
  ),
  kpca = list(
    rbfdot = baked(prep(step_kpca(scaled, all_numeric()))),
    polydot = baked(prep(step_kpca(scaled, all_numeric(), options = list(kernel = "polydot", kpar = list(degree = 2)))))
  ),
  pls = list(
    y = pls_scores(train$y, TRUE), unscaled = pls_scores(train$y, FALSE),
    ord = pls_scores(outer(train$ord, levels(train$ord), "==") + 0, TRUE)
  ),
  ica = list(
    x = columns(mixture),
    sources = columns(juice(prep(step_ica(recipe(~., as.data.frame(mixture)), all_numeric(), options = list(tol = 1e-10)))))
  ),
  lencode = list(
    shops = shops,
    glm = list(
      spend = with_new(coef(glm(spend ~ 0 + shop, data = shops))),
      class = with_new(-coef(glm(class ~ 0 + shop, binomial, shops)))
    ),
    mixed = list(
      spend = mixed(lme4::lmer(spend ~ 1 + (1 | shop), shops)),
      noise = mixed(lme4::lmer(noise ~ 1 + (1 | shop), shops)),
      class = -mixed(lme4::glmer(class ~ 1 + (1 | shop), shops, binomial, lme4::glmerControl(tolPwrss = 1e-13)))
    )
  )
), "steps")
