# The families of glm(), each a link and a variance function. `link_variance` is a list of the arguments of link_of()
# and variance_of().

# glm() estimates the dispersion of every family but these.
known_dispersions <- c("binomial", "poisson")

# The engine has faster code for two canonical links.
canonical_engine <- function(parts) {
  switch(paste(c(parts$link, parts$variance, parts$parameter), collapse = " "),
    `logit binomial` = "binomial", `log power 1` = "poisson"
  )
}

# `parameters` are what a fit must save to build the family again.
family_glm <- function(name, link_variance, parameters = list(link_variance = link_variance)) {
  parts <- link_variance
  link <- link_of(parts$link, parts$power)
  is_binary <- parts$variance == "binomial"
  rule <- response_rule(parts$variance, parts$parameter)
  engine <- canonical_engine(parts)
  range <- link$range(is_binary)
  new_family(
    name = name,
    parameters = parameters,
    label = if (length(parameters) == 0L) name else glm_label(name, parts),
    for_engine = function(mean) {
      if (is.null(engine)) c(list(name = "glm", typical = link$of_mean(mean)), parts) else list(name = engine)
    },
    read_response = function(y, response, design) {
      check_null_model(design, range, link_label(parts$link, parts$power))
      if (is_binary) read_binary(y, response, design) else read_amounts(y, response, design, rule, parts)
    },
    response_rule = rule,
    has_known_dispersion = name %in% known_dispersions,
    offset_hint = if (parts$link == "log" && !is_binary) " Give an exposure as its `log()`." else "",
    methods = c("kfold", "loo", "reml"),
    reml_dispersion = if (name %in% c(known_dispersions, "negative.binomial")) {
      "one"
    } else {
      if (name == "Gamma") "gamma" else "gaussian"
    },
    residual_variance = \(fit, lambda, dispersion) rep(dispersion * link_scale_variance(fit, parts), 2L),
    measures = if (is_binary) c("deviance", "class", "auc", "mse", "mae") else c("deviance", "mse", "mae"),
    features = c("chunks", "covariance", "influence", "likelihood"),
    rare_rows = if (is_binary) rarer_class_rows else \(data) which(positive_rows(data) & data$y != 0),
    event_times = binary_event_times,
    fold_strata = if (is_binary) class_strata else quartile_strata,
    assessment = if (is_binary) class_assessment else numeric_assessment,
    mean_label = if (is_binary) "prob" else if (name %in% c("poisson", "quasipoisson")) "rate" else "response",
    link_name = link_label(parts$link, parts$power),
    mean = link$mean,
    mean_derivative = link$derivative,
    link_range = range,
    lazy_mean = link$lazy_mean,
    residual_types = c("deviance", "pearson", "response"),
    residuals = function(fit, lambda, type) {
      glm_residuals(fit, link$mean(linear_predictor(fit, fit$data, lambda)), type, parts)
    },
    log_likelihood = function(fit, lambda, model) glm_log_likelihood(fit, lambda, model, name, parts),
    ratio_label = ratio_label(parts)
  )
}

# A binary response under these links is a threshold of a latent variable, whose error has this variance. A Cox model's
# log hazard has that of the last.
latent_variances <- c(logit = pi^2 / 3, probit = 1, cloglog = pi^2 / 6)

# For a dispersion of 1. Without a latent variable it is the delta method's, at the null model's mean.
link_scale_variance <- function(fit, parts) {
  if (parts$variance == "binomial" && parts$link %in% names(latent_variances)) {
    return(latent_variances[[parts$link]])
  }
  link <- link_of(parts$link, parts$power)
  mean <- mean_response(fit$data)
  variance_of(
    parts$variance, parts$parameter
  )$variance(mean) / link$derivative(link$of_mean(mean))^2 * fit$nobs / moments_of(fit)$weight
}

glm_label <- function(name, parts) {
  variance <- switch(name,
    negative.binomial = sprintf("negative binomial, theta = %.4g", parts$parameter),
    Tweedie = sprintf("Tweedie, power %.4g", parts$parameter),
    quasi = if (parts$variance == "binomial") "quasibinomial" else sprintf("quasi, variance mu^%g", parts$parameter),
    name
  )
  sprintf("%s, %s link", variance, link_label(parts$link, parts$power))
}

# What the exponential of a slope is, where it is anything.
ratio_label <- function(parts) {
  if (parts$link == "logit") {
    "Odds ratio"
  } else if (parts$link == "log") {
    is_count <- parts$variance == "negative.binomial" || identical(parts$parameter, 1)
    if (parts$variance == "binomial") "Risk ratio" else if (is_count) "Rate ratio" else "Ratio of means"
  }
}

# Every path starts from the model without predictors, so that model must have valid means.
check_null_model <- function(design, range, link) {
  null <- design$data$offset %||% 0
  if (!design$intercept && !all(null > range[1L] & null < range[2L])) {
    abort("argument", "With the %s link this family needs an intercept, or an offset that gives valid means.", link)
  }
}

# The mean responses for which the solver keeps its accuracy: of counts under the log link, and of any others.
mean_ranges <- list(poisson = c(1e-8, 1e50), other = c(1e-15, 1e15))

read_amounts <- function(y, name, design, rule, parts) {
  if (NCOL(y) > 1L) refuse(name, if (identical(parts$parameter, 1)) "a vector of counts" else "a numeric vector", y)
  y <- read_bounded(y, name, rule)
  average <- mean_response(list(y = y, weights = design$data$weights))
  if (all(y[positive_rows(design$data)] == 0)) abort("data", "`%s` must not be zero in every row.", name)
  range <- mean_ranges[[canonical_engine(parts) %||% "other"]]
  if (parts$link %in% probability_links) range[2L] <- 1
  if (average < range[1L] || average >= range[2L]) {
    abort("data", "`%s` must have a mean between %g and %g, not %g. Rescale it.", name, range[1L], range[2L], average)
  }
  list(y = y)
}

mean_response <- function(data) {
  weights <- (data$weights %||% 1) / max(data$weights %||% 1)
  mean(data$y * weights) / mean(weights)
}

glm_residuals <- function(fit, mean, type, parts) {
  errors <- response_residuals(fit, mean)
  weights <- rep_len(fit$data$weights %||% 1, length(mean))
  glm <- variance_of(parts$variance, parts$parameter)
  # A row without weight may have no valid mean.
  weighted <- function(values) replace(values, weights == 0, 0)
  mean[weights == 0] <- NA
  switch(type,
    response = errors,
    pearson = errors * weighted(sqrt(weights / glm$variance(mean))),
    deviance = sign(errors) * weighted(sqrt(pmax(glm$dev.resids(rep_len(fit$data$y, length(mean)), mean, weights), 0)))
  )
}

# As logLik() of glm(). The quasi families and Tweedie's have none.
glm_log_likelihood <- function(fit, lambda, model, name, parts) {
  data <- fit$data
  used <- positive_rows(data)
  y <- data$y[used]
  weights <- data$weights[used] %||% rep(1, length(y))
  mean <- family_of(fit$settings)$mean(fitted_eta(fit, lambda) + (data$offset[used] %||% 0))
  deviance <- sum(variance_of(parts$variance, parts$parameter)$dev.resids(y, mean, weights))
  has_scale <- name %in% c("gaussian", "Gamma", "inverse.gaussian")
  theta <- parts$parameter
  value <- switch(name,
    binomial = binomial_log_likelihood(y, mean, weights, data$trials[used]),
    poisson = sum(weights * (y * log(y + (y == 0)) - y - lgamma(y + 1))) - deviance / 2,
    negative.binomial = sum(weights * (
      y * log(mean / theta) - (y + theta) * log1p(mean / theta) - lbeta(y + 1, theta) - log(y + theta)
    )),
    # These families' AIC counts the dispersion, and no other parameter.
    if (has_scale) 1 - getExportedValue("stats", name)()$aic(y, 1, mean, weights, deviance) / 2 else NA_real_
  )
  new_log_lik(value, data$x$nrow, model$df + model$intercept + has_scale)
}

# A success is an event at time 0, and a failure survives to time 1. A proportion is both.
binary_event_times <- function(data) {
  used <- positive_rows(data)
  list(event = ifelse(used & data$y > 0, 0, Inf), survival = ifelse(used & data$y < 1, 1, -Inf))
}
