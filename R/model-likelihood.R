# Inference for the families that are not least squares. Near its optimum the likelihood is that of
# a weighted least-squares problem with unit variance, which R/model-decomposition.R then describes.

likelihood_model <- function(fit, lambda, purpose) {
  rows_of(fit, purpose)
  family <- family_of(fit$settings)
  working <- family$working_data(fit, lambda)
  working$y <- numeric(working$x$nrow)
  # The penalty keeps the scales of the fit, which are not those of the working weights.
  settings <- fit$settings
  moments <- moments_of(fit)
  slopes <- seq_along(fit$predictors)
  is_centred <- centres_columns(settings, family) || settings$scale != "textbook"
  squares <- if (settings$standardize) (moments$sd^2 + (!is_centred) * moments$mean^2)[slopes] else 1
  factors <- settings$penalty.factor * penalty_factor_multiplier(settings) * squares *
    if (settings$scale == "textbook") 1 else moments$weight
  factors[is.nan(factors) | (is_centred & moments$sd[slopes] == 0)] <- Inf
  settings[c("family", "standardize", "scale", "lambda.scale", "penalty.factor")] <-
    list("gaussian", FALSE, "textbook", "textbook", factors)
  model <- at_penalty(decompose_problem(list(data = working, settings = settings)), lambda)
  model[c("variance", "df_residual", "has_known_dispersion")] <- list(1, fit$nobs - model$df - model$intercept, TRUE)
  model$working_weights <- working$weights
  model
}

# The loss, its gradient, and its Hessian in the coefficients of `columns`, over the rows of
# positive weight.
expand_at <- function(fit, lambda, columns = matrix(0, fit$nobs, 0L)) {
  data <- fit$data
  used <- positive_rows(data)
  eta <- linear_predictor(fit, data["x"], lambda)[used]
  engine_expand(problem_of(fit), data$weights[used] %||% rep(1, fit$nobs), eta, columns)
}

deviance_at <- function(fit, lambda) {
  if (count_models(lambda) < length(lambda) && !is.null(fit[["data"]])) {
    # With a penalty for each response, the model is at no one point of the path.
    return(sum(residuals_at(fit, lambda, "pearson")^2))
  }
  fit$null.deviance * (1 - solve_at(fit, lambda)$dev.ratio)
}

new_log_lik <- function(value, nobs, df) structure(value, nobs = nobs, df = df, class = "logLik")
