saved_size <- function(object) length(serialize(object, NULL))

test_that("a fit drags along neither its caller's objects nor inlined data", {
  inside <- function(ballast) {
    junk <- rnorm(ballast)
    degree <- 2
    halve <- function(values) values / degree
    cv_ridge(mpg ~ poly(wt, degree) + halve(hp), mtcars, method = "loo")
  }
  expect_lt(saved_size(inside(1e6)), saved_size(inside(1)) + 1000)
  expect_close(predict(inside(1), mtcars), fitted(inside(1)), 1e-14)
  size <- function(n) {
    data <- as.data.frame(simulate(n, 3L))
    c(
      saved_size(do.call(ridge_fit, list(y ~ ., data, weights = rep(2, n), model = FALSE))),
      saved_size(do.call(cv_ridge, list(data[-4L], data$y, model = FALSE, method = "gcv", lambda = 1))),
      saved_size(with(data, ridge_fit(y ~ x.1 + x.2, model = FALSE)))
    )
  }
  expect_identical(size(100L), size(10000L))
})

test_that("model = FALSE still solves exactly, and says what needs the rows", {
  for (data in list(simulate(200L, 10L, 1e6), wide_noise)) {
    rowless <- ridge_fit(data$x, data$y, model = FALSE, lambda = 1)
    expect_close(coef(rowless, s = 1e-7), oracle_ridge(data$x, data$y, 1e-7))
    expect_close(vcov(rowless, type = "posterior"), vcov(ridge_fit(data$x, data$y, lambda = 1), type = "posterior"))
    expect_output(print(summary(rowless)), "Training R-squared")
    for (method in c(fitted, residuals, hatvalues, model.matrix, predict)) {
      expect_refused(method(rowless), "model = FALSE", "needs_rows")
    }
  }
})

test_that("a saved fit gives the same answers in a new process", {
  path <- withr::local_tempfile()
  shift <- 2
  fit <- cv_ridge(mpg ~ log(hp + shift) + splines::ns(wt, 2) + factor(cyl), mtcars)
  saveRDS(fit, path)
  there <- in_new_process(function(path) predict(readRDS(path), mtcars, s = c(0.123, 45)), list(path))
  expect_identical(there, predict(fit, mtcars, s = c(0.123, 45)))
})

test_that("fits saved in format 1 open whole", {
  saved <- readRDS(test_path("fixtures", "format-1.rds"))
  for (fit in saved[c("matrix", "lean")]) expect_digits(coef(fit, s = 5), cars_at_5)
  expect_digits(coef(saved$formula, s = 5), c(32.897887, -3.08129613, -3.16396363, -5.03278859), 8L)
  expect_identical(predict(saved$formula, mtcars), fitted(saved$formula))
  expect_digits(summary(saved$matrix, s = 5)$loo, 7.81220946)
  expect_close(coef(saved$wide, s = 2), oracle_ridge(cars_x[1:3, ], cars_y[1:3], 2))
  for (fit in saved) expect_output(print(fit), "Ridge regression")
  saved$matrix$format <- 99L
  expect_refused(coef(saved$matrix), "format 99", "unavailable")
})

test_that("a saved fit of any format, family or storage gives the answers that it gave then", {
  of_format <- function(version) readRDS(test_path("fixtures", sprintf("format-%d-families.rds", version)))
  saved <- unlist(lapply(c(`1` = 1L, `2` = 2L), of_format), recursive = FALSE)
  for (name in names(saved)) {
    case <- saved[[name]]
    # Each of two likelihood solutions is within 1e-6 of the optimum.
    tolerance <- if (grepl("gaussian", fit_of(case$fit)$settings$family)) 1e-8 else 2e-6
    answers <- saved_answers(case$fit, case$newdata, case$newoffset)
    attr(case$answers$intervals, "covariance") <- NULL # A label, which intervals no longer carry.
    # Several outputs have gained standard errors since.
    gained <- if (!is.null(fit_of(case$fit)$outputs)) c("posterior", "sampling", "intervals")
    answers[gained] <- case$answers[gained]
    expect_equal(answers, case$answers, tolerance = tolerance, label = name)
    expect_output(print(case$fit), model_name(fit_of(case$fit)$settings), ignore.case = TRUE)
    if (!is.null(fit_of(case$fit)$data)) expect_output(print(summary(case$fit)), "Call")
    expect_s3_class(ggplot2::autoplot(case$fit), "ggplot")
  }
})

test_that("a cross-validation that has `capped` in place of `search.end` prints the same", {
  cv <- cv_ridge(wide_noise$x, wide_noise$y, method = "gcv")
  older <- cv
  older[c("search.end", "capped")] <- list(NULL, TRUE)
  expect_output(print(older), "GCV collapses")
  expect_identical(capture_output(print(older)), capture_output(print(cv)))
})
