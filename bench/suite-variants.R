# Other shapes, exact and near dependence, and other options, against cv.glmnet with the same options.

suite_shapes <- function() {
  collinear <- function() {
    x <- matrix(rnorm(2e7), 1e5) %*% (1e7^-seq(0, 1, length.out = 200L) * qr.Q(qr(matrix(rnorm(4e4), 200L))))
    with_folds(x, respond(x), name = "condition 1e7, 100,000 × 200")
  }
  twins <- function() {
    data <- simulated(2000, 1500)
    data$x[, 2L] <- data$x[, 1L]
    named(data, "a duplicated column")
  }
  shapes <- list(c(50, 5), c(1e6, 5), c(1000, 300), c(1100, 1000), c(1500, 5000), c(100, 1e5))
  cases <- c(lapply(shapes, function(shape) \() simulated(shape[1L], shape[2L])), collinear, twins)
  rows_of(cases, function(make) against_cv_glmnet(make())[-2L])
}

suite_options <- function() {
  data <- simulated(5e4, 120)
  integers <- replace(data, "x", list(array(as.integer(data$x * 10), dim(data$x))))
  case <- function(name, data, ...) against_cv_glmnet(replace(data, "name", name), ...)[c(1L, 3L, 4L)]
  rows <- list(
    case("50,000 × 120", data),
    case("weights", data, weights = runif(5e4)),
    case("integer matrix", integers),
    case("keep = TRUE", data, keep = TRUE),
    case("mae", data, type.measure = "mae"),
    case("unpenalised columns", data, penalty.factor = rep(0:1, c(5L, 115L))),
    case("3 folds", data, nfolds = 3),
    case("1,000 × 4,000, 3 folds", simulated(1000, 4000), nfolds = 3),
    case("1,000 × 4,000, 30 folds", simulated(1000, 4000), nfolds = 30)
  )
  rows_of(rows, identity)
}
