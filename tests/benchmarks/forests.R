# For forests.py: Rscript forests.R FOLDER TABLE [TREES THREADS]
# With two arguments it writes one of modeldata's tables. With four it resamples ranger on the folds
# that Python chose, and prints the mean error, the wall seconds and the CPU seconds.
args <- commandArgs(TRUE)
path <- function(end) file.path(args[1], paste0(args[2], end))
data <- as.data.frame(getExportedValue("modeldata", args[2]))
outcomes <- c(
  cells = "class", hotel_rates = "avg_price_per_room", ames = "Sale_Price", credit_data = "Status",
  concrete = "compressive_strength", mlc_churn = "churn", lending_club = "Class", hpc_data = "class"
)
names(data)[names(data) == outcomes[[args[2]]]] <- "y"
data <- data[setdiff(names(data), c("case", "arrival_date"))]
if (length(args) == 2) {
  write.csv(data, path(".csv"), row.names = FALSE)
  quit()
}

suppressMessages(library(tidymodels))
fold <- scan(path(".folds"), quiet = TRUE)
splits <- lapply(sort(unique(fold)), \(k) make_splits(list(analysis = which(fold != k), assessment = which(fold == k)), data))
folds <- manual_rset(splits, paste0("Fold", seq_along(splits)))
classes <- is.factor(data$y)
spec <- rand_forest(if (classes) "classification" else "regression", trees = !!as.integer(args[3])) |>
  set_engine("ranger", num.threads = !!as.integer(args[4]))
metrics <- if (classes) metric_set(brier_class) else metric_set(rmse)
invisible(loadNamespace("ranger"))
set.seed(1)
time <- system.time(found <- collect_metrics(fit_resamples(spec, y ~ ., folds, metrics = metrics)))
cat(found$mean, time[["elapsed"]], time[["user.self"]] + time[["sys.self"]], "\n")
