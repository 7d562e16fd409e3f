# For forest_memory.py: Rscript forest_memory.R FILE ROWS COLUMNS TREES PACKAGE
# Fits ranger, alone or through tidymodels, and prints the fit's CPU seconds, the process's peak in
# kilobytes, and the out-of-bag RMSE.
args <- commandArgs(TRUE)
suppressMessages(library(args[5], character.only = TRUE))
sizes <- as.integer(args[2:4])
source <- file(args[1], "rb")
names <- c(paste0("x", seq_len(sizes[2])), "y")
data <- list2DF(sapply(names, \(name) readBin(source, "double", sizes[1]), simplify = FALSE))
close(source)
set.seed(1)
time <- system.time(forest <- if (args[5] == "ranger") {
  ranger(x = data[names != "y"], y = data$y, num.trees = sizes[3], num.threads = 1, verbose = FALSE)
} else {
  spec <- rand_forest("regression", trees = !!sizes[3]) |> set_engine("ranger", num.threads = 1)
  extract_fit_engine(fit(spec, y ~ ., data))
})
peak <- gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE))
cat(time[["user.self"]] + time[["sys.self"]], peak, sqrt(forest$prediction.error), "\n")
