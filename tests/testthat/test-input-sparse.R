simulate_sparse <- function(n, p, density = 0.08) {
  withr::local_seed(1)
  x <- Matrix::rsparsematrix(n, p, density)
  x[, 2L] <- 0
  x[, 3L] <- 1e8 + round(rnorm(n) * 64) / 64
  x[, 4L] <- c(1, numeric(n - 1L))
  colnames(x) <- paste0("x", seq_len(p))
  list(x = x, link = as.vector(x[, -3L] %*% rnorm(p - 1L)) / sqrt(p * density) + (x[, 3L] - 1e8), noise = rnorm(n))
}

test_that("sparse centring gives the dense slopes, however large the means", {
  for (shift in c(0, 1e8)) {
    x <- cars_x + shift
    expect_close(
      ridge_fit(Matrix::Matrix(x, sparse = TRUE), cars_y, lambda = 5)$beta, ridge_fit(x, cars_y, lambda = 5)$beta
    )
  }
})

test_that("a sparse matrix equals its dense copy, by decomposition and by iteration", {
  for (shape in list(c(300L, 40L), c(45L, 120L))) {
    data <- simulate_sparse(shape[1L], shape[2L])
    y <- data$link + data$noise
    variants <- list(
      list(), list(weights = rep_len(0:3, shape[1L])), list(type.measure = "mae", keep = TRUE),
      list(penalty.factor = c(x3 = 0, x5 = 0, x6 = Inf)), list(standardize = FALSE), list(y = cbind(y, data$noise))
    )
    for (variant in variants) {
      run <- function(x, ...) {
        arguments <- utils::modifyList(list(x = x, y = y, foldid = rep_len(1:3, shape[1L]), ...), variant)
        suppressWarnings(do.call(cv_ridge, arguments))
      }
      for (route in c("automatic", "iterative")) {
        sparse <- withr::with_options(list(exactridge.route = route), run(data$x))
        dense <- run(as.matrix(data$x), lambda = sparse$lambda)
        expect_close(sparse$cvm, dense$cvm)
        expect_close(coef(sparse, s = min(dense$lambda))[-1L], coef(dense, s = min(dense$lambda))[-1L])
        expect_close(unlist(sparse$fit$beta), unlist(dense$fit$beta))
        expect_close(sparse$fit$dev.ratio, dense$fit$dev.ratio)
        expect_lte(min(sparse$cvm), 1.001 * min(run(as.matrix(data$x))$cvm))
      }
    }
    for (method in c("loo", "gcv", "reml")) {
      expect_close(
        min(cv_ridge(data$x, y, method = method)$cvm), min(cv_ridge(as.matrix(data$x), y, method = method)$cvm)
      )
    }
    fits <- lapply(list(data$x[, -3L], as.matrix(data$x[, -3L])), ridge_fit, y, lambda = 2, intercept = FALSE)
    expect_close(vcov(fits[[1L]]), vcov(fits[[2L]]))
    expect_close(hatvalues(fits[[1L]]), hatvalues(fits[[2L]]))
    expect_close(predict(fits[[2L]], data$x[, shape[2L]:1], s = 1:2), predict(fits[[1L]], as.matrix(data$x), s = 1:2))
  }
})

test_that("every family gives the dense result on a sparse matrix", {
  for (shape in list(c(200L, 25L), c(40L, 90L))) {
    data <- simulate_sparse(shape[1L], shape[2L])
    score <- data$link + data$noise
    responses <- list(
      binomial = score > 0, poisson = round(exp(score / 2)), multinomial = cut(rank(score), 3L),
      cox = survival::Surv(exp(-score), rep_len(c(1, 1, 0), shape[1L]))
    )
    for (family in names(responses)) {
      run <- function(x) {
        suppressWarnings(cv_ridge(x, responses[[family]], family, 10^(3:-1), foldid = rep_len(1:4, shape[1L])))
      }
      dense <- run(as.matrix(data$x))
      for (route in c("automatic", "iterative")) {
        sparse <- withr::with_options(list(exactridge.route = route), run(data$x))
        expect_close(sparse$cvm, dense$cvm, 1e-6)
        expect_close(unlist(sparse$fit$beta), unlist(dense$fit$beta), 1e-6)
      }
    }
  }
})

test_that("the iterative solver serves dense data, and never passes off an unconverged answer", {
  withr::local_options(exactridge.route = "iterative")
  expect_digits(coef(ridge_fit(cars_x, cars_y), s = 5), cars_at_5)
  expect_refused(ridge_fit(fat ~ ., tecator, lambda = 1e-9), "could not reach its tolerance", "unavailable")
})

test_that("large sparse data are solved without a decomposition, and say what they cannot give", {
  withr::local_seed(1)
  x <- Matrix::rsparsematrix(30000L, 9000L, nnz = 2e5)
  y <- as.vector(x %*% rnorm(9000L)) + rnorm(30000L)
  expect_route(cv <- cv_ridge(x, y, nfolds = 3, standardize = FALSE), "krylov")
  gradient <- as.vector(Matrix::crossprod(x, residuals(cv))) - cv$lambda.min * coef(cv)[-1L]
  expect_lt(sqrt(sum(gradient^2)) / cv$lambda.min, 1e-8 * sqrt(sum(coef(cv)[-1L]^2)))
  expect_output(print(cv), "lambda.min")
  logistic <- ridge_fit(x, y > 0, "binomial", 0.5, standardize = FALSE)
  gradient <- as.vector(Matrix::crossprod(x, residuals(logistic, type = "response"))) - 0.5 * logistic$beta
  expect_lt(sqrt(sum(gradient^2)) / 0.5, 1e-6 * sqrt(sum(logistic$beta^2)))
  expect_refused(cv_ridge(x, y, method = "gcv"), "kfold", "unavailable")
  expect_refused(vcov(cv), "too many rows and columns", "unavailable")
})

test_that("every sparse class is accepted, and an invalid object is an error", {
  pattern <- simulate_sparse(30L, 30L)$x != 0
  y <- seq_len(30L)
  symmetric <- Matrix::forceSymmetric(pattern)
  for (x in list(pattern, as(pattern, "nMatrix"), as(pattern, "TsparseMatrix"), symmetric, Matrix::Diagonal(30L))) {
    expect_close(coef(ridge_fit(x, y, lambda = 1)), coef(ridge_fit(as.matrix(x), y, lambda = 1)))
  }
  broken <- missing <- simulate_sparse(30L, 6L)$x
  broken@i[1L] <- 1000L
  expect_refused(ridge_fit(broken, y), "not a valid sparse matrix", "data")
  missing[7L, 5L] <- NA
  expect_refused(cv_ridge(missing, y), "`x5` must be finite, but row 7 is NA", "data")
})

test_that("a formula builds the same design, sparse", {
  data <- transform(mtcars, cyl = factor(cyl), gear = ordered(gear), am = am == 1)
  formulas <- list(mpg ~ ., mpg ~ cyl * wt + poly(hp, 2):am, mpg ~ 0 + wt + cyl + gear, mpg ~ cyl:gear)
  for (formula in formulas) {
    for (contrasts in list(NULL, "full")) {
      sparse <- ridge_fit(formula, data, lambda = 1, sparse = TRUE, contrasts = contrasts)
      dense <- ridge_fit(formula, data, lambda = 1, contrasts = contrasts)
      expect_s4_class(model.matrix(sparse), "dgCMatrix")
      expect_equal(coef(sparse), coef(dense), tolerance = 1e-10)
      new <- transform(data[1:3, ], cyl = replace(cyl, 2L, NA))
      expect_equal(predict(sparse, new), predict(dense, new), tolerance = 1e-10)
    }
  }
})

test_that("separation by an unpenalised column is found at any size, and only where it is", {
  for (shape in list(c(200L, 20L), c(6000L, 3200L))) {
    withr::local_seed(1)
    rows <- shape[1L]
    x <- cbind(seq_len(rows) <= 5L, Matrix::rsparsematrix(rows, shape[2L], nnz = 3L * rows))
    fit <- function(family, first) {
      event <- c(first, 0, 0, 0, 0, rbinom(rows - 5L, 1L, 0.5))
      y <- switch(family,
        cox = survival::Surv(c(rep(1, 5L), rexp(rows - 5L)), event),
        multinomial = factor(event + c(0, first * 2, 0, 0, 0, rbinom(rows - 5L, 1L, 0.5))), event
      )
      ridge_fit(x, y, family, 100, penalty.factor = c(0, rep(1, shape[2L])))
    }
    for (family in likelihoods) {
      expect_refused(fit(family, 0), "unpenalised predictors separate", "unavailable")
      expect_lt(max(abs(as.matrix(coef(fit(family, 1)))["V1", ])), 5)
    }
  }
})

test_that("separation is found without a penalty in sparse data too large to decompose", {
  withr::local_seed(1)
  group <- factor(rep(1:2600, each = 4L))
  counts <- rpois(length(group), 3) + 1
  fit <- function(counts) ridge_fit(counts ~ group, family = "poisson", lambda = 0, sparse = TRUE)
  expect_close(fitted(fit(counts)), ave(counts, group), 1e-6)
  for (level in 1:2) expect_refused(fit(counts * (group != level)), "at `lambda = 0`", "unavailable")
})

test_that("a sparse design with no usable column gives the null model", {
  responses <- list(
    gaussian = cars_y, binomial = mtcars$am, poisson = mtcars$carb, multinomial = factor(mtcars$gear),
    cox = survival::Surv(cars_y, mtcars$am)
  )
  variants <- list(list(0 * cars_x), list(0 * cars_x, intercept = FALSE), list(cars_x, penalty.factor = rep(Inf, 3L)))
  for (family in names(responses)) {
    for (variant in variants) {
      run <- function(x) do.call(cv_ridge, c(list(x, responses[[family]], family, foldid = cars_folds), variant[-1L]))
      dense <- run(variant[[1L]])
      for (route in c("automatic", "iterative")) {
        sparse <- withr::with_options(list(exactridge.route = route), run(Matrix::Matrix(variant[[1L]], sparse = TRUE)))
        expect_close(sparse$cvm[1:100], dense$cvm[1:100])
        expect_equal(coef(sparse), coef(dense))
      }
    }
  }
})

test_that("inference on wide sparse data equals that on their dense copy, and a summary makes no such copy", {
  withr::local_seed(1)
  x <- Matrix::rsparsematrix(100L, 1500L, 0.05)
  y <- rnorm(100L)
  variants <- list(
    list(y = y), list(y = y > 0, family = "binomial"), list(y = y, intercept = FALSE, standardize = FALSE),
    list(y = y, weights = rep_len(c(1, 0, 30, 2), 100L), penalty.factor = c(0, 0, Inf, runif(1497L, 1, 3)))
  )
  for (variant in variants) {
    fits <- lapply(list(x, as.matrix(x)), function(x) do.call(ridge_fit, c(list(x, lambda = 20), variant)))
    expect_true(model_at(fits[[1L]], 20)$is_dual)
    results <- list(
      \(fit) summary(fit)$coefficients[, 2L], vcov, hatvalues, \(fit) predict(fit, x, se.fit = TRUE)$se.fit
    )
    for (result in results) expect_close(result(fits[[1L]]), result(fits[[2L]]))
  }
  fit <- ridge_fit(Matrix::rsparsematrix(400L, 50000L, nnz = 2e5), rnorm(400L), lambda = 1000)
  expect_lt(object.size(model_at(fit, 1000)), 8 * 400 * 50000 / 10)
  expect_true(all(is.finite(summary(fit)$coefficients)))
})
