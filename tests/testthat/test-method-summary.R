printed <- function(...) utils::capture.output(print(summary(...)))

test_that("a penalised summary leads with the error of refits without each row", {
  offset <- mtcars$qsec / 4
  for (intercept in c(TRUE, FALSE)) {
    fit <- ridge_fit(cars_x, cars_y, lambda = 5, weights = cars_weights, offset = offset, intercept = intercept)
    y <- cars_y - offset
    error <- weighted.mean((y - oracle_leave_one_out(cars_x, y, 5, cars_weights, intercept))^2, cars_weights)
    null <- weighted.mean((y - intercept * weighted.mean(y, cars_weights))^2, cars_weights)
    result <- summary(fit)
    expect_close(unlist(result[c("loo", "loo.rmse", "loo.r.squared")]), c(error, sqrt(error), 1 - error / null))
    shared <- c("loo.rmse", "loo.r.squared", "r.squared", "adj.r.squared", "sigma")
    expect_identical(as.list(glance(fit)[shared]), result[shared])
  }
  lines <- printed(fit)
  expect_lt(grep("Leave-one-out RMSE", lines), grep("Residuals", lines))
  expect_match(lines, "Training R-squared", all = FALSE)
  expect_null(summary(fit, s = 0)$loo)
})

test_that("noise is not reported as a perfect fit", {
  withr::local_seed(19)
  x <- matrix(rnorm(2e5), 100L)
  cv <- cv_ridge(x, rnorm(100L))
  expect_lt(summary(cv)$loo.r.squared, 0.05)
  expect_gt(summary(cv)$loo.rmse, 1)
  square <- ridge_fit(cars_x[1:4, ], cars_y[1:4], lambda = 1)
  rowless <- ridge_fit(wide_noise$x, wide_noise$y, lambda = 1, model = FALSE)
  for (case in list(list(cv, s = "lambda.min"), list(square), list(square, s = 0), list(rowless))) {
    for (describe in c(summary, glance)) {
      expect_identical(unlist(do.call(describe, case)[c("sigma", "adj.r.squared")], use.names = FALSE), c(NA_real_, NA))
    }
    expect_no_match(do.call(printed, case), "Residual standard error|Adjusted|F-statistic")
  }
})

test_that("other fits lead with their cross-validated measure, or say that they have none", {
  run <- function(y, ...) cv_ridge(cars_x, y, ..., foldid = cars_folds)
  both <- cbind(mpg = cars_y, qsec = mtcars$qsec)
  fits <- list(
    run(mtcars$am, "binomial"), run(mtcars$carb, "poisson", model = FALSE), run(factor(mtcars$gear), "multinomial"),
    run(survival::Surv(cars_y, mtcars$vs), "cox"), run(both), run(cars_y, model = FALSE)
  )
  for (cv in fits) {
    expect_identical(summary(cv)$cvm, min(cv$cvm))
    expect_identical(summary(cv, s = "lambda.1se")$cvsd, cv$cvsd[cv$lambda == cv$lambda.1se])
    lines <- printed(cv)
    expect_lt(grep("by 4-fold cross-validation", lines), grep("Coefficients", lines))
    expect_match(printed(cv$fit, s = cv$lambda.min), "No held-out performance", all = FALSE)
  }
  expect_match(printed(cv, s = 0.123), "was not cross-validated", all = FALSE)
  expect_match(printed(cv$fit, s = 5), "keeps no rows", all = FALSE)
  each <- run(both, per.response = TRUE)
  expect_identical(summary(each)$cvm, apply(each$cvm, 2L, min))
  expect_identical(summary(each)$coefficients, coef(each))
  expect_close(glance(each, s = "lambda.min")$deviance, sum((both - fitted(each))^2))
})

test_that("one model has degrees of freedom, though its path has none", {
  for (family in likelihoods) {
    data <- simulate_family(family, 1500L, if (family == "multinomial") 24L else 48L)
    path <- ridge_fit(data$x, data$y, family)
    s <- path$lambda[50L]
    expect_identical(path$df[50L], NA_real_)
    alone <- ridge_fit(data$x, data$y, family, s)
    found <- c(glance(path, s = s)$df, summary(path, s = s)$effective.df, ridge_convert(path, s, to = "df"))
    expect_close(found, rep(alone$df, 3L), 1e-6)
    expect_close(c(AIC(path, s = s), BIC(path, s = s), glance(path, s = s)$AIC), c(AIC(alone), BIC(alone), AIC(alone)))
  }
  expect_refused(ridge_convert(update(path, model = FALSE), s, to = "df"), "model = FALSE", "needs_rows")
})

test_that("a long path says that its unpenalised fit is not unique", {
  for (family in c("gaussian", likelihoods)) {
    data <- simulate_family(sub("gaussian", "poisson", family), 1500L, if (family == "multinomial") 24L else 44L)
    twins <- cbind(data$x, data$x[, 1L])
    outputs <- if (family == "multinomial") 2L else 1L
    expect_message(
      ridge_fit(twins, data$y, family, 0:120),
      sprintf("not unique: %d coefficients have rank %d", outputs * ncol(twins), outputs * ncol(data$x))
    )
    expect_no_message(ridge_fit(data$x, data$y, family, 0:120))
  }
  withr::local_options(exactridge.route = "iterative")
  expect_message(ridge_fit(wide_noise$x, wide_noise$y, lambda = 0), "200 coefficients have rank at most 19")
})
