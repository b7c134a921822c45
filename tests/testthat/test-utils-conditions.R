test_that("errors show the user's own call", {
  call_of <- function(expr) conditionCall(tryCatch(expr, exactridge_error = identity))
  fit <- ridge_fit(cars_x, cars_y)
  expect_identical(call_of(ridge_fit(cars_x, cars_y[-1])), quote(ridge_fit(cars_x, cars_y[-1])))
  expect_identical(call_of(cv_ridge(mpg ~ absent, mtcars)), quote(cv_ridge(mpg ~ absent, mtcars)))
  expect_identical(call_of(fitted(fit, s = -1)), quote(fitted(fit, s = -1)))
  expect_identical(call_of(ridge_vif(ridge_fit(cars_x, 1))), quote(ridge_fit(cars_x, 1)))
})

test_that("a cell that is not finite is named, on every route", {
  for (x in list(cars_x, matrix(seq_len(32L * 40L)^2 %% 7, 32L))) {
    colnames(x) <- replace(character(ncol(x)), 2L, "50%s %d")
    for (value in c(NA, NaN, Inf, -Inf)) {
      bad <- replace(x, cbind(5L, 2L), value)
      rownames(bad) <- NULL
      message <- paste("Column `50%s %d` must be finite, but row 5 is", value)
      expect_refused(ridge_fit(bad, cars_y), message, "data")
      expect_refused(cv_ridge(bad, cars_y, model = FALSE), message, "data")
      expect_refused(cv_ridge(x, replace(cars_y, 3L, value), method = "loo"), "The response must be finite", "data")
    }
  }
  expect_refused(ridge_fit(matrix(c(1:5, NA), 3L), 1:3), "`V2` must be finite, but row 3 is NA", "data")
  expect_refused(ridge_fit(mpg ~ log(am), mtcars), "`log\\(am\\)` must be finite, but row Hornet 4 Drive", "data")
})

test_that("data of the wrong shape or type are refused", {
  expect_refused(ridge_fit(cars_x[0L, ], numeric()), "at least one row", "data")
  expect_refused(ridge_fit(mpg ~ wt, mtcars[0L, ]), "at least one row", "data")
  expect_refused(ridge_fit(cars_x[, 0L], cars_y), "at least one predictor", "data")
  expect_refused(ridge_fit(mpg ~ 1, mtcars), "at least one predictor", "data")
  expect_refused(ridge_fit(list(1), 1), "matrix, or a data frame")
  expect_refused(ridge_fit(as.matrix(iris), iris[[1L]]), "`Species` must be numeric", "data")
  expect_refused(ridge_fit(Species ~ ., iris), "`Species` must be numeric", "data")
  expect_refused(ridge_fit(~wt, mtcars), "must have a response")
})

test_that("a panic in the engine is an R error, and the next fit works", {
  fit <- ridge_fit(cars_x, cars_y)
  fit$summary$form <- "%s%s%s"
  expect_refused(coef(fit, s = 5), "unknown option %s%s%s", "internal")
  fit <- ridge_fit(cars_x, cars_y)
  fit$data$weights <- 1
  expect_refused(coef(fit, s = 5), "assertion failed", "internal")
  expect_digits(coef(ridge_fit(cars_x, cars_y), s = 5), cars_at_5)
})

test_that("a result that doubles cannot hold is refused", {
  for (size in c(1e155, 1e-170)) {
    for (method in c("kfold", "loo", "gcv")) {
      expect_refused(cv_ridge(cars_x, cars_y * size, method = method), "The response is too small", "data")
    }
    expect_refused(ridge_fit(cars_x / size, cars_y * size, lambda = 5), "Column `wt` is too small", "data")
    expect_refused(ridge_fit(cars_x * size, cars_y, standardize = FALSE), "default penalties", "data")
  }
})
