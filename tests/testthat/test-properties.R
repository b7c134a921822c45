test_that("every route agrees with brute force on random problems", {
  # The later seeds once found faults.
  for (seed in c(1:70, 286, 386, 420, 504, 800, 914, 1165)) {
    expect_lte(max(case_errors(random_case(seed))), 1, label = paste("the error for seed", seed))
  }
})

test_that("so does sparse storage, and the default search finds the best penalty by every route", {
  for (seed in c(2001:2016, 2056L)) {
    case <- random_case(seed)
    expect_lte(max(case_errors(case), search_errors(case)), 1, label = paste("the error for seed", seed))
  }
})

test_that("every likelihood reaches its optimum, equals refitting and finds the best penalty, by every route", {
  for (seed in c(1:24, 68L, 94L, 266L, 5605L)) {
    expect_lte(max(likelihood_errors(seed)), 1, label = paste("the error for seed", seed))
  }
})

test_that("whole weights equal repeated rows, and zero weights equal dropped rows", {
  for (p in c(5L, 60L)) {
    data <- simulate(30L, p)
    counts <- rep(0:2, 10L)
    rows <- rep(seq_len(30L), counts)
    folds <- rep(1:2, each = 15L)
    weighted <- cv_ridge(data$x, data$y, weights = counts, foldid = folds)
    repeated <- suppressWarnings(cv_ridge(data$x[rows, ], data$y[rows], lambda = weighted$lambda, foldid = folds[rows]))
    expect_close(weighted$fit$beta, repeated$fit$beta)
    expect_close(weighted$cvm, repeated$cvm)
    expect_identical(nobs(weighted), 20L)
  }
})

test_that("rescaling or shifting the data leaves predictions alone", {
  for (p in c(4L, 50L)) {
    data <- simulate(40L, p)
    x <- round(data$x * 1024) / 1024
    folds <- rep(1:4, 10L)
    plain <- cv_ridge(x, data$y, foldid = folds)
    for (size in c(1e150, 1e-150)) {
      scaled <- cv_ridge(x * size, data$y * size, foldid = folds)
      expect_close(scaled$cvm / size^2, plain$cvm)
      expect_close(scaled$cvsd / size^2, plain$cvsd)
      expect_close(predict(scaled, x * size, s = 2) / size, predict(plain, x, s = 2))
      raw <- ridge_fit(x * size, data$y, lambda = 2 * size^2, standardize = FALSE)
      expect_close(fitted(raw), fitted(ridge_fit(x, data$y, lambda = 2, standardize = FALSE)))
      heavy <- ridge_fit(x, data$y, weights = rep(size^2, 40L), lambda = 2 * size^2)
      expect_close(coef(heavy), coef(plain, s = 2))
    }
    shifted <- cv_ridge(x + 1e9, data$y, foldid = folds)
    expect_close(shifted$fit$beta, plain$fit$beta)
    expect_close(shifted$cvm, plain$cvm)
  }
})

test_that("results are identical for any number of threads", {
  for (shape in list(c(20000L, 30L), c(900L, 420L), c(100L, 5000L), c(400L, 4000L))) {
    data <- simulate(shape[1L], shape[2L])
    for (method in c("kfold", "loo")) {
      run <- function(threads) {
        cv <- withr::with_seed(1, cv_ridge(data$x, data$y, method = method, threads = threads))
        list(cv$lambda, cv$cvm, cv$cvsd, cv$fit$beta)
      }
      expect_identical(run(1), run(2))
      expect_identical(run(1), run(5))
    }
  }
})

test_that("large orders keep the promise through refinement and through the factor", {
  shapes <- list(c(450, 450, 1), c(520, 450, 1e4), c(430, 900, 1e4), c(3000, 420, 1e5), c(5000, 40, 1e7))
  for (shape in shapes) {
    data <- simulate(shape[1L], shape[2L], shape[3L], noise = 1e-3)
    folds <- rep_len(1:3, shape[1L])
    cv <- cv_ridge(data$x, data$y, foldid = folds)
    at <- c(1L, 70L, length(cv$lambda))
    expected <- oracle_path(data$x, data$y, cv$lambda[at])
    for (k in 1:3) expect_close(cv$fit$beta[, at[k]], expected[-1L, k])
    held_out <- oracle_held_out(data$x, data$y, cv$lambda[at[3L]], folds)
    expect_close(cv$cvm[at[3L]], mean((data$y - held_out)^2))
    expect_close(coef(ridge_fit(data$x, data$y, lambda = cv$lambda[at[3L]])), expected[, 3L])
  }
})

test_that("leave-one-out on a large square design equals refitting", {
  data <- simulate(400L, 400L, 300)
  cv <- cv_ridge(data$x, data$y, method = "loo", keep = TRUE)
  last <- length(cv$lambda)
  scale <- oracle_scales(data$x, rep(1, 400L), TRUE, TRUE)$scale
  refit <- function(i) sum(c(1, data$x[i, ]) * oracle_ridge(data$x[-i, ], data$y[-i], cv$lambda[last], scale = scale))
  expect_close(cv$fit.preval[1:4, last], vapply(1:4, refit, 0))
  expect_close(cv$fit$beta[, last], oracle_ridge(data$x, data$y, cv$lambda[last])[-1L])
})

test_that("folds iterated together equal refitting, with weights, several responses and repeats", {
  for (shape in list(c(90L, 600L), c(300L, 60L), c(150L, 150L))) {
    data <- simulate(shape[1L], shape[2L])
    y <- cbind(data$y, rev(data$y))
    weights <- rep_len(c(1, 3, 0.5), shape[1L])
    # Far from zero, the columns are centred in a copy; near it, they are used in place.
    for (x in list(data$x, data$x + 1e3)) {
      run <- function() withr::with_seed(1, cv_ridge(x, y, weights = weights, nfolds = 4, repeats = 2, nlambda = 3))
      expect_route(cv <- run(), "projection", forced = "projection")
      folds <- withr::with_seed(1, replicate(2L, sample(rep_len(1:4, shape[1L])), simplify = FALSE))
      curve <- function(foldid) {
        squares <- function(y) (y - oracle_held_out(x, y, cv$lambda, foldid, weights))^2
        oracle_curve(squares(y[, 1L]) + squares(y[, 2L]), foldid, weights)$cvm
      }
      expect_close(cv$cvm, (curve(folds[[1L]]) + curve(folds[[2L]])) / 2)
    }
  }
})

test_that("nearly square folds with hardly any noise are iterated down a long path, and equal refitting", {
  for (shape in list(c(200L, 200L), c(180L, 220L), c(260L, 200L))) {
    data <- simulate(shape[1L], shape[2L], noise = 1e-3)
    folds <- rep_len(1:10, shape[1L])
    run <- function() cv_ridge(data$x, data$y, foldid = folds, keep = TRUE, nlambda = 8)
    expect_route(cv <- run(), "projection", forced = "projection")
    expect_gt(max(cv$lambda) / min(cv$lambda), 1e10)
    expect_close(cv$fit.preval, oracle_held_out(data$x, data$y, cv$lambda, folds))
  }
})

test_that("nearly duplicated rows, which leave a fold worse conditioned than expected, equal refitting", {
  data <- simulate(200L, 220L, noise = 1e-3)
  data$x[2L, ] <- data$x[1L, ] + 1e-4 * rev(data$x[2L, ])
  folds <- rep_len(1:10, 200L)
  withr::local_options(exactridge.route = "projection")
  cv <- cv_ridge(data$x, data$y, foldid = folds, keep = TRUE, nlambda = 8)
  expect_close(cv$fit.preval, oracle_held_out(data$x, data$y, cv$lambda, folds))
})

test_that("folds are not iterated past a direction that is tiny but real", {
  data <- simulate(200L, 20L)
  data$x[, 20L] <- data$x[, 1L] + 1e-6 * data$x[, 20L]
  folds <- rep_len(1:4, 200L)
  run <- function() cv_ridge(data$x, data$y, foldid = folds, keep = TRUE, nlambda = 5)
  expect_route(cv <- run(), "separate splits", "projection")
  expect_close(cv$fit.preval, oracle_held_out(data$x, data$y, cv$lambda, folds))
})

test_that("dummies for every level, some rare, equal refitting down the whole path", {
  frame <- withr::with_seed(1, data.frame(y = rnorm(600L), replicate(6L, factor(rgeom(600L, 0.2)), simplify = FALSE)))
  names(frame)[-1L] <- letters[1:6]
  folds <- rep_len(1:5, 600L)
  cv <- cv_ridge(y ~ ., frame, contrasts = "full", foldid = folds, keep = TRUE, nlambda = 6)
  expected <- oracle_held_out(model.matrix(cv)[, -1L], frame$y, cv$lambda, folds)
  for (k in seq_along(cv$lambda)) expect_close(cv$fit.preval[, k], expected[, k])
})

test_that("many responses equal each one alone, with tied eigenvalues, weights and unpenalised columns", {
  balanced <- model.matrix(~ a * b, expand.grid(a = factor(1:4), b = factor(1:3), copy = 1:12))[, -1L]
  for (x in list(simulate(144L, 60L, 30)$x, simulate(144L, 300L)$x, balanced)) {
    y <- x %*% simulate(ncol(x), 9L, seed = 2)$x + simulate(144L, 9L, seed = 3)$x
    variants <- list(
      list(), list(weights = rep_len(c(1, 0, 3, 2, 1), 144L)), list(penalty.factor = seq_len(ncol(x)) - 1)
    )
    schemes <- list(list(foldid = rep(1:4, each = 36L)), list(method = "loo"), list(method = "loo", keep = TRUE))
    for (variant in variants) {
      for (scheme in schemes) {
        run <- function(y, ...) suppressWarnings(do.call(cv_ridge, c(list(x, y, ...), variant, scheme)))
        each <- run(y, per.response = TRUE)
        for (k in c(1L, 9L)) {
          alone <- run(y[, k], lambda = each$lambda)
          expect_close(c(each$cvm[, k], each$cvsd[, k]), c(alone$cvm, alone$cvsd))
          if (isTRUE(scheme$keep)) expect_close(each$fit.preval[, k, ], alone$fit.preval)
        }
        expect_close(run(y, lambda = each$lambda)$cvm, rowSums(each$cvm))
      }
    }
  }
})

test_that("wide splits that share the full data's components equal those that find their own", {
  for (family in likelihoods) {
    data <- simulate_family(family, 60L, 150L)
    data$x[, 2L] <- c(1, numeric(59L))
    variants <- list(
      list(), list(standardize = FALSE), list(weights = rep_len(c(1, 0, 3, 2), 60L), alpha = 0),
      list(penalty.factor = c(Inf, rep_len(c(1, 4), 149L)))
    )
    for (variant in variants) {
      run <- function(...) {
        arguments <- c(list(data$x, data$y, family, foldid = rep_len(1:5, 60L), keep = TRUE, ...), variant)
        suppressWarnings(do.call(cv_ridge, arguments))
      }
      expect_route(own <- run(lambda = 10^(2:-1)), "separate splits")
      expect_route(shared <- run(lambda = 10^(2:-1)), "splits together", forced = "projection")
      expect_close(shared$cvm, own$cvm, 1e-6)
      expect_close(shared$fit.preval, own$fit.preval, 1e-6)
    }
  }
})

test_that("a wide split forgets its test rows at the least penalties too", {
  for (p in c(400L, 1000L)) {
    data <- simulate(310L, p)
    y <- round(1000 * exp(data$y / sd(data$y) / 2))
    folds <- rep_len(1:2, 310L)
    for (lambda in list(NULL, c(1, 1e-3), c(1, 1e-12, 0))) {
      cv <- suppressMessages(suppressWarnings(cv_ridge(data$x, y, "poisson", lambda, foldid = folds, keep = TRUE)))
      refit <- suppressMessages(ridge_fit(data$x[folds == 1L, ], y[folds == 1L], "poisson", min(cv$lambda)))
      expect_close(cv$fit.preval[folds == 2L, length(cv$lambda)], predict(refit, data$x[folds == 2L, ]), 1e-6)
    }
  }
})

test_that("costly likelihoods are identical for any number of threads", {
  for (case in list(list("binomial", 2000L, 150L), list("multinomial", 600L, 300L), list("cox", 260L, 900L))) {
    data <- do.call(simulate_family, case)
    run <- function(threads) {
      cv <- cv_ridge(data$x, data$y, case[[1L]], foldid = rep_len(1:4, case[[2L]]), threads = threads)
      list(cv$lambda, cv$cvm, cv$fit$beta)
    }
    expect_identical(run(1), run(3))
  }
})

test_that("a few exact dependences are deflated, and a near one is not", {
  for (shape in list(c(1500L, 420L), c(420L, 900L))) {
    for (gap in c(0, 1e-9)) {
      data <- simulate(shape[1L], shape[2L])
      x <- if (shape[1L] > shape[2L]) data$x else t(data$x)
      x[, 1:2] <- cbind(x[, 3L], (x[, 4L] + x[, 5L]) / 2) + gap * x[, 1:2]
      if (shape[1L] < shape[2L]) x <- t(x)
      run <- function() cv_ridge(x, data$y, foldid = rep_len(1:3, shape[1L]))
      expect_route(cv <- run(), if (gap == 0) "band" else "svd")
      if (gap > 0) next
      exact <- withr::with_options(list(exactridge.route = "orthogonal"), run())
      expect_close(cv$cvm, exact$cvm)
      for (part in c("lambda", "df", "dev.ratio")) expect_close(cv$fit[[part]], exact$fit[[part]])
      for (k in c(1L, 60L, length(cv$lambda))) expect_close(cv$fit$beta[, k], exact$fit$beta[, k])
    }
  }
})
