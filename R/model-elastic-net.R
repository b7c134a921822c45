# What sets the lasso, the elastic net and bounded fits apart from plain ridge.

# Only plain ridge is linear in the response, which its closed forms and standard errors rest on. This reads a fit's
# settings, or a specification's penalty.
is_ridge <- function(settings) all(settings$alpha == 0) && is.null(settings$limits)

model_name <- function(settings) {
  alpha <- settings$alpha
  name <- if (alpha == 0) "ridge regression" else if (alpha == 1) "lasso" else sprintf("elastic net, alpha = %g", alpha)
  paste0(
    if (!is.null(settings$limits)) "bounded ", if (alpha > 0 && family_of(settings)$is_grouped) "group ", name
  )
}

check_is_ridge <- function(fit, purpose) {
  if (!is_ridge(fit$settings)) {
    abort(
      "unavailable", "%s is only for ridge without bounds. This fit (%s) is not linear in the response.",
      purpose, model_name(fit$settings)
    )
  }
}

# For each penalty, the positions of the predictors that have a slope for any of some outputs.
nonzero_slopes <- function(fit, lambda, models = solve_at(fit, lambda), outputs = TRUE) {
  is_used <- models$beta != 0
  each <- ncol(is_used) / count_models(lambda)
  of_model <- function(k) {
    columns <- (k - 1L) * each + seq_len(each)[outputs]
    which(stats::setNames(rowSums(is_used[, columns, drop = FALSE]) > 0, fit$predictors))
  }
  positions <- seq_len(count_models(lambda))
  stats::setNames(lapply(positions, of_model), penalty_labels(positions))
}

# The coefficients at one penalty, without the predictors that have no slope.
selected_coefficients <- function(fit, lambda, models = solve_at(fit, lambda)) {
  values <- coefficient_array(fit, models)
  intercepts <- nrow(values) - length(fit$predictors)
  rows <- c(seq_len(intercepts), intercepts + nonzero_slopes(fit, lambda, models)[[1L]])
  values <- as.matrix(drop_penalty(values, TRUE))[rows, , drop = FALSE]
  if (is.null(fit$outputs)) stats::setNames(values[, 1L], rownames(values)) else values
}

# All that a likelihood needs of a model, where no decomposition describes it.
counted_model <- function(fit, lambda, models = solve_at(fit, lambda)) {
  list(
    df = df_at(fit, lambda, models), intercept = fit$settings$intercept, rss = deviance_at(fit, lambda, models),
    has_known_dispersion = family_of(fit$settings)$has_known_dispersion
  )
}

# The engine cuts a path at `dfmax`, but always keeps its first penalty.
check_within_dfmax <- function(result, dfmax) {
  if (isTRUE(result$nzero[1L] > dfmax)) {
    abort(
      "argument", "`dfmax` is %d, but the largest penalty already gives %s.", dfmax,
      counted(result$nzero[1L], "non-zero slope")
    )
  }
}
