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
  if (family == "binomial") {
    return(list(gradient = weights * ((1 - y) * plogis(eta) - y * plogis(-eta)), hessian = diag(weights * dlogis(eta))))
  }
  mean <- exp(replace(eta, weights == 0, 0))
  list(gradient = weights * (mean - y), hessian = diag(weights * mean))
}

# Exact Newton steps from the given coefficients (intercepts first), which they leave in place only
# at the optimum.
oracle_optimum <- function(coefficients, family, x, y, lambda, weights = rep(1, nrow(x)), offset = 0,
                           intercept = TRUE, standardize = TRUE, penalty.factor = rep(1, ncol(x)), ties = "efron") {
  own <- oracle_scales(x, weights, intercept || family == "cox", standardize)
  classes <- NCOL(coefficients)
  varies <- apply(x[weights > 0, , drop = FALSE], 2L, function(v) any(v != (intercept || family == "cox") * v[1L]))
  used <- rep(c(intercept && family != "cox", is.finite(penalty.factor) & varies), classes)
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
    sizes <- sqrt(pmax(diag(hessian), 1e-300))
    theta[used] <- theta[used] - solve(hessian / tcrossprod(sizes), gradient / sizes, tol = 0) / sizes
  }
  theta[!used] <- 0
  if (family == "cox") theta[-1L] else theta
}

likelihoods <- c("binomial", "poisson", "multinomial", "cox")

# Each row's held-out deviance, by its definition. Cox's belongs to the fold, and is shared out evenly.
oracle_deviance <- function(family, y, eta, held, weights) {
  if (family == "cox") {
    breslow <- function(weights) {
      at_time <- function(time) {
        dies <- y[, 1L] == time & y[, 2L] == 1 & weights > 0
        at_risk <- y[, 1L] >= time & weights > 0
        top <- max(eta[at_risk])
        total <- sum(weights[dies])
        total * log(sum(weights[at_risk] * exp(eta[at_risk] - top)) / total) + sum((weights * (top - eta))[dies])
      }
      2 * sum(vapply(unique(y[y[, 2L] == 1 & weights > 0, 1L]), at_time, 0))
    }
    return(rep((breslow(weights) - breslow(weights * !held)) / sum(weights[held]), length(held)))
  }
  switch(family,
    binomial = -2 * plogis(ifelse(y == 1, eta, -eta), log.p = TRUE),
    poisson = 2 * (ifelse(y > 0, y * (log(y) - eta), 0) - y + exp(pmin(eta, 150))),
    multinomial = {
      gaps <- eta - eta[cbind(seq_along(y), as.integer(y))]
      2 * apply(gaps, 1L, function(gap) max(gap) + log1p(sum(exp(gap[-which.max(gap)] - max(gap)))))
    }
  )
}
