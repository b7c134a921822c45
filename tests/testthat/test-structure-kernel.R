skip_if_not_installed("BGLR")
skip_if_not_installed("rrBLUP")

wheat <- local({
  utils::data("wheat", package = "BGLR", envir = environment())
  markers <- `rownames<-`(scale(wheat.X), rownames(wheat.Y))
  list(y = wheat.Y, markers = markers, pedigree = wheat.A, genomic = tcrossprod(markers) / ncol(markers))
})

test_that("REML on wheat gives rrBLUP's variances and predictions, for lines without a yield too", {
  data <- data.frame(yield = replace(wheat$y[, 1L], seq(1L, 599L, by = 6L), NA))
  for (kernel in wheat[c("pedigree", "genomic")]) {
    expected <- rrBLUP::mixed.solve(data$yield, K = kernel, SE = TRUE)
    cv <- cv_ridge(yield ~ 1, data, kernel = kernel, method = "reml")
    expect_close(cv$variance$variance, c(expected$Vu, expected$Ve), 1e-4)
    expect_close(predict(cv, data, type = "kernel"), expected$u, 1e-4)
    exact <- expected$Ve / expected$Vu
    expect_close(predict(cv, s = exact, newkernel = kernel), expected$u + drop(expected$beta))
    genetic <- expected$Vu * mean(diag(kernel)[!is.na(data$yield)])
    expect_close(cv$variance$share[1L], genetic / (genetic + expected$Ve), 1e-4)
  }
  expect_close(c(coef(cv), sqrt(vcov(cv))), c(expected$beta, expected$beta.SE), 0.02)
})

test_that("REML on mice gives rrBLUP's fixed effects, with a singular kernel", {
  utils::data("mice", package = "BGLR", envir = environment())
  rows <- seq(1L, 1814L, by = 3L)
  data <- mice.pheno[rows, ]
  kernel <- tcrossprod(scale(mice.X[, seq(1L, 10346L, by = 40L)], scale = FALSE)) / 100
  fixed <- model.matrix(~ GENDER + CageDensity, data)
  expected <- rrBLUP::mixed.solve(data$Obesity.BMI, K = kernel[rows, rows], X = fixed, SE = TRUE)
  rownames(data) <- NULL
  cv <- cv_ridge(Obesity.BMI ~ GENDER + CageDensity, data, kernel = kernel, method = "reml")
  expect_close(cv$variance$variance, c(expected$Vu, expected$Ve), 1e-4)
  exact <- expected$Ve / expected$Vu
  expect_close(coef(cv, s = exact), expected$beta)
  expect_close(sqrt(diag(vcov(cv, s = exact)) * expected$Ve) / sigma(cv, s = exact), expected$beta.SE)
})

test_that("a linear kernel is ridge on its columns, in every family and method", {
  for (family in every_family) {
    case <- simulate_any(family, 70L, 12L)
    fixed <- case$x[1:60, 1:2]
    kernel <- tcrossprod(case$x[, -(1:2)])
    y <- rows_at(case$y, 1:60)
    for (method in family_of(list(family = family))$methods) {
      foldid <- if (method == "kfold") rep(1:3, 20L)
      run <- \(...) cv_quietly(y = y, family = family, lambda = c(30, 3), method = method, foldid = foldid, ...)
      cv <- run(x = fixed, kernel = kernel[1:60, 1:60])
      expected <- run(x = case$x[1:60, ], standardize = FALSE, penalty.factor = rep(0:1, c(2L, 10L)))
      expect_close(cv$cvm, expected$cvm, 1e-6, paste(family, method))
    }
    found <- predict(cv, case$x[61:70, 1:2], s = 5, newkernel = kernel[61:70, 1:60])
    expect_close(found, predict(expected, case$x[61:70, ], s = 5), 1e-6)
    expect_close(residuals(cv, s = 5), residuals(expected, s = 5), 1e-6)
    own <- rownames(vcov(cv, s = 5))
    expect_close(vcov(cv, s = 5), vcov(expected, s = 5)[own, own], 1e-6)
  }
})

test_that("several kernels are blocks, and a saved fit predicts without its data", {
  rows <- 1:150
  halves <- list(first = 1:600, second = 601:1279)
  kernels <- lapply(halves, \(columns) tcrossprod(wheat$markers[, columns]))
  cv <- cv_ridge(y = wheat$y[rows, 2L], kernel = kernels, method = "reml", model = FALSE)
  expected <- cv_ridge(wheat$markers[rows, ], wheat$y[rows, 2L], blocks = halves, standardize = FALSE, method = "reml")
  expect_equal(cv$block.lambda, expected$block.lambda, tolerance = 1e-3)
  saved <- unserialize(serialize(cv, NULL))
  new <- lapply(rev(kernels), \(kernel) kernel[200:151, 599:1])
  expect_close(predict(saved, newkernel = new), predict(expected, wheat$markers[200:151, ]), 1e-4)
  tested <- ridge_assess(saved, newy = wheat$y[200:151, 2L], newkernel = new)
  expect_equal(
    tested$measures, ridge_assess(expected, wheat$markers[200:151, ], wheat$y[200:151, 2L])$measures, tolerance = 1e-4
  )
})

test_that("rows are matched by name, through row names or a column, and a rounded kernel serves", {
  kernel <- tcrossprod(scale(wheat$markers[1:40, 1:25], scale = FALSE))
  data <- data.frame(yield = wheat$y[1:40, 1L], place = wheat$y[1:40, 2L])
  fitted_by <- \(data, kernel, ...) fitted(ridge_fit(yield ~ place, data, lambda = 20, kernel = kernel, ...))
  expected <- fitted_by(data, kernel)
  expect_close(fitted_by(data[40:1, ], kernel), rev(expected))
  expect_close(fitted_by(data, kernel[40:1, c(2:40, 1L)]), expected)
  listed <- data.frame(data, line = rownames(data), row.names = NULL)[c(40:1, 40:1), ]
  expect_close(fitted_by(`rownames<-`(listed, NULL), kernel, weights = rep(0.5, 80L)), rep(rev(expected), 2L))
  expect_close(fitted_by(data, data.frame(round(kernel, 5L))), expected, 1e-6)
  expect_close(fitted_by(data, unname(kernel), subset = 11:40), fitted_by(data[11:40, ], kernel))
  numbered <- data.frame(data[40:1, ], line = as.numeric(rownames(data))[40:1], row.names = NULL)
  expect_refused(fitted_by(numbered, kernel), "not clear which row")
  expect_refused(fitted_by(data, kernel[-3L, -3L]), "has no row named `2167`")
  expect_refused(fitted_by(data, unname(kernel[-3L, -3L])), "a row for each of the 40 rows")
})

test_that("a kernel that cannot be used is refused by name", {
  kernel <- tcrossprod(scale(cars_x))
  fit <- function(kernel, ...) ridge_fit(mpg ~ qsec, mtcars, lambda = 1, kernel = kernel, ...)
  expect_refused(fit(kernel - diag(32L) / 100), "`kernel` must be positive semi-definite")
  expect_refused(
    fit(list(good = kernel, far = as.matrix(dist(cars_x)))), "`kernel\\$far` must be positive semi-definite"
  )
  expect_refused(fit(kernel * upper.tri(kernel, TRUE)), "must be symmetric")
  expect_refused(fit(kernel * 0), "zero for every row")
  expect_refused(fit(kernel, alpha = 1), "`kernel` is for ridge")
  expect_refused(ridge_fit(mpg ~ qsec, in_chunks(mtcars, 9L), kernel = kernel), "`kernel` needs rows", "needs_rows")
  expect_refused(predict(fit(unname(kernel)), mtcars), "needs `newkernel`")
  expect_refused(predict(fit(kernel), `rownames<-`(mtcars, NULL)), "needs `newkernel`")
  expect_refused(predict(fit(kernel), data.frame(qsec = 18)), "needs `newkernel`")
  expect_message(ridge_fit(mpg ~ qsec, `rownames<-`(mtcars, NULL), kernel = kernel), "matched by position")
  expect_refused(predict(fit(kernel), newkernel = kernel), "needs `newdata` beside it")
  expect_refused(predict(fit(kernel), mtcars, newkernel = kernel[, -1L]), "lacks `Mazda RX4`", "data")
  expect_refused(predict(fit(NULL), mtcars, newkernel = kernel), "for a fit that has a `kernel`")
})

test_that("REML ends where a kernel leaves no noise, and the criterion is a plateau of rounding errors", {
  x <- simulate(60L, 3L)$x
  y <- exp(x[, 1L] / 4 + sin(1:60))
  cv <- cv_ridge(x, y, Gamma("log"), kernel = 0.5^abs(outer(1:60, 1:60, "-")), method = "reml")
  expect_lt(cv$variance["residual", "share"], 1e-4)
})
