# Assessing predictions of numbers; see R/assess.R.
numeric_assessment <- function() {
  list(
    read = read_new_numbers, of_data = \(data) as.matrix(data$y) + 0, judge = judge_numbers,
    training = function(data, family) if (family$is_least_squares || length(family$rare_rows(data)) > 0L) data,
    plots = list(predicted = plot_predicted)
  )
}

read_new_numbers <- function(y, fit) {
  y <- as.matrix(read_numbers(y, "newy")$y) + 0
  count <- max(length(fit$outputs), 1L)
  if (ncol(y) != count) abort("data", "The new response must have %s, not %d.", counted(count, "column"), ncol(y))
  if (count > 1L && setequal(colnames(y), fit$outputs) && !anyDuplicated(fit$outputs)) {
    y <- y[, fit$outputs, drop = FALSE]
  }
  check_new_response(y, family_of(fit$settings)$response_rule %||% list(accepts = is.finite, text = "finite"))
  list(y = unname(y))
}

check_new_response <- function(y, rule) {
  bad <- which(!is.na(y) & !(is.finite(y) & rule$accepts(y)))[1L]
  if (!is.na(bad)) {
    abort(
      "data", "The new response must be %s, but row %d is %s.", rule$text, (bad - 1L) %% NROW(y) + 1L, format(y[bad])
    )
  }
}

# As in cross-validation, a prediction outside the link's range counts as one on its edge.
valid_means <- function(link, family) family$mean(pmin(pmax(link, family$link_range[1L]), family$link_range[2L]))

deviance_measure <- function(y, held_out, family) {
  typical <- mean_response(list(y = abs(y), weights = held_out$weights))
  mean_measure(engine_deviances(family, y, held_out$link, if (typical > 0) typical else 0.5), held_out$weights)
}

judge_numbers <- function(held_out, fit) {
  family <- family_of(fit$settings)
  y <- held_out$y
  weights <- held_out$weights
  means <- valid_means(held_out$link, family)
  squares <- squared_error_measures((y - means)^2, less_columns(y, mean_measure(y, weights)$estimate)^2, weights)
  as_column <- function(values) if (is.null(fit$outputs)) as.vector(values) else `colnames<-`(values, fit$outputs)
  list(
    measures = c(
      squares["rmse"], list(mae = mean_measure(abs(y - means), weights)), squares["rsq"],
      if (!family$is_least_squares) list(deviance = deviance_measure(y, held_out, family))
    ),
    predictions = list(observed = as_column(y), predicted = as_column(means))
  )
}

# Of rows that were read in chunks, only each fold's mean squared `errors` and its response's moments are known.
judge_fold_totals <- function(held_out, fit) {
  weights <- held_out$weights
  deviations <- held_out$variances + less_columns(held_out$y, mean_measure(held_out$y, weights)$estimate)^2
  squares <- squared_error_measures(
    held_out$errors, if (has_offset(fit) || !is.null(fit[["map"]]$target)) 0 * deviations else deviations, weights
  )
  list(measures = c(squares["rmse"], list(mae = mean_measure(NA * deviations, weights)), squares["rsq"]))
}
