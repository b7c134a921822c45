test_that("any two numeric codes are two classes, as in glmnet", {
  expected <- ridge_fit(cars_x, mtcars$am, "binomial", 1)
  for (codes in list(1:2, c(-1, 1))) {
    y <- codes[mtcars$am + 1]
    for (fit in list(ridge_fit(cars_x, y, "binomial", 1), ridge_fit(cbind(y) ~ cars_x, NULL, "binomial", 1))) {
      expect_close(coef(fit), coef(expected), 1e-14)
      expect_identical(predict(fit, type = "class") == codes[2L], unname(fitted(expected) > 0.5))
    }
  }
  expect_identical(ridge_fit(cars_x, 0.2 + mtcars$am / 2, "binomial", 1)$levels, c("0", "1"))
})

test_that("a response or an offset may be a Matrix", {
  responses <- list(
    gaussian = cbind(cars_y), mgaussian = cbind(a = cars_y, b = mtcars$qsec), binomial = cbind(mtcars$am + 1),
    poisson = cbind(mtcars$carb), multinomial = cbind(a = mtcars$am, b = mtcars$vs, c = mtcars$carb)
  )
  for (family in names(responses)) {
    run <- function(as) {
      offset <- as(cbind(mtcars$drat))
      predict(ridge_fit(cars_x, as(responses[[family]]), family, 1, offset = offset), cars_x, newoffset = offset)
    }
    for (sparse in c(FALSE, TRUE)) {
      expect_identical(run(function(values) Matrix::Matrix(values, sparse = sparse)), run(identity))
    }
  }
})
