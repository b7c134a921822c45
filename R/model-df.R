# Effective degrees of freedom, to and from penalties.

# Effective degrees of freedom. A path leaves them NA where they are expensive. They are then computed from the
# model's decomposition, or else from a fit of that penalty alone.
df_at <- function(fit, lambda, models = solve_at(fit, lambda)) {
  df <- models$df
  fit <- working_fit(fit)
  if (is.null(fit[["data"]]) || count_models(lambda) < length(lambda)) {
    return(df)
  }
  for (k in which(is.na(df))) {
    model <- if (has_inference(fit)) model_at(fit, lambda[k]) else engine_fit(problem_of(fit), list(lambda = lambda[k]))
    if (is.na(model$df)) break
    df[k] <- model$df
  }
  df
}

required_df <- function(fit, lambda) {
  df <- df_at(fit, lambda)
  if (anyNA(df)) {
    rows_of(fit, "Finding these degrees of freedom")
    refuse_large_df()
  }
  df
}

refuse_large_df <- function() abort("unavailable", "This model is too large to have its degrees of freedom computed.")

# Where classes separate, the default path ends early and the degrees of freedom still rise below it. The search
# then goes so many decades lower, in turn.
df_search_decades <- c(2, 4, 6, 8)

# On the logarithm of the penalty, and well below the accuracy of the fits.
df_search_tolerance <- 1e-9

# The penalties at which a likelihood has these degrees of freedom, which fall as the penalty rises.
penalties_for_df <- function(problem, df, threads = NULL) {
  df_of <- function(log_lambda) engine_fit(problem, list(lambda = exp(log_lambda)), threads)$df
  ends <- log(rev(engine_fit(problem, list(nlambda = 2L), threads)$lambda))
  limits <- vapply(ends, df_of, 0)
  if (anyNA(limits)) refuse_large_df()
  for (further in ends[1L] - log(10) * df_search_decades) {
    reached <- if (max(df) > limits[1L]) tryCatch(df_of(further), exactridge_error_unavailable = \(error) NULL)
    if (is.null(reached)) break
    ends[1L] <- further
    limits[1L] <- reached
  }
  if (any(df > limits[1L] | df < limits[2L])) {
    abort("argument", "`df` must lie between %.4g and %.4g, which positive penalties give.", limits[2L], limits[1L])
  }
  root <- function(target) stats::uniroot(function(u) df_of(u) - target, ends, tol = df_search_tolerance)$root
  exp(vapply(df, root, 0))
}
