# Standard errors and intervals of predictions.

predict_uncertainty <- function(fit, rows, lambda, wanted, weights) {
  check_one_output(fit, "`se.fit` or `interval`")
  model <- model_at(fit, lambda, "`se.fit` or `interval`")
  family <- family_of(fit$settings)
  if (wanted$type == "class" || wanted$interval %in% c("prediction", "jackknife")) {
    check_supports(family, "prediction_intervals")
  }
  if (wanted$interval != "jackknife") check_has_intervals(model)
  estimate <- drop_penalty(linear_predictor(fit, rows, lambda), TRUE)
  x <- working_rows(fit, rows)
  variances <- if (wanted$se.fit || wanted$interval != "jackknife") {
    model$variance * prediction_variances(model, x)
  }
  result <- if (wanted$interval == "none") {
    estimate
  } else if (wanted$interval == "jackknife") {
    cbind(fit = estimate, estimate + jackknife_margins(working_fit(fit), model, x, wanted$level))
  } else {
    noise <- if (wanted$interval == "prediction") model$variance / new_weights(weights, rows) else 0
    half <- t_quantile(model, wanted$level) * sqrt(variances + noise)
    cbind(fit = estimate, lwr = estimate - half, upr = estimate + half)
  }
  if (wanted$type == "response") {
    variances <- variances * family$mean_derivative(estimate)^2
    result <- if (is.matrix(result)) mean_interval(result, family) else family$mean(result)
  }
  result <- stats::napredict(rows$na.action, result)
  if (!wanted$se.fit) {
    return(result)
  }
  errors <- stats::napredict(rows$na.action, stats::setNames(sqrt(variances), names(estimate)))
  list(fit = result, se.fit = errors, df = model$df_residual, residual.scale = sqrt(model$variance))
}

# An interval ends where the link's range does, and some links decrease.
mean_interval <- function(links, family) {
  range <- family$link_range
  ends <- family$mean(pmin(pmax(links[, -1L, drop = FALSE], range[1L]), range[2L]))
  links[] <- c(family$mean(links[, 1L]), pmin(ends[, 1L], ends[, 2L]), pmax(ends[, 1L], ends[, 2L]))
  links
}

new_weights <- function(weights, rows) {
  if (is.null(weights)) {
    return(rows$weights %||% 1)
  }
  if (length(weights) != 1L) check_length(weights, "weights", rows$x$nrow)
  check_numbers(weights, "weights", least = 0)
}

# x'A x, NA where least squares cannot estimate the prediction.
prediction_variances <- function(model, x) {
  variances <- row_variances(model, x)
  if (model$has_outside || model$unpenalised_rank < length(model$unpenalised)) {
    centred <- columns_as_matrix(x) - rep(model$centre, each = x$nrow)
    outside <- outside_span(model, replace(centred, !is.finite(centred), 0))
    if (model$lambda > 0) variances <- variances + outside$squares / model$lambda
    if (model$lambda == 0) variances[!outside$estimable] <- NA
  }
  replace(variances, is.na(variances), NA_real_)
}

# Keeps a product such as (1 - 0.9) * 20 from being rounded down to the whole number below.
rank_tolerance <- 1e-9

# The jackknife+ limits, less the prediction. With e the leave-one-out residuals, dropping row i
# shifts the prediction at x by -x'A x_i w_i e_i, so no model is fitted again.
jackknife_margins <- function(fit, model, x, level) {
  data <- rows_of(fit, "`interval = \"jackknife\"`")
  held_out <- leave_one_out(fit, model$lambda, keep = TRUE)$predictions[[1L]][, 1L]
  used <- which(!is.na(held_out))
  errors <- (data$y - (data$offset %||% 0) - held_out)[used]
  weighted_errors <- (data$weights[used] %||% 1) * errors
  directions <- directions_of(model)
  scores <- function(x) cbind(rep(1, x$nrow), engine_predict(x, -drop(model$centre %*% directions), directions))
  training <- scores(data$x)[used, , drop = FALSE] * weighted_errors
  new <- t(scores(x)) * c(model$mean_variance, model$posterior)

  rank <- floor((1 - level) * (length(used) + 1) + rank_tolerance)
  margins <- matrix(NA_real_, x$nrow, 2L, dimnames = list(NULL, c("lwr", "upr")))
  lowest <- function(values) if (rank == 0) -Inf else sort(values, partial = rank)[rank]
  for (row in which(is.finite(colSums(new)))) {
    shifts <- -drop(training %*% new[, row])
    margins[row, ] <- c(lowest(shifts - abs(errors)), -lowest(-shifts - abs(errors)))
  }
  margins
}

leave_one_out <- function(fit, lambda, keep = FALSE) {
  scheme <- list(method = "loo", measure = "mse", keep = keep)
  engine_validate(problem_of(working_fit(fit)), list(lambda = lambda), scheme)[[1L]]
}
