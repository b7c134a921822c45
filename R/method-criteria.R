#' The penalty that each classical criterion chooses
#'
#' Below, `k` is the effective number of coefficients, intercept included, and `p` is the number of penalised
#' slopes. `b` holds their standardised least-squares estimates, and `s2` is the residual variance of least
#' squares.
#'
#' * `gcv`, `loo` and `reml` are the methods of [cv_ridge()].
#' * `aicc` minimises `n log(RSS/n) + 2n (k + 1) / (n - k - 2)`.
#' * `bic` minimises `n log(RSS/n) + k log(n)`.
#' * `hkb` is the modified Hoerl-Kennard-Baldwin rule, `(p - 2) s2 / sum(b^2)`, and `lw` the
#'   modified Lawless-Wang rule, `(p - 2) s2 n / sum(fitted^2)`, both as in `MASS::lm.ridge()`.
#'
#' @inheritParams ridge_moments
#' @return A named vector of penalties, on the fit's scale. A criterion that needs more residual degrees of
#'   freedom than the data have is `NA`, with a message. So is `loo` for a fit that does not keep its data.
#' @examples
#' ridge_criteria(ridge_fit(Employed ~ ., longley))
#' @export
ridge_criteria <- function(fit) {
  fit <- working_fit(fit_of(fit))
  model <- least_squares_model(fit, 0, "`ridge_criteria()`")
  chosen <- c(gcv = NA, loo = NA, reml = NA, aicc = NA, bic = NA, hkb = NA, lw = NA_real_)
  lacking <- c(
    if (model$max_rank == 0L) c("gcv", "loo", "reml"), if (model$max_rank <= 2L) "aicc",
    if (model$df_residual == 0) c("bic", "hkb", "lw")
  )
  if (length(lacking) > 0L) {
    inform("The data leave too few residual degrees of freedom for %s.", quoted(lacking, most = Inf))
  }
  if (is.null(fit[["data"]])) {
    inform("`loo` needs the rows of the data, which this fit does not keep.")
    lacking <- c(lacking, "loo")
  }
  for (method in setdiff(c("gcv", "loo", "reml", "aicc", "bic"), lacking)) {
    scheme <- list(method = method, measure = "mse")
    result <- engine_validate(problem_of(fit), list(nlambda = default_nlambda), scheme)[[1L]]
    chosen[method] <- result$fit$lambda[which.min(result$mean)]
  }
  if (model$df_residual > 0) {
    squares <- model$coordinates[, 1L]^2
    noise <- max(model$rank - 2, 0) * model$variance
    # The mean eigenvalue is n for standardised columns, and carries the rule to any other scale.
    chosen[c("hkb", "lw")] <- noise * c(1 / sum(squares / model$values), mean(model$values) / sum(squares))
  }
  replace(chosen, is.nan(chosen), NA)
}
