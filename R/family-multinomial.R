family_multinomial <- function(type.multinomial = c("ungrouped", "grouped")) {
  type <- check_choice(type.multinomial, "type.multinomial", c("ungrouped", "grouped"))
  new_family(
    name = "multinomial",
    parameters = list(type.multinomial = type),
    is_grouped = type == "grouped",
    read_response = read_classes,
    measures = c("deviance", "class", "mse", "mae"),
    features = c("covariance", "likelihood"),
    fold_strata = class_strata,
    assessment = class_assessment,
    mean = softmax,
    residual_types = "response",
    residuals = function(fit, lambda, type) response_residuals(fit, softmax(linear_predictor(fit, fit$data, lambda))),
    log_likelihood = multinomial_log_likelihood,
    model = classes_model,
    covariance = classes_covariance
  )
}

softmax <- function(link) {
  slices <- output_slices(link)
  top <- do.call(pmax, slices)
  total <- Reduce(`+`, lapply(slices, function(slice) exp(slice - top)))
  for (k in seq_along(slices)) link[, k, ] <- exp(slices[[k]] - top) / total
  link
}

multinomial_log_likelihood <- function(fit, lambda, model) {
  data <- fit$data
  saturated <- sum((data$weights %||% 1) * data$y * log(data$y + (data$y == 0)))
  intercepts <- fit$settings$intercept * (length(fit$outputs) - 1L)
  new_log_lik(saturated - deviance_at(fit, lambda) / 2, data$x$nrow, df_at(fit, lambda) + intercepts)
}
