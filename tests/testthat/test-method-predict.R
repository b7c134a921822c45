test_that("any penalty is exact, in the order and shape asked", {
  path <- ridge_fit(cars_x, cars_y)
  expect_digits(coef(path, s = 5), cars_at_5)
  expect_identical(coef(path, lambda = 5), coef(path, s = 5))
  asked <- c(0.5, 1e12, path$lambda[3L], 0)
  several <- coef(path, s = asked)
  expect_identical(colnames(several), c("s0", "s1", "s2", "s3"))
  for (k in 1:4) expect_close(several[-1L, k], oracle_ridge(cars_x, cars_y, asked[k])[-1L])
  expect_close(predict(path, newx = cars_x, s = asked), cbind(1, cars_x) %*% several)
  expect_identical(dim(coef(path, s = 5, drop = FALSE)), c(4L, 1L))
  expect_identical(dim(predict(path, cars_x)), c(32L, 100L))
  expect_length(predict(path, cars_x[0L, ], s = 5), 0L)
})

test_that("a cross-validation predicts at lambda.min unless told otherwise", {
  cv <- cv_ridge(cars_x, cars_y, foldid = cars_folds)
  expect_identical(coef(cv), coef(cv$fit, s = cv$lambda.min))
  expect_identical(predict(cv, cars_x, s = "lambda.1se"), predict(cv$glmnet.fit, cars_x, s = cv$lambda.1se))
  expect_identical(vcov(cv), vcov(cv$fit, s = cv$lambda.min))
})

test_that("columns are matched by name where both sides have names", {
  fit <- ridge_fit(cars_x, cars_y, lambda = 5)
  expect_digits(predict(fit, cars_x[1L, 3:1, drop = FALSE]), 23.3014, 6L)
  expect_digits(predict(fit, cars_x[1L, 3:1]), 23.3014, 6L)
  expect_identical(predict(fit, mtcars), fitted(fit))
  expect_identical(predict(fit, unname(cars_x)), unname(fitted(fit)))
  unnamed <- ridge_fit(unname(cars_x), cars_y, lambda = 5)
  expect_identical(predict(unnamed, `colnames<-`(cars_x, c("V3", "V2", "V1"))), fitted(fit))
  twins <- `colnames<-`(cars_x, c("a", "a", "b"))
  expect_identical(predict(ridge_fit(twins, cars_y, lambda = 5), twins), fitted(fit))
  expect_refused(predict(ridge_fit(twins, cars_y), twins[, 2:3]), "several columns named `a`", "data")
})

test_that("unusable new data are refused by name", {
  for (fit in list(ridge_fit(cars_x, cars_y), ridge_fit(mpg ~ wt + hp + disp, mtcars))) {
    wt <- mtcars$wt # A variable of the same name must not stand in for the column.
    expect_refused(predict(fit, mtcars[-6L]), "lacks `wt`", "data")
    expect_refused(predict(fit, cbind(mtcars, wt)), "repeats `wt`", "data")
    expect_refused(predict(fit, transform(mtcars, hp = factor(hp))), "`hp` of `newdata` must be numeric", "data")
    expect_refused(predict(fit, transform(mtcars, hp = "1,5")), "decimal comma", "data")
    expect_refused(predict(fit, new.data = mtcars), "Did you mean `newdata`")
  }
  expect_refused(predict(ridge_fit(cars_x, cars_y), matrix(1, 2L, 2L)), "3 columns, not 2", "data")
  fit <- ridge_fit(mpg ~ wt + factor(cyl), mtcars, lambda = 5)
  expect_identical(predict(fit, mtcars[3L, ]), fitted(fit)[3L])
  expect_refused(predict(fit, data.frame(wt = 1, cyl = 5)), "\"5\", which the fit never saw", "data")
})

test_that("an incomplete row gives NA", {
  fit <- ridge_fit(Sepal.Length ~ Petal.Width + Species, iris)
  new <- data.frame(Petal.Width = c(1, NA, 1), Species = c("setosa", "setosa", NA))
  expect_identical(unname(is.na(predict(fit, new, s = 1))), c(FALSE, TRUE, TRUE))
  expect_identical(unname(is.na(predict(fit, new, s = 1:2)[, 2L])), c(FALSE, TRUE, TRUE))
  expect_identical(unname(predict(fit, data.frame(Petal.Width = NA, Species = NA), s = 1)), NA_real_)
})
