#' Variance inflation factors under ridge
#'
#' Marquardt's factors: the sampling variance of each slope, divided by the variance that least squares would
#' give if the columns were uncorrelated. For standardised columns they are the diagonal of
#' `(R + k I)^-1 R (R + k I)^-1`, with `R` the correlations and `k = lambda / n`.
#'
#' @inheritParams ridge_moments
#' @param s A numeric vector of penalties, as in [coef.ridge_path()].
#' @return A named vector, or a matrix with a column for each penalty.
#' @examples
#' ridge_vif(ridge_fit(Employed ~ ., longley), s = c(0, 0.1, 1))
#' @export
ridge_vif <- function(fit, s = NULL) {
  lambda <- penalties_of(fit, s)
  fit <- fit_of(fit)
  parts <- decompose(fit, "`ridge_vif()`")
  moments <- moments_of(fit)
  slopes <- seq_along(fit$predictors)
  squares <- moments$weight * (moments$sd^2 + (!parts$intercept) * moments$mean^2)[slopes]
  at <- function(lambda) squares * unscaled_variances(at_penalty(parts, lambda), "sampling")[slopes + parts$intercept]
  labels <- list(fit$predictors, penalty_labels(lambda))
  drop_penalty(matrix(vapply(lambda, at, squares), length(slopes), dimnames = labels), TRUE)
}
