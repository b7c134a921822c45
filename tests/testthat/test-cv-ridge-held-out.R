test_that("the deviance is the true one, so separable classes do not choose a vanishing penalty", {
  meat <- data.frame(tecator[1:150, 1:100], fatty = tecator$fat[1:150] > 20)
  for (scale in c("textbook", "glmnet")) {
    for (family in c("binomial", "multinomial")) {
      cv <- withr::with_seed(1, cv_ridge(fatty ~ ., meat, family, lambda.scale = scale, keep = TRUE))
      link <- if (family == "binomial") cv$fit.preval else cv$fit.preval[, 2L, ] - cv$fit.preval[, 1L, ]
      expect_close(cv$cvm, colMeans(-2 * plogis(link * (2 * meat$fatty - 1), log.p = TRUE)))
      expect_digits(min(cv$cvm), 0.204, 3L)
    }
  }
  cv <- withr::with_seed(1, cv_ridge(fatty ~ ., meat, "binomial"))
  expect_lt(abs(log(cv$lambda.min / 0.018)), 0.2)
  expect_identical(cv$limit, "none")
})

test_that("rare events do not choose the null model", {
  data <- data.frame(k = c(1, 2, 2, 4, 6, 9, 13, 20, 28, 41, 60, 85), a = 1:12)
  cv <- cv_ridge(cbind(k, 1e7 - k) ~ a, data, "binomial", foldid = rep(1:3, 4L))
  expect_lt(abs(log(cv$lambda.min / 0.888)), 0.02)
  expect_digits(coef(cv)[["a"]], 0.380, 3L)
})

test_that("rows of a class that their training set lacks are left out, and counted", {
  rare <- factor(replace(as.character(iris$Species), 1L, "rare"))
  folds <- rep(1:3, 50L)
  for (measure in c("deviance", "class")) {
    cv <- cv_ridge(iris[1:4], rare, "multinomial", 1, foldid = folds, keep = TRUE, type.measure = measure)
    link <- cv$fit.preval[, , 1L]
    losses <- if (measure == "class") max.col(link) != as.integer(rare) else oracle_deviance("multinomial", rare, link)
    expect_close(cv$cvm, mean(losses[-1L]))
    expect_output(print(cv), "Left out: 1 held-out row of a class")
  }
  single <- as.numeric(seq_len(32L) == 1L)
  for (family in c("binomial", "poisson")) {
    expect_warning(
      cv <- cv_ridge(cars_x, single, family, foldid = cbind(cars_folds, rev(cars_folds))), "no penalty can be judged"
    )
    expect_output(print(summary(cv)), "Left out: 2 held-out rows")
    expect_identical(cv$left.out, c(rows = 2, folds = 0))
    expect_lt(cv$cvm[1L], 0.1)
  }
})

test_that("folds in which the measure is undefined are left out, and counted", {
  events <- function(rows) seq_len(32L) %in% rows
  auc <- function(rows) cv_ridge(cars_x, events(rows), "binomial", 1, foldid = cars_folds, type.measure = "auc")
  expect_output(print(auc(1:2)), "Left out: 2 folds in which the measure is undefined")
  # The one fold that has events was predicted by a model that saw none.
  expect_refused(auc(c(1L, 5L)), "No fold can be scored", "data")
  cox <- cv_ridge(cars_x, survival::Surv(cars_y, events(1:3)), "cox", 1, foldid = cars_folds, type.measure = "C")
  expect_identical(cox$left.out, c(rows = 0, folds = 1))
  weightless <- cv_ridge(cars_x, cars_y, foldid = cars_folds, weights = as.numeric(cars_folds > 1L))
  expect_output(print(weightless), "Left out: 1 fold")
})

test_that("a fold whose training set is separated by an unpenalised column is left out", {
  # Of the rows that have the flag, only the first is an event.
  x <- cbind(cars_x, flag = seq_len(32L) %in% c(1L, 6:8))
  run <- function(x, ...) cv_ridge(x, mtcars$am, "binomial", foldid = cars_folds, penalty.factor = c(flag = 0), ...)
  for (route in c("automatic", "iterative")) {
    cv <- withr::with_options(list(exactridge.route = route), run(x, keep = TRUE))
    expect_identical(cv$left.out, c(rows = 0, folds = 1))
    expect_identical(unname(is.na(cv$fit.preval[, 1L])), cars_folds == 1L)
    expect_close(cv$cvm, colMeans(-2 * plogis(cv$fit.preval * (2 * mtcars$am - 1), log.p = TRUE), na.rm = TRUE), 1e-6)
  }
})

test_that("drawn folds are stratified only where AUC or C would be undefined", {
  events <- seq_len(32L) %in% c(1L, 5L, 18L, 30L)
  for (seed in 1:10) {
    run <- function(y, ...) withr::with_seed(seed, cv_ridge(cars_x, y, ..., lambda = 1, nfolds = 4, keep = TRUE))
    plain <- withr::with_seed(seed, sample(rep(1:4, 8L)))
    fits <- list(
      run(events, "binomial", type.measure = "auc"),
      run(survival::Surv(1 + !events, events), "cox", type.measure = "C"),
      run(events, "binomial", type.measure = "auc", groups = rep(1:16, each = 2L))
    )
    for (cv in fits) {
      expect_setequal(cv$foldid[events], 1:4)
      expect_identical(tabulate(cv$foldid), rep(8L, 4L))
    }
    expect_identical(run(rep(0:1, 16L), "binomial", type.measure = "auc")$foldid, plain)
    expect_identical(run(events, "binomial")$foldid, plain)
  }
})

test_that("a summary gives the grouped error beside the leave-one-out one", {
  cv <- withr::with_seed(1, cv_ridge(weight ~ Time + Chick, ChickWeight, groups = Chick))
  expect_identical(summary(cv)$cvm, min(cv$cvm))
  expect_output(print(summary(cv)), "Leave-one-out RMSE.*by 10-fold cross-validation")
})

test_that("drawn folds do not put every event in one fold", {
  together <- which(withr::with_seed(1, sample(rep(1:4, 8L))) == 2L)[1:2]
  events <- as.numeric(seq_len(32L) %in% together)
  for (case in list(list(events, "binomial"), list(1 - events, "binomial"), list(3 * events, "poisson"))) {
    cv <- withr::with_seed(1, cv_ridge(cars_x, case[[1L]], case[[2L]], nfolds = 4, keep = TRUE))
    expect_length(unique(cv$foldid[together]), 2L)
    expect_identical(cv$left.out, c(rows = 0, folds = 0))
  }
})

test_that("a likelihood's kept predictions equal refitting, with any settings", {
  for (seed in 1:32) {
    withr::local_seed(seed)
    pick <- function(...) list(...)[[sample.int(...length(), 1L)]]
    family <- likelihoods[seed %% 4L + 1L]
    n <- sample(24:60, 1L)
    p <- pick(1L, 4L, 12L, 22L, 70L)
    case <- simulate_family(family, n, p, pick(0.5, 2, 20), seed, pick(1, 1, 1e3))
    case[c("family", "is_sparse")] <- list(family, FALSE)
    case$settings <- list(
      weights = pick(rep(1, n), runif(n, 0.3, 3), replace(rep(2, n), n - 0:1, 0)), offset = pick(numeric(n), runif(n)),
      intercept = pick(TRUE, TRUE, FALSE), standardize = pick(TRUE, FALSE),
      penalty.factor = pick(rep(1, p), runif(p, 0.1, 10), replace(rep(1, p), p, if (p > 1L) Inf else 1))
    )
    if (family == "cox") case$settings$ties <- pick("efron", "breslow")
    folds <- replace(rep_len(1:2, n)[order(order(seq_len(n) %% 3L, seq_len(n)))], 1:6, rep(1:2, each = 3L))
    training <- case
    training$settings$weights <- case$settings$weights * (folds != 1L)
    for (route in c("automatic", "orthogonal")) {
      withr::local_options(exactridge.route = route)
      cv <- fit_case(cv_ridge, case, foldid = folds, keep = TRUE)
      for (k in c(1L, 45L, 70L, 100L)) {
        kept <- matrix(cv$fit.preval, ncol = length(cv$lambda))[, k]
        refit <- predict(fit_case(ridge_fit, training, cv$lambda[k]))
        expect_close(kept[folds == 1L], refit[folds == 1L], 1e-6, label = paste("the error for seed", seed))
      }
    }
  }
})
