# Every statistic of infer, observed and under each way to generate replicates, and the two tests.
source("tests/reference/store.R")
data(penguins, package = "modeldata")
birds <- penguins %>% drop_na() %>% mutate(heavy = body_mass_g > 4000, gap = bill_length_mm - 44) %>% slice(seq(1, n(), by = 3))
sexes <- list(order = c("male", "female"))
cases <- list()
add <- function(formula, stats, success = NULL, null = NULL, type = NULL, options = NULL) {
  for (stat in stats) {
    chain <- suppressWarnings(specify(birds, as.formula(formula), success = success))
    if (!is.null(null)) chain <- do.call(hypothesize, c(list(chain), null))
    run <- function(x) suppressMessages(do.call(calculate, c(list(x, stat), options)))
    observed <- run(chain)
    set.seed(length(cases))
    drawn <- run(generate(chain, reps = 25, type = type))
    sent <- null
    if (length(sent$p) > 1) sent$p <- as.list(sent$p)
    ci <- function(type) unname(unlist(get_ci(drawn, 0.9, type, observed)))
    cases[[length(cases) + 1]] <<- list(
      formula = formula, stat = stat, success = success, null = sent, type = type, options = options,
      observed = unname(observed$stat), drawn = unname(drawn$stat), after = sample(1000, 1),
      p = sapply(c("less", "greater", "both"), function(d) suppressWarnings(get_p_value(drawn, observed, d))$p_value),
      percentile = ci("percentile"), se = ci("se"), `bias-corrected` = ci("bias-corrected")
    )
  }
}
apart <- list(null = "independence")
for (null in list(NULL, apart)) {
  type <- if (is.null(null)) "bootstrap" else "permute"
  add("bill_length_mm ~ sex", c("diff in means", "diff in medians", "ratio of means", "t"), NULL, null, type, sexes)
  add("heavy ~ sex", c("diff in props", "ratio of props", "odds ratio", "z"), "TRUE", null, type, sexes)
  add("heavy ~ sex", "Chisq", "TRUE", null, type)
  add("island ~ species", "Chisq", NULL, null, type)
  add("bill_depth_mm ~ island", "F", NULL, null, type)
  add("bill_depth_mm ~ body_mass_g", c("slope", "correlation"), NULL, null, type)
}
add("heavy ~ sex", "Chisq", "TRUE", apart, "permute", list(correct = FALSE))
add("bill_length_mm ~ sex", "t", NULL, apart, "permute", c(sexes, var.equal = TRUE))
add("bill_length_mm ~ NULL", c("mean", "median", "sum", "sd"), type = "bootstrap")
add("sex ~ NULL", c("prop", "count"), "male", type = "bootstrap")
add("bill_length_mm ~ NULL", c("mean", "t"), NULL, list(null = "point", mu = 44), "bootstrap")
add("bill_length_mm ~ NULL", "median", NULL, list(null = "point", med = 44), "bootstrap")
add("gap ~ NULL", c("mean", "median"), NULL, list(null = "paired independence"), "permute")
for (p in c(0.5, 0.4)) add("sex ~ NULL", c("prop", "z"), "female", list(null = "point", p = p), "draw")
for (p in list(c(1, 1, 1) / 3, c(0.4, 0.2, 0.4), c(0.25, 0.25, 0.5))) {
  add("species ~ NULL", "Chisq", NULL, list(null = "point", p = setNames(p, levels(birds$species))), "draw")
}

set.seed(1)
shares <- c(0.1, 0.15, 0.1, 0.15, 0.1, 0.2, 0.1, 0.1)
store(list(
  cases = cases,
  weighted = list(shares = shares, drawn = sample(8, 60, replace = TRUE, prob = shares)),
  t_one = t_test(birds, response = bill_length_mm, mu = 44, alternative = "less"),
  t_two = t_test(birds, bill_length_mm ~ sex, order = sexes$order, mu = 1, conf_level = 0.9),
  t_pooled = t_test(birds, bill_length_mm ~ sex, order = sexes$order, alternative = "greater", var.equal = TRUE),
  chisq_two = chisq_test(birds, heavy ~ sex),
  chisq_many = suppressWarnings(chisq_test(birds, island ~ species)),
  chisq_fit = chisq_test(birds, response = species, p = c(0.4, 0.2, 0.4))
), "infer")
