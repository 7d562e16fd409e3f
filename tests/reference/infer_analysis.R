# Do male and female Adelie penguins differ? tests/inference/test_hypotheses.py has the port.
source("tests/reference/store.R")
data(penguins, package = "modeldata")

adelie <- penguins %>% filter(species == "Adelie", !is.na(sex))
set.seed(2024)

d_hat <- adelie %>%
  specify(flipper_length_mm ~ sex) %>%
  calculate(stat = "diff in means", order = c("male", "female"))

null_dist <- adelie %>%
  specify(flipper_length_mm ~ sex) %>%
  hypothesize(null = "independence") %>%
  generate(reps = 500, type = "permute") %>%
  calculate(stat = "diff in means", order = c("male", "female"))

null_plot <- visualize(null_dist) + shade_p_value(obs_stat = d_hat, direction = "two-sided") + labs(x = "mm")
p_flipper <- null_dist %>% get_p_value(obs_stat = d_hat, direction = "two-sided")

boot_dist <- adelie %>%
  specify(response = flipper_length_mm, explanatory = sex) %>%
  generate(reps = 500, type = "bootstrap") %>%
  calculate(stat = "diff in means", order = c("male", "female"))

ci <- boot_dist %>% get_confidence_interval(level = 0.95, type = "percentile")
se_ci <- boot_dist %>% get_ci(type = "se", point_estimate = d_hat)
boot_plot <- boot_dist %>% visualize(bins = 20) + shade_ci(endpoints = ci)

f_hat <- adelie %>% observe(body_mass_g ~ island, stat = "F")
p_island <- adelie %>%
  specify(body_mass_g ~ island) %>%
  hypothesize(null = "independence") %>%
  generate(reps = 200) %>%
  calculate(stat = "F") %>%
  get_p_value(f_hat, direction = "greater")

store(list(
  d_hat = d_hat, p_flipper = p_flipper, ci = ci, se_ci = se_ci, p_island = p_island,
  t = t_test(adelie, formula = flipper_length_mm ~ sex, order = c("male", "female")),
  chisq = chisq_test(adelie, sex ~ island)
), "infer_analysis")
