simulate_family <- function(family, n, p, strength = 1, seed = 1, condition = 1) {
  x <- simulate(n, p, condition, seed = seed)$x
  withr::local_seed(seed + 1e6)
  link <- function() drop(x %*% rnorm(p)) * strength / sqrt(p)
  y <- switch(family,
    binomial = c(0, 1, rbinom(n, 1L, plogis(link()))[-(1:2)]),
    poisson = rpois(n, exp(0.5 + link() / max(strength, 1))),
    multinomial = factor(letters[c(1:3, 1:3, max.col(replicate(3L, link() - log(rexp(n))))[-(1:6)])]),
    cox = survival::Surv(ceiling(8 * rexp(n, exp(link()))), rbinom(n, 1L, 0.75))
  )
  list(x = x * rep(2^(seq_len(p) %% 3L), each = n) + 1, y = y)
}

# Minus the log-likelihood's gradient and Hessian in the linear predictors, by their definitions.
oracle_derivatives <- function(family, y, eta, weights, ties = "efron") {
  if (family == "cox") {
    gradient <- -weights * y[, 2L]
    hessian <- 0
    for (time in unique(y[y[, 2L] == 1 & weights > 0, 1L])) {
      dies <- y[, 1L] == time & y[, 2L] == 1 & weights > 0
      at_risk <- y[, 1L] >= time & weights > 0
      for (share in (ties == "efron") * (seq_len(sum(dies)) - 1) / sum(dies)) {
        risk <- ifelse(at_risk, weights * exp(eta - max(eta[at_risk])) * (1 - share * dies), 0)
        risk <- risk / sum(risk)
        gradient <- gradient + mean(weights[dies]) * risk
        hessian <- hessian + mean(weights[dies]) * (diag(risk) - tcrossprod(risk))
      }
    }
    return(list(gradient = gradient, hessian = hessian))
  }
  if (family == "multinomial") {
    eta <- matrix(eta, length(y))
    p <- exp(eta - apply(eta, 1L, max))
    p <- p / rowSums(p)
    row <- rep(seq_along(y), ncol(p))
    return(list(
      gradient = as.vector(weights * (p - outer(as.integer(y), seq_len(ncol(p)), `==`))),
      hessian = (diag(as.vector(p)) - tcrossprod(as.vector(p))) * outer(row, row, `==`) * weights[row]
    ))
  }
  mean <- if (family == "binomial") plogis(eta) else exp(eta)
  list(gradient = weights * (mean - y), hessian = diag(weights * if (family == "binomial") dlogis(eta) else mean))
}

# Exact Newton steps from the given coefficients (intercepts first), which they leave in place only
# at the optimum.
oracle_optimum <- function(coefficients, family, x, y, lambda, weights = rep(1, nrow(x)), offset = 0,
                           intercept = TRUE, standardize = TRUE, penalty.factor = rep(1, ncol(x)), ties = "efron") {
  own <- oracle_scales(x, weights, intercept || family == "cox", standardize)
  classes <- NCOL(coefficients)
  used <- rep(c(intercept && family != "cox", is.finite(penalty.factor)), classes)
  design <- (diag(classes) %x% cbind(1, x))[, used, drop = FALSE]
  penalty <- rep(c(0, lambda * penalty.factor * own$scale^2), classes)[used]
  theta <- if (family == "cox") c(0, coefficients) else as.vector(coefficients)
  # Adding a constant to every class changes nothing, so unpenalised rows are held to sum to zero.
  free_row <- ifelse(penalty == 0, rep(0:ncol(x), classes)[used], NA)
  gauge <- (classes > 1L) * matrix(outer(free_row, free_row, `==`) %in% TRUE, sum(used))
  for (step in 1:3) {
    at <- oracle_derivatives(family, y, drop(design %*% theta[used]) + as.vector(offset), weights, ties)
    hessian <- crossprod(design, at$hessian %*% design) + diag(penalty, sum(used)) + gauge
    gradient <- crossprod(design, at$gradient) + penalty * theta[used] + gauge %*% theta[used]
    theta[used] <- theta[used] - solve(hessian, gradient, tol = 0)
  }
  theta[!used] <- 0
  if (family == "cox") theta[-1L] else theta
}

likelihoods <- c("binomial", "poisson", "multinomial", "cox")

# The errors of one random likelihood problem, as shares of the promised 1e-6.
likelihood_errors <- function(seed) {
  withr::local_seed(seed)
  pick <- function(...) list(...)[[sample.int(...length(), 1L)]]
  family <- likelihoods[seed %% 4L + 1L]
  n <- sample(24:60, 1L)
  p <- pick(1L, 4L, 12L, 22L, 70L)
  data <- simulate_family(family, n, p, pick(0.5, 2, 20), seed, pick(1, 1, 1e3))
  settings <- list(
    weights = pick(rep(1, n), runif(n, 0.3, 3), replace(rep(2, n), n - 0:1, 0)), offset = pick(numeric(n), runif(n)),
    intercept = pick(TRUE, TRUE, FALSE), standardize = pick(TRUE, FALSE),
    penalty.factor = pick(rep(1, p), runif(p, 0.1, 10), replace(rep(1, p), p, if (p > 1L) Inf else 1))
  )
  if (family == "cox") settings$ties <- pick("efron", "breslow")
  folds <- rep_len(1:2, n)[order(order(seq_len(n) %% 3L, seq_len(n)))]
  folds[1:6] <- rep(1:2, each = 3L)
  errors <- function(route) {
    withr::local_options(exactridge.route = route)
    cv <- do.call(cv_ridge, c(list(data$x, data$y, family, foldid = folds, keep = TRUE), settings))
    at <- function(k) {
      lambda <- cv$lambda[k]
      ours <- coef(cv, s = lambda)
      optimum <- do.call(oracle_optimum, c(list(ours, family, data$x, data$y, lambda), settings))
      without <- replace(settings, "weights", list(settings$weights * (folds != 1L)))
      refit <- tryCatch(
        predict(do.call(ridge_fit, c(list(data$x, data$y, family, lambda), without))),
        exactridge_error_data = function(error) NULL
      )
      held <- folds == 1L
      kept <- matrix(cv$fit.preval, ncol = length(cv$lambda))[, k]
      c(relative_error(as.vector(ours), optimum), if (is.null(refit)) 0 else relative_error(kept[held], refit[held]))
    }
    max(vapply(c(1L, 45L, 70L, 100L), at, numeric(2L))) / 1e-6
  }
  vapply(c("automatic", "orthogonal"), errors, 0)
}
