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
  expect_close(risk$value[risk$part == "Mean squared error"][50L], ridge_moments(cv, cv$lambda[50L])$mse)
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
  expect_identical(nrow(layer_of(built(path, "coef", s = 2), "GeomCol")), sum(coef(path, s = 2)[-1L] != 0))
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
