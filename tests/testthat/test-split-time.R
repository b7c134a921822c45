test_that("each block of tied, unsorted times is predicted from the earlier ones, in every family", {
  time <- withr::with_seed(1, sample(rep(1:43, length.out = 300L)))
  for (family in every_family) for (gap in c(0L, 2L)) {
    case <- simulate_any(family, 300L, 4L)
    cv <- cv_quietly(case$x, case$y, family, c(9, 1), time = time, nfolds = 5, gap = gap)
    expected <- refitted_curve(case$x, case$y, family, c(9, 1), forward_rows(time, 5L, gap))
    expect_curve(cv, expected, if (family %in% likelihoods) 1e-6 else 1e-8)
  }
  expect_output(print(cv), "forward validation on the last 5 blocks of 7 times, with a gap of 2")
})

test_that("times may be dates, date-times or text, and are counted among the rows that are used", {
  days <- as.Date("1999-12-20") + c(32:17, 1:16)
  run <- function(when, data = mtcars, ...) cv_ridge(mpg ~ wt + hp, cbind(data, when), time = when, nfolds = 3, ...)$cvm
  expected <- run(as.numeric(days))
  moments <- as.POSIXct("2024-12-31 23:59:58", tz = "UTC") + (as.numeric(days) - 10945) / 4
  for (when in list(days, moments, format(days), factor(format(days, " %Y/%m/%d")), format(moments, "%FT%H:%M:%OS2"))) {
    expect_identical(run(when), expected)
  }
  expect_identical(cv_ridge(mpg ~ wt + hp, mtcars, time = as.POSIXlt(moments), nfolds = 3)$cvm, expected)
  shorter <- run(days[-(1:5)], mtcars[-(1:5), ])
  expect_close(run(replace(format(days), 1:5, "")), shorter)
  expect_close(run(days, weights = rep(0:1, c(5L, 27L))), shorter)
  expect_refused(run(format(days, "%d/%m/%Y")), 'has "21/01/2000"')
  expect_refused(run(days, gap = 8), "less than the 8 times before the first test")
  expect_refused(run(mtcars$cyl), "less than the number of different times, 3")
  expect_refused(run(days, groups = carb), "`time` or `groups`, not both")
  expect_refused(cv_ridge(cars_x, cars_y, gap = 1), "needs `time`")
  expect_refused(cv_ridge(cars_x, cars_y, time = replace(days, 3L, NA)), "element 3")
})

test_that("data in chunks give the same, in any order", {
  data <- cbind(stored, day = as.Date("2020-01-01") + withr::with_seed(1, sample(90L, 600L, TRUE)))
  run <- function(formula, source, ...) cv_quietly(formula, source, weights = w, time = day, nfolds = 4, gap = 3, ...)
  expect_curve(run(stored_formula, in_chunks(data, 70L)), run(stored_formula, data))
  lasso <- function(source) run(y ~ near + z + code, source, alpha = 1, lambda = c(0.1, 0.01))
  expect_curve(lasso(in_chunks(data[order(data$day), ], 70L)), lasso(data))
  logistic <- function(source) run(y > 0 ~ near + z, source, family = "binomial", lambda = c(50, 1))
  expect_curve(logistic(in_chunks(data, 70L)), logistic(data), 1e-6)
  many <- \() cv_ridge(y > 0 ~ z, in_chunks(stored, 70L), "binomial", time = big, nfolds = 60, gap = 1)
  expect_refused(many(), "cut the rows into 121 parts")
})

test_that("a likelihood in chunks fits an early training set that its sample would miss", {
  local_mocked_bindings(sample_size = list(least = 100L, per_predictor = 10L))
  case <- simulate_family("poisson", 6000L, 3L)
  data <- data.frame(x = case$x, y = case$y, year = c(rep(1:2, each = 15L), rep(3:4, length.out = 5970L)))
  run <- function(source) cv_quietly(y ~ . - year, source, "poisson", c(50, 1), time = year, nfolds = 3)
  expect_curve(run(in_chunks(data, 1000L)), run(data), 1e-6)
})
