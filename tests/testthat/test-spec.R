test_that("glmnet's scale gives known values", {
  expect_digits(coef(ridge_fit(cars_x, cars_y, lambda = 0.926879618, alpha = 0)), cars_at_5)
  path <- ridge_fit(cars_x, cars_y, lambda.scale = "glmnet")
  expect_digits(coef(path, s = c(0.01, 0.1))["wt", ], c(-3.76929723, -3.52823683))
  expect_identical(ridge_fit(cars_x, cars_y, alpha = 0, lambda.scale = "textbook")$lambda.scale, "textbook")
})

test_that("on glmnet's scale, cross-validation equals converged cv.glmnet", {
  data <- simulate(60L, 8L, noise = 4)
  x <- data$x + 1
  lambda <- 10^seq(2, -2, length.out = 25L)
  variants <- list(
    list(), list(weights = rep(1:3, 20L)), list(standardize = FALSE), list(intercept = FALSE),
    list(offset = x[, 1L]^2), list(penalty.factor = c(0, Inf, 1:6)), list(type.measure = "mae"),
    list(nfolds = 30L)
  )
  for (variant in variants) {
    arguments <- c(list(x, data$y, lambda = lambda), variant)
    ours <- withr::with_seed(2, suppressWarnings(do.call(cv_ridge, c(arguments, alpha = 0))))
    theirs <- withr::with_seed(2, suppressWarnings(do.call(converged, c(glmnet::cv.glmnet, arguments))))
    expect_close(ours$cvm, theirs$cvm, 1e-6)
    expect_close(ours$cvsd, theirs$cvsd, 1e-6)
    expect_close(c(ours$lambda.min, ours$lambda.1se), c(theirs$lambda.min, theirs$lambda.1se), 1e-12)
    expect_close(coef(ours$glmnet.fit), as.matrix(coef(theirs$glmnet.fit)), 1e-6)
  }
})

test_that("penalty factors are matched by column or by term", {
  by_position <- ridge_fit(mpg ~ wt + factor(cyl), mtcars, penalty.factor = c(1, 0, 0))
  expect_identical(
    ridge_fit(mpg ~ wt + factor(cyl), mtcars, penalty.factor = c("factor(cyl)" = 0))$beta, by_position$beta
  )
  expect_identical(
    ridge_fit(cars_x, cars_y, penalty.factor = c(disp = 3, wt = 2))$beta,
    ridge_fit(cars_x, cars_y, penalty.factor = c(2, 1, 3))$beta
  )
})

test_that("bad arguments are refused by name", {
  fit <- function(...) ridge_fit(cars_x, cars_y, ...)
  expect_refused(fit(lamda = 1), "`lamda` is not an argument.*Did you mean `lambda`")
  expect_refused(fit(standardise = FALSE), "Did you mean `standardize`")
  expect_refused(fit("gaussian", 1, 2), "unnamed")
  expect_refused(fit(lambda = c(1, -2)), "`lambda` must be finite and not negative, but element 2 is -2")
  expect_refused(fit(lambda = NA_real_), "element 1 is NA")
  expect_refused(fit(lambda = "1"), "numeric vector")
  expect_refused(fit(lambda = 1, df = 1), "not both")
  expect_refused(fit(alpha = 2), "between 0 and 1")
  expect_refused(fit(family = "normal"), "`family` must be")
  expect_refused(fit(weights = -cars_weights), "`weights` must be finite and not negative")
  expect_refused(fit(weights = 0 * cars_weights), "all be zero")
  expect_refused(fit(weights = 1:3), "each of the 32 rows, not 3")
  expect_refused(fit(offset = c(Inf, cars_y[-1L])), "`offset` must be finite")
  expect_refused(fit(penalty.factor = 1:2), "each of the 3 columns")
  expect_refused(fit(penalty.factor = c("100%s" = 1)), "`100%s`, not a column")
  expect_refused(fit(intercept = NA), "TRUE or FALSE, not NA")
  expect_refused(fit(nlambda = 0.5), "whole number")
  expect_refused(fit(nlambda = 1e9), "at most")
  expect_refused(fit(threads = 0), "`threads`")
  expect_refused(fit(subset = 1:3), "need a formula")
  expect_refused(ridge_fit(cars_x), "Give either")
})

test_that("a bad argument is refused before a source is read", {
  unread <- function(reset) stop("The source was read.")
  expect_refused(ridge_fit(y ~ x, unread, "multinomial"), "cannot be fitted as")
  expect_refused(ridge_fit(y ~ x, unread, "poisson", alpha = 1), "`alpha > 0`", "needs_rows")
  expect_refused(ridge_fit(y ~ x, unread, threads = 0), "`threads`")
  expect_refused(ridge_fit(y ~ x, unread, penalty.factor = -1), "`penalty.factor`")
  expect_refused(cv_ridge(y ~ x, unread, nfolds = 1), "`nfolds`")
  expect_refused(cv_ridge(y ~ x, unread, method = "loo"), "needs rows", "needs_rows")
})

test_that("each argument is evaluated once, and weights before folds", {
  evaluated <- character()
  note <- function(name, value) {
    evaluated <<- c(evaluated, name)
    value
  }
  cv_ridge(note("x", cars_x), cars_y, foldid = note("foldid", cars_folds), weights = note("weights", cars_weights))
  expect_identical(evaluated, c("x", "weights", "foldid"))
})
