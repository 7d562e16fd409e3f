# The rows that themis 1.0.0 invents from those of recipe_cases.R, and how many it keeps of each class.
source("tests/reference/recipe_cases.R")
library(themis)

base <- recipe(ord ~ a + b + pos + count, train)
two <- recipe(m_text ~ a + pos + count + fac, na.omit(train[c("m_text", "a", "pos", "count", "fac")]))
rows <- function(rec) juice(prep(rec))
sizes <- function(rec) as.vector(table(rows(rec)$ord))

steps <- c("step_smote", "step_rose", "step_upsample", "step_downsample")
next_draws <- function(step) sapply(1:20, drawn, function() get(step)(base, ord))

store(list(
  draws = sapply(steps, next_draws, simplify = FALSE),
  smote = rows(step_smote(base, ord, seed = 1)),
  smote_fewer = rows(step_smote(base, ord, over_ratio = 0.9, neighbors = 2, seed = 2)),
  rose = rows(step_rose(two, m_text, seed = 3)),
  rose_uneven = rows(step_rose(
    two, m_text, over_ratio = 0.7, minority_prop = 0.6, minority_smoothness = 0.5, majority_smoothness = 2, seed = 4
  )),
  up = sizes(step_upsample(base, ord, over_ratio = 0.9)),
  down = sizes(step_downsample(base, ord, under_ratio = 1.2))
), "sampling")
