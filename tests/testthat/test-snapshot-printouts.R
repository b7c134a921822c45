# Fixed folds, given penalties and three digits keep these the same on every machine.
expect_printout <- function(object) expect_snapshot_output(print(object, digits = 3L))

penalties <- 10^seq(3, -2, by = -0.5)
cars <- transform(mtcars, gear = factor(gear), fold = cars_folds, time = round(mpg), event = vs | am)

expect_family_printouts <- function(formula, family) {
  fit <- function(lambda) do.call(ridge_fit, list(formula, quote(cars), family, lambda))
  expect_printout(fit(c(100, 10, 1)))
  expect_printout(summary(fit(c(100, 10, 1))))
  expect_printout(fit(2))
  expect_printout(summary(fit(2)))
  expect_printout(summary(fit(0)))
  cv <- do.call(cv_ridge, list(formula, quote(cars), family, quote(penalties), foldid = quote(fold)))
  expect_printout(cv)
  expect_printout(summary(cv))
}

test_that("gaussian fits print", expect_family_printouts(mpg ~ wt + hp + disp, "gaussian"))

test_that("fits of several responses print", expect_family_printouts(cbind(mpg, qsec) ~ wt + hp + disp, "mgaussian"))

test_that("binomial fits print", expect_family_printouts(vs ~ wt + hp + drat, "binomial"))

test_that("Poisson fits print", expect_family_printouts(carb ~ wt + hp + qsec, "poisson"))

test_that("multinomial fits print", expect_family_printouts(gear ~ mpg + hp, "multinomial"))

test_that("Cox fits print", {
  skip_if_not_installed("survival")
  expect_family_printouts(survival::Surv(time, event) ~ wt + hp + drat, "cox")
  expect_printout(ridge_fit(survival::Surv(time, event) ~ wt + hp, cars, "cox", 2, ties = "breslow"))
})

test_that("assessments print", {
  cv <- cv_ridge(vs ~ wt + hp + drat, cars, "binomial", penalties, foldid = fold)
  expect_printout(ridge_assess(cv))
  expect_printout(ridge_assess(ridge_fit(mpg ~ wt + hp, cars[1:20, ], lambda = 2), cars[21:32, ]))
})

test_that("each method of validation prints", {
  expect_printout(cv_ridge(mpg ~ wt + hp + disp, cars, lambda = penalties, method = "loo"))
  expect_printout(cv_ridge(mpg ~ wt + hp + disp, cars, lambda = penalties, method = "gcv"))
  expect_printout(cv_ridge(mpg ~ wt + hp + disp, cars, lambda = penalties, method = "reml"))
  expect_printout(cv_ridge(carb ~ wt + hp + qsec, cars, "poisson", penalties, method = "loo"))
  expect_printout(cv_ridge(mpg ~ wt + hp + disp, cars, lambda = penalties, foldid = cbind(fold, cars_weights)))
  expect_printout(cv_ridge(cbind(mpg, qsec) ~ wt + hp, cars, lambda = penalties, foldid = fold, per.response = TRUE))
})

test_that("dropped rows, weights and fits without rows print", {
  expect_printout(summary(ridge_fit(Ozone ~ Wind + Temp, airquality, lambda = 5, weights = Month)))
  expect_printout(summary(ridge_fit(mpg ~ wt + hp, cars, lambda = 5, model = FALSE)))
  expect_printout(summary(ridge_fit(vs ~ wt + hp, cars, "binomial", 0.1, model = FALSE, alpha = 0)))
})

test_that("collinearity prints", expect_printout(ridge_collinearity(longley[1:6])))

test_that("lasso, elastic net and bounded fits print", {
  expect_printout(ridge_fit(mpg ~ wt + hp + disp + qsec, cars, alpha = 1, lambda = c(5, 2, 0.1)))
  expect_printout(ridge_fit(mpg ~ wt + hp + disp + qsec, cars, alpha = 1, lambda = 2))
  expect_printout(summary(ridge_fit(vs ~ wt + hp + drat, cars, "binomial", 0.1, alpha = 0.5)))
  expect_printout(summary(ridge_fit(mpg ~ wt + hp + qsec, cars, lambda = 0, upper.limits = 0)))
  expect_printout(summary(ridge_fit(cbind(mpg, qsec) ~ wt + hp + drat, cars, lambda = 2, alpha = 1)))
  cv <- cv_ridge(mpg ~ wt + hp + disp + qsec, cars, lambda = penalties, alpha = c(0, 0.5, 1), foldid = fold)
  expect_printout(cv)
  expect_printout(summary(cv))
})
