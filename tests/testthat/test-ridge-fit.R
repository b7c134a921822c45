test_that("known coefficients are reproduced", {
  at_5 <- function(...) coef(ridge_fit(..., lambda = 5))
  expect_digits(at_5(cars_x, cars_y), cars_at_5)
  expect_named(at_5(cars_x, cars_y), c("(Intercept)", "wt", "hp", "disp"))
  expect_digits(at_5(cars_x, cars_y, weights = cars_weights), c(36.1912218, -3.16158244, -0.0269878188, -0.00731608941))
  expect_digits(
    at_5(cars_x, cars_y, penalty.factor = c(0, 1, 1)), c(36.8558207, -3.93359298, -0.02337954, -0.00294882057)
  )
  expect_digits(at_5(mpg ~ wt, mtcars), c(34.9615449, -4.62224568))
  expect_digits(at_5(mpg ~ wt + factor(cyl), mtcars), c(32.897887, -3.08129613, -3.16396363, -5.03278859), 8L)
  expect_close(at_5(mpg ~ ., mtcars), coef(MASS::lm.ridge(mpg ~ ., mtcars, lambda = 5)), 1e-12)
  expect_digits(coef(ridge_fit(Employed ~ ., longley, lambda = 0))[1:2], c(-3482.25863, 0.0150618723))
})

test_that("Tecator coefficients match 60-digit arithmetic down to no penalty", {
  reference <- utils::read.csv(test_path("fixtures", "tecator-coefficients.csv"))
  for (route in routes) {
    withr::local_options(exactridge.route = route)
    path <- ridge_fit(fat ~ ., tecator)
    rowless <- ridge_fit(fat ~ ., tecator, model = FALSE)
    for (part in split(reference, reference$lambda)) {
      lambda <- part$lambda[1L]
      expect_close(coef(ridge_fit(fat ~ ., tecator, lambda = lambda)), part$estimate)
      expect_close(coef(path, s = lambda), part$estimate)
      expect_close(coef(rowless, s = lambda), part$estimate)
    }
  }
})

test_that("least squares gets NIST's certified digits", {
  folder <- Sys.getenv("EXACTRIDGE_NIST", test_path("..", "..", "..", "shared", "nist"))
  skip_if_not(dir.exists(folder), "NIST's data are not shipped: point EXACTRIDGE_NIST at them")
  read <- function(name) utils::read.csv(file.path(folder, paste0(name, ".csv")))
  models <- read("models")
  certified <- split(read("certified"), ~dataset)
  expect_identical(nrow(models), 11L)
  for (k in seq_len(nrow(models))) {
    name <- models$dataset[k]
    fit <- ridge_fit(as.formula(models$formula[k]), read(name), lambda = 0)
    digits <- -log10(max(abs(coef(fit) / certified[[name]]$estimate - 1)))
    expect_gte(digits, if (name == "Filip") 7 else 12, label = name)
    if (models$residual_sd[k] > 0) {
      expect_digits(sqrt(diag(vcov(fit))), certified[[name]]$std_error, if (name == "Filip") 7L else 10L)
    }
  }
})

test_that("columns from 1e-3 to 1e13 are solved without standardising", {
  for (p in c(6L, 80L)) {
    data <- simulate(40L, p)
    x <- data$x * rep(10^seq(-3, 13, length.out = p), each = 40L)
    path <- ridge_fit(x, data$y, standardize = FALSE)
    for (k in c(1L, 30L, 60L, 100L)) {
      expected <- oracle_ridge(x, data$y, path$lambda[k], standardize = FALSE)
      expect_close(path$beta[, k], expected[-1L])
      expect_close(fitted(path)[, k], cbind(1, x) %*% expected)
    }
  }
})

test_that("the default path runs from the null model to least squares", {
  for (data in list(simulate(50L, 5L), simulate(50L, 20L, 1e6), wide_noise)) {
    path <- ridge_fit(data$x, data$y)
    expect_length(path$lambda, 100L)
    expect_lt(stats::sd(diff(log(path$lambda))), 1e-12)
    expect_lt(path$df[1L], 0.0011)
    expect_gt(path$df[100L], min(dim(data$x) - 1:0) - 0.0011)
    singular <- svd(scale(data$x))$d^2 * nrow(data$x) / (nrow(data$x) - 1)
    expect_close(path$df, colSums(outer(singular, path$lambda, function(d, s) d / (d + s))))
    expect_close(path$dev.ratio, 1 - colSums(residuals(path)^2) / sum((data$y - mean(data$y))^2))
  }
  short <- ridge_fit(cars_x, cars_y, nlambda = 5, lambda.min.ratio = 1e-4)
  expect_close(short$lambda / short$lambda[1L], 10^-(0:4))
})

test_that("penalties can be given as degrees of freedom", {
  fit <- ridge_fit(cars_x, cars_y, df = c(3, 0.5, 2))
  expect_close(fit$df, c(0.5, 2, 3), 1e-12)
  expect_identical(fit$lambda[3L], 0)
  expect_refused(ridge_fit(cars_x, cars_y, df = 4), "at most 3")
})

test_that("least squares that is not unique is the minimum-norm limit, with a message", {
  for (x in list(cbind(cars_x, cars_x[, 1L] + cars_x[, 2L]), wide_noise$x[c(1:20, 1:12), ])) {
    expect_message(fit <- ridge_fit(x, cars_y, lambda = 0), "not unique", class = "exactridge_message")
    scale <- oracle_scales(x, rep(1, 32L), TRUE, TRUE)$scale
    expect_close(fit$beta, MASS::ginv(scale(x, scale = scale)) %*% cars_y / scale)
  }
  expect_silent(ridge_fit(cars_x, cars_y, lambda = 0))
})

test_that("degenerate but valid input works", {
  constant <- coef(ridge_fit(cbind(cars_x, 0.1, rep(c(0.3, 0.1 + 0.2), 16L)), cars_y, lambda = 5))
  expect_digits(constant[1:4], cars_at_5)
  expect_identical(unname(constant[5:6]), c(0, 0))
  expect_identical(unname(coef(cv_ridge(cars_x, rep(7, 32L)))), c(7, 0, 0, 0))
  expect_identical(unname(coef(ridge_fit(cars_x[1L, , drop = FALSE], 3), s = 1)), c(3, 0, 0, 0))
  expect_close(coef(ridge_fit(cars_x, cars_y, penalty.factor = c(0, 0, 0)), s = 9), coef(lm(cars_y ~ cars_x)))
  expect_close(coef(ridge_fit(cars_x, cars_y, penalty.factor = rep(Inf, 3L)), s = 9), c(mean(cars_y), 0, 0, 0))
  counts <- matrix(as.integer(round(cars_x)), 32L)
  for (x in list(counts, counts > 100L)) {
    expect_identical(ridge_fit(x, cars_y)$beta, ridge_fit(x + 0, cars_y)$beta)
  }
})

test_that("an offset is subtracted from the response", {
  offset <- mtcars$qsec
  fit <- ridge_fit(cars_x, cars_y, offset = offset, lambda = 5)
  expect_close(coef(fit), oracle_ridge(cars_x, cars_y - offset, 5))
  expect_close(fitted(fit), cbind(1, cars_x) %*% coef(fit) + offset)
  expect_identical(predict(fit, cars_x, newoffset = offset), fitted(fit))
  expect_refused(predict(fit, cars_x), "`newoffset` is required")
})
