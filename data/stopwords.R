# Writes the stop word lists of R's stopwords package. Run it from the project's root.
library(stopwords)
lists <- sapply(c("snowball", "smart", "stopwords-iso"), simplify = FALSE, function(source) {
  sapply(stopwords_getlanguages(source), stopwords, source = source, simplify = FALSE)
})
packed <- gzfile("resamplr/recipes/text/stopwords.json.gz", "wb")
writeLines(jsonlite::toJSON(lists), packed, useBytes = TRUE)
close(packed)
