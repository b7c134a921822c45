#' Leverage and influence
#'
#' The leverage `h` is the diagonal of the ridge hat matrix, intercept included. The standardised
#' residual is `sqrt(w) e / (sigma sqrt(1 - h))`. Cook's distance is its square times
#' `h / ((1 - h) k)`, with `k` the effective number of coefficients. At `lambda = 0` all three
#' equal those of [lm()] or [glm()], which leave out rows of zero weight.
#'
#' @param model A result of [ridge_fit()] or [cv_ridge()], with its data.
#' @inheritParams vcov.ridge_path
#' @param ... Must be empty.
#' @return A named numeric vector.
#' @examples
#' fit <- ridge_fit(mpg ~ wt + hp + disp, mtcars, lambda = 5)
#' head(data.frame(hatvalues(fit), rstandard(fit), cooks.distance(fit)))
#' @export
hatvalues.ridge_path <- function(model, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  influence_column(model, s, lambda, "hat", "`hatvalues()`")
}

#' @rdname hatvalues.ridge_path
#' @export
rstandard.ridge_path <- function(model, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  influence_column(model, s, lambda, "standardised", "`rstandard()`")
}

#' @rdname hatvalues.ridge_path
#' @export
cooks.distance.ridge_path <- function(model, s = NULL, ..., lambda = NULL) {
  check_no_dots(...)
  influence_column(model, s, lambda, "cooks", "`cooks.distance()`")
}

influence_column <- function(object, s, lambda, column, purpose) {
  fit <- fit_of(object)
  data <- rows_of(fit, purpose)
  values <- influence_table(fit, one_model(object, s, lambda, purpose), purpose)[[column]]
  values <- stats::naresid(fit$na.action, stats::setNames(values, data$row_names))
  if (column == "hat") values[is.na(values)] <- 0
  if (is.null(data$weights)) values else values[!stats::naresid(fit$na.action, data$weights) %in% 0]
}

# A leverage this close to 1 differs from it only by rounding.
leverage_tolerance <- 100 * .Machine$double.eps

influence_table <- function(fit, model, purpose) {
  rows_of(fit, purpose)
  check_supports(family_of(fit$settings), "influence", purpose)
  hat <- working_weights(fit, model$lambda) * row_variances(model, working_fit(fit)$data$x)
  hat[hat > 1 - leverage_tolerance] <- 1
  standardise <- function(type) {
    values <- as.vector(residuals_at(fit, model$lambda, type, purpose)) / sqrt(model$variance * (1 - hat))
    replace(values, hat == 1, NaN)
  }
  cooks <- standardise("pearson")^2 * hat / ((1 - hat) * (model$df + model$intercept))
  list(hat = hat, standardised = standardise("deviance"), cooks = cooks)
}
