# Inference for the families that are not least squares. Near its optimum the likelihood is that of
# a weighted least-squares problem with unit variance, which R/decomposition.R then describes.

likelihood_model <- function(fit, lambda, purpose) {
  family <- fit$settings$family
  if (!is.null(fit$outputs)) abort("unavailable", "%s is not available for the %s family.", purpose, family)
  data <- rows_of(fit, purpose)
  working <- if (family == "cox") {
    list(x = cox_root(fit, lambda))
  } else {
    list(x = data$x, weights = working_weights(fit, lambda))
  }
  working$y <- numeric(working$x$nrow)
  # The penalty keeps the scales of the fit, which are not those of the working weights.
  settings <- fit$settings
  moments <- moments_of(fit)
  slopes <- seq_along(fit$predictors)
  is_centred <- settings$intercept || family == "cox" || settings$scale != "textbook"
  squares <- if (settings$standardize) (moments$sd^2 + (!is_centred) * moments$mean^2)[slopes] else 1
  factors <- settings$penalty.factor * penalty_factor_gain(settings) * squares *
    if (settings$scale == "textbook") 1 else moments$weight
  factors[is.nan(factors) | (is_centred & moments$sd[slopes] == 0)] <- Inf
  settings[c("family", "standardize", "scale", "lambda.scale", "penalty.factor")] <-
    list("gaussian", FALSE, "textbook", "textbook", factors)
  model <- at_penalty(decompose_problem(list(data = working, settings = settings)), lambda)
  model[c("variance", "df_residual", "is_normal")] <- list(1, fit$nobs - model$df - model$intercept, TRUE)
  model
}

glm_family <- function(fit) families[[fit$settings$family]]$glm()

working_weights <- function(fit, lambda) {
  link <- as.vector(linear_predictor(fit, fit$data, lambda))
  (fit$data$weights %||% 1) * if (fit$settings$family == "binomial") stats::dlogis(link) else exp(link)
}

# The loss, its gradient, and its Hessian in the coefficients of `columns`, over the rows of
# positive weight.
expand_at <- function(fit, lambda, columns = matrix(0, fit$nobs, 0L)) {
  data <- fit$data
  used <- positive_rows(data)
  eta <- linear_predictor(fit, data["x"], lambda)[used]
  engine_expand(problem_of(fit), data$weights[used] %||% rep(1, fit$nobs), eta, columns)
}

positive_rows <- function(data) if (is.null(data$weights)) TRUE else data$weights > 0

# Rows whose cross-products are Cox's information, found on the smaller side of the data.
cox_root <- function(fit, lambda) {
  moments <- lapply(moments_of(fit)[c("mean", "sd")], `[`, seq_along(fit$predictors))
  scales <- ifelse(moments$sd > 0, moments$sd, 1)
  z <- columns_as_matrix(fit$data$x)[positive_rows(fit$data), , drop = FALSE]
  for (j in seq_along(scales)) z[, j] <- (z[, j] - moments$mean[j]) / scales[j]
  is_wide <- ncol(z) > nrow(z)
  root <- symmetric_root(expand_at(fit, lambda, if (is_wide) diag(nrow(z)) else z)$hessian)
  if (is_wide) root <- product(root, z)
  new_columns(list(root * rep(scales, each = nrow(root))), nrow(root))
}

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
    cox = -expand_at(fit, lambda)$loss,
    poisson = -expand_at(fit, lambda)$loss - sum(weights * lgamma(data$y + 1)),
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
    for (k in seq_along(lambda)) values[used, k] <- -expand_at(fit, lambda[k])$gradient / (data$weights[used] %||% 1)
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
