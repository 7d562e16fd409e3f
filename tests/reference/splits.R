# The rows that rsample gives, and the draws that follow, for tests/splits/test_rsample.py.
source("tests/reference/store.R")

simulate <- function(n, groups) {
  g <- sample(groups, n, replace = TRUE, prob = runif(groups, 0.2, 1))
  holes <- function(x) replace(x, sample(n, n %/% 12), NA)
  kinds <- c("banana", "Cherry", "apple")
  data.frame(
    x = round(rnorm(n), 3), tied = rpois(n, 3), few = sample(c(2, 10, 33), n, TRUE),
    flag = runif(n) < 0.4, kind = sample(kinds, n, TRUE), declared = sample(kinds, n, TRUE),
    rare = sample(letters[1:4], n, TRUE, c(0.5, 0.38, 0.07, 0.05)),
    x_gaps = holes(round(rexp(n), 3)), kind_gaps = holes(sample(kinds, n, TRUE)),
    g = g, site = paste0("s", g * 7 %% 11), even = rep_len(seq_len(groups), n),
    g_kind = kinds[g %% 3 + 1], g_number = c(10, 2)[g %% 2 + 1],
    t = sort(sample(n %/% 2, n, TRUE)) / 2,
    day = 18200 + sort(sample(900, n, TRUE)), close = 18310 + sort(sample(40, n, TRUE)),
    hourly = 1615600800 + 3600 * sort(sample(120, n, TRUE)),
    autumn = 1636150000 + sort(sample(200000, n)), quick = 1600000000 + sort(sample(800, n)) / 4
  )
}
set.seed(1)
stored <- list(a = simulate(97, 21), b = simulate(240, 45), c = simulate(50, 12))
typed <- function(d) {
  mutate(d,
    declared = factor(declared, c("Cherry", "banana", "apple")), across(c(day, close), as.Date),
    across(c(hourly, autumn, quick), \(x) as.POSIXct(x, tz = "America/New_York"))
  )
}
counted <- function(n) {
  i <- seq_len(n) - 1
  data.frame(x = (i * 7919) %% 10007, few = i %% 3, g = (i * 31) %% 997)
}

# Long runs of rows are stored as their length and a checksum that depends on their order.
rows <- function(x) {
  x <- as.numeric(x) - 1
  if (length(x) <= 300) I(x) else list(n = length(x), sum = sum((x * seq_along(x)) %% 1000003))
}
listed <- function(x, among = NULL) {
  if (inherits(x, "three_way_split")) {
    return(list(rows = list(list(rows(x$train_id), rows(x$val_id)))))
  }
  splits <- if (inherits(x, "rsplit")) list(x) else x$splits
  side <- function(at) rows(if (is.null(among)) at else among[at])
  list(
    rows = lapply(head(splits, 150), \(s) {
      list(side(s$in_id), side(if (is.null(s$col_id)) complement(s)))
    }),
    count = length(splits),
    ids = if (!inherits(x, "rsplit")) lapply(head(as.data.frame(x)[grep("^id", names(x))], 150), I)
  )
}
following <- function() I(sample.int(1000, 3) - 1)
frame_of <- function(data) if (is.numeric(data)) counted(data) else typed(stored[[data]])
run <- function(name, data, args) {
  if (!is.null(args$origin)) {
    dated <- inherits(data[[args$index]], "Date")
    args$origin <- if (dated) as.Date(args$origin) else as.POSIXct(args$origin, "America/New_York")
  }
  suppressWarnings(do.call(name, c(list(data), args)))
}

cases <- list()
add <- function(scheme, on, ...) {
  for (data in on) {
    seed <- 37 * length(cases) - 100
    set.seed(seed)
    made <- listed(run(scheme, frame_of(data), list(...)))
    call <- list(scheme = scheme, data = data, args = list(...), seed = seed, after = following())
    cases[[length(cases) + 1]] <<- c(call, made)
  }
}
ab <- c("a", "b")
abc <- c("a", "b", "c")

strata <- list(
  list(), list(strata = "x"), list(strata = "tied"), list(strata = "x", breaks = 7),
  list(strata = "few"), list(strata = "flag"), list(strata = "kind"), list(strata = "declared"),
  list(strata = "x_gaps", breaks = 3), list(strata = "kind_gaps"), list(strata = "rare", pool = 0.1),
  list(strata = "kind", pool = 0.32), list(strata = "site", pool = 0.2)
)
for (s in strata) {
  with_strata <- function(...) do.call(add, c(list(...), s))
  with_strata("initial_split", abc, prop = 0.8)
  with_strata("vfold_cv", ab, v = 4)
  with_strata("vfold_cv", "a", v = 3, repeats = 2)
  with_strata("mc_cv", ab, prop = 0.57, times = 3)
  with_strata("bootstraps", ab, times = 3)
  with_strata("initial_validation_split", ab)
  with_strata("initial_validation_split", "b", prop = c(0.7, 0.15))
}
add("vfold_cv", abc)
add("vfold_cv", "b", v = 3, strata = "rare", pool = 0)
add("bootstraps", ab, times = 11, apparent = TRUE)
add("loo_cv", list("a", "c", 301))
add("initial_split", list(100), prop = 0.57)
add("apparent", "c")
add("permutations", abc, permute = "x", times = 3)
add("permutations", "a", permute = c("x", "kind"), times = 10, apparent = TRUE)
for (n in c(256, 257, 3496, 32768, 32769, 70001)) {
  add("vfold_cv", n, v = 5)
  add("mc_cv", n, prop = 0.3, times = 2)
  add("bootstraps", n, times = 3)
}
add("bootstraps", 3496, times = 45, strata = "few")
add("vfold_cv", 140000, v = 3, strata = "x")
add("group_vfold_cv", 70001, group = "g", v = 4)
add("initial_split", 10000001, prop = 0.02)

for (s in list(list(), list(strata = "g_kind"), list(strata = "g_number", pool = 0.1))) {
  with_strata <- function(...) do.call(add, c(list(...), s))
  for (balance in c("groups", "observations")) {
    with_strata("group_vfold_cv", ab, group = "g", v = 3, balance = balance)
    with_strata("group_vfold_cv", ab, group = "site", v = 5, repeats = 2, balance = balance)
  }
  with_strata("group_vfold_cv", "b", group = "g")
  with_strata("group_initial_split", abc, group = "g")
  with_strata("group_mc_cv", abc, group = "site", prop = 0.6, times = 12)
  with_strata("group_bootstraps", abc, group = "g", times = 6)
  with_strata("group_bootstraps", "b", group = "site", times = 2, apparent = TRUE)
  with_strata("group_initial_validation_split", ab, group = "g")
  with_strata("group_initial_validation_split", "b", group = "site", prop = c(0.4, 0.3))
}
add("group_vfold_cv", "b", group = "g", v = 4, strata = "g_number")
add("group_vfold_cv", abc, group = "even", v = 4, balance = "observations")
add("group_vfold_cv", abc, group = "g", v = 10, balance = "observations")
add("group_mc_cv", abc, group = "even", prop = 0.5, times = 4)
add("group_mc_cv", "c", group = "g", prop = 0.02, times = 4)
add("group_bootstraps", abc, group = "even", times = 5)
add("group_bootstraps", "c", group = "kind", times = 8)

add("initial_time_split", abc)
add("initial_time_split", ab, prop = 0.57, lag = 2)
add("initial_validation_time_split", abc)
add("initial_validation_time_split", abc, prop = c(0.7, 0.1))
add("rolling_origin", "c")
add("rolling_origin", ab, initial = 30, assess = 7, skip = 9)
add("rolling_origin", ab, initial = 20, assess = 5, cumulative = FALSE, skip = 11, lag = 2)
windows <- list(
  list(), list(lookback = 3, assess_stop = 2), list(lookback = Inf, step = 3, skip = 2),
  list(lookback = 4, assess_start = 2, assess_stop = 3, complete = FALSE, step = 2),
  list(lookback = 1, assess_stop = Inf, step = 4)
)
for (w in windows) {
  with_window <- function(...) do.call(add, c(list(...), w))
  with_window("sliding_window", "c")
  with_window("sliding_index", "c", index = "t")
  with_window("sliding_index", "c", index = "close")
  with_window("sliding_period", "a", index = "day", period = "month")
  with_window("sliding_period", "c", index = "close", period = "day")
}
add("sliding_index", "c", index = "hourly", lookback = 86400, assess_start = 3600, assess_stop = 36000)
add("sliding_index", "c", index = "t", lookback = 1.5, assess_start = 0.5, assess_stop = 2.5)
for (period in c("year", "quarter", "month", "week", "yweek", "mweek", "yday", "mday", "day")) {
  every <- if (grepl("day", period)) 11 else if (period == "year") 1 else 2
  add("sliding_period", "b", index = "day", period = period)
  add("sliding_period", "b", index = "day", period = period, every = every, origin = "2019-03-18")
}
add("sliding_period", "b", index = "day", period = "yweek", origin = "2016-02-29")
add("sliding_period", "b", index = "day", period = "yday", every = 9, origin = "2021-01-20")
for (index in c("hourly", "autumn")) {
  add("sliding_period", ab, index = index, period = "day")
  add("sliding_period", "b", index = index, period = "hour", every = 5)
  add("sliding_period", "b", index = index, period = "hour", every = 3, origin = "2021-03-01 02:30:00")
  add("sliding_period", "b", index = index, period = "minute", every = 200)
}
add("sliding_period", "a", index = "quick", period = "second", every = 7)
add("sliding_period", "a", index = "quick", period = "millisecond", every = 4250)
add("sliding_period", "a", index = "close", period = "hour", every = 48)

step <- function(scheme, ...) list(scheme = scheme, args = list(...))
as_call <- function(s) as.call(c(as.name(s$scheme), s$args))
nested <- lapply(
  list(
    list(step("vfold_cv", v = 3), step("bootstraps", times = 2)),
    list(step("vfold_cv", v = 2, repeats = 2, strata = "kind"), step("vfold_cv", v = 3, strata = "x")),
    list(step("mc_cv", times = 3), step("mc_cv", times = 2, strata = "kind_gaps")),
    list(step("group_vfold_cv", group = "g", v = 3), step("group_vfold_cv", group = "site", v = 4)),
    list(
      step("rolling_origin", initial = 120, assess = 40, skip = 39),
      step("sliding_period", index = "day", period = "quarter")
    )
  ),
  \(pair) {
    set.seed(5)
    made <- eval(bquote(nested_cv(frame_of("b"), .(as_call(pair[[1]])), .(as_call(pair[[2]])))))
    inner <- Map(\(s, inner) listed(inner, s$in_id), made$splits, made$inner_resamples)
    list(steps = pair, after = following(), outer = listed(made), inner = inner)
  }
)

steps <- list(
  step("initial_split", strata = "kind_gaps"), step("vfold_cv", v = 3, repeats = 2),
  step("group_bootstraps", group = "g", times = 3), step("loo_cv"), step("bootstraps", times = 2),
  step("permutations", permute = "x", times = 2), step("mc_cv", times = 2, strata = "x")
)
set.seed(2024)
script <- lapply(steps, \(s) c(s, listed(run(s$scheme, frame_of("c"), s$args))))

set.seed(8)
folds <- vfold_cv(frame_of("a"), v = 3, strata = "kind")
three <- initial_validation_split(frame_of("a"))
others <- list(
  reshuffled = listed(reshuffle_rset(folds)), reversed = listed(reverse_splits(folds)),
  validation_set = listed(validation_set(three)), validation_x = validation_set(three)$splits[[1]]$data$x,
  permuted = analysis(permutations(frame_of("a"), c(x, kind), 1)$splits[[1]])[c("x", "kind", "g")],
  tidy = tidy(vfold_cv(frame_of("c"), v = 2, repeats = 2)),
  tidy_boots = tidy(bootstraps(frame_of("c"), 2), unique_ind = FALSE),
  tidy_groups = tidy(group_vfold_cv(frame_of("c"), "g", 2))
)
binned <- lapply(
  list(
    list(x = "x"), list(x = "tied", breaks = 9), list(x = "x_gaps", depth = 70), list(x = "few"),
    list(x = "rare", pool = 0.1), list(x = "tied", nunique = 20, pool = 0.1), list(x = "declared")
  ),
  \(args) {
    set.seed(3)
    made <- suppressWarnings(do.call(make_strata, c(list(frame_of("b")[[args$x]]), args[-1])))
    list(args = args, values = as.character(made), levels = levels(made))
  }
)
set.seed(123)
survey <- listed(vfold_cv(counted(3496), v = 5))

endless <- function(x) if (is.list(x)) lapply(x, endless) else if (identical(x, Inf)) "Inf" else x
store(
  list(
    data = stored, cases = endless(cases), nested = nested, script = script, others = others,
    make_strata = binned, survey = survey
  ),
  "splits"
)
