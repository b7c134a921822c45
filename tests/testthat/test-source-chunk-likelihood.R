# The sample is then a small part of the rows, as it is on large data.
local_small_sample <- function(rows = 400L, env = parent.frame()) {
  local_mocked_bindings(sample_size = list(least = rows, per_predictor = 10L, remote_share = 0.25), .env = env)
}

counting <- function(source) {
  passes <- 0L
  function(reset = FALSE) {
    passes <<- passes + reset
    source(reset)
  }
}

passes_of <- function(source) environment(source)$passes

policies <- withr::with_seed(1, {
  n <- 6000L
  data <- data.frame(
    a = rnorm(n), far = rnorm(n) + 1e5, zone = sample(letters[1:4], n, TRUE, c(0.6, 0.3, 0.095, 0.005)),
    years = runif(n, 0.2, 2), w = rpois(n, 3), part = sample(10L, n, TRUE)
  )
  data$near <- data$a + 0.01 * rnorm(n)
  link <- data$a - 0.5 * (data$far - 1e5) + (data$zone == "b")
  data$claimed <- factor(rbinom(n, 1L, plogis(link - 2)), labels = c("no", "yes"))
  data$count <- rpois(n, data$years * exp(link / 2))
  data$size <- rgamma(n, 2, scale = 500 * exp(link / 5))
  data$a[1:20] <- NA
  data[order(data$claimed, data$zone, data$a), ]
})

chunked_models <- list(
  list(claimed ~ a + far + zone + near, "binomial"),
  list(count ~ a * zone + far + offset(log(years)), "poisson"),
  list(size ~ a + far + zone, Gamma("log")),
  list(size ~ far + zone, Gamma()),
  list(cbind(count, 3) ~ a + zone, binomial("probit")),
  list(count ~ 0 + a + zone, MASS::negative.binomial(2))
)

test_that("a default search on sorted chunks equals that in memory, in at most 15 passes", {
  for (rows in c(400L, 20000L)) {
    local_small_sample(rows)
    for (model in chunked_models) {
      run <- function(data, ...) cv_ridge(model[[1L]], data, family = model[[2L]], weights = w, foldid = part, ...)
      source <- counting(in_chunks(policies, 1500L))
      cv <- run(source)
      expected <- suppressWarnings(run(policies, lambda = cv$lambda))
      label <- deparse1(model[[1L]])
      expect_lte(passes_of(source), 15L, label = label)
      errors <- vapply(seq_along(cv$lambda), \(k) relative_error(cv$fit$beta[, k], expected$fit$beta[, k]), 0)
      expect_lte(max(errors), 1e-6, label = label)
      expect_close(coef(cv), coef(expected, s = cv$lambda.min), 1e-6, label)
      expect_close(cv$cvm, expected$cvm, 1e-6, label)
      expect_close(cv$cvsd, expected$cvsd, 1e-6, label)
      expect_close(deviance(cv, s = cv$lambda), deviance(expected, s = cv$lambda), 1e-6, label)
      expect_lte(min(cv$cvm), 1.001 * min(run(policies)$cvm))
      expect_identical(cv$fit[c("levels", "nobs", "predictors")], expected$fit[c("levels", "nobs", "predictors")])
      expect_null(cv$fit[["data"]])
    }
  }
})

test_that("many penalties and folds take no more passes, and random folds stay the same in each", {
  local_small_sample()
  source <- counting(in_chunks(policies, 2000L))
  cv <- withr::with_seed(1, cv_ridge(claimed ~ a + far, source, family = "binomial", nlambda = 300, nfolds = 20))
  expect_lte(passes_of(source), 15L)
  expected <- ridge_fit(claimed ~ a + far, policies, family = "binomial", lambda = cv$lambda.min)
  expect_close(coef(cv), coef(expected), 1e-6)
  expect_identical(levels(predict(cv, policies, type = "class")), c("no", "yes"))
})

test_that("options, measures and an unpenalised fit equal those in memory", {
  local_small_sample()
  options <- list(
    list(lambda = c(30, 0)), list(lambda = 0.01, alpha = 0, penalty.factor = c(a = 0, zone = 3)),
    list(lambda = 5, standardize = FALSE, type.measure = "class"), list(lambda = 5, type.measure = "mae")
  )
  for (arguments in options) {
    run <- function(data) {
      formula <- claimed == "yes" ~ a + far + zone + I(1e-80 * years)
      suppressWarnings(do.call(cv_ridge, c(list(formula, data, family = "binomial", foldid = quote(part)), arguments)))
    }
    found <- run(in_chunks(policies, 2500L))
    expected <- run(policies)
    expect_close(predict(found$fit, policies[1:50, ]), predict(expected$fit, policies[1:50, ]), 1e-6)
    expect_close(found$cvm, expected$cvm, 1e-6)
  }
})

test_that("a source that changes between passes is an error", {
  changing <- function(change) {
    source <- counting(in_chunks(policies, 3000L))
    function(reset = FALSE) {
      chunk <- source(reset)
      if (passes_of(source) > 1L && !reset && NROW(chunk) > 0L) change(chunk) else chunk
    }
  }
  run <- function(change, ...) cv_ridge(count ~ far + years, changing(change), family = "poisson", ...)
  reversed <- function(chunk) chunk[rev(seq_len(nrow(chunk))), ]
  expect_refused(run(\(chunk) transform(chunk, years = replace(years, 7L, 1))), "changed in between", "data")
  expect_refused(run(\(chunk) transform(chunk, count = rev(count))), "changed in between", "data")
  expect_refused(run(\(chunk) chunk[-1L, ]), "more than once", "data")
  expect_refused(run(reversed), "give `foldid`", "data")
  expect_close(run(reversed, foldid = part)$cvm, run(identity, foldid = part)$cvm, 1e-8)
  expect_error(run(\(chunk) stop("The disk is gone: 100%s")), "The disk is gone: 100%s", fixed = TRUE)
  error <- expect_refused(run(\(chunk) chunk[-1L, ]), "more than once", "data")
  expect_identical(conditionCall(error)[[1L]], quote(cv_ridge))
  interrupted <- function(chunk) {
    interrupt_self()
    Sys.sleep(5)
  }
  expect_identical(tryCatch(run(interrupted), interrupt = \(condition) "stopped"), "stopped")
})

test_that("the result does not depend on the threads, and leaves the random numbers alone", {
  local_small_sample()
  run <- function(threads) {
    ridge_fit(claimed ~ a + far, in_chunks(policies, 2000L), family = "binomial", nlambda = 5, threads = threads)$beta
  }
  withr::local_seed(1)
  seed <- .Random.seed
  expect_identical(run(1L), run(2L))
  expect_identical(.Random.seed, seed)
})

test_that("what chunks cannot give is refused by name", {
  run <- function(formula, ..., family = "binomial", fitter = ridge_fit) {
    fitter(formula, in_chunks(policies, 3000L), family = family, ...)
  }
  expect_refused(run(claimed ~ a, alpha = 1), "`alpha > 0` needs rows", "needs_rows")
  expect_refused(run(claimed ~ a, lower.limits = 0), "lower.limits", "needs_rows")
  expect_refused(run(claimed ~ a, df = 0.5), "`df` needs rows", "needs_rows")
  expect_refused(run(claimed ~ a, type.measure = "auc", fitter = cv_ridge), "auc", "needs_rows")
  expect_refused(run(claimed ~ a, method = "loo", fitter = cv_ridge), "loo", "needs_rows")
  expect_refused(run(claimed ~ a, nfolds = 101, fitter = cv_ridge), "at most 100 folds")
  expect_refused(run(zone ~ a), "must have two classes", "data")
  expect_refused(run(zone ~ a, family = "multinomial"), "cannot be fitted as multinomial")
  expect_refused(run(count ~ a), "between 0 and 1, but row")
  expect_refused(run(a > 99 ~ far), "has only \"FALSE\"", "data")
  expect_refused(run(claimed ~ a + I(2 * a), lambda = 0), "linearly dependent", "needs_rows")
  expect_refused(run(claimed == "yes" | zone == "d" ~ a + zone, lambda = 0), "above all `zoned`[.]", "unavailable")
  expect_refused(coef(run(claimed ~ a, lambda = 1), s = 2), "needs the rows", "needs_rows")
})
