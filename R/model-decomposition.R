# The algebra behind gaussian inference, with no matrix larger than predictors x rank.
#
# B maps the standardised, penalised coefficients to the slopes, and Z'Z = V D V'. With M = B V, F
# the unpenalised directions and W the total weight, the inverse of the penalised cross-products is
#   A = 1/W (for the intercept) + F F' + M (D + lambda)^-1 M' + B (I - V V') B' / lambda.
# The last term lies outside the span of the rows.

decompose <- function(fit, purpose) {
  if (fit$settings$family != "gaussian") {
    abort("unavailable", "%s is for the gaussian family, not \"%s\".", purpose, fit$settings$family)
  }
  decompose_problem(problem_of(fit))
}

decompose_problem <- function(problem) {
  predictors <- length(problem$settings$penalty.factor)
  if (!is.null(problem$data) && as.double(problem$data$x$nrow) * predictors <= 1e5) {
    # On small data the last digits cost nothing.
    problem[c("summary", "route")] <- list(NULL, "orthogonal")
  }
  parts <- engine_decompose(problem)
  moments <- moments_of(parts)
  intercept <- problem$settings$intercept
  rank <- length(parts$values)
  free_rank <- ncol(parts$free_directions)
  directions <- parts$factors * parts$vectors
  if (length(parts$penalised) < predictors) {
    penalised <- directions
    directions <- matrix(0, predictors, rank + free_rank)
    directions[parts$penalised, seq_len(rank)] <- penalised
    directions[parts$free, ] <- cbind(parts$coupling %*% parts$vectors, parts$free_directions)
  }
  has_outside <- rank < length(parts$penalised)
  c(parts, list(
    directions = directions, # [M F]
    centre = intercept * moments$mean[seq_len(predictors)],
    mean_variance = intercept / moments$weight,
    intercept = intercept,
    rank = rank,
    free_rank = free_rank,
    is_normal = FALSE,
    room = parts$summary$count - intercept - free_rank,
    has_outside = has_outside,
    # The diagonal of I - V V'.
    outside_shares = if (has_outside) pmax(1 - row_squares(parts$vectors, rep(1, rank)), 0) else 0 * parts$factors
  ))
}

row_squares <- function(rows, weights) as.vector(rows^2 %*% weights)

# A decomposition at one penalty: the degrees of freedom, the residual variance, and the weight that
# each covariance gives to each column of [M F].
at_penalty <- function(parts, lambda) {
  values <- parts$values
  shrunk <- lambda / (values + lambda)
  squares <- parts$coordinates[, 1L]^2
  rss <- parts$leftover^2 + sum(squares * shrunk^2)
  # Where the design has rank n, n - tr(2H - H^2) can vanish; the mixed model's estimate does not.
  is_saturated <- parts$rank == parts$room && lambda > 0
  df_residual <- if (is_saturated) parts$room else parts$room - parts$rank + sum(shrunk^2)
  ones <- rep(1, parts$free_rank)
  utils::modifyList(parts, list(
    lambda = lambda,
    df = sum(values / (values + lambda)) + parts$free_rank,
    rss = rss,
    df_residual = df_residual,
    variance = (if (is_saturated) sum(squares * shrunk) else rss) / df_residual,
    posterior = c(1 / (values + lambda), ones),
    sampling = c(values / (values + lambda) / (values + lambda), ones)
  ))
}

one_model <- function(object, s, lambda, purpose) {
  model_at(fit_of(object), penalty_of(object, s, lambda), purpose)
}

model_at <- function(fit, lambda, purpose) {
  if (fit$settings$family != "gaussian") {
    return(likelihood_model(fit, lambda, purpose))
  }
  at_penalty(decompose(fit, purpose), lambda)
}

# The rows of `a` are linear functions of the slopes; these are the same functions of b, a B.
to_standardised <- function(model, a) {
  a[, model$penalised, drop = FALSE] * rep(model$factors, each = nrow(a)) +
    a[, model$free, drop = FALSE] %*% model$coupling
}

# For each row of `a`, the squared norm of what lies outside the span of the training rows, and
# whether least squares can estimate it.
outside_span <- function(model, a) {
  squares <- numeric(nrow(a))
  estimable <- rep(TRUE, nrow(a))
  if (model$has_outside) {
    z <- to_standardised(model, a)
    squares <- rowSums((z - product(product(z, model$vectors), t(model$vectors)))^2)
    estimable <- squares <= 1e-14 * rowSums(z^2)
  }
  if (model$free_rank < length(model$free)) {
    free <- t(a[, model$free, drop = FALSE]) * model$free_factors
    beyond <- qr.resid(qr(model$free_directions / model$free_factors), free)
    estimable <- estimable & colSums(beyond^2) <= 1e-14 * colSums(free^2)
  }
  list(squares = squares, estimable = estimable)
}

# The same for each coefficient, intercept first, without forming the identity matrix.
coefficients_outside <- function(model) {
  predictors <- length(model$centre)
  dense <- matrix(0, 1L + length(model$free), predictors)
  dense[1L, ] <- -model$centre
  dense[cbind(1L + seq_along(model$free), model$free)] <- 1
  found <- outside_span(model, dense)
  share <- model$outside_shares
  squares <- numeric(1L + predictors)
  estimable <- rep(model$lambda > 0, 1L + predictors)
  rows <- 1L + c(0L, model$free, model$penalised)
  squares[rows] <- c(found$squares, share * model$factors^2)
  estimable[rows] <- c(found$estimable, share <= 1e-12) | model$lambda > 0
  list(squares = squares, estimable = estimable)
}

# R, where R R' is the part of a covariance over sigma^2 within the rows' span; intercept first.
covariance_root <- function(model, type) {
  rows <- rbind(-model$centre %*% model$directions, model$directions)
  cbind(c(sqrt(model$mean_variance), numeric(nrow(rows) - 1L)), rows * rep(sqrt(model[[type]]), each = nrow(rows)))
}

uses_outside <- function(model, type) type == "posterior" && model$has_outside && model$lambda > 0

# The diagonal of a covariance over sigma^2, NA where least squares cannot estimate a coefficient.
unscaled_variances <- function(model, type) {
  outside <- coefficients_outside(model)
  intercept <- model$mean_variance + row_squares(model$centre %*% model$directions, model[[type]])
  variances <- c(intercept, row_squares(model$directions, model[[type]]))
  if (uses_outside(model, type)) variances <- variances + outside$squares / model$lambda
  variances[!outside$estimable] <- NA
  if (model$intercept) variances else variances[-1L]
}

unscaled_covariance <- function(model, type) {
  covariance <- row_products(covariance_root(model, type))
  if (uses_outside(model, type)) {
    # B (I - V V'), whose rows for the penalised columns are a scaled identity less M V'.
    outside <- -product(model$directions[, seq_len(model$rank), drop = FALSE], t(model$vectors))
    diagonal <- cbind(model$penalised, seq_along(model$penalised))
    outside[diagonal] <- outside[diagonal] + model$factors
    outside[model$free, ] <- outside[model$free, ] + model$coupling
    outside <- rbind(-model$centre %*% outside, outside)
    # It is a projection, so multiplying by B' gives the same as multiplying by its transpose.
    slopes <- matrix(0, nrow(outside), length(model$centre))
    slopes[, model$penalised] <- outside * rep(model$factors, each = nrow(outside))
    slopes[, model$free] <- tcrossprod(outside, model$coupling)
    outside <- cbind(-slopes %*% model$centre, slopes)
    covariance <- covariance + (outside + t(outside)) / (2 * model$lambda)
  }
  estimable <- coefficients_outside(model)$estimable
  covariance[!estimable, ] <- covariance[, !estimable] <- NA
  if (model$intercept) covariance else covariance[-1L, -1L, drop = FALSE]
}

# x'A x for each row, within the span of the training rows.
row_variances <- function(model, x) {
  forms <- engine_quadratic_forms(x, model$centre, model$directions, as.matrix(model$posterior))
  model$mean_variance + forms[, 1L]
}

# Whether a fit has standard errors at a cost that its size allows.
has_inference <- function(fit) {
  is_large <- min(fit$nobs, length(fit$predictors)) > 2500L
  is.null(fit$outputs) && !is_large && (fit$settings$family == "gaussian" || !is.null(fit[["data"]]))
}
