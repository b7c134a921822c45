# The algebra behind gaussian inference, with no matrix larger than predictors x rank.
#
# B maps the standardised, penalised coefficients to the slopes, and Z'Z = V D V'. With M = B V, F
# the unpenalised directions and W the total weight, the inverse of the penalised cross-products is
#   A = 1/W (for the intercept) + F F' + M (D + lambda)^-1 M' + B (I - V V') B' / lambda.
# The last term lies outside the span of the rows.

decompose <- function(fit, purpose) {
  check_supports(family_of(fit$settings), "linear_theory", purpose)
  check_is_ridge(fit, purpose)
  c(decompose_problem(problem_of(working_fit(fit))), list(map = fit[["map"]]))
}

decompose_problem <- function(problem, eta = NULL) {
  predictors <- length(problem$settings$penalty.factor)
  parts <- with_dual_rows(engine_decompose(problem, eta), problem$data$x)
  moments <- moments_of(parts)
  intercept <- problem$settings$intercept
  rank <- length(parts$values)
  unpenalised_rank <- ncol(parts$unpenalised_directions)
  c(parts, list(
    centre = intercept * moments$mean[seq_len(predictors)],
    mean_variance = intercept / moments$weight,
    intercept = intercept,
    rank = rank,
    unpenalised_rank = unpenalised_rank,
    has_known_dispersion = FALSE,
    has_outside = rank < length(parts$penalised)
  ))
}

# A model is a decomposition at one penalty. It adds the degrees of freedom, the residual variance, and the weight
# that each covariance gives to each column of [M F].
at_penalty <- function(parts, lambda) {
  values <- parts$values
  sums <- engine_shrinkage(parts, lambda)
  ones <- rep(1, parts$unpenalised_rank)
  utils::modifyList(parts, list(
    lambda = lambda,
    df = sums$df + parts$unpenalised_rank,
    rss = sums$rss,
    df_residual = sums$df_residual,
    variance = sums$variance,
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
  check_is_ridge(fit, purpose)
  replace(family$model(working_fit(fit), lambda, purpose), "map", list(fit[["map"]]))
}

least_squares_model <- function(fit, lambda, purpose) at_penalty(decompose(fit, purpose), lambda)

# Whether a fit has standard errors at a cost that its size allows.
has_inference <- function(fit) {
  fit <- working_fit(fit)
  is_large <- min(fit$nobs, length(fit$predictors)) > engine_direct_order()
  family <- family_of(fit$settings)
  if (!family$is_least_squares && !is.null(fit$outputs)) is_large <- !has_few_coefficients(fit)
  has_information <- family$is_least_squares || !is.null(fit[["data"]])
  supports(family, "covariance") && is_ridge(fit$settings) && !is_large && has_information
}
