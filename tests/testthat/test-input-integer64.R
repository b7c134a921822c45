skip_if_not_installed("bit64")

test_that("integer64 values are read as doubles wherever numbers go", {
  run <- function(as) {
    y <- data.frame(hp = as(mtcars$hp), carb = as(mtcars$carb))
    x <- as(c(mtcars$cyl, mtcars$gear))
    dim(x) <- c(32L, 2L)
    several <- ridge_fit(x, y, lambda = as(5), weights = as(cars_weights), offset = as(mtcars$gear))
    formula <- ridge_fit(cbind(hp, carb) ~ wt, cbind(y, wt = mtcars$wt, o = as(1:32)), lambda = 5, offset = o)
    list(
      predict(several, x, s = as(2), newoffset = as(1:32)), coef(ridge_fit(cars_x, x, lambda = 1)),
      predict(formula, data.frame(wt = 3, o = as(7)))
    )
  }
  expect_identical(run(bit64::as.integer64), run(as.double))
})

test_that("long identifiers stay distinct", {
  digits <- function(prefix) paste0(prefix, mtcars$cyl - 4L)
  expected <- ridge_fit(mpg ~ wt + factor(cyl), mtcars, lambda = 1)
  cox <- function(data) coef(ridge_fit(survival::Surv(mpg, am) ~ wt + survival::strata(id), data, "cox", 1))
  for (prefix in c("100000000000000", "900000000000000000")) {
    data <- transform(mtcars, id = bit64::as.integer64(digits(prefix)))
    fit <- ridge_fit(mpg ~ wt + factor(id), data, lambda = 1)
    expect_identical(fit$predictors[-1L], paste0("factor(id)", prefix, c(2L, 4L)))
    expect_close(predict(fit, data[5:3, ]), fitted(expected)[5:3])
    expect_close(cox(data), cox(transform(mtcars, id = cyl)))
    folds <- cv_ridge(mpg ~ wt, data, groups = id, nfolds = 3L, keep = TRUE)$foldid
    expect_identical(nrow(unique(cbind(folds, mtcars$cyl))), 3L)
  }
  doubles <- ridge_fit(mpg ~ wt + factor(id), transform(mtcars, id = 1e15 + cyl), lambda = 1)
  expect_close(fitted(doubles), fitted(expected))
})
