# What recipes makes of simulated rows: each case's steps, baked frames and tidy tables.
# The imputed columns are doubles, since R rounds what it puts in integers and we do not.
source("tests/reference/recipe_cases.R")

cases <- alist(
  step_center(a, m_num, count), step_center(all_numeric()), step_scale(c, m_int, flat),
  step_scale(pos, factor = 2), step_normalize(all_numeric_predictors()),
  step_normalize(all_numeric(), -all_outcomes(), -flat, -starts_with("M_")),
  step_range(a, m_num, count), step_range(c, pos, min = -1, max = 4),
  step_range(a, b, c, d, clipping = FALSE),
  step_log(pos, count), step_log(pos, base = 10), step_log(zeros, base = 2, offset = 1),
  step_log(skew, c, signed = TRUE, base = 3), step_log(a), step_log(pos, skip = TRUE),
  step_sqrt(pos, zeros, m_int), step_YeoJohnson(all_numeric()),
  step_YeoJohnson(pos, skew, c, limits = c(0, 2)), step_YeoJohnson(count, pos, num_unique = 30),
  step_BoxCox(pos, count, a, flat), step_BoxCox(pos, count, limits = c(0.3, 3)),
  step_dummy(all_nominal_predictors()), step_dummy(ord, text, fac, one_hot = TRUE),
  step_dummy(fac, keep_original_cols = TRUE), step_dummy(all_unordered(), -m_text),
  step_other(all_nominal()), step_other(text, fac, ord, threshold = 0.25, other = "rest"),
  step_other(text, m_text, threshold = 8), step_other(text, threshold = 0.99),
  step_other(fac, text, threshold = 0), step_novel(all_nominal()),
  step_novel(fac, new_level = "fresh"), step_unknown(m_text, ord),
  step_unknown(m_text, new_level = "n/a"),
  step_zv(all_predictors()), step_zv(all_numeric_predictors(), group = "ord"),
  step_nzv(all_predictors()), step_nzv(all_predictors(), freq_cut = 1.5, unique_cut = 70),
  step_corr(all_numeric_predictors()), step_corr(all_numeric(), threshold = 0.5),
  step_corr(all_numeric(), -flat, threshold = 0.15), step_corr(a, b, threshold = 0.5),
  step_corr(all_numeric(), -flat, threshold = 0.3, method = "spearman"),
  step_corr(all_numeric(), -flat, threshold = 0.2, method = "kendall"),
  step_corr(all_numeric(), -flat, -rare, threshold = 0.25, use = "complete.obs"),
  step_corr(all_numeric(), -flat, threshold = 0.25, use = "everything"),
  step_lincomb(all_numeric(), -starts_with("m_")), step_lincomb(twice, c, b, a),
  step_rm(a, ends_with("T")), step_rm(contains("o"), -ord), step_rm(matches("^.$"), -y),
  step_rm(all_date(), all_datetime(), all_logical()), step_rm(all_integer(), all_ordered()),
  step_rm(all_double_predictors()), { step_center(a); step_rm(all_factor()) }, step_rm(all_string()),
  step_rm(-all_numeric()),
  step_rm(all_numeric() & starts_with(c("m", "t"))), step_rm(any_of(c("nothing", "b"))),
  step_rm(all_of(c("d", "b")) | has_type("nominal")), step_rm(starts_with("M", ignore.case = FALSE)),
  step_mutate(e = a * b^2, f = log(pos) + e, a = a > 0),
  step_mutate(group = factor(ifelse(c > 50, "hi", "lo")), known = !is.na(m_num)),
  step_mutate(rank = as.numeric(ord), fruit = text %in% c("apple", "Banana"), one = 1),
  step_naomit(all_predictors()), step_naomit(m_num, m_text, skip = FALSE),
  { step_mutate(count = as.numeric(count)); step_impute_mean(all_numeric()) },
  step_impute_mean(m_num, m_int, trim = 0.2),
  step_impute_median(m_num, m_int), step_impute_mode(m_text, fac),
  step_impute_knn(m_num, m_int, impute_with = c(a, b, c, pos)),
  step_impute_knn(m_num, m_text, neighbors = 3, impute_with = c(a, text, ord, m_int, flag)),
  step_impute_knn(m_int, neighbors = 1, impute_with = c(all_numeric_predictors(), -flat)),
  step_interact(~ a:b), step_interact(~ (a + b + c)^2 + a:b:pos, sep = "."),
  step_interact(~ c * starts_with("m_n") + b:a, keep_original_cols = FALSE),
  step_interact(~ starts_with("ra"):ends_with("nt")), step_interact(~ a:m_text + flag:b),
  step_ns(a), step_ns(c, pos, deg_free = 5), step_ns(a, deg_free = 1), step_ns(c, deg_free = 11),
  step_ns(zeros, deg_free = 4), step_ns(count, deg_free = 3, keep_original_cols = TRUE),
  step_ns(a, options = list(knots = c(-0.5, 0.4))),
  step_ns(a, deg_free = 4, options = list(intercept = TRUE, Boundary.knots = c(-1, 1))),
  step_bs(a), step_bs(c, pos, deg_free = 6), step_bs(a, deg_free = 4, degree = 1),
  step_bs(a, degree = 2, options = list(knots = 0)), step_bs(zeros, deg_free = 6),
  step_poly(a), step_poly(c, count, degree = 4), step_poly(a, degree = 10),
  step_poly(pos, degree = 3, options = list(raw = TRUE), keep_original_cols = TRUE),
  step_pca(a, b, c, d), step_pca(a, b, c, d, pos, skew, num_comp = 2, prefix = "axis"),
  step_pca(a, b, d, pos, skew, threshold = 0.9, keep_original_cols = TRUE),
  step_pca(a, b, c, count, options = list(center = TRUE, scale. = TRUE)),
  step_pca(a, b, num_comp = 0),
  step_date(day), step_date(day, time, abbr = FALSE, ordinal = TRUE, keep_original_cols = FALSE),
  step_date(day, time, label = FALSE, features = c("month", "dow")),
  step_date(day, time, features = c("doy", "mday", "week", "decimal", "quarter", "semester")),
  {
    step_unknown(m_text); step_other(text, threshold = 0.1); step_novel(all_nominal())
    step_dummy(all_nominal()); step_zv(all_predictors()); step_impute_median(all_numeric())
    step_rm(twice); step_normalize(all_numeric_predictors())
    step_pca(all_numeric_predictors(), num_comp = 12)
  },
  {
    step_dummy(fac, ord); step_interact(~ starts_with("fac_"):starts_with("ord_") + a:starts_with("fac"))
  },
  {
    step_dummy(text, fac, one_hot = TRUE); step_lincomb(flat, starts_with("text"), starts_with("fac"))
  },
  {
    update_role(a, text, new_role = "id"); add_role(b, c, new_role = "wide")
    remove_role(d, old_role = "predictor"); step_center(all_numeric_predictors())
    step_poly(has_role("wide"), role = "basis"); step_scale(has_role("basis"))
  }
)

workflows <- alist(
  { step_rm(day, time, starts_with("m_"), flat, twice) },
  { step_rm(day, time, flat, twice); step_impute_mean(m_num, m_int); step_unknown(m_text)
    step_dummy(all_nominal_predictors()); step_zv(all_predictors()); step_ns(c, deg_free = 3) },
  { step_rm(day, time, flat, twice, text, fac); step_normalize(all_numeric_predictors()) }
)

results <- lapply(cases, result_of)
fits <- lapply(workflows, function(case) suppressWarnings({
  fitted <- fit(workflow(build(case), linear_reg()), train)
  list(steps = steps_of(case), tidy = table_of(tidy(fitted)), predictions = predict(fitted, test)$.pred)
}))

draws <- draws_of(cases)
tuned <- step_ns(recipe(y ~ ., train), a, deg_free = tune())
no_draws <- c(
  drawn(1, function() NULL),
  drawn(1, function() step_log(recipe(y ~ ., train), pos, id = "mine")),
  drawn(1, function() finalize_recipe(tuned, tibble(deg_free = 3))),
  drawn(1, function() extract_parameter_set_dials(tuned))
)
stopifnot(no_draws == no_draws[1])

data(ames)
ames$Sale_Price <- log10(ames$Sale_Price)
set.seed(502)
ames_folds <- vfold_cv(ames, v = 10)
ames_recipe <- recipe(Sale_Price ~ Neighborhood + Gr_Liv_Area + Year_Built + Bldg_Type + Latitude + Longitude, ames) |>
  step_log(Gr_Liv_Area, base = 10) |>
  step_other(Neighborhood, threshold = 0.01) |>
  step_dummy(all_nominal_predictors()) |>
  step_interact(~ Gr_Liv_Area:starts_with("Bldg_Type_")) |>
  step_ns(Latitude, Longitude, deg_free = 20)
ames_scores <- collect_metrics(fit_resamples(linear_reg(), ames_recipe, ames_folds), summarize = FALSE)

store(list(
  data = lapply(all, column_of), cases = results, draws = draws,
  fits = fits,
  plain = lapply(bake(plain, NULL), function(x) as.list(levels(x))),
  variance = table_of(tidy(prep(build(quote(step_pca(a, b, c, d)))), 1, type = "variance")),
  ames = list(
    rmse = filter(ames_scores, .metric == "rmse")$.estimate,
    tidy = table_of(tidy(fit(workflow(ames_recipe, linear_reg()), ames))[1:2])
  )
), "recipes")
