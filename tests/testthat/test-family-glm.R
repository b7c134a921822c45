test_that("without a penalty every link and variance gives glm()'s fit and inference", {
  for (case in glm_cases()) {
    data <- simulate_glm(case, 300L, 3L)
    frame <- data.frame(data$x, y = data$y, w = data$weights)[data$weights > 0, ]
    fit <- ridge_fit(y ~ . - w, frame, family = case$family, weights = w, lambda = 0)
    # glm() starts from the null model here, and so owes nothing to our answer.
    null <- c(case$family$linkfun(mean(frame$y)), 0, 0, 0)
    expected <- converged_glm(y ~ . - w, case$family, frame, null, weights = frame$w)
    label <- paste(case$family$family, case$family$link)
    expect_close(coef(fit), coef(expected), 1e-6, label)
    expect_close(vcov(fit), vcov(expected), 1e-6, label)
    expect_close(summary(fit)$dispersion %||% 1, summary(expected)$dispersion, 1e-6, label)
    expect_equal(summary(fit)$coefficients, summary(expected)$coefficients, tolerance = 1e-6, label = label)
    expect_close(c(deviance(fit), fit$null.deviance), c(deviance(expected), expected$null.deviance), 1e-6, label)
    for (generic in list(fitted, residuals, hatvalues, cooks.distance)) {
      expect_close(generic(fit), generic(expected), 1e-6, label)
    }
    errors <- function(model) predict(model, frame[1:5, ], type = "response", se.fit = TRUE)$se.fit
    expect_close(errors(fit), errors(expected), 1e-6, label)
    if (!startsWith(label, "Tweedie(")) expect_equal(AIC(fit), AIC(expected), tolerance = 1e-6, label = label)
  }
})

test_that("every link and variance reaches its optimum along the path, on any storage", {
  for (case in glm_cases()) {
    data <- simulate_glm(case, 200L, 6L, seed = 2)
    offset <- 0.05 * abs(case$family$linkfun(case$mean)) * cos(1:200)
    for (x in list(data$x, as(data$x, "CsparseMatrix"))) {
      path <- ridge_fit(x, data$y, case$family, weights = data$weights, offset = offset)
      expect_lt(path$df[1L], 0.01)
      for (lambda in c(path$lambda[c(20L, 55L, 100L)], 1.1 * path$lambda[50L])) {
        found <- coef(path, s = lambda)
        expected <- oracle_glm(found, case$family, data$x, data$y, lambda, data$weights, offset)
        label <- paste(case$family$family, case$family$link)
        expect_close(found[-1L], expected[-1L], 1e-6, label)
        expect_close(found, expected, 1e-6, label)
      }
    }
  }
})

test_that("k-fold deviance equals refitting, and one-step leave-one-out is near it", {
  folds <- rep_len(1:4, 160L)
  for (case in glm_cases()) {
    data <- simulate_glm(case, 160L, 4L, seed = 3)
    cv <- cv_ridge(data$x, data$y, case$family, foldid = folds)
    lambda <- cv$lambda[50L]
    deviance <- function(held) {
      fit <- oracle_glm(coef(cv, s = lambda), case$family, data$x, data$y, lambda, as.double(!held))
      mean <- case$family$linkinv(drop(cbind(1, data$x[held, , drop = FALSE]) %*% fit))
      sum(case$family$dev.resids(data$y[held], mean, rep(1, sum(held))))
    }
    label <- paste(case$family$family, case$family$link)
    expect_close(cv$cvm[50L], sum(vapply(1:4, \(fold) deviance(folds == fold), 0)) / 160, 1e-6, label)
    if (case$family$link %in% c("log", "probit")) {
      loo <- suppressWarnings(cv_ridge(data$x, data$y, case$family, lambda = lambda, method = "loo"))
      expect_close(loo$cvm, mean(vapply(1:160, \(row) deviance(1:160 == row), 0)), 5e-3, label)
    }
  }
})

test_that("the lasso, elastic net and bounds meet their optimality conditions in every family", {
  for (case in glm_cases()) {
    data <- simulate_glm(case, 200L, 8L, seed = 4)
    z <- scale(data$x) * sqrt(200 / 199)
    for (alpha in c(1, 0.5)) {
      path <- ridge_fit(z, data$y, case$family, alpha = alpha, lower.limits = c(0, rep(-Inf, 7L)))
      for (lambda in path$lambda[c(8L, 30L)]) {
        beta <- coef(path, s = lambda)[-1L]
        eta <- predict(path, z, s = lambda)
        mean <- case$family$linkinv(eta)
        pull <- colMeans(z * (data$y - mean) * case$family$mu.eta(eta) / case$family$variance(mean)) / lambda
        pull <- pull - (1 - alpha) * beta
        excess <- ifelse(beta != 0, abs(pull - alpha * sign(beta)), c(pull[1L], abs(pull[-1L])) - alpha)
        expect_lt(max(excess), 1e-5, label = paste(case$family$family, case$family$link))
      }
    }
  }
  fit <- ridge_fit(cars_x, cars_y, Gamma("log"), alpha = 1, lambda = 0.01)
  expect_close(coef(fit), c(3.76501821, -0.172443421, -0.00132797348, -0.000226049295), 1e-6)
})

test_that("wide data reach their optimum", {
  for (case in glm_cases()[c(1:2, 8L, 19L, 21L)]) {
    data <- simulate_glm(case, 40L, 90L)
    cv <- cv_ridge(data$x, data$y, case$family, foldid = rep_len(1:4, 40L))
    lambda <- cv$lambda[45L]
    expect_close(coef(cv, s = lambda), oracle_glm(coef(cv, s = lambda), case$family, data$x, data$y, lambda), 1e-6)
  }
})

test_that("the response's units do not matter", {
  data <- simulate_glm(glm_cases()[[1L]], 100L, 4L)
  for (family in list(Gamma(), inverse.gaussian(), gaussian("log"), quasi("sqrt", "mu"))) {
    run <- function(unit) {
      cv <- cv_ridge(data$x, unit * data$y, family, foldid = rep_len(1:5, 100L))
      c(fitted(cv, s = 0) / unit, fitted(cv) / unit)
    }
    for (unit in c(1e-12, 1e9)) {
      expect_close(run(unit)[1:100], run(1)[1:100], 1e-6)
      # The path's ends are rounded, so the chosen penalties differ a little.
      expect_close(run(unit), run(1), 1e-2)
    }
  }
})

test_that("fits converge where glm() cannot start, or diverges", {
  data <- withr::with_seed(5, {
    x <- matrix(rnorm(600L), 200L)
    list(x = x, heavy = rgamma(200L, 0.15, scale = exp(drop(x %*% c(2, -1, 1)))) + 1e-300)
  })
  data$risk <- withr::with_seed(2, rbinom(200L, 1L, 0.5 * exp(0.2 * pmin(data$x[, 1L], 2))))
  data$inverse <- withr::with_seed(9, rgamma(200L, 0.7, scale = 1 / (3.4 + data$x[, 1L])))
  for (case in list(list(Gamma("log"), data$heavy), list(binomial("log"), data$risk), list(Gamma(), data$inverse))) {
    theirs <- tryCatch(suppressWarnings(glm(case[[2L]] ~ data$x, family = case[[1L]])), error = \(error) NULL)
    expect_false(isTRUE(theirs$converged))
    fit <- ridge_fit(data$x, case[[2L]], case[[1L]], lambda = 0)
    expect_close(coef(fit), oracle_glm(coef(fit), case[[1L]], data$x, case[[2L]], 0), 1e-6)
  }
})

test_that("a link that barely fits the data is solved along the whole path", {
  # The means span four decades, so the largest lies very near the edge of the inverse link's range.
  withr::local_seed(4)
  x <- matrix(rnorm(20000), ncol = 2L)
  y <- rgamma(nrow(x), 2, scale = exp(x[, 1L]))
  cv <- cv_ridge(x, y, family = Gamma(), nfolds = 5)
  expect_identical(cv$search.end, "complete")
  for (lambda in cv$lambda[c(50L, 70L, 100L)]) {
    found <- unname(coef(cv, s = lambda))
    expect_close(found, oracle_glm(found, Gamma(), x, y, lambda), 1e-6)
  }
})

test_that("a held-out row outside the link's range is scored at its edge", {
  x <- cbind(c(seq(0, 1, length.out = 59L), -9))
  y <- withr::with_seed(1, rgamma(60L, 30, 30 * (1 + 2 * pmax(x[, 1L], 0))))
  for (alpha in 0:1) {
    cv <- cv_ridge(x, y, Gamma(), foldid = rep_len(1:3, 60L), keep = TRUE, alpha = alpha)
    expect_true(any(cv$fit.preval[60L, ] < 0))
    expect_true(all(is.finite(cv$cvm)))
    means <- 1 / pmax(cv$fit.preval, 1e-8 / mean(y))
    expect_close(cv$cvm, colMeans(2 * (y / means - 1 - log(y / means))))
  }
})

# The optimality conditions with the rows on the edge as constraints: the gradient is a positive sum of those rows.
expect_optimal_on_edge <- function(fit, family, x, y, lambda) {
  scales <- oracle_scales(x, rep(1, nrow(x)), TRUE, TRUE)$scale
  z <- cbind(1, scale(x, TRUE, scales))
  eta <- predict(fit, x, s = lambda)
  mean <- family$linkinv(eta)
  expect_true(family$validmu(mean))
  terms <- z * (mean - y) * family$mu.eta(eta) / family$variance(mean)
  theta <- c(0, coef(fit, s = lambda)[-1L] * scales)
  free <- c(TRUE, theta[-1L] != 0)
  gradient <- colSums(terms) + lambda * if (fit$alpha == 1) sign(theta) else theta
  held <- abs(eta) < 1e-6
  expect_gt(sum(held), 0L)
  normals <- t(z[held, , drop = FALSE] * sign(eta[held]))
  found <- lm.fit(normals[free, , drop = FALSE], gradient[free])
  expect_true(all(abs(gradient - normals %*% found$coefficients)[!free] <= lambda))
  expect_true(all(found$coefficients > 0))
  expect_lt(sqrt(sum(found$residuals^2)), 1e-6 * sqrt(sum(terms^2)))
}

test_that("an optimum on the edge of the range is found, in the folds too", {
  x <- withr::with_seed(1, cbind(dose = runif(120L), matrix(rnorm(360L), 120L)))
  counts <- withr::with_seed(1, rpois(120L, pmax(20 * (x[, 1L] - 0.4), 0)))
  events <- withr::with_seed(1, rbinom(120L, 1L, plogis(8 * x[, 1L] - 3)))
  folds <- rep_len(1:3, 120L)
  for (case in list(list(poisson("identity"), counts), list(poisson("sqrt"), counts), list(binomial("log"), events))) {
    for (alpha in 0:1) {
      run <- function(fitter, rows, ...) {
        fitter(x[rows, ], case[[2L]][rows], case[[1L]], alpha = alpha, lambda.scale = "textbook", ...)
      }
      cv <- run(cv_ridge, TRUE, foldid = folds, keep = TRUE)
      expect_false(cv$search.end == "edge")
      for (lambda in c(cv$lambda[c(80L, 90L)], 0)) expect_optimal_on_edge(cv, case[[1L]], x, case[[2L]], lambda)
      refit <- run(ridge_fit, folds != 1L, lambda = cv$lambda[70L])
      expect_close(cv$fit.preval[folds == 1L, 70L], predict(refit, x[folds == 1L, ]), 1e-6)
    }
  }
  frame <- data.frame(x, counts)
  for (arguments in list(list(in_chunks(frame, 50L)), list(frame, method = "loo"))) {
    run <- function(...) do.call(cv_ridge, c(counts ~ ., arguments, list(family = poisson("identity"), ...)))
    expect_refused(run(lambda = 1e-3), "on the edge", "unavailable")
    expect_output(print(cv <- run()), "edge of the")
    expect_gt(min(predict(cv$fit, frame)), 0)
  }
})

test_that("classes, intervals and ratios follow the link", {
  data <- simulate_glm(glm_cases()[[10L]], 200L, 2L)
  fit <- ridge_fit(data$x, data$y, binomial("cloglog"), lambda = 1)
  expect_identical(unname(predict(fit, type = "class") == "1"), unname(fitted(fit) > 0.5))
  expect_null(summary(fit)$ratios)
  fit <- ridge_fit(mpg ~ wt, mtcars, family = "Gamma", lambda = 1)
  limits <- predict(fit, data.frame(wt = c(3, 0, -0.3)), type = "response", interval = "confidence")
  expect_true(all(limits[, "lwr"] < limits[, "fit"] & limits[, "fit"] < limits[, "upr"]))
  expect_identical(limits[3L, "upr"], Inf)
  fit <- ridge_fit(am ~ wt + hp, mtcars, family = binomial, lambda = 0)
  expected <- converged_glm(am ~ wt + hp, binomial(), mtcars, numeric(3L))
  expect_close(summary(fit)$ratios, exp(cbind(coef(expected), confint.default(expected)))[-1L, ], 1e-6)
  expect_identical(colnames(summary(fit)$ratios)[1L], "Odds ratio")
})

test_that("a fit of a family object is saved whole", {
  fit <- ridge_fit(Days ~ Age + Sex, MASS::quine, family = MASS::negative.binomial(1.3), lambda = 2)
  expect_false(any(rapply(unclass(fit), is.function, how = "unlist")))
  expect_identical(coef(unserialize(serialize(fit, NULL)), s = 3), coef(fit, s = 3))
  expect_output(print(summary(fit)), "negative binomial, theta = 1.3, log link")
})

test_that("an object that only borrows a name is refused", {
  fit <- function(family, y = cars_y, ...) ridge_fit(cars_x, y, family, lambda = 1, ...)
  altered <- function(family, ...) utils::modifyList(family, list(...))
  borrowers <- list(
    altered(poisson(), variance = \(mu) mu + mu^2 / 50), altered(Gamma("log"), linkinv = \(eta) 2^eta),
    altered(gaussian(), dev.resids = \(y, mu, wt) wt * abs(y - mu)), altered(binomial("probit"), link = "logit"),
    altered(Gamma(), dispersion = 2), altered(quasi(), variance = NULL)
  )
  for (family in borrowers) expect_refused(fit(family), "is named")
  others <- list(
    mgcv::tw(), mgcv::nb(), mgcv::betar(), altered(poisson(), link = "softplus"), structure(list(), class = "family")
  )
  for (family in others) expect_refused(fit(family), "must be one of stats")
  expect_identical(coef(fit(quasi())), coef(fit("gaussian")))
  expect_refused(fit(Gamma(), replace(cars_y, 4L, 0)), "finite and positive, but row 4", "data")
  expect_refused(fit(Gamma(), intercept = FALSE), "needs an intercept")
  expect_refused(fit(gaussian("log"), -cars_y), "must have a mean between", "data")
})

test_that("a separation error names the column", {
  frame <- transform(mtcars, rare = as.double(seq_len(32L) %in% c(1L, 3L)))
  for (family in list("binomial", binomial("probit"), "poisson")) {
    y <- if (identical(family, "poisson")) frame$carb * (1 - frame$rare) else frame$am
    run <- function(...) ridge_fit(frame[c("hp", "rare", "qsec")], y, family, ...)
    expect_refused(run(lambda = 0), "above all `rare`[.]", "unavailable")
    expect_refused(run(alpha = 1, penalty.factor = c(rare = 0)), "above all `rare`[.]", "unavailable")
  }
})

test_that("random problems of any link and variance are solved, by the default search", {
  for (seed in c(1:40, 287L, 359L, 404L, 743L, 1008L)) expect_lte(glm_errors(seed), 1, label = paste("seed", seed))
})
