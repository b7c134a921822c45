# Nested validation as a user would write it. `inner(split)` gives the arguments that choose on a training set.
nested_by_hand <- function(case, family, splits, inner, s = "lambda.min", ...) {
  predict_split <- function(split) {
    arguments <- c(list(case$x[split$train, ], rows_at(case$y, split$train), family), inner(split), list(...))
    cv <- do.call(cv_quietly, arguments)
    as.matrix(predict(cv, case$x[split$test, ], s = s, type = if (family == "cox") "link" else "response"))
  }
  rows <- unlist(lapply(splits, `[[`, "test"))
  do.call(rbind, lapply(splits, predict_split))[order(rows), ]
}

fold_splits <- function(foldid) {
  lapply(sort(unique(foldid)), \(k) list(train = which(foldid != k), test = which(foldid == k)))
}

test_that("each fold is predicted at the choice made on the other folds, in every family and penalty", {
  foldid <- rep(1:4, 30L)
  others <- \(split) list(foldid = foldid[split$train])
  for (family in every_family) for (p in c(4L, 130L)) {
    case <- simulate_any(family, 120L, p)
    alpha <- if (p == 4L) c(0, 1)
    s <- if (p == 4L) "lambda.min" else "lambda.1se"
    found <- ridge_assess(cv_ridge(case$x, case$y, family, foldid = foldid, alpha = alpha, nlambda = 20), s = s)
    expected <- nested_by_hand(case, family, fold_splits(foldid), others, s, alpha = alpha, nlambda = 20)
    expect_close(found$predictions$predicted, expected, if (family %in% likelihoods) 1e-6 else 1e-8)
    expect_identical(found$predictions$fold, foldid)
  }
})

test_that("other methods and splitting rules are repeated on each training set", {
  case <- simulate_any("mgaussian", 90L, 5L)
  for (method in c("loo", "gcv", "reml")) {
    found <- withr::with_seed(1, ridge_assess(cv_ridge(case$x, case$y, method = method, per.response = TRUE)))
    same <- \(split) list(method = method, per.response = TRUE)
    expect_close(
      found$predictions$predicted, nested_by_hand(case, "gaussian", fold_splits(found$predictions$fold), same)
    )
  }
  case <- simulate(90L, 5L, noise = 3)
  assess <- \(...) ridge_assess(cv_ridge(case$x, case$y, ...))
  time <- rep(30:1, 3L)
  forward <- \(split) list(time = time[split$train], nfolds = 3, gap = 1)
  expected <- nested_by_hand(case, "gaussian", forward_rows(time, 3L, 1L), forward)
  expect_close(assess(time = time, nfolds = 3, gap = 1)$predictions$predicted, expected)
  expect_identical(assess(time = time, nfolds = 10, gap = 8)$left.out[["folds"]], 8)

  within <- function(splits) {
    function(split) {
      places <- \(rows) unlist(lapply(rows, \(row) which(split$train == row)))
      list(splits = Filter(\(inner) all(lengths(inner) > 0L), lapply(splits, lapply, places)))
    }
  }
  sliding <- windows(c(1L, 16L, 31L), 45L, 15L)
  found <- assess(splits = sliding)
  expect_close(found$predictions$predicted, nested_by_hand(case, "gaussian", sliding[-1L], within(sliding)))
  expect_output(print(found), "Left out: 1 fold")
  samples <- withr::with_seed(1, bootstrap_samples(90L, 4L))
  expect_close(
    assess(splits = samples)$predictions$predicted, nested_by_hand(case, "gaussian", samples, within(samples))
  )

  repeated <- cbind(rep(1:3, 30L), rep(1:5, 18L))
  both <- \(split) list(foldid = repeated[split$train, ], type.measure = "mae")
  expected <- nested_by_hand(case, "gaussian", fold_splits(repeated[, 1L]), both)
  expect_close(assess(foldid = repeated, type.measure = "mae")$predictions$predicted, expected)
})

test_that("with nothing to choose, it gives the cross-validated error and its standard error", {
  foldid <- rep(1:4, 16L)
  claims <- MASS::Insurance
  cv <- cv_ridge(Claims ~ Group + Age + offset(log(Holders)), claims, "poisson", lambda = 3, foldid = foldid)
  expect_close(unlist(ridge_assess(cv)$measures[4L, -1L]), c(cv$cvm, cv$cvsd), 1e-6)
  case <- simulate_family("binomial", 64L, 3L)
  y <- rep(0:1, each = 32L)
  cv <- cv_ridge(case$x, y, "binomial", lambda = 3, foldid = foldid, type.measure = "auc")
  expect_close(unlist(ridge_assess(cv)$measures[3L, -1L]), c(cv$cvm, cv$cvsd), 1e-10)
})

test_that("on pure noise the nested error is unbiased, and the tuned error is not", {
  withr::local_seed(1)
  # With balanced classes and no signal, every model's true AUC is 0.5.
  y <- rep(0:1, 20L)
  errors <- replicate(120L, {
    cv <- cv_ridge(
      matrix(rnorm(40 * 30), 40L), y, "binomial", nfolds = 4, stratify = TRUE, type.measure = "auc", nlambda = 8
    )
    c(tuned = max(cv$cvm), nested = ridge_assess(cv)$measures$estimate[3L]) - 0.5
  })
  scores <- rowMeans(errors) / apply(errors, 1L, sd) * sqrt(120)
  expect_gt(scores[["tuned"]], 3)
  expect_lt(abs(scores[["nested"]]), 2)
  # A gaussian model's true error on independent standard normal rows is 1 plus its squared coefficients.
  foldid <- rep(1:5, 6L)
  errors <- replicate(400L, {
    x <- matrix(rnorm(30 * 20), 30L)
    y <- rnorm(30L)
    cv <- cv_ridge(x, y, foldid = foldid)
    nested <- ridge_assess(cv)
    true_error <- function(lambda) {
      1 + mean(mapply(\(k, s) sum(oracle_ridge(x[foldid != k, ], y[foldid != k], s)^2), 1:5, lambda))
    }
    c(
      tuned = min(cv$cvm) - true_error(cv$lambda.min),
      nested = nested$measures$estimate[1L]^2 - true_error(nested$choices$lambda)
    )
  })
  scores <- rowMeans(errors) / apply(errors, 1L, sd) * sqrt(400)
  expect_lt(scores[["tuned"]], -3)
  expect_lt(abs(scores[["nested"]]), 2)
})

test_that("a tall gaussian model takes two passes, however collinear", {
  for (condition in c(1, 1e7)) {
    case <- simulate(2000L, 20L, condition, noise = 1e-3)
    foldid <- rep(1:10, 200L)
    cv <- cv_ridge(case$x, case$y, foldid = foldid)
    passes <- 0L
    call <- call_engine
    found <- with_mocked_bindings(ridge_assess(cv), call_engine = function(routine, arguments, ...) {
      passes <<- passes + !is.null(arguments[["x"]])
      call(routine, arguments, ...)
    })
    expect_identical(passes, 2L)
    others <- \(split) list(foldid = foldid[split$train])
    expect_close(found$predictions$predicted, nested_by_hand(case, "gaussian", fold_splits(foldid), others))
  }
})

test_that("gaussian data in chunks are assessed from their folds' summaries", {
  run <- function(data, ...) cv_ridge(cbind(y, z) ~ near + kind + big, data, weights = w, foldid = part, ...)
  expected <- ridge_assess(run(stored, alpha = 0:1))$measures
  expected[expected$measure == "mae", 3:4] <- NA
  found <- ridge_assess(run(in_chunks(stored, 70L), alpha = 0:1))
  expect_equal(found$measures, expected, tolerance = 1e-8)
  expect_refused(plot(found), "needs the rows", "needs_rows")
  logistic <- cv_quietly(y > 0 ~ z, in_chunks(stored, 200L), "binomial", lambda = 2:1)
  expect_refused(ridge_assess(logistic), "except for gaussian k-fold in chunks", "needs_rows")
})

test_that("a class that lies in one fold is left out there, and the rest of that fold is scored", {
  flowers <- iris[1:104, ]
  foldid <- c(rep(1:4, 25L), rep(4L, 4L))
  found <- ridge_assess(cv_quietly(Species ~ ., flowers, "multinomial", lambda = 2, foldid = foldid))
  expect_identical(found$left.out, c(rows = 4, folds = 0))
  two <- ridge_fit(Species ~ ., droplevels(flowers[foldid != 4L, ]), "multinomial", lambda = 2)
  rows <- which(foldid[1:100] == 4L)
  expect_close(found$predictions$predicted[rows, ], cbind(predict(two, flowers[rows, ], type = "response"), 0), 1e-6)
})

test_that("what cannot be nested is refused", {
  cv <- cv_ridge(cars_x, cars_y)
  expect_refused(ridge_assess(cv, s = 1), "chooses the penalty again")
  expect_refused(ridge_assess(cv, newy = cars_y), "go only with `newdata`")
  expect_refused(ridge_assess(cv_ridge(cars_x, cars_y, model = FALSE)), "needs the rows", "needs_rows")
  expect_refused(ridge_assess(cv_ridge(cars_x, cars_y, nfolds = 2)), "three folds or more", "unavailable")
  expect_refused(
    ridge_assess(cv_ridge(cars_x, cars_y, method = "gcv"), s = "lambda.1se"), "no `lambda.1se`", "unavailable"
  )
  one <- cv_ridge(cars_x, cars_y, splits = list(train = 1:20, test = 21:32))
  expect_refused(ridge_assess(one), "No other split lies within", "unavailable")
  cv$tuning <- NULL
  expect_refused(ridge_assess(cv), "Run it again", "unavailable")
})
