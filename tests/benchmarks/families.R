# Rscript families.R FOLDER MODEL: prints the folds' mean RMSE or accuracy, and the CPU seconds.
suppressMessages({library(earth); library(mda); library(klaR)})
given <- commandArgs(TRUE)
data <- read.csv(file.path(given[1], "data.csv"), stringsAsFactors = TRUE)
fold <- scan(file.path(given[1], "folds.txt"), quiet = TRUE)
set.seed(1)
predicted <- switch(given[2],
  "earth" = \(train, new) predict(earth(y ~ ., train), new),
  "earth, degree 2" = \(train, new) predict(earth(y ~ ., train, degree = 2), new),
  "earth 11 times" = \(train, new) {
    rowMeans(replicate(11, c(predict(earth(y ~ ., train[sample(nrow(train), replace = TRUE), ]), new))))
  },
  "mda" = \(train, new) predict(fda(y ~ ., train, method = earth), new),
  "klaR" = \(train, new) predict(rda(y ~ ., train, lambda = 0.5, gamma = 0.1, estimate.error = FALSE), new)$class
)
time <- system.time(scores <- sapply(unique(fold), function(k) {
  found <- predicted(data[fold != k, ], data[fold == k, ])
  if (is.factor(found)) mean(found == data$y[fold == k]) else sqrt(mean((found - data$y[fold == k])^2))
}))
cat(mean(scores), time[["user.self"]] + time[["sys.self"]])
