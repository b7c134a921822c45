cars_lasso <- ridge_fit(mpg ~ ., mtcars, alpha = 1)

test_that("several values of alpha are scored on the same folds, and the best is returned", {
  for (case in list(list("gaussian", cars_y, "mse"), list("binomial", mtcars$vs, "auc"))) {
    run <- function(alpha) {
      withr::local_seed(1)
      cv_ridge(cars_x, case[[2L]], case[[1L]], alpha = alpha, nfolds = 4L, type.measure = case[[3L]])
    }
    together <- run(c(0, 0.5, 1))
    alone <- lapply(c(0, 0.5, 1), run)
    for (cv in alone) expect_identical(together$alphas$cvm[together$alphas$alpha == cv$alpha], cv$cvm)
    best <- alone[[which.min(vapply(alone, function(cv) min(if (case[[3L]] == "auc") -cv$cvm else cv$cvm), 0))]]
    expect_identical(together[c("alpha", "lambda.min", "nzero")], best[c("alpha", "lambda.min", "nzero")])
    expect_identical(coef(together, s = 0.05), coef(best, s = 0.05))
    expect_identical(together$fit$call$alpha, best$alpha)
  }
})

test_that("the search finds the least error below the path, and a costly one names where it ended", {
  withr::local_seed(1)
  # The signal is the small difference between two columns, which enter only at a tiny penalty.
  x <- matrix(rnorm(1200L), 120L)
  x[, 2L] <- x[, 1L] + 1e-5 * x[, 2L]
  y <- 1e5 * (x[, 2L] - x[, 1L]) + x[, 3L] + 0.3 * rnorm(120L)
  cv <- cv_ridge(x, y, alpha = 1, foldid = rep_len(1:5, 120L))
  grid <- suppressWarnings(cv_ridge(x, y, alpha = 1, foldid = rep_len(1:5, 120L), lambda = 10^seq(0, -11, by = -0.02)))
  expect_lte(min(cv$cvm), 1.001 * min(grid$cvm))
  expect_lt(min(cv$cvm), 0.2)
  x <- matrix(rnorm(400L * 600L), 400L)
  cv <- cv_ridge(x, x[, 1L] + rnorm(400L), alpha = 1)
  expect_identical(cv$search.end, "budget")
  expect_output(print(cv), sprintf("below %.3g were not searched", min(cv$lambda)), fixed = TRUE)
  expect_lte(3 * min(cv$lambda), cv$lambda.min)
})

test_that("rare classes and unpenalised separation are left out of a fold, and counted", {
  y <- factor(c("rare", rep_len(c("a", "b"), 31L)))
  cv <- cv_ridge(cars_x, y, "multinomial", alpha = 1, foldid = rep(1:4, each = 8L))
  expect_identical(cv$left.out[["rows"]], 1)
  x <- cbind(cars_x, flag = c(1, 1, 1, numeric(29L)))
  cv <- cv_ridge(x, mtcars$vs, "binomial", alpha = 1, penalty.factor = c(flag = 0), foldid = cars_folds)
  expect_identical(cv$left.out[["folds"]], 1)
})

test_that("the selected variables are counted and listed", {
  is_used <- cars_lasso$beta != 0
  expect_equal(cars_lasso$nzero, colSums(is_used), ignore_attr = TRUE)
  expect_identical(predict(cars_lasso, type = "nonzero")$s20, which(is_used[, 21L]))
  selected <- names(predict(cars_lasso, s = 1, type = "nonzero"))
  expect_identical(selected, c("cyl", "hp", "wt"))
  expect_identical(summary(cars_lasso, s = 1)$selected, selected)
  expect_identical(tidy(cars_lasso, s = 1)$term, c("(Intercept)", selected))
  expect_identical(tidy(cars_lasso, s = 1, return_zeros = TRUE)$estimate, unname(coef(cars_lasso, s = 1)))
  expect_identical(glance(cars_lasso, s = 1)$nzero, 3L)
  expect_identical(ridge_fit(cars_x, cars_y, exclude = "hp", lambda = 1)$nzero, 2L)
})

test_that("the likelihood counts the free slopes, and what rests on linearity is refused", {
  rss <- sum(residuals(cars_lasso, s = 1)^2)
  expect_close(deviance(cars_lasso, s = 1), rss)
  expect_close(AIC(cars_lasso, s = 1), 32 * (log(2 * pi * rss / 32) + 1) + 2 * 5)
  expect_named(augment(cars_lasso, mtcars["mpg"], s = 1), c("mpg", ".fitted", ".resid"))
  expect_close(ridge_convert(cars_lasso, 1), 32)
  textbook <- ridge_fit(mpg ~ ., mtcars, lambda = 32, alpha = 1, lambda.scale = "textbook")
  expect_close(coef(textbook), coef(cars_lasso, s = 1))
  calls <- alist(
    vcov(textbook), confint(textbook), sigma(textbook), hatvalues(textbook), predict(textbook, se.fit = TRUE),
    ridge_vif(textbook), ridge_moments(textbook), ridge_criteria(textbook), tidy(textbook, conf.int = TRUE),
    plot(cars_lasso, "risk"), ridge_convert(textbook, 2, "df")
  )
  for (call in calls) expect_refused(eval(call), "only for ridge without bounds", "unavailable")
  expect_refused(ridge_convert(update(cars_lasso, alpha = 0.5), 1), "no penalty converts", "unavailable")
})

test_that("glmnet's other arguments work, or have nothing to do", {
  fit <- function(...) coef(ridge_fit(cars_x, cars_y, lambda = 0.5, alpha = 1, ...))
  expect_identical(fit(thresh = 1, maxit = 1, control = list(), parallel = TRUE, trace.it = 1), fit())
  expect_identical(fit(exclude = 1), fit(penalty.factor = c(Inf, 1, 1)))
  expect_refused(fit(treshold = 1), "`treshold` is not an argument")
  expect_refused(coef(cars_lasso, s = 1, x = cars_x), "`x` is not an argument")
  expect_refused(coef(cars_lasso, s = 1, exact = TRUE, y = 1:3), "the data that were fitted")
  cox <- function(...) coef(ridge_fit(survival::Surv(round(mpg), vs) ~ wt + hp, mtcars, "cox", 0.01, alpha = 1, ...))
  expect_identical(cox(cox.ties = "breslow"), cox(ties = "breslow"))
  expect_false(identical(cox(cox.ties = "breslow"), cox()))
})

test_that("a glmnet analysis of baseball salaries runs with only the two functions renamed", {
  skip_if_not_installed("glmnet")
  skip_if_not_installed("ISLR2")
  players <- na.omit(ISLR2::Hitters)
  x <- model.matrix(Salary ~ ., players)[, -1L]
  y <- players$Salary
  half <- withr::with_seed(1, sample(nrow(x), nrow(x) %/% 2L))
  withr::local_pdf(NULL)
  analysis <- quote({
    grid <- 10^seq(10, -2, length.out = 100L)
    trained <- glmnet(x[half, ], y[half], alpha = alpha, lambda = grid, thresh = 1e-22, maxit = 1e8)
    plot(trained)
    test_error <- function(s, ...) mean((predict(trained, s = s, newx = x[-half, ], ...) - y[-half])^2)
    cv <- withr::with_seed(1, cv.glmnet(x[half, ], y[half], alpha = alpha))
    plot(cv)
    slopes <- predict(trained, type = "coefficients", s = grid[78L])[1:20, ]
    list(
      exact = c(
        dim(coef(trained)), trained$lambda[50L], coef(trained)[, 70L], slopes[slopes != 0], test_error(grid[75L])
      ),
      least_squares = c(
        test_error(0, exact = TRUE, x = x[half, ], y = y[half]),
        predict(trained, s = 0, exact = TRUE, type = "coefficients", x = x[half, ], y = y[half])[1:20, ]
      ),
      cv = min(cv$cvm), tuned = test_error(cv$lambda.min)
    )
  })
  run_with <- function(functions) eval(do.call(substitute, list(analysis, c(functions, alpha = alpha))))
  reference <- lm(y ~ x, subset = half)
  for (alpha in 0:1) {
    ours <- run_with(alist(glmnet = ridge_fit, cv.glmnet = cv_ridge))
    theirs <- suppressWarnings(run_with(alist(glmnet = glmnet::glmnet, cv.glmnet = glmnet::cv.glmnet)))
    expect_identical(names(ours$exact), names(theirs$exact))
    expect_lte(max(abs(ours$exact - theirs$exact) / pmax(abs(theirs$exact), 1)), 1e-6)
    expect_close(ours$least_squares, c(mean((cbind(1, x[-half, ]) %*% coef(reference) - y[-half])^2), coef(reference)))
    expect_lte(ours$cv, 1.001 * theirs$cv)
    expect_lt(ours$tuned, var(y[-half]))
  }
})

test_that("the search reaches columns that are penalised far harder than the rest", {
  folds <- rep_len(1:5, 506L)
  x <- as.matrix(MASS::Boston[-14L])
  x[, "tax"] <- 1e6 * x[, "tax"]
  cases <- list(list(outer(x[, "lstat"], 1:6, `^`), MASS::Boston$medv), list(x, MASS::Boston$medv > 22, "binomial"))
  for (case in cases) {
    best <- function(...) min(do.call(cv_ridge, c(case, list(alpha = 1, standardize = FALSE, foldid = folds, ...)))$cvm)
    expect_lte(best(), 1.001 * suppressWarnings(best(lambda = 10^seq(4, -6, by = -0.05))))
  }
})

test_that("`dfmax` and limits that exclude zero are reported as what they are", {
  expect_identical(update(cars_lasso, control = list(dfmax = 3))$lambda, update(cars_lasso, dfmax = 3)$lambda)
  expect_refused(update(cars_lasso, control = list(pmax = 3)), "`pmax`")
  expect_refused(update(cars_lasso, dfmax = 1, lambda = 0.1), "already gives")
  expect_refused(cv_ridge(cars_x, cars_y, alpha = 0:1, dfmax = 2), "ridge sets none to zero")
  expect_warning(cv_ridge(mpg ~ ., mtcars, alpha = 1, dfmax = 2, foldid = cars_folds), "`dfmax` ended the path")
  cv <- cv_ridge(cars_x, cars_y, alpha = 1, lower.limits = 1, foldid = cars_folds)
  expect_output(print(cv), "Nothing beats the null model")
  classes <- ridge_fit(Species ~ ., iris, "multinomial", 0.05, alpha = 1)
  expect_identical(predict(classes, type = "nonzero"), lapply(classes$beta, function(slopes) which(slopes[, 1L] != 0)))
})
