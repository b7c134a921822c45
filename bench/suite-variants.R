# Collinear and real data, other shapes and other options, against cv.glmnet with the same options.

against_cv_glmnet <- function(name, data, ...) {
  theirs <- seconds(reference <- glmnet::cv.glmnet(data$x, data$y, alpha = 0, foldid = data$foldid, ...))
  # cv.glmnet stops at a loose tolerance, so only its most penalised errors can be compared.
  same <- cv_ridge(data$x, data$y, alpha = 0, foldid = data$foldid, lambda = reference$lambda[5L], ...)
  agree(same$cvm, reference$cvm[5L], 0.02)
  ours <- seconds(cv_ridge(data$x, data$y, foldid = data$foldid, ...))
  list(case = name, seconds = shown(ours), cv.glmnet = ratio(theirs, ours))
}

suite_collinear <- function() {
  noise <- simulated(1e5, 200)
  x <- matrix(rnorm(2e7), 1e5) %*% (1e7^-seq(0, 1, length.out = 200L) * qr.Q(qr(matrix(rnorm(4e4), 200L))))
  twins <- simulated(1e4, 1000)
  twins$x[, 2L] <- twins$x[, 1L]
  ames <- modeldata::ames
  # Each column is 0.9 times the one before, plus noise.
  chained <- simulated(3000, 3000)
  chained$x <- matrix(stats::filter(matrix(rnorm(9e6), 3000L), 0.9, "recursive"), 3000L, byrow = TRUE)
  chained$y <- drop(scale(chained$x %*% rnorm(3000L))) * sqrt(3) + rnorm(3000L)
  cases <- list(
    list("Tecator, 215 × 100", with_folds(as.matrix(tecator[1:100]), tecator$fat)),
    list("100,000 × 200, condition 1e7", with_folds(x, drop(x %*% rnorm(200L)) + noise$y / 10)),
    list("10,000 × 1,000, a duplicated column", twins),
    list("3,000 × 3,000, neighbours correlated 0.9", chained),
    list(
      "Ames housing, 2,930 × 276 with dummies",
      with_folds(model.matrix(Sale_Price ~ ., ames)[, -1L], log(ames$Sale_Price))
    )
  )
  rows_of(cases, function(case) do.call(against_cv_glmnet, case))
}

suite_options <- function() {
  data <- simulated(5e4, 120)
  wide <- simulated(1000, 4000)
  integers <- replace(data, "x", list(array(as.integer(data$x * 10), dim(data$x))))
  cases <- list(
    list("50,000 × 120", data),
    list("weights", data, weights = runif(5e4)),
    list("integer matrix", integers),
    list("keep = TRUE", data, keep = TRUE),
    list("mae", data, type.measure = "mae"),
    list("unpenalised columns", data, penalty.factor = rep(0:1, c(5L, 115L))),
    list("3 folds", with_folds(data$x, data$y, 3L)),
    list("100 folds", with_folds(data$x, data$y, 100L)),
    list("1,000 × 4,000, 3 folds", with_folds(wide$x, wide$y, 3L)),
    list("1,000 × 4,000, 100 folds", with_folds(wide$x, wide$y, 100L))
  )
  rows_of(cases, function(case) do.call(against_cv_glmnet, case))
}

suite_shapes <- function() {
  shapes <- list(
    c(50, 5), c(5e6, 5), c(1000, 300), c(1100, 1000), c(4000, 3000), c(6000, 6000), c(1500, 5000), c(100, 1e5)
  )
  rows_of(shapes, function(shape) against_cv_glmnet(shape_name(shape[1L], shape[2L]), simulated(shape[1L], shape[2L])))
}
