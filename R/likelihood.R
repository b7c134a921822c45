# Inference for the families that are not least squares. Near its optimum the likelihood is that of
# a weighted least-squares problem with unit variance, which R/decomposition.R then describes.

likelihood_model <- function(fit, lambda, purpose) {
  family <- fit$settings$family
  if (!is.null(fit$outputs)) abort("unavailable", "%s is not available for the %s family.", purpose, family)
  rows_of(fit, purpose)
  model <- at_penalty(decompose_problem(problem_of(fit), fitted_eta(fit, lambda)), lambda)
  model[c("variance", "df_residual", "is_normal")] <- list(1, fit$nobs - model$df - model$intercept, TRUE)
  model
}

glm_family <- function(fit) families[[fit$settings$family]]$glm()

# Without the offset, for the rows of positive weight.
fitted_eta <- function(fit, lambda) linear_predictor(fit, fit$data["x"], lambda)[positive_rows(fit$data)]

# The loss and its gradient, over the rows of positive weight.
loss_at <- function(fit, lambda) {
  weights <- fit$data$weights[positive_rows(fit$data)] %||% rep(1, fit$nobs)
  engine_loss(problem_of(fit), weights, fitted_eta(fit, lambda))
}

positive_rows <- function(data) if (is.null(data$weights)) TRUE else data$weights > 0

deviance_at <- function(fit, lambda) {
  if (count_models(lambda) < length(lambda) && !is.null(fit[["data"]])) {
    # With a penalty for each response, the model is at no one point of the path.
    return(sum(residuals_at(fit, lambda, "pearson")^2))
  }
  fit$null.deviance * (1 - solve_at(fit, lambda)$dev.ratio)
}

likelihood_at <- function(fit, lambda, model = likelihood_model(fit, lambda, "`logLik()`")) {
  data <- rows_of(fit, "`logLik()`")
  family <- fit$settings$family
  weights <- data$weights %||% rep(1, data$x$nrow)
  value <- switch(family,
    mgaussian = abort("unavailable", "`logLik()` is not available for the mgaussian family."),
    multinomial = sum(weights * data$y * log(data$y + (data$y == 0))) - deviance_at(fit, lambda) / 2,
    cox = -loss_at(fit, lambda)$loss,
    poisson = -loss_at(fit, lambda)$loss - sum(weights * lgamma(data$y + 1)),
    binomial = {
      trials <- if (any(data$trials > 1)) data$trials else weights
      chance <- stats::plogis(as.vector(linear_predictor(fit, data, lambda)))
      sum((weights / trials * stats::dbinom(round(trials * data$y), round(trials), chance, log = TRUE))[trials > 0])
    }
  )
  df <- if (family == "multinomial") df_at(fit, lambda) else model$df
  intercepts <- fit$settings$intercept * max(length(fit$outputs) - 1L, 1L)
  rows <- if (family == "cox") sum(data$y[positive_rows(data), 2L]) else data$x$nrow
  structure(value, nobs = rows, df = df + intercepts, class = "logLik")
}

likelihood_residuals <- function(fit, lambda, type) {
  data <- fit$data
  if (type == "martingale") {
    used <- positive_rows(data)
    values <- linear_predictor(fit, data, lambda) * NA
    for (k in seq_along(lambda)) values[used, k] <- -loss_at(fit, lambda[k])$gradient / (data$weights[used] %||% 1)
    return(values)
  }
  mean <- families[[fit$settings$family]]$mean(linear_predictor(fit, data, lambda))
  errors <- as.vector(data$y) - mean
  weights <- rep_len(data$weights %||% 1, length(mean))
  switch(type,
    response = errors,
    pearson = errors * sqrt(weights / glm_family(fit)$variance(mean)),
    deviance = sign(errors) * sqrt(pmax(glm_family(fit)$dev.resids(rep_len(data$y, length(mean)), mean, weights), 0))
  )
}

# The penalties at which a likelihood has these degrees of freedom, which fall as the penalty rises.
penalties_for_df <- function(problem, df, threads = NULL) {
  df_of <- function(log_lambda) engine_fit(problem, list(lambda = exp(log_lambda)), threads)$df
  ends <- log(rev(engine_fit(problem, list(nlambda = 2L), threads)$lambda))
  limits <- vapply(ends, df_of, 0)
  if (anyNA(limits)) refuse_large_df()
  # Where classes separate the default path ends early, and the degrees of freedom still rise below it.
  for (further in ends[1L] - log(10) * c(2, 4, 6, 8)) {
    reached <- if (max(df) > limits[1L]) tryCatch(df_of(further), exactridge_error_unavailable = \(error) NULL)
    if (is.null(reached)) break
    ends[1L] <- further
    limits[1L] <- reached
  }
  if (any(df > limits[1L] | df < limits[2L])) {
    abort("argument", "`df` must lie between %.4g and %.4g, which positive penalties give.", limits[2L], limits[1L])
  }
  vapply(df, function(target) exp(stats::uniroot(function(u) df_of(u) - target, ends, tol = 1e-9)$root), 0)
}
