tecator_x <- as.matrix(tecator[1:100])

textbook <- function(family, data, ...) {
  c(data, list(family = family, is_sparse = FALSE, settings = list(lambda.scale = "textbook", ...)))
}

test_that("published solutions are reproduced, with exact zeros and bounds", {
  expect_solution <- function(fit, expected) {
    expect_identical(unname(coef(fit) == 0), expected == 0)
    expect_digits(coef(fit)[expected != 0], expected[expected != 0])
  }
  longley_at <- c(-2252.43176, -0.00255808664, 0, -0.0147444851, -0.00865168603, -0.159151096, 1.19911007)
  for (order in list(1:6, 6:1)) {
    fit <- ridge_fit(longley[order], longley$Employed, lambda = 0.002, alpha = 1)
    expect_solution(fit, longley_at[c(1L, 1L + order)])
  }
  fit <- function(...) ridge_fit(cars_x, cars_y, ...)
  expect_solution(fit(lambda = 1, alpha = 1, penalty.factor = c(0, 1, 3)), c(37.2630223, -4.78414115, -0.0121388607, 0))
  expect_solution(fit(lambda = 1, alpha = 0.5), c(33.8261274, -2.68189698, -0.0225804691, -0.00777948233))
  expect_solution(fit(gaussian(), 1, alpha = 0.5), c(31.2281761, -1.83722765, -0.0188795715, -0.0106506301))
  bounded <- fit(lambda = 0.5, alpha = 1, upper.limits = c(wt = -4))
  expect_solution(bounded, c(36.3650007, -4, -0.023215173, 0))
  expect_identical(coef(bounded)[["wt"]], -4)
})

test_that("the lasso is exact on collinear spectra, and its search leaves glmnet's grid", {
  cv <- withr::with_seed(1, cv_ridge(tecator_x, tecator$fat, alpha = 1))
  expect_lte(min(cv$cvm), 4.74)
  expect_identical(unname(predict(cv, s = 0.01, type = "nonzero")), c(1L, 23L, 41L, 50L, 100L))
  expect_length(predict(cv, s = 1e-4, type = "nonzero"), 18L)
  objective <- function(s) {
    mean(residuals(cv, s = s)^2) / 2 + s * sum(abs(coef(cv, s = s)[-1L]) * sqrt(diag(cov(tecator_x)) * 214 / 215))
  }
  expect_digits(c(objective(0.01), objective(1e-4)), c(6.6033524374, 2.6983373902), 11L)
  # With the signs known, the solution is that of least squares on a shifted response.
  for (s in 10^-(3:9)) {
    ours <- coef(cv, s = s)
    used <- which(ours[-1L] != 0)
    centred <- scale(tecator_x[, used], scale = FALSE)
    parts <- qr(centred, tol = 0)
    pull <- 215 * s * sign(ours[1L + used]) * sqrt(colMeans(centred^2))
    shifted <- qr.qty(parts, tecator$fat - mean(tecator$fat))[seq_along(used)] - forwardsolve(t(qr.R(parts)), pull)
    expect_close(ours[1L + used], backsolve(qr.R(parts), shifted))
  }
  expect_close(coef(cv, s = 0), oracle_ridge(tecator_x, tecator$fat, 0))
})

test_that("small problems equal the best of all choices of signs and bounds", {
  for (seed in 1:12) {
    case <- withr::with_seed(seed, textbook(
      "gaussian", simulate(12L, 4L, c(1, 1e3)[1L + seed %% 2L], seed = seed), alpha = c(1, 0.5, 0)[1L + seed %% 3L],
      weights = runif(12L, 0.5, 2), penalty.factor = c(0, runif(3L, 0.2, 3)), standardize = seed > 4L,
      intercept = seed != 7L, lower.limits = c(-Inf, 0, -0.3, 0.1), upper.limits = c(0.5, Inf, 0.3, Inf)
    ))
    fit <- fit_case(ridge_fit, case)
    for (s in c(fit$lambda[c(1L, 20L, 60L)], 0)) expect_close(coef(fit, s = s), oracle_by_enumeration(case, s))
  }
})

test_that("random problems of every family are optimal, on the path, off it and in the folds", {
  # The later seeds have nearly saturated fits, and duplicated groups.
  for (seed in c(1:72, 3016L, 3142L, 3568L)) expect_lte(max(net_errors(seed, 20L)), 1, label = paste("seed", seed))
})

test_that("large problems are optimal by every route", {
  expect_optimal <- function(case, route, ...) {
    expect_route(cv <- suppressWarnings(fit_case(cv_ridge, case, nfolds = 3L, ...)), route)
    allowed <- if (case$family %in% c("gaussian", "mgaussian")) 1e-8 else 1e-6
    for (s in c(cv$lambda.min, min(cv$lambda))) expect_lte(distance_to_optimum(coef(cv, s = s), case, s), allowed)
    cv
  }
  withr::local_seed(1)
  expect_optimal(textbook("gaussian", simulate(600L, 320L, 30), alpha = 1), "cross")
  expect_optimal(textbook("gaussian", simulate(100L, 900L), alpha = 0.5), "rows")
  expect_optimal(textbook("poisson", simulate_family("poisson", 2100L, 40L), alpha = 1), "rows", nlambda = 10L)
  several <- with(simulate(80L, 200L), list(x = x, y = x[, 1:60] %*% matrix(rnorm(180L), 60L) + rnorm(240L)))
  expect_optimal(textbook("mgaussian", several, alpha = 1), "rows")
  # More free slopes than are ever factored.
  case <- textbook("gaussian", simulate(30L, 2600L), alpha = 0, lower.limits = 0)
  fit <- fit_case(ridge_fit, case, lambda = c(1e4, 300))
  expect_gt(max(fit$nzero), 1200L)
  for (s in fit$lambda) expect_lte(distance_to_optimum(coef(fit, s = s), case, s), 1e-8)
})

test_that("on glmnet's scale every family equals converged glmnet, in its path, fits and folds", {
  skip_if_not_installed("glmnet")
  for (family in net_families) {
    data <- if (family %in% likelihoods) simulate_family(family, 90L, 6L) else simulate(90L, 6L)
    if (family == "mgaussian") data$y <- cbind(data$y, rev(data$y))
    if (family == "cox") data$y <- survival::Surv(data$y[, 1L] + seq_len(90L) / 1000, data$y[, 2L])
    common <- list(data$x, data$y, family = family, weights = rep(1:3, 30L), penalty.factor = c(0.5, 1, 1, 2, 1, 1))
    variants <- list(list(alpha = 1), list(alpha = 0.4, lower.limits = -0.1, exclude = 5L))
    if (family == "multinomial") variants[[3L]] <- list(alpha = 1, type.multinomial = "grouped")
    for (variant in variants) {
      arguments <- c(common, variant, list(foldid = rep_len(1:4, 90L)))
      default <- do.call(ridge_fit, c(common, variant))
      lambda <- default$lambda[c(4L, 12L, 30L)]
      ours <- suppressWarnings(do.call(cv_ridge, c(arguments, list(lambda = lambda))))
      theirs <- suppressWarnings(do.call(converged, c(list(glmnet::cv.glmnet), arguments, list(lambda = lambda))))
      slopes <- function(beta) unlist(lapply(if (is.list(beta)) beta else list(beta), as.vector))
      expect_close(slopes(ours$fit$beta), slopes(theirs$glmnet.fit$beta), 1e-6, family)
      expect_close(ours$cvm, theirs$cvm, 1e-6, family)
      expect_close(ours$fit$dev.ratio, theirs$glmnet.fit$dev.ratio, 1e-6, family)
      expect_equal(ours$fit$nzero, theirs$glmnet.fit$df, ignore_attr = TRUE)
      start <- suppressWarnings(do.call(glmnet::glmnet, c(common, variant)))$lambda[1L]
      if (variant$alpha == 1) expect_close(default$lambda[1L], start, 1e-6, family)
    }
  }
})

test_that("the path starts at the least penalty that gives the null model, and `dfmax` ends it", {
  for (family in c("gaussian", "binomial")) {
    y <- if (family == "gaussian") cars_y else mtcars$vs
    path <- ridge_fit(cars_x, y, family, alpha = 1, penalty.factor = c(wt = 0), upper.limits = c(disp = 0))
    expect_identical(path$nzero[1L], 1L)
    expect_close(coef(path)[1:2, 1L], coef(glm(y ~ cars_x[, 1L], family, control = list(epsilon = 1e-13))), 1e-6)
    expect_length(predict(path, s = (1 - 1e-5) * path$lambda[1L], type = "nonzero"), 2L)
  }
  whole <- ridge_fit(mpg ~ ., mtcars, alpha = 1)
  short <- ridge_fit(mpg ~ ., mtcars, alpha = 1, dfmax = 4)
  expect_identical(short$lambda, whole$lambda[cummax(whole$nzero) <= 4L])
  expect_lte(max(suppressWarnings(cv_ridge(mpg ~ ., mtcars, alpha = 1, dfmax = 2, foldid = cars_folds))$nzero), 2L)
})

test_that("a penalty of zero is the unpenalised fit, within any bounds", {
  expect_close(coef(ridge_fit(mpg ~ ., mtcars, lambda = 0, alpha = 1)), coef(lm(mpg ~ ., mtcars)))
  logistic <- glm(vs ~ wt + drat, binomial, mtcars, control = list(epsilon = 1e-13))
  expect_close(coef(ridge_fit(vs ~ wt + drat, mtcars, "binomial", 0, alpha = 1)), coef(logistic), 1e-6)
  positive <- ridge_fit(mpg ~ wt + drat + qsec, mtcars, lambda = 0, lower.limits = 0)
  expect_close(coef(positive), append(coef(lm(mpg ~ drat + qsec, mtcars)), 0, 1L))
  expect_identical(positive$lambda.scale, "textbook")
  expect_lte(max(abs(residuals(ridge_fit(wide_noise$x, wide_noise$y, lambda = 0, alpha = 1)))), 1e-10)
  expect_refused(ridge_fit(am ~ ., mtcars, "binomial", 0, alpha = 1), "separate the data", "unavailable")
  expect_refused(
    ridge_fit(am ~ gear + wt, mtcars, "binomial", alpha = 1, penalty.factor = c(gear = 0)), "unpenalised", "unavailable"
  )
})

test_that("duplicates, extreme units and an outlier change nothing that is unique", {
  plain <- ridge_fit(cars_x, cars_y, alpha = 1)
  doubled <- ridge_fit(cbind(cars_x, -cars_x, 1), cars_y, alpha = 1)
  expect_close(fitted(doubled), fitted(plain))
  expect_identical(doubled$df, plain$df)
  for (route in c("automatic", "iterative")) {
    withr::local_options(exactridge.route = route)
    units <- rep(c(1e150, 1, 1e-100), each = 32L)
    extreme <- ridge_fit(cars_x * units, 1e-90 * cars_y, alpha = 1, weights = rep(1e-9, 32L))
    expect_close(fitted(extreme), 1e-90 * fitted(plain))
    expect_close(ridge_fit(cars_x + 2^30, round(10 * cars_y) + 2^40, alpha = 1)$beta, 10 * plain$beta, 1e-6)
    spoilt <- replace(cars_x, 1L, 1e12)
    cv <- suppressWarnings(cv_ridge(spoilt, cars_y, lambda = 0.5, alpha = 1, foldid = cars_folds, keep = TRUE))
    refit <- ridge_fit(cars_x[cars_folds != 1L, ], cars_y[cars_folds != 1L], lambda = 0.5, alpha = 1)
    expect_close(cv$fit.preval[5L], predict(refit, cars_x)[5L])
  }
})

test_that("the slopes of rare levels are accurate on the scale of the data", {
  withr::local_seed(1)
  n <- 30000L
  x <- cbind(rnorm(n), model.matrix(~ sample(letters[1:18], n, TRUE, 0.62^(1:18)))[, -1L])
  y <- rbinom(n, 1L, plogis(x[, 1L]))
  for (alpha in 0:1) {
    fit <- ridge_fit(x, y, "binomial", alpha = alpha, lambda.scale = "textbook")
    scale <- oracle_scales(x, rep(1, n), TRUE, TRUE)$scale
    z <- cbind(1, scale(x, TRUE, scale))
    # An exact Newton step on the slopes that are not zero.
    error <- function(lambda) {
      theta <- c(0, coef(fit, s = lambda)[-1L] * scale)
      free <- c(TRUE, theta[-1L] != 0)
      mean <- fitted(fit, s = lambda)
      gradient <- crossprod(z, mean - y) + lambda * (alpha * sign(theta) + (1 - alpha) * theta)
      hessian <- crossprod(z, mean * (1 - mean) * z) + diag(c(0, rep((1 - alpha) * lambda, ncol(x))))
      step <- solve(hessian[free, free], gradient[free])[-1L]
      sqrt(sum((step / scale[free[-1L]])^2) / sum((theta[-1L] / scale)^2))
    }
    expect_lte(max(vapply(utils::tail(fit$lambda, 40L), error, 0)), 1e-6)
  }
})

test_that("degrees of freedom are the divergence of the fitted values", {
  data <- simulate(30L, 8L, 5)
  responses <- list(data$y, cbind(data$y, rev(data$y)))
  for (y in responses) for (alpha in c(1, 0.3)) {
    fit <- function(y) ridge_fit(data$x, y, lambda = 4, alpha = alpha, lambda.scale = "textbook", upper.limits = 0.5)
    change <- function(i, by) fitted(fit(replace(y, i, y[i] + by)))[i]
    divergence <- sum(vapply(seq_along(y), function(i) (change(i, 1e-4) - change(i, -1e-4)) / 2e-4, 0))
    expect_close(fit(y)$df, divergence - NCOL(y), 1e-6)
  }
})

test_that("a fit without its rows, a saved one and any number of threads give the same", {
  for (data in list(simulate(200L, 10L, 1e4), wide_noise, list(x = tecator_x, y = tecator$fat))) {
    fit <- function(...) ridge_fit(data$x, data$y, alpha = 0.9, lambda = 1, upper.limits = 30, ...)
    rowless <- unserialize(serialize(fit(model = FALSE), NULL))
    expect_close(coef(rowless, s = c(0.03, 1e-4)), coef(fit(), s = c(0.03, 1e-4)))
  }
  for (family in likelihoods) for (shape in list(c(2500L, 20L), c(60L, 400L))) {
    data <- simulate_family(family, shape[1L], shape[2L])
    folds <- rep_len(1:7, shape[1L])
    run <- function(threads) cv_ridge(data$x, data$y, family, alpha = 1, foldid = folds, threads = threads)
    expect_identical(run(1L)[c("cvm", "lambda")], run(3L)[c("cvm", "lambda")])
  }
})
