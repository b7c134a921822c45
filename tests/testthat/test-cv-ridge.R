cvm_at <- function(lambda, x = cars_x, y = cars_y, ...) cv_ridge(x, y, lambda = lambda, ...)$cvm

test_that("known errors are reproduced", {
  expect_digits(cvm_at(5, foldid = cars_folds), 8.77520417)
  expect_digits(cvm_at(5, foldid = cars_folds, weights = cars_weights), 10.4069313)
  expect_digits(cvm_at(5, replace(cars_x, cbind(1L, 2L), 5000), foldid = cars_folds), 393.645921)
  expect_digits(c(cvm_at(5, method = "loo"), cvm_at(0, method = "loo")), c(7.81220946, 8.16752797))
  expect_digits(cvm_at(5, nfolds = 32), 7.8896023, 8L)
  expect_digits(cvm_at(5, method = "gcv"), 7.82002717)
  for (lambda in c(0, 1e-12)) {
    expect_digits(suppressMessages(cvm_at(lambda, wide_noise$x, wide_noise$y, method = "loo")), 1.57541131)
  }
  longley_cv <- cv_ridge(Employed ~ ., longley, foldid = rep(1:4, 4))
  expect_digits(min(longley_cv$cvm), 0.1708, 4L)
  expect_digits(longley_cv$lambda.min, 0.0023, 2L)
})

test_that("the Tecator report's table is reproduced", {
  train <- tecator[tecator_train, ]
  test <- tecator[-tecator_train, ]
  figures <- function(...) {
    cv <- withr::with_seed(123, cv_ridge(..., data = train))
    c(signif(cv$lambda.min, 2L), round(min(cv$cvm), 3L), round(sqrt(mean((predict(cv, test) - test$fat)^2)), 2L))
  }
  expect_digits(figures(fat ~ .), c(3.0e-5, 4.963, 2.79))
  expect_digits(figures(fat ~ ., alpha = 0), c(2.7e-6, 4.962, 2.82))
  expect_digits(figures(fat ~ ., method = "loo"), c(2.8e-5, 4.973, 2.76))
  expect_digits(figures(fat ~ V11 + V22 + V33 + V44 + V87 + V12 + V17 + V35)[-1L], c(7.412, 4.25))
})

test_that("lambda.min is within 0.1% of the minimum over all penalties", {
  for (seed in 1:24) {
    shape <- list(c(30L, 4L), c(24L, 20L), c(15L, 40L))[[seed %% 3L + 1L]]
    data <- simulate(shape[1L], shape[2L], c(1, 1e4)[seed %% 2L + 1L], 10^(seed %% 5L - 3), seed)
    folds <- rep_len(1:3, shape[1L])
    for (scheme in list(list(foldid = folds), list(foldid = folds, type.measure = "mae"), list(method = "loo"))) {
      run <- function(...) do.call(cv_ridge, c(list(data$x, data$y, ...), scheme))
      cv <- run(nlambda = c(100L, 7L)[(seed > 20L) + 1L])
      everywhere <- suppressMessages(suppressWarnings(run(lambda = c(10^seq(12, -16, by = -0.02), 0))))
      expect_lte(min(cv$cvm), 1.001 * min(everywhere$cvm))
      expect_identical(cv$lambda.min, cv$lambda[which.min(cv$cvm)])
      expect_identical(cv$lambda.1se, max(cv$lambda[cv$cvm <= cv$cvup[cv$index[1L]]]))
    }
  }
})

test_that("limits are put in words, and the ends of the user's path warn", {
  noise <- cv_ridge(wide_noise$x, wide_noise$y, method = "loo")
  expect_output(print(noise), "Nothing beats the mean")
  expect_digits(min(noise$cvm), 1.40513864, 4L)
  exact <- cv_ridge(cars_x, drop(cars_x %*% 1:3), foldid = cars_folds)
  expect_output(print(exact), "No shrinkage helps")
  expect_lt(min(exact$cvm), 1e-18)
  expect_warning(cv_ridge(cars_x, cars_y, lambda = c(100, 1000)), "smallest", class = "exactridge_warning")
  expect_warning(cv_ridge(cars_x, cars_y, lambda = c(0.1, 0.01), method = "loo"), "largest")
})

test_that("GCV stops short of interpolation, and has no lambda.1se", {
  cv <- cv_ridge(wide_noise$x, wide_noise$y, method = "gcv")
  expect_close(max(cv$fit$df), 0.9 * 19)
  expect_output(print(cv), "path stops at df = 0.9")
  expect_refused(coef(cv, s = "lambda.1se"), "no standard error", "unavailable")
})

test_that("REML agrees with mgcv", {
  for (data in list(simulate(60L, 8L, noise = 5), simulate(45L, 30L, 10))) {
    weights <- rep_len(1:3, length(data$y))
    x <- data$x
    penalty <- diag(c(0, seq_len(ncol(x) - 1L)))
    model <- mgcv::gam(
      data$y ~ x, weights = weights, paraPen = list(x = list(penalty)), method = "REML",
      control = list(newton = list(conv.tol = 1e-9))
    )
    cv <- cv_ridge(x, data$y, weights = weights, penalty.factor = diag(penalty), standardize = FALSE, method = "reml")
    expect_close(cv$lambda.min, model$sp, 1e-5)
  }
})

test_that("REML on wide data follows the mixed model's likelihood", {
  data <- simulate(15L, 40L)
  contrasts <- qr.Q(qr(rep(1, 15L)), complete = TRUE)[, -1L]
  criterion <- function(lambda) {
    covariance <- diag(14L) + tcrossprod(crossprod(contrasts, data$x)) / lambda
    y <- crossprod(contrasts, data$y)
    14 * (1 + log(2 * pi * sum(y * solve(covariance, y)) / 14)) + determinant(covariance)$modulus[1L]
  }
  cv <- cv_ridge(data$x, data$y, standardize = FALSE, method = "reml")
  expect_close(cv$cvm, vapply(cv$lambda, criterion, 0))
})

test_that("kept predictions are those of refitting, for rows of zero weight too", {
  for (p in c(3L, 50L)) {
    data <- simulate(24L, p)
    weights <- rep(c(0, 1, 2, 1), 6L)
    offset <- seq_len(24L)
    run <- function(...) cv_ridge(data$x, data$y, weights = weights, offset = offset, keep = TRUE, nlambda = 4, ...)
    cv <- run(nfolds = 3, type.measure = "mae")
    expected <- offset + oracle_held_out(data$x, data$y - offset, cv$lambda, cv$foldid, weights)
    expect_close(cv$fit.preval, expected)
    expect_close(cv$cvm, oracle_curve(abs(data$y - expected), cv$foldid, weights)$cvm)
    loo <- run(method = "loo")
    expect_close(loo$fit.preval, offset + oracle_leave_one_out(data$x, data$y - offset, loo$lambda, weights))
  }
})

test_that("leave-one-out stays exact where a leverage is near one", {
  outlier <- replace(cars_x, cbind(1L, 2L), 1e9)
  singletons <- cbind(cars_x, diag(32L)[, 1:6])
  for (x in list(outlier, singletons)) {
    for (lambda in c(1e-14, 1e-6)) {
      expected <- mean((cars_y - oracle_leave_one_out(x, cars_y, lambda))^2)
      expect_close(cvm_at(lambda, x, method = "loo"), expected)
    }
  }
})

test_that("a column or response that is constant within a fold is handled", {
  x <- cbind(cars_x, cars_folds == 1L)
  y <- ifelse(cars_folds == 1L, cars_y, 2)
  expect_close(cvm_at(5, x, y, foldid = cars_folds), mean((y - oracle_held_out(x, y, 5, cars_folds))^2))
})

test_that("many small folds of a large design equal refitting", {
  data <- simulate(900L, 420L)
  folds <- rep_len(1:60, 900L)
  cv <- cv_ridge(data$x, data$y, foldid = folds, keep = TRUE)
  best <- cv$index[1L]
  out <- folds == 60L
  expected <- cbind(1, data$x[out, ]) %*% oracle_ridge(data$x[!out, ], data$y[!out], cv$lambda.min)
  expect_close(cv$fit.preval[out, best], expected)
  expect_close(cv$cvm[best], mean((data$y - cv$fit.preval[, best])^2))
})
