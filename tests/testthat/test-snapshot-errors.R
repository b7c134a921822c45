# Asserts that each call fails with this kind of error, and snapshots the calls with their messages.
expect_errors <- function(kind, ...) {
  env <- parent.frame()
  describe_error <- function(call) {
    error <- expect_error(eval(call, env), class = paste0("exactridge_error_", kind))
    c(paste(">", deparse1(call)), conditionMessage(error))
  }
  lines <- unlist(lapply(eval(substitute(alist(...))), describe_error))
  expect_snapshot_output(writeLines(lines))
}

test_that("bad arguments of a fit are explained", {
  expect_errors(
    "argument",
    ridge_fit(cars_x),
    ridge_fit(~wt, mtcars),
    ridge_fit(cars_x, cars_y[-1]),
    ridge_fit(cars_x, cars_y, lamda = 1),
    ridge_fit(cars_x, cars_y, lambda = c(1, -2)),
    ridge_fit(cars_x, cars_y, lambda = 1, df = 1),
    ridge_fit(cars_x, cars_y, alpha = 2),
    ridge_fit(cars_x, cars_y, alpha = 0:1),
    ridge_fit(cars_x, cars_y, alpha = 1, df = 2),
    ridge_fit(cars_x, cars_y, dfmax = 2),
    ridge_fit(cars_x, cars_y, lower.limits = 1, upper.limits = c(hp = 0)),
    ridge_fit(cars_x, cars_y, lower.limits = 0:1),
    ridge_fit(cars_x, cars_y, lower.limits = 1, exclude = "wt"),
    ridge_fit(cars_x, cars_y, exclude = 4),
    ridge_fit(cars_x, cars_y, type.multinomial = "grouped"),
    cv_ridge(cars_x, cars_y, alpha = 1, method = "loo"),
    cv_ridge(cars_x, cbind(cars_y, cars_y), alpha = 1, per.response = TRUE),
    ridge_fit(cars_x, cars_y, "normal"),
    ridge_fit(cars_x, cars_y, mgcv::tw()),
    ridge_fit(cars_x, cars_y, Gamma, intercept = FALSE),
    ridge_fit(cars_x, cars_y, ties = "efron"),
    ridge_fit(cars_x, cbind(time = cars_y, status = 1), "cox", ties = "exact"),
    ridge_fit(cars_x, cars_y, intercept = NA),
    ridge_fit(cars_x, cars_y, threads = 0),
    ridge_fit(cars_x, cars_y, contrasts = 1),
    ridge_fit(cars_x, cars_y, subset = 1:3),
    ridge_fit(cars_x, cars_y, weights = -cars_weights),
    ridge_fit(cars_x, cars_y, penalty.factor = c(mass = 0))
  )
})

test_that("bad arguments of a validation are explained", {
  expect_errors(
    "argument",
    cv_ridge(cars_x, cars_y, method = "bootstrap"),
    cv_ridge(cars_x, mtcars$am, "binomial", method = "gcv"),
    cv_ridge(cars_x, mtcars$am, "binomial", method = "loo", type.measure = "auc"),
    cv_ridge(cars_x, cars_y, type.measure = "auc"),
    cv_ridge(cars_x, cars_y, per.response = TRUE),
    cv_ridge(cars_x, cars_y, method = "reml", keep = TRUE, type.measure = "mae"),
    cv_ridge(cars_x, cars_y, method = "loo", foldid = cars_folds),
    cv_ridge(cars_x, cars_y, foldid = cars_folds, repeats = 2),
    cv_ridge(cars_x, cars_y, nfolds = 33),
    cv_ridge(cars_x, cars_y, groups = cars_folds)
  )
})

test_that("what data in chunks cannot give is explained", {
  chunks <- in_chunks(mtcars, 8L)
  expect_errors(
    "argument",
    ridge_fit(gear ~ wt, chunks, "multinomial"),
    ridge_fit(mpg ~ poly(wt, 2), chunks),
    ridge_fit(mpg ~ wt, chunks, na.action = identity),
    cv_ridge(mpg ~ wt, chunks, nfolds = 1001),
    cv_ridge(mpg ~ wt, chunks, foldid = am, groups = cyl)
  )
  expect_errors(
    "needs_rows",
    ridge_fit(mpg ~ wt, chunks, sparse = TRUE),
    cv_ridge(mpg ~ wt, chunks, method = "loo"),
    cv_ridge(mpg ~ wt, chunks, type.measure = "mae"),
    cv_ridge(mpg ~ wt, chunks, keep = TRUE),
    cv_ridge(mpg ~ wt, chunks, repeats = 2),
    residuals(ridge_fit(mpg ~ wt, chunks))
  )
})

test_that("unusable data are explained", {
  fit <- ridge_fit(mpg ~ wt + factor(cyl), mtcars, lambda = 1)
  expect_errors(
    "data",
    ridge_fit(replace(cars_x, 5L, NA), cars_y),
    ridge_fit(Species ~ ., iris),
    ridge_fit(Species ~ ., iris, "binomial"),
    ridge_fit(cars_x, -cars_y, "poisson"),
    ridge_fit(carb ~ wt, mtcars, "poisson", offset = disp),
    ridge_fit(cars_x, cars_y, "cox"),
    ridge_fit(y ~ x, data.frame(x = c("1,5", "2,25", "3,75"), y = 1:3)),
    predict(fit, mtcars["wt"]),
    predict(fit, data.frame(wt = 3, cyl = 5))
  )
})

test_that("what a model does not have is explained", {
  logistic <- ridge_fit(cars_x, mtcars$am, "binomial", 1)
  classes <- ridge_fit(cars_x, mtcars$gear, "multinomial", 1)
  responses <- ridge_fit(cars_x, cbind(cars_y, mtcars$qsec), lambda = 1)
  survival <- ridge_fit(cars_x, cbind(time = cars_y, status = 1), "cox", 1)
  expect_errors(
    "unavailable",
    sigma(logistic),
    predict(logistic, interval = "prediction"),
    predict(classes, se.fit = TRUE),
    survival::survfit(logistic),
    logLik(responses),
    hatvalues(survival),
    formula(logistic),
    coef(cv_ridge(cars_x, cars_y, method = "gcv"), "lambda.1se"),
    ridge_fit(cars_x, cars_x[, "wt"] > 3, "binomial", 0)
  )
})
