# modelsummary asks the parameters package for the coefficients, and the performance package for the rest; see
# ?`exactridge-reports`.

#' @rawNamespace S3method(parameters::model_parameters, ridge_path, model_parameters_ridge)
#' @rawNamespace S3method(parameters::model_parameters, cv_ridge, model_parameters_ridge)
model_parameters_ridge <- function(model, ci = 0.95, exponentiate = FALSE, vcov = NULL, ..., lambda = NULL) {
  if (!is.null(vcov)) abort("argument", "A ridge model's table cannot use `vcov`.")
  has_limits <- !is.null(ci) && has_inference(fit_of(model)) && length(penalty_of(model, NULL, lambda)) == 1L
  s <- reported_penalty(model, lambda)
  table <- as.list(tidy.ridge_path(model, s, has_limits, ci %||% 0.95, exponentiate = exponentiate))
  # Unlike broom, this package moves the standard errors to the scale of the ratios.
  if (exponentiate && !is.null(table$std.error)) table$std.error <- table$std.error * table$estimate
  names <- c(
    class = "Response", response = "Response", term = "Parameter", estimate = "Coefficient", std.error = "SE",
    conf.low = "CI_low", conf.high = "CI_high", statistic = "Statistic", p.value = "p"
  )
  names <- names[names(names) %in% names(table)]
  structure(list2DF(stats::setNames(table[names(names)], names)), ci = ci, class = c("parameters_model", "data.frame"))
}

#' @rawNamespace S3method(performance::model_performance, ridge_path, model_performance_ridge)
#' @rawNamespace S3method(performance::model_performance, cv_ridge, model_performance_ridge)
model_performance_ridge <- function(model, ..., lambda = NULL) {
  row <- as.list(generics::glance(model, s = reported_penalty(model, lambda)))
  names <- c(lambda = "lambda", cvm = "cvm", r.squared = "R2", adj.r.squared = "R2_adjusted", AIC = "AIC", BIC = "BIC")
  # modelsummary rounds only the measures that it knows.
  own <- names(row) %in% c("lambda", "cvm")
  row[own] <- lapply(row[own], signif, 4L)
  names <- names[names(names) %in% names(row)]
  fit <- fit_of(model)
  has_errors <- !is.null(fit[["data"]]) && is.null(fit$outputs) &&
    "response" %in% family_of(fit$settings)$residual_types
  rmse <- if (has_errors) sqrt(mean(residuals_at(fit, penalty_of(model, NULL, lambda), "response")^2))
  structure(
    list2DF(c(stats::setNames(row[names(names)], names), RMSE = rmse)), class = c("performance_model", "data.frame")
  )
}

# The `s` of one model. A choice keeps its name, because it may stand for a penalty for each response.
reported_penalty <- function(model, lambda) {
  penalty <- penalty_of(model, NULL, lambda)
  if (inherits(model, "cv_ridge")) lambda %||% "lambda.min" else penalty
}
