# Simulated rows, and how to store what a case of steps makes of them. See recipes.R and steps.R.
source("tests/reference/store.R")

set.seed(2024)
n <- 90
gaps <- function(x, count) replace(x, sample(n, count), NA)
draw <- function(levels, prob = NULL) sample(levels, n, TRUE, prob)
all <- tibble(
  a = rnorm(n), b = a + rnorm(n, sd = 0.3), c = rnorm(n, 50, 20), d = -b + rnorm(n, sd = 0.4),
  pos = rlnorm(n), skew = rgamma(n, 2) - 1.5, count = rpois(n, 6) + 1L,
  zeros = pmax(rnorm(n, 0.2), 0), flat = 3, rare = c(1, 1, rep(0, n - 2)), twice = 2 * a - c,
  m_num = gaps(a + rnorm(n), 12), m_int = as.double(gaps(rpois(n, 20), 10)),
  text = draw(c("apple", "Banana", "cherry pie", "2nd", "if", "_x", "é"), c(9, 6, 4, 2, 2, 1, 1)),
  fac = factor(draw(c("low", "mid", "high"), c(6, 3, 1)), c("mid", "low", "unused", "high")),
  ord = ordered(draw(c("s", "m", "l", "xl")), c("s", "m", "l", "xl")),
  m_text = gaps(ifelse(a + rnorm(n) > 0.3, "yes", "no"), 9),
  flag = runif(n) > 0.5, day = as.Date("2019-12-20") + sample(900, n),
  time = as.POSIXct("2020-12-30", tz = "America/New_York") + round(runif(n, 0, 4e7)),
  y = a + pos + rnorm(n)
)
all[] <- lapply(all, function(x) if (is.double(x) && !is.object(x)) round(x, 3) else x)
all$twice <- 2 * all$a - all$c
train <- all[1:70, ]
test <- all[71:n, ]
stopifnot(test$text %in% train$text)

calls_of <- function(case) if (identical(case[[1]], quote(`{`))) as.list(case)[-1] else list(case)
text_of <- function(x) paste(deparse(x, width.cutoff = 500), collapse = "")
build <- function(case) {
  add <- function(rec, call) eval(as.call(c(call[[1]], quote(rec), as.list(call)[-1])))
  Reduce(add, calls_of(case), recipe(y ~ ., train))
}
steps_of <- function(case) lapply(calls_of(case), function(call) {
  args <- as.list(call)[-1]
  list(name = text_of(call[[1]]), keys = I(rlang::names2(args)), args = I(unname(vapply(args, text_of, ""))))
})
column_of <- function(x) list(
  type = class(x)[1], levels = as.list(levels(x)),
  values = I(if (is.factor(x) || is.character(x)) as.character(x) else as.vector(unclass(x)))
)
# A column that the steps left alone is stored as its name.
changes <- function(baked, given) {
  untouched <- function(name) identical(as.vector(baked[[name]]), as.vector(given[[name]])) &&
    identical(levels(baked[[name]]), levels(given[[name]]))
  sapply(names(baked), function(name) if (untouched(name)) name else column_of(baked[[name]]), simplify = FALSE)
}
table_of <- function(x) lapply(select(x, -any_of("id")), function(column) I(unname(column)))

plain <- prep(recipe(y ~ ., train))
result_of <- function(case) suppressWarnings({
  prepared <- prep(build(case))
  list(
    steps = steps_of(case),
    train = changes(bake(prepared, NULL), bake(plain, NULL)),
    test = changes(bake(prepared, test), bake(plain, test)),
    tidy = table_of(select(tidy(prepared, length(prepared$steps)), !where(is.list))),
    roles = table_of(select(summary(prepared), variable, role, source))
  )
})

# The next draw of R's stream after a recipe is written, prepared, applied, or finalised.
drawn <- function(seed, job) { set.seed(seed); suppressWarnings(job()); sample.int(1000, 1) }
draws_of <- function(cases) lapply(seq_along(cases), function(i) I(c(
  drawn(i, function() build(cases[[i]])),
  drawn(i, function() prep(build(cases[[i]]))),
  drawn(i, function() bake(prep(build(cases[[i]])), test))
)))
