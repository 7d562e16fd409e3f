# Rscript tidymodels.R TABLE FOLDS ENGINE TREES
# Resamples a model on the folds that Python chose. For one thread and then for two, it prints the
# mean error, the wall seconds and the CPU seconds.
suppressMessages(library(tidymodels))
args <- commandArgs(TRUE)
data <- readRDS(args[1])
fold <- scan(args[2], quiet = TRUE)
splits <- lapply(sort(unique(fold)), \(k) make_splits(list(analysis = which(fold != k), assessment = which(fold == k)), data))
mode <- if (is.factor(data$y)) "classification" else "regression"
metrics <- if (is.factor(data$y)) metric_set(brier_class) else metric_set(rmse)

run <- function(splits, trees, threads) {
  spec <- switch(args[3],
    ranger = rand_forest(mode, trees = !!trees) |> set_engine("ranger", num.threads = !!threads),
    xgboost = boost_tree(mode, trees = !!trees) |> set_engine("xgboost", nthread = !!threads)
  )
  folds <- manual_rset(splits, paste0("Fold", seq_along(splits)))
  set.seed(1)
  collect_metrics(fit_resamples(spec, y ~ ., folds, metrics = metrics))$mean
}
invisible(run(splits[1:2], 1, 1)) # loads the packages
for (threads in 1:2) {
  time <- system.time(error <- run(splits, as.integer(args[4]), threads))
  cat(error, time[["elapsed"]], time[["user.self"]] + time[["sys.self"]], "\n")
}
