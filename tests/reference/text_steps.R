# Stand-ins for the steps of textrecipes that text_analysis.R uses, for where it will not install.
# They are real steps of R's recipes. The cutting, stop words, stems and hashes come from the packages
# that textrecipes calls; the counting and the weights are written from its manual.

# `learn` gets the training columns and the step, and returns the function that makes any rows' own.
text_step <- function(learn) {
  function(recipe, ...) {
    given <- rlang::enquos(...)
    named <- nzchar(names(given))
    settings <- lapply(given[named], rlang::eval_tidy)
    add_step(recipe, rlang::exec(
      recipes::step, "text", terms = given[!named], learn = learn, !!!settings,
      role = "predictor", trained = FALSE, skip = FALSE, id = rand_id("text")
    ))
  }
}
prep.step_text <- function(x, training, info = NULL, ...) {
  x$columns <- recipes_eval_select(x$terms, training, info)
  x$make <- x$learn(training[x$columns], x)
  x$trained <- TRUE
  x
}
bake.step_text <- function(object, new_data, ...) {
  made <- as_tibble(object$make(new_data[object$columns]))
  bind_cols(new_data[setdiff(names(new_data), object$columns)], made)
}
update.step_text <- function(object, ...) modifyList(object, list(...))
tunable.step_text <- function(x, ...) {
  tibble(name = "max_tokens", call_info = list(list(pkg = "dials", fun = "max_tokens")), source = "recipe",
         component = "step_text", component_id = x$id)[!is.null(x$max_tokens), ]
}
for (verb in c("prep", "bake", "update", "tunable")) .S3method(verb, "step_text", get(paste0(verb, ".step_text")))

each_text <- function(change) function(training, step) function(rows) lapply(rows, lapply, change)
as_columns <- function(x, prefix, suffixes) `colnames<-`(as.matrix(x), paste(prefix, suffixes, sep = "_"))
tally <- function(tokens, vocabulary) t(vapply(tokens, \(x) tabulate(match(x, vocabulary), length(vocabulary)), seq_along(vocabulary)))
hashing <- function(prefix) function(training, step) function(rows) {
  hashes <- text2vec::hash_vectorizer(step$num_terms, signed_hash = TRUE)
  tokens <- text2vec::itoken(lapply(rows[[1]], as.character), progressbar = FALSE)
  as_columns(text2vec::create_dtm(tokens, hashes), paste(prefix, names(rows), sep = "_"), names0(step$num_terms, ""))
}

step_tokenize <- text_step(\(training, step) \(rows) lapply(rows, \(x) tokenizers::tokenize_words(as.character(x))))
step_stopwords <- text_step(each_text(local({
  listed <- stopwords::stopwords()
  \(x) x[!x %in% listed]
})))
step_stem <- text_step(each_text(SnowballC::wordStem))
step_tokenmerge <- text_step(\(training, step) \(rows) setNames(list(do.call(Map, c(c, unname(rows)))), step$prefix))
step_texthash <- text_step(hashing("texthash"))
step_dummy_hash <- text_step(hashing("dummyhash"))
step_tokenfilter <- text_step(function(training, step) {
  counts <- count(tibble(token = unlist(training[[1]])), token)
  kept <- head(counts$token[order(-counts$n)], step$max_tokens)
  each_text(\(x) x[x %in% kept])()
})
step_tfidf <- text_step(function(training, step) {
  vocabulary <- sort(unique(unlist(training[[1]])))
  idf <- log(1 + nrow(training) / colSums(tally(training[[1]], vocabulary) > 0))
  function(rows) {
    counts <- tally(rows[[1]], vocabulary)
    as_columns(sweep(counts / pmax(rowSums(counts), 1), 2, idf, "*"), paste0("tfidf_", names(rows)), vocabulary)
  }
})
show_tokens <- function(recipe, var) head(pull(juice(prep(recipe)), {{ var }}))
