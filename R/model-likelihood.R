# Inference for the families that are not least squares. Near its optimum the likelihood is that of
# a weighted least-squares problem, which R/model-decomposition.R then describes.

likelihood_model <- function(fit, lambda, purpose) {
  rows_of(fit, purpose)
  model <- at_penalty(decompose_problem(problem_of(fit), fitted_eta(fit, lambda)), lambda)
  family <- family_of(fit$settings)
  model$df_residual <- fit$nobs - model$df - model$intercept
  model$has_known_dispersion <- family$has_known_dispersion
  model$variance <- if (family$has_known_dispersion) 1 else pearson_dispersion(fit, model)
  model
}

# As in glm().
pearson_dispersion <- function(fit, model) sum(residuals_at(fit, model$lambda, "pearson")^2) / model$df_residual

# Without the offset, for the rows of positive weight.
fitted_eta <- function(fit, lambda) linear_predictor(fit, fit$data["x"], lambda)[positive_rows(fit$data)]

# The `loss`, and its `gradient` and `information` in the linear predictor of each row of positive weight.
loss_at <- function(fit, lambda) {
  weights <- fit$data$weights[positive_rows(fit$data)] %||% rep(1, fit$nobs)
  engine_loss(problem_of(fit), weights, fitted_eta(fit, lambda))
}

# Each row's weight in the least-squares problem that describes the fit.
working_weights <- function(fit, lambda) {
  if (family_of(fit$settings)$is_least_squares) {
    return(fit$data$weights %||% 1)
  }
  replace(numeric(fit$data$x$nrow), positive_rows(fit$data), loss_at(fit, lambda)$information)
}

deviance_at <- function(fit, lambda, models = solve_at(fit, lambda)) {
  if (count_models(lambda) < length(lambda) && !is.null(fit[["data"]])) {
    # With a penalty for each response, the model is at no one point of the path.
    return(sum(residuals_at(fit, lambda, "pearson")^2))
  }
  fit$null.deviance * (1 - models$dev.ratio)
}

new_log_lik <- function(value, nobs, df) structure(value, nobs = nobs, df = df, class = "logLik")
