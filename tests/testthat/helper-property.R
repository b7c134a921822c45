# One random gaussian problem for each seed. tools/fuzz.R runs the same checks for far longer.
random_case <- function(seed, largest = 40L) {
  withr::local_seed(seed)
  pick <- function(...) list(...)[[sample.int(...length(), 1L)]]
  n <- sample(8:largest, 1L) * pick(1L, 1L, 4L)
  p <- pick(
    1L, 2L, sample.int(largest, 1L), sample.int(largest, 1L), min(n + sample(-2:1, 1L), 2L * largest), 2L * largest
  )
  case <- simulate(n, p, pick(1, 1, 1e3, 1e6), pick(1, 1, 1e-3), seed)
  case$x <- case$x + rep(pick(0, 2) * rnorm(p), each = n)
  if (p > 2L) {
    case$x[, 2L] <- pick(case$x[, 2L], case$x[, 2L], case$x[, 1L], 0.1, c(1, numeric(n - 1L)))
  }
  case$x[2L, ] <- case$x[pick(2L, 2L, 2L, 3L), ]
  case$x <- case$x * rep(10^pick(0, 0, runif(p, -1, 1), runif(p, -3, 13)), each = n)
  factors <- pick(rep(1, p), rep(1, p), 10^runif(p, -2, 2), replace(rep(1, p), p, 0), replace(rep(1, p), 1L, Inf))
  case$settings <- list(
    weights = pick(NULL, NULL, runif(n, 0.2, 5), replace(rexp(n) + 0.01, c(4L, 7L), 0), 1e6 * runif(n, 1, 2)),
    intercept = pick(TRUE, TRUE, FALSE), standardize = pick(TRUE, FALSE), penalty.factor = factors
  )
  case$family <- "gaussian"
  case$foldid <- sample(rep_len(seq_len(pick(3L, 4L, n %/% 2L)), n))
  case$lambda <- 10^sort(runif(pick(1L, 4L), -5, 3), TRUE) * mean(c(case$settings$weights, 1))
  # Later seeds also have sparse storage, a second response, and penalty factors over twelve decades.
  case$is_sparse <- seed > 2000L && pick(TRUE, FALSE)
  if (case$is_sparse) case$x[-(1:3), ] <- case$x[-(1:3), ] * (runif((n - 3L) * p) < pick(0.3, 1))
  if (seed > 2000L) case$settings$penalty.factor <- factors * 10^pick(0, 0, runif(p, -6, 6))
  if (seed > 2000L) case$other <- pick(NULL, rnorm(n))
  case
}

fit_case <- function(fitter, case, ...) {
  x <- if (case$is_sparse) Matrix::Matrix(case$x, sparse = TRUE) else case$x
  do.call(fitter, c(list(x, case$y, case$family, ...), case$settings))
}

# What each result got wrong, as a share of what it is allowed: 1e-8, or where the oracle itself is
# less sure than that, a multiple of how far rounding the data moves the oracle.
case_errors <- function(case) {
  oracles <- function(x) {
    run <- function(oracle, ...) do.call(oracle, c(list(x, case$y, case$lambda, ...), case$settings))
    path <- run(oracle_path)
    curve <- function(held_out, foldid) oracle_curve((case$y - held_out)^2, foldid, case$settings$weights)
    list(
      slopes = path[-1L, ], fitted = cbind(1, case$x) %*% path,
      kfold = unlist(curve(run(oracle_held_out, case$foldid), case$foldid)),
      loo = unlist(curve(run(oracle_leave_one_out), seq_along(case$y)))
    )
  }
  expected <- oracles(case$x)
  jitter <- withr::with_seed(1, 1 + sample(c(-2, 2), length(case$x), TRUE) * .Machine$double.eps)
  is_constant <- rep(apply(case$x, 2L, function(v) all(v == v[1L])), each = nrow(case$x))
  allowed <- pmax(1e-8, 30 * mapply(relative_error, oracles(case$x * ifelse(is_constant, 1, jitter)), expected))
  errors <- function(route) {
    withr::local_options(exactridge.route = route)
    run <- function(fitter, ...) suppressWarnings(fit_case(fitter, case, lambda = case$lambda, ...))
    fit <- run(ridge_fit)
    actual <- list(
      slopes = fit$beta, fitted = fitted(fit),
      kfold = unlist(run(cv_ridge, foldid = case$foldid)[c("cvm", "cvsd")]),
      loo = unlist(run(cv_ridge, method = "loo")[c("cvm", "cvsd")])
    )
    mapply(function(a, b) relative_error(as.vector(a), as.vector(b)), actual, expected) / allowed
  }
  vapply(routes, errors, numeric(4L))
}

# The least loss on a fine grid that reaches past the search, two decades at a time until the solver refuses.
# The grid stops with the search where that says it reached a stated limit: classes that separate have no best
# penalty, and an iteration, which by default serves only large data, has a budget.
fine_grid_best <- function(cv, run, route) {
  is_separated <- cv$limit == "floor" && (cv$search.end == "saturated" || min(cv$lambda) < 2e-6 * cv$lambda[100L])
  is_at_limit <- is_separated || (route == "iterative" && cv$search.end == "budget")
  least <- min(cv$lambda) * if (is_at_limit) 1 else 1e-4
  grid <- 10^seq(log10(cv$lambda[1L]) + 2, log10(least), by = -0.1)
  best <- Inf
  for (lambda in split(grid, (seq_along(grid) - 1L) %/% 20L)) {
    curve <- tryCatch(suppressWarnings(run(lambda = lambda))$cvm, exactridge_error_unavailable = identity)
    if (inherits(curve, "error")) {
      if (min(lambda) > min(cv$lambda)) stop(curve)
      break
    }
    best <- min(best, curve)
  }
  best
}

# By how much the default search misses a fine grid's best, as a share of 0.1%.
search_errors <- function(case) {
  case$y <- cbind(case$y, case$other)
  miss <- function(route, ...) {
    run <- function(lambda = NULL) fit_case(cv_ridge, case, lambda = lambda, ...)
    cv <- withr::with_options(list(exactridge.route = route), run())
    best <- fine_grid_best(cv, run, route)
    c(
      search = (min(cv$cvm) - best) / (1e-3 * best),
      curve = if (route == "iterative") relative_error(cv$cvm, suppressWarnings(run(cv$lambda))$cvm) / 1e-7 else 0
    )
  }
  cbind(loo = miss("automatic", method = "loo"), sapply(c(routes, "iterative"), miss, foldid = case$foldid))
}
