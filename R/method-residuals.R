#' @rdname predict.ridge_path
#' @export
fitted.ridge_path <- function(object, s = NULL, ..., lambda = NULL, drop = TRUE) {
  check_no_dots(...)
  rows_of(fit_of(object), "`fitted()`")
  predict.ridge_path(object, s = s, type = "response", lambda = lambda, drop = drop)
}

#' @rdname predict.ridge_path
#' @export
residuals.ridge_path <- function(object, s = NULL, type = NULL, ..., lambda = NULL, drop = TRUE) {
  check_no_dots(...)
  fit <- fit_of(object)
  types <- family_of(fit$settings)$residual_types
  type <- check_choice(type %||% types, "type", types)
  values <- residuals_at(fit, penalties_of(object, s, lambda), type, "`residuals()`")
  pad_rows(drop_penalty(values, drop), fit$na.action)
}

residuals_at <- function(fit, lambda, type, purpose) {
  rows_of(fit, purpose)
  family_of(fit$settings)$residuals(fit, lambda, type)
}

response_residuals <- function(fit, mean) as.vector(fit$data$y) - mean
