test_that("folds are drawn as cv.glmnet draws them, and nothing else uses the seed", {
  withr::local_seed(5)
  cv <- cv_ridge(cars_x, cars_y, nfolds = 5, keep = TRUE)
  after <- .Random.seed
  set.seed(5)
  expect_identical(cv$foldid, sample(rep(1:5, length.out = 32L)))
  summary(cv_ridge(cars_x, cars_y, method = "loo"))
  cv_ridge(cars_x, cars_y, foldid = cars_folds)
  expect_identical(.Random.seed, after)
})

test_that("labels may have gaps or be text, and are looked up in the data", {
  expected <- cv_ridge(cars_x, cars_y, foldid = cars_folds)$cvm
  for (labels in list(cars_folds * 10, letters[cars_folds], factor(cars_folds, 0:9))) {
    expect_identical(cv_ridge(mpg ~ wt + hp + disp, cbind(mtcars, part = labels), foldid = part)$cvm, expected)
  }
})

test_that("groups stay together", {
  cv <- cv_ridge(mpg ~ wt, mtcars, groups = carb, nfolds = 3, keep = TRUE)
  expect_true(all(rowSums(table(mtcars$carb, cv$foldid) > 0) == 1))
  expect_setequal(cv$foldid, 1:3)
})

test_that("repeats are averaged", {
  withr::local_seed(1)
  cv <- cv_ridge(cars_x, cars_y, repeats = 3, nfolds = 4, keep = TRUE)
  each <- lapply(1:3, function(k) cv_ridge(cars_x, cars_y, lambda = cv$lambda, foldid = cv$foldid[, k]))
  expect_close(cv$cvm, rowMeans(sapply(each, `[[`, "cvm")))
  expect_close(cv$cvsd, rowMeans(sapply(each, `[[`, "cvsd")))
  expect_identical(dim(cv$fit.preval), c(32L, length(cv$lambda), 3L))
})

test_that("impossible folds are refused", {
  cv <- function(...) cv_ridge(cars_x, cars_y, ...)
  expect_refused(cv(nfolds = 1), "at least 2")
  expect_refused(cv(nfolds = 33), "at most the number of rows, 32")
  expect_refused(cv(groups = cars_folds), "at most the number of groups, 4")
  expect_refused(cv(foldid = rep(1, 32L)), "two folds or more")
  expect_refused(cv(foldid = cars_folds, weights = as.numeric(cars_folds == 1L)), "two folds or more")
  expect_refused(cv(foldid = c(NA, cars_folds[-1L])), "element 1")
  expect_refused(cv(foldid = cars_folds, repeats = 2), "fixes the folds")
  expect_refused(cv(groups = cars_folds, method = "loo"), "cannot use `groups`")
  expect_refused(cv(type.measure = "auc"), "`type.measure` must be one of")
  expect_refused(cv_ridge(cars_x[1L, , drop = FALSE], 1), "two rows", "data")
})

test_that("stratified folds share out each class, the events or each quartile evenly", {
  withr::local_seed(1)
  for (family in every_family) {
    case <- simulate_any(family, 103L, 3L)
    y <- case$y
    strata <- switch(family, cox = y[, 2L], binomial = , multinomial = y, {
      first <- as.matrix(y)[, 1L]
      cut(first, unique(c(-Inf, quantile(first, 1:4 / 4))))
    })
    cv <- cv_quietly(case$x, y, family, c(9, 1), stratify = TRUE, nfolds = 5, repeats = 2, keep = TRUE)
    for (k in 1:2) {
      counts <- rbind(table(strata, cv$foldid[, k]), tabulate(cv$foldid[, k]))
      expect_lte(max(apply(counts, 1L, \(row) diff(range(row)))), 1L)
    }
  }
  expect_output(print(cv), "5-fold cross-validation repeated 2 times, stratified by event")
  grouped <- cv_ridge(am ~ wt, mtcars, "binomial", groups = paste(am, carb), nfolds = 4, stratify = TRUE, keep = TRUE)
  expect_true(all(table(mtcars$am, grouped$foldid) > 0L))
  expect_output(print(grouped), "stratified by class, with groups kept together")
  expect_refused(cv_ridge(mpg ~ wt, mtcars, stratify = TRUE, method = "gcv"), "cannot use `stratify`")
  expect_refused(cv_ridge(mpg ~ wt, in_chunks(mtcars, 9L), stratify = TRUE), "`stratify` needs rows", "needs_rows")
})
