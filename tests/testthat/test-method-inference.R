holes <- transform(mtcars, wt = replace(wt, 4L, NA), w = replace(cars_weights, 9L, 0), cyl = factor(cyl))

test_that("without a penalty every generic equals lm's", {
  calls <- list(
    quote(lm(mpg ~ wt + hp + cyl, holes)),
    quote(lm(mpg ~ wt + hp + cyl, holes, na.action = na.exclude, weights = w)),
    quote(lm(mpg ~ 0 + wt + hp, holes, weights = carb, na.action = na.exclude))
  )
  generics <- c(
    coef, vcov, confint, sigma, logLik, AIC, BIC, deviance, nobs, df.residual, hatvalues, weights,
    fitted, residuals, function(fit) residuals(fit, type = "pearson"),
    function(fit) confint(fit, "hp", level = 0.8),
    function(fit) predict(fit, holes[1:5, ], se.fit = TRUE, interval = "confidence"),
    function(fit) predict(fit, holes[1:3, ], interval = "prediction", level = 0.9, weights = 2),
    function(fit) summary(fit)[c("coefficients", "sigma", "df", "r.squared", "adj.r.squared", "fstatistic")],
    function(fit) sort(rstandard(fit)), function(fit) sort(cooks.distance(fit))
  )
  for (call in calls) {
    ours <- eval(as.call(c(quote(ridge_fit), as.list(call)[-1L], lambda = 0)))
    theirs <- eval(call)
    for (generic in generics) expect_equal(generic(ours), generic(theirs), tolerance = 1e-10)
  }
})

test_that("the printed summary reads as lm's", {
  body <- function(fit) {
    lines <- utils::capture.output(summary(fit))
    lines[seq(grep("Residuals:", lines), length(lines))]
  }
  expect_identical(body(ridge_fit(mpg ~ wt + cyl, holes, lambda = 0)), body(lm(mpg ~ wt + cyl, holes)))
  eight <- summary(ridge_fit(fat ~ V11 + V22 + V33 + V44 + V87 + V12 + V17 + V35, tecator[tecator_train, ], lambda = 0))
  expect_digits(eight$coefficients["V11", 1:2], c(-12007.838, 2392.001), 7L)
  expect_digits(c(eight$sigma, eight$r.squared, eight$fstatistic[[1L]]), c(2.607, 0.9575, 397.2), 4L)
})

test_that("with a penalty, inference follows its definitions on tall and wide data", {
  errors <- function(...) sqrt(diag(vcov(ridge_fit(cars_x, cars_y), s = 5, ...)))
  expect_digits(errors(), c(1.66906175, 0.719071108, 0.00901041908, 0.00639604621))
  expect_digits(errors(type = "sampling"), c(1.43666416, 0.507052188, 0.00725398936, 0.00399135709))
  for (shape in list(c(30L, 5L), c(12L, 25L), c(2000L, 60L), c(200L, 600L))) {
    for (free in 0:1 * 2L) {
      data <- simulate(shape[1L], shape[2L])
      x <- data$x * 3 + 1
      weights <- rep_len(1:3, shape[1L])
      factors <- replace(rep_len(c(1, 4), shape[2L]), seq_len(free), 0)
      fit <- ridge_fit(x, data$y, lambda = 7, weights = weights, penalty.factor = factors)
      oracle <- oracle_inference(x, data$y, 7, weights, factors)
      is_wide <- shape[2L] > shape[1L]
      df <- if (is_wide) shape[1L] - 1 - free else oracle$df_residual
      variance <- (oracle$rss + is_wide * oracle$penalty) / df
      expect_close(c(df.residual(fit), sigma(fit)^2, deviance(fit)) / c(df, variance, oracle$rss), c(1, 1, 1))
      expect_close(vcov(fit, type = "sampling"), variance * oracle$inverse %*% oracle$cross %*% oracle$inverse)
      expect_close(vcov(fit), variance * oracle$inverse)
      expect_close(confint(fit)[, 2L] - coef(fit), qt(0.975, df) * sqrt(variance * diag(oracle$inverse)))
      expect_close(hatvalues(fit), oracle$hat)
      expect_close(attr(logLik(fit), "df"), sum(oracle$hat) + 1)
      new <- cbind(1, x[1:3, ]^2)
      expect_close(predict(fit, new[, -1L], se.fit = TRUE)$se.fit^2, variance * rowSums(new %*% oracle$inverse * new))
    }
  }
})

test_that("every standard error is that of the intervals, in every family", {
  fits <- list(
    cv_ridge(fat ~ ., tecator, foldid = rep_len(1:10, 215L)), ridge_fit(wide_noise$x, wide_noise$y, lambda = 3),
    ridge_fit(cars_x, mtcars$am, "binomial", 2), ridge_fit(cars_x, mtcars$carb, "poisson", 2),
    ridge_fit(cars_x, survival::Surv(cars_y, mtcars$am), "cox", 2)
  )
  for (fit in fits) {
    table <- tidy(fit, s = summary(fit)$lambda, conf.int = TRUE)
    quantile <- qt(0.975, if (fit_of(fit)$settings$family == "gaussian") df.residual(fit) else Inf)
    expect_close(table$conf.high - table$estimate, quantile * table$std.error)
    expect_close(sqrt(diag(vcov(fit))), table$std.error)
    expect_close(summary(fit)$coefficients[, "Std. Error"], table$std.error)
  }
  skip_if_not_installed("lmtest")
  for (fit in fits) {
    limits <- confint(fit)
    expect_close(lmtest::coefci(fit), limits)
    expect_identical(lmtest::coeftest(fit)[, 4L] < 0.05, limits[, 1L] * limits[, 2L] > 0)
  }
  expect_refused(lmtest::coeftest(fits[[1L]], s = 1), "`s` is not an argument")
})

test_that("the covariance and the adjusted R-squared are mgcv's", {
  skip_if_not_installed("mgcv")
  gam <- function(y, family) {
    mgcv::gam(y ~ cars_x, family, paraPen = list(cars_x = list(diag(3L), sp = 5)), control = list(epsilon = 1e-12))
  }
  counts <- ridge_fit(cars_x, mtcars$carb, "poisson", 5, standardize = FALSE)
  expect_close(vcov(counts), gam(mtcars$carb, poisson)$Vp, 1e-6)
  ours <- ridge_fit(cars_x, cars_y, lambda = 5, standardize = FALSE)
  theirs <- gam(cars_y, gaussian)
  expect_close(vcov(ours) / sigma(ours)^2, theirs$Vp / theirs$sig2)
  expect_close(summary(ours)$adj.r.squared, summary(theirs)$r.sq)
})

test_that("a penalised summary has no p-values, and a path's summary describes the path", {
  path <- ridge_fit(cars_x, cars_y)
  result <- summary(path, s = 5)
  expect_identical(colnames(result$coefficients), c("Estimate", "Std. Error"))
  expect_identical(result$conf.int, confint(path, s = 5))
  expect_digits(result$loo, 7.81220946)
  expect_output(print(result), "No p-values")
  expect_identical(summary(path)$path$df, path$df)
  expect_output(print(summary(path)), "10 of the path's 100 penalties")
  expect_refused(vcov(path), "one penalty, not 100")
})

test_that("what least squares cannot estimate is NA", {
  x <- cbind(cars_x, twin = cars_x[, "wt"], flat = 1)
  for (factors in list(rep(1, 5L), c(0, 1, 1, 0, 1))) {
    fit <- suppressMessages(ridge_fit(x, cars_y, lambda = 0, penalty.factor = factors))
    table <- summary(fit)$coefficients
    expect_identical(names(which(is.na(table[, 4L]))), c("wt", "twin", "flat"))
    expect_close(table[c(1L, 3:4), ], summary(lm(cars_y ~ cars_x))$coefficients[c(1L, 3:4), ])
    errors <- predict(fit, rbind(x[1L, ], x[1L, ] + c(1, 0, 0, 0, 0)), se.fit = TRUE)$se.fit
    expect_identical(is.na(errors), c(FALSE, TRUE))
  }
  wide <- ridge_fit(wide_noise$x, wide_noise$y)
  expect_refused(confint(wide, s = 0), "no intervals", "unavailable")
})

test_that("the jackknife+ equals brute force, and covers", {
  for (p in c(4L, 50L)) {
    data <- simulate(42L, p)
    x <- data$x[1:39, ]
    y <- data$y[1:39]
    weights <- rep(1:3, 13L)
    scale <- oracle_scales(x, weights, TRUE, TRUE)$scale
    refits <- sapply(1:39, function(i) oracle_ridge(x[-i, ], y[-i], 3, weights[-i], scale = scale))
    errors <- abs(y - colSums(t(cbind(1, x)) * refits))
    new <- t(cbind(1, data$x[40:42, ]) %*% refits)
    expected <- cbind(apply(new - errors, 2L, sort)[4L, ], apply(new + errors, 2L, sort)[36L, ])
    fit <- ridge_fit(x, y, lambda = 3, weights = weights)
    expect_close(predict(fit, data$x[40:42, ], interval = "jackknife", level = 0.9)[, -1L], expected)
  }
  coverage <- vapply(1:100, function(seed) {
    data <- simulate(90L, 30L, seed = seed)
    y <- data$y + withr::with_seed(seed + 1000L, rt(90L, 2))
    limits <- predict(
      ridge_fit(data$x[1:40, ], y[1:40], lambda = 2), data$x[-(1:40), ], interval = "jackknife", level = 0.9
    )
    mean(limits[, "lwr"] <= y[-(1:40)] & y[-(1:40)] <= limits[, "upr"])
  }, 0)
  expect_lt(abs(mean(coverage) - 0.9), 0.03)
})
