test_that("moments follow their formulas", {
  for (p in c(4L, 30L)) {
    data <- simulate(20L, p)
    weights <- rep(1:2, 10L)
    factors <- replace(seq_len(p), 2:3, 0)
    fit <- ridge_fit(data$x, data$y, weights = weights, penalty.factor = factors)
    oracle <- oracle_inference(data$x, data$y, 3, weights, factors)
    shrinkage <- (oracle$inverse %*% oracle$cross)[-1L, -1L]
    variance <- 4 * (oracle$inverse %*% oracle$cross %*% oracle$inverse)[-1L, -1L]
    moments <- ridge_moments(fit, 3, beta = seq_len(p), sigma = 2)
    expect_close(moments$shrinkage, shrinkage)
    expect_close(moments$variance, variance)
    expect_close(moments$mse, sum((shrinkage %*% seq_len(p) - seq_len(p))^2) + sum(diag(variance)))
  }
  expect_refused(ridge_moments(fit, 3), "give `beta` and `sigma`")
  path <- ridge_fit(cars_x, cars_y)
  expect_close(ridge_moments(path, 5)$mean, cars_at_5[-1L])
})

test_that("moments agree with simulation", {
  withr::local_seed(1)
  x <- simulate(25L, 3L, 10)$x
  beta <- c(2, -1, 3)
  draws <- replicate(2000L, ridge_fit(x, x %*% beta + rnorm(25L), lambda = 6)$beta[, 1L])
  moments <- ridge_moments(ridge_fit(x, rnorm(25L)), 6, beta, 1)
  expect_lt(max(abs(rowMeans(draws) - moments$mean) / sqrt(diag(moments$variance) / 2000)), 3.5)
  expect_close(cov(t(draws)), moments$variance, 0.1)
})

test_that("variance inflation factors are Marquardt's", {
  correlation <- cor(longley[1:6])
  inverse <- solve(correlation + diag(0.5 / 16, 6L))
  fit <- ridge_fit(Employed ~ ., longley)
  expect_equal(ridge_vif(fit, 0.5), diag(inverse %*% correlation %*% inverse), tolerance = 1e-10)
  expect_equal(ridge_vif(fit, 0), diag(solve(correlation)), tolerance = 1e-10)
})

test_that("criteria agree with MASS and with direct minimisation", {
  fit <- ridge_fit(mpg ~ ., mtcars)
  chosen <- ridge_criteria(fit)
  reference <- MASS::lm.ridge(mpg ~ ., mtcars)
  expect_close(chosen[c("hkb", "lw")], c(reference$kHKB, reference$kLW), 1e-10)
  at <- function(log_lambda) ridge_fit(mpg ~ ., mtcars, lambda = exp(log_lambda))
  aicc <- function(fit) AIC(fit) + 2 * (fit$df + 2) * (fit$df + 3) / (32 - fit$df - 3)
  gcv <- function(fit) deviance(fit) / (31 - fit$df)^2
  best <- function(criterion) exp(optimize(function(u) criterion(at(u)), c(0, 5), tol = 1e-8)$minimum)
  expect_digits(chosen[c("gcv", "aicc", "bic")], c(best(gcv), best(aicc), best(BIC)), 6L)
  expect_message(wide <- ridge_criteria(ridge_fit(wide_noise$x, wide_noise$y)), "`bic`, `hkb`, `lw`")
  expect_named(which(is.na(wide)), c("bic", "hkb", "lw"))
})

test_that("converted penalties give the same fit", {
  settings <- list(cars_x, cars_y, weights = cars_weights, penalty.factor = c(2, Inf, 5))
  fit <- do.call(ridge_fit, settings)
  ported <- do.call(ridge_fit, c(settings, alpha = 0))
  expect_close(coef(ported, s = ridge_convert(fit, 5, to = "glmnet")), coef(fit, s = 5))
  expect_close(coef(fit, s = ridge_convert(ported, 2)), coef(ported, s = 2))
  expect_close(ridge_convert(fit, ridge_convert(fit, c(1, 50), to = "df"), "df", "textbook"), c(1, 50))
  plain <- ridge_fit(cars_x, cars_y)
  expect_digits(ridge_convert(plain, 5, to = "glmnet"), 0.926879618)
  expect_identical(ridge_convert(plain, 5, to = "k"), 5 / 32)
})

test_that("collinearity is measured as textbooks do", {
  result <- ridge_collinearity(longley[1:6])
  correlation <- cor(longley[1:6])
  expect_equal(result$correlation, correlation, tolerance = 1e-12)
  expect_equal(result$vif, diag(solve(correlation)), tolerance = 1e-10)
  expect_close(result$condition, sqrt(max(eigen(correlation)$values) / eigen(correlation)$values))
  expect_output(print(result), "Condition number: 110.5")
  singular <- ridge_collinearity(cbind(cars_x, twin = cars_x[, 1L], flat = 1))
  expect_identical(unname(singular$vif[c(1L, 4:5)]), c(Inf, Inf, NA))
})
