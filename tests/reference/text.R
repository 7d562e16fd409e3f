# Expected values for the text steps. textrecipes leaves the cutting, stemming, hashing and cleaning
# to the packages below, which are called here as it calls them. Its own counting and weighting are
# written out from its manual.
suppressMessages({library(tokenizers); library(text2vec); library(stringi)})
source("tests/reference/store.R")
invisible(stri_locale_set("en_US"))
tate <- read.csv("data/tate_text.csv.gz", na.strings = "", encoding = "UTF-8")
odd <- c(
  "Don't stop: it's 3.14, U.S.A. e-mail a_b foo:bar 1,000 $5 #tag #tag @me http://a.com/x",
  "\u2019tis rock\u2019n l'objectif 'quoted' a+b=c ^ _ __ \U1F600 \u00bd caf\u00e9 cafe\u0301 a.1 1a 1;2",
  " A b\n\nc.  D? Mr. X went. ok \"Go!\" she said...\tTHE ponies were running, running",
  "\u041f\u0440\u0438\u0432\u0435\u0442, \u043c\u0438\u0440! Stra\u00dfe 3.5kg x2 v1.2.3 the the the"
)
texts <- c(odd, paste(tate$title, tate$medium)[seq(1, 4284, by = 110)])
lists <- function(x) lapply(unname(x), function(tokens) I(tokens[!is.na(tokens)]))
words <- tokenize_words(texts)
units <- list(
  list("words"), list("words", lowercase = FALSE, strip_punct = FALSE),
  list("words", strip_numeric = TRUE, stopwords = c("on", "the")), list("characters"),
  list("characters", strip_non_alphanum = FALSE), list("character_shingles", n = 4, n_min = 3),
  list("ngrams"), list("ngrams", n = 2, n_min = 1, ngram_delim = "_"), list("skip_ngrams"),
  list("word_stems"), list("sentences"), list("lines"), list("paragraphs"), list("regex", pattern = "[ ,]+")
)

vocabulary_of <- function(tokens) stri_sort(unique(unlist(tokens)))
tally <- function(tokens, vocabulary) t(sapply(tokens, function(x) table(factor(x, vocabulary))))
commonest <- function(tokens, most) {
  counts <- dplyr::count(data.frame(token = unlist(tokens)), token)
  head(counts$token[order(-counts$n)], most)
}
idf_of <- function(counts, smooth = TRUE) log(smooth + nrow(counts) / colSums(counts > 0))
shares <- function(counts, sizes = rowSums(counts)) counts / ifelse(sizes > 0, sizes, 1)
weighted <- function(x, idf) sweep(x, 2, idf, "*")
hashed <- function(tokens, signed) {
  as.matrix(create_dtm(itoken(tokens, progressbar = FALSE), hash_vectorizer(16L, signed_hash = signed)))
}
kept <- stri_sort(commonest(words[1:30], 25))
counts <- tally(words, kept)
idf <- idf_of(counts[1:30, ])
count <- function(pattern) stri_count_regex(texts, pattern)
dirty <- c("Hello World", "helloWorld", "50% off", "#1 caf\u00e9", "HTMLParser x2Y", "it's", "a.b",
           "X1", "ABCd_9a", "1x", "$", "a & b", "\u00df \u00e6", "  two  gaps ")

store(list(
  texts = texts,
  units = lapply(units, function(unit) list(
    token = unit[[1]], options = unit[-1],
    tokens = lists(do.call(paste0("tokenize_", unit[[1]]), c(list(texts), unit[-1])))
  )),
  stems = lists(lapply(words, SnowballC::wordStem)),
  stopped = lists(lapply(words, function(x) x[!x %in% stopwords::stopwords()])),
  vocabulary = vocabulary_of(words), kept = kept, idf = unname(idf),
  tf = list(
    "raw count" = counts, "binary" = 1 * (counts > 0), "term frequency" = shares(counts),
    "log normalization" = log1p(counts),
    "double normalization" = 0.5 + 0.5 * shares(counts, apply(counts, 1, max))
  ),
  tfidf = list(
    usual = weighted(shares(counts), idf),
    l2 = weighted(shares(counts, sqrt(rowSums(counts^2))), idf_of(counts[1:30, ], FALSE)),
    sublinear = weighted(ifelse(counts > 0, 1 + log(counts), 0), idf)
  ),
  hashed = list(signed = hashed(words, TRUE), unsigned = hashed(words, FALSE), levels = hashed(as.list(c(dirty, NA)), TRUE)),
  features = list(
    n_words = stri_count_words(texts), n_uq_words = lengths(lapply(stri_extract_all_words(texts), unique)),
    n_charS = nchar(stri_replace_all_regex(texts, "\\s", "")), n_digits = count("\\d"),
    n_hashtags = count("#[[:alnum:]_]+"), n_mentions = count("@\\S+"), n_extraspaces = count("\\s{2}|\\t|\\n"),
    n_caps = count("[[:upper:]]"), n_lowers = count("[[:lower:]]"), n_urls = count("https?"),
    n_puncts = stri_count_regex(gsub("[!.,]", "", texts), "[[:punct:]]")
  ),
  dirty = dirty, clean = janitor::make_clean_names(dirty)
), "text")
