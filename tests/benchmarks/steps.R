# Rscript steps.R FOLDER: for each recipe in jobs.csv, prints the folds' mean RMSE and the CPU seconds.
# A bare loop of prep, lm and bake is quicker than tune's fit_resamples.
suppressMessages(library(recipes))
folder <- commandArgs(TRUE)[1]
houses <- read.csv(file.path(folder, "houses.csv"))
houses$Sold <- as.POSIXct(houses$Sold, tz = "UTC")
houses$Bldg_Type <- factor(houses$Bldg_Type)
fold <- scan(file.path(folder, "folds.txt"), quiet = TRUE)
jobs <- read.csv(file.path(folder, "jobs.csv"))
for (j in seq_len(nrow(jobs))) {
  score <- function() {
    rec <- recipe(as.formula(jobs$formula[j]), houses, strings_as_factors = FALSE)
    rec <- eval(str2lang(paste("rec |>", jobs$step[j])))
    mean(sapply(unique(fold), function(k) {
      prepared <- prep(rec, houses[fold != k, ])
      new <- bake(prepared, houses[fold == k, ])
      sqrt(mean((suppressWarnings(predict(lm(y ~ ., juice(prepared)), new)) - new$y)^2))
    }))
  }
  times <- sapply(1:2, function(run) sum(system.time(error <<- score())[1:2]))
  cat(format(error, digits = 12), min(times), "\n")
}
