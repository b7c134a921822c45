# One random likelihood problem for each seed: any family and storage, with weak or separating signal, rare
# outcomes, heavy ties, and column scales or penalty factors over twelve decades.
random_likelihood <- function(seed) {
  withr::local_seed(seed)
  pick <- function(...) list(...)[[sample.int(...length(), 1L)]]
  family <- likelihoods[seed %% 4L + 1L]
  n <- sample(24:60, 1L)
  p <- pick(1L, 4L, 4L, 12L, 22L, 70L)
  case <- simulate_family(family, n, p, pick(0.5, 2, 20), seed, pick(1, 1, 1e3))
  case$family <- family
  case$is_sparse <- pick(TRUE, FALSE)
  if (case$is_sparse) case$x[-(1:6), ] <- case$x[-(1:6), ] * (runif((n - 6L) * p) < pick(0.2, 0.7))
  case$x <- case$x * rep(10^pick(0, 0, runif(p, -6, 6), replace(numeric(p), p, pick(-6, 6))), each = n)
  is_late <- seq_len(n) > pick(n, n, n, 6L, 3L)
  case$y <- switch(family,
    multinomial = replace(case$y, is_late & case$y == "c", "a"),
    cox = survival::Surv(ceiling(case$y[, 1L] / pick(1, 20)), replace(case$y[, 2L] * !is_late, 1L, 1)),
    replace(case$y * !is_late, 2L, 1)
  )
  case$settings <- list(
    weights = pick(rep(1, n), runif(n, 0.3, 3), replace(rep(2, n), n - 0:1, 0)),
    intercept = pick(TRUE, TRUE, FALSE), standardize = pick(TRUE, FALSE),
    penalty.factor = pick(
      rep(1, p), runif(p, 0.1, 10), 10^runif(p, -6, 6), replace(rep(1, p), p, if (p > 1L) Inf else 1)
    )
  )
  case$settings$offset <- pick(numeric(n), runif(n)) + if (case$settings$intercept) pick(0, 0, 700) else 0
  if (family == "cox") case$settings$ties <- pick("efron", "breslow")
  case$foldid <- c(rep(1:2, each = 3L), sample(rep_len(1:3, n - 6L)))
  case
}

# The optimum, from a start near it. `doubt` is how far it moves when the oracle is run on it again.
polished <- function(start, case, lambda) {
  improve <- function(start) do.call(oracle_optimum, c(list(start, case$family, case$x, case$y, lambda), case$settings))
  optimum <- array(improve(start), dim(as.matrix(start)))
  structure(optimum, doubt = relative_error(improve(optimum), as.vector(optimum)))
}

# The cross-validated deviance by refitting. Outcomes that a training set lacks are left out, and where one
# kind of outcome is left it is certain.
oracle_likelihood_curve <- function(case, lambda) {
  weights <- case$settings$weights
  kinds <- switch(case$family, cox = 0 * weights, poisson = case$y > 0, case$y)
  losses <- doubts <- numeric(length(weights))
  for (fold in unique(case$foldid)) {
    held <- case$foldid == fold
    known <- unique(kinds[!held & case$settings$weights > 0])
    is_known <- kinds %in% known | (case$family == "poisson" & kinds == 0)
    weights[held & !is_known] <- 0
    is_certain <- switch(case$family, cox = FALSE, poisson = !any(known), length(known) == 1L)
    if (!case$settings$intercept && !all(is_known)) {
      return(NULL)
    }
    if (is_certain) next
    training <- case
    training$settings$weights <- case$settings$weights * !held
    if (case$family == "multinomial") training$y <- factor(replace(case$y, !is_known, known[1L]))
    has_events <- case$family != "cox" || any(case$y[, 2L] * training$settings$weights > 0)
    start <- if (has_events) coef(fit_case(ridge_fit, training, lambda)) else numeric(ncol(case$x))
    optimum <- if (has_events) polished(start, training, lambda) else structure(start, doubt = 0)
    eta <- drop(cbind(if (case$family != "cox") 1, case$x) %*% optimum) + case$settings$offset
    losses[held] <- oracle_deviance(case$family, training$y, eta, held, case$settings$weights)[held]
    doubts[held] <- attr(optimum, "doubt")
  }
  structure(sum((weights * losses)[weights > 0]) / sum(weights), doubt = max(doubts))
}

# What the fit, the cross-validation and the default search got wrong, as shares of what each is allowed: 1e-6,
# unless the oracle itself is less sure; for the curve, ten times that; and 0.1%.
likelihood_errors <- function(seed, routes = c("automatic", "orthogonal", "iterative")) {
  case <- random_likelihood(seed)
  errors <- function(route) {
    withr::local_options(exactridge.route = route)
    run <- function(...) suppressWarnings(fit_case(cv_ridge, case, foldid = case$foldid, ...), "exactridge_warning")
    cv <- run()
    withr::local_options(exactridge.route = "automatic")
    at <- function(k) {
      ours <- coef(cv, s = cv$lambda[k])
      optimum <- polished(ours, case, cv$lambda[k])
      curve <- oracle_likelihood_curve(case, cv$lambda[k])
      size <- 10 * (curve + 1e-3 * cv$cvm[1L]) + 1e-300
      share <- function(error, oracle) error / max(1e-6, 30 * attr(oracle, "doubt"))
      c(
        fit = share(relative_error(as.vector(ours), as.vector(optimum)), optimum),
        curve = if (!is.null(curve)) share(abs(cv$cvm[k] - curve) / size, curve) else 0
      )
    }
    best <- fine_grid_best(cv, run, route)
    search <- (min(cv$cvm) - best) / (1e-3 * best + 1e-300)
    c(apply(vapply(c(1L, 45L, 70L, 100L), at, numeric(2L)), 1L, max), search = search)
  }
  vapply(routes, errors, numeric(3L))
}
