stored <- withr::with_seed(1, {
  n <- 600L
  data <- data.frame(
    `x "1"` = rnorm(n) + 1e6, big = round(runif(n) * 1e12), kind = sample(c("b", "it's", "c\\n"), n, TRUE),
    code = sample(c(2, 10, 33), n, TRUE), w = rpois(n, 2), part = sample(5L, n, TRUE), unused = "text",
    check.names = FALSE
  )
  data$near <- data$`x "1"` - 1e6 + 1e-6 * rnorm(n)
  data$y <- data$near + (data$kind == "b") + rnorm(n)
  data$z <- rnorm(n)
  data$kind[n - 0:2] <- "a"
  data$near[1:45] <- NA
  data
})
stored_formula <- y ~ `x "1"` + near + big + kind * log(code) + factor(code) + offset(z)

hand_out <- function(pieces, rewinds = TRUE) {
  position <- 0L
  function(reset = FALSE) {
    position <<- if (!reset) position + 1L else if (rewinds) 0L else position
    if (!reset && position <= length(pieces)) pieces[[position]]
  }
}

in_chunks <- function(data, size, ...) {
  hand_out(c(list(data[0L, ]), split(data, (seq_len(nrow(data)) - 1L) %/% size), list(data[0L, ])), ...)
}

expect_as_in_memory <- function(source) {
  run <- function(data, ...) {
    do.call(cv_ridge, list(stored_formula, data, weights = quote(w), foldid = quote(part), ...))
  }
  expected <- run(stored)
  cv <- run(source)
  expect_identical(cv$fit$predictors, expected$fit$predictors)
  expect_close(cv$lambda, expected$lambda, 1e-12)
  expect_close(cv$cvm, expected$cvm)
  expect_close(cv$cvsd, expected$cvsd)
  expect_close(coef(cv, s = 1e-7), coef(expected, s = 1e-7))
  expect_close(c(logLik(cv), nobs(cv)), c(logLik(expected), nobs(expected)))
  expect_output(print(cv), "45 observations deleted")
  lasso <- function(data) run(data, alpha = c(1, 0.5), lower.limits = c(near = 0), lambda.min.ratio = 1e-3)
  expect_equal(suppressWarnings(lasso(source))$alphas, suppressWarnings(lasso(stored))$alphas, tolerance = 1e-8)
}

# It takes several passes, in which drawn folds must stay the same.
expect_logistic_as_in_memory <- function(source) {
  run <- function(data, ...) {
    arguments <- list(y > 0 ~ near + big + offset(z), data, family = "binomial", lambda = c(50, 1), ...)
    suppressWarnings(do.call(cv_ridge, arguments))
  }
  expected <- run(stored, foldid = quote(part))
  expect_close(run(source, foldid = quote(part))$cvm, expected$cvm, 1e-6)
  expect_close(coef(run(source)$fit), coef(expected$fit), 1e-6)
}

expect_same_fit <- function(formula, source, data = dplyr::collect(source), ...) {
  fit <- ridge_fit(formula, source, lambda = 1, ...)
  expected <- ridge_fit(formula, data, lambda = 1, ...)
  expect_identical(fit$predictors, expected$predictors)
  expect_close(coef(fit), coef(expected))
  expect_equal(nobs(fit), nobs(expected))
}

# `as_fitted` turns the collected rows into what the fit would take.
expect_same_predictions <- function(fit, source, as_fitted = identity, ...) {
  lazy <- predict(fit, source, ...)
  expect_true(is_lazy(lazy))
  rows <- as.data.frame(dplyr::collect(lazy))
  expect_gt(sum(!is.na(rows$.pred)), 0L)
  expect_equal(rows$.pred, unname(predict(fit, as_fitted(rows), ...)), tolerance = 1e-9)
}

expect_lazy_predictions <- function(source) {
  expect_same_predictions(ridge_fit(y ~ `x "1"` + near + kind + factor(code) + offset(z), stored, lambda = 3), source)
  thirds <- ridge_fit(y ~ factor(third), cbind(stored, third = stored$code / 3), lambda = 3)
  expect_same_predictions(thirds, dplyr::mutate(source, third = .data$code / 3))
  # The fit's factor is the table's number.
  expect_same_predictions(ridge_fit(y ~ code, replace(stored, "code", list(factor(stored$code))), lambda = 3), source)
  extreme <- dplyr::mutate(source, near = .data$near * 1e3, positive = .data$z > 0)
  classes <- ridge_fit(y > 0 ~ near + positive, cbind(stored, positive = stored$z > 0), "binomial", lambda = 3)
  expect_same_predictions(classes, extreme, \(rows) replace(rows, "positive", list(rows$z > 0)), type = "response")
}

# Sends this process an interrupt, as a user would.
interrupt_self <- function() {
  tools::pskill(Sys.getpid(), tools::SIGINT)
  Sys.sleep(5)
}

# Makes `action` happen while a fit's source is half read.
local_halfway <- function(action, env = parent.frame()) {
  original <- run_task
  local_mocked_bindings(chunk_rows = 100L, .env = env, run_task = function(pipeline, chunk, before) {
    if (before$rows > 0) action()
    original(pipeline, chunk, before)
  })
}
