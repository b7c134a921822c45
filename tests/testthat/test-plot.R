built <- function(...) ggplot2::ggplot_build(ggplot2::autoplot(...))

layer_of <- function(built, geom) {
  built$data[[max(which(vapply(built$plot$layers, function(layer) inherits(layer$geom, geom), NA)))]]
}

test_that("every plot draws without a warning, and plot() returns it invisibly", {
  withr::local_pdf(NULL)
  path <- ridge_fit(mpg ~ ., mtcars)
  cv <- cv_ridge(mpg ~ ., mtcars, method = "loo")
  calls <- alist(
    plot(path), plot(path, xvar = "df", label = "wt"), plot(path, xvar = "norm", label = FALSE, s = 2),
    plot(path, "coef", s = 0), plot(path, "risk"), plot(path, "residuals", s = 1), plot(cv),
    plot(cv, xvar = "df"), plot(cv, "path"), plot(cv, "coef"), plot(update(cv, method = "reml")),
    plot(ridge_fit(mpg ~ wt, mtcars, lambda = 1)), plot(ridge_fit(mpg ~ wt, mtcars, lambda = 0:3)),
    plot(ridge_fit(wide_noise$x, wide_noise$y, lambda = 1)), plot(ridge_collinearity(mtcars)),
    plot(cv_ridge(cars_x, rep(1, 32L))), plot(ridge_fit(cars_x, rep(1, 32L)))
  )
  for (call in calls) {
    expect_silent(result <- withVisible(eval(call)))
    expect_false(result$visible)
    expect_s3_class(result$value + ggplot2::labs(title = "A title") + ggplot2::theme_bw(), "ggplot")
  }
})

test_that("the path labels its largest slopes, and bounds the lines it draws", {
  data <- simulate(20L, 2000L)
  fit <- ridge_fit(data$x, data$y)
  plot <- built(fit, label = 3)
  largest <- names(sort(-abs(fit$beta[, 100L] * apply(data$x, 2L, sd))))[1:3]
  expect_identical(trimws(layer_of(plot, "GeomText")$label), largest)
  expect_identical(nrow(plot$plot$data), 500L * 100L)
})

test_that("bars show the intervals, and mark what is not significant", {
  fit <- ridge_fit(fat ~ V11 + V22 + V33 + V44 + V87 + V12 + V17 + V35, tecator[tecator_train, ], lambda = 0)
  bars <- ggplot2::autoplot(fit)$data
  expect_identical(bars$term[bars$verdict == "Not significant"], c("V22", "V87"))
  expect_close(cbind(bars$lower, bars$upper), confint(fit)[-1L, ])
})

test_that("the curve marks both choices, and the risk is that of ridge_moments()", {
  cv <- cv_ridge(cars_x, cars_y, foldid = cars_folds)
  expect_close(10^layer_of(built(cv), "GeomVline")$xintercept, c(cv$lambda.min, cv$lambda.1se))
  expect_close(10^layer_of(built(cv, s = 3), "GeomVline")$xintercept, 3)
  risk <- ggplot2::autoplot(cv$fit, "risk")$data
  risk <- risk[risk$part == "Mean squared error", ]
  expect_close(risk$value[5L], ridge_moments(cv, risk$x[5L])$mse)
})

test_that("many residuals are counted in cells", {
  data <- simulate(30000L, 2L)
  plot <- ggplot2::autoplot(ridge_fit(data$x, data$y, lambda = 1), "residuals")
  expect_identical(sum(plot$layers[[1L]]$data$rows), 30000L)
})

test_that("a steep error curve gets a logarithmic axis, though its band reaches below zero", {
  cv <- withr::with_seed(1, cv_ridge(round(brain) ~ body + I(body^2), MASS::mammals, "poisson"))
  cv$cvlo[1L] <- -1
  expect_silent(line <- ggplot2::layer_data(ggplot2::autoplot(cv), 2L))
  expect_close(sort(line$y), sort(log10(cv$cvm)))
})

test_that("a lasso path numbers its variables as they enter, and every alpha gets its curve", {
  withr::local_pdf(NULL)
  path <- ridge_fit(mpg ~ ., mtcars, alpha = 1)
  labels <- trimws(layer_of(built(path), "GeomText")$label)
  entries <- apply(path$beta != 0, 1L, which.max)
  expect_identical(sub(" .*", "", labels), paste0(1:10, "."))
  expect_false(is.unsorted(entries[sub(".* ", "", labels)]))
  cv <- cv_ridge(mpg ~ ., mtcars, alpha = c(0, 0.5, 1), foldid = cars_folds)
  expect_identical(length(unique(layer_of(built(cv), "GeomLine")$group)), 3L)
  expect_identical(nrow(layer_of(built(path, "coef", s = 2), "GeomPoint")), sum(coef(path, s = 2)[-1L] != 0))
  classes <- cv_ridge(Species ~ ., iris, "multinomial", alpha = 1, nfolds = 3L)
  calls <- alist(
    plot(path, xvar = "df"), plot(path, xvar = "norm", label = "wt"), plot(path, "coef", s = 100),
    plot(cv, xvar = "df"), plot(path, "residuals", s = 1),
    plot(classes), plot(classes, "path"), plot(classes, "coef"),
    plot(ridge_fit(cars_x, rep(1, 32L), alpha = 1)), plot(ridge_fit(cars_x, cars_y, upper.limits = 0))
  )
  for (call in calls) expect_silent(eval(call))
})

test_that("each alpha's error bar stays on a logarithmic axis", {
  cv <- cv_ridge(fat ~ ., tecator, alpha = c(0, 1), foldid = rep_len(1:5, 215L))
  cv$alphas$cvlo[cv$alphas$is.min] <- -1
  expect_equal(layer_of(built(cv), "GeomPointrange")$ymin, rep(log10(min(cv$cvm) / 4), 2L))
})

test_that("a spectrum's coefficients are a curve with a band, in the columns' order", {
  fit <- ridge_fit(fat ~ ., tecator, lambda = 0.01)
  plot <- built(fit)
  expect_close(unlist(layer_of(plot, "GeomLine")[c("x", "y")]), c(1:100, coef(fit)[-1L]))
  expect_close(layer_of(plot, "GeomRibbon")$ymin, confint(fit)[-1L, 1L])
  expect_identical(nrow(layer_of(built(fit, style = "points"), "GeomPoint")), 30L)
  data <- simulate(50L, 40L)
  expect_identical(nrow(layer_of(built(ridge_fit(data$x, data$y, lambda = 1)), "GeomPoint")), 30L)
})

test_that("points are standardised, and ratios are a forest plot", {
  fit <- ridge_fit(cars_x, cars_y, lambda = 1)
  expect_close(layer_of(built(fit), "GeomPoint")$x, coef(fit, standardized = TRUE)[-1L])
  fit <- ridge_fit(vs ~ wt + factor(am), mtcars, "binomial", lambda = 1)
  expect_close(10^layer_of(built(fit), "GeomPoint")$x, exp(c(coef(fit, standardized = TRUE)[2L], coef(fit)[3L])))
})

test_that("a cross-validation's path labels what is largest at its penalty, each in its own colour", {
  cv <- cv_ridge(fat ~ ., tecator, method = "loo")
  labels <- layer_of(built(cv, "path", label = 15), "GeomText")
  expect_identical(trimws(labels$label), names(sort(-abs(coef(cv, standardized = TRUE)[-1L])))[1:15])
  expect_identical(anyDuplicated(labels$colour), 0L)
})

test_that("a fit that can interpolate is plotted with held-out residuals", {
  data <- simulate(20L, 50L)
  settings <- list(lambda = 1e-3, standardize = FALSE)
  without <- function(rows, ...) {
    predict(do.call(ridge_fit, c(list(data$x[-rows, ], data$y[-rows], ...), settings)), data$x[rows, , drop = FALSE])
  }
  points <- ggplot2::autoplot(do.call(ridge_fit, c(list(data$x, data$y), settings)), "residuals")$data
  expect_close(points$residual, data$y - vapply(1:20, without, 0))
  points <- ggplot2::autoplot(do.call(ridge_fit, c(list(data$x, data$y, alpha = 0.5), settings)), "residuals")$data
  fold <- which((rank(findInterval(data$y, quantile(data$y, 1:3 / 4)), ties.method = "first") - 1L) %% 10L == 0L)
  expect_close(points$fitted[fold], without(fold, alpha = 0.5), 1e-6)
})

test_that("titles can be given, axes have one format, and the correlations can keep their order", {
  plot <- ggplot2::autoplot(ridge_fit(cars_x, cars_y), main = "A", xlab = quote(beta), ylab = "C")
  expect_identical(unclass(plot$labels)[c("title", "x", "y")], list(title = "A", x = quote(beta), y = "C"))
  expect_error(ggplot2::autoplot(ridge_fit(cars_x, cars_y), main = 1), "`main`", class = "exactridge_error_argument")
  expect_identical(axis_labels(10^(3:5)), c("1,000", "10,000", "100,000"))
  expect_identical(axis_labels(c(1e3, 1e8)), as.expression(list(quote(10^3), quote(10^8))))
  map <- built(ridge_collinearity(mtcars), cluster = FALSE)
  expect_identical(as.character(map$layout$panel_params[[1L]]$x$get_labels()), names(mtcars)[-11L])
})
