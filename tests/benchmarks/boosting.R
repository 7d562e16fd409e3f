# For boosting.py: Rscript boosting.R FOLDER TABLE [THREADS]
# With two arguments it writes a table. With three it resamples boost_tree() on the folds that Python
# chose, and prints the mean error, the wall seconds and the CPU seconds.
args <- commandArgs(TRUE)
path <- function(end) file.path(args[1], paste0(args[2], end))
outcomes <- c(
  concrete = "compressive_strength", cells = "class", ames = "Sale_Price", credit_data = "Status",
  mlc_churn = "churn", hotel_rates = "avg_price_per_room", diamonds = "price"
)
data <- as.data.frame(getExportedValue(if (args[2] == "diamonds") "ggplot2" else "modeldata", args[2]))
names(data)[names(data) == outcomes[[args[2]]]] <- "y"
data <- na.omit(data[setdiff(names(data), c("case", "arrival_date"))])
if (length(args) == 2) {
  write.csv(data, path(".csv"), row.names = FALSE)
  quit()
}

suppressMessages(library(tidymodels))
fold <- scan(path(".folds"), quiet = TRUE)
splits <- lapply(sort(unique(fold)), \(k) make_splits(list(analysis = which(fold != k), assessment = which(fold == k)), data))
folds <- manual_rset(splits, paste0("Fold", seq_along(splits)))
classes <- is.factor(data$y)
spec <- boost_tree(if (classes) "classification" else "regression") |> set_engine("xgboost", nthread = !!as.integer(args[3]))
metrics <- if (classes) metric_set(brier_class) else metric_set(rmse)
run <- function(folds) collect_metrics(fit_resamples(spec, y ~ ., folds, metrics = metrics))
set.seed(1)
invisible(run(manual_rset(splits[1:2], c("A", "B"))))
time <- system.time(found <- run(folds))
cat(found$mean, time[["elapsed"]], time[["user.self"]] + time[["sys.self"]], "\n")
