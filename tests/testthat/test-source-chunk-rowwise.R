test_that("terms that depend on the whole data are refused by name, and those with fixed parameters are right", {
  chunks <- in_chunks(transform(mtcars, gear = factor(gear), start = .POSIXct(0), end = .POSIXct(hp)), 10L)
  own <- sign <- function(x) x - mean(x)
  refused <- list(
    mpg ~ poly(wt, 2), mpg ~ scale(wt), mpg ~ splines::ns(wt, 3), mpg ~ I(wt - mean(wt)), mpg ~ own(wt),
    mpg ~ cut(wt, 3), mpg ~ as.numeric(gear), mpg ~ I(wt * 1:2), mpg ~ as.numeric(factor(cyl)),
    mpg ~ cut(wt, labels = c("l", "m", "h"), 3), mpg ~ cut(wt, labels = c("l", "m"), br = 2), mpg ~ sign(wt),
    mpg ~ factor(cyl, labels = 1:3), mpg ~ I(wt - ifelse(TRUE, wt, 0)), mpg ~ as.numeric(end - start)
  )
  for (formula in refused) {
    expect_error(ridge_fit(formula, chunks), deparse(formula[[3L]]), fixed = TRUE, class = "exactridge_error")
  }
  centre <- 3
  pinned <- mpg ~ poly(wt, 2, raw = TRUE) + splines::ns(hp, knots = 150, Boundary.knots = c(50, 340)) +
    I(drat - centre) + cut(qsec, c(0, 17, 19, 30)) + I(cyl %in% c(4, 8)) + scale(disp, center = 3, scale = FALSE) +
    cut(labels = c("l", "h"), x = carb, c(0, 2, 9))
  expect_close(predict(ridge_fit(pinned, chunks), mtcars, s = 2), predict(ridge_fit(pinned, mtcars), mtcars, s = 2))
})

test_that("a subset or an `na.action` that could mean something else in a chunk is refused", {
  chunks <- in_chunks(mtcars, 10L)
  expect_refused(ridge_fit(mpg ~ wt, chunks, subset = gear), "`subset` must be logical")
  expect_refused(ridge_fit(mpg ~ wt, chunks, na.action = \(frame) frame), "`na.action` must be na.omit")
  expect_same_fit(mpg ~ wt, chunks, mtcars, na.action = "na.exclude")
})
