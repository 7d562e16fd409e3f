# MARS, the discriminants and partial least squares. Needs earth, mda, klaR, pls, MASS and jsonlite.
set.seed(16)
n <- 330
data <- data.frame(
  a = runif(n), b = runif(n), c = runif(n), d = rnorm(n, 2000, 30), e = rpois(n, 4),
  g = factor(sample(c("u", "v", "w"), n, TRUE))
)
data[1:4] <- round(data[1:4], 4)
eta <- with(data, 10 * sin(pi * a * b) + 20 * (c - 0.5)^2 + (d - 2000) / 15 + 3 * (g == "v") * a + e / 3)
data$number <- round(eta + rnorm(n), 3)
data$two <- factor(ifelse(eta + 1.5 * rlogis(n) > 8, "hit", "miss"))
data$three <- factor(c("p", "q", "r")[max.col(cbind(8, eta, 14 * data$c) + 2 * rlogis(3 * n))])
data$w <- sample(4, n, TRUE)
train <- data[1:310, ]
test <- data[311:n, ]
on <- function(outcome) as.formula(paste(outcome, "~ a + b + c + d + e + g"))

cases <- list()
add <- function(model, args, outcome, values, engine = NULL, ...) {
  cases[[length(cases) + 1]] <<- list(
    model = model, args = args, engine = engine, outcome = outcome, values = c(t(values)), ...
  )
}
in_earth <- function(args) setNames(args, c(num_terms = "nprune", prod_degree = "degree", prune_method = "pmethod")[names(args)])

suppressMessages(library(earth))
mars <- function(args, engine = list()) {
  fit <- do.call(earth, c(list(on("number"), train), in_earth(args), engine))
  ranks <- evimp(fit)
  add("mars", args, "number", predict(fit, test), engine,
    terms = rownames(fit$coefficients), estimates = c(fit$coefficients), gcv = fit$gcv,
    importance = as.list(setNames(ranks[, "gcv"], sub("-unused", "", rownames(ranks))))
  )
}
for (degree in 1:3) mars(list(prod_degree = degree))
for (method in c("backward", "none", "forward", "exhaustive", "seqrep")) {
  mars(list(num_terms = 6, prod_degree = 2, prune_method = method))
}
mars(list(prod_degree = 2), list(nk = 61, thresh = 1e-4))
mars(list(prod_degree = 3), list(nk = 61, fast.k = 10, thresh = 0))
mars(list(prod_degree = 2), list(nk = 61, fast.k = 8, thresh = 1e-4))
mars(list(prod_degree = 2), list(nk = 61, fast.k = 0, penalty = 1))
mars(list(prod_degree = 1), list(minspan = 1, endspan = 3))
mars(list(prod_degree = 1), list(minspan = -4))
for (degree in 1:2) {
  fit <- earth(on("number"), train, degree = degree, weights = train$w)
  add("mars", list(prod_degree = degree), "number", predict(fit, test), weights = "w")
  args <- list(prod_degree = degree)
  p <- predict(earth(on("two"), train, degree = degree, glm = list(family = binomial)), test, type = "response")
  add("mars", args, "two", cbind(1 - p, p))
  for (outcome in c("two", "three")) {
    fit <- mda::fda(on(outcome), train, method = earth, degree = degree)
    add("discrim_flexible", args, outcome, predict(fit, test, type = "posterior"))
  }
}
fit <- mda::fda(on("three"), train, method = earth, nprune = 4)
add("discrim_flexible", list(num_terms = 4), "three", predict(fit, test, type = "posterior"))

for (outcome in c("two", "three")) {
  add("discrim_quad", NULL, outcome, predict(MASS::qda(on(outcome), train), test)$posterior)
  for (shares in list(c(0, 0), c(1, 0), c(0.3, 0.001), c(0.8, 1))) {
    fit <- klaR::rda(on(outcome), train, lambda = shares[1], gamma = shares[2])
    add("discrim_regularized", list(frac_common_cov = shares[1], frac_identity = shares[2]), outcome, predict(fit, test)$posterior)
  }
}
for (k in c(1, 2, 5)) {
  fit <- pls::plsr(on("number"), k, data = train, scale = TRUE)
  add("pls", list(num_comp = k), "number", predict(fit, test, ncomp = k)[, 1, 1])
}

homes <- read.csv("data/ames.csv.gz")
for (name in names(homes)) if (is.character(homes[[name]])) homes[[name]] <- factor(homes[[name]], unique(homes[[name]]))
ames <- lapply(1:2, function(degree) {
  fit <- earth(log10(Sale_Price) ~ ., homes, degree = degree)
  list(prod_degree = degree, terms = rownames(fit$coefficients), gcv = fit$gcv)
})

file <- gzfile("tests/reference/families.json.gz", "w")
writeLines(jsonlite::toJSON(list(train = train, test = test, cases = cases, ames = ames), auto_unbox = TRUE, digits = I(12), null = "null", dataframe = "columns"), file)
close(file)
