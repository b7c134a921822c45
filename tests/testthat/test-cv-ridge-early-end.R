# Large components with a weak signal and much noise to fit, and far below them one that holds the rest.
hidden_signal <- function(n, p, size = 1e-3) {
  withr::with_seed(1, {
    x <- matrix(rnorm(n * p), n)
    hidden <- rnorm(n)
    x[, 2L] <- x[, 1L] + size * hidden
    list(x = x, weak = drop(x %*% rnorm(p)) / sqrt(p), hidden = hidden, foldid = rep_len(1:5, n))
  })
}

# The best of a grid that goes far below the search.
best_of_grid <- function(cv, run) {
  min(suppressWarnings(run(lambda = 10^seq(log10(cv$lambda[1L]) - 3, -6, by = -0.25)))$cvm)
}

test_that("a costly path ends soon after its best penalty, for ridge_fit() too", {
  data <- hidden_signal(1000L, 200L, 1)
  for (family in c("binomial", "poisson", "multinomial", "cox")) {
    y <- withr::with_seed(2, switch(family,
      binomial = rbinom(1000L, 1L, plogis(data$weak)), poisson = rpois(1000L, exp(data$weak / 2)),
      multinomial = cut(data$weak + rlogis(1000L), c(-Inf, -1, 1, Inf)),
      cox = cbind(time = rexp(1000L, exp(data$weak / 2)), status = 1)
    ))
    run <- function(...) cv_ridge(data$x, y, family, foldid = data$foldid, ...)
    cv <- run()
    expect_identical(cv$search.end, "overfitted")
    expect_gt(min(cv$lambda), cv$lambda.min / 100)
    expect_lte(min(cv$cvm), 1.001 * best_of_grid(cv, run))
    expect_gte(min(ridge_fit(data$x, y, family)$lambda), min(cv$lambda))
  }
})

test_that("a likelihood's path goes on past a rise to a second, lower minimum", {
  data <- hidden_signal(1000L, 120L)
  link <- 2 * data$weak + 4 * data$hidden
  responses <- withr::with_seed(2, list(
    binomial = rbinom(1000L, 1L, plogis(link)), multinomial = cut(link + rlogis(1000L), c(-Inf, -1, 1, Inf)),
    # Proportions with little noise have far less optimism for each degree of freedom.
    binomial = plogis(link / 40 + rnorm(1000L) / 20)
  ))
  for (k in seq_along(responses)) {
    run <- function(...) cv_ridge(data$x, responses[[k]], names(responses)[k], foldid = data$foldid, ...)
    cv <- run()
    upper <- cv$cvm[cv$lambda > 0.1]
    expect_gt(upper[length(upper)], 1.02 * min(upper))
    expect_lt(min(cv$cvm), 0.9 * min(upper))
    expect_lte(min(cv$cvm), 1.001 * best_of_grid(cv, run))
  }
})

test_that("a projected gaussian path ends once GCV has risen, unless that shows a second minimum", {
  data <- hidden_signal(2000L, 1000L, 1e-2)
  noise <- withr::with_seed(2, rnorm(2000L))
  expect_route(cv <- cv_ridge(data$x, data$weak + noise, foldid = data$foldid), "projection")
  expect_identical(cv$search.end, "overfitted")
  run <- function(...) cv_ridge(data$x, data$weak + noise, foldid = data$foldid, ...)
  direct <- withr::with_options(list(exactridge.route = "eigen"), list(run(), run(lambda = cv$lambda)))
  expect_lte(min(cv$cvm), 1.001 * min(direct[[1L]]$cvm))
  expect_close(cv$cvm, direct[[2L]]$cvm)

  second <- cv_ridge(data$x, data$weak + 3 * data$hidden + noise, foldid = data$foldid)
  upper <- second$cvm[second$lambda > 10]
  expect_gt(upper[length(upper)], 1.05 * min(upper))
  expect_lt(second$lambda.min, 0.1)
})

test_that("a step function is followed past the end that the deviance set", {
  data <- hidden_signal(1000L, 200L, 1)
  y <- withr::with_seed(2, rbinom(1000L, 1L, plogis(6 * data$weak)))
  for (measure in c("class", "auc")) {
    cv <- cv_ridge(data$x, y, "binomial", foldid = data$foldid, type.measure = measure)
    has_risen <- abs(cv$cvm[length(cv$cvm)] / cv$cvm[cv$index[1L]] - 1) > 0.01
    has_gone_on <- cv$search.end == "budget" && min(cv$lambda) <= cv$lambda.min / 10
    expect_true(has_gone_on || (cv$search.end == "overfitted" && has_risen))
  }
})

test_that("a large wide path ends a few degrees of freedom short, where only an SVD could go further", {
  data <- simulate(1010L, 1100L)
  data$x[2L, ] <- data$x[1L, ] + 3e-6 * data$x[2L, ]
  expect_route(fit <- ridge_fit(data$x, data$y), "band")
  expect_gt(max(fit$df), 1009 - 2)
  expect_close(fit$beta[, 100L], oracle_ridge(data$x, data$y, fit$lambda[100L])[-1L])
})
