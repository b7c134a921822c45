# What the families of glm() have in common. `glm` is the constructor of the stats::family() object, and
# `log_likelihood` is function(fit, lambda), which gives a number.
new_glm_family <- function(..., glm, mean, log_likelihood) {
  new_family(
    ...,
    methods = c("kfold", "loo"),
    features = c("covariance", "influence", "likelihood"),
    event_times = binary_event_times,
    mean = mean,
    residual_types = c("deviance", "pearson", "response"),
    residuals = function(fit, lambda, type) {
      glm_residuals(fit, mean(linear_predictor(fit, fit$data, lambda)), type, glm())
    },
    log_likelihood = function(fit, lambda, model) {
      df <- model$df + model$intercept + !model$has_known_dispersion
      new_log_lik(log_likelihood(fit, lambda), fit$data$x$nrow, df)
    }
  )
}

glm_residuals <- function(fit, mean, type, glm) {
  errors <- response_residuals(fit, mean)
  weights <- rep_len(fit$data$weights %||% 1, length(mean))
  switch(type,
    response = errors,
    pearson = errors * sqrt(weights / glm$variance(mean)),
    deviance = sign(errors) * sqrt(pmax(glm$dev.resids(rep_len(fit$data$y, length(mean)), mean, weights), 0))
  )
}

# A success is an event at time 0, and a failure survives to time 1. A proportion is both.
binary_event_times <- function(data) {
  used <- positive_rows(data)
  list(event = ifelse(used & data$y > 0, 0, Inf), survival = ifelse(used & data$y < 1, 1, -Inf))
}
