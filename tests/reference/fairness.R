# The fairness metrics, metrics() and fit_xy().
source("tests/reference/store.R")
data(penguins)

birds <- drop_na(penguins)
sex_fit <- logistic_reg() %>% fit_xy(x = select(birds, bill_depth_mm, body_mass_g), y = birds$sex)
scored <- augment(sex_fit, birds)
fair <- metric_set(accuracy, demographic_parity(island), equal_opportunity(island), equalized_odds(species))
three <- mutate(birds, guess = factor(levels(species)[1 + (flipper_length_mm > 192) + (flipper_length_mm > 206)], levels(species)))
by_sex <- metric_set(demographic_parity(sex), equal_opportunity(sex), equalized_odds(sex))
set.seed(1)
bird_folds <- vfold_cv(birds, v = 3)
small <- list(
  terms = tidy(sex_fit)$estimate, metrics = metrics(scored, sex, .pred_class, .pred_female),
  fair = fair(scored, truth = sex, estimate = .pred_class),
  second = fair(scored, truth = sex, estimate = .pred_class, event_level = "second")$.estimate,
  weighted = fair(scored, truth = sex, estimate = .pred_class, case_weights = bill_length_mm)$.estimate,
  three = by_sex(three, truth = species, estimate = guess),
  resampled = collect_metrics(fit_resamples(logistic_reg(), sex ~ bill_depth_mm + body_mass_g, bird_folds, metrics = fair))
)

store(small, "fairness")
