# Biplots of the diary, worked out with R's own models and tests. Run it from the project's root.
source("tests/reference/store.R")
lines <- read.csv("data/diary.csv.gz")
codes <- c("Plan", "Read", "Watch", "Practice", "Struggle", "Help", "Insight")
key <- paste(lines$Writer, lines$Week)
counts <- as.matrix(rowsum(lines[codes], key, reorder = FALSE))
units <- lines[!duplicated(key), 1:4]
units$Cohort <- factor(units$Cohort, c("Solo", "Mentored"))
units$Level <- factor(units$Level, c("Beginner", "Intermediate", "Advanced"))
x <- counts / sqrt(rowSums(counts^2))
unit <- function(v) unname(v / sqrt(sum(v^2)))

wanted <- list(
  c("y ~ Week * Cohort", "Week:CohortMentored"), c("y ~ Level + log(Week)", "LevelAdvanced"),
  c("y ~ poly(Week, 2)", "poly(Week, 2)1"), c("y ~ I(Week > 5) + Cohort", "I(Week > 5)TRUE")
)
formulas <- lapply(wanted, function(pair) {
  y <- x
  axis <- unit(coef(lm(as.formula(pair[1]), units))[pair[2], ])
  y <- drop(x %*% axis)
  fit <- summary(lm(as.formula(pair[1]), units))
  list(formula = pair[1], coefficient = pair[2], axis = axis, r2 = c(fit$r.squared, fit$adj.r.squared))
})

discriminant <- unit(MASS::lda(x, units$Level)$scaling[, 1])
tests <- lapply(c(60, 240), function(n) {
  first <- round(prcomp(x[1:n, ])$x[, 1], 10)
  level <- units$Level[1:n]
  groups <- split(first, level)
  if (mean(groups$Beginner) > mean(groups$Advanced)) groups <- lapply(groups, `-`)
  kruskal <- kruskal.test(first, level)
  spread <- anova(lm(abs(first - ave(first, level, FUN = median)) ~ level))
  welch <- t.test(groups$Beginner, groups$Advanced)
  list(
    n = n, axes = unname(c(kruskal$statistic, kruskal$p.value, spread[1, 4], spread[1, 5])),
    pair = unname(c(
      -welch$statistic, welch$parameter, welch$p.value,
      wilcox.test(groups$Beginner, groups$Advanced)$p.value
    )),
    width = diff(t.test(groups$Beginner)$conf.int)
  )
})
units$first <- round(prcomp(x)$x[, 1], 10)
writers <- aggregate(first ~ Writer + Cohort, units, mean)
weeks <- tapply(units$first, units[c("Writer", "Week")], mean)
friedman <- friedman.test(weeks)
repeated <- list(
  between = c(t.test(first ~ Cohort, writers)$p.value, wilcox.test(first ~ Cohort, writers)$p.value),
  kruskal = kruskal.test(first ~ Cohort, writers)$p.value,
  paired = c(
    t.test(weeks[, 1], weeks[, 2], paired = TRUE)$p.value,
    wilcox.test(weeks[, 1], weeks[, 2], paired = TRUE)$p.value
  ),
  friedman = unname(c(friedman$statistic, friedman$p.value))
)
store(list(formulas = formulas, discriminant = discriminant, tests = tests, repeated = repeated), "ena")
