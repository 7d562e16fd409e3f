# Writes penguins, ames and tate_text from R's modeldata package. Run it from the project's root.
for (name in c("penguins", "ames", "tate_text")) {
  frame <- getExportedValue("modeldata", name)
  write.csv(frame, gzfile(sprintf("data/%s.csv.gz", name)), row.names = FALSE, na = "")
  kinds <- lapply(frame, function(column) {
    if (is.factor(column)) I(levels(column)) else if (is.double(column)) "float64"
  })
  jsonlite::write_json(Filter(Negate(is.null), kinds), sprintf("data/%s.json", name), auto_unbox = TRUE)
}
