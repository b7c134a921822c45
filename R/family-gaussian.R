family_gaussian <- function() {
  new_least_squares_family(
    name = "gaussian",
    multivariate = "mgaussian",
    read_response = read_numbers,
    glmnet_scale = "per_weight_and_response",
    features = c("chunks", "covariance", "influence", "likelihood", "linear_theory", "prediction_intervals"),
    deviance = gaussian_deviance,
    log_likelihood = gaussian_log_likelihood,
    model = least_squares_model,
    summarise = summarise_least_squares,
    glance_columns = gaussian_glance_columns
  )
}

# What one gaussian response and several have in common.
new_least_squares_family <- function(...) {
  new_family(
    ...,
    is_least_squares = TRUE,
    has_known_dispersion = FALSE,
    methods = c("kfold", "loo", "gcv", "reml"),
    measures = c("mse", "deviance", "mae"),
    measure_aliases = c(deviance = "mse"),
    reml_dispersion = "gaussian",
    residual_variance = \(fit, lambda, dispersion) dispersion * c(1, fit$nobs / moments_of(fit)$weight),
    mean = identity,
    mean_derivative = function(link) 1,
    lazy_mean = function(table, link) link,
    residual_types = c("response", "pearson", "deviance"),
    residuals = gaussian_residuals,
    plotted_residuals = "deviance",
    link_label = "Fitted value",
    null_label = "mean"
  )
}

gaussian_residuals <- function(fit, lambda, type) {
  values <- response_residuals(fit, linear_predictor(fit, fit$data, lambda))
  if (type == "response" || is.null(fit$data$weights)) values else values * sqrt(fit$data$weights)
}

gaussian_deviance <- function(fit, lambda) {
  if (!is_ridge(fit$settings)) {
    return(deviance_at(fit, lambda))
  }
  parts <- decompose(fit, "`deviance()`")
  vapply(lambda, function(lambda) at_penalty(parts, lambda)$rss, 0)
}

gaussian_log_likelihood <- function(fit, lambda, model) {
  n <- fit$nobs
  structure(
    (fit$log_weights - n * (log(2 * pi * model$rss / n) + 1)) / 2,
    nall = n, nobs = n, df = model$df + model$intercept + 1, class = "logLik"
  )
}

gaussian_glance_columns <- function(fit, model) {
  held_out <- held_out_performance(fit, model$lambda)
  c(
    list(loo.rmse = held_out$loo.rmse %||% NA_real_, loo.r.squared = held_out$loo.r.squared %||% NA_real_),
    training_performance(fit, model)
  )
}
