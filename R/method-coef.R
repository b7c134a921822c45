#' Coefficients at any penalty
#'
#' Exact on or off the fitted path: a new penalty is solved for, never interpolated.
#'
#' @param object A result of [ridge_fit()] or [cv_ridge()].
#' @param s A numeric vector of penalties, on the fit's scale. For a `cv_ridge` also `"lambda.min"`
#'   (the default) or `"lambda.1se"`. For a `ridge_path` the default is its whole path.
#' @param ... Must be empty, except that `coef()` and `predict()` accept glmnet's `exact`, with its `x` and `y`.
#'   They are not needed, because every result is exact.
#' @param lambda Another name for `s`.
#' @param drop Logical: return a vector where there is one penalty?
#' @param standardized Logical: give each slope for one standard deviation of its column (with denominator `n`)?
#'   The intercept is then the linear predictor at the columns' means. The response is not scaled.
#' @return A named vector, or a matrix with columns `s0`, `s1`, ... in the order asked. Without an intercept,
#'   a fit from a formula has no `(Intercept)`, and one from `x` and `y` has a 0 for it. With several
#'   responses or classes, one penalty gives a matrix with a column for each, and several penalties give an
#'   array whose last dimension is the penalty.
#' @examples
#' path <- ridge_fit(mpg ~ wt + hp, mtcars)
#' coef(path, s = 5)
#' coef(path, s = c(0, 5, 50))
#' coef(path, s = 5, standardized = TRUE)
#' @export
coef.ridge_path <- function(object, s = NULL, ..., lambda = NULL, drop = TRUE, standardized = FALSE) {
  fit <- fit_of(object)
  check_solving_dots(fit, ...)
  models <- solve_at(fit, penalties_of(object, s, lambda))
  if (check_flag(standardized, "standardized")) {
    if (fit$settings$intercept) {
      models$a0 <- models$a0 + colSums(models$beta * moments_of(fit)$mean[seq_along(fit$predictors)])
    }
    models$beta <- standardised_slopes(fit, models$beta)
  }
  drop_penalty(coefficient_array(fit, models), drop)
}

# As lm() does, a formula without an intercept has no row for it; as glmnet does, a matrix has a 0.
coefficient_array <- function(fit, models) {
  has_row <- fit$settings$intercept || (is.null(fit$blueprint$formula) && family_of(fit$settings)$has_intercept)
  values <- if (has_row) rbind(models$a0, models$beta) else models$beta
  by_model(values, fit, c(if (has_row) "(Intercept)", fit$predictors))
}

estimated_names <- function(fit) c(if (fit$settings$intercept) "(Intercept)", fit$predictors)

estimates_at <- function(fit, lambda) {
  models <- solve_at(fit, lambda)
  stats::setNames(as.vector(rbind(if (fit$settings$intercept) models$a0, models$beta)), coefficient_names(fit))
}

# Slopes for each standard deviation of their column.
standardised_slopes <- function(fit, beta) beta * moments_of(fit)$sd[seq_len(nrow(beta))]

slope_norms <- function(fit, lambda) {
  squares <- colSums(standardised_slopes(fit, solve_at(fit, lambda)$beta)^2)
  sqrt(colSums(matrix(squares, ncol = length(lambda))))
}
