#' The mean, bias and variance of the ridge estimator
#'
#' For centred data and `A = (X'X + lambda I)^-1`, the estimator is `W b0`, with `b0` that of least
#' squares and `W = A X'X`. Its mean is `W beta` and its variance `sigma^2 A X'X A`. Everything is for
#' the slopes, on the scale of `x`, and allows for the fit's weights, scaling and penalty factors.
#' Constant and excluded columns are taken to have no effect.
#'
#' @param fit A gaussian result of [ridge_fit()] or [cv_ridge()].
#' @param s One penalty. It is required for a path of several.
#' @param beta A numeric vector: the true slopes. `sigma`, a number, is the true error standard deviation.
#'   Both default to their least-squares estimates, and are required if those are not unique.
#' @param sigma See `beta`.
#' @return A list: `shrinkage` (the matrix `W`), `mean`, `bias`, `variance` (a matrix) and `mse` (the
#'   squared length of the bias plus the trace of the variance).
#' @seealso `plot(fit, type = "risk")` draws these along the path.
#' @examples
#' fit <- ridge_fit(mpg ~ wt + hp, mtcars)
#' ridge_moments(fit, s = 5)
#' @export
ridge_moments <- function(fit, s = NULL, beta = NULL, sigma = NULL) {
  model <- least_squares_model(fit_of(fit), penalty_of(fit, s), "`ridge_moments()`")
  fit <- fit_of(fit)
  truth <- check_truth(fit, model, beta, sigma)
  names <- fit$predictors
  shrinkage <- product(directions_of(model), shrinkage_factors(model) * dual_directions(model))
  root <- covariance_root(model, "sampling")[-1L, , drop = FALSE]
  variance <- truth$sigma^2 * row_products(root)
  dimnames(shrinkage) <- dimnames(variance) <- list(names, names)
  mean <- stats::setNames(drop(shrinkage %*% truth$beta), names)
  bias <- mean - truth$beta
  list(shrinkage = shrinkage, mean = mean, bias = bias, variance = variance, mse = sum(bias^2) + sum(diag(variance)))
}

# The share of each column of [M F] that the penalty leaves.
shrinkage_factors <- function(model) c(model$values / (model$values + model$lambda), rep(1, model$unpenalised_rank))

# The matrix that gives slopes their coordinates on [M F], as least squares would see them.
dual_directions <- function(model) {
  dual <- matrix(0, model$rank + model$unpenalised_rank, length(model$centre))
  dual[seq_len(model$rank), model$penalised] <- t(vectors_of(model) / model$factors)
  if (model$unpenalised_rank > 0L) {
    # The unpenalised columns also carry the part of the penalised ones that lies in their span.
    carried <- cbind(diag(length(model$unpenalised)), -t(t(model$coupling) / model$factors))
    dual[model$rank + seq_len(model$unpenalised_rank), c(model$unpenalised, model$penalised)] <-
      qr.solve(model$unpenalised_directions / model$unpenalised_factors, carried / model$unpenalised_factors, tol = 0)
  }
  dual
}

check_truth <- function(fit, parts, beta, sigma) {
  check_is_unstructured(fit, "The estimator's bias")
  least_squares <- at_penalty(parts, 0)
  is_unique <- !parts$has_outside && parts$unpenalised_rank == length(parts$unpenalised)
  if ((is.null(beta) && !is_unique) || (is.null(sigma) && least_squares$df_residual == 0)) {
    abort("argument", "Least squares cannot stand in for the truth here, so give `beta` and `sigma`.")
  }
  names <- fit$predictors
  if (!is.null(names(beta)) && !identical(names(beta), names)) {
    check_columns_present(names, names(beta), "beta")
    beta <- beta[names]
  }
  beta <- check_numbers(beta %||% solve_at(fit, 0)$beta, "beta")
  if (length(beta) != length(names)) {
    abort(
      "argument", "`beta` must have one value for each of the %s, not %d.", counted(length(names), "slope"),
      length(beta)
    )
  }
  if (!is.null(sigma) && !(is_number(sigma) && sigma >= 0)) refuse("sigma", "a number, not negative", sigma)
  list(beta = beta, sigma = sigma %||% sqrt(least_squares$variance))
}
