# Methods that read what a fit holds.

#' @export
nobs.ridge_path <- function(object, ...) {
  # step() and its kin pass this argument of the default method.
  if (!identical(...names(), "use.fallback")) check_no_dots(...)
  fit_of(object)$nobs
}

#' @export
weights.ridge_path <- function(object, ...) {
  check_no_dots(...)
  fit <- fit_of(object)
  weights <- rows_of(fit, "`weights()`")$weights
  if (!is.null(weights)) stats::napredict(fit$na.action, weights)
}

#' @export
formula.ridge_path <- function(x, ...) {
  # as.formula() passes an environment, for objects that lack one.
  if (!identical(...names(), "env")) check_no_dots(...)
  fit_of(x)$blueprint$formula %||%
    abort("unavailable", "This model was fitted from `x` and `y`, and has no formula.")
}
