test_that("every method refuses an argument that it does not know", {
  withr::local_pdf(NULL)
  cv <- cv_ridge(mpg ~ wt + hp, mtcars, foldid = cars_folds)
  methods <- c(
    coef, confint, cooks.distance, deviance, df.residual, fitted, formula, hatvalues, logLik, model.matrix, nobs,
    predict, residuals, rstandard, sigma, summary, vcov, weights, tidy, glance, augment, as.data.frame, plot,
    function(fit, ...) AIC(fit, s = 1, ...), function(fit, ...) BIC(fit, s = 1, ...),
    function(fit, ...) print(summary(fit), ...), function(fit, ...) print(ridge_collinearity(fit), ...)
  )
  for (fit in list(cv, ridge_fit(mpg ~ wt + hp, mtcars, lambda = 1))) {
    for (method in methods) expect_no_warning(expect_refused(method(fit, nonsense = 1), "`nonsense` is not an"))
  }
})

test_that("what R itself passes to a method is accepted", {
  fit <- ridge_fit(mpg ~ wt + hp, mtcars, lambda = 0)
  reference <- lm(mpg ~ wt + hp, mtcars)
  expect_identical(nobs(fit, use.fallback = TRUE), 32L)
  expect_identical(deparse(as.formula(fit)), "mpg ~ wt + hp")
  expect_identical(data.frame(fit, stringsAsFactors = TRUE)$term, factor(names(coef(fit))))
  expect_identical(rownames(as.data.frame(fit, letters[1:3])), letters[1:3])
  expect_equal(AIC(fit, reference, k = 3), `rownames<-`(AIC(reference, fit, k = 3), c("fit", "reference")))
  expect_output(print(list(summary(fit)), quote = FALSE, right = TRUE), "Coefficients")
  expect_no_match(capture_output(print(summary(fit), signif.stars = FALSE)), "Signif")
})

test_that("an argument that would have no effect is refused by name", {
  cv <- cv_ridge(cars_x, cars_y, foldid = cars_folds)
  expect_refused(predict(cv, interval = "jackknife", weights = 2), "`weights` goes only with")
  expect_refused(predict(cv, level = 95), "`level` must be between")
  expect_refused(predict(cv, type = "coefficients", se.fit = TRUE), "cannot use `se.fit`")
  expect_refused(predict(cv, se.fit = TRUE, drop = FALSE), "`drop` must be TRUE")
  expect_refused(summary(cv$fit, level = 0.9), "`level`.*needs `s`")
  expect_refused(summary(ridge_fit(cars_x, cars_y, lambda = 1, alpha = 1), level = 0.9), "no intervals for `level`")
  expect_refused(tidy(cv, exponentiate = TRUE), "error curve, which cannot use `exponentiate`")
  expect_refused(augment(cv, newdata = cars_x, type.residuals = "pearson"), "`type.residuals`")
  expect_refused(augment(cv, type.predict = "coefficients"), "`type.predict` must be one of")
  expect_refused(plot(cv, label = 2), "cannot use `label`")
  expect_refused(plot(cv, "path", beta = 1:3, sigma = 1), "cannot use `beta`, `sigma`")
  expect_refused(plot(cv, "coef", xvar = "df"), "cannot use `xvar`")
  expect_warning(ridge_fit(cars_x, cars_y, lambda = 5, nlambda = 20), "`nlambda`.*no effect beside `lambda`")
  expect_warning(ridge_fit(cars_x, cars_y, df = 1:2, lambda.min.ratio = 0.1), "`lambda.min.ratio`.*beside `df`")
  expect_refused(ridge_fit(cars_x, cars_y, contrasts = list(wt = "contr.sum")), "`wt`, not a factor")
})
