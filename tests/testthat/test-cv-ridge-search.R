# Shops of ten rows each, and one useless column on a far larger scale.
simulate_shops <- function(count) {
  withr::local_seed(1)
  rows <- 10L * count
  shops <- data.frame(shop = factor(sample(count, rows, TRUE)), income = rnorm(rows, 5e4, 2e4))
  shops$y <- rnorm(count, 0, 2)[shops$shop] + rnorm(rows)
  shops$fold <- rep(1:3, length = rows)
  shops
}

test_that("one large column does not set the end of a sparse gaussian search", {
  shops <- simulate_shops(2000L)
  run <- function(...) cv_ridge(y ~ shop + income, shops, sparse = TRUE, foldid = fold, ...)
  cv <- run(standardize = FALSE)
  expect_lt(abs(log(cv$lambda.min / 0.277)), 0.02)
  expect_digits(min(cv$cvm), 1.19, 3L)
  expect_lte(min(run(penalty.factor = c(income = 1e-10))$cvm), 1.001 * min(run(penalty.factor = c(income = 0))$cvm))
})

test_that("a tiny column that matters is reached, though the others are dependent", {
  shops <- simulate_shops(2000L)
  shops$tiny <- withr::with_seed(2, rnorm(nrow(shops))) * 1e-6
  run <- function(...) {
    cv_ridge(y + 3e6 * tiny ~ shop + income + tiny, shops, sparse = TRUE, standardize = FALSE, foldid = fold, ...)
  }
  cv <- run(contrasts = "full")
  expect_lte(min(cv$cvm), 1.001 * min(run()$cvm))
  # Of all the slopes that fit alike, the shortest sum to zero over the levels.
  expect_lt(abs(sum(coef(cv)[1L + seq_len(nlevels(shops$shop))])), 1e-6)
})

test_that("an iteration on uneven, dependent columns gives the decomposition's answer or none", {
  shops <- simulate_shops(40L)
  shops$size <- 1e6 * as.integer(shops$shop)
  wide <- cbind(wide_noise$x, 1e7 * sin(1:20))
  designs <- list(
    list(model.matrix(~ 0 + shop + income, shops), shops$y), list(model.matrix(~ 0 + shop + size, shops), shops$y),
    list(wide, wide_noise$y)
  )
  for (design in designs) {
    for (lambda in c(10^seq(0, -14, by = -2), 0)) {
      fit <- function() suppressMessages(ridge_fit(design[[1L]], design[[2L]], lambda = lambda, standardize = FALSE))
      iterated <- withr::with_options(
        list(exactridge.route = "iterative"), tryCatch(fit(), exactridge_error_unavailable = identity)
      )
      if (lambda >= 1e-2 || !inherits(iterated, "error")) expect_close(iterated$beta, fit()$beta)
    }
  }
})

test_that("one large column does not set the end of a likelihood's search by iteration", {
  shops <- simulate_shops(60L)
  responses <- with(shops, list(
    binomial = y > 0, poisson = round(exp(y / 2)), multinomial = cut(rank(y), 3L), cox = survival::Surv(exp(-y))
  ))
  x <- Matrix::sparse.model.matrix(~ shop + income, shops)[, -1L]
  for (family in names(responses)) {
    for (settings in list(list(standardize = FALSE), list(penalty.factor = c(income = 1e-10)))) {
      y <- responses[[family]]
      run <- function(x, ...) do.call(cv_ridge, c(list(x, y, family, foldid = shops$fold, ...), settings))
      best <- min(run(as.matrix(x), lambda = 10^seq(3, -2, by = -0.05))$cvm)
      for (stored in list(x, as.matrix(x))) {
        expect_lte(min(withr::with_options(list(exactridge.route = "iterative"), run(stored))$cvm), 1.001 * best)
      }
    }
  }
})

test_that("large sparse columns of very different sizes are solved to the usual accuracy", {
  shops <- simulate_shops(4000L)
  shops$scaled <- shops$income / 1e4
  x <- Matrix::sparse.model.matrix(~ shop + scaled, shops)
  for (lambda in c(1, 0)) {
    penalty <- Matrix::Diagonal(x = lambda * c(0, rep(1, ncol(x) - 2L), 1e-8))
    expected <- as.vector(Matrix::solve(Matrix::crossprod(x) + penalty, Matrix::crossprod(x, shops$y)))
    fit <- ridge_fit(y ~ shop + income, shops, lambda = lambda, sparse = TRUE, standardize = FALSE)
    expect_close(coef(fit) * c(rep(1, ncol(x) - 1L), 1e4), expected)
  }
})

test_that("a penalty that the package chose never fails", {
  for (seed in 1:20) {
    cv <- withr::with_seed(seed, cv_ridge(factor(cyl) ~ ., mtcars, "multinomial", standardize = FALSE))
    grid <- withr::with_seed(seed, suppressWarnings(update(cv, lambda = 10^seq(4, -6, by = -0.1))))
    expect_lte(min(cv$cvm), 1.001 * min(grid$cvm))
  }
})

test_that("a likelihood's path ends where the fit is nearly saturated", {
  path <- ridge_fit(Species ~ ., droplevels(iris[1:100, ]), "binomial")
  expect_length(path$lambda, 100L)
  expect_gt(path$dev.ratio[100L], 0.999)
  expect_lt(path$dev.ratio[85L], 0.999)
  beyond <- ridge_convert(path, path$lambda[100L] / 1000, to = "df")
  expect_close(update(path, df = beyond)$df, beyond, 1e-6)
  cv <- cv_ridge(Species ~ ., droplevels(iris[1:100, ]), "binomial", foldid = rep_len(1:4, 100L))
  expect_identical(cv$search.end, "saturated")
  expect_output(print(cv), sprintf("lambda = %.3g, the smallest searched", min(cv$lambda)), fixed = TRUE)
})

test_that("a minimum below the default path is not called the smallest searched", {
  data <- simulate_family("binomial", 120L, 3L, 100, seed = 18)
  cv <- cv_ridge(data$x, data$y, "binomial", foldid = rep_len(1:4, 120L))
  expect_lt(cv$lambda.min, min(ridge_fit(data$x, data$y, "binomial")$lambda))
  expect_gt(cv$lambda.min, min(cv$lambda))
  expect_gt(cv$lambda.1se, cv$lambda.min)
  expect_no_match(capture_output(print(cv)), "smallest searched|No shrinkage")
})

test_that("a search that ends for want of iterations names its smallest penalty", {
  withr::local_options(exactridge.route = "iterative")
  cv <- cv_ridge(fat ~ ., tecator, foldid = rep_len(1:5, 215L))
  expect_identical(cv$search.end, "budget")
  expect_output(print(cv), sprintf("= %.3g, the smallest searched", min(cv$lambda)), fixed = TRUE)
  cv <- cv_ridge(cars_x, mtcars$carb, "poisson", foldid = cars_folds)
  expect_output(print(cv), sprintf("penalties below %.3g were not searched", min(cv$lambda)), fixed = TRUE)
})

test_that("the printout says when the null model is as good as the best", {
  withr::local_seed(19)
  noise <- capture_output(print(cv_ridge(matrix(rnorm(2e5), 100L), rnorm(100L))))
  expect_match(noise, "The mean is within one standard error of the best")
  expect_no_match(noise, "No shrinkage helps")
  expect_no_match(capture_output(print(cv_ridge(cars_x, cars_y))), "within one")
})

test_that("a constant response does not move the others' penalty", {
  for (constant in c(0, 0.1)) {
    expect_digits(cv_ridge(cars_x, cbind(cars_y, constant), method = "reml")$lambda.min, 1.2703, 5L)
  }
})

test_that("an argument that has no effect on the folds is not passed over in silence", {
  expect_warning(cv_ridge(cars_x, cars_y, foldid = cars_folds, nfolds = 5), "beside `foldid`")
  expect_warning(cv_ridge(cars_x, cars_y, method = "loo", nfolds = 5), "no effect", class = "exactridge_warning")
  expect_silent(cv_ridge(cars_x, cars_y, foldid = cars_folds, nfolds = 4))
})

test_that("a ranking measure is compared with chance, not with the top of the path", {
  printed <- function(y) {
    capture_output(print(cv_ridge(iris[1:4], y, "binomial", type.measure = "auc", foldid = rep_len(1:5, 150L))))
  }
  expect_match(printed(iris$Species == "setosa"), "ranking is best at the largest penalty")
  expect_no_match(printed(iris$Species == "setosa"), "null model")
  expect_match(printed(withr::with_seed(3, rbinom(150L, 1L, 0.5))), "null model is within one")
})

test_that("the printout names the null model correctly", {
  noise <- function(...) cv_ridge(wide_noise$x, wide_noise$y, method = "loo", ...)
  expect_output(print(noise(offset = rep(1, 20L))), "Nothing beats the null model")
  expect_output(print(cv_ridge(cars_x, cars_y, penalty.factor = c(0, 0, Inf))), "No column is penalised")
})

test_that("a path of one penalty is still searched", {
  run <- function(...) min(cv_ridge(cars_x, cars_y, foldid = cars_folds, ...)$cvm)
  expect_lte(run(nlambda = 1), 1.001 * run())
})

test_that("approximate leave-one-out does not follow separated classes down", {
  run <- function(...) cv_ridge(vs ~ qsec + mpg, mtcars, "binomial", ...)
  chosen <- run(method = "loo")$lambda.min
  expect_lt(run(foldid = 1:32, lambda = chosen)$cvm, 1.3 * min(run(foldid = 1:32)$cvm))
})
