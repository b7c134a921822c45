# The data. Equally correlated columns and a weak signal are the easiest case for every solver, so none is like that.

# Each column is `correlation` times its neighbour plus noise, and has unit variance.
autoregression <- function(n, p, correlation) {
  x <- matrix(rnorm(n * p), n)
  for (j in seq_len(p)[-1L]) x[, j] <- correlation * x[, j - 1L] + sqrt(1 - correlation^2) * x[, j]
  x
}

designs <- list(
  autoregressive = function(n, p) {
    x <- autoregression(n, p, 0.9)
    for (j in seq_len(p)) x[, j] <- x[, j] * exp(rnorm(1L))
    x
  },
  # A random rotation of columns with standard deviations j^-0.75, like embeddings.
  `power law` = function(n, p) {
    rotation <- eigen(crossprod(matrix(rnorm(p * p), p)), symmetric = TRUE)$vectors
    matrix(rnorm(n * p), n) %*% (seq_len(p)^-0.75 * t(rotation))
  },
  # Families of ten. A member's two haplotypes follow its family's, with some variation of their own.
  genotypes = function(n, p) {
    thresholds <- rep(qnorm(runif(p, 0.05, 0.5)), each = n)
    haplotype <- function() {
      shared <- autoregression(ceiling(n / 10), p, 0.95)[ceiling(seq_len(n) / 10), ]
      (shared + autoregression(n, p, 0.95)) / sqrt(2) < thresholds
    }
    haplotype() + haplotype() + 0
  }
)

# `signal` is the standard deviation of each linear predictor: 4 is strong. By default it explains three quarters of a
# gaussian response.
respond <- function(x, family = "gaussian", signal = NULL, outputs = 4L) {
  n <- nrow(x)
  signal <- signal %||% switch(family, gaussian = sqrt(3), binomial = 2, poisson = 0.7, multinomial = 1.5, 1)
  scales <- if (is.matrix(x)) apply(utils::head(x, 1000L), 2L, sd) else 1
  links <- function(count) {
    signal * scale(as.matrix(x %*% (matrix(rnorm(ncol(x) * count), ncol(x)) / ifelse(scales > 0, scales, 1))))
  }
  switch(family,
    gaussian = drop(links(1L)) + rnorm(n),
    mgaussian = links(outputs) + rnorm(n * outputs),
    binomial = rbinom(n, 1L, plogis(links(1L))),
    poisson = rpois(n, exp(links(1L))),
    multinomial = factor(max.col(links(outputs) - log(rexp(n * outputs)))),
    cox = survival::Surv(rexp(n, exp(links(1L))), rbinom(n, 1L, 0.7))
  )
}

simulated <- function(n, p, design = "autoregressive", family = "gaussian", ...) {
  set.seed(1)
  x <- designs[[design]](n, p)
  y <- respond(x, family, ...)
  with_folds(x, y, family, sprintf("%s, %s", design, shape_name(n, p)))
}

with_folds <- function(x, y, family = "gaussian", name = "", folds = 10L) {
  force(y)
  set.seed(1)
  list(x = x, y = y, family = family, name = name, foldid = sample(rep_len(seq_len(folds), nrow(x))))
}

real <- function(name, family, x, y) with_folds(x, y, family, sprintf("%s, %s", name, shape_name(nrow(x), ncol(x))))

from_package <- function(name, package) {
  place <- new.env()
  utils::data(list = name, package = package, envir = place)
  place
}

real_data <- list(
  tecator = function() real("Tecator", "gaussian", as.matrix(exactridge::tecator[1:100]), exactridge::tecator$fat),
  gasoline = function() real("gasoline", "gaussian", unclass(pls::gasoline$NIR), pls::gasoline$octane),
  ames = function() {
    real("Ames", "gaussian", model.matrix(Sale_Price ~ ., modeldata::ames)[, -1L], log(modeldata::ames$Sale_Price))
  },
  mice = function() {
    mice <- from_package("mice", "BGLR")
    real("mice", "gaussian", mice$mice.X, mice$mice.pheno$Obesity.BMI)
  },
  cells = function() real("cells", "binomial", as.matrix(modeldata::cells[-(1:2)]), modeldata::cells$class),
  reviews = function() {
    reviews <- from_package("small_fine_foods", "modeldata")$training_data
    words <- strsplit(tolower(reviews$review), "[^a-z]+")
    counts <- Matrix::sparseMatrix(rep(seq_along(words), lengths(words)), as.integer(factor(unlist(words))), x = 1)
    real("word counts of food reviews", "binomial", counts, reviews$score)
  },
  khan = function() real("Khan", "multinomial", ISLR2::Khan$xtrain, factor(ISLR2::Khan$ytrain)),
  digits = function() {
    values <- matrix(python("digits"), ncol = 65L, byrow = TRUE)
    real("digits", "multinomial", values[, -1L], factor(values[, 1L]))
  },
  jobs = function() {
    real("hpc_data", "multinomial", model.matrix(class ~ ., modeldata::hpc_data)[, -1L], modeldata::hpc_data$class)
  },
  liver = function() {
    liver <- stats::na.omit(survival::nafld1[c("futime", "status", "age", "male", "weight", "height", "bmi")])
    real("nafld1", "cox", as.matrix(liver[-(1:2)]), survival::Surv(liver$futime, liver$status))
  }
)

random_sparse <- function(n, p, entries) {
  set.seed(1)
  each <- entries %/% p
  # One row from each of `each` equal stretches: distinct and sorted, without a temporary of n * p.
  rows <- sample.int(n %/% each, each * p, replace = TRUE) - 1L + (seq_len(each) - 1L) * as.integer(n %/% each)
  methods::new(
    methods::getClass("dgCMatrix", where = asNamespace("Matrix")), i = rows, p = as.integer(0:p * each),
    x = rnorm(each * p), Dim = as.integer(c(n, p))
  )
}

sparse_data <- function(family, x, name = "") {
  force(x)
  set.seed(2)
  with_folds(x, respond(x, family), family, name)
}

word_counts <- function() {
  set.seed(1)
  Matrix::sparseMatrix(rep(1:20000, each = 60L), sample(10000L, 1.2e6, TRUE, 1 / (1:10000)), x = 1)
}

sparse_cases <- function(family) {
  ratings <- lme4::InstEval
  crossed <- Matrix::sparse.model.matrix(~ s + d + dept + service, ratings)[, -1L]
  list(
    sparse_data(family, random_sparse(1e5, 1000, 1e6), "100,000 × 1,000, 1%"),
    sparse_data(family, random_sparse(5e4, 2e4, 2e6), "50,000 × 20,000, 0.2%"),
    sparse_data(family, word_counts(), "Zipf word counts, 20,000 × 10,000"),
    real("InstEval", family, crossed, if (family == "gaussian") ratings$y else ratings$y > 3)
  )
}

standard_shapes <- list(c(150, 100), c(1e6, 50), c(1e5, 200), c(1e4, 1000), c(2000, 2000), c(500, 20000))
