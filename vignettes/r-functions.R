# Writes r-functions.json: the functions that each package documents for its users, and its version.
# Run it from the project's root with Rscript.
packages <- c(
  "rsample", "recipes", "parsnip", "workflows", "workflowsets", "tune", "dials", "yardstick",
  "tailor", "infer", "vip"
)
documented <- function(package) {
  pages <- Filter(
    function(page) !"internal" %in% tools:::.Rd_get_metadata(page, "keyword"), tools::Rd_db(package)
  )
  aliases <- unlist(lapply(pages, tools:::.Rd_get_metadata, "alias"))
  names <- sort(intersect(aliases, getNamespaceExports(package)))
  list(
    version = as.character(packageVersion(package)),
    functions = names[grepl("^[A-Za-z][A-Za-z0-9_]*$", names) & !grepl("_vec$", names)]
  )
}
writeLines(
  jsonlite::toJSON(sapply(packages, documented, simplify = FALSE), auto_unbox = TRUE),
  "vignettes/r-functions.json"
)
