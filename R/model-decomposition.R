# The algebra behind gaussian inference, with no matrix larger than predictors x rank.
#
# B maps the standardised, penalised coefficients to the slopes, and Z'Z = V D V'. With M = B V, F
# the unpenalised directions and W the total weight, the inverse of the penalised cross-products is
#   A = 1/W (for the intercept) + F F' + M (D + lambda)^-1 M' + B (I - V V') B' / lambda.
# The last term lies outside the span of the rows.

decompose <- function(fit, purpose) {
  check_supports(family_of(fit$settings), "linear_theory", purpose)
  decompose_problem(problem_of(fit))
}

# On data this small, the more accurate orthogonal decomposition takes no noticeable time.
max_orthogonal_cells <- 1e5

decompose_problem <- function(problem) {
  predictors <- length(problem$settings$penalty.factor)
  if (!is.null(problem$data) && as.double(problem$data$x$nrow) * predictors <= max_orthogonal_cells) {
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
    has_known_dispersion = FALSE,
    max_rank = parts$summary$count - intercept - free_rank, # The most that the rows allow the penalised columns.
    has_outside = has_outside,
    # The diagonal of I - V V'.
    outside_shares = if (has_outside) pmax(1 - row_squares(parts$vectors, rep(1, rank)), 0) else 0 * parts$factors
  ))
}

# A model is a decomposition at one penalty. It adds the degrees of freedom, the residual variance, and the weight
# that each covariance gives to each column of [M F].
at_penalty <- function(parts, lambda) {
  values <- parts$values
  shrunk <- lambda / (values + lambda)
  squares <- parts$coordinates[, 1L]^2
  rss <- parts$residual_norm^2 + sum(squares * shrunk^2)
  # Where the design has rank n, n - tr(2H - H^2) can vanish; the mixed model's estimate does not.
  is_saturated <- parts$rank == parts$max_rank && lambda > 0
  df_residual <- if (is_saturated) parts$max_rank else parts$max_rank - parts$rank + sum(shrunk^2)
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

# The decomposition at one penalty from which a fit's standard errors come. `purpose` names the caller in errors.
model_at <- function(fit, lambda, purpose) {
  family <- family_of(fit$settings)
  check_supports(family, "covariance", purpose)
  family$model(fit, lambda, purpose)
}

least_squares_model <- function(fit, lambda, purpose) at_penalty(decompose(fit, purpose), lambda)

# Whether a fit has standard errors at a cost that its size allows.
has_inference <- function(fit) {
  is_large <- min(fit$nobs, length(fit$predictors)) > 2500L
  family <- family_of(fit$settings)
  supports(family, "covariance") && !is_large && (family$is_least_squares || !is.null(fit[["data"]]))
}
