# Shared by the scripts in this folder. Run each from the project's root with Rscript.
suppressMessages(library(tidymodels))
invisible(Sys.setlocale("LC_ALL", "C.UTF-8"))
icuSetCollate(locale = "en_US")

store <- function(values, name) {
  text <- jsonlite::toJSON(values, auto_unbox = TRUE, digits = I(15), na = "null", null = "null", dataframe = "columns")
  file <- gzfile(sprintf("tests/reference/%s.json.gz", name), "w")
  writeLines(text, file, useBytes = TRUE)
  close(file)
}
