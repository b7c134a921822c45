# Inference for several responses or classes. Their coefficients run through the terms of each output in turn.

coefficient_names <- function(fit) {
  terms <- estimated_names(fit)
  if (is.null(fit$outputs)) terms else paste(rep(fit$outputs, each = length(terms)), terms, sep = ":")
}

# The responses share one decomposition, and each has its own variance.
responses_model <- function(fit, lambda, purpose) {
  if (length(lambda) > 1L) {
    abort("unavailable", "%s needs one penalty for all the responses. Give a number as `s`.", purpose)
  }
  at_penalty(decompose_problem(problem_of(fit)), lambda)
}

# As for lm() of several responses. Where the design can interpolate, r'y is the penalised sum of squares.
responses_covariance <- function(fit, model, type) {
  data <- rows_of(fit, "The covariance between responses")
  residuals <- matrix(residuals_at(fit, model$lambda, "pearson"), data$x$nrow)
  other <- residuals
  if (model$rank == model$max_rank) other <- sqrt(data$weights %||% 1) * (data$y - (data$offset %||% 0))
  products <- crossprod(residuals, other)
  ((products + t(products)) / 2 / model$df_residual) %x% unscaled_covariance(model, type)
}

# The classes' whole covariance is formed, so it is limited in size.
has_few_coefficients <- function(fit) length(fit$outputs) * length(fit$predictors) <= engine_direct_order()

classes_model <- function(fit, lambda, purpose, type = "posterior") {
  data <- rows_of(fit, purpose)
  if (!has_few_coefficients(fit)) {
    abort("unavailable", "%s is for at most %d slopes, over all the classes.", purpose, engine_direct_order())
  }
  eta <- matrix(linear_predictor(fit, data["x"], lambda), data$x$nrow)[positive_rows(data), , drop = FALSE]
  found <- lapply(engine_class_covariance(problem_of(fit), eta, lambda, type), \(part) replace(part, is.nan(part), NA))
  intercept <- fit$settings$intercept
  is_estimated <- c(intercept, rep(TRUE, length(fit$predictors)))
  covariance <- found$covariance[is_estimated, is_estimated, drop = FALSE]
  free <- length(fit$outputs) - 1L
  list(
    lambda = lambda, covariance = covariance, outputs = length(fit$outputs), df = found$df,
    df_residual = free * (fit$nobs - intercept) - found$df, intercept = intercept, has_known_dispersion = TRUE
  )
}

classes_covariance <- function(fit, model, type) {
  if (type == "posterior") model$covariance else classes_model(fit, model$lambda, "`vcov()`", type)$covariance
}

check_one_output <- function(fit, purpose) {
  if (!is.null(fit$outputs)) abort("unavailable", "%s is not available for several responses or classes.", purpose)
}
